//! Operators on each element, matrix products, and sums.

use super::*;

type Reals = Tensor<f64>;

pub(super) const OPERATORS: Table = &[
    ("Add", |call| folded(call, |a, b| a + b)),
    ("Sum", |call| folded(call, |a, b| a + b)),
    ("Sub", |call| folded(call, |a, b| a - b)),
    ("Mul", |call| folded(call, |a, b| a * b)),
    ("Div", divide),
    ("Max", |call| folded(call, |a, b| a.max(b))),
    ("Min", |call| folded(call, |a, b| a.min(b))),
    ("Neg", |call| unary(call, |x| -x)),
    ("Abs", |call| unary(call, Reals::abs)),
    ("Exp", |call| unary(call, Reals::exp)),
    ("Log", |call| unary(call, Reals::ln)),
    ("Sqrt", |call| unary(call, Reals::sqrt)),
    ("Reciprocal", |call| unary(call, Reals::recip)),
    ("Erf", |call| unary(call, |x| x.map(libm::erf))),
    ("Sigmoid", |call| unary(call, Reals::sigmoid)),
    ("Tanh", |call| unary(call, Reals::tanh)),
    ("Relu", |call| unary(call, Reals::relu)),
    ("LeakyRelu", leaky_relu),
    ("Gelu", gelu),
    ("Clip", clip),
    ("Pow", power),
    ("MatMul", |call| matmul(call.operand(0)?, call.operand(1)?)),
    ("Gemm", gemm),
    ("BatchNormalization", batch_normalization),
    ("ReduceSum", |call| reduce(call, Reals::sum)),
    ("ReduceMean", |call| reduce(call, Reals::mean)),
];

fn unary(call: Call, function: impl Fn(&Reals) -> Reals) -> Outcome<Value> {
    Value::of(&[call.operand(0)?], function(&call.operand(0)?.tensor))
}

fn joined(operands: &[&Value], join: fn(&Reals, &Reals) -> Reals) -> Outcome<Value> {
    let rank = operands.iter().map(|it| it.shape().len()).max().unwrap_or(0);
    let result = operands.iter().map(|it| it.ranked(rank)).reduce(|a, b| join(&a, &b));
    Value::of(operands, result.expect("there is an operand"))
}

fn folded(call: Call, join: fn(&Reals, &Reals) -> Reals) -> Outcome<Value> {
    joined(&call.all()?, join)
}

fn divide(call: Call) -> Outcome<Value> {
    let quotient = folded(call, |a, b| a / b)?;
    if !quotient.is_integer {
        return Ok(quotient);
    }
    // A product by a reciprocal may fall just short of a whole quotient.
    let whole = Vec::from_iter(
        quotient.known()?.iter().map(|it| (it * (1.0 + 4.0 * f64::EPSILON)).trunc()),
    );
    quotient.with(Tensor::new(quotient.tensor.shape(), &whole))
}

fn leaky_relu(call: Call) -> Outcome<Value> {
    let slope = call.node.real("alpha", 0.01_f32.into());
    unary(call, |x| x * slope + x.relu() * (1.0 - slope))
}

fn gelu(call: Call) -> Outcome<Value> {
    let by_tanh = |x: f64| {
        x * (1.0 + libm::tanh(std::f64::consts::FRAC_2_PI.sqrt() * (x + 0.044_715 * x * x * x)))
            / 2.0
    };
    unary(call, |x| {
        if call.node.text("approximate", "none") == "tanh" { x.map(by_tanh) } else { x.gelu() }
    })
}

fn clip(call: Call) -> Outcome<Value> {
    let bound = |name, index| -> Outcome<_> {
        let given = call.optional(index).map(Value::constants).transpose()?;
        Ok(given.as_deref().or(call.node.numbers(name)).and_then(<[f64]>::first).copied())
    };
    let (min, max) = (bound("min", 1)?, bound("max", 2)?);
    unary(call, |x| {
        let raised = min.map_or(x.clone(), |min| x.max(min));
        max.map_or(raised.clone(), |max| raised.min(max))
    })
}

