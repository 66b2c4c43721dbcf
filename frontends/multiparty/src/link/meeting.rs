//! How parties find each other.

use super::channel::{Channel, HandshakeError, TimeLimits};
use super::error::{LinkError, LinkResult};
use super::identity::{Certificate, Identity, list_names};
use super::links::Links;
use super::reception::{Arrival, Reception};
use super::tls;
use commons::fingerprint::Fingerprint;
use commons::interrupt::Interrupt;
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream, ToSocketAddrs};
use std::sync::OnceLock;
use std::thread::{self, Scope};
use std::time::{Duration, Instant};
use std::{fmt, io};

/// The most parties in a meeting.
pub(crate) const MAX_PARTIES: usize = 64;
/// How often a party looks for a peer that has not come.
const POLL_INTERVAL: Duration = Duration::from_millis(10);
/// How long a party waits before it calls again through a forwarder, which logs each call.
const REDIAL_INTERVAL: Duration = Duration::from_millis(250);
/// How long one attempt to connect, or one handshake, may take.
const MAX_ATTEMPT: Duration = Duration::from_secs(20);

/// Where to listen: a port, which is on the loopback interface, or text that is a port or `HOST:PORT`.
#[derive(Clone, Debug)]
pub struct ListenAddress(String);

impl From<u16> for ListenAddress {
    fn from(port: u16) -> Self {
        Self(port.to_string())
    }
}

impl From<&str> for ListenAddress {
    fn from(address: &str) -> Self {
        Self(address.into())
    }
}

/// A function that is told of each caller that was turned away.
type StrangerCallback = Box<dyn Fn(&LinkError) + Send + Sync>;

/// One party's view of who takes part. Of each two parties that talk, one accepts and the other connects.
///
/// ```no_run
/// use pozzolan::prelude::*;
///
/// // The lab waits for the clinic, and calls the registry. Each of those opens a meeting of its own.
/// let meeting = Meeting::new(&Identity::load("lab.identity")?)
///     .listen("0.0.0.0:7461")?
///     .accept(&Certificate::load("clinic.certificate")?)
///     .connect(&Certificate::load("registry.certificate")?, "registry.example:7461");
///
/// let parameters = RlweParameters::preset("bgv13")?;
/// let links = meeting.open(parameters.fingerprint())?;
/// assert_eq!(links.peers(), ["clinic", "registry"]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Meeting {
    identity: Identity,
    listener: Option<TcpListener>,
    accepted: Vec<Certificate>,
    dialled: Vec<(Certificate, String)>,
    wait: Duration,
    on_stranger: StrangerCallback,
    is_trial: bool,
}

/// What the threads of a meeting share while they wait for the peers.
struct Waiting {
    deadline: Instant,
    /// The first failure of any thread, which ends the waits of the others.
    failure: OnceLock<LinkError>,
    /// The interrupt of the thread that opens the meeting.
    interrupt: Interrupt,
}

impl Waiting {
    /// Returns a thread's result, or records its failure.
    fn note<T>(&self, result: LinkResult<T>) -> Option<T> {
        result.map_err(|error| self.failure.get_or_init(|| error)).ok()
    }
}

fn address_error(address: &str) -> impl Fn(io::Error) -> LinkError {
    move |error| LinkError::Address { address: address.into(), reason: error.to_string() }
}

/// Returns the socket addresses that `address` stands for. A port alone is on the loopback interface.
fn resolve(address: &str) -> LinkResult<Vec<SocketAddr>> {
    match address.parse::<u16>() {
        Ok(port) => Ok(vec![(Ipv4Addr::LOCALHOST, port).into()]),
        Err(_) => Ok(address.to_socket_addrs().map_err(address_error(address))?.collect()),
    }
}

impl Meeting {
    /// Makes a meeting that has no peers yet.
    pub fn new(identity: &Identity) -> Self {
        Self {
            identity: identity.clone(),
            listener: None,
            accepted: Vec::new(),
            dialled: Vec::new(),
            wait: Duration::from_secs(600),
            on_stranger: Box::new(|_| ()),
            is_trial: false,
        }
    }

