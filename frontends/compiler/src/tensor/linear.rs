//! Reductions along an axis, and matrix products.

use super::Tensor;
use super::view::View;
use crate::graph::{Map, Op};
use client::error::program::{Outcome, within};
use client::plan::answers::Rank;
use client::plan::limits::MAX_ELEMENTS;
use client::prelude::{Number, Operator, Origin};

impl View {
    fn sum(&self, origin: &Origin, axis: usize) -> Outcome<Self> {
        let size = self.axis_len(origin, axis)?;
        let mut shape = self.shape.to_vec();
        shape.remove(axis);
        match (axis, size) {
            (_, 1) => Ok(self.reshape(&shape)),
            (0, _) => Self::new(origin, Op::SumRows, vec![self.clone()], self.kind(), &shape),
            _ => Ok(self.gather(origin, axis, 1, |_| 0..size)?.reshape(&shape)),
        }
    }

    /// Halves an axis with `op` until it is gone. The halves of an odd length share the middle.
    fn reduce(&self, origin: &Origin, axis: usize, op: &Op) -> Outcome<Self> {
        let mut size = self.axis_len(origin, axis)?;
        let mut view = self.clone();
        while size > 1 {
            let half = size.div_ceil(2);
            let low = view.gather(origin, axis, half, |at| [at])?;
            let high = view.gather(origin, axis, half, |at| [size - half + at])?;
            view = Self::elementwise(origin, op.clone(), &[&low, &high])?;
            size = half;
        }
        view.sum(origin, axis)
    }

    /// Multiplies stacks of `m` by `k` matrices and of `k` by `n` matrices.
    pub(super) fn matmul(&self, origin: &Origin, other: &Self) -> Outcome<Self> {
        // A vector is a row on the left, and a column on the right.
        let (left_stack, rows, left_inner) = match *self.shape {
            [ref stack @ .., rows, inner] => (stack, Some(rows), Some(inner)),
            _ => (&[][..], None, self.shape.first().copied()),
        };
        let (right_stack, right_inner, columns) = match *other.shape {
            [ref stack @ .., inner, columns] => (stack, Some(inner), Some(columns)),
            _ => (&[][..], other.shape.first().copied(), None),
        };
        let reason = format_args!(
            "the shapes {:?} and {:?} have no matrix product",
            self.shape, other.shape
        );
        origin.require(left_inner.is_some() && left_inner == right_inner, reason)?;
        let [m, k, n] = [rows, left_inner, columns].map(|size| size.unwrap_or(1));
        let shape =
            |stack: &[usize]| Vec::from_iter(stack.iter().copied().chain(rows).chain(columns));

        // One constant matrix, on either side, is a linear map of the other side.
        if let Some(weights) = other.constant()
            && right_stack.is_empty()
        {
            Map::require_memory(n, k * n)?;
            let terms = |to| (0..k).map(move |from| (from, weights[from * n + to]));
            let map = Map::new(self.kind(), vec![k], (0..n).map(terms));
            let map = map.expect("no column repeats");
            return Ok(self.apply(origin, map, &shape(left_stack))?.weighted(other));
        }
        if let Some(weights) = self.constant()
            && left_stack.is_empty()
        {
            let products = within("products in a linear map", &[m, k, n], MAX_ELEMENTS)?;
            Map::require_memory(m * n, products)?;
            let terms =
                |to| (0..k).map(move |from| (from * n + to % n, weights[to / n * k + from]));
            let map = Map::new(self.kind(), vec![k * n], (0..m * n).map(terms));
            let map = map.expect("no column repeats");
            return Ok(other.apply(origin, map, &shape(right_stack))?.weighted(self));
        }

        // Otherwise both sides are broadcast to `[.., m, n, k]`, multiplied, and summed along `k`.
        let rank = right_stack.len();
        let transposed = other
            .reshape(&[right_stack, &[k, n]].concat())
            .permute(origin, &Vec::from_iter((0..rank).chain([rank + 1, rank])))?;
        let left = self.reshape(&[left_stack, &[m, 1, k]].concat());
        let right = transposed.reshape(&[right_stack, &[1, n, k]].concat());
        let products = Self::elementwise(origin, Op::Multiply, &[&left, &right])?;
        let rank = products.shape.len();
        Ok(products.sum(origin, rank - 1)?.reshape(&shape(&products.shape[..rank - 3])))
    }
}

