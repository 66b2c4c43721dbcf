//! Why a value could not be saved or loaded.

use crate::fingerprint::Fingerprint;
use crate::memory::MemoryError;
use std::io;
use std::path::{Path, PathBuf};

/// Why a value could not be saved or loaded. No file that existed has been changed.
#[derive(Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum FileError {
    /// The file is empty.
    #[error("the file is empty")]
    Empty,
    /// The file does not start as a pozzolan file does.
    #[error("this is not a pozzolan file")]
    Foreign,
    /// The file ends too early.
    #[error("the file is truncated: it ends after {length} bytes")]
    #[non_exhaustive]
    Truncated {
        /// How many bytes there were.
        length: u64,
    },
    /// The file has changed since it was written, so a checksum fails.
    #[error("the file is corrupt: it has changed since it was written, or was copied as text")]
    Corrupt,
    /// The file has more data after the one value that it should hold.
    #[error("the file has extra bytes after its end")]
    Trailing,
    /// A later release of pozzolan wrote the file.
    #[error(
        "the file has format version {found}, and this release reads versions up to {supported}"
    )]
    #[non_exhaustive]
    Version {
        /// The version of the file's format.
        found: u32,
        /// The latest version that this release knows.
        supported: u32,
    },
    /// The file holds another kind of value.
    #[error("the file holds {found}, but {expected} is needed")]
    Kind {
        /// What was asked for.
        expected: String,
        /// What the file holds.
        found: String,
    },
    /// The file holds a secret key, where a public value was expected.
    #[error("the file holds a secret key, which must stay private, but {expected} is needed")]
    #[non_exhaustive]
    Secret {
        /// What was asked for.
        expected: String,
    },
    /// The file is for other parameters than the [`Loader`](super::Loader) expects.
    #[error("the file has parameters {found}, but parameters {expected} are expected")]
    #[non_exhaustive]
    Parameters {
        /// The parameters that the loader expects.
        expected: Fingerprint,
        /// The parameters that the file is for.
        found: Fingerprint,
    },
    /// The file's parameters are insecure, and the loader was not told to expect them.
    #[error("the file has insecure parameters: name them in `Loader::parameters` to accept them")]
    Insecure,
    /// The value is larger than the loader's size limit.
    #[error(
        "the file would take {bytes} bytes once expanded, and the limit is {limit}: \
         raise the size limit if you trust it"
    )]
    #[non_exhaustive]
    TooLarge {
        /// The value's size with every seed expanded. This number saturates.
        bytes: u64,
        /// The limit.
        limit: u64,
    },
    /// The file's checksums hold, but no release would have written its contents.
    #[error("the file is invalid: {0}")]
    Invalid(String),
    /// A ciphertext has no mask, as `x - x` has none, so its file would show its contents.
    #[error("the ciphertext has no mask, so anyone could read it: re-randomize it first")]
    Transparent,
    /// Saving would destroy a secret key, or a damaged or later file that may be one.
    #[error("{} may hold a secret key, so it is never replaced: move it or delete it", .0.display())]
    WouldReplaceSecret(PathBuf),
    /// There is not enough memory for the value.
    #[error(transparent)]
    Memory(#[from] MemoryError),
    /// The system failed to read or write.
    #[error("{message}")]
    #[non_exhaustive]
    Io {
        /// The system's class of error.
        kind: io::ErrorKind,
        /// The system's message, with the path if there is one.
        message: String,
    },
}

crate::debug_as_message!(FileError);

impl FileError {
    /// Returns the refusal of a file whose contents are not valid, for this reason.
    #[doc(hidden)]
    pub fn invalid(reason: impl ToString) -> Self {
        Self::Invalid(reason.to_string())
    }

    /// For a value that starts so many bytes into its file.
    #[doc(hidden)]
    #[must_use]
    pub fn after(self, offset: u64) -> Self {
        match self {
            Self::Truncated { length } => Self::Truncated { length: offset + length },
            Self::Empty if offset > 0 => Self::Truncated { length: offset },
            Self::Foreign if offset > 0 => Self::Corrupt,
            other => other,
        }
    }

    /// Returns the error of a file that ends early, after so many bytes.
    #[doc(hidden)]
    pub fn truncated(length: u64) -> Self {
        Self::Truncated { length }
    }

    /// Adds the path to a failure of the system.
    #[doc(hidden)]
    #[must_use]
    pub fn at(self, path: &Path) -> Self {
        match self {
            Self::Io { kind, message } => {
                Self::Io { kind, message: format!("{}: {message}", path.display()) }
            }
            other => other,
        }
    }
}

impl From<io::Error> for FileError {
    fn from(error: io::Error) -> Self {
        Self::Io { kind: error.kind(), message: error.to_string() }
    }
}
