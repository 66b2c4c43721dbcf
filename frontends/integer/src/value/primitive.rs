//! The Rust types that have operators once they are encrypted.

use client::tfhe::types::Native;

/// `bool`, or an [`Integer`] type. No other crate can implement this trait.
pub trait Primitive: Native {}

impl Primitive for bool {}

/// An integer type from `u8` to `u128`, or from `i8` to `i128`. No other crate can implement this trait.
pub trait Integer: Primitive {}

macro_rules! integers {
    ($($type:ty),*) => {$(
        impl Primitive for $type {}
        impl Integer for $type {}
    )*};
}
integers!(u8, u16, u32, u64, u128, i8, i16, i32, i64, i128);
