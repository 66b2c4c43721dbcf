//! Many machines, on MPI.
//!
//! Every operation starts with all ranks agreeing that they are in the same one and that none has failed, and ends
//! with their agreeing that it worked. In between each side does its whole part, whatever goes wrong. So a failure
//! becomes the same error on every rank, and none is left waiting.

mod stream;

use backend_default::prelude::{
    DefaultEngine, FileError, Load, Loader, RlweCiphertext, RlweLimbs, Save,
};
use mpi::Threading;
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, CommunicatorCollectives, Root};
use specification::prelude::RlweCiphertextAdditionEngine;
use std::cell::Cell;
use std::fmt::{self, Display};
use std::io::Read;
use std::marker::PhantomData;
use std::time::{Duration, Instant};
use stream::{Receiver, Route, Sender};

/// The most that a waiting rank sleeps between two looks.
const LONGEST_NAP: Duration = Duration::from_millis(2);
/// What launchers set in each process.
const LAUNCHED: [&str; 3] = ["OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "PMIX_RANK"];

/// The processes that `mpirun` started. Rank 0 is the *root*.
///
/// Every rank must call the same methods in the same order. One that calls another, or drops its cluster, gives
/// them all an error. Only what implements [`Save`] can be sent, and a secret key is refused.
///
/// A cluster stays on the thread that joined, which is the only one that may call MPI.
///
/// ```no_run
/// use pozzolan_runtime::prelude::Cluster;
///
/// let cluster = Cluster::join()?.expect("mpirun started this program");
/// assert_eq!(cluster.total(1.0)?, cluster.size() as f64);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Cluster {
    world: SimpleCommunicator,
    loader: Loader,
    /// A rank that has gone, after which there can be no more agreements.
    departed: Cell<Option<usize>>,
    _universe: mpi::environment::Universe,
    /// A communicator is a pointer in Open MPI, but in MPICH it is an integer, which could be sent.
    _same_thread: PhantomData<*const ()>,
}

// This compiles only while `Cluster` is not `Send`. If it were, both implementations would apply.
const _: () = {
    trait AmbiguousIfSend<Choice> {
        fn check() {}
    }
    impl<T> AmbiguousIfSend<()> for T {}
    impl<T: Send> AmbiguousIfSend<u8> for T {}
    let _ = <Cluster as AmbiguousIfSend<_>>::check;
};

/// Why an operation of a [`Cluster`] failed. All its ranks get the same one.
#[derive(Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says what its fields are")]
pub enum ClusterError {
    /// The lowest rank that failed, and why.
    #[error("rank {rank}: {cause}")]
    #[non_exhaustive]
    Failed { rank: usize, cause: String },
    /// A rank is in another operation than the root.
    #[error("rank {rank} is in another operation than rank 0")]
    #[non_exhaustive]
    OutOfStep { rank: usize },
    /// A rank has dropped its cluster.
    #[error("rank {rank} has left the job")]
    #[non_exhaustive]
    Left { rank: usize },
    /// MPI cannot be started.
    #[error("MPI has been started already, or cannot share a process with other threads")]
    Start,
}

commons::debug_as_message!(ClusterError);

/// The collective operation that a rank is in.
#[derive(Clone, Copy, PartialEq)]
enum Operation {
    Agree,
    Total,
    Broadcast,
    Scatter,
    Gather,
    Sum,
    Leave,
}

/// Refuses values that could not be written, before any of them is sent.
fn check_sendable<'a, T: Save + 'a>(values: impl IntoIterator<Item = &'a T>) -> Result<(), String> {
    for value in values {
        commons::file::file_bytes(value).map_err(|error| error.to_string())?;
        if T::KIND.is_secret() {
            return Err("a secret key is never sent".into());
        }
    }
    Ok(())
}

impl Cluster {
    /// Joins the job, if a launcher started this process. A process calls this once. With no launcher it opens nothing.
    pub fn join() -> Result<Option<Self>, ClusterError> {
        if LAUNCHED.iter().all(|name| std::env::var_os(name).is_none()) {
            return Ok(None);
        }
        let (universe, threading) =
            mpi::initialize_with_threading(Threading::Funneled).ok_or(ClusterError::Start)?;
        if threading < Threading::Funneled {
            return Err(ClusterError::Start);
        }
        let loader = Loader::default().size_limit(u64::MAX);
        Ok(Some(Self {
            world: universe.world(),
            loader,
            departed: None.into(),
            _universe: universe,
            _same_thread: PhantomData,
        }))
    }

    /// Sets the loader for what this rank receives. The default has no size limit, and takes any secure parameters.
    #[must_use]
    pub fn with_loader(mut self, loader: Loader) -> Self {
        self.loader = loader;
        self
    }

