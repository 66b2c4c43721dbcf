//! Cutting a graph into a part on RLWE and a *tail* on TFHE.
//!
//! The tail has each operation that only TFHE can do, and all that follows from those. Each element that it reads from the
//! first part is an output of that part, and is [switched](client::plan::switch). A comparison switches only the sign of a
//! difference. Reals are switched as fixed-point numbers, on a grid that the gap of their comparison decides.

use super::limbs::integer_op;
use super::reading::Reading;
use crate::cost::CostModel;
use crate::graph::{ByNode, Exit, Graph, Map, Node, NodeId, Op, Output};
use crate::passes::{dead_code, ranges};
use crate::support::lacks;
use client::error::program::{Outcome, within};
use client::plan::declaration::Declaration;
use client::plan::interface::OutputPolicy;
use client::plan::number::ElementType;
use client::prelude::{ProgramError, Scheme};
use commons::interval::Interval;
use std::collections::{BTreeMap, HashMap};

/// The most values that a plan switches. Each takes a ciphertext of its own, and some lookups for each of its digits.
const MOST_SWITCHED: usize = 1 << 12;
/// The most operations on reals in a row in a tail.
const MOST_STEPS: usize = 256;

/// Where the comparisons and the maxima of real totals run.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum RealChoices {
    Polynomials,
    Tail,
}

/// Returns, for each node, whether it is a comparison, a maximum or a minimum of reals that follows a sum of rows.
pub(crate) fn choices_of_real_totals(graph: &Graph) -> ByNode<bool> {
    let mut follows_sum = ByNode::<bool>::default();
    let is_choice = |node: &Node| {
        let follows =
            matches!(node.op, Op::SumRows) || node.operands.iter().any(|&id| follows_sum[id]);
        follows_sum.push(follows && node.encrypted);
        let chooses = matches!(node.op, Op::Greater(_) | Op::Max | Op::Min);
        follows && node.encrypted && chooses && node.kind == ElementType::Real
    };
    graph.nodes.iter().map(is_choice).collect()
}

/// Returns, for each node, whether its value in the tail would be a real total, rounded. That rounding follows the noise, and the
/// key's owner would have no room to flood it. A comparison's result does not, outside its gap.
fn rounded_totals(graph: &Graph, in_tail: &ByNode<bool>) -> ByNode<bool> {
    let mut is_rounded = ByNode::<bool>::default();
    for (id, node) in graph.nodes.entries() {
        let follows = match in_tail[id] {
            true => {
                !matches!(node.op, Op::Greater(_)) && node.operands.iter().any(|&it| is_rounded[it])
            }
            false => {
                node.encrypted && node.kind == ElementType::Real && !matches!(node.op, Op::Cast)
            }
        };
        is_rounded.push(follows);
    }
    is_rounded
}

struct Cutter<'a> {
    source: &'a Graph,
    in_tail: ByNode<bool>,
    policy: OutputPolicy,
    /// The source, and the nodes that its switched outputs need.
    head: Graph,
    /// The tail, whose inputs are named by their numbers.
    tail: Graph,
    /// The node of the head that each input of the tail is, and how that leaves.
    switched: Vec<(NodeId, Exit)>,
    /// The tail's node for each node of integers, and for each node of reals on a grid.
    known: HashMap<(NodeId, Option<u64>), NodeId>,
}

