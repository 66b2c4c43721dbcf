//! The memory under rows. It is recycled, since fresh pages cost as much in faults as an NTT does.

use super::lanes::{LANES, Line, splat};
use crate::memory::{HUGE_PAGE, MemoryError};
use memmap2::{MmapOptions, MmapRaw};
use std::ops::{Deref, DerefMut};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

/// Rows of at least this many residues are cut from huge pages. A keyswitch reads more of them than
/// the TLB covers with small pages, which makes it 7% slower. Staggering them across cache sets gains nothing.
pub(super) const PAGED_SIZE: usize = 1 << 13;

/// Some lines, with one owner.
pub(super) enum Block {
    Heap(Box<[Line]>),
    Paged(Piece),
}

/// Lines of a mapping that no other piece covers.
pub(super) struct Piece {
    map: Arc<MmapRaw>,
    /// In bytes.
    offset: usize,
    len: usize,
}

impl Block {
    pub(super) fn new(len: usize) -> Result<Self, MemoryError> {
        let refusal = |()| MemoryError::OutOfMemory { bytes: len * size_of::<Line>() };
        bytemuck::try_zeroed_slice_box(len).map(Self::Heap).map_err(refusal)
    }

    /// Cuts a new huge page into blocks of `len` lines.
    fn paged(len: usize) -> Result<impl Iterator<Item = Self>, MemoryError> {
        // Twice its size holds an aligned page, and the rest is never touched.
        let map = MmapOptions::new().len(2 * HUGE_PAGE).map_anon();
        let map = MmapRaw::from(map.map_err(|_| MemoryError::OutOfMemory { bytes: HUGE_PAGE })?);
        #[cfg(target_os = "linux")]
        let _only_a_hint = map.advise(memmap2::Advice::HugePage);
        let start = map.as_ptr().addr().wrapping_neg() % HUGE_PAGE;
        let bytes = len * size_of::<Line>();
        let map = Arc::new(map);
        let piece = move |index| Piece { map: map.clone(), offset: start + index * bytes, len };
        Ok((0..HUGE_PAGE / bytes).rev().map(piece).map(Self::Paged))
    }

    fn map(&self) -> Option<*const MmapRaw> {
        if let Self::Paged(piece) = self { Some(Arc::as_ptr(&piece.map)) } else { None }
    }
}

impl Default for Block {
    fn default() -> Self {
        Self::Heap(Box::default())
    }
}

impl Piece {
    #[inline(always)]
    fn lines(&self) -> *mut [Line] {
        std::ptr::slice_from_raw_parts_mut(
            self.map.as_mut_ptr().wrapping_add(self.offset).cast(),
            self.len,
        )
    }
}

#[allow(unsafe_code, reason = "no safe interface gives parts of a mapping to different owners")]
impl Deref for Block {
    type Target = [Line];

    #[inline(always)]
    fn deref(&self) -> &[Line] {
        match self {
            Self::Heap(lines) => lines,
            // SAFETY: `paged` made the piece aligned and within the mapping, which it keeps alive. Any
            // bytes are a line, and these are reached only through this block.
            Self::Paged(piece) => unsafe { &*piece.lines() },
        }
    }
}

#[allow(unsafe_code, reason = "a paged block is a raw piece of a mapping")]
impl DerefMut for Block {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [Line] {
        match self {
            Self::Heap(lines) => lines,
            // SAFETY: as for `deref`, and the block is borrowed exclusively.
            Self::Paged(piece) => unsafe { &mut *piece.lines() },
        }
    }
}

/// Spare rows of one size.
#[derive(Default)]
pub(super) struct Pool {
    pub size: usize,
    /// Past this many spares, it frees whatever memory has no row in use.
    capacity: AtomicUsize,
    /// While there is a [`Hoard`], it frees nothing.
    hoards: AtomicUsize,
    spares: Mutex<Vec<Block>>,
}

