//! Allocation that fails with an error, and page-backed storage for keys.

use bytemuck::Pod;
#[cfg(not(target_family = "wasm"))]
use memmap2::MmapMut;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

/// The most bytes that one entity may take: 16 GiB.
pub const ENTITY_LIMIT: u64 = 1 << 34;

/// The bytes in a huge page.
pub(crate) const HUGE_PAGE: usize = 2 << 20;

/// Memory that could not be had.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum MemoryError {
    /// The entity is past the size limit.
    #[error("the result would take {bytes} bytes, and the limit is {ENTITY_LIMIT}")]
    TooLarge {
        /// The entity's size. This number saturates.
        bytes: u128,
    },
    /// The system refused.
    #[error("out of memory: the system refused {bytes} bytes")]
    OutOfMemory {
        /// The size asked for.
        bytes: usize,
    },
}

/// The product of `dimensions`, if that many `T` are within [`ENTITY_LIMIT`].
pub fn checked_count<T>(dimensions: &[usize]) -> Result<usize, MemoryError> {
    let item = size_of::<T>() as u128;
    let bytes = dimensions.iter().fold(item, |bytes, &count| bytes.saturating_mul(count as u128));
    if bytes > u128::from(ENTITY_LIMIT).min(isize::MAX as u128) {
        return Err(MemoryError::TooLarge { bytes });
    }
    Ok((bytes / item) as usize)
}

/// As many zeros as the product of `dimensions`.
pub fn zeroed<T: Pod>(dimensions: &[usize]) -> Result<Vec<T>, MemoryError> {
    allocate(checked_count::<T>(dimensions)?)
}

/// `count` zeros, which need not be one entity's.
pub(crate) fn allocate<T: Pod>(count: usize) -> Result<Vec<T>, MemoryError> {
    let zeros = bytemuck::try_zeroed_vec(count);
    #[cfg(target_os = "linux")]
    let zeros = zeros.map(|mut zeros| {
        prefer_huge_pages(&mut zeros);
        zeros
    });
    zeros.map_err(|()| MemoryError::OutOfMemory { bytes: count * size_of::<T>() })
}

/// A copy of `items`.
pub fn copied<T: Pod>(items: &[T]) -> Result<Vec<T>, MemoryError> {
    let mut copy = zeroed(&[items.len()])?;
    copy.copy_from_slice(items);
    Ok(copy)
}

/// Asks for huge pages under the whole ones that `items` spans. Filling fresh memory through small
/// pages is several times slower than the copy itself, for the faults.
#[cfg(target_os = "linux")]
#[allow(unsafe_code, reason = "no safe interface gives advice on a vector's memory")]
fn prefer_huge_pages<T>(items: &mut [T]) {
    let start = items.as_mut_ptr().cast::<u8>();
    let skipped = start.addr().wrapping_neg() % HUGE_PAGE;
    let length = size_of_val(items).saturating_sub(skipped) / HUGE_PAGE * HUGE_PAGE;
    if length > 0 {
        // SAFETY: the range is within `items`, and this advice changes neither contents nor access.
        unsafe { libc::madvise(start.wrapping_add(skipped).cast(), length, libc::MADV_HUGEPAGE) };
    }
}

/// WebAssembly maps no memory, so cache lines on the heap stand in for pages.
#[cfg(target_family = "wasm")]
struct MmapMut {
    lines: Box<[crate::simd::lines::Line]>,
    bytes: usize,
}

#[cfg(target_family = "wasm")]
impl MmapMut {
    fn map_anon(bytes: usize) -> Result<Self, ()> {
        Ok(Self { lines: bytemuck::try_zeroed_slice_box(bytes.div_ceil(64))?, bytes })
    }
}

#[cfg(target_family = "wasm")]
impl Deref for MmapMut {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &bytemuck::cast_slice(&self.lines)[..self.bytes]
    }
}

#[cfg(target_family = "wasm")]
impl DerefMut for MmapMut {
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut bytemuck::cast_slice_mut(&mut self.lines)[..self.bytes]
    }
}

/// A page-aligned slice, on huge pages where the system has them. A key is streamed whole by
/// every operation, so small pages would cost a TLB miss each 4 KiB.
pub struct Pages<T>(MmapMut, PhantomData<T>);

impl<T: Pod> Pages<T> {
    /// As many zeros as the product of `dimensions`.
    pub fn zeroed(dimensions: &[usize]) -> Result<Self, MemoryError> {
        let bytes = checked_count::<T>(dimensions)? * size_of::<T>();
        let map = MmapMut::map_anon(bytes).map_err(|_| MemoryError::OutOfMemory { bytes })?;
        #[cfg(target_os = "linux")]
        let _only_a_hint = map.advise(memmap2::Advice::HugePage);
        Ok(Self(map, PhantomData))
    }
}

impl<T: Pod> Deref for Pages<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        bytemuck::cast_slice(&self.0)
    }
}

impl<T: Pod> DerefMut for Pages<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        bytemuck::cast_slice_mut(&mut self.0)
    }
}

impl<T: Pod> Clone for Pages<T> {
    fn clone(&self) -> Self {
        let mut copy = Self::zeroed(&[self.len()]).unwrap_or_else(|_| {
            std::alloc::handle_alloc_error(std::alloc::Layout::for_value::<[T]>(self))
        });
        copy.copy_from_slice(self);
        copy
    }
}

impl<T> PartialEq for Pages<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0[..] == other.0[..]
    }
}
