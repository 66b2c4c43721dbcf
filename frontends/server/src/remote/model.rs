//! A model on a server, as its client holds it.

use super::error::{AskError, Outcome};
use super::job::{IN_MEMORY, Query, Route};
use super::options::{AskOptions, Event};
use super::retry::Patience;
use super::transport::{DOCUMENT_BYTES, Payload, Transport};
use crate::protocol::problem::ProblemKind;
use crate::protocol::{Account, charged_rows, reply_bytes};
use pozzolan::prelude::{
    EncryptedRows, FileError, Loader, ModelClientPlan, Predictions, ProgramClientKey, Save,
};
use std::collections::{HashSet, VecDeque};
use std::fmt;
use std::io::{self, Read, Seek};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};
use tempfile::SpooledTempFile;
use ureq::http::Method;

/// How often a batch is sent again because the server lost its job or its key.
const RESUBMISSIONS: usize = 4;

/// A model on a server, whose plan has been fetched and checked. [`Client::connect`](crate::Client::connect) returns one, and
/// any number of threads and keys may share it.
///
/// ```
/// use pozzolan::prelude::*;
/// use pozzolan_server::{AskError, AskOptions, Client, Server};
/// # let store = tempfile::tempdir()?;
/// # let model = Model::load(concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/data/breast_cancer_logistic.onnx"))?;
/// # let plan = ModelCompiler::new(&model).ranges(&vec![0.0..=10.0; 30]).compile()?;
/// # let server = Server::new().model("cancer", plan).store(&store).listen("127.0.0.1:0".parse()?).start()?;
///
/// let remote = Client::new(&server.url()).connect()?;
/// let plan = remote.plan();
/// let key = ProgramClientKey::generate(plan.plan())?;
///
/// // Each batch is encrypted while the server works on the one before.
/// let tables = [vec![1.0; 30], vec![2.0; 60]];
/// let queries = tables.iter().map(|rows| plan.encrypt(&key, rows).map_err(AskError::from));
/// let mut replies = Vec::new();
/// remote.evaluate(&key, queries, AskOptions::new(), |reply| Ok(replies.push(reply)))?;
/// assert_eq!(plan.decrypt(&key, &replies[1])?.len(), 2);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct RemoteModel {
    transport: Transport,
    path: String,
    plan: ModelClientPlan,
    patience: Patience,
    in_flight: usize,
    /// The paths of the keys that the server is known to have.
    provided: Mutex<HashSet<String>>,
}

/// A key's file, which reports how much of it has been read, and ends early if the call is cancelled.
struct Upload<'a> {
    file: &'a mut SpooledTempFile,
    sent: u64,
    total: u64,
    options: AskOptions<'a>,
}

impl RemoteModel {
    pub(super) fn new(
        transport: Transport,
        path: String,
        plan: ModelClientPlan,
        patience: Patience,
        in_flight: usize,
    ) -> Self {
        Self { transport, path, plan, patience, in_flight, provided: Mutex::default() }
    }

    /// Returns the plan, which a [`ProgramClientKey`] is generated for.
    pub fn plan(&self) -> &ModelClientPlan {
        &self.plan
    }

    /// Returns the model's URL.
    pub fn url(&self) -> String {
        format!("{}{}", self.transport.base, self.path)
    }

    /// Returns what the token has used of its quotas.
    pub fn account(&self) -> Result<Account, AskError> {
        self.call(Method::GET, "/v1/account", AskOptions::new())?.document()
    }

    /// Returns an error if the token's quota has fewer than `rows` rows left. Call this first, so that no quota is
    /// spent on a table that cannot be finished.
    pub fn check_quota(&self, rows: u64) -> Result<(), AskError> {
        let batch = self.plan.rows() as u64;
        let last = rows % batch;
        let needed =
            rows - last + if last > 0 { charged_rows(&self.plan, last as usize) } else { 0 };
        match self.account()?.rows.left() {
            Some(left) if left < needed => Err(AskError::Quota { needed, left }),
            _ => Ok(()),
        }
    }

