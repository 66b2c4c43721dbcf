//! What these commands show: progress, results and sizes.

use super::*;
use crate::table::Output;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use std::io::{self, StdoutLock};
use std::time::Duration;

pub(super) const PRIVATE: &str = "The results are private: whoever sees them beside the encrypted reply \
                                  may learn about the secret key.";
pub(super) const ROWS: [&str; 2] = ["row", "rows"];
pub(super) const BATCHES: [&str; 2] = ["batch", "batches"];
/// The steps of a bar for each batch.
const STEPS: u64 = 1000;

/// Bytes, for people.
pub(crate) fn size(bytes: u64) -> indicatif::DecimalBytes {
    indicatif::DecimalBytes(bytes)
}

/// A number of things, for people.
pub(super) fn count(number: usize, [one, several]: [&str; 2]) -> String {
    format!("{number} {}", if number == 1 { one } else { several })
}

/// One stage of a command on standard error, if that is a terminal. It is wiped when it is dropped.
pub(crate) struct Progress(ProgressBar);

impl Progress {
    /// A bar if the number of batches is known, and otherwise a spinner.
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

    /// Prints a line above it.
    pub(crate) fn say(&self, line: &str) {
        self.0.suspend(|| eprintln!("{line}"));
    }

    /// What a run of one batch reports to.
    pub(crate) fn of_batch(&self, index: usize) -> impl Fn(f64) + Sync {
        move |share| self.0.set_position(((index as f64 + share) * STEPS as f64) as u64)
    }
}

/// The results, as CSV on standard output.
pub(super) struct Results<'a> {
    plan: &'a ModelClientPlan,
    output: Output<StdoutLock<'static>>,
    pub rows: usize,
}

impl<'a> Results<'a> {
    pub(super) fn new(plan: &'a ModelClientPlan) -> Self {
        Self { plan, output: Output::new(io::stdout().lock()), rows: 0 }
    }

    /// Writes a batch, after the header if it is the first.
    pub(super) fn write(
        &mut self,
        rows: &[Vec<Prediction>],
        progress: &Progress,
    ) -> io::Result<()> {
        progress.0.suspend(|| {
            if self.rows == 0 {
                self.plan.columns().iter().try_for_each(|name| self.output.text(name))?;
                self.output.end_row()?;
            }
            for row in rows {
                row.iter().try_for_each(|cell| self.cell(cell))?;
                self.output.end_row()?;
            }
            self.rows += rows.len();
            self.output.flush()
        })
    }

    fn cell(&mut self, cell: &Prediction) -> io::Result<()> {
        match cell {
            Prediction::Real(real) => {
                let text = match usize::try_from(self.plan.decimals()) {
                    Ok(decimals) => format!("{real:.decimals$}"),
                    Err(_) => {
                        let unit = 10f64.powi(-self.plan.decimals());
                        format!("{:.0}", (real / unit).round() * unit)
                    }
                };
                // The sign of a zero is noise.
                let is_zero = !text.contains(|digit| ('1'..='9').contains(&digit));
                let text = if is_zero { text.trim_start_matches('-') } else { &text };
                self.output.number(format_args!("{text}"))
            }
            Prediction::Integer(integer) => self.output.number(format_args!("{integer}")),
            Prediction::Text(text) => self.output.text(text),
            other => unreachable!("no model gives {other:?}"),
        }
    }
}
