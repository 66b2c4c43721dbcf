//! The phases of a bootstrap in order, and the bound on the error that they add.

use super::dft::{HomomorphicDft, slot_noise};
use super::eval_mod::{EvalMod, SLACK};
use crate::idioms::Idioms;
use client::error::circuit::{CircuitError, Outcome};
use client::rlwe::bootstrap::BootstrapShape;
use client::rlwe::dft::BabyKeys;
use client::rlwe::slots::real_scale;
use commons::rlwe::{SPARSE_WEIGHT, overflow_bound};
use ir::{Builder, DomainId, Plaintext, PlaintextId, ValueId};
use specification::prelude::{RlweRange, RlweScale};
use std::f64::consts::SQRT_2;

/// Values are scaled to the unit disc from a radius of up to 2 to this power.
const RANGE_BITS: i32 = 16;

/// A bootstrap for some parameters and some number of slots.
pub(crate) struct Bootstrap {
    shape: BootstrapShape,
    slots_to_coeffs: HomomorphicDft,
    coeffs_to_slots: HomomorphicDft,
    eval_mod: EvalMod,
}

/// The diagonals of a bootstrap's two DFTs, in the constant pool of one list.
pub(crate) struct Tables {
    slots_to_coeffs: Vec<PlaintextId>,
    coeffs_to_slots: Vec<PlaintextId>,
}

/// The parts of a complex slot, which EvalMod takes one at a time.
#[derive(Clone, Copy, PartialEq)]
enum Part {
    Real,
    Imaginary,
}

/// What one bootstrap is given.
#[derive(Clone, Copy, PartialEq)]
enum Load {
    /// One ciphertext of reals.
    Reals,
    /// One ciphertext of complex numbers.
    Complex,
    /// Two ciphertexts of reals, as the two parts of one.
    Pair,
}

/// Whether the ciphertexts of a batch of reals may share bootstraps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sharing {
    /// Each has its own.
    Apart,
    /// Each two go as `x + iy`, and share all but EvalMod. A value that is far out of its range then spoils both.
    InPairs,
}

impl Bootstrap {
    pub(crate) fn new(shape: BootstrapShape, baby_keys: BabyKeys) -> Self {
        let context = &shape.context;
        let eval_mod =
            EvalMod::new(shape.split, overflow_bound(SPARSE_WEIGHT, context.ring.size()));
        let modulus = context.ring.modulus_product(0..context.limb_count(0));
        let repeats = context.slot_count() / shape.slots;
        let lowest_scale =
            real_scale(context.scale(shape.split.bottom_levels)) * 2f64.powi(RANGE_BITS);
        let eval_mod_scale =
            real_scale(context.scale(shape.reduction_level())) / (2.0 * eval_mod.reach);
        Self {
            slots_to_coeffs: HomomorphicDft::new(
                context,
                &shape.to_coefficients,
                modulus / eval_mod.harmonics.ratio / lowest_scale,
                baby_keys,
            ),
            coeffs_to_slots: HomomorphicDft::new(
                context,
                &shape.to_slots,
                eval_mod_scale / (modulus * repeats as f64),
                baby_keys,
            ),
            eval_mod,
            shape,
        }
    }

    /// Returns the lowest level that a value can be bootstrapped from.
    pub(crate) fn floor(&self) -> usize {
        self.shape.split.bottom_levels
    }

    /// Returns the longest period that a bootstrap keeps.
    pub(crate) fn slots(&self) -> usize {
        self.shape.slots
    }

    /// Returns the plaintexts of both DFTs.
    pub(crate) fn plaintexts(&self, domain: DomainId) -> impl Iterator<Item = Plaintext> {
        self.slots_to_coeffs.plaintexts(domain).chain(self.coeffs_to_slots.plaintexts(domain))
    }

    /// Adds those plaintexts to a list's constant pool.
    pub(crate) fn add_tables(&self, builder: &mut Builder, domain: DomainId) -> Outcome<Tables> {
        let mut add = |dft: &HomomorphicDft| -> Outcome<Vec<_>> {
            dft.plaintexts(domain).map(|plaintext| builder.constant(plaintext)).collect()
        };
        Ok(Tables {
            slots_to_coeffs: add(&self.slots_to_coeffs)?,
            coeffs_to_slots: add(&self.coeffs_to_slots)?,
        })
    }

