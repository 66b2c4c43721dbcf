//! How a job is to run.

use crate::error::RuntimeError;
use crate::paging::{Limits, least_memory};
use crate::store::Store;
use compiler::prelude::Plan;
use std::path::PathBuf;

/// The settings of a [`Worker`](crate::prelude::Worker), which runs a long job within a memory budget and can resume
/// it.
///
/// Each setting is optional. With none, the worker is a plain [`Executor`](crate::prelude::Executor).
///
/// A plan with one set of RLWE parameters can run in less memory than it would take whole, because the budget is kept
/// instruction by instruction. Any other plan must fit its budget whole. A plan on TFHE is checkpointed after each
/// batch, and any other plan is also checkpointed inside a batch.
///
/// ```
/// use pozzolan::prelude::*;
///
/// let x = Tensor::encrypted("x", &[2], -1.0..=1.0);
/// let plan = Program::new().output("y", &(&x * &x)).plan()?;
/// let client = ProgramClientKey::generate(&plan)?;
/// let mut key = Vec::new();
/// client.evaluation_key()?.write_to(&mut key)?;
///
/// let budget = Runtime::least_memory(&plan)?;
/// let mut worker = Device::Cpu.worker(&Runtime::new().memory(budget), &plan, &key[..])?;
/// let request = client.encrypt(&Values::new().with("x", &[0.5, -1.0]))?;
/// let reply = worker.run(&request, RunOptions::new())?;
///
/// let y = client.decrypt_private(&reply)?.get::<f64>("y")?;
/// assert!((y[0] - 0.25).abs() <= plan.explain().error_bound);
/// assert!(worker.usage().is_some_and(|usage| usage.peak_memory <= budget));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Runtime {
    pub(crate) limits: Limits,
    pub(crate) graphs: bool,
    pub(crate) store: Option<Store>,
    pub(crate) batches: usize,
    pub(crate) scratch: Option<PathBuf>,
}

impl Runtime {
    /// Returns settings with no budget and no store.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the most bytes of keys, constants and values in the host's memory. The rest waits on disk.
    #[must_use]
    pub fn memory(self, bytes: u64) -> Self {
        Self { limits: Limits { memory: Some(bytes), ..self.limits }, ..self }
    }

    /// Sets the most bytes of keys, constants and values on a GPU. The rest waits on the host.
    #[must_use]
    pub fn device_memory(self, bytes: u64) -> Self {
        Self { limits: Limits { device_memory: Some(bytes), ..self.limits }, ..self }
    }

    /// Lets evaluation keys be copied to a GPU as they are needed. Otherwise they all go once, and stay.
    #[must_use]
    pub fn keys_on_demand(self) -> Self {
        Self { limits: Limits { keys_on_demand: true, ..self.limits }, ..self }
    }

    /// Sets the folder for data that does not fit in memory, which goes to an unnamed file there. The default is the
    /// store's folder, or else the system's temporary folder, which may itself be in memory.
    #[must_use]
    pub fn scratch(self, folder: impl Into<PathBuf>) -> Self {
        Self { scratch: Some(folder.into()), ..self }
    }

    /// Makes the worker save its progress in a store, and resume from any progress that it finds there.
    ///
    /// `batches` is the number of batches that this worker will run. An interruption loses at most a tenth of that
    /// work.
    #[must_use]
    pub fn checkpoints(self, store: Store, batches: usize) -> Self {
        Self { store: Some(store), batches, ..self }
    }

    /// Requires [CUDA graphs](crate::prelude::CapturedPlan), so that the worker refuses a plan that it cannot run with
    /// them.
    ///
    /// With a store, the worker then saves only whole batches. A worker cannot have both graphs and a memory budget.
    #[must_use]
    pub fn graphs(self) -> Self {
        Self { graphs: true, ..self }
    }

    pub(crate) fn has_budget(&self) -> bool {
        self.limits.memory.or(self.limits.device_memory).is_some()
    }

    /// Returns the smallest budget for [`Self::memory`] with which a plan runs on the CPU.
    pub fn least_memory(plan: &Plan) -> Result<u64, RuntimeError> {
        Ok(least_memory(plan)?.unwrap_or_else(|| plan.explain().peak_memory))
    }
}
