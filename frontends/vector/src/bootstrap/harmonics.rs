//! The last step of EvalMod: from `z = exp(i t)`, where `t = 2 pi m / ratio`, to `m`.
//!
//! A lone sine is near `t` only if the ratio is about 4,096, and every error before it is multiplied by that ratio. The
//! imaginary part of a polynomial in `z` is a sum of harmonics, whose higher terms cancel as those of Lee et al.'s inverse
//! sine do (ePrint 2020/552). The polynomials here are monic, so they take no level for their coefficients:
//!
//! - One squaring, off centre, gives about `8 sin(t) - sin(2t)`, for a ratio of 75.
//! - Two products give four harmonics, for a ratio of 17. One prime then serves each level up to a bound of 19 bits.

use super::eval_mod::SLACK;
use crate::idioms::Idioms;
use backend_default::prelude::Complex64;
use client::error::circuit::Outcome;
use client::rlwe::slots::real_scale;
use commons::rlwe::RlweBootstrapping;
use ir::{Builder, ValueId};
use specification::prelude::RlweRange;
use std::f64::consts::{PI, TAU};

/// A polynomial `P`, for which `Im P(z)` is `-m` over twice the [gain](RlweBootstrapping::gain).
pub(super) struct Harmonics {
    /// The modulus over the message's scale, which Lattigo calls the message ratio.
    pub ratio: f64,
    /// How far the sum of sines is from `m`.
    pub distortion: f64,
    polynomial: Polynomial,
}

/// Its constant term is real, and so does not matter.
#[derive(Clone, Copy)]
enum Polynomial {
    /// `(z + centre)^2`
    Square { centre: f64 },
    /// `z^4` and these multiples of `z`, `z^2` and `z^3`.
    Quartic([f64; 3]),
}

impl Polynomial {
    fn imaginary_part(self, m: f64, ratio: f64) -> f64 {
        let sine = |k: f64| libm::sin(k * TAU * m / ratio);
        match self {
            Self::Square { centre } => sine(2.0) + 2.0 * centre * sine(1.0),
            Self::Quartic([a, b, c]) => sine(4.0) + c * sine(3.0) + b * sine(2.0) + a * sine(1.0),
        }
    }
}

/// Returns messages from 0 to just past the slack, a thousandth apart.
fn messages() -> impl Iterator<Item = f64> {
    (0..).map(|step| f64::from(step) / 1000.0).take_while(|&m| m <= SLACK + 0.002)
}

/// Returns the ratio and the square for which `-factor Im P` equals `m` at the zeros of `T_5`. That is nearly the best fit.
fn fit_square(factor: f64) -> (f64, Polynomial) {
    let nodes = [1.0, 3.0].map(|k| libm::cos(k * PI / 10.0));
    let sines = |m: f64, ratio: f64| [1.0, 2.0].map(|k| libm::sin(k * TAU * m / ratio));
    let mut ratio = 6.0 * TAU * factor;
    for _ in 0..8 {
        let [[a, b], [c, d]] = nodes.map(|m| sines(m, ratio));
        ratio = -ratio * factor * (a * d - b * c) / (a * nodes[1] - c * nodes[0]);
    }
    let [single, double] = sines(nodes[0], ratio);
    (ratio, Polynomial::Square { centre: -(nodes[0] / factor + double) / (2.0 * single) })
}

/// Returns the ratio and the quartic for which `-factor Im P` equals `m` at the zeros of `T_9`.
///
/// `Im P / sin(t)` is a cubic in `cos(t)` that starts with 8. It is interpolated in Newton's form, where an error in that
/// first coefficient does no harm near the nodes.
fn fit_quartic(factor: f64) -> (f64, Polynomial) {
    let nodes = [1.0, 3.0, 5.0, 7.0].map(|k| SLACK * libm::cos(k * PI / 18.0));
    let interpolate = |ratio: f64| {
        let cosines = nodes.map(|m| libm::cos(TAU * m / ratio));
        let mut differences = nodes.map(|m| -m / factor / libm::sin(TAU * m / ratio));
        for order in 1..4 {
            for k in (order..4).rev() {
                differences[k] =
                    (differences[k] - differences[k - 1]) / (cosines[k] - cosines[k - order]);
            }
        }
        (cosines, differences)
    };
    let mut ratio = 140.0 * TAU * factor;
    for _ in 0..32 {
        ratio *= 8.0 / interpolate(ratio).1[3];
    }

    let (cosines, differences) = interpolate(ratio);
    let mut cubic = [8.0, 0.0, 0.0, 0.0];
    for k in (0..3).rev() {
        let [a, b, c, _] = cubic;
        cubic = [differences[k] - cosines[k] * a, a - cosines[k] * b, b - cosines[k] * c, c];
    }
    // The sines over `sin(t)` are `1`, `2x`, `4x^2 - 1` and `8x^3 - 4x`.
    let third = cubic[2] / 4.0;
    (ratio, Polynomial::Quartic([cubic[0] + third, cubic[1] / 2.0 + 2.0, third]))
}

