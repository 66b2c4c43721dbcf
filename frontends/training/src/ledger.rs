//! What training has spent, kept in files so that neither a new run nor a crash forgets it.
//!
//! A ledger's file is locked for as long as it is open. A record has one length and fits in a sector, so
//! it is overwritten in place: the lock and every link to the file then stay valid. A write that is torn
//! all the same fails its checksum, and nothing more can be spent.

use crate::error::{TrainingError, TrainingResult};
use client::plan::ledger::state_folder;
use commons::file::{
    self, Decode, Encode, FileError, Kind, Load, Reader, Save, Stored, WordType, Writer,
};
use multiparty::prelude::Certificate;
use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, Seek, Write};
use std::path::{Path, PathBuf};

/// The contents of a ledger's file.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LedgerRecord {
    /// The total cost in zero-concentrated differential privacy, which holds for any epsilon and delta.
    pub rho: f64,
}

impl Stored for LedgerRecord {
    const KIND: Kind = Kind::PrivacyLedger;
    const WORD: WordType = WordType::U64;
}

impl Encode for LedgerRecord {
    fn encode(&self, output: &mut Writer) -> file::Outcome {
        output.items(&[self.rho.to_bits()])
    }
}

impl Decode for LedgerRecord {
    fn decode(input: &mut Reader) -> file::Outcome<Self> {
        let [bits] = input.array()?;
        let rho = f64::from_bits(bits);
        Reader::require(rho.is_finite() && rho >= 0.0, "its cost is negative or not finite")?;
        Ok(Self { rho })
    }
}

/// One locked file of a ledger.
#[derive(Debug)]
struct LedgerFile {
    path: PathBuf,
    file: File,
    rho: f64,
    is_writable: bool,
}

fn ledger_error(path: &Path, cause: impl Into<FileError>) -> TrainingError {
    TrainingError::Ledger { path: path.into(), cause: cause.into() }
}

/// Makes a file with nothing spent. The file appears whole, and never replaces one that another run has made.
fn create(path: &Path) -> file::Outcome {
    let path = std::path::absolute(path)?;
    let folder = path.parent().unwrap_or(&path);
    let draft = tempfile::Builder::new().prefix(file::TEMPORARY_PREFIX).tempfile_in(folder)?;
    LedgerRecord { rho: 0.0 }.write_to(draft.as_file())?;
    draft.as_file().sync_all()?;
    match draft.persist_noclobber(&path) {
        Err(taken) if taken.error.kind() != ErrorKind::AlreadyExists => Err(taken.error.into()),
        _ => Ok(()),
    }
}

/// Makes a file's name last, and those of any new folders above it.
fn sync_folders(path: &Path) {
    let Ok(path) = path.canonicalize() else { return };
    // Some of these folders may be closed to this user.
    path.ancestors().skip(1).for_each(file::sync_folder);
}

impl LedgerFile {
    /// Opens and locks a file, which is made if it is missing. A file that cannot be written is still read.
    fn open(path: &Path) -> TrainingResult<Self> {
        match fs::metadata(path) {
            Ok(metadata) if metadata.is_file() => {}
            Ok(_) => {
                return Err(ledger_error(path, io::Error::other("this is not a regular file")));
            }
            Err(error) if error.kind() == ErrorKind::NotFound => {
                create(path).map_err(|cause| ledger_error(path, cause))?;
            }
            Err(error) => return Err(ledger_error(path, error)),
        }
        let writable = File::options().read(true).write(true).open(path);
        let is_writable = writable.is_ok();
        let file =
            writable.or_else(|_| File::open(path)).map_err(|error| ledger_error(path, error))?;
        let locked = if is_writable { file.try_lock() } else { file.try_lock_shared() };
        match locked {
            Ok(()) => sync_folders(path),
            Err(TryLockError::WouldBlock) => return Err(TrainingError::LedgerInUse(path.into())),
            Err(TryLockError::Error(error)) => return Err(ledger_error(path, error)),
        }
        let LedgerRecord { rho } =
            LedgerRecord::load(path).map_err(|cause| ledger_error(path, cause))?;
        Ok(Self { path: path.into(), file, rho, is_writable })
    }

