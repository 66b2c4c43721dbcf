//! Totals in limbs.
//!
//! A total is mostly linear in one input, or in its square: a sum over rows of that, times flags and small integers. The
//! key's owner can then encrypt the input as fixed-point limbs, and join the limbs' totals after decryption. That makes a total of
//! reals exact on BGV, and keeps the plaintext modulus of a wide one within one prime.

use super::reading::{Reading, Role};
use crate::graph::{Graph, Map, Node, NodeId, Op, Output};
use crate::passes::{dead_code, ranges};
use client::error::program::Outcome;
use client::plan::answers::Formula;
use client::plan::codes::{CodeFunction, Limb};
use client::plan::number::ElementType;
use commons::interval::Interval;
use std::collections::BTreeMap;

/// Narrower limbs would be so many that a larger modulus is cheaper.
const LEAST_BITS: f64 = 6.0;
/// The most limbs of one input.
const MOST_LIMBS: i32 = 32;
/// The most operations between a total and its input.
const MOST_STEPS: usize = 64;

/// How wide the outputs may be.
#[derive(Clone, Copy)]
pub(crate) struct Room {
    /// The bits of an output.
    pub bits: u32,
    /// The most rows whose sum one output has, if the key's owner adds up the rest.
    pub rows: Option<usize>,
}

/// What a node's limbs must keep to.
#[derive(Clone, Copy)]
struct Need {
    /// The node's power that is wanted.
    power: u32,
    /// How far the sum of the limbs may be from that.
    tolerance: f64,
    /// The bits of a limb.
    bits: f64,
    steps_left: usize,
}

/// Some nodes of integers, each with the power of two that it counts.
type Limbs = Vec<(NodeId, i32)>;

impl Need {
    /// Returns what a factor must keep to, if the other factor is so large. Only `counted` of that is in one output.
    fn before(self, magnitude: f64, counted: f64) -> Self {
        let tolerance = self.tolerance / magnitude.max(1.0);
        Self { tolerance, bits: self.bits - counted.max(1.0).log2(), ..self }
    }
}

/// Returns a node of exact integers that equals a node, if its elements are whole by how it is made.
pub(super) fn as_integers(graph: &mut Graph, id: NodeId, steps_left: usize) -> Option<NodeId> {
    let node = graph[id].clone();
    let whole = node.of_kind(ElementType::Exact);
    if node.kind != ElementType::Real {
        return Some(if node.kind == whole.kind {
            id
        } else {
            graph.step(&whole, Op::Cast, &[id])
        });
    }
    if steps_left == 0 || node.range.magnitude() >= 2f64.powi(62) {
        return None;
    }
    let op = integer_op(&node.op)?;
    let operands = node.operands.iter().map(|&operand| as_integers(graph, operand, steps_left / 2));
    let operands = operands.collect::<Option<_>>()?;
    Some(graph.push(whole.made(op, operands, node.len)))
}

/// Returns the operation on integers that does what one on reals does, if that keeps integers whole.
pub(super) fn integer_op(op: &Op) -> Option<Op> {
    let word = |word: u64| {
        let real = f64::from_bits(word);
        (real.fract() == 0.0 && real.abs() < 2f64.powi(53)).then_some(real as i64 as u64)
    };
    if let Op::Constant(words) = op {
        Some(Op::Constant(words.iter().map(|&it| word(it)).collect::<Option<_>>()?))
    } else if let Op::Linear(map) = op {
        let row = |output| map.row(output).map(|(column, it)| Some((column, word(it)?))).collect();
        let rows: Vec<Vec<_>> = (0..map.output_count()).map(row).collect::<Option<_>>()?;
        Some(Op::Linear(Map::new(ElementType::Exact, map.widths.clone(), rows)?.into()))
    } else {
        use Op::{Add, Cast, Max, Min, Multiply, Select, Subtract, SumRows};
        matches!(op, Add | Subtract | Multiply | SumRows | Cast | Max | Min | Select)
            .then(|| op.clone())
    }
}

struct Splitter<'a> {
    graph: &'a mut Graph,
    room: Room,
}

