//! What a model gives for each row.

use client::plan::flags::Verdict;
use std::fmt;
use std::ops::Deref;

/// One element of a model's outputs.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Prediction {
    /// A score or a probability.
    Real(f64),
    /// A label or a position.
    Integer(i64),
    /// A label.
    Text(String),
}

impl fmt::Display for Prediction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Real(real) => fmt::Display::fmt(real, f),
            Self::Integer(integer) => fmt::Display::fmt(integer, f),
            Self::Text(text) => f.write_str(text),
        }
    }
}

/// The decrypted predictions of a reply.
///
/// This type dereferences to a slice of rows. Each row has a [`Prediction`] for each of the plan's
/// [columns](crate::prelude::ModelClientPlan::columns), or is empty if it has no result. The methods list rows by their
/// index, from 0.
#[derive(Clone, Debug, PartialEq)]
pub struct Predictions {
    pub(crate) rows: Vec<Vec<Prediction>>,
    pub(crate) near_ties: Vec<usize>,
    pub(crate) verdict: Verdict,
    pub(crate) ill_conditioned: Vec<usize>,
}

impl Predictions {
    /// Returns rows that no step has refused.
    pub(crate) fn new(rows: Vec<Vec<Prediction>>, near_ties: Vec<usize>) -> Self {
        Self { rows, near_ties, verdict: Verdict::default(), ill_conditioned: Vec::new() }
    }

    /// Adds the rows of a later batch.
    pub(crate) fn append(&mut self, later: Self) {
        let offset = self.rows.len();
        let shifted = |rows: Vec<usize>| rows.into_iter().map(move |row| offset + row);
        self.near_ties.extend(shifted(later.near_ties));
        self.verdict.outside.extend(shifted(later.verdict.outside));
        self.verdict.refused.extend(shifted(later.verdict.refused));
        self.ill_conditioned.extend(shifted(later.ill_conditioned));
        self.rows.extend(later.rows);
    }

    /// Returns the rows that are empty because no class led by enough. Only a plan that was compiled with
    /// [`label_only`](crate::prelude::ModelCompiler::label_only) has such rows.
    pub fn undecided(&self) -> Vec<usize> {
        let has_cause = |row: &usize| {
            self.refused().binary_search(row).is_ok()
                || self.ill_conditioned.binary_search(row).is_ok()
        };
        (0..self.rows.len()).filter(|row| self.rows[*row].is_empty() && !has_cause(row)).collect()
    }

    /// Returns the rows that are empty because no bound on their error holds. For such a row, the model's last steps
    /// divide by a number near 0, or take the root of one.
    pub fn ill_conditioned(&self) -> &[usize] {
        &self.ill_conditioned
    }

    /// Returns the rows that are known to have failed the range check.
    pub fn outside(&self) -> &[usize] {
        &self.verdict.outside
    }

    /// Returns the rows that are empty because of the range check. These are the rows that are [outside](Self::outside)
    /// the ranges, and those that shared a ciphertext with such a row. A row that only shared a ciphertext may be sent
    /// again.
    pub fn refused(&self) -> &[usize] {
        &self.verdict.refused
    }

    /// Returns the rows whose two best scores are within twice the error of each other. Only these rows can have
    /// another label than the clear model gives.
    pub fn near_ties(&self) -> &[usize] {
        &self.near_ties
    }
}

impl Deref for Predictions {
    type Target = [Vec<Prediction>];

    fn deref(&self) -> &Self::Target {
        &self.rows
    }
}

impl From<Predictions> for Vec<Vec<Prediction>> {
    fn from(predictions: Predictions) -> Self {
        predictions.rows
    }
}
