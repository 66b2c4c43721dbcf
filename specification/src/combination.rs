//! Sparse linear maps over vectors of LWE ciphertexts.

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
