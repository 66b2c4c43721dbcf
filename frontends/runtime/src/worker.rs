//! Running a plan on one device, batch after batch.

use crate::captured::CapturedPlan;
use crate::checkpoint::{Entry, Names, run_with_checkpoints, stops};
use crate::error::{Outcome, RuntimeError};
use crate::executor::Executor;
use crate::options::RunOptions;
use crate::paging::{Limits, MemoryUsage, Pager};
use crate::progress::Timeline;
use crate::settings::Runtime;
use backend_default::prelude::{Loader, RlweCiphertext};
use backend_default::{RlweBackend, TfheBackend};
use client::error::circuit::OrEngineError;
use client::plan::keys::EncryptedTensor;
use client::prelude::{EncryptedValues, ProgramEvaluationKey};
use commons::file::Stored;
use compiler::prelude::Plan;
use specification::prelude::Fingerprint;
use std::fmt;
use std::io::Read;
use vector::device::device;

/// Runs a plan on one device, with the settings of a [`Runtime`]. A worker holds no secret.
pub struct Worker {
    plan: Plan,
    mode: Mode,
    /// Graphs take more memory than a plan forecasts, so a worker with a budget has none.
    has_budget: bool,
    /// With a store, the names of its batches there, and the positions at which it saves each.
    checkpoints: Option<(Names, Vec<usize>)>,
    /// The entries of the batches that it has finished.
    finished: Vec<Entry>,
    resumed: f64,
}

enum Mode {
    Parallel(Executor),
    /// Each run is made of graphs, or is refused.
    Graphs(Executor),
    Paged(Box<Pager>),
}

impl Runtime {
    /// Returns a worker for the backend of `engine`. `key` is a stream of the file of the plan's
    /// [`ProgramEvaluationKey`]. Under a memory budget, the whole key is never in memory at once.
    pub fn worker<E: TfheBackend + RlweBackend>(
        &self,
        mut engine: E,
        plan: &Plan,
        mut key: impl Read,
    ) -> Result<Worker, RuntimeError> {
        let Limits { memory, device_memory, .. } = self.limits;
        let has_budget = self.has_budget();
        if self.graphs && has_budget {
            return Err(RuntimeError::NotCapturable(
                "a graph keeps all its buffers, so it takes no budget",
            ));
        }
        let peak = plan.explain().peak_memory;
        let loader = Loader::default().parameters(plan).size_limit((2 * peak).max(1 << 32));
        if has_budget {
            let store = self.store.as_ref().map(|store| store.folder().to_owned());
            let scratch = self.scratch.clone().or(store).unwrap_or_else(std::env::temp_dir);
            let device = device(engine.fork().or_engine_error()?);
            if let Some(pager) =
                Pager::new(plan, device, (self.limits, &scratch), (&loader, &mut key))?
            {
                let key = pager.key();
                return Worker::new(self, plan, Mode::Paged(pager.into()), key);
            }
        }
        for (memory, budget) in
            [("memory", memory), ("device memory", device_memory.filter(|_| !E::IS_HOST))]
        {
            if let Some(budget) = budget.filter(|&budget| budget < peak) {
                return Err(RuntimeError::Budget { memory, needed: peak, budget });
            }
        }
        let key: ProgramEvaluationKey = loader.read_from(key)?;
        let executor = Executor::new(engine, plan, &key)?;
        let mode = if self.graphs { Mode::Graphs(executor) } else { Mode::Parallel(executor) };
        Worker::new(self, plan, mode, key.fingerprints().key)
    }
}

impl Worker {
    fn new(runtime: &Runtime, plan: &Plan, mode: Mode, key: Fingerprint) -> Outcome<Self> {
        let mut checkpoints = None;
        if let Some(store) = &runtime.store {
            checkpoints = Some((
                Names::new(store, plan, key)?,
                stops(plan.list(), &Timeline::new(plan), runtime.batches),
            ));
        }
        Ok(Self {
            plan: plan.clone(),
            mode,
            has_budget: runtime.has_budget(),
            checkpoints,
            finished: Vec::new(),
            resumed: 0.0,
        })
    }

    /// Runs the plan on one batch, and returns the same outputs as [`Executor::run_with`].
    ///
    /// With a store, the run starts from the batch's last checkpoint, and its outputs stay in the store until
    /// [`Self::forget`]. The work of a damaged checkpoint is computed again.
    pub fn run(
        &mut self,
        inputs: &EncryptedValues,
        options: RunOptions,
    ) -> Result<EncryptedValues, RuntimeError> {
        let Some(entry) = self.entry(inputs, options)? else {
            return self.compute(inputs, options, None);
        };
        let outputs = match entry.outputs(&self.plan)? {
            Some(outputs) => {
                self.resumed += 1.0;
                outputs
            }
            None => {
                let outputs = self.compute(inputs, options, Some(&entry))?;
                entry.save_outputs(&outputs)?;
                outputs
            }
        };
        self.finished.push(entry);
        Ok(outputs)
    }

