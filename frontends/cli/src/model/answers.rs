//! What a reply says of each of its rows.

use pozzolan::prelude::{Prediction, Predictions};

/// What to do about a row that has failed the range check.
pub(super) const WIDER_SAMPLE: &str =
    "compile the model with a sample that has such rows, or with --proved";

/// Why a row can have no results, though its logits are right.
pub(super) const ILL_CONDITIONED: &str = "the model's last steps divide by nearly 0 there, or take its root, so its results could be off by more than the error";

/// What became of one row that was sent.
#[derive(Clone)]
pub enum Answer {
    /// It has results.
    Found {
        /// A prediction for each of the plan's columns.
        cells: Vec<Prediction>,
        /// Whether its label may differ from the clear model's.
        is_near_tie: bool,
    },
    /// No class led by enough, in a reply that has only labels.
    Undecided,
    /// It failed the range check.
    Outside,
    /// It shared a ciphertext with a row that did.
    Beside,
    /// The model's last steps magnify its error without bound.
    IllConditioned,
}

impl Answer {
    /// Returns the answer for each row of a reply.
    pub fn all(predictions: &Predictions) -> Vec<Self> {
        let answer = |(row, cells): (usize, &Vec<Prediction>)| {
            let is_in = |rows: &[usize]| rows.binary_search(&row).is_ok();
            if is_in(predictions.outside()) {
                Self::Outside
            } else if is_in(predictions.refused()) {
                Self::Beside
            } else if is_in(predictions.ill_conditioned()) {
                Self::IllConditioned
            } else if cells.is_empty() {
                Self::Undecided
            } else {
                Self::Found { cells: cells.clone(), is_near_tie: is_in(predictions.near_ties()) }
            }
        };
        predictions.iter().enumerate().map(answer).collect()
    }

    /// Gives `ask` the rows of a batch that only shared a ciphertext with one that failed the range check, until none is left.
    /// A server would learn of the failure from that, so it is only for whoever plays both parties.
    pub fn ask_again<E>(
        rows: &[f64],
        answers: &mut [Self],
        mut ask: impl FnMut(&[f64]) -> Result<Vec<Self>, E>,
    ) -> Result<(), E> {
        let width = rows.len() / answers.len();
        loop {
            let beside = Vec::from_iter(
                (0..answers.len()).filter(|&row| matches!(answers[row], Self::Beside)),
            );
            if beside.is_empty() {
                return Ok(());
            }
            let again = Vec::from_iter(
                beside.iter().flat_map(|row| &rows[row * width..][..width]).copied(),
            );
            // Each reply answers or names at least one row.
            for (row, answer) in std::iter::zip(beside, ask(&again)?) {
                answers[row] = answer;
            }
        }
    }

    /// Returns why the row is refused, if it is.
    pub fn cause(&self) -> Option<&'static str> {
        match self {
            Self::Found { .. } | Self::Undecided => None,
            Self::Outside => {
                Some("it leaves the ranges inside the model, which are from the sample")
            }
            Self::Beside => Some(
                "it shared a ciphertext with a row that left the ranges, and can be sent again without that one",
            ),
            Self::IllConditioned => Some(ILL_CONDITIONED),
        }
    }
}