    /// Encrypts any number of rows, sends them to the server, and returns the decrypted predictions. `rows` holds the
    /// values of each row in turn. All the replies are held in memory.
    ///
    /// # Errors
    ///
    /// Fails before anything is sent if the plan refuses the key or a row. Also fails if the key's budget or the
    /// token's quota is too small, or if the server fails.
    pub fn predict(&self, key: &ProgramClientKey, rows: &[f64]) -> Result<Predictions, AskError> {
        Ok(self.plan.decrypt_all(key, &self.replies(key, rows, AskOptions::new())?)?)
    }

    /// Sends rows as [`Self::predict`] does, and returns the replies still encrypted. `options` adds progress reports
    /// or cancellation.
    pub fn replies(
        &self,
        key: &ProgramClientKey,
        rows: &[f64],
        options: AskOptions,
    ) -> Result<Vec<EncryptedRows>, AskError> {
        let plan = &self.plan;
        plan.check_key(key)?;
        plan.check(rows)?;
        let width = plan.inputs().len();
        let count = rows.len() / width;
        if count > plan.rows() {
            self.check_quota(count as u64)?;
        }
        plan.check_rows_left(key, count as u64)?;
        let queries = rows.chunks(plan.rows() * width).map(|batch| Ok(plan.encrypt(key, batch)?));
        let mut replies = Vec::new();
        self.evaluate::<AskError>(key, queries, options, |reply| {
            replies.push(reply);
            Ok(())
        })?;
        // A call that fails spends none of the key's budget.
        plan.reserve_rows(key, count as u64)?;
        Ok(replies)
    }

    /// Sends newly encrypted batches as the iterator yields them, and passes their replies to `take` in the same order.
    /// The evaluation key is uploaded first, if the server lacks it.
    ///
    /// Decrypt the replies only after this call has returned. A client that stops at a row that fails the range check
    /// tells the server about that row.
    pub fn evaluate<E: From<AskError>>(
        &self,
        key: &ProgramClientKey,
        queries: impl IntoIterator<Item = Result<EncryptedRows, E>>,
        options: AskOptions,
        mut take: impl FnMut(EncryptedRows) -> Result<(), E>,
    ) -> Result<(), E> {
        let key_path = self.key_path(key)?;
        self.provide(key, &key_path, options)?;
        let abort = AtomicBool::new(false);
        let mut options = options;
        options.abort = Some(&abort);
        let key_path = &*key_path;
        std::thread::scope(|scope| {
            let mut pending = VecDeque::new();
            let mut take_first =
                |pending: &mut VecDeque<std::thread::ScopedJoinHandle<Outcome<_>>>| {
                    let Some(first) = pending.pop_front() else { return Ok(()) };
                    take(first.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?)
                };
            let send_all = || {
                for (batch, query) in queries.into_iter().enumerate() {
                    let query = Query::new(batch, query?).map_err(AskError::from)?;
                    if pending.len() == self.in_flight {
                        take_first(&mut pending)?;
                    }
                    // Rayon's global pool is not the caller's, and has no threads after a fork.
                    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build();
                    pending.push_back(scope.spawn(move || {
                        let pool =
                            pool.map_err(|error| FileError::from(io::Error::other(error)))?;
                        pool.install(|| self.answer(key, key_path, query, options))
                    }));
                }
                (0..pending.len()).try_for_each(|_| take_first(&mut pending))
            };
            send_all().inspect_err(|_| abort.store(true, Ordering::Relaxed))
        })
    }

    /// Makes the evaluation key of `key` and uploads it, unless the server already has it. Returns whether there was an
    /// upload.
    pub fn provide_key(
        &self,
        key: &ProgramClientKey,
        options: AskOptions,
    ) -> Result<bool, AskError> {
        self.provide(key, &self.key_path(key)?, options)
    }