impl Harmonics {
    pub(super) fn new(split: RlweBootstrapping) -> Self {
        let factor = 2.0 * split.gain();
        let fit = if split.harmonic_levels == 1 { fit_square } else { fit_quartic };
        let (ratio, polynomial) = fit(factor);
        let errors = messages().map(|m| (factor * polynomial.imaginary_part(m, ratio) + m).abs());
        Self { ratio, distortion: 1.01 * errors.fold(0.0, f64::max), polynomial }
    }

    /// Takes `z` to `-i m` over the gain, which is not yet rescaled.
    pub(super) fn apply(&self, builder: &mut Builder, point: ValueId) -> Outcome<ValueId> {
        let tensor = match self.polynomial {
            Polynomial::Square { centre } => {
                let moved = self.add_centre(builder, point, centre)?;
                builder.multiply(moved, moved)?
            }
            Polynomial::Quartic(coefficients) => {
                // The engines would bound each factor's share of the point's error apart, and those largely cancel.
                let error = builder.state(point).error_bound();
                let exact = builder.assume_exact(point, 1.0)?;
                let tensor = self.quartic(builder, exact, coefficients)?;
                let inherited = error * self.steepest_slope(coefficients, error);
                builder.assume_error(tensor, builder.state(tensor).error_bound() + inherited)?
            }
        };
        let value = builder.relinearize(tensor)?;
        let conjugate = builder.conjugate(value)?;
        builder.subtract(value, conjugate)
    }

    /// Returns a bound on a function's absolute value, for the `z` of every message.
    fn largest(&self, function: impl Fn(Complex64) -> Complex64) -> f64 {
        let size = |m: f64| {
            let (sin, cos) = libm::sincos(TAU * m / self.ratio);
            function(Complex64::new(cos, sin)).norm_sqr().sqrt()
        };
        1.001 * messages().map(size).fold(0.0, f64::max)
    }

    /// Returns a bound on a quartic's derivative, within `distance` of the `z` of any message.
    fn steepest_slope(&self, [a, b, c]: [f64; 3], distance: f64) -> f64 {
        let radius = 1.0 + distance;
        let second_derivative = (12.0 * radius + 6.0 * c.abs()) * radius + 2.0 * b.abs();
        self.largest(|z| ((4.0 * z + 3.0 * c) * z + 2.0 * b) * z + a) + distance * second_derivative
    }

    /// Returns `z + centre`.
    fn add_centre(&self, builder: &mut Builder, point: ValueId, centre: f64) -> Outcome<ValueId> {
        let cosine = if centre <= 0.0 { libm::cos(TAU * SLACK / self.ratio) } else { 1.0 };
        let radius = (1.0 + centre * (centre + 2.0 * cosine)).sqrt();
        let moved = builder.add_real(point, centre)?;
        builder.assume_range(moved, RlweRange::Complex { radius })
    }

    /// Returns a quartic as `(w + b) (w - slope z + c)` for `w = (z + centre)^2`, after Motzkin (Knuth, volume 2, section 4.6.4).
    /// Any slope will do, so it is the one that `z` gains by being read at the scale of `w`.
    fn quartic(
        &self,
        builder: &mut Builder,
        point: ValueId,
        [linear, quadratic, cubic]: [f64; 3],
    ) -> Outcome<ValueId> {
        let state = builder.state(point);
        let level = state.level - 1;
        let scale = state.context.scale(level);
        let slope = real_scale(state.scale) / real_scale(scale);
        let dropped = builder.drop_levels(point, level)?;
        let sloped = builder.set_scale(dropped, scale)?;

        // The factors are `z^2 + u z + first` and `z^2 + (u - slope) z + second`.
        let u = (cubic + slope) / 2.0;
        let both = quadratic - u * (u - slope);
        let first = (u * both - linear) / slope;
        let second = both - first;

        let centre = u / 2.0;
        let moved = self.add_centre(builder, point, centre)?;
        let square = builder.multiply_relinearize(moved, moved)?;
        let tilted = builder.subtract(square, sloped)?;
        let mut factor = |value, linear: f64, constant: f64| {
            let radius = self.largest(|z| (z + linear) * z + constant);
            let factor = builder.add_real(value, constant - centre * centre)?;
            builder.assume_range(factor, RlweRange::Complex { radius })
        };
        let left = factor(square, u, first)?;
        let right = factor(tilted, u - slope, second)?;
        builder.multiply(left, right)
    }
}
