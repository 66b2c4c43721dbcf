//! Which logits decide a model's label, for a server that shows only that label.

use super::affine::Affine;
use super::{POSTPROCESSING, Tail};
use crate::error::{Outcome, invalid};
use crate::limits::{Budget, WORK};
use crate::network::Network;
use crate::node::Node;
use crate::operators::{self, Call};
use crate::value::Value;
use compiler::prelude::Tensor;
use std::collections::HashSet;

/// The name of the one input of a tail that starts from the winning class.
const WINNER: &str = "the winning class";
/// The operators that give their operand's elements in the same order.
const VIEWS: &[&str] = &["Flatten", "Identity", "Reshape", "Squeeze", "Unsqueeze", "ZipMap"];

/// How a label comes of the logits: it is that of the class with the greatest score.
pub(crate) struct Decision {
    /// For each class, the position and the weight of each logit in its score.
    weights: Vec<Vec<(usize, f64)>>,
    offsets: Tensor<f64>,
    /// The tail that gives the model's labels, and none of its other outputs. It takes a flag for each class, of which
    /// the greatest is the winner's.
    pub tail: Tail,
}

impl Decision {
    /// Returns the scores of `[rows, classes]`, from the logits of those rows.
    pub(crate) fn scores(&self, logits: &Tensor<f64>) -> Tensor<f64> {
        logits.sparse_matmul(&self.weights) + &self.offsets
    }
}

