//! Refusals and failures, and the places in a user's code that they name.

use crate::error::circuit::CircuitError;
use crate::error::placement::PlacementError;
use crate::origin::Origin;
use crate::scheme::Scheme;
use crate::units::size;
use backend_default::prelude::RlweParameterError;
use commons::file::FileError;
use specification::prelude::{Fingerprint, RlweError};
use std::fmt;
use std::path::PathBuf;

/// Why a program was refused, or failed.
#[derive(Clone, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says what its fields are")]
pub enum ProgramError {
    /// An operation's shapes or arguments do not fit together.
    #[error("{origin} is invalid: {reason}")]
    Operands { origin: Origin, reason: String },
    /// A size exceeds one of the library's limits.
    #[error("there would be {size} {what}, and the limit is {limit}: split the computation")]
    TooLarge { what: &'static str, size: u128, limit: usize },
    /// The next step of tracing, planning or computing in the clear would not fit in memory.
    #[error(
        "it needs {} more memory, and this process may take only {} more: allow it more, or split the \
         computation",
        size(*needed),
        size(*available)
    )]
    OutOfMemory { needed: u64, available: u64 },
    /// An exact integer could pass 64 bits, or a real could be infinite.
    #[error("{origin} could reach {range}, past what its type holds: declare narrower ranges")]
    Overflow { origin: Origin, range: String },
    /// An operand's range includes values for which the operation is undefined.
    #[error(
        "{origin} has no result at {at}, and its operand could be anywhere in {range}: declare a narrower range"
    )]
    Domain { origin: Origin, at: String, range: String },
    /// A value is not in the range that was declared for it.
    #[error("{name} at {position:?} is {value}, outside its declared range {range}")]
    OutsideRange { name: String, position: Vec<usize>, value: String, range: String },
    /// No input, output or party has this name.
    #[error("there are no values named {name:?}: the names are {known:?}")]
    Missing { name: String, known: Vec<String> },
    /// An element has no value, where one is needed.
    #[error(
        "element {index} of {name:?} is missing: only a nullable column takes that, and only \
         `get_nullable` reads it"
    )]
    MissingElement { name: String, index: usize },
    /// A table has more rows than its plan, or none, or fewer than a plan that needs them all.
    #[error(
        "the table has {found} rows, and its plan is for {}{planned}",
        if *is_exact { "exactly " } else { "1 to " }
    )]
    RowCount { found: usize, planned: usize, is_exact: bool },
    /// An encrypted divisor was 0.
    #[error("the divisor at {place} is 0, so there is no result")]
    DivisionByZero { place: String },
    /// A program on a table does something with its rows that cannot be done block by block.
    #[error("{origin} cannot run on the rows of a table, since {reason}")]
    NotOnRows { origin: Origin, reason: &'static str },
    /// The given values have a name that is not an input of the plan.
    #[error("the plan has no input named {name:?}: its inputs are {known:?}")]
    UnknownInput { name: String, known: Vec<String> },
    /// The given values have the wrong type or length.
    #[error("{name:?} has {found}, but must have {expected}")]
    Mismatch { name: String, expected: String, found: String },
    /// A program or a setting is invalid.
    #[error("{0}")]
    Invalid(String),
    /// No one scheme has all of a program's operations.
    #[error(
        "no single scheme can do both {first}, which needs {first_needs}, and {second}, which needs \
         {second_needs}: split the program, or give both the same type"
    )]
    Conflict { first: Origin, first_needs: Scheme, second: Origin, second_needs: Scheme },
    /// The scheme that was asked for, or the backend, lacks an operation.
    #[error("{origin} cannot run on {scheme}")]
    Unsupported { origin: Origin, scheme: Scheme },
    /// The error bound of an output is larger than the error that was asked for.
    #[error(
        "the error of {name:?} could reach {reached:.2e}, and {requested:.2e} was asked for: allow \
         more with `Planner::error`. For a smaller error, declare narrower ranges, or use integers, \
         which are exact"
    )]
    ErrorOutOfReach { name: String, requested: f64, reached: f64 },
    /// The outputs need one operation to be more precise than it can be.
    #[error(
        "{origin} needs a precision that is out of reach: allow the outputs a larger error, or declare \
         narrower ranges"
    )]
    PrecisionOutOfReach { origin: Origin },
    /// The parameters that were given leave an integer output no room for the server's flood.
    #[error(
        "hiding the noise of {origin} needs {missing_bits:.0} more bits than the parameters have: leave \
         the parameters to the planner, or call `public_program` if the key's owner may know the program"
    )]
    NoRoomToFlood { origin: Origin, missing_bits: f64 },
    /// No valid RLWE parameters meet the request.
    #[error(transparent)]
    Parameters(#[from] RlweParameterError),
    /// One operation was refused, or failed.
    #[error("{origin}: {cause}")]
    At { origin: Origin, cause: Box<CircuitError> },
    /// A key or some values were made for another plan.
    #[error("it was made for plan {found}, but plan {expected} is in use")]
    PlanMismatch { expected: Fingerprint, found: Fingerprint },
    /// A masked output (`Planner::discreet`) shows that a value left the range that was assumed for it.
    #[error(
        "{name:?} has slots that no run within its ranges gives, so none of it is right: a value left a \
         range that was assumed for it"
    )]
    BlownUp { name: String },
    /// A key has decrypted as many reals as its [budget](crate::prelude::Explanation::reply_budget) allows.
    #[error(
        "this takes {needed} values of the key's budget, which has {left} left: make a new key, and \
         encrypt the query with that"
    )]
    BudgetSpent { needed: u64, left: u64 },
    /// The record of a key's budget cannot be read or written.
    #[error("the record of the key's budget, {}, cannot be used: {cause}", path.display())]
    Ledger { path: PathBuf, cause: FileError },
    /// A program is not fully placed, or would show a party what is not its own.
    #[error(transparent)]
    Placement(#[from] PlacementError),
    /// The run was cancelled.
    #[error("the run was cancelled")]
    Cancelled,
    /// A key or a file was refused, or an engine failed.
    #[error(transparent)]
    Circuit(#[from] CircuitError),
}

commons::debug_as_message!(ProgramError);

impl ProgramError {
    /// Returns the backend's own error, if the device failed and nothing was wrong with the plan or its inputs.
    #[doc(hidden)]
    pub fn engine_failure(&self) -> Option<&(dyn std::error::Error + 'static)> {
        let cause = match self {
            Self::At { cause, .. } => cause,
            Self::Circuit(cause) => cause,
            _ => return None,
        };
        if let CircuitError::Engine(error) = cause { Some(&**error) } else { None }
    }
}

impl From<RlweError> for ProgramError {
    fn from(error: RlweError) -> Self {
        Self::Circuit(error.into())
    }
}

impl From<FileError> for ProgramError {
    fn from(error: FileError) -> Self {
        Self::Circuit(error.into())
    }
}

/// A result that may be a [`ProgramError`].
pub type Outcome<T = ()> = Result<T, ProgramError>;

#[doc(hidden)]
impl Origin {
    /// Returns an error that names this operation as the place of `cause`.
    pub fn blame(&self, cause: CircuitError) -> ProgramError {
        ProgramError::At { origin: self.clone(), cause: cause.into() }
    }

    /// Refuses this operation's operands unless a condition holds.
    pub fn require(&self, holds: bool, otherwise: impl fmt::Display) -> Outcome {
        if holds {
            return Ok(());
        }
        Err(ProgramError::Operands { origin: self.clone(), reason: otherwise.to_string() })
    }
}

/// Refuses a program, a setting or an entity unless a condition holds.
pub fn require(holds: bool, otherwise: impl fmt::Display) -> Outcome {
    if holds { Ok(()) } else { Err(ProgramError::Invalid(otherwise.to_string())) }
}

/// Returns the product of some sizes, or refuses it if it passes a limit.
pub fn within(what: &'static str, sizes: &[usize], limit: usize) -> Outcome<usize> {
    let size = sizes.iter().fold(1_u128, |size, &factor| size.saturating_mul(factor as u128));
    if size > limit as u128 {
        return Err(ProgramError::TooLarge { what, size, limit });
    }
    Ok(size as usize)
}
