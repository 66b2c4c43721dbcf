//! Named artifacts in a folder.
//!
//! The folder is its own catalogue. An entry is the file `NAME/GENERATION.pzl`, which appears whole, and a
//! name's highest generation is its live one. Generations come from one counter, so none is ever used twice.

use backend_default::prelude::{FileError, Load, Loader, Save};
use commons::file::{self, TEMPORARY_PREFIX, is_plain_name, is_reserved_name, sync_folder};
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Seek, Write};
use std::path::{Path, PathBuf};

/// The most bytes in a name.
const MAX_NAME: usize = 100;
/// The file that writers lock together, and that readers and deletions lock alone.
const LOCK: &str = ".lock";
/// The file that holds the latest generation.
const COUNTER: &str = ".generation";

/// A folder of named keys, plans and ciphertexts, which several processes may share.
///
/// Each write is checksummed and synced, and a failure or a crash leaves the entry as it was. The folder's file system
/// must have working locks. Reading needs no permission to write.
///
/// ```
/// use pozzolan::prelude::*;
///
/// let folder = tempfile::tempdir()?;
/// let store = Store::open(folder.path())?;
/// let x = Tensor::encrypted("x", &[1], 0..=9_i64);
/// let plan = Program::new().output("y", &(&x + 1)).plan()?;
///
/// let first = store.put("plan", &plan)?;
/// let loaded: Plan = store.get(&first, &Loader::default())?;
/// assert_eq!(loaded.fingerprint(), plan.fingerprint());
///
/// // Writing a name again makes its earlier entry stale.
/// let second = store.put("plan", &plan)?;
/// assert!(matches!(store.reader(&first), Err(StoreError::Stale { .. })));
/// assert_eq!(store.list()?, [second]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Store {
    folder: PathBuf,
}

/// One stored version (*generation*) of a name. The entry becomes stale when the name is written again or is deleted.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct StoreEntry {
    /// The name that the entry was written under.
    pub name: String,
    /// The number of the write, which is higher for a later one.
    pub generation: u64,
    /// The length of the entry's file.
    pub bytes: u64,
    /// The entry's file, which is what `save` would have written.
    pub path: PathBuf,
}

/// Why a [`Store`] refused or failed.
#[derive(Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says what its fields are")]
pub enum StoreError {
    /// A name could not be a folder's on every system.
    #[error(
        "{0:?} is not a name: use up to 100 of a-z, 0-9, '-' and '_', and none that Windows reserves, \
         such as aux or nul"
    )]
    Name(String),
    /// No entry has this name.
    #[error("the store has no entry named {0:?}")]
    Missing(String),
    /// The entry's name has since been written again, or deleted.
    #[error("generation {generation} of {name:?} is stale: it has been replaced or deleted")]
    #[non_exhaustive]
    Stale { name: String, generation: u64 },
    /// The value is a secret key, which a store never holds.
    #[error("a store holds no secret key, since whoever runs the job can read it")]
    Secret,
    /// A file is damaged or of another kind, or the system failed.
    #[error(transparent)]
    File(#[from] FileError),
}

commons::debug_as_message!(StoreError);

/// Returns a function that names `path` in the system's error.
fn at(path: &Path) -> impl Fn(io::Error) -> StoreError {
    move |error| FileError::from(error).at(path).into()
}

impl Store {
    /// Opens a folder, which is made if it is missing.
    pub fn open(folder: impl AsRef<Path>) -> Result<Self, StoreError> {
        let folder = std::path::absolute(&folder).map_err(at(folder.as_ref()))?;
        fs::create_dir_all(&folder).map_err(at(&folder))?;
        if let Some(parent) = folder.parent() {
            sync_folder(parent);
        }
        Ok(Self { folder })
    }

    /// Returns the store's folder, as an absolute path.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Writes a value as the next generation of a name. If two writers overlap, the one that started later wins.
    pub fn put<T: Save>(&self, name: &str, value: &T) -> Result<StoreEntry, StoreError> {
        if T::KIND.is_secret() {
            return Err(StoreError::Secret);
        }
        self.write(name, |file| value.write_to(file))
    }

    /// Makes a name's next generation from whatever `write` puts in its file.
    pub(crate) fn write(
        &self,
        name: &str,
        write: impl FnOnce(&File) -> Result<(), FileError>,
    ) -> Result<StoreEntry, StoreError> {
        let folder = self.folder_of(name)?;
        // Deletions wait for this, so the name's folder stays.
        let _shared = self.lock(LOCK, File::lock_shared)?;
        let live = self.generations(name)?.pop();
        if live.is_none() && is_reserved_name(name) {
            return Err(StoreError::Name(name.into()));
        }
        let generation = self.next_generation(live.as_ref())?;
        fs::create_dir_all(&folder).map_err(at(&folder))?;
        sync_folder(&self.folder);
        let path = folder.join(format!("{generation}.pzl"));
        let mut bytes = 0;
        file::replace(&path, false, |mut file| {
            write(file)?;
            bytes = file.stream_position()?;
            Ok(())
        })?;
        for stale in self.generations(name)?.iter().rev().skip(1) {
            // One that stays is only wasted space, until the next write.
            _ = fs::remove_file(&stale.path);
        }
        Ok(StoreEntry { name: name.into(), generation, bytes, path })
    }

    /// Returns the current entry of a name, if there is one.
    pub fn find(&self, name: &str) -> Result<Option<StoreEntry>, StoreError> {
        // A listing could miss both generations while one replaces the other.
        let _alone = self.lock_for_reading()?;
        Ok(self.generations(name)?.pop())
    }

