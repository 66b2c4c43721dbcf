//! The work that a batch is made of: sparse linear maps, and lookups.

/// One summand of an [`LweCombination`]: `weight * inputs[vector][index]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LweTerm {
    /// Which of the input vectors.
    pub vector: usize,
    /// Which ciphertext of that vector.
    pub index: usize,
    /// The clear factor.
    pub weight: i64,
}

/// A plaintext plus a weighted sum of ciphertexts.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LweCombination {
    /// The ciphertexts to add up. With none, the result is a trivial encryption.
    pub terms: Vec<LweTerm>,
    /// The plaintext, modulo the ciphertexts' modulus.
    pub constant: u64,
}

/// What to read at one encrypted index `i`: the coefficients `i + j * stride` of an accumulator, for
/// each `j` below `outputs`. They all come from one blind rotation, so their noises are correlated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LweLookup {
    /// Which accumulator.
    pub table: usize,
    /// How many coefficients.
    pub outputs: usize,
    /// The distance between them.
    pub stride: usize,
}

impl LweLookup {
    /// The one coefficient that a bootstrap gives.
    pub const fn of(table: usize) -> Self {
        Self { table, outputs: 1, stride: 1 }
    }
}
