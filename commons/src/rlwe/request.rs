//! Choosing parameters from what a computation needs.

use super::parameters::MAX_PRIMES;
use super::{
    Context, Digits, FFT_ERROR, Log2Bound, NoiseModel, Outcome, RlweBootstrapping,
    RlweParameterError, RlweParameters, RlweSettings, Security, State,
};
use crate::rns::{MAX_PRIME_BITS, MAX_SIZE, Modulus};
use specification::prelude::{
    Fingerprint, PolynomialSize, RlweEncoding, RlweKeyUse, RlweRange, RlweScheme,
};
use std::ops::RangeInclusive;
use std::sync::Arc;

/// The most bits that CKKS can deliver before any growth, for the FFTs' error.
const PRECISION_LIMIT: u32 = -FFT_ERROR.0 as u32 - 3;
/// The most that a bootstrap can, for the same error in its transforms.
const BOOTSTRAP_LIMIT: u32 = 26;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Numbers {
    Refreshed { precision_bits: u32 },
    Real { precision_bits: u32, magnitude: f64 },
    Integer { min: i64, max: i64, scale_invariant: bool },
}

/// Which bound a request keeps its primes within.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Ceiling {
    /// [`Security::modulus_budget`], for every new key.
    Budget,
    /// [`Security::modulus_limit`], for parameters that are derived again to find a stored key.
    Limit,
}

/// What a computation needs. [`Self::parameters`] finds the smallest secure ring that has it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RlweRequest {
    numbers: Numbers,
    depth: usize,
    growth_bits: u32,
    slots: usize,
    security: Security,
    ceiling: Ceiling,
    key_shares: usize,
    /// Whether the holders of a joint key also make one for products, whose noise needs more room.
    has_joint_products: bool,
}

impl RlweRequest {
    fn new(numbers: Numbers, depth: usize, growth_bits: u32) -> Self {
        let security = Security::default();
        Self {
            numbers,
            depth,
            growth_bits,
            slots: 1,
            security,
            ceiling: Ceiling::Budget,
            key_shares: 1,
            has_joint_products: false,
        }
    }

    /// CKKS for `depth` products in a row of values in `-1.0..=1.0`, with a rotation before each,
    /// and then an error of at most `2^-precision_bits`. With sums and larger ranges, that error
    /// is relative to the range.
    pub fn ckks(depth: usize, precision_bits: u32) -> Self {
        let numbers = Numbers::Real { precision_bits, magnitude: f64::from(1 << 20) };
        Self::new(numbers, depth, depth.try_into().unwrap_or(u32::MAX))
    }

    /// CKKS at any depth, which has 128-bit security only. A value is refreshed after each `depth`
    /// products. That adds an error of at most `2^-precision_bits`, times its range if that passes 1.
    pub fn bootstrapping(depth: usize, precision_bits: u32) -> Self {
        Self::new(Numbers::Refreshed { precision_bits }, depth.max(1), 0)
    }

    /// BGV for integers in `range`, and `depth` products in a row. Each operand may be a sum of two
    /// rotations, and the result may go into a sum of 2^20 terms.
    pub fn bgv(depth: usize, range: RangeInclusive<i64>) -> Self {
        let (min, max) = range.into_inner();
        Self::new(Numbers::Integer { min, max, scale_invariant: false }, depth, 20)
    }

    /// BFV for integers in `range`, and `depth` products in a row. A product with a clear vector counts as one of them.
    /// Each operand may be a sum of two rotations, and a sum of 2^20 terms may come at any step.
    pub fn bfv(depth: usize, range: RangeInclusive<i64>) -> Self {
        let (min, max) = range.into_inner();
        Self::new(Numbers::Integer { min, max, scale_invariant: true }, depth, 20)
    }

    /// At another level than 128 bits.
    #[must_use]
    pub fn security(self, security: Security) -> Self {
        Self { security, ..self }
    }

