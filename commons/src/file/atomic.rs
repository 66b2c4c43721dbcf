//! Replacing a file so that a crash or a full disk leaves the old one.

use super::header::Header;
use super::{FileError, Kind, Outcome};
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

/// Lets `write` fill a temporary file, syncs it, and renames it to `path`.
pub(super) fn replace(path: &Path, secret: bool, write: impl FnOnce(&File) -> Outcome) -> Outcome {
    try_replace(path, secret, write).map_err(|error| error.at(path))
}

fn try_replace(path: &Path, secret: bool, write: impl FnOnce(&File) -> Outcome) -> Outcome {
    let (old, target) = (existing(path)?, follow_links(path)?);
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
    if let Err(taken) = temporary.persist_noclobber(&target) {
        // A secret key may have been saved there while this file was being written.
        existing(&target)?;
        taken.file.persist(&target).map_err(|error| error.error)?;
    }
    // Not every system can sync a folder, and the file is whole either way.
    let _best_effort = File::open(folder).and_then(|folder| folder.sync_all());
    Ok(())
}

/// Where `path` leads, even if nothing is there yet, so that a symbolic link stays one.
fn follow_links(path: &Path) -> io::Result<PathBuf> {
    let hop = |path: &PathBuf| Some(path.parent()?.join(fs::read_link(path).ok()?));
    let hops = std::iter::successors(Some(std::path::absolute(path)?), hop);
    Ok(hops.take(64).last().expect("the path itself is the first"))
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
    let public = |kind| Kind::from_number(kind).is_some_and(|kind| !kind.is_secret());
    match Header::read(&mut File::open(path)?) {
        Ok((header, _)) if public(header.kind) => Ok(Some(metadata)),
        Err(FileError::Empty | FileError::Foreign | FileError::Truncated { .. }) => {
            Ok(Some(metadata))
        }
        Err(error @ FileError::Io { .. }) => Err(error),
        _ => Err(FileError::WouldReplaceSecret(path.to_owned())),
    }
}
