//! The position of the greatest element along an axis.

use super::{Tensor, Whole};
use client::error::program::{Outcome, within};
use client::plan::limits::MAX_ELEMENTS;
use client::prelude::{Number, Operator, Origin};

impl<T: Number> Tensor<T> {
    /// Returns the length of an axis, unless the tensor holds an error or lacks that axis.
    #[track_caller]
    fn rivals(&self, axis: usize) -> Outcome<usize> {
        within("elements in a tensor", self.shape(), MAX_ELEMENTS)?;
        self.view()?.axis_len(&Origin::here(Operator::Compare), axis)
    }

    /// Returns the positions `0..size`, shaped to broadcast along an axis of this tensor.
    #[track_caller]
    fn positions(&self, axis: usize, size: usize) -> Self {
        let word = |position: usize| T::from_word(T::KIND.word(position as i128));
        let mut shape = vec![1; self.shape().len() - axis];
        shape[0] = size;
        Self::literal(&shape, &Vec::from_iter((0..size).map(word)))
    }
}

impl<T: Whole> Tensor<T> {
    /// Returns the position of the greatest element along an axis, and removes that axis. Among equal elements, the
    /// first wins.
    ///
    /// ```
    /// use pozzolan::prelude::*;
    ///
    /// let votes = Tensor::new(&[2, 3], &[4_i64, 9, 2, 7, 1, 7]);
    /// assert_eq!(votes.argmax(1).to_vec()?, [1, 0]);
    /// # Ok::<(), ProgramError>(())
    /// ```
    #[track_caller]
    pub fn argmax(&self, axis: usize) -> Self {
        let origin = Origin::here(Operator::Compare);
        let checked = self.rivals(axis).and_then(|size| {
            let reason = format_args!("its type cannot hold the position {}", size - 1);
            origin.require(size as i128 - 1 <= T::KIND.limits().1, reason).map(|()| size)
        });
        let mut size = match checked {
            Ok(size) => size,
            Err(error) => return Self::of(Err(error)),
        };

        // Neighbours meet in rounds, so the earlier of two equal elements is always on the left.
        let zeros =
            Self::literal(self.shape(), &vec![T::from_word(0); self.shape().iter().product()]);
        let mut positions = zeros + self.positions(axis, size);
        let mut values = self.clone();
        while size > 1 {
            let lefts = Vec::from_iter((0..size).step_by(2));
            let rights = Vec::from_iter(lefts.iter().map(|left| (left + 1).min(size - 1)));
            let left = values.take(axis, &lefts);
            let right = values.take(axis, &rights);
            let right_wins = right.gt(&left);
            positions =
                right_wins.select(positions.take(axis, &rights), positions.take(axis, &lefts));
            values = right_wins.select(right, left);
            size = lefts.len();
        }
        positions.sum(axis)
    }
}

impl Tensor<f64> {
    /// Returns the position of the greatest element along an axis, and removes that axis.
    ///
    /// You vouch that the greatest element leads every other by `gap` or more. The others may be arbitrarily close to
    /// each other. **Where no element leads by the gap, the result may be any number from 0 to the sum of the
    /// positions**, and no error bound holds. [`Self::leads`] detects that case. All `n (n - 1)` differences go through
    /// one comparison together.
    ///
    /// ```
    /// use pozzolan::prelude::*;
    ///
    /// let scores = Tensor::new(&[2, 3], &[0.1, 0.7, 0.2, 0.9, 0.0, 0.0]);
    /// assert_eq!(scores.argmax(1, 0.1).to_vec()?, [1.0, 0.0]);
    /// # Ok::<(), ProgramError>(())
    /// ```
    #[track_caller]
    pub fn argmax(&self, axis: usize, gap: f64) -> Self {
        match self.rivals(axis) {
            Ok(size) => (self.leads(axis, 0.0, gap) * self.positions(axis, size)).sum(axis),
            Err(error) => Self::of(Err(error)),
        }
    }