    /// Returns this process's number, from 0.
    pub fn rank(&self) -> usize {
        self.world.rank() as usize
    }

    /// Returns the number of processes.
    pub fn size(&self) -> usize {
        self.world.size() as usize
    }

    /// Returns each rank's word, if all are in one operation and none has failed.
    fn exchange(
        &self,
        operation: Operation,
        word: Result<u64, String>,
    ) -> Result<Vec<u64>, ClusterError> {
        if let Some(rank) = self.departed.get() {
            return Err(ClusterError::Left { rank });
        }
        // A status is the operation, whether the rank has failed, and its word or the length of its cause.
        let own = match &word {
            Ok(word) => [operation as u64, 0, *word],
            Err(cause) => [operation as u64, 1, cause.len() as u64],
        };
        let statuses = self.all_gather(own);
        self.departed
            .set(statuses.iter().position(|&[operation, ..]| operation == Operation::Leave as u64));
        if let Some(rank) = statuses.iter().position(|&[_, has_failed, _]| has_failed == 1) {
            let [.., length] = statuses[rank];
            let mut cause = word.err().unwrap_or_default().into_bytes();
            cause.resize(length as usize, 0);
            self.world.process_at_rank(rank as i32).broadcast_into(&mut cause[..]);
            return Err(ClusterError::Failed {
                rank,
                cause: String::from_utf8_lossy(&cause).into(),
            });
        }
        if let Some(rank) = self.departed.get() {
            return Err(ClusterError::Left { rank });
        }
        let [root_operation, ..] = statuses[0];
        if let Some(rank) = statuses.iter().position(|&[operation, ..]| operation != root_operation)
        {
            return Err(ClusterError::OutOfStep { rank });
        }
        Ok(statuses.iter().map(|&[.., word]| word).collect())
    }

    /// Starts an operation, unless a rank's check has failed.
    fn begin(&self, operation: Operation, checked: Result<(), String>) -> Result<(), ClusterError> {
        self.exchange(operation, checked.and(Ok(0)))?;
        Ok(())
    }

    /// Returns every rank's status. A blocking call would spin, and a rank may wait here for hours beside one that
    /// needs the core.
    fn all_gather(&self, own: [u64; 3]) -> Vec<[u64; 3]> {
        let mut all = vec![[0; 3]; self.size()];
        mpi::request::scope(|scope| {
            let mut request =
                self.world.immediate_all_gather_into(scope, &own[..], all.as_flattened_mut());
            let start = Instant::now();
            while let Err(pending) = request.test() {
                request = pending;
                std::thread::sleep((start.elapsed() / 16).min(LONGEST_NAP));
            }
        });
        all
    }

    /// Returns this rank's value if every rank has one, and otherwise the first one's error.
    pub fn agree<T, E: Display>(&self, result: Result<T, E>) -> Result<T, ClusterError> {
        self.begin(Operation::Agree, result.as_ref().map(drop).map_err(E::to_string))?;
        Ok(result.ok().expect("no rank failed"))
    }

    /// Gives every rank the sum of a number from each.
    pub fn total(&self, own: f64) -> Result<f64, ClusterError> {
        let words = self.exchange(Operation::Total, Ok(own.to_bits()))?;
        Ok(words.into_iter().map(f64::from_bits).sum())
    }

    fn send(&self, route: Route, value: &impl Save) -> Result<(), FileError> {
        value.write_to(Sender::new(&self.world, route))
    }

    fn receive<T: Load>(&self, route: Route) -> Result<T, FileError> {
        self.loader.read_from(Receiver::new(&self.world, route))
    }

    /// Refuses a root that has nothing to send, and any other rank that has something.
    fn check_sender<T>(&self, value: &Option<T>) -> Result<(), String> {
        if value.is_some() != (self.rank() == 0) {
            return Err("the root, and only the root, has what is sent".into());
        }
        Ok(())
    }

    /// Gives every rank the root's value, such as an evaluation key. The other ranks pass `None`.
    pub fn broadcast<T: Save + Load>(&self, value: Option<T>) -> Result<T, ClusterError> {
        self.begin(
            Operation::Broadcast,
            self.check_sender(&value).and_then(|()| check_sendable(&value)),
        )?;
        self.agree(match value {
            Some(value) => self.send(Route::All, &value).and(Ok(value)),
            None => self.receive(Route::All),
        })
    }

