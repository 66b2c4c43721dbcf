//! A CUDA driver for tests. It runs the real host code and the real kernel source on the CPU, as
//! strictly as it can: see `driver/driver.cpp`. It says nothing of speed.

#![allow(unsafe_code, reason = "it calls a C library")]

use libloading::Library;
use std::sync::OnceLock;

/// The folder that holds `libcuda.so.1`.
pub const FOLDER: &str = env!("OUT_DIR");

/// Has 227 KiB of shared memory for a block, like an H100.
pub const LARGE_CARD: usize = 0;
/// Has 99 KiB, and FP64 at a 64th of the speed of FP32, like a consumer card.
pub const CONSUMER_CARD: usize = 1;
/// Each has 64 MiB of memory. A test that counts allocations takes one to itself.
pub const SMALL_CARDS: [usize; 9] = [2, 3, 4, 5, 6, 7, 8, 9, 10];
/// A consumer card with 256 MiB, and more multiprocessors than any of the cards above.
pub const WIDE_CONSUMER_CARD: usize = 11;
/// Has fast FP64 and the most multiprocessors, but compute capability 6.0, like a P100.
pub const OLD_CARD: usize = 12;
/// Each has the 132 multiprocessors and the 80 GiB of an H100, for one test that counts. They report slow FP64, so that
/// `auto` leaves them alone.
pub const FULL_CARDS: [usize; 10] = [13, 14, 15, 16, 17, 18, 19, 20, 21, 22];

/// Loads the stand-in. The dynamic linker then gives it to whoever opens `libcuda.so.1`.
pub fn install() -> &'static Library {
    static LIBRARY: OnceLock<Library> = OnceLock::new();
    // SAFETY: the library's initialisers only construct its own globals.
    LIBRARY.get_or_init(|| unsafe { Library::new(format!("{FOLDER}/libcuda.so.1")) }.unwrap())
}

fn control(name: &str, argument: usize) -> usize {
    // SAFETY: each control function takes and returns one word, and accepts any.
    unsafe { install().get::<extern "C" fn(usize) -> usize>(name).unwrap()(argument) }
}

/// The order in which threads, and blocks, take their turns between barriers.
#[derive(Clone, Copy, Debug)]
pub enum Order {
    /// By rising index.
    Forward,
    /// By falling index.
    Reverse,
    /// In a seeded random order, new at each barrier.
    Shuffled,
}

/// Sets the order for kernels that this thread launches.
pub fn set_order(order: Order) {
    control("stand_in_set_order", order as usize);
}

/// Makes every card tell this thread that its FP32 is `ratio` times as fast as its FP64. The variable
/// `POZZOLAN_STAND_IN_FP64_RATIO` does that for a whole process.
pub fn set_fp64_ratio(ratio: usize) {
    control("stand_in_set_fp64_ratio", ratio);
}

/// Lets this thread make `count` more calls that create or queue something, and fails the rest.
pub fn fail_after(count: usize) {
    control("stand_in_fail_after", count);
}

/// Undoes [`fail_after`], and tells whether any call failed.
pub fn stop_failing() -> bool {
    control("stand_in_fail_after", usize::MAX) > 0
}

/// Makes a card behave as after a kernel's fault: all work on it fails from now on.
pub fn lose_card(card: usize) {
    control("stand_in_lose", card);
}

/// How many allocations, streams, events, modules and context references a card has.
pub fn live_objects(card: usize) -> usize {
    control("stand_in_live_objects", card)
}

/// How many bytes of a card's memory are allocated.
pub fn live_bytes(card: usize) -> usize {
    control("stand_in_live_bytes", card)
}

/// Does some work while a card counts its kernels without running them, so that their results are garbage.
pub fn skipping_kernels<T>(card: usize, work: impl FnOnce() -> T) -> T {
    control("stand_in_skip_kernels", card);
    let result = work();
    control("stand_in_run_kernels", card);
    result
}

/// Whether this thread has a current context.
pub fn has_context() -> bool {
    control("stand_in_has_context", 0) > 0
}

/// What has been asked of a card.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct Counts {
    /// The allocations of device or pinned memory.
    pub allocations: usize,
    /// The modules that were compiled.
    pub module_loads: usize,
    /// The calls that launch a kernel or a graph.
    pub launches: usize,
    /// The kernels that were queued, with those inside graphs.
    pub kernels: usize,
    /// The copies from the host.
    pub uploads: usize,
    /// The bytes of those copies.
    pub uploaded_bytes: usize,
    /// The kernels that a later one of those copies could run beside, since neither it nor the host waited for them.
    pub overlapped_kernels: usize,
    /// The copies to the host.
    pub downloads: usize,
    /// The bytes of those copies.
    pub downloaded_bytes: usize,
    /// The times that the host waited for a stream or an event.
    pub host_waits: usize,
    /// The times that a stream was told to wait for another.
    pub cross_stream_waits: usize,
    /// The bytes of the rows that RNS kernels have read or written. A row counts once in each launch, and twiddles do not.
    pub row_bytes: usize,
    /// The most blocks of a kernel that has run.
    pub widest_launch: usize,
}

/// Returns a card's counts, and sets them to zero.
pub fn take_counts(card: usize) -> Counts {
    type Take = extern "C" fn(usize) -> Counts;
    // SAFETY: the function has this signature, and accepts any card.
    unsafe { install().get::<Take>("stand_in_take_counts").unwrap()(card) }
}
