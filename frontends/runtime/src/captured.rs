//! A plan as a CUDA graph.

use crate::error::{Outcome, RuntimeError};
use crate::executor::Executor;
use crate::options::RunOptions;
use backend_default::prelude::RlweCiphertext;
use backend_default::rlwe::Replay;
use client::plan::keys::PerScheme;
use client::prelude::{CircuitError, EncryptedValues};
use std::fmt;

/// The kernels of one run on a GPU, as a CUDA graph over buffers at fixed addresses.
///
/// A replay copies its inputs into those buffers, and launches all the kernels in one call. Nothing that draws
/// randomness is in the graph: each reply is re-randomised afresh on the host, and TFHE, whose outputs are
/// re-randomised before their last keyswitch, is refused.
pub struct CapturedPlan {
    executor: Executor,
    graph: Box<dyn Replay>,
    /// What the graph has as constants, of the options.
    signature: Vec<u64>,
}

impl CapturedPlan {
    /// Runs an executor once, and returns its graph with the outputs of that run.
    pub fn capture(
        executor: Executor,
        inputs: &EncryptedValues,
        options: RunOptions,
    ) -> Result<(Self, EncryptedValues), RuntimeError> {
        let list = executor.plan().list();
        if list.domains().len() != 1 {
            return Err(RuntimeError::NotCapturable(
                "it needs a plan with one set of RLWE parameters",
            ));
        }
        if executor.plan().interface().table().is_some() {
            return Err(RuntimeError::NotCapturable("its table has no fixed number of blocks"));
        }
        let span = executor.span().entered();
        let clear = executor.admit(inputs, options)?;
        // A graph has the calls of one engine, in the order of the list.
        let device = executor.prepared().device().fork()?;
        if !device.begin_capture()? {
            return Err(RuntimeError::NotCapturable("it needs a GPU"));
        }
        let run = executor.start(inputs, &*device, clear, 0);
        let progress = executor.progress(options, 0);
        for (index, region) in list.regions().iter().enumerate() {
            executor.run_region(&run, index, region.span.clone(), (options, &progress, &span))?;
        }
        let graph = device
            .end_capture()?
            .ok_or(RuntimeError::NotCapturable("its kernels were not all recorded"))?;
        let outputs = executor.release(executor.bare_outputs(&run), options)?;
        Ok((Self { executor: executor.clone(), graph, signature: options.signature() }, outputs))
    }

    /// Returns whether the graph was captured with the same clear inputs and rows.
    pub fn fits(&self, options: RunOptions) -> bool {
        self.signature == options.signature()
    }

    /// Returns what [`Executor::run_with`] does. Inputs or options of another signature are refused before anything is
    /// copied.
    pub fn replay(
        &mut self,
        inputs: &EncryptedValues,
        options: RunOptions,
    ) -> Result<EncryptedValues, RuntimeError> {
        let batches = self.replay_bare(inputs, options)?;
        Ok(self.executor.release(
            batches.into_iter().map(|batch| PerScheme::Rlwe(vec![batch])).collect(),
            options,
        )?)
    }

    /// Returns the outputs before they are re-randomised. It is for comparing bits.
    #[doc(hidden)]
    pub fn replay_bare(
        &mut self,
        inputs: &EncryptedValues,
        options: RunOptions,
    ) -> Outcome<Vec<RlweCiphertext>> {
        if !self.fits(options) {
            return Err(RuntimeError::Signature);
        }
        self.executor.check(inputs, options)?;
        let tensors = (0..self.executor.plan().interface().inputs.len())
            .map(|port| inputs.tensor(port))
            .collect::<Result<Vec<_>, _>>()?;
        let batches = Vec::from_iter(tensors.iter().flat_map(|tensor| tensor.parts()));
        Ok(self.graph.replay(&batches).map_err(|error| CircuitError::Engine(error.into()))?)
    }

    /// Returns the executor, for runs of another signature.
    pub fn executor(&self) -> &Executor {
        &self.executor
    }
}

impl fmt::Debug for CapturedPlan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CapturedPlan").field("executor", &self.executor).finish_non_exhaustive()
    }
}
