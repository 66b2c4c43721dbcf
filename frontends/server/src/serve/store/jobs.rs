//! The jobs that have outlived their first request. Each is a folder, through which any replica answers for it.
//!
//! | File | Meaning |
//! |---|---|
//! | `asked` | The job exists as long as this does. Each request for the job touches it. |
//! | `owner` | The replica that runs the job holds a lock on it, which the system frees if that replica is killed. |
//! | `progress` | How far the job has come. |
//! | `reply`, `problem` | How the job ended. |

use super::{AccountFolder, entries, if_present, is_expired, make_folder};
use crate::protocol::JobProgress;
use crate::protocol::problem::{Problem, ProblemKind};
use crate::serve::failure::{Outcome, internal};
use pozzolan::prelude::Fingerprint;
use std::fs::{self, File, TryLockError};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use tempfile::NamedTempFile;

/// The most jobs of one client that the store holds, running or finished.
const MOST_JOBS: usize = 1024;
/// The digits of an id that are not random. The other 24 cannot be guessed.
const MARK_DIGITS: usize = 8;

/// The folder of a job, which need not exist.
#[derive(Clone)]
pub(in crate::serve) struct JobFolder(PathBuf);

/// What a job's folder says of it.
pub(in crate::serve) enum Report {
    Unfinished(JobProgress),
    Answered(File),
}

/// A job as its replica holds it. Once this is dropped, a job that has not ended is lost.
pub(in crate::serve) struct OwnedJob {
    pub id: String,
    pub folder: JobFolder,
    _lock: File,
}

impl AccountFolder {
    /// Enters a new job under a random id, which only its client is told.
    pub(in crate::serve) fn new_job(&self, client: &str) -> Outcome<OwnedJob> {
        let jobs = self.path.join("jobs");
        // The clients of a server with no tokens share an account, so an id starts with a mark of its own client.
        let mark = &blake3::hash(client.as_bytes()).to_hex()[..MARK_DIGITS];
        let is_own = |job: &&PathBuf| {
            job.file_name().is_some_and(|id| id.as_encoded_bytes().starts_with(mark.as_bytes()))
        };
        if entries(&jobs)?.iter().filter(is_own).count() >= MOST_JOBS {
            let detail = format!("the server holds {MOST_JOBS} of your jobs");
            let problem = Problem::new(
                ProblemKind::TooManyJobs,
                detail,
                "delete each job once you have its reply",
            );
            return Err(problem.retry_after(Duration::from_secs(30)));
        }
        let mut random = [0; 16];
        getrandom::fill(&mut random).map_err(internal)?;
        let id = format!("{mark}{}", &Fingerprint::from_bytes(random).to_string()[MARK_DIGITS..]);
        let folder = jobs.join(&id);
        make_folder(&jobs)?;
        fs::create_dir(&folder)?;
        let lock = File::create(folder.join("owner"))?;
        lock.lock()?;
        File::create(folder.join("asked"))?;
        Ok(OwnedJob { id, folder: JobFolder(folder), _lock: lock })
    }

    pub(in crate::serve) fn job(&self, id: &str) -> Outcome<JobFolder> {
        let is_id = id.len() == 32 && id.bytes().all(|byte| byte.is_ascii_hexdigit());
        is_id.then(|| JobFolder(self.path.join("jobs").join(id))).ok_or_else(no_such_job)
    }
}

fn no_such_job() -> Problem {
    let detail =
        "the server has no job of yours with that id: it may have been deleted, or have expired";
    Problem::new(ProblemKind::NoSuchJob, detail, "send the query again")
}

impl JobFolder {
    /// Notes that the client still wants the job, and returns how it stands.
    pub(in crate::serve) fn ask(&self) -> Outcome<Report> {
        let asked = if_present(File::options().write(true).open(self.0.join("asked")))?;
        asked.ok_or_else(no_such_job)?.set_modified(SystemTime::now())?;
        // The owner writes the ending before it lets go, so the lock is tried first.
        let is_running = self.is_running()?;
        if let Some(reply) = if_present(File::open(self.0.join("reply")))? {
            return Ok(Report::Answered(reply));
        }
        if let Some(problem) = if_present(fs::read(self.0.join("problem")))? {
            return Err(Problem::from_json(&problem)
                .unwrap_or_else(|| internal("a job's problem is damaged")));
        }
        if !is_running {
            let detail = "the server that ran the job has stopped";
            return Err(Problem::new(ProblemKind::JobLost, detail, "send the query again"));
        }
        let progress = if_present(fs::read(self.0.join("progress")))?.unwrap_or_default();
        Ok(Report::Unfinished(serde_json::from_slice(&progress).unwrap_or_default()))
    }

    /// Returns when the client last asked for the job, unless it has been deleted.
    pub(in crate::serve) fn last_asked(&self) -> io::Result<Option<SystemTime>> {
        // Opening the file makes a network file system fetch its time anew.
        if_present(File::open(self.0.join("asked")).and_then(|file| file.metadata()?.modified()))
    }

    /// Deletes the job. If it still runs, its owner sees that and stops it.
    pub(in crate::serve) fn delete(&self) -> Outcome {
        if_present(fs::remove_file(self.0.join("asked")))?.ok_or_else(no_such_job)?;
        self.remove();
        Ok(())
    }

    /// Removes the folder. If its owner writes there meanwhile, a later sweep finishes the work.
    fn remove(&self) {
        let _best_effort = fs::remove_dir_all(&self.0);
    }

    fn is_running(&self) -> io::Result<bool> {
        let Some(owner) = if_present(File::open(self.0.join("owner")))? else { return Ok(false) };
        match owner.try_lock_shared() {
            Ok(()) => Ok(false),
            Err(TryLockError::WouldBlock) => Ok(true),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }
}

impl OwnedJob {
    pub(in crate::serve) fn report(&self, progress: JobProgress) -> io::Result<()> {
        self.publish("progress", &serde_json::to_vec(&progress)?[..])
    }

    pub(in crate::serve) fn answer(&self, reply: impl Read) -> io::Result<()> {
        self.publish("reply", reply)
    }

    pub(in crate::serve) fn fail(&self, problem: &Problem) -> io::Result<()> {
        self.publish("problem", &problem.to_json()[..])
    }

    /// Writes a file that appears whole, unless the job has been deleted.
    fn publish(&self, name: &str, mut contents: impl Read) -> io::Result<()> {
        let mut write = || {
            let mut file = NamedTempFile::new_in(&self.folder.0)?;
            io::copy(&mut contents, &mut file)?;
            file.as_file().sync_data()?;
            Ok(file.persist(self.folder.0.join(name))?)
        };
        if_present(write()).map(drop)
    }
}

/// Removes an account's jobs that have ended, and that nobody has asked for since their retention began.
pub(super) fn sweep(account: &Path) -> io::Result<()> {
    for job in entries(&account.join("jobs"))?.into_iter().map(JobFolder) {
        let asked = job.0.join("asked");
        if is_expired(&job.0) && (is_expired(&asked) || !asked.exists()) && !job.is_running()? {
            job.remove();
        }
    }
    Ok(())
}
