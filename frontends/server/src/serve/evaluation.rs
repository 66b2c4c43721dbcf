//! From a query that has arrived to its reply: a turn for each batch, with the client's key loaded if it is not cached.

use super::failure::{Outcome, SEND_A_QUERY, internal, no_such_key, unfit, unreadable};
use super::model::Model;
use super::queue::ClientId;
use super::scheduler::{Claim, Turn};
use super::spool::{Spool, Spooled};
use super::state::{Admission, State};
use super::store::AccountFolder;
use super::store::keys::KeyId;
use crate::protocol::problem::{Problem, ProblemKind};
use crate::protocol::{JobProgress, JobState, charged_rows};
use inference::{BatchReader, BatchWriter};
use pozzolan::prelude::{Executor, FileError, ProgramEvaluationKey, RunOptions};
use std::io::{BufReader, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;
use tokio::sync::watch;

/// One client's use of one model, with a stored key.
#[derive(Clone)]
pub(super) struct Session {
    pub state: Arc<State>,
    pub model: Arc<Model>,
    pub account: AccountFolder,
    pub client: ClientId,
    pub key: KeyId,
}

/// A query whose checksums hold, and whose batches belong together.
pub(super) struct Query {
    body: Spooled,
    pub batches: u64,
    /// What the query takes from a quota.
    rows: u64,
}

/// A reply whose rows have not been counted, and which therefore cannot be read yet.
pub(super) struct Reply {
    session: Session,
    body: Spooled,
    rows: u64,
    start: Instant,
}

impl Reply {
    /// Counts the rows against the token's quota, and returns the reply's file. It blocks.
    pub(super) fn release(self) -> Outcome<Spooled> {
        let Self { session: Session { state, model, account, .. }, body, rows, start } = self;
        account.charge_rows(rows)?;
        state.metrics.count_rows(model.name(), rows);
        let seconds = start.elapsed().as_secs_f64();
        tracing::info!(account = account.name(), model = model.name(), rows, seconds, "answered");
        Ok(body)
    }
}

/// The files of a job, which pass from turn to turn.
struct Streams {
    queries: BatchReader<Box<dyn Read + Send>>,
    replies: BatchWriter,
    reply: Spool,
}

/// Stops a running batch when the job's future is dropped.
#[derive(Default)]
struct CancelOnDrop(Arc<AtomicBool>);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

impl Session {
    /// Reads a body through, so that a flaw in it or a spent quota is refused before any work. It blocks.
    pub(super) fn check(&self, body: Spooled) -> Outcome<Query> {
        let plan = &self.model.client;
        let mut query = Query { body: body.clone(), batches: 0, rows: 0 };
        for batch in BatchReader::new(body.reader()?, self.model.loader()).outlines() {
            let batch = batch.map_err(unreadable)?;
            if batch.is_reply {
                return Err(Problem::new(
                    ProblemKind::WrongFile,
                    "the body is a reply",
                    SEND_A_QUERY,
                ));
            }
            if batch.rows > plan.rows() {
                let detail =
                    format!("a batch has {} rows, and the plan takes {}", batch.rows, plan.rows());
                return Err(Problem::new(ProblemKind::WrongFile, detail, SEND_A_QUERY));
            }
            query.batches += 1;
            query.rows += charged_rows(plan, batch.rows);
        }
        self.account.check_rows(query.rows)?;
        Ok(query)
    }

    /// Returns the reply to a query. Dropping the future stops the work.
    pub(super) async fn evaluate(
        self,
        Query { body, batches, rows }: Query,
        progress: watch::Sender<JobProgress>,
        _admission: Admission,
    ) -> Outcome<Reply> {
        let start = Instant::now();
        let cancel = CancelOnDrop::default();
        let mut streams = Streams {
            queries: BatchReader::new(body.reader()?, self.model.loader()),
            replies: BatchWriter::new().map_err(internal)?,
            reply: self
                .state
                .spools
                .open(batches * self.model.summary.reply_bytes_per_batch)
                .await?,
        };
        for batch in 0..batches {
            let turn = Arc::new(self.turn(self.model.summary.seconds_per_batch).await);
            let progress = progress.clone();
            let report = move |share: f64| {
                // Finer steps would tell more of the model's shape than its plan does.
                let percent = (100.0 * (batch as f64 + share) / batches as f64).floor();
                progress.send_replace(JobProgress {
                    state: JobState::Running,
                    progress: percent / 100.0,
                });
            };
            report(0.0);
            let executor = self.executor(&turn).await?;
            let session = self.clone();
            let flag = cancel.0.clone();
            let is_last = batch + 1 == batches;
            let work = move || {
                let options = RunOptions::new().progress(&report).cancel(&flag);
                let start = Instant::now();
                let answered = streams.answer_next(&executor, options, is_last);
                drop((executor, turn));
                answered.inspect_err(|problem| session.make_room(problem))?;
                session.state.metrics.count_batch(session.model.name(), start.elapsed());
                Ok(streams)
            };
            streams = self.model.compute(work).await?;
        }
        Ok(Reply { body: streams.reply.finish(), rows, start, session: self })
    }

    /// Waits for a turn of so many estimated seconds.
    pub(super) async fn turn(&self, seconds: f64) -> Turn {
        let key = (self.model.index, self.key.clone());
        let claim =
            Claim { client: self.client.clone(), key, footprint: self.model.footprint, seconds };
        self.state.scheduler.turn(claim).await
    }

    /// Returns the executor of the client's key, which is loaded within the turn unless it is cached.
    pub(super) async fn executor(&self, turn: &Arc<Turn>) -> Outcome<Executor> {
        let load = || {
            let session = self.clone();
            let turn = turn.clone();
            self.model.compute(move || {
                // The loading holds the turn's memory, even if nobody waits for it any more.
                let _turn = turn;
                session.load_key()
            })
        };
        turn.slot
            .get_or_try_init(load)
            .await
            .cloned()
            .inspect_err(|problem| self.make_room(problem))
    }

    /// Frees what memory it can if a problem is a lack of that, so that the client's next try may find some.
    fn make_room(&self, problem: &Problem) {
        if problem.kind == ProblemKind::Busy {
            self.state.scheduler.evict_idle_keys();
        }
    }

    fn load_key(&self) -> Outcome<Executor> {
        let file = self.key.open()?.ok_or_else(no_such_key)?;
        self.state.metrics.key_loads.inc();
        let key = self.model.loader().read_from::<ProgramEvaluationKey>(BufReader::new(file));
        let problem = match key {
            Ok(key) => match self.model.prepared.executor(&key) {
                Ok(executor) => return Ok(executor),
                Err(error) => unfit(error),
            },
            // The checksums held when the key arrived, so the disk has damaged it.
            Err(damage @ (FileError::Corrupt | FileError::Truncated { .. })) => {
                self.key.discard(&damage)?;
                return Err(no_such_key());
            }
            Err(error) => unreadable(error),
        };
        if matches!(problem.kind, ProblemKind::WrongFile | ProblemKind::TooLarge) {
            self.key.discard(&problem)?;
        }
        Err(problem)
    }
}

impl Streams {
    fn answer_next(&mut self, executor: &Executor, options: RunOptions, is_last: bool) -> Outcome {
        let query = self.queries.next().unwrap_or(Err(FileError::Empty)).map_err(unreadable)?;
        let reply = query.evaluate(executor, options).map_err(unfit)?;
        self.replies.write(reply, is_last, &mut self.reply).map_err(unreadable)
    }
}
