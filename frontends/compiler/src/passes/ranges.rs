//! Interval analysis, element by element. It refuses what could overflow, or leave a function's domain.
//!
//! A node's ranges repeat over its elements, so rows that are alike are analysed once.

use crate::graph::{
    Approximant, ByNode, Function, Graph, MAX_TREE_DEPTH, MAX_WORK, Map, Node, NodeId, Op, Term,
    lcm,
};
use crate::memory::require_memory;
use client::error::program::{Outcome, within};
use client::plan::number::ElementType;
use client::prelude::ProgramError;
use commons::interval::Interval;
use std::iter::zip;
use std::sync::Arc;
use vector::{Corner, Rectifier};

/// Past this many, the ranges of an operation on each element become one.
const MOST_RANGES: usize = 1 << 16;
/// Ranges also become one past this many terms of a repeated map, or this many ranges that are held at once.
const MOST_TERMS: usize = 1 << 22;

/// The ranges of a node's elements.
pub(crate) type Ranges = Arc<[Interval]>;

/// Gives each node of a graph its range.
pub(crate) fn run(graph: Graph) -> Outcome<Graph> {
    run_and_visit(graph, |_, _| {})
}

/// Gives each node of a graph its range, and gives `visit` the ranges of each node's elements, which repeat.
pub(crate) fn run_and_visit(
    mut graph: Graph,
    mut visit: impl FnMut(NodeId, &Ranges),
) -> Outcome<Graph> {
    let mut uses = graph.uses();
    let mut all = ByNode::<Ranges>::default();
    let mut work = Work(0);
    let mut held = 0;
    for id in graph.nodes.ids() {
        let node = &graph[id];
        let operands = Vec::from_iter(node.operands.iter().map(|&operand| all[operand].clone()));
        let mut ranges = of_node(&graph, node, operands, &mut work)?;
        work.add(ranges.len())?;
        for &operand in &node.operands {
            uses[operand] -= 1;
            if uses[operand] == 0 {
                held -= std::mem::take(&mut all[operand]).len();
            }
        }

        let node = &mut graph.nodes[id];
        wrap(node, &mut ranges)?;
        node.range = Interval::of_all(ranges.iter().copied());
        let is_one =
            held + ranges.len() > MOST_TERMS || ranges.iter().all(|&range| range == node.range);
        let ranges = Ranges::from(if is_one { vec![node.range] } else { ranges });
        node.ranges = matches!(node.op, Op::Max | Op::Min | Op::Select).then(|| ranges.clone());
        held += ranges.len() * (1 + usize::from(node.ranges.is_some()));
        visit(id, &ranges);
        all.push(ranges);
    }
    Ok(graph)
}

/// The number of elements that the analysis has gone through.
struct Work(usize);

impl Work {
    fn add(&mut self, elements: usize) -> Outcome {
        self.0 = within("elements to analyse", &[self.0 + elements], MAX_WORK)?;
        Ok(())
    }
}

/// Widens each range that a wrapping type cannot hold to that whole type. Any other type is refused.
fn wrap(node: &mut Node, ranges: &mut [Interval]) -> Outcome {
    node.wraps = ranges.iter().any(|&range| !node.kind.fits(range));
    if node.wraps && !matches!(node.kind, ElementType::Wrapping { .. }) {
        let range = Interval::of_all(ranges.iter().copied()).to_string();
        return Err(ProgramError::Overflow { origin: node.origin.clone(), range });
    }
    let (least, most) = node.kind.limits();
    for range in ranges.iter_mut().filter(|range| !node.kind.fits(**range)) {
        *range = Interval::Integer(least, most);
    }
    Ok(())
}

fn hull(ranges: &Ranges) -> Ranges {
    [Interval::of_all(ranges.iter().copied())].into()
}

