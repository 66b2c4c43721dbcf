//! A relinearization key that the holders of a joint key make in two rounds, after Mouchet et al. (ePrint 2020/304).
//!
//! Each party has its secret `s_i` and an ephemeral one `u_i`, whose sums are `s` and `u`. For each digit, with the gadget
//! factor `w` and the common masks `a` and `b`, the parties' messages add up to
//!
//! ```text
//! first round:   h0 = -a u + w s + e0        h1 = -a s + e1
//! second round:  s h0 - u h1 - b s + e2  =  -b s + w s^2 + (s e0 - u e1 + e2)
//! ```
//!
//! The term `-b s` is ours. It is a fresh RLWE sample, and gives the key a seeded mask like any other, where the paper's has
//! `h1`. A message that is made twice for one mask tells of the secret, so the caller must see that none is.

use super::{Client, Outcome, with_client};
use crate::prelude::DefaultError;
use crate::rlwe::{
    EvaluationKey, KeyRequest, RlweEvaluationKey, RlweSecretKey, RnsEngine, SwitchKey,
};
use commons::random::SecretSeed;
use commons::rns::Row;
use commons::rns::jobs::{Sum, Term};
use specification::backend::Failure;
use specification::prelude::{CompressionSeed, Fingerprint, RlweKeyUse};

type Done<T> = Result<T, Failure<DefaultError>>;

/// One party's secrets. Each of its messages has the shape of the key.
pub struct Party<'a> {
    /// Its share of the joint secret.
    pub secret: &'a RlweSecretKey,
    /// Its ephemeral secret.
    pub ephemeral: &'a RlweSecretKey,
    /// The highest level of a product.
    pub level: usize,
}

/// Replaces each row of a key's bodies by a sum of `terms(row's place, limb)`, and keeps its masks.
fn with_bodies<'a>(
    client: &mut Client,
    key: &SwitchKey<Row>,
    terms: impl Fn(usize, usize) -> Vec<Term<'a, Row>>,
) -> Outcome<SwitchKey<Row>> {
    let limbs = key.own_limbs(client.context);
    let mut result = key.clone();
    for (digit, rows) in result.rows.chunks_mut(2 * limbs.len()).enumerate() {
        let places = 2 * limbs.len() * digit..;
        let jobs = places.zip(&limbs).map(|(place, &limb)| Sum::of(limb, terms(place, limb)));
        let bodies = client.secret.sums(client.ring, &Vec::from_iter(jobs))?;
        rows[..limbs.len()].clone_from_slice(&bodies);
    }
    Ok(result)
}

impl Party<'_> {
    fn encrypt(
        &self,
        client: &mut Client,
        seeds: (&SecretSeed, CompressionSeed),
        message: Option<&RlweSecretKey>,
        under: &RlweSecretKey,
    ) -> Outcome<SwitchKey<Row>> {
        let request = KeyRequest::new(RlweKeyUse::Relinearize, self.level);
        let mut key = SwitchKey::outline(client.context, request)?;
        client.fill_under(&mut key, seeds, message.map(|it| (&it.rows[..], false)), &under.rows)?;
        Ok(key)
    }

    fn message(&self, name: Fingerprint, key: SwitchKey<Row>) -> RlweEvaluationKey {
        let keys = [(RlweKeyUse::Relinearize, key)].into();
        EvaluationKey { context: self.secret.context.clone(), key: name, keys }
    }

    /// Returns the rows of a message, unless it has another shape than this party's own.
    fn read<'m>(&self, message: &'m RlweEvaluationKey) -> Outcome<&'m SwitchKey<Row>> {
        let context = &self.secret.context;
        context.check_same(&message.context)?;
        let request = KeyRequest::new(RlweKeyUse::Relinearize, self.level);
        let expected = SwitchKey::<Row>::outline(context, request)?;
        let key = message.keys.get(&RlweKeyUse::Relinearize);
        let fits = key.is_some_and(|key| key.digits == expected.digits);
        context.require(fits, "make a joint key for products from a message of another shape")?;
        Ok(&message.keys[&RlweKeyUse::Relinearize])
    }

    /// Returns its share of `h0`.
    pub fn hidden_secret(&self, common: CompressionSeed) -> Done<RlweEvaluationKey> {
        with_client(&self.secret.context, |client, seed| {
            let key = self.encrypt(client, (&seed, common), Some(self.secret), self.ephemeral)?;
            Ok(self.message(Fingerprint::default(), key))
        })
    }

    /// Returns its share of `h1`.
    pub fn zeros(&self, common: CompressionSeed) -> Done<RlweEvaluationKey> {
        with_client(&self.secret.context, |client, seed| {
            let key = self.encrypt(client, (&seed, common), None, self.secret)?;
            Ok(self.message(Fingerprint::default(), key))
        })
    }

    /// Returns its share of the key, from `h0` and `h1`. The common seed must not be that of the first round.
    pub fn share(
        &self,
        common: CompressionSeed,
        [hidden, zeros]: [&RlweEvaluationKey; 2],
    ) -> Done<RlweEvaluationKey> {
        with_client(&self.secret.context, |client, seed| {
            let hidden = self.read(hidden)?;
            let zeros = self.read(zeros)?;
            let fresh = self.encrypt(client, (&seed, common), None, self.secret)?;
            let key = with_bodies(client, &fresh, |place, limb| {
                let ephemeral = Term::product(&zeros.rows[place], &self.ephemeral.rows[limb]);
                vec![
                    Term::scaled(1.0, &fresh.rows[place]),
                    Term::product(&hidden.rows[place], &self.secret.rows[limb]),
                    Term { factor: -1.0, ..ephemeral },
                ]
            })?;
            Ok(self.message(Fingerprint::default(), key))
        })
    }

    /// Returns the sum of one message from each party, as a key of that name.
    pub fn total(
        &self,
        messages: &[RlweEvaluationKey],
        name: Fingerprint,
    ) -> Done<RlweEvaluationKey> {
        with_client(&self.secret.context, |client, _| {
            let keys = messages.iter().map(|it| self.read(it)).collect::<Outcome<Vec<_>>>()?;
            let fit = keys.len() == client.context.settings.key_shares
                && keys.iter().all(|key| key.seed == keys[0].seed);
            client
                .context
                .require(fit, "join shares that are not one from each party, on one mask")?;
            let key = with_bodies(client, keys[0], |place, _| {
                keys.iter().map(|key| Term::scaled(1.0, &key.rows[place])).collect()
            })?;
            Ok(self.message(name, key))
        })
    }
}
