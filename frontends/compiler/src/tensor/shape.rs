//! Operations that only move elements.

use super::Tensor;
use super::view::{View, element_count};
use crate::graph::{Map, Op};
use client::error::program::{Outcome, within};
use client::plan::limits::MAX_ELEMENTS;
use client::prelude::{Number, Operator, Origin};
use std::iter::{repeat_n, zip};
use std::ops::Range;

/// Returns how far apart neighbouring elements are along each axis.
pub(super) fn strides(shape: &[usize]) -> Vec<usize> {
    (0..shape.len()).map(|axis| shape[axis + 1..].iter().product()).collect()
}

impl View {
    /// Picks the elements that lie `steps` apart along each axis of a shape. The first `kept` axes stay as they are.
    pub(super) fn gather_strided(
        &self,
        origin: &Origin,
        kept: usize,
        shape: &[usize],
        steps: &[usize],
    ) -> Outcome<Self> {
        let inner = &shape[kept..];
        let inner_strides = strides(inner);
        let source = |index: usize| {
            let position = |axis: usize| index / inner_strides[axis] % inner[axis];
            [(0..inner.len()).map(|axis| position(axis) * steps[kept + axis]).sum()]
        };
        let count = within("elements in a tensor", inner, MAX_ELEMENTS)?;
        let input_len = within("elements in a tensor", &self.shape[kept..], MAX_ELEMENTS)?;
        Map::require_memory(count, count)?;
        self.apply(origin, Map::sums(self.kind(), input_len, (0..count).map(source)), shape)
    }

    /// Gives an axis `count` positions, each the sum of the old positions that `sources` lists for it.
    pub(super) fn gather<S: IntoIterator<Item = usize>>(
        &self,
        origin: &Origin,
        axis: usize,
        count: usize,
        sources: impl Fn(usize) -> S,
    ) -> Outcome<Self> {
        let size = self.axis_len(origin, axis)?;
        let step = strides(&self.shape)[axis];
        let mut shape = self.shape.to_vec();
        shape[axis] = count;
        element_count(origin, &shape)?;
        within("elements in a tensor", &[size.max(count), step], MAX_ELEMENTS)?;
        let source_count: usize = (0..count).map(|at| sources(at).into_iter().count()).sum();
        Map::require_memory(count * step, source_count * step)?;
        let columns =
            |at: usize| sources(at / step).into_iter().map(move |from| from * step + at % step);
        let map = Map::sums(self.kind(), size * step, (0..count * step).map(columns));
        self.apply(origin, map, &shape)
    }

    pub(super) fn permute(&self, origin: &Origin, axes: &[usize]) -> Outcome<Self> {
        let rank = self.shape.len();
        let is_order = axes.len() == rank && (0..rank).all(|axis| axes.contains(&axis));
        origin.require(is_order, format_args!("{axes:?} is not an order of {rank} axes"))?;
        let reorder = |list: &[usize]| Vec::from_iter(axes.iter().map(|&axis| list[axis]));
        let shape = reorder(&self.shape);
        if axes.iter().filter(|&&axis| self.shape[axis] > 1).is_sorted() {
            return Ok(self.reshape(&shape));
        }
        let kept = zip(0.., axes).take_while(|(to, from)| to == *from).count();
        self.gather_strided(origin, kept, &shape, &reorder(&strides(&self.shape)))
    }

