//! What the commands show: progress, counts and sizes.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use std::time::Duration;

pub(crate) const ROWS: [&str; 2] = ["row", "rows"];
pub(crate) const BATCHES: [&str; 2] = ["batch", "batches"];
/// The steps of a bar for each batch.
const STEPS: u64 = 1000;

/// Formats a number of bytes for people.
pub(crate) fn size(bytes: u64) -> indicatif::DecimalBytes {
    indicatif::DecimalBytes(bytes)
}

/// Formats a number with the singular or the plural of its noun.
pub(crate) fn count(number: usize, [one, several]: [&str; 2]) -> String {
    format!("{number} {}", if number == 1 { one } else { several })
}

/// Formats named values, one a line, in the columns that a plan's explanation has.
pub(crate) fn aligned(lines: &[(&str, String)]) -> String {
    lines.iter().map(|(name, value)| format!("{name:<21}{value}\n")).collect()
}

/// One stage of a command on standard error, if that is a terminal. It is wiped when it is dropped.
pub(crate) struct Progress(ProgressBar);

impl Progress {
    /// Shows a bar if the number of batches is known, and otherwise a spinner.
    pub(crate) fn new(stage: &'static str, batches: Option<u64>) -> Self {
        let template = match batches {
            Some(_) => "{msg} {wide_bar} {percent}%, {elapsed}",
            None => "{msg} {spinner} {elapsed}",
        };
        let bar = ProgressBar::new(batches.unwrap_or(0).saturating_mul(STEPS))
            .with_style(ProgressStyle::with_template(template).expect("it is valid"))
            .with_message(stage)
            .with_finish(ProgressFinish::AndClear);
        bar.enable_steady_tick(Duration::from_millis(200));
        Self(bar)
    }

    /// Prints a line above the bar.
    pub(crate) fn say(&self, line: &str) {
        self.0.suspend(|| eprintln!("{line}"));
    }

    /// Changes the name of the stage.
    pub(crate) fn rename(&self, stage: String) {
        self.0.set_message(stage);
    }

    /// Returns whether the bar is drawn, which it is only on a terminal.
    pub(crate) fn is_shown(&self) -> bool {
        !self.0.is_hidden()
    }

    /// Returns the function that a run of one batch reports its share of the work to.
    pub(crate) fn of_batch(&self, index: usize) -> impl Fn(f64) + Sync {
        move |share| self.0.set_position(((index as f64 + share) * STEPS as f64) as u64)
    }
}
