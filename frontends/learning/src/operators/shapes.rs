//! Operators that make, pick and move elements.

use super::*;

pub(super) const OPERATORS: Table = &[
    ("Constant", constant),
    ("Identity", |call| call.operand(0).cloned()),
    ("Dropout", dropout),
    ("Cast", cast),
    ("Shape", shape),
    ("Reshape", reshape),
    ("Flatten", flatten),
    ("Squeeze", squeeze),
    ("Unsqueeze", unsqueeze),
    ("Transpose", transpose),
    ("Concat", concatenate),
    ("Slice", slice),
    ("Gather", |call| gather(call, call.node.integer("axis", 0))),
    ("ArrayFeatureExtractor", extract),
];

fn constant(call: Call) -> Outcome<Value> {
    match call.node.attributes.iter().next() {
        Some((_, Attribute::Tensor(value))) => Ok(value.clone()),
        Some((name, Attribute::Numbers(numbers))) => {
            let shape = if name.ends_with('s') { vec![numbers.len()] } else { Vec::new() };
            Value::fixed(&shape, numbers, name.starts_with("value_int"))
        }
        _ => Err(invalid("it does not hold numbers")),
    }
}

fn dropout(call: Call) -> Outcome<Value> {
    let trains = call.optional(2).map(Value::integers).transpose()?.is_some_and(|flag| flag != [0]);
    require(!trains, "it is in training mode: export the model for inference")?;
    call.operand(0).cloned()
}

fn cast(call: Call) -> Outcome<Value> {
    let input = call.operand(0)?;
    // ONNX's numbers for the types.
    match (call.node.integer("to", 0), &input.labels) {
        (8, Some(_)) => Ok(input.clone()),
        (1 | 11, None) => Ok(Value { is_integer: false, ..input.clone() }),
        (6 | 7, None) if input.is_integer => Ok(input.clone()),
        (6 | 7, None) => {
            let whole = Vec::from_iter(input.known()?.into_iter().map(f64::trunc));
            Ok(Value { is_integer: true, ..input.with(Tensor::new(input.tensor.shape(), &whole))? })
        }
        (other, _) => Err(invalid(format!("a cast to type {other} is not supported"))),
    }
}

/// An end of a slice of `size` positions, which may be counted from the end or be past it.
fn clamped(index: i64, size: usize, [least, most]: [i64; 2]) -> i64 {
    (if index < 0 { index.saturating_add(size as i64) } else { index }).clamp(least, most)
}

fn shape(call: Call) -> Outcome<Value> {
    let shape = call.operand(0)?.shape();
    let [start, end] = [("start", 0), ("end", i64::MAX)].map(|(name, default)| {
        clamped(call.node.integer(name, default), shape.len(), [0, shape.len() as i64]) as usize
    });
    let sizes = Vec::from_iter(shape[start..end.max(start)].iter().map(|&size| size as f64));
    Value::fixed(&[sizes.len()], &sizes, true)
}

fn reshape(call: Call) -> Outcome<Value> {
    let (input, wanted) = (call.operand(0)?, call.operand(1)?.integers()?);
    let size = |(axis, &size): (usize, &i64)| match size {
        -1 => 1,
        0 if call.node.integer("allowzero", 0) == 0 => {
            input.shape().get(axis).copied().unwrap_or(0)
        }
        _ => size.try_into().unwrap_or(0),
    };
    let mut shape = Vec::from_iter(wanted.iter().enumerate().map(size));
    if let Some(open) = wanted.iter().position(|&size| size == -1) {
        shape[open] = input.len() / element_count(&shape)?;
    }
    require(
        element_count(&shape).ok() == Some(input.len()),
        format_args!("the shape {:?} cannot become {wanted:?}", input.shape()),
    )?;
    input.with(input.shaped(&shape))
}

fn flatten(call: Call) -> Outcome<Value> {
    let (input, axis) = (call.operand(0)?, call.node.integer("axis", 1));
    let axis = if axis == input.shape().len() as i64 { axis as usize } else { input.axis(axis)? };
    let (outer, inner) = input.shape().split_at(axis);
    input.with(input.shaped(&[outer.iter().product(), inner.iter().product()]))
}

fn squeeze(call: Call) -> Outcome<Value> {
    let input = call.operand(0)?;
    let axes = call
        .integers("axes", 1)?
        .map(|axes| axes.iter().map(|&axis| input.axis(axis)).collect::<Outcome<Vec<_>>>());
    let (axes, sizes) = (axes.transpose()?, input.shape().iter().copied().enumerate());
    let kept =
        sizes.filter(|(axis, size)| axes.as_ref().map_or(*size > 1, |axes| !axes.contains(axis)));
    input.with(input.shaped(&Vec::from_iter(kept.map(|(_, size)| size))))
}

