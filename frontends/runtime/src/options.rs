//! The options of one run.

use client::error::program::Outcome;
use client::prelude::{ProgramError, Values};
use commons::file::Record;
use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering};

/// The options of one run: its clear inputs, progress reports and cancellation.
#[derive(Clone, Copy, Default)]
pub struct RunOptions<'a> {
    pub(crate) clear: Option<&'a Values>,
    pub(crate) progress: Option<&'a (dyn Fn(f64) + Sync)>,
    cancel: Option<&'a AtomicBool>,
    pub(crate) rows: Option<usize>,
    pub(crate) is_last: bool,
    /// Whether to use graphs, unless the executor is to choose.
    pub(crate) graphs: Option<bool>,
}

impl<'a> RunOptions<'a> {
    /// Returns options with nothing set.
    pub fn new() -> Self {
        Self::default()
    }

    /// Gives the values of the plan's clear inputs.
    #[must_use]
    pub fn clear_inputs(self, values: &'a Values) -> Self {
        Self { clear: Some(values), ..self }
    }

    /// Calls `report` after each node with the fraction of the estimated work that is done, which rises to 1. `report`
    /// should return at once.
    #[must_use]
    pub fn progress(self, report: &'a (dyn Fn(f64) + Sync)) -> Self {
        Self { progress: Some(report), ..self }
    }

    /// Clears the rows of discreet (masked) outputs from row number `rows` on.
    #[doc(hidden)]
    #[must_use]
    pub fn rows(self, rows: usize) -> Self {
        Self { rows: Some(rows), ..self }
    }

    /// Declares that this is the last run of the plan. Each constant that only one instruction reads is then freed
    /// after its use, which saves memory.
    #[must_use]
    pub fn last(self) -> Self {
        Self { is_last: true, ..self }
    }

    /// Cancels the run when `flag` is set. No further instruction then starts, and the run ends with
    /// [`ProgramError::Cancelled`].
    #[must_use]
    pub fn cancel(self, flag: &'a AtomicBool) -> Self {
        Self { cancel: Some(flag), ..self }
    }

    /// Makes a GPU run one instruction at a time, without CUDA graphs. The run is slower, but reports progress and
    /// notices cancellation more often.
    #[must_use]
    pub fn without_graphs(self) -> Self {
        Self { graphs: Some(false), ..self }
    }

    pub(crate) fn with_graphs(self) -> Self {
        Self { graphs: Some(true), ..self }
    }

    pub(crate) fn without_progress(self) -> Self {
        Self { progress: None, ..self }
    }

    pub(crate) fn check_not_cancelled(&self) -> Outcome {
        let is_cancelled = self.cancel.is_some_and(|flag| flag.load(Ordering::Relaxed));
        if is_cancelled { Err(ProgramError::Cancelled) } else { Ok(()) }
    }

    /// Returns all of the options that the outputs depend on.
    pub(crate) fn signature(&self) -> Vec<u64> {
        let mut record = Record(vec![self.rows.map_or(u64::MAX, |rows| rows as u64)]);
        for (name, (_, words)) in self.clear.iter().flat_map(|values| &values.tensors) {
            record.text(name);
            record.list(words.iter().copied());
        }
        record.0
    }
}

impl fmt::Debug for RunOptions<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RunOptions").field("clear_inputs", &self.clear).finish_non_exhaustive()
    }
}
