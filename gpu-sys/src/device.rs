//! GPUs, and their contexts.

use crate::driver::{self, CUcontext, CUdevice};
use crate::pool::Pool;
use crate::{Error, lock, raw};
use std::ffi::CStr;
use std::sync::{Arc, Mutex, Weak};

/// What a GPU is and has.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Properties {
    /// Its position among the GPUs.
    pub index: usize,
    /// The maker's name for it.
    pub name: String,
    /// Its memory, in bytes.
    pub memory: usize,
    /// Its compute capability, as major and minor version.
    pub compute_capability: (usize, usize),
    /// Its number of multiprocessors.
    pub multiprocessors: usize,
    /// How many times as fast its single precision is as its double precision.
    pub fp64_ratio: usize,
    /// The most shared memory that a block can have, in bytes.
    pub shared_memory: usize,
}

impl Properties {
    /// Every GPU. With no driver the list is empty.
    pub fn all() -> Result<Vec<Self>, Error> {
        (0..raw::get_number_of_gpus()?).map(Self::query).collect()
    }

    /// The GPU at `index`.
    pub fn of(index: usize) -> Result<Self, Error> {
        match raw::get_number_of_gpus()? {
            0 => Err(Error::DeviceNotFound),
            count if index < count => Self::query(index),
            _ => {
                let available = Self::all()?.into_iter().map(|gpu| gpu.name).collect();
                Err(Error::NoSuchDevice { index, available })
            }
        }
    }

    fn query(index: usize) -> Result<Self, Error> {
        let device = ordinal(index)?;
        let mut name = [0u8; 256];
        let mut memory = 0;
        let attribute = |attribute| {
            let mut value = 0;
            // SAFETY: the pointer is to a local.
            unsafe { driver::cuDeviceGetAttribute(&mut value, attribute, device) }
                .map(|()| value as usize)
        };
        // SAFETY: the pointers are to locals, and the name keeps a final zero.
        unsafe {
            driver::cuDeviceGetName(name.as_mut_ptr().cast(), 255, device)?;
            driver::cuDeviceTotalMem_v2(&mut memory, device)?;
        }
        Ok(Self {
            index,
            name: CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into(),
            memory,
            compute_capability: (
                attribute(driver::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?,
                attribute(driver::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?,
            ),
            multiprocessors: attribute(driver::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
            fp64_ratio: attribute(
                driver::CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO,
            )?,
            shared_memory: attribute(
                driver::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN,
            )?,
        })
    }
}

fn ordinal(index: usize) -> Result<CUdevice, Error> {
    let mut device = 0;
    // SAFETY: the pointer is to a local.
    unsafe { driver::cuDeviceGet(&mut device, index as i32) }.map(|()| device)
}

/// A reference to a GPU's primary context, which everything made in it holds.
pub(crate) struct Context {
    pub handle: CUcontext,
    pub properties: Properties,
    device: CUdevice,
}

impl Context {
    /// Makes some calls in this context, from any thread, and then gives the thread back the context that it had.
    pub(crate) fn within<T>(&self, calls: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
        // SAFETY: the context is alive.
        unsafe { driver::cuCtxPushCurrent_v2(self.handle) }?;
        let result = calls();
        // SAFETY: this undoes the push, and the pointer is to a temporary. It fails only on an empty stack.
        let _ = unsafe { driver::cuCtxPopCurrent_v2(&mut CUcontext::default()) };
        result
    }

    /// # Safety
    ///
    /// `address` must be an allocation of this context, with no pending or later use.
    pub(crate) unsafe fn free(&self, address: u64) -> Result<(), Error> {
        // SAFETY: the caller's contract is the driver's.
        self.within(|| unsafe { driver::cuMemFree_v2(address) })
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: this balances the one retain, and nothing made in the context is left.
        let _ = unsafe { driver::cuDevicePrimaryCtxRelease_v2(self.device) };
    }
}

/// An open GPU. All handles to one GPU share a pool of freed memory, which is released with the last
/// of them and of their buffers.
#[derive(Clone)]
pub struct Device {
    pub(crate) context: Arc<Context>,
    pub(crate) pool: Arc<Pool>,
}

impl Device {
    /// Opens the GPU at `index`.
    pub fn open(index: usize) -> Result<Self, Error> {
        // With a pool each, one handle could run out of memory while another kept it idle.
        static POOLS: Mutex<Vec<(usize, Weak<Pool>)>> = Mutex::new(Vec::new());
        let mut pools = lock(&POOLS);
        let open = pools.iter().find(|(gpu, _)| *gpu == index).and_then(|(_, pool)| pool.upgrade());
        if let Some(pool) = open {
            return Ok(Self { context: pool.context.clone(), pool });
        }
        let properties = Properties::of(index)?;
        let device = ordinal(index)?;
        let mut handle = CUcontext::default();
        // SAFETY: the pointer is to a local.
        unsafe { driver::cuDevicePrimaryCtxRetain(&mut handle, device) }?;
        let context = Arc::new(Context { handle, properties, device });
        let pool = Arc::new(Pool::new(context.clone()));
        pools.retain(|(gpu, _)| *gpu != index);
        pools.push((index, Arc::downgrade(&pool)));
        Ok(Self { context, pool })
    }

    /// What it is and has.
    pub fn properties(&self) -> &Properties {
        &self.context.properties
    }

    /// The bytes that new buffers could take now: what the driver has left, and what is idle in the pool.
    pub fn free_memory(&self) -> Result<usize, Error> {
        let mut free = 0;
        let mut total = 0;
        // SAFETY: the pointers are to locals.
        self.context.within(|| unsafe { driver::cuMemGetInfo_v2(&mut free, &mut total) })?;
        Ok(free + self.pool.idle_bytes())
    }

    /// Gives the pool's idle memory back to the driver.
    pub fn trim(&self) {
        self.pool.trim();
    }
}
