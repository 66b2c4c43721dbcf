//! Secret keys.

use super::entity;
use commons::word::Word;
use specification::prelude::*;
use zeroize::Zeroizing;

/// One word for each bit. Wiped on drop, and compared with no early exit.
#[derive(Clone)]
pub(crate) struct SecretBits<W: Word>(pub Zeroizing<Vec<W>>);

impl<W: Word> PartialEq for SecretBits<W> {
    fn eq(&self, other: &Self) -> bool {
        let differences = self.0.iter().zip(&*other.0).map(|(a, b)| a.widen() ^ b.widen());
        self.0.len() == other.0.len() && differences.fold(0, |any, bits| any | bits) == 0
    }
}

/// A binary LWE key. It is wiped on drop, and `Debug` shows only its shape.
#[derive(Clone, PartialEq)]
pub struct LweSecretKey<W: Word> {
    pub(crate) bits: SecretBits<W>,
}

/// A binary GLWE key. It is wiped on drop, and `Debug` shows only its shape.
#[derive(Clone, PartialEq)]
pub struct GlweSecretKey<W: Word> {
    pub(crate) bits: SecretBits<W>,
    pub(crate) size: usize,
}

entity!(LweSecretKey<W: Word> is LweSecretKeyKind; shows lwe_dimension);
entity!(GlweSecretKey<W: Word> is GlweSecretKeyKind; shows glwe_dimension, polynomial_size);

impl<W: Word> LweSecretKey<W> {
    /// The secret itself, one word for each bit.
    pub fn expose_secret(&self) -> &[W] {
        &self.bits.0
    }
}

impl<W: Word> GlweSecretKey<W> {
    /// The secret itself, one word for each coefficient.
    pub fn expose_secret(&self) -> &[W] {
        &self.bits.0
    }
}

impl<W: Word> LweSecretKeyEntity for LweSecretKey<W> {
    fn lwe_dimension(&self) -> LweDimension {
        LweDimension(self.bits.0.len())
    }
}

impl<W: Word> GlweSecretKeyEntity for GlweSecretKey<W> {
    fn glwe_dimension(&self) -> GlweDimension {
        GlweDimension(self.bits.0.len() / self.size)
    }

    fn polynomial_size(&self) -> PolynomialSize {
        PolynomialSize(self.size)
    }
}
