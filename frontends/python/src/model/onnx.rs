//! An ONNX model: running it in the clear, and compiling it as the command does.

use super::server::ModelServer;
use super::table::{Answers, Schema};
use crate::errors::{Failure, Outcome};
use crate::files::Source;
use crate::fork::Held;
use crate::jobs::{quick, run};
use crate::numbers::{Numbers, elements};
use cli::Choices;
use numpy::PyReadonlyArrayDyn;
use pozzolan::prelude::{Model, ModelError, text_code};
use pyo3::prelude::*;

#[pyclass(frozen, module = "pozzolan._native")]
pub(crate) struct Onnx(Held<Model>);

/// The keywords of `pozzolan.compile`.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub(crate) struct Options {
    names: Vec<String>,
    ranges: Option<Vec<(f64, f64)>>,
    grid: Option<Vec<(i64, i64)>>,
    rows: Option<u32>,
    error: Option<f64>,
    label_only: bool,
    proved: bool,
    trust_calibration: bool,
    measured: bool,
    public_model: bool,
    replies: Option<u64>,
    memory: Option<u64>,
    device: String,
}

/// Does some work on each batch of some rows. A fault of one cell is given its row among them all.
pub(super) fn by_batches(
    rows: &[f64],
    [batch, width]: [usize; 2],
    mut work: impl FnMut(&[f64]) -> Result<(), ModelError>,
) -> Outcome {
    for (index, rows) in rows.chunks(batch * width).enumerate() {
        commons::interrupt::check();
        work(rows).map_err(|error| Failure::from(error).after_rows(index * batch))?;
    }
    Ok(())
}

#[pymethods]
impl Onnx {
    #[new]
    fn new(py: Python<'_>, source: Source) -> PyResult<Self> {
        run(py, "importing", move |_| {
            let model = match source {
                Source::Bytes(bytes) => Model::from_bytes(&bytes),
                Source::Path(path) => Model::load(path),
            };
            Ok(Self(model?.into()))
        })
    }

    fn schema(&self) -> Schema {
        Schema::new(self.0.inputs(), self.0.input_names(), self.0.columns())
    }

    fn needs_ranges(&self) -> bool {
        self.0.needs_ranges()
    }

    /// Returns an input that gets the wrong column of these rows, if the model's own scaler shows that.
    fn misplaced_input(
        &self,
        py: Python<'_>,
        rows: PyReadonlyArrayDyn<f64>,
    ) -> PyResult<Option<usize>> {
        let rows = elements(&rows)?;
        quick(py, || Ok(cli::misplaced_input(&self.0, &rows)))
    }

    fn predict(&self, py: Python<'_>, rows: PyReadonlyArrayDyn<f64>) -> PyResult<Answers> {
        let model = self.0.clone();
        let rows = elements(&rows)?;
        run(py, "checking the export", move |_| {
            let mut all = Vec::new();
            let shape = [model.usual_rows(), model.input_len()];
            by_batches(&rows, shape, |rows| model.predict(rows).map(|found| all.extend(found)))?;
            Ok(Answers::of_rows(all))
        })
    }

    fn compile(
        &self,
        py: Python<'_>,
        sample: PyReadonlyArrayDyn<f64>,
        options: Options,
    ) -> PyResult<ModelServer> {
        let model = self.0.clone();
        let sample = elements(&sample)?;
        let Options {
            rows,
            error,
            label_only,
            proved,
            trust_calibration,
            measured,
            public_model,
            replies,
            ..
        } = options;
        let has_grid = options.grid.is_some();
        let choices = Choices {
            rows,
            error,
            label_only,
            proved,
            trust_calibration,
            measured,
            public_model,
            replies,
            has_grid,
        };
        run(py, "calibrating", move |job| {
            let mut compiler = choices.compiler(&model).input_names(&options.names);
            by_batches(&sample, [model.usual_rows(), model.input_len()], |rows| {
                compiler.calibrate(rows)
            })?;
            if let Some(ranges) = options.ranges {
                compiler = compiler
                    .ranges(&Vec::from_iter(ranges.into_iter().map(|(min, max)| min..=max)));
            }
            if let Some(grid) = options.grid {
                compiler =
                    compiler.grid(&Vec::from_iter(grid.into_iter().map(|(min, max)| min..=max)));
            }
            job.stage("planning");
            let plan = choices.plan_for_server(&model, &mut compiler, options.memory);
            Ok(ModelServer::of(
                plan.map_err(|error| Failure::of_command("PlanError", error))?,
                options.device,
            ))
        })
    }
}

/// Returns the number that stands for each text in a row.
#[pyfunction]
pub(crate) fn text_codes(texts: Vec<String>) -> Numbers {
    Numbers::Reals(texts.iter().map(|text| text_code(text)).collect())
}
