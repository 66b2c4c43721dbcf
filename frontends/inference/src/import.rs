//! Cutting a model's graph into its pipeline, its body and its tail.

use crate::analysis::{self, Analysis};
use crate::body::{Body, Layers};
use crate::cells::{BLANKS, Column, InputKind, Missing, ModelInput, text_code};
use crate::element::Element;
use crate::error::{Outcome, invalid, require};
use crate::idioms;
use crate::inputs::{self, InputScale};
use crate::limits::{Budget, INPUTS, TREE_NODES};
use crate::network::Network;
use crate::onnx::{Graph, TESTS_TOKENS};
use crate::pipeline::{Feature, Features, Pipeline, STEPS};
use crate::tail::{self, Tail};
use crate::trees::{Ensemble, fold, is_ensemble};
use crate::value::{Value, element_count};
use client::plan::limits::MAX_ELEMENTS;
use std::collections::BTreeSet;
use std::iter::zip;
use std::sync::Arc;

/// The most rows in a usual batch.
const USUAL_ROWS: usize = 4096;
/// The most elements in any one tensor of a usual batch.
const USUAL_TENSOR: usize = 1 << 18;
/// The most elements in all the tensors of a usual batch.
const USUAL_TOTAL: usize = 1 << 26;
/// The rows that fill a ciphertext of most trees.
const USUAL_TREE_ROWS: usize = 1 << 14;

/// All that is known of a model once it is read.
#[derive(Clone)]
pub(crate) struct Imported {
    pub columns: Vec<Column>,
    /// The type of each column.
    pub elements: Vec<Element>,
    /// The name of each column, or none.
    pub names: Vec<String>,
    /// Whether those are the names of the graph's inputs, and not from its metadata.
    pub has_named_inputs: bool,
    /// The scale of each column, or none.
    pub scales: Vec<InputScale>,
    /// The operators of its pipeline that a client is told of.
    pub steps: Vec<String>,
    pub body: Body,
    pub tail: Arc<Tail>,
    pub usual_rows: usize,
}

/// Checks a whole graph, and cuts it.
pub(crate) fn import(graph: &Graph) -> Outcome<Imported> {
    let inputs = Budget::new(INPUTS);
    for port in &graph.ports {
        let (_, row) = analysis::batch(&port.sizes)?;
        inputs.spend(&[element_count(&row)?])?;
    }
    let network =
        graph.network.between(graph.network.inputs.clone(), graph.network.outputs.clone());
    let mut imported = if network.nodes.iter().any(is_ensemble) {
        with_trees(graph, &network)?
    } else if Pipeline::is_in(graph) {
        with_pipeline(graph, &network)?
    } else {
        with_layers(graph)?
    };
    imported.has_named_inputs = !imported.names.is_empty();
    if imported.names.is_empty() {
        imported.names = inputs::names(&graph.input_names, imported.columns.len());
    }
    Ok(imported)
}

fn analyse(graph: &Graph) -> Outcome<(Analysis, Vec<usize>)> {
    let (batch, shape) = analysis::batch(&graph.ports[0].sizes)?;
    Ok((analysis::analyse(graph, batch, &shape)?, shape))
}

/// Imports a function of one tensor of numbers.
fn with_layers(graph: &Graph) -> Outcome<Imported> {
    let (analysis, shape) = analyse(graph)?;
    let Analysis { network, values } = idioms::rewrite(analysis);
    let [mut body, tail] = tail::split(&network);
    require(!body.outputs.is_empty(), "no output depends on the values of its input")?;
    tail::check_body(&body, &values)?;

    let computed = body.nodes.iter().map(|node| &node.output).chain(&body.inputs);
    let widest = computed.map(|name| values[name].len()).fold(1, usize::max);
    let total: usize = values.values().filter(|value| !value.is_fixed).map(Value::len).sum();
    let rows = (USUAL_TENSOR / widest).min(USUAL_TOTAL / total);
    let logits = body.pick_outputs(&values)?.iter().map(Value::zeros).collect::<Outcome<_>>()?;
    let scales = inputs::scales(&body, &values);
    body.pool_first();
    let element = graph.elements[&body.inputs[0]];
    let width = shape.iter().product();
    Ok(Imported {
        columns: vec![Column::plain(kind_of(element)); width],
        elements: vec![element; width],
        names: Vec::new(),
        has_named_inputs: false,
        scales,
        steps: Vec::new(),
        body: Body::Layers(Layers { network: body, shape, element, features: None }),
        tail: Tail::new(tail, logits)?.into(),
        usual_rows: 1 << rows.clamp(1, USUAL_ROWS).ilog2(),
    })
}

