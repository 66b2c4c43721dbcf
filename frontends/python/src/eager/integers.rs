//! Encrypted integers and Booleans on TFHE. Python chooses their type at run time, by NumPy's name for it.

use crate::errors::{Failure, Outcome};
use crate::files::{Source, roomy_loader, to_bytes};
use crate::fork::Held;
use crate::jobs::{quick, run, run_unless_short};
use pozzolan::prelude::{
    ClientKey, Device, Encrypted, Evaluator, Fhe, Integer, Loader, Primitive, TfheParameters,
};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use std::any::Any;
use std::ops::Not;
use std::path::PathBuf;
use std::sync::Arc;

/// A sum of columns of up to this length ends within a moment, even if it must first propagate their carries.
const SHORT_LEN: usize = 2;

#[pyclass(frozen, module = "pozzolan._native")]
pub(crate) struct IntegerKey(Held<Arc<ClientKey>>);

#[pyclass(frozen, module = "pozzolan._native")]
pub(crate) struct IntegerEvaluator(Held<Evaluator>);

/// A column, which is an [`Encrypted`] on the host or an [`Fhe`] on an evaluator.
#[pyclass(frozen, from_py_object, module = "pozzolan._native")]
#[derive(Clone)]
pub(crate) struct Integers {
    column: Held<Arc<dyn Any + Send + Sync>>,
    #[pyo3(get)]
    dtype: &'static str,
    #[pyo3(get)]
    len: usize,
}

/// A type that a column may have.
trait Cell: Primitive {
    const DTYPE: &str;

    fn from_integer(integer: i128) -> Option<Self>;
    fn to_integer(self) -> i128;
}

impl Cell for bool {
    const DTYPE: &str = "bool";

    fn from_integer(integer: i128) -> Option<Self> {
        (0..=1).contains(&integer).then_some(integer == 1)
    }

    fn to_integer(self) -> i128 {
        self.into()
    }
}

/// Declares the types of integers, and `with_type!`, which evaluates an expression with `T` as the type of some name.
macro_rules! integer_types {
    ($($type:ident $dtype:literal),*) => {
        $(impl Cell for $type {
            const DTYPE: &str = $dtype;

            fn from_integer(integer: i128) -> Option<Self> {
                integer.try_into().ok()
            }

            fn to_integer(self) -> i128 {
                self.into()
            }
        })*

        const DTYPES: &[&str] = &["bool", $($dtype),*];

        macro_rules! with_type {
            ($name:expr, $T:ident => $body:expr) => {
                with_type!($name, $T => $body, bool => $body)
            };
            ($name:expr, $T:ident => $body:expr, bool => $boolean:expr) => {
                match $name {
                    $($dtype => {
                        type $T = $type;
                        $body
                    })*
                    "bool" => {
                        #[allow(dead_code, reason = "some uses name the type themselves")]
                        type $T = bool;
                        $boolean
                    }
                    other => Err(Failure::input(format!("the type must be one of {DTYPES:?}, and is {other}"))),
                }
            };
        }
    };
}

integer_types!(u8 "uint8", u16 "uint16", u32 "uint32", u64 "uint64", i8 "int8", i16 "int16", i32 "int32", i64 "int64");

fn cells<T: Cell>(integers: &[i128]) -> Outcome<Vec<T>> {
    let cell = |&integer| {
        T::from_integer(integer)
            .ok_or_else(|| Failure::input(format!("{integer} does not fit in {}", T::DTYPE)))
    };
    integers.iter().map(cell).collect()
}

impl Integers {
    fn sealed<T: Cell>(column: Encrypted<T>) -> Self {
        let len = column.len();
        Self {
            column: Held::from(Arc::new(column) as Arc<dyn Any + Send + Sync>),
            dtype: T::DTYPE,
            len,
        }
    }

    fn computed<T: Cell>(column: Fhe<T>) -> Outcome<Self> {
        column.check()?;
        let len = column.len();
        Ok(Self {
            column: Held::from(Arc::new(column) as Arc<dyn Any + Send + Sync>),
            dtype: T::DTYPE,
            len,
        })
    }

