//! Spreading the loads of the next keys evenly over the arithmetic on the current one.

use commons::simd::Simd;

/// Walks through `STREAMS` pieces of memory that are needed soon, a little at each tick.
#[derive(Clone, Copy)]
pub(super) struct Prefetcher<const STREAMS: usize> {
    /// The next address of each piece, and its stride.
    streams: [(*const i8, usize); STREAMS],
}

impl<const STREAMS: usize> Prefetcher<STREAMS> {
    /// Reaches the end of each piece after `ticks` ticks.
    pub(super) fn new(pieces: [&[u8]; STREAMS], ticks: usize) -> Self {
        Self { streams: pieces.map(|piece| (piece.as_ptr().cast(), piece.len().div_ceil(ticks))) }
    }

    #[inline(always)]
    pub(super) fn tick(&mut self, simd: impl Simd) {
        for (address, stride) in &mut self.streams {
            simd.prefetch(*address);
            *address = address.wrapping_add(*stride);
        }
    }
}
