//! Means, variances, and sums by group.
//!
//! A statistic is traced twice: as arithmetic, which runs at once on known values and serves any operation after it, and as
//! a [`Statistic`], by which an output can travel as totals.

use super::view::Statistic;
use super::{Tensor, Whole};
use client::error::program::within;
use client::plan::answers::Formula;
use client::plan::number::ElementType;
use client::prelude::{Number, Operator, Origin};
use std::ops::RangeInclusive;

/// The most groups of a sum or a histogram, and the most values that a rank is counted over.
pub(crate) const MAX_GROUPS: usize = 1 << 12;

/// The rows along an axis that a statistic is of.
#[derive(Clone, Copy)]
pub(crate) struct Rows<'a> {
    pub axis: usize,
    /// A flag for each row that counts, and the number of those. Without them, all do.
    pub chosen: Option<(Option<&'a Tensor<i64>>, &'a Tensor<i64>)>,
}

impl<T: Number> Tensor<T> {
    /// Returns the same numbers in another type, which must not be an integer if they are reals.
    #[track_caller]
    pub(crate) fn converted<U: Number>(&self) -> Tensor<U> {
        if T::KIND == U::KIND {
            Tensor::of(self.0.clone())
        } else {
            self.unary(crate::graph::Op::Cast)
        }
    }

    /// Returns this tensor, which as an output may travel as some totals.
    pub(crate) fn with_statistic<U: Number>(
        &self,
        formula: Formula,
        rows: Rows,
        len: usize,
        totals: &[Tensor<U>],
    ) -> Self {
        let count = rows.chosen.map(|(_, count)| count.view());
        // Only what is encrypted travels.
        if matches!(&count, Some(Ok(count)) if !count.is_encrypted()) {
            return self.clone();
        }
        let views = count.into_iter().chain(totals.iter().map(Tensor::view));
        let views: Result<Vec<_>, _> = views.map(|view| view.cloned()).collect();
        let known_count = rows.chosen.is_none().then_some(len as u64);
        Self::of(self.view().and_then(|view| {
            let statistic = Statistic { formula, known_count, views: views?, by_counting: None };
            Ok(view.with_statistic(statistic))
        }))
    }

    /// Returns the sum of some rows.
    #[track_caller]
    pub(crate) fn sum_of(&self, rows: Rows) -> Self {
        match rows.chosen {
            Some((Some(flags), _)) => (self * flags.converted()).sum(rows.axis),
            _ => self.sum(rows.axis),
        }
    }

    /// Returns the mean, the variance or the deviation of some rows. That of too few is 0, unless it travels as totals.
    #[track_caller]
    pub(crate) fn moment(&self, rows: Rows, formula: Formula) -> Tensor<f64> {
        let len = self.shape().get(rows.axis).copied().unwrap_or(1);
        let reals = self.converted::<f64>();
        let over_count = |total: &Tensor<f64>, lost: u32| match rows.chosen {
            Some((_, count)) => total / (count - i64::from(lost)).max(1).cast::<f64>(),
            None => total / (len as f64 - f64::from(lost)),
        };
        let sum = reals.sum_of(rows);
        let mean = over_count(&sum, 0);
        let (Formula::Variance(lost) | Formula::Deviation(lost)) = formula else {
            return mean.with_statistic(formula, rows, len, &[sum]);
        };
        let reason =
            format_args!("{len} values have no variance with {lost} degrees of freedom lost");
        if let Err(error) = Origin::here(Operator::SumRows).require(len > lost as usize, reason) {
            return Tensor::of(Err(error));
        }

        let mut shape = self.shape().to_vec();
        shape.get_mut(rows.axis).into_iter().for_each(|size| *size = 1);
        let distances = &reals - mean.reshape(&shape);
        let variance = over_count(&(&distances * &distances).sum_of(rows), lost);
        let result = if formula == Formula::Variance(lost) { variance } else { variance.sqrt() };
        result.with_statistic(formula, rows, len, &[sum, (&reals * &reals).sum_of(rows)])
    }

    /// Returns the means along an axis, and removes that axis.
    ///
    /// If a mean, a variance or a standard deviation is an output, the server may send its
    /// [totals](crate::prelude::Table#totals) for the key's owner to finish.
    #[track_caller]
    pub fn mean(&self, axis: usize) -> Tensor<f64> {
        self.moment(Rows { axis, chosen: None }, Formula::Mean)
    }

