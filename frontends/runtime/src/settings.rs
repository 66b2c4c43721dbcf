//! How a job is to run.

use crate::*;
use backend_default::{RlweBackend, TfheBackend};

/// The settings that a [`Worker`] is made with. Each is optional, and with none it is a plain [`Executor`].
///
/// Budgets and checkpoints work operation by operation for a plan with one set of RLWE parameters. Any other plan
/// must fit its budget whole, and is saved batch by batch.
#[derive(Clone, Debug, Default)]
pub struct Runtime {
    pub(crate) memory: Option<u64>,
    pub(crate) device_memory: Option<u64>,
    pub(crate) keys_on_demand: bool,
    pub(crate) graphs: bool,
    pub(crate) store: Option<Store>,
    pub(crate) batches: usize,
    pub(crate) scratch: Option<PathBuf>,
}

impl Runtime {
    /// With no budget and no store.
    pub fn new() -> Self {
        Self::default()
    }

    /// The most bytes of keys, constants and values in the host's memory. The rest waits on disk.
    #[must_use]
    pub fn memory(self, bytes: u64) -> Self {
        Self { memory: Some(bytes), ..self }
    }

    /// Likewise on a GPU, whose rest waits on the host.
    #[must_use]
    pub fn device_memory(self, bytes: u64) -> Self {
        Self { device_memory: Some(bytes), ..self }
    }

    /// Lets evaluation keys be copied to a GPU as they are needed. Otherwise they all go once, and stay.
    #[must_use]
    pub fn keys_on_demand(self) -> Self {
        Self { keys_on_demand: true, ..self }
    }

    /// The folder for what waits on disk, in a file that has no name. The default is the store's, or else the
    /// system's temporary one, which may be in memory.
    #[must_use]
    pub fn scratch(self, folder: impl Into<PathBuf>) -> Self {
        Self { scratch: Some(folder.into()), ..self }
    }

    /// Saves its progress in a store, and resumes from what it finds there. Of a job in which it runs so many
    /// batches, a stop loses at most a tenth.
    #[must_use]
    pub fn checkpoints(self, store: Store, batches: usize) -> Self {
        Self { store: Some(store), batches, ..self }
    }

    /// On a GPU, [captures](CapturedPlan) the first batch and replays it for the others. It takes no budget.
    #[must_use]
    pub fn graphs(self) -> Self {
        Self { graphs: true, ..self }
    }

    /// The least [`Self::memory`] that runs a plan on the CPU.
    pub fn least_memory(plan: &Plan) -> Result<u64, RuntimeError> {
        let trace = paging::Trace::of(plan)?;
        Ok(trace.map_or(plan.explain().peak_memory, |it| it.fixed + it.least(true)))
    }

    /// A worker for the backend of `engine`. It reads the file of the plan's [`ProgramEvaluationKey`] from a
    /// stream, and under a budget never holds the whole.
    pub fn worker<E: TfheBackend + RlweBackend>(
        &self,
        engine: E,
        plan: &Plan,
        mut key: impl Read,
    ) -> Result<Worker, RuntimeError> {
        Worker::new(self, engine, plan, &mut key)
    }
}
