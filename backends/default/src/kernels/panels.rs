//! The keyswitch modulo `2^32` as a blocked matrix product.

use super::keyswitch::KeyswitchShape;
use bytemuck::cast;
use commons::dispatch;
use commons::memory::{MemoryError, Pages};
use commons::simd::{Isa, Simd, Words};
use commons::word::Word;
use rayon::prelude::*;

/// A tile of up to four ciphertexts by `WIDTH` columns stays in registers for `DEPTH` key rows.
const WIDTH: usize = 16;
const DEPTH: usize = 256;

/// `DEPTH` rows by `WIDTH` columns of the key: 16 KiB, which every tile reuses from the L1 cache.
type Panel = [[u32; WIDTH]; DEPTH];

/// The key as `[row / DEPTH][column / WIDTH]`, padded with zeros.
#[derive(Clone, PartialEq)]
pub(super) struct Panels(Pages<Panel>);

impl Panels {
    /// Packs the rows that `read(index, buffer)` gives, rounded to 32 bits.
    pub(super) fn new<W: Word>(
        shape: KeyswitchShape,
        read: impl Fn(usize, &mut [W]) + Sync,
    ) -> Result<Self, MemoryError> {
        let across = shape.output_size().div_ceil(WIDTH);
        let mut panels = Pages::<Panel>::zeroed(&[shape.rows().div_ceil(DEPTH), across])?;
        panels.par_chunks_exact_mut(across).enumerate().for_each(|(band, panels)| {
            let mut buffer = vec![W::default(); across * WIDTH];
            for row in band * DEPTH..shape.rows().min((band + 1) * DEPTH) {
                read(row, &mut buffer[..shape.output_size()]);
                for (panel, words) in panels.iter_mut().zip(buffer.as_chunks::<WIDTH>().0) {
                    panel[row % DEPTH] = words.map(|word| u32::from_torus(word.to_torus()));
                }
            }
        });
        Ok(Self(panels))
    }

    /// Switches a batch on this thread.
    pub(super) fn switch<W: Word>(
        &self,
        isa: Isa,
        shape: KeyswitchShape,
        outputs: &mut [W],
        inputs: &[W],
    ) {
        match inputs.len() / shape.input_size() {
            1 => self.switch_tiles::<W, 1>(isa, shape, outputs, inputs),
            _ => self.switch_tiles::<W, 4>(isa, shape, outputs, inputs),
        }
    }

    fn switch_tiles<W: Word, const TILE: usize>(
        &self,
        isa: Isa,
        shape: KeyswitchShape,
        outputs: &mut [W],
        inputs: &[W],
    ) {
        let inputs = inputs.chunks_exact(shape.input_size());
        let (tiles, across) = (inputs.len().div_ceil(TILE), shape.output_size().div_ceil(WIDTH));
        // Digits are `[row / DEPTH][tile]`, and sums are `[column / WIDTH][tile]`.
        let mut digits = vec![[[0; TILE]; DEPTH]; shape.rows().div_ceil(DEPTH) * tiles];
        let mut sums = vec![[[0; WIDTH]; TILE]; across * tiles];
        for (index, input) in inputs.clone().enumerate() {
            let mask = input[..shape.input_dimension].iter();
            mask.flat_map(|&word| shape.gadget.digits(word)).enumerate().for_each(
                |(row, digit)| {
                    digits[row / DEPTH * tiles + index / TILE][row % DEPTH][index % TILE] =
                        digit as u32;
                },
            );
        }
        for (index, panel) in self.0.iter().enumerate() {
            let digits = &digits[index / across * tiles..][..tiles];
            for (sums, digits) in sums[index % across * tiles..].iter_mut().zip(digits) {
                dispatch!(isa, |simd| multiply_tile(simd, sums, digits, panel));
            }
        }
        let outputs = outputs.chunks_exact_mut(shape.output_size());
        for (index, (output, input)) in outputs.zip(inputs).enumerate() {
            let row =
                sums[index / TILE..].iter().step_by(tiles).flat_map(|tile| tile[index % TILE]);
            for (output, sum) in output.iter_mut().zip(row) {
                *output = W::from_torus(sum.opposite().to_torus());
            }
            let body = &mut output[shape.output_dimension];
            *body = body.plus(input[shape.input_dimension]);
        }
    }
}

/// `sums += digits * panel`, while the next panel is prefetched.
#[inline(always)]
fn multiply_tile<const TILE: usize>(
    simd: impl Simd,
    sums: &mut [[u32; WIDTH]; TILE],
    digits: &[[u32; TILE]; DEPTH],
    panel: &Panel,
) {
    let mut tile = sums.map(cast::<_, [Words; WIDTH / 8]>);
    for (row, digits) in panel.iter().zip(digits) {
        simd.prefetch(row.as_ptr().wrapping_add(DEPTH * WIDTH).cast());
        for (sums, &digit) in tile.iter_mut().zip(digits) {
            for (sum, &words) in sums.iter_mut().zip(row.as_chunks().0) {
                *sum = simd.add_words(*sum, simd.mul_words(words, [digit; 8]));
            }
        }
    }
    *sums = tile.map(cast);
}
