//! Everything that follows from a parameter set.

use super::{
    Digits, Log2Bound, NoiseModel, Outcome, RlweBootstrapping, RlweParameterError, RlweParameters,
    RlweSettings, Slots,
};
use crate::rns::{Modulus, Ring};
use specification::prelude::{Fingerprint, RlweError, RlweKeyUse, RlweScale, RlweScheme};
use std::fmt;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

/// BFV's auxiliary primes are the widest that the kernels do not call wide.
const AUXILIARY_BITS: u32 = 48;

/// The inside of [`RlweParameters`].
///
/// The limbs of its ring are the primes of each level from 0 up, the special primes, BFV's auxiliary
/// primes, and last the plaintext modulus. No key or ciphertext has a row for the last two kinds.
pub struct Context {
    /// Its numbers.
    pub settings: RlweSettings,
    /// Its name.
    pub fingerprint: Fingerprint,
    /// Its moduli.
    pub ring: Ring,
    /// The special limbs.
    pub special: Range<usize>,
    /// Its noise bounds.
    pub noise: NoiseModel,
    auxiliary: Range<usize>,
    /// The number of limbs at each level.
    ends: Vec<usize>,
    scales: Vec<RlweScale>,
    slot_count: usize,
    slots: OnceLock<Slots>,
}

impl Context {
    /// The settings must be valid, and the primes theirs.
    pub(super) fn new(settings: RlweSettings, mut moduli: Vec<Modulus>) -> Self {
        let size = settings.polynomial_size.0;
        let t = settings.scheme.plaintext_modulus();
        let words = super::stored::words(&settings, &moduli);
        let fingerprint =
            crate::fingerprint::derive("pozzolan RLWE parameters", Fingerprint::default(), &words);
        let ends = settings.levels.iter().scan(0, |end, level| {
            *end += level.len();
            Some(*end)
        });
        let ends: Vec<usize> = ends.collect();
        let special = ends[ends.len() - 1]..moduli.len();
        if let RlweScheme::Bfv { plaintext_modulus } = settings.scheme {
            let mut missing: f64 = moduli[..special.start].iter().map(|prime| prime.log2()).sum();
            for prime in Modulus::primes_of(AUXILIARY_BITS, size) {
                if !moduli.contains(&prime) && !plaintext_modulus.is_multiple_of(prime.0) {
                    moduli.push(prime);
                    missing -= prime.log2();
                }
                if missing <= -1.0 {
                    break;
                }
            }
        }
        let auxiliary = special.end..moduli.len();
        moduli.extend(t.map(Modulus));
        let mut context = Self {
            ring: Ring::new(size, moduli),
            noise: NoiseModel::new(size, t).joint(settings.key_shares),
            slot_count: t.map_or(size / 2, |t| if Modulus(t).has_ntt(size) { size } else { 1 }),
            scales: Vec::new(),
            slots: OnceLock::new(),
            settings,
            fingerprint,
            special,
            auxiliary,
            ends,
        };
        context.scales = context.own_scales();
        context
    }

    /// Each level's scale is what a product at the next one rescales to. CKKS solves that from level 0
    /// up, by square roots, so that no prime's distance from a power of two is ever doubled.
    fn own_scales(&self) -> Vec<RlweScale> {
        let levels = 1..=self.highest_level();
        match self.settings.scheme {
            RlweScheme::Ckks { scale_bits } => {
                let mut scales = vec![libm::exp2(scale_bits.into())];
                levels.for_each(|level| {
                    // A bootstrap's last product ends at its gain times the top level's scale.
                    let split =
                        self.settings.bootstrapping.filter(|_| level == self.top_level() + 1);
                    let below = scales[level - 1] * split.map_or(1.0, RlweBootstrapping::gain);
                    scales.push((below * self.real_divisor(level - 1, level)).sqrt())
                });
                scales.into_iter().map(RlweScale::Real).collect()
            }
            RlweScheme::Bgv { plaintext_modulus } => {
                let t = Modulus(plaintext_modulus);
                let mut scales = vec![1];
                for level in levels.rev() {
                    let above = scales[scales.len() - 1];
                    scales.push(t.div(t.mul(above, above), self.modular_divisor(level - 1, level)));
                }
                scales.into_iter().rev().map(RlweScale::Modular).collect()
            }
            _ => {
                let t = self.ring.modulus(self.plaintext_limb());
                let scale = |&end| t.neg(self.ring.product(0..end, self.plaintext_limb()));
                self.ends.iter().map(scale).map(RlweScale::Modular).collect()
            }
        }
    }

