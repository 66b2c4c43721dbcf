//! Hides a backend's types behind one object.

use super::*;
use crate::error::OrEngineError;
use crate::pool::Engines;
use backend_default::rlwe::Replay;
use backend_default::{RlweArithmetic, RlweBackend};
use std::any::Any;

/// A batch of ciphertexts, of the backend's own type.
pub type Handle = Arc<dyn Resident>;
/// A batch of plaintexts, likewise.
pub type Factor = Box<dyn Any + Send + Sync>;

/// What a handle holds.
pub trait Resident: RlweValue + Any + Send + Sync {}

impl<T: RlweValue + Any + Send + Sync> Resident for T {}

/// The right operand of [`Backend::apply`].
#[allow(missing_docs)]
pub enum Right<'a> {
    Encrypted(&'a Handle),
    Factor(&'a Factor),
    Scalar(Scalar),
}

/// The values of some plaintexts.
#[allow(missing_docs)]
pub enum Slots {
    Real(Vec<f64>),
    Complex(Vec<Complex64>),
    Integer(Vec<i64>),
}

impl Slots {
    /// Their plaintexts.
    pub fn encode(&self, context: &Arc<Context>, encoding: RlweEncoding) -> Outcome<RlwePlaintext> {
        let (mut host, parameters) = (host()?, context.parameters());
        match self {
            Self::Real(values) => host.encode_rlwe_plaintext(&parameters, values, encoding),
            Self::Complex(values) => host.encode_rlwe_plaintext(&parameters, values, encoding),
            Self::Integer(values) => host.encode_rlwe_plaintext(&parameters, values, encoding),
        }
        .or_refusal()
    }
}

/// Gives `$each` the engines that make one ciphertext from one: our name, theirs, and any key.
#[doc(hidden)]
#[macro_export]
macro_rules! with_unary_engines {
    ($each:ident) => {
        $each! {
            negate() = negate_rlwe_ciphertext;
            times_i() = multiply_rlwe_ciphertext_by_i;
            rescale() = rescale_rlwe_ciphertext;
            lower(level: usize) = switch_rlwe_modulus;
            drop_levels(level: usize) = drop_rlwe_levels;
            assume(range: RlweRange) = assume_rlwe_range;
            assume_error(error: f64) = assume_rlwe_error;
            reinterpret(scale: RlweScale) = reinterpret_rlwe_scale;
            select(indices: &[usize]) = select_rlwe_ciphertexts;
            relinearize() = relinearize_rlwe_ciphertext, key;
            finish() = finish_rlwe_product, key;
            rotate(steps: usize) = rotate_left_rlwe_ciphertext, key;
            conjugate() = conjugate_rlwe_ciphertext, key;
            swap_rows() = swap_rows_rlwe_ciphertext, key;
            raise() = raise_rlwe_modulus, key;
        }
    };
}

macro_rules! declare {
    ($($name:ident($($arg:ident: $type:ty),*) = $method:ident $(, $key:ident)?;)*) => {$(
        fn $name(&self, input: &Handle $(, $arg: $type)*) -> Outcome<Handle>;
    )*};
}

macro_rules! define {
    ($($name:ident($($arg:ident: $type:ty),*) = $method:ident $(, $key:ident)?;)*) => {$(
        fn $name(&self, input: &Handle $(, $arg: $type)*) -> Outcome<Handle> {
            self.run(|engine| engine.$method(Self::own(input) $(, $arg)* $(, &self.$key)?).or_refusal())
        }
    )*};
}

/// Each method is an engine's, or a few of them.
#[allow(missing_docs)]
pub trait Backend: Send + Sync {
    with_unary_engines!(declare);
    fn upload(&self, input: &RlweCiphertext) -> Outcome<Handle>;
    fn download(&self, input: &Handle) -> Outcome<RlweCiphertext>;
    fn prepare(&self, input: &RlwePlaintext) -> Outcome<Factor>;
    fn synchronize(&self) -> Outcome<()>;
    /// A product of two ciphertexts is relinearized and rescaled, and no other is.
    fn apply(&self, left: &Handle, operation: Operation, right: Right) -> Outcome<Handle>;
    /// A product that is neither.
    fn tensor(&self, left: &Handle, right: &Handle) -> Outcome<Handle>;
    fn sum_products(&self, pairs: &[(&Handle, &Factor)]) -> Outcome<Handle>;
    fn sum_multiples(&self, pairs: &[(Handle, f64)]) -> Outcome<Handle>;
    fn sum_wholes(&self, pairs: &[(Handle, i64)]) -> Outcome<Handle>;
    fn concatenate(&self, inputs: &[Handle]) -> Outcome<Handle>;
    fn rotate_many(&self, input: &Handle, steps: &[usize]) -> Outcome<Vec<Handle>>;

    /// In a dry run, what the secret key would encrypt.
    fn blank(&self, _: RlweEncoding, _: usize) -> Outcome<Handle> {
        unreachable!("a real run has its inputs")
    }

    /// Starts to record its calls, if it can. They must come one at a time.
    fn begin_capture(&self) -> Outcome<bool> {
        Ok(false)
    }

    fn end_capture(&self) -> Outcome<Option<Box<dyn Replay>>> {
        Ok(None)
    }

    /// The plaintexts of so many values, which a dry backend never asks for.
    fn encode(
        &self,
        context: &Arc<Context>,
        (_, encoding): (usize, RlweEncoding),
        values: &mut dyn FnMut() -> Slots,
    ) -> Outcome<Factor> {
        self.prepare(&values().encode(context, encoding)?)
    }
}

#[allow(missing_docs)]
impl dyn Backend + '_ {
    pub fn add(&self, left: &Handle, right: &Handle) -> Outcome<Handle> {
        self.apply(left, Operation::Add, Right::Encrypted(right))
    }

    pub fn subtract(&self, left: &Handle, right: &Handle) -> Outcome<Handle> {
        self.apply(left, Operation::Subtract, Right::Encrypted(right))
    }

    pub fn sum_items(&self, input: &Handle) -> Outcome<Handle> {
        let items = (0..input.count()).map(|item| Ok((self.select(input, &[item])?, 1)));
        self.sum_wholes(&items.collect::<Outcome<Vec<_>>>()?)
    }

    /// Adds its rotation by each step in turn.
    pub fn folded(
        &self,
        handle: Handle,
        mut steps: impl Iterator<Item = usize>,
    ) -> Outcome<Handle> {
        steps.try_fold(handle, |sum, step| self.add(&sum, &self.rotate(&sum, step)?))
    }

    /// The sum of whichever are there.
    pub fn plus(&self, left: Option<Handle>, right: Option<Handle>) -> Outcome<Option<Handle>> {
        let (Some(a), Some(b)) = (&left, &right) else { return Ok(left.or(right)) };
        self.add(a, b).map(Some)
    }

    pub fn shift(&self, input: &Handle, by: f64) -> Outcome<Handle> {
        if by == 0.0 {
            return Ok(input.clone());
        }
        self.apply(input, Operation::Add, Right::Scalar(Scalar::Real(by)))
    }

    pub fn times(&self, input: &Handle, whole: i64) -> Outcome<Handle> {
        if whole == 1 {
            return Ok(input.clone());
        }
        self.apply(input, Operation::Multiply, Right::Scalar(Scalar::Integer(whole)))
    }

    /// Takes whatever a CKKS value holds, noise and all, to be exact and to lie in a disc.
    pub fn as_exact(&self, input: &Handle, radius: f64) -> Outcome<Handle> {
        self.assume(&self.assume_error(input, 0.0)?, RlweRange::Complex { radius })
    }

    /// The sum of each term rotated by `step` times its index, by Horner's rule, which takes one key.
    pub fn giant_steps(
        &self,
        mut terms: impl DoubleEndedIterator<Item = Outcome<Option<Handle>>>,
        step: usize,
    ) -> Outcome<Option<Handle>> {
        terms.try_rfold(None, |later: Option<Handle>, term| {
            self.plus(later.map(|later| self.rotate(&later, step)).transpose()?, term?)
        })
    }
}

