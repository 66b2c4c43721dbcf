//! Polynomials modulo `X^N + 1` and a product of primes, as one row of residues for each prime.
//!
//! Every prime is below 2^50, so that residues are exact as doubles and multiply by FMA. A stored
//! residue is centred, in `(-p/2, p/2)`. Rows hold values at the roots of `X^N + 1`, in the order
//! of [`position`], unless they are said to hold coefficients.
//!
//! All that the schemes do comes down to the four kinds of job in [`jobs`]. Each job has exactly
//! one right result, so backends agree bit for bit however they compute it.

mod conversion;
pub mod jobs;
mod key_product;
mod lanes;
mod lookahead;
mod modulus;
mod ntt;
mod order;
mod packing;
mod pool;
mod ring;
mod row;
mod sums;
#[cfg(test)]
mod tests;
mod transforms;

pub use key_product::{DIGITS_AT_ONCE, KeyDigit};
pub use modulus::Modulus;
pub use ntt::twiddles;
pub use order::{Automorphism, compact_index, position};
pub use pool::Hoard;
pub use ring::Ring;
pub use row::{Buffer, Row};

/// No prime, and no plaintext modulus, has more bits.
pub const MAX_PRIME_BITS: u32 = 50;
/// The fewest coefficients that the kernels take.
pub const MIN_SIZE: usize = 64;
/// The most for which their floating-point bounds hold.
pub const MAX_SIZE: usize = 1 << 17;

/// Cuts items into the fewest chunks of at most `most`, and makes the longest as short as it can be.
pub fn even_chunks<T>(items: &[T], most: usize) -> std::slice::Chunks<'_, T> {
    let len = items.len().max(1);
    items.chunks(len.div_ceil(len.div_ceil(most)))
}