fn unsqueeze(call: Call) -> Outcome<Value> {
    let (input, given) = (call.operand(0)?, call.integers("axes", 1)?.unwrap_or_default());
    let rank = input.shape().len() + given.len();
    let axes = BTreeSet::from_iter(given.iter().filter_map(|&axis| position(axis, rank)));
    require(
        axes.len() == given.len(),
        format_args!("{given:?} are not different axes out of {rank}"),
    )?;
    let mut shape = input.shape().to_vec();
    axes.into_iter().for_each(|axis| shape.insert(axis, 1));
    input.with(input.shaped(&shape))
}

fn transpose(call: Call) -> Outcome<Value> {
    let input = call.operand(0)?;
    let order = call
        .node
        .integers("perm")
        .unwrap_or_else(|| (0..input.shape().len() as i64).rev().collect());
    let axes = [Ok(0)].into_iter().chain(order.iter().map(|&axis| Ok(input.axis(axis)? + 1)));
    input.with(input.tensor.permute(&axes.collect::<Outcome<Vec<_>>>()?))
}

fn concatenate(call: Call) -> Outcome<Value> {
    let parts = call.all()?;
    let (axis, rows) = (
        parts[0].axis(call.node.integer("axis", 0))?,
        parts.iter().map(|it| it.row_count()).fold(1, usize::max),
    );
    let full = |part: &&Value| {
        if part.row_count() == rows {
            part.tensor.clone()
        } else {
            part.tensor.take(0, &vec![0; rows])
        }
    };
    Value::of(&parts, Tensor::concatenate(&Vec::from_iter(parts.iter().map(full)), axis + 1))
}

fn slice(call: Call) -> Outcome<Value> {
    let input = call.operand(0)?;
    let (starts, ends) = (
        call.integers("starts", 1)?.unwrap_or_default(),
        call.integers("ends", 2)?.unwrap_or_default(),
    );
    let axes = call.integers("axes", 3)?.unwrap_or_else(|| (0..starts.len() as i64).collect());
    let steps = call.integers("steps", 4)?.unwrap_or_else(|| vec![1; starts.len()]);
    let fit = [ends.len(), axes.len(), steps.len()] == [starts.len(); 3] && !steps.contains(&0);
    require(
        fit && axes.len() <= input.shape().len(),
        "its starts, ends, axes and steps do not fit together",
    )?;
    zip(zip(starts, ends), zip(axes, steps)).try_fold(
        input.clone(),
        |value, ((start, end), (axis, step))| {
            let axis = value.axis(axis)?;
            let (size, stride) =
                (value.shape()[axis], usize::try_from(step.unsigned_abs()).unwrap_or(usize::MAX));
            let positions: Vec<_> = match size as i64 {
                most if step > 0 => (clamped(start, size, [0, most])
                    ..clamped(end, size, [0, most]))
                    .step_by(stride)
                    .collect(),
                most => (clamped(end, size, [-1, most - 1]) + 1
                    ..=clamped(start, size, [0, most - 1]))
                    .rev()
                    .step_by(stride)
                    .collect(),
            };
            value.with(
                value
                    .tensor
                    .take(axis + 1, &Vec::from_iter(positions.into_iter().map(|at| at as usize))),
            )
        },
    )
}

fn gather(call: Call, axis: i64) -> Outcome<Value> {
    let (data, indices) = (call.operand(0)?, call.operand(1)?);
    let (axis, shape) = (data.axis(axis)?, data.shape());
    let found = |&index: &f64| {
        position(index as i64, shape[axis])
            .ok_or_else(|| invalid(format!("axis {axis} of {shape:?} has no position {index}")))
    };
    require(indices.labels.is_none(), "labels are not positions")?;
    let positions = indices.known()?.iter().map(found).collect::<Outcome<Vec<_>>>()?;
    // Positions that differ from row to row pick from a table, such as that of the labels.
    require(
        indices.is_fixed || data.is_fixed && axis == 0,
        "its positions depend on the input, and do not pick from a table",
    )?;
    let rows = data.row_count().max(indices.row_count());
    let result = data
        .tensor
        .take(axis + 1, &positions)
        .reshape(&[&[rows], &shape[..axis], indices.shape(), &shape[axis + 1..]].concat());
    Ok(Value { is_fixed: data.is_fixed && indices.is_fixed, ..data.with(result)? })
}

fn extract(call: Call) -> Outcome<Value> {
    let (picked, shape) = (gather(call, -1)?, call.operand(0)?.shape());
    let leading = if shape.len() == 1 { &[1] } else { &shape[..shape.len() - 1] };
    picked.with(picked.shaped(&[leading, &[call.operand(1)?.len()]].concat()))
}
