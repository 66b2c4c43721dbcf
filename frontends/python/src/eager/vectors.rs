//! Encrypted vectors of reals or of integers.

use crate::errors::{Failure, Outcome};
use crate::files::{Source, roomy_loader, to_bytes};
use crate::fork::Held;
use crate::jobs::{lock, quick, run, run_unless_short};
use crate::keys::require_memory;
use crate::numbers::Numbers;
use crate::program::cost::choose;
use pozzolan::prelude::{
    self as library, Device, Element, EncryptedVector, FheVector, Loader, Matrix, RlweRange,
    RlweRequest, Sanitizing, Security, SharingBudget, VectorClientKey, VectorUse,
};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

/// Arithmetic on vectors of up to this length ends within a moment, unless it bootstraps.
const SHORT_LEN: usize = 1 << 16;

#[pyclass(frozen, module = "pozzolan._native")]
pub(crate) struct VectorKey(Held<Arc<VectorClientKey>>);

#[pyclass(frozen, module = "pozzolan._native")]
pub(crate) struct VectorEvaluator(Held<library::VectorEvaluator>);

#[pyclass(frozen, module = "pozzolan._native")]
pub(crate) struct Vector {
    state: Held<State>,
    /// Whether any operation may have to bootstrap.
    may_bootstrap: bool,
}

#[derive(Clone)]
enum State {
    HostReals(Arc<EncryptedVector<f64>>),
    HostIntegers(Arc<EncryptedVector<i64>>),
    Reals(FheVector<f64>),
    Integers(FheVector<i64>),
}

/// How many more decryptions of one key may be shown to others.
#[pyclass(frozen, module = "pozzolan._native")]
pub(crate) struct Budget(Arc<Mutex<SharingBudget>>);

/// The right side of an operation.
enum Operand {
    None,
    Vector(Held<State>),
    Clear(Numbers),
}

impl<'py> FromPyObject<'_, 'py> for Operand {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        Ok(match object.cast::<Vector>() {
            Ok(vector) => Self::Vector(vector.get().state.clone()),
            Err(_) if object.is_none() => Self::None,
            Err(_) => Self::Clear(object.extract()?),
        })
    }
}

fn range_of(ends: &Numbers) -> RlweRange {
    match ends {
        Numbers::Reals(ends) => (ends[0]..=ends[1]).into(),
        Numbers::Integers(ends) => (ends[0]..=ends[1]).into(),
    }
}

/// Returns every use that a key's parameters allow, or else only those on vectors of up to `length` values.
fn uses(key: &VectorClientKey, length: Option<usize>) -> Vec<VectorUse> {
    let length = length.unwrap_or(usize::MAX);
    let mut uses = vec![VectorUse::Multiply, VectorUse::Sum(length), VectorUse::Function];
    uses.extend(
        key.public_key()
            .parameters()
            .settings()
            .bootstrapping
            .map(|_| VectorUse::Bootstrap(length)),
    );
    uses
}

#[pymethods]
impl VectorKey {
    /// Makes a key for a scheme, from a depth and the bits of precision or the range of the integers.
    #[staticmethod]
    fn generate(
        py: Python<'_>,
        scheme: &str,
        depth: usize,
        bits: u32,
        range: (i64, i64),
        magnitude: f64,
        security: u32,
    ) -> PyResult<Self> {
        let requests = [
            ("ckks", RlweRequest::ckks(depth, bits).magnitude(magnitude)),
            ("bootstrapping", RlweRequest::bootstrapping(depth, bits)),
            ("bgv", RlweRequest::bgv(depth, range.0..=range.1)),
            ("bfv", RlweRequest::bfv(depth, range.0..=range.1)),
        ];
        let levels =
            [("128", Security::Bits128), ("192", Security::Bits192), ("256", Security::Bits256)];
        let request = choose("scheme", scheme, &requests)?.security(choose(
            "security",
            &security.to_string(),
            &levels,
        )?);
        run(py, "making a key", move |_| {
            Ok(Self(Arc::new(VectorClientKey::generate(&request.parameters()?)?).into()))
        })
    }

    #[staticmethod]
    fn load(py: Python<'_>, source: Source) -> PyResult<Self> {
        run(py, "loading", move |_| {
            Ok(Self(Arc::new(source.load::<VectorClientKey>(Loader::default())?).into()))
        })
    }

