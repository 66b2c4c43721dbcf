//! Tensors of reals or of integers, each operation traced at the line of Python that wrote it.

use crate::errors::{Failure, Outcome};
use crate::fork::Busy;
use crate::jobs::quick;
use crate::numbers::Numbers;
use pozzolan::prelude::{self as library, Number, Origin};
use pyo3::prelude::*;
use std::iter::zip;

/// A file and a line of the user's code.
pub(super) type Place = (String, u32);

#[derive(Clone)]
pub(super) enum Typed {
    Real(library::Tensor<f64>),
    Integer(library::Tensor<i64>),
}

#[pyclass(frozen, from_py_object, module = "pozzolan._native")]
#[derive(Clone)]
pub(crate) struct Tensor(pub(super) Typed);

/// One operation, by its name, with its sizes or axes and its reals.
struct Call<'a> {
    name: &'a str,
    sizes: &'a [usize],
    reals: &'a [f64],
}

/// Traces something at a place, and refuses the result if it holds an error.
pub(super) fn trace(
    py: Python<'_>,
    (file, line): Place,
    make: impl FnOnce() -> Outcome<Typed> + Send,
) -> PyResult<Tensor> {
    quick(py, || {
        let tensor = Origin::within(&file, line, make)?;
        match &tensor {
            Typed::Real(tensor) => tensor.check()?,
            Typed::Integer(tensor) => tensor.check()?,
        }
        Ok(Tensor(tensor))
    })
}

/// Returns the refusal of an operation that its operands' types lack.
pub(super) fn undefined(name: &str) -> Failure {
    Failure::new("PlanError", format!("these operands have no operation {name}"))
}

fn declare<T: Number>(
    name: &str,
    shape: &[usize],
    [lows, highs]: [&[T]; 2],
    is_encrypted: bool,
) -> library::Tensor<T> {
    let ranges = Vec::from_iter(zip(lows, highs).map(|(&low, &high)| low..=high));
    match is_encrypted {
        true => library::Tensor::encrypted_in(name, shape, &ranges),
        false => library::Tensor::clear(name, shape, ranges[0].clone()),
    }
}

