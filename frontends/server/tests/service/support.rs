//! Small models, a client's files, and HTTP by hand.

use pozzolan::prelude::*;
use pozzolan_server::{RunningServer, Server};
use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

pub(crate) const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");
pub(crate) const KEY: &str = "/v1/models/m/keys/00112233445566778899aabbccddeeff";
pub(crate) const OTHER_KEY: &str = "/v1/models/m/keys/ffeeddccbbaa99887766554433221100";

pub(crate) fn model(path: &str) -> Model {
    Model::load(Path::new(ROOT).join(path)).unwrap()
}

pub(crate) static CANCER: LazyLock<Model> =
    LazyLock::new(|| model("examples/data/breast_cancer_logistic.onnx"));

/// The breast cancer model, with 4 rows in a batch.
pub(crate) static QUICK: LazyLock<ModelServerPlan> = LazyLock::new(|| {
    ModelCompiler::new(&CANCER).ranges(&vec![0.0..=10.0; 30]).rows(4).compile().unwrap()
});

/// Two ReLUs, whose batches take long enough to be caught running.
pub(crate) static SLOW: LazyLock<ModelServerPlan> = LazyLock::new(|| {
    let model = model("frontends/cli/tests/command/two_relus.onnx");
    ModelCompiler::new(&model).ranges(&vec![-1.0..=1.0; 2]).rows(1).error(0.01).compile().unwrap()
});

/// Rows for the quick plan, each unlike the others.
pub(crate) fn rows(count: usize) -> Vec<f64> {
    (0..30 * count).map(|index| f64::from(index as u32).sin().powi(8)).collect()
}

#[track_caller]
pub(crate) fn assert_right(found: &[Vec<Prediction>], rows: &[f64]) {
    let expected = CANCER.predict(rows).unwrap();
    assert_eq!(found.len(), expected.len());
    for pair in found.concat().into_iter().zip(expected.concat()) {
        match pair {
            (Prediction::Real(found), Prediction::Real(expected)) => {
                assert!((found - expected).abs() <= 1e-4)
            }
            (found, expected) => assert_eq!(found, expected),
        }
    }
}

/// The settings of a server on a free port, whose model is named `m`.
pub(crate) fn settings(plan: &ModelServerPlan, store: impl AsRef<Path>) -> Server {
    Server::new().model("m", plan.clone()).store(store).listen("127.0.0.1:0".parse().unwrap())
}

pub(crate) fn bytes(value: &impl Save) -> Vec<u8> {
    let mut bytes = Vec::new();
    value.write_to(&mut bytes).unwrap();
    bytes
}

/// A client that works with files, as `keygen`, `encrypt` and `decrypt` do.
pub(crate) struct Owner {
    pub plan: ModelClientPlan,
    pub key: ProgramClientKey,
    folder: tempfile::TempDir,
}

impl Owner {
    pub(crate) fn new(plan: &ModelServerPlan) -> Self {
        let key = ProgramClientKey::generate(plan.plan()).unwrap();
        Self { plan: plan.client().clone(), key, folder: tempfile::tempdir().unwrap() }
    }

    /// Makes keys, and uploads the evaluation key as [`KEY`].
    pub(crate) fn known_to(server: &RunningServer, plan: &ModelServerPlan, headers: &str) -> Self {
        let owner = Self::new(plan);
        assert_eq!(
            send(server, &format!("PUT {KEY}"), headers, &owner.evaluation_key()).status,
            201
        );
        owner
    }

    pub(crate) fn evaluation_key(&self) -> Vec<u8> {
        bytes(&self.key.evaluation_key().unwrap())
    }

    pub(crate) fn query(&self, rows: &[f64]) -> Vec<u8> {
        let batches = rows.chunks(self.plan.rows() * self.plan.inputs().len());
        self.file(batches.map(|rows| self.plan.encrypt(&self.key, rows).unwrap()))
    }

    /// A query for the slow plan, with so many batches.
    pub(crate) fn long_query(&self, batches: usize) -> Vec<u8> {
        self.file(std::iter::repeat_n(self.plan.encrypt(&self.key, &[0.5, -0.5]).unwrap(), batches))
    }

    fn file(&self, batches: impl Iterator<Item = EncryptedRows>) -> Vec<u8> {
        let path = self.folder.path().join("query");
        EncryptedRows::save_all(&path, batches.map(Ok::<_, FileError>)).unwrap();
        std::fs::read(path).unwrap()
    }