    fn save(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        quick(py, || Ok(self.0.save_secret(path)?))
    }

    fn fingerprint(&self) -> String {
        self.0.public_key().fingerprint().to_string()
    }

    fn is_real(&self) -> bool {
        self.0.public_key().parameters().settings().scheme.plaintext_modulus().is_none()
    }

    fn evaluation_key(&self, py: Python<'_>, length: Option<usize>) -> PyResult<Vec<u8>> {
        let key = self.0.clone();
        run(py, "making the evaluation key", move |job| {
            let plan = key.plan_evaluation_key(&uses(&key, length))?;
            require_memory("the evaluation key", 2 * plan.file_bytes())?;
            to_bytes(&plan.streamed(|done, total| job.advance(done as f64 / total as f64)))
        })
    }

    fn evaluator(&self, py: Python<'_>, device: String) -> PyResult<VectorEvaluator> {
        let key = self.0.clone();
        run(py, "making the evaluation key", move |job| {
            let device: Device = device.parse()?;
            let plan = key.plan_evaluation_key(&uses(&key, None))?;
            require_memory("the evaluation key", plan.memory_bytes())?;
            let made = plan.generate(|done, total| job.advance(done as f64 / total as f64))?;
            Ok(VectorEvaluator(device.vector_evaluator(&made)?.into()))
        })
    }

    fn encrypt(&self, py: Python<'_>, values: Numbers, ends: Numbers) -> PyResult<Vector> {
        let key = self.0.clone();
        let range = range_of(&ends);
        run_unless_short(py, values.len() <= SHORT_LEN, "encrypting", move || {
            let state = match values {
                Numbers::Reals(values) => {
                    key.encrypt(&values, range).map(|vector| State::HostReals(vector.into()))
                }
                Numbers::Integers(values) => {
                    key.encrypt(&values, range).map(|vector| State::HostIntegers(vector.into()))
                }
            };
            Ok(Vector { state: state.map_err(Failure::input)?.into(), may_bootstrap: false })
        })
    }

    /// Decrypts a vector. Reals are flooded if there is a budget, and are otherwise for the key's owner alone.
    fn decrypt(
        &self,
        py: Python<'_>,
        vector: &Vector,
        budget: Option<&Budget>,
    ) -> PyResult<Numbers> {
        let key = self.0.clone();
        let state = vector.state.clone();
        let budget = budget.map(|budget| budget.0.clone());
        run_unless_short(py, vector.len() <= SHORT_LEN, "decrypting", move || {
            Ok(match (state.on_host()?, budget) {
                (State::HostReals(reals), None) => {
                    Numbers::Reals(key.decrypt_private(&reals)?.to_vec())
                }
                (State::HostReals(reals), Some(budget)) => {
                    Numbers::Reals(key.decrypt_shareable(&reals, &mut lock(&budget))?.to_vec())
                }
                (State::HostIntegers(integers), _) => Numbers::Integers(key.decrypt(&integers)?),
                _ => unreachable!("the vector is on the host"),
            })
        })
    }
}

#[pymethods]
impl Budget {
    #[new]
    fn new(decryptions: u64) -> Self {
        Self(Mutex::new(SharingBudget::new(decryptions)).into())
    }

    fn left(&self, py: Python<'_>) -> PyResult<u64> {
        quick(py, || Ok(lock(&self.0).left()))
    }
}

#[pymethods]
impl VectorEvaluator {
    #[new]
    fn new(py: Python<'_>, key: PyBackedBytes, device: String) -> PyResult<Self> {
        run(py, "loading the evaluation key", move |_| {
            Ok(Self(
                device.parse::<Device>()?.read_vector_evaluator(&roomy_loader(), &key[..])?.into(),
            ))
        })
    }

    /// Returns a vector on this evaluator, from the host or from another evaluator of the same key.
    fn upload(&self, py: Python<'_>, vector: &Vector) -> PyResult<Vector> {
        let evaluator = self.0.clone();
        let state = vector.state.clone();
        run_unless_short(py, vector.len() <= SHORT_LEN, "loading", move || {
            let state = match state.on_host()? {
                State::HostReals(reals) => State::Reals(evaluator.upload(&reals)?),
                State::HostIntegers(integers) => State::Integers(evaluator.upload(&integers)?),
                _ => unreachable!("the vector is on the host"),
            };
            let may_bootstrap =
                evaluator.public_key().parameters().settings().bootstrapping.is_some();
            Ok(Vector { state: state.into(), may_bootstrap })
        })
    }
}

