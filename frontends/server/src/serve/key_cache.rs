//! The clients' keys that are in memory, as executors. The least recently used that is idle goes first.

use super::room::Room;
use super::store::keys::KeyId;
use pozzolan::prelude::Executor;
use std::collections::HashMap;
use std::sync::Arc;
use tokio::sync::OnceCell;

/// A key of one model, by the model's index. Models with the same client plan share a stored key, and not an executor.
pub(super) type CacheKey = (usize, KeyId);
/// The place of an executor, which the first turn that needs it fills.
pub(super) type Slot = Arc<OnceCell<Executor>>;

#[derive(Default)]
pub(super) struct KeyCache {
    entries: HashMap<CacheKey, Entry>,
    bytes: Room,
    /// The number of uses so far, which orders them.
    clock: u64,
}

struct Entry {
    slot: Slot,
    bytes: Room,
    /// The turns that use the key now.
    users: usize,
    last_use: u64,
}

impl KeyCache {
    pub(super) fn len(&self) -> usize {
        self.entries.len()
    }

    pub(super) fn bytes(&self) -> Room {
        self.bytes
    }

    /// Returns the slot of a key, if room is kept for it.
    pub(super) fn slot(&self, key: &CacheKey) -> Option<&Slot> {
        self.entries.get(key).map(|entry| &entry.slot)
    }

    /// Returns the bytes that stay when every idle key but `kept` is evicted.
    pub(super) fn pinned_bytes(&self, kept: &CacheKey) -> Room {
        let pinned = self.entries.iter().filter(|(key, entry)| entry.users > 0 || *key == kept);
        pinned.map(|(_, entry)| entry.bytes).sum()
    }

    /// Keeps a key of so many bytes from eviction, and makes its slot if it has none.
    pub(super) fn pin(&mut self, key: &CacheKey, bytes: Room) -> Slot {
        let entry = self.entries.entry(key.clone()).or_insert_with(|| {
            self.bytes += bytes;
            Entry { slot: Slot::default(), bytes, users: 0, last_use: 0 }
        });
        self.clock += 1;
        entry.last_use = self.clock;
        entry.users += 1;
        entry.slot.clone()
    }

    /// Undoes one [`Self::pin`]. A key that never loaded gives its room back.
    pub(super) fn unpin(&mut self, key: &CacheKey) {
        let Some(entry) = self.entries.get_mut(key) else { return };
        entry.users -= 1;
        if entry.users == 0 && !entry.slot.initialized() {
            self.remove(key);
        }
    }

    /// Evicts idle keys until at most `limit` bytes are left. Freeing them takes time, so the caller drops them.
    pub(super) fn evict(&mut self, limit: Room) -> Vec<Slot> {
        let mut evicted = Vec::new();
        while !self.bytes.fits(limit) {
            let idle = self.entries.iter().filter(|(_, entry)| entry.users == 0);
            let Some((oldest, _)) = idle.min_by_key(|(_, entry)| entry.last_use) else { break };
            evicted.extend(self.remove(&oldest.clone()));
        }
        evicted
    }

    fn remove(&mut self, key: &CacheKey) -> Option<Slot> {
        let entry = self.entries.remove(key)?;
        self.bytes -= entry.bytes;
        Some(entry.slot)
    }
}
