//! Sums of digits, kept within the noise limit.

use super::Column;
use crate::error::{CircuitError, Outcome};
use crate::evaluator::Evaluator;
use crate::expression::Expression;
use std::borrow::Cow;

impl Column {
    /// `self + other`, with no lookup unless the noise needs one.
    ///
    /// # Errors
    ///
    /// If the maxima add up to more than a small column holds.
    pub fn try_add(&self, other: &Self) -> Result<Self, CircuitError> {
        self.check_pair(other)?;
        let max = self.check_small("the sum", u128::from(self.max) + u128::from(other.max))?;
        let sums = sum(&self.evaluator, &[(1, &self.digits[0]), (1, &other.digits[0])], 0)?;
        Ok(Self::new(&self.evaluator, max, vec![sums]))
    }

    /// `self + other` modulo `2^message_bits`, with one lookup for each value that could wrap.
    ///
    /// # Errors
    ///
    /// If either column is not small.
    pub fn wrapping_add(&self, other: &Self) -> Result<Self, CircuitError> {
        self.check_pair(other)?;
        self.check_small("an operand of wrapping_add", self.max.max(other.max).into())?;
        let (evaluator, limit) = (&self.evaluator, self.evaluator.encoding().limit());
        if self.max + other.max <= limit {
            return self.try_add(other);
        }
        // One lookup's worth of noise is kept free for the correction.
        let operands = [(1, &self.digits[0][..]), (1, &other.digits[0])];
        let sums = sum_within(evaluator, &operands, 0, evaluator.max_noise() - 1.0)?;
        let excess = padding_bit(evaluator, &sums, limit + 1)?;
        let wrapped = sums.iter().zip(&excess).map(|(s, e)| Expression::sum([(1, s), (-1, e)], 0));
        Ok(Self::new(evaluator, limit, vec![wrapped.collect()]))
    }
}

/// `scale` where an input's padding bit is set, and 0 elsewhere.
pub(super) fn padding_bit(
    evaluator: &Evaluator,
    inputs: &[Expression],
    scale: u64,
) -> Outcome<Vec<Expression>> {
    // A constant table of -1/2 gives +1/2 when the padding bit is set.
    let encoding = evaluator.encoding();
    let half = encoding.encode(scale) / 2;
    let signs = evaluator.map(inputs, vec![half.wrapping_neg(); 1 << encoding.0])?;
    Ok(signs.iter().map(|sign| Expression::sum([(1, sign)], half)).collect())
}

/// `factor * digit`, with the noise of one lookup. The product must be a digit.
pub(super) fn refresh(
    evaluator: &Evaluator,
    digits: &[Expression],
    factor: u64,
) -> Outcome<Vec<Expression>> {
    let encoding = evaluator.encoding();
    evaluator.map(digits, encoding.table(encoding.limit() / factor, |digit| factor * digit))
}

/// `constant + Σ weight * digit` for each row, fit for a lookup. An operand with one row serves
/// every row. Each weight times its digit must be a digit, up to its sign.
pub(super) fn sum(
    evaluator: &Evaluator,
    operands: &[(i64, &[Expression])],
    constant: u64,
) -> Outcome<Vec<Expression>> {
    sum_within(evaluator, operands, constant, evaluator.max_noise())
}

fn sum_within(
    evaluator: &Evaluator,
    operands: &[(i64, &[Expression])],
    constant: u64,
    limit: f64,
) -> Outcome<Vec<Expression>> {
    let constant = evaluator.encoding().encode(constant);
    let rows = operands.iter().map(|(_, digits)| digits.len()).max().unwrap_or(0);
    let mut operands: Vec<_> = operands.iter().map(|&(w, digits)| (w, Cow::from(digits))).collect();
    loop {
        let sum = |row| {
            Expression::sum(
                operands.iter().map(|(w, digits)| (*w, &digits[row % digits.len()])),
                constant,
            )
        };
        let sums: Vec<_> = (0..rows).map(sum).collect();
        let noise = Expression::max_noise(&sums);
        if noise <= limit {
            return Ok(sums);
        }
        // Refresh the operand that brings the most noise, with its weight inside the lookup.
        let shares = operands.iter_mut().map(|operand| {
            (operand.0.unsigned_abs() as f64 * Expression::max_noise(&*operand.1), operand)
        });
        let Some((_, (weight, digits))) =
            shares.filter(|(share, _)| *share > 1.0).max_by(|a, b| a.0.total_cmp(&b.0))
        else {
            return Err(CircuitError::Noise { noise, limit });
        };
        *digits = refresh(evaluator, digits, weight.unsigned_abs())?.into();
        *weight = weight.signum();
    }
}
