//! Functions of an [`FheVector`] of reals, and bootstrapping.

use super::operators::VectorOperand;
use super::value::FheVector;
use crate::polynomial::approximation::{gelu, unseen_by_gelu};
use crate::polynomial::refusals::{check_positive, check_reached, restate};
use backend_default::prelude::Approximate;
use client::error::circuit::{CircuitError, Outcome};
use client::rlwe::element::Element;
use specification::prelude::RlweRange;
use std::ops::RangeInclusive;

impl<T: Element + Approximate> FheVector<T> {
    /// Bootstraps the vector, and returns the same values at the top level.
    ///
    /// Operations bootstrap by themselves when they are short of levels. Call this only to choose the moment, for
    /// example before a vector is used in many ways.
    ///
    /// The evaluation key must have [`VectorUse::Bootstrap`](client::prelude::VectorUse::Bootstrap), and the ends of
    /// the vector's range must be within 2^16 of its middle. A bootstrap adds the error that the parameters were
    /// requested with. If the distance from the middle is above 1, that error is multiplied by the distance, rounded up
    /// to a power of two.
    #[doc(alias = "bootstrap")]
    pub fn refresh(&self) -> Self {
        self.apply(|builder, vector| builder.bootstrap(vector))
    }
}

impl FheVector<f64> {
    /// Returns `c[0] T_0(u) + c[1] T_1(u) + ...`, where `u` runs from -1 to 1 over an interval that holds the range.
    ///
    /// A degree `d` of at most 1023 takes `log2(d + 1)` levels, rounded up, and one more unless 2 over the
    /// interval's width is a whole number. It takes about `1.5 sqrt(d)` keyswitches.
    pub fn chebyshev(&self, coefficients: &[f64], interval: RangeInclusive<f64>) -> Self {
        self.apply(|builder, vector| builder.chebyshev(vector, coefficients, interval.into_inner()))
    }

    /// Returns `c[0] + c[1] x + c[2] x^2 + ...`, as a [Chebyshev series](Self::chebyshev) over the vector's range.
    pub fn polynomial(&self, coefficients: &[f64]) -> Self {
        self.apply(|builder, vector| builder.polynomial(vector, coefficients))
    }

    /// Applies any function, over the vector's range, by as much of its Chebyshev series as that takes.
    ///
    /// `error` bounds what this call adds: the polynomial's distance from the function, and its own noise.
    /// The result's [`Self::error_bound`] also has the vector's own error, times the function's slope. If `error`
    /// is out of reach, the refusal says what can be reached.
    ///
    /// The function is sampled at 16,385 points, so it must have no feature narrower than a 5,000th of the range.
    pub fn map(&self, function: impl Fn(f64) -> f64, error: f64) -> Self {
        self.apply(|builder, vector| builder.fit(vector, function, |_| 0.0, error))
    }

    /// Returns `x` times the normal distribution function at `x`.
    ///
    /// The error is as for [`Self::map`].
    pub fn gelu(&self, error: f64) -> Self {
        self.apply(|builder, vector| builder.fit(vector, gelu, unseen_by_gelu, error))
    }

    /// Returns `1 / (1 + exp(-x))`.
    ///
    /// The error is as for [`Self::map`].
    pub fn sigmoid(&self, error: f64) -> Self {
        self.map(|x| 1.0 / (1.0 + libm::exp(-x)), error)
    }

    /// Returns the hyperbolic tangent.
    ///
    /// The error is as for [`Self::map`].
    pub fn tanh(&self, error: f64) -> Self {
        self.map(libm::tanh, error)
    }

    /// Returns the exponential.
    ///
    /// The error is as for [`Self::map`].
    pub fn exp(&self, error: f64) -> Self {
        self.map(libm::exp, error)
    }

    /// Returns the natural logarithm, for a range above 0.
    ///
    /// The error is as for [`Self::map`].
    pub fn ln(&self, error: f64) -> Self {
        self.map(libm::log, error)
    }

    /// Returns the square root. A range that starts at 0 takes a degree of about `sqrt(max) / error`.
    ///
    /// The error is as for [`Self::map`].
    pub fn sqrt(&self, error: f64) -> Self {
        self.map(f64::sqrt, error)
    }

