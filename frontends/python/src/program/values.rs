//! A program's named inputs and outputs, to and from Python.

use crate::errors::Outcome;
use crate::numbers::Numbers;
use commons::interval::Interval;
use compiler::internals::Op;
use pozzolan::prelude::{ClientPlan, Plan, Values};

pub(crate) type Named = Vec<(String, Numbers)>;
/// A tensor's name, its shape, and whether it has reals.
pub(crate) type Port = (String, Vec<usize>, bool);

pub(super) fn values(named: &Named) -> Values {
    named.iter().fold(Values::new(), |values, (name, numbers)| match numbers {
        Numbers::Reals(reals) => values.with(name, reals),
        Numbers::Integers(integers) => values.with(name, integers),
    })
}

/// Returns the outputs in the plan's order.
pub(super) fn outputs(plan: &ClientPlan, values: &Values) -> Outcome<Vec<Numbers>> {
    let [_, outputs] = ports(plan);
    let get = |(name, _, is_real): Port| match is_real {
        true => Ok(Numbers::Reals(values.get(&name)?)),
        false => Ok(Numbers::Integers(values.get(&name)?)),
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
