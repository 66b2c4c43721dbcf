//! From the batches of a reply to the table of results, as `decrypt` and `ask` print it.

use super::answers::{Answer, ILL_CONDITIONED, WIDER_SAMPLE};
use super::explain::error_bound;
use super::results::Results;
use super::rows::KEEP_GOING;
use super::runs::Runs;
use super::secret::undecryptable;
use crate::error::{Error, refusal};
use crate::report::{Progress, ROWS, count};
use pozzolan::prelude::{Contract, EncryptedRows, ModelClientPlan, ProgramClientKey, ReplyBudget};
use std::path::Path;

/// What a reply is decrypted with.
pub(super) struct Opening<'a> {
    pub plan: &'a ModelClientPlan,
    pub key: &'a ProgramClientKey,
    pub key_path: &'a Path,
    /// The file that messages about the reply name.
    pub source: &'a Path,
    pub keep_going: bool,
}

impl Opening<'_> {
    /// Decrypts every batch, and then writes the results.
    pub(super) fn print(
        &self,
        replies: impl Iterator<Item = Result<EncryptedRows, Error>>,
        mut results: Results,
    ) -> Result<(), Error> {
        let Self { plan, key, key_path, source, keep_going } = *self;
        let progress = Progress::new("decrypting", None);
        let mut outside = Runs::default();
        let mut sent = 0;
        for reply in replies {
            let predictions = plan.decrypt_accepted(key, &reply?);
            let predictions =
                predictions.map_err(|error| undecryptable(plan, key_path, source, error))?;
            predictions.outside().iter().for_each(|row| outside.add((sent + row + 1) as u64));
            if let Some(row) = predictions.ill_conditioned().first().filter(|_| !keep_going) {
                let place = format!("{}, row {} of those sent", source.display(), sent + row + 1);
                return Err(refusal(format!("{place}: {ILL_CONDITIONED}"), KEEP_GOING));
            }
            sent += predictions.len();
            results.add(&Answer::all(&predictions))?;
        }
        drop(progress);
        if outside.total() > 0 && !keep_going {
            let cause = format!(
                "{}: {} the ranges inside the model, and no row that shares a ciphertext with such a one has results: {outside} \
                 (counting the rows that were sent, from 1)",
                source.display(),
                count(outside.total(), ["row leaves", "rows leave"])
            );
            let remedy = format!(
                "send the table again without those rows, or {WIDER_SAMPLE}; --keep-going prints the results that are left"
            );
            return Err(refusal(cause, &remedy));
        }
        report(plan, results.finish()?);
        Ok(())
    }
}

/// Says how many rows have results, and what those promise.
fn report(plan: &ModelClientPlan, rows: usize) {
    let bound = match plan.contract() {
        Contract::Measured(_) | Contract::Trusted => ", if its row was like the sample",
        _ => "",
    };
    let rows = count(rows, ROWS);
    if plan.is_label_only() {
        eprintln!("Decrypted {rows}. Each label is the clear model's{bound}.");
    } else {
        eprintln!("Decrypted {rows}. Each real is within {}{bound}.", error_bound(plan));
    }
    if plan.plan().explain().reply_budget == ReplyBudget::Unplanned {
        eprintln!(
            "This plan has no budget for its key. Ask the server to compile the model again."
        );
    }
}
