//! The raw floor: device memory as plain addresses, with nothing tracked or freed for you.

use crate::{Device, Error, Stream, driver};

/// The number of GPUs, which is 0 if there is no driver.
pub fn get_number_of_gpus() -> Result<usize, Error> {
    let mut count = 0;
    // SAFETY: the pointer is to a local.
    match unsafe { driver::cuInit(0).and_then(|()| driver::cuDeviceGetCount(&mut count)) } {
        Ok(()) | Err(Error::DeviceNotFound) => Ok(count as usize),
        Err(error) => Err(error),
    }
}

/// Allocates device memory, aligned to 256 bytes.
pub fn malloc(device: &Device, bytes: usize) -> Result<u64, Error> {
    let mut address = 0;
    // SAFETY: the pointer is to a local.
    let allocate = || unsafe { driver::cuMemAlloc_v2(&mut address, bytes) };
    device.context.within(allocate).map_err(|error| error.allocating(bytes))?;
    Ok(address)
}

/// Queues a copy to the device.
///
/// # Safety
///
/// Both ranges must be valid, and left alone, until the stream has done the copy.
pub unsafe fn copy_to_gpu(
    stream: &Stream,
    to: u64,
    from: *const u8,
    bytes: usize,
) -> Result<(), Error> {
    // SAFETY: the caller's contract is the driver's.
    stream.with(|stream| unsafe { driver::cuMemcpyHtoDAsync_v2(to, from.cast(), bytes, stream) })
}

/// Queues a copy from the device.
///
/// # Safety
///
/// Both ranges must be valid, and left alone, until the stream has done the copy.
pub unsafe fn copy_to_cpu(
    stream: &Stream,
    to: *mut u8,
    from: u64,
    bytes: usize,
) -> Result<(), Error> {
    // SAFETY: the caller's contract is the driver's.
    stream.with(|stream| unsafe { driver::cuMemcpyDtoHAsync_v2(to.cast(), from, bytes, stream) })
}

/// Frees device memory.
///
/// # Safety
///
/// `address` must come from [`malloc`] on this device, and have no pending or later use.
pub unsafe fn cuda_drop(device: &Device, address: u64) -> Result<(), Error> {
    // SAFETY: the caller's contract is the same.
    unsafe { device.context.free(address) }
}