/// Applies an operation that both kinds of vector have.
fn arithmetic<T: Element>(
    name: &str,
    vector: &FheVector<T>,
    other: Option<&FheVector<T>>,
    clear: &[T],
    size: usize,
) -> Outcome<FheVector<T>> {
    Ok(match (name, other) {
        ("add", Some(other)) => vector + other,
        ("add", None) => vector + clear,
        ("subtract", Some(other)) => vector - other,
        ("subtract", None) => vector - clear,
        ("multiply", Some(other)) => vector * other,
        ("multiply", None) => vector * clear,
        ("negate", _) => -vector,
        ("sum", _) => vector.sum(),
        ("rotate_left", _) => vector.rotate_left(size),
        ("matrix", _) => &Matrix::new(size, clear.len() / size.max(1), clear.into())? * vector,
        _ => {
            return Err(Failure::new(
                "OperationError",
                format!("only a vector of reals has {name}"),
            ));
        }
    })
}

/// Applies an operation on reals. A function's error and any gap are in `clear`.
fn function(
    name: &str,
    vector: &FheVector<f64>,
    other: Option<&FheVector<f64>>,
    clear: &[f64],
    size: usize,
) -> Outcome<FheVector<f64>> {
    Ok(match (name, other, clear) {
        ("bootstrap", ..) => vector.refresh(),
        ("polynomial", _, coefficients) => vector.polynomial(coefficients),
        ("sigmoid", _, &[error]) => vector.sigmoid(error),
        ("tanh", _, &[error]) => vector.tanh(error),
        ("gelu", _, &[error]) => vector.gelu(error),
        ("exp", _, &[error]) => vector.exp(error),
        ("log", _, &[error]) => vector.ln(error),
        ("sqrt", _, &[error]) => vector.sqrt(error),
        ("reciprocal", _, &[error]) => vector.recip(error),
        ("abs", _, &[error]) => vector.abs(error),
        ("relu", _, &[error]) => vector.relu(error),
        ("max", _, &[error]) => vector.maximum(error),
        ("min", _, &[error]) => vector.minimum(error),
        ("sign", _, &[gap, error]) => vector.sign(gap, error),
        ("is_positive", _, &[gap, error]) => vector.gt(0.0, gap, error),
        _ => arithmetic(name, vector, other, clear, size)?,
    })
}

impl State {
    fn len(&self) -> usize {
        match self {
            Self::HostReals(vector) => vector.len(),
            Self::HostIntegers(vector) => vector.len(),
            Self::Reals(vector) => vector.len(),
            Self::Integers(vector) => vector.len(),
        }
    }

    fn on_host(&self) -> Outcome<Self> {
        Ok(match self {
            Self::Reals(vector) => Self::HostReals(vector.download()?.into()),
            Self::Integers(vector) => Self::HostIntegers(vector.download()?.into()),
            host => host.clone(),
        })
    }

    fn apply(&self, name: &str, operand: &Operand, size: usize) -> Outcome<Self> {
        let other = if let Operand::Vector(other) = operand { Some(&**other) } else { None };
        let clear = if let Operand::Clear(clear) = operand { Some(clear) } else { None };
        let result = match (self, other, clear) {
            (Self::Reals(vector), _, Some(ends)) if name == "assume_range" => {
                Self::Reals(vector.assume_range(range_of(ends)))
            }
            (Self::Integers(vector), _, Some(ends)) if name == "assume_range" => {
                Self::Integers(vector.assume_range(range_of(ends)))
            }
            (Self::Reals(vector), Some(Self::Reals(other)), _) => {
                Self::Reals(function(name, vector, Some(other), &[], size)?)
            }
            (Self::Reals(vector), _, Some(Numbers::Reals(clear))) => {
                Self::Reals(function(name, vector, None, clear, size)?)
            }
            (Self::Reals(vector), None, None) => {
                Self::Reals(function(name, vector, None, &[], size)?)
            }
            (Self::Integers(vector), Some(Self::Integers(other)), _) => {
                Self::Integers(arithmetic(name, vector, Some(other), &[], size)?)
            }
            (Self::Integers(vector), _, Some(Numbers::Integers(clear))) => {
                Self::Integers(arithmetic(name, vector, None, clear, size)?)
            }
            (Self::Integers(vector), None, None) => {
                Self::Integers(arithmetic(name, vector, None, &[], size)?)
            }
            _ => {
                return Err(Failure::new(
                    "OperationError",
                    format!("a vector of integers has no {name} with reals"),
                ));
            }
        };
        match &result {
            Self::Reals(vector) => vector.check()?,
            Self::Integers(vector) => vector.check()?,
            _ => {}
        }
        Ok(result)
    }
}

