//! A key that is the sum of several parties' secrets.
//!
//! Each party publishes `b = -a s + t e` for one common `a`, and the sum of those is the public key. To decrypt,
//! each publishes `c1 s` with flooding. Either, if it is made twice for one polynomial, tells of the secret: the
//! caller must see that it never is.

use super::{Client, Outcome, with_client};
use crate::prelude::DefaultError;
use crate::rlwe::{
    Batch, EvaluationKey, RlweCiphertext, RlweEvaluationKey, RlwePlaintext, RlwePublicKey,
    RlweSecretKey, RnsEngine, Slot,
};
use commons::random::Label;
use commons::rlwe::{Context, JointPlan, Log2Bound, State};
use commons::rns::Row;
use commons::rns::jobs::{Sum, Term};
use commons::simd::Isa;
use specification::backend::Failure;
use specification::prelude::{CompressionSeed, Fingerprint, RlweError, RlweRange};

type Done<T> = Result<T, Failure<DefaultError>>;

/// A new secret, and its share of the public key whose mask is that of `common`.
pub fn key_share(
    plan: &JointPlan,
    common: CompressionSeed,
) -> Done<(RlweSecretKey, RlwePublicKey)> {
    let context = Context::of(&plan.parameters);
    with_client(context, |client, seed| {
        let secret = client.secret_key(seed.child(Label::Operation, 0))?;
        let noise = seed.child(Label::Operation, 1);
        let limbs = RlwePublicKey::limbs(context);
        let rows = client.encrypt_under((&noise, common, 0), &secret.rows, &limbs, |_| None)?;
        let share = RlwePublicKey { context: context.clone(), key: secret.key, seed: common, rows };
        Ok((secret, share))
    })
}

/// The sum of some polynomials, over the limbs that the first has.
pub(super) fn total(client: &mut Client, parts: &[&[Row]]) -> Outcome<Vec<Row>> {
    let sum = |limb| Sum::of(limb, parts.iter().map(|rows| Term::scaled(1.0, &rows[limb])));
    Ok(client.secret.sums(client.ring, &Vec::from_iter((0..parts[0].len()).map(sum)))?)
}

/// The public key of all the shares, under a name.
pub fn public_key(
    plan: &JointPlan,
    shares: &[&RlwePublicKey],
    key: Fingerprint,
) -> Done<RlwePublicKey> {
    let context = Context::of(&plan.parameters);
    with_client(context, |client, _| {
        shares.iter().try_for_each(|share| context.check_same(&share.context))?;
        let fit = shares.len() == context.settings.key_shares
            && shares.iter().all(|share| share.seed == shares[0].seed);
        context.require(fit, "join shares that are not one from each party, on one mask")?;
        let limbs = RlwePublicKey::limbs(context).len();
        let bodies =
            total(client, &Vec::from_iter(shares.iter().map(|share| &share.rows[..limbs])))?;
        let rows = [&bodies, &shares[0].rows[limbs..]].concat();
        Ok(RlwePublicKey { context: context.clone(), key, seed: shares[0].seed, rows })
    })
}

/// An evaluation key that has no use, as sums and products by clear values need none.
pub fn empty_evaluation_key(public: &RlwePublicKey) -> RlweEvaluationKey {
    EvaluationKey { context: public.context.clone(), key: public.key, keys: Default::default() }
}

/// Refuses a batch unless the plan's flooding hides its noise.
pub fn check(plan: &JointPlan, input: &RlweCiphertext) -> Result<(), RlweError> {
    plan.flooded(&input.state).map(drop)
}

/// The residues of one of the two polynomials of an item, in an order that no backend changes.
pub fn polynomial_bytes(input: &RlweCiphertext, item: usize, component: usize) -> Vec<u8> {
    let ring = &input.state.context.ring;
    let rows = input.view().polynomial(item, component);
    let residues = rows.iter().enumerate().flat_map(|(limb, row)| {
        let mut residues = vec![0; row.len()];
        ring.residues(Isa::detect(), limb, row, &mut residues);
        residues
    });
    residues.flat_map(u64::to_le_bytes).collect()
}

/// What a decryption share says of itself, which is nothing but the plan.
fn share_state(plan: &JointPlan) -> State {
    let context = Context::of(&plan.parameters).clone();
    let level = plan.level;
    let range = if context.is_approximate() { (0.0..=0.0).into() } else { RlweRange::Wrapping };
    let key = Fingerprint::default();
    let scale = context.scale(level);
    let noise = Log2Bound(0.0);
    State { context, key, count: 1, components: 1, level, scale, range, noise }
}

/// One party's flooded share of one item. The parties then read `shifted` in place of the input, which is that plus a
/// plaintext that only this party knows.
pub fn decryption_share(
    plan: &JointPlan,
    secret: &RlweSecretKey,
    input: &RlweCiphertext,
    shifted: &RlweCiphertext,
    item: usize,
) -> Done<RlwePlaintext> {
    with_client(Context::of(&plan.parameters), |client, seed| {
        check(plan, input).and(client.context.check_same(&secret.context))?;
        let mask = input.view().polynomial(item, 1).iter().enumerate();
        let [body, shifted] = [input, shifted].map(|it| it.view().polynomial(item, 0));
        let jobs = mask.map(|(limb, row)| {
            let shift = [Term::scaled(1.0, &shifted[limb]), Term::scaled(-1.0, &body[limb])];
            Sum::of(limb, [Term::product(row, &secret.rows[limb])].into_iter().chain(shift))
        });
        let bare = client.secret.sums(client.ring, &Vec::from_iter(jobs))?;
        Ok(Batch::new(share_state(plan), client.flood((&seed, 0), plan.flood_bits, &bare)?))
    })
}

/// The values of a batch, from every party's share of each of its items.
pub fn decrypt<T: Slot>(
    plan: &JointPlan,
    input: &RlweCiphertext,
    shares: &[Vec<RlwePlaintext>],
) -> Done<Vec<T>> {
    with_client(Context::of(&plan.parameters), |client, _| {
        let state = plan.flooded(&input.state)?;
        let expected = share_state(plan);
        let is_whole = |shares: &Vec<RlwePlaintext>| {
            shares.len() == client.context.settings.key_shares
                && shares.iter().all(|share| share.state == expected && share.shrink == 0)
        };
        let fit = shares.len() == state.count && shares.iter().all(is_whole);
        client
            .context
            .require(fit, "decrypt without a share of the plan's shape from each party")?;
        client.decode_each(&state, |client, item, limbs| {
            let body = &input.view().polynomial(item, 0)[..limbs];
            let parts = [body].into_iter().chain(shares[item].iter().map(|share| &share.rows[..]));
            total(client, &Vec::from_iter(parts))
        })
    })
}
