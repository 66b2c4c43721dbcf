//! The library's files, which Python holds as bytes.

use crate::errors::Outcome;
use crate::jobs::run_unless_short;
use pozzolan::prelude::{FileError, FileKind, FileSummary, Load, Loader, ProgramPublicKey, Save};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use std::io::Write;
use std::path::PathBuf;

/// A file of fewer bytes is read or written within a moment.
const SHORT_BYTES: u64 = 8 << 20;

/// A path, or the bytes of a file.
#[derive(FromPyObject)]
pub(crate) enum Source {
    Bytes(PyBackedBytes),
    Path(PathBuf),
}

/// Returns a loader that may take all the memory that is free, since a key or a deep network's plan passes the usual limit.
pub(crate) fn roomy_loader() -> Loader {
    Loader::default().size_limit(compiler::internals::available_memory().unwrap_or(0).max(4 << 30))
}

impl Source {
    pub(crate) fn load<T: Load>(&self, loader: Loader) -> Result<T, FileError> {
        match self {
            Self::Bytes(bytes) => loader.read_bytes(bytes),
            Self::Path(path) => loader.load(path),
        }
    }
}

pub(crate) fn to_bytes(value: &impl Save) -> Outcome<Vec<u8>> {
    Ok(commons::file::to_bytes(value)?)
}

/// Returns the hash that a contributor checks a public key by.
#[pyfunction]
pub(crate) fn hash_public_key(source: Source) -> Outcome<String> {
    Ok(source.load::<ProgramPublicKey>(Loader::default())?.fingerprint().to_string())
}

/// Returns a file's kind as a name of [`FileKind`], what it holds in words, and the fingerprints of its plan and its key.
#[pyfunction]
pub(crate) fn identify(source: Source) -> Outcome<(String, String, String, String)> {
    let summary = match &source {
        Source::Bytes(bytes) => FileSummary::read_header(&bytes[..]),
        Source::Path(path) => FileSummary::of_header(path),
    }?;
    let is_reply = |source: &Source| match source {
        Source::Bytes(bytes) => inference::is_reply(&bytes[..]),
        Source::Path(path) => pozzolan::prelude::EncryptedRows::is_reply(path),
    };
    let kind = match summary.kind {
        Some(FileKind::EncryptedRows) if is_reply(&source)? => "EncryptedReply".into(),
        Some(kind) => format!("{kind:?}"),
        None => String::new(),
    };
    let [plan, key] =
        [summary.parameters, summary.key].map(|own| own.unwrap_or_default().to_string());
    Ok((kind, summary.contents, plan, key))
}

/// Returns the bytes of a file.
#[pyfunction]
pub(crate) fn read_file(py: Python<'_>, path: PathBuf) -> PyResult<Vec<u8>> {
    let is_short = path.metadata().is_ok_and(|file| file.is_file() && file.len() < SHORT_BYTES);
    let read = move || Ok(std::fs::read(&path).map_err(|error| FileError::from(error).at(&path))?);
    run_unless_short(py, is_short, "reading", read)
}

/// Writes a file that appears whole or not at all, and that never replaces a secret key.
#[pyfunction]
pub(crate) fn write_file(py: Python<'_>, path: PathBuf, bytes: PyBackedBytes) -> PyResult<()> {
    let is_short = (bytes.len() as u64) < SHORT_BYTES;
    let write =
        move || Ok(commons::file::replace(&path, false, |mut file| Ok(file.write_all(&bytes)?))?);
    run_unless_short(py, is_short, "writing", write)
}
