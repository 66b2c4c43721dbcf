//! Saving and loading the file of a query or a reply.

use super::rows::{Head, read_is_reply};
use super::sequence::{BatchReader, BatchWriter};
use crate::batch::EncryptedRows;
use commons::file::{self, FileError, Loader, Outcome, Reader};
use commons::fingerprint::Fingerprint;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

impl EncryptedRows {
    /// Writes one or more batches to a file, one at a time. If any batch is an error, no file is written.
    ///
    /// Newly encrypted batches become a query, which gets a random [name](Self::query) and numbers its batches. Batches
    /// that were loaded from a query, and the replies to them, keep that name and their positions.
    ///
    /// # Errors
    ///
    /// Batches that already have positions must be all those of one query or of one reply, in order.
    pub fn save_all<E: From<FileError>>(
        path: impl AsRef<Path>,
        batches: impl IntoIterator<Item = Result<Self, E>>,
    ) -> Result<(), E> {
        Self::save_named(path, BatchWriter::new()?.name(), batches)
    }

    /// Writes batches as [`Self::save_all`] does, under a name that the caller has drawn at random. A client can then
    /// store its own notes on a query under that name, before the query's file exists.
    pub fn save_named<E: From<FileError>>(
        path: impl AsRef<Path>,
        name: Fingerprint,
        batches: impl IntoIterator<Item = Result<Self, E>>,
    ) -> Result<(), E> {
        let mut writer = BatchWriter::named(name);
        save_each(path.as_ref(), batches, |batch, is_last, file| writer.write(batch, is_last, file))
    }

    /// Reads the file of a query or of a reply, one batch at a time. The iterator ends with an error at a batch that is
    /// missing, repeated or out of order, or that belongs to another query or reply.
    pub fn load_all(path: impl AsRef<Path>) -> impl Iterator<Item = Result<Self, FileError>> {
        load_each(path.as_ref().to_owned(), BatchReader::next)
    }

    /// Returns `true` if a file of batches holds a reply, and `false` if it holds a query. Only the start of the file
    /// is read, so the call is quick, and does not check that the file is complete.
    pub fn is_reply(path: impl AsRef<Path>) -> Result<bool, FileError> {
        let path = path.as_ref();
        File::open(path).map_err(FileError::from).and_then(is_reply).map_err(|error| error.at(path))
    }
}

/// Replaces a file with batches. `write` is told whether its batch is the last.
pub(super) fn save_each<B, E: From<FileError>>(
    path: &Path,
    batches: impl IntoIterator<Item = Result<B, E>>,
    mut write: impl FnMut(B, bool, &File) -> Outcome,
) -> Result<(), E> {
    let mut batches = batches.into_iter();
    // `replace` passes on only a `FileError`, so the caller's own error waits here.
    let mut failure = None;
    let mut next = || {
        batches.next().transpose().map_err(|error| {
            failure = Some(error);
            FileError::Empty
        })
    };
    let saved = file::replace(path, false, |file| {
        let mut pending = next()?;
        Reader::require(pending.is_some(), "it would have no batch")?;
        while let Some(batch) = pending {
            pending = next()?;
            write(batch, pending.is_none(), file)?;
        }
        Ok(())
    });
    match failure {
        Some(error) => Err(error),
        None => Ok(saved?),
    }
}

/// Returns what `read` makes of each batch of a file, with errors that name the file.
pub(super) fn load_each<B>(
    path: PathBuf,
    read: fn(&mut BatchReader<File>) -> Option<Outcome<B>>,
) -> impl Iterator<Item = Outcome<B>> {
    let (mut reader, failure) = match File::open(&path) {
        Ok(file) => (Some(BatchReader::new(file, Loader::default())), None),
        Err(error) => (None, Some(Err(error.into()))),
    };
    let batches = std::iter::from_fn(move || read(reader.as_mut()?)).chain(failure);
    batches.map(move |batch| batch.map_err(|error| error.at(&path)))
}

/// Returns whether a stream of batches is a reply, from its first fields alone.
pub fn is_reply(source: impl Read) -> Result<bool, FileError> {
    /// More than the bytes of a header, a [`Head`] and one field.
    const START: u64 = 256;
    let mut found = None;
    let loader = Loader::default().size_limit(u64::MAX);
    let cut_short = file::read_as::<EncryptedRows, _>(&loader, &mut source.take(START), |input| {
        Head::read(input)?;
        Ok(*found.insert(read_is_reply(input)?))
    });
    found.map_or(cut_short, Ok)
}
