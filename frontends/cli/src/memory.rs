//! Refusing a job before it takes more memory than the process may have.
//!
//! [`pozzolan::need`] forecasts what each step takes, and [`Room`] is what the system's limits leave for it.

use crate::error::{Error, refusal};
use crate::report::size;
use compiler::internals::{MemoryLimit, MemorySource, memory_limits};
use std::fmt;

/// The address space of a thread: its stack, and the arena that glibc's allocator reserves for it.
const THREAD_SPACE: u64 = 66 << 20;
/// The address space of the program with one thread that computes, before it has any key.
const PROGRAM_SPACE: u64 = 3 * THREAD_SPACE;
/// The address space for each byte of keys and values. To align a huge page, twice its size is mapped.
const SPACE_PER_BYTE: u64 = 2;

/// Returns how much of a limit each byte of keys and values takes.
fn weight(limit: &MemoryLimit) -> u64 {
    match limit.source {
        MemorySource::AddressSpace | MemorySource::Data => SPACE_PER_BYTE,
        MemorySource::ControlGroup | MemorySource::Machine => 1,
    }
}

/// Returns the bytes of keys and values that still fit under a limit.
fn room_under(limit: &MemoryLimit) -> u64 {
    limit.left / weight(limit)
}

/// The memory that this process may still take.
pub(crate) struct Room {
    limits: Vec<MemoryLimit>,
}

impl Room {
    /// Asks the system for its limits. Call this on the pool that will do the work, whose threads have then taken
    /// their share.
    pub(crate) fn measure() -> Self {
        Self { limits: memory_limits() }
    }

    fn tightest(&self) -> Option<MemoryLimit> {
        self.limits.iter().copied().min_by_key(room_under)
    }

    /// Returns the bytes that advice may count on. What a process starts with differs a little from run to run.
    pub(crate) fn assured(&self) -> u64 {
        self.tightest().map_or(u64::MAX, |limit| room_under(&limit) / 10 * 9)
    }

    /// Says whether `--threads 1` would make room for so many bytes.
    fn fits_on_one_thread(&self, need: u64) -> bool {
        // Outside a pool, asking for the number of threads would start them.
        let threads = rayon::current_thread_index().map_or(1, |_| rayon::current_num_threads());
        let freed = (threads as u64 - 1) * THREAD_SPACE;
        let mut limits = self.limits.clone();
        for limit in &mut limits {
            if limit.source == MemorySource::AddressSpace {
                limit.left =
                    limit.left.saturating_add(freed).min(limit.bytes.saturating_sub(PROGRAM_SPACE));
            }
        }
        need <= Self { limits }.assured()
    }

    /// Returns the shortage, if `work` cannot have so many more bytes of keys and values.
    pub(crate) fn shortage(&self, work: &'static str, need: u64) -> Option<Shortage> {
        let limit = self.tightest().filter(|limit| need > room_under(limit))?;
        Some(Shortage { work, need, limit, fits_on_one_thread: self.fits_on_one_thread(need) })
    }
}

/// Some work that needs more than a limit leaves.
pub(crate) struct Shortage {
    work: &'static str,
    need: u64,
    limit: MemoryLimit,
    fits_on_one_thread: bool,
}

impl Shortage {
    /// Refuses the work. If fewer threads would not do, `advise` finds another way to take less.
    pub(crate) fn refuse(self, advise: impl FnOnce() -> String) -> Error {
        if self.fits_on_one_thread {
            return refusal(self, "use --threads 1, since each thread takes address space");
        }
        refusal(self, &advise())
    }
}

impl fmt::Display for Shortage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { work, need, limit, .. } = self;
        let (resource, origin) = match limit.source {
            MemorySource::AddressSpace => ("address space", "`ulimit -v` allows"),
            MemorySource::Data => ("mapped memory", "`ulimit -d` allows"),
            MemorySource::ControlGroup => ("memory", "the control group allows"),
            MemorySource::Machine => ("memory", "this machine has"),
        };
        write!(
            f,
            "{work} would take about {} of {resource}, and {} are left of the {} that {origin}",
            size(need.saturating_mul(weight(limit))),
            size(limit.left),
            size(limit.bytes)
        )
    }
}

/// Returns the most threads that leave three quarters of the address space for the job, if that space is limited.
pub(crate) fn affordable_threads() -> Option<usize> {
    let limit =
        memory_limits().into_iter().find(|limit| limit.source == MemorySource::AddressSpace)?;
    Some(usize::try_from(limit.bytes / 4 / THREAD_SPACE).ok()?.max(1))
}
