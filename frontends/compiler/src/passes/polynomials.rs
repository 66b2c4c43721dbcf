//! Functions to polynomials, and the error that each approximation may have.
//!
//! A node's *gain* is how much the outputs magnify its error. The approximations share the error equally, each as the
//! outputs see it.

use super::{fuse, optimise, reassociate};
use crate::graph::{Approximant, ByNode, Exit, Function, Graph, Node, NodeId, Op};
use client::error::program::Outcome;
use client::prelude::Operator;
use commons::interval::Interval;
use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::f64::consts::PI;
use std::sync::Arc;
use vector::{Approximation, unseen_by_gelu};

/// A ReLU or a maximum is off by under half of what it may be, unless noise takes the rest. So it gets this many shares.
const RELU_SLACK: f64 = 3.2;

/// Under a measured accuracy, what is no ReLU gets this part of the tolerance, since its error falls far faster with its degree.
const SMOOTH_SHARE: f64 = 1.0 / 32.0;

/// What a polynomial over an assumed range does past that range.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Outside {
    /// It does whatever its fit does.
    Unguarded,
    /// It blows up soon, which a discreet output's check then sees.
    BlowsUp,
}

/// How near approximations must be.
#[derive(Clone, Copy)]
pub(crate) enum Accuracy {
    /// Together they add at most about this error to any output.
    Proved(f64),
    /// Each is within this part of its own magnitude, and takes its operand to be exact. Nothing bounds what that comes to,
    /// so the caller measures it.
    Measured(f64),
}

/// Returns a graph in which each function is a polynomial, and each chain of them has its error. It has its ranges.
pub(crate) fn run(graph: &Graph, accuracy: Accuracy, outside: Outside) -> Outcome<Graph> {
    let count = count(graph);
    if count == 0 {
        return Ok(graph.clone());
    }
    let (Accuracy::Proved(error) | Accuracy::Measured(error)) = accuracy;
    let gains = gains(graph, error);
    let mut fitter = Fitter { accuracy, fits: HashMap::new() };
    let fitted = graph.try_rewrite(|new, mut node, id| {
        let magnitude = node.range.magnitude().max(1e-9);
        let share = match accuracy {
            // A power of the square root of 2, so that like functions share a fit.
            Accuracy::Proved(error) => {
                libm::exp2((2.0 * libm::log2(error / count as f64 / gains[id])).floor() / 2.0)
            }
            Accuracy::Measured(tolerance) => SMOOTH_SHARE * tolerance * magnitude,
        };
        let most = 0.1 * magnitude;
        if let Op::Approximate(Approximant::Relu(error) | Approximant::Max(error)) = &mut node.op {
            *error = (RELU_SLACK * share).clamp(1e-300, most);
        } else if let Op::Approximate(Approximant::Step { error, .. }) = &mut node.op {
            *error = share.clamp(1e-300, most);
        } else if let (Op::Function(function), true) = (&node.op, node.encrypted) {
            let operand = graph[id].operands[0];
            let is_vouched = graph[operand].assumed_range().is_some() && !graph.is_checked(operand);
            let outside = if is_vouched { outside } else { Outside::Unguarded };
            let goal =
                Goal { range: graph[operand].range, error: share.clamp(1e-300, most), outside };
            return fitter.replace(new, &node, function, goal);
        }
        Ok(new.push(node))
    })?;
    optimise::regroup(&fitted, &[reassociate::run, reassociate::run, fuse::run])
}

/// Returns how many nodes of a graph have an error that no precision removes, or will have one.
pub(crate) fn count(graph: &Graph) -> usize {
    let is_fitted = |node: &Node| matches!(node.op, Op::Approximate(Approximant::Polynomial(..)));
    graph.nodes.iter().filter(|node| approximates(node) || is_fitted(node)).count()
}

/// Returns whether a node will have an error that no precision removes.
fn approximates(node: &Node) -> bool {
    use Approximant::{Max, Relu, Step};
    node.encrypted
        && matches!(node.op, Op::Function(_) | Op::Approximate(Relu(_) | Max(_) | Step { .. }))
}

