//! Comparisons and lookups of inputs, as sums and products of their planes.
//!
//! Plane `P[v]` of a digit `a` is 1 if `a <= v`, and `e[v]` is 1 if the other side's digit is `v`. Then
//!
//! ```text
//! a < b  = sum of P[v] * e[v + 1],          plus 1 if b is past the greatest a
//! a == b = sum of P[v] * (e[v] - e[v + 1]), plus e at the greatest a
//! ```
//!
//! For a constant that is one or two planes, for a clear input a sum of products by plaintexts, and for an encrypted one a
//! sum of products that is relinearized once. Runs of digits are merged in halves, as [forests](crate::digits) do.

use super::operands::{Operation, Side, SourceColumn};
use super::radix::{self, Digit, Uses};
use crate::graph::{Graph, Map, Node, NodeId, Op};
use crate::passes::{optimise, ranges};
use client::error::program::{Outcome, within};
use client::plan::codes::{CodeFunction, RadixDigit};
use client::plan::limits::MAX_NODES;
use client::plan::number::ElementType;
use client::prelude::{Operator, Origin, ProgramError};
use commons::interval::Interval;
use std::collections::{BTreeMap, HashMap};

const FLAG: Interval = Interval::Integer(0, 1);

/// The most values of a column that is divided by a constant through a table.
const MOST_ENTRIES: i128 = 1 << 12;

type ColumnKey = (String, usize, usize);

/// An integer that may be known.
#[derive(Clone, Copy, PartialEq)]
enum Value {
    Known(i128),
    Node(NodeId),
}

use Value::Known;

/// Appends nodes of exact integers, on behalf of one operation of the user's.
struct Circuit<'a> {
    graph: &'a mut Graph,
    whole: Node,
    planes: &'a mut HashMap<(ColumnKey, RadixDigit, i128), NodeId>,
    /// Whether a constant has passed 64 bits.
    overflows: bool,
    /// Whether the client's plan must not follow from the constants.
    hides_constants: bool,
}

/// Returns whether a node is a function of one small column, given its operation.
fn is_table(node: &Node, operation: &Operation) -> bool {
    let is_small = |(column, _, side): &(SourceColumn, i128, Option<Side>)| {
        let (min, max) = column.bounds();
        max - min < MOST_ENTRIES && matches!(side, Some(Side::Constant(divisor)) if *divisor != 0)
    };
    matches!(node.op, Op::Lookup(_))
        || matches!(node.op, Op::Divide | Op::Remainder)
            && !operation.is_swapped
            && operation.positions.iter().all(is_small)
}

/// Returns a node as an operation on columns, if planes can compute it.
fn operation(graph: &Graph, node: &Node, hides_constants: bool) -> Option<Operation> {
    use Op::{Divide, Equal, Greater, Lookup, Max, Min, Remainder};
    let compares = matches!(node.op, Greater(_) | Equal | Max | Min);
    let is_candidate = compares || matches!(node.op, Lookup(_) | Divide | Remainder);
    (is_candidate && node.encrypted && !node.wraps && node.kind != ElementType::Real)
        .then_some(())?;
    // The client would have to add the constants between two encrypted sides, and so would know them.
    let is_shifted = |(_, offset, side): &(SourceColumn, i128, Option<Side>)| matches!(side, Some(Side::Encrypted(_, other)) if other != offset);
    Operation::of(graph, node)
        .filter(|operation| compares || is_table(node, operation))
        .filter(|operation| !hides_constants || !operation.positions.iter().any(is_shifted))
}

