//! Sparse matrices of constants, in compressed sparse row (CSR) form.

use crate::memory::require_memory;
use client::error::program::Outcome;
use client::plan::number::ElementType;
use commons::interval::Interval;
use std::hash::{Hash, Hasher};

/// A linear map. Each output is a weighted sum of columns, which are the elements of each operand in turn.
#[derive(PartialEq, Eq)]
pub struct Map {
    /// How many columns each operand has.
    pub widths: Vec<usize>,
    /// The first column of each operand.
    firsts: Vec<usize>,
    /// Where each output's weights end.
    ends: Vec<u32>,
    /// The weights of each output in turn, in ascending order of column. None is 0.
    weights: Vec<u64>,
    /// The column of each weight, unless every output has every column.
    columns: Option<Vec<u32>>,
}

/// A hash reads about this many of a map's terms.
const HASHED_TERMS: usize = 256;

impl Hash for Map {
    /// Hashes an even sample of the terms, since every pass hashes every map, and one may have millions.
    fn hash<H: Hasher>(&self, state: &mut H) {
        (&self.widths, self.ends.len(), self.weights.len()).hash(state);
        for index in (0..self.weights.len()).step_by((self.weights.len() / HASHED_TERMS) | 1) {
            (self.weights[index], self.columns.as_ref().map(|columns| columns[index])).hash(state);
        }
    }
}

/// One product in the sum that makes an output.
#[derive(Clone, Copy)]
pub(crate) struct Term {
    /// The index of the operand.
    pub operand: usize,
    /// The element of that operand.
    pub element: usize,
    pub weight: u64,
}

/// Returns a weight as a real, with no call if it is one.
fn real(kind: ElementType, weight: u64) -> f64 {
    if kind == ElementType::Real { f64::from_bits(weight) } else { kind.real(weight) }
}

impl Map {
    /// Refuses to go on unless there is memory for a map with so many outputs and terms.
    pub(crate) fn require_memory(outputs: usize, terms: usize) -> Outcome {
        require_memory(
            outputs * size_of::<u32>() + terms * (size_of::<u32>() + size_of::<u64>()),
            1,
        )
    }

    /// Makes a map from the columns and weights of each output, in any order. It returns `None` if the weights of
    /// one column overflow when they are added.
    pub(crate) fn new<Row: IntoIterator<Item = (usize, u64)>>(
        kind: ElementType,
        widths: Vec<usize>,
        outputs: impl IntoIterator<Item = Row>,
    ) -> Option<Self> {
        let firsts = Self::first_columns(&widths);
        let column_count: usize = widths.iter().sum();
        let mut map = Self { widths, firsts, ends: Vec::new(), weights: Vec::new(), columns: None };
        let mut row_columns = Vec::new();
        let one = kind.word(1);
        let mut row = Vec::new();
        for terms in outputs {
            row.extend(terms);
            row.sort_by_key(|&(column, _)| column);
            for same in row.chunk_by(|left, right| left.0 == right.0) {
                let weight = match (kind, same) {
                    (ElementType::Real, &[(_, weight)]) if f64::from_bits(weight).is_finite() => {
                        weight
                    }
                    _ => kind.dot(same.iter().map(|&(_, weight)| (weight, one)))?,
                };
                if real(kind, weight) != 0.0 {
                    row_columns.push(u32::try_from(same[0].0).ok()?);
                    map.weights.push(weight);
                }
            }
            if map.columns.is_some() || row_columns.len() < column_count {
                let full_rows = || map.ends.iter().flat_map(|_| 0..column_count as u32).collect();
                map.columns.get_or_insert_with(full_rows).extend(&row_columns);
            }
            row_columns.clear();
            row.clear();
            map.ends.push(map.weights.len().try_into().ok()?);
        }
        map.ends.shrink_to_fit();
        map.weights.shrink_to_fit();
        map.columns.iter_mut().for_each(Vec::shrink_to_fit);
        Some(map)
    }

    /// Returns the first column of each operand, for operands of these widths.
    pub(crate) fn first_columns(widths: &[usize]) -> Vec<usize> {
        let mut firsts = Vec::with_capacity(widths.len());
        let mut end = 0;
        for width in widths {
            firsts.push(end);
            end += width;
        }
        firsts
    }

