//! Gives a party arbitrary bytes inside the TLS connection of a peer that it trusts, on the loopback interface.

#![no_main]

use commons::fingerprint::Fingerprint;
use multiparty::Message;
use pozzolan::prelude::*;
use pozzolan_fuzz::{accepted, scratch_folder, seeds};
use pozzolan_tests::files::HEADER_BYTES;
use rustls::pki_types::PrivatePkcs8KeyDer;
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use std::io::{self, Write};
use std::net::{Shutdown, TcpListener};
use std::sync::{Arc, LazyLock};

const LIMIT: u64 = 1 << 12;
const ABORT_BIT: u64 = 1 << 63;

/// A peer that has a true identity, and writes its frames by hand.
struct Peer {
    certificate: Certificate,
    listener: TcpListener,
    config: Arc<ServerConfig>,
}

impl Peer {
    fn new() -> Self {
        let identity = Identity::generate("peer").unwrap();
        let path = scratch_folder().join("identity");
        identity.save_secret(&path).unwrap();

        // The file has the name, the certificate and the key, each after its length and padded to whole words.
        let file = std::fs::read(path).unwrap();
        let mut rest = &file[HEADER_BYTES..];
        let [_, certificate, key] = [(); 3].map(|()| {
            let (length, field) = rest.split_first_chunk().unwrap();
            let length = u64::from_le_bytes(*length) as usize;
            rest = &field[length.next_multiple_of(8)..];
            field[..length].to_vec()
        });
        let config = ServerConfig::builder()
            .with_no_client_auth()
            .with_single_cert(vec![certificate.into()], PrivatePkcs8KeyDer::from(key).into());
        Self {
            certificate: identity.certificate(),
            listener: TcpListener::bind("127.0.0.1:0").unwrap(),
            config: config.unwrap().into(),
        }
    }

    /// Answers one call with some bytes, and waits for the caller to hang up.
    fn say(&self, bytes: &[u8]) -> io::Result<u64> {
        let (socket, _) = self.listener.accept()?;
        socket.set_nodelay(true)?;
        let tls = ServerConnection::new(self.config.clone()).unwrap();
        let mut stream = StreamOwned::new(tls, socket);
        stream.write_all(bytes)?;
        stream.flush()?;
        stream.sock.shutdown(Shutdown::Write)?;
        io::copy(&mut stream.sock, &mut io::sink())
    }
}

/// Meets the peer, and returns how many messages arrive before the link fails.
fn hear(bytes: &[u8]) -> usize {
    static PEER: LazyLock<Peer> = LazyLock::new(Peer::new);
    static PARTY: LazyLock<Identity> = LazyLock::new(|| Identity::generate("party").unwrap());
    let address = PEER.listener.local_addr().unwrap();
    let meeting = Meeting::new(&PARTY).connect(&PEER.certificate, address);
    std::thread::scope(|scope| {
        scope.spawn(|| PEER.say(bytes));
        let Some(mut links) = accepted(meeting.open(Fingerprint::default())) else { return 0 };
        let mut count = 0;
        let failure = loop {
            match links.receive::<Message>("peer", LIMIT) {
                Ok(_) => count += 1,
                Err(failure) => break failure,
            }
        };
        assert!(!failure.to_string().contains(char::is_control), "it could steer a terminal");
        assert!(links.receive::<Message>("peer", LIMIT).is_err(), "a failed link went on");
        count
    })
}

fn frame(value: &impl Save) -> Vec<u8> {
    let mut file = Vec::new();
    value.write_to(&mut file).unwrap();
    [&(file.len() as u64).to_le_bytes(), &file[..]].concat()
}

fn plant() {
    let agreement = frame(&Message::from_le_bytes(&Fingerprint::default().to_bytes()));
    let message = frame(&Message(vec![1, 2, 3]));
    let other_kind = frame(&Identity::generate("other").unwrap().certificate());
    let abort = [&(ABORT_BIT | 6).to_le_bytes()[..], b"enough"].concat();
    let talk = [&agreement[..], &message, &message, &abort].concat();
    assert_eq!(hear(&talk), 2, "the peer does not follow the protocol");
    seeds::plant("frames", [talk, abort, [agreement, message, other_kind].concat()]);
}

libfuzzer_sys::fuzz_target!(init: plant(), |bytes: &[u8]| {
    hear(bytes);
});