    /// Returns the same values at the top level, with more error.
    pub(crate) fn apply(
        &self,
        builder: &mut Builder,
        tables: &Tables,
        input: ValueId,
        sharing: Sharing,
    ) -> Outcome<ValueId> {
        let range = builder.state(input).range;
        let (centre, radius, load) = match range {
            RlweRange::Real { min, max } => {
                (min / 2.0 + max / 2.0, max / 2.0 - min / 2.0, Load::Reals)
            }
            RlweRange::Complex { radius } => (0.0, radius, Load::Complex),
            other => unreachable!("CKKS has no {other}"),
        };
        let lowest = builder.mod_switch(input, self.floor())?;
        let centred = builder.add_real(lowest, -centre)?;
        let inherited = builder.state(centred).error_bound();
        let bits = (((radius + inherited) / SLACK).log2().ceil() as i32).max(0);
        if bits > RANGE_BITS {
            return Err(CircuitError::BootstrapRange { range, limit: 2f64.powi(RANGE_BITS) });
        }

        // A whole factor and a larger scale divide by 2^bits, and take no level.
        let exact = builder.assume_exact(centred, 1.0)?;
        let shrink = |builder: &mut Builder, stretch_bits: i32| {
            let stretched = builder.multiply_integer(exact, 1 << (stretch_bits - bits))?;
            let scale = real_scale(builder.state(stretched).scale) * 2f64.powi(stretch_bits);
            builder.set_scale(stretched, RlweScale::Real(scale))
        };
        let count = builder.state(exact).count;
        let can_pair = sharing == Sharing::InPairs && load == Load::Reals && bits < RANGE_BITS;
        let paired = if can_pair { count / 2 * 2 } else { 0 };
        let mut items = Vec::new();
        if paired > 0 {
            let unit = shrink(builder, RANGE_BITS - 1)?;
            for first in (0..paired).step_by(2) {
                let pair = builder.gather(unit, vec![first, first + 1])?;
                items.push(self.apply_to_unit(builder, tables, pair, Load::Pair)?);
            }
        }
        if paired < count {
            let unit = shrink(builder, RANGE_BITS)?;
            for item in paired..count {
                let item = builder.gather(unit, vec![item])?;
                items.push(self.apply_to_unit(builder, tables, item, load)?);
            }
        }

        let joined = builder.concatenate(items)?;
        let widened = builder.multiply_integer(joined, 1 << bits)?;
        let moved = builder.add_real(widened, centre)?;
        let output = builder.assume_error(moved, builder.state(moved).error_bound() + inherited)?;
        builder.assume_range(output, range)
    }

    /// Bootstraps a load whose slots are in the unit disc, up to the slack. The result's error is only what this adds.
    fn apply_to_unit(
        &self,
        builder: &mut Builder,
        tables: &Tables,
        input: ValueId,
        load: Load,
    ) -> Outcome<ValueId> {
        let context = &self.shape.context;
        // Only the average of the repeats survives the trace, and so of the independent noise in them.
        let averaged = |slots: usize| (slots as f64 / context.slot_count() as f64).sqrt();

        let slots_to_coeffs_start = builder.position();
        let exact = builder.assume_exact(input, 1.0)?;
        let (whole, radius) = match load {
            Load::Pair => (join_parts(builder, exact)?, SQRT_2),
            Load::Reals | Load::Complex => (exact, 1.0),
        };
        let rotated = builder.rotate(whole, self.shape.first_rotation())?;
        let (product, dft_error) =
            self.slots_to_coeffs.apply(builder, &tables.slots_to_coeffs, rotated)?;
        let low = builder.rescale(product)?;
        let early_error = averaged(self.slots()) * (slot_noise(builder, rotated) + dft_error)
            + averaged(1) * slot_noise(builder, low)
            + radius * self.slots_to_coeffs.encoding_error;

        // From here errors are fractions of level 0's modulus.
        let mod_raise_start = builder.position();
        let low = builder.assume_exact(low, 0.0)?;
        let mut high = builder.mod_raise(low)?;
        let mut late_error =
            averaged(1) * slot_noise(builder, high) + self.coeffs_to_slots.encoding_error;
        for step in self.shape.trace_steps() {
            let exact = builder.assume_exact(high, 1.0)?;
            let sum = builder.rotate_and_sum(exact, std::iter::once(step))?;
            let scale = 2.0 * real_scale(builder.state(sum).scale);
            high = builder.set_scale(sum, RlweScale::Real(scale))?;
            late_error += averaged(2 * step / self.slots()) * slot_noise(builder, high);
        }

        let coeffs_to_slots_start = builder.position();
        let (slots, dft_error) =
            self.coeffs_to_slots.apply(builder, &tables.coeffs_to_slots, high)?;

        let eval_mod_start = builder.position();
        let output = self.reduce(
            builder,
            slots,
            load,
            early_error / self.eval_mod.harmonics.ratio + late_error + dft_error,
        )?;
        builder.end_bootstrap(
            input,
            [slots_to_coeffs_start, mod_raise_start, coeffs_to_slots_start, eval_mod_start],
        );
        Ok(output)
    }

