//! Integers as digits in thermometer code, which a server compares with constants by sums and products alone.
//!
//! An integer's distance from the least of its range is cut into digits of 4 bits. *Plane* `v` of a digit is 1 if the
//! digit is at most `v`, and otherwise 0. The code follows from the declared ranges, so it shows none of the constants.

use crate::plan::number::{ElementType, Words};
use commons::interval::Interval;
use std::sync::Arc;

/// The bits of a digit.
pub const DIGIT_BITS: u32 = 4;

/// The number of values that a digit has.
pub const RADIX: usize = 1 << DIGIT_BITS;

/// How the key's owner makes an encrypted input from the integers of a *source*, which is an input of the program.
///
/// A row of the source gives a row of plane 0 of each digit, then plane 1 of each, and so on.
#[derive(Clone, Debug, PartialEq)]
pub struct Planes {
    /// The name of the source.
    pub source: String,
    /// The shape of the source.
    pub shape: Arc<[usize]>,
    /// The type of the source's elements.
    pub kind: ElementType,
    /// The number of elements in a row of the source.
    pub columns: usize,
    /// The number of planes of each digit.
    pub count: usize,
    /// The digits.
    pub digits: Vec<Digit>,
}

/// One digit of one column of a source.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Digit {
    /// The column.
    pub column: usize,
    /// The range that is declared for the column.
    pub range: Interval,
    /// The digit's place, where 0 is the least significant.
    pub place: usize,
}

/// Returns the number of digits that the integers of a range have, which is at least one.
pub fn digit_count(range: Interval) -> usize {
    let (min, max) = range.integers();
    ((max - min).max(1).ilog2() / DIGIT_BITS + 1) as usize
}

impl Digit {
    /// Returns this digit of an integer in the range.
    pub fn of(self, integer: i128) -> usize {
        let distance = integer - self.range.integers().0;
        (distance >> (DIGIT_BITS as usize * self.place)) as usize % RADIX
    }
}

impl Planes {
    /// Returns the number of elements of the source.
    pub(crate) fn source_len(&self) -> usize {
        self.shape.iter().product()
    }

    /// Returns the number of rows, and the number of planes in each.
    pub fn frame(&self) -> [usize; 2] {
        [self.source_len() / self.columns, self.count * self.digits.len()]
    }

    /// Returns the planes of the source's elements, or else the index and the range of one that is outside its range.
    pub(crate) fn encode(&self, source: &[u64]) -> Result<Words, (usize, Interval)> {
        let mut planes = Vec::with_capacity(self.frame().iter().product());
        let mut values = Vec::with_capacity(self.digits.len());
        for (index, row) in source.chunks(self.columns).enumerate() {
            values.clear();
            for digit in &self.digits {
                let word = row[digit.column];
                if !digit.range.contains(self.kind.point(word)) {
                    return Err((index * self.columns + digit.column, digit.range));
                }
                values.push(digit.of(self.kind.integer(word)));
            }
            for plane in 0..self.count {
                planes.extend(values.iter().map(|&value| u64::from(value <= plane)));
            }
        }
        Ok(planes.into())
    }
}