    /// With at least this many slots in a ciphertext.
    #[must_use]
    pub fn slots(self, slots: usize) -> Self {
        Self { slots, ..self }
    }

    /// For CKKS values up to this absolute value, in place of 2^20.
    #[must_use]
    pub fn magnitude(mut self, largest: f64) -> Self {
        if let Numbers::Real { magnitude, .. } = &mut self.numbers {
            *magnitude = largest;
        }
        self
    }

    /// How many bits the noise may grow by. For CKKS this replaces the worst case, a bit for each
    /// product, and for integers the 20 bits of the long sum.
    #[must_use]
    pub fn growth_bits(self, growth_bits: u32) -> Self {
        Self { growth_bits, ..self }
    }

    /// For a key that is the sum of so many parties' secrets. Its holders' records are named after the parameters that this leads
    /// to, so those must never change under either ceiling.
    pub(super) fn joint(self, key_shares: usize, ceiling: Ceiling) -> Self {
        Self { key_shares, ceiling, ..self }
    }

    /// For a joint key whose holders also make a relinearization key.
    #[doc(hidden)]
    #[must_use]
    pub fn joint_with_products(self, key_shares: usize) -> Self {
        Self { key_shares, has_joint_products: true, ..self }
    }

    /// The parameters on a ring of this size, however small. They are for tests, and have no security.
    pub fn insecure_parameters(
        self,
        size: PolynomialSize,
    ) -> Result<RlweParameters, RlweParameterError> {
        RlweSettings::new(RlweScheme::Ckks { scale_bits: 1 }, size, &[&[2]], &[]).validate()?;
        self.validate()?;
        let found = self.on(size.0, u32::MAX, RlweParameters::new_insecure);
        found.ok_or(RlweParameterError::Unreachable("the ring has too few slots or primes".into()))
    }

    fn validate(self) -> Result<(), RlweParameterError> {
        let unreachable = |reason: String| Err(RlweParameterError::Unreachable(reason));
        match self.numbers {
            Numbers::Real { magnitude, .. } if !(magnitude > 0.0 && magnitude < 1e60) => {
                return Err(RlweParameterError::Invalid(
                    "the magnitude must be above 0, and below 1e60",
                ));
            }
            Numbers::Real { precision_bits, .. }
                if precision_bits.saturating_add(self.growth_bits) > PRECISION_LIMIT =>
            {
                return unreachable(format!(
                    "the precision and the growth, a bit for each product unless `growth_bits` says \
                     less, may add up to {PRECISION_LIMIT} bits, and they are {precision_bits} and {}",
                    self.growth_bits
                ));
            }
            Numbers::Refreshed { precision_bits }
                if precision_bits.saturating_add(self.growth_bits) > BOOTSTRAP_LIMIT =>
            {
                return unreachable(format!("a bootstrap keeps at most {BOOTSTRAP_LIMIT} bits"));
            }
            Numbers::Integer { min, max, .. } if min > max => {
                return Err(RlweParameterError::Invalid("the range is empty"));
            }
            Numbers::Integer { min, max, .. } if max.abs_diff(min) >> (MAX_PRIME_BITS - 1) > 0 => {
                return unreachable("a range holds at most 2^49 integers".into());
            }
            _ => {}
        }
        Ok(())
    }

    /// The parameters, or what could be had in their place.
    pub fn parameters(self) -> Result<RlweParameters, RlweParameterError> {
        self.validate()?;
        if matches!(self.numbers, Numbers::Refreshed { .. }) && self.security != Security::Bits128 {
            return Err(RlweParameterError::InsecureSparseKey);
        }
        let unreachable = |reason: String| Err(RlweParameterError::Unreachable(reason));
        if let Some(parameters) = self.search() {
            return Ok(parameters);
        }
        let depths = Vec::from_iter(0..self.depth.min(MAX_PRIMES));
        match depths.partition_point(|&depth| Self { depth, ..self }.search().is_some()) {
            0 => unreachable("no ring up to 2^17 has the slots, or room for the growth".into()),
            count => unreachable(format!("the greatest depth with these needs is {}", count - 1)),
        }
    }

