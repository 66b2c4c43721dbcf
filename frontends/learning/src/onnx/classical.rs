//! The linear models of `ai.onnx.ml`, as plainer nodes. A tail can then start inside one.

use super::*;

pub(super) const NAMES: &[&str] = &["LinearClassifier", "LinearRegressor", "Scaler"];

/// Adds the steps of one node to a network.
struct Steps<'a> {
    network: &'a mut Network,
    whole: &'a Node,
}

impl Steps<'_> {
    fn name(&self) -> String {
        format!(
            "{}, step {}",
            self.whole.output,
            self.network.nodes.len() + self.network.constants.len()
        )
    }

    fn constant(&mut self, value: Value) -> String {
        let name = self.name();
        self.network.constants.insert(name.clone(), value);
        name
    }

    /// One of the node's lists of reals, or else one default.
    fn list(&mut self, name: &str, default: f64) -> Outcome<String> {
        let values = self.whole.numbers(name).map_or(vec![default], <[f64]>::to_vec);
        Ok(self.constant(Value::fixed(&[values.len()], &values, false)?))
    }

    fn step(&mut self, operator: &str, inputs: &[&String], attributes: &[(&str, f64)]) -> String {
        let (inputs, output) = (inputs.iter().copied().cloned().collect(), self.name());
        let attributes = attributes
            .iter()
            .map(|&(name, it)| (name.into(), Attribute::Numbers(vec![it])))
            .collect();
        self.network.nodes.push(Node {
            operator: operator.into(),
            inputs,
            output: output.clone(),
            attributes,
            opset: 13,
        });
        output
    }

    /// Gives a value the name of one of the node's outputs.
    fn finish(&mut self, value: &String, output: &str) {
        self.step("Identity", &[value], &[]);
        self.network.nodes.last_mut().expect("it was just added").output = output.into();
    }

    /// The scores of so many targets. With `mirrored`, the opposite of the only one comes before it.
    fn scores(&mut self, input: &String, targets: usize, mirrored: bool) -> Outcome<String> {
        let weights = self.whole.numbers("coefficients").unwrap_or_default();
        let fits = (1..=weights.len()).contains(&targets) && weights.len().is_multiple_of(targets);
        require(fits, "its coefficients do not fit its targets")?;
        let bias = self.whole.numbers("intercepts").map_or(vec![0.0; targets], <[f64]>::to_vec);
        let [weights, bias] = [weights, &bias].map(|values| {
            Vec::from_iter(
                values.iter().map(|it| -it).filter(|_| mirrored).chain(values.iter().copied()),
            )
        });
        let targets = targets + usize::from(mirrored);
        let weights =
            self.constant(Value::fixed(&[targets, weights.len() / targets], &weights, false)?);
        let (bias, shape) =
            (Value::fixed(&[targets], &bias, false)?, Value::fixed(&[2], &[1.0, -1.0], true)?);
        let (bias, shape) = (self.constant(bias), self.constant(shape));
        let row = self.step("Reshape", &[input, &shape], &[]);
        Ok(self.step("Gemm", &[&row, &weights, &bias], &[("transB", 1.0)]))
    }

    fn transformed(&mut self, scores: &String) -> Outcome<String> {
        match self.whole.text("post_transform", "NONE") {
            "NONE" => Ok(scores.clone()),
            "LOGISTIC" => Ok(self.step("Sigmoid", &[scores], &[])),
            "SOFTMAX" => Ok(self.step("Softmax", &[scores], &[])),
            other => Err(invalid(format!("its transform {other} is not supported"))),
        }
    }

    fn classifier(&mut self, input: &String, outputs: &[String]) -> Outcome {
        let labels =
            match (self.whole.numbers("classlabels_ints"), self.whole.texts("classlabels_strings"))
            {
                (_, Some(texts)) => {
                    let positions = Vec::from_iter((0..texts.len()).map(|at| at as f64));
                    Value {
                        labels: Some(texts.into()),
                        ..Value::fixed(&[texts.len()], &positions, true)?
                    }
                }
                (numbers, None) => Value::fixed(
                    &[numbers.map_or(0, <[f64]>::len)],
                    numbers.unwrap_or_default(),
                    true,
                )?,
            };
        let mirrored =
            labels.len() == 2 && self.whole.numbers("intercepts").is_some_and(|it| it.len() == 1);
        let scores = self.scores(input, labels.len() - usize::from(mirrored), mirrored)?;
        let (best, labels) = (
            self.step("ArgMax", &[&scores], &[("axis", 1.0), ("keepdims", 0.0)]),
            self.constant(labels),
        );
        let results = [self.step("Gather", &[&labels, &best], &[]), self.transformed(&scores)?];
        zip(results, outputs).for_each(|(result, output)| self.finish(&result, output));
        Ok(())
    }

    fn all(&mut self, outputs: &[String]) -> Outcome {
        let input = self.whole.inputs.first().ok_or_else(|| invalid("it has no input"))?;
        let result = match self.whole.operator.as_str() {
            "LinearClassifier" => return self.classifier(input, outputs),
            "LinearRegressor" => {
                let scores = self.scores(
                    input,
                    self.whole.integer("targets", 1).try_into().unwrap_or(0),
                    false,
                )?;
                self.transformed(&scores)?
            }
            _ => {
                let (offset, scale) = (self.list("offset", 0.0)?, self.list("scale", 1.0)?);
                let centred = self.step("Sub", &[input, &offset], &[]);
                self.step("Mul", &[&centred, &scale], &[])
            }
        };
        self.finish(&result, &self.whole.output);
        Ok(())
    }
}

/// Adds a node with these outputs to a network, as its steps if it is one of [`NAMES`].
pub(super) fn push(network: &mut Network, node: Node, outputs: &[String]) -> Outcome {
    if NAMES.contains(&node.operator.as_str()) {
        return Steps { network, whole: &node }.all(outputs).map_err(|error| node.blame(error));
    }
    network.nodes.push(node);
    Ok(())
}
