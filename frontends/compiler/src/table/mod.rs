//! Encrypted tables: columns with missing values, conditions on them, and SQL's aggregates. All of it is traced as tensors.

mod column;
mod condition;

pub use column::Column;
pub use condition::Condition;

use crate::tensor::{MAX_GROUPS, Rows, Tensor};
use client::error::program::{Outcome, within};
use client::plan::answers::{Formula, Rank};
use client::plan::codes::{CodeFunction, Extent, Source};
use client::plan::limits::MAX_ROWS;
use client::prelude::{Number, Operator, Origin};
use std::ops::RangeInclusive;
use std::sync::{Arc, OnceLock};

/// The rows of an encrypted table, or those that a filter has kept, perhaps in groups. Its aggregates are tensors.
///
/// A table streams through its plan in blocks, so it may have billions of rows. A run takes any number of them up to those
/// that are declared, and they may be [encrypted in parts](client::prelude::ProgramClientKey::encrypt_part).
///
/// ```
/// use pozzolan::prelude::*;
///
/// let people = Table::new(1000);
/// let age = people.column("age", 17..=90_i64);
/// let hours = people.nullable("hours", 1..=99_i64);
/// let older = people.filter(&age.gt(Tensor::encrypted("limit", &[], 17..=90)));
/// let plan = Program::new().output("n", &older.count()).output("mean", &older.mean(&hours)).plan()?;
///
/// let client = ProgramClientKey::generate(&plan)?;
/// let rows = Values::new()
///     .with("age", &[39_i64, 50, 53, 61])
///     .with_nullable("hours", &[Some(40_i64), Some(13), None, Some(45)]);
/// let stored = client.encrypt_part(&rows)?;
///
/// let server = Device::Cpu.executor(&plan, &client.evaluation_key()?)?;
/// let query = client.encrypt_part(&Values::new().with("limit", &[40_i64]))?;
/// let answer = client.decrypt(&server.run(&stored.join(&query)?)?)?;
/// assert_eq!((answer.get::<i64>("n")?, answer.get::<f64>("mean")?), (vec![3], vec![29.0]));
/// # Ok::<(), ProgramError>(())
/// ```
///
/// # Missing values
///
/// They follow SQL. A comparison with one is neither true nor false, a filter keeps only the rows where its condition is
/// true, and an aggregate skips them. An aggregate of no values is missing if it is an output, except for a count. In further
/// arithmetic a sum of none is 0, and a minimum, a maximum or a median of none is some value of the range. A mean, a variance
/// or a deviation takes no further arithmetic: compute on the column before, or on the result after decryption.
///
/// # Totals
///
/// A sum, a mean or a variance travels as its count, its sum and its sum of squares, and the key's owner finishes it. So
/// whoever decrypts a sum or a mean learns both, and the count. A total that is wider than 61 bits, as one of reals may be, travels as
/// the totals of its high and its low bits. A minimum, a maximum or a median travels as a count for each
/// value only if the plan hides nothing from the key's owner. Otherwise the server finds it on TFHE.
#[derive(Clone, Debug)]
pub struct Table {
    /// The most rows, and the first column that was declared.
    shared: Arc<(usize, OnceLock<Arc<Source>>)>,
    /// For each group, the flags of its rows, unless it has them all.
    groups: Outcome<Vec<Option<Tensor<i64>>>>,
    /// The number of labels of each column that the rows are grouped by.
    shape: Vec<usize>,
}

/// Returns the product of those flags that there are.
#[track_caller]
fn both(left: Option<&Tensor<i64>>, right: Option<&Tensor<i64>>) -> Option<Tensor<i64>> {
    match (left, right) {
        (Some(left), Some(right)) => Some(left * right),
        (left, right) => left.or(right).cloned(),
    }
}

impl Table {
    /// Declares a table of up to `rows` rows, which is under 2^32.
    #[track_caller]
    pub fn new(rows: usize) -> Self {
        let origin = Origin::here(Operator::Input);
        let has_rows = origin.require(rows > 1, "a table needs room for at least 2 rows");
        let groups = has_rows.and(within("rows in a table", &[rows], MAX_ROWS)).map(|_| vec![None]);
        Self { shared: Arc::new((rows, OnceLock::new())), groups, shape: Vec::new() }
    }

    /// Declares a column that has a value in every row. The range is public, as that of any input is.
    #[track_caller]
    pub fn column<T: Number>(&self, name: &str, range: RangeInclusive<T>) -> Column<T> {
        self.declare(name, range, false)
    }

