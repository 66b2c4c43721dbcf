//! A program's named inputs and outputs, to and from Python.

use crate::errors::Outcome;
use crate::numbers::Numbers;
use client::plan::codes::Extent;
use commons::interval::Interval;
use compiler::internals::Op;
use pozzolan::prelude::{ClientPlan, Number, Plan, Values};
use pyo3::pybacked::PyBackedBytes;

/// Each input's name, its elements, and a byte for each that is 1 if it is missing, unless none is.
pub(crate) type Named = Vec<(String, Numbers, Option<PyBackedBytes>)>;
/// An output's elements, and the positions of those that are missing.
pub(crate) type Output = (Numbers, Vec<usize>);
/// The name of an input that comes in blocks of rows, whether a run may have fewer rows, and whether it is nullable.
pub(crate) type Streamed = (String, bool, bool);
/// A tensor's name, its shape, and whether it has reals.
pub(crate) type Port = (String, Vec<usize>, bool);

pub(super) fn values(named: &Named) -> Values {
    let mut values = Values::new();
    for (name, numbers, missing) in named {
        values = match numbers {
            Numbers::Reals(reals) => values.with(name, reals),
            Numbers::Integers(integers) => values.with(name, integers),
        };
        if let Some(missing) = missing {
            values.mark_missing(name, missing.iter().map(|&flag| flag != 0).collect());
        }
    }
    values
}

fn output<T: Number + Default>(
    values: &Values,
    name: &str,
    wrap: fn(Vec<T>) -> Numbers,
) -> Outcome<Output> {
    let elements = values.get_nullable::<T>(name)?;
    let missing = (0..elements.len()).filter(|&index| elements[index].is_none()).collect();
    Ok((wrap(elements.into_iter().map(Option::unwrap_or_default).collect()), missing))
}

/// Returns the outputs in the plan's order.
pub(super) fn outputs(plan: &ClientPlan, values: &Values) -> Outcome<Vec<Output>> {
    let [_, outputs] = ports(plan);
    let get = |(name, _, is_real): Port| match is_real {
        true => output(values, &name, Numbers::Reals),
        false => output(values, &name, Numbers::Integers),
    };
    outputs.into_iter().map(get).collect()
}

/// Returns the encrypted inputs, and the outputs.
pub(super) fn ports(plan: &ClientPlan) -> [Vec<Port>; 2] {
    let port = |(name, shape, range): (&str, &[usize], _)| {
        (name.into(), shape.into(), matches!(range, Interval::Real(..)))
    };
    plan.ports().map(|ports| ports.into_iter().map(port).collect())
}

/// Returns the inputs that come in blocks of rows. One is listed for each of its codes.
pub(super) fn streamed(plan: &ClientPlan) -> Vec<Streamed> {
    let columns = plan.interface.inputs.iter().filter(|port| port.declared.is_column());
    let sources = columns.filter_map(|port| Some(&port.declared.code()?.source));
    sources.map(|it| (it.name.clone(), it.extent == Extent::SomeRows, it.is_nullable)).collect()
}

pub(super) fn clear_ports(plan: &Plan) -> Vec<Port> {
    let inputs = plan.tensors().graph.nodes.iter().filter_map(|node| match &node.op {
        Op::Input(input) if !input.encrypted => Some(input),
        _ => None,
    });
    inputs
        .map(|input| {
            (
                input.name.clone(),
                input.shape.to_vec(),
                matches!(input.ranges[0], Interval::Real(..)),
            )
        })
        .collect()
}