/// Returns whether a graph's noise can be bounded apart from its approximations' errors.
///
/// A sign's polynomials oscillate so fast that noise can decide where in their error band a value lands. So all of
/// their error counts as noise, as does a bootstrap's. Noise that is taken to be exact has no bound at all.
pub(crate) fn has_provable_noise(graph: &Graph) -> bool {
    let has_a_sign = |node: &Node| {
        matches!(node.op.operator(), Operator::Max | Operator::Min | Operator::Compare)
            || matches!(node.op, Op::Approximate(Approximant::AssumeExact(_)))
    };
    !graph.nodes.iter().any(|node| node.encrypted && has_a_sign(node))
}

/// Returns about the greatest slope of a function over an interval, from Chebyshev points.
fn slope(function: &Function, (min, max): (f64, f64)) -> f64 {
    let points = Vec::from_iter((0..=256).map(|step| {
        let x =
            (min + (max - min) * (1.0 - libm::cos(f64::from(step) * PI / 256.0)) / 2.0).min(max);
        (x, function.at(x))
    }));
    points
        .windows(2)
        .map(|pair| ((pair[1].1 - pair[0].1) / (pair[1].0 - pair[0].0)).abs())
        .fold(0.0, f64::max)
}

/// Returns the gain of each node, where the outputs may be off by `error`.
pub(crate) fn gains(graph: &Graph, error: f64) -> ByNode<f64> {
    // About how many approximations lead to each node.
    let mut behind = ByNode::<f64>::default();
    for node in &graph.nodes {
        let before: f64 = node.operands.iter().map(|&id| behind[id]).sum();
        behind.push((before + f64::from(approximates(node))).min(1e100));
    }
    let mut gains = graph.table(0.0);
    for output in &graph.outputs {
        // What is switched is rounded to an integer.
        gains[output.node] = if output.exit == Exit::Usual { 1.0 } else { 4.0 * error };
    }
    for (id, node) in graph.nodes.entries().rev().filter(|(_, node)| node.encrypted) {
        let own = gains[id];
        let map_gain = node.map().map_or(0.0, |map| map.gain(node.kind));
        for (place, &operand) in node.operands.iter().enumerate() {
            gains[operand] += match &node.op {
                Op::Multiply | Op::Dot => own * graph[node.operands[place ^ 1]].range.magnitude(),
                Op::SumBlocks(count) => own * *count as f64,
                // A maximum passes on the larger of two errors, and these shares make the two equal.
                Op::Approximate(Approximant::Max(_)) => {
                    own * behind[operand] / (behind[id] - 1.0).max(1.0)
                }
                Op::Linear(_) => own * map_gain,
                Op::SumRows => own * (graph[operand].len / node.len) as f64,
                Op::Function(function) => own * slope(function, graph[operand].range.reals()),
                // A step passes no error on, and needs its operand to leave half of the gap open.
                Op::Approximate(Approximant::Step { gap, .. }) => 2.0 * error / gap,
                Op::Approximate(Approximant::Polynomial(polynomial, _)) => {
                    own * polynomial.steepness()
                }
                Op::Approximate(Approximant::AssumeExact(_)) => 0.0,
                // A flag is of the value as it was computed.
                Op::Flag(_) => 0.0,
                Op::Add
                | Op::Subtract
                | Op::Cast
                | Op::AssumeRange(_)
                | Op::Transfer
                | Op::Approximate(
                    Approximant::Relu(_) | Approximant::Rectifier(_) | Approximant::AddError(_),
                ) => own,
                Op::Input(_)
                | Op::Constant(_)
                | Op::Max
                | Op::Min
                | Op::Greater(_)
                | Op::Equal
                | Op::Divide
                | Op::Remainder
                | Op::Select
                | Op::Lookup(_)
                | Op::Forest(_)
                | Op::IsZero => own,
            };
        }
    }
    gains
}

/// Where a polynomial must stand for a function, and how well.
struct Goal {
    range: Interval,
    error: f64,
    outside: Outside,
}

/// Fits polynomials, once for each function, interval and error.
struct Fitter {
    accuracy: Accuracy,
    fits: HashMap<(usize, Outside, [u64; 3]), Arc<Approximation>>,
}

