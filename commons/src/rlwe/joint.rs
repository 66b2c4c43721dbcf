//! Parameters for a key that several parties share, and the flooding of their decryption shares.
//!
//! The flooding fills the room that the plan leaves at one level. So it depends on nothing that a ciphertext says
//! of itself: a ciphertext's own bound can only get it refused.

use super::parameters::MAX_PRIMES;
use super::request::{Ceiling, fresh};
use super::{
    Context, FFT_ERROR, Log2Bound, NoiseModel, Outcome, RlweParameterError, RlweParameters,
    RlweRequest, State,
};
use crate::rns::MAX_SIZE;
use specification::prelude::{PolynomialSize, RlweError, RlweRange, RlweScale, SharingBudget};

/// How many bits the noise may grow by in sums and in products by whole numbers.
const GROWTH_BITS: u32 = 12;

/// What the parties will compute.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct JointRequest {
    /// What every value lies in: reals for CKKS, or else integers.
    pub range: RlweRange,
    /// The most that a decrypted real may be off.
    pub error: f64,
    /// Whether integers take BFV, and not BGV.
    pub is_scale_invariant: bool,
    /// How many products come in a row.
    pub depth: usize,
    /// How many parties there are.
    pub shares: usize,
    /// How many ciphertexts they may decrypt.
    pub decryptions: u64,
}

/// The numbers that follow from a [`JointRequest`].
#[derive(Clone, Debug, PartialEq)]
pub struct JointPlan {
    /// The parameters.
    pub parameters: RlweParameters,
    /// The level at which shares are made.
    pub level: usize,
    /// The deviation of each share's flooding is 2 to this power.
    pub flood_bits: u32,
    /// The most noise that this hides.
    pub hidden: Log2Bound,
}

impl JointRequest {
    fn flooding(&self) -> Log2Bound {
        Log2Bound(SharingBudget::new(self.decryptions).flooding_log2())
    }

    /// Returns the plan of a new key: the smallest ring whose modulus budget has room for the flooding.
    ///
    /// The holders find a stored key by calling this again, so other primes would leave that key unopened.
    pub fn plan(&self) -> Result<JointPlan, RlweParameterError> {
        self.plan_within(Ceiling::Budget)
    }

    /// Returns the plan whose primes may fill the ring's modulus limit. A stored key can have this plan, and no new key
    /// may, unless it equals [`Self::plan`].
    pub fn plan_at_limit(&self) -> Result<JointPlan, RlweParameterError> {
        self.plan_within(Ceiling::Limit)
    }

