//! Reading the files that a command is given, with errors that name them.

use crate::error::{Error, about, refusal};
use compiler::internals::available_memory;
use inference::BatchReader;
use pozzolan::prelude::{FileError, FileSummary, Load, Loader};
use runtime::batches::Team;
use std::fs::{File, Metadata};
use std::io::{self, Read};
use std::path::Path;

pub(crate) fn load<T: Load>(loader: Loader, path: &Path) -> Result<T, Error> {
    loader.load(path).map_err(|error| about(path, error))
}

/// Returns the bytes of a small file that is not of our format, such as a certificate.
pub(crate) fn read(path: &Path) -> Result<Vec<u8>, Error> {
    std::fs::read(path)
        .map_err(|error| refusal(format!("{}: {error}", path.display()), "check the path"))
}

/// Returns the loader of a server's own plan, which may take all the memory that is free. A deep network's weights pass the
/// usual limit.
pub(crate) fn server_plan_loader() -> Loader {
    /// The default of a [`Loader`].
    const USUAL_LIMIT: u64 = 4 << 30;
    Loader::default().size_limit(available_memory().unwrap_or(0).max(USUAL_LIMIT))
}

/// Reads a query or a reply through, so that a flaw in a late batch is refused before the work on the first.
/// A pipe can be read only once, and its batches are checked as they come.
pub(crate) fn check_batches(path: &Path) -> Result<(), Error> {
    let Some(file) = path.metadata().ok().filter(Metadata::is_file) else { return Ok(()) };
    let has_several = FileSummary::of_header(path).is_ok_and(|first| first.bytes < file.len());
    if has_several {
        let source = File::open(path).map_err(|error| about(path, error.into()))?;
        for batch in BatchReader::new(source, Loader::default()).outlines() {
            batch.map_err(|error| about(path, error))?;
        }
    }
    Ok(())
}

/// A file whose failures name its path, so that a worker's are told from those of its store.
struct NamedFile<'a> {
    file: File,
    path: &'a Path,
}

impl Read for NamedFile<'_> {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        self.file.read(bytes).map_err(|error| {
            io::Error::new(error.kind(), format!("{}: {error}", self.path.display()))
        })
    }
}

/// Lets every process of a team read a file of the root's, which must end where `read` stops.
pub(crate) fn read_together<T>(
    team: &Team,
    path: &Path,
    read: impl FnOnce(&mut dyn Read) -> Result<T, Error>,
) -> Result<T, Error> {
    let open = || match File::open(path) {
        Ok(file) => Ok(NamedFile { file, path }),
        Err(error) => Err(refusal(format!("{}: {error}", path.display()), "check the path")),
    };
    team.share_stream(open, |source| {
        let value = read(source)?;
        match source.take(1).read_to_end(&mut Vec::new()) {
            Ok(0) => Ok(value),
            Ok(_) => Err(about(path, FileError::Trailing)),
            Err(error) => Err(about(path, error.into())),
        }
    })
}
