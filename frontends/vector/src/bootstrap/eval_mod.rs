//! EvalMod, the approximate modular reduction: from a whole number plus `m / ratio`, to `m`.
//!
//! A polynomial gives the cosine and the sine of a small part of the angle together, as `exp(i t / 2^r)`,
//! and `r` squarings double that angle up to `t = 2 pi m / ratio`. Unlike the usual `2 cos^2 - 1`, a squaring only
//! doubles an error wherever it is on the circle. A sum of [harmonics](super::harmonics) then gives `m`.
//!
//! The exponential and its squarings are those of the first CKKS bootstrap (ePrint 2018/153).

use super::harmonics::Harmonics;
use crate::chebyshev::{self, Axis};
use crate::idioms::Idioms;
use crate::polynomial::series::Series;
use client::error::circuit::Outcome;
use commons::rlwe::{RlweBootstrapping, SERIES_LEVELS};
use ir::{Builder, ValueId};
use std::f64::consts::TAU;

/// How far past the unit disc a bootstrap's input may be.
pub(super) const SLACK: f64 = 1.05;
/// The coefficients of the polynomial.
const TERMS: i32 = 1 << SERIES_LEVELS;

pub(super) struct EvalMod {
    /// The whole numbers, with their fractions, are within this of 0. Lattigo calls it `K`.
    pub reach: f64,
    /// The last step, which fixes the message ratio.
    pub harmonics: Harmonics,
    split: RlweBootstrapping,
}

impl EvalMod {
    /// Returns the reduction of whole numbers of up to `bound`.
    pub(super) fn new(split: RlweBootstrapping, bound: usize) -> Self {
        Self { reach: bound as f64 + 0.125, harmonics: Harmonics::new(split), split }
    }

    /// Takes `i x / reach`, where `x` is off by at most `error`, to `-i m` over the [gain](RlweBootstrapping::gain). The
    /// result is not yet rescaled, and its bound leaves out the distortion.
    pub(super) fn apply(
        &self,
        builder: &mut Builder,
        input: ValueId,
        error: f64,
    ) -> Outcome<ValueId> {
        // Jacobi and Anger: `exp(i a u)` is `J_0(a) + 2 sum J_k(a) i^k T_k(u)`.
        let angle = TAU * self.reach / f64::from(1 << self.split.doublings());
        let term = |k: i32| libm::jn(k, angle) * if k == 0 { 1.0 } else { 2.0 };
        let tail: f64 = (TERMS..8 * TERMS).map(|k| term(k).abs()).sum();
        let series = Series((0..TERMS).map(term).collect());
        let point = chebyshev::evaluate(builder, input, &series, 1.0, Axis::Imaginary)?;
        let error = builder.state(point).error_bound() + 1.01 * (tail + angle * error / self.reach);
        let on_the_circle = builder.assume_exact(point, 1.0)?;
        let mut point = builder.assume_error(on_the_circle, error)?;
        for _ in 0..self.split.doublings() {
            point = builder.multiply_relinearize(point, point)?;
        }
        self.harmonics.apply(builder, point)
    }
}