/// Keeps a pool from freeing its spare rows while it lives.
pub struct Hoard(Arc<Pool>);

impl Hoard {
    pub(super) fn new(pool: Arc<Pool>) -> Self {
        pool.hoards.fetch_add(1, Relaxed);
        Self(pool)
    }
}

impl Drop for Hoard {
    fn drop(&mut self) {
        if self.0.hoards.fetch_sub(1, Relaxed) == 1 {
            let spares = std::mem::take(&mut *lock(&self.0.spares));
            spares.into_iter().for_each(|block| self.0.put(block));
        }
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Pool {
    /// The pool of every ring and row of this size, which goes when the last of them does.
    pub(super) fn shared(size: usize, capacity: usize) -> Arc<Self> {
        static POOLS: Mutex<[Weak<Pool>; 64]> = Mutex::new([const { Weak::new() }; 64]);
        let known = &mut lock(&POOLS)[size.ilog2() as usize];
        let new = || Arc::new(Self { size, ..Self::default() });
        let pool = known.upgrade().unwrap_or_else(new);
        pool.capacity.fetch_max(capacity, Relaxed);
        *known = Arc::downgrade(&pool);
        pool
    }

    /// The latest spare, which is the likeliest to be in a cache, or else new memory.
    pub(super) fn take(&self) -> Result<Block, MemoryError> {
        if let Some(spare) = lock(&self.spares).pop() {
            return Ok(spare);
        }
        if self.size < PAGED_SIZE || cfg!(target_family = "wasm") {
            return Block::new(self.size / LANES);
        }
        let mut blocks = Vec::from_iter(Block::paged(self.size / LANES)?);
        let mut own = blocks.pop().expect("a page holds a row");
        // The page is touched before it is shared, since threads that fault on it together would each clear all of it.
        own[0] = splat(0.0);
        lock(&self.spares).extend(blocks);
        Ok(own)
    }

    pub(super) fn put(&self, block: Block) {
        let mut spares = lock(&self.spares);
        if spares.len() < self.capacity.load(Relaxed) || self.hoards.load(Relaxed) > 0 {
            return spares.push(block);
        }
        if let Block::Paged(Piece { map, .. }) = &block {
            let is_sibling = |spare: &Block| spare.map() == block.map();
            if spares.iter().filter(|spare| is_sibling(spare)).count() + 1 == Arc::strong_count(map)
            {
                spares.retain(|spare| !is_sibling(spare));
            } else {
                spares.push(block);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_are_disjoint_and_a_page_is_freed_with_its_last_row() {
        let pool = Pool { size: 1 << 15, capacity: 4.into(), ..Pool::default() };
        let mut blocks = Vec::from_iter((0..80).map(|_| pool.take().unwrap()));
        for (number, block) in (0..).zip(&mut blocks) {
            block.fill(Line([f64::from(number); LANES]));
        }
        for (number, block) in (0..).zip(&blocks) {
            assert!(
                block.len() == 4096
                    && block.iter().all(|line| line.0 == [f64::from(number); LANES])
            );
        }
        let kept = blocks.remove(43);
        blocks.into_iter().for_each(|block| pool.put(block));
        assert_eq!(lock(&pool.spares).len(), 7);
        pool.put(kept);
        assert_eq!(lock(&pool.spares).len(), 0);
    }

    #[test]
    fn a_hoard_keeps_every_spare_until_it_is_dropped() {
        let pool = Arc::new(Pool { size: 1 << 15, capacity: 4.into(), ..Pool::default() });
        let hoard = Hoard::new(pool.clone());
        let blocks = Vec::from_iter((0..80).map(|_| pool.take().unwrap()));
        blocks.into_iter().for_each(|block| pool.put(block));
        assert_eq!(lock(&pool.spares).len(), 80);
        drop(hoard);
        assert_eq!(lock(&pool.spares).len(), 0);
    }
}