/// The parts of an evaluation key, as they reach one backend.
pub(super) struct Uploads<E: RlweBackend> {
    engine: E,
    parts: Vec<E::Key>,
}

impl<E: RlweBackend> Uploads<E> {
    pub(super) fn new(engine: E) -> Self {
        Self { engine, parts: Vec::new() }
    }

    pub(super) fn push(&mut self, part: &RlweEvaluationKey) -> Outcome<()> {
        self.parts.push(self.engine.convert_rlwe_evaluation_key(part).or_engine_error()?);
        Ok(())
    }

    /// The backend, and its key's uses.
    pub(super) fn finish(mut self) -> Outcome<(Box<dyn Backend>, Vec<RlweKeyUse>)> {
        let key =
            self.engine.merge_rlwe_evaluation_keys(&Vec::from_iter(&self.parts)).or_refusal()?;
        let uses = key.uses();
        Ok((Box::new(Prepared { key, engines: Engines::new(self.engine).into() }), uses))
    }
}

/// An evaluation key, prepared for one backend.
struct Prepared<E: RlweBackend> {
    key: E::Key,
    engines: Arc<Engines<E>>,
}

/// A backend whose keys come and go.
#[allow(missing_docs)]
pub trait Tier: Backend {
    fn prepare_key(&self, key: &RlweEvaluationKey) -> Outcome<Factor>;
    /// The same engines, with some prepared keys.
    fn with_keys(&self, keys: &[&Factor]) -> Outcome<Box<dyn Backend>>;
    fn download_plaintext(&self, input: &Factor) -> Outcome<RlwePlaintext>;
}

/// One that starts from a key with no use.
pub fn tier<E: RlweBackend>(mut engine: E, empty: &RlweEvaluationKey) -> Outcome<Arc<dyn Tier>> {
    let key = engine.convert_rlwe_evaluation_key(empty).or_engine_error()?;
    Ok(Arc::new(Prepared { key, engines: Engines::new(engine).into() }))
}

