//! Calibration: finding the ranges of a model's values from a sample of rows.

use crate::error::{Outcome, require};
use crate::model::Model;
use crate::pipeline::{Part, needs_range};
use crate::ranges::{USABLE, centre_and_radius, input_range, range_of};
use crate::value::row_count;
use commons::interval::Interval;
use std::iter::{repeat_n, zip};
use std::sync::Arc;

/// The most numbers of a sample that are kept, unless those make too few rows.
const MOST_KEPT: usize = 1 << 23;
const FEWEST_KEPT_ROWS: usize = 1024;

/// How far the inputs' ranges go beyond the sample's.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Margin {
    /// They are the sample's own.
    None,
    /// They are a few times as wide, and have round ends.
    Narrow,
    /// A linear model's are also doubled, as far as its ring has bits to spare.
    Widest,
}

/// The ranges that a sample has shown.
#[derive(Clone, Default)]
pub(crate) struct Calibration {
    pub rows: usize,
    /// The range of each input, once it has had a value that needs one.
    pub inputs: Vec<Option<Interval>>,
    /// The rows themselves, in the batches that they came in, if the model has ranges inside.
    kept: Vec<Arc<[f64]>>,
    /// Only one row in two to this power is kept.
    halvings: u32,
}

/// Returns the least range that holds both an earlier range and some more values.
fn extend(range: Option<Interval>, values: impl IntoIterator<Item = f64>) -> Option<Interval> {
    range.into_iter().chain(range_of(values)).reduce(Interval::hull)
}

impl Calibration {
    /// Adds some rows to the ranges of the inputs.
    pub(crate) fn observe_inputs(&mut self, model: &Model, rows: &[f64]) -> Outcome {
        let width = model.input_len();
        let count = row_count(rows, width)?;
        let parts = model.parts();
        if parts.is_some() || !model.needs_ranges() {
            model.read_rows(rows)?;
        }
        self.inputs.resize(width, None);
        for (input, range) in self.inputs.iter_mut().enumerate().filter(|_| model.needs_ranges()) {
            let own = parts.map(|parts| Part::of_column(parts, input));
            let values = rows[input..]
                .iter()
                .step_by(width)
                .copied()
                .filter(|&value| needs_range(own, value));
            require(
                values.clone().all(|value| value.abs() <= USABLE.reals().1),
                "the sample has a value that is not a number within 1e100 of 0",
            )?;
            *range = extend(*range, values);
        }
        self.rows += count;
        Ok(())
    }

    /// Keeps the rows that were observed last. A large sample is thinned evenly, unless it is the whole table.
    pub(crate) fn keep(&mut self, rows: &[f64], width: usize, margin: Margin) {
        let first = self.rows - rows.len() / width;
        let is_kept = |&(index, _): &(usize, &[f64])| index.trailing_zeros() >= self.halvings;
        let batch = zip(first.., rows.chunks(width)).filter(is_kept).flat_map(|(_, row)| row);
        self.kept.push(batch.copied().collect());
        let most_rows = (MOST_KEPT / width).max(FEWEST_KEPT_ROWS);
        while margin != Margin::None && self.rows >> self.halvings > most_rows {
            self.kept =
                vec![self.kept_rows().chunks(width).step_by(2).flatten().copied().collect()];
            self.halvings += 1;
        }
    }

    /// Returns the rows that were kept, one after another.
    pub(crate) fn kept_rows(&self) -> Vec<f64> {
        self.kept.concat()
    }

    /// Returns the range of each input. The pixels of one channel of an image share theirs.
    pub(crate) fn input_ranges(&self, model: &Model, margin: Margin) -> Vec<Interval> {
        let hull = |channel: &[Option<Interval>]| {
            channel
                .iter()
                .flatten()
                .copied()
                .reduce(Interval::hull)
                .unwrap_or(Interval::Real(0.0, 0.0))
        };
        let samples = Vec::from_iter(self.inputs.chunks(model.channel_len()).map(hull));
        // Ranges that were all points would leave nothing to encrypt.
        let varies = samples.iter().any(|sample| centre_and_radius(*sample).1 > 0.0);
        let range =
            |sample| if margin == Margin::None && varies { sample } else { input_range(sample) };
        samples
            .into_iter()
            .flat_map(|sample| repeat_n(range(sample), model.channel_len()))
            .collect()
    }
}