fn kind_of(element: Element) -> InputKind {
    match element {
        Element::Float | Element::Double => InputKind::Reals,
        Element::Text => InputKind::Texts,
        Element::Signed { .. } | Element::Unsigned { .. } | Element::Bool => InputKind::Integers,
    }
}

/// Returns a pipeline's columns. `unfilled` is what becomes of a missing value that some of these features pass on.
fn columns(pipeline: &Pipeline, features: &[&Feature], unfilled: Missing) -> Vec<Column> {
    let mut missing = vec![Missing::Imputed; pipeline.elements.len()];
    for feature in features.iter().filter(|feature| feature.at(f64::NAN).is_nan()) {
        missing[feature.column] = unfilled;
    }
    if unfilled != Missing::Refused && missing.contains(&unfilled) {
        // A plan of trees must not show which columns the pipeline drops.
        let read = BTreeSet::from_iter(features.iter().map(|feature| feature.column));
        for column in (0..missing.len()).filter(|column| !read.contains(column)) {
            missing[column] = unfilled;
        }
    }
    let mut columns = Vec::new();
    for ((&element, unknown), missing) in zip(zip(&pipeline.elements, &pipeline.unknown), missing) {
        let holds = kind_of(element);
        let is_refused = match holds {
            InputKind::Reals => unknown.contains(f64::NAN),
            InputKind::Integers => true,
            InputKind::Texts => BLANKS.iter().all(|blank| unknown.contains(text_code(blank))),
        };
        let missing = if is_refused { Missing::Refused } else { missing };
        let takes_infinities = holds == InputKind::Reals && unfilled != Missing::Refused;
        columns.push(Column {
            input: ModelInput { holds, missing, takes_infinities },
            unknown: unknown.clone(),
        });
    }
    columns
}

/// Imports a pipeline, and the function of reals that follows it.
fn with_pipeline(graph: &Graph, network: &Network) -> Outcome<Imported> {
    let steps = network.nodes.iter().filter(|node| {
        STEPS.contains(&node.operator.as_str()) || node.attributes.contains_key(TESTS_TOKENS)
    });
    let pipeline = Pipeline::trace(graph, steps.map(|node| node.output.clone()).collect())?;
    let rest = pipeline.rest(network);
    if let Some(late) = rest.nodes.iter().find(|node| STEPS.contains(&node.operator.as_str())) {
        return Err(pipeline.blame_end(network, late));
    }
    require(!rest.inputs.is_empty(), "no output depends on the values of its input")?;
    let unread = Feature::constant(0, 0.0);
    let mut features = Vec::new();
    let mut starts = Vec::new();
    for name in &rest.inputs {
        let reader = rest.nodes.iter().find(|node| node.inputs.contains(name));
        let blame = |error| if let Some(node) = reader { node.blame(error) } else { error };
        let own = pipeline.features(name).map_err(blame)?.0;
        // The client need not send a value of which only the shape is read.
        let mut readers = rest.nodes.iter().filter(|node| node.inputs.contains(name));
        let is_read = rest.outputs.contains(name) || readers.any(|node| node.operator != "Shape");
        features.extend(own.into_iter().map(|feature| if is_read { feature } else { &unread }));
        starts.push(pipeline.port(name, pipeline.row_shape(name).map_err(blame)?));
    }

    let mut imported = with_layers(&graph.after(&starts)?)?;
    let Body::Layers(layers) = &mut imported.body else { unreachable!("it has no trees") };
    imported.columns = columns(&pipeline, &features, Missing::Refused);
    imported.scales =
        layers.features.insert(Features::new(&features)?).scales(imported.columns.len());
    Ok(Imported {
        elements: pipeline.elements,
        names: pipeline.names,
        steps: pipeline.steps,
        ..imported
    })
}

