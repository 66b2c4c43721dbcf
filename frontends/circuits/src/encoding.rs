//! How integers sit on the torus, and how tables sit in a polynomial.
//!
//! An integer is cut into digits of `p` bits, least significant first. Digit `d` is the torus
//! element `d / 2^(p + 1)`: the top bit is padding. A lookup at `2^p + d`, with the padding bit
//! set, gives the opposite of the lookup at `d`.

use commons::parameters::TfheParameters;

/// The digit width `p`.
#[derive(Clone, Copy)]
pub(crate) struct Encoding(pub u32);

/// A lookup's result, on the torus, for each digit. Missing entries are zero.
pub(crate) type Table = Vec<u64>;

impl Encoding {
    pub(crate) fn of(parameters: &TfheParameters) -> Self {
        Self(parameters.message_bits())
    }

    /// The largest digit.
    pub(crate) fn limit(self) -> u64 {
        (1 << self.0) - 1
    }

    pub(crate) fn encode(self, digit: u64) -> u64 {
        digit << (63 - self.0)
    }

    /// The nearest digit, with the padding bit.
    pub(crate) fn decode(self, phase: u64) -> u64 {
        phase.wrapping_add(self.encode(1) / 2) >> (63 - self.0)
    }

    /// How many digits the integers up to `max` take.
    pub(crate) fn digit_count(self, max: u64) -> u32 {
        max.max(1).ilog2() / self.0 + 1
    }

    pub(crate) fn digit(self, value: u64, position: u32) -> u64 {
        value >> (position * self.0) & self.limit()
    }

    /// The table of a function from the digits up to `max` to digits.
    pub(crate) fn table(self, max: u64, function: impl Fn(u64) -> u64) -> Table {
        (0..=max).map(|digit| self.encode(function(digit))).collect()
    }

    /// The `size` coefficients of a table's accumulator: a box for each digit, centred on it.
    pub(crate) fn accumulator(self, table: &Table, size: usize) -> impl Iterator<Item = u64> {
        let width = size >> self.0;
        (width / 2..size + width / 2).map(move |index| match table.get(index % size / width) {
            Some(entry) if index >= size => entry.wrapping_neg(),
            Some(&entry) => entry,
            None => 0,
        })
    }
}
