//! The part of a CKKS parameter set that bootstrapping uses.

use super::{Context, Digits, NoiseModel, Outcome, RlweSettings, Security, State};
use crate::rns::Modulus;
use specification::prelude::{RlweRange, RlweScale, RlweScheme};

/// How many coefficients of the ephemeral secret are not zero.
pub const SPARSE_WEIGHT: usize = 32;
/// The most bits in the only modulus that the ephemeral secret is used at.
pub(crate) const SPARSE_MODULUS_BITS: u32 = 120;
/// The least ring in which that is estimated at over 128 bits.
pub(crate) const SPARSE_SIZE: usize = 1 << 16;
/// The levels of the polynomial that the modular reduction starts with.
pub const SERIES_LEVELS: usize = 4;

/// Which levels of a CKKS parameter set are for bootstrapping. [`RlweRequest::bootstrapping`] chooses.
///
/// From level 0 up there are the `bottom_levels`, the levels that a refreshed value can spend, the
/// `reduction_levels` and the `top_levels`. Fresh ciphertexts start below the last two groups.
///
/// [`RlweRequest::bootstrapping`]: super::RlweRequest::bootstrapping
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RlweBootstrapping {
    /// The levels that move slots to coefficients (SlotsToCoeffs), from 2 to 8.
    pub bottom_levels: usize,
    /// The levels of the modular reduction (EvalMod): 4 for a polynomial, at least one double angle, and the harmonics.
    /// There are at most 16.
    pub reduction_levels: usize,
    /// How many of those cancel the error of a lone sine, by adding its harmonics: 1 or 2.
    pub harmonic_levels: usize,
    /// The levels that move coefficients to slots (CoeffsToSlots), from 3 to 8.
    pub top_levels: usize,
    /// Each halves the message beside the modulus, which takes 4 bits off the harmonics' own error for each of their levels: at most 16.
    pub headroom_bits: u32,
}

impl Default for RlweBootstrapping {
    /// For a 40-bit scale.
    fn default() -> Self {
        Self {
            bottom_levels: 3,
            reduction_levels: 10,
            harmonic_levels: 1,
            top_levels: 4,
            headroom_bits: 0,
        }
    }
}

impl RlweBootstrapping {
    /// Returns the number of double angles in the modular reduction.
    #[doc(hidden)]
    pub fn doublings(self) -> usize {
        self.reduction_levels - SERIES_LEVELS - self.harmonic_levels
    }

    /// Returns how many times the top level's scale the modular reduction ends at. Reading its result at that level's scale
    /// multiplies it by as much.
    #[doc(hidden)]
    pub fn gain(self) -> f64 {
        f64::from(1 << self.headroom_bits) / if self.harmonic_levels == 1 { 1.0 } else { 96.0 }
    }

    /// The levels above a fresh ciphertext's.
    pub(super) fn hidden_levels(self) -> usize {
        self.reduction_levels + self.top_levels
    }

    pub(super) fn fits(self, settings: &RlweSettings) -> bool {
        (2..=8).contains(&self.bottom_levels)
            && (3..=8).contains(&self.top_levels)
            && (1..=2).contains(&self.harmonic_levels)
            && (SERIES_LEVELS + self.harmonic_levels + 1..=16).contains(&self.reduction_levels)
            && self.headroom_bits <= 16
            && self.bottom_levels + self.hidden_levels() + 2 <= settings.levels.len()
            && matches!(settings.scheme, RlweScheme::Ckks { .. })
            && !settings.special.is_empty()
    }