    /// Returns the means along an axis of the elements where `mask` is 1.
    ///
    /// Where the mask selects no element, the mean is missing if the mask is encrypted and the mean is an output.
    /// Otherwise that mean is 0.
    ///
    /// ```
    /// use pozzolan::prelude::*;
    ///
    /// let mask = Tensor::new(&[4], &[1, 0, 1, 1]);
    /// assert_eq!(Tensor::new(&[4], &[10_i64, 99, 30, 50]).mean_where(0, &mask).to_vec()?, [30.0]);
    /// # Ok::<(), ProgramError>(())
    /// ```
    #[track_caller]
    pub fn mean_where(&self, axis: usize, mask: &Tensor<i64>) -> Tensor<f64> {
        let reason =
            format_args!("the mask has the shape {:?}, and not {:?}", mask.shape(), self.shape());
        let fits = Origin::here(Operator::SumRows).require(mask.shape() == self.shape(), reason);
        if let Err(error) = self.check().and(mask.check()).and(fits) {
            return Tensor::of(Err(error));
        }
        let flags = mask.flag();
        self.moment(Rows { axis, chosen: Some((Some(&flags), &flags.sum(axis))) }, Formula::Mean)
    }

    /// Returns the population variances along an axis, and removes that axis. A variance is the mean squared distance
    /// from the mean.
    #[track_caller]
    pub fn variance(&self, axis: usize) -> Tensor<f64> {
        self.spread(axis, Formula::Variance(0))
    }

    /// Returns the standard deviations along an axis, which are the square roots of [`Self::variance`].
    ///
    /// ```
    /// use pozzolan::prelude::*;
    ///
    /// let marks = Tensor::new(&[8], &[2_i64, 4, 4, 4, 5, 5, 7, 9]);
    /// assert_eq!(marks.std(0).to_vec()?, [2.0]);
    /// # Ok::<(), ProgramError>(())
    /// ```
    #[track_caller]
    pub fn std(&self, axis: usize) -> Tensor<f64> {
        self.spread(axis, Formula::Deviation(0))
    }

    /// Returns a variance or a deviation along an axis, with any degrees of freedom lost.
    #[doc(hidden)]
    #[track_caller]
    pub fn spread(&self, axis: usize, formula: Formula) -> Tensor<f64> {
        self.moment(Rows { axis, chosen: None }, formula)
    }

    /// Returns the sums of the rows of each group, along the first axis. `groups` has the group of each row, and the result has
    /// a row for each of `labels`. A row of any other group is left out.
    ///
    /// ```
    /// use pozzolan::prelude::*;
    ///
    /// let teams = Tensor::new(&[4], &[2, 1, 2, 2]);
    /// let points = Tensor::new(&[4], &[3_i64, 5, 0, 4]);
    /// assert_eq!(points.sum_by(&teams, 1..=3).to_vec()?, [5, 7, 0]);
    /// assert_eq!(teams.histogram(1..=3).to_vec()?, [1, 3, 0]);
    /// # Ok::<(), ProgramError>(())
    /// ```
    #[track_caller]
    pub fn sum_by(&self, groups: &Tensor<i64>, labels: RangeInclusive<i64>) -> Self {
        let rows = &self.shape()[..self.shape().len().min(1)];
        let reason =
            format_args!("the groups have the shape {:?}, and not {rows:?}", groups.shape());
        let fits = Origin::here(Operator::SumRows).require(groups.shape() == rows, reason);
        if let Err(error) = self.check().and(groups.check()).and(fits) {
            return Self::of(Err(error));
        }
        let mut shape = vec![1; self.shape().len()];
        shape[..rows.len()].copy_from_slice(rows);
        groups.for_each_label(labels, |flags| (self * flags.reshape(&shape).converted()).sum(0))
    }
}

impl<T: Whole> Tensor<T> {
    /// Returns how many elements along the first axis equal each of `labels`, which become the result's first axis.
    #[track_caller]
    pub fn histogram(&self, labels: RangeInclusive<T>) -> Tensor<i64> {
        self.for_each_label(labels, |flags| flags.sum(0))
    }

    /// Stacks what `total` makes of the flags that say where this tensor equals each label.
    #[track_caller]
    fn for_each_label<U: Number>(
        &self,
        labels: RangeInclusive<T>,
        total: impl Fn(Tensor<i64>) -> Tensor<U>,
    ) -> Tensor<U> {
        debug_assert!(T::KIND != ElementType::Real);
        let [first, last] = [labels.start(), labels.end()].map(|it| T::KIND.integer(it.to_word()));
        let count = usize::try_from((last - first + 1).max(0)).unwrap_or(usize::MAX);
        if let Err(error) = within("groups", &[count], MAX_GROUPS) {
            return Tensor::of(Err(error));
        }
        // The closures would otherwise be the place of their operations.
        let Origin { file, line, .. } = Origin::here(Operator::SumRows);
        let totals = Origin::within(&file, line, || {
            Vec::from_iter((first..=last).map(|label| total(self.eq(Self::known(label)).cast())))
        });
        Tensor::stack(&totals)
    }
}

impl<T: Number> Tensor<T> {
    /// Joins tensors of one shape along a new first axis.
    #[track_caller]
    pub(crate) fn stack(parts: &[Self]) -> Self {
        let mut rows = Vec::new();
        for part in parts {
            rows.push(part.reshape(&[&[1], part.shape()].concat()));
        }
        Self::concatenate(&rows, 0)
    }
}