fn power(call: Call) -> Outcome<Value> {
    let [exponent] = call.operand(1)?.constants()?[..] else {
        return Err(invalid("its exponent must be one number"));
    };
    unary(call, |x| match exponent {
        1.0..=8.0 if exponent.fract() == 0.0 => {
            (1..exponent as usize).fold(x.clone(), |power, _| power * x)
        }
        _ => x.map(move |x| libm::pow(x, exponent)),
    })
}

fn matmul(left: &Value, right: &Value) -> Outcome<Value> {
    let (a, b) = (left.shape(), right.shape());
    require(!a.is_empty() && !b.is_empty(), "a number has no matrix product")?;
    // A vector is a row on the left, and a column on the right.
    let (own, theirs) = (
        [&[1][..usize::from(a.len() == 1)], a].concat(),
        [b, &[1][..usize::from(b.len() == 1)]].concat(),
    );
    let rank = own.len().max(theirs.len());
    let side = |value: &Value, shape: Vec<usize>, other: &Value| match value.is_fixed
        && shape.len() == 2
        && !other.is_fixed
    {
        // Weights with no axis of rows make a linear map.
        true => value.tensor.reshape(&shape),
        false => value.shaped(&[vec![1; rank - shape.len()], shape].concat()),
    };
    let product =
        Value::of(&[left, right], side(left, own, right).matmul(&side(right, theirs, left)))?;
    let is_kept = |&(axis, _): &(usize, _)| {
        !(axis == rank - 2 && a.len() == 1 || axis == rank - 1 && b.len() == 1)
    };
    product.with(product.shaped(&Vec::from_iter(
        product.shape().iter().copied().enumerate().filter(is_kept).map(|it| it.1),
    )))
}

fn gemm(call: Call) -> Outcome<Value> {
    let side = |index, flag| {
        let value = call.operand(index)?;
        if call.node.integer(flag, 0) == 0 {
            return Ok(value.clone());
        }
        require(
            value.shape().len() == 2,
            format_args!("the shape {:?} has no transpose", value.shape()),
        )?;
        value.with(value.tensor.permute(&[0, 2, 1]))
    };
    let scaled = |value: &Value, name| value.with(&value.tensor * call.node.real(name, 1.0));
    let product = scaled(&matmul(&side(0, "transA")?, &side(1, "transB")?)?, "alpha")?;
    call.optional(2).map_or(Ok(product.clone()), |bias| {
        joined(&[&product, &scaled(bias, "beta")?], |a, b| a + b)
    })
}

fn batch_normalization(call: Call) -> Outcome<Value> {
    require(
        call.node.integer("training_mode", 0) == 0,
        "it is in training mode: export the model for inference",
    )?;
    let input = call.operand(0)?;
    let trailing = vec![1; input.shape().len().saturating_sub(2)];
    let each = |index| {
        let values = call.operand(index)?.constants()?;
        Outcome::Ok(Tensor::new(&[&[values.len()], &trailing[..]].concat(), &values))
    };
    require(input.shape().len() >= 2, "its input has no axis of channels")?;
    let factor = each(1)? / (each(4)? + call.node.real("epsilon", 1e-5_f32.into())).sqrt();
    Value::of(&[input], &input.tensor * &factor + (each(2)? - each(3)? * &factor))
}

fn reduce(call: Call, along: fn(&Reals, usize) -> Reals) -> Outcome<Value> {
    let (input, given) = (call.operand(0)?, call.integers("axes", 1)?.unwrap_or_default());
    let mut axes = given.iter().map(|&axis| input.axis(axis)).collect::<Outcome<BTreeSet<_>>>()?;
    if given.is_empty() && call.node.integer("noop_with_empty_axes", 0) == 0 {
        axes.extend(0..input.shape().len());
    }
    let result = Value::of(
        &[input],
        axes.iter().rfold(input.tensor.clone(), |tensor, axis| along(&tensor, axis + 1)),
    )?;
    let kept =
        zip(0.., input.shape()).map(|(axis, &size)| if axes.contains(&axis) { 1 } else { size });
    if call.node.integer("keepdims", 1) == 0 {
        Ok(result)
    } else {
        result.with(result.shaped(&Vec::from_iter(kept)))
    }
}
