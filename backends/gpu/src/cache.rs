//! What stays on a card because it is likely to be needed again.

use crate::Outcome;
use rustc_hash::FxHashMap;
use std::hash::Hash;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// What an entry counts for at least, which bounds their number.
const LEAST_BYTES: usize = 4096;

/// A cache in two generations. When the young one is full it becomes the old one, and what was not used again is dropped.
pub(crate) struct Cache<K, V> {
    /// The bytes of one generation. A loop that needs no more than this never misses twice.
    limit: usize,
    generations: Mutex<Generations<K, V>>,
}

struct Generations<K, V> {
    young: FxHashMap<K, Arc<V>>,
    young_bytes: usize,
    old: FxHashMap<K, Arc<V>>,
}

impl<K: Hash + Eq, V> Cache<K, V> {
    pub(crate) fn new(limit: usize) -> Self {
        let generations =
            Generations { young: FxHashMap::default(), young_bytes: 0, old: FxHashMap::default() };
        Self { limit, generations: Mutex::new(generations) }
    }

    fn lock(&self) -> MutexGuard<'_, Generations<K, V>> {
        self.generations.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Returns the value of a key, which takes so many bytes. If it is missing, `make` runs without the lock.
    pub(crate) fn get(
        &self,
        key: K,
        bytes: usize,
        make: impl FnOnce(&K) -> Outcome<V>,
    ) -> Outcome<Arc<V>> {
        let mut generations = self.lock();
        if let Some(value) = generations.young.get(&key) {
            return Ok(value.clone());
        }
        let old = generations.old.remove(&key);
        drop(generations);
        let value = old.map_or_else(|| make(&key).map(Arc::new), Ok)?;

        let bytes = bytes.max(LEAST_BYTES);
        if bytes <= self.limit {
            let mut generations = self.lock();
            if generations.young_bytes + bytes > self.limit {
                generations.old = std::mem::take(&mut generations.young);
                generations.young_bytes = 0;
            }
            generations.young_bytes += bytes;
            generations.young.insert(key, value.clone());
        }
        Ok(value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_used_stays_and_the_rest_is_bounded() {
        let cache = Cache::new(4 * LEAST_BYTES);
        let mut misses = Vec::new();
        let first = Arc::downgrade(&cache.get(-1, 1, |&key| Ok(key)).unwrap());
        for key in (1..100).flat_map(|key| [0, key]) {
            let make = |&key: &i32| Ok(*misses.push_mut(key));
            assert_eq!(*cache.get(key, 1, make).unwrap(), key);
        }
        assert_eq!(misses, Vec::from_iter(0..100));
        assert!(first.upgrade().is_none());
    }
}
