//! What is publicly known of a value, and what each operation makes of it.
//!
//! A value's *phase* is `c0 + c1 s + c2 s^2`, centred. For CKKS that is the message times the scale,
//! plus noise. For BGV and BFV it is all noise, whose residue modulo `t` is the message times the
//! scale: BFV is kept in BGV's form, so the two differ only in their product.
//!
//! Arithmetic is exact modulo the primes, so only a finished result need be [`State::checked`].

use super::range::{Operation, combine, magnitude, validate};
use super::{Context, Digits, Log2Bound, Outcome};
use crate::rns::Modulus;
use RlweScale::{Modular, Real};
use specification::prelude::{Fingerprint, RlweEncoding, RlweError, RlweRange, RlweScale};
use std::sync::Arc;

/// The relative error of the encoder's and the decoder's FFTs together. Tests measure under 2^-48.
pub const FFT_ERROR: Log2Bound = Log2Bound(-46.0);
/// The relative error of the few roundings in a new scale or constant.
const SCALE_ERROR: Log2Bound = Log2Bound(-50.0);
/// Scales that are this close are the same one, reached by different roundings.
const SCALE_TOLERANCE: f64 = 1.0 / (1u64 << 46) as f64;
/// CKKS phases stay below this, so that doubles hold them.
const REAL_LIMIT: Log2Bound = Log2Bound(900.0);
/// Covers the rounding of the bounds themselves.
const MARGIN: Log2Bound = Log2Bound(1e-6);

/// The bits between the phase of a ciphertext that is switched to TFHE, and its modulus.
pub const EXTRACTION_BITS: u32 = 10;

/// A clear number that applies to every slot.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scalar {
    /// For CKKS.
    Real(f64),
    /// For any scheme.
    Integer(i64),
}

/// The public side of a batch of plaintexts or ciphertexts.
#[derive(Clone, Debug, PartialEq)]
pub struct State {
    /// Its parameters.
    pub context: Arc<Context>,
    /// Its key, or zeros for a plaintext.
    pub key: Fingerprint,
    /// The number of items.
    pub count: usize,
    /// The polynomials in each: 1 for a plaintext.
    pub components: usize,
    /// Its level.
    pub level: usize,
    /// Its scale.
    pub scale: RlweScale,
    /// What its slots lie in.
    pub range: RlweRange,
    /// A bound on its noise.
    pub noise: Log2Bound,
}

/// How to reach a lower level's own scale: forget the primes above level `from`, multiply by a whole
/// number, and divide by the other primes.
pub struct Lowering {
    /// The level to divide from.
    pub from: usize,
    /// The number.
    pub factor: f64,
    /// The result.
    pub state: State,
}

impl State {
    /// Of `count` plaintexts that each have this many coefficients.
    pub fn encoded(
        context: &Arc<Context>,
        encoding: RlweEncoding,
        count: usize,
        coefficients: usize,
    ) -> Outcome<Self> {
        let level = encoding.level.unwrap_or(context.top_level());
        let highest = context.highest_level();
        (level <= highest).then_some(()).ok_or(RlweError::NoSuchLevel { level, highest })?;
        let own = if context.is_scale_invariant() { Modular(1) } else { context.scale(level) };
        let scale = encoding.scale.unwrap_or(own);
        let noise = context.noise.encoding(coefficients);
        let context = context.clone();
        let key = Fingerprint::default();
        let range = encoding.range;
        let state = Self { context, key, count, components: 1, level, scale, range, noise };
        state.validate()?;
        Ok(state.plus_noise(state.signal() * FFT_ERROR))
    }

    /// Refuses a range or a scale that no value of its scheme has.
    pub(super) fn validate(&self) -> Outcome {
        validate(&self.context, self.range)?;
        let usable = match (self.scale, self.context.settings.scheme.plaintext_modulus()) {
            (Real(scale), None) => scale >= 1.0 && scale.is_finite(),
            (Modular(scale), Some(t)) => scale < t && Modulus(t).try_invert(scale).is_some(),
            _ => false,
        };
        usable.then_some(()).ok_or(RlweError::InvalidScale(self.scale))
    }

