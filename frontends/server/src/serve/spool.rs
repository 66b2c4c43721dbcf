//! Where a query or a reply waits: in memory while the budget has room, and otherwise in a file with no name.

use super::failure::{Outcome, blocking};
use bytes::{Buf, Bytes};
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::PathBuf;
use std::sync::Arc;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// The bytes that one permit of the room stands for.
const UNIT: u64 = 1024;

/// The source of spools.
pub(super) struct Spools {
    room: Arc<Semaphore>,
    folder: PathBuf,
}

/// Bytes that are being gathered.
pub(super) enum Spool {
    Memory(Buffer),
    File(Arc<File>),
}

/// Bytes in memory, with their part of the budget.
pub(super) struct Buffer {
    bytes: Vec<u8>,
    _room: OwnedSemaphorePermit,
}

/// Bytes that are whole. Clones share them, and only one may be read at a time.
#[derive(Clone)]
pub(super) enum Spooled {
    Memory(Bytes),
    File(Arc<File>),
}

impl Spools {
    /// Returns a source that keeps so many bytes in memory, and the others in `folder`.
    pub(super) fn new(bytes: u64, folder: PathBuf) -> Self {
        Self { room: Arc::new(Semaphore::new((bytes / UNIT) as usize)), folder }
    }

    /// Returns an empty spool for at most so many bytes.
    pub(super) async fn open(&self, most: u64) -> Outcome<Spool> {
        let units = u32::try_from(most.div_ceil(UNIT)).unwrap_or(u32::MAX);
        if let Ok(room) = self.room.clone().try_acquire_many_owned(units) {
            return Ok(Spool::Memory(Buffer {
                bytes: Vec::with_capacity(most as usize),
                _room: room,
            }));
        }
        let folder = self.folder.clone();
        blocking(|| Ok(Spool::File(tempfile::tempfile_in(folder)?.into()))).await
    }
}

impl Spool {
    /// Appends bytes from a task, which must not block.
    pub(super) async fn append(&mut self, bytes: Bytes) -> Outcome {
        match self {
            Self::Memory(buffer) => buffer.bytes.extend_from_slice(&bytes),
            Self::File(file) => {
                let mut file = file.clone();
                blocking(move || Ok(file.write_all(&bytes)?)).await?;
            }
        }
        Ok(())
    }

    pub(super) fn finish(self) -> Spooled {
        match self {
            Self::Memory(buffer) => Spooled::Memory(Bytes::from_owner(buffer)),
            Self::File(file) => Spooled::File(file),
        }
    }
}

impl Write for Spool {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self {
            Self::Memory(buffer) => buffer.bytes.write(bytes),
            Self::File(file) => file.write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl AsRef<[u8]> for Buffer {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

impl Spooled {
    /// Returns a reader from the first byte.
    pub(super) fn reader(self) -> io::Result<Box<dyn Read + Send>> {
        Ok(match self {
            Self::Memory(bytes) => Box::new(bytes.reader()),
            Self::File(mut file) => {
                file.rewind()?;
                Box::new(file)
            }
        })
    }
}
