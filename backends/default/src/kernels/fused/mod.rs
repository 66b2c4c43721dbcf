//! The fused blind rotation: a chain of CMux steps `acc += GGSW ⊡ (X^a * acc - acc)` on a 32-bit
//! accumulator, with the conversions and the key product inside the passes of its own FFT.

#![allow(clippy::needless_range_loop, reason = "indexed loops unroll; adapters may not inline")]

mod complex;
mod digits;
mod outer;
mod passes;
mod prefetch;
mod product;
mod twiddles;

use super::bootstrap::{GgswShape, Powers, Rotation};
use bytemuck::{cast_slice, cast_slice_mut};
use commons::simd::Isa;
use commons::{dispatch, noise};
use complex::{Line, load, store};
use digits::Level;
use outer::Strided;
use passes::{BLOCK_COEFFICIENTS, Block, LINES};
use prefetch::Prefetcher;
use product::Group;
use twiddles::Twiddles;

/// The tables for one shape. A GGSW is laid out as `[block][group][output][row]`: the order in
/// which a CMux reads it. A row is one level of one input polynomial.
#[derive(Clone)]
pub(super) struct Fused {
    shape: GgswShape,
    levels: Vec<Level>,
    twiddles: Twiddles,
}

struct Scratch {
    digits: Vec<Line>,
    /// `[block][row]`. A column, the same block of every row, stays in the L1 cache from its first
    /// inner pass to its last.
    columns: Vec<Block>,
    spectra: Vec<Group>,
}

impl Fused {
    /// `None` if the kernel does not cover the shape.
    pub(super) fn new(shape: GgswShape) -> Option<Self> {
        let covered = (BLOCK_COEFFICIENTS..=16 * BLOCK_COEFFICIENTS).contains(&shape.size)
            && noise::accumulator_fits_32_bits(shape.gadget);
        covered.then(|| Self {
            shape,
            levels: Level::all(shape.gadget),
            twiddles: Twiddles::new(shape.size),
        })
    }

    /// The places in a CMux where it prefetches.
    fn ticks(&self) -> usize {
        let (rows, polys) = (self.shape.rows(), self.shape.polys);
        self.twiddles.blocks.len() * LINES / 4 * (3 * (rows + polys) + rows * polys)
    }

    /// One CMux on each accumulator of a batch, while `upcoming` arrives from memory.
    fn step<const STREAMS: usize>(
        &self,
        isa: Isa,
        (ggsw, upcoming): (&[f64], [&[u8]; STREAMS]),
        (batch, powers): (&mut [u32], &[usize]),
        scratch: &mut Scratch,
    ) {
        let mut next = Prefetcher::new(upcoming, powers.len() * self.ticks());
        for (acc, &power) in batch.chunks_exact_mut(self.shape.glwe_words()).zip(powers) {
            self.split(isa, acc, power, scratch);
            next = self.multiply(isa, cast_slice(ggsw), scratch, next);
            self.join(isa, acc, scratch);
        }
    }

    /// From the accumulator to the blocks of every digit polynomial.
    fn split(&self, isa: Isa, acc: &[u32], power: usize, scratch: &mut Scratch) {
        let (digits, stride) = (cast_slice_mut(&mut scratch.digits), self.shape.rows());
        for (input, poly) in acc.chunks_exact(self.shape.size).enumerate() {
            for (index, level) in self.levels.iter().enumerate() {
                let blocks = &mut scratch.columns[index * self.shape.polys + input..];
                dispatch!(isa, |simd| level.decompose(simd, poly, power, digits));
                let (digits, output) = (digits.as_chunks::<4>().0, Strided { blocks, stride });
                dispatch!(isa, |simd| outer::forward(simd, &self.twiddles, digits, output));
            }
        }
    }

    /// From the blocks of the digits to the blocks of their product with a GGSW.
    fn multiply<const STREAMS: usize>(
        &self,
        isa: Isa,
        ggsw: &[Group],
        Scratch { columns, spectra, .. }: &mut Scratch,
        mut next: Prefetcher<STREAMS>,
    ) -> Prefetcher<STREAMS> {
        let (rows, polys) = (self.shape.rows(), self.shape.polys);
        let parts = columns.chunks_exact_mut(rows).zip(ggsw.chunks_exact(LINES / 4 * rows * polys));
        for ((column, key), twiddles) in parts.zip(&self.twiddles.blocks) {
            next = dispatch!(isa, |simd| {
                let mut next = next;
                for block in &mut *column {
                    passes::inner::<_, false, STREAMS>(simd, block, twiddles, &mut next);
                }
                next
            });
            next = dispatch!(isa, |simd| {
                let mut next = next;
                // Constant counts let the default set's product unroll.
                if rows == 2 && polys == 2 {
                    let spectra = &mut [Group::default(); 2];
                    product::multiply(simd, &mut column[..2], 2, key, twiddles, spectra, &mut next);
                } else {
                    product::multiply(simd, column, polys, key, twiddles, spectra, &mut next);
                }
                next
            });
            next = dispatch!(isa, |simd| {
                let mut next = next;
                for block in &mut column[..polys] {
                    passes::inner::<_, true, STREAMS>(simd, block, twiddles, &mut next);
                }
                next
            });
        }
        next
    }