    /// Of a scalar that is to be added to this value, or else to multiply it, and the whole number
    /// that it is encoded as.
    pub fn scalar(&self, scalar: Scalar, is_summand: bool) -> Outcome<(Self, f64)> {
        let (range, scale, whole, noise);
        match (scalar, self.scale) {
            (Scalar::Integer(value), Modular(own)) => {
                let t = Modulus(self.context.unit());
                let by = if is_summand { own } else { 1 };
                whole = t.centre(t.mul(t.of_integer(value), by));
                (range, scale, noise) = ((value..=value).into(), Modular(by), Log2Bound::of(whole));
            }
            _ => {
                let (value, by) = match scalar {
                    Scalar::Integer(value) => (value as f64, Real(1.0)),
                    Scalar::Real(value) => (value, self.context.scale(self.level)),
                };
                (range, scale) = ((value..=value).into(), if is_summand { self.scale } else { by });
                validate(&self.context, range)?;
                let exact = value * real(scale);
                whole = exact.round();
                noise = Log2Bound::of(whole - exact) + Log2Bound::of(exact) * SCALE_ERROR;
            }
        }
        let key = Fingerprint::default();
        let state = Self { key, count: 1, components: 1, scale, range, noise, ..self.clone() };
        if whole.is_finite() { Ok((state, whole)) } else { Err(state.overflow()) }
    }

    /// Of its encryption, which adds `noise`.
    pub fn encrypted(&self, key: Fingerprint, noise: Log2Bound) -> Self {
        Self { key, components: 2, ..self.plus_noise(noise) }
    }

    /// With more noise.
    #[must_use]
    pub fn plus_noise(&self, noise: Log2Bound) -> Self {
        Self { noise: self.noise + noise, ..self.clone() }
    }

    /// The number of limbs.
    pub fn limb_count(&self) -> usize {
        self.context.limb_count(self.level)
    }

    /// The bound on a CKKS message times its scale.
    pub(crate) fn signal(&self) -> Log2Bound {
        Log2Bound::of(magnitude(self.range)) * Log2Bound::of(real(self.scale))
    }

    /// The bound on its phase.
    pub fn phase(&self) -> Log2Bound {
        (self.signal() + self.noise) * MARGIN
    }

    /// How far a decoded slot can be from its exact value.
    pub fn error_bound(&self) -> f64 {
        match self.scale {
            Real(scale) => {
                ((self.noise + self.signal() * FFT_ERROR) / Log2Bound::of(scale)).value()
            }
            _ => 0.0,
        }
    }

    /// The largest phase that its level holds.
    pub fn limit(&self) -> Log2Bound {
        let half = self.context.modulus(self.level) / Log2Bound(1.0);
        if self.context.is_approximate() && half > REAL_LIMIT { REAL_LIMIT } else { half }
    }

    fn overflow(&self) -> RlweError {
        let limit = (self.limit() / Log2Bound::of(real(self.scale))).value();
        RlweError::RealOverflow { magnitude: magnitude(self.range), limit, level: self.level }
    }

    /// Refuses it unless it is sure to decrypt rightly, and for CKKS with an error under half of
    /// its range or of 1, whichever is larger.
    pub fn checked(self) -> Outcome<Self> {
        let magnitude = magnitude(self.range);
        let error = self.error_bound();
        let limit = self.limit();
        let fits = self.phase() < limit;
        let precise = error < magnitude.max(1.0) / 2.0;
        self.context.check_rows(&[self.count, self.components, self.limb_count()])?;
        match self.scale {
            Modular(_) if !fits => Err(RlweError::Noise {
                noise_log2: self.noise.0,
                limit_log2: limit.0,
                level: self.level,
            }),
            Real(scale) if !fits || Log2Bound::of(scale) >= REAL_LIMIT => Err(self.overflow()),
            Real(scale) if !precise || scale < 1.0 => {
                Err(RlweError::Precision { error, magnitude })
            }
            _ => Ok(self),
        }
    }