    fn concatenate(origin: &Origin, parts: &[&Self], axis: usize) -> Outcome<Self> {
        origin.require(!parts.is_empty(), "there is nothing to concatenate")?;
        let first = parts[0];
        first.axis_len(origin, axis)?;
        let mut shape = first.shape.to_vec();
        for part in parts {
            let fits = part.shape.len() == shape.len()
                && zip(&*part.shape, &shape).enumerate().all(|(at, (a, b))| at == axis || a == b);
            let reason =
                format_args!("{:?} and {:?} differ off axis {axis}", first.shape, part.shape);
            origin.require(fits, reason)?;
        }
        shape[axis] = parts.iter().map(|part| part.shape[axis]).sum();
        element_count(origin, &shape)?;
        let step = strides(&shape)[axis];
        within("elements in a tensor", &[shape[axis], step], MAX_ELEMENTS)?;
        let width = |part: &Self| part.shape[axis] * step;

        // The operands of a map are all encrypted or all clear, so each kind is placed among zeros.
        let mut placed = Vec::new();
        for encrypted in [true, false] {
            let is_own = |part: &Self| part.is_encrypted() == encrypted;
            let operands =
                Vec::from_iter(parts.iter().copied().filter(|part| is_own(part)).cloned());
            if operands.is_empty() {
                continue;
            }
            let widths = Vec::from_iter(operands.iter().map(width));
            Map::require_memory(shape[axis] * step, widths.iter().sum())?;
            let filled = parts.iter().flat_map(|part| repeat_n(is_own(part), width(part)));
            let one = first.kind().word(1);
            let mut terms = (0..).map(|column| (column, one));
            let outputs = filled.map(|is_filled| if is_filled { terms.next() } else { None });
            let map = Map::new(first.kind(), widths, outputs).expect("no column repeats");
            placed.push(Self::new(origin, Op::Linear(map.into()), operands, first.kind(), &shape)?);
        }
        match &placed[..] {
            [encrypted, clear] => Self::elementwise(origin, Op::Add, &[encrypted, clear]),
            only => Ok(only[0].clone()),
        }
    }
}

impl<T: Number> Tensor<T> {
    /// Returns the same elements in another shape, which costs nothing.
    #[track_caller]
    pub fn reshape(&self, shape: &[usize]) -> Self {
        self.trace(Operator::Linear, |origin, view| {
            let reason = format_args!("the shape {:?} cannot become {shape:?}", view.shape);
            origin.require(element_count(origin, shape)? == view.len(), reason)?;
            Ok(view.reshape(shape))
        })
    }

    /// Puts the axes in this order. `permute(&[1, 0])` transposes a matrix.
    #[track_caller]
    pub fn permute(&self, axes: &[usize]) -> Self {
        self.trace(Operator::Linear, |origin, view| view.permute(origin, axes))
    }

    /// Returns a range of positions along an axis.
    #[track_caller]
    pub fn slice(&self, axis: usize, positions: Range<usize>) -> Self {
        self.trace(Operator::Linear, |origin, view| {
            let size = view.axis_len(origin, axis)?;
            let reason = format_args!("{positions:?} is empty, or is not within 0..{size}");
            origin.require(!positions.is_empty() && positions.end <= size, reason)?;
            view.gather(origin, axis, positions.len(), |at| [positions.start + at])
        })
    }

    /// Returns the elements at the listed positions of an axis, in the order of the list. A position may be listed
    /// several times.
    #[track_caller]
    pub fn take(&self, axis: usize, positions: &[usize]) -> Self {
        self.trace(Operator::Linear, |origin, view| {
            let size = view.axis_len(origin, axis)?;
            let fits = positions.iter().all(|&at| at < size);
            origin.require(fits, format_args!("a position is not below {size}"))?;
            view.gather(origin, axis, positions.len(), |at| [positions[at]])
        })
    }

    /// Rotates the elements toward the start of an axis, as `slice::rotate_left` does, for any number of steps.
    #[track_caller]
    pub fn rotate_left(&self, axis: usize, steps: usize) -> Self {
        self.trace(Operator::Linear, |origin, view| {
            let size = view.axis_len(origin, axis)?;
            view.gather(origin, axis, size, |at| [(at + steps % size) % size])
        })
    }

    /// Rotates the elements toward the end of an axis.
    #[track_caller]
    pub fn rotate_right(&self, axis: usize, steps: usize) -> Self {
        self.rotate_left(axis, self.shape().get(axis).map_or(0, |size| size - steps % size))
    }

    /// Joins tensors end to end along an axis.
    #[track_caller]
    pub fn concatenate(parts: &[Self], axis: usize) -> Self {
        let origin = Origin::here(Operator::Linear);
        let views: Outcome<Vec<_>> = parts.iter().map(Self::view).collect();
        Self::of(views.and_then(|views| View::concatenate(&origin, &views, axis)))
    }
}