    /// Reads an entry, unless it is stale.
    pub fn get<T: Load>(&self, entry: &StoreEntry, loader: &Loader) -> Result<T, StoreError> {
        Ok(loader.read_from(self.reader(entry)?).map_err(|error| error.at(&entry.path))?)
    }

    /// Opens an entry's file, unless the entry is stale. Later writes to the name do not affect the open file.
    pub fn reader(&self, entry: &StoreEntry) -> Result<File, StoreError> {
        let _alone = self.lock_for_reading()?;
        match self.generations(&entry.name)?.pop() {
            Some(live) if live.generation == entry.generation => {
                File::open(&live.path).map_err(at(&live.path))
            }
            _ => Err(StoreError::Stale { name: entry.name.clone(), generation: entry.generation }),
        }
    }

    /// Returns the current entry of each name, in alphabetical order.
    pub fn list(&self) -> Result<Vec<StoreEntry>, StoreError> {
        let _alone = self.lock_for_reading()?;
        let mut entries = Vec::new();
        for child in fs::read_dir(&self.folder).map_err(at(&self.folder))? {
            let name = child.map_err(at(&self.folder))?.file_name();
            if let Some(name) = name.to_str().filter(|name| self.folder_of(name).is_ok()) {
                entries.extend(self.generations(name)?.pop());
            }
        }
        entries.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(entries)
    }

    /// Deletes a name. This works even when the disk is full.
    pub fn delete(&self, name: &str) -> Result<(), StoreError> {
        let folder = self.folder_of(name)?;
        let _alone = self.lock(LOCK, File::lock)?;
        // The live one goes last, so that a crash brings back no older one.
        let all = self.generations(name)?;
        for entry in &all {
            fs::remove_file(&entry.path).map_err(at(&entry.path))?;
        }
        // Where a temporary file must have a name, a killed write leaves it. No write is under way now.
        for child in fs::read_dir(&folder).into_iter().flatten().flatten() {
            if child.file_name().to_string_lossy().starts_with(TEMPORARY_PREFIX) {
                _ = fs::remove_file(child.path());
            }
        }
        sync_folder(&folder);
        let _unless_it_has_other_files = fs::remove_dir(&folder);
        if all.is_empty() { Err(StoreError::Missing(name.into())) } else { Ok(()) }
    }

    fn folder_of(&self, name: &str) -> Result<PathBuf, StoreError> {
        if !is_plain_name(name, MAX_NAME) {
            return Err(StoreError::Name(name.into()));
        }
        Ok(self.folder.join(name))
    }

    /// Opens and locks one of the store's own files. The lock ends when the file is dropped, or its process ends.
    fn lock(&self, name: &str, lock: fn(&File) -> io::Result<()>) -> Result<File, StoreError> {
        let path = self.folder.join(name);
        let file = File::options().read(true).write(true).create(true).truncate(false).open(&path);
        let file = file.map_err(at(&path))?;
        lock(&file).map_err(at(&path))?;
        Ok(file)
    }

    /// Keeps writers out until the result is dropped, even if this process may not write.
    fn lock_for_reading(&self) -> Result<Option<File>, StoreError> {
        match self.lock(LOCK, File::lock) {
            Err(StoreError::File(FileError::Io {
                kind: ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem,
                ..
            })) => {}
            other => return other.map(Some),
        }
        let path = self.folder.join(LOCK);
        let file = match File::open(&path) {
            // Every writer makes the file first, so none is at work.
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            other => other.map_err(at(&path))?,
        };
        // NFS gives an exclusive lock only on a file that is open for writing.
        file.lock().or_else(|_| file.lock_shared()).map_err(at(&path))?;
        Ok(Some(file))
    }

    /// Advances the counter. If the counter was lost, the result is still above the name's `live` generation.
    fn next_generation(&self, live: Option<&StoreEntry>) -> Result<u64, StoreError> {
        let mut counter = self.lock(COUNTER, File::lock)?;
        let mut advance = || {
            let mut word = [0; 8];
            let last = if counter.read(&mut word)? == 8 { u64::from_le_bytes(word) } else { 0 };
            let next = last.max(live.map_or(0, |entry| entry.generation)).checked_add(1);
            let next = next.ok_or_else(|| io::Error::other("its counter is damaged"))?;
            counter.rewind()?;
            counter.write_all(&next.to_le_bytes())?;
            counter.sync_data()?;
            Ok(next)
        };
        advance().map_err(at(&self.folder))
    }

    /// Lists a name's files, from the oldest.
    fn generations(&self, name: &str) -> Result<Vec<StoreEntry>, StoreError> {
        let folder = self.folder_of(name)?;
        let children = match fs::read_dir(&folder) {
            Err(error)
                if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
            {
                return Ok(Vec::new());
            }
            other => other.map_err(at(&folder))?,
        };
        let mut all = Vec::new();
        for child in children {
            let path = child.map_err(at(&folder))?.path();
            if let Some(generation) = generation_of(&path)
                && let Ok(metadata) = path.metadata()
            {
                all.push(StoreEntry { name: name.into(), generation, bytes: metadata.len(), path });
            }
        }
        all.sort_by_key(|entry| entry.generation);
        Ok(all)
    }
}

fn generation_of(path: &Path) -> Option<u64> {
    path.file_name()?.to_str()?.strip_suffix(".pzl")?.parse().ok()
}
