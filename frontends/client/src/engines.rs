//! A pool that lends each caller an engine of its own.

use crate::error::circuit::{OrEngineError, Outcome};
use specification::prelude::AbstractEngine;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Engines for any number of threads. A new one is forked whenever all the others are in use.
pub struct Engines<E>(Mutex<Pool<E>>);

struct Pool<E> {
    /// The engine that the others are forked from. It is never lent.
    parent: E,
    idle: Vec<E>,
}

impl<E: AbstractEngine> Engines<E> {
    /// Makes a pool that forks its engines from `parent`.
    pub fn new(parent: E) -> Self {
        Self(Mutex::new(Pool { parent, idle: Vec::new() }))
    }

    /// Runs `work` on an engine that no other caller has. An engine whose work fails is dropped.
    ///
    /// The lock is not held during `work`, which rayon may suspend to run another caller's.
    pub fn with<T>(&self, work: impl FnOnce(&mut E) -> Outcome<T>) -> Outcome<T> {
        commons::interrupt::check();
        let mut pool = self.lock();
        let mut engine = match pool.idle.pop() {
            Some(engine) => engine,
            None => pool.parent.fork().or_engine_error()?,
        };
        drop(pool);
        let result = work(&mut engine)?;
        self.lock().idle.push(engine);
        Ok(result)
    }

    /// Waits for whatever the idle engines have queued.
    pub fn synchronize(&self) -> Outcome<()> {
        self.lock().idle.iter_mut().try_for_each(|engine| engine.synchronize().or_engine_error())
    }

    fn lock(&self) -> MutexGuard<'_, Pool<E>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
