//! Key generation.

use super::{Client, Outcome, with_client};
use crate::prelude::DefaultError;
use crate::rlwe::host::each;
use crate::rlwe::{
    EvaluationKey, Host, KeyRequest, RlweEvaluationKey, RlwePublicKey, RlweSecretKey, RnsEngine,
    SwitchKey,
};
use commons::random::{Label, MaskStream, SecretSeed};
use commons::rlwe::SPARSE_WEIGHT;
use commons::rns::jobs::{Sum, Term};
use commons::rns::{Automorphism, Modulus, Ring, Row};
use specification::backend::Failure;
use specification::prelude::{CompressionSeed, Fingerprint, RlweError, RlweKeyUse};
use std::collections::{BTreeMap, BTreeSet};
use std::iter::zip;

/// The rows of mask number `index` of a seed.
pub(crate) fn masks(
    host: &Host,
    ring: &Ring,
    seed: CompressionSeed,
    index: usize,
    limbs: &[usize],
) -> Result<Vec<Row>, DefaultError> {
    let stream = MaskStream::new(seed);
    each(limbs, |&limb| {
        let mut scratch = ring.buffer()?;
        let words = bytemuck::cast_slice_mut(&mut scratch);
        stream.fill_residues(
            host.isa,
            (index as u64) << 8 | limb as u64,
            ring.modulus(limb),
            words,
        );
        let row = host.buffer(ring, |row| {
            let is_reduced = ring.unpack(host.isa, limb, bytemuck::cast_slice(words), 64, row);
            assert!(is_reduced, "the stream skips the words that are too large");
        });
        row.map(Row::new)
    })
}

impl KeyRequest {
    /// Makes the key, with a fresh seed from the system.
    pub fn generate(
        self,
        secret: &RlweSecretKey,
    ) -> Result<RlweEvaluationKey, Failure<DefaultError>> {
        with_client(&secret.context, |client, seed| {
            client.requested_keys(seed, [secret; 2], [self])
        })
    }
}

