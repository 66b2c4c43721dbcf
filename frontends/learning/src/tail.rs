//! The end of a model, which the key's owner can finish in the clear because it has no weights.

use crate::*;

/// What a tail starts at.
const STARTS: &[&str] = &["Sigmoid", "Softmax", "LogSoftmax", "ArgMax", "ZipMap"];
/// What else it may have, whose constants are shapes, positions or labels.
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

/// The body and the tail. The body's outputs are the tail's inputs.
pub(crate) fn split(network: &Network) -> [Network; 2] {
    let mut varying = HashSet::<_>::from_iter(&network.inputs);
    for node in &network.nodes {
        if node.inputs.iter().any(|input| varying.contains(input)) {
            varying.insert(&node.output);
        }
    }
    let makers: HashMap<_, _> =
        network.nodes.iter().map(|node| (&node.output, node.operator.as_str())).collect();
    let is_weightless = |node: &Node| {
        let is_plain = |name: &String| {
            let is_one =
                |value: &Value| value.is_integer || value.constants().is_ok_and(|it| it == [1.0]);
            varying.contains(name) || network.constants.get(name).is_some_and(is_one)
        };
        match node.operator.as_str() {
            // `1 - p`, beside `p`.
            "Sub" | "Concat" => node.inputs.iter().all(is_plain),
            "Normalizer" => matches!(
                node.inputs.first().and_then(|it| makers.get(it)),
                Some(&"Sigmoid" | &"Softmax")
            ),
            other => STARTS.contains(&other) || MOVES.contains(&other),
        }
    };
    // A node stays in the body if anything after it does.
    let mut kept = HashSet::new();
    for node in network.nodes.iter().rev() {
        if kept.contains(&node.output) || !is_weightless(node) {
            kept.extend(node.inputs.iter().chain([&node.output]));
        }
    }
    let (mut late, mut read) = (HashSet::new(), Vec::new());
    for node in network
        .nodes
        .iter()
        .filter(|node| varying.contains(&node.output) && !kept.contains(&node.output))
    {
        if STARTS.contains(&node.operator.as_str())
            || node.inputs.iter().any(|input| late.contains(input))
        {
            late.insert(&node.output);
            read.extend(&node.inputs);
        }
    }
    let crossing = read
        .into_iter()
        .chain(&network.outputs)
        .filter(|name| varying.contains(name) && !late.contains(name));
    let mut seen = HashSet::new();
    let cut = Vec::from_iter(crossing.filter(|name| seen.insert(*name)).cloned());
    [
        network.between(network.inputs.clone(), cut.clone()),
        network.between(cut, network.outputs.clone()),
    ]
}
