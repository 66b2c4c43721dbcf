//! Rows in host memory.

use super::lanes::LANES;
use super::pool::{Block, Pool};
use crate::memory::MemoryError;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;
use zeroize::Zeroize;

/// A row that is being written. It reads as a slice.
pub struct Buffer {
    pub(super) lines: Block,
    len: usize,
    pool: Arc<Pool>,
    secret: bool,
}

/// A finished row, which any number of values may share.
pub type Row = Arc<Buffer>;

impl Buffer {
    /// `len` residues with arbitrary contents.
    pub(super) fn new(pool: &Arc<Pool>, len: usize) -> Result<Self, MemoryError> {
        let lines = if len == pool.size { pool.take() } else { Block::new(len.div_ceil(LANES)) }?;
        Ok(Self { lines, len, pool: pool.clone(), secret: false })
    }

    /// Has it wiped when it is dropped.
    #[must_use]
    pub fn secret(mut self) -> Self {
        self.secret = true;
        self
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        if self.secret {
            self[..].zeroize();
        }
        if self.len == self.pool.size {
            self.pool.put(std::mem::take(&mut self.lines));
        }
    }
}

impl Deref for Buffer {
    type Target = [f64];

    #[inline(always)]
    fn deref(&self) -> &[f64] {
        &bytemuck::cast_slice(&self.lines)[..self.len]
    }
}

impl DerefMut for Buffer {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [f64] {
        &mut bytemuck::cast_slice_mut(&mut self.lines)[..self.len]
    }
}

impl PartialEq for Buffer {
    fn eq(&self, other: &Self) -> bool {
        self[..] == other[..]
    }
}
