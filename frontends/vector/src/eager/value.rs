//! The vectors inside an evaluator, and how an operation on them is built and run.

use super::evaluator::VectorEvaluator;
use crate::builder::{Vector, VectorBuilder};
use crate::device::DeviceCiphertext;
use client::error::circuit::{CircuitError, Outcome};
use client::rlwe::element::Element;
use client::rlwe::keys::EncryptedVector;
use client::rlwe::layout::VectorLayout;
use ir::analysis::state_of;
use ir::{DomainId, PortPart, ValueType};
use specification::prelude::RlweRange;
use std::fmt;
use std::iter::zip;
use std::sync::{Arc, OnceLock};

/// An encrypted vector, held by a [`VectorEvaluator`]. A single value is a vector of one.
///
/// `+`, `-` and `*` work value by value, with another of the same length or of one value, a clear
/// slice, or a clear number. They line up levels and scales by themselves. A product takes a level,
/// unless it is by a whole number or the scheme is BFV. With a key for bootstrapping, a vector that is
/// short of levels is refreshed (bootstrapped) first. Clones are cheap.
///
/// No operation panics. One that could be wrong gives a vector that holds the error, as does every
/// later one on that vector, until [`Self::check`] or [`Self::download`] returns it.
///
/// ```
/// use pozzolan::prelude::*;
///
/// let client = VectorClientKey::generate(&RlweParameters::ckks(1, 20)?)?;
/// let server = Device::Cpu.vector_evaluator(&client.evaluation_key_for(&[VectorUse::Multiply])?)?;
/// let x = server.upload(&client.encrypt(&[0.5, -0.25], -1.0..=1.0)?)?;
///
/// let y = &x * &x - 0.5;
/// let found = client.decrypt_private(&y.download()?)?;
/// assert!((found[0] + 0.25_f64).abs() <= y.error_bound()?);
/// assert!((&y * &y).check().is_err(), "the parameters have one level");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct FheVector<T> {
    pub(super) evaluator: VectorEvaluator,
    len: usize,
    contents: Outcome<Arc<Contents<T>>>,
}

pub(super) struct Contents<T> {
    /// The vector's ciphertexts. Their range holds for the padding too.
    pub ciphertext: DeviceCiphertext,
    /// What the slots past its end hold, if that is public.
    pub padding: Option<T>,
    /// The bootstrap of the ciphertexts, once they have had one.
    bootstrapped: OnceLock<DeviceCiphertext>,
}

impl VectorEvaluator {
    /// Takes a vector in, if it is under this evaluator's key.
    pub fn upload<T: Element>(
        &self,
        vector: &EncryptedVector<T>,
    ) -> Result<FheVector<T>, CircuitError> {
        self.public_key().check_owner(&vector.ciphertext)?;
        let ciphertext = self.device().upload(&vector.ciphertext)?;
        let contents =
            Contents { ciphertext, padding: vector.padding, bootstrapped: OnceLock::new() };
        Ok(FheVector { evaluator: self.clone(), len: vector.len, contents: Ok(contents.into()) })
    }
}

impl<T: Element> FheVector<T> {
    /// Returns the number of values.
    #[allow(clippy::len_without_is_empty, reason = "a vector is never empty")]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Returns the error of the first refused operation that this vector depends on, if there was one.
    pub fn check(&self) -> Result<(), CircuitError> {
        self.contents().map(drop)
    }

    /// Returns how many levels the vector has left, or has before its next bootstrap.
    pub fn level(&self) -> Result<usize, CircuitError> {
        Ok(self.contents()?.ciphertext.level() - self.floor().unwrap_or(0))
    }

    /// Returns the range of the values, which follows from the declared ranges of the inputs.
    pub fn range(&self) -> Result<RlweRange, CircuitError> {
        Ok(self.contents()?.ciphertext.range())
    }

    /// Returns how far any value can be from its exact value. It is 0 for integers.
    pub fn error_bound(&self) -> Result<f64, CircuitError> {
        Ok(self.contents()?.ciphertext.error_bound())
    }

    pub(super) fn contents(&self) -> Outcome<&Arc<Contents<T>>> {
        self.contents.as_ref().map_err(Clone::clone)
    }

    pub(super) fn layout(&self) -> VectorLayout {
        VectorLayout::new(self.evaluator.context(), self.len)
    }

