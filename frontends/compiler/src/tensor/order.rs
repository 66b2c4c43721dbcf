//! Sorting, and the values of given ranks.
//!
//! A few values are sorted by Batcher's odd-even merge network (AFIPS 1968). Many integers of a small range are counted
//! instead: the value of a rank is the least of the range, plus the number of thresholds that too few rows are at or below.

use super::Tensor;
use super::statistics::{MAX_GROUPS, Rows};
use super::view::{Statistic, View};
use crate::graph::Op;
use client::error::program::{Outcome, within};
use client::plan::answers::{Formula, Rank};
use client::plan::number::ElementType;
use client::prelude::{Number, Operator, Origin};
use commons::interval::Interval;

/// The longest axis that a network sorts.
const MAX_SORTED: usize = 1 << 16;

/// Counting takes a total for each value of a range, so it is tried only with at least this many rows for each.
const LEAST_ROWS_FOR_EACH_VALUE: f64 = 0.5;

/// Returns the rounds of a network that sorts so many values. Each comparator puts the lesser at its first place.
fn network(len: usize) -> Vec<Vec<[usize; 2]>> {
    let mut rounds = Vec::new();
    for run in (0..).map(|power| 1 << power).take_while(|&run| run < len) {
        for distance in std::iter::successors(Some(run), |&it: &usize| (it > 1).then_some(it / 2)) {
            let starts = (distance % run..len).step_by(2 * distance);
            let firsts = starts.flat_map(|start| start..start + distance);
            let pairs = firsts.map(|first| [first, first + distance]);
            let is_in_one_merge = |[low, high]: &[usize; 2]| low / (2 * run) == high / (2 * run);
            rounds.push(Vec::from_iter(pairs.filter(|pair| pair[1] < len).filter(is_in_one_merge)));
        }
    }
    rounds.retain(|round| !round.is_empty());
    rounds
}

impl View {
    /// Returns the least and the greatest integer that an encrypted input is declared to have.
    pub(crate) fn declared_integers(&self) -> Option<(i128, i128)> {
        let Op::Input(input) = &self.traced.node.op else { return None };
        let range = Interval::of_all(input.ranges.iter().copied());
        (input.encrypted && input.kind != ElementType::Real).then(|| range.integers())
    }
}

impl<T: Number> Tensor<T> {
    /// Returns the elements in ascending order along an axis. The axis may have at most 65,536 elements.
    ///
    /// ```
    /// use pozzolan::prelude::*;
    ///
    /// let bids = Tensor::new(&[5], &[40_i64, 7, 93, 7, 58]);
    /// assert_eq!(bids.sort(0).to_vec()?, [7, 7, 40, 58, 93]);
    /// assert_eq!(bids.median(0).to_vec()?, [40]);
    /// # Ok::<(), ProgramError>(())
    /// ```
    #[track_caller]
    pub fn sort(&self, axis: usize) -> Self {
        match self.sorted_len(axis) {
            Ok(len) => self.sorted_places(axis, &Vec::from_iter(0..len)),
            Err(error) => Self::of(Err(error)),
        }
    }

    /// Returns the medians along an axis, and removes that axis. For an even length, the median of reals is the mean of
    /// the two middle values, and the median of integers is the lower of them.
    #[track_caller]
    pub fn median(&self, axis: usize) -> Self {
        let len = self.shape().get(axis).copied().unwrap_or(1);
        if T::KIND == ElementType::Real && len.is_multiple_of(2) && self.sorted_len(axis).is_ok() {
            let half = T::from_word(0.5_f64.to_bits());
            return self.sorted_places(axis, &[len / 2 - 1, len / 2]).sum(axis) * half;
        }
        self.nth(axis, (len - 1) / 2)
    }

    /// Returns the elements that would be at position `rank`, from 0, if an axis were sorted, and removes that axis.
    #[track_caller]
    pub fn nth(&self, axis: usize, rank: usize) -> Self {
        let origin = Origin::here(Operator::Max);
        let checked = self.view().and_then(|view| view.axis_len(&origin, axis)).and_then(|len| {
            origin.require(rank < len, format_args!("{len} values have no rank {rank}"))
        });
        if let Err(error) = checked {
            return Self::of(Err(error));
        }
        if let Some(counted) = self.by_counting(axis, Rank::Nth(rank as u64)) {
            return counted;
        }
        match self.sorted_len(axis) {
            Ok(_) => self.sorted_places(axis, &[rank]).sum(axis),
            Err(error) => Self::of(Err(error)),
        }
    }

    #[track_caller]
    fn sorted_len(&self, axis: usize) -> Outcome<usize> {
        let len = self.view()?.axis_len(&Origin::here(Operator::Max), axis)?;
        within("values to sort", &[len], MAX_SORTED)
    }

