//! A plan as a CUDA graph.

use crate::*;
use backend_default::rlwe::Replay;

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
    /// Runs an executor that has no clone, and gives its graph with its outputs.
    pub fn capture(
        mut executor: Executor,
        inputs: &EncryptedValues,
        options: RunOptions,
    ) -> Result<(Self, EncryptedValues), RuntimeError> {
        let (graph, outputs) = Self::record(&mut executor, inputs, options)?;
        Ok((Self::new(executor, graph, options), outputs))
    }

    pub(crate) fn new(executor: Executor, graph: Box<dyn Replay>, options: RunOptions) -> Self {
        Self { executor, graph, signature: options.signature() }
    }

    pub(crate) fn record(
        executor: &mut Executor,
        inputs: &EncryptedValues,
        options: RunOptions,
    ) -> Outcome<(Box<dyn Replay>, EncryptedValues)> {
        let refusal = RuntimeError::NotCapturable;
        executor
            .plan()
            .only_part()
            .ok_or(refusal("it needs a plan with one set of RLWE parameters"))?;
        let bench = executor.sole_bench().ok_or(refusal("its executor has a clone"))?;
        bench.backend().begin_capture()?.then_some(()).ok_or(refusal("it needs a GPU"))?;
        let (outputs, graph) =
            (executor.run_bare(inputs, options.in_order()), bench.backend().end_capture());
        let outputs = executor.release(outputs?)?;
        Ok((graph?.ok_or(refusal("its kernels were not all recorded"))?, outputs))
    }

    /// Whether it was captured with the same clear inputs and rows.
    pub fn fits(&self, options: RunOptions) -> bool {
        self.signature == options.signature()
    }

    /// What [`Executor::run_with`] gives. Inputs or options of another signature are refused before anything is
    /// copied.
    pub fn replay(
        &mut self,
        inputs: &EncryptedValues,
        options: RunOptions,
    ) -> Result<EncryptedValues, RuntimeError> {
        let outputs = self.replay_bare(inputs, options)?;
        Ok(self.executor.release(outputs)?)
    }

    #[doc(hidden)]
    pub fn replay_bare(
        &mut self,
        inputs: &EncryptedValues,
        options: RunOptions,
    ) -> Outcome<Vec<RlweCiphertext>> {
        self.fits(options).then_some(()).ok_or(RuntimeError::Signature)?;
        let outputs = self.graph.replay(&self.executor.batches(inputs)?);
        Ok(outputs.map_err(|error| CircuitError::Engine(error.into()))?)
    }

    /// Its executor, for runs of another signature.
    pub fn executor(&self) -> &Executor {
        &self.executor
    }
}

impl std::fmt::Debug for CapturedPlan {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("CapturedPlan").field("executor", &self.executor).finish_non_exhaustive()
    }
}
