//! Checking that there is memory before it is taken.
//!
//! A failed allocation aborts the process, and a system that overcommits kills it. So whatever
//! tracing and planning allocate in proportion to a program is first announced here.

use client::error::program::Outcome;
use client::prelude::ProgramError;
use std::sync::atomic::{AtomicU64, Ordering};
use sysinfo::{Process, ProcessRefreshKind, ProcessesToUpdate, System};

/// The system is asked again whenever this many bytes have been announced.
const STRIDE: u64 = 32 << 20;
/// What must stay free for the announcements up to the next question, and for all that is not announced.
const SLACK: u64 = 4 * STRIDE;

/// The bytes that were announced since the system was last asked.
static UNCHECKED: AtomicU64 = AtomicU64::new(0);

/// Refuses to go on unless there is memory for `count` items of `item_bytes` each.
///
/// It asks for twice that much, since a growing vector or a copy holds its items twice for a moment.
pub fn require_memory(count: usize, item_bytes: usize) -> Outcome {
    commons::interrupt::check();
    let bytes = (count as u64).saturating_mul(2 * item_bytes as u64);
    if bytes < STRIDE && UNCHECKED.fetch_add(bytes, Ordering::Relaxed) + bytes < STRIDE {
        return Ok(());
    }
    let needed = bytes.saturating_add(SLACK);
    if let Some(available) = available_memory().filter(|&available| available < needed) {
        return Err(ProgramError::OutOfMemory { needed, available });
    }
    UNCHECKED.store(0, Ordering::Relaxed);
    Ok(())
}

/// What limits the memory of a process.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemorySource {
    /// The machine's memory and swap.
    Machine,
    /// The tightest of the control groups that the process is in.
    ControlGroup,
    /// `RLIMIT_DATA`, which counts what is mapped for writing, used or not.
    Data,
    /// `RLIMIT_AS`, which counts all that is mapped.
    AddressSpace,
}

/// One limit on the memory of this process.
#[derive(Clone, Copy, Debug)]
pub struct MemoryLimit {
    /// What sets the limit.
    pub source: MemorySource,
    /// The bytes that the limit allows in all.
    pub bytes: u64,
    /// The bytes that are not yet taken.
    pub left: u64,
}

/// How many more bytes this process can take, if the system tells.
pub fn available_memory() -> Option<u64> {
    memory_limits().iter().map(|limit| limit.left).min()
}

/// Every limit on the memory of this process that the system tells of.
pub fn memory_limits() -> Vec<MemoryLimit> {
    let mut system = System::new();
    system.refresh_memory();
    let own = sysinfo::get_current_pid().ok();
    let figures = ProcessRefreshKind::nothing().without_tasks().with_memory();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(own.as_slice()), false, figures);
    let process = own.and_then(|own| system.process(own));

    let mut limits = Vec::new();
    if system.total_memory() > 0 {
        limits.push(MemoryLimit {
            source: MemorySource::Machine,
            bytes: system.total_memory() + system.total_swap(),
            left: system.available_memory() + system.free_swap(),
        });
    }
    if let Some(group) = process.and_then(Process::cgroup_limits) {
        // A group's own figure of free memory leaves out its cache of files, which it would give up.
        let bytes = group.total_memory + group.free_swap;
        let left = bytes.saturating_sub(group.rss);
        limits.push(MemoryLimit { source: MemorySource::ControlGroup, bytes, left });
    }
    #[cfg(unix)]
    {
        use rustix::process::{Resource, getrlimit};

        let resident = process.map_or(0, Process::memory);
        let mapped = process.map_or(0, Process::virtual_memory);
        for (source, resource, taken) in [
            (MemorySource::Data, Resource::Data, resident),
            (MemorySource::AddressSpace, Resource::As, mapped),
        ] {
            if let Some(bytes) = getrlimit(resource).current {
                limits.push(MemoryLimit { source, bytes, left: bytes.saturating_sub(taken) });
            }
        }
    }
    limits
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_no_machine_has_is_refused_and_a_little_is_not() {
        require_memory(1 << 22, 8).unwrap();
        let refusal = require_memory(1 << 30, 1 << 20).unwrap_err();
        assert!(refusal.to_string().contains("2251.8 TB more memory"), "{refusal}");
    }
}