    fn search(self) -> Option<RlweParameters> {
        let mut sizes = (10..=MAX_SIZE.ilog2()).map(|log| PolynomialSize(1 << log));
        sizes.find_map(|size| self.on(size.0, self.most_bits(size), RlweParameters::new))
    }

    /// Returns the most bits that the request's primes may have on a ring of some size.
    pub(super) fn most_bits(self, size: PolynomialSize) -> u32 {
        match self.ceiling {
            Ceiling::Budget => self.security.modulus_budget(size),
            Ceiling::Limit => self.security.modulus_limit(size),
        }
    }

    /// The parameters for one ring, whose primes have at most `limit` bits.
    fn on(
        self,
        size: usize,
        limit: u32,
        build: fn(RlweSettings) -> Result<RlweParameters, RlweParameterError>,
    ) -> Option<RlweParameters> {
        // Primes fall short of their powers of two and can run out, so a few more bits may be needed.
        let extras = (0..12).filter(|_| self.depth < MAX_PRIMES && self.growth_bits < 4000);
        let built = extras
            .map_while(|extra| self.settings(size, limit, extra))
            .filter_map(|settings| build(settings).ok());
        built
            .filter(|parameters| parameters.slot_count() >= self.slots)
            .find(|parameters| self.is_met(&parameters.0))
    }

    /// An estimate for one ring, with `extra` more bits at each level, if its primes fit.
    pub(super) fn settings(self, size: usize, limit: u32, extra: u32) -> Option<RlweSettings> {
        let bits = |size: Log2Bound| size.0.ceil() as u32 + extra;
        let mut bootstrapping = None;
        let (scheme, levels) = match self.numbers {
            Numbers::Refreshed { precision_bits } => {
                let (plan, scale_bits, levels) = RlweBootstrapping::plan(
                    size,
                    self.depth,
                    precision_bits + self.growth_bits + extra,
                );
                bootstrapping = Some(plan);
                (RlweScheme::Ckks { scale_bits }, levels.into_iter().map(split).collect())
            }
            Numbers::Real { precision_bits, magnitude } => {
                let step = NoiseModel::new(size, None).joint(self.key_shares).rounding(2)
                    * Log2Bound::of(7.0);
                let scale_bits = precision_bits + self.growth_bits + bits(step);
                let base = scale_bits + Log2Bound::of(magnitude.max(1.0)).0.ceil() as u32 + 2;
                (
                    RlweScheme::Ckks { scale_bits },
                    [vec![split(base)], vec![split(scale_bits); self.depth]].concat(),
                )
            }
            Numbers::Integer { min, max, scale_invariant } => {
                let step = 2 * size as u64;
                let mut moduli =
                    (max.abs_diff(min).div_ceil(step)..).map(|k| Modulus(k * step + 1));
                let plaintext_modulus = moduli.find(|t| t.has_ntt(size))?.0;
                let rounding = NoiseModel::new(size, Some(plaintext_modulus))
                    .joint(self.key_shares)
                    .rounding(2);
                let base = bits(rounding * Log2Bound(4.0)) + self.growth_bits;
                if scale_invariant {
                    let primes = split(base + self.depth as u32 * bits(rounding * Log2Bound(2.0)));
                    (
                        RlweScheme::Bfv { plaintext_modulus },
                        primes.into_iter().map(|bits| vec![bits]).collect(),
                    )
                } else {
                    let levels = vec![split(bits(rounding * Log2Bound(5.0))); self.depth];
                    (RlweScheme::Bgv { plaintext_modulus }, [vec![split(base)], levels].concat())
                }
            }
        };
        let primes = levels.concat();
        let size = PolynomialSize(size);
        let room = limit.checked_sub(primes.iter().sum())?;
        let least = primes.iter().max()? + 4;
        let totals = (1..=if bootstrapping.is_some() { 16 } else { 8 })
            .map(|count| room.min(48 * count))
            .filter(|&total| total >= least);
        let cost = |total: &u32| Digits::pack(&primes, total - 4, 0..split(*total).len()).cost();
        let special = split(totals.min_by_key(cost)?);
        Some(RlweSettings {
            levels,
            bootstrapping,
            security: self.security,
            key_shares: self.key_shares,
            ..RlweSettings::new(scheme, size, &[], &special)
        })
    }