    /// Returns a second worker on the same GPU, which shares this worker's keys, constants and graphs. One worker can
    /// then copy its batch while the other computes.
    ///
    /// Returns `None` unless this worker runs its plan as CUDA graphs, and has no store and no memory budget.
    pub fn twin(&self) -> Option<Self> {
        let executor =
            self.executor().filter(|_| self.checkpoints.is_none() && !self.has_budget)?;
        executor.prepared().segments().ok()?;
        let mode = Mode::Graphs(executor.clone());
        Some(Self {
            plan: self.plan.clone(),
            mode,
            has_budget: false,
            checkpoints: None,
            finished: Vec::new(),
            resumed: 0.0,
        })
    }

    fn entry(&self, inputs: &EncryptedValues, options: RunOptions) -> Outcome<Option<Entry>> {
        self.checkpoints.as_ref().map(|(names, _)| names.entry(inputs, options)).transpose()
    }

    fn compute(
        &mut self,
        inputs: &EncryptedValues,
        options: RunOptions,
        entry: Option<&Entry>,
    ) -> Outcome<EncryptedValues> {
        let options = if self.has_budget { options.without_graphs() } else { options };
        match &mut self.mode {
            Mode::Graphs(executor) => {
                CapturedPlan::capture(executor.clone(), inputs, options).map(|(_, outputs)| outputs)
            }
            // The loop over a table has no position to save.
            Mode::Parallel(executor)
                if entry.is_none() || executor.plan().interface().table().is_some() =>
            {
                Ok(executor.run_with(inputs, options)?)
            }
            Mode::Parallel(executor) => {
                let executor = executor.clone();
                let _span = executor.span().entered();
                Ok(executor.release(self.compute_bare(inputs, options, entry)?, options)?)
            }
            Mode::Paged(_) => {
                let bare = self.compute_bare(inputs, options, entry)?;
                let Mode::Paged(pager) = &self.mode else { unreachable!("it stays paged") };
                pager.release(bare, options)
            }
        }
    }

    /// Runs a batch that is paged, or saved on its way, and returns its outputs as they left the list.
    fn compute_bare(
        &mut self,
        inputs: &EncryptedValues,
        options: RunOptions,
        entry: Option<&Entry>,
    ) -> Outcome<Vec<EncryptedTensor>> {
        let checkpoints = entry.zip(self.checkpoints.as_ref().map(|(_, stops)| &stops[..]));
        let resumed = |share| self.resumed += share;
        match (&mut self.mode, checkpoints) {
            (Mode::Paged(pager), _) => pager.run(inputs, options, checkpoints, resumed),
            (Mode::Parallel(executor), Some(checkpoints)) => {
                run_with_checkpoints(executor, inputs, options, checkpoints, resumed)
            }
            _ => unreachable!("it has a budget or a store, and no graph"),
        }
    }

    /// Returns the outputs of a run with a budget or a store, before they are re-randomised. It is for comparing bits.
    #[doc(hidden)]
    pub fn run_bare(
        &mut self,
        inputs: &EncryptedValues,
        options: RunOptions,
    ) -> Outcome<Vec<RlweCiphertext>> {
        let entry = self.entry(inputs, options)?;
        Ok(self
            .compute_bare(inputs, options, entry.as_ref())?
            .iter()
            .flat_map(|tensor| tensor.parts())
            .cloned()
            .collect())
    }

    /// Returns how many batches' worth of work the worker has found in the store.
    pub fn resumed(&self) -> f64 {
        self.resumed
    }

    /// Deletes the finished batches from the store. Call this once their outputs are safe elsewhere.
    pub fn forget(&mut self) -> Result<(), RuntimeError> {
        while let Some(entry) = self.finished.pop() {
            entry.delete()?;
        }
        Ok(())
    }

    /// Returns where the worker's bytes are, if it keeps a budget instruction by instruction.
    pub fn usage(&self) -> Option<MemoryUsage> {
        if let Mode::Paged(pager) = &self.mode { Some(pager.usage()) } else { None }
    }

    /// Returns the executor, unless the worker keeps a budget instruction by instruction.
    pub fn executor(&self) -> Option<&Executor> {
        match &self.mode {
            Mode::Parallel(executor) | Mode::Graphs(executor) => Some(executor),
            Mode::Paged(_) => None,
        }
    }
}

impl fmt::Debug for Worker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Worker").field("plan", &self.plan).finish_non_exhaustive()
    }
}