    /// Deletes the evaluation key of `key` from the server, which frees one place in the token's quota of keys. Returns
    /// whether the server had that evaluation key.
    pub fn forget(&self, key: &ProgramClientKey) -> Result<bool, AskError> {
        let path = format!("{}/keys/{}", self.path, key.remote_name()?);
        self.provided.lock().unwrap_or_else(PoisonError::into_inner).remove(&path);
        has_key(self.call(Method::DELETE, &path, AskOptions::new()))
    }

    fn call(
        &self,
        method: Method,
        path: &str,
        options: AskOptions,
    ) -> Outcome<super::transport::Response> {
        self.patience.persist(options, || self.transport.call(method.clone(), path, DOCUMENT_BYTES))
    }

    fn key_path(&self, key: &ProgramClientKey) -> Outcome<String> {
        self.plan.check_key(key)?;
        Ok(format!("{}/keys/{}", self.path, key.remote_name()?))
    }

    fn provide(&self, key: &ProgramClientKey, path: &str, options: AskOptions) -> Outcome<bool> {
        let provided = || self.provided.lock().unwrap_or_else(PoisonError::into_inner);
        if provided().contains(path) {
            return Ok(false);
        }
        let is_missing = !has_key(self.call(Method::GET, path, options))?;
        if is_missing {
            options.report(Event::MakingKey);
            let mut file = SpooledTempFile::new(IN_MEMORY);
            key.evaluation_key()?.write_to(&mut file)?;
            let total = file.stream_position().map_err(FileError::from)?;
            self.patience.persist(options, || {
                file.rewind().map_err(FileError::from)?;
                let mut upload = Upload { file: &mut file, sent: 0, total, options };
                let payload = Payload { reader: &mut upload, length: total };
                self.transport.send(Method::PUT, path, Some(payload), DOCUMENT_BYTES)
            })?;
        }
        provided().insert(path.into());
        Ok(is_missing)
    }

    /// Returns the reply to one batch, which is sent again if the server loses its job or its key.
    fn answer(
        &self,
        key: &ProgramClientKey,
        key_path: &str,
        mut query: Query,
        options: AskOptions,
    ) -> Outcome<EncryptedRows> {
        let route = Route {
            transport: &self.transport,
            patience: self.patience,
            key_path,
            loader: Loader::default().parameters(self.plan.plan()),
            reply_bytes: reply_bytes(&self.plan.plan().explain()),
        };
        for _ in 0..RESUBMISSIONS {
            let cause = match route.run(&mut query, options) {
                Err(AskError::Refused(problem)) => problem,
                outcome => return outcome,
            };
            match cause.kind {
                ProblemKind::JobLost | ProblemKind::NoSuchJob => {}
                ProblemKind::NoSuchKey => {
                    self.provided.lock().unwrap_or_else(PoisonError::into_inner).remove(key_path);
                    self.provide(key, key_path, options)?;
                }
                _ => return Err(cause.into()),
            }
            options
                .report(Event::Retrying { cause: &cause.into(), delay: std::time::Duration::ZERO });
        }
        route.run(&mut query, options)
    }
}

/// Returns whether a request for a key found it.
fn has_key<T>(outcome: Outcome<T>) -> Outcome<bool> {
    match outcome {
        Ok(_) => Ok(true),
        Err(AskError::Refused(problem)) if problem.kind == ProblemKind::NoSuchKey => Ok(false),
        Err(error) => Err(error),
    }
}

impl Read for Upload<'_> {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        self.options.check_not_cancelled().map_err(io::Error::other)?;
        let count = self.file.read(bytes)?;
        self.sent += count as u64;
        self.options.report(Event::Uploading { sent: self.sent, total: self.total });
        Ok(count)
    }
}

impl fmt::Debug for RemoteModel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RemoteModel").field("url", &self.url()).finish_non_exhaustive()
    }
}
