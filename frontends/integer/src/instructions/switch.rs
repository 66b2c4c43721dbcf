//! Reading integers from the [windows](client::plan::switch) of values that were switched from RLWE.
//!
//! A window is `d / 16` on the torus for four bits `d`, plus the bits below them, and has no padding bit. The lowest is read
//! first. Taking the previous window's two high bits off the next leaves it within 1/128 of the middle of its sixteenth. One
//! lookup then finds the top bit by the sign, and taking that off makes room for a padding bit. So a window takes three
//! lookups, and two where only a sign is wanted in the end.
//!
//! A value of CKKS has a fraction. Two signs first find that to a quarter. Either answer will do for a value on an edge, since
//! the windows after it have a margin for both.

use super::execute::Integers;
use crate::evaluator::backend::{Handle, Sums};
use crate::evaluator::{Evaluator, Table};
use crate::value::Value;
use backend_default::prelude::LweCiphertextVector64;
use client::error::circuit::Outcome;
use client::plan::switch::{Conversion, MOST_DRIFT, WINDOW_BITS, keyswitch_variance};
use client::tfhe::dynamic::Width;
use client::tfhe::encoding::Encoding;
use commons::parameters::{TfheParameters, max_noise_of_margin};
use commons::rlwe::EXTRACTION_BITS;
use specification::prelude::{LweCombination, LweTerm};

/// A 64th of the torus: what one unit of a window's high digit adds to the next window, and half of a digit's unit.
const UNIT: u64 = 1 << 58;

/// Returns whether the lookups that read windows fail with probability at most 2^-128 under some parameters, after a
/// keyswitch from two rings of some size.
pub fn can_switch(parameters: TfheParameters, ring_size: usize) -> bool {
    let of_extractions = 1.0 / f64::from(1 << EXTRACTION_BITS);
    let margin = 1.0 / 32.0 - 1.0 / 128.0 - MOST_DRIFT - of_extractions;
    // The sign is taken off 16 times as large as it comes, and the previous high digit is two lookups.
    let keyswitches =
        2.0 * keyswitch_variance(ring_size, parameters) / parameters.lookup_variance().0;
    let noise = (16.0 * 16.0 + 2.0 + keyswitches).sqrt();
    parameters.message_bits() == WINDOW_BITS && noise <= max_noise_of_margin(&parameters, margin)
}

/// Returns the lookups that one value takes.
pub fn switch_lookups(conversion: &Conversion) -> usize {
    let windows = conversion.window_count();
    let rounding = if conversion.is_rounded { 2 } else { 0 };
    let digits = conversion.width.bits as usize / 2;
    rounding + if conversion.is_sign { 2 * windows - 1 } else { windows + digits }
}

/// Returns the deviation of the noise in a digit that was switched, in those of a lookup's. A high digit is twice two lookups.
pub(super) fn digit_noise(position: usize) -> f64 {
    if position.is_multiple_of(2) { 1.0 } else { 2.0 * 2f64.sqrt() }
}

/// A weighted sum of columns, and a constant. A column is a vector and its first index.
#[derive(Clone, Default)]
struct Sum {
    terms: Vec<((usize, usize), i64)>,
    constant: u64,
}

impl Sum {
    fn of(vector: usize, first: usize) -> Self {
        Self { terms: vec![((vector, first), 1)], constant: 0 }
    }

    fn plus(mut self, weight: i64, other: &Self) -> Self {
        self.terms.extend(other.terms.iter().map(|&(column, own)| (column, own * weight)));
        self.shifted(other.constant.wrapping_mul(weight as u64))
    }

    fn shifted(self, constant: u64) -> Self {
        Self { constant: self.constant.wrapping_add(constant), ..self }
    }
}

/// The windows of some values, and all that has been looked up from them.
struct Reader<'a> {
    evaluator: &'a Evaluator,
    /// The number of values.
    len: usize,
    vectors: Vec<Handle>,
}