    /// Lets every rank read the root's stream as it arrives, so that none need hold all of it.
    pub fn broadcast_stream<T, E: Display>(
        &self,
        source: Option<impl Read>,
        read: impl FnOnce(&mut dyn Read) -> Result<T, E>,
    ) -> Result<T, ClusterError> {
        self.begin(Operation::Broadcast, self.check_sender(&source))?;
        let result = match source {
            Some(source) => read(&mut Sender::new(&self.world, Route::All).tee(source)),
            None => read(&mut Receiver::new(&self.world, Route::All)),
        };
        self.agree(result)
    }

    /// Gives one of the root's values to each rank in turn, as far as they go. The other ranks pass none.
    pub fn scatter<T: Save + Load>(&self, values: Vec<T>) -> Result<Option<T>, ClusterError> {
        let rank = self.rank();
        let most = if rank == 0 { self.size() } else { 0 };
        let checked = match values.len() {
            count if count > most => {
                Err(format!("it has {count} values to scatter, and may have {most}"))
            }
            count => check_sendable(values.iter().skip(1)).and(Ok(count as u64)),
        };
        let count = self.exchange(Operation::Scatter, checked)?[0] as usize;
        if rank > 0 {
            return self.agree((rank < count).then(|| self.receive(Route::Rank(0))).transpose());
        }
        // Every rank is waiting, so each is sent its value even after a failure.
        let mut sent = Ok(());
        for (to, value) in values.iter().enumerate().skip(1) {
            sent = sent.and(self.send(Route::Rank(to), value));
        }
        self.agree(sent)?;
        Ok(values.into_iter().next())
    }

    /// Gives the root the values of the ranks that have one, in their order. The other ranks get none.
    pub fn gather<T: Save + Load>(&self, value: Option<T>) -> Result<Vec<T>, ClusterError> {
        let outgoing = value.as_ref().filter(|_| self.rank() > 0);
        let checked = check_sendable(outgoing).and(Ok(value.is_some().into()));
        let has_one = self.exchange(Operation::Gather, checked)?;
        if self.rank() > 0 {
            self.agree(outgoing.map_or(Ok(()), |value| self.send(Route::Rank(0), value)))?;
            return Ok(Vec::new());
        }
        // Every rank is sending, so each is heard even after a failure.
        let mut all = Vec::from_iter(value.map(Ok));
        for from in (1..self.size()).filter(|&from| has_one[from] == 1) {
            all.push(self.receive(Route::Rank(from)));
        }
        self.agree(all.into_iter().collect::<Result<_, FileError>>())
    }

    /// Gives each rank an equal share of the primes (the RNS limbs) of the root's ciphertext.
    pub fn scatter_limbs(&self, value: Option<&RlweCiphertext>) -> Result<RlweLimbs, ClusterError> {
        self.agree(self.check_sender(&value))?;
        let shares = value.map(|ciphertext| RlweLimbs::split(ciphertext, self.size()));
        Ok(self.scatter(shares.unwrap_or_default())?.expect("each rank has a share"))
    }

    /// Gives the root the ciphertext whose primes the ranks hold between them.
    pub fn gather_limbs(&self, limbs: RlweLimbs) -> Result<Option<RlweCiphertext>, ClusterError> {
        let all = self.gather(Some(limbs))?;
        self.agree((self.rank() == 0).then(|| RlweLimbs::join(&all)).transpose())
    }

    /// Gives the root the sum of every rank's ciphertext. The ranks add modulo each prime, along a binomial tree.
    pub fn sum(&self, value: RlweCiphertext) -> Result<Option<RlweCiphertext>, ClusterError> {
        let rank = self.rank();
        // The engine draws nothing.
        let mut engine = DefaultEngine::with_insecure_seed(0);
        let mut sum = value;
        for step in (0..).map(|round| 1 << round).take_while(|&step| step < self.size()) {
            let sends = rank % (2 * step) == step;
            self.begin(Operation::Sum, check_sendable(sends.then_some(&sum)))?;
            let mut round = || -> Result<(), Box<dyn std::error::Error>> {
                if sends {
                    self.send(Route::Rank(rank - step), &sum)?;
                } else if rank.is_multiple_of(2 * step) && rank + step < self.size() {
                    let other: RlweCiphertext = self.receive(Route::Rank(rank + step))?;
                    sum = engine.add_rlwe_ciphertext(&sum, &other)?;
                }
                Ok(())
            };
            self.agree(round())?;
        }
        Ok((rank == 0).then_some(sum))
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        if std::thread::panicking() {
            // This rank may be in the middle of a stream.
            self.world.abort(101);
        }
        _ = self.begin(Operation::Leave, Ok(()));
    }
}

impl fmt::Debug for Cluster {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Cluster").field("rank", &self.rank()).field("size", &self.size()).finish()
    }
}