impl Circuit<'_> {
    fn node(&mut self, value: Value) -> NodeId {
        match value {
            Value::Node(id) => id,
            Known(integer) => {
                self.overflows |= i64::try_from(integer).is_err();
                self.graph.scalar(&self.whole, integer as u64)
            }
        }
    }

    fn apply(&mut self, op: Op, operands: &[Value]) -> Value {
        let operands = Vec::from_iter(operands.iter().map(|&operand| self.node(operand)));
        Value::Node(self.graph.step(&self.whole, op, &operands))
    }

    fn add(&mut self, left: Value, right: Value) -> Value {
        match (left, right) {
            (Known(left), Known(right)) => Known(left + right),
            (Known(0), only) | (only, Known(0)) => only,
            _ => self.apply(Op::Add, &[left, right]),
        }
    }

    fn subtract(&mut self, left: Value, right: Value) -> Value {
        match (left, right) {
            (Known(left), Known(right)) => Known(left - right),
            (only, Known(0)) => only,
            _ => self.apply(Op::Subtract, &[left, right]),
        }
    }

    fn within(&mut self, value: Value, range: Interval) -> Value {
        if let Known(_) = value {
            value
        } else {
            self.apply(Op::AssumeRange([range].into()), &[value])
        }
    }

    /// Returns a sum of products. The first factors are all known or of one column.
    fn dot(&mut self, terms: &[(Value, Value)]) -> Value {
        let mut sum = Known(0);
        let mut encrypted = Vec::new();
        let mut weighted = Vec::new();
        for &(left, right) in terms {
            match (left, right) {
                (Known(0), _) | (_, Known(0)) => {}
                (Known(left), Known(right)) => sum = self.add(sum, Known(left * right)),
                (Known(1), only) | (only, Known(1)) => sum = self.add(sum, only),
                (Value::Node(plane), Known(weight)) => weighted.push((plane, weight)),
                (Value::Node(_), Value::Node(other)) if self.graph[other].encrypted => {
                    encrypted.extend([left, right]);
                }
                _ => {
                    let product = self.apply(Op::Multiply, &[left, right]);
                    sum = self.add(sum, product);
                }
            }
        }
        if let Some(&(first, _)) = weighted.first() {
            self.overflows |= weighted.iter().any(|&(_, weight)| i64::try_from(weight).is_err());
            let row =
                weighted.iter().enumerate().map(|(column, &(_, weight))| (column, weight as u64));
            let map = Map::new(self.whole.kind, vec![1; weighted.len()], [row])
                .expect("no column repeats");
            let planes = weighted.iter().map(|&(plane, _)| plane).collect();
            let node = self.whole.made(Op::Linear(map.into()), planes, self.graph[first].len);
            let part = Value::Node(self.graph.push(node));
            sum = self.add(part, sum);
        }
        if !encrypted.is_empty() {
            let part =
                self.apply(if encrypted.len() == 2 { Op::Multiply } else { Op::Dot }, &encrypted);
            sum = self.add(part, sum);
        }
        sum
    }

    /// Returns the input that is 1 where a digit of a column is at most a threshold.
    fn input(&mut self, column: &SourceColumn, digit: RadixDigit, most: i128) -> NodeId {
        *self.planes.entry((column.key(), digit, most)).or_insert_with(|| {
            let origin = Origin::new(
                Operator::Input,
                self.whole.origin.file.clone(),
                self.whole.origin.line,
            );
            let function = CodeFunction::AtMost(digit, most);
            self.graph.push(Node::coded(
                &origin,
                &column.source,
                (column.stride, column.place),
                function,
                FLAG,
            ))
        })
    }

    /// Returns that plane, which is known if the column's range decides it.
    fn plane(&mut self, column: &SourceColumn, digit: RadixDigit, most: i128) -> Value {
        let (min, max) = column.bounds();
        let (least, greatest) =
            digit.radix.map_or((digit.of(min), digit.of(max)), |radix| (0, radix - 1));
        match (least..greatest).contains(&most) {
            true => Value::Node(self.input(column, digit, most)),
            false => Known((most >= greatest).into()),
        }
    }

    /// Returns, for each threshold from -1 to a digit's greatest value, whether that digit of `side + shift` is at most it.
    fn thresholds(
        &mut self,
        side: &Side,
        shift: i128,
        digit: Digit,
        digits: &[Digit],
    ) -> Vec<Value> {
        let code = RadixDigit { origin: digit.code.origin - shift, ..digit.code };
        let all = -1..=digit.last;
        match *side {
            Side::Constant(constant) => {
                all.map(|most| Known((code.of(constant) <= most).into())).collect()
            }
            Side::Encrypted(ref column, offset) => {
                let code = RadixDigit { origin: code.origin - offset, ..code };
                all.map(|most| self.plane(column, code, most)).collect()
            }
            Side::Clear { node, stride, place } => {
                let clear = self.graph[node].clone();
                let pick = Map::sums(clear.kind, stride, [[place]]);
                let picked = self.graph.push(clear.made(
                    Op::Linear(pick.into()),
                    vec![node],
                    clear.len / stride,
                ));
                // The value is clamped to a unit of the top digit past each end, and counted from the lower of those.
                let top = digits[digits.len() - 1];
                let lowest = code.origin - top.code.unit;
                let highest = code.origin + (top.last + 1) * top.code.unit;
                let mut value = self.apply(Op::Cast, &[Value::Node(picked)]);
                for (op, operand) in [
                    (Op::Max, lowest),
                    (Op::Min, highest),
                    (Op::Subtract, lowest),
                    (Op::Divide, code.unit),
                ] {
                    value = self.apply(op, &[value, Known(operand)]);
                }
                let (op, operand) =
                    code.radix.map_or((Op::Subtract, 1), |radix| (Op::Remainder, radix));
                value = self.apply(op, &[value, Known(operand)]);
                all.map(|most| self.apply(Op::Greater(0.0), &[Known(most + 1), value])).collect()
            }
        }
    }

    /// Returns whether a run of a column's digits is less than the same digits of `side + shift`, and whether it is equal.
    fn relate(
        &mut self,
        column: &SourceColumn,
        (run, digits): (&[Digit], &[Digit]),
        (side, shift): (&Side, i128),
    ) -> [Value; 2] {
        let flags = if let [digit] = *run {
            let at_most = self.thresholds(side, shift, digit, digits);
            let equals =
                Vec::from_iter(at_most.windows(2).map(|pair| self.subtract(pair[1], pair[0])));
            let mut less = vec![(Known(1), self.subtract(Known(1), at_most[equals.len()]))];
            let mut equal = vec![(Known(1), equals[equals.len() - 1])];
            for (most, pair) in (0..).zip(equals.windows(2)) {
                let plane = self.plane(column, digit.code, most);
                less.push((plane, pair[1]));
                equal.push((plane, self.subtract(pair[0], pair[1])));
            }
            let flags = [self.dot(&less), self.dot(&equal)];
            // A flag that a constant decides would save a product, and the parameters would show that.
            let plane = self.input(column, digit.code, 0);
            flags.map(|flag| if self.hides_constants { self.like(plane, flag) } else { flag })
        } else {
            let (low, high) = run.split_at(run.len().next_power_of_two() / 2);
            let [low_less, low_equal] = self.relate(column, (low, digits), (side, shift));
            let [high_less, high_equal] = self.relate(column, (high, digits), (side, shift));
            let tied = self.product(high_equal, low_less);
            [self.add(high_less, tied), self.product(high_equal, low_equal)]
        };
        flags.map(|flag| self.within(flag, FLAG))
    }

    fn product(&mut self, left: Value, right: Value) -> Value {
        match (left, right) {
            (Known(0), _) | (_, Known(0)) => Known(0),
            (Known(1), only) | (only, Known(1)) => only,
            _ => self.apply(Op::Multiply, &[left, right]),
        }
    }

    /// Returns a function of the integers whose higher digits count `base`, and whose lower ones are these.
    fn tabulate(
        &mut self,
        column: &SourceColumn,
        digits: &[Digit],
        base: i128,
        function: &dyn Fn(i128) -> i128,
    ) -> Value {
        let Some((top, lower)) = digits.split_last() else { return Known(function(base)) };
        let mut parts = Vec::new();
        for value in 0..=top.last {
            parts.push(self.tabulate(column, lower, base + value * top.code.unit, function));
        }
        let mut terms = vec![(Known(1), parts[parts.len() - 1])];
        for (most, pair) in (0..).zip(parts.windows(2)) {
            terms.push((self.plane(column, top.code, most), self.subtract(pair[0], pair[1])));
        }
        self.dot(&terms)
    }

    /// Makes all the planes of a column, whichever of them the constants pick, and returns the first.
    fn all_planes(&mut self, column: &SourceColumn, digits: &[Digit]) -> NodeId {
        for digit in digits {
            for most in 0..digit.last.max(1) {
                self.input(column, digit.code, most);
            }
        }
        self.input(column, digits[0].code, 0)
    }

    /// Returns a value as one that is encrypted and has an element for each of a plane's, even if the ranges decide it.
    fn like(&mut self, plane: NodeId, value: Value) -> Value {
        let is_whole =
            |id: NodeId| self.graph[id].encrypted && self.graph[id].len == self.graph[plane].len;
        if matches!(value, Value::Node(id) if is_whole(id)) {
            return value;
        }
        let zeros = self.apply(Op::Multiply, &[Value::Node(plane), Known(0)]);
        self.add(zeros, value)
    }

    /// Returns a node's result at one position. A maximum or a minimum gives the flag that its first operand is greater.
    fn at_position(
        &mut self,
        node: &Node,
        (column, offset, side): &(SourceColumn, i128, Option<Side>),
        is_swapped: bool,
        digits: &[Digit],
    ) -> NodeId {
        let first = self.all_planes(column, digits);
        let (min, max) = column.bounds();
        let value = |distance: i128| (min + distance).min(max) + offset;
        let result = match (&node.op, side) {
            (Op::Lookup(table), _) => {
                let entry =
                    |at: i128| node.kind.integer(table[(value(at) as usize).min(table.len() - 1)]);
                self.tabulate(column, digits, 0, &entry)
            }
            (Op::Divide, Some(Side::Constant(by))) => {
                self.tabulate(column, digits, 0, &|at| value(at) / by)
            }
            (Op::Remainder, Some(Side::Constant(by))) => {
                self.tabulate(column, digits, 0, &|at| value(at) % by)
            }
            (Op::Equal, Some(side)) => self.relate(column, (digits, digits), (side, -offset))[1],
            (_, Some(side)) if is_swapped => {
                self.relate(column, (digits, digits), (side, -offset))[0]
            }
            (_, Some(side)) => {
                let [at_most, _] = self.relate(column, (digits, digits), (side, 1 - offset));
                self.subtract(Known(1), at_most)
            }
            (_, None) => unreachable!("only a lookup has one operand"),
        };
        let result = self.like(first, result);
        self.node(result)
    }
}