impl Call<'_> {
    /// Applies an operation that both types have.
    fn on_numbers<T: Number>(&self, operands: &[library::Tensor<T>]) -> Option<library::Tensor<T>> {
        Some(match (self.name, operands, self.sizes) {
            ("add", [left, right], _) => left + right,
            ("subtract", [left, right], _) => left - right,
            ("multiply", [left, right], _) => left * right,
            ("matmul", [left, right], _) => left.matmul(right),
            ("max", [left, right], _) => left.max(right),
            ("min", [left, right], _) => left.min(right),
            ("negate", [tensor], _) => -tensor,
            ("abs", [tensor], _) => tensor.abs(),
            ("select", [flag, yes, no], _) => flag.select(yes, no),
            ("sum", [tensor], &[axis]) => tensor.sum(axis),
            ("cumulative_sum", [tensor], &[axis]) => tensor.cumulative_sum(axis),
            ("maximum", [tensor], &[axis]) => tensor.maximum(axis),
            ("minimum", [tensor], &[axis]) => tensor.minimum(axis),
            ("sort", [tensor], &[axis]) => tensor.sort(axis),
            ("median", [tensor], &[axis]) => tensor.median(axis),
            ("nth", [tensor], &[axis, rank]) => tensor.nth(axis, rank),
            ("reshape", [tensor], shape) => tensor.reshape(shape),
            ("take", [tensor], [axis, positions @ ..]) => tensor.take(*axis, positions),
            ("concatenate", parts, &[axis]) => library::Tensor::concatenate(parts, axis),
            ("conv2d", [image, kernel], &[down, across, top, left]) => {
                image.conv2d(kernel, [down, across], [top, left])
            }
            ("sum_pool", [image], &[height, width, down, across]) => {
                image.sum_pool([height, width], [down, across])
            }
            ("max_pool", [image], &[height, width, down, across]) => {
                image.max_pool([height, width], [down, across])
            }
            _ => return None,
        })
    }

    fn on_reals(&self, operands: &[library::Tensor<f64>]) -> Option<library::Tensor<f64>> {
        Some(match (self.name, operands, self.reals) {
            ("divide", [left, right], _) => left / right,
            ("greater", [left, right], &[gap]) => left.gt(right, gap),
            ("argmax", [tensor], &[gap]) => tensor.argmax(self.sizes[0], gap),
            ("assume_range", [tensor], &[low, high]) => tensor.assume_range(low..=high),
            ("sigmoid", [tensor], _) => tensor.sigmoid(),
            ("tanh", [tensor], _) => tensor.tanh(),
            ("gelu", [tensor], _) => tensor.gelu(),
            ("exp", [tensor], _) => tensor.exp(),
            ("log", [tensor], _) => tensor.ln(),
            ("sqrt", [tensor], _) => tensor.sqrt(),
            ("reciprocal", [tensor], _) => tensor.recip(),
            _ => return self.on_numbers(operands),
        })
    }

    fn on_integers(&self, operands: &[library::Tensor<i64>]) -> Option<Typed> {
        Some(Typed::Integer(match (self.name, operands) {
            ("to_real", [tensor]) => return Some(Typed::Real(tensor.cast())),
            ("greater", [left, right]) => left.gt(right),
            ("equal", [left, right]) => left.eq(right),
            ("is_in", [tensor, members]) => tensor.is_in(members),
            ("quotient", [left, right]) => left / right,
            ("remainder", [left, right]) => left % right,
            ("histogram", [tensor]) => tensor.histogram(0..=i64::try_from(self.sizes[0]).ok()?),
            ("argmax", [tensor]) => tensor.argmax(self.sizes[0]),
            ("lookup", [tensor, table]) => tensor.lookup(&table.to_vec().ok()?),
            ("assume_range", [tensor, ends]) => {
                let ends = ends.to_vec().ok()?;
                tensor.assume_range(ends[0]..=ends[1])
            }
            _ => self.on_numbers(operands)?,
        }))
    }
}

#[pymethods]
impl Tensor {
    #[staticmethod]
    fn input(
        py: Python<'_>,
        name: &str,
        shape: Vec<usize>,
        ends: [Numbers; 2],
        is_encrypted: bool,
        place: Place,
    ) -> PyResult<Self> {
        trace(py, place, || match &ends {
            [Numbers::Reals(lows), Numbers::Reals(highs)] => {
                Ok(Typed::Real(declare(name, &shape, [lows, highs], is_encrypted)))
            }
            [Numbers::Integers(lows), Numbers::Integers(highs)] => {
                Ok(Typed::Integer(declare(name, &shape, [lows, highs], is_encrypted)))
            }
            _ => Err(Failure::input("the ends of a range have one type")),
        })
    }

    #[staticmethod]
    fn constant(
        py: Python<'_>,
        values: Numbers,
        shape: Vec<usize>,
        place: Place,
    ) -> PyResult<Self> {
        trace(py, place, || match &values {
            Numbers::Reals(values) => Ok(Typed::Real(library::Tensor::new(&shape, values))),
            Numbers::Integers(values) => Ok(Typed::Integer(library::Tensor::new(&shape, values))),
        })
    }

    /// Traces an operation on tensors of one type.
    #[staticmethod]
    fn apply(
        py: Python<'_>,
        name: &str,
        operands: Vec<Self>,
        sizes: Vec<usize>,
        reals: Vec<f64>,
        place: Place,
    ) -> PyResult<Self> {
        let call = Call { name, sizes: &sizes, reals: &reals };
        let mut reals = Vec::new();
        let mut integers = Vec::new();
        for Self(operand) in operands {
            match operand {
                Typed::Real(tensor) => reals.push(tensor),
                Typed::Integer(tensor) => integers.push(tensor),
            }
        }
        trace(py, place, || {
            let result = match (&reals[..], &integers[..]) {
                (reals, []) => call.on_reals(reals).map(Typed::Real),
                ([], integers) => call.on_integers(integers),
                _ => None,
            };
            result.ok_or_else(|| undefined(name))
        })
    }