    /// That of some parameters.
    pub fn of(parameters: &RlweParameters) -> &Arc<Self> {
        &parameters.0
    }

    /// The inverse of [`Self::of`].
    pub fn parameters(self: &Arc<Self>) -> RlweParameters {
        RlweParameters(self.clone())
    }

    pub(super) fn check_security(&self) -> Result<(), RlweParameterError> {
        let RlweSettings { security, polynomial_size, .. } = self.settings;
        // The exact length of the product, in words of 64 bits.
        let mut product = vec![1u64];
        for limb in 0..self.special.end {
            let carry = product.iter_mut().fold(0, |carry, word| {
                let wide = u128::from(*word) * u128::from(self.ring.modulus(limb).0) + carry;
                *word = wide as u64;
                wide >> 64
            });
            product.extend((carry > 0).then_some(carry as u64));
        }
        let bits = 64 * product.len() as u32 - product[product.len() - 1].leading_zeros();
        match security.modulus_limit(polynomial_size) {
            _ if self.settings.bootstrapping.is_some() && !self.is_sparse_key_secure() => {
                Err(RlweParameterError::InsecureSparseKey)
            }
            limit if bits <= limit => Ok(()),
            limit => {
                Err(RlweParameterError::Insecure { bits, limit, size: polynomial_size.0, security })
            }
        }
    }

    /// The noise of an encryption with the public key, which divides by the first special prime.
    pub fn public_noise(&self) -> Log2Bound {
        self.noise.public(Log2Bound(self.ring.log2(self.special.clone().take(1))))
    }

    /// Refuses another parameter set.
    pub fn check_same(&self, other: &Self) -> Outcome {
        let expected = self.fingerprint;
        let found = other.fingerprint;
        (expected == found).then_some(()).ok_or(RlweError::ParameterMismatch { expected, found })
    }

    /// Refuses something that the scheme cannot do, unless it `can`.
    pub fn require(&self, can: bool, what: &'static str) -> Outcome {
        can.then_some(()).ok_or(RlweError::Scheme { scheme: self.settings.scheme, what })
    }

    /// Refuses an entity of as many rows as the product of `factors`, if it is past the size limit.
    pub fn check_rows(&self, factors: &[usize]) -> Outcome {
        let row = (self.ring.size() * size_of::<f64>()) as u128;
        let bytes = factors.iter().fold(row, |bytes, &factor| bytes.saturating_mul(factor as u128));
        let limit = crate::memory::ENTITY_LIMIT;
        (bytes <= limit.into()).then_some(()).ok_or(RlweError::TooLarge { bytes, limit })
    }

    /// Whether it is CKKS.
    pub fn is_approximate(&self) -> bool {
        matches!(self.settings.scheme, RlweScheme::Ckks { .. })
    }

    /// Whether it is BFV, whose products keep their level.
    pub fn is_scale_invariant(&self) -> bool {
        matches!(self.settings.scheme, RlweScheme::Bfv { .. })
    }

    /// What all noise is a multiple of: the plaintext modulus, or 1.
    pub fn unit(&self) -> u64 {
        self.settings.scheme.plaintext_modulus().unwrap_or(1)
    }

    /// The limb of the plaintext modulus, which CKKS lacks.
    pub fn plaintext_limb(&self) -> usize {
        self.auxiliary.end
    }

    /// The level of a fresh ciphertext.
    pub fn top_level(&self) -> usize {
        self.highest_level()
            - self.settings.bootstrapping.map_or(0, RlweBootstrapping::hidden_levels)
    }

    /// The highest level that the public key serves.
    pub fn public_level(&self) -> usize {
        self.settings.key_sizing.map_or(self.highest_level(), |sizing| sizing.public_level.into())
    }

    /// Refuses a level that the public key does not serve.
    pub fn check_public_level(&self, level: usize) -> Outcome {
        let what = "use the public key at that level with these parameters: switch to a lower one";
        self.require(level <= self.public_level(), what)
    }

    /// The level that a bootstrap raises to, or else the top one.
    pub fn highest_level(&self) -> usize {
        self.ends.len() - 1
    }

    /// The number of limbs at a level.
    pub fn limb_count(&self, level: usize) -> usize {
        self.ends[level]
    }

    /// The product of a level's primes and of all those below it.
    pub fn modulus(&self, level: usize) -> Log2Bound {
        Log2Bound(self.ring.log2(0..self.ends[level]))
    }

