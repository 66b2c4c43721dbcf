//! A model's graph, and running it.

use crate::error::invalid;
use crate::*;

#[derive(Clone)]
pub(crate) enum Attribute {
    /// One or more reals or integers.
    Numbers(Vec<f64>),
    Texts(Vec<String>),
    Tensor(Value),
}

#[derive(Clone, Default)]
pub(crate) struct Node {
    pub operator: String,
    /// An empty name is an optional input that is left out.
    pub inputs: Vec<String>,
    pub output: String,
    pub attributes: HashMap<String, Attribute>,
    /// The version of ONNX's operators that it is of.
    pub opset: i64,
}

/// Nodes, each after those that it reads.
#[derive(Clone, Default)]
pub(crate) struct Network {
    pub nodes: Vec<Node>,
    pub constants: HashMap<String, Value>,
    pub inputs: Vec<String>,
    pub outputs: Vec<String>,
}

impl Node {
    pub(crate) fn numbers(&self, name: &str) -> Option<&[f64]> {
        if let Some(Attribute::Numbers(numbers)) = self.attributes.get(name) {
            Some(numbers)
        } else {
            None
        }
    }

    pub(crate) fn integers(&self, name: &str) -> Option<Vec<i64>> {
        self.numbers(name).map(|numbers| numbers.iter().map(|&it| it as i64).collect())
    }

    pub(crate) fn real(&self, name: &str, default: f64) -> f64 {
        self.numbers(name).and_then(<[f64]>::first).copied().unwrap_or(default)
    }

    pub(crate) fn integer(&self, name: &str, default: i64) -> i64 {
        self.real(name, default as f64) as i64
    }

    pub(crate) fn texts(&self, name: &str) -> Option<&[String]> {
        if let Some(Attribute::Texts(texts)) = self.attributes.get(name) {
            Some(texts)
        } else {
            None
        }
    }

    pub(crate) fn text<'a>(&'a self, name: &str, default: &'a str) -> &'a str {
        self.texts(name).and_then(<[String]>::first).map_or(default, String::as_str)
    }

    /// Names it as the place of an error.
    pub(crate) fn blame(&self, error: ModelError) -> ModelError {
        ModelError::Node {
            operator: self.operator.clone(),
            output: self.output.clone(),
            reason: error.to_string(),
        }
    }
}

impl Network {
    /// Just what leads from some values to others.
    pub(crate) fn between(&self, inputs: Vec<String>, outputs: Vec<String>) -> Self {
        let (mut needed, mut nodes) = (HashSet::<_>::from_iter(&outputs), Vec::new());
        for node in self.nodes.iter().rev().filter(|node| !inputs.contains(&node.output)) {
            if needed.contains(&node.output) {
                needed.extend(&node.inputs);
                nodes.push(node.clone());
            }
        }
        nodes.reverse();
        let constants =
            self.constants.clone().into_iter().filter(|(name, _)| needed.contains(name)).collect();
        Self { nodes, constants, inputs, outputs }
    }

    pub(crate) fn run(&self, inputs: Vec<Value>) -> Outcome<Vec<Value>> {
        let mut values = self.constants.clone();
        values.extend(zip(self.inputs.iter().cloned(), inputs));
        let get = |values: &HashMap<String, Value>, name: &String| {
            values
                .get(name)
                .cloned()
                .ok_or_else(|| invalid(format!("nothing that can be imported gives {name:?}")))
        };
        for node in &self.nodes {
            let operands = node
                .inputs
                .iter()
                .map(|name| (!name.is_empty()).then(|| get(&values, name)).transpose());
            let value = operands
                .collect::<Outcome<Vec<_>>>()
                .and_then(|operands| operators::apply(node, &operands));
            values.insert(node.output.clone(), value.map_err(|error| node.blame(error))?);
        }
        self.outputs.iter().map(|name| get(&values, name)).collect()
    }
}
