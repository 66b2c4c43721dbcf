//! Why training was refused, or stopped.

use backend_default::prelude::{DefaultError, EntropyError, RlweParameterError};
use runtime::prelude::LinkError;
use specification::backend::Failure;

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
    /// A label is of no class.
    #[error("the label of row {row} is {label}, and the classes are 0 to {}", classes - 1)]
    #[non_exhaustive]
    Label { row: usize, label: usize, classes: usize },
    /// The parties do not have the same number of examples.
    #[error(
        "there are {features} rows of features and {labels} labels: both need the same examples, in one order"
    )]
    #[non_exhaustive]
    Rows { features: u64, labels: u64 },
    /// The labels may be used no more.
    #[error("the privacy budget of epsilon {epsilon} is spent")]
    #[non_exhaustive]
    BudgetSpent { epsilon: f64 },
    /// The weights have grown past what can be computed with.
    #[error("the model has diverged: lower the learning rate")]
    Diverged,
    /// No parameters hold the sums.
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

pub(super) type Trained<T = ()> = Result<T, TrainingError>;

pub(super) fn require(holds: bool, otherwise: impl std::fmt::Display) -> Trained {
    holds.then_some(()).ok_or_else(|| TrainingError::Invalid(otherwise.to_string()))
}
