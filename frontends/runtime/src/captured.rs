//! An executor that is certain to run as CUDA graphs.

use crate::error::RuntimeError;
use crate::executor::Executor;
use crate::options::RunOptions;
use client::prelude::EncryptedValues;

/// An [`Executor`] whose plan has been captured as CUDA graphs.
///
/// Any executor on a GPU uses graphs where it can, and otherwise runs one instruction at a time. Use this type to get
/// an error in place of that fallback. A graph holds nothing that draws randomness: each reply is re-randomised afresh
/// on the host.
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

    /// Runs the captured graphs on new inputs, and returns the same outputs as [`Executor::run_with`].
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
