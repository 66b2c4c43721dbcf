//! Which device `auto` means on this machine, and why.

use crate::device::{Device, DeviceError};
#[cfg(feature = "backend_gpu")]
use backend_gpu::prelude::{GpuEngine, GpuProperties};
use std::fmt;

/// The device that [`Device::auto`] takes, with its reason against each other GPU.
///
/// The kernels compute in double precision (FP64). Cards such as the V100, A100 and H100 do that at half the
/// speed of single precision. Most others do it at a 32nd or a 64th, which is estimated to make a lookup several
/// times as slow as on one CPU core. So the choice is the GPU with the most multiprocessors among those that
/// reach a quarter and on which an engine starts. If there is none, it is the CPU.
///
/// ```
/// use pozzolan::prelude::*;
///
/// let choice = DeviceChoice::make();
/// assert!(choice.passed_over.iter().all(|gpu| gpu.device != choice.device));
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DeviceChoice {
    /// The device to compute on.
    pub device: Device,
    /// Every other GPU, in the order of their indices.
    pub passed_over: Vec<PassedOverGpu>,
}

/// A GPU that [`Device::auto`] does not choose. Such a GPU can still be used by name.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PassedOverGpu {
    /// The GPU.
    pub device: Device,
    /// Why the GPU was not chosen.
    pub objection: GpuObjection,
}

/// Why [`Device::auto`] does not take a GPU.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum GpuObjection {
    /// The GPU's double precision is so slow that the CPU is expected to be faster.
    #[non_exhaustive]
    SlowFp64 {
        /// The speed of single precision divided by that of double precision, as the driver reports it.
        ratio: usize,
    },
    /// The GPU's driver failed, or no engine starts on the GPU.
    Unusable(DeviceError),
    /// This other GPU was chosen, and has at least as many multiprocessors.
    Outranked(Device),
}

impl DeviceChoice {
    /// Chooses among the devices that this build can reach. The kernels are loaded on the chosen GPU, so its first
    /// engine need not load them again.
    pub fn make() -> Self {
        #[cfg(feature = "backend_gpu")]
        return Self::among_gpus();
        #[cfg(not(feature = "backend_gpu"))]
        Self { device: Device::Cpu, passed_over: Vec::new() }
    }

    #[cfg(feature = "backend_gpu")]
    fn among_gpus() -> Self {
        const MAX_FP64_RATIO: usize = 4;

        let mut gpus = match GpuProperties::all() {
            Ok(gpus) => gpus,
            Err(error) => {
                let objection = GpuObjection::Unusable(error.into());
                let first = PassedOverGpu { device: Device::Gpu(0), objection };
                return Self { device: Device::Cpu, passed_over: vec![first] };
            }
        };
        // The sort is stable, so of equal cards the first is taken.
        gpus.sort_by_key(|gpu| std::cmp::Reverse(gpu.multiprocessors));

        let mut device = Device::Cpu;
        let mut objections = std::collections::BTreeMap::new();
        for gpu in gpus {
            if gpu.fp64_ratio > MAX_FP64_RATIO {
                objections.insert(gpu.index, GpuObjection::SlowFp64 { ratio: gpu.fp64_ratio });
            } else if device != Device::Cpu {
                objections.insert(gpu.index, GpuObjection::Outranked(device));
            } else if let Err(error) = GpuEngine::warm_up(gpu.index) {
                objections.insert(gpu.index, GpuObjection::Unusable(error.into()));
            } else {
                device = Device::Gpu(gpu.index);
            }
        }
        let passed_over = objections
            .into_iter()
            .map(|(index, objection)| PassedOverGpu { device: Device::Gpu(index), objection });
        Self { device, passed_over: passed_over.collect() }
    }
}

impl fmt::Display for PassedOverGpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "auto passes over {}: {}", self.device, self.objection)
    }
}

impl fmt::Display for GpuObjection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::SlowFp64 { ratio } => write!(
                f,
                "the kernels need FP64, which it does at 1/{ratio} of its FP32 speed, \
                 so the CPU is likely to be faster"
            ),
            Self::Unusable(error) => write!(f, "no engine starts on it: {error}"),
            Self::Outranked(other) => write!(f, "{other} has at least as many multiprocessors"),
        }
    }
}