    /// From the blocks of the product back into the accumulator.
    fn join(&self, isa: Isa, acc: &mut [u32], scratch: &mut Scratch) {
        // In reverse, so that the next CMux starts on the polynomial most recently in cache.
        for (output, poly) in acc.chunks_exact_mut(self.shape.size).enumerate().rev() {
            let input =
                Strided { blocks: &mut scratch.columns[output..], stride: self.shape.rows() };
            dispatch!(isa, |simd| outer::inverse(simd, &self.twiddles, input, poly));
        }
    }
}

impl Rotation for Fused {
    type Word = u32;

    fn transform(&self, isa: Isa, ggsw: &mut [f64], spectrum: &mut [f64]) {
        let GgswShape { polys, size, .. } = self.shape;
        let (rows, groups) = (self.shape.rows(), cast_slice_mut::<_, Group>(spectrum));
        let mut blocks = vec![[Line::default(); LINES]; self.twiddles.blocks.len()];
        let mut idle = Prefetcher::new([], 1);
        for (index, poly) in ggsw.chunks_exact_mut(size).enumerate() {
            let mut at = index % polys * rows + index / polys;
            dispatch!(isa, |simd| {
                // The inverse transform's scale is folded into the key.
                poly.iter_mut().for_each(|real| *real *= self.scale());
                let output = Strided { blocks: &mut blocks, stride: 1 };
                outer::forward(simd, &self.twiddles, poly.as_chunks::<4>().0, output);
                for (block, twiddles) in blocks.iter_mut().zip(&self.twiddles.blocks) {
                    passes::inner::<_, false, 0>(simd, block, twiddles, &mut idle);
                    for group in 0..LINES / 4 {
                        let x = load(simd, &block[4 * group..], 1);
                        let w = load(simd, &twiddles.last[group], 1);
                        store(&mut groups[at], 1, passes::forward(x, w));
                        at += polys * rows;
                    }
                }
            });
        }
    }

    fn place(&self, poly: usize, point: usize) -> [usize; 2] {
        let (rows, polys) = (self.shape.rows(), self.shape.polys);
        let group = (point / 16 * polys + poly % polys) * rows + poly / polys;
        let real = 32 * group + 8 * (point % 16 / 4) + point % 4;
        [real, real + 4]
    }

    fn scale(&self) -> f64 {
        2.0 / self.shape.size as f64
    }

    fn blind_rotate(&self, isa: Isa, key: &[f64], batch: &mut [u32], source: Powers) {
        let (shape, words) = (self.shape, self.shape.ggsw_words());
        let mut powers = vec![0; batch.len() / shape.glwe_words()];
        let scratch = &mut Scratch {
            digits: vec![Line::default(); shape.size / 16],
            columns: vec![[Line::default(); LINES]; self.twiddles.blocks.len() * shape.rows()],
            spectra: vec![Group::default(); shape.rows()],
        };
        // Key-major order: the whole batch uses one GGSW while the next arrives from memory.
        for (index, ggsw) in key.chunks_exact(words).enumerate() {
            let other = source(index, &mut powers);
            let next = cast_slice(key.chunks_exact(words).nth(index + 1).unwrap_or(ggsw));
            let ((low, high), batch) = (next.split_at(next.len() / 2), (&mut *batch, &powers[..]));
            // Each stream covers at most one cache line for each tick.
            match (next.len() <= size_of::<Line>() * powers.len() * self.ticks(), other) {
                (true, []) => self.step(isa, (ggsw, [next]), batch, scratch),
                (true, _) => self.step(isa, (ggsw, [next, other]), batch, scratch),
                (false, []) => self.step(isa, (ggsw, [low, high]), batch, scratch),
                (false, _) => self.step(isa, (ggsw, [low, high, other]), batch, scratch),
            }
        }
    }
}
