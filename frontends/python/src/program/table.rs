//! Encrypted tables, their columns and their conditions, each operation traced at the line of Python that wrote it.

use super::tensor::{Place, Tensor, Typed, trace, undefined};
use crate::errors::{Failure, Outcome};
use crate::jobs::quick;
use crate::numbers::Numbers;
use pozzolan::prelude::{self as library, Number, Origin};
use pyo3::prelude::*;

#[derive(Clone)]
enum TypedColumn {
    Real(library::Column<f64>),
    Integer(library::Column<i64>),
}

use TypedColumn::{Integer, Real};

#[pyclass(frozen, from_py_object, module = "pozzolan._native")]
#[derive(Clone)]
pub(crate) struct Column(TypedColumn);

#[pyclass(frozen, module = "pozzolan._native")]
pub(crate) struct Condition(library::Condition);

#[pyclass(frozen, module = "pozzolan._native")]
pub(crate) struct Table(library::Table);

/// Traces something at a place.
fn at<T: Send>(
    py: Python<'_>,
    (file, line): Place,
    make: impl FnOnce() -> Outcome<T> + Send,
) -> PyResult<T> {
    quick(py, || Origin::within(&file, line, make))
}

/// Returns the values of a column, in which a missing one is some value of the range.
fn values_of<T: Number>(column: &library::Column<T>) -> library::Tensor<T> {
    let mut found = None;
    column.map(|values| found.insert(values.clone()).clone());
    found.expect("`map` calls its operation")
}

/// Returns a column with other values, which is missing where the given one is.
fn with_values<T: Number>(column: &library::Column<T>, values: &Tensor) -> Column {
    Column(match &values.0 {
        Typed::Real(values) => Real(column.map(|_| values.clone())),
        Typed::Integer(values) => Integer(column.map(|_| values.clone())),
    })
}

fn combine<T: Number>(
    name: &str,
    left: &library::Column<T>,
    right: &library::Column<T>,
) -> Outcome<library::Column<T>> {
    Ok(match name {
        "add" => left + right,
        "subtract" => left - right,
        "multiply" => left * right,
        "divide" => left / right,
        "coalesce" => left.coalesce(right),
        _ => return Err(undefined(name)),
    })
}

impl Column {
    /// Returns the column, or the error that its values hold.
    fn checked(column: TypedColumn) -> Outcome<Self> {
        match &column {
            Real(column) => values_of(column).check()?,
            Integer(column) => values_of(column).check()?,
        }
        Ok(Self(column))
    }

    fn integers(&self, operation: &str) -> Outcome<&library::Column<i64>> {
        if let Integer(column) = &self.0 { Ok(column) } else { Err(undefined(operation)) }
    }
}

#[pymethods]
impl Column {
    /// Returns the column that has a tensor of no axes in every row.
    #[new]
    fn new(value: &Tensor) -> Self {
        Self(match &value.0 {
            Typed::Real(value) => Real(value.into()),
            Typed::Integer(value) => Integer(value.into()),
        })
    }

    fn values(&self) -> Tensor {
        Tensor(match &self.0 {
            Real(column) => Typed::Real(values_of(column)),
            Integer(column) => Typed::Integer(values_of(column)),
        })
    }

    fn with_values(&self, values: &Tensor) -> Self {
        match &self.0 {
            Real(column) => with_values(column, values),
            Integer(column) => with_values(column, values),
        }
    }

    /// Traces an operation on two columns of one type.
    fn combine(&self, py: Python<'_>, name: &str, other: &Self, place: Place) -> PyResult<Self> {
        at(py, place, || {
            Self::checked(match (&self.0, &other.0) {
                (Real(left), Real(right)) => Real(combine(name, left, right)?),
                (Integer(left), Integer(right)) => Integer(combine(name, left, right)?),
                _ => return Err(undefined(name)),
            })
        })
    }

    /// Traces a comparison of integers.
    fn compare(
        &self,
        py: Python<'_>,
        name: &str,
        others: Vec<Self>,
        place: Place,
    ) -> PyResult<Condition> {
        at(py, place, || {
            let own = self.integers(name)?;
            let others = others.iter().map(|other| other.integers(name));
            Ok(Condition(match (name, &others.collect::<Outcome<Vec<_>>>()?[..]) {
                ("eq", &[other]) => own.eq(other),
                ("ne", &[other]) => own.ne(other),
                ("lt", &[other]) => own.lt(other),
                ("le", &[other]) => own.le(other),
                ("gt", &[other]) => own.gt(other),
                ("ge", &[other]) => own.ge(other),
                ("between", &[low, high]) => own.between(low, high),
                _ => return Err(undefined(name)),
            }))
        })
    }

