//! The settings of a server, and the checks that they pass before it starts.

use super::budget::Budget;
use super::error::ServeError;
use super::metrics::{Gauges, Metrics};
use super::model::{Machine, Model};
use super::queue::Queue;
use super::running::RunningServer;
use super::scheduler::Scheduler;
use super::spool::Spools;
use super::state::{Hosts, Patience, State};
use super::store::Store;
use super::tokens::Tokens;
use crate::protocol::tls_provider;
use client::plan::ledger::state_folder;
use pozzolan::prelude::{Device, ModelServerPlan};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use std::fmt;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use tokio_rustls::TlsAcceptor;
use tokio_util::task::TaskTracker;

/// The settings of an HTTP server of compiled models. [`RemoteModel`](crate::RemoteModel) has an example.
///
/// By default the server listens on `127.0.0.1:8080` and needs no token. Its store is `pozzolan/server` in
/// `$XDG_STATE_HOME`, or else in `~/.local/state`.
#[must_use]
pub struct Server {
    models: Vec<(String, ModelServerPlan)>,
    address: SocketAddr,
    store: Option<PathBuf>,
    memory: Option<u64>,
    device_memory: Option<u64>,
    machine: Machine,
    tls: Option<TlsAcceptor>,
    tokens: Option<Tokens>,
    is_behind_proxy: bool,
    hosts: Vec<String>,
    queue: Duration,
    patience: Patience,
}

impl Default for Server {
    fn default() -> Self {
        let threads = std::thread::available_parallelism().map_or(1, usize::from);
        Self {
            models: Vec::new(),
            address: (Ipv4Addr::LOCALHOST, 8080).into(),
            store: None,
            memory: None,
            device_memory: None,
            machine: Machine { device: Device::Cpu, threads, max_batches: 64 },
            tls: None,
            tokens: None,
            is_behind_proxy: false,
            hosts: Vec::new(),
            queue: Duration::from_secs(30),
            patience: Patience {
                silence: Duration::from_secs(10),
                abandonment: Duration::from_secs(60),
            },
        }
    }
}

impl Server {
    /// Returns the default settings, with no model.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a model, whose URL ends in `/v1/models/` and its name.
    pub fn model(mut self, name: &str, plan: ModelServerPlan) -> Self {
        self.models.push((name.into(), plan));
        self
    }

    /// Sets the address to listen on. With port 0, the system picks a free port.
    ///
    /// An address that is not loopback needs [TLS](Self::tls) and [tokens](Self::tokens), or else a
    /// [proxy](Self::behind_proxy).
    pub fn listen(self, address: SocketAddr) -> Self {
        Self { address, ..self }
    }

    /// Sets the folder for the clients' keys, their counts of rows and their long jobs. Replicas that share this folder
    /// need no sticky routing.
    pub fn store(self, folder: impl AsRef<Path>) -> Self {
        Self { store: Some(folder.as_ref().into()), ..self }
    }

    /// Sets the most bytes of memory for the whole process, including what the process holds when the server starts.
    /// The default is that starting amount plus half of the free memory.
    pub fn memory(self, bytes: u64) -> Self {
        Self { memory: Some(bytes), ..self }
    }

    /// Sets the most bytes of GPU memory for constants, keys and running batches. The default is three quarters of the
    /// GPU's free memory, and a larger setting is reduced to that.
    pub fn device_memory(self, bytes: u64) -> Self {
        Self { device_memory: Some(bytes), ..self }
    }

    /// Sets where batches are evaluated. The default is the CPU.
    pub fn device(mut self, device: Device) -> Self {
        self.machine.device = device;
        self
    }

    /// Sets how many threads evaluate each model. The default is one for each core.
    pub fn threads(mut self, threads: usize) -> Self {
        self.machine.threads = threads.max(1);
        self
    }

