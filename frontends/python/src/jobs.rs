//! Running the library's work without the GIL. No panic passes into Python.
//!
//! [`run`] hands work to a pool of threads, while the calling thread watches for Ctrl-C and shows progress. That costs some tens
//! of microseconds, so work that always ends within a moment goes through [`quick`], on the calling thread.

use crate::errors::{Failure, Outcome};
use crate::fork::{self, Busy};
use commons::interrupt::Interrupt;
use pyo3::prelude::*;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// How often a waiting thread looks for a signal.
const SIGNAL_CHECK: Duration = Duration::from_millis(50);
/// How long interrupted work is waited for. Any that is in a system call ends later, by itself.
const WIND_DOWN: Duration = Duration::from_millis(500);
/// Work that is shorter than this shows no progress.
const QUIET_START: Duration = Duration::from_millis(500);
const MOST_IDLE_CREWS: usize = 4;

/// The crews that no job has. It is locked only under the GIL, so never across a fork.
static IDLE: Mutex<Vec<Crew>> = Mutex::new(Vec::new());

/// A pool of threads that does one job at a time, so that interrupting it stops no other.
struct Crew {
    pool: rayon::ThreadPool,
    interrupt: Interrupt,
    generation: u32,
}

/// What some work tells of itself, and how it learns that it must stop.
pub(crate) struct Job {
    /// The name of the present stage, and the share of it that is done.
    progress: Mutex<(String, Option<f64>)>,
    pub interrupt: Interrupt,
}

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Crew {
    fn hire(_gil: Python<'_>) -> Outcome<Self> {
        let generation = fork::generation();
        while let Some(crew) = lock(&IDLE).pop() {
            if crew.generation == generation {
                return Ok(crew);
            }
            // Its threads are the parent's.
            std::mem::forget(crew);
        }
        let interrupt = Interrupt::default();
        let obeyed = interrupt.clone();
        let pool = rayon::ThreadPoolBuilder::new().start_handler(move |_| obeyed.obey()).build();
        let pool = pool.map_err(|error| {
            Failure::new("OutOfMemoryError", format!("cannot start threads: {error}"))
        })?;
        Ok(Self { pool, interrupt, generation })
    }

    fn dismiss(self, _gil: Python<'_>) {
        let mut idle = lock(&IDLE);
        if idle.len() < MOST_IDLE_CREWS {
            idle.push(self);
        }
    }
}

impl Job {
    /// Begins a stage, such as "making keys".
    pub(crate) fn stage(&self, name: &str) {
        *lock(&self.progress) = (name.into(), None);
    }

    /// Reports a stage and the share of it that is done.
    pub(crate) fn report(&self, name: &str, share: f64) {
        *lock(&self.progress) = (name.into(), Some(share));
    }

    /// Reports the share of the stage that is done.
    pub(crate) fn advance(&self, share: f64) {
        lock(&self.progress).1 = Some(share);
    }
}

fn guarded<T>(work: impl FnOnce() -> Outcome<T>) -> Outcome<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let text = panic
            .downcast_ref::<String>()
            .map(String::as_str)
            .or(panic.downcast_ref::<&str>().copied());
        Err(Failure::new(
            "InternalError",
            format!("this is a bug in pozzolan: {}", text.unwrap_or("it panicked")),
        ))
    })
}

/// Does work that ends within a moment.
pub(crate) fn quick<T: Send>(
    py: Python<'_>,
    work: impl FnOnce() -> Outcome<T> + Send,
) -> PyResult<T> {
    let _busy = Busy::enter()?;
    if fork::generation() == 0 {
        return Ok(py.detach(|| guarded(work))?);
    }
    // Rayon's own pool did not survive the fork.
    let crew = Crew::hire(py)?;
    let outcome = py.detach(|| crew.pool.install(|| guarded(work)));
    crew.dismiss(py);
    Ok(outcome?)
}

/// Does work of any length, which begins with the named stage. A signal's exception stops it.
pub(crate) fn run<T: Send + 'static>(
    py: Python<'_>,
    stage: &str,
    work: impl FnOnce(&Job) -> Outcome<T> + Send + 'static,
) -> PyResult<T> {
    let busy = Busy::enter()?;
    let crew = Crew::hire(py)?;
    let job = Arc::new(Job {
        progress: Mutex::new((stage.into(), None)),
        interrupt: crew.interrupt.clone(),
    });
    let (sender, mut receiver) = mpsc::channel();
    let worker = job.clone();
    crew.pool.spawn(move || {
        // The caller may fork as soon as it has the outcome, and must then not be counted as busy.
        let outcome = guarded(|| work(&worker));
        drop(busy);
        let _unless_interrupted = sender.send(outcome);
    });
    let mut wait = |time| {
        let receiver = &mut receiver;
        py.detach(move || receiver.recv_timeout(time))
    };

    let start = Instant::now();
    let mut display = None;
    let ending = loop {
        match wait(SIGNAL_CHECK) {
            Ok(outcome) => break Ok(outcome),
            Err(RecvTimeoutError::Disconnected) => unreachable!("the work sends its outcome"),
            Err(RecvTimeoutError::Timeout) => {}
        }
        if let Err(error) =
            py.check_signals().and_then(|()| show(py, &job, start.elapsed(), &mut display))
        {
            break Err(error);
        }
    };
    if ending.is_ok() {
        crew.dismiss(py);
    } else {
        crew.interrupt.raise();
        let _ended_or_not = wait(WIND_DOWN);
    }
    if let Some(display) = display {
        display.call_method0("close")?;
    }
    Ok(ending??)
}

/// Does work as [`quick`] does if it is known to be short, and otherwise as [`run`] does.
pub(crate) fn run_unless_short<T: Send + 'static>(
    py: Python<'_>,
    is_short: bool,
    stage: &str,
    work: impl FnOnce() -> Outcome<T> + Send + 'static,
) -> PyResult<T> {
    if is_short { quick(py, work) } else { run(py, stage, |_| work()) }
}

fn show<'py>(
    py: Python<'py>,
    job: &Job,
    elapsed: Duration,
    display: &mut Option<Bound<'py, PyAny>>,
) -> PyResult<()> {
    if elapsed < QUIET_START {
        return Ok(());
    }
    let display = match display {
        Some(display) => display,
        none => none.insert(py.import("pozzolan._progress")?.call_method0("Display")?),
    };
    let (stage, share) = lock(&job.progress).clone();
    display.call_method1("show", (stage, share, elapsed.as_secs_f64())).map(drop)
}