impl Reader<'_> {
    /// Returns some sums in turn, each at some of the values.
    fn sums(&self, sums: &[&Sum], values: impl Iterator<Item = usize> + Clone) -> Sums<'_> {
        let combination = |sum: &Sum, value: usize| {
            let term =
                |&((vector, first), weight)| LweTerm { vector, index: first + value, weight };
            LweCombination { terms: sum.terms.iter().map(term).collect(), constant: sum.constant }
        };
        let each = |&sum| values.clone().map(move |value| combination(sum, value));
        Sums {
            inputs: self.vectors.iter().collect(),
            combinations: sums.iter().flat_map(each).collect(),
        }
    }

    /// Looks one sum up in each of some tables, in one batch.
    fn look_up(&mut self, input: &Sum, tables: &[&Table]) -> Outcome<Vec<Sum>> {
        let indices = Vec::from_iter((0..tables.len() * self.len).map(|index| index / self.len));
        let sums = self.sums(&vec![input; tables.len()], 0..self.len);
        let outputs = self.evaluator.lookup(sums, tables, &indices)?;
        self.vectors.push(outputs);
        Ok((0..tables.len())
            .map(|table| Sum::of(self.vectors.len() - 1, table * self.len))
            .collect())
    }

    /// Returns `size` where a sum is in the upper half of the torus, and 0 where it is in the lower.
    fn top_bit(&mut self, input: &Sum, size: u64) -> Outcome<Sum> {
        let entries = vec![(size / 2).wrapping_neg(); 2];
        let table = Table { encoding: Encoding(1), span: 2, signed: true, entries };
        // The two boxes of that table start at -1/8.
        let signs = self.look_up(&input.clone().shifted((8 * UNIT).wrapping_neg()), &[&table])?;
        Ok(signs[0].clone().shifted(size / 2))
    }

    /// Returns the quarter that the fraction of each value is in, in [`UNIT`]s.
    fn quarter(&mut self) -> Outcome<Sum> {
        let low = self.top_bit(&Sum::of(0, 0), UNIT)?;
        let centred = Sum::of(0, self.len).plus(-16, &low).shifted(8 * UNIT);
        Ok(self.top_bit(&centred, 2 * UNIT)?.plus(1, &low))
    }

    /// Returns the digits of two bits that the conversion gives.
    fn digits(&mut self, conversion: &Conversion) -> Outcome<Vec<Sum>> {
        let of_three_bits = |entry: fn(u64) -> u64| Table {
            encoding: Encoding(3),
            span: 8,
            signed: false,
            entries: (0..8).map(entry).collect(),
        };
        let low_digit = of_three_bits(|bits| bits % 4 * 2 * UNIT);
        let third_bit = of_three_bits(|bits| bits / 4 * UNIT);
        let digit_count = conversion.width.bits as usize / 2;

        let mut previous = conversion.is_rounded.then(|| self.quarter()).transpose()?;
        let first = if conversion.is_rounded { 2 } else { 0 };
        let mut digits = Vec::new();
        for window in 0..conversion.window_count() {
            let mut centred = Sum::of(0, (first + window) * self.len);
            if let Some(high) = &previous {
                centred = centred.plus(-1, high).shifted((UNIT / 2).wrapping_neg());
            }
            let top = self.top_bit(&centred.clone().shifted(2 * UNIT), 2 * UNIT)?;
            if conversion.is_sign && window + 1 == conversion.window_count() {
                return Ok(vec![top]);
            }
            let has_high = 2 * window + 1 < digit_count;
            let tables =
                [(!conversion.is_sign).then_some(&low_digit), has_high.then_some(&third_bit)];
            let tables = Vec::from_iter(tables.into_iter().flatten());
            let mut found = self.look_up(&centred.plus(-16, &top), &tables)?;
            previous = has_high.then(|| found.pop().expect("it was looked up").plus(1, &top));
            digits.extend(found);
            digits.extend(previous.iter().map(|high| Sum::default().plus(2, high)));
        }
        Ok(digits)
    }
}

impl Integers {
    /// Reads the windows of some values, and returns a column of a width for each of the `places` in a row of them.
    pub fn from_windows(
        evaluator: &Evaluator,
        conversion: &Conversion,
        windows: &LweCiphertextVector64,
        (places, width): (usize, Width),
    ) -> Outcome<Vec<Self>> {
        let len = conversion.ports.len();
        let vectors = vec![evaluator.backend().upload(windows)?];
        let mut reader = Reader { evaluator, len, vectors };
        let digits = reader.digits(conversion)?;
        let column = |place: usize| {
            let sums = reader.sums(&Vec::from_iter(&digits), (place..len).step_by(places));
            let stored = evaluator.backend().combine(sums)?;
            let digits = evaluator.digits_in(stored, len / places, width.type_(), digit_noise);
            Ok(Self(Value::new(evaluator, len / places, width.type_(), Ok(digits))))
        };
        (0..places).map(column).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_sets_for_four_bits_have_room_on_every_ring() {
        assert!(can_switch(TfheParameters::BITS_4, 1 << 17));
        assert!(!can_switch(TfheParameters::BITS_6, 1 << 13));
    }
}