    /// Serves HTTPS with a chain of certificates and its private key, both as PEM.
    ///
    /// # Errors
    ///
    /// Fails if either cannot be read, or if the key is not that of the first certificate.
    pub fn tls(self, certificates: &[u8], private_key: &[u8]) -> Result<Self, ServeError> {
        // The parser's own errors may quote a line of the key.
        let unreadable = |what: &str| ServeError::Tls(format!("there is no {what} in PEM form"));
        let chain: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(certificates).collect();
        let chain = chain
            .ok()
            .filter(|chain| !chain.is_empty())
            .ok_or_else(|| unreadable("certificate"))?;
        let key = PrivateKeyDer::from_pem_slice(private_key)
            .map_err(|_| unreadable("unencrypted private key"))?;
        let mut config = rustls::ServerConfig::builder_with_provider(tls_provider())
            .with_safe_default_protocol_versions()
            .and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, key))
            .map_err(|error| ServeError::Tls(error.to_string()))?;
        config.alpn_protocols = vec![b"http/1.1".into()];
        Ok(Self { tls: Some(Arc::new(config).into()), ..self })
    }

    /// Answers only the holders of these tokens, each within its quota.
    pub fn tokens(self, tokens: Tokens) -> Self {
        Self { tokens: Some(tokens), ..self }
    }

    /// States that every request comes through a proxy, which provides whichever of TLS and authentication this server lacks.
    pub fn behind_proxy(self) -> Self {
        Self { is_behind_proxy: true, ..self }
    }

    /// Adds a host name that the server answers to.
    ///
    /// Without TLS, a server refuses host names that it does not know, because a web page can point its own name at
    /// this machine (DNS rebinding).
    pub fn allow_host(mut self, name: &str) -> Self {
        self.hosts.push(name.to_ascii_lowercase());
        self
    }

    /// Sets how much work may wait in the queue, as the time that the plans estimate for that work on all threads. The
    /// default is 30 seconds. Whatever their cost, the queue holds at least 8 jobs and at most 256.
    pub fn queue(self, wait: Duration) -> Self {
        Self { queue: wait, ..self }
    }

    /// Sets the most batches in one request, which bounds the size of a request. The default is 64.
    pub fn max_batches(mut self, batches: u32) -> Self {
        self.machine.max_batches = batches.max(1).into();
        self
    }

    /// Sets how long a connection may be silent. The default is 10 seconds.
    pub fn timeout(mut self, silence: Duration) -> Self {
        self.patience.silence = silence;
        self
    }

    /// Sets how long a job keeps running after its client has stopped polling for it. The default is 60 seconds.
    pub fn abandon_after(mut self, time: Duration) -> Self {
        self.patience.abandonment = time;
        self
    }

    /// Prepares each model once, and starts to listen.
    ///
    /// # Errors
    ///
    /// Fails if the address would be open to others with no protection, if one batch does not fit the memory, or if a name, the store
    /// or the address cannot be used.
    pub fn start(self) -> Result<RunningServer, ServeError> {
        self.check_names()?;
        self.check_exposure()?;
        let hosts = self.hosts();
        let mut models = Vec::new();
        for (index, (name, plan)) in self.models.into_iter().enumerate() {
            models.push(Arc::new(Model::prepare(index, name, &plan, self.machine)?));
        }
        let budget = Budget::new(self.memory, self.device_memory, &models)?;
        let path = self
            .store
            .or_else(|| Some(state_folder()?.join("server")))
            .ok_or(ServeError::NoStore)?;
        let store = Store::open(&path).map_err(|source| ServeError::Store { path, source })?;

        let threads = self.machine.threads;
        let queue = Arc::new(Queue::new(self.queue, threads));
        let scheduler = Arc::new(Scheduler::new(threads, budget.work));
        let gauges =
            Gauges { queue: queue.clone(), scheduler: scheduler.clone(), memory: budget.total };
        let state = State {
            models,
            tokens: self.tokens.into(),
            hosts,
            patience: self.patience,
            spools: Spools::new(budget.bodies, store.incoming()),
            store,
            queue,
            scheduler,
            metrics: Metrics::new(gauges),
            work: TaskTracker::new(),
        };
        RunningServer::start(state, self.address, self.tls, budget, threads)
    }

    fn check_names(&self) -> Result<(), ServeError> {
        for (index, (name, _)) in self.models.iter().enumerate() {
            let reason = if self.models[..index].iter().any(|(other, _)| other == name) {
                "another model has that name"
            } else if matches!(&**name, "" | "." | "..")
                || name.contains('/')
                || name.contains(char::is_control)
            {
                "it could not be one part of a URL's path"
            } else {
                continue;
            };
            return Err(ServeError::ModelName { name: name.clone(), reason });
        }
        Ok(())
    }

    fn check_exposure(&self) -> Result<(), ServeError> {
        if self.is_behind_proxy || self.address.ip().to_canonical().is_loopback() {
            return Ok(());
        }
        let lacking = match (&self.tls, &self.tokens) {
            (Some(_), Some(_)) => return Ok(()),
            (Some(_), None) => "tokens",
            (None, Some(_)) => "TLS",
            (None, None) => "TLS and no tokens",
        };
        Err(ServeError::Exposed { address: self.address, lacking })
    }

    fn hosts(&self) -> Hosts {
        if self.tls.is_some() || self.is_behind_proxy && self.tokens.is_some() {
            Hosts::Any
        } else if self.is_behind_proxy {
            Hosts::ListedOrLocal(self.hosts.clone())
        } else {
            Hosts::Listed(self.hosts.clone())
        }
    }
}

impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let models = Vec::from_iter(self.models.iter().map(|(name, _)| name));
        f.debug_struct("Server")
            .field("models", &models)
            .field("address", &self.address)
            .finish_non_exhaustive()
    }
}
