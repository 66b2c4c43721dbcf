//! `pozzolan store`.

use crate::error::{Error, refusal};
use pozzolan::prelude::{FileError, FileSummary, Store, StoreEntry};
use std::collections::BTreeSet;
use std::io::Write;
use std::path::{Path, PathBuf};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// List each entry's name, generation and size, and what an undamaged entry holds
    List {
        /// The store's folder
        dir: PathBuf,
    },
    /// Delete entries
    Delete {
        /// The store's folder
        dir: PathBuf,
        /// The names of the entries to delete
        #[arg(value_name = "NAME", required = true)]
        names: Vec<String>,
    },
}

/// Opens a folder that is a store already, or is empty.
fn open(dir: &Path) -> Result<Store, Error> {
    let mut children = dir.read_dir().map_err(|error| FileError::from(error).at(dir))?;
    if !dir.join(".lock").is_file() && children.next().is_some() {
        let cause = format!("{} is not a store", dir.display());
        return Err(refusal(cause, "name the folder that --store did"));
    }
    Ok(Store::open(dir)?)
}

fn list(dir: &Path) -> Result<(), Error> {
    for StoreEntry { name, generation, bytes, path, .. } in open(dir)?.list()? {
        let holds = match FileSummary::of(&path) {
            Ok(summary) if summary.parts > 1 && summary.key.is_none() => "a checkpoint".into(),
            Ok(summary) => summary.contents,
            // A job has written it again since it was listed.
            Err(FileError::Io { kind: std::io::ErrorKind::NotFound, .. }) => "(replaced)".into(),
            Err(error @ FileError::Io { .. }) => format!("unreadable: {error}"),
            Err(error) => format!("damaged: {}: {error}", path.display()),
        };
        writeln!(std::io::stdout(), "{name:<40}{generation:>8}{bytes:>14}  {holds}")?;
    }
    Ok(())
}

/// Deletes all the entries, or none if one is missing.
fn delete(dir: &Path, names: &[String]) -> Result<(), Error> {
    let store = open(dir)?;
    let names = BTreeSet::from_iter(names);
    for name in &names {
        if store.find(name)?.is_none() {
            let cause = format!("{} has no entry named {name:?}", dir.display());
            return Err(refusal(cause, "`pozzolan store list` shows the names"));
        }
    }
    for name in names {
        store.delete(name)?;
    }
    Ok(())
}

pub(crate) fn run(command: &Command) -> Result<(), Error> {
    match command {
        Command::List { dir } => list(dir),
        Command::Delete { dir, names } => delete(dir, names),
    }
}
