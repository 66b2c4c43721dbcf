//! The inputs that a target starts from, which it writes to its corpus when it starts.

use std::fs;
use std::path::{Path, PathBuf};

/// Returns the full path of a file or a folder of the repository.
pub fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

/// Returns the bytes of a file of the repository.
pub fn read(path: &str) -> Vec<u8> {
    fs::read(in_repository(path)).unwrap()
}

/// Returns the bytes of each file below some folders of the repository, if its name has this ending.
pub fn read_all(folders: &[&str], ending: &str) -> Vec<Vec<u8>> {
    let mut pending = Vec::from_iter(folders.iter().copied().map(in_repository));
    let mut files = Vec::new();
    while let Some(path) = pending.pop() {
        if path.is_dir() {
            pending.extend(fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path()));
        } else if path.to_string_lossy().ends_with(ending) {
            files.push(fs::read(path).unwrap());
        }
    }
    files
}

/// Writes seeds to `corpus/TARGET`.
pub fn plant(target: &str, seeds: impl IntoIterator<Item = impl AsRef<[u8]>>) {
    let folder = in_repository("tests/fuzz/corpus").join(target);
    fs::create_dir_all(&folder).unwrap();
    for (index, seed) in seeds.into_iter().enumerate() {
        fs::write(folder.join(format!("seed-{index}")), seed).unwrap();
    }
}
