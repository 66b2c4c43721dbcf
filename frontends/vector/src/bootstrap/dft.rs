//! SlotsToCoeffs and CoeffsToSlots: a homomorphic DFT as a few sparse stages (Chen, Chillotti and Song, ePrint
//! 2018/1043), and the error that it adds.
//!
//! Errors are counted where they end up: in the coefficients, which are the slots of the input or of the
//! output. The way there averages `m` slots, and so divides independent noise in them by `sqrt(m)`. The
//! engines' own bounds know nothing of that, so each stage starts afresh and only its new noise is read.

use super::eval_mod::SLACK;
use crate::bsgs::{baby_steps, giant_steps};
use crate::idioms::Idioms;
use client::error::circuit::Outcome;
use client::rlwe::dft::{BabyKeys, DftStage};
use client::rlwe::slots::real_scale;
use commons::rlwe::{Context, FFT_ERROR, SPARSE_WEIGHT, TAIL};
use ir::{Builder, DftMatrix, DomainId, Plaintext, PlaintextId, SlotValues, ValueId};
use specification::prelude::{RlweEncoding, RlweRange, RlweScale};
use std::iter::zip;
use std::sync::Arc;

/// The stages of one direction, each with how its diagonals are encoded.
pub(super) struct HomomorphicDft {
    stages: Vec<(Arc<DftMatrix>, RlweEncoding)>,
    /// The error that the rounding of those plaintexts adds.
    pub encoding_error: f64,
    baby_keys: BabyKeys,
}

/// Returns the bound on a value's noise alone, in the units of its slots.
pub(super) fn slot_noise(builder: &Builder, value: ValueId) -> f64 {
    let state = builder.state(value);
    libm::exp2(state.noise.0) / real_scale(state.scale)
}

/// Returns the error in a coefficient for each unit of RMS error in the entries of a stage's diagonals.
fn sensitivity(stage: &DftStage) -> f64 {
    let diagonals = stage.diagonal_count() as f64;
    let width = f64::from(1 << stage.layers);
    if stage.inverse {
        // The coefficients are random, with this RMS as complex numbers and half as much to spare.
        return (diagonals * width).sqrt() * 1.5 * ((SPARSE_WEIGHT + 1) as f64 / 6.0).sqrt() * TAIL;
    }
    // The values could be any, so this bounds the sum of the absolute errors that reach a coefficient.
    let reached = stage.slots.min(3 * stage.period()) as f64;
    SLACK * (diagonals / width).sqrt() * (reached.sqrt() + TAIL)
}

/// Returns the error in a coefficient if a stage's diagonals were rounded at a scale of 1.
fn unit_error(stage: &DftStage) -> f64 {
    sensitivity(stage) * (stage.period() as f64 / 6.0).sqrt()
}

/// Returns the absolute value of a stage's entries.
fn entry_size(stage: &DftStage) -> f64 {
    if stage.inverse { 1.0 / f64::from(1 << stage.layers) } else { 1.0 }
}

impl HomomorphicDft {
    /// Returns a DFT that multiplies a value's scale by `scale_ratio`, once each of its stages is rescaled.
    pub(super) fn new(
        context: &Context,
        stages: &[DftStage],
        scale_ratio: f64,
        baby_keys: BabyKeys,
    ) -> Self {
        let divisor = |stage: &DftStage| {
            context.ring.modulus_product(
                context.limb_count(stage.level - 1)..context.limb_count(stage.level),
            )
        };
        // The plaintexts' scales share what the primes allow, so that each adds the same error.
        let mut precision = scale_ratio;
        for stage in stages {
            precision = precision * divisor(stage) / unit_error(stage);
        }
        let total_drift: isize = stages.iter().map(DftStage::drift).sum();
        let mut drift = if stages[0].inverse { 0 } else { -total_drift };

        let mut dft = Self { stages: Vec::new(), encoding_error: 0.0, baby_keys };
        for (index, stage) in stages.iter().enumerate() {
            let share = libm::pow(precision, 1.0 / (stages.len() - index) as f64);
            precision /= share;
            drift += stage.drift();
            dft.encoding_error +=
                1.0 / share + sensitivity(stage) * entry_size(stage) * FFT_ERROR.value();
            let encoding =
                RlweEncoding::new(RlweRange::Complex { radius: entry_size(stage) * SLACK })
                    .level(stage.level)
                    .scale(RlweScale::Real(share * unit_error(stage)))
                    .periodic();
            dft.stages.push((DftMatrix::new(*stage, drift, stage.babies()).into(), encoding));
        }
        dft
    }

    /// Returns the diagonals of each stage in turn.
    pub(super) fn plaintexts(&self, domain: DomainId) -> impl Iterator<Item = Plaintext> {
        self.stages.iter().flat_map(move |(matrix, encoding)| {
            let diagonal = move |index| Plaintext {
                domain,
                encoding: *encoding,
                values: SlotValues::Dft(matrix.clone(), index),
            };
            (0..matrix.stage().diagonal_count()).map(diagonal)
        })
    }

    /// Returns the transform of a value before its last rescaling, taken as exact, and the noise that it has gained.
    ///
    /// The slots on the way pass the radius that they are given. That does no harm: the arithmetic is
    /// exact modulo the primes, and the coefficients stay small.
    pub(super) fn apply(
        &self,
        builder: &mut Builder,
        mut diagonals: &[PlaintextId],
        input: ValueId,
    ) -> Outcome<(ValueId, f64)> {
        let row = builder.state(input).context.slot_count();
        let mut value = builder.assume_exact(input, 1.0)?;
        let mut error = 0.0;
        for (index, (matrix, _)) in self.stages.iter().enumerate() {
            let stage = matrix.stage();
            let diagonals =
                diagonals.split_off(..stage.diagonal_count()).expect("each stage has its own");
            let slots = |strides| stage.step(strides, row);
            if index > 0 {
                value = builder.rescale(value)?;
            }
            let radius = 1.0 / diagonals.len() as f64;
            let input = builder.assume_range(value, RlweRange::Complex { radius })?;
            let rotations = baby_steps(
                builder,
                input,
                0..stage.babies(),
                |step| self.baby_keys.source(step),
                slots,
            )?;

            // The giant steps come after the product, whose scale makes their noise far under a hundredth of this.
            let noise = rotations
                .values()
                .map(|&rotation| slot_noise(builder, rotation))
                .fold(0.0, f64::max);
            let averaged = if stage.inverse { stage.period() } else { stage.stride };
            error += 1.01 * noise / (averaged as f64).sqrt();

            // All the products come first, so that the giant steps can have the baby steps' memory.
            let mut sums = Vec::new();
            for (giant, diagonals) in diagonals.chunks(stage.babies()).enumerate() {
                let terms = zip(rotations.values().copied(), diagonals.iter().copied()).collect();
                sums.push((giant * stage.babies(), builder.dot_plain(terms)?));
            }
            let sum = giant_steps(builder, sums.into_iter().rev(), |_, sum| Ok(Some(sum)), slots)?;
            value = builder.assume_exact(sum, 1.0)?;
        }
        Ok((value, error))
    }
}