    /// Refuses a key with other parameters, or of another secret.
    pub fn check_key(&self, context: &Context, expected: Fingerprint) -> Outcome {
        context.check_same(&self.context)?;
        (self.key == expected)
            .then_some(())
            .ok_or(RlweError::KeyMismatch { expected, found: self.key })
    }

    /// Refuses 3 components.
    pub fn check_linear(&self) -> Outcome {
        (self.components <= 2).then_some(()).ok_or(RlweError::NotRelinearized)
    }

    /// Refuses a ciphertext unless its phase is [`EXTRACTION_BITS`] below its modulus, as a switch to TFHE needs.
    pub fn check_extractable(&self) -> Outcome {
        self.check_linear()?;
        let limit = self.limit() / Log2Bound(f64::from(EXTRACTION_BITS - 1));
        // The modulus must be a finite double too.
        let can_read =
            self.context.modulus(self.level) < REAL_LIMIT || !self.context.is_approximate();
        self.context.require(can_read, "switch to TFHE from so high a level")?;
        if self.phase() < limit {
            return Ok(());
        }
        Err(match self.scale {
            Real(scale) => RlweError::RealOverflow {
                magnitude: magnitude(self.range),
                limit: (limit / Log2Bound::of(scale)).value(),
                level: self.level,
            },
            _ => RlweError::Noise {
                noise_log2: self.noise.0,
                limit_log2: limit.0,
                level: self.level,
            },
        })
    }

    /// What a result has from both operands, if they fit together. `other` may be a plaintext.
    fn paired(&self, how: Operation, other: &Self) -> Outcome<Self> {
        let is_clear = other.components == 1;
        other.check_key(&self.context, if is_clear { other.key } else { self.key })?;
        if other.level < self.level || other.level > self.level && !is_clear {
            return Err(RlweError::LevelMismatch { left: self.level, right: other.level });
        }
        let count = match (self.count, other.count) {
            (left, right) if how == Operation::Either => left.saturating_add(right),
            (left, right) if left == right || left.min(right) == 1 => left.max(right),
            (left, right) => return Err(RlweError::CountMismatch { left, right }),
        };
        let range = combine(&self.context, self.range, how, other.range)?;
        Ok(Self { count, range, components: self.components.max(other.components), ..self.clone() })
    }

    /// Its noise when it is read at another scale, if that is the same one.
    fn noise_at(&self, scale: RlweScale) -> Outcome<Log2Bound> {
        match (scale, self.scale) {
            (Real(to), Real(from)) if (from / to - 1.0).abs() <= SCALE_TOLERANCE => {
                Ok(self.noise + self.signal() * Log2Bound::of((from - to) / from))
            }
            (left, right) if left == right => Ok(self.noise),
            (left, right) => Err(RlweError::ScaleMismatch { left, right }),
        }
    }

    /// Of a sum or a difference, and the whole number that `other` must first be multiplied by.
    pub fn sum(&self, other: &Self, subtract: bool) -> Outcome<(Self, f64)> {
        let state =
            self.paired(if subtract { Operation::Subtract } else { Operation::Add }, other)?;
        let (factor, noise) = match (self.scale, other.scale, other.components) {
            (Modular(to), Modular(from), 1) => {
                let t = Modulus(self.context.unit());
                let ratio = t.centre(t.div(to, from));
                (ratio, other.noise * Log2Bound::of(ratio))
            }
            _ => (1.0, other.noise_at(self.scale)?),
        };
        // A range, and what callers know of the slots, are rounded as doubles.
        Ok((
            state.plus_noise(noise + state.signal() * Log2Bound(-52.0)),
            if subtract { -factor } else { factor },
        ))
    }

