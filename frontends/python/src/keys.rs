//! The secret key of a plan, and the executors that its evaluation key becomes on a device.

use crate::errors::{Failure, Outcome};
use crate::files::{Source, roomy_loader, to_bytes};
use crate::fork::Held;
use crate::jobs::{Job, lock, quick, run};
use crate::seats::{Seat, Seats};
use commons::file::Stored;
use pozzolan::need;
use pozzolan::prelude::*;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

#[pyclass(frozen, module = "pozzolan._native")]
pub(crate) struct ProgramKey(pub Held<Arc<ProgramClientKey>>);

#[pymethods]
impl ProgramKey {
    #[staticmethod]
    fn load(py: Python<'_>, source: Source) -> PyResult<Self> {
        run(py, "loading", move |_| Ok(Self::new(source.load(Loader::default())?)))
    }

    fn save(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        quick(py, || Ok(self.0.save_secret(path)?))
    }

    fn evaluation_key(&self, py: Python<'_>) -> PyResult<Vec<u8>> {
        let key = self.0.clone();
        run(py, "making the evaluation key", move |_| to_bytes(&key.evaluation_key()?))
    }

    fn public_key(&self, py: Python<'_>) -> PyResult<Vec<u8>> {
        let key = self.0.clone();
        run(py, "making the public key", move |_| to_bytes(&key.public_key()?))
    }

    /// Moves the record of the key's budget to its file, where a forked copy of the key finds it too.
    fn share_budget(&self) -> Outcome {
        Ok(self.0.share_budget()?)
    }

    fn plan(&self) -> String {
        self.0.fingerprints().parameters.to_string()
    }
}

impl ProgramKey {
    pub(crate) fn new(key: ProgramClientKey) -> Self {
        Self(Arc::new(key).into())
    }

    pub(crate) fn generate(py: Python<'_>, plan: ClientPlan) -> PyResult<Self> {
        run(py, "making a key", move |_| {
            require_memory("making the keys", need::keygen(&plan.explain()))?;
            Ok(Self::new(ProgramClientKey::generate(plan)?))
        })
    }
}

/// Refuses work that would take more bytes than are free, since the system would kill the interpreter.
pub(crate) fn require_memory(work: &str, bytes: u64) -> Outcome {
    use client::plan::explanation::size;
    /// Asking the system takes a millisecond, and so little never matters.
    const NEGLIGIBLE: u64 = 64 << 20;
    let free = (bytes > NEGLIGIBLE).then(compiler::internals::available_memory).flatten();
    match free.filter(|&free| free < bytes) {
        Some(free) => {
            let message = format!(
                "{work} would take about {}, and {} are free: plan for less",
                size(bytes),
                size(free)
            );
            Err(Failure::new("OutOfMemoryError", message))
        }
        None => Ok(()),
    }
}

/// A secret key with its executor, for whoever plays both parties.
#[derive(Clone)]
pub(crate) struct Parties {
    pub key: Arc<ProgramClientKey>,
    pub executor: Executor,
}

/// A plan on a device, with the keys that it has last used.
pub(crate) struct Executors {
    plan: Plan,
    device: String,
    prepared: Mutex<Option<(PreparedPlan, Arc<Seats>)>>,
    own: Mutex<Option<Parties>>,
}

impl Executors {
    /// The device is looked for at the first use, so that a plan can be loaded where it has none.
    pub(crate) fn new(plan: &Plan, device: String) -> Self {
        Self { plan: plan.clone(), device, prepared: Mutex::default(), own: Mutex::default() }
    }

    fn prepared(&self) -> Outcome<(PreparedPlan, Arc<Seats>)> {
        if let Some(prepared) = &*lock(&self.prepared) {
            return Ok(prepared.clone());
        }
        let device: Device = self.device.parse()?;
        require_memory("running the plan", need::run(&self.plan.explain(), device))?;
        let prepared = device.prepare(&self.plan)?;
        let seats = Seats::of(&prepared)?.into();
        Ok(lock(&self.prepared).get_or_insert((prepared, seats)).clone())
    }

    /// Returns keys that never leave this process. New ones are made unless `has_budget` holds of the last.
    /// It sees the key that is returned, so it may set some of that key's budget aside.
    pub(crate) fn own(
        &self,
        job: &Job,
        has_budget: impl Fn(&ProgramClientKey) -> Outcome<bool>,
    ) -> Outcome<(Parties, Seat)> {
        let (prepared, seats) = self.prepared()?;
        let seat = seats.take();
        let last = lock(&self.own).clone();
        match last {
            Some(parties) if has_budget(&parties.key)? => return Ok((parties, seat)),
            // Two sets of keys may not fit the memory.
            spent => drop((spent, lock(&self.own).take())),
        }
        job.stage("making keys");
        let key = ProgramClientKey::generate(&self.plan)?;
        has_budget(&key)?;
        let executor = prepared.executor(&key.evaluation_key()?)?;
        Ok((lock(&self.own).insert(Parties { key: key.into(), executor }).clone(), seat))
    }

    /// Returns the executor for the file of a client's evaluation key.
    pub(crate) fn guest(&self, job: &Job, file: PyBackedBytes) -> Outcome<(Executor, Seat)> {
        let (prepared, seats) = self.prepared()?;
        let mut seat = seats.take();
        let executor = seat.admit(file, |file| {
            job.stage("loading the evaluation key");
            Ok(prepared.executor(&roomy_loader().parameters(&self.plan).read_bytes(file)?)?)
        })?;
        Ok((executor, seat))
    }
}

/// Returns a line about a device, or refuses one that is missing.
#[pyfunction]
pub(crate) fn describe_device(py: Python<'_>, name: &str) -> PyResult<String> {
    quick(py, || Ok(name.parse::<Device>()?.describe()?))
}

/// Returns the names of the CPU and of each GPU that can be used.
#[pyfunction]
pub(crate) fn list_devices(py: Python<'_>) -> PyResult<Vec<String>> {
    quick(py, || {
        Ok(Device::all()
            .unwrap_or_else(|_| vec![Device::Cpu])
            .iter()
            .map(Device::to_string)
            .collect())
    })
}