impl Fitter {
    /// Appends a polynomial in place of a node's function.
    fn replace(
        &mut self,
        graph: &mut Graph,
        node: &Node,
        function: &Function,
        Goal { range, error, outside }: Goal,
    ) -> Outcome<NodeId> {
        let (min, max) = range.reals();
        let centre = min.midpoint(max);
        let half = max / 2.0 - min / 2.0;
        let (half, reach) = if half > 1e-100 { (half, 1.0) } else { (1.0, 0.0) };
        let original = function.clone();
        let on_unit =
            Function::Custom(Arc::new(move |u| original.at((centre + half * u).clamp(min, max))));

        let key = (function.number(), outside, [min, max, error].map(f64::to_bits));
        let fit = match self.fits.entry(key) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(unknown) => {
                let unseen =
                    if let Function::Gelu = function { unseen_by_gelu((min, max)) } else { 0.0 };
                let guard = if outside == Outside::BlowsUp { error / 2.0 } else { 0.0 };
                let fit =
                    Approximation::fit(|u| on_unit.at(u), (-reach, reach), error - guard, unseen);
                let fit = fit.map_err(|cause| node.origin.blame(cause))?;
                unknown.insert(Arc::new(match (self.accuracy, outside) {
                    (Accuracy::Measured(_), _) => fit.into_exact(),
                    (Accuracy::Proved(_), Outside::BlowsUp) => fit.guarded(guard),
                    (Accuracy::Proved(_), Outside::Unguarded) => fit,
                }))
            }
        };

        // The move to `-1..=1` is left in the graph, where a map before it takes it in.
        let [centre, factor] = [centre, 1.0 / half].map(|real| graph.scalar(node, real.to_bits()));
        let centred = graph.step(node, Op::Subtract, &[node.operands[0], centre]);
        let mut scaled = graph.step(node, Op::Multiply, &[centred, factor]);
        let mut stands_for = Some(on_unit);
        if let Accuracy::Measured(_) = self.accuracy {
            // Noise may take a value past the interval, by so little that the last term of the series hardly grows.
            let harmless = 1.0 / (fit.coefficients().len() as f64).powi(2);
            let limit = (error / SMOOTH_SHARE / fit.steepness()).min(harmless);
            scaled = graph.step(node, Op::Approximate(Approximant::AssumeExact(limit)), &[scaled]);
            stands_for = None;
        }
        let unit =
            graph.step(node, Op::AssumeRange([Interval::Real(-reach, reach)].into()), &[scaled]);
        let op = Op::Approximate(Approximant::Polynomial(fit.clone(), stands_for));
        Ok(graph.push(Node { op, operands: vec![unit], ..node.clone() }))
    }
}

#[cfg(test)]
mod tests {
    use crate::graph::{Approximant, Graph, Op};
    use crate::passes::levels;
    use crate::tensor::Tensor;
    use client::prelude::Operator;
    use std::iter::zip;

    use crate::passes::testing::*;

    fn distance(output: &Tensor<f64>, error: f64) -> (Graph, f64) {
        let mut graph = super::run(
            &analysed(output),
            super::Accuracy::Proved(error),
            super::Outside::Unguarded,
        )
        .unwrap();
        for id in graph.nodes.ids() {
            if let Op::Approximate(Approximant::Polynomial(_, function)) = &mut graph.nodes[id].op {
                *function = None;
            }
        }
        let pairs = zip(result(&graph), result(&traced(output)));
        (graph, pairs.map(|(a, b)| (a - b).abs()).fold(0.0, f64::max))
    }

    #[test]
    fn a_function_is_fitted_as_closely_as_the_output_needs() {
        let x = real("x", &[50]) * 3.0;
        for output in [x.tanh(), x.tanh() * 1000.0, (x.sigmoid() * 5.0).exp() + x.gelu()] {
            let (_, found) = distance(&output, 1e-4);
            assert!((1e-7..1e-4).contains(&found), "{found}");
        }
    }

    #[test]
    fn a_map_takes_in_the_move_to_the_unit_interval() {
        let score = real("x", &[4, 3]).matmul(&Tensor::new(&[3], &[0.7, -1.1, 0.9])) + 0.3;
        let (graph, _) = distance(&score.sigmoid(), 1e-3);
        assert_eq!((count(&graph, Operator::Multiply), levels::depth(&graph)), (0, 4));
    }
}