    /// Makes a meeting for each name, with new identities, all joined over loopback. Open each on a thread of its
    /// own. This is for trials: parties in one process can hide nothing from each other.
    pub fn on_loopback(names: &[&str]) -> Result<Vec<Self>, LinkError> {
        let mut meetings = Vec::<Self>::new();
        for name in names {
            let mut next = Self::new(&Identity::generate(name)?).listen(0)?;
            next.is_trial = true;
            for earlier in &mut meetings {
                earlier.accepted.push(next.identity.certificate());
                let address = earlier.address().expect("every meeting here listens");
                next = next.connect(&earlier.identity.certificate(), address);
            }
            meetings.push(next);
        }
        Ok(meetings)
    }

    /// Starts to listen. Port 0 takes any free one.
    pub fn listen(self, address: impl Into<ListenAddress>) -> Result<Self, LinkError> {
        let ListenAddress(address) = address.into();
        let listener =
            TcpListener::bind(&resolve(&address)?[..]).map_err(address_error(&address))?;
        listener.set_nonblocking(true).map_err(address_error(&address))?;
        Ok(Self { listener: Some(listener), ..self })
    }

    /// Returns the address at which this party listens, if it does.
    pub fn address(&self) -> Option<SocketAddr> {
        self.listener.as_ref()?.local_addr().ok()
    }

    /// Expects a peer to connect.
    #[must_use]
    pub fn accept(mut self, peer: &Certificate) -> Self {
        self.accepted.push(peer.clone());
        self
    }

    /// Adds a peer to call at `HOST:PORT`, or at a port of this machine. Calls are repeated until the peer is there.
    #[must_use]
    pub fn connect(mut self, peer: &Certificate, address: impl ToString) -> Self {
        self.dialled.push((peer.clone(), address.to_string()));
        self
    }

    /// Sets how long to wait for the peers, and then for each message, in place of ten minutes. A message also gets
    /// a second for each MiB. The limit is a year.
    #[must_use]
    pub fn wait(self, wait: Duration) -> Self {
        Self { wait: wait.min(Duration::from_secs(365 * 86_400)), ..self }
    }

    /// Calls `report` for each caller that is turned away because one side does not know the other's certificate. The
    /// meeting keeps waiting after such a caller, and after a caller that does not speak the protocol.
    #[must_use]
    pub fn on_stranger(self, report: impl Fn(&LinkError) + Send + Sync + 'static) -> Self {
        Self { on_stranger: Box::new(report), ..self }
    }

    /// Returns this party's certificate, unless [`on_loopback`](Self::on_loopback) made it up for a trial.
    #[doc(hidden)]
    pub fn lasting_certificate(&self) -> Option<Certificate> {
        (!self.is_trial).then(|| self.identity.certificate())
    }

    /// Returns this party's name.
    pub fn name(&self) -> &str {
        self.identity.name()
    }

    /// Returns the names of the peers.
    pub fn peers(&self) -> Vec<&str> {
        let dialled = self.dialled.iter().map(|(peer, _)| peer);
        self.accepted.iter().chain(dialled).map(Certificate::name).collect()
    }

    /// Waits for every peer, and checks that each gives the same fingerprint for its `plan`.
    pub fn open(self, plan: Fingerprint) -> Result<Links, LinkError> {
        self.check()?;
        let waiting = Waiting {
            deadline: Instant::now() + self.wait,
            failure: OnceLock::new(),
            interrupt: Interrupt::current(),
        };
        let mut channels = Vec::new();
        thread::scope(|scope| {
            let mut calls = Vec::new();
            for (peer, address) in &self.dialled {
                calls.push(scope.spawn(|| waiting.note(self.dial(peer, address, &waiting))));
            }
            waiting.note(self.answer(scope, &mut channels, &waiting));
            for call in calls {
                channels.extend(call.join().expect("dialling does not panic"));
            }
        });
        // The peers that did come are told why the meeting failed.
        let mut links = Links::new(self.name(), channels);
        links.guard(|links| match waiting.failure.into_inner() {
            Some(error) => Err(error),
            None => links.agree(plan),
        })?;
        Ok(links)
    }

