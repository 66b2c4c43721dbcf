//! What the fuzz targets share. Each target is a file in `fuzz_targets`, and `run.sh` runs them.

pub mod envelopes;
pub mod parts;
pub mod protobuf;
pub mod seeds;

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

/// Returns a folder of this process's own, for the parsers that take a path.
pub fn scratch_folder() -> &'static Path {
    static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| tempfile::tempdir().unwrap().keep());
    &FOLDER
}

/// Replaces a file in the scratch folder, and returns its path.
pub fn scratch_file(name: &str, bytes: &[u8]) -> PathBuf {
    let path = scratch_folder().join(name);
    std::fs::write(&path, bytes).unwrap();
    path
}

/// Prints a refusal as its user would see it, since a message can panic too.
pub fn accepted<T>(outcome: Result<T, impl ToString>) -> Option<T> {
    outcome.inspect_err(|error| assert_ne!(error.to_string(), "")).ok()
}