    /// Runs the promised computation on the bounds.
    fn is_met(self, context: &Arc<Context>) -> bool {
        let top = context.top_level();
        let growth = Log2Bound(self.growth_bits.into());
        let [relinearize, rotate] = [RlweKeyUse::Relinearize, RlweKeyUse::Conjugate]
            .map(|purpose| context.digits(purpose, top));
        let factor =
            if self.has_joint_products { context.noise.joint_key_factor() } else { Log2Bound(0.0) };
        let rotated = |x: &State| x.switched_with(&rotate, factor).divided(x.level);
        let squared = |x: &State| squared(x, &relinearize, factor);
        let run = || match self.numbers {
            Numbers::Refreshed { .. } => Ok(true),
            Numbers::Real { precision_bits, magnitude } => {
                // With an error `e` before and `step` more, a product's is `2e + step`, and a little.
                let start = rotated(&fresh(context)?);
                let mut step = Log2Bound::ZERO;
                for level in 1..=top {
                    let exact = State {
                        level,
                        scale: context.scale(level),
                        noise: Log2Bound::ZERO,
                        ..start.clone()
                    };
                    step = step.max(Log2Bound::of(rotated(&squared(&exact)?).error_bound()));
                }
                let error = (Log2Bound::of(start.error_bound()) + step) * growth * Log2Bound(0.5);
                let range = (-magnitude..=magnitude).into();
                let scale = context.scale(0);
                State { level: 0, range, scale, ..start }.checked()?;
                Ok(error.0 <= -f64::from(precision_bits))
            }
            Numbers::Integer { .. } => {
                let mut x = fresh(context)?;
                for _ in 0..self.depth {
                    x = squared(&rotated(&x).sum(&rotated(&x), false)?.0)?;
                }
                State { noise: rotated(&x).noise * growth, ..x }.checked().map(|_| true)
            }
        };
        run().unwrap_or(false)
    }
}

/// As few primes as make up `bits`, of equal sizes.
pub(super) fn split(bits: u32) -> Vec<u32> {
    let count = bits.div_ceil(MAX_PRIME_BITS);
    (0..count).map(|index| (bits + index) / count).collect()
}

pub(super) fn fresh(context: &Arc<Context>) -> Outcome<State> {
    let range = if context.is_approximate() { (-1.0..=1.0).into() } else { RlweRange::Wrapping };
    let encoded = State::encoded(context, RlweEncoding::new(range), 1, context.ring.size())?;
    let encoded = State { scale: context.scale(encoded.level), ..encoded };
    encoded.encrypted(Fingerprint::default(), context.public_noise()).checked()
}

fn squared(x: &State, digits: &Digits, key_factor: Log2Bound) -> Outcome<State> {
    let product = x.product(x)?.switched_with(digits, key_factor);
    if x.context.is_scale_invariant() { product.divided(x.level) } else { product.rescaled()? }
        .checked()
}

pub(super) fn depth(context: &Arc<Context>) -> usize {
    let digits = context.digits(RlweKeyUse::Relinearize, context.top_level());
    let floor = context.settings.bootstrapping.map_or(0, |split| split.bottom_levels);
    let squares =
        std::iter::successors(fresh(context).ok(), |x| squared(x, &digits, Log2Bound(0.0)).ok());
    squares.skip(1).take_while(|x| x.level >= floor).count()
}
