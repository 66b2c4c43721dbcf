//! A model, as its users see it.

use crate::body::{Body, Layers, NEEDS_A_CLIENT};
use crate::cells::{Column, ModelInput, UNBOUNDED};
use crate::error::{ModelError, Outcome, invalid, require};
use crate::import::{Imported, import};
use crate::inputs::InputScale;
use crate::limits::MAX_BYTES;
use crate::onnx;
use crate::pipeline::Part;
use crate::prediction::Prediction;
use crate::value::row_count;
use compiler::prelude::Tensor;
use std::fmt;
use std::fs::File;
use std::io::Read;
use std::iter::zip;
use std::path::Path;
use std::sync::Arc;

/// A model from an ONNX file, on a batch of any number of rows.
///
/// A model is cut in two. The *body* has all the weights, and gives the *logits*. The *tail* is the
/// postprocessing, such as a last softmax and the choice of a label, which the key's owner does after decryption.
///
/// A row has a number for each of the model's [inputs](Self::inputs). A missing value is NaN, and a text is its
/// [`text_code`](crate::prelude::text_code).
///
/// This example runs a model in the clear. [`ModelCompiler`](crate::prelude::ModelCompiler) runs one encrypted.
///
/// ```
/// use pozzolan::prelude::*;
/// # std::env::set_current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../.."))?;
///
/// // The first tumour in the table has 30 measurements, and then its label.
/// let table = std::fs::read_to_string("examples/data/breast_cancer.csv")?;
/// let cells = table.lines().nth(1).ok_or("the table is empty")?.split(',');
/// let row: Vec<f64> = cells.map(str::parse).collect::<Result<_, _>>()?;
///
/// let model = Model::load("examples/data/breast_cancer_logistic.onnx")?;
/// let logits = model.logits(&Tensor::new(&[1, 30], &row[..30]))?;
/// let predictions = model.finish(&logits.to_vec()?)?;
/// assert_eq!(model.columns()[0], "output_label");
/// assert_eq!(predictions[0][0], Prediction::Integer(row[30] as i64));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Model {
    pub(crate) imported: Arc<Imported>,
    inputs: Arc<[ModelInput]>,
}