impl Cutter<'_> {
    /// Returns an input of the tail that has a node of the head, or else the flags of its negative elements.
    fn switch(&mut self, id: NodeId, range: Interval, exit: Exit) -> NodeId {
        let node = &self.head[id];
        let kind = if node.kind == ElementType::Real { ElementType::Exact } else { node.kind };
        // The key's owner is told this range.
        let range = self.policy.range(kind, range.whole());
        let (kind, given) = match exit {
            Exit::Sign(_) => (ElementType::Exact, Interval::Integer(0, 1)),
            Exit::Usual | Exit::Shares(_) | Exit::Switched(_) => (kind, range),
        };
        let name = format!("switched {}", self.switched.len());
        let input = Declaration::plain(name, [node.len].into(), kind, [given].into());
        let input = node.of_kind(kind).made(Op::Input(input.into()), Vec::new(), node.len);
        self.switched.push((
            id,
            if let Exit::Sign(_) = exit { Exit::Sign(range) } else { Exit::Switched(range) },
        ));
        self.tail.push(input)
    }

    /// Returns the flags that the first of two nodes of the head is greater, from their difference in units of `gap`.
    fn compare(&mut self, node: &Node, gap: f64) -> NodeId {
        let is_real = node.kind == ElementType::Real;
        let wide = node.of_kind(if is_real { node.kind } else { ElementType::Exact });
        let [first, second] = [0, 1].map(|place| match is_real {
            true => node.operands[place],
            false => self.head.step(&wide, Op::Cast, &[node.operands[place]]),
        });
        let mut difference = self.head.step(&wide, Op::Subtract, &[second, first]);
        let mut range =
            self.source[node.operands[1]].range.minus(self.source[node.operands[0]].range);
        if is_real {
            let factor = self.head.scalar(node, gap.recip().to_bits());
            difference = self.head.step(node, Op::Multiply, &[difference, factor]);
            range = range.times(Interval::Real(gap.recip(), gap.recip()));
        }
        self.switch(difference, range, Exit::Sign(range))
    }

    /// Returns the tail's node for a node of integers, or for one of reals whose elements are whole.
    fn whole(&mut self, id: NodeId, steps_left: usize) -> Option<NodeId> {
        if let Some(&known) = self.known.get(&(id, None)) {
            return Some(known);
        }
        let node = &self.source[id];
        let steps_left = steps_left.checked_sub(1)?;
        let is_real = node.kind == ElementType::Real;
        let own = if is_real { node.of_kind(ElementType::Exact) } else { node.clone() };
        let fits_a_difference =
            node.operands.iter().all(|&it| self.source[it].range.magnitude() < 2f64.powi(62));
        let result = if node.encrypted && !self.in_tail[id] {
            let is_cast = is_real && matches!(node.op, Op::Cast);
            if is_real && !is_cast {
                return None;
            }
            let switched = self.switch(id, node.range, Exit::Switched(node.range));
            self.tail.step(&own, Op::Cast, &[switched])
        } else if let (Op::Greater(gap), true) = (&node.op, node.encrypted) {
            let flags = if node.operands.iter().all(|&it| !self.in_tail[it]) && fits_a_difference {
                self.compare(node, *gap)
            } else {
                // Each side is within three quarters of a unit, and they are two apart.
                let mut side = |place: usize| match is_real {
                    true => self.on_grid(node.operands[place], gap / 2.0, steps_left),
                    false => self.whole(node.operands[place], steps_left),
                };
                let sides = [side(0)?, side(1)?];
                self.tail.step(&own, Op::Greater(0.0), &sides)
            };
            self.tail.step(&own, Op::Cast, &[flags])
        } else {
            let op = if is_real { integer_op(&node.op)? } else { node.op.clone() };
            let operands = node.operands.iter().map(|&operand| self.whole(operand, steps_left));
            let operands = operands.collect::<Option<_>>()?;
            self.tail.push(own.made(op, operands, node.len))
        };
        self.known.insert((id, None), result);
        Some(result)
    }

    /// Returns the tail's node for a node of reals in some unit, to within three quarters of that.
    fn on_grid(&mut self, id: NodeId, unit: f64, steps_left: usize) -> Option<NodeId> {
        if let Some(&known) = self.known.get(&(id, Some(unit.to_bits()))) {
            return Some(known);
        }
        let node = &self.source[id];
        let steps_left = steps_left.checked_sub(1)?;
        let own = node.of_kind(ElementType::Exact);
        (node.range.magnitude() / unit < 2f64.powi(62)).then_some(())?;
        let is_copy = |map: &Map| {
            (0..map.output_count()).all(|it| map.copied_column(node.kind, it).is_some())
        };
        let moves = matches!(node.op, Op::Max | Op::Min | Op::Select)
            || node.map().is_some_and(|map| is_copy(map));
        let result = if node.encrypted && !self.in_tail[id] {
            let factor = self.head.scalar(node, unit.recip().to_bits());
            let scaled = self.head.step(node, Op::Multiply, &[id, factor]);
            let range = node.range.times(Interval::Real(unit.recip(), unit.recip()));
            self.switch(scaled, range, Exit::Switched(range))
        } else if let Op::Constant(words) = &node.op {
            let rounded = |&word: &u64| (f64::from_bits(word) / unit).round() as i64 as u64;
            let constant = Op::Constant(words.iter().map(rounded).collect());
            self.tail.push(own.made(constant, Vec::new(), node.len))
        } else if moves {
            let mut operands = Vec::new();
            for (place, &operand) in node.operands.iter().enumerate() {
                operands.push(match place == 0 && matches!(node.op, Op::Select) {
                    true => self.whole(operand, steps_left)?,
                    false => self.on_grid(operand, unit, steps_left)?,
                });
            }
            self.tail.push(own.made(integer_op(&node.op)?, operands, node.len))
        } else {
            return None;
        };
        self.known.insert((id, Some(unit.to_bits())), result);
        Some(result)
    }

    /// Gives the head an output for each element of each input that a tail has, in that tail's order.
    fn add_switched_outputs(&mut self, tail: &Graph) -> Outcome {
        let inputs = Vec::from_iter(tail.encrypted_inputs().map(|(_, input)| input.clone()));
        within(
            "values to switch to TFHE",
            &[inputs.iter().map(|it| it.len()).sum()],
            MOST_SWITCHED,
        )?;
        for input in inputs {
            let number = input.name.rsplit(' ').next().and_then(|it| it.parse::<usize>().ok());
            let (id, exit) = self.switched[number.expect("it was named so")];
            let node = self.head[id].clone();
            for element in 0..node.len {
                let pick = Map::sums(node.kind, node.len, [[element]]);
                let picked = self.head.push(node.made(Op::Linear(pick.into()), vec![id], 1));
                let name = format!("{}, element {element}", input.name);
                self.head.outputs.push(Output { name, shape: [].into(), node: picked, exit });
            }
        }
        Ok(())
    }
}

