//! Fitting the primes of BGV to one list.
//!
//! A request gives every level room for the product of two sums of rotations. Most levels of a forest need less, and its
//! first far less. What that saves may fit the plan in a ring of half the size, or go to the special primes, which make
//! keyswitches faster.

use crate::cost::{BasicOperation, CostModel};
use crate::search::candidate::Candidate;
use backend_default::prelude::{RlweParameters, RlweSettings};
use commons::rlwe::NoiseModel;
use commons::rns::{MAX_PRIME_BITS, Modulus};
use ir::{Instruction, RlweInstruction};
use specification::prelude::{PolynomialSize, RlweKeyUse, RlweScheme};

/// A rescaling leaves the noise that came before it this many bits below its own rounding.
const MARGIN_BITS: f64 = 2.0;

/// The bits that a flood takes beyond the planner's first guess, with some for the noise that tighter levels pass on.
const BASE_MARGIN_BITS: f64 = 6.0;

/// The most special primes that are tried.
const MOST_SPECIAL_PRIMES: u32 = 6;

/// A product has so much noise that this many special bits hide a relinearization's.
const LEAST_SPECIAL_BITS: u32 = 24;

/// What a list needs of each level, apart from the ring. All bits are counted beyond those of one rounding's noise.
pub(super) struct Chain {
    template: RlweSettings,
    /// The least plaintext modulus.
    span: u64,
    /// The number of domains, whose moduli are the next primes.
    domains: usize,
    /// What the outputs and their floods need.
    pub base_bits: f64,
    /// For each level above theirs, what a rescaling must take off the noise to leave that of a rounding.
    level_bits: Vec<f64>,
    rotates: bool,
}

/// Returns as few primes as make up some bits, of equal sizes.
pub(super) fn primes(bits: u32) -> Vec<u32> {
    let count = bits.div_ceil(MAX_PRIME_BITS);
    (0..count).map(|index| (bits + index) / count).collect()
}

impl Chain {
    /// Measures a candidate whose outputs span so many integers, if it has its list and is on BGV.
    pub(super) fn of(candidate: &Candidate, span: i128) -> Option<Self> {
        let list = candidate.list()?;
        let domain = list.domains().first()?;
        let context = domain.context();
        let RlweScheme::Bgv { .. } = context.settings.scheme else { return None };
        let rounding = context.noise.rounding(2).0;
        let lowest = list.outputs().map(|(_, value)| list.state(value).level).max()?;

        let mut noise = vec![f64::NEG_INFINITY; context.top_level() + 1];
        for instruction in list.instructions() {
            let (state, before) =
                if let Instruction::Rlwe(RlweInstruction::MultiplyRelinearize(left, right)) =
                    instruction
                {
                    (list.state(*left), list.state(*left).noise * list.state(*right).noise)
                } else if let Instruction::Rlwe(RlweInstruction::RelinearizeRescale(input)) =
                    instruction
                {
                    (list.state(*input), list.state(*input).noise)
                } else {
                    continue;
                };
            noise[state.level] = noise[state.level].max(before.0);
        }
        let keys = ir::analysis::keys(list);
        // Noise that is far past a rounding's is carried down, as it is now, and does not take a level of its own.
        let level_bits = |level: usize| {
            let own = context.modulus(level).0 - context.modulus(level - 1).0;
            (noise[level] - rounding + MARGIN_BITS).clamp(own / 2.0, own + MARGIN_BITS) - rounding
        };
        let needed = context.modulus(lowest).0 - candidate.spare.bits;
        (candidate.spare.levels == 0).then(|| Self {
            template: context.settings.clone(),
            span: if list.domains().len() == 1 { span } else { span.isqrt() + 1 } as u64,
            domains: list.domains().len(),
            base_bits: needed - rounding + BASE_MARGIN_BITS,
            level_bits: (lowest + 1..=context.top_level()).map(level_bits).collect(),
            rotates: keys[0].keys().any(|&key| key != RlweKeyUse::Relinearize),
        })
    }

    /// Returns the size of the ring that the chain was measured on.
    pub(super) fn size(&self) -> usize {
        self.template.polynomial_size.0
    }

    /// Returns the secure parameters of each domain on a ring of some size whose keyswitches are fastest, if the chain fits that ring.
    pub(super) fn parameters(&self, size: usize, model: &CostModel) -> Option<Vec<RlweParameters>> {
        let step = 2 * size as u64;
        let moduli = (self.span.div_ceil(step)..).map(|multiple| Modulus(multiple * step + 1));
        let primes = moduli.filter(|modulus| modulus.has_ntt(size)).take(self.domains);
        primes.map(|modulus| self.with_modulus(size, modulus.0, model)).collect()
    }

    fn with_modulus(
        &self,
        size: usize,
        plaintext_modulus: u64,
        model: &CostModel,
    ) -> Option<RlweParameters> {
        let noise = NoiseModel::new(size, Some(plaintext_modulus));
        let rounding = noise.joint(self.template.key_shares).rounding(2).0;
        let level = |&bits: &f64| match (rounding + bits).ceil() as u32 {
            // The margin is not worth a second prime.
            bits if bits <= MAX_PRIME_BITS + MARGIN_BITS as u32 => vec![bits.min(MAX_PRIME_BITS)],
            bits => primes(bits),
        };
        let base = primes((rounding + self.base_bits).ceil() as u32);
        let levels = Vec::from_iter([base].into_iter().chain(self.level_bits.iter().map(level)));

        let polynomial_size = PolynomialSize(size);
        let budget = self.template.security.modulus_budget(polynomial_size);
        let room = budget.checked_sub(levels.iter().flatten().sum())?;
        let (least, keyswitch) = match self.rotates {
            true => (levels.iter().flatten().max()? + 4, BasicOperation::Rotate),
            false => (LEAST_SPECIAL_BITS, BasicOperation::Multiply),
        };
        let totals = (1..=MOST_SPECIAL_PRIMES).map(|count| room.min(count * MAX_PRIME_BITS));
        let with_special = |bits: u32| {
            let mut settings = self.template.clone();
            settings.scheme = RlweScheme::Bgv { plaintext_modulus };
            settings.polynomial_size = polynomial_size;
            settings.levels.clone_from(&levels);
            settings.special = primes(bits);
            let parameters = RlweParameters::new(settings).ok()?;
            Some((model.cost(keyswitch, &parameters).ok()?.time, parameters))
        };
        let choices = totals.filter(|&bits| bits >= least).filter_map(with_special);
        choices.min_by_key(|(time, _)| *time).map(|(_, parameters)| parameters)
    }
}