/// Returns every column of a run that some column is in, in order, and gives each the most uses that any of them has. The
/// client's plan then does not show which of them the program picks.
fn whole_runs(
    operations: &[Option<Operation>],
    uses: &mut BTreeMap<ColumnKey, Uses>,
) -> Vec<SourceColumn> {
    let mut runs = BTreeMap::new();
    for (column, ..) in operations.iter().flatten().flat_map(|operation| &operation.positions) {
        let key = (column.source.name.clone(), column.stride);
        let (_, most) = runs.entry(key).or_insert((column, Uses::default()));
        *most = most.max(uses[&column.key()]);
    }
    let mut columns = Vec::new();
    for (column, most) in runs.into_values() {
        for place in 0..column.stride {
            let column = SourceColumn { place, ..column.clone() };
            uses.insert(column.key(), most);
            columns.push(column);
        }
    }
    columns
}

/// Returns a graph in which planes compute each comparison and lookup that they can, unless there is none.
pub(crate) fn run(graph: &Graph, hides_constants: bool) -> Outcome<Option<Graph>> {
    let operations =
        Vec::from_iter(graph.nodes.iter().map(|node| operation(graph, node, hides_constants)));
    let mut uses = BTreeMap::<ColumnKey, Uses>::new();
    for (node, operation) in graph.nodes.iter().zip(&operations) {
        let Some(operation) = operation else { continue };
        let is_table = is_table(node, operation);
        for (column, _, side) in &operation.positions {
            let uses = uses.entry(column.key()).or_default();
            *match side {
                _ if is_table => &mut uses.in_tables,
                Some(Side::Constant(_)) => &mut uses.with_constants,
                Some(Side::Encrypted(..) | Side::Clear { .. }) | None => &mut uses.with_inputs,
            } += 1;
        }
    }
    if uses.is_empty() {
        return Ok(None);
    }

    let mut columns = if hides_constants { whole_runs(&operations, &mut uses) } else { Vec::new() };
    let mut planes = HashMap::new();
    let mut new_ids = Vec::new();
    let rewritten = graph.try_rewrite(|new, node, id| {
        let result = match &operations[id.index()] {
            None => new.push(node),
            Some(operation) => {
                let whole = node.of_kind(ElementType::Exact);
                let mut circuit = Circuit {
                    graph: new,
                    whole,
                    planes: &mut planes,
                    overflows: false,
                    hides_constants,
                };
                for column in columns.drain(..) {
                    circuit
                        .all_planes(&column, &radix::digits(column.bounds(), uses[&column.key()]));
                    within("nodes", &[circuit.graph.nodes.len()], MAX_NODES)?;
                }
                circuit.replace(&node, operation, &uses, &new_ids)?
            }
        };
        new_ids.push(result);
        Outcome::Ok(result)
    })?;
    ranges::run(optimise::tidy(&rewritten)).map(Some)
}

