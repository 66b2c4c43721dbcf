//! Encrypted vectors of reals or of integers.

use crate::errors::{Failure, Outcome};
use crate::files::{Source, to_bytes};
use crate::fork::Held;
use crate::jobs::{quick, run, run_unless_short};
use crate::numbers::Numbers;
use pozzolan::prelude::{
    Element, EncryptedVector, FheVector, Loader, Matrix, RlweRange, Sanitizing,
};
use pyo3::prelude::*;
use std::sync::Arc;

/// Arithmetic on vectors of up to this length ends within a moment, unless it bootstraps.
pub(super) const SHORT_LEN: usize = 1 << 16;

#[pyclass(frozen, module = "pozzolan._native")]
pub(crate) struct Vector {
    pub(super) state: Held<State>,
    /// Whether any operation may have to bootstrap.
    pub(super) may_bootstrap: bool,
}

#[derive(Clone)]
pub(super) enum State {
    HostReals(Arc<EncryptedVector<f64>>),
    HostIntegers(Arc<EncryptedVector<i64>>),
    Reals(FheVector<f64>),
    Integers(FheVector<i64>),
}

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

pub(super) fn range_of(ends: &Numbers) -> RlweRange {
    match ends {
        Numbers::Reals(ends) => (ends[0]..=ends[1]).into(),
        Numbers::Integers(ends) => (ends[0]..=ends[1]).into(),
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
        ("refresh", ..) => vector.refresh(),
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

    pub(super) fn on_host(&self) -> Outcome<Self> {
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

    pub(super) fn len(&self) -> usize {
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
