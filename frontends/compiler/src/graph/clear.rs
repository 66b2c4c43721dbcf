//! What each operation means: its result on clear values.

use super::dag::Graph;
use super::node::Node;
use super::op::{Approximant, Op};
use crate::memory::require_memory;
use client::error::program::Outcome;
use client::plan::declaration::Declaration;
use client::plan::number::{ElementType, Words};
use client::prelude::{ProgramError, Values};
use ir::NodeId;
use std::collections::HashMap;
use std::iter::zip;
use vector::Corner;

/// Returns the result of a node that is no input. Its first operand has the type `from`.
///
/// An approximant gives the function that it stands for, where that is known.
pub(crate) fn evaluate(node: &Node, from: ElementType, operands: &[&[u64]]) -> Outcome<Words> {
    if let Some(words) = node.constant() {
        return Ok(words.clone());
    }
    require_memory(node.len, size_of::<u64>())?;

    let kind = node.kind;
    let one = kind.word(1);
    let minus_one = kind.word(-1);
    let elements = |operand: usize| operands[operand].iter().copied().cycle().take(node.len);
    let pairs = || zip(elements(0), elements(1));
    let dot = |terms: [(u64, u64); 2]| kind.dot(terms.into_iter());
    let is_greater = |a, b| match kind {
        ElementType::Real => f64::from_bits(a) > f64::from_bits(b),
        ElementType::Exact | ElementType::Wrapping { .. } => kind.integer(a) > kind.integer(b),
    };
    let apply = |function: &dyn Fn(f64) -> f64| {
        let words: Words =
            elements(0).map(|word| function(f64::from_bits(word)).to_bits()).collect();
        match zip(elements(0), &*words).find(|(_, word)| !kind.holds(**word)) {
            Some((argument, _)) => Err(undefined(node, argument)),
            None => Ok(words),
        }
    };

    match &node.op {
        Op::Input(_) | Op::Constant(_) => unreachable!("its elements are given"),
        Op::Add => unless_overflow(node, pairs().map(|(a, b)| dot([(a, one), (b, one)]))),
        Op::Subtract => {
            unless_overflow(node, pairs().map(|(a, b)| dot([(a, one), (b, minus_one)])))
        }
        Op::Multiply => unless_overflow(node, pairs().map(|pair| kind.dot([pair].into_iter()))),
        Op::Dot => {
            let at = |operand: &[u64], index: usize| operand[index % operand.len()];
            let pairs = |index| {
                operands.chunks(2).map(move |pair| (at(pair[0], index), at(pair[1], index)))
            };
            unless_overflow(node, (0..node.len).map(|index| kind.dot(pairs(index))))
        }
        Op::Divide | Op::Remainder => {
            if elements(1).any(|divisor| divisor == 0) {
                return Err(ProgramError::DivisionByZero { place: node.origin.place() });
            }
            let divide =
                if let Op::Divide = node.op { i128::wrapping_div } else { i128::wrapping_rem };
            unless_overflow(
                node,
                pairs().map(|(a, b)| kind.checked(divide(kind.integer(a), kind.integer(b)))),
            )
        }
        Op::Linear(map) => {
            let sum = |output| {
                kind.dot(
                    map.terms(output)
                        .map(|term| (operands[term.operand][term.element], term.weight)),
                )
            };
            unless_overflow(node, (0..node.len).map(sum))
        }
        Op::SumRows => {
            let sum = |first: usize| {
                kind.dot(operands[0][first..].iter().step_by(node.len).map(|&word| (word, one)))
            };
            unless_overflow(node, (0..node.len).map(sum))
        }
        Op::Cast => unless_overflow(node, elements(0).map(|word| kind.checked(from.integer(word)))),
        Op::Function(function) | Op::Approximate(Approximant::Polynomial(_, Some(function))) => {
            apply(&|x| function.at(x))
        }
        Op::Approximate(Approximant::Polynomial(polynomial, None)) => apply(&|x| polynomial.at(x)),
        Op::Approximate(Approximant::Rectifier(rectifier)) => {
            let middle = [Corner::MIDDLE.number().to_bits()];
            let corners = operands.get(1).copied().unwrap_or(&middle).iter().cycle();
            let rectify = |(word, &number): (u64, &u64)| {
                let corner = Corner::of_number(f64::from_bits(number))
                    .ok_or_else(|| undefined(node, number))?;
                Ok(rectifier.with_corner(corner, f64::from_bits(word).clamp(-1.0, 1.0)).to_bits())
            };
            zip(elements(0), corners).map(rectify).collect()
        }
        Op::Approximate(Approximant::Relu(_)) => apply(&|x| x.max(0.0)),
        Op::Approximate(Approximant::Step { .. }) => apply(&|x| f64::from(x > 0.0)),
        Op::Max | Op::Approximate(Approximant::Max(_)) => {
            Ok(pairs().map(|(a, b)| if is_greater(a, b) { a } else { b }).collect())
        }
        Op::Min => Ok(pairs().map(|(a, b)| if is_greater(a, b) { b } else { a }).collect()),
        Op::Greater(_) => Ok(pairs().map(|(a, b)| kind.word(is_greater(a, b).into())).collect()),
        Op::Equal => Ok(pairs().map(|(a, b)| kind.word((a == b).into())).collect()),
        Op::Select => {
            if let Some(flag) = elements(0).find(|&flag| !(0.0..=1.0).contains(&kind.real(flag))) {
                return Err(undefined(node, flag));
            }
            let mix =
                |((flag, yes), no)| dot([(flag, yes), (dot([(one, one), (flag, minus_one)])?, no)]);
            unless_overflow(node, zip(pairs(), elements(2)).map(mix))
        }
        Op::Lookup(table) => {
            let entry = |word| table.get(usize::try_from(from.integer(word)).ok()?).copied();
            elements(0).map(|word| entry(word).ok_or_else(|| undefined(node, word))).collect()
        }
        Op::Forest(forest) => {
            let rows = operands[0].chunks(forest.columns);
            let sums = rows.flat_map(|row| forest.evaluate(|column| from.integer(row[column])));
            unless_overflow(node, sums.map(|sum| kind.checked(sum)))
        }
        Op::Flag(flag) => {
            let rows = operands[0].chunks(operands[0].len() / node.len);
            let flags = rows.map(|row| flag.of(row.iter().map(|&word| f64::from_bits(word))));
            Ok(flags.map(|flag| flag.min(f64::MAX).to_bits()).collect())
        }
        Op::IsZero => Ok(elements(0).map(|word| kind.word((word == 0).into())).collect()),
        // In the clear, a block is the whole table.
        Op::SumBlocks(_)
        | Op::AssumeRange(_)
        | Op::Approximate(Approximant::AddError(_) | Approximant::AssumeExact(_))
        | Op::Transfer => Ok(elements(0).collect()),
    }
}

