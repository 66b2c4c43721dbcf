//! A model, as its users see it.

use crate::*;
use std::io::Read;
use std::path::Path;

/// The most bytes in a model's file.
const MAX_BYTES: u64 = 1 << 28;

/// A model from an ONNX file, with one input, on a batch of any number of rows.
///
/// It is cut in two. The *body* has all the weights, and gives the *logits*. The *tail*, such as a last
/// softmax and the choice of a label, is for the key's owner to finish after decryption.
#[derive(Clone)]
pub struct Model {
    body: Network,
    tail: Network,
    /// That of one row.
    shape: Vec<usize>,
    /// Each of the body's outputs, for one row of zeros.
    logits: Vec<Value>,
    columns: Vec<String>,
}

/// One element of a model's outputs.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Prediction {
    /// A score or a probability.
    Real(f64),
    /// A label or a position.
    Integer(i64),
    /// A label.
    Text(String),
}

impl Model {
    /// Reads an ONNX file of up to 256 MiB.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, ModelError> {
        let mut bytes = Vec::new();
        let read = std::fs::File::open(&path)
            .and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes));
        read.map_err(|source| ModelError::Io { path: path.as_ref().into(), source })?;
        Self::from_bytes(&bytes)
    }

    /// The same, from the file's bytes. It checks the whole graph.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, ModelError> {
        if bytes.len() as u64 > MAX_BYTES {
            return Err(ModelError::TooLarge { limit: MAX_BYTES });
        }
        let (network, mut shape) = onnx::read(bytes)?;
        // The first of several axes is the model's own batch.
        if let [batch, _, ..] = &mut shape[..] {
            *batch = Some(1);
        }
        let open = "its input must have a fixed size along every axis but the first";
        let shape: Vec<_> =
            shape.into_iter().collect::<Option<_>>().ok_or_else(|| error::invalid(open))?;
        let [body, tail] = tail::split(&network);
        require(!body.outputs.is_empty(), "no output depends on its input")?;
        let traced =
            Value::rows(Tensor::encrypted("row", &[&[1], &shape[..]].concat(), 0.0..=0.0))?;
        let zeros = |it: Value| it.with(Tensor::new(it.tensor.shape(), &vec![0.0; it.len()]));
        let logits = body.run(vec![traced])?.into_iter().map(zeros).collect::<Outcome<Vec<_>>>()?;
        require(
            logits.iter().all(|it| !it.is_fixed),
            "an output depends only on its input's shape",
        )?;
        let names = |(name, output): (&String, Value)| match (&output.columns, output.len()) {
            (Some(columns), _) => columns.iter().map(|column| format!("{name}_{column}")).collect(),
            (None, 1) => vec![name.clone()],
            (None, len) => (0..len).map(|index| format!("{name}_{index}")).collect(),
        };
        let columns = zip(&tail.outputs, tail.run(logits.clone())?).flat_map(names).collect();
        Ok(Self { body, tail, shape, logits, columns })
    }

    /// How many numbers it takes for one row.
    pub fn input_len(&self) -> usize {
        self.shape.iter().product()
    }

    /// How many logits it gives for one row.
    pub fn logit_count(&self) -> usize {
        self.logits.iter().map(Value::len).sum()
    }

    /// The name of each element of its outputs, in order.
    pub fn columns(&self) -> &[String] {
        &self.columns
    }

    /// The body: from `[rows, input_len]` to `[rows, logit_count]`. It computes at once on known values,
    /// and is traced on an input of a program.
    pub fn logits(&self, rows: &Tensor<f64>) -> Result<Tensor<f64>, ModelError> {
        rows.check()?;
        let reason = format_args!(
            "the model takes [rows, {}], and not {:?}",
            self.input_len(),
            rows.shape()
        );
        require(matches!(rows.shape(), &[_, len] if len == self.input_len()), reason)?;
        let input = Value::rows(Value::rows(rows.clone())?.shaped(&self.shape))?;
        let parts = Vec::from_iter(
            self.body.run(vec![input])?.iter().map(|part| part.shaped(&[part.len()])),
        );
        Ok(Value::rows(Tensor::concatenate(&parts, 1))?.tensor)
    }

    /// The tail: from the logits of some rows, row after row, to each row's [columns](Self::columns).
    pub fn finish(&self, logits: &[f64]) -> Result<Vec<Vec<Prediction>>, ModelError> {
        let (width, mut start) = (self.logit_count(), 0);
        let reason = format_args!("{} logits are not some rows of {width}", logits.len());
        require(!logits.is_empty() && logits.len().is_multiple_of(width), reason)?;
        let rows = logits.len() / width;
        let logits = Tensor::new(&[rows, width], logits);
        let part = |like: &Value| {
            start += like.len();
            like.with(
                logits
                    .slice(1, start - like.len()..start)
                    .reshape(&[&[rows], like.shape()].concat()),
            )
        };
        let mut table = vec![Vec::new(); rows];
        for output in self.tail.run(self.logits.iter().map(part).collect::<Outcome<_>>()?)? {
            let cell = |&number: &f64| match &output.labels {
                Some(labels) => Prediction::Text(labels[number as usize].clone()),
                None if output.is_integer => Prediction::Integer(number.round() as i64),
                None => Prediction::Real(number),
            };
            zip(&mut table, output.known()?.chunks(output.len()).cycle())
                .for_each(|(row, own)| row.extend(own.iter().map(cell)));
        }
        Ok(table)
    }
}

impl std::fmt::Debug for Model {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Model")
            .field("input", &self.shape)
            .field("columns", &self.columns)
            .finish_non_exhaustive()
    }
}
