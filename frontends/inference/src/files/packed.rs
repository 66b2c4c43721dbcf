//! Batches that pass through a process which does not compute on them.

use super::queries::{load_each, save_each};
use super::rows::Envelope;
use super::sequence::BatchWriter;
use crate::batch::EncryptedRows;
use commons::file::{
    Decode, Encode, FileError, Fingerprints, Kind, Loader, Outcome, Reader, Stored, WordType,
    Writer, to_bytes,
};
use std::path::Path;

/// A batch whose ciphertexts are still the bytes of their file. The root of a cluster deals and collects these, so that
/// each rank expands the seeds and packs the residues of its own batches.
///
/// Its place and its checksum have been checked, and [`Self::unpack`] checks its ciphertexts.
pub struct PackedRows(Envelope<Ciphertexts>);

struct Ciphertexts {
    fingerprints: Fingerprints,
    bytes: Vec<u8>,
    /// What their seeds expand to.
    mask_bytes: u64,
}

impl PackedRows {
    /// Packs a batch that was loaded, or the reply to one.
    pub fn pack(batch: &EncryptedRows) -> Result<Self, FileError> {
        let loader = Loader::default().size_limit(u64::MAX);
        let mut packed: Self = loader.read_bytes(&to_bytes(batch)?)?;
        packed.0.head.is_detached = false;
        Ok(packed)
    }

    /// Returns the batch, ready to compute on.
    pub fn unpack(&self) -> Result<EncryptedRows, FileError> {
        Loader::default().read_bytes(&to_bytes(self)?).map(Envelope::into_rows)
    }

    /// Returns how many rows the batch has.
    pub fn row_count(&self) -> usize {
        self.0.head.rows
    }

    /// Reads a query or a reply as [`EncryptedRows::load_all`] does.
    pub fn load_all(path: &Path) -> impl Iterator<Item = Result<Self, FileError>> + use<> {
        load_each(path.to_owned(), |reader| Some(reader.envelope()?.map(Self)))
    }

    /// Writes the batches of a query or a reply as [`EncryptedRows::save_all`] does.
    pub fn save_all<E: From<FileError>>(
        path: &Path,
        batches: impl IntoIterator<Item = Result<Self, E>>,
    ) -> Result<(), E> {
        let mut writer = BatchWriter::new()?;
        save_each(path, batches, |batch, is_last, file| {
            writer.write_envelope(batch.0, is_last, file)
        })
    }
}

impl Stored for Ciphertexts {
    const KIND: Kind = Kind::EncryptedRows;
    const WORD: WordType = WordType::U64;

    fn fingerprints(&self) -> Fingerprints {
        self.fingerprints
    }
}

impl Encode for Ciphertexts {
    fn encode(&self, output: &mut Writer) -> Outcome {
        output.masks::<u8>(self.mask_bytes as usize);
        output.bytes(&self.bytes)
    }
}

impl Decode for Ciphertexts {
    fn decode(input: &mut Reader) -> Outcome<Self> {
        let (bytes, mask_bytes) = input.rest()?;
        Ok(Self { fingerprints: input.fingerprints(), bytes, mask_bytes })
    }
}

impl Stored for PackedRows {
    const KIND: Kind = Kind::EncryptedRows;
    const WORD: WordType = WordType::U64;

    fn fingerprints(&self) -> Fingerprints {
        self.0.fingerprints()
    }
}

impl Encode for PackedRows {
    fn encode(&self, output: &mut Writer) -> Outcome {
        self.0.encode(output)
    }
}

impl Decode for PackedRows {
    fn decode(input: &mut Reader) -> Outcome<Self> {
        Envelope::decode(input).map(Self)
    }
}