impl Model {
    /// Reads an ONNX file and any weights in other files of its folder, of up to 256 MiB in all.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, ModelError> {
        let mut bytes = Vec::new();
        File::open(&path)
            .and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes))
            .map_err(|source| ModelError::Io { path: path.as_ref().into(), source })?;
        Self::read(&bytes, path.as_ref().parent())
    }

    /// Reads a model from the bytes of an ONNX file, and checks its whole graph.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, ModelError> {
        Self::read(bytes, None)
    }

    fn read(bytes: &[u8], folder: Option<&Path>) -> Outcome<Self> {
        if bytes.len() as u64 > MAX_BYTES {
            return Err(ModelError::TooLarge { limit: MAX_BYTES });
        }
        let imported = import(&onnx::read(bytes, folder)?)?;
        let inputs = imported.columns.iter().map(|column| column.input).collect();
        Ok(Self { imported: imported.into(), inputs })
    }

    /// Returns how many numbers the model takes for one row.
    pub fn input_len(&self) -> usize {
        self.inputs.len()
    }

    /// Returns the values that each input accepts.
    pub fn inputs(&self) -> &[ModelInput] {
        &self.inputs
    }

    /// Returns whether the compiler needs a sample or the inputs' ranges. A model of trees needs neither.
    pub fn needs_ranges(&self) -> bool {
        self.layers().is_some()
    }

    /// Returns the name of each input. The list is empty unless the ONNX graph has a separate named input for each
    /// column, or has `feature_names` in its metadata.
    pub fn input_names(&self) -> &[String] {
        &self.imported.names
    }

    /// Returns how the model scales each input. The list is empty unless the model begins with a scaler that treats its
    /// inputs differently.
    pub fn input_scales(&self) -> &[InputScale] {
        &self.imported.scales
    }

    /// Returns how many logits the body gives for one row.
    pub fn logit_count(&self) -> usize {
        self.imported.tail.width()
    }

    /// Returns a number of rows for a batch that fills its ciphertexts and takes little memory. This is at most 4,096,
    /// or 16,384 for trees, and is less for a wide model.
    pub fn usual_rows(&self) -> usize {
        self.imported.usual_rows
    }

    /// Returns the body, unless it is trees.
    pub(crate) fn layers(&self) -> Option<&Layers> {
        if let Body::Layers(layers) = &self.imported.body { Some(layers) } else { None }
    }

    /// Returns what a client sends in place of its columns, if a pipeline comes before the model's layers.
    pub(crate) fn parts(&self) -> Option<&[Part]> {
        Some(&self.layers()?.features.as_ref()?.parts)
    }

    /// Returns the input or the part in each place of a packed row.
    pub(crate) fn order(&self) -> Vec<usize> {
        (0..self.parts().map_or(self.input_len(), <[Part]>::len)).collect()
    }

    /// Returns how many inputs in turn are the pixels of one channel, or 1 if the input is no image.
    pub(crate) fn channel_len(&self) -> usize {
        let shape = self.layers().map_or(&[][..], |layers| &layers.shape);
        match *shape {
            [_, _, _, _, ..] => shape[2..].iter().product(),
            [_, height, width] => height * width,
            _ => 1,
        }
    }

    /// Returns the name of each element of the model's outputs, in order.
    pub fn columns(&self) -> &[String] {
        &self.imported.tail.columns
    }

    /// Applies the model's body to a tensor of the shape `[rows, input_len]`, and returns one of `[rows, logit_count]`.
    ///
    /// A tensor of known values is computed at once. An input of a program is traced, unless the model has trees or
    /// categories.
    pub fn logits(&self, rows: &Tensor<f64>) -> Result<Tensor<f64>, ModelError> {
        rows.check()?;
        let width = self.input_len();
        let reason = format_args!("the model takes [rows, {width}], and not {:?}", rows.shape());
        require(matches!(rows.shape(), &[_, len] if len == width), reason)?;
        let is_plain = self.layers().is_some() && self.parts().is_none();
        match (rows.to_vec().ok().filter(|_| !is_plain), self.layers()) {
            (Some(known), _) => {
                Ok(Tensor::new(&[rows.shape()[0], self.logit_count()], &self.clear_logits(&known)?))
            }
            (None, Some(layers)) => layers.apply(&layers.traced_input(rows)?),
            (None, None) => Err(invalid(NEEDS_A_CLIENT)),
        }
    }

    /// Returns the values that some rows stand for, unless the model refuses one.
    pub(crate) fn read_rows(&self, rows: &[f64]) -> Outcome<Vec<f64>> {
        let width = self.input_len();
        row_count(rows, width)?;
        let cells = zip(rows, self.imported.columns.iter().cycle()).enumerate();
        let read = |(at, (&cell, column)): (usize, (&f64, &Column))| {
            let value = column.read(cell);
            column.check(value, [at / width, at % width], UNBOUNDED)?;
            Ok(value)
        };
        cells.map(read).collect()
    }

    fn clear_logits(&self, rows: &[f64]) -> Outcome<Vec<f64>> {
        let rows = self.read_rows(rows)?;
        match &self.imported.body {
            Body::Trees(trees) => {
                Ok(rows.chunks(self.input_len()).flat_map(|row| trees.sums(row)).collect())
            }
            Body::Layers(layers) => {
                let input = layers.input_of(&rows, self.input_len());
                Ok(layers.apply(&input)?.to_vec()?)
            }
        }
    }

    /// Runs the whole model in the clear, and returns each row's [columns](Self::columns). `rows` holds the values of
    /// each row in turn.
    pub fn predict(&self, rows: &[f64]) -> Result<Vec<Vec<Prediction>>, ModelError> {
        self.finish(&self.clear_logits(rows)?)
    }

    /// Returns the names of the results of a plan that was compiled with
    /// [`label_only`](crate::prelude::ModelCompiler::label_only).
    pub fn label_columns(&self) -> Result<Vec<String>, ModelError> {
        Ok(self.imported.tail.decision()?.tail.columns)
    }

    /// Runs the whole model in the clear as [`Self::predict`] does, and returns only each row's
    /// [label columns](Self::label_columns).
    pub fn predict_labels(&self, rows: &[f64]) -> Result<Vec<Vec<Prediction>>, ModelError> {
        let decision = self.imported.tail.decision()?;
        let logits = self.clear_logits(rows)?;
        let logits = Tensor::new(&[logits.len() / self.logit_count(), self.logit_count()], &logits);
        decision.tail.finish(&decision.scores(&logits).to_vec()?)
    }

    /// Applies the model's tail to logits, and returns each row's [columns](Self::columns). `logits` holds the logits
    /// of each row in turn.
    pub fn finish(&self, logits: &[f64]) -> Result<Vec<Vec<Prediction>>, ModelError> {
        self.imported.tail.finish(logits)
    }
}

impl fmt::Debug for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Model")
            .field("inputs", &self.input_len())
            .field("columns", &self.columns())
            .finish_non_exhaustive()
    }
}
