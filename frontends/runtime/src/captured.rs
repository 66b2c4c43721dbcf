//! An executor that is certain to run as CUDA graphs.

use crate::error::RuntimeError;
use crate::executor::Executor;
use crate::options::RunOptions;
use client::prelude::EncryptedValues;

/// An [`Executor`] whose graphs have been captured.
///
/// Any executor on a GPU uses graphs where it can, and otherwise runs one instruction at a time. This type is for a caller
/// that would rather be refused. Nothing that draws randomness is in a graph: each reply is re-randomised afresh on the host.
#[derive(Debug)]
pub struct CapturedPlan {
    executor: Executor,
}

impl CapturedPlan {
    /// Runs an executor once, and returns its graphs with the outputs of that run.
    ///
    /// # Errors
    ///
    /// [`RuntimeError::NotCapturable`] on the CPU, for a plan on TFHE, and for one that is too large for its GPU.
    pub fn capture(
        executor: Executor,
        inputs: &EncryptedValues,
        options: RunOptions,
    ) -> Result<(Self, EncryptedValues), RuntimeError> {
        executor.prepared().segments().map_err(RuntimeError::NotCapturable)?;
        let mut captured = Self { executor };
        let outputs = captured.replay(inputs, options)?;
        Ok((captured, outputs))
    }

    /// Returns what [`Executor::run_with`] does.
    pub fn replay(
        &mut self,
        inputs: &EncryptedValues,
        options: RunOptions,
    ) -> Result<EncryptedValues, RuntimeError> {
        Ok(self.executor.run_with(inputs, options.with_graphs())?)
    }

    /// Returns the executor, whose clones share its graphs.
    pub fn executor(&self) -> &Executor {
        &self.executor
    }
}
