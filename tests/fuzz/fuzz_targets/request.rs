//! Sends arbitrary requests to a server that this process starts on the loopback interface.
//!
//! An input is a few requests of one client. In a head, `$TOKEN` is its token, and `$JOB` is the path of its last job.

#![no_main]

use pozzolan::prelude::{FileSummary, Loader, ModelServerPlan};
use pozzolan_fuzz::{envelopes, parts, scratch_folder, seeds};
use server::{Quota, RunningServer, Server, Tokens};
use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::LazyLock;
use std::time::Duration;

/// The golden models that are served, each under the name of its folder.
const MODELS: [&str; 3] = ["v2-checked", "v2-measured", "v2-pipelines"];
const AUTHORIZATION: &str = "Authorization: Bearer $TOKEN";

static SERVER: LazyLock<(RunningServer, String)> = LazyLock::new(|| {
    let mut tokens = Tokens::new();
    let token = tokens.add("client", Quota { rows: u64::MAX, keys: 2 }).unwrap();
    let mut server = Server::new().tokens(tokens).threads(1).max_batches(3);
    for name in MODELS {
        let file = golden(name, "server-plan");
        let parameters = FileSummary::read_header(&file[..]).unwrap().parameters.unwrap();
        let loader = Loader::default().parameters(parameters);
        server = server.model(name, loader.read_bytes::<ModelServerPlan>(&file).unwrap());
    }
    let server = server.store(scratch_folder()).listen("127.0.0.1:0".parse().unwrap());
    (server.start().unwrap(), token)
});

fn golden(model: &str, name: &str) -> Vec<u8> {
    seeds::read(&format!("tests/golden/{model}/{name}.pzl"))
}

fn plant() {
    let head = |line: &str| format!("{line} HTTP/1.1\nHost: localhost:80\n{AUTHORIZATION}");
    let mut inputs = Vec::new();
    for model in MODELS {
        let path = format!("/v1/models/{model}/keys/00112233445566778899aabbccddeeff");
        let put = head(&format!("PUT {path}"));
        let post = head(&format!("POST {path}/jobs"));
        let key = golden(model, "evaluation-key");
        let query = golden(model, "query");
        let asked = parts::join(&[(&put, &key), (&post, &query)]);
        assert!(converse(&asked).starts_with("HTTP/1.1 200"), "{model} gives no reply");
        inputs.push(asked);
        inputs.push(parts::join(&[(&put, &key), (&post, &query.repeat(2))]));
        inputs.push(parts::join(&[(&put, &golden(model, "client-key"))]));
        inputs.push(parts::join(&[
            (&format!("{put}\nExpect: 100-continue"), &key),
            (&format!("{post}\nPrefer: respond-async, wait=0"), &query),
            (&format!("{}\nPrefer: wait=0", head("GET $JOB")), b""),
            (&head(&format!("GET {path}")), b""),
            (&head(&format!("DELETE {path}")), b""),
        ]));
    }
    for path in ["/", "/healthz", "/metrics", "/v1/account", "/v1/models/v2%2Dchecked/plan"] {
        let get = head(&format!("GET {path}"));
        inputs.push(parts::join(&[(&format!("{get}\nSec-Fetch-Site: none"), b"")]));
    }
    seeds::plant("request", inputs);
}

/// Sends a request with its true length on a connection of its own, and returns the response.
fn send(head: &str, body: &[u8]) -> String {
    let (server, token) = &*SERVER;
    let mut request = String::new();
    for line in head.replace("$TOKEN", token).split(['\r', '\n']).filter(|line| !line.is_empty()) {
        request += &format!("{line}\r\n");
    }
    request += &format!("Connection: close\r\nContent-Length: {}\r\n\r\n", body.len());

    let mut stream = TcpStream::connect(server.address()).unwrap();
    // A reset frees the port at once, and a run needs more connections than there are ports.
    socket2::SockRef::from(&stream).set_linger(Some(Duration::ZERO)).unwrap();
    let mut response = Vec::new();
    let _unless_refused_early = stream.write_all(&[request.as_bytes(), body].concat());
    let _unless_reset = stream.read_to_end(&mut response);
    response.truncate(1000);
    let response = String::from_utf8_lossy(&response).into_owned();
    assert!(!response.contains(" 500 Internal Server Error\r\n"), "{response}");
    response
}

/// Sends an input's requests, deletes what they have stored, and returns the last response.
fn converse(input: &[u8]) -> String {
    let mut jobs = Vec::<String>::new();
    let mut response = String::new();
    let mut has_key = false;
    for (head, body) in parts::split(input).take(6) {
        let job = jobs.last().map_or("/v1/jobs/none", String::as_str);
        let head = String::from_utf8_lossy(head).replace("$JOB", job);
        // A body of an odd length keeps its wrong checksums. No true file has such a length.
        let is_forged = body.len().is_multiple_of(2);
        response = send(&head, &if is_forged { envelopes::forge(body) } else { body.to_vec() });
        jobs.extend(
            response.lines().find_map(|line| line.strip_prefix("location: ")).map(String::from),
        );
        has_key |= !body.is_empty();
    }
    for path in jobs.iter().map(String::as_str).chain(has_key.then_some("/v1/account/keys")) {
        send(&format!("DELETE {path} HTTP/1.1\n{AUTHORIZATION}"), &[]);
    }
    response
}

libfuzzer_sys::fuzz_target!(init: plant(), |input: &[u8]| {
    converse(input);
});

libfuzzer_sys::fuzz_mutator!(|bytes: &mut [u8], size: usize, max_size: usize, seed: u32| {
    envelopes::mutate(bytes, size, max_size, seed)
});
