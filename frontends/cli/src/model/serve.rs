//! `pozzolan serve`: the library's server, with its options, its log and its signals.

use super::compile::SERVER_PLAN;
use crate::error::{Error, refusal};
use crate::files::{load, read, server_plan_loader};
use crate::machine::Machine;
use crate::report::size;
use bytesize::ByteSize;
use clap::value_parser;
use pozzolan::prelude::ModelServerPlan;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use server::{RunningServer, ServeError, Server, Tokens};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use std::net::{Ipv4Addr, SocketAddr, ToSocketAddrs};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use tracing::Level;
use tracing_appender::non_blocking::{NonBlockingBuilder, WorkerGuard};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;

/// How soon a signal is noticed.
const SIGNAL_CHECK: Duration = Duration::from_millis(50);
/// The most lines that wait for a slow reader of the log. Later ones are dropped, so that no request waits.
const LOG_BACKLOG: usize = 8192;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// A folder that `compile` wrote; the folder's name becomes the model's name
    #[arg(value_name = "DIR", required = true)]
    folders: Vec<PathBuf>,
    /// HOST:PORT, or a PORT of the loopback interface; with port 0 the system picks one
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:8080", value_parser = address)]
    listen: SocketAddr,
    /// The folder for the clients' keys, counts and jobs, which replicas may share [default: pozzolan/server under $XDG_STATE_HOME]
    #[arg(long, value_name = "DIR")]
    store: Option<PathBuf>,
    /// The most memory of the whole process, such as 4GB [default: half of what is free]
    #[arg(long, value_name = "SIZE")]
    memory: Option<ByteSize>,
    /// The most of a GPU's memory for constants, keys and batches [default: three quarters of what is free]
    #[arg(long, value_name = "SIZE")]
    device_memory: Option<ByteSize>,
    #[command(flatten)]
    machine: Machine,
    #[command(flatten)]
    access: Access,
    #[command(flatten)]
    limits: Limits,
}

#[derive(clap::Args)]
#[command(
    next_help_heading = "Access (an address that is not loopback needs TLS and tokens, or a proxy)"
)]
struct Access {
    /// The server's chain of certificates, as PEM
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_certificate: Option<PathBuf>,
    /// The certificate's private key, as PEM
    #[arg(long, value_name = "FILE", requires = "tls_certificate")]
    tls_key: Option<PathBuf>,
    /// The file of tokens that `pozzolan token` wrote, which is read again on SIGHUP
    #[arg(long, value_name = "FILE")]
    tokens: Option<PathBuf>,
    /// Declare that only a proxy can reach this address, and that the proxy provides any TLS or authentication that is
    /// not set here
    #[arg(long)]
    behind_proxy: bool,
    /// Without TLS, also answer to this host name, besides localhost and numeric addresses; repeat for more names
    #[arg(long, value_name = "NAME")]
    allow_host: Vec<String>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Limits")]
struct Limits {
    /// How many seconds of estimated work may wait; further queries get the status 429 or 503
    #[arg(long, value_name = "SECONDS", default_value_t = 30, value_parser = value_parser!(u32).range(1..))]
    queue: u32,
    /// The most batches in one request
    #[arg(long, value_name = "N", default_value_t = 64, value_parser = value_parser!(u32).range(1..))]
    max_batches: u32,
    /// How long a connection may be silent
    #[arg(long, value_name = "SECONDS", default_value_t = 10, value_parser = value_parser!(u32).range(1..))]
    timeout: u32,
    /// How long a job keeps running after its client has stopped polling
    #[arg(long, value_name = "SECONDS", default_value_t = 60, value_parser = value_parser!(u32).range(1..))]
    abandon_after: u32,
    /// How long accepted work may take to finish after SIGTERM; a second signal stops the server at once
    #[arg(long, value_name = "SECONDS", default_value_t = 600)]
    drain: u32,
}

fn address(text: &str) -> Result<SocketAddr, String> {
    if let Ok(port) = text.parse::<u16>() {
        return Ok((Ipv4Addr::LOCALHOST, port).into());
    }
    let addresses = text.to_socket_addrs().map_err(|error| format!("{error}: give HOST:PORT"))?;
    addresses.min_by_key(SocketAddr::is_ipv6).ok_or_else(|| "that host has no address".into())
}

fn seconds(count: u32) -> Duration {
    Duration::from_secs(count.into())
}

pub(crate) fn run(options: &Options) -> Result<(), Error> {
    let device = options.machine.one_device()?;
    let description = device.describe()?;
    let mut server = options.settings()?.device(device);
    for folder in &options.folders {
        let (name, plan) = load_model(folder)?;
        server = server.model(&name, plan);
    }
    // Each connection takes a file descriptor, and its body may take another.
    let files = getrlimit(Resource::Nofile);
    let _or_fewer_connections =
        setrlimit(Resource::Nofile, Rlimit { current: files.maximum, ..files });

    let mut signals = Signals::new([SIGTERM, SIGINT, SIGHUP])
        .map_err(|error| ServeError::System(error.to_string()))?;
    let server = server.start().map_err(with_remedy)?;
    eprintln!("listening on {}", server.url());
    let _log = start_log();
    let memory = size(server.memory()).to_string();
    tracing::info!(models = server.model_urls().join(" "), device = description, memory, "started");
    options.follow_signals(&server, &mut signals);
    drop(server);
    tracing::info!("stopped");
    Ok(())
}

impl Options {
    fn settings(&self) -> Result<Server, Error> {
        let Self { access, limits, .. } = self;
        let mut server = Server::new()
            .listen(self.listen)
            .queue(seconds(limits.queue))
            .max_batches(limits.max_batches)
            .timeout(seconds(limits.timeout))
            .abandon_after(seconds(limits.abandon_after));
        if let Some(folder) = &self.store {
            server = server.store(folder);
        }
        if let Some(ByteSize(bytes)) = self.memory {
            server = server.memory(bytes);
        }
        if let Some(ByteSize(bytes)) = self.device_memory {
            server = server.device_memory(bytes);
        }
        if let Some(threads) = self.machine.threads.count() {
            server = server.threads(threads);
        }
        if let Some((certificate, key)) =
            access.tls_certificate.as_ref().zip(access.tls_key.as_ref())
        {
            server = server.tls(&read(certificate)?, &read(key)?).map_err(with_remedy)?;
        }
        if let Some(path) = &access.tokens {
            server = server.tokens(Tokens::load(path).map_err(with_remedy)?);
        }
        if access.behind_proxy {
            server = server.behind_proxy();
        }
        Ok(access.allow_host.iter().fold(server, |server, name| server.allow_host(name)))
    }

