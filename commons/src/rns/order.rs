//! Where each value lies in a row.

use std::sync::OnceLock;

#[inline(always)]
pub(super) fn bit_reverse(index: usize, size: usize) -> usize {
    index.reverse_bits().unbounded_shr(usize::BITS - size.ilog2())
}

/// Where a row has the value at `psi^exponent`, for an odd exponent. `psi` is the least root of
/// `X^N + 1`. The order is bit-reversed, with each run of 32 then transposed from 8 by 4 to 4 by 8,
/// which is how the NTT's last shuffles leave it.
pub fn position(exponent: usize, size: usize) -> usize {
    let rank = bit_reverse((exponent / 2) & (size - 1), size);
    rank / 32 * 32 + rank % 4 * 8 + rank / 4 % 8
}

/// A polynomial in `X^(2^shrink)` has runs of equal values in bit-reversed order, and its compact
/// row keeps one of each run, in that order. This is the one that stands for `position`.
#[inline(always)]
pub fn compact_index(position: usize, shrink: u32) -> usize {
    (position / 32 * 32 + position % 8 * 4 + position / 8 % 4) >> shrink
}

/// The map `X -> X^power`, for an odd power. It permutes the values of a row.
#[derive(Debug)]
pub struct Automorphism {
    /// Below `2N`.
    pub power: usize,
    size: usize,
    sources: OnceLock<Vec<u32>>,
}

impl Automorphism {
    /// On polynomials of `size` coefficients.
    pub fn new(power: usize, size: usize) -> Self {
        Self { power, size, sources: OnceLock::new() }
    }

    /// For each position of an output row, the position of its value in the input.
    pub fn sources(&self) -> &[u32] {
        self.sources.get_or_init(|| {
            let mut sources = vec![0; self.size];
            for exponent in (1..2 * self.size).step_by(2) {
                let source = position(exponent.wrapping_mul(self.power), self.size);
                sources[position(exponent, self.size)] = source as u32;
            }
            sources
        })
    }
}