    fn plan_within(&self, ceiling: Ceiling) -> Result<JointPlan, RlweParameterError> {
        // All the shares' flooding, in the canonical norm, over the noise that each hides.
        let room = |size| {
            let all = NoiseModel::new(size, None).random(self.flooding());
            (all * Log2Bound::of(self.shares as f64)).0.ceil() as u32 + 2 + GROWTH_BITS
        };
        let (min, max) = match self.range {
            RlweRange::Integer { min, max } => {
                let scheme =
                    if self.is_scale_invariant { RlweRequest::bfv } else { RlweRequest::bgv };
                let request = scheme(self.depth, min..=max).joint(self.shares, ceiling);
                return Ok(self.on(request.growth_bits(room(MAX_SIZE)).parameters()?));
            }
            RlweRange::Real { min, max } => (min, max),
            _ => return Err(RlweParameterError::Invalid("the range must be of integers or reals")),
        };
        let magnitude = min.abs().max(max.abs()).max(1.0);
        if !(min <= max && magnitude < 1e60 && self.error > 0.0 && self.error < magnitude / 2.0) {
            let rule = "the range must be finite, and the error above 0 and under half of it";
            return Err(RlweParameterError::Invalid(rule));
        }
        // A product by a clear vector multiplies the error by that vector's values.
        let largest = if self.depth == 0 { 1.0 } else { magnitude };
        let precision = Log2Bound::of(largest / self.error).0.ceil().clamp(0.0, 1000.0) as u32;
        let depth = self.depth.min(MAX_PRIMES);
        let request = RlweRequest::ckks(depth, precision).magnitude(2.0 * magnitude);
        let on = |size: usize| {
            let request =
                request.joint(self.shares, ceiling).growth_bits(room(size) + depth as u32);
            let limit = request.most_bits(PolynomialSize(size));
            let settings = (0..12).map_while(|extra| request.settings(size, limit, extra));
            settings.filter_map(|set| RlweParameters::new(set).ok()).next().map(|set| self.on(set))
        };
        let plan = (10..=MAX_SIZE.ilog2()).find_map(|log| on(1 << log));
        let unreachable = |reason: String| RlweParameterError::Unreachable(reason);
        let plan = plan.ok_or_else(|| unreachable("no ring up to 2^17 has that depth".into()))?;
        // Each encoding is off by a part of its range, whatever the scale, and that must be hidden too.
        let context = Context::of(&plan.parameters);
        let lowest = fresh(context).map_err(|error| unreachable(error.to_string()))?;
        let lowest = State { level: 0, scale: context.scale(0), range: self.range, ..lowest };
        let encodings = lowest.signal() * FFT_ERROR * Log2Bound::of(2.0 * (self.depth + 1) as f64);
        match (encodings / plan.hidden).value() {
            short if short > 1.0 => Err(unreachable(format!(
                "with flooding, the error for that range is at least {:.1e}",
                2.0 * self.error * short
            ))),
            _ => Ok(plan),
        }
    }

    fn on(&self, parameters: RlweParameters) -> JointPlan {
        let context = Context::of(&parameters);
        let level = if context.is_scale_invariant() { context.top_level() } else { 0 };
        let room = match context.scale(level) {
            RlweScale::Real(scale) => Log2Bound::of(self.error * scale),
            _ => context.modulus(level) / Log2Bound(1.0),
        };
        // What it hides is under 2^-16 of the flooding, and within this margin.
        let each = room / Log2Bound::of(self.shares as f64) / context.noise.random(Log2Bound(0.0));
        let bits = (each.0 - 0.02).floor();
        let hidden = Log2Bound(bits) / self.flooding() * Log2Bound::of(context.unit() as f64);
        JointPlan { level, flood_bits: bits as u32, hidden, parameters }
    }
}

impl JointPlan {
    /// How many ciphertexts the joint key of a program may decrypt.
    pub const PROGRAM_DECRYPTIONS: u64 = 1 << 16;

    /// The flooding of a program's replies on BGV, if its key is a joint one.
    pub fn of_program(parameters: &RlweParameters) -> Option<Self> {
        let request = JointRequest {
            range: RlweRange::Wrapping,
            error: 0.0,
            is_scale_invariant: false,
            depth: 0,
            shares: parameters.settings().key_shares,
            decryptions: Self::PROGRAM_DECRYPTIONS,
        };
        (request.shares > 1).then(|| request.on(parameters.clone()))
    }

    /// What a ciphertext at the plan's level decrypts as, unless the flooding would not hide its noise.
    pub fn flooded(&self, state: &State) -> Outcome<State> {
        let context = Context::of(&self.parameters);
        context.check_same(&state.context).and(state.check_linear())?;
        let left = state.scale;
        let right = context.scale(self.level);
        if state.level != self.level {
            return Err(RlweError::LevelMismatch { left: state.level, right: self.level });
        } else if left != right {
            return Err(RlweError::ScaleMismatch { left, right });
        } else if state.noise > self.hidden {
            return Err(RlweError::NoRoomToFlood { missing_bits: (state.noise / self.hidden).0 });
        }
        let each = context.noise.random(Log2Bound(self.flood_bits.into()));
        state.plus_noise(each * Log2Bound::of(context.settings.key_shares as f64)).checked()
    }
}
