//! Secret keys.

use super::*;
use crate::entities::secret_keys::SecretBits;

impl DefaultEngine {
    fn secret_bits<W: Word>(&mut self, dimensions: &[usize]) -> Outcome<SecretBits<W>> {
        let mut bits = SecretBits(zeroed(dimensions)?.into());
        self.seeder.seed()?.into_generator().fill_bits(&mut bits.0);
        Ok(bits)
    }
}

impl<W: Word> LweSecretKeyGenerationImpl<LweSecretKey<W>> for DefaultEngine {
    fn execute(&mut self, _: Checked, dimension: LweDimension) -> Outcome<LweSecretKey<W>> {
        Ok(LweSecretKey { bits: self.secret_bits(&[dimension.0])? })
    }
}

impl<W: Word> GlweSecretKeyGenerationImpl<GlweSecretKey<W>> for DefaultEngine {
    fn execute(
        &mut self,
        _: Checked,
        dimension: GlweDimension,
        PolynomialSize(size): PolynomialSize,
    ) -> Outcome<GlweSecretKey<W>> {
        Ok(GlweSecretKey { bits: self.secret_bits(&[dimension.0, size])?, size })
    }
}

impl<W: Word> GlweToLweSecretKeyTransformationImpl<GlweSecretKey<W>, LweSecretKey<W>>
    for DefaultEngine
{
    fn execute(&mut self, _: Checked, key: GlweSecretKey<W>) -> Outcome<LweSecretKey<W>> {
        Ok(LweSecretKey { bits: key.bits })
    }
}

impl<W: Word> LweToGlweSecretKeyTransformationImpl<LweSecretKey<W>, GlweSecretKey<W>>
    for DefaultEngine
{
    fn execute(
        &mut self,
        _: Checked,
        key: LweSecretKey<W>,
        PolynomialSize(size): PolynomialSize,
    ) -> Outcome<GlweSecretKey<W>> {
        Ok(GlweSecretKey { bits: key.bits, size })
    }
}