    /// Of a sum of up to `count` ciphertexts like this one, which are added one after another.
    pub fn summed(&self, count: usize) -> Outcome<Self> {
        let (times, _) = self.scalar(Scalar::Integer(count as i64), false)?;
        let range = combine(&self.context, self.range, Operation::Multiply, times.range)?;
        let count = Log2Bound::of(count as f64);
        let state = Self { range, noise: self.noise * count, ..self.clone() };
        Ok(state.plus_noise(state.signal() * Log2Bound(-52.0) * count))
    }

    /// Of its opposite.
    pub fn negated(&self) -> Outcome<Self> {
        let (zero, _) = self.scalar(Scalar::Integer(0), true)?;
        Ok(Self {
            range: combine(&self.context, zero.range, Operation::Subtract, self.range)?,
            ..self.clone()
        })
    }

    /// Of two batches, end to end.
    pub fn concatenation(&self, other: &Self) -> Outcome<Self> {
        let state = self.paired(Operation::Either, other)?;
        (self.components == other.components).then_some(()).ok_or(RlweError::NotRelinearized)?;
        Ok(Self { noise: self.noise.max(other.noise_at(self.scale)?), ..state })
    }

    /// Of a product.
    pub fn product(&self, other: &Self) -> Outcome<Self> {
        let mut state = self.paired(Operation::Multiply, other)?;
        if other.components > 1 {
            self.check_linear().and(other.check_linear())?;
        }
        state.components = self.components + other.components - 1;
        state.noise = self.noise * other.phase() + self.signal() * other.noise;
        let t = Modulus(self.context.unit());
        state.scale = match (self.scale, other.scale, self.context.scale(self.level)) {
            (Modular(a), Modular(b), Modular(own))
                if self.context.is_scale_invariant() && other.components > 1 =>
            {
                // Each noise is multiplied by the other ciphertext times `t / Q`, whose masks are as
                // large as rounding errors. Moving one to the auxiliary primes adds as much again.
                let model = self.context.noise;
                let modulus = self.context.modulus(self.level);
                let rounding = model.rounding(2);
                let moved = other.noise + model.rounding(2);
                state.noise = rounding * (self.noise + moved)
                    + self.noise * moved / modulus
                    + model.rounding(3);
                Modular(t.div(t.mul(a, b), own))
            }
            (Modular(a), Modular(b), _) => Modular(t.mul(a, b)),
            (a, b, _) => Real(real(a) * real(b)),
        };
        Ok(state.plus_noise(state.signal() * SCALE_ERROR))
    }

    /// The refusal of a computation that needs one more level than there are.
    pub fn out_of_levels(&self) -> RlweError {
        let available = self.context.top_level();
        RlweError::Depth { needed: available + 1, available }
    }

    /// After a keyswitch, which leaves 2 components, but before its rounding.
    #[must_use]
    pub fn switched(&self, digits: &Digits) -> Self {
        self.switched_with(digits, self.context.noise.joint_key_factor())
    }

    /// After a keyswitch by a key whose noise is `factor` times that of an encryption.
    pub(super) fn switched_with(&self, digits: &Digits, factor: Log2Bound) -> Self {
        let noise = digits.noise(&self.context, self.limb_count()) * factor;
        Self { components: 2, ..self.plus_noise(noise) }
    }

    /// After a division by the primes above `level`, and by any special ones, and its rounding.
    #[must_use]
    pub fn divided(&self, level: usize) -> Self {
        let context = &self.context;
        let divisor = self.context.modulus(self.level) / self.context.modulus(level);
        let scale = match self.scale {
            Modular(scale) => Modular(
                Modulus(context.unit()).div(scale, context.modular_divisor(level, self.level)),
            ),
            scale => Real(real(scale) / context.real_divisor(level, self.level)),
        };
        let noise = self.noise / divisor + context.noise.rounding(self.components);
        let state = Self { level, scale, noise, ..self.clone() };
        let roundings = Log2Bound::of((self.limb_count() - state.limb_count()) as f64);
        let state = state.plus_noise(state.signal() * SCALE_ERROR * roundings);
        // Taking the level's own scale where it is the same keeps roundings from piling up.
        match state.noise_at(context.scale(level)) {
            Ok(noise) => Self { scale: context.scale(level), noise, ..state },
            Err(_) => state,
        }
    }

