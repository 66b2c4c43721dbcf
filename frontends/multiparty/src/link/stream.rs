//! The bytes inside a TLS connection, on which every read and write has a deadline.

use rustls::Connection;
use socket2::{SockRef, TcpKeepalive};
use std::io::{self, ErrorKind, IoSlice, Read, Write};
use std::net::TcpStream;
use std::time::{Duration, Instant};

/// Probes keep a NAT or a firewall from forgetting an idle link, and show when a peer's machine has gone.
const KEEPALIVE: TcpKeepalive =
    TcpKeepalive::new().with_time(Duration::from_secs(60)).with_interval(Duration::from_secs(20));

/// The longest that a socket blocks before it looks whether its thread was interrupted.
const INTERRUPT_CHECK: Duration = Duration::from_millis(200);
/// What a socket's own timeout is reported as. Unix reports it as if the socket did not block.
const TIMEOUT: ErrorKind = if cfg!(unix) { ErrorKind::WouldBlock } else { ErrorKind::TimedOut };

/// The bytes that have passed through a socket, those of TLS included.
#[derive(Clone, Copy, Default)]
pub(super) struct Traffic {
    pub sent: u64,
    pub received: u64,
}

/// A blocking socket that keeps a deadline and counts its bytes.
pub(super) struct Socket {
    pub tcp: TcpStream,
    pub deadline: Instant,
    pub traffic: Traffic,
}

impl Socket {
    pub(super) fn new(tcp: TcpStream, deadline: Instant) -> io::Result<Self> {
        tcp.set_nonblocking(false)?;
        tcp.set_nodelay(true)?;
        SockRef::from(&tcp).set_tcp_keepalive(&KEEPALIVE)?;
        Ok(Self { tcp, deadline, traffic: Traffic::default() })
    }

    /// Repeats a read or a write, each time with a short wait, until it succeeds, the deadline passes or the thread is
    /// interrupted.
    fn persist(
        &mut self,
        mut attempt: impl FnMut(&mut TcpStream, Duration) -> io::Result<usize>,
    ) -> io::Result<usize> {
        while !commons::interrupt::is_raised() {
            let wait = self.deadline.saturating_duration_since(Instant::now()).min(INTERRUPT_CHECK);
            if wait.is_zero() {
                return Err(ErrorKind::TimedOut.into());
            }
            match attempt(&mut self.tcp, wait) {
                Err(error) if error.kind() == TIMEOUT => {}
                outcome => return outcome,
            }
        }
        Err(io::Error::other("it was interrupted"))
    }
}

impl Read for Socket {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        let count = self
            .persist(|tcp, wait| tcp.set_read_timeout(Some(wait)).and_then(|()| tcp.read(bytes)))?;
        self.traffic.received += count as u64;
        Ok(count)
    }
}

impl Write for Socket {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.write_vectored(&[IoSlice::new(bytes)])
    }

    fn write_vectored(&mut self, pieces: &[IoSlice]) -> io::Result<usize> {
        let count = self.persist(|tcp, wait| {
            tcp.set_write_timeout(Some(wait)).and_then(|()| tcp.write_vectored(pieces))
        })?;
        self.traffic.sent += count as u64;
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// A TLS connection over a [`Socket`].
pub(super) struct Stream {
    pub tls: Connection,
    pub socket: Socket,
    /// The first failure. It is kept here because a file's reader or writer would lose its cause.
    pub failure: Option<io::Error>,
}

impl Stream {
    /// Keeps `error` if it is the first failure, and returns an error of the first failure's kind.
    fn record_failure(&mut self, error: io::Error) -> io::Error {
        match error.kind() {
            ErrorKind::Interrupted => error,
            _ => self.failure.get_or_insert(error).kind().into(),
        }
    }

    fn read_plaintext(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        loop {
            match self.tls.reader().read(bytes) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                Ok(0) if !bytes.is_empty() => return Err(ErrorKind::UnexpectedEof.into()),
                other => return other,
            }
            self.tls.read_tls(&mut self.socket)?;
            self.tls.process_new_packets().map_err(io::Error::other)?;
        }
    }
}

impl Read for Stream {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        self.read_plaintext(bytes).map_err(|error| self.record_failure(error))
    }
}

impl Write for Stream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.flush()?;
        self.tls.writer().write(bytes).map_err(|error| self.record_failure(error))
    }

    fn flush(&mut self) -> io::Result<()> {
        while self.tls.wants_write() {
            self.tls.write_tls(&mut self.socket).map_err(|error| self.record_failure(error))?;
        }
        Ok(())
    }
}
