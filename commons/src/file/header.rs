//! The first 72 bytes of a file.

use super::{FileError, Outcome};
use crate::fingerprint::Fingerprint;
use crc32fast::Hasher;
use std::io::Read;

/// The high byte and the line ends show a transfer as text.
const MAGIC: [u8; 8] = *b"\x89PZL\r\n\x1a\n";
/// The latest version of the format. A file has the earliest version that can hold its contents.
const LATEST_VERSION: u32 = 2;

/// The magic, the version and their checksum, which every version will start with.
const PREAMBLE_BYTES: usize = 16;
/// The bytes of a header.
pub const HEADER_BYTES: usize = 72;

/// Whose value a file holds. Raw entities leave both at zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Fingerprints {
    /// Its parameter set.
    pub parameters: Fingerprint,
    /// The secret key that it is, or is under.
    pub key: Fingerprint,
}

#[derive(Clone, Copy)]
pub(super) struct Header {
    pub version: u32,
    pub kind: u16,
    pub word: u16,
    pub fingerprints: Fingerprints,
    pub payload_bytes: u64,
    /// What the payload's seeds expand to.
    pub mask_bytes: u64,
}

impl Header {
    /// The bytes, and the checksum that goes on over the payload. It skips the stored checksums,
    /// since a CRC that takes in its own value forgets all that came before.
    pub(super) fn to_bytes(self) -> (Vec<u8>, Hasher) {
        let preamble = [&MAGIC[..], &self.version.to_le_bytes()].concat();
        let rest = [
            &self.kind.to_le_bytes()[..],
            &self.word.to_le_bytes(),
            &self.fingerprints.parameters.to_bytes(),
            &self.fingerprints.key.to_bytes(),
            &self.payload_bytes.to_le_bytes(),
            &self.mask_bytes.to_le_bytes(),
        ];
        let mut bytes = Vec::new();
        let mut checksum = Hasher::new();
        for part in [preamble, rest.concat()] {
            checksum.update(&part);
            bytes.extend(part.into_iter().chain(checksum.clone().finalize().to_le_bytes()));
        }
        (bytes, checksum)
    }

    pub(super) fn read(source: &mut dyn Read) -> Outcome<(Self, Hasher)> {
        let mut bytes = Vec::with_capacity(HEADER_BYTES);
        source.take(PREAMBLE_BYTES as u64).read_to_end(&mut bytes)?;
        check_preamble(&bytes)?;
        source.take((HEADER_BYTES - PREAMBLE_BYTES) as u64).read_to_end(&mut bytes)?;
        if bytes.len() < HEADER_BYTES {
            return Err(FileError::Truncated { length: bytes.len() as u64 });
        }
        let header = Self {
            version: u32::from_le_bytes(field(&bytes, 8)),
            kind: u16::from_le_bytes(field(&bytes, 16)),
            word: u16::from_le_bytes(field(&bytes, 18)),
            fingerprints: Fingerprints {
                parameters: Fingerprint::from_bytes(field(&bytes, 20)),
                key: Fingerprint::from_bytes(field(&bytes, 36)),
            },
            payload_bytes: u64::from_le_bytes(field(&bytes, 52)),
            mask_bytes: u64::from_le_bytes(field(&bytes, 60)),
        };
        let (expected, checksum) = header.to_bytes();
        if bytes == expected { Ok((header, checksum)) } else { Err(FileError::Corrupt) }
    }
}

fn field<const LENGTH: usize>(bytes: &[u8], offset: usize) -> [u8; LENGTH] {
    std::array::from_fn(|index| bytes[offset + index])
}

fn check_preamble(bytes: &[u8]) -> Outcome {
    let starts_well = bytes.iter().zip(&MAGIC[..4]).all(|(found, expected)| found == expected);
    if bytes.len() < PREAMBLE_BYTES {
        return Err(match bytes.len() as u64 {
            0 => FileError::Empty,
            length if starts_well => FileError::Truncated { length },
            _ => FileError::Foreign,
        });
    }
    // Taken over the right magic, the checksum tells a damaged magic from another kind of file.
    let intact = crc32fast::hash(&[&MAGIC, &bytes[8..12]].concat()).to_le_bytes() == bytes[12..];
    match u32::from_le_bytes(field(bytes, 8)) {
        _ if !intact && !starts_well => Err(FileError::Foreign),
        _ if !intact || bytes[..8] != MAGIC => Err(FileError::Corrupt),
        1..=LATEST_VERSION => Ok(()),
        found => Err(FileError::Version { found, supported: LATEST_VERSION }),
    }
}
