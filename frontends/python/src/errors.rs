//! The exception that each of the library's errors becomes. The classes are in `pozzolan.errors`.

use pozzolan::prelude::*;
use pyo3::prelude::*;
use server::{AskError, ProblemKind};

pub(crate) type Outcome<T = ()> = Result<T, Failure>;

/// An error on its way to Python. It can be made on any thread, with no GIL.
pub(crate) struct Failure {
    class: &'static str,
    message: String,
    /// The row and the input that the message is about, both from 0.
    cell: Option<(usize, usize)>,
}

impl Failure {
    pub(crate) fn new(class: &'static str, message: impl ToString) -> Self {
        Self { class, message: message.to_string(), cell: None }
    }

    pub(crate) fn input(message: impl ToString) -> Self {
        Self::new("InputError", message)
    }

    /// Returns the failure with its row counted from so many rows earlier.
    pub(crate) fn after_rows(self, earlier: usize) -> Self {
        Self { cell: self.cell.map(|(row, input)| (earlier + row, input)), ..self }
    }

    /// Returns the row, the input and the message, if one cell is at fault.
    pub(crate) fn into_cell(self) -> Result<(usize, usize, String), Self> {
        match self.cell {
            Some((row, input)) => Ok((row, input, self.message)),
            None => Err(self),
        }
    }
}

impl From<Failure> for PyErr {
    fn from(Failure { class, message, cell }: Failure) -> Self {
        Python::attach(|py| {
            let made = py
                .import("pozzolan.errors")
                .and_then(|errors| errors.getattr(class))
                .and_then(|class| match cell {
                    Some((row, input)) => class.call1((message, row, input)),
                    None => class.call1((message,)),
                });
            made.map_or_else(|error| error, Self::from_value)
        })
    }
}

impl From<FileError> for Failure {
    fn from(error: FileError) -> Self {
        match error {
            FileError::Parameters { expected, found, .. } => {
                ProgramError::PlanMismatch { expected, found }.into()
            }
            FileError::Memory(_) => Self::new("OutOfMemoryError", error),
            _ => Self::new("FileError", error),
        }
    }
}

impl From<std::io::Error> for Failure {
    fn from(error: std::io::Error) -> Self {
        FileError::from(error).into()
    }
}

impl From<DeviceError> for Failure {
    fn from(error: DeviceError) -> Self {
        Self::new("DeviceError", error)
    }
}

impl From<RlweParameterError> for Failure {
    fn from(error: RlweParameterError) -> Self {
        Self::new("PlanError", error)
    }
}

impl From<CircuitError> for Failure {
    fn from(error: CircuitError) -> Self {
        let class = match &error {
            CircuitError::File(error) => return error.clone().into(),
            CircuitError::KeyMismatch { .. }
            | CircuitError::ParameterMismatch { .. }
            | CircuitError::EvaluatorMismatch
            | CircuitError::Rlwe(
                RlweError::KeyMismatch { .. } | RlweError::ParameterMismatch { .. },
            ) => "KeyMismatchError",
            CircuitError::Rlwe(RlweError::BudgetSpent { .. }) => "BudgetError",
            CircuitError::Engine(_) => "DeviceError",
            _ => "OperationError",
        };
        Self::new(class, error)
    }
}

impl From<ProgramError> for Failure {
    fn from(error: ProgramError) -> Self {
        let class = match &error {
            ProgramError::Circuit(error) => return error.clone().into(),
            ProgramError::OutsideRange { .. }
            | ProgramError::Missing { .. }
            | ProgramError::UnknownInput { .. }
            | ProgramError::Mismatch { .. }
            | ProgramError::MissingElement { .. }
            | ProgramError::RowCount { .. }
            | ProgramError::DivisionByZero { .. }
            | ProgramError::BlownUp { .. }
            | ProgramError::Invalid(_) => "InputError",
            ProgramError::PlanMismatch { .. } => "KeyMismatchError",
            ProgramError::BudgetSpent { .. } | ProgramError::Ledger { .. } => "BudgetError",
            _ if error.engine_failure().is_some() => "DeviceError",
            ProgramError::OutOfMemory { .. } => "OutOfMemoryError",
            _ => "PlanError",
        };
        Self::new(class, error)
    }
}

