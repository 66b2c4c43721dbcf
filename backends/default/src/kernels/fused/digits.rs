//! Signed decomposition of a rotated difference, with no carry passed between levels.

use commons::gadget::Gadget;
use commons::simd::Simd;

/// One level of a decomposition of 32-bit words, with digits from `-B/2` to `B/2 - 1`.
#[derive(Clone, Copy)]
pub(super) struct Level {
    offset: u32,
    bits_above: u32,
    base_log: u32,
}

impl Level {
    /// The levels of a gadget that keeps at most 31 bits, least significant first.
    pub(super) fn all(gadget: Gadget) -> Vec<Self> {
        // A lower digit carries when it reaches B/2, and the dropped bits round up at one half.
        // Adding one half at each of those places lets a single addition do all the carries.
        let (base_log, count) = (gadget.base_log, gadget.level_count as u32);
        let level = |j| Self {
            offset: (j + 1..=count).map(|lower| 1 << (31 - lower * base_log)).sum(),
            bits_above: j * base_log,
            base_log,
        };
        (0..count).rev().map(level).collect()
    }

    /// Writes this level's digits of `X^power * poly - poly`.
    ///
    /// Ties round up at even coefficients and down at odd ones. Were they all to round one way,
    /// the key's `k * N / 2` ones would add their biases up to more than all the other noise.
    #[inline(always)]
    pub(super) fn decompose(self, simd: impl Simd, poly: &[u32], power: usize, digits: &mut [i32]) {
        // X^N = -1: coefficients that wrap change sign, and all do so once more if power >= N.
        let (shift, negate) = (power & (poly.len() - 1), power >= poly.len());
        let (moved, wrapped) = poly.split_at(poly.len() - shift);
        let (old, digits) = (poly.as_chunks::<8>().0, digits.as_chunks_mut::<8>().0);
        // One vector straddles the seam. Those before it have wrapped, and those after have not.
        let ((before, tail), seam) = (wrapped.as_chunks(), shift / 8);
        let (head, after) = moved.split_at(8 - tail.len());
        let mut straddling = [0; 8];
        for lane in 0..8 {
            straddling[lane] =
                if lane < tail.len() { tail[lane].wrapping_neg() } else { head[lane - tail.len()] };
        }
        self.run(simd, before, !negate, old, digits);
        self.run(simd, &[straddling], negate, &old[seam..], &mut digits[seam..]);
        self.run(simd, after.as_chunks().0, negate, &old[seam + 1..], &mut digits[seam + 1..]);
    }

    /// The digits of `new - old`, or of `-new - old`.
    #[inline(always)]
    fn run(
        self,
        simd: impl Simd,
        new: &[[u32; 8]],
        negate: bool,
        old: &[[u32; 8]],
        digits: &mut [[i32; 8]],
    ) {
        let flip = 0u32.wrapping_sub(negate.into());
        let even = self.offset.wrapping_sub(flip);
        let offsets = bytemuck::cast([[even, even.wrapping_sub(1)]; 4]);
        let shifts = [self.bits_above, 32 - self.base_log];
        for ((digits, &old), &new) in digits.iter_mut().zip(old).zip(new) {
            let new = simd.add_words(simd.xor_words(new, [flip; 8]), offsets);
            *digits = simd.bit_field(simd.sub_words(new, old), shifts);
        }
    }
}
