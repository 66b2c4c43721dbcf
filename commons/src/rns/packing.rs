//! Rows as files and mask streams have them: unsigned residues in the natural order, from the low bits of bytes up.
//!
//! A row's own order is bit-reversed, so a loop over either order would touch a new cache line for each residue, and
//! always in the same few sets. These loops go by *tiles*: eight lines of a row, which together hold eight runs of eight
//! neighbours in the natural order.

#![allow(clippy::needless_range_loop, reason = "indexed loops unroll; adapters may not inline")]

use super::lanes::{LANES, Lanes, Line, Lines, kernel};
use super::order::{bit_reverse, position};
use super::{Buffer, Modulus, Ring};
use crate::inlined;
use crate::simd::Isa;
use std::hint::select_unpredictable;

/// The least row that has whole tiles.
const TILED_SIZE: usize = 256;

/// How many lines ahead each of a tile's eight streams is prefetched.
const AHEAD: usize = 8;

/// A double from this up to its double has its integer part in its low bits.
const LOW_BITS: f64 = (1u64 << 52) as f64;

/// The numbers below eight, with their bits reversed. Lane `l` of a line is `REVERSED[l]` 32nds of a row after its first lane in
/// the natural order, and the neighbours in a tile are as many eighths of a row apart in its own.
const REVERSED: [usize; LANES] = [0, 4, 2, 6, 1, 5, 3, 7];

inlined! {
    /// Returns the least natural index in a tile, which is a multiple of eight.
    fn first_index(tile: usize, size: usize) -> usize {
        bit_reverse(tile / 4 * 32 + tile % 4, size)
    }

    /// Returns the eight bytes from an offset, as a little-endian word.
    fn word_at(bytes: &[u8], offset: usize) -> u64 {
        u64::from_le_bytes(*bytes[offset..].first_chunk().expect("eight bytes follow"))
    }

    fn unpack_tiles<S: Lines, const WIDE: bool>(
        m: Lanes<S, WIDE>,
        p: Modulus,
        bytes: &[u8],
        stride: usize,
        lines: &mut [Line],
    ) -> bool {
        let size = lines.len() * LANES;
        let tiles = lines.len() / LANES;
        let mask = (1 << p.bits()) - 1;
        let mut excess = [0; LANES];
        for tile in 0..tiles {
            // Eight residues take whole bytes, so all the lanes of a line have the same shift.
            let mut runs = [&bytes[..0]; LANES];
            for lane in 0..LANES {
                let first = first_index(tile, size) + REVERSED[lane] * (size / 32);
                runs[lane] = &bytes[first / 8 * stride..][..7 * stride / 8 + 8];
            }
            for neighbour in 0..LANES {
                let bit = neighbour * stride;
                let line = tile + REVERSED[neighbour] * tiles;
                m.simd.prefetch(lines.as_ptr().wrapping_add(line + AHEAD).cast());
                let mut reals = Line([0.0; LANES]);
                for lane in 0..LANES {
                    let residue = word_at(runs[lane], bit / 8) >> (bit % 8) & mask;
                    excess[lane] |= (p.0 - 1).wrapping_sub(residue);
                    reals.0[lane] = f64::from_bits(residue | LOW_BITS.to_bits()) - LOW_BITS;
                }
                lines[line] = m.reduce(reals);
            }
        }
        excess.iter().fold(0, |any, word| any | word) >> 63 == 0
    }

    fn order_tiles(simd: impl Lines, p: Modulus, lines: &[Line], runs: &mut [[u64; LANES]]) {
        let size = lines.len() * LANES;
        let tiles = lines.len() / LANES;
        for tile in 0..tiles {
            let mut square = [Line([0.0; LANES]); LANES];
            for neighbour in 0..LANES {
                let line = tile + REVERSED[neighbour] * tiles;
                simd.prefetch(lines.as_ptr().wrapping_add(line + AHEAD).cast());
                square[neighbour] = lines[line];
            }
            for lane in 0..LANES {
                let run = &mut runs[(first_index(tile, size) + REVERSED[lane] * (size / 32)) / 8];
                for neighbour in 0..LANES {
                    run[neighbour] = p.uncentre(square[neighbour].0[lane]);
                }
            }
        }
    }
}

impl Ring {
    /// Returns where a row of `len` residues, whole or compact, has the one at a natural index.
    fn place(&self, index: usize, len: usize) -> usize {
        if len == self.size() { position(2 * index + 1, len) } else { bit_reverse(index, len) }
    }

    /// Returns the words that a row of `len` residues takes, with as many bits for each as its modulus has.
    pub fn packed_words(&self, limb: usize, len: usize) -> usize {
        (len * self.modulus(limb).bits() as usize).div_ceil(64)
    }

    /// Fills a row from residues that start `stride` bits apart, and returns whether all were below the modulus. The stride
    /// is the modulus's bits or 64, and `bytes` must go on for eight bytes from the start of the last residue.
    #[must_use]
    pub fn unpack(
        &self,
        isa: Isa,
        limb: usize,
        bytes: &[u8],
        stride: u32,
        row: &mut Buffer,
    ) -> bool {
        let p = self.modulus(limb);
        let mask = (1 << p.bits()) - 1;
        let stride = stride as usize;
        let len = row.len();
        if len < self.size().max(TILED_SIZE) {
            let mut largest = 0;
            for index in 0..len {
                let residue = word_at(bytes, index * stride / 8) >> (index * stride % 8) & mask;
                largest = largest.max(residue);
                row[self.place(index, len)] = p.centre(residue);
            }
            return largest < p.0;
        }
        kernel!(isa, p, |m| unpack_tiles(m, p, bytes, stride, &mut row.lines))
    }

    /// Writes the residues of a row in the natural order.
    pub fn residues(&self, isa: Isa, limb: usize, row: &Buffer, residues: &mut [u64]) {
        let p = self.modulus(limb);
        let len = row.len();
        if len < self.size().max(TILED_SIZE) {
            for (index, residue) in residues[..len].iter_mut().enumerate() {
                *residue = p.uncentre(row[self.place(index, len)]);
            }
            return;
        }
        kernel!(isa, p, |m| order_tiles(m.simd, p, &row.lines, residues.as_chunks_mut().0))
    }
}

impl Modulus {
    /// Packs residues into words, from the low bits up. Its loop has no branch to mispredict.
    pub fn pack(self, residues: &[u64], words: &mut [u64]) {
        let bits = self.bits();
        let mut index = 0;
        let mut pending = 0;
        let mut filled = 0;
        for &residue in residues {
            pending |= residue << filled;
            words[index] = pending;
            let is_full = filled + bits >= 64;
            pending = select_unpredictable(is_full, residue >> 1 >> (63 - filled), pending);
            index += usize::from(is_full);
            filled = (filled + bits) % 64;
        }
        if filled > 0 {
            words[index] = pending;
        }
    }
}
