//! Turns: whose batch runs next, once there is a thread and memory for it.
//!
//! The order is start-time fair queueing (Goyal, Vin and Cheng, SIGCOMM 1996) on the plans' estimates. Each batch takes a turn
//! of its own, so a long query does not hold up a short one. A batch that waits for memory is never overtaken, or a large model
//! could wait for ever.

use super::key_cache::{CacheKey, KeyCache, Slot};
use super::model::Footprint;
use super::queue::ClientId;
use super::room::Room;
use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use tokio::sync::oneshot;

/// What one batch asks for.
pub(super) struct Claim {
    pub client: ClientId,
    pub key: CacheKey,
    pub footprint: Footprint,
    /// The estimated time on one thread.
    pub seconds: f64,
}

pub(super) struct Scheduler {
    /// The most batches of one model that run at once.
    threads: usize,
    /// The bytes for cached keys and running batches.
    memory: Room,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The waiting batches, by their virtual start.
    waiting: Vec<Waiter>,
    /// The virtual start of the latest batch that got its turn.
    now: f64,
    /// The virtual end of each client's latest batch, if that is after `now`.
    ends: HashMap<ClientId, f64>,
    /// The number of turns, by model.
    running: HashMap<usize, usize>,
    /// The bytes that those turns hold, besides their keys.
    working: Room,
    cache: KeyCache,
}

struct Waiter {
    claim: Claim,
    start: f64,
    grant: oneshot::Sender<Turn>,
}

/// The right to run one batch, with its memory and its key's. It ends when it is dropped.
pub(super) struct Turn {
    scheduler: Arc<Scheduler>,
    key: CacheKey,
    bytes: Room,
    pub slot: Slot,
}

/// What the scheduler holds at one moment.
pub(super) struct Usage {
    pub running: usize,
    pub working_bytes: u64,
    pub keys: usize,
    pub key_bytes: u64,
    /// The bytes of both on the GPU.
    pub gpu_bytes: u64,
}

