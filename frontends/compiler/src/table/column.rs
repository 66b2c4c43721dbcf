//! The columns of a table, and arithmetic on them.

use super::both;
use super::condition::Condition;
use crate::tensor::{Tensor, Whole};
use client::prelude::{Number, Operator, Origin};
use std::ops::{Add, Div, Mul, Rem, Sub};

/// A value for each row of a [`Table`](super::Table), which may be missing.
///
/// Columns take `+`, `-` and `*` with each other, with numbers and with tensors of no axes. A result is missing where an
/// operand is. A declared column of integers can be compared with any of those, give or take a constant. **A column that is
/// computed from several cannot**, since that takes TFHE for every row: store it as a column of its own.
///
/// ```
/// use pozzolan::prelude::*;
///
/// let sales = Table::new(100);
/// let price = sales.column("price", 0..=5000_i64);
/// let discount = sales.nullable("discount", 0..=10_i64);
/// let takings = &price * (100 - discount.coalesce(0));
/// let plan = Program::new().output("sum", &sales.filter(&price.lt(1000)).sum(&takings)).plan()?;
///
/// let rows = Values::new().with("price", &[200_i64, 4000, 30]);
/// let rows = rows.with_nullable("discount", &[Some(5_i64), Some(10), None]);
/// assert_eq!(Simulator::new(&plan)?.run(&rows)?.get::<i64>("sum")?, [200 * 95 + 30 * 100]);
/// # Ok::<(), ProgramError>(())
/// ```
#[derive(Clone)]
pub struct Column<T> {
    /// The values. A missing one is some value of the range.
    pub(super) values: Tensor<T>,
    /// The flags of the rows that have a value, unless all do.
    pub(super) present: Option<Tensor<i64>>,
}

impl<T: Number> Column<T> {
    /// Applies an elementwise tensor operation to the column's values, such as a function of reals or a cast. Missing
    /// values stay missing.
    pub fn map<U: Number>(&self, operation: impl FnOnce(&Tensor<T>) -> Tensor<U>) -> Column<U> {
        Column { values: operation(&self.values), present: self.present.clone() }
    }

    /// Returns the column with `otherwise` in place of each missing value.
    #[must_use]
    #[track_caller]
    pub fn coalesce(&self, otherwise: impl Into<Self>) -> Self {
        let otherwise = otherwise.into();
        let Some(present) = &self.present else { return self.clone() };
        let values = present.converted::<T>().select(&self.values, otherwise.values);
        match otherwise.present {
            Some(other) => Self { values, present: Some(present.or(other)) },
            None => Self { values, present: None },
        }
    }

    /// Returns the condition that the value is missing, as `IS NULL` does. This condition is never unknown.
    #[track_caller]
    pub fn is_null(&self) -> Condition {
        let present = self.present.clone().unwrap_or(Tensor::known(1));
        Condition { is_true: present.not(), is_false: present }
    }

    #[track_caller]
    fn combine(
        &self,
        other: Self,
        operation: impl FnOnce(&Tensor<T>, Tensor<T>) -> Tensor<T>,
    ) -> Self {
        let present = both(self.present.as_ref(), other.present.as_ref());
        // The closure would otherwise be the place of its operation.
        let Origin { file, line, .. } = Origin::here(Operator::Add);
        Self {
            values: Origin::within(&file, line, || operation(&self.values, other.values)),
            present,
        }
    }
}

macro_rules! comparisons {
    ($($name:ident $words:literal;)*) => {$(
        #[doc = concat!("Returns the condition that the value ", $words, " another.")]
        #[track_caller]
        pub fn $name(&self, other: impl Into<Self>) -> Condition {
            let flags = self.combine(other.into(), |left, right| left.$name(right));
            Condition::of(&flags)
        }
    )*};
}

impl<T: Whole> Column<T> {
    comparisons! {
        eq "equals";
        ne "differs from";
        lt "is less than";
        le "is at most";
        gt "is greater than";
        ge "is at least";
    }

    /// Returns the condition that the value is from `low` to `high`, inclusive.
    #[track_caller]
    pub fn between(&self, low: impl Into<Self>, high: impl Into<Self>) -> Condition {
        let low = low.into();
        let high = high.into();
        if low.present.is_some() || high.present.is_some() {
            return self.ge(low).and(&self.le(high));
        }
        let values = self.values.between(low.values, high.values);
        Condition::of(&Self { values, present: self.present.clone() })
    }

    /// Returns the condition that the value is in a set, as [`Tensor::is_in`] takes one.
    #[track_caller]
    pub fn is_in(&self, set: impl Into<Tensor<T>>) -> Condition {
        Condition::of(&Self { values: self.values.is_in(set), present: self.present.clone() })
    }
}

impl<T: Number> From<Tensor<T>> for Column<T> {
    /// Returns the column that has a tensor of no axes in every row.
    fn from(values: Tensor<T>) -> Self {
        Self { values, present: None }
    }
}

impl<T: Number> From<&Tensor<T>> for Column<T> {
    fn from(values: &Tensor<T>) -> Self {
        values.clone().into()
    }
}

impl<T: Number> From<T> for Column<T> {
    #[track_caller]
    fn from(value: T) -> Self {
        Tensor::from(value).into()
    }
}

impl<T: Number> From<&Self> for Column<T> {
    fn from(column: &Self) -> Self {
        column.clone()
    }
}

impl<T: Number> std::fmt::Debug for Column<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut fields = f.debug_struct("Column");
        fields.field("values", &self.values).field("nullable", &self.present.is_some()).finish()
    }
}

macro_rules! operators {
    ($([$($generics:tt)*] $type:ty: $trait:ident::$method:ident $(, on the left $number:ty)*;)*) => {$(
        impl<$($generics)* B: Into<Column<$type>>> $trait<B> for &Column<$type> {
            type Output = Column<$type>;

            #[track_caller]
            fn $method(self, other: B) -> Column<$type> {
                self.combine(other.into(), |left, right| left.$method(right))
            }
        }

        impl<$($generics)* B: Into<Column<$type>>> $trait<B> for Column<$type> {
            type Output = Self;

            #[track_caller]
            fn $method(self, other: B) -> Self {
                (&self).$method(other)
            }
        }

        $(operators!(@left $number, $trait::$method, Column<$number>);
        operators!(@left $number, $trait::$method, &Column<$number>);)*
    )*};
    (@left $number:ty, $trait:ident::$method:ident, $right:ty) => {
        impl $trait<$right> for $number {
            type Output = Column<$number>;

            #[track_caller]
            fn $method(self, other: $right) -> Column<$number> {
                Column::from(self).$method(other)
            }
        }
    };
}

operators! {
    [T: Number,] T: Add::add, on the left i64, on the left f64;
    [T: Number,] T: Sub::sub, on the left i64, on the left f64;
    [T: Number,] T: Mul::mul, on the left i64, on the left f64;
    [T: Number,] T: Div::div;
    [T: Whole,] T: Rem::rem;
}
