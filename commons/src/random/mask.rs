//! The public stream that masks are expanded from.

use crate::word::Word;
use aes::cipher::{BlockCipherEncrypt, KeyInit};
use aes::{Aes128Enc, Block};
use specification::prelude::CompressionSeed;

/// A multiple of the numbers of blocks that AES-NI and 256-bit VAES work on at once.
const BATCH: usize = 240;

/// AES-128 of a little-endian counter from zero, keyed by the little-endian seed, less its first
/// byte, read as little-endian words. This is concrete-csprng's stream, with random access.
#[derive(Clone)]
pub struct MaskStream(Aes128Enc);

impl MaskStream {
    /// The stream of a seed.
    pub fn new(seed: CompressionSeed) -> Self {
        Self(Aes128Enc::new(&seed.0.to_le_bytes().into()))
    }

    /// Reads mask number `index`, in a stream of masks as long as `mask`.
    pub fn fill<W: Word>(&self, index: usize, mask: &mut [W]) {
        let start = 1 + index as u128 * size_of_val(mask) as u128;
        self.fill_bytes(start, bytemuck::cast_slice_mut(mask));
        mask.iter_mut().for_each(|word| *word = word.little_endian());
    }

    pub(super) fn fill_bytes(&self, start: u128, output: &mut [u8]) {
        let skip = (start % 16) as usize;
        let (head, rest) = output.split_at_mut(output.len().min((16 - skip) % 16));
        let (blocks, tail) = rest.as_chunks_mut::<16>();
        head.copy_from_slice(&self.block(start / 16)[skip..][..head.len()]);
        let mut counter = start.div_ceil(16);
        for blocks in blocks.chunks_mut(BATCH) {
            for block in &mut *blocks {
                *block = counter.to_le_bytes();
                counter += 1;
            }
            self.0.encrypt_blocks(Block::cast_slice_from_core_mut(blocks));
        }
        tail.copy_from_slice(&self.block(counter)[..tail.len()]);
    }

    fn block(&self, counter: u128) -> Block {
        let mut block = counter.to_le_bytes().into();
        self.0.encrypt_block(&mut block);
        block
    }
}