    /// Applies EvalMod to each part of the slots that CoeffsToSlots gave, which are off by at most `error`.
    fn reduce(
        &self,
        builder: &mut Builder,
        slots: ValueId,
        load: Load,
        error: f64,
    ) -> Outcome<ValueId> {
        let context = &self.shape.context;
        let conjugate = builder.conjugate(slots)?;
        let parts = match load {
            Load::Reals => &[Part::Real][..],
            Load::Complex | Load::Pair => &[Part::Real, Part::Imaginary][..],
        };
        let mut whole = None;
        let mut worst = 0.0_f64;
        for &part in parts {
            // This is twice the part, times `i`.
            let isolated = match part {
                Part::Real => {
                    let doubled = builder.add(slots, conjugate)?;
                    builder.multiply_by_i(doubled)?
                }
                Part::Imaginary => builder.subtract(slots, conjugate)?,
            };
            let rescaled = builder.rescale(isolated)?;
            let unit = builder.set_scale(rescaled, context.scale(self.shape.reduction_level()))?;
            let error = error + self.eval_mod.reach * builder.state(unit).error_bound();
            let reduced = self.eval_mod.apply(builder, unit, error)?;
            let turned_back = match (part, load) {
                (Part::Imaginary, Load::Complex) => builder.negate(reduced)?,
                _ => builder.multiply_by_i(reduced)?,
            };
            worst = worst.max(builder.state(turned_back).error_bound());
            let exact = builder.assume_exact(turned_back, 1.0)?;
            whole = match whole {
                Some(first) if load == Load::Pair => Some(builder.concatenate(vec![first, exact])?),
                _ => builder.add_either(whole, Some(exact))?,
            };
        }
        let rescaled = builder.rescale(whole.expect("there is a real part"))?;
        let output = builder.set_scale(rescaled, context.scale(context.top_level()))?;
        let each = worst * self.shape.split.gain() + self.eval_mod.harmonics.distortion;
        let in_a_slot = if load == Load::Complex { each * SQRT_2 } else { each };
        let error = builder.state(output).error_bound() + in_a_slot;
        let exact = builder.assume_exact(output, SLACK)?;
        builder.assume_error(exact, error)
    }
}

/// Returns `x + iy` for a batch of two ciphertexts, at twice their scale.
///
/// It takes only their real parts, since the imaginary part of one's noise would else become an error of the other.
fn join_parts(builder: &mut Builder, pair: ValueId) -> Outcome<ValueId> {
    let conjugates = builder.conjugate(pair)?;
    let doubled = builder.add(pair, conjugates)?;
    let scale = 2.0 * real_scale(builder.state(doubled).scale);
    let reals = builder.set_scale(doubled, RlweScale::Real(scale))?;
    let x = builder.gather(reals, vec![0])?;
    let y = builder.gather(reals, vec![1])?;
    let turned = builder.multiply_by_i(y)?;
    builder.add(x, turned)
}