impl Splitter<'_> {
    /// Returns the limbs of a power of a node, unless that is not linear in a power of one input.
    fn split(&mut self, id: NodeId, need: Need) -> Option<Limbs> {
        let node = self.graph[id].clone();
        let need = Need { steps_left: need.steps_left.checked_sub(1)?, ..need };
        let is_narrow = node.range.magnitude().log2() * f64::from(need.power) <= need.bits;
        if is_narrow && let Some(whole) = self.power(id, need.power) {
            return Some(vec![(whole, 0)]);
        }
        let whole = node.of_kind(ElementType::Exact);
        let each = |this: &mut Self, limbs: Limbs, op: Op, others: &[NodeId]| {
            let mut apply = |limb| {
                let operands = [&[limb], others].concat();
                this.graph.push(whole.made(op.clone(), operands, node.len))
            };
            Some(limbs.into_iter().map(|(limb, exponent)| (apply(limb), exponent)).collect())
        };
        match (&node.op, &node.operands[..]) {
            _ if node.wraps || !node.encrypted => None,
            (Op::Input(_), _) => self.of_input(&node, need),
            (Op::Cast | Op::AssumeRange(_), &[operand]) => self.split(operand, need),
            (Op::Multiply, &[left, right]) if left == right && need.power == 1 => {
                self.split(left, Need { power: 2, ..need })
            }
            (Op::Multiply | Op::Select, &[first, second, ref rest @ ..])
                if rest.iter().all(|&no| self.graph[no].is_all(0)) =>
            {
                let is_wider = |id: NodeId| self.graph[id].range.magnitude();
                let mut orders = [[first, second], [second, first]];
                orders.sort_by(|left, right| is_wider(right[0]).total_cmp(&is_wider(left[0])));
                orders.into_iter().find_map(|[wide, other]| {
                    let size = self.graph[other].range.magnitude().powi(need.power as i32);
                    let factor = self.power(other, need.power)?;
                    let limbs = self.split(wide, need.before(size, size))?;
                    each(self, limbs, Op::Multiply, &[factor])
                })
            }
            (Op::SumRows, &[operand]) if need.power == 1 => {
                let rows = self.graph[operand].len / node.len;
                let counted = self.room.rows.map_or(rows, |most| most.min(rows));
                let limbs = self.split(operand, need.before(rows as f64, counted as f64))?;
                each(self, limbs, Op::SumRows, &[])
            }
            (Op::Linear(map), &[operand]) => {
                let rows = || (0..map.output_count()).map(|output| map.row(output));
                let terms = rows().map(|row| row.count()).max()? as f64;
                let only_adds = rows().flatten().all(|(_, weight)| weight == node.kind.word(1));
                (only_adds && (terms <= 1.0 || need.power == 1)).then_some(())?;
                let columns = rows().map(|row| row.map(|(column, _)| column));
                let sums = Map::sums(whole.kind, map.widths[0], columns);
                let limbs = self.split(operand, need.before(terms, terms))?;
                each(self, limbs, Op::Linear(sums.into()), &[])
            }
            _ => None,
        }
    }

    /// Returns a power of a node as exact integers.
    fn power(&mut self, id: NodeId, power: u32) -> Option<NodeId> {
        let whole = as_integers(self.graph, id, MOST_STEPS)?;
        let node = self.graph[whole].clone();
        Some(if power == 2 { self.graph.step(&node, Op::Multiply, &[whole, whole]) } else { whole })
    }

    fn of_input(&mut self, node: &Node, need: Need) -> Option<Limbs> {
        let source = node.plain_source()?;
        let power = need.power;
        let size = node.range.magnitude().max(f64::MIN_POSITIVE).log2() * f64::from(power);
        let least =
            if node.kind == ElementType::Real { need.tolerance.log2().floor() } else { 0.0 };
        // The square of an integer must fit 128 bits.
        let is_usable = need.bits >= LEAST_BITS && least.abs() < 2000.0;
        (is_usable && (node.kind == ElementType::Real || size < 126.0)).then_some(())?;
        let length = ((size - least).floor() as i32 + 1).max(1);
        let count = (f64::from(length) / need.bits.floor().min(60.0)).ceil() as i32;
        (count <= MOST_LIMBS).then_some(())?;
        let bits = (length + count - 1) / count;

        let mut limbs = Vec::new();
        for index in 0..count {
            let exponent = least as i32 + index * bits;
            let limb = Limb { power, exponent, bits: (index + 1 < count).then_some(bits as u32) };
            let [low, high] = node.range.words().map(|word| limb.of(node.kind, word));
            let range = match limb.bits {
                Some(bits) => Interval::Integer(0, (1 << bits) - 1),
                None => Interval::Integer(low.min(high).min(0), low.max(high).max(0)),
            };
            let input = Node::coded(&node.origin, &source, (1, 0), CodeFunction::Limb(limb), range);
            limbs.push((self.graph.push(input), exponent));
        }
        Some(limbs)
    }
}