    /// Declares a column whose values may be missing. Give those with `Values::with_nullable`.
    #[track_caller]
    pub fn nullable<T: Number>(&self, name: &str, range: RangeInclusive<T>) -> Column<T> {
        self.declare(name, range, true)
    }

    #[track_caller]
    fn declare<T: Number>(
        &self,
        name: &str,
        range: RangeInclusive<T>,
        is_nullable: bool,
    ) -> Column<T> {
        let plain = Tensor::encrypted(name, &[self.shared.0], range);
        let declared = self.groups.as_ref().map_err(Clone::clone).and_then(|_| plain.source());
        let source = match declared {
            Ok(source) => Arc::new(Source { extent: Extent::SomeRows, is_nullable, ..source }),
            Err(error) => return Column::from(Tensor::of(Err(error))),
        };
        self.shared.1.get_or_init(|| source.clone());
        let present = is_nullable.then_some(Tensor::coded(&source, CodeFunction::IsPresent));
        Column { values: Tensor::coded(&source, CodeFunction::Value), present }
    }

    /// Returns the rows where a condition is true.
    #[must_use]
    #[track_caller]
    pub fn filter(&self, condition: &Condition) -> Self {
        let mut filtered = self.clone();
        for flags in filtered.groups.iter_mut().flatten() {
            *flags = both(flags.as_ref(), Some(&condition.is_true));
        }
        filtered
    }

    /// Groups the rows by a column that was declared as an input, as SQL's `GROUP BY` does.
    ///
    /// There is one group for each integer in the column's range, in order. A nullable column has a last group for the
    /// rows where it is missing. Each aggregate then gains an axis for the groups. There may be 4,096 groups in all.
    #[must_use]
    #[track_caller]
    pub fn group_by(&self, column: &Column<i64>) -> Self {
        let mut grouped = self.clone();
        grouped.groups.iter_mut().for_each(Vec::clear);
        let labels = match column.declared_range(self.groups.as_ref().map_or(1, Vec::len)) {
            Ok((min, max)) => min..=max,
            Err(error) => return Self { groups: Err(error), ..grouped },
        };
        let mut members = Vec::new();
        for label in labels {
            members.push(column.eq(Tensor::known(label)).is_true);
        }
        if column.present.is_some() {
            members.push(column.is_null().is_true);
        }
        if let (Ok(groups), Ok(earlier)) = (&mut grouped.groups, &self.groups) {
            for flags in earlier {
                for member in &members {
                    groups.push(both(flags.as_ref(), Some(member)));
                }
            }
        }
        grouped.shape.push(members.len());
        grouped
    }

    /// Returns what `each` makes of the rows of every group where some flags are 1, at the caller's line.
    #[track_caller]
    fn aggregate<T: Number>(
        &self,
        present: Option<&Tensor<i64>>,
        each: impl Fn(Rows, &Tensor<i64>) -> Tensor<T>,
    ) -> Tensor<T> {
        let origin = Origin::here(Operator::SumRows);
        let has_column = origin.require(self.shared.1.get().is_some(), "its table has no column");
        let groups =
            match self.groups.as_ref().map_err(Clone::clone).and_then(|it| has_column.map(|()| it))
            {
                Ok(groups) => groups,
                Err(error) => return Tensor::of(Err(error)),
            };
        Origin::within(&origin.file, origin.line, || {
            let ones =
                Tensor::coded(self.shared.1.get().expect("it was checked"), CodeFunction::One);
            let of_group = |flags: &Option<Tensor<i64>>| {
                let flags = both(flags.as_ref(), present).map(|flags| ones.spread_over(flags));
                let count = flags.as_ref().unwrap_or(&ones).sum(0);
                each(Rows { axis: 0, chosen: Some((flags.as_ref(), &count)) }, &count)
            };
            Tensor::stack(&Vec::from_iter(groups.iter().map(of_group))).reshape(&self.shape)
        })
    }

    /// Returns the number of rows, as `COUNT(*)` does.
    #[track_caller]
    pub fn count(&self) -> Tensor<i64> {
        self.aggregate(None, |_, count| count.clone())
    }

    /// Returns the number of rows where a column has a value, as `COUNT(column)` does.
    #[track_caller]
    pub fn count_values<T: Number>(&self, column: &Column<T>) -> Tensor<i64> {
        self.aggregate(column.present.as_ref(), |_, count| count.clone())
    }

    /// Returns the number of rows that have each integer of a declared column's range, which is a count by those groups.
    #[track_caller]
    pub fn histogram(&self, column: &Column<i64>) -> Tensor<i64> {
        self.group_by(column).count()
    }

