//! What a plan promises of its error, and on what grounds.

use std::fmt;
use std::time::Duration;

/// The grounds for a plan's error.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Contract {
    /// The ranges inside the model and the error are proved, for every row within the inputs' ranges.
    Proved,
    /// The ranges inside the model are from a sample, and are checked under encryption. The error is proved for every row
    /// that passes.
    Checked,
    /// The ranges are checked, and the error was measured on a sample.
    Measured(MeasuredError),
    /// The plan is from release 0.1, and took its ranges from a sample with no check. A row that leaves them by a little can
    /// get a wrong result, so compile the model again.
    Trusted,
}

/// What the compiler saw when it measured a plan's error.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct MeasuredError {
    /// The largest error in a logit, rounded up to two digits.
    pub largest_error: f64,
    /// The rows that it was measured on. They were held out from calibration, unless they are the whole table.
    pub rows: usize,
    /// How many of those rows the ranges from the others would have refused.
    pub refused_rows: usize,
    /// The most that a logit is taken to be off by: that error with a margin, and the floods.
    pub logit_error: f64,
}

/// A way to compile a model for less, with a rough cost of one batch that may be off by a few times.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct CheaperPlan {
    /// Whether it takes [`ModelCompiler::measured`](crate::prelude::ModelCompiler::measured).
    pub is_measured: bool,
    /// The error to ask for.
    pub error: f64,
    /// The time of one core.
    pub time: Duration,
    /// The length of the evaluation key's file.
    pub evaluation_key_bytes: u64,
}

/// It shows as its name, such as `checked`.
impl fmt::Display for Contract {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Proved => "proved",
            Self::Checked => "checked",
            Self::Measured(_) => "measured",
            Self::Trusted => "trusted",
        })
    }
}
