//! `pozzolan store`.

use crate::Error;
use pozzolan::prelude::*;
use std::io::Write;
use std::path::PathBuf;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// List each entry's name, generation and bytes, and say what it holds if its checksums do
    List {
        /// The store's folder
        dir: PathBuf,
    },
    /// Delete entries
    Delete {
        /// The store's folder
        dir: PathBuf,
        /// Their names
        #[arg(value_name = "NAME", required = true)]
        names: Vec<String>,
    },
}

pub(crate) fn run(command: &Command) -> Result<(), Error> {
    let (Command::List { dir } | Command::Delete { dir, .. }) = command;
    if !dir.join(".lock").is_file() && dir.read_dir().map_or(true, |mut it| it.next().is_some()) {
        let cause = format!("{} is not a store", dir.display());
        return Err(Error::Refused(cause, "name the folder that --store did".into()));
    }
    let store = Store::open(dir)?;
    if let Command::Delete { names, .. } = command {
        for name in names {
            store.find(name)?.ok_or_else(|| StoreError::Missing(name.clone()))?;
        }
        return Ok(names.iter().try_for_each(|name| store.delete(name))?);
    }
    for StoreEntry { name, generation, bytes, path, .. } in store.list()? {
        let holds = match FileSummary::of(&path) {
            Ok(summary) if summary.parts > 1 && summary.key.is_none() => "a checkpoint".into(),
            Ok(summary) => summary.contents,
            // A job has written it again since it was listed.
            Err(FileError::Io { kind: std::io::ErrorKind::NotFound, .. }) => "(replaced)".into(),
            Err(error) => format!("damaged: {error}"),
        };
        writeln!(std::io::stdout(), "{name:<40}{generation:>8}{bytes:>14}  {holds}")?;
    }
    Ok(())
}
