//! What a plan promises of its error, and on what grounds.

use std::fmt;
use std::time::Duration;

/// How a plan's error is guaranteed, and where the ranges of the values inside the model come from.
///
/// A plan replaces each ReLU or other function by a polynomial, which is accurate only over such a range.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Contract {
    /// The ranges inside the model and the error are proved, for every row within the inputs' ranges.
    Proved,
    /// The ranges inside the model are taken from a sample, and are checked under encryption. The error is proved for
    /// every row that passes the check.
    Checked,
    /// The ranges inside the model are taken from a sample, and are checked under encryption. The error was measured on
    /// the sample, and is not proved.
    Measured(MeasuredError),
    /// The plan was made by release 0.1, which took the ranges from a sample and did not check them. A row slightly
    /// outside the ranges can get a wrong result, so compile the model again.
    Trusted,
}

/// What the compiler saw when it measured a plan's error.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct MeasuredError {
    /// The largest error in a logit, rounded up to two digits.
    pub largest_error: f64,
    /// The number of rows that the error was measured on. These rows were held out from calibration, unless the sample
    /// is the whole table.
    pub rows: usize,
    /// The number of measured rows that would have failed the range check, with ranges from the other rows.
    pub refused_rows: usize,
    /// The error that the plan assumes for a logit: the largest error with a margin, plus the flooding noise.
    pub logit_error: f64,
}

/// A cheaper way to compile a model, with a rough cost of one batch. The cost may be off by a factor of a few.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct CheaperPlan {
    /// Whether the model must be compiled with [`ModelCompiler::measured`](crate::prelude::ModelCompiler::measured).
    pub is_measured: bool,
    /// The error to ask for.
    pub error: f64,
    /// The estimated time of one batch on one core.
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
