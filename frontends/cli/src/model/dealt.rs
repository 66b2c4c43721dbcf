//! The two forms in which `evaluate` deals batches to its workers.

use crate::error::{Error, about};
use inference::PackedRows;
use pozzolan::prelude::*;
use std::path::Path;

/// A batch between its file and a worker. A lone process streams it straight into memory. A cluster's root leaves it
/// packed, or else it would unpack and pack for every rank in turn.
pub(super) trait Dealt: Save + Load + Send + Sync {
    fn load_all(path: &Path) -> impl Iterator<Item = Result<Self, FileError>>;

    fn save_all(
        path: &Path,
        replies: impl Iterator<Item = Result<Self, Error>>,
    ) -> Result<(), Error>;

    fn row_count(&self) -> usize;

    /// Returns the reply that `evaluate` gives to this batch of the query at `path`.
    fn answer(
        &self,
        path: &Path,
        evaluate: impl FnOnce(&EncryptedRows) -> Result<EncryptedRows, Error>,
    ) -> Result<Self, Error>;
}

impl Dealt for EncryptedRows {
    fn load_all(path: &Path) -> impl Iterator<Item = Result<Self, FileError>> {
        Self::load_all(path)
    }

    fn save_all(
        path: &Path,
        replies: impl Iterator<Item = Result<Self, Error>>,
    ) -> Result<(), Error> {
        Self::save_all(path, replies)
    }

    fn row_count(&self) -> usize {
        self.row_count()
    }

    fn answer(
        &self,
        _: &Path,
        evaluate: impl FnOnce(&EncryptedRows) -> Result<EncryptedRows, Error>,
    ) -> Result<Self, Error> {
        evaluate(self)
    }
}

impl Dealt for PackedRows {
    fn load_all(path: &Path) -> impl Iterator<Item = Result<Self, FileError>> {
        Self::load_all(path)
    }

    fn save_all(
        path: &Path,
        replies: impl Iterator<Item = Result<Self, Error>>,
    ) -> Result<(), Error> {
        Self::save_all(path, replies)
    }

    fn row_count(&self) -> usize {
        self.row_count()
    }

    fn answer(
        &self,
        path: &Path,
        evaluate: impl FnOnce(&EncryptedRows) -> Result<EncryptedRows, Error>,
    ) -> Result<Self, Error> {
        let reply = evaluate(&self.unpack().map_err(|error| about(path, error))?)?;
        Ok(Self::pack(&reply)?)
    }
}
