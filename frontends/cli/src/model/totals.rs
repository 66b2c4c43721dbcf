//! The summary of `run`: its times, its bytes, and how far its results are from the clear model's.

use super::answers::Answer;
use crate::error::{Error, refusal};
use crate::report::{ROWS, count, size};
use pozzolan::prelude::{Contract, Model, ModelClientPlan, Prediction};
use std::iter::zip;
use std::time::{Duration, Instant};

/// What the summary tells.
#[derive(Default)]
pub(super) struct Totals {
    pub planning: Duration,
    pub making_keys: Duration,
    pub encrypting: Duration,
    pub evaluating: Duration,
    pub decrypting: Duration,
    /// The time of each batch on a GPU, where the first also encodes the constants and captures the graphs.
    pub gpu_batches: Vec<Duration>,
    /// How many keys were made.
    pub keys: u64,
    pub queries: Bytes,
    pub replies: Bytes,
    /// The largest difference from the clear model.
    difference: f64,
    /// The labels that differ from the clear model's in rows that are near ties.
    other_labels: usize,
    /// The rows that are further from the clear model's than the plan's error.
    rows_past_error: usize,
}

/// Counts what is written to it.
#[derive(Default)]
pub(super) struct Bytes(u64);

impl std::io::Write for Bytes {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.0 += bytes.len() as u64;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

/// Does some work, and adds its time to a total.
pub(super) fn timed<T>(total: &mut Duration, work: impl FnOnce() -> T) -> T {
    let start = Instant::now();
    let result = work();
    *total += start.elapsed();
    result
}

impl Totals {
    /// Compares the answers to some rows with the clear model's.
    pub(super) fn compare(
        &mut self,
        answers: &[Answer],
        model: &Model,
        rows: &[f64],
        plan: &ModelClientPlan,
    ) -> Result<(), Error> {
        // The clear model may have no answer either for a row that was refused.
        let found = zip(answers, rows.chunks(model.input_len()))
            .filter(|(answer, _)| matches!(answer, Answer::Found { .. }));
        let rows = Vec::from_iter(found.clone().flat_map(|(_, row)| row).copied());
        if rows.is_empty() {
            return Ok(());
        }
        let predict = if plan.is_label_only() { Model::predict_labels } else { Model::predict };
        for ((answer, _), clear) in zip(found, &predict(model, &rows)?) {
            let Answer::Found { cells, is_near_tie } = answer else { continue };
            let mut largest = 0.0_f64;
            for pair in zip(cells, clear).filter(|(found, clear)| found != clear) {
                let difference = match pair {
                    (Prediction::Real(found), Prediction::Real(clear)) => (found - clear).abs(),
                    _ if *is_near_tie => {
                        self.other_labels += 1;
                        0.0
                    }
                    (&Prediction::Integer(found), &Prediction::Integer(clear)) => {
                        found.abs_diff(clear) as f64
                    }
                    _ => f64::INFINITY,
                };
                largest = largest.max(difference);
            }
            self.difference = self.difference.max(largest);
            let allowed = if plan.is_label_only() { 0.0 } else { plan.error() };
            self.rows_past_error += usize::from(largest > allowed);
        }
        Ok(())
    }

    /// Refuses results that are further from the clear model than the plan promised.
    pub(super) fn check(&self, plan: &ModelClientPlan) -> Result<(), Error> {
        let remedy = match plan.contract() {
            _ if self.rows_past_error == 0 => return Ok(()),
            Contract::Measured(_) => {
                "a row is unlike the sample that the error was measured on: give one that has such rows"
            }
            _ => "this is a bug in pozzolan: please report it",
        };
        Err(refusal(format!("a result is {:.1e} from the clear model's", self.difference), remedy))
    }

    /// Prints the summary of a run that was only simulated.
    pub(super) fn print_simulated(&self, plan: &ModelClientPlan, rows: usize, time: Duration) {
        eprintln!(
            "{} simulated in {:.2} s, with nothing encrypted",
            count(rows, ROWS),
            time.as_secs_f64()
        );
        eprintln!(
            "largest difference from the clear model: {:.1e} before rounding; {} past the {} bound of {}",
            self.difference,
            count(self.rows_past_error, ["row is", "rows are"]),
            plan.contract(),
            plan.error()
        );
    }

    pub(super) fn print(&self, plan: &ModelClientPlan, rows: usize, time: Duration) {
        eprintln!(
            "{} in {:.2} s: plan {:.2}, keys {:.2}, encrypt {:.2}, evaluate {:.2}, decrypt {:.2}",
            count(rows, ROWS),
            time.as_secs_f64(),
            self.planning.as_secs_f64(),
            self.making_keys.as_secs_f64(),
            self.encrypting.as_secs_f64(),
            self.evaluating.as_secs_f64(),
            self.decrypting.as_secs_f64()
        );
        if let [first, later @ ..] = &self.gpu_batches[..]
            && let Some(fastest) = later.iter().min()
        {
            eprintln!(
                "the GPU's first batch took {first:.3?}, and its fastest later one {fastest:.3?}"
            );
        }
        let key_bytes = self.keys * plan.plan().explain().evaluation_key_bytes;
        eprintln!(
            "{} would be sent: keys {}, query {}, reply {}",
            size(key_bytes + self.queries.0 + self.replies.0),
            size(key_bytes),
            size(self.queries.0),
            size(self.replies.0)
        );
        if plan.is_label_only() {
            return eprintln!(
                "every label is the clear model's, under the {} contract",
                plan.contract()
            );
        }
        eprintln!(
            "largest difference from the clear model: {:.1e} before rounding, within a {} bound of {}",
            self.difference,
            plan.contract(),
            plan.error()
        );
        if self.other_labels > 0 {
            let labels = count(self.other_labels, ["label differs", "labels differ"]);
            eprintln!("{labels} from the clear model's, among the near ties");
        }
    }
}
