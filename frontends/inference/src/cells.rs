//! What a cell of a row may be: a number, a text, or missing. All are held as doubles.

use crate::error::{ModelError, Outcome};
use commons::fingerprint::{Fingerprint, derive};
use commons::interval::Interval;
use std::ops::RangeInclusive;

/// The bits of a text's code.
pub(crate) const CODE_BITS: u32 = 52;

/// The texts that stand for a missing value in a table.
pub(crate) const BLANKS: [&str; 2] = ["", "NA"];

/// The range of a column whose values need no bound.
pub(crate) const UNBOUNDED: Interval = Interval::Real(f64::NEG_INFINITY, f64::INFINITY);

/// The values that one input of a model accepts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ModelInput {
    /// The kind of the input's values.
    pub holds: InputKind,
    /// What the model does with a missing value. In a row, a missing value is NaN.
    pub missing: Missing,
    /// Whether a value may be infinite.
    pub takes_infinities: bool,
}

/// The kind of the values in a column.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum InputKind {
    /// Any numbers.
    Reals,
    /// Whole numbers.
    Integers,
    /// Texts, which a row gives as their [`text_code`].
    Texts,
}

/// What a model does with a missing value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Missing {
    /// The row is refused.
    Refused,
    /// A preprocessing step fills the value in, or encodes it as a category.
    Imputed,
    /// Each split of the trees has a branch for missing values.
    Routed,
    /// The ONNX file has no branches for missing values, so the value fails the test of each split, as in onnxruntime.
    /// scikit-learn's exporter leaves those branches out, so scikit-learn's own answer may differ.
    Unrouted,
}

/// Returns the number that stands for a text in a row, which is a 52-bit hash of the text.
///
/// Spaces and quotes around the text are ignored, since the reader of a table cannot tell them from padding.
///
/// ```
/// use pozzolan::prelude::*;
///
/// let row = [39.1, f64::NAN, text_code("Torgersen")];
/// assert!(row[2] == text_code(" Torgersen") && row[2] != text_code("Biscoe"));
/// ```
pub fn text_code(text: &str) -> f64 {
    let bytes = Vec::from_iter(unpadded(text).bytes().map(u64::from));
    let hash = derive("pozzolan category", Fingerprint::default(), &bytes);
    (u128::from_le_bytes(hash.to_bytes()) >> (u128::BITS - CODE_BITS)) as f64
}

/// Returns a text without the spaces and the pairs of quotes around it.
pub(crate) fn unpadded(mut text: &str) -> &str {
    loop {
        text = text.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
        match text.strip_prefix('"').and_then(|text| text.strip_suffix('"')) {
            Some(quoted) => text = quoted,
            None => return text,
        }
    }
}

/// A double's place in the order of all doubles. The two zeros share one, and NaN comes last.
pub(crate) type Key = i64;

pub(crate) const NAN_KEY: Key = f64::INFINITY.to_bits() as Key + 1;

pub(crate) fn key_of(value: f64) -> Key {
    let magnitude = value.abs().to_bits() as Key;
    match value {
        _ if value.is_nan() => NAN_KEY,
        ..0.0 => -magnitude,
        _ => magnitude,
    }
}

pub(crate) fn value_of(key: Key) -> f64 {
    if key == NAN_KEY { f64::NAN } else { f64::from_bits(key.unsigned_abs()).copysign(key as f64) }
}

/// Returns the first of some integers at which a condition holds, or else the one after them. The condition must hold
/// from there on.
pub(crate) fn bisect(integers: RangeInclusive<i64>, holds: impl Fn(i64) -> bool) -> i64 {
    let mut low = *integers.start();
    let mut high = integers.end() + 1;
    while low < high {
        let middle = (low >> 1) + (high >> 1) + (low & high & 1);
        if holds(middle) {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    low
}

/// Some values, as runs of their keys in ascending order.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ValueSet(pub Vec<[Key; 2]>);

impl ValueSet {
    /// Returns the union of some runs, each given by its first and its last key.
    pub(crate) fn of(runs: impl IntoIterator<Item = [Key; 2]>) -> Self {
        let mut runs = Vec::from_iter(runs);
        runs.sort_unstable();
        runs.dedup_by(|next, run| {
            let touches = next[0] <= run[1].saturating_add(1);
            if touches {
                run[1] = run[1].max(next[1]);
            }
            touches
        });
        Self(runs)
    }

    pub(crate) fn contains(&self, value: f64) -> bool {
        let key = key_of(value);
        let run = self.0.partition_point(|&[_, last]| last < key);
        self.0.get(run).is_some_and(|&[first, _]| first <= key)
    }
}

/// All that both parties know of which values a column takes, but its range.
#[derive(Clone)]
pub(crate) struct Column {
    pub input: ModelInput,
    /// The values that are no category of an encoder which has no answer for others.
    pub unknown: ValueSet,
}

impl Column {
    /// Returns a column that takes any finite number of a kind.
    pub(crate) fn plain(holds: InputKind) -> Self {
        let input = ModelInput { holds, missing: Missing::Refused, takes_infinities: false };
        Self { input, unknown: ValueSet::default() }
    }

    /// Returns the value that a cell stands for. A missing text is the empty one.
    pub(crate) fn read(&self, cell: f64) -> f64 {
        if self.input.holds == InputKind::Texts && cell.is_nan() { text_code("") } else { cell }
    }

    /// Refuses a value that the column does not take, given where it is and what range it must be in.
    pub(crate) fn check(&self, value: f64, [row, input]: [usize; 2], range: Interval) -> Outcome {
        let ModelInput { holds, missing, takes_infinities } = self.input;
        if holds == InputKind::Texts {
            let is_code =
                value.fract() == 0.0 && (0.0..(1_u64 << CODE_BITS) as f64).contains(&value);
            return match is_code && !self.unknown.contains(value) {
                true => Ok(()),
                false if BLANKS.map(text_code).contains(&value) => {
                    Err(ModelError::Missing { row, input })
                }
                false => Err(ModelError::UnknownCategory { row, input }),
            };
        }
        let (min, max) = range.reals();
        if value.is_nan() && missing != Missing::Refused {
            Ok(())
        } else if value.is_nan() {
            Err(ModelError::Missing { row, input })
        } else if !(min..=max).contains(&value) || value.is_infinite() && !takes_infinities {
            Err(ModelError::OutsideRange { row, input, value, min, max })
        } else if holds == InputKind::Integers && value.fract() != 0.0 {
            Err(ModelError::Fraction { row, input, value })
        } else if self.unknown.contains(value) {
            Err(ModelError::UnknownCategory { row, input })
        } else {
            Ok(())
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_keep_the_order_of_doubles_and_give_them_back() {
        let values =
            [f64::NEG_INFINITY, f64::MIN, -1.0, -5e-324, 0.0, 5e-324, f64::MAX, f64::INFINITY];
        let keys = values.map(key_of);
        assert!(keys.is_sorted_by(|low, high| low < high) && keys[7] + 1 == key_of(-f64::NAN));
        assert_eq!((keys.map(value_of), key_of(-0.0)), (values, 0));
        assert_eq!(
            bisect(keys[0]..=keys[7], |key| value_of(key) > -1.0),
            key_of((-1_f64).next_up())
        );
    }
}