impl<T: Number> Tensor<T> {
    /// Returns the matrix product, by NumPy's rules. It is far cheaper if one side is a constant.
    #[track_caller]
    pub fn matmul(&self, other: &Self) -> Self {
        self.trace(Operator::Linear, |origin, view| view.matmul(origin, other.view()?))
    }

    /// Multiplies the last axis by a sparse constant matrix. Element `i` of the result's last axis is the sum of
    /// `weight * self[position]` over each `(position, weight)` in `outputs[i]`.
    #[track_caller]
    pub fn sparse_matmul(&self, outputs: &[Vec<(usize, T)>]) -> Self {
        self.trace(Operator::Linear, |origin, view| {
            let last = view.shape.len().saturating_sub(1);
            let size = view.axis_len(origin, last)?;
            let shape = [&view.shape[..last], &[outputs.len()]].concat();
            let products = outputs.iter().map(Vec::len).sum();
            within("products in a linear map", &[products], MAX_ELEMENTS)?;
            Map::require_memory(outputs.len(), products)?;
            let terms = outputs
                .iter()
                .map(|terms| terms.iter().map(|&(at, weight)| (at, weight.to_word())));
            let fits =
                terms.clone().flatten().all(|(at, weight)| at < size && T::KIND.holds(weight));
            let map = fits.then(|| Map::new(T::KIND, vec![size], terms)).flatten();
            let reason = format_args!("a position is not below {size}, or a weight is not finite");
            origin.require(map.is_some(), reason)?;
            view.apply(origin, map.expect("it was checked"), &shape)
        })
    }

    /// Returns the sums along an axis, and removes that axis.
    #[track_caller]
    pub fn sum(&self, axis: usize) -> Self {
        let operator = if axis == 0 { Operator::SumRows } else { Operator::Linear };
        self.trace(operator, |origin, view| view.sum(origin, axis))
    }

    /// Returns the running sums along an axis: each position has the sum of itself and all before it.
    #[track_caller]
    pub fn cumulative_sum(&self, axis: usize) -> Self {
        self.trace(Operator::Linear, |origin, view| {
            let size = view.axis_len(origin, axis)?;
            within("products in a linear map", &[size, size.div_ceil(2)], MAX_ELEMENTS)?;
            view.gather(origin, axis, size, |position| 0..=position)
        })
    }

    /// Returns the greatest elements along an axis, and removes that axis.
    #[track_caller]
    pub fn maximum(&self, axis: usize) -> Self {
        self.trace::<T>(Operator::Max, |origin, view| view.reduce(origin, axis, &Op::Max))
            .or_by_counting(self.by_counting(axis, Rank::Last))
    }

    /// Returns the least elements along an axis, and removes that axis.
    #[track_caller]
    pub fn minimum(&self, axis: usize) -> Self {
        self.trace::<T>(Operator::Min, |origin, view| view.reduce(origin, axis, &Op::Min))
            .or_by_counting(self.by_counting(axis, Rank::Nth(0)))
    }

    /// Returns the sums of `count` segments of an axis. `segments` gives the segment of each position.
    #[track_caller]
    pub fn segment_sum(&self, axis: usize, segments: &[usize], count: usize) -> Self {
        self.trace(Operator::Linear, |origin, view| {
            let size = view.axis_len(origin, axis)?;
            let fits = segments.len() == size && segments.iter().all(|&segment| segment < count);
            let reason = format_args!("it needs {size} segment numbers, each below {count}");
            origin.require(fits, reason)?;
            let mut members = vec![Vec::new(); within("segments", &[count], MAX_ELEMENTS)?];
            for (position, &segment) in segments.iter().enumerate() {
                members[segment].push(position);
            }
            view.gather(origin, axis, count, |segment| members[segment].iter().copied())
        })
    }
}
