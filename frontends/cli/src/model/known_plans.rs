//! The plans that `ask` has made keys for, kept in the user's folder for state, so that it can say how a server's has changed.
//!
//! The secret key itself names its plan, so a change is refused even where this record is lost.

use super::explain;
use crate::error::{Error, refusal};
use client::plan::ledger::state_folder;
use pozzolan::prelude::{Fingerprint, Load, ModelClientPlan, Save};
use std::path::{Path, PathBuf};

fn path(plan: Fingerprint) -> Option<PathBuf> {
    Some(state_folder()?.join("plans").join(format!("{plan}.plan")))
}

/// Keeps a copy of a plan, if that is possible.
pub(super) fn remember(plan: &ModelClientPlan) {
    if let Some(path) = path(plan.plan().fingerprint()).filter(|path| !path.exists())
        && path.parent().is_some_and(|folder| std::fs::create_dir_all(folder).is_ok())
    {
        let _best_effort = plan.save(path);
    }
}

/// Refuses the secret key at `key`, which was made for the plan `old`, now that the server has another.
pub(super) fn changed(key: &Path, old: Fingerprint, new: &ModelClientPlan) -> Error {
    let mut cause = format!(
        "the server's plan has changed: {} was made for plan {old}, and the server has plan {}",
        key.display(),
        new.plan().fingerprint()
    );
    if let Some(old) = path(old).and_then(|path| ModelClientPlan::load(path).ok()) {
        let [before, after] =
            [&old, new].map(|plan| explain::text(&plan.plan().explain(), Some(plan)));
        for (label, text, other) in [("was", &before, &after), ("now", &after, &before)] {
            for line in text.lines().filter(|line| !other.lines().any(|same| same == *line)) {
                cause += &format!("\n  {label}  {}", line.replace(char::is_control, " "));
            }
        }
        if old.ranges() != new.ranges() {
            cause += "\n  the inputs' ranges differ";
        } else if before == after {
            cause += "\n  it promises what the old one did, and encodes its inputs or its results differently";
        }
    }
    refusal(
        cause,
        "check that the URL is right; to accept the new plan, name a new file with --secret-key",
    )
}
