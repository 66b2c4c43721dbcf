//! The types of a tensor's elements. Each element is kept as one 64-bit word.

use crate::origin::Operator;
use crate::scheme::Scheme;
use commons::interval::Interval;
use commons::rlwe::{round_integer_up, round_real_up};
use std::fmt;
use std::num::Wrapping;
use std::sync::Arc;

/// The elements of a clear tensor.
pub type Words = Arc<[u64]>;

/// A type that a `Tensor` can hold. No other crate can implement this trait.
///
/// An `f64` is a real, computed to within the planner's error. An `i64` is exact, and a program in which one
/// could overflow is refused. A [`Wrapping`] integer, of 8 to 64 bits, wraps as in Rust.
pub trait Number: Sealed + Copy + fmt::Debug + Send + Sync + 'static {}

/// The conversions between a [`Number`] and its word.
pub trait Sealed {
    /// The type, as a value.
    const KIND: ElementType;

    /// Returns the word that holds this number.
    fn to_word(self) -> u64;

    /// Returns the number in a word.
    fn from_word(word: u64) -> Self;
}

macro_rules! numbers {
    ($($type:ty: $kind:expr, |$value:ident| $to:expr, |$word:ident| $from:expr;)*) => {$(
        impl Number for $type {}

        impl Sealed for $type {
            const KIND: ElementType = $kind;

            fn to_word(self) -> u64 {
                let $value = self;
                $to
            }

            fn from_word($word: u64) -> Self {
                $from
            }
        }
    )*};
}

macro_rules! wrapping {
    ($($type:ty),*) => {$(
        numbers! {
            Wrapping<$type>: ElementType::Wrapping { bits: <$type>::BITS, signed: <$type>::MIN != 0 },
                |value| value.0 as _, |word| Wrapping(word as _);
        }
    )*};
}

numbers! {
    f64: ElementType::Real, |value| value.to_bits(), |word| f64::from_bits(word);
    i64: ElementType::Exact, |value| value as u64, |word| word as i64;
}
wrapping!(u8, u16, u32, u64, i8, i16, i32, i64);

/// A [`Number`] type, at run time. A signed integer's word is extended by its sign.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ElementType {
    /// An `f64`.
    Real,
    /// An `i64` that must not overflow.
    Exact,
    /// A [`Wrapping`] integer.
    Wrapping {
        /// The width: 8, 16, 32 or 64.
        bits: u32,
        /// Whether the integer is in two's complement.
        signed: bool,
    },
}

impl ElementType {
    /// Returns the least and the greatest integer of this type.
    pub fn limits(self) -> (i128, i128) {
        match self {
            Self::Wrapping { bits, signed: false } => (0, (1 << bits) - 1),
            Self::Wrapping { bits, .. } => (-1 << (bits - 1), (1 << (bits - 1)) - 1),
            _ => (i64::MIN.into(), i64::MAX.into()),
        }
    }

    /// Returns the integer in a word.
    pub fn integer(self, word: u64) -> i128 {
        match self {
            Self::Wrapping { signed: false, .. } => word.into(),
            _ => (word as i64).into(),
        }
    }

    /// Returns the number in a word, or the nearest double.
    pub fn real(self, word: u64) -> f64 {
        if self == Self::Real { f64::from_bits(word) } else { self.integer(word) as f64 }
    }

    /// Returns the word of an integer, wrapped to this type.
    pub fn word(self, value: i128) -> u64 {
        let (min, max) = self.limits();
        match self {
            Self::Real => (value as f64).to_bits(),
            _ => ((value.wrapping_sub(min) & (max - min)) + min) as u64,
        }
    }

    /// Returns the word of an integer, unless an exact integer would overflow.
    pub fn checked(self, value: i128) -> Option<u64> {
        (self != Self::Exact || i64::try_from(value).is_ok()).then(|| self.word(value))
    }

    /// Returns whether some value of this type has this word.
    pub fn holds(self, word: u64) -> bool {
        match self {
            Self::Real => f64::from_bits(word).is_finite(),
            _ => self.word(self.integer(word)) == word,
        }
    }

    /// Returns the sum of the products of some pairs of words, unless it overflows.
    #[inline]
    pub fn dot(self, mut pairs: impl Iterator<Item = (u64, u64)>) -> Option<u64> {
        if self == Self::Real {
            let sum: f64 = pairs.map(|(a, b)| f64::from_bits(a) * f64::from_bits(b)).sum();
            return sum.is_finite().then_some(sum.to_bits());
        }
        let sum = pairs.try_fold(0_i128, |sum, (a, b)| {
            let product = self.integer(a).wrapping_mul(self.integer(b));
            if self == Self::Exact {
                sum.checked_add(product)
            } else {
                Some(sum.wrapping_add(product))
            }
        });
        self.checked(sum?)
    }

    /// Returns the interval that holds only the number in a word.
    pub fn point(self, word: u64) -> Interval {
        self.interval([word; 2])
    }

    /// Returns the interval between the numbers in two words.
    pub fn interval(self, [min, max]: [u64; 2]) -> Interval {
        match self {
            Self::Real => Interval::Real(self.real(min), self.real(max)),
            _ => Interval::Integer(self.integer(min), self.integer(max)),
        }
    }

    /// Returns whether an interval is in order, and this type holds all of it.
    pub fn fits(self, interval: Interval) -> bool {
        let (least, most) = self.limits();
        match interval {
            Interval::Real(min, max) => min <= max && (max - min).is_finite(),
            Interval::Integer(min, max) => least <= min && min <= max && max <= most,
        }
    }

    /// Widens an interval to powers of two, as far as this type allows, so that it tells little of what it came from.
    pub fn round_out(self, interval: Interval) -> Interval {
        let (least, most) = self.limits();
        match interval {
            Interval::Real(min, max) => {
                Interval::Real(0.0 - round_real_up(-min), round_real_up(max))
            }
            Interval::Integer(min, max) => Interval::Integer(
                (-round_integer_up(-min)).max(least),
                round_integer_up(max).min(most),
            ),
        }
    }

    /// Returns the number in a word as text.
    pub fn show(self, word: u64) -> String {
        match self {
            Self::Real => format!("{:?}", f64::from_bits(word)),
            _ => self.integer(word).to_string(),
        }
    }
}

impl fmt::Display for ElementType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Real => write!(f, "f64"),
            Self::Exact => write!(f, "i64"),
            Self::Wrapping { bits, signed } => {
                write!(f, "Wrapping<{}{bits}>", if *signed { 'i' } else { 'u' })
            }
        }
    }
}

#[doc(hidden)]
impl Scheme {
    /// Returns whether this scheme can apply an operator to elements of a type.
    pub fn has(self, operator: Operator, kind: ElementType) -> bool {
        use Operator::{
            Compare, Divide, Equal, Forest, Function, Lookup, Max, Min, Refresh, Remainder,
        };
        match (operator, kind) {
            (Refresh, _) => self == Self::Ckks,
            (Forest, _) => matches!(self, Self::Bgv | Self::Bfv),
            (Equal | Lookup | Divide | Remainder, ElementType::Real) => false,
            (_, ElementType::Real) => self == Self::Ckks,
            (Function, _) => false,
            (Max | Min | Compare | Equal | Lookup | Divide | Remainder, _) => self == Self::Tfhe,
            _ => true,
        }
    }
}

/// Returns the greatest common divisor.
pub fn gcd(a: usize, b: usize) -> usize {
    if b == 0 { a } else { gcd(b, a % b) }
}