/// The value of a tail that ranks the classes as its label does.
enum Ranking<'a> {
    /// The value has a score for each class.
    Scores(&'a String),
    /// The value is one score, which is above 0 for the second of two classes.
    Margin(&'a String),
}

impl Tail {
    /// Returns how the model's label comes of its logits. A model that ends in one list of scores or probabilities has
    /// the position of the greatest for its label.
    pub(crate) fn decision(&self) -> Outcome<Decision> {
        let refusal = || {
            invalid(
                "its label is not that of the greatest of some sums of its logits, so the server cannot pick it: compile it with its logits",
            )
        };
        let choices = self.network.nodes.iter().filter(|node| operators::chooses(&node.operator));
        let choice = match (&Vec::from_iter(choices)[..], &self.network.outputs[..]) {
            ([choice], _) if choice.operator.starts_with("Arg") && choice.inputs.len() == 1 => {
                Some(*choice)
            }
            ([], [_]) => None,
            _ => return Err(refusal()),
        };
        if choice.is_some_and(|choice| self.outlines[&choice.output].len() != 1) {
            return Err(refusal());
        }
        let ranked = choice.map_or(&self.network.outputs[0], |choice| &choice.inputs[0]);
        let ranking = match self.sigmoid_operand(ranked).filter(|_| choice.is_none()) {
            Some(margin) => Ranking::Margin(margin),
            None => self.ranking(ranked),
        };
        let (Ranking::Scores(name) | Ranking::Margin(name)) = ranking;
        let mut scores = self.affine(name)?.ok_or_else(refusal)?;
        if let Ranking::Margin(_) = ranking {
            scores.insert(0, Affine::default());
        }
        if choice.is_some_and(|choice| choice.operator == "ArgMin") {
            scores = scores.iter().map(|score| score.times(-1.0)).collect();
        }
        let classes @ 2.. = scores.len() else { return Err(refusal()) };
        let offsets = Tensor::new(&[classes], &Vec::from_iter(scores.iter().map(|it| it.offset)));
        let weights = scores.into_iter().map(|score| score.terms).collect();
        Ok(Decision { weights, offsets, tail: self.after_choice(choice, classes)? })
    }

    /// Returns the node that gives a value, past those that keep its elements as they are, and that node's result.
    fn source<'a>(&'a self, mut name: &'a String) -> (Option<&'a Node>, &'a String) {
        for node in self.network.nodes.iter().rev() {
            if node.output != *name {
                continue;
            }
            let is_real_cast = node.operator == "Cast" && !operators::casts_to_integers(node);
            if !is_real_cast && !VIEWS.contains(&&*node.operator) {
                return (Some(node), name);
            }
            name = &node.inputs[0];
        }
        (None, name)
    }

    /// Returns `z`, if a value is the one number `sigmoid(z)`.
    fn sigmoid_operand<'a>(&'a self, name: &'a String) -> Option<&'a String> {
        let node = self.source(name).0?;
        (node.operator == "Sigmoid" && self.outlines[name].len() == 1).then(|| &node.inputs[0])
    }

    /// Returns `z`, if a node joins `1 - sigmoid(z)` and `sigmoid(z)`.
    fn two_probabilities<'a>(&'a self, node: &'a Node) -> Option<&'a String> {
        let ("Concat", [first, second]) = (&*node.operator, &node.inputs[..]) else { return None };
        let complement = self.source(first).0.filter(|node| node.operator == "Sub")?;
        let is_one = self.outlines[&complement.inputs[0]].constants().is_ok_and(|all| all == [1.0]);
        let margin = self.sigmoid_operand(second)?;
        (is_one && self.sigmoid_operand(&complement.inputs[1]) == Some(margin)).then_some(margin)
    }

    /// Returns whether a node's result has its elements in the same order of size as its operand.
    fn keeps_order(&self, node: &Node) -> bool {
        let operands =
            Vec::from_iter(node.inputs.iter().map(|name| self.outlines.get(name).cloned()));
        let call = Call { node, operands: &operands, budget: &Budget::new(WORK) };
        let input = &self.outlines[&node.inputs[0]];
        let spans_all = |sizes: &[usize]| sizes.iter().product::<usize>() == input.len();
        match node.operator.as_str() {
            "Exp" | "Sigmoid" | "Sqrt" => true,
            // This raises a squared distance to 0, which only rounding takes it below.
            "Relu" => node.attributes.contains_key(POSTPROCESSING),
            "LogSoftmax" | "Softmax" if operands.len() == 1 => {
                operators::softmax_axes(call).is_ok_and(|axes| spans_all(&input.shape()[axes]))
            }
            "LpNormalization" | "Normalizer" => operators::Norm::of(call)
                .is_ok_and(|(_, axis)| spans_all(&input.shape()[axis..=axis])),
            _ => false,
        }
    }

    /// Follows some scores back for as long as their order stays the same.
    fn ranking<'a>(&'a self, mut name: &'a String) -> Ranking<'a> {
        loop {
            match self.source(name) {
                (Some(node), _) if self.keeps_order(node) => name = &node.inputs[0],
                (node, result) => {
                    let margin = node.and_then(|node| self.two_probabilities(node));
                    return margin.map_or(Ranking::Scores(result), Ranking::Margin);
                }
            }
        }
    }

    /// Returns the tail from a flag for each of so many classes to the outputs that depend only on a choice among them.
    fn after_choice(&self, choice: Option<&Node>, classes: usize) -> Outcome<Self> {
        let mut pick = Node { output: "label".into(), opset: 13, ..Node::default() };
        let mut network = Network { outputs: vec![pick.output.clone()], ..Network::default() };
        let mut shape = vec![classes];
        if let Some(choice) = choice {
            let mut chosen = HashSet::from([&choice.output]);
            for node in &self.network.nodes {
                let is_given = |name: &String| {
                    name.is_empty()
                        || chosen.contains(name)
                        || self.network.constants.contains_key(name)
                };
                if node.inputs.iter().all(is_given) {
                    chosen.insert(&node.output);
                }
            }
            let labels = self.network.outputs.iter().filter(|name| chosen.contains(name));
            network = self.network.between(vec![choice.output.clone()], labels.cloned().collect());
            shape = self.outlines[&choice.inputs[0]].shape().to_vec();
            pick = choice.clone();
        }
        network.inputs = vec![WINNER.into()];
        network
            .nodes
            .insert(0, Node { operator: "ArgMax".into(), inputs: network.inputs.clone(), ..pick });
        let flags = Value { is_fixed: false, ..Value::fixed(&shape, &vec![0.0; classes], false)? };
        Self::new(network, vec![flags])
    }
}
