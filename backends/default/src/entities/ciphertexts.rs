//! LWE and GLWE ciphertexts, and their vectors.

use super::storage::Storage;
use super::{entity, stored};
use specification::prelude::*;

stored! {
    /// An LWE ciphertext in host memory.
    LweCiphertext {}
}

stored! {
    /// LWE ciphertexts in host memory.
    LweCiphertextVector { width: usize }
}

stored! {
    /// A GLWE ciphertext in host memory.
    GlweCiphertext { size: usize }
}

stored! {
    /// GLWE ciphertexts in host memory.
    GlweCiphertextVector { width: usize, size: usize }
}

entity!(LweCiphertext<S: Storage> is LweCiphertextKind, modulo S::Word; shows lwe_dimension);
entity! {
    LweCiphertextVector<S: Storage> is LweCiphertextVectorKind, modulo S::Word;
    shows lwe_dimension, lwe_ciphertext_count
}
entity! {
    GlweCiphertext<S: Storage> is GlweCiphertextKind, modulo S::Word;
    shows glwe_dimension, polynomial_size
}
entity! {
    GlweCiphertextVector<S: Storage> is GlweCiphertextVectorKind, modulo S::Word;
    shows glwe_dimension, polynomial_size, glwe_ciphertext_count
}

impl<S: Storage> LweCiphertextEntity for LweCiphertext<S> {
    fn lwe_dimension(&self) -> LweDimension {
        LweDimension(self.as_words().len() - 1)
    }
}

impl<S: Storage> LweCiphertextVectorEntity for LweCiphertextVector<S> {
    fn lwe_dimension(&self) -> LweDimension {
        LweDimension(self.width - 1)
    }

    fn lwe_ciphertext_count(&self) -> LweCiphertextCount {
        LweCiphertextCount(self.as_words().len() / self.width)
    }
}

impl<S: Storage> GlweCiphertextEntity for GlweCiphertext<S> {
    fn glwe_dimension(&self) -> GlweDimension {
        GlweDimension(self.as_words().len() / self.size - 1)
    }

    fn polynomial_size(&self) -> PolynomialSize {
        PolynomialSize(self.size)
    }
}

impl<S: Storage> GlweCiphertextVectorEntity for GlweCiphertextVector<S> {
    fn glwe_dimension(&self) -> GlweDimension {
        GlweDimension(self.width / self.size - 1)
    }

    fn polynomial_size(&self) -> PolynomialSize {
        PolynomialSize(self.size)
    }

    fn glwe_ciphertext_count(&self) -> GlweCiphertextCount {
        GlweCiphertextCount(self.as_words().len() / self.width)
    }
}

impl<S: Storage> LweCiphertextVector<S> {
    pub(crate) fn row(&self, index: usize) -> &[S::Word] {
        &self.as_words()[index * self.width..][..self.width]
    }
}

impl<S: Storage> GlweCiphertextVector<S> {
    pub(crate) fn row(&self, index: usize) -> &[S::Word] {
        &self.as_words()[index * self.width..][..self.width]
    }
}
