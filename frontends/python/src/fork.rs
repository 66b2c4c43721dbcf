//! Living through `fork`, which copies only the thread that calls it.
//!
//! A child cannot use its parent's pools of threads, so it makes its own. If another thread was inside the library at that
//! moment, it may have left a lock held for good. Such a child refuses all work, since it could otherwise hang.

use crate::errors::{Failure, Outcome};
use pyo3::prelude::*;
use std::ops::Deref;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize};

/// How many forks lie between this process and the one that loaded the module.
static GENERATION: AtomicU32 = AtomicU32::new(0);
/// How many calls are inside the library without the GIL.
static BUSY: AtomicUsize = AtomicUsize::new(0);
static IS_STRANDED: AtomicBool = AtomicBool::new(false);

/// Tells the module that it is now in the child of a fork.
#[pyfunction]
pub(crate) fn after_fork() {
    GENERATION.fetch_add(1, SeqCst);
    IS_STRANDED.fetch_or(BUSY.load(SeqCst) > 0, SeqCst);
}

pub(crate) fn generation() -> u32 {
    GENERATION.load(SeqCst)
}

/// Marks a call as inside the library, until it is dropped.
pub(crate) struct Busy(());

impl Busy {
    pub(crate) fn enter() -> Outcome<Self> {
        if IS_STRANDED.load(SeqCst) {
            let message = "this process was forked while another thread was computing with pozzolan, so it cannot use pozzolan: \
                           start it with multiprocessing.get_context(\"spawn\"), or fork once that thread has finished";
            return Err(Failure::new("ForkError", message));
        }
        BUSY.fetch_add(1, SeqCst);
        Ok(Self(()))
    }
}

impl Drop for Busy {
    fn drop(&mut self) {
        BUSY.fetch_sub(1, SeqCst);
    }
}

/// A value of the library that a Python object holds. Freeing one takes a lock, so a stranded child leaks it.
#[derive(Clone)]
pub(crate) struct Held<T>(Option<T>);

impl<T> From<T> for Held<T> {
    fn from(value: T) -> Self {
        Self(Some(value))
    }
}

impl<T> Deref for Held<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.0.as_ref().expect("it is taken only when it is dropped")
    }
}

impl<T> Drop for Held<T> {
    fn drop(&mut self) {
        if IS_STRANDED.load(SeqCst) {
            std::mem::forget(self.0.take());
        }
    }
}
