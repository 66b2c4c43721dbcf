//! The client's plan for a model: its keys, its queries and its replies.

use super::table::{Answers, Schema};
use crate::errors::{Failure, Outcome};
use crate::explanation::Facts;
use crate::files::{Source, to_bytes};
use crate::fork::Held;
use crate::jobs::{quick, run};
use crate::keys::ProgramKey;
use crate::numbers::elements;
use cli::Answer;
use inference::{BatchReader, BatchWriter};
use numpy::PyReadonlyArrayDyn;
use pozzolan::prelude::{Loader, ModelClientPlan};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

#[pyclass(frozen, module = "pozzolan._native")]
pub(crate) struct ModelClient(pub Held<ModelClientPlan>);

#[pymethods]
impl ModelClient {
    #[new]
    fn new(py: Python<'_>, source: Source) -> PyResult<Self> {
        run(py, "loading", move |_| {
            Ok(Self(source.load::<ModelClientPlan>(Loader::default())?.into()))
        })
    }

    fn to_bytes(&self, py: Python<'_>) -> PyResult<Vec<u8>> {
        quick(py, || to_bytes(&*self.0))
    }

    fn fingerprint(&self) -> String {
        self.0.plan().fingerprint().to_string()
    }

    fn schema(&self) -> Schema {
        Schema::new(self.0.inputs(), self.0.input_names(), self.0.columns())
    }

    /// Returns the answer for some row, which shows the kind of each column.
    fn example(&self, py: Python<'_>) -> PyResult<Answers> {
        quick(py, || Ok(Answers::of_rows(self.0.example_row().into_iter().collect())))
    }

    fn explain(&self, py: Python<'_>) -> PyResult<Facts> {
        quick(py, || Ok(Facts::new(&self.0.plan().explain(), Some(&self.0))))
    }

    /// Returns the row, the input and the problem for each row that the plan would refuse.
    fn faults(
        &self,
        py: Python<'_>,
        rows: PyReadonlyArrayDyn<f64>,
    ) -> PyResult<Vec<(usize, usize, String)>> {
        let plan = self.0.clone();
        let rows = elements(&rows)?;
        run(py, "checking", move |_| {
            let checks = rows.chunks(plan.inputs().len()).map(|row| plan.check(row)).enumerate();
            let faults =
                checks.filter_map(|(row, check)| Some(Failure::from(check.err()?).after_rows(row)));
            faults.map(Failure::into_cell).collect()
        })
    }

    fn keygen(&self, py: Python<'_>) -> PyResult<ProgramKey> {
        ProgramKey::generate(py, self.0.plan().clone())
    }

    fn encrypt(
        &self,
        py: Python<'_>,
        key: &ProgramKey,
        rows: PyReadonlyArrayDyn<f64>,
    ) -> PyResult<Vec<u8>> {
        let plan = self.0.clone();
        let key = key.0.clone();
        let rows = elements(&rows)?;
        run(py, "encrypting", move |job| {
            plan.check_key(&key)?;
            plan.check(&rows)?;
            let width = plan.inputs().len();
            plan.reserve_rows(&key, (rows.len() / width) as u64)?;
            let batches = rows.len().div_ceil(plan.rows() * width);
            let mut writer = BatchWriter::new()?;
            let mut query = Vec::new();
            for (batch, rows) in rows.chunks(plan.rows() * width).enumerate() {
                job.advance(batch as f64 / batches as f64);
                writer.write(plan.encrypt(&key, rows)?, batch + 1 == batches, &mut query)?;
            }
            Ok(query)
        })
    }

    fn decrypt(&self, py: Python<'_>, key: &ProgramKey, reply: PyBackedBytes) -> PyResult<Answers> {
        let plan = self.0.clone();
        let key = key.0.clone();
        run(py, "decrypting", move |_| {
            let loader = Loader::default().parameters(plan.plan());
            count_batches(&reply, loader)?;
            let mut answers = Vec::new();
            for batch in BatchReader::new(&reply[..], loader) {
                let batch = batch?;
                if batch.query().is_some_and(cli::has_roster) {
                    let message = "the query was made with --keep or --keep-going, so only `pozzolan decrypt` can put its rows in their places";
                    return Err(Failure::input(message));
                }
                answers.extend(Answer::all(&plan.decrypt_accepted(&key, &batch)?));
            }
            Ok(answers.into_iter().collect())
        })
    }
}

/// Returns the number of batches in a query or a reply, or refuses a flaw in any of them before the work on the first.
pub(super) fn count_batches(file: &[u8], loader: Loader) -> Outcome<usize> {
    Ok(BatchReader::new(file, loader)
        .outlines()
        .try_fold(0, |count, batch| batch.map(|_| count + 1))?)
}
