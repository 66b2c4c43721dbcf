//! What pozzolan's backends share. Outside the compatibility promise, except for the items that
//! the `pozzolan` crate exports.

#[cfg(test)]
mod estimates;
pub mod fft;
pub mod file;
pub mod fingerprint;
pub mod gadget;
pub mod interrupt;
pub mod interval;
pub mod memory;
pub mod modulus_switch;
pub mod noise;
pub mod parameters;
pub mod polynomial;
pub mod random;
pub mod rlwe;
pub mod rns;
pub mod secret_product;
mod security;
pub mod simd;
pub mod word;

/// Makes an error's `Debug` its message, which is what `unwrap` and a `main` that fails then print.
#[macro_export]
macro_rules! debug_as_message {
    ($error:ty) => {
        impl ::std::fmt::Debug for $error {
            fn fmt(&self, f: &mut ::std::fmt::Formatter<'_>) -> ::std::fmt::Result {
                ::std::fmt::Display::fmt(self, f)
            }
        }
    };
}
