//! Compiles only if each of our declarations of the driver agrees with cust's, which are generated from `cuda.h`.
//!
//! It is built as a library, because a program that names cust cannot be linked without a driver.

use cust::sys::*;
use std::ffi::{c_char, c_int, c_uint, c_ulonglong, c_void};

macro_rules! constants {
    ($($type:ident { $($name:ident = $value:literal,)* })*) => {$($(
        const _: () = assert!($type::$name as c_uint == $value && size_of::<$type>() == size_of::<c_uint>());
    )*)*};
}

macro_rules! functions {
    ($($name:ident($($argument:ident: $type:ty),*);)*) => {$(
        const _: unsafe extern "C" fn($($type),*) -> CUresult = $name;
    )*};
}

include!("../src/driver/declarations.rs");