    /// Returns the sum of a column's values.
    #[track_caller]
    pub fn sum<T: Number>(&self, column: &Column<T>) -> Tensor<T> {
        self.aggregate(column.present.as_ref(), |rows, _| {
            let sum = self.values_in(column, rows).sum_of(rows);
            sum.with_statistic(Formula::Value, rows, self.shared.0, std::slice::from_ref(&sum))
        })
    }

    /// Returns the mean of a column's values, as `AVG` does.
    #[track_caller]
    pub fn mean<T: Number>(&self, column: &Column<T>) -> Tensor<f64> {
        self.moment(column, Formula::Mean)
    }

    /// Returns the variance of a column's values, as `VAR_POP` does.
    #[track_caller]
    pub fn variance<T: Number>(&self, column: &Column<T>) -> Tensor<f64> {
        self.moment(column, Formula::Variance(0))
    }

    /// Returns the standard deviation of a column's values, as `STDDEV_POP` does.
    #[track_caller]
    pub fn std<T: Number>(&self, column: &Column<T>) -> Tensor<f64> {
        self.moment(column, Formula::Deviation(0))
    }

    /// Returns the variance of a sample, as `VAR_SAMP` does. That of one value is missing.
    #[track_caller]
    pub fn sample_variance<T: Number>(&self, column: &Column<T>) -> Tensor<f64> {
        self.moment(column, Formula::Variance(1))
    }

    /// Returns the standard deviation of a sample, as `STDDEV_SAMP` does.
    #[track_caller]
    pub fn sample_std<T: Number>(&self, column: &Column<T>) -> Tensor<f64> {
        self.moment(column, Formula::Deviation(1))
    }

    #[track_caller]
    fn moment<T: Number>(&self, column: &Column<T>, formula: Formula) -> Tensor<f64> {
        self.aggregate(column.present.as_ref(), |rows, _| {
            self.values_in(column, rows).moment(rows, formula)
        })
    }

    /// Returns a column's values for an aggregate of some rows. A constant is repeated in each row, unless their flags will do that.
    #[track_caller]
    fn values_in<T: Number>(&self, column: &Column<T>, rows: Rows) -> Tensor<T> {
        let has_flags = matches!(rows.chosen, Some((Some(_), _)));
        match self.shared.1.get() {
            Some(first) if column.values.shape().is_empty() && !has_flags => {
                Tensor::<i64>::coded(first, CodeFunction::One).converted::<T>() * &column.values
            }
            _ => column.values.clone(),
        }
    }

    /// Returns the least value of a column that was declared as an input.
    ///
    /// The number of integers in the column's range, times the number of groups, may be at most 4,096.
    #[track_caller]
    pub fn min(&self, column: &Column<i64>) -> Tensor<i64> {
        self.ranked(column, Rank::Nth(0))
    }

    /// Returns the greatest value of a declared column, under the limit of [`Self::min`].
    #[track_caller]
    pub fn max(&self, column: &Column<i64>) -> Tensor<i64> {
        self.ranked(column, Rank::Last)
    }

    /// Returns the median of a declared column, under the limit of [`Self::min`]. The median of an even number of
    /// values is the lower of the two in the middle, as `PERCENTILE_DISC(0.5)` gives.
    #[track_caller]
    pub fn median(&self, column: &Column<i64>) -> Tensor<i64> {
        self.ranked(column, Rank::Median)
    }

    #[track_caller]
    fn ranked(&self, column: &Column<i64>, rank: Rank) -> Tensor<i64> {
        match column.declared_range(self.groups.as_ref().map_or(1, Vec::len)) {
            Ok(range) => self.aggregate(column.present.as_ref(), |rows, _| {
                column.values.ranked(rows, rank, range)
            }),
            Err(error) => Tensor::of(Err(error)),
        }
    }
}

impl Tensor<i64> {
    /// Returns some flags for each row of this column of ones, even if they are the same for all rows.
    fn spread_over(&self, flags: Self) -> Self {
        if flags.shape() == self.shape() { flags } else { self * flags }
    }
}

impl Column<i64> {
    /// Returns the range of a column that is an input, unless it has too many integers for so many groups.
    #[track_caller]
    fn declared_range(&self, groups: usize) -> Outcome<(i128, i128)> {
        let range = self.values.view()?.declared_integers();
        let reason = "it takes a column as that was declared, and not one that is computed";
        Origin::here(Operator::Compare).require(range.is_some(), reason)?;
        let (min, max) = range.unwrap_or_default();
        let count = usize::try_from(max - min + 1).unwrap_or(usize::MAX);
        within("groups and values to count", &[groups, count], MAX_GROUPS)?;
        Ok((min, max))
    }
}
