//! Stopping any work of the library, for a host such as Python that must answer Ctrl-C.
//!
//! A host gives the threads of a job an [`Interrupt`], and catches the unwinding that [`check`] starts once it is raised.
//! Unwinding reaches into the planner and the kernels' parallel loops, which return no error that could say so. Threads that
//! have no interrupt, as in any Rust program, never unwind here.

use std::cell::OnceCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

thread_local! {
    static CURRENT: OnceCell<Interrupt> = const { OnceCell::new() };
}

/// A flag that stops the work of the threads that obey it. Clones share the flag.
#[derive(Clone, Debug, Default)]
pub struct Interrupt(Arc<AtomicBool>);

/// The payload that interrupted work unwinds with.
#[derive(Debug)]
pub struct Interrupted;

impl Interrupt {
    /// Returns the interrupt that this thread obeys, or else one that nobody can raise.
    pub fn current() -> Self {
        CURRENT.with(|current| current.get().cloned()).unwrap_or_default()
    }

    /// Makes this thread obey the interrupt for the rest of its life, unless it obeys another.
    pub fn obey(&self) {
        CURRENT.with(|current| _ = current.set(self.clone()));
    }

    /// Asks the work to stop. An interrupt is never lowered again.
    pub fn raise(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    /// Returns whether the work has been asked to stop.
    pub fn is_raised(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }

    /// Returns the flag, for work that takes one and ends with an error.
    pub fn flag(&self) -> &AtomicBool {
        &self.0
    }
}

/// Returns whether this thread has been interrupted.
pub fn is_raised() -> bool {
    CURRENT.with(|current| current.get().is_some_and(Interrupt::is_raised))
}

/// Unwinds with [`Interrupted`] if this thread has been interrupted. Long work calls it a few times a second or more.
pub fn check() {
    if is_raised() && !std::thread::panicking() {
        std::panic::resume_unwind(Box::new(Interrupted));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_thread_that_obeys_a_raised_interrupt_unwinds() {
        let interrupt = Interrupt::default();
        let run = |obeys: bool| {
            let interrupt = interrupt.clone();
            let work = move || {
                obeys.then(|| interrupt.obey());
                check();
            };
            std::thread::spawn(work).join().map_err(|payload| payload.is::<Interrupted>())
        };
        assert_eq!(run(true), Ok(()));
        interrupt.raise();
        assert_eq!([run(true), run(false)], [Err(true), Ok(())]);
    }
}
