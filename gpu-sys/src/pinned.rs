//! Page-locked host memory, which the GPU copies to and from at full speed.

use crate::{Device, DeviceBuffer, Error, Event, Stream, driver, raw};
use bytemuck::Pod;

/// Where an appended copy starts. The bus is fastest from such a boundary.
const ALIGNMENT: usize = 256;

/// Bytes of page-locked memory. The host waits for the queued copies before it touches bytes that they use.
pub struct PinnedBuffer {
    start: *mut u8,
    bytes: usize,
    /// No queued copy touches the bytes from this one on.
    in_use: usize,
    device: Device,
    last_copy: Event,
}

// SAFETY: the buffer owns its memory, as a `Vec` does.
unsafe impl Send for PinnedBuffer {}
// SAFETY: the memory is reached only through `&mut`.
unsafe impl Sync for PinnedBuffer {}

impl PinnedBuffer {
    /// Allocates `bytes` zeros, at least one, for copies to and from `device`.
    pub fn new(device: &Device, bytes: usize) -> Result<Self, Error> {
        let last_copy = Event::new(device)?;
        let mut start = std::ptr::null_mut();
        // SAFETY: the pointer is to a local.
        let allocate = || unsafe { driver::cuMemHostAlloc(&mut start, bytes.max(1), 0) };
        device.context.within(allocate).map_err(|error| error.allocating(bytes))?;
        // SAFETY: the allocation is as long as what is zeroed.
        unsafe { start.cast::<u8>().write_bytes(0, bytes) };
        Ok(Self { start: start.cast(), bytes, in_use: 0, device: device.clone(), last_copy })
    }

    /// Its size in bytes.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// The bytes that [`Self::append`] has left.
    pub fn room(&self) -> usize {
        self.bytes.saturating_sub(self.in_use.next_multiple_of(ALIGNMENT))
    }

    /// Waits for the queued copies, if there are any, so that all the bytes are free again.
    pub fn rewind(&mut self) -> Result<(), Error> {
        if self.in_use > 0 {
            self.last_copy.synchronize()?;
            self.in_use = 0;
        }
        Ok(())
    }

    /// Waits for the queued copies, and gives as many items as fit.
    pub fn items<T: Pod>(&mut self) -> Result<&mut [T], Error> {
        self.rewind()?;
        // SAFETY: the memory is initialised and owned, and no copy is pending.
        let bytes = unsafe { std::slice::from_raw_parts_mut(self.start, self.bytes) };
        Ok(bytemuck::cast_slice_mut(&mut bytes[..self.bytes / size_of::<T>() * size_of::<T>()]))
    }

    /// Queues a copy of the first `count` items to `buffer`, from its item `offset`.
    pub fn upload<T: Pod>(
        &mut self,
        stream: &Stream,
        buffer: &mut DeviceBuffer<T>,
        [offset, count]: [usize; 2],
    ) -> Result<(), Error> {
        let to = buffer.range(stream, [offset, count], true)?;
        self.copy::<T>(stream, 0, count, |start, bytes| {
            // SAFETY: both ranges were checked, and both buffers record this use.
            unsafe { raw::copy_to_gpu(stream, to, start, bytes) }
        })
    }

    /// Lets `write` fill `count` items after those that are in use, and queues their copy to `buffer`, from its item
    /// `offset`. It never waits.
    pub fn append<T: Pod>(
        &mut self,
        stream: &Stream,
        buffer: &mut DeviceBuffer<T>,
        [offset, count]: [usize; 2],
        write: impl FnOnce(&mut [T]),
    ) -> Result<(), Error> {
        let to = buffer.range(stream, [offset, count], true)?;
        self.copy::<T>(stream, self.bytes - self.room(), count, |start, bytes| {
            // SAFETY: the range was checked, and no queued copy touches it.
            write(bytemuck::cast_slice_mut(unsafe {
                std::slice::from_raw_parts_mut(start, bytes)
            }));
            // SAFETY: both ranges were checked, and both buffers record this use.
            unsafe { raw::copy_to_gpu(stream, to, start, bytes) }
        })
    }

    /// Queues a copy of `count` items of `buffer`, from its item `offset`, to the start.
    pub fn download<T: Pod>(
        &mut self,
        stream: &Stream,
        buffer: &DeviceBuffer<T>,
        [offset, count]: [usize; 2],
    ) -> Result<(), Error> {
        let from = buffer.range(stream, [offset, count], false)?;
        self.copy::<T>(stream, 0, count, |start, bytes| {
            // SAFETY: both ranges were checked, and both buffers record this use.
            unsafe { raw::copy_to_cpu(stream, start, from, bytes) }
        })
    }

    /// Lets `queue` queue a copy of `count` items, which start at byte `first`.
    fn copy<T>(
        &mut self,
        stream: &Stream,
        first: usize,
        count: usize,
        queue: impl FnOnce(*mut u8, usize) -> Result<(), Error>,
    ) -> Result<(), Error> {
        stream.check_device(&self.device)?;
        let len = (self.bytes - first) / size_of::<T>();
        if count > len {
            return Err(Error::OutOfBounds { offset: 0, count, len });
        }
        // The event is to cover the earlier copies too.
        if self.in_use > 0 {
            stream.wait(&self.last_copy)?;
        }
        let bytes = count * size_of::<T>();
        self.in_use = self.in_use.max(first + bytes);
        queue(self.start.wrapping_add(first), bytes)?;
        // A copy that the event does not cover must not outlive this call.
        self.last_copy.record(stream).inspect_err(|_| _ = stream.synchronize())
    }
}

impl Drop for PinnedBuffer {
    fn drop(&mut self) {
        // If waiting fails the context is lost, and nothing in it runs any more.
        let _ = self.last_copy.synchronize();
        // SAFETY: the memory is owned, and no copy is pending.
        let _ = self.device.context.within(|| unsafe { driver::cuMemFreeHost(self.start.cast()) });
    }
}
