//! Encrypted values in host memory: what client and server exchange.

use crate::error::circuit::{CircuitError, OrEngineError, Outcome};
use crate::tfhe::encoding::Encoding;
use crate::tfhe::shrunk::Shrunk;
use crate::tfhe::types::{Bits, Bounded, Layout, Plain, Type};
use backend_default::prelude::{
    DefaultEngine, GlweCiphertextVector64, LweCiphertextVector64, LweSeededCiphertextVector64,
    PlaintextVector64,
};
use backend_default::{Shape, expand, wrap};
use commons::memory::{checked_count, zeroed};
use commons::parameters::TfheParameters;
use commons::polynomial::extract;
use specification::prelude::{
    DispersionParameter, Fingerprint, GlweCiphertextVectorEntity, PlaintextVectorCreationEngine,
    StandardDev,
};
use std::borrow::Cow;
use std::marker::PhantomData;
use zeroize::Zeroizing;

/// A column of one or more encrypted `T`, in host memory.
///
/// A [`ClientKey`](crate::prelude::ClientKey) or a [`PublicKey`](crate::prelude::PublicKey) makes
/// one, and `Evaluator::upload` readies it for computation.
#[derive(Clone, Debug, PartialEq)]
pub struct Encrypted<T>(Column, PhantomData<T>);

/// The contents of an [`Encrypted`], with their type at run time.
#[derive(Clone, Debug, PartialEq)]
pub struct Column {
    /// The parameters of the key.
    pub parameters: TfheParameters,
    /// The fingerprint of the key.
    pub key: Fingerprint,
    /// The type of the values.
    pub type_: Type,
    /// The number of values.
    pub len: usize,
    /// A bound on the noise of each digit, in standard deviations of a lookup's output.
    pub noise: f64,
    pub(super) digits: Digits,
}

/// The ciphertexts of a column: the least significant digit of every value, then the next, and so on.
#[derive(Clone, Debug, PartialEq)]
pub enum Digits {
    /// One LWE ciphertext for each digit.
    Whole(LweCiphertextVector64),
    /// LWE ciphertexts with a seed in place of their masks, as the secret key makes them.
    Seeded(LweSeededCiphertextVector64),
    /// GLWE ciphertexts with a digit in each coefficient, as the public key makes them.
    Packed(GlweCiphertextVector64),
    /// Compressed ciphertexts in the [`Layout::packed`] layout, which can only be decrypted.
    Shrunk(Shrunk),
}

#[doc(hidden)]
impl<T> Encrypted<T> {
    /// Wraps a column, whose type must be `T`'s.
    pub fn new(column: Column) -> Self {
        Self(column, PhantomData)
    }

    /// Returns the column, with its type at run time.
    pub fn column(&self) -> &Column {
        &self.0
    }
}

impl<T: Plain> Encrypted<T> {
    /// Returns the number of values.
    #[allow(clippy::len_without_is_empty, reason = "a column is never empty")]
    pub fn len(&self) -> usize {
        self.0.len
    }

    /// Returns the fingerprint of the key that the values are under.
    pub fn key_fingerprint(&self) -> Fingerprint {
        self.0.key
    }

    /// Returns the public bound on the noise in any ciphertext of the column, before any shrinking.
    pub fn noise_bound(&self) -> StandardDev {
        StandardDev(self.0.noise * self.0.parameters.lookup_variance().get_standard_dev())
    }
}

impl Encrypted<Bounded> {
    /// Returns the public bound on the values, which follows from declared maxima, never from the values.
    pub fn max_value(&self) -> u64 {
        self.0.type_.max() as u64
    }
}

/// Returns the number of words in a ciphertext under the large key.
pub fn lwe_size(parameters: &TfheParameters) -> usize {
    let settings = parameters.settings();
    settings.glwe_dimension.0 * settings.polynomial_size.0 + 1
}

/// Returns the shape of `count` ciphertexts under the large key.
pub fn lwe_shape(parameters: &TfheParameters, count: usize) -> Shape {
    Shape::row(lwe_size(parameters), 1).times(count)
}

/// Encodes the digits of some values on the torus, and pads them with zeros to a multiple of `unit`.
///
/// # Errors
///
/// Fails if there are no values, if one is above its type's maximum, or if their ciphertexts would be too large.
pub fn encode(
    engine: &mut DefaultEngine,
    parameters: &TfheParameters,
    type_: Type,
    values: &[impl Bits],
    unit: usize,
) -> Outcome<PlaintextVector64> {
    if values.is_empty() {
        return Err(CircuitError::Empty);
    }
    if let Type::Bounded { max } = type_
        && let Some(index) = values.iter().position(|value| value.to_bits() > max.into())
    {
        let value = values[index].to_bits() as u64;
        return Err(CircuitError::AboveMaximum { index, value, max });
    }
    let layout = type_.layout(parameters);
    let encoding = Encoding::of(parameters);
    checked_count::<u64>(&[values.len(), layout.count, lwe_size(parameters)]).or_engine_error()?;
    let mut words = Zeroizing::new(vec![0; (values.len() * layout.count).next_multiple_of(unit)]);
    for (position, words) in words.chunks_mut(values.len()).take(layout.count).enumerate() {
        for (word, value) in words.iter_mut().zip(values) {
            *word = encoding.encode(layout.digit(value.to_bits(), position) as i64);
        }
    }
    engine.create_plaintext_vector_from(&words).or_engine_error()
}

impl Column {
    /// Returns the layout of the digits as they are held.
    pub(super) fn layout(&self) -> Layout {
        let layout = self.type_.layout(&self.parameters);
        if let Digits::Shrunk(_) = self.digits { layout.packed(&self.parameters) } else { layout }
    }

    /// Returns one LWE ciphertext for each digit, or an error if the column is shrunk.
    pub fn expand(&self) -> Outcome<Cow<'_, LweCiphertextVector64>> {
        match &self.digits {
            Digits::Whole(whole) => Ok(Cow::Borrowed(whole)),
            Digits::Seeded(seeded) => expand(seeded).map(Cow::Owned).or_engine_error(),
            Digits::Packed(packed) => {
                let shape = lwe_shape(&self.parameters, self.len * self.layout().count);
                let mut words = zeroed::<u64>(&[shape.count, shape.polys]).or_engine_error()?;
                let size = packed.polynomial_size().0;
                let rings = packed.as_words().chunks(shape.polys - 1 + size);
                for (outputs, ring) in words.chunks_mut(size * shape.polys).zip(rings) {
                    for (index, output) in outputs.chunks_mut(shape.polys).enumerate() {
                        extract(output, ring, size, index);
                    }
                }
                Ok(Cow::Owned(wrap(words, shape)))
            }
            Digits::Shrunk(_) => Err(CircuitError::Shrunk),
        }
    }
}
