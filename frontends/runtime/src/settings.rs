//! How a job is to run.

use crate::error::RuntimeError;
use crate::paging::{Limits, least_memory};
use crate::store::Store;
use compiler::prelude::Plan;
use std::path::PathBuf;

/// The settings that a [`Worker`](crate::prelude::Worker) is made with. Each is optional, and with none the
/// worker is a plain [`Executor`](crate::prelude::Executor).
///
/// A budget is kept instruction by instruction for a plan with one set of RLWE parameters. Any other plan must fit
/// its budget whole. A plan on TFHE is saved batch by batch, and any other inside its batches too.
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

    /// Sets the folder for what waits on disk, in a file that has no name. The default is the store's, or else the
    /// system's temporary one, which may be in memory.
    #[must_use]
    pub fn scratch(self, folder: impl Into<PathBuf>) -> Self {
        Self { scratch: Some(folder.into()), ..self }
    }

    /// Makes the worker save its progress in a store, and resume from what it finds there. Of a job in which the
    /// worker runs so many batches, a stop loses at most a tenth.
    #[must_use]
    pub fn checkpoints(self, store: Store, batches: usize) -> Self {
        Self { store: Some(store), batches, ..self }
    }

    /// Makes the worker refuse a plan that it cannot [run as CUDA graphs](crate::prelude::CapturedPlan). With a store it
    /// then saves only whole batches. A worker cannot have both graphs and a budget.
    #[must_use]
    pub fn graphs(self) -> Self {
        Self { graphs: true, ..self }
    }

    pub(crate) fn has_budget(&self) -> bool {
        self.limits.memory.or(self.limits.device_memory).is_some()
    }

    /// Returns the least [`Self::memory`] that runs a plan on the CPU.
    pub fn least_memory(plan: &Plan) -> Result<u64, RuntimeError> {
        Ok(least_memory(plan)?.unwrap_or_else(|| plan.explain().peak_memory))
    }
}
