//! Replacing a file so that a crash or a full disk leaves the old one.

use super::header::Header;
use super::{FileError, Kind, Outcome};
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::Path;

/// Lets `write` fill a temporary file, syncs it, and renames it to `path`.
pub(super) fn replace(path: &Path, secret: bool, write: impl FnOnce(&File) -> Outcome) -> Outcome {
    try_replace(path, secret, write).map_err(|error| error.at(path))
}

fn try_replace(path: &Path, secret: bool, write: impl FnOnce(&File) -> Outcome) -> Outcome {
    let old = existing(path)?;
    // A symbolic link stays, and what it points to is replaced.
    let target = if old.is_some() { fs::canonicalize(path)? } else { std::path::absolute(path)? };
    let folder = target.parent().unwrap_or(&target);
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(match secret {
        true => 0o600,
        false => 0o666,
    }));
    let temporary = builder.prefix(".pozzolan-").tempfile_in(folder)?;
    if let Some(old) = old.as_ref().filter(|_| !secret) {
        temporary.as_file().set_permissions(old.permissions())?;
    }
    write(temporary.as_file())?;
    temporary.as_file().sync_all()?;
    match old {
        // Of two processes that save a new key at once, one must fail.
        None if secret => temporary.persist_noclobber(&target),
        _ => temporary.persist(&target),
    }
    .map_err(|error| error.error)?;
    // Not every system can sync a folder, and the file is whole either way.
    let _best_effort = File::open(folder).and_then(|folder| folder.sync_all());
    Ok(())
}

/// What is at `path`, if it may be replaced.
fn existing(path: &Path) -> Outcome<Option<fs::Metadata>> {
    let metadata = match fs::metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        other => other?,
    };
    if !metadata.is_file() {
        return Err(io::Error::new(ErrorKind::InvalidInput, "this is not a regular file").into());
    }
    match Header::read(&mut File::open(path)?) {
        Ok((header, _)) if Kind::from_number(header.kind).is_some_and(Kind::is_secret) => {
            Err(FileError::WouldReplaceSecret(path.to_owned()))
        }
        // A later release's file may be a secret key too.
        Err(error @ FileError::Version { .. }) => Err(error),
        _ => Ok(Some(metadata)),
    }
}