    /// Returns `1 / x`, for a range that does not hold 0.
    ///
    /// The error is as for [`Self::map`].
    pub fn recip(&self, error: f64) -> Self {
        match self.range() {
            Ok(range @ RlweRange::Real { min: ..=0.0, max: 0.0.. }) => {
                self.failed(self.len(), CircuitError::Domain { at: 0.0, range })
            }
            _ => self.map(f64::recip, error),
        }
    }

    /// Returns the product with the [reciprocal](Self::recip) of a divisor, which is near enough to add at most `error`.
    pub fn divide(&self, divisor: &Self, error: f64) -> Self {
        self.try_divide(divisor, error)
            .unwrap_or_else(|error| self.failed(self.len().max(divisor.len()), error))
    }

    fn try_divide(&self, divisor: &Self, error: f64) -> Outcome<Self> {
        let magnitude = self.magnitude()?.max(error).max(f64::MIN_POSITIVE);
        check_positive("error", error)?;
        // A fifth of the error is for the product's own noise.
        let reciprocal = divisor.recip(0.8 * error / magnitude);
        reciprocal.check().map_err(|error| restate(error, magnitude / 0.8))?;
        let quotient = self * &reciprocal;
        let own_error = self.error_bound()?;
        let inherited = (self.magnitude()? + own_error) * reciprocal.error_bound()?
            + reciprocal.magnitude()? * own_error;
        check_reached(error, 5.0 * (quotient.error_bound()? - inherited))?;
        Ok(quotient)
    }

    fn magnitude(&self) -> Outcome<f64> {
        let RlweRange::Real { min, max } = self.range()? else { unreachable!("it holds reals") };
        Ok(min.abs().max(max.abs()))
    }

    /// Returns 1 for values of `gap` or more, and -1 for those of `-gap` or less, within `error`.
    ///
    /// **A value inside the gap gives some number from -1 to 1**, of which [`Self::error_bound`] says nothing.
    /// Each halving of the gap takes about one more level.
    pub fn sign(&self, gap: f64, error: f64) -> Self {
        self.apply(|builder, vector| builder.step_from(vector, -1.0, gap, error))
    }

    /// Returns 1 where this vector is greater by `gap` or more, and 0 where it is less by as much, within `error`. In
    /// between it is some number from 0 to 1, as for [`Self::sign`].
    pub fn gt(&self, other: impl VectorOperand<f64>, gap: f64, error: f64) -> Self {
        (self - other).apply(|builder, difference| builder.step_from(difference, 0.0, gap, error))
    }

    /// Returns the opposite of [`Self::gt`].
    pub fn lt(&self, other: impl VectorOperand<f64>, gap: f64, error: f64) -> Self {
        1.0 - self.gt(other, gap, error)
    }

    /// Returns the absolute value. It adds at most `error` everywhere, at 0 too.
    pub fn abs(&self, error: f64) -> Self {
        self.apply(|builder, vector| builder.leaky_relu(vector, -1.0, 1.0, error))
    }

    /// Returns the greater of each value and 0. It adds at most `error` everywhere, at 0 too.
    pub fn relu(&self, error: f64) -> Self {
        self.apply(|builder, vector| builder.relu(vector, error))
    }

    /// Returns the greater of each two values. It adds at most `error`, however close they are.
    pub fn max(&self, other: &Self, error: f64) -> Self {
        let len = self.len().max(other.len());
        Self::compute([self, other], len, |builder, [left, right]| builder.max(left, right, error))
    }

    /// Returns the lesser of each two values. It adds at most `error`, however close they are.
    pub fn min(&self, other: &Self, error: f64) -> Self {
        -(-self).max(&-other, error)
    }

    /// Returns the greatest of the values, as a vector of one. It adds at most `error`, in a round of
    /// [`Self::max`] for each halving of the length.
    pub fn maximum(&self, error: f64) -> Self {
        Self::compute([self], 1, |builder, [vector]| builder.maximum(vector, error))
    }

    /// Returns the least of the values, as [`Self::maximum`] does the greatest.
    pub fn minimum(&self, error: f64) -> Self {
        -(-self).maximum(error)
    }
}
