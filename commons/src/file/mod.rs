//! The envelope that everything is stored and sent in. `docs/files.md` specifies it.

mod atomic;
mod error;
mod header;
mod kind;
mod name;
mod reader;
mod record;
#[cfg(feature = "serde")]
pub mod serde;
mod summary;
mod writer;

pub use atomic::{TEMPORARY_PREFIX, follow_links, replace, sync_folder, try_sync_folder};
pub use error::FileError;
pub use header::{Fingerprints, HEADER_BYTES};
pub use kind::{Element, Kind, WordType};
pub use name::{is_plain_name, is_reserved_name};
pub use reader::{Loader, Reader, read_as, read_start};
pub use record::{Cursor, MAX_TEXT, Record};
pub use summary::FileSummary;
pub use writer::{ENVELOPE_BYTES, Writer, file_bytes, to_bytes};

use std::io::{Read, Write};
use std::path::Path;

/// The result of saving or loading.
pub type Outcome<T = ()> = Result<T, FileError>;

/// What a header says of a value.
pub trait Stored {
    /// What it is.
    const KIND: Kind;
    /// What it is made of.
    const WORD: WordType;

    /// Its parameters and its key, where it knows them.
    fn fingerprints(&self) -> Fingerprints {
        Fingerprints::default()
    }

    /// Returns the version of the format that its payload is written in.
    fn version(&self) -> u32 {
        1
    }
}

/// A value that can write its payload.
pub trait Encode: Stored {
    /// Writes it. This is called twice, first to measure.
    fn encode(&self, output: &mut Writer) -> Outcome;
}

/// A value that can read its payload.
pub trait Decode: Stored + Sized {
    /// Reads it, and refuses whatever the rest of the library would not have made.
    fn decode(input: &mut Reader) -> Outcome<Self>;
}

/// A value that can be written to a file or a stream. No other crate can implement this trait.
pub trait Save: Encode {
    /// Writes the value to a stream, in large pieces.
    fn write_to(&self, mut writer: impl Write) -> Result<(), FileError> {
        writer::write(self, &mut writer)
    }

    /// Writes the value to a file, which appears whole or not at all. A secret key's file can be read only by its
    /// owner, and is never replaced.
    fn save(&self, path: impl AsRef<Path>) -> Result<(), FileError> {
        atomic::replace(path.as_ref(), Self::KIND.is_secret(), |file| self.write_to(file))
    }
}

impl<T: Encode> Save for T {}

/// A value that can be loaded from bytes, which need not be trusted. No other crate can implement this trait.
///
/// These methods use the default [`Loader`].
pub trait Load: Decode {
    /// Reads one value from a stream, and nothing after it.
    fn read_from(reader: impl Read) -> Result<Self, FileError> {
        Loader::default().read_from(reader)
    }

    /// Reads a file that holds exactly one value.
    fn load(path: impl AsRef<Path>) -> Result<Self, FileError> {
        Loader::default().load(path)
    }
}

impl<T: Decode> Load for T {}

/// Bytes pass in pieces that stay in the cache between their copy and their checksum.
const PIECE_BYTES: usize = 128 << 10;

/// Gives a [`Save`] type `Serialize` and a [`Load`] type `Deserialize`, as the bytes of its file,
/// if the calling crate has its `serde` feature on.
#[macro_export]
macro_rules! serde_as_file {
    ($([$($generics:tt)*] $type:ty),* $(,)?) => {$(
        #[cfg(feature = "serde")]
        const _: () = {
            use $crate::file::serde::{Deserialize, Deserializer, deserialize};
            use $crate::file::serde::{Serialize, Serializer, serialize};

            impl<$($generics)*> Serialize for $type where Self: $crate::file::Encode {
                fn serialize<Out: Serializer>(&self, output: Out) -> Result<Out::Ok, Out::Error> {
                    serialize(self, output)
                }
            }

            impl<'de, $($generics)*> Deserialize<'de> for $type where Self: $crate::file::Decode {
                fn deserialize<In: Deserializer<'de>>(input: In) -> Result<Self, In::Error> {
                    deserialize(input)
                }
            }
        };
    )*};
}
