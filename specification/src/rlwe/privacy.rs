//! What keeps noise from telling of a key or of a circuit.

use super::{RlweError, RlweRange};
use std::fmt;
use std::ops::Deref;

const DEFAULT_STATISTICAL_BITS: u32 = 30;

/// Decrypted CKKS values that **must stay with the key's owner**: with their ciphertext, their
/// errors give the key away. They read as a slice, and `Debug` does not show them.
#[derive(Clone)]
pub struct PrivateValues<T> {
    values: Vec<T>,
    error_bound: f64,
}

/// Decrypted CKKS values whose errors are drowned in fresh noise, so that others may see them.
/// They read as a slice.
#[derive(Clone, Debug)]
pub struct SharedValues<T> {
    values: Vec<T>,
    error_bound: f64,
    deviation: f64,
}

impl<T> PrivateValues<T> {
    #[doc(hidden)]
    pub fn new(values: Vec<T>, error_bound: f64) -> Self {
        Self { values, error_bound }
    }
}

impl<T> SharedValues<T> {
    #[doc(hidden)]
    pub fn new(values: Vec<T>, error_bound: f64, deviation: f64) -> Self {
        Self { values, error_bound, deviation }
    }

    /// The standard deviation of the noise added to each real, or to each part of a complex number.
    pub fn deviation(&self) -> f64 {
        self.deviation
    }
}

macro_rules! values {
    ($($name:ident),*) => {$(
        impl<T> $name<T> {
            /// Returns how far any value can be from its exact value.
            pub fn error_bound(&self) -> f64 {
                self.error_bound
            }

            /// Keeps only the first `len`.
            #[doc(hidden)]
            pub fn truncate(&mut self, len: usize) {
                self.values.truncate(len);
            }
        }

        impl<T> Deref for $name<T> {
            type Target = [T];

            fn deref(&self) -> &[T] {
                &self.values
            }
        }
    )*};
}
values!(PrivateValues, SharedValues);

impl<T> fmt::Debug for PrivateValues<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PrivateValues").field("len", &self.values.len()).finish_non_exhaustive()
    }
}

/// How many shareable decryptions one key will ever make. Each ciphertext of a batch counts.
///
/// Keep one for each key. The noise grows with the square root of the number.
#[derive(Debug)]
pub struct SharingBudget {
    queries: u64,
    left: u64,
    statistical_bits: u32,
}

impl SharingBudget {
    /// Returns a budget for this many decryptions, at 30 bits of statistical security.
    pub fn new(queries: u64) -> Self {
        Self { queries, left: queries, statistical_bits: DEFAULT_STATISTICAL_BITS }
    }

    /// Raises the statistical security above 30 bits. Two more bits cost one of precision.
    #[must_use]
    pub fn statistical_bits(self, bits: u32) -> Self {
        Self { statistical_bits: bits.max(DEFAULT_STATISTICAL_BITS), ..self }
    }

    /// Returns how many decryptions are left.
    pub fn left(&self) -> u64 {
        self.left
    }

    /// Counts decryptions against the budget, such as those of an earlier run. If too few are left, this fails and
    /// counts none.
    pub fn spend(&mut self, queries: u64) -> Result<(), RlweError> {
        let refusal = RlweError::BudgetSpent { needed: queries, left: self.left };
        self.left = self.left.checked_sub(queries).ok_or(refusal)?;
        Ok(())
    }

    /// The base-2 logarithm of the added noise's deviation, over the bound on the noise it hides.
    #[doc(hidden)]
    pub fn flooding_log2(&self) -> f64 {
        flooding_log2(self.queries, self.statistical_bits)
    }
}

/// `sqrt(12 * queries) * 2^(bits / 2)`, from ePrint 2022/816.
fn flooding_log2(queries: u64, statistical_bits: u32) -> f64 {
    ((12.0 * queries.max(1) as f64).log2() + f64::from(statistical_bits)) / 2.0
}

/// The public range and error bound that a sanitized ciphertext will carry. Choose them without regard to the values
/// that are to be hidden.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Sanitizing {
    /// The ciphertext's range, which must hold the tracked range.
    pub range: RlweRange,
    /// The ciphertext's error bound, for CKKS. The flooding noise fills this bound.
    pub error: f64,
    /// The statistical security.
    pub statistical_bits: u32,
}

impl Sanitizing {
    /// Returns the settings for a result in `range`, at 30 bits of statistical security. For CKKS, the error is at most
    /// 2^-10.
    pub fn new(range: impl Into<RlweRange>) -> Self {
        let range = range.into();
        let error = 1.0 / 1024.0;
        Self { range, error, statistical_bits: DEFAULT_STATISTICAL_BITS }
    }

    /// Sets the error bound of a CKKS result.
    #[must_use]
    pub fn error(self, error: f64) -> Self {
        Self { error, ..self }
    }

    /// Raises the statistical security above 30 bits.
    #[must_use]
    pub fn statistical_bits(self, statistical_bits: u32) -> Self {
        Self { statistical_bits, ..self }
    }

    /// The base-2 logarithm of the least deviation of the added noise, over the bound on the noise
    /// that it hides in a batch of `count`.
    #[doc(hidden)]
    pub fn flooding_log2(&self, count: usize) -> f64 {
        flooding_log2(count as u64, self.statistical_bits.max(DEFAULT_STATISTICAL_BITS))
    }
}
