//! A model on a server.

use super::client::ModelClient;
use super::table::Answers;
use crate::errors::{Failure, Outcome};
use crate::fork::Held;
use crate::jobs::run;
use crate::keys::ProgramKey;
use crate::numbers::elements;
use cli::Answer;
use numpy::PyReadonlyArrayDyn;
use pyo3::prelude::*;
use server::{AskOptions, Client, Event, RemoteModel};
use std::sync::Arc;
use std::time::Duration;

#[pyclass(frozen, module = "pozzolan._native")]
pub(crate) struct Remote(Held<Arc<RemoteModel>>);

/// The keywords of `pozzolan.Client`.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub(crate) struct Connection {
    url: String,
    token: Option<String>,
    ca_certificate: Option<Vec<u8>>,
    allow_http: bool,
    max_size: u64,
    wait: f64,
    in_flight: u8,
}

impl Connection {
    fn client(&self) -> Outcome<Client> {
        let wait = Duration::try_from_secs_f64(self.wait).map_err(Failure::input)?;
        let mut client = Client::new(&self.url)
            .max_size(self.max_size)
            .wait(wait)
            .in_flight(self.in_flight.into());
        if let Some(token) = &self.token {
            client = client.token(token);
        }
        if let Some(certificates) = &self.ca_certificate {
            client = client.ca_certificate(certificates)?;
        }
        Ok(if self.allow_http { client.allow_http() } else { client })
    }
}

#[pymethods]
impl Remote {
    #[new]
    fn new(py: Python<'_>, connection: Connection) -> PyResult<Self> {
        run(py, "fetching the plan", move |_| {
            Ok(Self(Arc::new(connection.client()?.connect()?).into()))
        })
    }

    fn client(&self) -> ModelClient {
        ModelClient(self.0.plan().clone().into())
    }

    fn predict(
        &self,
        py: Python<'_>,
        key: &ProgramKey,
        rows: PyReadonlyArrayDyn<f64>,
    ) -> PyResult<Answers> {
        let remote = self.0.clone();
        let key = key.0.clone();
        let rows = elements(&rows)?;
        run(py, "asking", move |job| {
            let plan = remote.plan();
            let batches = rows.len().div_ceil(plan.rows() * plan.inputs().len()) as f64;
            let show = |event: Event| match event {
                Event::MakingKey => job.stage("making the evaluation key"),
                Event::Uploading { sent, total } => {
                    job.report("uploading the evaluation key", sent as f64 / total as f64)
                }
                Event::Queued { batch } => {
                    job.report("waiting in the server's queue", batch as f64 / batches)
                }
                Event::Evaluated { batch, share } => {
                    job.report("evaluating", (batch as f64 + share) / batches)
                }
                Event::Retrying { cause, .. } => job.stage(&format!("trying again, since {cause}")),
                _ => {}
            };
            let options = AskOptions::new().progress(&show).cancel(job.interrupt.flag());
            let mut answers = Vec::new();
            for reply in remote.replies(&key, &rows, options)? {
                answers.extend(Answer::all(&plan.decrypt_accepted(&key, &reply)?));
            }
            Ok(answers.into_iter().collect())
        })
    }

    fn forget(&self, py: Python<'_>, key: &ProgramKey) -> PyResult<bool> {
        let remote = self.0.clone();
        let key = key.0.clone();
        run(py, "deleting the key", move |_| Ok(remote.forget(&key)?))
    }
}