    /// Returns once the server has drained, or must stop without that.
    fn follow_signals(&self, server: &RunningServer, signals: &mut Signals) {
        let mut draining_since = None;
        while !server.has_ended() {
            for signal in signals.pending() {
                if signal == SIGHUP {
                    self.reload_tokens(server);
                } else if draining_since.replace(Instant::now()).is_none() {
                    tracing::info!("draining");
                    server.drain();
                } else {
                    return;
                }
            }
            if draining_since.is_some_and(|since| since.elapsed() > seconds(self.limits.drain)) {
                tracing::warn!("the drain's time is up, so unfinished jobs are lost");
                return;
            }
            std::thread::sleep(SIGNAL_CHECK);
        }
    }

    fn reload_tokens(&self, server: &RunningServer) {
        match self.access.tokens.as_ref().map(Tokens::load) {
            Some(Ok(tokens)) => {
                let count = tokens.names().len();
                server.set_tokens(tokens);
                tracing::info!(count, "read the tokens again");
            }
            Some(Err(cause)) => tracing::error!(%cause, "kept the old tokens"),
            None => {}
        }
    }
}

/// Returns the name and the plan of the model in a folder.
fn load_model(folder: &Path) -> Result<(String, ModelServerPlan), Error> {
    let path = folder.join(SERVER_PLAN);
    if !path.is_file() {
        let cause = format!("{} is not a folder with a server.plan", folder.display());
        return Err(refusal(cause, "name the folder that `pozzolan compile --output` wrote"));
    }
    // A link keeps its own name, so that it can be pointed at new weights.
    let whole = folder.canonicalize().unwrap_or_default();
    let name = folder.file_name().or(whole.file_name()).unwrap_or_default();
    Ok((name.to_string_lossy().into(), load(server_plan_loader(), &path)?))
}

fn with_remedy(error: ServeError) -> Error {
    let remedy = match &error {
        ServeError::Exposed { .. } => {
            "give --tls-certificate, --tls-key and --tokens, or state with --behind-proxy that a proxy provides them"
        }
        ServeError::Memory { .. } => {
            "allow that much with --memory, or compile the model with --memory or with fewer --rows"
        }
        ServeError::DeviceMemory { .. } => {
            "allow that much with --device-memory, serve with --device cpu, or compile the model with --memory"
        }
        ServeError::ModelName { .. } => "rename the folder, or name a link to it",
        ServeError::Listen { .. } => {
            "name another address with --listen; with port 0 the system picks one"
        }
        ServeError::NoStore | ServeError::Store { .. } => {
            "name a folder that can be written with --store"
        }
        ServeError::TokenFile { .. } | ServeError::TokenName { .. } => {
            "add tokens with `pozzolan token NAME --tokens FILE`"
        }
        ServeError::Tls(_) => {
            "check that --tls-certificate and --tls-key are a pair, and are not swapped"
        }
        _ => return error.into(),
    };
    refusal(error, remedy)
}

/// Writes the server's events to standard error as lines of JSON, until the guard is dropped.
fn start_log() -> WorkerGuard {
    let (writer, guard) =
        NonBlockingBuilder::default().buffered_lines_limit(LOG_BACKLOG).finish(std::io::stderr());
    let lines = tracing_subscriber::fmt::layer()
        .json()
        .flatten_event(true)
        .with_target(false)
        .with_writer(writer);
    let own = Targets::new()
        .with_target("pozzolan_server", Level::INFO)
        .with_target(module_path!(), Level::INFO);
    tracing_subscriber::registry().with(own).with(lines).init();
    guard
}