impl From<ModelError> for Failure {
    fn from(error: ModelError) -> Self {
        let (row, input, problem) = match error {
            ModelError::OutsideRange { row, input, value, min, max, .. } => {
                (row, input, format!("{value:?} is outside the plan's range of {min:?} to {max:?}"))
            }
            ModelError::Fraction { row, input, value, .. } => {
                (row, input, format!("{value} is a fraction, and the model takes integers"))
            }
            ModelError::Missing { row, input, .. } => (
                row,
                input,
                "the value is missing, and the model has nothing to put in its place".into(),
            ),
            ModelError::UnknownCategory { row, input, .. } => {
                (row, input, "the value is none of the model's categories".into())
            }
            ModelError::Program(error) => return error.into(),
            ModelError::Io { .. } => return Self::new("FileError", error),
            ModelError::NoPlan { .. } | ModelError::Unaffordable { .. } => {
                return Self::new("PlanError", error);
            }
            _ => return Self::new("ModelError", error),
        };
        Self { cell: Some((row, input)), ..Self::new("RowError", problem) }
    }
}

impl From<AskError> for Failure {
    fn from(error: AskError) -> Self {
        let remedy = match error {
            AskError::Model(error) => return error.into(),
            AskError::File(error) => return error.into(),
            AskError::Quota { .. } => return Self::new("BudgetError", error),
            AskError::Refused(problem) => {
                let class = match problem.kind {
                    ProblemKind::RowQuota | ProblemKind::KeyQuota => "BudgetError",
                    ProblemKind::WrongPlan => "KeyMismatchError",
                    _ => "ServerError",
                };
                return Self::new(class, format!("{problem}; {}", problem.remedy));
            }
            AskError::Unencrypted { .. } => "; pass allow_http=True if you trust the network",
            AskError::PlanTooLarge { .. } => "; allow more with max_size, if you trust the server",
            AskError::Tls(_) => {
                "; if the system does not know the certificate's issuer, name it with ca_certificate"
            }
            _ => "",
        };
        Self::new("ServerError", format!("{error}{remedy}"))
    }
}

impl From<LinkError> for Failure {
    fn from(error: LinkError) -> Self {
        Self::new("PartyError", error)
    }
}

impl From<TrainingError> for Failure {
    fn from(error: TrainingError) -> Self {
        let class = match error {
            TrainingError::Invalid(_)
            | TrainingError::Feature { .. }
            | TrainingError::Label { .. } => "InputError",
            TrainingError::BudgetSpent { .. }
            | TrainingError::Ledger { .. }
            | TrainingError::LedgerInUse(_)
            | TrainingError::NoLedger => "BudgetError",
            _ => "PartyError",
        };
        Self::new(class, error)
    }
}

impl Failure {
    /// Returns a refusal of the command's, with each option in its remedy spelled as a keyword.
    pub(crate) fn of_command(class: &'static str, error: cli::Error) -> Self {
        let cli::Error::Refused { cause, remedy } = error else { return Self::new(class, error) };
        // Each indented line offers another plan, whose options become arguments to copy.
        let remedy = remedy
            .replace("  --measured --error ", "  measured=True, error=")
            .replace("  --error ", "  error=");
        let keyword = |word: &str| match word.trim_end_matches([',', ';']).strip_prefix("--") {
            Some(option) => format!("`{}`{}", option.replace('-', "_"), &word[2 + option.len()..]),
            None => word.into(),
        };
        Self::new(
            class,
            format!("{cause}; {}", Vec::from_iter(remedy.split(' ').map(keyword)).join(" ")),
        )
    }
}
