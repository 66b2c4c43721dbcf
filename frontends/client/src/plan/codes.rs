//! Inputs that the key's owner computes from the values that a user gives, before encrypting them.
//!
//! A *code* is one function of each element of a *source*, which is an input as the user declared it. Codes make
//! comparisons linear, cut wide numbers into limbs, say which values are missing, and pad the blocks of a table. They follow
//! from the declared ranges, so they show none of a program's constants.

use crate::plan::number::ElementType;
use commons::interval::Interval;
use std::fmt;
use std::sync::Arc;

/// An input as the user declared it.
#[derive(Clone, Debug, PartialEq)]
pub struct Source {
    /// The name that its values have in [`Values`](crate::prelude::Values).
    pub name: String,
    /// The length of each axis.
    pub shape: Arc<[usize]>,
    /// The type of the elements.
    pub kind: ElementType,
    /// The ranges of the elements, which repeat.
    pub ranges: Arc<[Interval]>,
    /// How much of the shape a run is given, and how.
    pub extent: Extent,
    /// Whether values may be missing.
    pub is_nullable: bool,
}

/// How a source is given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extent {
    /// All at once.
    Whole,
    /// In blocks of rows, which together have exactly the rows of its first axis.
    AllRows,
    /// In blocks of rows, which together have at most those.
    SomeRows,
}

/// How an encrypted input is made from a source.
#[derive(Clone, Debug, PartialEq)]
pub struct Code {
    /// The source.
    pub source: Arc<Source>,
    /// The code takes one element from each run of this many.
    pub stride: usize,
    /// The place of that element in its run.
    pub place: usize,
    /// What it makes of the element.
    pub function: CodeFunction,
}

/// A function of one element of a source. A missing element counts as the value of its range that is nearest to 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CodeFunction {
    /// The element itself.
    Value,
    /// 1, so that only padding has 0.
    One,
    /// 1 unless the element is missing.
    IsPresent,
    /// A *plane* of thermometer code: 1 if a digit of an integer is at most this threshold.
    AtMost(RadixDigit, i128),
    /// Some bits of the element or of its square, as a fixed-point number.
    Limb(Limb),
}

/// The digit `floor((x - origin) / unit) mod radix` of an integer `x`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RadixDigit {
    /// The integer whose digits are all 0.
    pub origin: i128,
    /// What the digit counts.
    pub unit: i128,
    /// The number of its values. The top digit has no such limit, and is negative below the origin.
    pub radix: Option<i128>,
}

/// The integer `floor(x^power / 2^exponent) mod 2^bits` of a number `x`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Limb {
    /// It is 1 or 2.
    pub power: u32,
    /// The limb counts 2 to this power.
    pub exponent: i32,
    /// The limb's width. The top limb has no such limit, and has the number's sign.
    pub bits: Option<u32>,
}

impl Source {
    /// Returns the number of elements in each row of the first axis.
    pub fn row_len(&self) -> usize {
        self.shape.iter().skip(1).product()
    }

    /// Returns what stands for a missing element at an index, and for padding.
    fn filler(&self, index: usize) -> u64 {
        match self.ranges[index % self.ranges.len()] {
            Interval::Real(min, max) => 0.0_f64.clamp(min, max).to_bits(),
            Interval::Integer(min, max) => self.kind.word(0.clamp(min, max)),
        }
    }
}

impl RadixDigit {
    /// Returns this digit of an integer.
    pub fn of(self, integer: i128) -> i128 {
        let distance = integer - self.origin;
        // A division of 128 bits is many times slower, and a table has millions of digits.
        if let (Ok(distance), Ok(unit)) = (u32::try_from(distance), u32::try_from(self.unit))
            && let Ok(radix) = self.radix.map(u32::try_from).transpose()
        {
            return radix.map_or(distance / unit, |radix| distance / unit % radix).into();
        }
        let units = distance.div_euclid(self.unit);
        self.radix.map_or(units, |radix| units.rem_euclid(radix))
    }
}