fn of_node(
    graph: &Graph,
    node: &Node,
    mut operands: Vec<Ranges>,
    work: &mut Work,
) -> Outcome<Vec<Interval>> {
    let flag = node.kind.interval([0, node.kind.word(1)]);
    match &node.op {
        Op::Input(input) => Ok(input.ranges.to_vec()),
        Op::Constant(words) => {
            let points = words.iter().map(|&word| node.kind.point(word));
            Ok(if words.len() > MOST_RANGES {
                vec![Interval::of_all(points)]
            } else {
                points.collect()
            })
        }
        Op::Linear(map) => of_map(node.kind, map, operands, work),
        Op::SumRows => {
            let rows = graph[node.operands[0]].len / node.len;
            let rows = match node.kind == ElementType::Real {
                true => Interval::Real(rows as f64, rows as f64),
                false => Interval::Integer(rows as i128, rows as i128),
            };
            let row = if node.len.is_multiple_of(operands[0].len()) {
                operands[0].clone()
            } else {
                hull(&operands[0])
            };
            Ok(row.iter().map(|range| range.times(rows)).collect())
        }
        Op::Add => elementwise(operands, |[a, b]| Ok(a.plus(b))),
        Op::Subtract => elementwise(operands, |[a, b]| Ok(a.minus(b))),
        Op::Multiply if node.operands[0] == node.operands[1] => {
            elementwise(operands, |[a, _]| Ok(a.abs().times(a.abs())))
        }
        Op::Multiply => elementwise(operands, |[a, b]| Ok(a.times(b))),
        Op::Dot => {
            let product = |pair: &[Ranges]| hull(&pair[0])[0].times(hull(&pair[1])[0]);
            Ok(vec![operands.chunks(2).map(product).fold(node.kind.point(0), Interval::plus)])
        }
        Op::SumBlocks(count) => {
            let times = node.kind.interval([0, node.kind.word(*count as i128)]);
            elementwise(operands, |[a]| Ok(a.times(times)))
        }
        Op::Divide | Op::Remainder => {
            let is_clear = !graph[node.operands[1]].encrypted;
            elementwise(operands, |[a, b]| of_division(node, a, b, is_clear))
        }
        Op::Max if is_abs(graph, node) => Ok(operands[0].iter().map(|range| range.abs()).collect()),
        Op::Max | Op::Approximate(Approximant::Max(_)) => {
            elementwise(operands, |[a, b]| Ok(a.greater(b)))
        }
        Op::Min => elementwise(operands, |[a, b]| Ok(a.lesser(b))),
        Op::Approximate(Approximant::Relu(_)) => {
            elementwise(operands, |[a]| Ok(a.greater(Interval::Real(0.0, 0.0))))
        }
        Op::Approximate(Approximant::Rectifier(rectifier)) => {
            let middle = Corner::MIDDLE.number();
            operands.resize(2, [Interval::Real(middle, middle)].into());
            elementwise(operands, |[a, numbers]| {
                check_domain(node, a, (-Rectifier::REACH, Rectifier::REACH))?;
                let (first, last) = numbers.reals();
                // Where ranges have become one, any corner may be meant.
                let corner = Corner::of_number(first).filter(|_| first == last);
                let image = |corner: Corner| {
                    Interval::Real(corner.relu(a.reals().0), corner.relu(a.reals().1))
                };
                let error = corner.map_or(rectifier.error(), |corner| rectifier.error_at(corner));
                Ok(corner
                    .map_or(Interval::Real(-1.0, 2.0), image)
                    .plus(Interval::Real(-error, error)))
            })
        }
        Op::Greater(_) | Op::Equal | Op::Approximate(Approximant::Step { .. }) => Ok(vec![flag]),
        Op::Forest(forest) => Ok(forest.ranges()),
        Op::Flag(flag) => {
            let count = graph[node.operands[0]].len / node.len;
            Ok(vec![flag.range(count, hull(&operands[0])[0])])
        }
        Op::IsZero => {
            check_domain(node, hull(&operands[0])[0], (0.0, MAX_TREE_DEPTH as f64))?;
            Ok(vec![flag])
        }
        Op::Select => elementwise(operands, |[flag, yes, no]| {
            check_domain(node, flag, (0.0, 1.0))?;
            Ok(yes.hull(no))
        }),
        Op::AssumeRange(ranges) => {
            operands.push(ranges.clone());
            elementwise(operands, |[found, assumed]| Ok(found.clamped(assumed)))
        }
        Op::Cast if node.kind == ElementType::Real => {
            elementwise(operands, |[a]| Ok(Interval::Real(a.reals().0, a.reals().1)))
        }
        Op::Cast | Op::Approximate(Approximant::AddError(_) | Approximant::AssumeExact(_)) => {
            elementwise(operands, |[a]| Ok(a))
        }
        Op::Transfer => Ok(vec![node.kind.round_out(hull(&operands[0])[0])]),
        Op::Function(function) => {
            // Such a function is sampled, which is too slow to do for each element.
            if let Function::Custom(_) = function {
                operands[0] = hull(&operands[0]);
            }
            elementwise(operands, |[a]| {
                function.over(a.reals()).map_err(|at| undefined(node, a, at))
            })
        }
        Op::Approximate(Approximant::Polynomial(polynomial, _)) => {
            check_domain(node, hull(&operands[0])[0], polynomial.interval)?;
            Ok(vec![Interval::Real(polynomial.values.0, polynomial.values.1)])
        }
        Op::Lookup(table) => elementwise(operands, |[index]| {
            check_domain(node, index, (0.0, table.len() as f64 - 1.0))?;
            let (first, last) = index.integers();
            Ok(Interval::of_all(
                table[first as usize..=last as usize].iter().map(|&entry| node.kind.point(entry)),
            ))
        }),
    }
}