/// Returns how many rows a total sums, and how large each one's part may be.
fn rows_of(graph: &Graph, id: NodeId) -> (f64, f64) {
    let node = &graph[id];
    let rows = match (&node.op, &node.operands[..]) {
        (Op::SumRows | Op::Linear(_), &[operand]) => (graph[operand].len / node.len).max(1) as f64,
        _ => 1.0,
    };
    (rows, node.range.magnitude() / rows)
}

/// Returns the reading with each total in limbs that fit some room, unless a total of reals cannot be made exact. A total of
/// integers that cannot be split stays whole.
pub(crate) fn run(reading: &Reading, error: f64, room: Room) -> Outcome<Option<Reading>> {
    let mut graph = reading.graph.clone();
    let mut replaced = BTreeMap::new();
    for output in std::mem::take(&mut graph.outputs) {
        let is_real = graph[output.node].kind == ElementType::Real;
        let (rows, magnitude) = rows_of(&graph, output.node);
        let split = |role: &Role| {
            let tolerance = rows * role.row_tolerance(error, magnitude, rows);
            let mut in_bits = |bits: u32| {
                let need = Need { power: 1, tolerance, bits: bits.into(), steps_left: MOST_STEPS };
                Splitter { graph: &mut graph, room }.split(output.node, need)
            };
            in_bits(room.bits).or_else(|| is_real.then(|| in_bits(62)).flatten())
        };
        let role = reading.roles.get(&output.name);
        match role.filter(|role| !matches!(role.formula, Formula::Ranked(..))).and_then(split) {
            None if is_real => return Ok(None),
            None => graph.outputs.push(output),
            Some(limbs) => {
                let mut names = Vec::new();
                for (index, &(node, exponent)) in limbs.iter().enumerate() {
                    let suffix =
                        if limbs.len() > 1 { format!(", limb {index}") } else { String::new() };
                    let name = format!("{}{suffix}", output.name);
                    names.push((name.clone(), exponent));
                    graph.outputs.push(Output { name, node, ..output.clone() });
                }
                replaced.insert(output.name, names);
            }
        }
    }
    let mut exact = Reading { graph: ranges::run(dead_code::run(&graph))?, ..reading.clone() };
    exact.replace(&replaced);
    Ok(Some(exact))
}

/// Returns the reading with each total of reals times a power of two, so that `error` in it is what its answer allows.
pub(crate) fn scaled(reading: &Reading, error: f64) -> Outcome<Reading> {
    let mut graph = reading.graph.clone();
    let mut replaced = BTreeMap::new();
    for index in 0..graph.outputs.len() {
        let Output { name, node, .. } = graph.outputs[index].clone();
        let total = graph[node].clone();
        let Some(role) = reading.roles.get(&name).filter(|_| total.kind == ElementType::Real)
        else {
            continue;
        };
        let (_, magnitude) = rows_of(&graph, node);
        let tolerance = role.least_count as f64 * role.row_tolerance(error, magnitude, 1.0);
        let shift = (error / tolerance).log2().ceil().clamp(-900.0, 900.0);
        if shift == 0.0 {
            continue;
        }
        let factor = graph.scalar(&total, shift.exp2().to_bits());
        graph.outputs[index].node = graph.step(&total, Op::Multiply, &[node, factor]);
        replaced.insert(name.clone(), vec![(name, -shift as i32)]);
    }
    let mut scaled = Reading { graph: ranges::run(graph)?, ..reading.clone() };
    scaled.replace(&replaced);
    Ok(scaled)
}