    fn is_in(&self, py: Python<'_>, members: &Tensor, place: Place) -> PyResult<Condition> {
        at(py, place, || match &members.0 {
            Typed::Integer(members) => Ok(Condition(self.integers("is_in")?.is_in(members))),
            Typed::Real(_) => Err(undefined("is_in")),
        })
    }

    fn is_null(&self, py: Python<'_>, place: Place) -> PyResult<Condition> {
        at(py, place, || match &self.0 {
            Real(column) => Ok(Condition(column.is_null())),
            Integer(column) => Ok(Condition(column.is_null())),
        })
    }
}

#[pymethods]
impl Condition {
    fn both(&self, py: Python<'_>, other: &Self, place: Place) -> PyResult<Self> {
        at(py, place, || Ok(Self(self.0.and(&other.0))))
    }

    fn either(&self, py: Python<'_>, other: &Self, place: Place) -> PyResult<Self> {
        at(py, place, || Ok(Self(self.0.or(&other.0))))
    }

    fn opposite(&self) -> Self {
        Self(self.0.not())
    }

    fn select(&self, py: Python<'_>, yes: &Column, no: &Column, place: Place) -> PyResult<Column> {
        at(py, place, || {
            Column::checked(match (&yes.0, &no.0) {
                (Real(yes), Real(no)) => Real(self.0.select::<f64>(yes, no)),
                (Integer(yes), Integer(no)) => Integer(self.0.select::<i64>(yes, no)),
                _ => return Err(undefined("select")),
            })
        })
    }
}

impl Table {
    fn declare<T: Number>(
        &self,
        name: &str,
        ends: &[T],
        is_nullable: bool,
    ) -> Outcome<library::Column<T>> {
        match (ends, is_nullable) {
            (&[low, high], true) => Ok(self.0.nullable(name, low..=high)),
            (&[low, high], false) => Ok(self.0.column(name, low..=high)),
            _ => Err(Failure::input("a range has two ends")),
        }
    }

    /// Traces an aggregate that both types have.
    fn of_numbers<T: Number>(
        &self,
        name: &str,
        column: &library::Column<T>,
        wrap: fn(library::Tensor<T>) -> Typed,
    ) -> Outcome<Typed> {
        Ok(match name {
            "count" => Typed::Integer(self.0.count_values(column)),
            "sum" => wrap(self.0.sum(column)),
            "mean" => Typed::Real(self.0.mean(column)),
            "variance" => Typed::Real(self.0.variance(column)),
            "std" => Typed::Real(self.0.std(column)),
            "sample_variance" => Typed::Real(self.0.sample_variance(column)),
            "sample_std" => Typed::Real(self.0.sample_std(column)),
            _ => return Err(undefined(name)),
        })
    }
}

#[pymethods]
impl Table {
    #[new]
    fn new(py: Python<'_>, rows: usize, place: Place) -> PyResult<Self> {
        at(py, place, || Ok(Self(library::Table::new(rows))))
    }

    fn column(
        &self,
        py: Python<'_>,
        name: &str,
        ends: Numbers,
        is_nullable: bool,
        place: Place,
    ) -> PyResult<Column> {
        at(py, place, || {
            Column::checked(match &ends {
                Numbers::Reals(ends) => Real(self.declare(name, ends, is_nullable)?),
                Numbers::Integers(ends) => Integer(self.declare(name, ends, is_nullable)?),
            })
        })
    }

    fn filter(&self, py: Python<'_>, condition: &Condition, place: Place) -> PyResult<Self> {
        at(py, place, || Ok(Self(self.0.filter(&condition.0))))
    }

    fn group_by(&self, py: Python<'_>, column: &Column, place: Place) -> PyResult<Self> {
        at(py, place, || Ok(Self(self.0.group_by(column.integers("group_by")?))))
    }

    fn count(&self, py: Python<'_>, place: Place) -> PyResult<Tensor> {
        trace(py, place, || Ok(Typed::Integer(self.0.count())))
    }

    fn aggregate(
        &self,
        py: Python<'_>,
        name: &str,
        column: &Column,
        place: Place,
    ) -> PyResult<Tensor> {
        trace(py, place, || match (name, &column.0) {
            ("min", Integer(column)) => Ok(Typed::Integer(self.0.min(column))),
            ("max", Integer(column)) => Ok(Typed::Integer(self.0.max(column))),
            ("median", Integer(column)) => Ok(Typed::Integer(self.0.median(column))),
            (_, Integer(column)) => self.of_numbers(name, column, Typed::Integer),
            (_, Real(column)) => self.of_numbers(name, column, Typed::Real),
        })
    }
}
