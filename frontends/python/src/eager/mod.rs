//! Values that compute at once: vectors on CKKS, BGV or BFV, and integers on TFHE.
//!
//! A fresh ciphertext stays on the host, in its small seeded form, until an operation needs it on an evaluator.

pub(crate) mod integers;
pub(crate) mod vector_keys;
pub(crate) mod vectors;