/// Returns the range of a quotient or a remainder. A run refuses an encrypted divisor that is 0, and a clear one must not be.
fn of_division(
    node: &Node,
    dividend: Interval,
    divisor: Interval,
    is_clear: bool,
) -> Outcome<Interval> {
    let (least, most) = dividend.integers();
    let (low, high) = divisor.integers();
    if (low..=high).contains(&0) && (is_clear || low == high) {
        return Err(undefined(node, divisor, 0.0));
    }
    if let Op::Remainder = node.op {
        let bound = low.abs().max(high.abs()) - 1;
        return Ok(Interval::Integer(least.clamp(-bound, 0), most.clamp(0, bound)));
    }
    // A quotient is greatest in size at an end of the divisors of one sign.
    let divisors =
        [low, -1, 1, high].into_iter().filter(|it| *it != 0 && (low..=high).contains(it));
    let quotients = divisors.flat_map(|divisor| [least / divisor, most / divisor]);
    Ok(Interval::of_all(quotients.map(|quotient| Interval::Integer(quotient, quotient))))
}

fn of_map(
    kind: ElementType,
    map: &Map,
    mut operands: Vec<Ranges>,
    work: &mut Work,
) -> Outcome<Vec<Interval>> {
    // After so many runs of the map, the ranges of its operands repeat.
    let mut runs = zip(&operands, &map.widths)
        .fold(1, |runs, (ranges, &width)| lcm(runs, lcm(ranges.len(), width) / width));
    if runs > 1 && runs * map.size() > MOST_TERMS {
        operands = operands.iter().map(hull).collect();
        runs = 1;
    }
    work.add(runs * map.size())?;
    require_memory(runs * map.output_count(), size_of::<Interval>())?;
    let product = |term: Term| {
        let ranges = &operands[term.operand];
        ranges[term.element % ranges.len()].times(kind.point(term.weight))
    };
    let sum = |output| map.terms(output).map(product).fold(kind.point(0), Interval::plus);
    let columns: usize = map.widths.iter().sum();
    if kind != ElementType::Real || runs > 1 || map.size() < columns {
        return Ok((0..runs * map.output_count()).map(sum).collect());
    }

    // A network has tens of millions of terms, which plain doubles sum to the same ends many times faster.
    let of_operand = |(ranges, &width): (&Ranges, &usize)| {
        Vec::from_iter(ranges.iter().cycle().take(width).map(|range| range.reals()))
    };
    let columns = Vec::from_iter(zip(&operands, &map.widths).flat_map(of_operand));
    Ok((0..map.output_count())
        .map(|output| map.real_range(output, &columns).unwrap_or_else(|| sum(output)))
        .collect())
}