    /// Returns the level that the vector must stay at or above to be bootstrapped, if it still can be.
    pub(super) fn floor(&self) -> Option<usize> {
        let level = self.contents().ok()?.ciphertext.level();
        self.evaluator.bootstrap_floor().filter(|&floor| level >= floor)
    }

    /// Returns a vector of `len` values in the same evaluator, which holds an error.
    pub(super) fn failed(&self, len: usize, error: CircuitError) -> Self {
        Self { evaluator: self.evaluator.clone(), len, contents: Err(error) }
    }

    /// Applies an operation that keeps the vector's length.
    pub(super) fn apply(
        &self,
        emit: impl FnOnce(&mut VectorBuilder, Vector<T>) -> Outcome<Vector<T>>,
    ) -> Self {
        Self::compute([self], self.len, |builder, [vector]| emit(builder, vector))
    }

    /// Builds an operation whose result has `len` values, and runs it.
    pub(super) fn compute<const COUNT: usize>(
        operands: [&Self; COUNT],
        len: usize,
        emit: impl FnOnce(&mut VectorBuilder, [Vector<T>; COUNT]) -> Outcome<Vector<T>>,
    ) -> Self {
        let contents = Self::build_and_run(operands, emit);
        Self { evaluator: operands[0].evaluator.clone(), len, contents }
    }

    fn build_and_run<const COUNT: usize>(
        operands: [&Self; COUNT],
        emit: impl FnOnce(&mut VectorBuilder, [Vector<T>; COUNT]) -> Outcome<Vector<T>>,
    ) -> Outcome<Arc<Contents<T>>> {
        let evaluator = &operands[0].evaluator;
        let mut builder = evaluator.builder();
        let mut inputs = Vec::new();
        let mut take_in = |builder: &mut VectorBuilder, ciphertext: &DeviceCiphertext| {
            let state = state_of(evaluator.context(), &**ciphertext);
            let value_type = ValueType::Rlwe(DomainId::new(0), state);
            inputs.push(ciphertext.clone());
            builder.ir.input(PortPart { port: inputs.len() - 1, part: 0 }, value_type)
        };

        // Clones of one vector are one value, so that they share its bootstrap.
        let mut known = Vec::<(&Arc<Contents<T>>, Vector<T>)>::new();
        for operand in operands {
            let contents = operand.contents()?;
            evaluator.check_same(&operand.evaluator)?;
            let twin = known.iter().find(|(other, _)| Arc::ptr_eq(other, contents));
            let value = match twin {
                Some((_, twin)) => twin.value,
                None => take_in(&mut builder, &contents.ciphertext),
            };
            if let Some(bootstrapped) = contents.bootstrapped.get() {
                let bootstrapped = take_in(&mut builder, bootstrapped);
                builder.bootstrapped.insert(value, bootstrapped);
            }
            known.push((contents, Vector { value, len: operand.len, padding: contents.padding }));
        }
        let result = emit(&mut builder, std::array::from_fn(|index| known[index].1))?;
        T::check_range(builder.ir.state(result.value).range)?;

        builder.ir.output(PortPart { port: 0, part: 0 }, result.value)?;
        let mut caches = Vec::new();
        for (contents, vector) in known {
            if let Some(&bootstrapped) = builder.bootstrapped.get(&vector.value) {
                caches.push(&contents.bootstrapped);
                builder.ir.output(PortPart { port: caches.len(), part: 0 }, bootstrapped)?;
            }
        }
        let mut outputs = evaluator.run(&builder.ir, &inputs)?.into_iter();
        let ciphertext = outputs.next().expect("the result is the first output");
        // Two threads may both bootstrap a vector. That costs less than a lock held across their work.
        for (cache, bootstrapped) in zip(caches, outputs) {
            cache.get_or_init(|| bootstrapped);
        }
        Ok(Contents { ciphertext, padding: result.padding, bootstrapped: OnceLock::new() }.into())
    }
}

impl<T> fmt::Debug for FheVector<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("FheVector");
        fields.field("len", &self.len).field("evaluator", &self.evaluator);
        match &self.contents {
            Ok(contents) => fields
                .field("level", &contents.ciphertext.level())
                .field("range", &contents.ciphertext.range()),
            Err(error) => fields.field("error", error),
        };
        fields.finish()
    }
}
