//! Interval arithmetic.

use std::fmt;

/// The least and the greatest value. Integers saturate, far past any type's limits.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Interval {
    /// An interval of reals.
    Real(f64, f64),
    /// An interval of integers.
    Integer(i128, i128),
}

/// A method on two ranges, from their ends, with one expression for reals and one for integers.
macro_rules! binary {
    ($($(#[$doc:meta])* $name:ident |$a:ident, $b:ident, $c:ident, $d:ident| $real:expr, $integer:expr;)*) => {$(
        $(#[$doc])*
        pub fn $name(self, other: Self) -> Self {
            match (self, other) {
                (Self::Real($a, $b), Self::Real($c, $d)) => Self::of_reals($real),
                (Self::Integer($a, $b), Self::Integer($c, $d)) => Self::of_integers($integer),
                _ => unreachable!("operands have one type"),
            }
        }
    )*};
}

impl Interval {
    /// Returns its ends as the words that tensors and files hold.
    pub fn words(self) -> [u64; 2] {
        match self {
            Self::Real(min, max) => [min, max].map(f64::to_bits),
            Self::Integer(min, max) => [min as u64, max as u64],
        }
    }

    fn of_reals<const COUNT: usize>(ends: [f64; COUNT]) -> Self {
        Self::Real(
            ends.into_iter().fold(ends[0], f64::min),
            ends.into_iter().fold(ends[0], f64::max),
        )
    }

    fn of_integers<const COUNT: usize>(ends: [i128; COUNT]) -> Self {
        Self::Integer(
            ends.into_iter().fold(ends[0], i128::min),
            ends.into_iter().fold(ends[0], i128::max),
        )
    }

    binary! {
        /// Returns the interval of all sums.
        plus |a, b, c, d| [a + c, b + d], [a.saturating_add(c), b.saturating_add(d)];
        /// Returns the interval of all differences.
        minus |a, b, c, d| [a - d, b - c], [a.saturating_sub(d), b.saturating_sub(c)];
        /// Returns the interval of all products.
        times |a, b, c, d| [a * c, a * d, b * c, b * d],
            [(a, c), (a, d), (b, c), (b, d)].map(|(x, y)| x.saturating_mul(y));
        /// Returns the least interval that holds both.
        hull |a, b, c, d| [a, b, c, d], [a, b, c, d];
        /// Returns the interval of all maxima.
        greater |a, b, c, d| [a.max(c), b.max(d)], [a.max(c), b.max(d)];
        /// Returns the interval of all minima.
        lesser |a, b, c, d| [a.min(c), b.min(d)], [a.min(c), b.min(d)];
        /// Returns this interval with each end moved into the other.
        clamped |a, b, c, d| [a.clamp(c, d), b.clamp(c, d)], [a.clamp(c, d), b.clamp(c, d)];
    }

    /// Returns the interval of the absolute values.
    pub fn abs(self) -> Self {
        let zero = match self {
            Self::Real(..) => Self::Real(0.0, 0.0),
            Self::Integer(..) => Self::Integer(0, 0),
        };
        self.greater(zero.minus(self)).greater(zero)
    }

    /// Returns the least interval that holds all of these, of which there is at least one.
    pub fn of_all(ranges: impl IntoIterator<Item = Self>) -> Self {
        ranges.into_iter().reduce(Self::hull).expect("there is an element")
    }

    /// Whether it holds every value of another.
    pub fn contains(self, other: Self) -> bool {
        match (self, other) {
            (Self::Real(a, b), Self::Real(c, d)) => a <= c && d <= b,
            (Self::Integer(a, b), Self::Integer(c, d)) => a <= c && d <= b,
            _ => false,
        }
    }

    /// Returns the least interval of integers that holds this one.
    #[must_use]
    pub fn whole(self) -> Self {
        match self {
            Self::Real(min, max) => Self::Integer(min.floor() as i128, max.ceil() as i128),
            Self::Integer(..) => self,
        }
    }

    /// Returns its ends, or the nearest doubles.
    pub fn reals(self) -> (f64, f64) {
        match self {
            Self::Real(min, max) => (min, max),
            Self::Integer(min, max) => (min as f64, max as f64),
        }
    }

    /// Returns the ends of an interval of integers.
    pub fn integers(self) -> (i128, i128) {
        let Self::Integer(min, max) = self else { unreachable!("it is of integers") };
        (min, max)
    }

    /// Returns the greatest absolute value.
    pub fn magnitude(self) -> f64 {
        self.abs().reals().1
    }
}

impl fmt::Display for Interval {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Real(min, max) => write!(f, "{min:?}..={max:?}"),
            Self::Integer(min, max) => write!(f, "{min}..={max}"),
        }
    }
}
