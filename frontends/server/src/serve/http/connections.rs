//! Accepting connections, and ending those that are slow or silent.

use super::routes::router;
use crate::serve::state::State;
use axum::Router;
use axum::http::HeaderValue;
use axum::http::header::CONNECTION;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};
use tokio_io_timeout::TimeoutStream;
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;

/// The most bytes that a connection buffers each way, which also bounds a request's head.
const BUFFER_BYTES: usize = 64 << 10;
/// How long a closing connection discards what its client still sends. Closing a socket with unread bytes resets it, and the
/// client would lose the refusal that explains why.
const LINGER: Duration = Duration::from_secs(2);
/// How long a new connection may be silent while others wait for its place.
const GRACE: Duration = Duration::from_secs(1);
/// How long to wait when the system refuses a connection, as it does with no file descriptors left.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

/// What all connections share.
pub(in crate::serve) struct Connections {
    router: Router,
    tls: Option<TlsAcceptor>,
    silence: Duration,
    /// A permit for each connection that may still be opened.
    room: Arc<Semaphore>,
    most: u32,
    closing: CancellationToken,
}

impl Connections {
    pub(in crate::serve) fn new(state: Arc<State>, tls: Option<TlsAcceptor>, most: usize) -> Self {
        Self {
            silence: state.patience.silence,
            router: router(state),
            tls,
            room: Arc::new(Semaphore::new(most)),
            most: most as u32,
            closing: CancellationToken::new(),
        }
    }

    /// Serves each connection on a task of its own, until the future is dropped. Past the limit, callers wait in the
    /// system's backlog.
    pub(in crate::serve) async fn accept(self: Arc<Self>, listener: TcpListener) {
        while let Ok(permit) = self.room.clone().acquire_owned().await {
            match listener.accept().await {
                Ok((stream, peer)) => {
                    let connections = self.clone();
                    tokio::spawn(async move {
                        let has_asked = AtomicBool::new(false);
                        tokio::select! {
                            () = connections.serve(stream, peer, &has_asked) => {}
                            () = connections.crowd_out(&has_asked) => {}
                        }
                        drop(permit);
                    });
                }
                Err(cause) => {
                    tracing::warn!(%cause, "cannot accept a connection");
                    sleep(ACCEPT_PAUSE).await;
                }
            }
        }
    }

    /// Lets each connection finish its request, and returns once all have closed.
    pub(in crate::serve) async fn close(&self) {
        self.closing.cancel();
        let _all = self.room.acquire_many(self.most).await;
    }

    /// Returns once a connection that has sent no request is in the way of other callers.
    async fn crowd_out(&self, has_asked: &AtomicBool) {
        while !has_asked.load(Ordering::Relaxed) {
            sleep(GRACE).await;
            if self.room.available_permits() == 0 && !has_asked.load(Ordering::Relaxed) {
                return;
            }
        }
        std::future::pending().await
    }

    async fn serve(&self, mut socket: TcpStream, peer: SocketAddr, has_asked: &AtomicBool) {
        let _only_slower = socket.set_nodelay(true);
        let mut stream = TimeoutStream::new(&mut socket);
        stream.set_write_timeout(Some(self.silence));
        let stream = pin!(stream);
        let may_have_unread_bytes = match &self.tls {
            None => self.converse(stream, peer, has_asked).await,
            Some(tls) => match timeout(self.silence, tls.accept(stream)).await {
                Ok(Ok(stream)) => self.converse(stream, peer, has_asked).await,
                Ok(Err(cause)) => {
                    tracing::info!(%cause, peer = %peer.ip(), "a TLS handshake failed");
                    false
                }
                Err(_) => false,
            },
        };
        if may_have_unread_bytes && socket.shutdown().await.is_ok() {
            let _either_way =
                timeout(LINGER, tokio::io::copy(&mut socket, &mut tokio::io::sink())).await;
        }
    }

    /// Answers a connection's requests. Returns whether it ended with a response, and not by a timeout or a fault.
    async fn converse(
        &self,
        stream: impl AsyncRead + AsyncWrite + Unpin,
        peer: SocketAddr,
        has_asked: &AtomicBool,
    ) -> bool {
        let router = TowerToHyperService::new(self.router.clone());
        let service = service_fn(|mut request: hyper::Request<hyper::body::Incoming>| {
            has_asked.store(true, Ordering::Relaxed);
            request.extensions_mut().insert(peer);
            let response = router.call(request);
            let room = self.room.clone();
            async move {
                response.await.map(|mut response| {
                    // While callers may wait for a connection, nobody keeps one.
                    if room.available_permits() == 0 {
                        response
                            .headers_mut()
                            .insert(CONNECTION, HeaderValue::from_static("close"));
                    }
                    response
                })
            }
        });
        let mut builder = http1::Builder::new();
        // This timeout also ends a connection that is idle between requests.
        builder
            .timer(TokioTimer::new())
            .header_read_timeout(self.silence)
            .max_buf_size(BUFFER_BYTES);
        let mut connection = pin!(builder.serve_connection(TokioIo::new(stream), service));
        if let Some(ending) = self.closing.run_until_cancelled(connection.as_mut()).await {
            return ending.is_ok();
        }
        connection.as_mut().graceful_shutdown();
        let _either_way = connection.await;
        false
    }
}
