//! Typed device memory with one owner.

use crate::pool::{Block, Pool, Purpose};
use crate::{Device, Error, Stream, driver, lock, raw};
use bytemuck::Pod;
use std::marker::PhantomData;

/// An array on a GPU. Dropping it, from any thread, returns its memory to the device's pool.
pub struct DeviceBuffer<T> {
    pub(crate) memory: Memory,
    len: usize,
    item: PhantomData<T>,
}

/// A buffer without its type.
pub(crate) struct Memory {
    pub device: Device,
    pub address: u64,
    block: Block,
}

impl Memory {
    /// Makes `stream` wait for whatever conflicts with its reading or writing this memory.
    pub(crate) fn acquire(&self, stream: &Stream, writes: bool) -> Result<(), Error> {
        lock(&self.block.uses).add(stream, writes)
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        self.device.pool.give(std::mem::take(&mut self.block));
    }
}

impl<T: Pod> DeviceBuffer<T> {
    /// Allocates `len` items with arbitrary contents. They are aligned to the largest power of two
    /// that divides their total size, up to 256 bytes.
    pub fn new(device: &Device, len: usize) -> Result<Self, Error> {
        Self::allocate(device, None, len, Purpose::Result)
    }

    /// Allocates as [`Self::new`] does. It prefers freed memory that `stream` can write without waiting for another.
    pub fn for_stream(stream: &Stream, len: usize) -> Result<Self, Error> {
        Self::allocate(stream.device(), Some(stream), len, Purpose::Result)
    }

    /// Allocates as [`Self::for_stream`] does, for a copy from the host. It takes only memory that such copies have had.
    pub fn for_upload(stream: &Stream, len: usize) -> Result<Self, Error> {
        Self::allocate(stream.device(), Some(stream), len, Purpose::Upload)
    }

    fn allocate(
        device: &Device,
        user: Option<&Stream>,
        len: usize,
        purpose: Purpose,
    ) -> Result<Self, Error> {
        let bytes = len.saturating_mul(size_of::<T>());
        let block = Pool::take(device, user, bytes, purpose)?;
        // The items go at the end of their block, so that memory checkers still see an overrun.
        let address = block.address + (block.bytes - bytes) as u64;
        Ok(Self {
            memory: Memory { device: device.clone(), address, block },
            len,
            item: PhantomData,
        })
    }

    /// The number of items.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The GPU that it is on.
    pub fn device(&self) -> &Device {
        &self.memory.device
    }

    /// The address of the item at `offset`, for a kernel that is also given the buffer itself.
    pub fn address(&self, offset: usize) -> u64 {
        self.memory.address + (offset * size_of::<T>()) as u64
    }

    /// Checks a range, orders `stream` after conflicting uses, and gives the range's address.
    pub(crate) fn range(
        &self,
        stream: &Stream,
        [offset, count]: [usize; 2],
        writes: bool,
    ) -> Result<u64, Error> {
        stream.check_device(self.device())?;
        if offset > self.len || count > self.len - offset {
            return Err(Error::OutOfBounds { offset, count, len: self.len });
        }
        self.memory.acquire(stream, writes)?;
        Ok(self.address(offset))
    }

    /// Queues setting every byte to zero.
    pub fn clear(&mut self, stream: &Stream) -> Result<(), Error> {
        let address = self.range(stream, [0, self.len], true)?;
        let bytes = self.len * size_of::<T>();
        // SAFETY: the range is this buffer, and the stream is ordered after its other uses.
        stream.with(|stream| unsafe { driver::cuMemsetD8Async(address, 0, bytes, stream) })
    }

    /// Queues a copy from a buffer of the same length, which may be on another GPU.
    pub fn copy_from(&mut self, stream: &Stream, source: &Self) -> Result<(), Error> {
        if source.len != self.len {
            return Err(Error::OutOfBounds { offset: 0, count: source.len, len: self.len });
        }
        let to = self.range(stream, [0, self.len], true)?;
        let bytes = self.len * size_of::<T>();
        source.memory.acquire(stream, false)?;
        let [here, there] = [&*self, source].map(|buffer| buffer.device().context.handle);
        // SAFETY: the ranges are the two buffers, and the stream is ordered after their other uses.
        stream.with(|stream| unsafe {
            driver::cuMemcpyPeerAsync(to, here, source.address(0), there, bytes, stream)
        })
    }

    /// Copies the whole buffer to the host, and waits. [`crate::PinnedBuffer`] is faster.
    pub fn to_vec(&self, stream: &Stream) -> Result<Vec<T>, Error> {
        let from = self.range(stream, [0, self.len], false)?;
        let mut items = vec![T::zeroed(); self.len];
        // SAFETY: both ranges are valid, and the wait below comes before either is touched.
        unsafe {
            raw::copy_to_cpu(stream, items.as_mut_ptr().cast(), from, size_of_val(&items[..]))
        }?;
        stream.synchronize().map(|()| items)
    }
}
