//! Unsigned integers with a public maximum, in digits that each fill a lookup.

use crate::arithmetic::{equal, mask, repack};
use crate::graph::{Circuit, Digit};
use crate::value::fhe::Fhe;
use crate::value::integer::is_greater;
use crate::value::operation::{apply, compute};
use crate::value::primitive::Integer;
use client::error::circuit::Outcome;
use client::prelude::{Bounded, CircuitError};
use client::tfhe::encoding::Encoding;
use client::tfhe::types::Type;

/// A column is *small* if its maximum fits in
/// [`message_bits`](commons::parameters::TfheParameters::message_bits). Lookups and additions take small
/// columns; comparisons take any.
impl Fhe<Bounded> {
    /// Returns the public bound on the values, which follows from declared maxima, never from the values.
    pub fn max_value(&self) -> u64 {
        self.0.type_.max() as u64
    }

    /// Applies any function to each value by a programmable bootstrap (PBS), which resets the noise.
    ///
    /// The function is called once for each integer up to the column's maximum, and its largest
    /// result becomes the new maximum. The cost is at most one lookup for each digit of each result.
    ///
    /// # Errors
    ///
    /// Fails if the column is not small.
    pub fn lookup(&self, function: impl FnMut(u64) -> u64) -> Result<Self, CircuitError> {
        let max = self.check_small("the input of a lookup", self.max_value().into())?;
        let results: Vec<_> = (0..=max).map(function).collect();
        self.tabulate(self, &results, |circuit, [digit, _], result| {
            circuit.lookup(digit, |x| result(x as usize))
        })
    }

    /// Applies any function to each pair of values by a bivariate PBS, as [`Self::lookup`] does to one value.
    ///
    /// # Errors
    ///
    /// Fails if there are more than `2^message_bits` possible pairs.
    pub fn lookup_pair(
        &self,
        other: &Self,
        mut function: impl FnMut(u64, u64) -> u64,
    ) -> Result<Self, CircuitError> {
        let left = self.0.type_.max();
        let right = other.0.type_.max();
        let max = self.check_small("the input of a lookup on pairs", left * (right + 1) + right)?;
        let base = other.max_value() + 1;
        let results: Vec<_> = (0..=max).map(|pair| function(pair / base, pair % base)).collect();
        self.tabulate(other, &results, |circuit, [a, b], result| {
            circuit.map_pair(a, b, |a, b| result((a * base as i64 + b) as usize))
        })
    }

    /// Returns a column of entries of `results`. `read` draws the lookup of one digit of the entries.
    fn tabulate(
        &self,
        other: &Self,
        results: &[u64],
        read: impl Fn(&mut Circuit, [&Digit; 2], &dyn Fn(usize) -> i64) -> Digit,
    ) -> Outcome<Self> {
        let max = results.iter().copied().fold(0, u64::max);
        let layout = self.0.layout_of(Type::Bounded { max });
        self.compute_small(other, max, |circuit, operands| {
            let digit = |position| {
                read(circuit, operands, &|index| {
                    layout.digit(results[index].into(), position) as i64
                })
            };
            (0..layout.count).map(digit).collect()
        })
    }

    /// Returns `self + other`, with no lookup unless the noise needs one.
    ///
    /// # Errors
    ///
    /// Fails if the maxima add up to more than a small column holds.
    pub fn try_add(&self, other: &Self) -> Result<Self, CircuitError> {
        let max = self.check_small("the sum", self.0.type_.max() + other.0.type_.max())?;
        self.compute_small(other, max, |circuit, [a, b]| vec![circuit.sum([(1, a), (1, b)], 0)])
    }

    /// Returns `self + other` modulo `2^message_bits`, with one lookup for each value that could wrap.
    ///
    /// # Errors
    ///
    /// Fails if either column is not small.
    pub fn wrapping_add(&self, other: &Self) -> Result<Self, CircuitError> {
        let larger = self.max_value().max(other.max_value());
        self.check_small("an operand of wrapping_add", larger.into())?;
        let capacity = Encoding::of(&self.0.evaluator.parameters()).capacity();
        let max = (self.max_value() + other.max_value()).min(capacity as u64 - 1);
        self.compute_small(other, max, |circuit, [a, b]| {
            let sum = circuit.sum_with_room([(1, a), (1, b)], 0);
            let excess = circuit.at_least(&sum, capacity, capacity);
            vec![circuit.narrow(circuit.linear([(1, &sum), (-1, &excess)], 0), 0, max as i64)]
        })
    }

    /// Returns whether the two are equal: one lookup for each digit, and a few to join their answers.
    pub fn eq(&self, other: &Self) -> Fhe<bool> {
        apply([&self.0, &other.0], |circuit, bits, [a, b]| vec![equal(circuit, bits, &a, &b)])
    }

    /// Returns whether `self > other`: one lookup for each digit.
    pub fn gt(&self, other: &Self) -> Fhe<bool> {
        is_greater(&self.0, &other.0)
    }

    /// Returns `self as U`.
    pub fn cast<U: Integer>(&self) -> Fhe<U> {
        let layout = self.0.layout_of(U::TYPE);
        apply([&self.0], |circuit, bits, [digits]| {
            let mut digits = repack(circuit, bits, &digits, layout.bits);
            digits.resize(layout.count, circuit.constant(0));
            digits
        })
    }

    /// Computes a column up to `max` from the one digit of each operand.
    fn compute_small(
        &self,
        other: &Self,
        max: u64,
        draw: impl FnOnce(&mut Circuit, [&Digit; 2]) -> Vec<Digit>,
    ) -> Outcome<Self> {
        let [result] = compute(&[&self.0, &other.0], [Type::Bounded { max }], |operation| {
            let [a, b] = [self, other].map(|operand| operation.lazy(&operand.0));
            [draw(&mut operation.circuit, [&a[0], &b[0]])]
        });
        Self::new(result).into_result()
    }

    /// Refuses a value that could be wider than one digit.
    fn check_small(&self, operation: &'static str, reach: u128) -> Outcome<u64> {
        let limit = mask(self.0.layout().bits) as u64;
        if reach > limit.into() {
            let remedy =
                "declare smaller maxima, cast to an integer, or use parameters with more bits";
            return Err(CircuitError::Range { operation, reach, limit, remedy });
        }
        Ok(reach as u64)
    }
}
