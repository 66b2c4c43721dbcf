//! An account's evaluation keys, each a file as its client sent it.
//!
//! A client draws a random name for its key, and needs that name to use or delete it. So clients are kept apart even if they
//! share a token or have none. The file is named by a hash of the name, which therefore never reaches the disk.

use super::{AccountFolder, entries, if_present, make_folder};
use crate::protocol::Allowance;
use crate::protocol::problem::{Problem, ProblemKind};
use crate::serve::failure::{Outcome, internal};
use pozzolan::prelude::{FileError, FileSummary, Fingerprint};
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use tempfile::NamedTempFile;

/// The most keys of a server with no tokens.
const ANONYMOUS_KEYS: u64 = 10_000;

/// The hash of the name that a client gave to its key.
#[derive(Clone)]
pub(in crate::serve) struct KeyName(pub Arc<str>);

impl KeyName {
    pub(in crate::serve) fn parse(name: &str) -> Outcome<Self> {
        if !(32..=64).contains(&name.len()) || !name.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return Err(Problem::new(
                ProblemKind::BadRequest,
                "a key's name must be 32 to 64 hexadecimal digits",
                "draw one at random, as `openssl rand -hex 16` does, and keep it to yourself",
            ));
        }
        let hash = blake3::derive_key("pozzolan stored key", name.to_ascii_lowercase().as_bytes());
        Ok(Self(blake3::Hash::from_bytes(hash).to_hex().as_str().into()))
    }
}

/// What tells one stored key from every other, even from a later one of the same name.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(in crate::serve) struct KeyId {
    pub path: Arc<Path>,
    pub fingerprint: Fingerprint,
}

#[derive(Clone)]
pub(in crate::serve) struct StoredKey {
    pub id: KeyId,
    pub plan: Fingerprint,
}

impl KeyId {
    /// Opens the key's file, unless it has been deleted.
    pub(in crate::serve) fn open(&self) -> io::Result<Option<File>> {
        if_present(File::open(&self.path))
    }

    /// Removes a key that cannot be loaded, so that its client can upload it again.
    pub(in crate::serve) fn discard(&self, cause: &dyn std::fmt::Display) -> io::Result<()> {
        tracing::warn!(%cause, key = %self.fingerprint, "removing a key that does not load");
        if_present(fs::remove_file(&self.path)).map(drop)
    }
}

impl AccountFolder {
    fn key_folder(&self) -> PathBuf {
        self.path.join("keys")
    }

    pub(in crate::serve) fn keys(&self) -> Outcome<Allowance> {
        let limit = self.holder.as_ref().map_or(ANONYMOUS_KEYS, |holder| holder.quota.keys);
        Ok(Allowance { used: entries(&self.key_folder())?.len() as u64, limit: Some(limit) })
    }

    pub(in crate::serve) fn find_key(&self, name: &KeyName) -> Outcome<Option<StoredKey>> {
        let mut id = KeyId {
            path: self.key_folder().join(&*name.0).into(),
            fingerprint: Fingerprint::default(),
        };
        let Some(file) = id.open()? else { return Ok(None) };
        match FileSummary::read_header(file) {
            Ok(header) => {
                id.fingerprint = header.key.unwrap_or_default();
                Ok(Some(StoredKey { id, plan: header.parameters.unwrap_or_default() }))
            }
            Err(error @ (FileError::Io { .. } | FileError::Version { .. })) => Err(internal(error)),
            Err(damage) => Ok(id.discard(&damage).map(|()| None)?),
        }
    }

    /// Refuses one more key, if the quota lacks it.
    pub(in crate::serve) fn check_room_for_key(&self) -> Outcome {
        let keys = self.keys()?;
        if keys.left() != Some(0) {
            return Ok(());
        }
        let remedy = match self.holder {
            Some(_) => {
                "delete a key, or all of them with DELETE /v1/account/keys, or ask the operator for a larger quota"
            }
            None => "delete a key, or ask the operator to remove old ones from the store",
        };
        let detail =
            format!("the server keeps as many of your keys as it allows, which is {}", keys.used);
        Err(Problem::new(ProblemKind::KeyQuota, detail, remedy))
    }

    /// Gives a whole file its place as a key, which then outlasts a crash. If the name is taken, it returns the key that has
    /// it, which is never replaced.
    pub(in crate::serve) fn add_key(
        &self,
        name: &KeyName,
        file: NamedTempFile,
    ) -> Outcome<Option<StoredKey>> {
        file.as_file().sync_all()?;
        let _counted = self.lock("keys.lock")?;
        if let Some(earlier) = self.find_key(name)? {
            return Ok(Some(earlier));
        }
        self.check_room_for_key()?;
        let folder = self.key_folder();
        make_folder(&folder)?;
        file.persist(folder.join(&*name.0)).map_err(io::Error::from)?;
        commons::file::try_sync_folder(&folder)?;
        Ok(None)
    }

    /// Deletes a key, and returns whether there was one.
    pub(in crate::serve) fn delete_key(&self, name: &KeyName) -> Outcome<bool> {
        Ok(if_present(fs::remove_file(self.key_folder().join(&*name.0)))?.is_some())
    }

    pub(in crate::serve) fn delete_all_keys(&self) -> Outcome {
        for key in entries(&self.key_folder())? {
            if_present(fs::remove_file(key))?;
        }
        Ok(())
    }
}
