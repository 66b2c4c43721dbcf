//! The driver's functions, called through private pointers into `libcuda.so.1`.
//!
//! Nothing links to the driver or takes its symbols' names. So a binary starts on a machine with no driver, and
//! another CUDA library in the same process is not disturbed.

#![allow(non_camel_case_types, non_snake_case, reason = "the names are CUDA's")]
#![allow(clippy::too_many_arguments, reason = "so are the signatures")]

use crate::Error;
use libloading::Library;
use std::ffi::{c_char, c_int, c_uint, c_ulonglong, c_void};
use std::sync::LazyLock;

const NO_DEVICE: i32 = 100;
const SYMBOL_NOT_FOUND: i32 = 500;

// SAFETY: the driver's initialisers have no preconditions, and it is never unloaded.
static LIBRARY: LazyLock<Option<Library>> =
    LazyLock::new(|| unsafe { Library::new("libcuda.so.1") }.ok());

pub(crate) type CUdevice = c_int;
pub(crate) type CUdeviceptr = u64;

macro_rules! handles {
    ($($name:ident),*) => {$(
        #[derive(Clone, Copy, PartialEq, Eq)]
        #[repr(transparent)]
        pub(crate) struct $name(*mut c_void);

        impl Default for $name {
            fn default() -> Self {
                Self(std::ptr::null_mut())
            }
        }

        // SAFETY: the driver's handles may be used from any thread.
        unsafe impl Send for $name {}
        // SAFETY: they may be used from several at once, but for a graph's, which is used only through `&mut`.
        unsafe impl Sync for $name {}
    )*};
}

handles!(CUcontext, CUevent, CUfunction, CUgraph, CUgraphExec, CUmodule, CUstream);

macro_rules! constants {
    ($($type:ident { $($name:ident = $value:literal,)* })*) => {$(
        pub(crate) type $type = c_uint;
        $(pub(crate) const $name: $type = $value;)*
    )*};
}

/// Defines each function with a `Result` in place of its code. Its safety contract is the driver's.
macro_rules! functions {
    ($($name:ident($($argument:ident: $type:ty),*);)*) => {$(
        pub(crate) unsafe fn $name($($argument: $type),*) -> Result<(), Error> {
            type Pointer = unsafe extern "C" fn($($type),*) -> i32;
            static POINTER: LazyLock<Result<Pointer, i32>> = LazyLock::new(|| {
                let library = LIBRARY.as_ref().ok_or(NO_DEVICE)?;
                // SAFETY: the driver's function has this signature.
                let symbol = unsafe { library.get::<Pointer>(stringify!($name)) };
                symbol.map(|symbol| *symbol).map_err(|_| SYMBOL_NOT_FOUND)
            });
            // SAFETY: the caller's contract is the driver's.
            match POINTER.map_or_else(|code| code, |function| unsafe { function($($argument),*) }) {
                0 => Ok(()),
                code => Err(Error::from_code(stringify!($name), code)),
            }
        }
    )*};
}

include!("declarations.rs");