impl Circuit<'_> {
    /// Returns what stands for a node, given the new id of each node before it.
    fn replace(
        &mut self,
        node: &Node,
        operation: &Operation,
        uses: &BTreeMap<ColumnKey, Uses>,
        new_ids: &[NodeId],
    ) -> Outcome<NodeId> {
        let mut results = Vec::new();
        for position in &operation.positions {
            let mut position = position.clone();
            if let Some(Side::Clear { node, .. }) = &mut position.2 {
                *node = new_ids[node.index()];
            }
            let digits = radix::digits(position.0.bounds(), uses[&position.0.key()]);
            results.push(self.at_position(node, &position, operation.is_swapped, &digits));
            within("nodes", &[self.graph.nodes.len()], MAX_NODES)?;
        }
        if self.overflows {
            return Err(ProgramError::Overflow {
                origin: node.origin.clone(),
                range: "a digit".into(),
            });
        }
        let count = results.len();
        let columns = (0..count).map(|column| [(column, 1)]);
        let map = Map::new(self.whole.kind, vec![1; count], columns).expect("no column repeats");
        let joined = self.graph.push(self.whole.made(Op::Linear(map.into()), results, node.len));

        let chooses = matches!(node.op, Op::Max | Op::Min);
        let bounded = self.within(Value::Node(joined), if chooses { FLAG } else { node.range });
        let bounded = self.node(bounded);
        let result = self.graph.step(node, Op::Cast, &[bounded]);
        if !chooses {
            return Ok(result);
        }
        let [first, second] = [node.operands[0], node.operands[1]];
        let [yes, no] = if let Op::Max = node.op { [first, second] } else { [second, first] };
        let chosen = self.graph.step(node, Op::Select, &[result, yes, no]);
        // On padding the flag does not follow from the values, so this range is an assumption like the user's.
        let origin = Origin::new(Operator::Assume, node.origin.file.clone(), node.origin.line);
        Ok(self.graph.step(
            &Node { origin, ..node.clone() },
            Op::AssumeRange([node.range].into()),
            &[chosen],
        ))
    }
}
