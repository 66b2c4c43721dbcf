//! What the tests of files and the fuzzer share: the golden files, and the means to forge one.

mod programs;
mod rlwe;
mod trial;

pub use programs::{MODEL_ROW, PLANNED, planned_inputs};
pub use trial::load_and_compute;

use pozzolan::prelude::*;
use std::fs;
use std::path::PathBuf;

pub const HEADER_BYTES: usize = 72;

/// Rewrites the three checksums as `docs/files.md` defines them, as a forger would.
pub fn reseal(bytes: &mut [u8]) {
    if bytes.len() >= HEADER_BYTES + 4 {
        let mut checksum = crc32fast::Hasher::new();
        for (start, end) in [(0, 12), (16, HEADER_BYTES - 4), (HEADER_BYTES, bytes.len() - 4)] {
            checksum.update(&bytes[start..end]);
            bytes[end..end + 4].copy_from_slice(&checksum.clone().finalize().to_le_bytes());
        }
    }
}

/// The parameters of the golden keys and columns: as small as the checks allow.
pub fn tiny() -> TfheParameters {
    let mut settings = crate::circuits::toy(4).settings();
    settings.lwe_dimension = LweDimension(2);
    settings.keyswitch = crate::support::gadget([9, 2]);
    TfheParameters::new_insecure(settings).unwrap()
}

/// Those of the golden keys for the multi-bit bootstrap.
pub fn tiny_paired() -> TfheParameters {
    let mut settings = tiny().settings();
    (settings.paired, settings.lwe_dimension) = (true, LweDimension(4));
    TfheParameters::new_insecure(settings).unwrap()
}

/// Where the files of format version 1 are kept.
pub fn golden_folder() -> PathBuf {
    PathBuf::from(concat!(env!("CARGO_MANIFEST_DIR"), "/golden/v1"))
}

/// The name and the bytes of each of them.
pub fn golden_files() -> Vec<(String, Vec<u8>)> {
    let paths = fs::read_dir(golden_folder()).unwrap().map(|entry| entry.unwrap().path());
    let name = |path: &PathBuf| path.file_stem().unwrap().to_str().unwrap().to_owned();
    paths.map(|path| (name(&path), fs::read(path).unwrap())).collect()
}

/// A loader that expects the parameters which a file names, however weak they are.
fn trusting(loader: Loader, bytes: &[u8]) -> Loader {
    let named = bytes.get(20..36).map(|bytes| Fingerprint::from_bytes(bytes.try_into().unwrap()));
    named
        .filter(|&named| named != Fingerprint::default())
        .map_or(loader, |named| loader.parameters(named))
}

/// What a golden file holds.
pub fn golden<T: Load>(name: &str) -> T {
    let bytes = fs::read(golden_folder().join(format!("{name}.pzl"))).unwrap();
    trusting(Loader::default(), &bytes).read_bytes(&bytes).unwrap()
}
