//! How many digits a column is cut into.
//!
//! One digit makes every test with a constant linear, and takes a plane for each value. More digits take fewer planes, and
//! more products and levels. The choice follows from the column's range and from the kinds of its tests, never from their constants.

use client::plan::codes::RadixDigit;

/// The most values of one digit.
const MOST_VALUES: i128 = 1 << 10;

// These costs are in products of two ciphertexts with their relinearization.
/// Encrypting, storing and reading one plane.
const PLANE: f64 = 0.25;
/// One term of a sum of products.
const TERM: f64 = 0.06;
/// What one more level adds to all the other work.
const LEVEL: f64 = 2.0;

/// How often a column is tested in each way.
#[derive(Clone, Copy, Default)]
pub(super) struct Uses {
    pub with_constants: usize,
    /// Against a clear input or an encrypted one.
    pub with_inputs: usize,
    pub in_tables: usize,
}

impl Uses {
    /// Returns the more of each kind.
    pub(super) fn max(self, other: Self) -> Self {
        Self {
            with_constants: self.with_constants.max(other.with_constants),
            with_inputs: self.with_inputs.max(other.with_inputs),
            in_tables: self.in_tables.max(other.in_tables),
        }
    }
}

/// One digit of a column.
#[derive(Clone, Copy)]
pub(super) struct Digit {
    pub code: RadixDigit,
    /// Its greatest value. The planes are for the values below that.
    pub last: i128,
}

/// Returns the least integer whose power is at least `values`.
fn root(values: i128, power: u32) -> i128 {
    let guess = (values as f64).powf(1.0 / f64::from(power)) as i128;
    let is_enough = |radix: &i128| radix.checked_pow(power).is_none_or(|all| all >= values);
    ((guess - 1).max(2)..).find(is_enough).expect("some radix is enough")
}

fn cut((min, max): (i128, i128), count: u32) -> Vec<Digit> {
    let mut digits = Vec::new();
    let mut unit = 1;
    for left in (1..=count).rev() {
        let values = (max - min) / unit + 1;
        let radix = (left > 1).then(|| root(values, left));
        digits.push(Digit {
            code: RadixDigit { origin: min, unit, radix },
            last: radix.unwrap_or(values) - 1,
        });
        unit *= radix.unwrap_or(1);
    }
    digits
}

/// Returns the cheapest digits of a column with some bounds, from the least significant up.
pub(super) fn digits(bounds: (i128, i128), uses: Uses) -> Vec<Digit> {
    let values = bounds.1 - bounds.0 + 1;
    let cost = |digits: &Vec<Digit>| {
        let count = digits.len() as f64;
        let planes: f64 = digits.iter().map(|digit| digit.last as f64).sum();
        let merges = (count - 1.0) + (count / 2.0 - 1.0).max(0.0);
        let of_input = merges + (2.0 * count - 1.0) * (1.0 + TERM * planes / count);
        let parts = values as f64 / (digits[0].last + 1) as f64;
        let of_table = if digits.len() == 1 { 0.0 } else { merges + 3.0 * TERM * parts };
        PLANE * planes
            + LEVEL * count.log2().ceil()
            + uses.with_constants as f64 * merges
            + uses.with_inputs as f64 * of_input
            + uses.in_tables as f64 * of_table
    };
    let counts = 1..=(values - 1).max(1).ilog2() + 1;
    let choices = counts.filter(|&count| values as f64 <= (MOST_VALUES as f64).powi(count as i32));
    let choices = choices.map(|count| cut(bounds, count));
    choices.min_by(|left, right| cost(left).total_cmp(&cost(right))).expect("bits are a choice")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn digits_hold_every_value_and_many_tests_buy_fewer() {
        let lasts = |max, with_constants| {
            let digits = digits((-3, max), Uses { with_constants, ..Uses::default() });
            assert!(digits.iter().all(|digit| (0..=digit.last).contains(&digit.code.of(max))));
            Vec::from_iter(digits.iter().map(|digit| digit.last))
        };
        assert_eq!(lasts(-3, 1), [0]);
        assert_eq!(lasts(12, 1), [15]);
        assert_eq!(lasts(96, 1), [9, 9]);
        assert_eq!(lasts(96, 100), [99]);
        assert!(lasts(i64::MAX.into(), 1).len() <= 32);
    }
}