    fn value<T: Cell>(&self) -> Outcome<&Fhe<T>> {
        self.column.downcast_ref().ok_or_else(|| {
            Failure::new("InternalError", "an operand has another type, or is on the host")
        })
    }

    fn on_host<T: Cell>(&self) -> Outcome<Arc<Encrypted<T>>> {
        match Arc::clone(&self.column).downcast() {
            Ok(column) => Ok(column),
            Err(_) => Ok(self.value::<T>()?.download()?.into()),
        }
    }
}

/// Applies an operation that Booleans and integers both have.
fn logic<T: Cell>(name: &str, operands: &[Integers]) -> Outcome<Integers> {
    let operand = |index: usize| operands[index].value::<T>();
    match name {
        "and" => Integers::computed(operand(0)? & operand(1)?),
        "or" => Integers::computed(operand(0)? | operand(1)?),
        "xor" => Integers::computed(operand(0)? ^ operand(1)?),
        "not" => Integers::computed::<T>(operand(0)?.not()),
        "equal" => Integers::computed(operand(0)?.eq(operand(1)?)),
        "not_equal" => Integers::computed(operand(0)?.ne(operand(1)?)),
        "select" => {
            Integers::computed(operands[2].value::<bool>()?.select::<T>(operand(0)?, operand(1)?))
        }
        _ => Err(Failure::new("OperationError", format!("{} has no operation {name}", T::DTYPE))),
    }
}

fn on_booleans(name: &str, operands: &[Integers], size: usize) -> Outcome<Integers> {
    let column = operands[0].value::<bool>()?;
    match name {
        "row" => Integers::computed(column.row(size)),
        "count" => Integers::computed(column.count()),
        "any" => Integers::computed(column.any()),
        "all" => Integers::computed(column.all()),
        _ => logic::<bool>(name, operands),
    }
}

fn on_integers<T: Cell + Integer>(
    name: &str,
    operands: &[Integers],
    size: usize,
) -> Outcome<Integers> {
    let column = operands[0].value::<T>()?;
    let other = || operands[1].value::<T>();
    match name {
        "row" => Integers::computed(column.row(size)),
        "add" => Integers::computed(column + other()?),
        "subtract" => Integers::computed(column - other()?),
        "multiply" => Integers::computed(column * other()?),
        "quotient" => Integers::computed(column / other()?),
        "remainder" => Integers::computed(column % other()?),
        "min" => Integers::computed(column.min(other()?)),
        "max" => Integers::computed(column.max(other()?)),
        "greater" => Integers::computed(column.gt(other()?)),
        "greater_equal" => Integers::computed(column.ge(other()?)),
        "negate" => Integers::computed(-column),
        "abs" => Integers::computed(column.abs()),
        "sum" => Integers::computed(column.sum()),
        "shift_left" => Integers::computed(column << size as u32),
        "shift_right" => Integers::computed(column >> size as u32),
        _ => logic::<T>(name, operands),
    }
}

fn cast<T: Cell>(column: &Fhe<T>, dtype: &str) -> Outcome<Integers> {
    with_type!(dtype, U => Integers::computed(column.cast::<U>()), bool => Err(Failure::input("compare with 0 to get Booleans")))
}

#[pymethods]
impl Integers {
    #[new]
    fn new(py: Python<'_>, source: Source) -> PyResult<Self> {
        run(py, "loading", move |_| {
            let load = |dtype: &&str| -> Outcome<Self> {
                with_type!(*dtype, T => Ok(Self::sealed(source.load::<Encrypted<T>>(Loader::default())?)))
            };
            DTYPES[1..]
                .iter()
                .find_map(|dtype| load(dtype).ok())
                .map_or_else(|| load(&DTYPES[0]), Ok)
        })
    }

    fn to_bytes(&self, py: Python<'_>) -> PyResult<Vec<u8>> {
        let column = self.clone();
        run(
            py,
            "saving",
            move |_| with_type!(column.dtype, T => to_bytes(&*column.on_host::<T>()?)),
        )
    }

