//! Following a graph from its inputs, for as long as each element depends on one column.

use super::encoders::encode_known;
use super::feature::Feature;
use super::rules::STEPS;
use super::step::{Input, Step};
use super::table::{Arena, Table};
use crate::analysis::{self, Batch};
use crate::cells::ValueSet;
use crate::element::Element;
use crate::error::{ModelError, Outcome, invalid, require};
use crate::limits::{Budget, WORK};
use crate::network::Network;
use crate::node::Node;
use crate::onnx::{Graph, Port, tabular};
use crate::operators;
use crate::value::{Value, element_count};
use std::collections::{HashMap, HashSet};

/// The steps at the start of a model, as functions of its columns.
pub(crate) struct Pipeline {
    /// The type of each column.
    pub elements: Vec<Element>,
    /// The name of each column, if each input is one.
    pub names: Vec<String>,
    /// For each column, the values that an encoder has no answer for.
    pub unknown: Vec<ValueSet>,
    /// Those of [`STEPS`] that the model has.
    pub steps: Vec<String>,
    /// The size of the inputs' first axis, if that is fixed.
    batch: Option<usize>,
    arena: Arena,
    tables: HashMap<String, Table>,
}

/// Returns whether a step keeps an affine feature affine, or gives a constant that such a step may need.
fn is_affine(node: &Node) -> bool {
    match node.operator.as_str() {
        "Add" | "Div" | "Mul" | "Neg" | "ReduceSum" | "Scaler" | "Shape" | "Sub" => true,
        "Cast" => Element::from_onnx(node.integer("to", 0)).is_ok_and(Element::is_real),
        operator => operators::only_moves(operator),
    }
}

impl Pipeline {
    /// Returns whether a graph is more than a function of one tensor of numbers.
    pub(crate) fn is_in(graph: &Graph) -> bool {
        graph.ports.len() > 1
            || graph.elements[&graph.ports[0].name] == Element::Text
            || graph
                .network
                .nodes
                .iter()
                .any(|node| tabular::has(&node.operator) || node.operator == "Embedding")
    }

    /// Follows a graph for as long as its nodes are steps on single columns. Past the values that are `wanted` as features,
    /// it takes only affine steps, since a client would have to know any other.
    pub(crate) fn trace(graph: &Graph, wanted: Vec<String>) -> Outcome<Self> {
        let mut pipeline = Self::of_inputs(graph)?;
        let inputs = &graph.network.inputs;
        let before = graph.network.between(inputs.clone(), wanted).nodes;
        let before = HashSet::<_>::from_iter(before.iter().map(|node| &node.output));
        let Network { nodes, mut constants, .. } =
            graph.network.between(inputs.clone(), graph.network.outputs.clone());
        let budget = Budget::new(WORK);
        for node in nodes.iter().filter(|node| before.contains(&node.output) || is_affine(node)) {
            pipeline.visit(node, &mut constants, &budget).map_err(|error| node.blame(error))?;
        }
        Ok(pipeline)
    }

    fn of_inputs(graph: &Graph) -> Outcome<Self> {
        let batch = graph.ports[0].sizes.first().copied().flatten().filter(|&rows| rows > 0);
        let mut pipeline = Self {
            elements: Vec::new(),
            names: Vec::new(),
            unknown: Vec::new(),
            steps: Vec::new(),
            batch,
            arena: Arena::new(batch.unwrap_or(2)),
            tables: HashMap::new(),
        };
        let budget = Budget::new(WORK);
        for Port { name, sizes } in &graph.ports {
            let (kind, mut shape) = analysis::batch(sizes)?;
            require(
                matches!((kind, batch), (Batch::Open, None))
                    || batch.is_some() && sizes.first() == Some(&batch),
                format_args!(
                    "its input {name:?} does not have the rows along its first axis, as the first input does"
                ),
            )?;
            shape[0] = pipeline.arena.rows;
            let width = element_count(&shape)? / shape[0];
            budget.spend(&shape)?;
            let element = graph.elements[name];
            let mut ids = Vec::new();
            for _ in 0..width {
                let column = Feature::identity(pipeline.elements.len());
                ids.push(pipeline.arena.add(if element == Element::Float {
                    column.as_float()
                } else {
                    column
                })?);
                pipeline.elements.push(element);
            }
            let cells =
                (0..shape[0] * width).map(|at| pipeline.arena.cell(ids[at % width], at / width));
            let cells = Value::fixed(&shape, &Vec::from_iter(cells), false)?;
            pipeline.tables.insert(name.clone(), Table { cells, element });
        }
        if graph.ports.len() == pipeline.elements.len() && graph.ports.len() > 1 {
            pipeline.names.clone_from(&graph.network.inputs);
        }
        pipeline.unknown.resize(pipeline.elements.len(), ValueSet::default());
        Ok(pipeline)
    }

