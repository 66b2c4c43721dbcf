//! Training on another party's labels: identities, meetings and both roles.

use crate::errors::{Failure, Outcome};
use crate::files::{Source, to_bytes};
use crate::jobs::{Job, lock, quick, run};
use crate::numbers::elements;
use numpy::PyReadonlyArrayDyn;
use pozzolan::prelude::{
    self as library, IdColumn, LabelHolder, Loader, PrivacyBudget, PrivacyLedger, Trainer,
    TrainingStep,
};
use pyo3::prelude::*;
use std::path::PathBuf;
use std::sync::Mutex;
use std::time::Duration;

#[pyclass(frozen, module = "pozzolan._native")]
pub(crate) struct Identity(library::Identity);

/// A meeting, until it is used.
#[pyclass(frozen, module = "pozzolan._native")]
pub(crate) struct Meeting(Mutex<Option<library::Meeting>>);

/// The keywords of `pozzolan.train`.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub(crate) struct Training {
    shape: Vec<usize>,
    layers: Vec<String>,
    names: Vec<String>,
    ids: Option<Vec<String>>,
    epochs: usize,
    batch: usize,
    learning_rate: Option<f64>,
    seed: u64,
}

/// The keywords of `pozzolan.serve_labels`.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub(crate) struct Holding {
    classes: usize,
    ids: Option<Vec<String>>,
    epsilon: f64,
    delta: Option<f64>,
    ledger: Option<PathBuf>,
    identity_file: Option<PathBuf>,
}

#[pymethods]
impl Identity {
    #[new]
    fn new(py: Python<'_>, name: &str) -> PyResult<Self> {
        quick(py, || Ok(Self(library::Identity::generate(name)?)))
    }

    #[staticmethod]
    fn load(py: Python<'_>, source: Source) -> PyResult<Self> {
        quick(py, || Ok(Self(source.load(Loader::default())?)))
    }

    fn save(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        quick(py, || Ok(self.0.save_secret(path)?))
    }

    fn certificate(&self) -> Outcome<Vec<u8>> {
        to_bytes(&self.0.certificate())
    }
}

#[pymethods]
impl Meeting {
    /// Arranges to wait for a peer at an address, or else to call it there.
    #[new]
    fn new(
        py: Python<'_>,
        identity: &Identity,
        peer: Source,
        address: &str,
        listens: bool,
        wait: f64,
    ) -> PyResult<Self> {
        quick(py, || {
            let peer = peer.load(Loader::default())?;
            let meeting = library::Meeting::new(&identity.0)
                .wait(Duration::try_from_secs_f64(wait).map_err(Failure::input)?);
            let meeting = if listens {
                meeting.listen(address)?.accept(&peer)
            } else {
                meeting.connect(&peer, address)
            };
            Ok(Self(Some(meeting).into()))
        })
    }

    #[staticmethod]
    fn on_loopback(py: Python<'_>) -> PyResult<Vec<Self>> {
        let meetings = quick(py, || Ok(library::Meeting::on_loopback(&["labels", "features"])?))?;
        Ok(meetings.into_iter().map(|meeting| Self(Some(meeting).into())).collect())
    }

    fn address(&self) -> Option<String> {
        Some(lock(&self.0).as_ref()?.address()?.to_string())
    }
}

impl Meeting {
    fn take(&self) -> Outcome<library::Meeting> {
        lock(&self.0)
            .take()
            .ok_or_else(|| Failure::new("PartyError", "the meeting has been used: make another"))
    }
}

fn report(job: &Job, step: &TrainingStep) {
    job.report(
        &format!("training, epsilon {:.3} spent", step.epsilon_spent),
        step.step as f64 / step.steps as f64,
    );
}

/// Trains a model on some features, and returns its ONNX file with the epsilon that was spent.
#[pyfunction]
pub(crate) fn train(
    py: Python<'_>,
    features: PyReadonlyArrayDyn<f64>,
    meeting: &Meeting,
    options: Training,
) -> PyResult<(Vec<u8>, f64)> {
    let layers: Result<Vec<_>, _> =
        options.layers.iter().map(|layer| cli::parse_layer(layer)).collect();
    let mut trainer = Trainer::new(&options.shape, &layers.map_err(Failure::input)?)
        .feature_names(&options.names)
        .epochs(options.epochs)
        .batch(options.batch)
        .seed(options.seed);
    trainer = options.learning_rate.into_iter().fold(trainer, Trainer::learning_rate);
    trainer =
        options.ids.map(|ids| IdColumn::new("id", ids)).into_iter().fold(trainer, Trainer::ids);
    let features = elements(&features)?;
    let meeting = meeting.take()?;
    run(py, "waiting for the peer", move |job| {
        let mut epsilon = 0.0;
        let model = trainer.train(&features, meeting, |step| {
            epsilon = step.epsilon_spent;
            report(job, step);
        })?;
        Ok((model.to_onnx(), epsilon))
    })
}

/// Lets a peer train on some labels, and returns the epsilon that their ledger has spent in all.
#[pyfunction]
pub(crate) fn serve_labels(
    py: Python<'_>,
    labels: Vec<usize>,
    meeting: &Meeting,
    options: Holding,
) -> PyResult<f64> {
    let meeting = meeting.take()?;
    run(py, "waiting for the peer", move |job| {
        let mut budget = PrivacyBudget::new(
            options.epsilon,
            options.delta.unwrap_or_else(|| cli::usual_delta(labels.len())),
        )?;
        let ledger = match (&options.ledger, meeting.lasting_certificate()) {
            (Some(path), _) => Some(PrivacyLedger::open(path)?),
            (None, Some(party)) => {
                Some(PrivacyLedger::of_party(&party, options.identity_file.as_deref())?)
            }
            (None, None) => None,
        };
        if let Some(ledger) = ledger {
            budget = budget.ledger(ledger)?;
        }
        // A spent budget is refused at once, and not after the wait for the peer.
        budget.noise_multiplier(1)?;
        let holder = LabelHolder::new(&labels, options.classes, budget)?;
        let mut holder = options
            .ids
            .map(|ids| IdColumn::new("id", ids))
            .into_iter()
            .fold(holder, LabelHolder::ids);
        holder.serve(meeting, |step| report(job, step))?;
        Ok(holder.budget().map_or(0.0, PrivacyBudget::epsilon_spent))
    })
}
