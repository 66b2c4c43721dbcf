//! Signed decomposition of a rotated difference, with no carry passed between levels.

use commons::gadget::Gadget;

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

    /// Writes this level's digits of `X^power * poly - poly`. The compiler vectorises the loops.
    ///
    /// Ties round up at even coefficients and down at odd ones. Were they all to round one way,
    /// the key's `k * N / 2` ones would add their biases up to more than all the other noise.
    #[inline(always)]
    pub(super) fn decompose(self, poly: &[u32], power: usize, digits: &mut [i32]) {
        // X^N = -1: coefficients that wrap change sign, and all do so once more if power >= N.
        let shift = power & (poly.len() - 1);
        let flip = if power < poly.len() { 0 } else { u32::MAX };
        let (moved, wrapped) = poly.split_at(poly.len() - shift);
        for (start, source, flip) in [(0, wrapped, !flip), (shift, moved, flip)] {
            let words = digits[start..].iter_mut().zip(&poly[start..]).zip(source);
            for (index, ((digit, old), new)) in words.enumerate() {
                let offset =
                    self.offset.wrapping_sub(flip).wrapping_sub((start + index) as u32 & 1);
                let word = (new ^ flip).wrapping_sub(*old).wrapping_add(offset);
                *digit = (word << self.bits_above) as i32 >> (32 - self.base_log);
            }
        }
    }
}
