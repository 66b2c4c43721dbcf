//! Arbitrary functions, as lookup tables.

use super::{Column, linear};
use crate::error::{CircuitError, Outcome};
use crate::expression::Expression;

impl Column {
    /// Applies any function to each value, and resets the noise.
    ///
    /// The function is called once for each integer up to the column's maximum, and its largest
    /// result becomes the new maximum. The cost is one lookup for each digit of each result.
    ///
    /// # Errors
    ///
    /// If the column is not small.
    pub fn lookup(&self, function: impl FnMut(u64) -> u64) -> Result<Self, CircuitError> {
        let max = self.check_small("the input of a lookup", self.max.into())?;
        self.tabulate(&self.digits[0], (0..=max).map(function).collect())
    }

    /// Applies any function to each pair of values, like [`Self::lookup`].
    ///
    /// # Errors
    ///
    /// If there are more than `2^message_bits` possible pairs.
    pub fn lookup_pair(
        &self,
        other: &Self,
        mut function: impl FnMut(u64, u64) -> u64,
    ) -> Result<Self, CircuitError> {
        self.check_pair(other)?;
        let (left, right) = (u128::from(self.max), u128::from(other.max));
        let max = self.check_small("the input of a lookup on pairs", left * (right + 1) + right)?;
        let base = other.max + 1;
        let operands = [(base as i64, &self.digits[0][..]), (1, &other.digits[0])];
        let packed = linear::sum(&self.evaluator, &operands, 0)?;
        self.tabulate(&packed, (0..=max).map(|pair| function(pair / base, pair % base)).collect())
    }

    /// The column of `results[input]`.
    fn tabulate(&self, inputs: &[Expression], results: Vec<u64>) -> Outcome<Self> {
        let (encoding, max) = (self.evaluator.encoding(), results.iter().fold(0, |a, &b| a.max(b)));
        let table = |position| {
            let entry = |input| encoding.digit(results[input as usize], position);
            encoding.table(results.len() as u64 - 1, entry)
        };
        let tables: Vec<_> = (0..encoding.digit_count(max)).map(table).collect();
        let jobs =
            (0..tables.len()).flat_map(|table| inputs.iter().map(move |input| (input, table)));
        let outputs = self.evaluator.lookup(jobs, &tables)?;
        Ok(Self::new(
            &self.evaluator,
            max,
            outputs.chunks(inputs.len()).map(<[_]>::to_vec).collect(),
        ))
    }
}
