//! Logic on flags, which are integers that are 0 or 1, and the tests that are made of several comparisons.

use super::view::View;
use super::{Tensor, Whole};
use crate::graph::Op;
use client::prelude::{Number, Operator};
use commons::interval::Interval;
use std::collections::BTreeSet;

impl<T: Number> Tensor<T> {
    /// Returns a number that an operation needs for itself, and that is no secret of the user's.
    #[track_caller]
    pub(crate) fn known(integer: i128) -> Self {
        let number = Self::from(T::from_word(T::KIND.word(integer)));
        Self::of(number.0.map(|view| view.with(|traced| traced.is_public = true)))
    }

    /// Joins some tensors two at a time, so that the result is as shallow as it can be.
    #[track_caller]
    pub(crate) fn join_all(mut all: Vec<Self>, join: impl Fn(&Self, &Self) -> Self) -> Self {
        while all.len() > 1 {
            let pair = |pair: &[Self]| pair.get(1).map_or(pair[0].clone(), |it| join(&pair[0], it));
            all = all.chunks(2).map(pair).collect();
        }
        all.remove(0)
    }
}

impl<T: Whole> Tensor<T> {
    /// Returns this tensor, which the planner refuses unless its range is within 0 to 1.
    #[track_caller]
    pub(crate) fn flag(&self) -> Self {
        self.select(Self::known(1), Self::known(0))
    }

    /// Returns this tensor with a range that follows from how it was made.
    #[track_caller]
    pub(crate) fn proved_within(&self, min: i128, max: i128) -> Self {
        self.trace(Operator::Compare, |origin, view| {
            let op = Op::AssumeRange([Interval::Integer(min, max)].into());
            View::new(origin, op, vec![view.clone()], T::KIND, &view.shape)
        })
    }

    /// Returns 1 where the two differ, and otherwise 0.
    #[track_caller]
    pub fn ne(&self, other: impl Into<Self>) -> Self {
        Self::known(1) - self.eq(other)
    }

    /// Returns 1 where both flags are 1. A flag's range must be within 0 to 1, as that of a comparison is.
    ///
    /// ```
    /// use pozzolan::prelude::*;
    ///
    /// let age = Tensor::new(&[4], &[25_i64, 41, 63, 90]);
    /// let chosen = age.between(40, 65).and(age.is_in([63, 90]).not()).or(age.lt(30));
    /// assert_eq!(chosen.to_vec()?, [1, 1, 0, 0]);
    /// # Ok::<(), ProgramError>(())
    /// ```
    #[track_caller]
    pub fn and(&self, other: impl Into<Self>) -> Self {
        self.flag() * other.into().flag()
    }

    /// Returns 1 where either flag is 1.
    #[track_caller]
    pub fn or(&self, other: impl Into<Self>) -> Self {
        Self::known(1) - self.not() * other.into().not()
    }

    /// Returns 1 where the flag is 0, and 0 where it is 1.
    #[track_caller]
    pub fn not(&self) -> Self {
        Self::known(1) - self.flag()
    }

    /// Returns 1 where this tensor is from `low` to `high`, with both ends, and otherwise 0.
    #[track_caller]
    pub fn between(&self, low: impl Into<Self>, high: impl Into<Self>) -> Self {
        let low = low.into();
        let high = high.into();
        // Known ends that are in order need no product.
        match low.le(&high).to_vec() {
            Ok(flags) if flags.iter().all(|flag| flag.to_word() == 1) => {
                let difference = self.ge(low).cast::<i64>() - self.gt(high).cast::<i64>();
                difference.proved_within(0, 1).cast()
            }
            _ => self.ge(low) * self.le(high),
        }
    }

    /// Returns 1 where this tensor equals some element of `set`, and otherwise 0. The set may be an array of numbers, or a
    /// tensor that is clear or encrypted.
    #[track_caller]
    pub fn is_in(&self, set: impl Into<Self>) -> Self {
        let set = set.into();
        if let Err(error) = set.check() {
            return Self::of(Err(error));
        }
        if let Ok(members) = set.to_vec() {
            let members = BTreeSet::from_iter(members.iter().map(|member| member.to_word()));
            let flags = members.into_iter().map(|word| self.eq(T::from_word(word)));
            // No value equals two members.
            let count = |flag: Self| flag.cast::<i64>();
            let sum = Tensor::join_all(flags.map(count).collect(), |left, right| left + right);
            return sum.proved_within(0, 1).cast();
        }
        let len = set.shape().iter().product();
        let member = |index: usize| set.reshape(&[len]).take(0, &[index]).reshape(&[]);
        let misses = Vec::from_iter((0..len).map(|index| self.ne(member(index))));
        Self::known(1) - Self::join_all(misses, |left, right| left * right)
    }
}

impl<T: Number, const LEN: usize> From<[T; LEN]> for Tensor<T> {
    /// Returns a constant with one axis.
    #[track_caller]
    fn from(values: [T; LEN]) -> Self {
        Self::literal(&[LEN], &values)
    }
}

impl<T: Number> From<&[T]> for Tensor<T> {
    /// Returns a constant with one axis.
    #[track_caller]
    fn from(values: &[T]) -> Self {
        Self::literal(&[values.len()], values)
    }
}
