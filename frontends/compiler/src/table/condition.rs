//! Conditions on the rows of a table, in SQL's logic of three values.

use super::column::Column;
use crate::tensor::{Tensor, Whole};
use client::prelude::Number;

/// Whether each row of a [`Table`](super::Table) passes a test: true, false, or unknown where a value is missing.
///
/// ```
/// use pozzolan::prelude::*;
///
/// let people = Table::new(10);
/// let is_old = people.nullable("age", 0..=120_i64).gt(65);
/// let either = people.filter(&is_old.or(&is_old.not()));
/// let plan = Program::new().output("n", &either.count()).plan()?;
///
/// // A missing age is neither old nor not old.
/// let rows = Values::new().with_nullable("age", &[Some(70_i64), None, Some(30)]);
/// assert_eq!(Simulator::new(&plan)?.run(&rows)?.get::<i64>("n")?, [2]);
/// # Ok::<(), ProgramError>(())
/// ```
#[derive(Clone, Debug)]
pub struct Condition {
    /// The flags of the rows where it is true, and of those where it is false. A plan has only the one that it reads.
    pub(super) is_true: Tensor<i64>,
    pub(super) is_false: Tensor<i64>,
}

impl Condition {
    /// Returns the condition that a column of flags is 1.
    #[track_caller]
    pub(super) fn of<T: Whole>(flags: &Column<T>) -> Self {
        let is_true = flags.values.cast::<i64>();
        match &flags.present {
            None => Self { is_false: is_true.not(), is_true },
            Some(present) => Self { is_false: present * is_true.not(), is_true: present * is_true },
        }
    }

    /// Returns SQL's `AND` of two conditions: true if both are true, false if either is false, and otherwise unknown.
    #[must_use]
    #[track_caller]
    pub fn and(&self, other: &Self) -> Self {
        Self {
            is_true: self.is_true.and(&other.is_true),
            is_false: self.is_false.or(&other.is_false),
        }
    }

    /// Returns SQL's `OR` of two conditions: true if either is true, false if both are false, and otherwise unknown.
    #[must_use]
    #[track_caller]
    pub fn or(&self, other: &Self) -> Self {
        self.not().and(&other.not()).not()
    }

    /// Returns the opposite condition, which is unknown where this one is.
    #[must_use]
    pub fn not(&self) -> Self {
        Self { is_true: self.is_false.clone(), is_false: self.is_true.clone() }
    }

    /// Returns `yes` where the condition is true, and `no` in the other rows, as `CASE WHEN` does.
    #[track_caller]
    pub fn select<T: Number>(
        &self,
        yes: impl Into<Column<T>>,
        no: impl Into<Column<T>>,
    ) -> Column<T> {
        let yes = yes.into();
        let no = no.into();
        let present = |column: &Column<T>| column.present.clone().unwrap_or(Tensor::known(1));
        let is_nullable = yes.present.is_some() || no.present.is_some();
        Column {
            present: is_nullable.then_some(self.is_true.select(present(&yes), present(&no))),
            values: self.is_true.converted::<T>().select(yes.values, no.values),
        }
    }
}
