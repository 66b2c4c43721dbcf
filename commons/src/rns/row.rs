//! Rows in host memory, and the pool that recycles them.

use super::lanes::{LANES, Line};
use crate::memory::MemoryError;
use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Mutex, PoisonError};
use zeroize::Zeroize;

/// Spare rows of one length. Fresh memory would cost as much in page faults as an NTT does.
pub(super) struct Pool {
    pub size: usize,
    /// The most spares that it keeps.
    pub capacity: usize,
    pub spares: Mutex<Vec<Box<[Line]>>>,
}

/// A row that is being written. It reads as a slice.
pub struct Buffer {
    pub(super) lines: Box<[Line]>,
    len: usize,
    pool: Arc<Pool>,
    secret: bool,
}

/// A finished row, which any number of values may share.
pub type Row = Arc<Buffer>;

impl Buffer {
    /// `len` residues with arbitrary contents.
    pub(super) fn new(pool: &Arc<Pool>, len: usize) -> Result<Self, MemoryError> {
        let spares = || pool.spares.lock().unwrap_or_else(PoisonError::into_inner);
        let lines = (len == pool.size).then(|| spares().pop()).flatten().map_or_else(
            || {
                bytemuck::try_zeroed_slice_box(len.div_ceil(LANES))
                    .map_err(|()| MemoryError::OutOfMemory { bytes: len * size_of::<f64>() })
            },
            Ok,
        )?;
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
        let mut spares = self.pool.spares.lock().unwrap_or_else(PoisonError::into_inner);
        if self.len == self.pool.size && spares.len() < self.pool.capacity {
            spares.push(std::mem::take(&mut self.lines));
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
