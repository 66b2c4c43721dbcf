//! Why training was refused, or stopped.

use backend_default::prelude::{DefaultError, EntropyError, FileError, RlweParameterError};
use multiparty::prelude::LinkError;
use specification::backend::Failure;
use std::fmt::Display;
use std::path::PathBuf;

/// Why training was refused, or stopped. Rows and columns count from 0.
#[derive(thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says what its fields are")]
pub enum TrainingError {
    /// A setting, a layer or the size of the data is unusable.
    #[error("{0}")]
    Invalid(String),
    /// A feature is unusable.
    #[error("feature {column} of row {row} is {value}, and must be {needed}")]
    #[non_exhaustive]
    Feature { row: usize, column: usize, value: f64, needed: String },
    /// A label is not below the number of classes.
    #[error("the label of row {row} is {label}, and the classes are 0 to {}", classes - 1)]
    #[non_exhaustive]
    Label { row: usize, label: usize, classes: usize },
    /// The parties do not have the same number of examples.
    #[error(
        "there are {features} rows of features and {labels} labels: both need the same examples, in one order"
    )]
    #[non_exhaustive]
    Rows { features: u64, labels: u64 },
    /// The parties' ids are not equal. The column is this party's, if this party knows which is at fault.
    #[error(
        "the two parties' ids{} differ, so their rows are not the same people in the same order",
        in_column(column)
    )]
    #[non_exhaustive]
    IdsDiffer { column: Option<String> },
    /// Only one party has ids, and that party requires them to be compared.
    #[error("one party requires the rows' ids to be compared, and the other has none")]
    IdsMissing,
    /// A feature is the label holder's ids. Only the party with the features knows the column.
    #[error("the ids{} would be trained on as a feature", in_column(column))]
    #[non_exhaustive]
    IdsAsFeature { column: Option<String> },
    /// The privacy budget is spent, so the labels cannot be used again.
    #[error("the privacy budget of epsilon {epsilon} is spent, by all the trainings that share it")]
    #[non_exhaustive]
    BudgetSpent { epsilon: f64 },
    /// A ledger is damaged, or cannot be read or written. No label is used without it.
    #[error("the privacy ledger {} cannot be used: {cause}", path.display())]
    #[non_exhaustive]
    Ledger { path: PathBuf, cause: FileError },
    /// Another training has a ledger open.
    #[error("the privacy ledger {} is in use by another training", .0.display())]
    LedgerInUse(PathBuf),
    /// There is no folder in which to keep a party's usual ledger.
    #[error(
        "a privacy ledger can be written neither beside the identity nor in the user's state folder"
    )]
    NoLedger,
    /// The weights have grown past what can be computed with.
    #[error("the model has diverged: lower the learning rate")]
    Diverged,
    /// No encryption parameters can hold the sums of the gradients.
    #[error("{0}: allow a larger epsilon, or take fewer epochs or smaller batches")]
    Parameters(#[from] RlweParameterError),
    /// A key or a ciphertext was refused, or there was no memory or randomness for one.
    #[error("the encrypted sum failed: {0}")]
    Encryption(String),
    /// The parties could not meet or talk.
    #[error(transparent)]
    Link(#[from] LinkError),
}

commons::debug_as_message!(TrainingError);

/// Returns the words that name a column in a message, if the column is known.
fn in_column(column: &Option<String>) -> String {
    column.as_ref().map_or(String::new(), |name| format!(" in {name:?}"))
}

#[doc(hidden)]
impl From<Failure<DefaultError>> for TrainingError {
    fn from(failure: Failure<DefaultError>) -> Self {
        Self::Encryption(failure.to_string())
    }
}

impl From<EntropyError> for TrainingError {
    fn from(error: EntropyError) -> Self {
        Self::Encryption(error.to_string())
    }
}

pub(crate) type TrainingResult<T = ()> = Result<T, TrainingError>;

/// Refuses with [`TrainingError::Invalid`] unless a condition holds.
pub(crate) fn require(holds: bool, otherwise: impl Display) -> TrainingResult {
    if holds { Ok(()) } else { Err(TrainingError::Invalid(otherwise.to_string())) }
}