    #[track_caller]
    pub(crate) fn decrypt(&self, reply: &Answer) -> Predictions {
        assert_eq!(reply.status, 200, "{}", reply.text());
        let path = self.folder.path().join("reply");
        std::fs::write(&path, &reply.body).unwrap();
        let batches = Vec::from_iter(EncryptedRows::load_all(path).map(Result::unwrap));
        self.plan.decrypt_all(&self.key, &batches).unwrap()
    }
}

pub(crate) struct Answer {
    pub status: u16,
    pub head: String,
    pub body: Vec<u8>,
}

impl Answer {
    /// Reads a response from a connection that closes after it.
    pub(crate) fn read(mut stream: TcpStream) -> Self {
        let head = read_head(&mut stream);
        let mut body = Vec::new();
        stream.read_to_end(&mut body).unwrap();
        Self { status: head[9..12].parse().unwrap(), head, body }
    }

    pub(crate) fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into()
    }

    pub(crate) fn json(&self) -> serde_json::Value {
        serde_json::from_slice(&self.body).unwrap()
    }

    /// The status and the kind of a problem, which must have all its fields.
    #[track_caller]
    pub(crate) fn problem(&self) -> String {
        assert!(self.head.contains("content-type: application/problem+json"), "{}", self.head);
        let json = self.json();
        assert_eq!(json["status"], self.status);
        assert!(
            ["title", "detail", "remedy"]
                .iter()
                .all(|field| !json[field].as_str().unwrap().is_empty())
        );
        format!(
            "{} {}",
            self.status,
            json["type"].as_str().unwrap().strip_prefix("/v1/problems/").unwrap()
        )
    }

    /// The path of the job that the server has accepted.
    #[track_caller]
    pub(crate) fn job(&self) -> String {
        assert_eq!(self.status, 202, "{}", self.head);
        let path = format!("/v1/jobs/{}", self.json()["job"].as_str().unwrap());
        assert!(self.head.contains(&format!("location: {path}")));
        path
    }
}

pub(crate) fn read_head(stream: &mut TcpStream) -> String {
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") {
        let mut byte = [0];
        stream.read_exact(&mut byte).unwrap();
        head.push(byte[0]);
    }
    String::from_utf8(head).unwrap()
}

pub(crate) fn connect(address: SocketAddr) -> TcpStream {
    let stream = TcpStream::connect(address).unwrap();
    stream.set_read_timeout(Some(Duration::from_secs(120))).unwrap();
    stream
}

/// Sends the head of a request. `headers` has a line for each.
pub(crate) fn begin(server: &RunningServer, line: &str, headers: &str, length: usize) -> TcpStream {
    let mut stream = connect(server.address());
    let mut head = format!("{line} HTTP/1.1\r\nConnection: close\r\n");
    if !headers.contains("Host:") {
        head += "Host: localhost\r\n";
    }
    if !headers.contains("Transfer-Encoding:") {
        head += &format!("Content-Length: {length}\r\n");
    }
    headers.lines().for_each(|header| head += &format!("{header}\r\n"));
    stream.write_all(format!("{head}\r\n").as_bytes()).unwrap();
    stream
}

pub(crate) fn send(server: &RunningServer, line: &str, headers: &str, body: &[u8]) -> Answer {
    let mut stream = begin(server, line, headers, body.len());
    stream.write_all(body).unwrap();
    Answer::read(stream)
}

pub(crate) fn get(server: &RunningServer, path: &str) -> Answer {
    send(server, &format!("GET {path}"), "", &[])
}

/// Sends a query under [`KEY`].
pub(crate) fn post(server: &RunningServer, headers: &str, query: &[u8]) -> Answer {
    send(server, &format!("POST {KEY}/jobs"), headers, query)
}

/// The value of one series, or 0 if it has none yet.
pub(crate) fn metric(server: &RunningServer, series: &str) -> f64 {
    let text = get(server, "/metrics").text();
    text.lines()
        .find_map(|line| line.strip_prefix(series)?.strip_prefix(' ')?.parse().ok())
        .unwrap_or(0.0)
}

#[track_caller]
pub(crate) fn eventually(mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(120), "it never came to hold");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// Every file below a folder.
pub(crate) fn files(folder: impl AsRef<Path>) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { files(path) } else { vec![path] }).collect()
}
