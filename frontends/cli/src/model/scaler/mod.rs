//! Checks a table's columns against the scaler that a model begins with.
//!
//! Distance alone proves little: honest tables have outliers, subgroups and heavy tails. A table is
//! refused only if a column is far from what its input was trained on, *and* the other columns
//! show where that input's values went. Each column is judged by its median.

use pozzolan::prelude::{InputScale, Model};
use std::iter::successors;

/// The most rows, and the most numbers, that the medians are taken from.
const MOST_ROWS: usize = 1024;
const MOST_NUMBERS: usize = 1 << 21;
/// From this many rows on, a median is no one row's outlier, and less evidence will do.
const MANY_ROWS: usize = 5;
/// A value fits an input if it is within this many spreads of its offset.
const NEAR: f64 = 3.0;
/// Beyond this many spreads, a median is no heavy tail.
const REMOTE: f64 = 1000.0;
/// How many times likelier a column must be for another input than for its own to claim it.
const ODDS: f64 = 10.0;
/// The most far columns that are looked into, which keeps the work linear.
const MOST_FAR: usize = 64;
/// The most claims that are followed from a far column to the input where it belongs.
const MOST_STEPS: usize = 4;

/// The first rows of a table.
pub(super) struct Observed<'a> {
    scales: &'a [InputScale],
    values: Vec<f64>,
}

/// A column that is not the input which it was taken for.
pub(super) struct Misplaced {
    pub input: usize,
    /// The column's median.
    pub value: f64,
}

/// Returns an input whose column in some rows is not the one that the model was trained on, if its scaler shows that.
pub fn misplaced_input(model: &Model, rows: &[f64]) -> Option<usize> {
    let mut observed = Observed::new(model.input_scales());
    observed.add(rows);
    Some(observed.misplaced()?.input)
}

impl<'a> Observed<'a> {
    /// Starts with no rows, for a model that has these scales, or none.
    pub(super) fn new(scales: &'a [InputScale]) -> Self {
        // A scaler that does not centre says nothing of where the values lie.
        let is_centred = scales.iter().any(|scale| scale.offset != 0.0);
        Self { scales: if is_centred { scales } else { &[] }, values: Vec::new() }
    }

    /// Takes in some rows, one after another, unless there are enough already.
    pub(super) fn add(&mut self, rows: &[f64]) {
        let width = self.scales.len();
        let most = width * (MOST_NUMBERS / width.max(1)).clamp(1, MOST_ROWS);
        self.values.extend(rows.iter().take(most - self.values.len()));
    }

    /// Finds a column that shows the table's order not to be the model's.
    pub(super) fn misplaced(&self) -> Option<Misplaced> {
        let rows = self.values.len().checked_div(self.scales.len()).filter(|&rows| rows > 0)?;
        let columns = Columns::new(self);
        let mut far =
            Vec::from_iter((0..self.scales.len()).filter(|&column| columns.is_far(column, rows)));
        far.sort_by(|&a, &b| columns.distance(b, b).total_cmp(&columns.distance(a, a)));
        far.truncate(MOST_FAR);
        if let Some(&input) = far.iter().find(|&&column| columns.is_pushed_along(column, rows)) {
            return Some(Misplaced { input, value: columns.medians[input] });
        }
        far.retain(|&input| columns.claimants(input).next().is_some());
        let are_enough = far.len() >= if rows >= MANY_ROWS { 2 } else { 3 };
        let input =
            far.into_iter().find(|&column| are_enough || columns.is_explained(column, rows))?;
        Some(Misplaced { input, value: columns.medians[input] })
    }
}

/// The median of each column, beside the scale of the input that it was taken for.
struct Columns<'a> {
    scales: &'a [InputScale],
    medians: Vec<f64>,
}

impl<'a> Columns<'a> {
    fn new(observed: &Observed<'a>) -> Self {
        let width = observed.scales.len();
        let mut medians = Vec::with_capacity(width);
        for column in 0..width {
            let mut values =
                Vec::from_iter(observed.values[column..].iter().step_by(width).copied());
            values.retain(|value| value.is_finite());
            values.sort_by(f64::total_cmp);
            // Of the two in the middle, the one that fits better gets the benefit of the doubt.
            let offset = observed.scales[column].offset;
            if values.is_empty() {
                values.push(offset);
            }
            let lower = values[(values.len() - 1) / 2];
            let upper = values[values.len() / 2];
            medians.push(if (lower - offset).abs() < (upper - offset).abs() {
                lower
            } else {
                upper
            });
        }
        Self { scales: observed.scales, medians }
    }