    /// Refuses a meeting that is described wrongly.
    fn check(&self) -> LinkResult {
        let mut names = self.peers();
        names.push(self.name());
        names.sort_unstable();
        let reason = match names.windows(2).find(|pair| pair[0] == pair[1]) {
            Some(pair) => format!("two parties are named {}", pair[0]),
            None if names.len() == 1 => "it has no peer".into(),
            None if names.len() > MAX_PARTIES => format!("it has over {MAX_PARTIES} parties"),
            None if self.listener.is_none() && !self.accepted.is_empty() => {
                "a party that accepts a peer must listen".into()
            }
            None => return Ok(()),
        };
        Err(LinkError::Meeting(reason))
    }

    /// Pauses before the next look for some peers, unless it is time to stop.
    fn pause(&self, peers: String, waiting: &Waiting) -> LinkResult {
        if let Some(error) = waiting.failure.get() {
            return Err(error.clone());
        }
        if waiting.interrupt.is_raised() {
            return Err(LinkError::Meeting("it was interrupted".into()));
        }
        if Instant::now() >= waiting.deadline {
            return Err(LinkError::Timeout { peer: peers, wait: self.wait });
        }
        thread::sleep(POLL_INTERVAL);
        Ok(())
    }

    fn limits(&self) -> TimeLimits {
        TimeLimits { handshake: Instant::now() + self.wait.min(MAX_ATTEMPT), wait: self.wait }
    }

    /// Adds a channel for each peer that this party accepts.
    fn answer<'scope, 'env>(
        &'env self,
        scope: &'scope Scope<'scope, 'env>,
        channels: &mut Vec<Channel>,
        waiting: &Waiting,
    ) -> LinkResult {
        let Some(listener) = &self.listener else { return Ok(()) };
        let mut reception = Reception::new(scope, listener, &self.identity, &self.accepted);
        let mut missing = self.accepted.clone();
        let mut last_stranger = None;
        while !missing.is_empty() {
            match reception.next_arrival() {
                Some(Arrival::Peer(channel)) => {
                    // A peer that calls twice keeps its first connection.
                    let position = missing.iter().position(|peer| peer.name() == channel.peer);
                    if let Some(position) = position {
                        missing.remove(position);
                        channels.push(*channel);
                    }
                }
                Some(Arrival::Stranger(error)) => {
                    (self.on_stranger)(&error);
                    last_stranger = Some(Box::new(error));
                }
                None => {
                    reception.admit(self.limits())?;
                    match (self.pause(list_names(&missing), waiting), &last_stranger) {
                        (Err(LinkError::Timeout { peer, wait }), Some(cause)) => {
                            let cause = Box::clone(cause);
                            return Err(LinkError::TurnedAway { peer, wait, cause });
                        }
                        (paused, _) => paused?,
                    }
                }
            }
        }
        Ok(())
    }

    /// Calls a peer until it answers.
    fn dial(&self, peer: &Certificate, address: &str, waiting: &Waiting) -> LinkResult<Channel> {
        let candidates = resolve(address)?;
        let peers = std::slice::from_ref(peer);
        let timeout = self.wait.clamp(POLL_INTERVAL, MAX_ATTEMPT);
        loop {
            for &candidate in &candidates {
                let Ok(stream) = TcpStream::connect_timeout(&candidate, timeout) else { continue };
                // While nobody listens on a port of this machine, a socket can be given that port and reach itself.
                if stream.local_addr().ok() == Some(candidate) {
                    continue;
                }
                let tls = tls::client(&self.identity, peers, candidate).map_err(LinkError::own)?;
                // A peer that listens may be busy until it opens its own meeting.
                let handshake = waiting.deadline.max(self.limits().handshake);
                let limits = TimeLimits { handshake, wait: self.wait };
                match Channel::open(stream, candidate, tls, peers, limits) {
                    Ok(channel) => return Ok(channel),
                    Err(HandshakeError::HungUp) => thread::sleep(REDIAL_INTERVAL),
                    Err(HandshakeError::Certificate(error) | HandshakeError::Failed(error)) => {
                        return Err(error);
                    }
                }
            }
            self.pause(format!("{} at {address}", peer.name()), waiting)?;
        }
    }
}

impl fmt::Debug for Meeting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Meeting")
            .field("name", &self.name())
            .field("address", &self.address())
            .field("peers", &self.peers())
            .finish_non_exhaustive()
    }
}