impl<E: RlweBackend> Tier for Prepared<E> {
    fn prepare_key(&self, key: &RlweEvaluationKey) -> Outcome<Factor> {
        let key: E::Key = self
            .engines
            .with(|engine| engine.convert_rlwe_evaluation_key(key).or_engine_error())?;
        Ok(Box::new(key))
    }

    fn with_keys(&self, keys: &[&Factor]) -> Outcome<Box<dyn Backend>> {
        let own = keys.iter().map(|key| key.downcast_ref().expect("it came from `prepare_key`"));
        let all = Vec::from_iter([&self.key].into_iter().chain(own));
        let key =
            self.engines.with(|engine| engine.merge_rlwe_evaluation_keys(&all).or_refusal())?;
        Ok(Box::new(Self { key, engines: self.engines.clone() }))
    }

    fn download_plaintext(&self, input: &Factor) -> Outcome<RlwePlaintext> {
        self.engines
            .with(|engine| engine.convert_rlwe_plaintext(Self::own_factor(input)).or_engine_error())
    }
}

impl<E: RlweBackend> Prepared<E> {
    fn own(handle: &Handle) -> &E::Ciphertext {
        (&**handle as &dyn Any).downcast_ref().expect("vectors never mix evaluators")
    }

    fn own_factor(factor: &Factor) -> &E::Plaintext {
        factor.downcast_ref().expect("it came from `prepare`")
    }

    fn run(&self, work: impl FnOnce(&mut E) -> Outcome<E::Ciphertext>) -> Outcome<Handle> {
        Ok(Arc::new(self.engines.with(work)?))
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
    with_unary_engines!(define);

    fn upload(&self, input: &RlweCiphertext) -> Outcome<Handle> {
        self.run(|engine| engine.convert_rlwe_ciphertext(input).or_engine_error())
    }

    fn download(&self, input: &Handle) -> Outcome<RlweCiphertext> {
        self.engines
            .with(|engine| engine.convert_rlwe_ciphertext(Self::own(input)).or_engine_error())
    }

    fn prepare(&self, input: &RlwePlaintext) -> Outcome<Factor> {
        let output: E::Plaintext =
            self.engines.with(|engine| engine.convert_rlwe_plaintext(input).or_engine_error())?;
        Ok(Box::new(output))
    }

    fn synchronize(&self) -> Outcome<()> {
        self.engines.synchronize()
    }

    /// Calls that come one at a time all get the same engine.
    fn begin_capture(&self) -> Outcome<bool> {
        self.engines.with(|engine| Ok(engine.begin_capture()))
    }

    fn end_capture(&self) -> Outcome<Option<Box<dyn Replay>>> {
        self.engines.with(|engine| engine.end_capture().or_engine_error())
    }

    fn apply(&self, left: &Handle, operation: Operation, right: Right) -> Outcome<Handle> {
        let left = Self::own(left);
        self.run(|engine| match right {
            Right::Encrypted(right) if operation == Operation::Multiply => engine
                .fully_multiply_rlwe_ciphertexts(left, Self::own(right), &self.key)
                .or_refusal(),
            Right::Encrypted(right) => arithmetic(engine, left, operation, Self::own(right)),
            Right::Factor(right) => arithmetic(engine, left, operation, Self::own_factor(right)),
            Right::Scalar(Scalar::Real(right)) => arithmetic(engine, left, operation, &right),
            Right::Scalar(Scalar::Integer(right)) => arithmetic(engine, left, operation, &right),
        })
    }

    fn tensor(&self, left: &Handle, right: &Handle) -> Outcome<Handle> {
        self.run(|engine| {
            arithmetic(engine, Self::own(left), Operation::Multiply, Self::own(right))
        })
    }

    fn sum_products(&self, pairs: &[(&Handle, &Factor)]) -> Outcome<Handle> {
        let pairs = pairs.iter().map(|(left, right)| (Self::own(left), Self::own_factor(right)));
        self.run(|engine| engine.sum_rlwe_products(&Vec::from_iter(pairs)).or_refusal())
    }

    fn sum_multiples(&self, pairs: &[(Handle, f64)]) -> Outcome<Handle> {
        let pairs = pairs.iter().map(|(left, right)| (Self::own(left), right));
        self.run(|engine| engine.sum_rlwe_products(&Vec::from_iter(pairs)).or_refusal())
    }

    fn sum_wholes(&self, pairs: &[(Handle, i64)]) -> Outcome<Handle> {
        let pairs = pairs.iter().map(|(left, right)| (Self::own(left), right));
        self.run(|engine| engine.sum_rlwe_products(&Vec::from_iter(pairs)).or_refusal())
    }

    fn concatenate(&self, inputs: &[Handle]) -> Outcome<Handle> {
        self.run(|engine| {
            engine
                .concatenate_rlwe_ciphertexts(&Vec::from_iter(inputs.iter().map(Self::own)))
                .or_refusal()
        })
    }

    fn rotate_many(&self, input: &Handle, steps: &[usize]) -> Outcome<Vec<Handle>> {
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
}
