//! Why a job stopped.

use crate::store::StoreError;
use client::plan::explanation::size;
use client::prelude::{CircuitError, ProgramError};
use commons::file::FileError;

/// Why a [`Worker`](crate::prelude::Worker) could not be made, or could not finish.
#[derive(Clone, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says what its fields are")]
pub enum RuntimeError {
    /// A budget is below what one step needs.
    #[error(
        "the plan needs at least {} ({needed} bytes) of {memory} at once, and the budget is {}",
        size(*needed),
        size(*budget)
    )]
    Budget { memory: &'static str, needed: u64, budget: u64 },
    /// The keys do not all fit on the device at once. They would fit with `Runtime::keys_on_demand`.
    #[error(
        "with all its keys the plan needs {} ({needed} bytes) on the device, and the budget is {}: let \
         them be copied on demand",
        size(*needed),
        size(*budget)
    )]
    #[non_exhaustive]
    KeysDoNotFit { needed: u64, budget: u64 },
    /// A plan cannot be captured as a graph.
    #[error("it cannot be captured as a graph: {0}")]
    NotCapturable(&'static str),
    /// The store failed.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// A key could not be read.
    #[error(transparent)]
    File(#[from] FileError),
    /// The plan refused a key or its inputs, or its run failed.
    #[error(transparent)]
    Program(ProgramError),
}

commons::debug_as_message!(RuntimeError);

pub(crate) type Outcome<T = ()> = Result<T, RuntimeError>;

/// A file error stays one, even where it was met inside a run.
impl From<ProgramError> for RuntimeError {
    fn from(error: ProgramError) -> Self {
        let cause = match &error {
            ProgramError::At { cause, .. } => Some(&**cause),
            ProgramError::Circuit(cause) => Some(cause),
            _ => None,
        };
        match cause {
            Some(CircuitError::File(error)) => Self::File(error.clone()),
            _ => Self::Program(error),
        }
    }
}

impl From<CircuitError> for RuntimeError {
    fn from(error: CircuitError) -> Self {
        ProgramError::Circuit(error).into()
    }
}