    fn visit(
        &mut self,
        node: &Node,
        constants: &mut HashMap<String, Value>,
        budget: &Budget,
    ) -> Outcome {
        let mut inputs = Vec::new();
        for name in &node.inputs {
            inputs.push(match (self.tables.get(name), constants.get(name)) {
                _ if name.is_empty() => None,
                (Some(table), _) if node.operator == "Shape" => {
                    Some(Input::Constant(table.cells.clone()))
                }
                (Some(table), _) => Some(Input::Table(table.clone())),
                (None, Some(constant)) => Some(Input::Constant(constant.clone())),
                (None, None) => return Ok(()),
            });
        }
        if inputs.iter().any(|input| matches!(input, Some(Input::Table(_)))) {
            let mut step = Step {
                node,
                inputs: &inputs,
                arena: &mut self.arena,
                budget,
                unknown: &mut self.unknown,
            };
            let Some(table) = step.apply()? else { return Ok(()) };
            self.tables.insert(node.output.clone(), table);
            if STEPS.contains(&node.operator.as_str()) && !self.steps.contains(&node.operator) {
                self.steps.push(node.operator.clone());
            }
        } else if let ("LabelEncoder", [Some(Input::Constant(keys))]) =
            (&*node.operator, &inputs[..])
        {
            // That is how skl2onnx writes the text that fills a gap.
            constants.insert(node.output.clone(), encode_known(node, keys)?.0);
        } else if ["Add", "Shape"].contains(&&*node.operator)
            || operators::only_moves(&node.operator)
        {
            let constant =
                |input| if let Some(Input::Constant(value)) = input { Some(value) } else { None };
            let operands = Vec::from_iter(inputs.into_iter().map(constant));
            constants.insert(node.output.clone(), operators::apply(node, &operands, budget)?);
        }
        Ok(())
    }

    /// Returns whether a value is a table of features.
    pub(crate) fn has(&self, name: &str) -> bool {
        self.tables.contains_key(name)
    }

    /// Returns the part of a network that follows the pipeline. Its inputs are the tables that it reads.
    pub(crate) fn rest(&self, network: &Network) -> Network {
        let rest =
            network.between(Vec::from_iter(self.tables.keys().cloned()), network.outputs.clone());
        let mut seen = HashSet::new();
        let read = rest.nodes.iter().flat_map(|node| &node.inputs).chain(&rest.outputs);
        let inputs = read.filter(|name| self.has(name) && seen.insert(*name)).cloned().collect();
        Network { inputs, ..rest }
    }

    /// Returns the features in a row of a value, which must be numbers, and their type.
    pub(crate) fn features(&self, name: &str) -> Outcome<(Vec<&Feature>, Element)> {
        let table = &self.tables[name];
        require(table.element != Element::Text, "it reads texts, and needs an encoder before it")?;
        Ok((self.arena.row(table)?, table.element))
    }

    /// Returns a value of the model that has the rows, and these sizes in each.
    pub(crate) fn port(&self, name: &str, row: &[usize]) -> Port {
        let sizes = [self.batch].into_iter().chain(row.iter().copied().map(Some));
        Port { name: name.into(), sizes: sizes.collect() }
    }

    /// Returns the shape of one row of a table.
    pub(crate) fn row_shape(&self, name: &str) -> Outcome<&[usize]> {
        let shape = self.tables[name].cells.shape();
        shape
            .strip_prefix(&[self.arena.rows])
            .ok_or_else(|| invalid("its input has no axis of rows"))
    }

    /// Returns the refusal of a node that needs features, and whose input is past the pipeline's end.
    pub(crate) fn blame_end(&self, network: &Network, node: &Node) -> ModelError {
        let before =
            network.between(Vec::from_iter(self.tables.keys().cloned()), node.inputs.clone());
        let reads_table = |node: &&Node| node.inputs.iter().any(|name| self.has(name));
        let cause = match before.nodes.iter().find(reads_table) {
            Some(end) => format!("it comes after the {} that gives {:?}", end.operator, end.output),
            None => "its input is no step on the model's columns".into(),
        };
        node.blame(invalid(format!(
            "{cause}, and it can follow only steps that scale, fill, encode or move single columns: apply that one to \
             the table beforehand, or train the model without it"
        )))
    }
}
