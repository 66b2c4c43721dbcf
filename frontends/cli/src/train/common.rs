//! What both roles share: their options, their report of progress and their remedies.

use super::ids::IdOptions;
use crate::error::{Error, refusal};
use crate::machine::Threads;
use crate::party::Contact;
use crate::report::{Progress, size};
use pozzolan::prelude::{FileError, TrainingError, TrainingStep};
use std::path::PathBuf;
use tables::TableOptions;

/// The options of both roles.
#[derive(clap::Args)]
pub(super) struct Common {
    /// A CSV file, with the same examples as the peer's and in the same order
    #[arg(value_name = "DATA.csv")]
    pub table: PathBuf,
    #[command(flatten)]
    pub reading: TableOptions,
    #[command(flatten)]
    pub ids: IdOptions,
    #[command(flatten)]
    pub contact: Contact,
    #[command(flatten)]
    pub threads: Threads,
}

/// Says whether ids were compared, and then shows a bar and a line for each twentieth of the steps.
pub(super) fn reporter() -> impl FnMut(&TrainingStep) {
    let mut bar = None;
    move |report| {
        let &TrainingStep { step, steps, epsilon_spent, delta, traffic_bytes, .. } = report;
        let progress = bar.get_or_insert_with(|| Progress::new("training", Some(steps as u64)));
        progress.of_batch(step)(0.0);
        if step == 1 {
            progress.say(if report.rows_are_checked {
                "The two tables have the same ids in the same order."
            } else {
                "The two tables share no column of ids, so the order of their rows is not checked."
            });
        }
        if 20 * step / steps > 20 * (step - 1) / steps {
            progress.say(&format!(
                "step {step} of {steps}: epsilon {epsilon_spent:.3} spent at delta {delta:e}, {} of traffic",
                size(traffic_bytes)
            ));
        }
    }
}

/// Adds the remedy, in terms of the command's options.
pub(super) fn advise(error: TrainingError) -> Error {
    let remedy = match &error {
        TrainingError::IdsDiffer { .. } => {
            "give both tables the same people, sorted in the same way. If a column was mistaken for ids, \
             name the true ones with --id, or say with --no-id that there are none"
        }
        TrainingError::IdsMissing => "give each table a column of ids, and name it with --id",
        TrainingError::IdsAsFeature { .. } => {
            "`train features` must leave that column out with --id. If it is a feature, add --no-id"
        }
        TrainingError::Ledger { cause: FileError::Io { .. }, .. } => {
            "a ledger must be a file that this user can read and write"
        }
        TrainingError::Ledger {
            cause: FileError::Foreign | FileError::Kind { .. } | FileError::Secret { .. },
            ..
        } => "name a ledger with --ledger, or a file that does not exist yet",
        TrainingError::Ledger { .. } => {
            "put back a copy from after the last training. Without one, what these labels have revealed is unknown"
        }
        TrainingError::LedgerInUse(_) => "wait until that training has ended",
        TrainingError::NoLedger => {
            "name a file with --ledger, and the same one in every run on these labels"
        }
        _ => return error.into(),
    };
    refusal(error, remedy)
}
