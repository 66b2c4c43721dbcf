//! Loading kernels and launching them.

use crate::driver::{self, CUfunction, CUmodule};
use crate::uses::Uses;
use crate::{Argument, Device, Error, Stream, lock, timing};
use std::ffi::{CStr, c_void};
use std::sync::{Arc, Mutex};

/// The room for each of the JIT compiler's two logs, which it cuts short to fit.
const LOG_BYTES: usize = 1 << 16;

/// PTX that the driver has compiled for one GPU.
pub struct Module(Arc<Loaded>);

struct Loaded {
    handle: CUmodule,
    device: Device,
    uses: Mutex<Uses>,
    jit_log: String,
}

/// A kernel. It keeps its module loaded.
#[derive(Clone)]
pub struct Function {
    handle: CUfunction,
    name: Arc<str>,
    module: Arc<Loaded>,
}

/// The shape of a launch, in one dimension.
#[derive(Clone, Copy, Debug)]
pub struct Launch {
    /// The number of blocks.
    pub blocks: u32,
    /// The threads in each.
    pub threads: u32,
    /// The dynamic shared memory of each, in bytes.
    pub shared_bytes: u32,
}

impl Module {
    /// Compiles and loads PTX. If the compiler refuses it, the error has the compiler's messages.
    pub fn load(device: &Device, ptx: &str) -> Result<Self, Error> {
        let ptx = format!("{ptx}\0");
        let mut notes = vec![0_u8; LOG_BYTES];
        let mut errors = vec![0_u8; LOG_BYTES];
        let mut options = [
            driver::CU_JIT_INFO_LOG_BUFFER,
            driver::CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES,
            driver::CU_JIT_ERROR_LOG_BUFFER,
            driver::CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES,
            driver::CU_JIT_LOG_VERBOSE,
        ];
        // An option's number takes the place of a pointer.
        let number = std::ptr::without_provenance_mut::<c_void>;
        let mut values = [
            notes.as_mut_ptr().cast(),
            number(LOG_BYTES),
            errors.as_mut_ptr().cast(),
            number(LOG_BYTES),
            number(1),
        ];
        let mut handle = CUmodule::default();
        // SAFETY: the pointers are to locals, the text ends in a zero, each option has a value, and each log
        // has the length that it is said to have.
        let loaded = device.context.within(|| unsafe {
            driver::cuModuleLoadDataEx(
                &mut handle,
                ptx.as_ptr().cast(),
                options.len() as u32,
                options.as_mut_ptr(),
                values.as_mut_ptr(),
            )
        });
        let log = text_of(&errors);
        loaded.map_err(|error| match error {
            Error::Driver { code, .. } if !log.is_empty() => Error::Jit { code, log },
            other => other,
        })?;
        Ok(Self(Arc::new(Loaded {
            handle,
            device: device.clone(),
            uses: Mutex::default(),
            jit_log: text_of(&notes),
        })))
    }

    /// What the JIT compiler reported, such as each kernel's registers. Code from its cache may have no report.
    pub fn jit_log(&self) -> &str {
        &self.0.jit_log
    }

    /// Finds a kernel with no static shared memory, and allows it all that the GPU has as dynamic.
    pub fn function(&self, name: &str) -> Result<Function, Error> {
        let symbol = format!("{name}\0");
        let mut handle = CUfunction::default();
        let shared = self.0.device.properties().shared_memory;
        let limit = driver::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
        // SAFETY: the module is alive, the pointer is to a local, and the name ends in a zero.
        self.0.device.context.within(|| unsafe {
            driver::cuModuleGetFunction(&mut handle, self.0.handle, symbol.as_ptr().cast())?;
            driver::cuFuncSetAttribute(handle, limit, shared as i32)
        })?;
        Ok(Function { handle, name: name.into(), module: self.0.clone() })
    }
}

fn text_of(log: &[u8]) -> String {
    CStr::from_bytes_until_nul(log).unwrap_or_default().to_string_lossy().trim().to_owned()
}

impl Drop for Loaded {
    fn drop(&mut self) {
        let _ = lock(&self.uses).finish();
        // SAFETY: the handle is owned, and no kernel of it is pending.
        let _ = self.device.context.within(|| unsafe { driver::cuModuleUnload(self.handle) });
    }
}

impl Function {
    pub(crate) fn device(&self) -> &Device {
        &self.module.device
    }

    pub(crate) fn is(&self, other: &Self) -> bool {
        self.handle == other.handle
    }

    /// Keeps its module loaded until a stream has done what it is given next.
    pub(crate) fn hold(&self, stream: &Stream) -> Result<(), Error> {
        lock(&self.module.uses).add(stream, false)
    }

    /// Queues the kernel, after every conflicting use of its buffers.
    ///
    /// # Safety
    ///
    /// The kernel's parameters must be these, in order and in size. With them it must stay inside its
    /// buffers, and write only those passed for writing.
    pub unsafe fn launch(
        &self,
        stream: &Stream,
        shape: Launch,
        arguments: &[Argument],
    ) -> Result<(), Error> {
        stream.check_device(&self.module.device)?;
        Argument::acquire(arguments, stream)?;
        self.hold(stream)?;
        timing::launch(&self.module.device, stream, &self.name, shape, || {
            // SAFETY: the caller vouches for the kernel, and the stream is ordered after its buffers' other uses.
            unsafe { self.queue(stream, shape, arguments) }
        })
    }

    /// # Safety
    ///
    /// As for [`Self::launch`], and the stream must be ordered already, or be capturing.
    pub(crate) unsafe fn queue(
        &self,
        stream: &Stream,
        shape: Launch,
        arguments: &[Argument],
    ) -> Result<(), Error> {
        let mut pointers = Vec::from_iter(arguments.iter().filter_map(Argument::parameter));
        let Launch { blocks, threads, shared_bytes } = shape;
        // SAFETY: the caller vouches for the kernel. The driver only reads the parameters, and copies them at once.
        stream.with(|stream| unsafe {
            driver::cuLaunchKernel(
                self.handle,
                blocks,
                1,
                1,
                threads,
                1,
                1,
                shared_bytes,
                stream,
                pointers.as_mut_ptr(),
                std::ptr::null_mut(),
            )
        })
    }
}
