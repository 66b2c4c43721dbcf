//! Choosing a backend at run time.

use crate::device_choice::DeviceChoice;
use backend_default::prelude::{DefaultEngine, Loader};
#[cfg(feature = "backend_gpu")]
use backend_gpu::prelude::{GpuEngine, GpuError, GpuProperties};
use client::prelude::{
    CircuitError, EvaluationKey, ProgramError, ProgramEvaluationKey, VectorEvaluationKey,
};
use compiler::prelude::{CostModel, PartyPlan, Plan};
use integer::prelude::Evaluator;
use multiparty::prelude::{Meeting, Party, PartyError};
use runtime::prelude::{Executor, PreparedPlan, Runtime, RuntimeError, Worker};
use std::fmt;
use std::sync::Arc;
use vector::prelude::VectorEvaluator;

/// The processor to compute on. Its methods prepare keys and plans for that processor.
///
/// A device parses from `cpu`, `gpu`, `gpu:N` or `auto`. The last of these is [`Device::auto`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Device {
    /// The CPU, on the current rayon pool.
    #[default]
    Cpu,
    /// The NVIDIA GPU at this index. This needs the feature `backend_gpu`, and never falls back to the CPU.
    Gpu(usize),
}

/// Why a [`Device`] cannot be named or used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum DeviceError {
    /// The text names no device.
    #[error("{0:?} is not a device: use cpu, gpu, gpu:N or auto")]
    UnknownName(String),
    /// The program was built without the GPU backend.
    #[error("this build has no GPU backend: build it with `--features backend_gpu`")]
    NotBuilt,
    /// The GPU is missing, or its driver failed.
    #[cfg(feature = "backend_gpu")]
    #[error(transparent)]
    Gpu(#[from] GpuError),
}

/// Evaluates `$body` with a new engine of a device.
macro_rules! with_engine {
    ($device:expr, |$engine:ident| $body:expr) => {
        match $device {
            Device::Cpu => DefaultEngine::new().map_err(engine_error).and_then(|$engine| $body),
            #[cfg(feature = "backend_gpu")]
            Device::Gpu(index) => {
                GpuEngine::on_device(index).map_err(engine_error).and_then(|$engine| $body)
            }
            #[cfg(not(feature = "backend_gpu"))]
            Device::Gpu(_) => Err(engine_error(DeviceError::NotBuilt)),
        }
    };
}

impl Device {
    /// Returns the largest GPU that has fast double precision, or the CPU if there is none. [`DeviceChoice`] has the
    /// rule, and says why each other GPU was not chosen.
    pub fn auto() -> Self {
        DeviceChoice::make().device
    }

    /// Returns the CPU, followed by each GPU that this build can reach.
    pub fn all() -> Result<Vec<Self>, DeviceError> {
        #[cfg(feature = "backend_gpu")]
        let gpus = GpuProperties::all()?.len();
        #[cfg(not(feature = "backend_gpu"))]
        let gpus = 0;
        Ok([Self::Cpu].into_iter().chain((0..gpus).map(Self::Gpu)).collect())
    }

    /// Returns a one-line description of the device, which starts with its name.
    pub fn describe(self) -> Result<String, DeviceError> {
        match self {
            Self::Cpu => {
                let cores = std::thread::available_parallelism().map_or(1, usize::from);
                Ok(format!("{self} ({}, cores: {cores})", std::env::consts::ARCH))
            }
            #[cfg(feature = "backend_gpu")]
            Self::Gpu(index) => {
                let GpuProperties { name, memory, compute_capability: (major, minor), .. } =
                    GpuProperties::of(index)?;
                Ok(format!(
                    "{self} ({name}, {} MiB, compute capability {major}.{minor})",
                    memory >> 20
                ))
            }
            #[cfg(not(feature = "backend_gpu"))]
            Self::Gpu(_) => Err(DeviceError::NotBuilt),
        }
    }

    /// Returns an evaluator of encrypted Booleans and integers on this device.
    pub fn evaluator(self, key: &EvaluationKey) -> Result<Evaluator, CircuitError> {
        with_engine!(self, |engine| Evaluator::new(engine, key))
    }

    /// Returns an evaluator of encrypted vectors on this device.
    pub fn vector_evaluator(
        self,
        key: &VectorEvaluationKey,
    ) -> Result<VectorEvaluator, CircuitError> {
        with_engine!(self, |engine| VectorEvaluator::new(engine, key))
    }

    /// Reads a [`VectorEvaluationKey`] from a stream, and returns an evaluator for it. The parts of the key move to
    /// this device one at a time.
    pub fn read_vector_evaluator(
        self,
        loader: &Loader,
        reader: impl std::io::Read,
    ) -> Result<VectorEvaluator, CircuitError> {
        with_engine!(self, |engine| VectorEvaluator::read_from(engine, loader, reader))
    }

    /// Prepares a plan for this device, without a key. The executors for all the plan's clients can share the result.
    pub fn prepare(self, plan: &Plan) -> Result<PreparedPlan, ProgramError> {
        with_engine!(self, |engine| PreparedPlan::new(engine, plan))
    }

    /// Returns an executor that runs a plan on this device, with one client's evaluation key.
    pub fn executor(
        self,
        plan: &Plan,
        key: &ProgramEvaluationKey,
    ) -> Result<Executor, ProgramError> {
        with_engine!(self, |engine| Executor::new(engine, plan, key))
    }

    /// Reads a plan's evaluation key from a stream, and returns a worker that runs a long job on this device.
    pub fn worker(
        self,
        runtime: &Runtime,
        plan: &Plan,
        mut key: impl std::io::Read,
    ) -> Result<Worker, RuntimeError> {
        self.read_worker(runtime, plan, &mut key)
    }

    /// This function is not generic, so that the engines are compiled here and not in each caller.
    fn read_worker(
        self,
        runtime: &Runtime,
        plan: &Plan,
        key: &mut dyn std::io::Read,
    ) -> Result<Worker, RuntimeError> {
        with_engine!(self, |engine| runtime.worker(engine, plan, key))
    }

    /// Meets the other parties of a placed program, as [`Party::new`] says, to compute on this device.
    pub fn party(self, plan: &PartyPlan, meeting: Meeting) -> Result<Party, PartyError> {
        with_engine!(self, |engine| Party::new(engine, plan, meeting))
    }

    /// Times this device for a few seconds, and returns its cost model. See [`CostModel::calibrate`].
    pub fn calibrate(self) -> Result<CostModel, ProgramError> {
        with_engine!(self, |engine| CostModel::calibrate(engine))
    }
}

fn engine_error<E: From<CircuitError>>(error: impl std::error::Error + Send + Sync + 'static) -> E {
    CircuitError::Engine(Arc::new(error)).into()
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cpu => write!(f, "cpu"),
            Self::Gpu(index) => write!(f, "gpu:{index}"),
        }
    }
}

impl std::str::FromStr for Device {
    type Err = DeviceError;

    fn from_str(text: &str) -> Result<Self, DeviceError> {
        match &*text.to_ascii_lowercase() {
            "cpu" => Ok(Self::Cpu),
            "gpu" => Ok(Self::Gpu(0)),
            "auto" => Ok(Self::auto()),
            other => other
                .strip_prefix("gpu:")
                .and_then(|index| index.parse().ok())
                .map(Self::Gpu)
                .ok_or_else(|| DeviceError::UnknownName(text.to_owned())),
        }
    }
}
