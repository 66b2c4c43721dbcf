//! A server that has started: its threads, and how it stops.

use super::budget::Budget;
use super::error::ServeError;
use super::failure::blocking;
use super::http::connections::Connections;
use super::state::State;
use super::store::RETENTION;
use super::tokens::Tokens;
use crate::protocol::model_path;
use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::{Arc, PoisonError};
use std::thread::JoinHandle;
use std::time::Duration;
use tokio::net::{TcpListener, TcpSocket};
use tokio::runtime::{self, Runtime};
use tokio::time::sleep;
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;

/// The most callers that the system keeps waiting for a connection.
const BACKLOG: u32 = 4096;
/// The most threads that wait for the disk.
const DISK_THREADS: usize = 16;
/// How many threads that compute one thread for connections keeps busy.
const THREADS_PER_CONNECTION_THREAD: usize = 4;

/// A server that answers requests on its own threads. Dropping this value stops the server at once, and [`Self::drain`]
/// lets the server finish its work first.
pub struct RunningServer {
    state: Arc<State>,
    address: SocketAddr,
    has_tls: bool,
    memory: u64,
    stop: CancellationToken,
    thread: Option<JoinHandle<()>>,
}

impl RunningServer {
    pub(super) fn start(
        state: State,
        address: SocketAddr,
        tls: Option<TlsAcceptor>,
        budget: Budget,
        threads: usize,
    ) -> Result<Self, ServeError> {
        let system = |error: std::io::Error| ServeError::System(error.to_string());
        let runtime = runtime::Builder::new_multi_thread()
            .worker_threads(threads.div_ceil(THREADS_PER_CONNECTION_THREAD))
            .max_blocking_threads(DISK_THREADS)
            .enable_all()
            .build()
            .map_err(system)?;
        let (listener, address) = match listen(&runtime, address) {
            Ok(bound) => bound,
            Err(source) => {
                // The caller may be a task of another runtime, which must not wait for this one.
                runtime.shutdown_background();
                return Err(ServeError::Listen { address, source });
            }
        };
        let state = Arc::new(state);
        let mut server = Self {
            state: state.clone(),
            address,
            has_tls: tls.is_some(),
            memory: budget.total,
            stop: CancellationToken::new(),
            thread: None,
        };
        let connections = Arc::new(Connections::new(state.clone(), tls, budget.connections));
        let life =
            server.stop.clone().run_until_cancelled_owned(live(state, connections, listener));
        let thread = std::thread::Builder::new().spawn(move || {
            runtime.block_on(life);
        });
        server.thread = Some(thread.map_err(system)?);
        Ok(server)
    }

    /// Returns the address that the server listens on, with the port that the system chose if it was given port 0.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Returns the URL at which this machine reaches the server. With one model, that is also the model's URL.
    pub fn url(&self) -> String {
        let mut address = self.address;
        match address.ip() {
            IpAddr::V4(Ipv4Addr::UNSPECIFIED) => address.set_ip(Ipv4Addr::LOCALHOST.into()),
            IpAddr::V6(Ipv6Addr::UNSPECIFIED) => address.set_ip(Ipv6Addr::LOCALHOST.into()),
            _ => {}
        }
        format!("{}://{address}", if self.has_tls { "https" } else { "http" })
    }

    /// Returns the URL of each model, in the order in which they were added.
    pub fn model_urls(&self) -> Vec<String> {
        self.state.models.iter().map(|model| self.url() + &model_path(model.name())).collect()
    }

    /// Returns the most bytes that the process will take.
    pub fn memory(&self) -> u64 {
        self.memory
    }

    /// Accepts only these tokens from now on. Usage is counted by a token's name, so the counts carry over.
    pub fn set_tokens(&self, tokens: Tokens) {
        *self.state.tokens.write().unwrap_or_else(PoisonError::into_inner) = Some(tokens);
    }

    /// Begins a graceful shutdown, and returns at once. The server then fails its health check, refuses new work, and
    /// stops once it has finished the work that it had accepted.
    pub fn drain(&self) {
        self.state.work.close();
    }

    /// Returns whether the server has stopped after [`Self::drain`].
    pub fn has_ended(&self) -> bool {
        self.thread.as_ref().is_none_or(JoinHandle::is_finished)
    }
}

fn listen(runtime: &Runtime, address: SocketAddr) -> std::io::Result<(TcpListener, SocketAddr)> {
    let _within = runtime.enter();
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    // A restart must not wait for the old connections to expire.
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(address)?;
    let listener = socket.listen(BACKLOG)?;
    let address = listener.local_addr()?;
    Ok((listener, address))
}

/// Serves until a drain has ended. The server listens all through the drain, so that clients can fetch their replies.
async fn live(state: Arc<State>, connections: Arc<Connections>, listener: TcpListener) {
    let accepting = tokio::spawn(connections.clone().accept(listener));
    tokio::spawn(sweep(state.clone()));
    state.work.wait().await;
    accepting.abort();
    connections.close().await;
}

async fn sweep(state: Arc<State>) {
    const PERIOD: Duration = Duration::from_secs(RETENTION.as_secs() / 10);
    loop {
        let store = state.store.clone();
        let _logged = blocking(move || Ok(store.sweep()?)).await;
        sleep(PERIOD).await;
    }
}

impl Drop for RunningServer {
    fn drop(&mut self) {
        self.stop.cancel();
        if let Some(thread) = self.thread.take() {
            let _a_panic_was_reported = thread.join();
        }
    }
}

impl fmt::Debug for RunningServer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RunningServer").field("address", &self.address).finish_non_exhaustive()
    }
}