    /// After a rescaling.
    pub fn rescaled(&self) -> Outcome<Self> {
        Ok(self.divided(self.level.checked_sub(1).ok_or_else(|| self.out_of_levels())?))
    }

    /// After forgetting the primes above `level`.
    pub fn dropped(&self, level: usize) -> Outcome<Self> {
        let refusal = RlweError::NoSuchLevel { level, highest: self.level };
        (level <= self.level).then(|| Self { level, ..self.clone() }).ok_or(refusal)
    }

    /// With a range that the caller vouches for.
    pub fn assumed(&self, range: RlweRange) -> Outcome<Self> {
        validate(&self.context, range).map(|()| Self { range, ..self.clone() })
    }

    /// With an error bound that the caller vouches for.
    pub fn with_error(&self, error: f64) -> Outcome<Self> {
        self.context
            .require(self.context.is_approximate(), "have an error: its values are exact")?;
        (error >= 0.0 && error.is_finite()).then_some(()).ok_or(RlweError::InvalidError(error))?;
        Ok(Self { noise: Log2Bound::of(error) * Log2Bound::of(real(self.scale)), ..self.clone() })
    }

    /// Read at another scale.
    pub fn reinterpreted(&self, scale: RlweScale) -> Outcome<Self> {
        self.context.require(self.context.is_approximate(), "be read at another scale")?;
        let state = Self { scale, ..self.clone() };
        state.validate()?;
        let ratio = real(self.scale) / real(scale);
        let range =
            combine(&self.context, self.range, Operation::Multiply, (ratio..=ratio).into())?;
        Ok(state.assumed(range)?.plus_noise(self.signal() * SCALE_ERROR))
    }

    /// After a product by `i`.
    pub fn turned(&self) -> Outcome<Self> {
        self.context.require(self.context.is_approximate(), "multiply by i")?;
        self.assumed(RlweRange::Complex { radius: magnitude(self.range) })
    }

    /// The cheapest way to a lower level whose noise is within a tenth of a bit of the least.
    pub fn lowering(&self, level: usize) -> Lowering {
        let context = &self.context;
        let scale = self.context.scale(level);
        let way = |from: usize| {
            let (factor, miss) = match (scale, self.scale) {
                (Modular(to), Modular(own)) => {
                    let t = Modulus(context.unit());
                    (
                        t.centre(t.div(t.mul(to, context.modular_divisor(level, from)), own)),
                        Log2Bound::ZERO,
                    )
                }
                _ => {
                    let exact = real(scale) / real(self.scale) * context.real_divisor(level, from);
                    let roundings = (context.limb_count(from) - context.limb_count(level)) as f64;
                    (
                        exact.round(),
                        Log2Bound::of(exact.round() / exact - 1.0)
                            + SCALE_ERROR * Log2Bound::of(roundings),
                    )
                }
            };
            let divisor = context.modulus(from) / context.modulus(level);
            let noise = self.noise * Log2Bound::of(factor) / divisor
                + context.noise.rounding(self.components);
            let state = Self { level, scale, noise, ..self.clone() };
            Lowering { from, factor, state: state.plus_noise(state.signal() * miss) }
        };
        let better = |best: Lowering, next: Lowering| {
            if next.factor.is_finite() && next.state.noise * Log2Bound(0.1) < best.state.noise {
                next
            } else {
                best
            }
        };
        (level + 2..=self.level).map(way).fold(way(level + 1), better)
    }
}

/// A CKKS scale, or 1.
fn real(scale: RlweScale) -> f64 {
    if let Real(scale) = scale { scale } else { 1.0 }
}
