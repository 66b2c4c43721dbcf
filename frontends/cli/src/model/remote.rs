//! What `ask` and `forget` share: the options that reach a server, its refusals with their remedies, and its progress.

use crate::error::{Error, refusal};
use crate::files::read;
use crate::report::{Progress, size};
use bytesize::ByteSize;
use server::{AskError, Client, Event, ProblemKind, RemoteModel};
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

const TOKEN_VARIABLE: &str = "POZZOLAN_TOKEN";
/// The least time between two lines about a wait, or about progress where there is no bar.
const QUIET: Duration = Duration::from_secs(5);

#[derive(clap::Args)]
#[command(next_help_heading = "Connection")]
pub(super) struct Connection {
    /// A file with the token from the server's operator [default: the variable POZZOLAN_TOKEN]
    #[arg(long, value_name = "FILE")]
    token_file: Option<PathBuf>,
    /// Trust only the certificates in this PEM file, in place of the system's
    #[arg(long, value_name = "FILE")]
    ca_certificate: Option<PathBuf>,
    /// Allow http:// to another machine, although anyone on the network path can then steal the token and impersonate
    /// the server
    #[arg(long)]
    allow_http: bool,
    /// Refuse a plan whose evaluation key, or one batch, is larger than this
    #[arg(long, value_name = "SIZE", default_value = "2GB")]
    max_size: ByteSize,
    /// How long to keep trying while the server is busy
    #[arg(long, value_name = "SECONDS", default_value_t = 600)]
    wait: u32,
    /// How many batches may be at the server at once
    #[arg(long, value_name = "N", default_value_t = 2, value_parser = clap::value_parser!(u8).range(1..=64))]
    in_flight: u8,
}

impl Connection {
    pub(super) fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.token_file.iter().chain(&self.ca_certificate)
    }

    pub(super) fn connect(&self, url: &str) -> Result<RemoteModel, Error> {
        let mut client = Client::new(url)
            .max_size(self.max_size.0)
            .wait(Duration::from_secs(self.wait.into()))
            .in_flight(self.in_flight.into());
        let token = match &self.token_file {
            Some(path) => Some(encoding_rs::UTF_8.decode(&read(path)?).0.into_owned()),
            None => std::env::var(TOKEN_VARIABLE).ok().filter(|token| !token.is_empty()),
        };
        if let Some(token) = token {
            client = client.token(&token);
        }
        if let Some(path) = &self.ca_certificate {
            client = client.ca_certificate(&read(path)?)?;
        }
        if self.allow_http {
            client = client.allow_http();
        }
        let _progress = Progress::new("fetching the plan", None);
        Ok(client.connect()?)
    }
}

impl From<AskError> for Error {
    fn from(error: AskError) -> Self {
        let remedy = match &error {
            AskError::Model(_) => "check that the secret key is for this model",
            AskError::Refused(problem) => match problem.kind {
                ProblemKind::Unauthorized => &format!(
                    "get a token from the server's operator, and give it with --token-file or in {TOKEN_VARIABLE}"
                ),
                ProblemKind::WrongPlan => {
                    let cause =
                        format!("the server's plan has changed during this command: {problem}");
                    return refusal(
                        cause,
                        "run the command again, once all of the server's replicas have one plan",
                    );
                }
                ProblemKind::KeyQuota => &format!(
                    "`pozzolan forget` deletes a key that you no longer use; or {}",
                    problem.remedy
                ),
                ProblemKind::Busy | ProblemKind::TooManyJobs | ProblemKind::Draining => {
                    "try again later, or allow a longer --wait"
                }
                ProblemKind::NotFound => "give the URL that `serve` printed",
                _ => &problem.remedy,
            },
            AskError::Url(_) | AskError::Status { .. } => {
                "give the URL that `serve` printed, or that of its proxy"
            }
            AskError::Unreachable { .. } => "check the URL, and that the server is running",
            AskError::Unencrypted { .. } => {
                "use https://, or add --allow-http if you trust the network"
            }
            AskError::Token => "give just the line that `pozzolan token` printed",
            AskError::Tls(_) => {
                "check that the URL has the scheme and the host name of the server's certificate; if the system does not know \
                 its issuer, name that with --ca-certificate"
            }
            AskError::WhichModel { .. } => "give one of those URLs",
            AskError::Malformed { .. } => {
                "check the URL, and that this release is as late as the server's"
            }
            AskError::InsecurePlan => "do not use this server, and tell its operator",
            AskError::PlanTooLarge { .. } => {
                "allow that much with --max-size, if you trust the server"
            }
            AskError::Quota { .. } => {
                "send fewer rows, or ask the server's operator for a larger quota"
            }
            _ => "free some disk in the folder for temporary files, or name another with TMPDIR",
        };
        refusal(&error, remedy)
    }
}

/// Shows the steps of a call, as a bar on a terminal and otherwise as a line now and then.
pub(super) struct Watcher {
    progress: Progress,
    batches: usize,
    seen: Mutex<Seen>,
}

struct Seen {
    finished: usize,
    /// The share of each batch that has begun and has not finished.
    shares: BTreeMap<usize, f64>,
    last_line: Instant,
    last_wait: Option<Instant>,
}

impl Watcher {
    pub(super) fn new(batches: usize) -> Self {
        let seen = Seen {
            finished: 0,
            shares: BTreeMap::new(),
            last_line: Instant::now(),
            last_wait: None,
        };
        Self { progress: Progress::new("asking", Some(batches as u64)), batches, seen: seen.into() }
    }

    pub(super) fn say(&self, line: &str) {
        self.progress.say(line);
    }

    pub(super) fn show(&self, event: Event) {
        let mut seen = self.seen.lock().unwrap_or_else(PoisonError::into_inner);
        let stage = match event {
            Event::MakingKey => "making the evaluation key".into(),
            Event::Uploading { sent, total } => {
                format!("uploading {} of {}", size(sent), size(total))
            }
            Event::Queued { .. } if seen.shares.is_empty() => {
                "waiting in the server's queue".into()
            }
            Event::Evaluated { batch, share } => {
                if share < 1.0 {
                    seen.shares.insert(batch, share);
                } else {
                    seen.shares.remove(&batch);
                    seen.finished += 1;
                }
                "evaluating".into()
            }
            Event::Retrying { cause, delay }
                if seen.last_wait.is_none_or(|last| last.elapsed() > QUIET) =>
            {
                seen.last_wait = Some(Instant::now());
                return self.say(&format!("{cause}; trying again in {:.1} s", delay.as_secs_f64()));
            }
            _ => return,
        };
        let begun: f64 = seen.shares.values().sum();
        self.progress.of_batch(seen.finished)(begun);
        if !self.progress.is_shown() && seen.last_line.elapsed() > QUIET {
            seen.last_line = Instant::now();
            let percent = 100.0 * (seen.finished as f64 + begun) / self.batches as f64;
            self.say(&format!("{stage}: {percent:.0}% is done"));
        }
        self.progress.rename(stage);
    }
}
