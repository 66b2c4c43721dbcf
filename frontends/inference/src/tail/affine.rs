//! Values of a tail that are affine in the logits, as sparse sums.
//!
//! Each element of a value is held as the position of its sum in one list. So the importer's own operators move and
//! broadcast the sums, and the work follows the number of terms, not that of all pairs of a logit and a class.

use super::{MOVES, Tail};
use crate::error::Outcome;
use crate::limits::{Budget, LABEL_TERMS, WORK};
use crate::node::Node;
use crate::operators;
use crate::value::Value;
use compiler::prelude::Tensor;
use std::collections::{BTreeMap, HashMap};
use std::iter::zip;

/// A constant plus a weighted sum of logits.
#[derive(Clone, Default)]
pub(super) struct Affine {
    pub offset: f64,
    /// The position and the weight of each logit in the sum.
    pub terms: Vec<(usize, f64)>,
}

impl Affine {
    /// Returns this sum times a constant.
    pub(super) fn times(&self, factor: f64) -> Self {
        let terms = self.terms.iter().map(|&(logit, weight)| (logit, weight * factor));
        Self { offset: self.offset * factor, terms: terms.collect() }
    }

    fn total(parts: &[&Self]) -> Self {
        let mut weights = BTreeMap::new();
        for &(logit, weight) in parts.iter().flat_map(|part| &part.terms) {
            *weights.entry(logit).or_insert(0.0) += weight;
        }
        let offset = parts.iter().map(|part| part.offset).sum();
        Self { offset, terms: weights.into_iter().collect() }
    }
}

/// The sums of all the values so far.
struct Sums {
    list: Vec<Affine>,
    terms: Budget,
    work: Budget,
}

impl Sums {
    /// Adds a sum to the list, and returns its position.
    fn push(&mut self, sum: Affine) -> Outcome<f64> {
        self.terms.spend(&[sum.terms.len().max(1)])?;
        self.list.push(sum);
        Ok((self.list.len() - 1) as f64)
    }

    /// Returns the positions of an operand's sums. Those of a constant are added first.
    fn positions(&mut self, operand: &Value) -> Outcome<Value> {
        if !operand.is_fixed {
            return Ok(operand.clone());
        }
        let mut positions = Vec::new();
        for offset in operand.constants()? {
            positions.push(self.push(Affine { offset, terms: Vec::new() })?);
        }
        Value::rows(Tensor::new(operand.tensor.shape(), &positions))
    }

    /// Returns the positions of the sums that a node gives, unless it is not affine. `outline` has its result's shape.
    fn visit(
        &mut self,
        node: &Node,
        mut operands: Vec<Option<Value>>,
        outline: &Value,
    ) -> Outcome<Option<Value>> {
        let varies = |operand: &&Option<Value>| operand.as_ref().is_some_and(|it| !it.is_fixed);
        match node.operator.as_str() {
            "Mul" if operands.iter().filter(varies).count() > 1 => return Ok(None),
            "Add" | "Mul" | "Neg" | "Sub" | "Sum" => {
                return self.compute(node, &operands, outline).map(Some);
            }
            "Concat" => {
                for operand in operands.iter_mut().flatten() {
                    *operand = self.positions(operand)?;
                }
            }
            operator if !MOVES.contains(&operator) || operators::casts_to_integers(node) => {
                return Ok(None);
            }
            // A move by positions that depend on the logits is a lookup.
            _ if operands.iter().skip(1).any(|operand| varies(&operand)) => return Ok(None),
            _ => {}
        }
        let moved = operators::apply(node, &operands, &self.work)?;
        Value::rows(moved.tensor).map(Some)
    }

    /// Returns the positions of the sums that a node of arithmetic gives.
    fn compute(
        &mut self,
        node: &Node,
        operands: &[Option<Value>],
        outline: &Value,
    ) -> Outcome<Value> {
        self.work.spend(&[operands.len(), outline.len()])?;
        let zeros = outline.zeros()?.tensor;
        let mut broadcast = Vec::new();
        for operand in operands.iter().flatten() {
            let own = self.positions(operand)?.ranked(outline.shape().len());
            broadcast.push((own + &zeros).to_vec()?);
        }
        let mut positions = Vec::new();
        for element in 0..outline.len() {
            let parts =
                Vec::from_iter(broadcast.iter().map(|own| &self.list[own[element] as usize]));
            self.work.spend(&[parts.iter().map(|part| part.terms.len()).sum()])?;
            let sum = match (node.operator.as_str(), &parts[..]) {
                ("Neg", [operand]) => operand.times(-1.0),
                ("Sub", [left, right]) => Affine::total(&[left, &right.times(-1.0)]),
                ("Mul", [left, right]) if left.terms.is_empty() => right.times(left.offset),
                ("Mul", [left, right]) => left.times(right.offset),
                _ => Affine::total(&parts),
            };
            positions.push(self.push(sum)?);
        }
        Value::rows(Tensor::new(zeros.shape(), &positions))
    }
}

impl Tail {
    /// Returns each element of a value as a sum, if the value is affine in the logits.
    pub(super) fn affine(&self, name: &String) -> Outcome<Option<Vec<Affine>>> {
        if self.outlines[name].is_fixed {
            return Ok(None);
        }
        let part = self.network.between(self.network.inputs.clone(), vec![name.clone()]);
        let mut sums =
            Sums { list: Vec::new(), terms: Budget::new(LABEL_TERMS), work: Budget::new(WORK) };
        let mut logits = Vec::new();
        for logit in 0..self.width() {
            logits.push(sums.push(Affine { offset: 0.0, terms: vec![(logit, 1.0)] })?);
        }
        let mut values: HashMap<String, Value> = part.constants;
        for (input, positions) in zip(part.inputs, self.inputs(&logits)?) {
            values.insert(input, Value::rows(positions.tensor)?);
        }
        for node in &part.nodes {
            let given = |name: &String| values.get(name).filter(|_| !name.is_empty()).cloned();
            let operands = node.inputs.iter().map(given).collect();
            let Some(result) = sums.visit(node, operands, &self.outlines[&node.output])? else {
                return Ok(None);
            };
            values.insert(node.output.clone(), result);
        }
        let mut elements = Vec::new();
        for position in values[name].known()? {
            let sum = &sums.list[position as usize];
            sums.terms.spend(&[sum.terms.len()])?;
            elements.push(sum.clone());
        }
        Ok(Some(elements))
    }
}