/// Imports a pipeline, the trees that follow it, and their tail.
fn with_trees(graph: &Graph, network: &Network) -> Outcome<Imported> {
    let nodes = Vec::from_iter(network.nodes.iter().filter(|node| is_ensemble(node)));
    let pipeline =
        Pipeline::trace(graph, nodes.iter().map(|node| node.inputs[0].clone()).collect())?;
    let budget = Budget::new(TREE_NODES);
    let mut ensembles = Vec::new();
    let mut tested = Vec::new();
    for &node in &nodes {
        if !pipeline.has(&node.inputs[0]) {
            return Err(pipeline.blame_end(network, node));
        }
        let mut read = || {
            let (features, element) = pipeline.features(&node.inputs[0])?;
            require(pipeline.row_shape(&node.inputs[0])?.len() == 1, "its input must be a matrix")?;
            // onnxruntime compares integers as floats.
            let rounded = Vec::from_iter(
                features.iter().filter(|_| !element.is_real()).map(|feature| feature.as_float()),
            );
            let compared =
                if element.is_real() { features.clone() } else { rounded.iter().collect() };
            tested.extend(features);
            Ensemble::read(node, &compared, &budget)
        };
        ensembles.push(read().map_err(|error| node.blame(error))?);
    }

    let after = network
        .between(nodes.iter().map(|node| node.output.clone()).collect(), network.outputs.clone());
    if let Some(node) =
        after.nodes.iter().find(|node| node.inputs.iter().any(|name| network.inputs.contains(name)))
    {
        let reason = "it leads from the inputs to an output past the trees, and a model is either all trees or has none: \
            export the other part as a model of its own";
        return Err(node.blame(invalid(reason)));
    }
    require(
        !after.outputs.iter().any(|name| network.inputs.contains(name)),
        "an output is one of its inputs",
    )?;
    let folded = fold(&after, &ensembles)?;

    let sums = folded.values.iter().map(|(name, _)| name.clone()).collect();
    if let Some(node) =
        network.between(sums, network.outputs.clone()).nodes.iter().find(|node| is_ensemble(node))
    {
        let reason = "it is a single tree in a hard vote with whole ensembles, which is not supported: \
            vote with voting=\"soft\", or among single trees or ensembles alone";
        return Err(node.blame(invalid(reason)));
    }
    let starts = Vec::from_iter(folded.values.iter().map(|(name, row)| pipeline.port(name, row)));
    let tail_graph = graph.after(&starts)?;
    if let Some(node) =
        tail_graph.network.nodes.iter().find(|node| STEPS.contains(&node.operator.as_str()))
    {
        return Err(node.blame(invalid(
            "it is supported only before the trees, or on the result of one tree",
        )));
    }
    let (Analysis { network: tail, values }, _) = analyse(&tail_graph)?;
    if let Some(node) = tail.nodes.iter().find(|node| !tail::may_have(&node.operator)) {
        let reason = "it follows the trees, and is no step that the client can finish: end the model before it";
        return Err(node.blame(invalid(reason)));
    }
    let logits = vec![values[&tail.inputs[0]].zeros()?];

    let unfilled = if folded.ensemble.routes_missing { Missing::Routed } else { Missing::Unrouted };
    let widest = pipeline.elements.len().max(folded.ensemble.base.len());
    Ok(Imported {
        columns: columns(&pipeline, &tested, unfilled),
        scales: Features::new(&tested)
            .map_or(Vec::new(), |features| features.scales(pipeline.elements.len())),
        usual_rows: 1 << (MAX_ELEMENTS / widest).clamp(1, USUAL_TREE_ROWS).ilog2(),
        elements: pipeline.elements,
        names: pipeline.names,
        has_named_inputs: false,
        steps: pipeline.steps,
        body: Body::Trees(folded.ensemble),
        tail: Tail::new(tail, logits)?.into(),
    })
}