/// Collects the elements of a node, and refuses it if one has overflowed.
fn unless_overflow(node: &Node, elements: impl Iterator<Item = Option<u64>>) -> Outcome<Words> {
    // With no early exit, the number of words is known before they are collected.
    let mut overflows = false;
    let words = elements
        .inspect(|word| overflows |= word.is_none())
        .map(Option::unwrap_or_default)
        .collect();
    if overflows {
        return Err(ProgramError::Overflow {
            origin: node.origin.clone(),
            range: "a value".into(),
        });
    }
    Ok(words)
}

fn undefined(node: &Node, argument: u64) -> ProgramError {
    let reason = format!("it has no result at {}", node.kind.show(argument));
    ProgramError::Operands { origin: node.origin.clone(), reason }
}

impl Graph {
    /// Returns a node's result on clear operands.
    pub fn evaluate(&self, node: &Node, operands: &[&[u64]]) -> Outcome<Words> {
        let from = node.operands.first().map_or(node.kind, |&operand| self[operand].kind);
        evaluate(node, from, operands)
    }

    /// Computes the nodes that are not encrypted, and returns the outputs and the operands of encrypted nodes among
    /// them. It checks each range that was assumed of them.
    ///
    /// `around` is given each node and its computation, which it must call.
    pub fn run_clear(
        &self,
        inputs: &Values,
        mut around: impl FnMut(NodeId, &dyn Fn() -> Outcome<Words>) -> Outcome<Words>,
    ) -> Outcome<HashMap<NodeId, Words>> {
        let mut uses = self.uses();
        let mut values = HashMap::<NodeId, Words>::new();
        for (id, node) in self.nodes.entries().filter(|(_, node)| !node.encrypted) {
            let compute = || {
                if let Op::Input(input) = &node.op {
                    return inputs.input(input);
                }
                let operands =
                    Vec::from_iter(node.operands.iter().map(|operand| &*values[operand]));
                let words = self.evaluate(node, &operands)?;
                if let Op::AssumeRange(ranges) = &node.op {
                    Declaration::assumed(&node.origin, node.kind, &[node.len], ranges)
                        .check(&words)?;
                }
                Ok(words)
            };
            let words = around(id, &compute)?;
            values.insert(id, words);
            for &operand in &node.operands {
                uses[operand] -= 1;
                if uses[operand] == 0 {
                    values.remove(&operand);
                }
            }
        }
        Ok(values)
    }
}
