//! The folder that holds all of a server's state, and that its replicas share. `docs/serving.md` gives its layout.
//!
//! Replicas agree through file locks and renames alone. Every function here blocks.

pub(super) mod jobs;
pub(super) mod keys;
mod rows;

use super::tokens::Holder;
use std::fs::{self, DirBuilder, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use tempfile::NamedTempFile;

/// The folder below the user's, which names the layout's version. Nothing outside it is ever removed.
const ROOT: &str = "serve-1";
/// The account of every client of a server with no tokens. No token can have this name.
const ANONYMOUS: &str = "@anonymous";
/// How long a finished job, or a file that a killed replica was writing, is kept after it was last touched.
pub(super) const RETENTION: Duration = Duration::from_secs(600);

#[derive(Clone)]
pub(super) struct Store(Arc<Path>);

/// The part of the store that one token reaches.
#[derive(Clone)]
pub(super) struct AccountFolder {
    path: PathBuf,
    pub holder: Option<Arc<Holder>>,
}

impl Store {
    /// Opens the store in a folder, which is made if it is missing, and checks that files there can be written and locked.
    pub(super) fn open(folder: &Path) -> io::Result<Self> {
        let store = Self(std::path::absolute(folder)?.join(ROOT).into());
        make_folder(&store.0.join("accounts"))?;
        make_folder(&store.incoming())?;
        store.new_file()?.as_file().lock()?;
        Ok(store)
    }

    /// Returns the folder of files that are not whole yet.
    pub(super) fn incoming(&self) -> PathBuf {
        self.0.join("incoming")
    }

    /// Returns a file that is removed unless it is given a place in the store.
    pub(super) fn new_file(&self) -> io::Result<NamedTempFile> {
        NamedTempFile::new_in(self.incoming())
    }

    pub(super) fn account(&self, holder: Option<Arc<Holder>>) -> AccountFolder {
        let name = holder.as_ref().map_or(ANONYMOUS, |holder| &holder.name);
        AccountFolder { path: self.0.join("accounts").join(name), holder }
    }

    /// Removes what is past its [`RETENTION`].
    pub(super) fn sweep(&self) -> io::Result<()> {
        for file in entries(&self.incoming())? {
            if is_expired(&file) {
                if_present(fs::remove_file(file))?;
            }
        }
        entries(&self.0.join("accounts"))?.iter().try_for_each(|account| jobs::sweep(account))
    }
}

impl AccountFolder {
    /// Returns the name of the account in the log.
    pub(super) fn name(&self) -> &str {
        self.holder.as_ref().map_or(ANONYMOUS, |holder| &holder.name)
    }

    /// Opens a file of the account, which is made if it is missing, and waits until no other thread or replica has it.
    fn lock(&self, name: &str) -> io::Result<File> {
        let open = || {
            File::options()
                .read(true)
                .write(true)
                .create(true)
                .truncate(false)
                .open(self.path.join(name))
        };
        let file = match if_present(open())? {
            Some(file) => file,
            None => make_folder(&self.path).and_then(|()| open())?,
        };
        file.lock()?;
        Ok(file)
    }
}

/// Makes a folder and those above it, for the owner alone and so that they outlast a loss of power.
fn make_folder(path: &Path) -> io::Result<()> {
    let missing = Vec::from_iter(path.ancestors().take_while(|folder| !folder.exists()));
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)?;
    missing.iter().filter_map(|made| made.parent()).for_each(commons::file::sync_folder);
    Ok(())
}

/// Turns the failure to find a file into `None`. Another replica may remove one at any time.
fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(None)
        }
        other => other.map(Some),
    }
}

/// Returns the paths in a folder, or none if it is missing.
fn entries(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let entries = if_present(fs::read_dir(folder))?.into_iter().flatten();
    entries.map(|entry| Ok(entry?.path())).collect()
}

fn is_expired(path: &Path) -> bool {
    let touched = fs::metadata(path).and_then(|file| file.modified());
    touched.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > RETENTION))
}
