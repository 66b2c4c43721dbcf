//! Loads arbitrary bytes as every kind of value and as a stream of batches, and computes on whatever loads.

#![no_main]

use inference::{BatchReader, PackedRows};
use pozzolan::prelude::{FileSummary, Loader};
use pozzolan_fuzz::{accepted, envelopes, scratch_file, seeds};
use pozzolan_tests::files::load_and_compute;

const SIZE_LIMIT: u64 = 1 << 18;

fn read_batches(bytes: &[u8]) {
    let loader = Loader::default().size_limit(SIZE_LIMIT);
    // The golden batches have weak parameters, which load only if they are named.
    let named = FileSummary::read_header(bytes).ok().and_then(|summary| summary.parameters);
    let loader = named.map_or(loader, |named| loader.parameters(named));
    accepted(inference::is_reply(bytes));
    accepted(loader.read_bytes::<PackedRows>(bytes));
    let outlines = BatchReader::new(bytes, loader).outlines().map_while(accepted).count();
    let batches = BatchReader::new(bytes, loader).map_while(accepted).count();
    assert!(batches <= outlines, "a batch loads, and has no outline");
}

fn read(bytes: &[u8]) {
    accepted(load_and_compute(bytes, SIZE_LIMIT));
    accepted(FileSummary::of(scratch_file("file", bytes)));
    read_batches(bytes);
}

libfuzzer_sys::fuzz_target!(
    init: seeds::plant("load", seeds::read_all(&["tests/golden"], "")),
    |bytes: &[u8]| {
        read(bytes);
        let forged = envelopes::forge(bytes);
        if forged != bytes {
            read(&forged);
        }
    }
);

libfuzzer_sys::fuzz_mutator!(|bytes: &mut [u8], size: usize, max_size: usize, seed: u32| {
    envelopes::mutate(bytes, size, max_size, seed)
});
