//! From scores to probabilities and labels.

use super::*;

pub(super) const OPERATORS: Table = &[
    ("Softmax", |call| softmax(call, false)),
    ("LogSoftmax", |call| softmax(call, true)),
    ("ArgMax", argmax),
    ("Normalizer", normalize),
    ("ZipMap", zip_map),
];

/// The elements along an axis of a shape, for each position on the others.
fn lines(values: &[f64], shape: &[usize], axis: usize) -> Vec<Vec<f64>> {
    let step: usize = shape[axis + 1..].iter().product();
    let blocks = values.chunks(step * shape[axis]);
    blocks
        .flat_map(|block| {
            (0..step).map(move |first| block[first..].iter().step_by(step).copied().collect())
        })
        .collect()
}

fn softmax(call: Call, logarithm: bool) -> Outcome<Value> {
    let (input, is_recent) = (call.operand(0)?, call.node.opset >= 13);
    let (axis, shape) =
        (input.axis(call.node.integer("axis", if is_recent { -1 } else { 1 }))?, input.shape());
    // Earlier versions take all the axes from that one on as one.
    let size = if is_recent { shape[axis] } else { shape[axis..].iter().product() };
    let outer = input.row_count() * shape[..axis].iter().product::<usize>();
    let inner = input.row_count() * input.len() / outer / size;
    let (mut scores, each) = (
        input.shaped(&[outer / input.row_count(), size, inner]),
        [input.row_count(), outer / input.row_count(), 1, inner],
    );
    if let Ok(known) = input.known() {
        let greatest = lines(&known, &[outer, size, inner], 1)
            .into_iter()
            .map(|line| line.into_iter().fold(f64::MIN, f64::max));
        scores = scores - Tensor::new(&each, &Vec::from_iter(greatest));
    }
    let total = scores.exp().sum(2).reshape(&each);
    let result = if logarithm { scores - total.ln() } else { scores.exp() / total };
    Ok(Value { is_integer: false, ..Value::of(&[input], result.reshape(input.tensor.shape()))? })
}

fn argmax(call: Call) -> Outcome<Value> {
    let (input, takes_last) = (call.operand(0)?, call.node.integer("select_last_index", 0) != 0);
    let (axis, mut shape) =
        (input.axis(call.node.integer("axis", 0))? + 1, input.tensor.shape().to_vec());
    let best = |line: Vec<f64>| {
        (1..line.len()).fold(0, |best, at| {
            if line[at] > line[best] || takes_last && line[at] == line[best] { at } else { best }
        }) as f64
    };
    let positions = Vec::from_iter(lines(&input.known()?, &shape, axis).into_iter().map(best));
    shape.splice(axis..=axis, (call.node.integer("keepdims", 1) != 0).then_some(1));
    Ok(Value { is_integer: true, ..Value::of(&[input], Tensor::new(&shape, &positions))? })
}

fn normalize(call: Call) -> Outcome<Value> {
    let input = call.operand(0)?;
    let (last, x) = (input.axis(-1)? + 1, &input.tensor);
    // Where every score is tiny, the sum of their sigmoids can be 0.
    let norms = match call.node.text("norm", "MAX") {
        "L1" => x.abs().sum(last) + f64::MIN_POSITIVE,
        "L2" => (x * x).sum(last).sqrt() + f64::MIN_POSITIVE,
        other => return Err(invalid(format!("its norm {other} is not supported"))),
    };
    Value::of(&[input], x / norms.reshape(&[&x.shape()[..last], &[1]].concat()))
}

fn zip_map(call: Call) -> Outcome<Value> {
    let (input, numbers) =
        (call.operand(0)?, call.node.integers("classlabels_int64s").unwrap_or_default());
    let names = call
        .node
        .texts("classlabels_strings")
        .map_or(numbers.iter().map(i64::to_string).collect(), Arc::<[_]>::from);
    require(
        names.len() == input.len(),
        format_args!("it has {} labels for {} scores", names.len(), input.len()),
    )?;
    Ok(Value { columns: Some(names), ..input.clone() })
}