/// Returns the ranges of an operation on each element, from a rule for one element of each operand.
fn elementwise<const ARITY: usize>(
    mut operands: Vec<Ranges>,
    rule: impl Fn([Interval; ARITY]) -> Outcome<Interval>,
) -> Outcome<Vec<Interval>> {
    let mut count = operands.iter().fold(1, |count, ranges| lcm(count, ranges.len()));
    if count > MOST_RANGES {
        operands = operands.iter().map(hull).collect();
        count = 1;
    }
    (0..count)
        .map(|index| {
            rule(std::array::from_fn(|place| operands[place][index % operands[place].len()]))
        })
        .collect()
}

/// Returns whether a maximum is of a value and its opposite.
fn is_abs(graph: &Graph, node: &Node) -> bool {
    let opposite = &graph[node.operands[1]];
    matches!(opposite.op, Op::Subtract)
        && !opposite.wraps
        && graph[opposite.operands[0]].is_all(0)
        && opposite.operands[1] == node.operands[0]
}

/// Refuses a node whose operand could leave the interval that the node is defined on.
fn check_domain(node: &Node, operand: Interval, (min, max): (f64, f64)) -> Outcome {
    match operand.reals() {
        (low, _) if low < min => Err(undefined(node, operand, low)),
        (_, high) if high > max => Err(undefined(node, operand, high)),
        _ => Ok(()),
    }
}

fn undefined(node: &Node, operand: Interval, at: f64) -> ProgramError {
    ProgramError::Domain {
        origin: node.origin.clone(),
        at: at.to_string(),
        range: operand.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use crate::graph::Node;
    use crate::passes::testing::*;
    use crate::tensor::Tensor;
    use client::prelude::{Number, ProgramError};
    use commons::interval::Interval;
    use std::num::Wrapping;

    fn last<T: Number>(output: &Tensor<T>) -> Node {
        analysed(output).nodes.last().unwrap().clone()
    }

    #[test]
    fn each_column_keeps_its_own_range() {
        let x = Tensor::encrypted_in("x", &[5, 2], &[0.0..=1000.0, -0.5..=0.5]);
        let score = x.matmul(&Tensor::new(&[2], &[0.001, -4.0]));
        assert_eq!(last(&score).range, Interval::Real(-2.0, 3.0));
        assert_eq!(last(&(&score * &score).sum(0)).range, Interval::Real(0.0, 45.0));
        assert_eq!(last(&score.relu().assume_range(-1.0..=2.0)).range, Interval::Real(0.0, 2.0));
    }

    #[test]
    fn exact_integers_are_refused_where_wrapping_ones_wrap() {
        let refusal = |output| super::run(traced(&output)).err().unwrap().to_string();
        let x = Tensor::encrypted("x", &[1], 0..=1_i64 << 32);
        assert!(refusal(&x * &x).contains("could reach 0..=18446744073709551616"));
        assert!(refusal(x.lookup(&[1, 2])).contains("no result at 4294967296"));
        let byte = Tensor::encrypted("x", &[1], Wrapping(0_u8)..=Wrapping(100));
        assert!(!last(&(&byte + &byte)).wraps);
        let wrapped = last(&(&byte * Wrapping(3)));
        assert!(wrapped.wraps && wrapped.range == Interval::Integer(0, 255));
    }

    #[test]
    fn an_absolute_value_is_not_negative_and_infinities_do_not_cancel() {
        assert_eq!(last(&(real("x", &[1]) - 0.5).abs()).range, Interval::Real(0.0, 1.5));
        let weights = Tensor::new(&[2, 2], &[1e200, 1.0, -1e200, 1.0]);
        let huge = Tensor::encrypted("x", &[2], 1e200..=2e200).matmul(&weights);
        assert!(matches!(super::run(traced(&huge)), Err(ProgramError::Overflow { .. })));
    }

    #[test]
    fn a_pole_inside_a_range_is_refused() {
        let refusal = super::run(traced(&real("x", &[1]).recip())).err().unwrap();
        assert!(refusal.to_string().contains("no result at 0"), "{refusal}");
    }
}
