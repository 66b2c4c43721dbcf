//! What a party has published, kept so that it never publishes a second version.
//!
//! Each record is a file that appears whole and is synced, before its contents leave the process.

use super::error::{JointKeyError, JointResult};
use crate::link::hash_parts;
use commons::file::{FileError, Load, sync_folder, try_sync_folder};
use commons::fingerprint::Fingerprint;
use std::collections::HashSet;
use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

const SHARE_PREFIX: &str = "share-";

/// One party's records for one plan. While the journal is open, no other process can open it.
pub(super) struct Journal {
    folder: PathBuf,
    _lock: File,
}

fn folder_name(party: &str, plan: Fingerprint) -> String {
    format!("{party}-{plan}")
}

impl Journal {
    /// Returns whether the folder `PARTY-PLAN` in `parent` has the record of a name. It makes no folder.
    pub(super) fn has(
        parent: &Path,
        party: &str,
        plan: Fingerprint,
        name: &str,
    ) -> JointResult<bool> {
        let path = parent.join(folder_name(party, plan)).join(name);
        Ok(path.try_exists().map_err(|error| FileError::from(error).at(parent))?)
    }

    /// Opens and locks the folder `PARTY-PLAN` in `parent`, and makes the folder if it is missing.
    pub(super) fn open(parent: &Path, party: &str, plan: Fingerprint) -> JointResult<Self> {
        let failed = |error| JointKeyError::File(FileError::from(error).at(parent));
        let folder = std::path::absolute(parent).map_err(failed)?.join(folder_name(party, plan));
        fs::create_dir_all(&folder).map_err(failed)?;
        try_sync_folder(folder.parent().expect("a joined path has a parent")).map_err(failed)?;
        // The folders above may be new too, or may be closed to this user.
        folder.ancestors().skip(2).for_each(sync_folder);
        let lock = File::create(folder.join(".lock")).map_err(failed)?;
        match lock.try_lock() {
            Ok(()) => Ok(Self { folder, _lock: lock }),
            Err(TryLockError::WouldBlock) => Err(JointKeyError::InUse(folder)),
            Err(TryLockError::Error(error)) => Err(failed(error)),
        }
    }

    /// Loads the record of a name. If there is none, `create` first writes it to the path that it is given. A damaged
    /// record is an error, and is never made again.
    pub(super) fn load_or_create<T: Load>(
        &self,
        name: &str,
        create: impl FnOnce(&Path) -> JointResult,
    ) -> JointResult<T> {
        let path = self.folder.join(name);
        if !path.try_exists().map_err(FileError::from)? {
            create(&path)?;
        }
        // A process that was killed may have named the file, and not yet synced the folder.
        try_sync_folder(&self.folder).map_err(|error| FileError::from(error).at(&self.folder))?;
        T::load(&path).map_err(|cause| JointKeyError::Record { path, cause })
    }

    /// Returns the name of the decryption share for a ciphertext's mask, `c1`.
    pub(super) fn share_name(mask: &[u8]) -> String {
        let hash = blake3::Hash::from(hash_parts("pozzolan decryption share", &[mask]));
        format!("{SHARE_PREFIX}{hash}.pzl")
    }

    /// Counts the decryption shares that there would be if those of these names were recorded too.
    pub(super) fn count_shares_with(&self, names: &[String]) -> JointResult<u64> {
        let mut shares: HashSet<String> = names.iter().cloned().collect();
        for entry in fs::read_dir(&self.folder).map_err(FileError::from)? {
            let name = entry.map_err(FileError::from)?.file_name().to_string_lossy().into_owned();
            if name.starts_with(SHARE_PREFIX) {
                shares.insert(name);
            }
        }
        Ok(shares.len() as u64)
    }
}
