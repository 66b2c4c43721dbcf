//! What one polynomial can do.

use super::series::{MAX_DEGREE, Samples};
use super::*;
use std::ops::RangeInclusive;

/// The middle of an interval, and half its width, which is never 0.
fn frame((min, max): (f64, f64)) -> (f64, f64) {
    (
        min.midpoint(max),
        if min < max { (max / 2.0 - min / 2.0).max(f64::MIN_POSITIVE) } else { 1.0 },
    )
}

/// The levels that it takes to move an interval to `-1..=1`, for a polynomial of degree 2 or more.
fn framing_levels(interval: (f64, f64)) -> usize {
    usize::from(!matches!((1.0 / frame(interval).1).to_scalar(), Some(Scalar::Integer(_))))
}

fn check_coefficients(coefficients: &[f64]) -> Outcome<()> {
    let usable = (1..=MAX_DEGREE + 1).contains(&coefficients.len())
        && coefficients.iter().all(|c| c.is_finite());
    usable.then_some(()).ok_or(CircuitError::Coefficients { count: coefficients.len() })
}

macro_rules! functions {
    ($($(#[$doc:meta])* $name:ident $function:expr;)*) => {$(
        $(#[$doc])*
        ///
        /// The error is as for [`Self::map`].
        pub fn $name(&self, error: f64) -> Self {
            self.map($function, error)
        }
    )*};
}

impl FheVector<f64> {
    /// `c[0] T_0(u) + c[1] T_1(u) + ...`, where `u` runs from -1 to 1 over an interval that holds its range.
    ///
    /// A degree `d` of at most 1023 takes `log2(d + 1)` levels, rounded up, and one more unless 2 over the
    /// interval's width is a whole number. It takes about `1.5 sqrt(d)` keyswitches.
    pub fn chebyshev(&self, coefficients: &[f64], interval: RangeInclusive<f64>) -> Self {
        self.attempt(self.len, || {
            let (tracked, declared, interval) =
                (self.range()?, interval.clone().into(), interval.into_inner());
            check_coefficients(coefficients)?;
            combine(self.context(), tracked, Operation::Either, declared)?;
            if !(commons::rlwe::range_contains(declared, tracked)
                && (interval.1 - interval.0).is_finite())
            {
                return Err(RlweError::RangeTooNarrow { tracked, declared }.into());
            }
            self.exactly(&Series(coefficients.to_vec()), interval, 0.0)
        })
    }

    /// `c[0] + c[1] x + c[2] x^2 + ...`, as a [Chebyshev series](Self::chebyshev) over its range.
    pub fn polynomial(&self, coefficients: &[f64]) -> Self {
        self.attempt(self.len, || {
            let (interval, magnitude) = (self.interval()?, self.magnitude()?);
            check_coefficients(coefficients)?;
            let (centre, half) = frame(interval);
            let size = coefficients
                .iter()
                .rfold(0.0, |sum, c| sum * magnitude.max(centre.abs() + half) + c.abs());
            let rounding = size * coefficients.len() as f64 * 2f64.powi(-50);
            self.exactly(&Series::of_powers(coefficients, centre, half), interval, rounding)
        })
    }

    /// Any function, over the vector's range, by as much of its Chebyshev series as that takes.
    ///
    /// `error` bounds what this call adds: the polynomial's distance from the function, and its own noise.
    /// The result's [`Self::error_bound`] also has the vector's own error, times the function's slope. If it
    /// is out of reach, the refusal says what is not.
    ///
    /// The function is sampled at 16,385 points, so it must have no feature narrower than a 5,000th of the range.
    pub fn map(&self, function: impl Fn(f64) -> f64, error: f64) -> Self {
        self.fitted(function, error, 0.0)
    }

    /// `x` times the normal distribution function at `x`.
    ///
    /// The error is as for [`Self::map`].
    pub fn gelu(&self, error: f64) -> Self {
        // Its dip, around -0.75, can fall between the samples of a wide range.
        let hides = |(min, max): (f64, f64)| min < -0.75 && max > -0.76 && max - min > 5e3;
        let unseen = if self.interval().is_ok_and(hides) { 0.17 } else { 0.0 };
        self.fitted(|x| x * libm::erfc(-x / 2f64.sqrt()) / 2.0, error, unseen)
    }

    fn fitted(&self, function: impl Fn(f64) -> f64, error: f64, unseen: f64) -> Self {
        self.attempt(self.len, || {
            let (interval, available) = (self.interval()?, self.available_levels()?);
            check_positive("error", error)?;
            let mut samples = self.sample(&function)?;
            samples.unseen = unseen;
            let target = self.resolution().max(error / 2.0);
            let (fit, framing) = (samples.fit(target), framing_levels(interval));
            let distance = fit.errors[fit.errors.len() - 1];
            // A line needs no framing.
            let reachable =
                OFFER * fit.best(available.saturating_sub(framing).max(available.min(1)));
            let needed = fit.series.depth() + if fit.series.degree() > 1 { framing } else { 0 };
            if distance > target {
                return Err(CircuitError::ErrorOutOfReach { requested: error, reachable });
            } else if needed > available {
                return Err(CircuitError::TooShallow {
                    requested: error,
                    needed,
                    available,
                    reachable,
                });
            }
            let (result, noise) =
                self.series(&fit.series, interval, &samples, distance, &function)?;
            check_reached(error, distance + noise).map(|()| result)
        })
    }

    functions! {
        /// `1 / (1 + exp(-x))`
        sigmoid |x| 1.0 / (1.0 + libm::exp(-x));
        /// The hyperbolic tangent.
        tanh libm::tanh;
        /// The exponential.
        exp libm::exp;
        /// The natural logarithm, for a range above 0.
        ln libm::log;
        /// The square root. A range that starts at 0 takes a degree of about `sqrt(max) / error`.
        sqrt f64::sqrt;
    }

    /// `1 / x`, for a range that does not hold 0.
    ///
    /// The error is as for [`Self::map`].
    pub fn recip(&self, error: f64) -> Self {
        self.attempt(self.len, || match self.interval()? {
            (..=0.0, 0.0..) => Err(CircuitError::Domain { at: 0.0, range: self.range()? }),
            _ => Ok(self.map(f64::recip, error)),
        })
    }

    /// Its product with the [reciprocal](Self::recip) of another, which is near enough to add at most `error`.
    pub fn divide(&self, divisor: &Self, error: f64) -> Self {
        self.attempt(self.len.max(divisor.len), || {
            let magnitude = self.magnitude()?.max(error).max(f64::MIN_POSITIVE);
            check_positive("error", error)?;
            // A fifth of the error is for the product's own noise.
            let reciprocal = divisor.recip(0.8 * error / magnitude);
            reciprocal.check().map_err(|error| restated(error, magnitude / 0.8))?;
            let (quotient, ours, theirs) =
                (self * &reciprocal, self.error_bound()?, reciprocal.error_bound()?);
            let inherited = (self.magnitude()? + ours) * theirs + reciprocal.magnitude()? * ours;
            check_reached(error, 5.0 * (quotient.error_bound()? - inherited)).map(|()| quotient)
        })
    }

    fn sample(&self, function: impl Fn(f64) -> f64) -> Outcome<Samples> {
        let ((min, max), range) = (self.interval()?, self.range()?);
        Samples::new(function, min, max).map_err(|at| CircuitError::Domain { at, range })
    }

    /// A polynomial that is itself the function, but for some rounding.
    fn exactly(&self, series: &Series, interval: (f64, f64), rounding: f64) -> Outcome<Self> {
        let (centre, half) = frame(interval);
        // A coefficient that could underflow on the way is far under any noise.
        let flushed = series.0.iter().map(|&c| if c.abs() < 1e-200 { 0.0 } else { c });
        let series = &Series(flushed.collect());
        let function = |x| series.at((x - centre) / half);
        Ok(self.series(series, interval, &self.sample(function)?, rounding, function)?.0)
    }

    /// A series over an interval, which is within `distance` of a function. It also gives the noise that it adds.
    fn series(
        &self,
        series: &Series,
        interval: (f64, f64),
        samples: &Samples,
        distance: f64,
        function: impl Fn(f64) -> f64,
    ) -> Outcome<(Self, f64)> {
        let ((centre, half), (least, most, overshoot)) = (frame(interval), samples.extremes());
        let padding = self.contents()?.padding.map(function);
        let padding = padding.filter(|value| (least..=most).contains(value));
        if series.degree() <= 1 {
            let slope = series.0.get(1).map_or(0.0, |slope| slope / half);
            let line = (self - centre) * slope + series.0[0];
            let (error, inherited) = (line.error_bound()?, slope.abs() * self.error_bound()?);
            return Ok((
                line.declared((least, most), error + distance + overshoot, padding)?,
                (error - inherited).max(0.0),
            ));
        }
        let (needed, available) =
            (series.depth() + framing_levels(interval), self.available_levels()?);
        if needed > available {
            let spent =
                if self.floor().is_some() { 0 } else { self.context().top_level() - available };
            return Err(
                RlweError::Depth { needed: spent + needed, available: spent + available }.into()
            );
        }
        let input = self.with_levels(needed);
        let unit = (input.as_exact()? - centre) * (1.0 / half);
        let inherited = self.error_bound()? / half;
        // A refresh is part of what this adds.
        let own = unit.error_bound()? + (input.error_bound()? / half - inherited).max(0.0);
        let (reach, steepness) = (1.0 + own + inherited, series.steepness());
        let output = evaluate(
            self.backend(),
            self.context(),
            &unit.contents()?.handle,
            series,
            (reach, false),
        )?;
        let after =
            |error: f64| output.error_bound() + steepness * error + series.bend(error, reach);
        let error = after(own + inherited) + distance + overshoot;
        Ok((self.holding(&output, (least, most), error, padding)?, after(own)))
    }
}