/// Returns an integer and a power of two whose product is exactly the number in a word.
pub(crate) fn dyadic(kind: ElementType, word: u64) -> (i128, i32) {
    if kind != ElementType::Real {
        return (kind.integer(word), 0);
    }
    let (fraction, exponent) = libm::frexp(f64::from_bits(word));
    let digits = f64::MANTISSA_DIGITS as i32;
    (libm::ldexp(fraction, digits) as i128, exponent - digits)
}

impl Limb {
    /// Returns this limb of the number in a word.
    pub fn of(self, kind: ElementType, word: u64) -> i128 {
        let (integer, exponent) = dyadic(kind, word);
        let power = integer.wrapping_pow(self.power);
        let units = match exponent * self.power as i32 - self.exponent {
            shift @ 0.. => power.unbounded_shl(shift as u32),
            shift => power.unbounded_shr(shift.unsigned_abs()),
        };
        self.bits.map_or(units, |bits| units & ((1 << bits) - 1))
    }
}

impl fmt::Display for CodeFunction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Value => write!(f, "value"),
            Self::One => write!(f, "ones"),
            Self::IsPresent => write!(f, "is present"),
            Self::AtMost(RadixDigit { origin, unit, radix }, most) => {
                write!(f, "(x - {origin}) / {unit}")?;
                radix.iter().try_for_each(|radix| write!(f, " % {radix}"))?;
                write!(f, " <= {most}")
            }
            Self::Limb(Limb { power, exponent, bits }) => {
                write!(f, "x^{power} / 2^{exponent}")?;
                bits.iter().try_for_each(|bits| write!(f, " % 2^{bits}"))
            }
        }
    }
}

impl Code {
    /// Returns the type of the code's elements.
    pub fn kind(&self) -> ElementType {
        if self.function == CodeFunction::Value { self.source.kind } else { ElementType::Exact }
    }

    /// Returns whether the rows that pad a block are 0.
    pub fn pads_with_zeros(&self) -> bool {
        let zero = self.source.kind.point(0);
        self.function != CodeFunction::Value
            || self.source.ranges.iter().all(|range| range.contains(zero))
    }

    /// Returns `len` elements of the code, from some whole rows of the source and their flags of being missing. The
    /// elements past those rows are padding.
    pub(crate) fn encode(&self, words: &[u64], missing: Option<&[bool]>, len: usize) -> Vec<u64> {
        let kind = self.source.kind;
        let element = |index: usize| {
            let is_missing = missing.is_some_and(|missing| missing.get(index) == Some(&true));
            let word = match words.get(index) {
                None if self.function != CodeFunction::Value => return 0,
                Some(&word) if !is_missing => word,
                _ => self.source.filler(index),
            };
            match self.function {
                CodeFunction::Value => word,
                CodeFunction::One => 1,
                CodeFunction::IsPresent => (!is_missing).into(),
                CodeFunction::AtMost(digit, most) => (digit.of(kind.integer(word)) <= most).into(),
                CodeFunction::Limb(limb) => limb.of(kind, word) as u64,
            }
        };
        (0..len).map(|run| element(run * self.stride + self.place)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn limbs_add_up_to_the_floor_of_a_number_or_of_its_square() {
        for real in [0.0_f64, 1.5, -1.5, 52_000.25, -1e-300, -77.0625] {
            for power in [1, 2] {
                let limb = |exponent, bits| {
                    Limb { power, exponent, bits }.of(ElementType::Real, real.to_bits())
                };
                let sum = limb(-4, Some(6)) + (limb(2, Some(6)) << 6) + (limb(8, None) << 12);
                assert_eq!(sum as f64, (real.powi(power as i32) * 16.0).floor(), "{real} {power}");
            }
        }
    }

    #[test]
    fn the_top_digit_goes_on_past_both_ends_of_a_range() {
        let low = RadixDigit { origin: 17, unit: 1, radix: Some(9) };
        let top = RadixDigit { origin: 17, unit: 9, radix: None };
        for integer in [-1 << 70, -3, 16, 17, 25, 26, 1 << 40] {
            assert_eq!(17 + 9 * top.of(integer) + low.of(integer), integer);
            assert!((0..9).contains(&low.of(integer)));
        }
    }
}
