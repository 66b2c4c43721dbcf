//! The server's plan for a model: evaluating a query, playing both parties, and simulating them.

use super::client::{ModelClient, count_batches};
use super::table::Answers;
use crate::errors::{Failure, Outcome};
use crate::explanation::Facts;
use crate::files::{Source, roomy_loader, to_bytes};
use crate::fork::Held;
use crate::jobs::{Job, quick, run};
use crate::keys::Executors;
use crate::numbers::elements;
use cli::Answer;
use inference::{BatchReader, BatchWriter};
use numpy::PyReadonlyArrayDyn;
use pozzolan::prelude::{Loader, ModelServerPlan, RunOptions};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use std::path::PathBuf;
use std::sync::Arc;

#[pyclass(frozen, module = "pozzolan._native")]
pub(crate) struct ModelServer(Held<Arc<Served>>);

struct Served {
    plan: ModelServerPlan,
    executors: Executors,
}

impl ModelServer {
    pub(super) fn of(plan: ModelServerPlan, device: String) -> Self {
        Self(Arc::new(Served { executors: Executors::new(plan.plan(), device), plan }).into())
    }
}

#[pymethods]
impl ModelServer {
    #[new]
    fn new(py: Python<'_>, source: Source, device: String) -> PyResult<Self> {
        run(py, "loading", move |_| Ok(Self::of(source.load(roomy_loader())?, device)))
    }

    fn to_bytes(&self, py: Python<'_>) -> PyResult<Vec<u8>> {
        let served = self.0.clone();
        run(py, "saving", move |_| to_bytes(&served.plan))
    }

    fn save(&self, py: Python<'_>, folder: PathBuf, force: bool) -> PyResult<()> {
        let served = self.0.clone();
        run(py, "saving", move |_| {
            cli::save_plans(&served.plan, &folder, force)
                .map_err(|error| Failure::of_command("FileError", error))
        })
    }

    fn client(&self) -> ModelClient {
        ModelClient(self.0.plan.client().clone().into())
    }

    fn explain(&self, py: Python<'_>) -> PyResult<Facts> {
        quick(py, || Ok(Facts::new(&self.0.plan.plan().explain(), Some(self.0.plan.client()))))
    }

    fn predict(&self, py: Python<'_>, rows: PyReadonlyArrayDyn<f64>) -> PyResult<Answers> {
        let served = self.0.clone();
        let rows = elements(&rows)?;
        run(py, "evaluating", move |job| {
            served.by_batches(job, &rows, |rows, report| served.ask(job, rows, report))
        })
    }

    fn simulate(&self, py: Python<'_>, rows: PyReadonlyArrayDyn<f64>) -> PyResult<Answers> {
        let served = self.0.clone();
        let rows = elements(&rows)?;
        run(py, "simulating", move |job| {
            served.by_batches(job, &rows, |rows, _| Ok(Answer::all(&served.plan.simulate(rows)?)))
        })
    }

    fn evaluate(
        &self,
        py: Python<'_>,
        query: PyBackedBytes,
        evaluation_key: PyBackedBytes,
    ) -> PyResult<Vec<u8>> {
        let served = self.0.clone();
        run(py, "evaluating", move |job| {
            let loader = Loader::default().parameters(served.plan.plan());
            let batches = count_batches(&query, loader)?;
            let (executor, _seat) = served.executors.guest(job, evaluation_key)?;
            job.stage("evaluating");
            let mut writer = BatchWriter::new()?;
            let mut reply = Vec::new();
            for (batch, rows) in BatchReader::new(&query[..], loader).enumerate() {
                let report = |share| job.advance((batch as f64 + share) / batches as f64);
                let answered = rows?.evaluate(&executor, RunOptions::new().progress(&report))?;
                writer.write(answered, batch + 1 == batches, &mut reply)?;
            }
            Ok(reply)
        })
    }
}

/// What a batch reports the share of its work to.
type Report<'a> = &'a (dyn Fn(f64) + Sync);

impl Served {
    /// Checks all the rows, and then gives `ask` a batch at a time.
    fn by_batches(
        &self,
        job: &Job,
        rows: &[f64],
        ask: impl Fn(&[f64], Report) -> Outcome<Vec<Answer>>,
    ) -> Outcome<Answers> {
        let plan = self.plan.client();
        let batches = rows.chunks(plan.rows() * plan.inputs().len());
        let count = batches.len();
        // A lone batch is checked as it is encrypted.
        if count != 1 {
            plan.check(rows)?;
        }
        let mut all = Vec::new();
        for (batch, rows) in batches.enumerate() {
            let report = |share| job.advance((batch as f64 + share) / count as f64);
            report(0.0);
            let mut answers = ask(rows, &report)?;
            Answer::ask_again(rows, &mut answers, |rows| ask(rows, &|_| ()))?;
            all.append(&mut answers);
        }
        Ok(all.into_iter().collect())
    }

    fn ask(&self, job: &Job, rows: &[f64], report: Report) -> Outcome<Vec<Answer>> {
        let plan = self.plan.client();
        let count = (rows.len() / plan.inputs().len()) as u64;
        // The rows are set aside at once, since other threads may be spending the same key.
        let (own, _seat) =
            self.executors.own(job, |key| Ok(plan.reserve_rows(key, count).is_ok()))?;
        job.stage("evaluating");
        let reply = plan
            .encrypt(&own.key, rows)?
            .evaluate(&own.executor, RunOptions::new().progress(report))?;
        Ok(Answer::all(&plan.decrypt_accepted(&own.key, &reply)?))
    }
}
