//! Gives arbitrary responses to a client, from a false server that this process starts on the loopback interface.
//!
//! An input's first message has the path of the client's URL. Each other is a response, whose head is a status and
//! perhaps a `Retry-After`.

#![no_main]

use pozzolan::prelude::{EncryptedRows, Load, ModelClientPlan, ProgramClientKey};
use pozzolan_fuzz::{accepted, envelopes, parts, seeds};
use server::{AskError, AskOptions, Client, Event};
use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{LazyLock, Mutex};
use std::time::Duration;

/// The responses that the false server has yet to give.
static SCRIPT: Mutex<VecDeque<Vec<u8>>> = Mutex::new(VecDeque::new());

static ADDRESS: LazyLock<SocketAddr> = LazyLock::new(|| {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            std::thread::spawn(move || answer(&stream));
        }
    });
    address
});

static QUERY: LazyLock<(ProgramClientKey, EncryptedRows)> = LazyLock::new(|| {
    let plan = ModelClientPlan::load(seeds::in_repository(PLAN)).unwrap();
    let key = ProgramClientKey::generate(plan.plan()).unwrap();
    let row = Vec::from_iter(plan.ranges().iter().map(|range| *range.start()));
    let query = plan.encrypt(&key, &row).unwrap();
    (key, query)
});

/// A plan with secure parameters, since a client takes no other.
const PLAN: &str = "tests/golden/v1-command/client.plan";

fn plant() {
    let catalogue = br#"{"models":[{"name":"m","plan":"","rows_per_batch":4,"max_batches":1,
        "seconds_per_batch":0.1,"evaluation_key_bytes":1,"query_bytes_per_batch":1,"reply_bytes_per_batch":1}]}"#;
    let account = br#"{"name":"a","rows":{"used":1,"limit":9},"keys":{"used":0,"limit":null}}"#;
    let job = br#"{"job":"a1","state":"running","progress":0.5}"#;
    let problem = |kind| {
        format!(
            r#"{{"type":"/v1/problems/{kind}","title":"a","status":404,"detail":"b","remedy":"c"}}"#
        )
    };
    let [busy, lost, elsewhere] = ["busy", "job-lost", "not-found"].map(problem);
    let plan = seeds::read(PLAN);
    let reply = seeds::read("tests/golden/v1/EncryptedRows-reply.pzl");
    let start: [(&str, &[u8]); 5] = [
        ("v1/models/m", b""),
        ("200", catalogue),
        ("200", &plan),
        ("200", account),
        ("200", b"{}"),
    ];
    let ending = |last: &[(&str, &[u8])]| parts::join(&[&start, last].concat());
    let inputs = [
        ending(&[("202", job), ("200", &reply)]),
        ending(&[("410", lost.as_bytes()), ("503 5", busy.as_bytes())]),
        parts::join(&[("fhe/my%20model", b""), ("404", elsewhere.as_bytes()), ("200", catalogue)]),
        parts::join(&[("v1/models/", b""), ("429 Fri, 01 Jan 2100 00:00:00 GMT", b"")]),
    ];
    assert!(ask(&inputs[0]).is_some(), "the client refuses the golden plan");
    seeds::plant("response", inputs);
}

/// Returns a response that is well framed, since HTTP itself is another crate's to parse.
fn frame(head: &[u8], body: &[u8]) -> Vec<u8> {
    let head = String::from_utf8_lossy(head).replace(char::is_control, "");
    let (status, delay) = head.split_once(' ').unwrap_or((&head, ""));
    let status = status.parse().unwrap_or(200).clamp(200, 599);
    let body = if matches!(status, 204 | 304) { Vec::new() } else { envelopes::forge(body) };
    let length = body.len();
    let head =
        format!("HTTP/1.1 {status} \r\nretry-after: {delay}\r\ncontent-length: {length}\r\n\r\n");
    [head.into_bytes(), body].concat()
}

/// Answers each request of a connection with the script's next response.
fn answer(mut stream: &TcpStream) -> io::Result<()> {
    // A reset frees the port at once, and a run needs more connections than there are ports.
    socket2::SockRef::from(stream).set_linger(Some(Duration::ZERO))?;
    let mut reader = BufReader::new(stream);
    let mut length = 0;
    loop {
        let mut line = Vec::new();
        if reader.read_until(b'\n', &mut line)? == 0 {
            return Ok(());
        }
        if let Some(digits) = line.strip_prefix(b"content-length: ") {
            length = String::from_utf8_lossy(digits).trim().parse().unwrap();
        }
        if line == b"\r\n" {
            io::copy(&mut reader.by_ref().take(std::mem::take(&mut length)), &mut io::sink())?;
            let response = SCRIPT.lock().unwrap().pop_front();
            stream.write_all(&response.unwrap_or_else(|| frame(b"400", b"")))?;
        }
    }
}

/// Connects, and asks about one batch. Returns nothing if the client gets no plan.
fn ask(input: &[u8]) -> Option<()> {
    let mut messages = parts::split(input).take(12);
    let path = String::from_utf8_lossy(messages.next()?.0);
    *SCRIPT.lock().unwrap() = messages.map(|(head, body)| frame(head, body)).collect();
    // The slash ends the host, so no input can name another server.
    let client = Client::new(&format!("http://{}/{path}", *ADDRESS)).wait(Duration::ZERO);
    let remote = accepted(client.connect())?;
    accepted(remote.check_quota(5));

    // A client pauses between its requests for a job, so it is stopped after the first pause.
    let reports = AtomicUsize::new(0);
    let cancel = AtomicBool::new(false);
    let report = |event: Event| {
        if matches!(event, Event::Queued { .. } | Event::Evaluated { .. }) {
            reports.fetch_add(1, Ordering::Relaxed);
        }
        cancel.store(reports.load(Ordering::Relaxed) > 1, Ordering::Relaxed);
    };
    let options = AskOptions::new().progress(&report).cancel(&cancel);
    let (key, query) = &*QUERY;
    accepted(remote.evaluate::<AskError>(key, [Ok(query.clone())], options, |_| Ok(())));
    Some(())
}

libfuzzer_sys::fuzz_target!(init: plant(), |input: &[u8]| {
    ask(input);
});

libfuzzer_sys::fuzz_mutator!(|bytes: &mut [u8], size: usize, max_size: usize, seed: u32| {
    // Half of an input is JSON, which mutations of fields would leave alone.
    match seed % 2 {
        0 => envelopes::mutate(bytes, size, max_size, seed),
        _ => libfuzzer_sys::fuzzer_mutate(bytes, size, max_size),
    }
});