    /// The fewest auxiliary limbs whose product is above that.
    pub fn auxiliary(&self, level: usize) -> Range<usize> {
        let start = self.auxiliary.start;
        let needed = self.modulus(level).0;
        let end = self.auxiliary.clone().find(|&end| self.ring.log2(start..end) >= needed);
        start..end.unwrap_or(self.auxiliary.end)
    }

    /// The product of the primes that level `high` has and level `low` lacks.
    pub(super) fn real_divisor(&self, low: usize, high: usize) -> f64 {
        self.ring.modulus_product(self.ends[low]..self.ends[high])
    }

    /// Returns the product of the primes between two levels, modulo the plaintext modulus.
    pub(super) fn modular_divisor(&self, low: usize, high: usize) -> u64 {
        self.ring.product(self.ends[low]..self.ends[high], self.plaintext_limb())
    }

    /// A level's own scale.
    pub fn scale(&self, level: usize) -> RlweScale {
        self.scales[level]
    }

    /// How many values one ciphertext holds.
    pub fn slot_count(&self) -> usize {
        self.slot_count
    }

    /// How many of them rotate together.
    pub fn row_length(&self) -> usize {
        self.slot_count.min(self.ring.size() / 2)
    }

    /// The tables of the encoder.
    pub fn slots(&self) -> &Slots {
        self.slots.get_or_init(|| Slots::new(self))
    }

    /// Writes a rotation as one to the left by less than a turn. It gives `None` for what changes nothing.
    pub fn normal_use(&self, purpose: RlweKeyUse) -> Option<RlweKeyUse> {
        let length = self.row_length();
        let steps = match purpose {
            RlweKeyUse::RotateLeft(steps) => steps % length,
            RlweKeyUse::RotateRight(steps) => (length - steps % length) % length,
            RlweKeyUse::Conjugate if self.slot_count == 1 => 0,
            other => return Some(other),
        };
        (steps > 0).then_some(RlweKeyUse::RotateLeft(steps))
    }

    /// The power of `X` that a use substitutes for `X`, if it does.
    pub fn power(&self, purpose: RlweKeyUse) -> Option<usize> {
        let order = 2 * self.ring.size();
        match purpose {
            RlweKeyUse::RotateLeft(steps) => {
                Some(Modulus(order as u64).pow(5, steps as u64) as usize)
            }
            RlweKeyUse::Conjugate => Some(order - 1),
            _ => None,
        }
    }

    /// The digits of a new key for this use and level.
    ///
    /// It takes the cheapest number of special primes. A product has far more noise than a fresh
    /// ciphertext, so relinearization can hide larger digits under it.
    pub fn digits(&self, purpose: RlweKeyUse, level: usize) -> Digits {
        if let Some(sizing) = self.settings.key_sizing {
            return sizing.digits(self, purpose, level);
        }
        let bits_of = |limbs: Range<usize>| limbs.map(|limb| self.ring.modulus(limb).bits());
        let bits = Vec::from_iter(bits_of(0..self.ends[level]));
        let usual = bits_of(self.special.clone()).sum::<u32>().saturating_sub(4);
        let limit = self.settings.digit_bits.unwrap_or(usual);
        let whole = Digits::pack(&bits, limit, self.special.clone());
        let relinearizes = purpose == RlweKeyUse::Relinearize;
        let growth = match self.settings.scheme {
            _ if !relinearizes && self.settings.digit_bits.is_some() => return whole,
            _ if !relinearizes => 2,
            RlweScheme::Ckks { .. } => self.settings.levels[1..=level]
                .iter()
                .map(|level| level.iter().sum())
                .min()
                .unwrap_or(0),
            _ => self.noise.rounding(2).0 as u32,
        };
        let largest = bits.iter().copied().max().unwrap_or(0);
        let fewer = (self.special.start + 1..=self.special.end).filter_map(|end| {
            let limit = (bits_of(self.special.start..end).sum::<u32>() + growth).saturating_sub(6);
            (limit >= largest).then(|| Digits::pack(&bits, limit, self.special.start..end))
        });
        [whole].into_iter().chain(fewer).min_by_key(Digits::cost).expect("there is at least one")
    }
}

impl PartialEq for Context {
    fn eq(&self, other: &Self) -> bool {
        self.fingerprint == other.fingerprint
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.settings.scheme, self.fingerprint)
    }
}
