//! The end of a model (its postprocessing), which the key's owner can finish in the clear because it has no weights.

mod affine;
mod decision;
mod disclosure;
mod gain;
pub(crate) mod intervals;
mod split;

pub(crate) use disclosure::{CALIBRATION, CLASSES, MEMBERS};
pub(crate) use split::{POSTPROCESSING, check_body, is_count, split};

use crate::error::{Outcome, invalid, require};
use crate::limits::{Budget, COLUMN_BYTES, COLUMNS, NODES, WORK};
use crate::network::Network;
use crate::operators;
use crate::prediction::Prediction;
use crate::value::{Value, row_count};
use compiler::prelude::Tensor;
use std::collections::{HashMap, HashSet};
use std::iter::zip;

/// The operators that only move elements, whose constants are shapes, positions or labels.
const MOVES: &[&str] = &[
    "ArrayFeatureExtractor",
    "Cast",
    "Flatten",
    "Gather",
    "Identity",
    "Reshape",
    "Shape",
    "Slice",
    "Squeeze",
    "Transpose",
    "Unsqueeze",
];

/// The other operators that a tail may have, beside those that choose. Each has a rule in `gain`, and one in `ties`.
const COMPUTES: &[&str] = &[
    "Abs",
    "Add",
    "And",
    "Clip",
    "Concat",
    "Couple",
    "Div",
    "Exp",
    "Log",
    "LogSoftmax",
    "LpNormalization",
    "Max",
    "Min",
    "Mul",
    "Neg",
    "Normalizer",
    "Not",
    "Or",
    "Pow",
    "Reciprocal",
    "ReduceMean",
    "ReduceSum",
    "Relu",
    "Sigmoid",
    "Softmax",
    "Sqrt",
    "Sub",
    "Sum",
    "Tanh",
    "Where",
    "Xor",
    "ZipMap",
];

/// Returns whether an operator can be in a tail.
pub(crate) fn may_have(operator: &str) -> bool {
    MOVES.contains(&operator) || COMPUTES.contains(&operator) || operators::chooses(operator)
}

/// A model's tail, and what it starts from.
pub(crate) struct Tail {
    /// Every node depends on the logits.
    pub network: Network,
    /// Each input of the tail, as one row of zeros.
    pub logits: Vec<Value>,
    /// The name of each element of its outputs.
    pub columns: Vec<String>,
    /// Each of its values by name, of which only the shape and the kind count.
    outlines: HashMap<String, Value>,
}

impl Tail {
    /// Checks a tail, and folds the nodes that do not depend on the logits into constants.
    pub(crate) fn new(mut network: Network, logits: Vec<Value>) -> Outcome<Self> {
        network.check_names()?;
        let budget = Budget::new(WORK);
        let mut values = network.constants.clone();
        values.extend(zip(network.inputs.iter().cloned(), logits.iter().cloned()));
        for node in &network.nodes {
            let given = |name: &String| values.get(name).filter(|_| !name.is_empty()).cloned();
            let operands = Vec::from_iter(node.inputs.iter().map(given));
            let value = operators::outline(node, &operands, &budget);
            values.insert(node.output.clone(), value.map_err(|error| node.blame(error))?);
        }
        let outputs = network.pick_outputs(&values)?;
        let columns = columns(&network.outputs, &outputs)?;
        network.nodes.retain(|node| !values[&node.output].is_fixed);
        network.constants =
            values.clone().into_iter().filter(|(_, value)| value.is_fixed).collect();
        let network = network.between(network.inputs.clone(), network.outputs.clone());
        if let Some(node) = network.nodes.iter().find(|node| !may_have(&node.operator)) {
            return Err(node.blame(invalid("the client cannot finish it after decryption")));
        }
        NODES.check(network.nodes.len().max(network.constants.len()).max(logits.len()))?;
        Ok(Self { network, logits, columns, outlines: values })
    }

