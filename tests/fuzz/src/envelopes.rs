//! Mutating the library's files, and giving them the lengths and the checksums that a forger would.

use crate::parts::places;
use pozzolan_tests::files::{HEADER_BYTES, reseal};
use std::ops::Range;

const MAGIC: &[u8] = b"\x89PZL\r\n\x1a\n";
/// Where a header has the length of its payload.
const LENGTH: Range<usize> = 52..60;
const CHECKSUM_BYTES: usize = 4;

/// Returns bytes in which each envelope is sealed, and runs up to the start of the next.
pub fn forge(bytes: &[u8]) -> Vec<u8> {
    let mut forged = bytes.to_vec();
    let starts = Vec::from_iter(places(bytes, MAGIC).chain([bytes.len()]));
    for pair in starts.windows(2) {
        let envelope = &mut forged[pair[0]..pair[1]];
        if let Some(payload) = envelope.len().checked_sub(HEADER_BYTES + CHECKSUM_BYTES) {
            envelope[LENGTH].copy_from_slice(&(payload as u64).to_le_bytes());
            reseal(envelope);
        }
    }
    forged
}

/// Returns a value for a 64-bit field that is near its old one, or is at an edge of the integers or the reals.
pub fn mutate_field(old: u64, random: &mut fastrand::Rng) -> u64 {
    let edges = [u64::MAX, f64::NAN.to_bits(), f64::INFINITY.to_bits(), old ^ 1 << 63];
    match random.u8(..5) {
        0 => random.u64(..72),
        1 => old.wrapping_add_signed(random.i64(-3..=3)),
        2 => 1 << random.u32(..64),
        3 => (f64::from_bits(old) * 2f64.powi(random.i32(-1100..1100))).to_bits(),
        _ => edges[random.usize(..edges.len())],
    }
}

/// Mutates an input that may hold envelopes, and returns its new size.
///
/// A payload is 64-bit fields, most of them small numbers that refer to one another. So most mutations change whole
/// fields, and keep the others in their places.
pub fn mutate(bytes: &mut [u8], size: usize, max_size: usize, seed: u32) -> usize {
    let mut random = fastrand::Rng::with_seed(seed.into());
    let starts = Vec::from_iter(places(&bytes[..size], MAGIC));
    let start = random.choice(starts).map_or(size, |start| start + HEADER_BYTES);
    if size < start + 8 || random.u8(..4) == 0 {
        return libfuzzer_sys::fuzzer_mutate(bytes, size, max_size);
    }
    let (fields, _) = bytes[start..size].as_chunks_mut::<8>();
    // In a key or a ciphertext, the fields that matter come before a long run of residues.
    let reach = if random.bool() { fields.len() } else { fields.len().min(64) };
    let place = random.usize(..reach);
    fields[place] = match random.u8(..6) {
        0 => fields[random.usize(..fields.len())],
        _ => mutate_field(u64::from_le_bytes(fields[place]), &mut random).to_le_bytes(),
    };
    size
}
