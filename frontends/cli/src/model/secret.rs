//! The file of a client's secret key, and the refusals that are about it.

use crate::error::{Error, refusal, refused};
use crate::files::load;
use pozzolan::prelude::{
    FileKind, FileSummary, Loader, ModelClientPlan, ModelError, ProgramClientKey, ProgramError,
};
use std::path::Path;

pub(super) fn load_secret(plan: &ModelClientPlan, path: &Path) -> Result<ProgramClientKey, Error> {
    load(Loader::default().parameters(plan.plan()), path)
}

/// Returns the header of the file at `path`, if that is a regular file of this kind.
pub(super) fn header_of(path: &Path, kind: FileKind) -> Option<FileSummary> {
    let header = path.is_file().then(|| FileSummary::of_header(path))?.ok()?;
    (header.kind == Some(kind)).then_some(header)
}

/// Returns the refusal of a key that has only `left` rows of its budget.
pub(super) fn over_budget(key: &Path, plan: &ModelClientPlan, left: u64) -> Error {
    let replies = plan.plan().explain().reply_budget.replies().unwrap_or(u64::MAX);
    let budget = replies.saturating_mul(plan.rows() as u64);
    let cause = format!(
        "{} has too little of its budget left: it may decrypt {left} more of its {budget} rows, and \
         then its results would tell of it",
        key.display()
    );
    refusal(
        cause,
        "make new keys with `keygen` and encrypt with those, or give `ask` a new --secret-key; split a table that has more rows than one key may decrypt",
    )
}

/// Returns the refusal of a key whose budget is spent, or cannot be recorded.
pub(super) fn unanswerable(key: &Path, plan: &ModelClientPlan, error: ModelError) -> Error {
    match error {
        ModelError::Program(ProgramError::BudgetSpent { left, .. }) => {
            over_budget(key, plan, left / (plan.logit_count() + plan.flag_count()) as u64)
        }
        ModelError::Program(error @ ProgramError::Ledger { .. }) => refusal(
            error,
            "if the folder cannot be written, set XDG_STATE_HOME to one that can; if the record is \
             damaged, make new keys",
        ),
        other => other.into(),
    }
}

/// Names the file that a failed decryption is about, which is the key's or the reply's, and the remedy.
pub(super) fn undecryptable(
    plan: &ModelClientPlan,
    key_path: &Path,
    path: &Path,
    error: ModelError,
) -> Error {
    match error {
        ModelError::Program(ProgramError::BudgetSpent { .. } | ProgramError::Ledger { .. }) => {
            unanswerable(key_path, plan, error)
        }
        ModelError::Program(error) => refused(path, error),
        ModelError::Invalid(reason) => {
            refusal(format!("{}: {reason}", path.display()), "get a new copy, or make it again")
        }
        other => other.into(),
    }
}
