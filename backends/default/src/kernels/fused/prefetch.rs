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

    /// One tick for each four lanes.
    #[inline(always)]
    pub(super) fn tick<S: Simd>(&mut self, simd: S) {
        for (address, stride) in &mut self.streams {
            for _ in 0..S::LANES / 4 {
                simd.prefetch(*address);
                *address = address.wrapping_add(*stride);
            }
        }
    }
}