    /// The split, the scale's bits and each level's bits, for `depth` levels between refreshes that each
    /// add an error of at most `2^-precision_bits`.
    pub(super) fn plan(size: usize, depth: usize, precision_bits: u32) -> (Self, u32, Vec<u32>) {
        // The sizes below have a little to spare up to 17 bits at 2^16, and elsewhere lack half a bit.
        let bits = precision_bits.max(10) + u32::from(precision_bits > 17 || size != SPARSE_SIZE);
        let rounding = NoiseModel::new(size, None).rounding(2).0.max(10.0);
        let scale = bits + (rounding + 3.6).ceil() as u32;
        // With no headroom, one level of harmonics is off by 2^-23 and two by 2^-28. With five double angles the polynomial
        // adds 2^-24 or 2^-26, and two levels of SlotsToCoeffs add 2^-24.
        let split = if precision_bits <= 17 && scale <= 40 {
            Self::default()
        } else {
            let is_finest = bits > 21;
            Self {
                bottom_levels: if is_finest { 3 } else { 2 },
                reduction_levels: if is_finest { 12 } else { 11 },
                harmonic_levels: 2,
                headroom_bits: u32::from(bits > 25),
                ..Self::default()
            }
        };
        // Errors after the modulus is raised grow with the message ratio, and the polynomial's with each double angle.
        let ratio_bits = split.headroom_bits + if split.harmonic_levels == 1 { 6 } else { 4 };
        let reduction_bits =
            scale + ratio_bits + (split.doublings() - split.harmonic_levels) as u32;
        let levels = [
            vec![scale + split.headroom_bits + 5],
            vec![scale; split.bottom_levels + depth],
            vec![reduction_bits; split.reduction_levels],
            vec![bits + ratio_bits + 10 + size.ilog2().div_ceil(2); split.top_levels],
        ];
        (split, scale, levels.concat())
    }
}

/// The base-2 logarithm of the chance that raising the modulus leaves more than `bound` multiples of
/// it in any of `count` coefficients. Each is a sum of `weight + 1` uniform numbers.
pub fn overflow_log2(weight: usize, bound: usize, count: usize) -> f64 {
    // Irwin and Hall's distribution function, by a recurrence that has no cancellation:
    // `F(n, x) = (x F(n - 1, x) + (n - x) F(n - 1, x - 1)) / n`. Entry `j` is at `start - j`.
    let start = (weight + 1) as f64 / 2.0 - bound as f64;
    let mut values = Vec::from_iter((0..weight + 2).map(|j| f64::from(start > j as f64)));
    for terms in (1..=weight + 1).map(|terms| terms as f64) {
        for j in 0..=weight {
            let x = (start - j as f64).clamp(0.0, terms);
            values[j] = (x * values[j] + (terms - x) * values[j + 1]) / terms;
        }
    }
    libm::log2(2.0 * count as f64 * values[0])
}

/// The least bound that is passed with probability at most 2^-128.
pub fn overflow_bound(weight: usize, count: usize) -> usize {
    (1..).find(|&bound| overflow_log2(weight, bound, count) <= -128.0).expect("the sum is bounded")
}

impl Context {
    /// The digits of the two keys that raise the modulus: to the ephemeral secret at level 0, with one
    /// special prime, and back at the highest level. What comes back is still as small as level 0, so
    /// it is a single digit.
    pub fn raising_digits(&self) -> [Digits; 2] {
        let limbs = 0..self.limb_count(0);
        let first = self.special.start;
        let covers = |&end: &usize| self.ring.log2(first..end) >= self.modulus(0).0 + 3.0;
        let end = self.special.clone().find(covers).unwrap_or(self.special.end);
        [
            Digits {
                sets: limbs.clone().map(|limb| vec![limb]).collect(),
                special: first..first + 1,
            },
            Digits { sets: vec![limbs.collect()], special: first..end },
        ]
    }

    /// Whether the key under the ephemeral secret is within the estimates for a sparse one.
    pub(super) fn is_sparse_key_secure(&self) -> bool {
        let limbs = (0..self.limb_count(0)).chain([self.special.start]);
        limbs.map(|limb| self.ring.modulus(limb)).map(Modulus::bits).sum::<u32>()
            <= SPARSE_MODULUS_BITS
            && self.ring.size() >= SPARSE_SIZE
            && self.settings.security == Security::Bits128
    }
}

impl State {
    /// After raising the modulus from level 0.
    pub fn raised(&self) -> Outcome<Self> {
        let context = &self.context;
        let [down, up] = context.raising_digits();
        let noise = self.dropped(0)?.switched(&down).divided(0).switched(&up).divided(0).noise;
        let radius = (context.ring.size() * (SPARSE_WEIGHT + 1)) as f64 / 2.0;
        Ok(Self {
            level: context.highest_level(),
            scale: RlweScale::Real(context.ring.modulus_product(0..context.limb_count(0))),
            range: RlweRange::Complex { radius },
            noise,
            ..self.clone()
        })
    }
}
