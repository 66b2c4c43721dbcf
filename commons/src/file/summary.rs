//! What a file's envelope says, whatever it holds.

use super::header::{Header, VERSION};
use super::kind::describe;
use super::{ENVELOPE_BYTES, FileError, Kind, Outcome, Reader};
use crate::fingerprint::Fingerprint;
use std::path::Path;

/// What a file holds, from its envelope alone. It has no part of a secret.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FileSummary {
    /// What that is called.
    pub contents: String,
    /// Whether its holder can decrypt.
    pub is_secret: bool,
    /// The version of its format.
    pub version: u32,
    /// Its parameters or its plan, if it knows them.
    pub parameters: Option<Fingerprint>,
    /// The secret key that it is, or is under, if it knows that.
    pub key: Option<Fingerprint>,
    /// How many envelopes it has. The rest of this is of the first.
    pub parts: u64,
    /// Its length.
    pub bytes: u64,
}

impl FileSummary {
    /// Reads a file through, in constant memory, and refuses it unless its checksums hold.
    pub fn of(path: impl AsRef<Path>) -> Result<Self, FileError> {
        Self::read(path.as_ref()).map_err(|error| error.at(path.as_ref()))
    }

    fn read(path: &Path) -> Outcome<Self> {
        let mut file = std::fs::File::open(path)?;
        let (mut next, known) =
            (Header::read(&mut file)?, |it| (it != Fingerprint::default()).then_some(it));
        let (Header { kind, word, fingerprints, .. }, mut bytes, mut parts) = (next.0, 0, 0);
        loop {
            let length = next.0.payload_bytes.saturating_add(ENVELOPE_BYTES);
            Reader::skip(&mut file, next).map_err(|error| error.after(bytes))?;
            (bytes, parts) = (bytes + length, parts + 1);
            next = match Header::read(&mut file) {
                Err(FileError::Empty) => break,
                Err(FileError::Foreign) => return Err(FileError::Trailing),
                other => other.map_err(|error| error.after(bytes))?,
            };
        }
        Ok(Self {
            contents: describe(kind, word),
            is_secret: Kind::from_number(kind).is_some_and(Kind::is_secret),
            version: VERSION,
            parameters: known(fingerprints.parameters),
            key: known(fingerprints.key),
            parts,
            bytes,
        })
    }
}