    /// Returns how many of an input's spreads a column is from that input's offset.
    fn distance(&self, column: usize, input: usize) -> f64 {
        let scale = self.scales[input];
        (self.medians[column] - scale.offset).abs() / scale.spread
    }

    /// Says whether the median of this many rows is further from its input than chance would put it.
    fn is_far(&self, column: usize, rows: usize) -> bool {
        let scale = self.scales[column];
        let may_be_sparse = scale.offset.abs() < scale.spread;
        let spreads = match rows {
            // A 1 in the column of a rare category is any number of deviations from its mean.
            _ if may_be_sparse && self.medians[column] == 1.0 => return false,
            MANY_ROWS.. => 5.0,
            _ if may_be_sparse => 50.0,
            _ => 8.0,
        };
        self.distance(column, column) > spreads
    }

    fn fits(&self, column: usize, input: usize) -> bool {
        self.scales[input].spread.is_finite() && self.distance(column, input) <= NEAR
    }

    /// Returns the density of a column's median as a value of an input, up to a constant. It is Cauchy's,
    /// whose heavy tails forgive a scale that is only roughly right.
    fn likelihood(&self, column: usize, input: usize) -> f64 {
        1.0 / (self.scales[input].spread * (1.0 + self.distance(column, input).powi(2)))
    }

    /// Says whether a column suits another input far better than its own.
    fn claims(&self, column: usize, input: usize) -> bool {
        // A sparse column is mostly 0, however wide its spread.
        let is_usual_zero = self.medians[column] == 0.0 && self.fits(column, column);
        self.scales[column].spread.is_finite()
            && self.fits(column, input)
            && !is_usual_zero
            && self.likelihood(column, input) >= ODDS * self.likelihood(column, column)
    }

    fn claimants(&self, input: usize) -> impl Iterator<Item = usize> {
        (0..self.medians.len()).filter(move |&column| self.claims(column, input))
    }

    fn best_claimant(&self, input: usize) -> Option<usize> {
        let odds = |column| self.likelihood(column, input) / self.likelihood(column, column);
        self.claimants(input).max_by(|&a, &b| odds(a).total_cmp(&odds(b)))
    }

    /// Says whether a value would be odd for its own input even in a single row. A small one is not, if
    /// the input's values reach down to 0.
    fn is_odd(&self, column: usize) -> bool {
        let InputScale { offset, spread, .. } = self.scales[column];
        let is_tiny = offset.abs() >= spread && self.medians[column].abs() < offset.abs() / 8.0;
        is_tiny || !self.fits(column, column)
    }

    /// Says whether a far column belongs to the input before its own, as it does behind an id. The
    /// input's own values may then be missing from the table, so that no column claims it.
    fn is_pushed_along(&self, far: usize, rows: usize) -> bool {
        let claims_previous = |column: usize| column > 0 && self.claims(column, column - 1);
        claims_previous(far)
            && (self.distance(far, far) > REMOTE
                || rows >= MANY_ROWS && far >= 2 && (1..far).all(claims_previous))
    }

    /// Says whether a swap, a shift or a cycle accounts for a far column.
    fn is_explained(&self, far: usize, rows: usize) -> bool {
        // A column that is no input, such as an id, pushes the right one along.
        let accounts_for_both = |other: usize| self.fits(far, other) || other == far + 1;
        let mut others = self.claimants(far).filter(|&other| accounts_for_both(other));
        if rows < MANY_ROWS {
            return others.any(|other| self.is_odd(other));
        }
        let cycle = successors(self.best_claimant(far), |&vacated| self.best_claimant(vacated));
        others.next().is_some() || cycle.take(MOST_STEPS).any(|vacated| self.fits(far, vacated))
    }
}

#[cfg(test)]
mod tests;
