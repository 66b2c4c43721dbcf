//! The statistics of tensors, whose operands and results need not have one type.

use super::tensor::{Place, Tensor, Typed, trace, undefined};
use client::plan::answers::Formula;
use pozzolan::prelude::{self as library, Number};
use pyo3::prelude::*;

/// Traces a statistic along an axis, or sums by group. `flags` has the mask of a mean, or else the group of each row.
#[pyfunction]
pub(crate) fn statistic(
    py: Python<'_>,
    name: &str,
    values: &Tensor,
    flags: Option<Tensor>,
    sizes: Vec<u32>,
    place: Place,
) -> PyResult<Tensor> {
    trace(py, place, || {
        let flags = match &flags {
            Some(Tensor(Typed::Integer(flags))) => Some(flags),
            Some(Tensor(Typed::Real(_))) => return Err(undefined(name)),
            None => None,
        };
        let result = match &values.0 {
            Typed::Real(values) => of_numbers(name, values, flags, &sizes, Typed::Real),
            Typed::Integer(values) => of_numbers(name, values, flags, &sizes, Typed::Integer),
        };
        result.ok_or_else(|| undefined(name))
    })
}

fn of_numbers<T: Number>(
    name: &str,
    values: &library::Tensor<T>,
    flags: Option<&library::Tensor<i64>>,
    sizes: &[u32],
    wrap: fn(library::Tensor<T>) -> Typed,
) -> Option<Typed> {
    Some(Typed::Real(match (name, flags, sizes) {
        ("mean", None, &[axis]) => values.mean(axis as usize),
        ("mean", Some(mask), &[axis]) => values.mean_where(axis as usize, mask),
        ("variance", None, &[axis, lost]) => values.spread(axis as usize, Formula::Variance(lost)),
        ("std", None, &[axis, lost]) => values.spread(axis as usize, Formula::Deviation(lost)),
        ("sum_by", Some(groups), &[last]) => {
            return Some(wrap(values.sum_by(groups, 0..=last.into())));
        }
        _ => return None,
    }))
}