#[pymethods]
impl Vector {
    #[new]
    fn new(py: Python<'_>, source: Source) -> PyResult<Self> {
        run(py, "loading", move |_| {
            let reals = source
                .load::<EncryptedVector<f64>>(Loader::default())
                .map(|vector| State::HostReals(vector.into()));
            let state = reals.or_else(|first| {
                let integers =
                    source.load::<EncryptedVector<i64>>(Loader::default()).map_err(|_| first)?;
                Ok::<_, Failure>(State::HostIntegers(integers.into()))
            })?;
            Ok(Self { state: state.into(), may_bootstrap: false })
        })
    }

    fn to_bytes(&self, py: Python<'_>) -> PyResult<Vec<u8>> {
        let state = self.state.clone();
        run_unless_short(py, self.len() <= SHORT_LEN, "saving", move || match state.on_host()? {
            State::HostReals(reals) => to_bytes(&*reals),
            State::HostIntegers(integers) => to_bytes(&*integers),
            _ => unreachable!("the vector is on the host"),
        })
    }

    fn len(&self) -> usize {
        self.state.len()
    }

    fn is_real(&self) -> bool {
        matches!(*self.state, State::HostReals(_) | State::Reals(_))
    }

    /// Returns the levels that are left, the ends of the range and the bound on the error, of a vector on an evaluator.
    fn bounds(&self) -> Outcome<(usize, Option<Numbers>, f64)> {
        let (level, range, error) = match &*self.state {
            State::Reals(vector) => (vector.level()?, vector.range()?, vector.error_bound()?),
            State::Integers(vector) => (vector.level()?, vector.range()?, vector.error_bound()?),
            _ => return Err(Failure::new("InternalError", "the vector is on the host")),
        };
        let ends = match range {
            RlweRange::Real { min, max } => Some(Numbers::Reals(vec![min, max])),
            RlweRange::Integer { min, max } => Some(Numbers::Integers(vec![min, max])),
            _ => None,
        };
        Ok((level, ends, error))
    }

    /// Applies an operation to a vector on an evaluator. `size` is a rotation's steps, or a matrix's rows.
    fn apply(&self, py: Python<'_>, name: &str, operand: Operand, size: usize) -> PyResult<Self> {
        let Self { state, may_bootstrap } = self;
        let longest = match &operand {
            Operand::None => 0,
            Operand::Vector(other) => other.len(),
            Operand::Clear(clear) => clear.len(),
        };
        let is_sum = matches!(name, "add" | "subtract" | "negate");
        let is_cheap =
            is_sum || !may_bootstrap && matches!(name, "multiply" | "rotate_left" | "sum");
        let state = if is_cheap && self.len().max(longest) <= SHORT_LEN {
            quick(py, || state.apply(name, &operand, size))?
        } else {
            let state = state.clone();
            let name = name.to_owned();
            run(py, "computing", move |_| state.apply(&name, &operand, size))?
        };
        Ok(Self { state: state.into(), may_bootstrap: *may_bootstrap })
    }

    /// Returns the vector in its smallest form. With the ends of a range and an error, it also floods the noise.
    fn release(&self, py: Python<'_>, flood: Option<(Numbers, f64)>) -> PyResult<Self> {
        let state = self.state.clone();
        let sanitizing = flood.map(|(ends, error)| Sanitizing::new(range_of(&ends)).error(error));
        run(py, "computing", move |_| {
            let state = match &*state {
                State::Reals(vector) => State::HostReals(
                    sanitizing.map_or_else(|| vector.shrink(), |it| vector.sanitize(it))?.into(),
                ),
                State::Integers(vector) => State::HostIntegers(
                    sanitizing.map_or_else(|| vector.shrink(), |it| vector.sanitize(it))?.into(),
                ),
                host => host.clone(),
            };
            Ok(Self { state: state.into(), may_bootstrap: false })
        })
    }
}