    /// Traces a Python function of one real. Where it raises, it counts as having no value, which the planner refuses.
    fn map(&self, py: Python<'_>, function: Py<PyAny>, place: Place) -> PyResult<Self> {
        let call = move |value: f64| {
            commons::interrupt::check();
            Python::try_attach(|py| function.call1(py, (value,)).ok()?.extract(py).ok())
                .flatten()
                .unwrap_or(f64::NAN)
        };
        trace(py, place, || match &self.0 {
            Typed::Real(tensor) => Ok(Typed::Real(tensor.map(call))),
            Typed::Integer(tensor) => Ok(Typed::Real(tensor.cast::<f64>().map(call))),
        })
    }

    /// Returns the values, unless the tensor depends on an input.
    fn values(&self) -> Option<Numbers> {
        match &self.0 {
            Typed::Real(tensor) => tensor.to_vec().ok().map(Numbers::Reals),
            Typed::Integer(tensor) => tensor.to_vec().ok().map(Numbers::Integers),
        }
    }

    fn shape(&self) -> Vec<usize> {
        match &self.0 {
            Typed::Real(tensor) => tensor.shape().into(),
            Typed::Integer(tensor) => tensor.shape().into(),
        }
    }

    fn is_real(&self) -> bool {
        matches!(self.0, Typed::Real(_))
    }
}

#[pyclass(frozen, module = "pozzolan._native")]
pub(crate) struct Program(pub library::Program);

#[pymethods]
impl Program {
    #[new]
    fn new(outputs: Vec<(String, Tensor)>) -> Self {
        Self(outputs.iter().fold(
            library::Program::new(),
            |program, (name, tensor)| match &tensor.0 {
                Typed::Real(tensor) => program.output(name, tensor),
                Typed::Integer(tensor) => program.output(name, tensor),
            },
        ))
    }

    /// Returns the program with each operation replaced by `replace(operator, operands, result)`, unless that is `None`.
    fn rewrite(&self, replace: &Bound<'_, PyAny>) -> PyResult<Self> {
        let _busy = Busy::enter()?;
        let real = |typed| if let Typed::Real(tensor) = typed { Some(tensor) } else { None };
        let integer = |typed| if let Typed::Integer(tensor) = typed { Some(tensor) } else { None };
        let program = rewrite(&self.0, replace, Typed::Real, real)?;
        Ok(Self(rewrite(&program, replace, Typed::Integer, integer)?))
    }
}

/// Rewrites the operations on one type, which `wrap` and `unwrap` take to Python and back.
fn rewrite<T: Number>(
    program: &library::Program,
    replace: &Bound<'_, PyAny>,
    wrap: fn(library::Tensor<T>) -> Typed,
    unwrap: fn(Typed) -> Option<library::Tensor<T>>,
) -> PyResult<library::Program> {
    let mut raised: PyResult<()> = Ok(());
    let rewritten = program.rewrite::<T>(|operator, operands, result| {
        raised.as_ref().ok()?;
        let operands = Vec::from_iter(operands.iter().map(|operand| Tensor(wrap(operand.clone()))));
        let attempt = || -> PyResult<_> {
            let new: Option<Tensor> = replace
                .call1((operator.to_string(), operands, Tensor(wrap(result.clone()))))?
                .extract()?;
            let retyped = || {
                Failure::new(
                    "PlanError",
                    format!("a pass replaced a {operator} by a tensor of another type"),
                )
            };
            Ok(new.map(|new| unwrap(new.0).ok_or_else(retyped)).transpose()?)
        };
        attempt().map_err(|error| raised = Err(error)).ok()?
    });
    raised?;
    Ok(rewritten.map_err(Failure::from)?)
}
