//! What pozzolan's backends share. Outside the compatibility promise, except for the items that
//! the `pozzolan` crate exports.

pub mod fft;
pub mod file;
pub mod fingerprint;
pub mod gadget;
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