    fn write(&mut self, rho: f64) -> file::Outcome {
        let bytes = file::to_bytes(&LedgerRecord { rho })?;
        self.file.rewind()?;
        self.file.write_all(&bytes)?;
        self.file.sync_data()?;
        self.rho = rho;
        Ok(())
    }
}

impl Drop for LedgerFile {
    /// Closing alone would leave the lock with any process that another thread is just starting.
    fn drop(&mut self) {
        let _ends_with_the_file = self.file.unlock();
    }
}

/// The lasting record of what a [`PrivacyBudget`](crate::budget::PrivacyBudget) has spent.
///
/// Use one ledger for all trainings on the same people's labels, however those are edited or selected.
/// Until a ledger is dropped, no other process or thread can open it.
#[derive(Debug)]
pub struct PrivacyLedger {
    /// Each file has the whole total, and at least one can be written.
    files: Vec<LedgerFile>,
}

impl PrivacyLedger {
    /// Opens the ledger in a file, which is made if it is missing.
    ///
    /// # Errors
    ///
    /// Fails if the file is damaged, is no ledger, cannot be written or is in use. The file is left as it is.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, TrainingError> {
        let file = LedgerFile::open(path.as_ref())?;
        if !file.is_writable {
            return Err(ledger_error(path.as_ref(), io::Error::from(ErrorKind::PermissionDenied)));
        }
        Ok(Self { files: vec![file] })
    }

    /// Opens a party's usual ledger. That ledger has two copies, and the one that records more spending counts.
    ///
    /// One copy is in the user's state folder, so it applies wherever the identity is read from. The other copy is
    /// beside `identity_file`, with symbolic links followed, so it applies to any user or container.
    ///
    /// # Errors
    ///
    /// Fails if a copy is damaged or in use, or if neither can be written.
    pub fn of_party(
        party: &Certificate,
        identity_file: Option<&Path>,
    ) -> Result<Self, TrainingError> {
        let mut files = Vec::new();
        let paths = [path_beside_identity(party, identity_file), path_in_state_folder(party)];
        for path in paths.into_iter().flatten() {
            match LedgerFile::open(&path) {
                Ok(file) => files.push(file),
                // A place where no copy can be made has no copy to count.
                Err(_) if path.symlink_metadata().is_err() => {}
                Err(error) => return Err(error),
            }
        }
        if !files.iter().any(|file| file.is_writable) {
            return Err(TrainingError::NoLedger);
        }
        let mut ledger = Self { files };
        ledger.record(ledger.rho())?;
        Ok(ledger)
    }

    /// Returns the paths of the files that hold the ledger.
    pub fn paths(&self) -> Vec<&Path> {
        self.files.iter().map(|file| file.path.as_path()).collect()
    }

    /// Returns the cost that has been spent, which is the highest of any copy.
    pub(crate) fn rho(&self) -> f64 {
        self.files.iter().map(|file| file.rho).fold(0.0, f64::max)
    }

    /// Raises the cost that has been spent, and returns once that is on the disk.
    pub(crate) fn record(&mut self, rho: f64) -> TrainingResult {
        for file in self.files.iter_mut().filter(|file| file.is_writable && file.rho < rho) {
            file.write(rho).map_err(|cause| ledger_error(&file.path, cause))?;
        }
        Ok(())
    }
}

impl PartialEq for PrivacyLedger {
    fn eq(&self, other: &Self) -> bool {
        self.paths() == other.paths()
    }
}

/// Returns `NAME.ledger` in the identity's own folder. An identity that came through a pipe has no folder.
fn path_beside_identity(party: &Certificate, identity_file: Option<&Path>) -> Option<PathBuf> {
    let identity = identity_file?.canonicalize().ok().filter(|path| path.is_file())?;
    Some(identity.with_file_name(format!("{}.ledger", party.name())))
}

/// Returns `pozzolan/NAME-FINGERPRINT.ledger` in the user's state folder.
fn path_in_state_folder(party: &Certificate) -> Option<PathBuf> {
    let folder = state_folder()?;
    fs::create_dir_all(&folder).ok()?;
    Some(folder.join(format!("{}-{}.ledger", party.name(), party.fingerprint())))
}