    /// Returns 1 for each element that leads all others along an axis by `margin + gap` or more, and 0 for each whose lead
    /// is `margin - gap` or less. Any other element gets some number from 0 to 1, and no error bound holds for it.
    ///
    /// So with a margin as large as the gap, only the greatest element can get more than 0, and a tie gives all zeros.
    ///
    /// ```
    /// use pozzolan::prelude::*;
    ///
    /// let scores = Tensor::new(&[2, 3], &[0.1, 0.7, 0.2, 0.5, 0.5, 0.0]);
    /// assert_eq!(scores.leads(1, 0.1, 0.1).to_vec()?, [0.0, 1.0, 0.0, 0.0, 0.0, 0.0]);
    /// # Ok::<(), ProgramError>(())
    /// ```
    #[track_caller]
    pub fn leads(&self, axis: usize, margin: f64, gap: f64) -> Self {
        let checked = self.rivals(axis).and_then(|size| {
            let len = self.shape().iter().product();
            within("differences to compare", &[len, size - 1], MAX_ELEMENTS).map(|_| size)
        });
        let size = match checked {
            Ok(1) => return self * 0.0 + 1.0,
            Ok(size) => size,
            Err(error) => return Self::of(Err(error)),
        };

        // Block `b` has each element less the one `b + 1` places after it. The blocks are then multiplied in halves.
        let inner: usize = self.shape()[axis + 1..].iter().product();
        let block = size * inner;
        let difference =
            |at: usize| vec![(at % block, 1.0), ((at + (at / block + 1) * inner) % block, -1.0)];
        let mut count = size - 1;
        let lines = self.reshape(&[&self.shape()[..axis], &[block]].concat());
        let differences = lines.sparse_matmul(&Vec::from_iter((0..count * block).map(difference)));
        let mut flags = differences.gt(margin, gap);
        while count > 1 {
            // The halves of an odd number share the middle block, which is 0 or 1 and so is its own square.
            let half = count.div_ceil(2);
            flags = flags.slice(axis, 0..half * block)
                * flags.slice(axis, (count - half) * block..count * block);
            count = half;
        }
        flags.reshape(self.shape())
    }
}

#[cfg(test)]
mod tests {
    use crate::tensor::Tensor;
    use client::prelude::ProgramError;
    use std::num::Wrapping;

    #[test]
    fn the_first_greatest_element_is_found_along_any_axis() {
        let mut random = fastrand::Rng::with_seed(1);
        for size in 1..12 {
            let integers = Vec::from_iter((0..6 * size).map(|_| random.i64(-3..3)));
            let at = |line: usize, place: usize| line / 3 * 3 * size + place * 3 + line % 3;
            let best =
                |line| (0..size).rev().max_by_key(|&place| integers[at(line, place)]).unwrap();
            let found = Tensor::new(&[2, size, 3], &integers).argmax(1);
            assert_eq!(found.shape(), [2, 3]);
            assert!(found.to_vec().unwrap().into_iter().eq((0..6).map(|line| best(line) as i64)));

            let mut reals = Vec::from_iter(integers.iter().map(|&integer| integer as f64));
            (0..6).for_each(|line| reals[at(line, best(line))] += 0.5);
            let found = Tensor::new(&[2, size, 3], &reals).argmax(1, 0.5).to_vec().unwrap();
            assert!(found.into_iter().eq((0..6).map(|line| best(line) as f64)));
        }
    }

    #[test]
    fn a_missing_axis_a_narrow_type_and_a_bad_gap_are_refused() {
        let refusal = |result: Result<(), ProgramError>| result.unwrap_err().to_string();
        let reals = Tensor::new(&[2], &[1.0, 2.0]);
        assert!(refusal(reals.argmax(1, 0.1).check()).contains("has no axis 1"));
        assert!(refusal(reals.argmax(0, 0.0).check()).contains("its gap is 0"));
        let bytes = Tensor::new(&[129], &[Wrapping(0_i8); 129]);
        assert!(refusal(bytes.argmax(0).check()).contains("cannot hold the position 128"));
    }
}
