//! Sharing one plan's device among threads: how many may run at once, and whose evaluation keys stay loaded.

use crate::errors::Outcome;
use crate::jobs::lock;
use pozzolan::prelude::{Executor, PreparedPlan};
use pyo3::pybacked::PyBackedBytes;
use runtime::GpuFootprint;
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::Duration;

/// The most keys that stay on a GPU. The host holds the file of each.
const MOST_GUESTS: u64 = 16;
/// How often a thread that waits for a seat looks for an interrupt.
const INTERRUPT_CHECK: Duration = Duration::from_millis(50);

/// The places on a device, each with room for one client's keys and one run.
pub(crate) struct Seats {
    /// The most guests whose keys stay when they are idle.
    kept: usize,
    free: Mutex<usize>,
    freed: Condvar,
    /// The least recently used comes first.
    guests: Mutex<Vec<Arc<Guest>>>,
}

/// A client's evaluation key, as its file and on the device.
struct Guest {
    file: PyBackedBytes,
    executor: Mutex<Option<Executor>>,
}

/// The right to run on the device, which ends when it is dropped.
pub(crate) struct Seat {
    seats: Arc<Seats>,
    guest: Option<Arc<Guest>>,
}

impl Seats {
    /// Counts the seats on a GPU by its memory. The CPU seats any number, and keeps the last key.
    pub(crate) fn of(prepared: &PreparedPlan) -> Outcome<Self> {
        let on_gpu =
            GpuFootprint::of(prepared)?.map(|GpuFootprint { available, constants, key, run }| {
                // One key is the process's own.
                let fitting = available.saturating_sub(constants + key) / (key + run);
                fitting.clamp(1, MOST_GUESTS) as usize
            });
        let free = on_gpu.unwrap_or(usize::MAX).into();
        Ok(Self {
            kept: on_gpu.unwrap_or(1),
            free,
            freed: Condvar::new(),
            guests: Mutex::default(),
        })
    }

    /// Waits for a seat.
    pub(crate) fn take(self: &Arc<Self>) -> Seat {
        let mut free = lock(&self.free);
        while *free == 0 {
            commons::interrupt::check();
            free = self
                .freed
                .wait_timeout(free, INTERRUPT_CHECK)
                .unwrap_or_else(PoisonError::into_inner)
                .0;
        }
        *free -= 1;
        Seat { seats: self.clone(), guest: None }
    }

    /// Drops the keys of idle guests, until no more than are kept are left.
    fn evict(&self) {
        let mut guests = lock(&self.guests);
        let excess = guests.len().saturating_sub(self.kept);
        let idle = guests.extract_if(.., |guest| Arc::strong_count(guest) == 1);
        let evicted = Vec::from_iter(idle.take(excess));
        drop(guests);
        drop(evicted);
    }
}

impl Seat {
    /// Returns the executor for the file of an evaluation key. Unless it is loaded already, `load` makes it.
    pub(crate) fn admit(
        &mut self,
        file: PyBackedBytes,
        load: impl FnOnce(&[u8]) -> Outcome<Executor>,
    ) -> Outcome<Executor> {
        let is_own = |guest: &Arc<Guest>| {
            std::ptr::eq(&guest.file[..], &file[..]) || guest.file[..] == file[..]
        };
        let mut guests = lock(&self.seats.guests);
        let known = guests.iter().position(is_own).map(|position| guests.remove(position));
        let guest = known.unwrap_or_else(|| Arc::new(Guest { file, executor: Mutex::default() }));
        guests.push(guest.clone());
        drop(guests);
        self.seats.evict();

        let guest = self.guest.insert(guest);
        // Only other threads' jobs wait for this lock, and none of them runs on this job's pool.
        let mut executor = lock(&guest.executor);
        match &*executor {
            Some(executor) => Ok(executor.clone()),
            None => Ok(executor.insert(load(&guest.file)?).clone()),
        }
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        self.guest = None;
        self.seats.evict();
        *lock(&self.seats.free) += 1;
        self.seats.freed.notify_one();
    }
}
