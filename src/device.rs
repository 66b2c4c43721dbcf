//! Choosing a backend at run time.

use backend_default::prelude::DefaultEngine;
use circuits::prelude::{CircuitError, EvaluationKey, Evaluator};
use std::sync::Arc;

/// Where to compute.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Device {
    /// The CPU, on the current rayon pool.
    #[default]
    Cpu,
}

impl Device {
    /// Prepares an evaluation key for this device.
    pub fn evaluator(self, key: &EvaluationKey) -> Result<Evaluator, CircuitError> {
        match self {
            Self::Cpu => {
                let engine = DefaultEngine::new().map_err(|e| CircuitError::Engine(Arc::new(e)))?;
                Evaluator::new(engine, key)
            }
        }
    }
}
