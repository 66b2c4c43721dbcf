//! What work asks of the driver once it is warm. Each test has a card of its own, with an H100's multiprocessors.

mod lookups;
mod operations;
mod plans;

use super::*;
use driver::Counts;

/// Returns what some work asks of a card. Whatever it queues has been counted, but may not have run.
fn counted<T>(card: usize, work: impl FnOnce() -> T) -> (T, Counts) {
    driver::take_counts(card);
    let result = work();
    (result, driver::take_counts(card))
}

#[track_caller]
fn assert_only_launches(counts: Counts) {
    let Counts { uploads, downloads, host_waits, allocations, launches, .. } = counts;
    assert_eq!([uploads, downloads, host_waits, allocations], [0; 4], "{counts:?}");
    assert!(launches > 0);
}

#[test]
fn auto_takes_the_widest_fast_card_and_loads_its_kernels_once() {
    let card = driver::FULL_CARDS[0];
    driver::set_fp64_ratio(4);
    let (engines, counts) = counted(card, || {
        assert_eq!(Device::auto(), Device::Gpu(card));
        [gpu(card), gpu(card)]
    });
    assert_eq!(counts.module_loads, 1);
    assert!(!driver::has_context());
    drop(engines);
}