    /// Applies an operation to columns of one type on one evaluator. `size` is a row or a shift, and a selection's flag
    /// comes last.
    #[staticmethod]
    fn apply(py: Python<'_>, name: String, operands: Vec<Self>, size: usize) -> PyResult<Self> {
        let is_sum = matches!(&*name, "add" | "subtract" | "negate");
        let is_short = is_sum && operands.iter().all(|operand| operand.len <= SHORT_LEN);
        run_unless_short(
            py,
            is_short,
            "computing",
            move || with_type!(operands[0].dtype, T => on_integers::<T>(&name, &operands, size), bool => on_booleans(&name, &operands, size)),
        )
    }

    fn cast(&self, py: Python<'_>, dtype: String) -> PyResult<Self> {
        let column = self.clone();
        run(
            py,
            "computing",
            move |_| with_type!(column.dtype, T => cast(column.value::<T>()?, &dtype)),
        )
    }

    fn shrink(&self, py: Python<'_>) -> PyResult<Self> {
        let column = self.clone();
        run(
            py,
            "computing",
            move |_| with_type!(column.dtype, T => Ok(Self::sealed(column.value::<T>()?.shrink()?))),
        )
    }
}

#[pymethods]
impl IntegerKey {
    #[new]
    fn new(py: Python<'_>, source: Option<Source>) -> PyResult<Self> {
        run(py, "making a key", move |_| {
            let key = match source {
                Some(source) => source.load(Loader::default())?,
                None => ClientKey::generate(TfheParameters::default())?,
            };
            Ok(Self(Arc::new(key).into()))
        })
    }

    fn save(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        quick(py, || Ok(self.0.save_secret(path)?))
    }

    fn fingerprint(&self) -> String {
        self.0.public_key().fingerprint().to_string()
    }

    fn evaluation_key(&self, py: Python<'_>) -> PyResult<Vec<u8>> {
        let key = self.0.clone();
        run(py, "making the evaluation key", move |_| to_bytes(&key.evaluation_key()?))
    }

    fn evaluator(&self, py: Python<'_>, device: String) -> PyResult<IntegerEvaluator> {
        let key = self.0.clone();
        run(py, "making the evaluation key", move |_| {
            Ok(IntegerEvaluator(
                device.parse::<Device>()?.evaluator(&key.evaluation_key()?)?.into(),
            ))
        })
    }

    fn encrypt(&self, py: Python<'_>, values: Vec<i128>, dtype: String) -> PyResult<Integers> {
        let key = self.0.clone();
        run(
            py,
            "encrypting",
            move |_| with_type!(&*dtype, T => Ok(Integers::sealed(key.encrypt(&cells::<T>(&values)?)?))),
        )
    }

    fn decrypt(&self, py: Python<'_>, column: Integers) -> PyResult<Vec<i128>> {
        let key = self.0.clone();
        run(
            py,
            "decrypting",
            move |_| with_type!(column.dtype, T => Ok(key.decrypt(&*column.on_host::<T>()?)?.into_iter().map(T::to_integer).collect())),
        )
    }
}

#[pymethods]
impl IntegerEvaluator {
    #[new]
    fn new(py: Python<'_>, key: PyBackedBytes, device: String) -> PyResult<Self> {
        run(py, "loading the evaluation key", move |_| {
            Ok(Self(device.parse::<Device>()?.evaluator(&roomy_loader().read_bytes(&key)?)?.into()))
        })
    }

    /// Returns a column on this evaluator, from the host or from another evaluator of the same key.
    fn upload(&self, py: Python<'_>, column: Integers) -> PyResult<Integers> {
        let evaluator = self.0.clone();
        run(
            py,
            "loading",
            move |_| with_type!(column.dtype, T => Integers::computed(evaluator.upload(&*column.on_host::<T>()?)?)),
        )
    }

    /// Returns clear values as a column, which operations treat as known.
    fn constant(&self, py: Python<'_>, values: Vec<i128>, dtype: &str) -> PyResult<Integers> {
        quick(py, || {
            with_type!(dtype, T => Integers::computed::<T>(match cells::<T>(&values)?[..] {
                [one] => self.0.constant(one),
                ref column => self.0.constant(column),
            }))
        })
    }
}