impl Scheduler {
    pub(super) fn new(threads: usize, memory: Room) -> Self {
        Self { threads, memory, state: Mutex::default() }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn usage(&self) -> Usage {
        let state = self.state();
        Usage {
            running: state.running.values().sum(),
            working_bytes: state.working.host,
            keys: state.cache.len(),
            key_bytes: state.cache.bytes().host,
            gpu_bytes: (state.working + state.cache.bytes()).gpu,
        }
    }

    /// Evicts every idle key, since the GPU has less room than it was thought to.
    pub(super) fn evict_idle_keys(&self) {
        let evicted = self.state().cache.evict(Room::default());
        drop(evicted);
    }

    /// Joins the line at once, and returns the wait for the turn. Dropping that leaves the line.
    pub(super) fn turn(self: &Arc<Self>, claim: Claim) -> impl Future<Output = Turn> + use<> {
        let (grant, turn) = oneshot::channel();
        let mut state = self.state();
        let start = state.ends.get(&claim.client).map_or(state.now, |end| end.max(state.now));
        state.ends.insert(claim.client.clone(), start + claim.seconds);
        let position = state.waiting.partition_point(|other| other.start <= start);
        state.waiting.insert(position, Waiter { claim, start, grant });
        self.dispatch(state);
        async { turn.await.expect("a waiter leaves the line only with its turn") }
    }

    /// Gives turns to the first batches of the line, as far as threads and memory go.
    fn dispatch(self: &Arc<Self>, mut state: MutexGuard<'_, State>) {
        state.waiting.retain(|waiter| !waiter.grant.is_closed());
        let mut evicted = Vec::new();
        let mut grants = Vec::new();
        while let Some((Waiter { claim, start, grant }, bytes)) = self.take_next(&mut state) {
            let slot = state.cache.pin(&claim.key, claim.footprint.key);
            state.working += bytes;
            let left = self.memory.saturating_sub(state.working);
            evicted.extend(state.cache.evict(left));
            *state.running.entry(claim.key.0).or_default() += 1;
            state.now = state.now.max(start);
            grants.push((grant, Turn { scheduler: self.clone(), key: claim.key, bytes, slot }));
        }
        if state.waiting.is_empty() && state.running.values().all(|&turns| turns == 0) {
            state.ends.clear();
        }
        let now = state.now;
        state.ends.retain(|_, end| *end > now);

        // A turn that nobody takes ends at once, which needs the lock.
        drop(state);
        drop(evicted);
        for (grant, turn) in grants {
            let _unless_cancelled = grant.send(turn);
        }
    }

    /// Takes the first batch whose model has a free thread out of the line, with the bytes that it needs, if those can be had.
    fn take_next(&self, state: &mut State) -> Option<(Waiter, Room)> {
        let has_thread = |waiter: &Waiter| {
            state.running.get(&waiter.claim.key.0).is_none_or(|&turns| turns < self.threads)
        };
        let position = state.waiting.iter().position(has_thread)?;
        let Claim { key, footprint, .. } = &state.waiting[position].claim;
        let slot = state.cache.slot(key);
        let bytes = match slot {
            Some(slot) if slot.initialized() => footprint.batch,
            _ => footprint.batch.max(footprint.loading),
        };
        let new_key = if slot.is_some() { Room::default() } else { footprint.key };
        let held = state.working + state.cache.pinned_bytes(key);
        (held + new_key + bytes).fits(self.memory).then(|| (state.waiting.remove(position), bytes))
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        // The cache must hold the last reference, or an evicted key would outlive its room.
        self.slot = Slot::default();
        let mut state = self.scheduler.state();
        state.working -= self.bytes;
        *state.running.entry(self.key.0).or_default() -= 1;
        state.cache.unpin(&self.key);
        self.scheduler.dispatch(state);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::serve::store::keys::KeyId;
    use std::path::Path;
    use std::pin::Pin;
    use std::task::{Context, Poll, Waker};

    type Wait = Pin<Box<dyn Future<Output = Turn>>>;

    fn host(bytes: u64) -> Room {
        Room { host: bytes, gpu: 0 }
    }

    fn scheduler(threads: usize, host: u64, gpu: u64) -> Arc<Scheduler> {
        Arc::new(Scheduler::new(threads, Room { host, gpu }))
    }

    fn join(scheduler: &Arc<Scheduler>, client: &str, model: usize, batch: u64) -> Wait {
        let key = KeyId { path: Path::new(client).into(), fingerprint: Default::default() };
        let footprint = Footprint {
            shared: host(0),
            key: Room { host: 10, gpu: 10 },
            loading: host(0),
            batch: host(batch),
        };
        let claim = Claim { client: client.into(), key: (model, key), footprint, seconds: 1.0 };
        Box::pin(scheduler.turn(claim))
    }

    fn granted(wait: &mut Wait) -> Option<Turn> {
        match wait.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(turn) => Some(turn),
            Poll::Pending => None,
        }
    }

    #[test]
    fn a_latecomer_does_not_wait_for_another_clients_backlog() {
        let scheduler = scheduler(1, 1000, 1000);
        let clients = ["a", "a", "a", "a", "b", "b"];
        let mut line =
            Vec::from_iter(clients.map(|client| (client, join(&scheduler, client, 0, 1))));
        let mut order = String::new();
        while !line.is_empty() {
            let first = line.iter_mut().position(|(_, wait)| granted(wait).is_some());
            order += line.remove(first.unwrap()).0;
        }
        assert_eq!(order, "ababaa");
    }

    #[test]
    fn a_busy_model_does_not_hold_up_another() {
        let scheduler = scheduler(1, 1000, 1000);
        let _long = granted(&mut join(&scheduler, "a", 0, 1)).unwrap();
        let mut behind = join(&scheduler, "b", 0, 1);
        assert!(granted(&mut behind).is_none());
        assert!(granted(&mut join(&scheduler, "c", 1, 1)).is_some());
    }

    #[test]
    fn a_batch_waits_for_room_on_the_gpu_though_the_host_has_some() {
        let scheduler = scheduler(8, 1000, 25);
        let mut turns = Vec::from_iter(
            ["a", "b"].map(|client| granted(&mut join(&scheduler, client, 0, 1)).unwrap()),
        );
        let mut third = join(&scheduler, "c", 0, 1);
        assert!(granted(&mut third).is_none());
        turns.pop();
        let _turn = granted(&mut third).unwrap();
        assert_eq!(scheduler.usage().gpu_bytes, 20);
    }

    #[test]
    fn a_large_batch_waits_for_memory_and_is_not_overtaken() {
        let scheduler = scheduler(8, 100, 100);
        let first = granted(&mut join(&scheduler, "a", 0, 20)).unwrap();
        let mut large = join(&scheduler, "b", 1, 85);
        let mut small = join(&scheduler, "c", 0, 20);
        assert!(granted(&mut large).is_none() && granted(&mut small).is_none());
        drop(first);
        let turn = granted(&mut large).unwrap();
        assert_eq!((scheduler.usage().working_bytes, scheduler.usage().key_bytes), (85, 10));
        assert!(granted(&mut small).is_none());
        drop(turn);
        assert!(granted(&mut small).is_some());
        assert_eq!((scheduler.usage().working_bytes, scheduler.usage().key_bytes), (0, 0));
    }
}
