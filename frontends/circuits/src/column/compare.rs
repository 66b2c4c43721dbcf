//! Equality and order, on columns of any width.

use super::{Column, linear};
use crate::error::CircuitError;
use crate::expression::Expression;

impl Column {
    /// 1 where `self == other`, and 0 elsewhere.
    ///
    /// It costs one lookup for each digit, and a few more to join their answers.
    pub fn equal(&self, other: &Self) -> Result<Self, CircuitError> {
        let (evaluator, encoding, rows) =
            (&self.evaluator, self.evaluator.encoding(), self.check_pair(other)?);
        let mut differences = Vec::new();
        for operands in self.differences(other) {
            differences
                .extend(linear::sum(evaluator, &operands, 0)?.into_iter().cycle().take(rows));
        }
        // A negative difference sets the padding bit, and gives the opposite of zero.
        let is_zero = || encoding.table(0, |_| 1);
        let mut flags = evaluator.map(&differences, is_zero())?;
        let group = (evaluator.max_noise() as usize).min(encoding.limit() as usize);
        while flags.len() > rows {
            let taken = (flags.len() / rows).min(group);
            let group = flags.split_off(flags.len() - taken * rows);
            let operands: Vec<_> = group.chunks(rows).map(|flags| (-1, flags)).collect();
            let unequal_digits = linear::sum(evaluator, &operands, taken as u64)?;
            flags.extend(evaluator.map(&unequal_digits, is_zero())?);
        }
        Ok(Self::new(evaluator, 1, vec![flags]))
    }

    /// 1 where `self > other`, and 0 elsewhere. It costs one lookup for each digit.
    pub fn greater_than(&self, other: &Self) -> Result<Self, CircuitError> {
        let (evaluator, rows) = (&self.evaluator, self.check_pair(other)?);
        // `self + !other` carries out of its last digit exactly when `self > other`, and each
        // digit's carry lands on its padding bit.
        let mut carries: Option<Vec<Expression>> = None;
        for mut operands in self.differences(other) {
            operands.extend(carries.as_deref().map(|carries| (1, carries)));
            let sums = linear::sum(evaluator, &operands, evaluator.encoding().limit())?;
            debug_assert_eq!(sums.len(), rows);
            carries = Some(linear::padding_bit(evaluator, &sums, 1)?);
        }
        Ok(Self::new(evaluator, 1, carries.into_iter().collect()))
    }

    /// The operands of `self - other` at each position, least significant first.
    fn differences<'a>(
        &'a self,
        other: &'a Self,
    ) -> impl Iterator<Item = Vec<(i64, &'a [Expression])>> {
        (0..self.digits.len().max(other.digits.len())).map(move |position| {
            let operand =
                |(sign, column): (i64, &'a Self)| Some((sign, &column.digits.get(position)?[..]));
            [(1, self), (-1, other)].into_iter().filter_map(operand).collect()
        })
    }
}
