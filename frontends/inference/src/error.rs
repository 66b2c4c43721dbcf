//! Why a model is refused.

use client::prelude::ProgramError;

/// Why a model could not be read, compiled or run.
#[derive(thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says what its fields are")]
pub enum ModelError {
    /// The model's file cannot be read.
    #[error("{}: {source}", path.display())]
    #[non_exhaustive]
    Io { path: std::path::PathBuf, source: std::io::Error },
    /// The model's file is larger than the limit.
    #[error("the model's files have more than {limit} bytes, which is the limit")]
    #[non_exhaustive]
    TooLarge { limit: u64 },
    /// The model as a whole exceeds one of the importer's limits.
    #[error("the model has more than {limit} {what}, which is the limit")]
    #[non_exhaustive]
    Limit { what: &'static str, limit: usize },
    /// The bytes are not a whole ONNX file.
    #[error("it is not a whole ONNX file: {0}")]
    Malformed(String),
    /// The model has operators that cannot be imported.
    #[error("the model has operators that are not supported: {}", .0.join(", "))]
    Unsupported(Vec<String>),
    /// The model's graph or an argument is invalid, or cannot be imported.
    #[error("{0}")]
    Invalid(String),
    /// One node of the graph is invalid, or cannot be imported.
    #[error("the {operator} that gives {output:?}: {reason}")]
    #[non_exhaustive]
    Node { operator: String, output: String, reason: String },
    /// No plan can stay within the error that was asked for.
    #[error("no plan keeps the model within {error} over these ranges: {reason}")]
    #[non_exhaustive]
    NoPlan { error: f64, reason: String },
    /// A value is outside its input's range. Rows and inputs count from 0.
    #[error(
        "input {input} of row {row} is {value}, outside the plan's range of {min} to {max} (both count from 0)"
    )]
    #[non_exhaustive]
    OutsideRange { row: usize, input: usize, value: f64, min: f64, max: f64 },
    /// Under each allowed contract, the plan is out of reach or too slow to be worth running.
    #[error(
        "keeping the model within {error} would take about {hours:.0} hours of one core for each batch"
    )]
    #[non_exhaustive]
    Unaffordable { error: f64, hours: f64 },
    /// Some rows of a batch failed the range check. The rows that shared their ciphertexts have no results either. Rows
    /// count from 0.
    #[error(
        "rows {outside:?} of this batch (from 0) left the ranges inside the model, so {refused} rows have no results: \
         send the others again without them, or compile the model with a sample that has such rows"
    )]
    #[non_exhaustive]
    FailedCheck { outside: Vec<usize>, refused: usize },
    /// For some rows of a batch, the model's last steps magnify any error without bound. Rows count from 0.
    #[error(
        "the model divides by nearly 0, or takes its root, for rows {rows:?} of this batch (from 0), so their results could be \
         off by more than the plan's error: leave those rows out"
    )]
    #[non_exhaustive]
    IllConditioned { rows: Vec<usize> },
    /// A value is not an integer, and the model takes only integers. Rows and inputs count from 0.
    #[error(
        "input {input} of row {row} is {value}, and the model takes integers (both count from 0)"
    )]
    #[non_exhaustive]
    Fraction { row: usize, input: usize, value: f64 },
    /// A value is missing, and the model cannot handle a missing value there. Rows and inputs count from 0.
    #[error("input {input} of row {row} is missing, and the model needs it (both count from 0)")]
    #[non_exhaustive]
    Missing { row: usize, input: usize },
    /// A value is none of the categories that the model knows. Rows and inputs count from 0.
    #[error("input {input} of row {row} is none of the model's categories (both count from 0)")]
    #[non_exhaustive]
    UnknownCategory { row: usize, input: usize },
    /// A key or a batch was refused.
    #[error(transparent)]
    Program(ProgramError),
}

commons::debug_as_message!(ModelError);

impl From<ProgramError> for ModelError {
    fn from(error: ProgramError) -> Self {
        // The line of code would be the importer's, and not the user's.
        Self::Invalid(match error {
            ProgramError::Operands { reason, .. } => reason,
            ProgramError::Overflow { .. } => "a value is not finite".into(),
            other => other.to_string(),
        })
    }
}

pub(crate) type Outcome<T = ()> = Result<T, ModelError>;

pub(crate) fn invalid(reason: impl ToString) -> ModelError {
    ModelError::Invalid(reason.to_string())
}

pub(crate) fn malformed(reason: impl ToString) -> ModelError {
    ModelError::Malformed(reason.to_string())
}

/// Refuses a model unless something holds.
pub(crate) fn require(holds: bool, otherwise: impl std::fmt::Display) -> Outcome {
    if holds { Ok(()) } else { Err(invalid(otherwise)) }
}
