//! What all of a server's requests share.

use super::failure::Outcome;
use super::metrics::Metrics;
use super::model::Model;
use super::queue::{ClientId, Place, Queue};
use super::scheduler::Scheduler;
use super::spool::Spools;
use super::store::Store;
use super::tokens::Tokens;
use crate::protocol::problem::{Problem, ProblemKind, printable};
use std::sync::{Arc, RwLock};
use std::time::Duration;
use tokio_util::task::TaskTracker;
use tokio_util::task::task_tracker::TaskTrackerToken;

/// The host names under which the server answers.
pub(super) enum Hosts {
    /// TLS or a token already keeps a web page out.
    Any,
    /// These, besides numeric addresses and `localhost`.
    Listed(Vec<String>),
    /// Also any name with no dot, such as a proxy gives its group of servers. No public DNS has those.
    ListedOrLocal(Vec<String>),
}

/// How long the server waits for its clients.
#[derive(Clone, Copy)]
pub(super) struct Patience {
    /// The longest silence of a connection, in a handshake, a head or a body.
    pub silence: Duration,
    /// How long a job runs on while nobody asks for it.
    pub abandonment: Duration,
}

pub(super) struct State {
    pub models: Vec<Arc<Model>>,
    pub tokens: RwLock<Option<Tokens>>,
    pub hosts: Hosts,
    pub patience: Patience,
    pub store: Store,
    pub spools: Spools,
    pub queue: Arc<Queue>,
    pub scheduler: Arc<Scheduler>,
    pub metrics: Metrics,
    /// The work that a drain waits for. It is closed when the drain begins.
    pub work: TaskTracker,
}

/// The server's promise to finish some work.
pub(super) struct Admission {
    pub place: Place,
    _work: TaskTrackerToken,
}

impl State {
    pub(super) fn model(&self, name: &str) -> Outcome<Arc<Model>> {
        self.models.iter().find(|model| model.name() == name).cloned().ok_or_else(|| {
            let detail = format!("the server has no model named {:?}", printable(name));
            Problem::new(ProblemKind::NoSuchModel, detail, "GET /v1/models lists those that it has")
        })
    }

    pub(super) fn check_not_draining(&self) -> Outcome {
        if !self.work.is_closed() {
            return Ok(());
        }
        let remedy = "send it again, to another replica or once the server has restarted";
        let problem = Problem::new(ProblemKind::Draining, "the server is shutting down", remedy);
        Err(problem.retry_after(Duration::from_secs(1)))
    }

    /// Admits a client's work of so many estimated seconds, unless the server is too busy or is shutting down.
    pub(super) fn admit(&self, client: &ClientId, seconds: f64) -> Outcome<Admission> {
        // The work is counted first, so that a drain that begins now either waits for it or refuses it.
        let work = self.work.token();
        self.check_not_draining()?;
        Ok(Admission { place: self.queue.admit(client, seconds)?, _work: work })
    }
}