/// Returns the reading of the part on RLWE, and the tail as `plan_tail` has it, if anything needs one. The plan's graph
/// gives the order of its inputs.
pub(crate) fn run<Tail>(
    reading: &Reading,
    (policy, model): (OutputPolicy, &CostModel),
    reals: RealChoices,
    plan_tail: impl FnOnce(Graph) -> Outcome<(Tail, Graph)>,
) -> Outcome<(Reading, Option<Tail>)> {
    let graph = &reading.graph;
    let of_reals = choices_of_real_totals(graph);
    let mut in_tail = ByNode::<bool>::default();
    for (id, node) in graph.nodes.entries() {
        let is_lacking = match node.kind {
            ElementType::Real => of_reals[id] && reals == RealChoices::Tail,
            ElementType::Exact | ElementType::Wrapping { .. } => lacks(Scheme::Bgv, node, model),
        };
        in_tail.push(node.encrypted && (is_lacking || node.operands.iter().any(|&it| in_tail[it])));
    }
    let Some((_, first)) = graph.nodes.entries().find(|&(id, _)| in_tail[id]) else {
        return Ok((reading.clone(), None));
    };

    let is_rounded = rounded_totals(graph, &in_tail);
    let mut head = graph.clone();
    head.outputs.retain(|output| !in_tail[output.node]);
    let tail = Graph::default();
    let mut cutter = Cutter {
        source: graph,
        in_tail,
        policy,
        head,
        tail,
        switched: Vec::new(),
        known: HashMap::new(),
    };
    // Integers are taken in order, so that only reals go deep.
    for (id, node) in graph.nodes.entries() {
        if node.kind != ElementType::Real && (cutter.in_tail[id] || !node.encrypted) {
            cutter.whole(id, MOST_STEPS);
        }
    }
    let mut replaced = BTreeMap::new();
    let exponent = policy.error.log2().floor();
    for output in graph
        .outputs
        .iter()
        .filter(|output| cutter.in_tail[output.node])
        .cloned()
        .collect::<Vec<_>>()
    {
        let node = cutter.whole(output.node, MOST_STEPS).or_else(|| {
            replaced.insert(output.name.clone(), vec![(output.name.clone(), exponent as i32)]);
            cutter.on_grid(output.node, exponent.exp2(), MOST_STEPS)
        });
        let node =
            node.filter(|_| !is_rounded[output.node]).ok_or_else(|| ProgramError::Conflict {
                first: graph[output.node].origin.clone(),
                first_needs: Scheme::Ckks,
                second: first.origin.clone(),
                second_needs: Scheme::Tfhe,
            })?;
        cutter.tail.outputs.push(Output { node, ..output });
    }

    let (tail, planned) = plan_tail(dead_code::run(&cutter.tail))?;
    cutter.add_switched_outputs(&planned)?;
    let mut head = Reading { graph: ranges::run(dead_code::run(&cutter.head))?, ..reading.clone() };
    head.replace(&replaced);
    Ok((head, Some(tail)))
}