impl Client<'_> {
    /// The key with these coefficients, unless it is larger than the noise bounds assume.
    pub(crate) fn secret_key_from(
        &mut self,
        key: Fingerprint,
        coefficients: Row,
    ) -> Result<Option<RlweSecretKey>, DefaultError> {
        if self.context.slots().canonical_norm(self.secret.isa, &coefficients)
            > self.context.noise.share()
        {
            return Ok(None);
        }
        let rows =
            self.transform_small(&coefficients, &Vec::from_iter(0..self.context.special.end))?;
        Ok(Some(RlweSecretKey { context: self.context.clone(), key, coefficients, rows }))
    }

    pub(crate) fn secret_key(&mut self, seed: SecretSeed) -> Outcome<RlweSecretKey> {
        let key = Fingerprint::from_bytes(seed.mask_seed().0.to_le_bytes());
        let mut generator = seed.into_generator();
        loop {
            let coefficients = self.secret.buffer(self.ring, |row| generator.fill_ternary(row))?;
            if let Some(key) = self.secret_key_from(key, coefficients.into())? {
                return Ok(key);
            }
        }
    }

    /// Encryption number `index` from a seed: the body's rows, then the mask's. `secret` has every limb.
    pub(super) fn encrypt_rows<'m>(
        &mut self,
        (seed, index): (&SecretSeed, usize),
        secret: &[Row],
        limbs: &[usize],
        message: impl Fn(usize) -> Option<Term<'m, Row>>,
    ) -> Outcome<Vec<Row>> {
        self.encrypt_under((seed, seed.mask_seed(), index), secret, limbs, message)
    }

    /// Encrypts with the secret key, under a mask that may be common to several parties.
    pub(super) fn encrypt_under<'m>(
        &mut self,
        (seed, mask, index): (&SecretSeed, CompressionSeed, usize),
        secret: &[Row],
        limbs: &[usize],
        message: impl Fn(usize) -> Option<Term<'m, Row>>,
    ) -> Outcome<Vec<Row>> {
        let masks = masks(&self.public, self.ring, mask, index, limbs)?;
        let mut generator = seed.child(Label::Row, index as u64).into_generator();
        let noise = self.secret.buffer(self.ring, |row| generator.fill_binomial(row))?;
        let noise = self.transform_small(&noise.into(), limbs)?;
        let jobs = zip(limbs, zip(&masks, &noise)).map(|(&limb, (mask, noise))| {
            let terms = [
                Term::scaled(self.unit(limb), noise),
                Term { factor: -1.0, ..Term::product(mask, &secret[limb]) },
            ];
            Sum::of(limb, terms.into_iter().chain(message(limb).map(|term| Term { ..term })))
        });
        let jobs = Vec::from_iter(jobs);
        Ok([self.public.sums(self.ring, &jobs)?, masks.clone()].concat())
    }

    pub(crate) fn public_key(
        &mut self,
        seed: SecretSeed,
        secret: &RlweSecretKey,
    ) -> Outcome<RlwePublicKey> {
        let rows = self.encrypt_rows(
            (&seed, 0),
            &secret.rows,
            &RlwePublicKey::limbs(self.context),
            |_| None,
        )?;
        Ok(RlwePublicKey {
            context: self.context.clone(),
            key: secret.key,
            seed: seed.mask_seed(),
            rows,
        })
    }

    /// `input` is the key that any [`RlweKeyUse::SwitchFrom`] names.
    pub(crate) fn evaluation_key(
        &mut self,
        seed: SecretSeed,
        [input, secret]: [&RlweSecretKey; 2],
        uses: &[RlweKeyUse],
        level: usize,
    ) -> Outcome<RlweEvaluationKey> {
        let context = self.context;
        let highest = self.context.highest_level();
        context.check_same(&input.context)?;
        (level <= highest).then_some(()).ok_or(RlweError::NoSuchLevel { level, highest })?;
        let foreign = |purpose: &RlweKeyUse| matches!(purpose, RlweKeyUse::SwitchFrom(key) if *key != input.key);
        context.require(
            !uses.iter().any(foreign),
            "switch from a key that it is not given: use `generate_new_rlwe_keyswitch_key`",
        )?;
        let uses =
            BTreeSet::from_iter(uses.iter().filter_map(|&purpose| context.normal_use(purpose)));
        let requests = uses.into_iter().map(|purpose| KeyRequest::new(purpose, level));
        self.requested_keys(seed, [input, secret], requests)
    }

    fn requested_keys(
        &mut self,
        seed: SecretSeed,
        [input, secret]: [&RlweSecretKey; 2],
        requests: impl IntoIterator<Item = KeyRequest>,
    ) -> Outcome<RlweEvaluationKey> {
        let context = self.context;
        let ring = self.ring;
        let mut keys = BTreeMap::new();
        let mut rows = 0;
        for request in requests {
            let key = SwitchKey::outline(context, request)?;
            rows += key.row_count(context);
            context.check_rows(&[rows])?;
            keys.insert(request.purpose, key);
        }
        for (index, (&purpose, key)) in (0..).zip(&mut keys) {
            let seed = seed.child(Label::Operation, index);
            if let Some(before) = &mut key.before {
                let mut generator = seed.child(Label::Operation, 0).into_generator();
                let sparse =
                    self.secret.buffer(ring, |row| generator.fill_sparse(row, SPARSE_WEIGHT))?;
                let sparse =
                    self.transform_small(&sparse.into(), &Vec::from_iter(0..context.special.end))?;
                self.fill(
                    before,
                    &seed.child(Label::Operation, 1),
                    [&secret.rows, &sparse],
                    false,
                )?;
                self.fill(key, &seed, [&sparse, &secret.rows], false)?;
                continue;
            }
            let output = match context.power(purpose) {
                Some(power) => {
                    let inverse = Modulus(2 * ring.size() as u64).div(1, power as u64);
                    self.secret.permutations(
                        ring,
                        &Automorphism::new(inverse as usize, ring.size()),
                        &secret.rows,
                    )?
                }
                None => secret.rows.clone(),
            };
            self.fill(key, &seed, [&input.rows, &output], purpose == RlweKeyUse::Relinearize)?;
        }
        Ok(EvaluationKey { context: context.clone(), key: secret.key, keys })
    }

    /// Encrypts each digit's share of one secret, or of its square, under another.
    fn fill(
        &mut self,
        key: &mut SwitchKey<Row>,
        seed: &SecretSeed,
        [input, output]: [&[Row]; 2],
        squared: bool,
    ) -> Outcome<()> {
        self.fill_under(key, (seed, seed.mask_seed()), Some((input, squared)), output)
    }

    /// Does so under masks that may be common to several parties. With no input it encrypts zeros.
    pub(super) fn fill_under(
        &mut self,
        key: &mut SwitchKey<Row>,
        (seed, mask): (&SecretSeed, CompressionSeed),
        input: Option<(&[Row], bool)>,
        output: &[Row],
    ) -> Outcome<()> {
        let ring = self.ring;
        let limbs = key.own_limbs(self.context);
        key.seed = mask;
        for (digit, set) in key.digits.sets.iter().enumerate() {
            let message = |limb: usize| {
                let (input, squared) = input?;
                let factor =
                    ring.modulus(limb).centre(ring.product(key.digits.special.clone(), limb));
                // The digit of a raised ciphertext is the whole of it, on every limb.
                let has_share = key.before.is_some() || set.contains(&limb);
                has_share.then_some(Term {
                    factor,
                    left: &input[limb],
                    right: squared.then_some(&input[limb]),
                })
            };
            let rows = self.encrypt_under((seed, mask, digit), output, &limbs, message)?;
            key.rows.extend(rows);
        }
        Ok(())
    }
}
