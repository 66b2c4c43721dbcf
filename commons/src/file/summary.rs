//! What a file's envelope says, whatever it holds.

use super::header::Header;
use super::kind::describe;
use super::{ENVELOPE_BYTES, FileError, Kind, Outcome, Reader};
use crate::fingerprint::Fingerprint;
use std::fs::File;
use std::io::Read;
use std::path::Path;

/// A description of a file, taken from its header and checksums alone. A summary holds no part of a secret.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FileSummary {
    /// The kind of value in the file, or `None` for a kind that only a later release knows.
    pub kind: Option<Kind>,
    /// The name of the kind of value in the file.
    pub contents: String,
    /// Whether the file holds a secret key.
    pub is_secret: bool,
    /// The version of the file's format.
    pub version: u32,
    /// The fingerprint of the value's parameters or plan, if the file records one.
    pub parameters: Option<Fingerprint>,
    /// The fingerprint of the secret key that the value is, or is encrypted under, if the file records one.
    pub key: Option<Fingerprint>,
    /// The number of envelopes in the file. An envelope is one value with its header and checksums. The fields above
    /// describe the first envelope.
    pub parts: u64,
    /// The length in bytes of what was read.
    pub bytes: u64,
}

impl FileSummary {
    /// Reads a whole file in constant memory, and describes it. The file is refused unless its checksums hold.
    pub fn of(path: impl AsRef<Path>) -> Result<Self, FileError> {
        Self::read(path.as_ref()).map_err(|error| error.at(path.as_ref()))
    }

    /// Describes a file's first envelope from its header alone, which is quick at any size. The
    /// payload is not checked, and later envelopes are not counted.
    pub fn of_header(path: impl AsRef<Path>) -> Result<Self, FileError> {
        let read = |path: &Path| Self::read_header(File::open(path)?);
        read(path.as_ref()).map_err(|error: FileError| error.at(path.as_ref()))
    }

    /// Describes the next envelope of a stream as [`Self::of_header`] does, and reads nothing after its header.
    pub fn read_header(mut reader: impl Read) -> Result<Self, FileError> {
        Ok(Self::new(Header::read(&mut reader)?.0))
    }

    fn new(header: Header) -> Self {
        let kind = Kind::from_number(header.kind);
        let known = |fingerprint| (fingerprint != Fingerprint::default()).then_some(fingerprint);
        Self {
            kind,
            contents: describe(header.kind, header.word),
            is_secret: kind.is_some_and(Kind::is_secret),
            version: header.version,
            parameters: known(header.fingerprints.parameters),
            key: known(header.fingerprints.key),
            parts: 1,
            bytes: header.payload_bytes.saturating_add(ENVELOPE_BYTES),
        }
    }

    fn read(path: &Path) -> Outcome<Self> {
        let mut file = File::open(path)?;
        let mut next = Header::read(&mut file)?;
        let mut summary = Self { parts: 0, bytes: 0, ..Self::new(next.0) };
        loop {
            let length = next.0.payload_bytes.saturating_add(ENVELOPE_BYTES);
            Reader::skip(&mut file, next).map_err(|error| error.after(summary.bytes))?;
            summary.bytes += length;
            summary.parts += 1;
            next = match Header::read(&mut file) {
                Err(FileError::Empty) => return Ok(summary),
                Err(FileError::Foreign) => return Err(FileError::Trailing),
                other => other.map_err(|error| error.after(summary.bytes))?,
            };
        }
    }
}
