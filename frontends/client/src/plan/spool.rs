//! The inputs of a very large query, which wait in a temporary file until a run takes them in.
//!
//! A batch for trees has thousands of ciphertexts, and each is read for a short while. In the file they are packed and have
//! seeds for masks, which is a third of what they take in memory. The file has no name, and holds nothing secret.

use crate::plan::files::parts::write_head;
use backend_default::prelude::{Loader, RlweCiphertext};
use commons::file::{ENVELOPE_BYTES, Fingerprints, Outcome, Stored, Writer, file_bytes, to_bytes};
use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::sync::{Arc, Mutex, PoisonError};

/// Once a query's inputs take this much memory, the others are spooled.
pub(crate) const HELD_BYTES: u64 = 256 << 20;

/// The bytes of a file's checksum, which follows its payload.
const CHECKSUM_BYTES: usize = size_of::<u32>();

/// A file that any number of threads read parts of.
#[derive(Clone, Debug)]
pub(crate) struct SharedFile(Arc<Mutex<File>>);

impl SharedFile {
    pub(crate) fn new(file: File) -> Self {
        Self(Arc::new(file.into()))
    }

    /// Makes an empty file with no name.
    pub(crate) fn temporary() -> Outcome<Self> {
        Ok(Self::new(tempfile::tempfile()?))
    }

    /// Writes some bytes at the end, and returns their offset.
    pub(crate) fn append(&self, bytes: &[u8]) -> Outcome<u64> {
        let mut file = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let offset = file.seek(SeekFrom::End(0))?;
        file.write_all(bytes)?;
        Ok(offset)
    }

    /// Returns the `len` bytes at an offset, or as many as there are.
    pub(crate) fn read(&self, offset: u64, len: u64) -> Outcome<Vec<u8>> {
        let mut file = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let mut bytes = Vec::with_capacity(len as usize);
        file.seek(SeekFrom::Start(offset))?;
        (&mut *file).take(len).read_to_end(&mut bytes)?;
        Ok(bytes)
    }
}

/// Some RLWE tensors in a file. Clones share the file.
#[derive(Clone, Debug, Default)]
pub struct Spool {
    file: Option<SharedFile>,
    /// The parts of each tensor.
    tensors: Vec<Vec<Entry>>,
}

/// Where one batch is, as a whole file of its own.
#[derive(Clone, Debug)]
struct Entry {
    fingerprints: Fingerprints,
    offset: u64,
    len: u64,
    mask_bytes: u64,
}

impl Spool {
    /// Returns the number of tensors.
    pub(crate) fn len(&self) -> usize {
        self.tensors.len()
    }

    /// Appends a tensor, which has a batch for each set of parameters.
    pub(crate) fn push(&mut self, batches: &[RlweCiphertext]) -> Outcome {
        let file = match &self.file {
            Some(file) => file,
            None => self.file.insert(SharedFile::temporary()?),
        };
        let mut entries = Vec::new();
        for batch in batches {
            let [len, mask_bytes] = file_bytes(batch)?;
            let offset = file.append(&to_bytes(batch)?)?;
            entries.push(Entry { fingerprints: batch.fingerprints(), offset, len, mask_bytes });
        }
        self.tensors.push(entries);
        Ok(())
    }

    fn bytes(&self, entry: &Entry) -> Outcome<Vec<u8>> {
        self.file.as_ref().expect("it has an entry").read(entry.offset, entry.len)
    }

    /// Returns the batches of a tensor.
    pub(crate) fn get(&self, index: usize) -> Outcome<Vec<RlweCiphertext>> {
        let load = |entry: &Entry| {
            Loader::default()
                .parameters(entry.fingerprints.parameters)
                .read_bytes(&self.bytes(entry)?)
        };
        self.tensors[index].iter().map(load).collect()
    }

    /// Writes each tensor as one in memory is written, without unpacking it.
    pub(crate) fn encode(&self, output: &mut Writer) -> Outcome {
        for entries in &self.tensors {
            output.sizes([entries.len()])?;
            for entry in entries {
                write_head(output, entry.fingerprints)?;
                output.masks::<u8>(entry.mask_bytes as usize);
                let bytes = if output.is_measuring() { Vec::new() } else { self.bytes(entry)? };
                let words = (entry.len - ENVELOPE_BYTES) as usize / size_of::<u64>();
                output.pieces([1, words], |_, words: &mut [u64]| {
                    let (payload, _) =
                        bytes[ENVELOPE_BYTES as usize - CHECKSUM_BYTES..].as_chunks();
                    for (word, &bytes) in words.iter_mut().zip(payload) {
                        *word = u64::from_le_bytes(bytes);
                    }
                })?;
            }
        }
        Ok(())
    }
}
