//! Between the host and an evaluator.

use crate::arithmetic::repack;
use crate::evaluator::Evaluator;
use crate::evaluator::backend::Handle;
use crate::graph::{Digit, Expression, Row, Source, Stored, Wire, sums_of};
use crate::value::fhe::Fhe;
use crate::value::operation::Operation;
use crate::value::untyped::Value;
use crate::washing::Washing;
use backend_default::prelude::LweCiphertextVector64;
use client::error::circuit::Outcome;
use client::prelude::{CircuitError, Encrypted, Plain};
use client::tfhe::encoding::Encoding;
use client::tfhe::encrypted::Digits;
use client::tfhe::shrunk::Shrunk;
use client::tfhe::types::Type;
use specification::prelude::LweCiphertextVectorEntity;
use std::sync::Arc;

impl Evaluator {
    /// Copies a column to where the backend computes.
    ///
    /// # Errors
    ///
    /// Fails if the column is under another key, or is shrunk.
    pub fn upload<T: Plain>(&self, values: &Encrypted<T>) -> Result<Fhe<T>, CircuitError> {
        let column = values.column();
        self.public_key().check(column.parameters, column.key)?;
        let digits = self.store(&*column.expand()?, column.type_, column.noise)?;
        Ok(Fhe::new(Value::new(self, column.len, column.type_, Ok(digits))))
    }

    /// Uploads clean digits, in the order of [`Digits`].
    pub(super) fn store(
        &self,
        ciphertexts: &LweCiphertextVector64,
        type_: Type,
        noise: f64,
    ) -> Outcome<Vec<Digit>> {
        let rows = ciphertexts.lwe_ciphertext_count().0 / type_.layout(&self.parameters()).count;
        Ok(self.digits_in(self.backend().upload(ciphertexts)?, rows, type_, |_| noise))
    }

    /// Returns the digits that an upload holds, given the noise at each position.
    pub(crate) fn digits_in(
        &self,
        upload: Handle,
        rows: usize,
        type_: Type,
        noise: impl Fn(usize) -> f64,
    ) -> Vec<Digit> {
        let layout = type_.layout(&self.parameters());
        let encoding = Encoding::of(&self.parameters());
        let stored = Arc::new(Stored { chunks: vec![upload], chunk_rows: rows, rows });
        let origin = self.new_origin();
        let row = if rows == 1 { Row::Only(0) } else { Row::From(0) };
        let digit = |output| {
            let wire = Arc::new(Wire {
                origin,
                output,
                source: Source::Upload { noise: noise(output) },
                zero_bits: encoding.encode(1).trailing_zeros(),
                home: (stored.clone(), output).into(),
            });
            let max = layout.largest(type_.max(), output) as i64;
            Digit::new(encoding, Expression::of(wire, row), 0, max)
        };
        (0..layout.count).map(digit).collect()
    }
}

impl<T: Plain> Fhe<T> {
    /// Copies the values to host memory, with no carries and under fresh masks. They can be
    /// decrypted, saved, or uploaded again.
    pub fn download(&self) -> Result<Encrypted<T>, CircuitError> {
        let (ciphertexts, noise) = self.0.export(self.0.layout().bits)?;
        Ok(self.label(noise, Digits::Whole(ciphertexts)))
    }

    /// Copies the values to host memory with ciphertext compression, after which they can only be decrypted.
    /// At the default parameters an integer is 24 times smaller than from [`Self::download`].
    pub fn shrink(&self) -> Result<Encrypted<T>, CircuitError> {
        let (ciphertexts, _) = self.0.export(self.0.evaluator.parameters().message_bits())?;
        self.shrink_digits(&ciphertexts)
    }

    /// Shrinks the values after [washing](crate::washing) the noise of their circuit away, for circuit privacy.
    pub(crate) fn shrink_washed(&self) -> Outcome<Encrypted<T>> {
        let evaluator = &self.0.evaluator;
        let (mut ciphertexts, _) = self.0.export(evaluator.parameters().message_bits())?;
        Washing::new(evaluator.parameters(), self.0.type_, self.0.len)
            .run(evaluator, &mut ciphertexts)?;
        self.shrink_digits(&ciphertexts)
    }

    /// Switches exported digits to the small key, and rounds them.
    ///
    /// The result states the parameters' limit on noise, since its own bound follows from the
    /// circuit's constants, and nothing is computed on it that could use the difference.
    fn shrink_digits(&self, ciphertexts: &LweCiphertextVector64) -> Outcome<Encrypted<T>> {
        let evaluator = &self.0.evaluator;
        let parameters = evaluator.parameters();
        let shrunk = Shrunk::new(&parameters, &evaluator.backend().keyswitch(ciphertexts)?);
        Ok(self.label(parameters.max_noise(), Digits::Shrunk(shrunk)))
    }

    fn label(&self, noise: f64, digits: Digits) -> Encrypted<T> {
        self.0.evaluator.public_key().label(self.0.type_, self.0.len, noise, digits)
    }
}

impl Value {
    /// Computes clean digits of the given width, with room for the noise of re-randomising.
    pub(crate) fn exported_digits(&self, bits: u32) -> Outcome<Vec<Digit>> {
        let room = 2.0 * self.evaluator.public_key().rerandomization_variance();
        let mut operation = Operation::new(&self.evaluator, [self])?;
        let digits = operation.clean(self);
        let circuit = &mut operation.circuit;
        let mut digits = repack(circuit, self.layout().bits, &digits, bits);
        for digit in &mut digits {
            if digit.variance() + room >= circuit.max_variance {
                *digit = circuit.bootstrap(digit);
            }
        }
        operation.finish(&digits)?;
        Ok(digits)
    }

    /// Downloads digits of the given width, and returns them re-randomised, with their noise.
    fn export(&self, bits: u32) -> Outcome<(LweCiphertextVector64, f64)> {
        let digits = self.exported_digits(bits)?;
        let sums = sums_of(digits.iter().map(|digit| &digit.sum), self.len);
        let mut ciphertexts = self.evaluator.backend().download(sums)?;
        let noise = digits.iter().map(Digit::variance).fold(0.0, f64::max).sqrt();
        let noise = self.evaluator.public_key().add_zeros(&mut ciphertexts, noise)?;
        Ok((ciphertexts, noise))
    }
}