    /// Returns how many logits the tail takes for one row.
    pub(crate) fn width(&self) -> usize {
        self.logits.iter().map(Value::len).sum()
    }

    /// Returns the operators that do more than move elements, each once.
    pub(crate) fn operators(&self) -> Vec<&str> {
        let mut seen = HashSet::new();
        let operators = self.network.nodes.iter().map(|node| node.operator.as_str());
        operators.filter(|name| !MOVES.contains(name) && seen.insert(*name)).collect()
    }

    /// Returns every name and label in the tail.
    pub(crate) fn texts(&self) -> impl Iterator<Item = &String> {
        let Network { nodes, constants, inputs, .. } = &self.network;
        let of_nodes = nodes.iter().flat_map(|node| {
            let texts = node.attributes.keys().flat_map(|name| node.texts(name)).flatten();
            texts.chain(node.attributes.keys()).chain([&node.output])
        });
        let values = constants.values().chain(&self.logits);
        let labels = values.flat_map(|value| value.labels.iter().chain(&value.columns));
        of_nodes.chain(labels.flat_map(|texts| texts.iter())).chain(constants.keys()).chain(inputs)
    }

    /// Returns each row's predictions, from logits that are exact.
    pub(crate) fn finish(&self, logits: &[f64]) -> Outcome<Vec<Vec<Prediction>>> {
        let rows = row_count(logits, self.width())?;
        self.predictions(self.network.run(self.inputs(logits)?)?, rows)
    }

    /// Splits the logits of some rows into the tail's inputs. An input of integers is rounded.
    pub(crate) fn inputs(&self, logits: &[f64]) -> Outcome<Vec<Value>> {
        let width = self.width();
        let rows = row_count(logits, width)?;
        let logits = Tensor::new(&[rows, width], logits);
        let mut start = 0;
        let mut inputs = Vec::new();
        for like in &self.logits {
            let own = logits.slice(1, start..start + like.len());
            let own = if like.is_integer { own.map(f64::round) } else { own };
            inputs.push(like.with(own.reshape(&[&[rows], like.shape()].concat()))?);
            start += like.len();
        }
        Ok(inputs)
    }

    /// Returns the predictions of so many rows, from the tail's outputs for them.
    pub(crate) fn predictions(
        &self,
        outputs: impl IntoIterator<Item = Value>,
        rows: usize,
    ) -> Outcome<Vec<Vec<Prediction>>> {
        let mut table = vec![Vec::new(); rows];
        for output in outputs {
            let cell = |&number: &f64| match &output.labels {
                Some(labels) => labels.get(number as usize).cloned().map(Prediction::Text),
                None if output.is_integer => Some(Prediction::Integer(number.round() as i64)),
                None => Some(Prediction::Real(number)),
            };
            let cells = output.known()?.iter().map(cell).collect::<Option<Vec<_>>>();
            let cells = cells.ok_or_else(|| invalid("an output has no label"))?;
            // A constant output has one row, which stands for all.
            for (row, own) in zip(&mut table, cells.chunks(output.len()).cycle()) {
                row.extend_from_slice(own);
            }
        }
        Ok(table)
    }
}

/// Returns the name of each element of some outputs.
fn columns(names: &[String], outputs: &[Value]) -> Outcome<Vec<String>> {
    COLUMNS.check(outputs.iter().map(Value::len).fold(0, usize::saturating_add))?;
    let bytes = Budget::new(COLUMN_BYTES);
    let mut columns = Vec::new();
    for (name, output) in zip(names, outputs) {
        let has_all = output.columns.as_ref().is_none_or(|own| own.len() == output.len());
        require(has_all, "its outputs do not have one name for each element")?;
        for index in 0..output.len() {
            let column = match &output.columns {
                Some(own) => format!("{name}_{}", own[index]),
                None if output.len() == 1 => name.clone(),
                None => format!("{name}_{index}"),
            };
            bytes.spend(&[column.len()])?;
            columns.push(column);
        }
    }
    Ok(columns)
}