    /// Returns some places of the sorted axis, by only the comparators that those depend on.
    #[track_caller]
    fn sorted_places(&self, axis: usize, places: &[usize]) -> Self {
        let len = self.shape()[axis];
        let mut is_needed = vec![false; len];
        places.iter().for_each(|&place| is_needed[place] = true);
        let mut rounds = network(len);
        for round in rounds.iter_mut().rev() {
            round.retain(|pair| pair.iter().any(|&place| is_needed[place]));
            round.iter().flatten().for_each(|&place| is_needed[place] = true);
        }

        let mut values = self.clone();
        for round in rounds.iter().filter(|round| !round.is_empty()) {
            let lows = values.take(axis, &Vec::from_iter(round.iter().map(|pair| pair[0])));
            let highs = values.take(axis, &Vec::from_iter(round.iter().map(|pair| pair[1])));
            let mut sources = Vec::from_iter(0..len);
            for (index, &[low, high]) in round.iter().enumerate() {
                sources[low] = len + index;
                sources[high] = len + round.len() + index;
            }
            // The two share one comparison.
            let parts = [values, lows.min(&highs), lows.max(&highs)];
            values = Self::concatenate(&parts, axis).take(axis, &sources);
        }
        values.take(axis, places)
    }

    /// Returns the value of a rank along an axis by counting, if this is an input with many rows and few values.
    #[track_caller]
    pub(super) fn by_counting(&self, axis: usize, rank: Rank) -> Option<Self> {
        let (min, max) = self.view().ok()?.declared_integers()?;
        let len = *self.shape().first().filter(|_| axis == 0)?;
        let values = (max - min + 1) as f64;
        let pays = values <= MAX_GROUPS as f64 && len as f64 >= LEAST_ROWS_FOR_EACH_VALUE * values;
        (pays && len > 16 && min < max)
            .then(|| self.ranked(Rows { axis, chosen: None }, rank, (min, max)))
    }

    /// Returns the value of a rank among some rows of integers from `min` to `max`, by counting. That of none is in that range
    /// too, unless it travels as totals.
    #[track_caller]
    pub(crate) fn ranked(&self, rows: Rows, rank: Rank, (min, max): (i128, i128)) -> Self {
        let len = self.shape()[rows.axis];
        let count = rows.chosen.map_or(Tensor::known(len as i128), |(_, count)| count.clone());
        let mut at_most = Vec::new();
        let mut passed = Vec::new();
        for threshold in min..max.max(min + 1) {
            let is_above = self.binary(Op::Greater(0.0), &Self::known(threshold));
            let total = (Tensor::<i64>::known(1) - is_above.converted()).sum_of(rows);
            passed.push(match rank {
                Rank::Nth(place) => Tensor::<i64>::known(i128::from(place) + 1).gt(&total),
                Rank::Median => count.gt(&total * Tensor::known(2)),
                Rank::Last => count.gt(&total),
            });
            at_most.push(total);
        }
        let value = Tensor::stack(&passed).sum(0) + Tensor::known(min);
        let value = value.converted::<T>();
        value.with_statistic(Formula::Ranked(rank, min), rows, len, &at_most)
    }

    /// Returns a result that the planner may replace by the same one, found by counting.
    pub(super) fn or_by_counting(self, counted: Option<Self>) -> Self {
        let Some(Ok(counted)) = counted.map(|tensor| tensor.0) else { return self };
        let (Ok(view), Some(statistic)) = (&self.0, &counted.traced.statistic) else {
            return Self::of(Ok(counted));
        };
        let by_counting = Some(counted.clone());
        Self::of(Ok(view.with_statistic(Statistic { by_counting, ..Statistic::clone(statistic) })))
    }
}

#[cfg(test)]
mod tests {
    use super::network;
    use crate::tensor::Tensor;

    /// A network sorts all inputs if it sorts those of zeros and ones.
    #[test]
    fn the_network_sorts_every_input_of_zeros_and_ones() {
        for len in 1..=13 {
            let comparators = network(len).concat();
            for bits in 0..1_u32 << len {
                let mut values = Vec::from_iter((0..len).map(|place| bits >> place & 1));
                for &[low, high] in &comparators {
                    if values[low] > values[high] {
                        values.swap(low, high);
                    }
                }
                assert!(values.is_sorted(), "{len} {bits}");
            }
        }
    }

    #[test]
    fn each_rank_is_found_along_any_axis() {
        let mut random = fastrand::Rng::with_seed(3);
        for len in 1..20 {
            let values = Vec::from_iter((0..2 * len).map(|_| random.i64(-9..9)));
            let mut second = values[len..].to_vec();
            second.sort_unstable();
            let tensor = Tensor::new(&[2, len], &values);
            assert_eq!(tensor.sort(1).to_vec().unwrap()[len..], second);
            for (rank, &expected) in second.iter().enumerate() {
                assert_eq!(tensor.permute(&[1, 0]).nth(0, rank).to_vec().unwrap()[1], expected);
            }
        }
        assert_eq!(Tensor::new(&[4], &[4.0, 1.0, 9.0, 2.0]).median(0).to_vec().unwrap(), [3.0]);
    }
}
