//! Hides a backend's types behind one object.

use super::*;
use crate::error::OrEngineError;
use crate::pool::Engines;
use backend_default::{RlweArithmetic, RlweBackend};
use std::any::Any;

/// A batch of ciphertexts, of the backend's own type.
pub(super) type Handle = Arc<dyn Resident>;

pub(super) trait Resident: RlweValue + Any + Send + Sync {}

impl<T: RlweValue + Any + Send + Sync> Resident for T {}

/// The right operand of [`Backend::apply`].
pub(super) enum Right<'a> {
    Encrypted(&'a Handle),
    Plaintext(RlwePlaintext),
    Scalar(Scalar),
}

/// Each method is an engine's, or a few of them.
pub(super) trait Backend: Send + Sync {
    fn upload(&self, input: &RlweCiphertext) -> Outcome<Handle>;
    fn download(&self, input: &Handle) -> Outcome<RlweCiphertext>;
    /// A product of two ciphertexts is relinearized and rescaled, and no other is.
    fn apply(&self, left: &Handle, operation: Operation, right: Right) -> Outcome<Handle>;
    fn sum_products(&self, pairs: &[(&Handle, RlwePlaintext)]) -> Outcome<Handle>;
    fn sum_items(&self, input: &Handle) -> Outcome<Handle>;
    fn negate(&self, input: &Handle) -> Outcome<Handle>;
    fn rescale(&self, input: &Handle) -> Outcome<Handle>;
    fn lower(&self, input: &Handle, level: usize) -> Outcome<Handle>;
    fn rotate_left(&self, input: &Handle, steps: &[usize]) -> Outcome<Vec<Handle>>;
    fn swap_rows(&self, input: &Handle) -> Outcome<Handle>;
    fn assume(&self, input: &Handle, range: RlweRange) -> Outcome<Handle>;
    fn select(&self, input: &Handle, index: usize) -> Outcome<Handle>;
}

/// An evaluation key, prepared for one backend.
pub(super) struct Prepared<E: RlweBackend> {
    key: E::Key,
    engines: Engines<E>,
}

impl<E: RlweBackend> Prepared<E> {
    pub(super) fn new(mut engine: E, key: &RlweEvaluationKey) -> Outcome<Self> {
        Ok(Self {
            key: engine.convert_rlwe_evaluation_key(key).or_engine_error()?,
            engines: Engines::new(engine),
        })
    }

    fn own(handle: &Handle) -> &E::Ciphertext {
        (&**handle as &dyn Any).downcast_ref().expect("vectors never mix evaluators")
    }

    fn run(
        &self,
        input: &Handle,
        work: impl FnOnce(&mut E, &E::Ciphertext) -> Outcome<E::Ciphertext>,
    ) -> Outcome<Handle> {
        Ok(Arc::new(self.engines.with(|engine| work(engine, Self::own(input)))?))
    }
}

fn arithmetic<C: RlweCiphertextEntity, O>(
    engine: &mut impl RlweArithmetic<C, O>,
    left: &C,
    operation: Operation,
    right: &O,
) -> Outcome<C> {
    match operation {
        Operation::Add => engine.add_rlwe_ciphertext(left, right).or_refusal(),
        Operation::Subtract => engine.subtract_rlwe_ciphertext(left, right).or_refusal(),
        _ => engine.multiply_rlwe_ciphertext(left, right).or_refusal(),
    }
}

impl<E: RlweBackend> Backend for Prepared<E> {
    fn upload(&self, input: &RlweCiphertext) -> Outcome<Handle> {
        let output: E::Ciphertext =
            self.engines.with(|engine| engine.convert_rlwe_ciphertext(input).or_engine_error())?;
        Ok(Arc::new(output))
    }

    fn download(&self, input: &Handle) -> Outcome<RlweCiphertext> {
        self.engines
            .with(|engine| engine.convert_rlwe_ciphertext(Self::own(input)).or_engine_error())
    }

    fn apply(&self, left: &Handle, operation: Operation, right: Right) -> Outcome<Handle> {
        self.run(left, |engine, left| match right {
            Right::Encrypted(right) if operation == Operation::Multiply => engine
                .fully_multiply_rlwe_ciphertexts(left, Self::own(right), &self.key)
                .or_refusal(),
            Right::Encrypted(right) => arithmetic(engine, left, operation, Self::own(right)),
            Right::Plaintext(right) => {
                let right: E::Plaintext =
                    engine.convert_rlwe_plaintext(&right).or_engine_error()?;
                arithmetic(engine, left, operation, &right)
            }
            Right::Scalar(Scalar::Real(right)) => arithmetic(engine, left, operation, &right),
            Right::Scalar(Scalar::Integer(right)) => arithmetic(engine, left, operation, &right),
        })
    }

    fn sum_products(&self, pairs: &[(&Handle, RlwePlaintext)]) -> Outcome<Handle> {
        self.run(pairs[0].0, |engine, _| {
            let factors = pairs.iter().map(|(_, factor)| engine.convert_rlwe_plaintext(factor));
            let factors: Vec<E::Plaintext> = factors.collect::<Result<_, _>>().or_engine_error()?;
            engine
                .sum_rlwe_products(&Vec::from_iter(
                    pairs.iter().map(|(left, _)| Self::own(left)).zip(&factors),
                ))
                .or_refusal()
        })
    }

    fn sum_items(&self, input: &Handle) -> Outcome<Handle> {
        self.run(input, |engine, input| {
            let items =
                (0..input.count()).map(|index| engine.select_rlwe_ciphertexts(input, &[index]));
            let items: Vec<_> = items.collect::<Result<_, _>>().or_refusal()?;
            engine
                .sum_rlwe_products(&Vec::from_iter(items.iter().map(|item| (item, &1_i64))))
                .or_refusal()
        })
    }

    fn negate(&self, input: &Handle) -> Outcome<Handle> {
        self.run(input, |engine, input| engine.negate_rlwe_ciphertext(input).or_refusal())
    }

    fn rescale(&self, input: &Handle) -> Outcome<Handle> {
        self.run(input, |engine, input| engine.rescale_rlwe_ciphertext(input).or_refusal())
    }

    fn lower(&self, input: &Handle, level: usize) -> Outcome<Handle> {
        self.run(input, |engine, input| engine.switch_rlwe_modulus(input, level).or_refusal())
    }

    fn rotate_left(&self, input: &Handle, steps: &[usize]) -> Outcome<Vec<Handle>> {
        let rotate = |engine: &mut E| {
            engine.rotate_left_many_rlwe_ciphertext(Self::own(input), steps, &self.key).or_refusal()
        };
        Ok(self
            .engines
            .with(rotate)?
            .into_iter()
            .map(|output| Arc::new(output) as Handle)
            .collect())
    }

    fn swap_rows(&self, input: &Handle) -> Outcome<Handle> {
        self.run(input, |engine, input| {
            engine.swap_rows_rlwe_ciphertext(input, &self.key).or_refusal()
        })
    }

    fn assume(&self, input: &Handle, range: RlweRange) -> Outcome<Handle> {
        self.run(input, |engine, input| engine.assume_rlwe_range(input, range).or_refusal())
    }

    fn select(&self, input: &Handle, index: usize) -> Outcome<Handle> {
        self.run(input, |engine, input| {
            engine.select_rlwe_ciphertexts(input, &[index]).or_refusal()
        })
    }
}
