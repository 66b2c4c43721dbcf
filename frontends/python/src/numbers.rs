//! Flat arrays of reals or of integers, to and from NumPy.

use numpy::prelude::{IntoPyArray, PyArrayMethods, PyUntypedArrayMethods};
use numpy::{PyArrayDyn, PyReadonlyArrayDyn};
use pyo3::prelude::*;

/// The elements of an array of `float64` or `int64`, with the last axis running fastest.
#[derive(Clone)]
pub(crate) enum Numbers {
    Reals(Vec<f64>),
    Integers(Vec<i64>),
}

impl Numbers {
    pub(crate) fn len(&self) -> usize {
        match self {
            Self::Reals(reals) => reals.len(),
            Self::Integers(integers) => integers.len(),
        }
    }
}

/// Copies an array, which Python may change while the work goes on without the GIL.
pub(crate) fn elements<T: numpy::Element + Copy>(
    array: &PyReadonlyArrayDyn<T>,
) -> PyResult<Vec<T>> {
    // Only NumPy can read every layout, such as a field of packed records.
    if array.is_c_contiguous() && array.is_aligned() {
        return Ok(array.to_vec()?);
    }
    Ok(array.call_method0("copy")?.cast::<PyArrayDyn<T>>()?.to_vec()?)
}

impl<'py> FromPyObject<'_, 'py> for Numbers {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        match object.extract::<PyReadonlyArrayDyn<f64>>() {
            Ok(reals) => Ok(Self::Reals(elements(&reals)?)),
            Err(_) => Ok(Self::Integers(elements(&object.extract::<PyReadonlyArrayDyn<i64>>()?)?)),
        }
    }
}

impl<'py> IntoPyObject<'py> for Numbers {
    type Target = PyAny;
    type Output = Bound<'py, PyAny>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Self::Output> {
        Ok(match self {
            Self::Reals(reals) => reals.into_pyarray(py).into_any(),
            Self::Integers(integers) => integers.into_pyarray(py).into_any(),
        })
    }
}
