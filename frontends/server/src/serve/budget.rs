//! How the server's memory is shared out.

use super::error::ServeError;
use super::model::Model;
use super::room::Room;
use runtime::GpuFootprint;
use std::sync::Arc;
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

/// What a connection's buffers take at most, with those of TLS.
const CONNECTION_BYTES: u64 = 128 << 10;
const FEWEST_CONNECTIONS: u64 = 128;
const MOST_CONNECTIONS: u64 = 1024;
/// The most memory for queries and replies that wait. The others wait on the disk.
const MOST_BODY_BYTES: u64 = 256 << 20;
/// The stacks of the threads, the code that has not run yet, and the log's backlog.
const PROGRAM_BYTES: u64 = 16 << 20;
/// One part in so many is left for freed memory that the allocator has not given back.
const SLACK_PARTS: u64 = 8;

/// The parts of the server's memory.
#[derive(Clone, Copy)]
pub(super) struct Budget {
    /// The most bytes of the whole process.
    pub total: u64,
    /// The most connections that are open at once.
    pub connections: usize,
    /// The bytes for queries and replies that wait.
    pub bodies: u64,
    /// The bytes for cached keys and running batches.
    pub work: Room,
}

impl Budget {
    /// Shares out a limit on the whole process, whose models are prepared. With no limit, it takes half of what is free, or
    /// as much more as one batch needs.
    pub(super) fn new(
        limit: Option<u64>,
        gpu_limit: Option<u64>,
        models: &[Arc<Model>],
    ) -> Result<Self, ServeError> {
        let resident = resident_bytes();
        let free = compiler::internals::available_memory().unwrap_or(u64::MAX / 4);
        let shared: u64 = models.iter().map(|model| model.footprint.shared.host).sum();
        let fixed = resident + PROGRAM_BYTES + shared + FEWEST_CONNECTIONS * CONNECTION_BYTES;
        let largest = models.iter().max_by_key(|model| model.footprint.cold().host);
        let largest = largest.ok_or(ServeError::NoModel)?;
        let one_batch = largest.footprint.cold().host;
        let needed = fixed + one_batch + one_batch / (SLACK_PARTS - 1);

        let total = limit.unwrap_or(needed.max(resident + free / 2)).min(resident + free);
        if total < needed {
            return Err(ServeError::Memory { model: largest.name().into(), needed, budget: total });
        }
        let spare = (total - needed) / SLACK_PARTS * (SLACK_PARTS - 1);
        let more_connections =
            (spare / 8 / CONNECTION_BYTES).min(MOST_CONNECTIONS - FEWEST_CONNECTIONS);
        let bodies = (spare / 4).min(MOST_BODY_BYTES);
        Ok(Self {
            total,
            connections: (FEWEST_CONNECTIONS + more_connections) as usize,
            bodies,
            work: Room {
                host: one_batch + spare - bodies - more_connections * CONNECTION_BYTES,
                gpu: gpu_work(gpu_limit, models)?,
            },
        })
    }
}

/// Returns the bytes of the GPU for cached keys and running batches, within a limit on those and the models' constants.
fn gpu_work(limit: Option<u64>, models: &[Arc<Model>]) -> Result<u64, ServeError> {
    let largest = models.iter().max_by_key(|model| model.footprint.cold().gpu);
    let largest = largest.ok_or(ServeError::NoModel)?;
    // The models that were prepared after the largest have taken memory since its footprint was found.
    let Some(available) = GpuFootprint::available_now(&largest.prepared)? else {
        return Ok(0);
    };
    let budget = limit.map_or(available, |limit| limit.min(available));
    let shared: u64 = models.iter().map(|model| model.footprint.shared.gpu).sum();
    let needed = shared + largest.footprint.cold().gpu;
    if budget < needed {
        return Err(ServeError::DeviceMemory { model: largest.name().into(), needed, budget });
    }
    Ok(budget - shared)
}

/// Returns the memory that this process holds now, or 0 if the system does not tell.
pub(super) fn resident_bytes() -> u64 {
    let Ok(own) = sysinfo::get_current_pid() else { return 0 };
    let mut system = System::new();
    let figures = ProcessRefreshKind::nothing().without_tasks().with_memory();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[own]), false, figures);
    system.process(own).map_or(0, sysinfo::Process::memory)
}
