//! Loads arbitrary bytes as every kind of value, and computes on whatever loads.

#![no_main]

use pozzolan_tests::files::{HEADER_BYTES, load_and_compute, reseal};

const SIZE_LIMIT: u64 = 1 << 18;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let _ = load_and_compute(bytes, SIZE_LIMIT);
    // A forger would get the length and the checksums right.
    if let Some(payload) = bytes.len().checked_sub(HEADER_BYTES + 4) {
        let mut forged = bytes.to_vec();
        forged[52..60].copy_from_slice(&(payload as u64).to_le_bytes());
        reseal(&mut forged);
        let _ = load_and_compute(&forged, SIZE_LIMIT);
    }
});