    /// Makes a map in which each output is the plain sum of some columns of one operand, all different.
    pub(crate) fn sums<Row: IntoIterator<Item = usize>>(
        kind: ElementType,
        width: usize,
        outputs: impl IntoIterator<Item = Row>,
    ) -> Self {
        let terms = |columns: Row| columns.into_iter().map(|column| (column, kind.word(1)));
        Self::new(kind, vec![width], outputs.into_iter().map(terms)).expect("no column repeats")
    }

    /// Returns whether the map only puts its operands end to end.
    pub(crate) fn is_concatenation(&self, kind: ElementType) -> bool {
        self.output_count() == self.widths.iter().sum()
            && (0..self.output_count())
                .all(|output| self.copied_column(kind, output) == Some(output))
    }

    pub(crate) fn output_count(&self) -> usize {
        self.ends.len()
    }

    /// Returns the number of outputs and terms, which is the work of applying the map once.
    pub(crate) fn size(&self) -> usize {
        self.ends.len() + self.weights.len()
    }

    /// Returns the work of making so many outputs, as the map repeats.
    pub(crate) fn size_for(&self, outputs: usize) -> usize {
        outputs / self.output_count() * self.size()
    }

    /// Returns the columns of an output, with their weights.
    pub(crate) fn row(&self, output: usize) -> impl ExactSizeIterator<Item = (usize, u64)> {
        let start = output.checked_sub(1).map_or(0, |before| self.ends[before]) as usize;
        let column = move |index: usize| {
            self.columns.as_ref().map_or(index - start, |columns| columns[index] as usize)
        };
        (start..self.ends[output] as usize).map(move |index| (column(index), self.weights[index]))
    }

    /// Returns the column that an output is a plain copy of, if there is one.
    pub(crate) fn copied_column(&self, kind: ElementType, output: usize) -> Option<usize> {
        let mut row = self.row(output);
        let (column, weight) = row.next()?;
        (row.len() == 0 && weight == kind.word(1)).then_some(column)
    }

    /// Returns the terms of an output, as the map repeats over longer operands.
    pub(crate) fn terms(&self, output: usize) -> impl Iterator<Item = Term> {
        let run = output / self.output_count();
        let mut operand = 0;
        self.row(output % self.output_count()).map(move |(column, weight)| {
            if column >= self.firsts[operand] + self.widths[operand] {
                operand = self.firsts.partition_point(|&first| first <= column) - 1;
            }
            Term {
                operand,
                element: run * self.widths[operand] + column - self.firsts[operand],
                weight,
            }
        })
    }

    /// Returns a map of reals with each weight times `factor(output, column)`, unless one vanishes or overflows.
    pub(crate) fn scaled(&self, factor: impl Fn(usize, usize) -> f64) -> Option<Self> {
        let mut weights = Vec::with_capacity(self.weights.len());
        for output in 0..self.output_count() {
            let scale =
                |(column, weight)| (f64::from_bits(weight) * factor(output, column)).to_bits();
            weights.extend(self.row(output).map(scale));
        }
        let is_usable = weights.iter().all(|&weight| f64::from_bits(weight).is_normal());
        is_usable.then(|| Self {
            widths: self.widths.clone(),
            firsts: self.firsts.clone(),
            ends: self.ends.clone(),
            weights,
            columns: self.columns.clone(),
        })
    }

    /// Returns the range of an output of reals, given the two ends of each column's, unless it overflows.
    pub(crate) fn real_range(&self, output: usize, columns: &[(f64, f64)]) -> Option<Interval> {
        let mut min = 0.0;
        let mut max = 0.0;
        for (column, weight) in self.row(output) {
            let weight = f64::from_bits(weight);
            let low = weight * columns[column].0;
            let high = weight * columns[column].1;
            min += if low < high { low } else { high };
            max += if low > high { low } else { high };
        }
        (min.is_finite() && max.is_finite()).then_some(Interval::Real(min, max))
    }

    /// Returns the most that the map magnifies an error by, which is its infinity norm.
    pub(crate) fn gain(&self, kind: ElementType) -> f64 {
        let sum = |output| self.row(output).map(|(_, weight)| real(kind, weight).abs()).sum();
        (0..self.output_count()).map(sum).fold(0.0, f64::max)
    }
}
