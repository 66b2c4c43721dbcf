//! Admission: whether a job may wait for its turn, or is turned away at once.
//!
//! The queue has a fixed number of slots, and a job takes them by its estimated time. A client gets more only while it holds
//! fewer than are free. This is Choudhury and Hahne's dynamic threshold for a switch's buffer: `n` greedy clients settle at
//! one part in `n + 1` each, which leaves a part for a newcomer.

use super::failure::Outcome;
use crate::protocol::problem::{Problem, ProblemKind};
use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

/// The slots of the queue. A job takes at least one, so this also bounds the jobs.
const SLOTS: u32 = 256;
/// The most slots that one job takes, so that a few clients can wait even for a model that takes hours.
const MOST_JOB_SLOTS: u32 = SLOTS / 8;
/// The longest wait that a client is asked for.
const LONGEST_RETRY_SECONDS: f64 = 30.0;

/// Whom the server is fair to: the holder of a token, or else that of a key.
pub(super) type ClientId = Arc<str>;

pub(super) struct Queue {
    /// The estimated seconds of one thread's work that fill the queue.
    capacity: f64,
    threads: usize,
    load: Mutex<Load>,
}

#[derive(Default)]
struct Load {
    jobs: usize,
    seconds: f64,
    slots: u32,
    slots_by_client: HashMap<ClientId, u32>,
}

/// A job's place in the queue, from before its body is read until its reply is ready.
pub(super) struct Place {
    queue: Arc<Queue>,
    client: ClientId,
    seconds: f64,
    slots: u32,
}

impl Queue {
    /// Returns a queue for as much work as these threads do in `wait`.
    pub(super) fn new(wait: Duration, threads: usize) -> Self {
        Self { capacity: wait.as_secs_f64() * threads as f64, threads, load: Mutex::default() }
    }

    fn load(&self) -> MutexGuard<'_, Load> {
        self.load.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn slots(&self, seconds: f64) -> u32 {
        ((seconds / self.capacity * f64::from(SLOTS)).ceil() as u32).clamp(1, MOST_JOB_SLOTS)
    }

    /// Returns the number of jobs that wait or run, and their estimated seconds on one thread.
    pub(super) fn backlog(&self) -> (usize, f64) {
        let load = self.load();
        (load.jobs, load.seconds)
    }

    /// Gives a place to a job of so many estimated seconds, unless the queue or the client's share of it is full.
    pub(super) fn admit(self: &Arc<Self>, client: &ClientId, seconds: f64) -> Outcome<Place> {
        let mut load = self.load();
        let free = SLOTS.saturating_sub(load.slots);
        let held = load.slots_by_client.get(client).copied().unwrap_or(0);
        if held >= free {
            let (kind, detail) = match held {
                0 => (ProblemKind::Busy, "the server's queue is full"),
                _ => (ProblemKind::TooManyJobs, "your jobs fill your share of the server's queue"),
            };
            // By then about a quarter of the queue has left.
            let wait = (load.seconds / self.threads as f64 / 4.0).clamp(1.0, LONGEST_RETRY_SECONDS);
            let problem =
                Problem::new(kind, detail, "send it again after the seconds in Retry-After");
            return Err(problem.retry_after(Duration::from_secs(wait as u64)));
        }
        let slots = self.slots(seconds);
        load.jobs += 1;
        load.seconds += seconds;
        load.slots += slots;
        load.slots_by_client.insert(client.clone(), held + slots);
        Ok(Place { queue: self.clone(), client: client.clone(), seconds, slots })
    }
}

impl Place {
    /// Raises the job's estimate. The job keeps its place, and others find that much less room.
    pub(super) fn reprice(&mut self, seconds: f64) {
        let seconds = seconds.max(self.seconds);
        let more_slots = self.queue.slots(seconds) - self.slots;
        let mut load = self.queue.load();
        load.seconds += seconds - self.seconds;
        load.slots += more_slots;
        *load.slots_by_client.entry(self.client.clone()).or_default() += more_slots;
        self.seconds = seconds;
        self.slots += more_slots;
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        let mut load = self.queue.load();
        load.jobs -= 1;
        load.seconds = if load.jobs == 0 { 0.0 } else { load.seconds - self.seconds };
        load.slots -= self.slots;
        let held = load.slots_by_client.remove(&self.client).unwrap_or(0);
        if held > self.slots {
            load.slots_by_client.insert(self.client.clone(), held - self.slots);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fill(queue: &Arc<Queue>, client: &str, seconds: f64) -> (Vec<Place>, Problem) {
        let mut places = Vec::new();
        loop {
            match queue.admit(&client.into(), seconds) {
                Ok(place) => places.push(place),
                Err(problem) => return (places, problem),
            }
        }
    }

    #[test]
    fn a_greedy_client_leaves_room_for_others() {
        let queue = Arc::new(Queue::new(Duration::from_secs(30), 2));
        let (mut first, problem) = fill(&queue, "first", 0.001);
        assert_eq!((first.len(), problem.kind), (128, ProblemKind::TooManyJobs));
        assert_eq!(problem.retry_after, Some(Duration::from_secs(1)));
        assert_eq!(fill(&queue, "second", 0.001).0.len(), 64);
        first[0].reprice(3.75);
        assert_eq!(fill(&queue, "second", 0.001).0.len(), 57);
        drop(first);
        assert_eq!(queue.backlog(), (0, 0.0));
        assert!(queue.load().slots_by_client.is_empty());
    }

    #[test]
    fn dearer_jobs_fill_the_queue_sooner_but_eight_always_fit() {
        for (seconds, expected) in [(0.001, 256), (3.75, 16), (3600.0, 8)] {
            let queue = Arc::new(Queue::new(Duration::from_secs(30), 2));
            let admit = |client: u32| queue.admit(&client.to_string().into(), seconds);
            let places = Vec::from_iter((0..).map(admit).map_while(Result::ok));
            assert_eq!(places.len(), expected);
            assert_eq!(admit(1000).err().unwrap().kind, ProblemKind::Busy);
        }
    }
}
