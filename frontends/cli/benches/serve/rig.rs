//! The model and its table, the server's process, and a bare HTTP client that adds nothing to what is timed.

use pozzolan::prelude::*;
use server::{Quota, Tokens};
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};
use std::time::Duration;
use tempfile::TempDir;

pub(crate) type Outcome<T = ()> = Result<T, Box<dyn std::error::Error + Send + Sync>>;

const POZZOLAN: &str = env!("CARGO_BIN_EXE_pozzolan");
const DATA: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/data");
pub(crate) const CLIENTS: usize = 64;
pub(crate) const WIDTH: usize = 30;

pub(crate) struct Rig {
    folder: TempDir,
    pub plan: ModelServerPlan,
    /// The table's rows, one after another.
    pub rows: Vec<f64>,
    expected: Vec<Vec<Prediction>>,
    /// A token for each client.
    pub tokens: Vec<String>,
}

/// A server's process, with a store of its own.
pub(crate) struct Served {
    process: Child,
    pub address: String,
    _store: TempDir,
}

/// A client whose evaluation key the server has, with a query that is ready.
pub(crate) struct Asker {
    pub key: ProgramClientKey,
    pub query: Vec<u8>,
    head: String,
}

pub(crate) struct Connection(BufReader<TcpStream>);

pub(crate) struct Response {
    pub status: u16,
    pub body: Vec<u8>,
}

impl Rig {
    pub(crate) fn new() -> Outcome<Self> {
        let folder = tempfile::tempdir()?;
        let onnx = format!("{DATA}/breast_cancer_logistic.onnx");
        let table = format!("{DATA}/breast_cancer.csv");
        let compile =
            ["compile", &onnx, "--calibrate", &table, "--ignore", "benign", "--output", "cancer"];
        Command::new(POZZOLAN).current_dir(&folder).args(compile).output()?;
        let text = fs::read_to_string(table)?;
        let cells = text.lines().skip(1).flat_map(|line| line.split(',').take(WIDTH));
        let rows = cells.map(str::parse).collect::<Result<Vec<f64>, _>>()?;
        let quota = Quota { rows: u64::MAX, keys: 8 };
        let token = |client| {
            Tokens::add_to_file(folder.path().join("tokens"), &format!("client-{client}"), quota)
        };
        Ok(Self {
            plan: ModelServerPlan::load(folder.path().join("cancer/server.plan"))?,
            expected: Model::load(onnx)?.predict(&rows)?,
            rows,
            tokens: (0..CLIENTS).map(token).collect::<Result<_, _>>()?,
            folder,
        })
    }

    /// Starts a server that checks tokens, counts rows and writes its log to a file.
    pub(crate) fn serve(&self, options: &[&str]) -> Outcome<Served> {
        let store = tempfile::tempdir()?;
        let log = store.path().join("log");
        let mut command = Command::new(POZZOLAN);
        command
            .current_dir(&self.folder)
            .args(["serve", "cancer", "--listen", "0", "--tokens", "tokens"]);
        command.arg("--store").arg(store.path()).args(options);
        let mut process = command.stdin(Stdio::null()).stderr(File::create(&log)?).spawn()?;
        while process.try_wait()?.is_none() {
            if let Some((line, _)) = fs::read_to_string(&log)?.split_once('\n')
                && let Some(address) = line.strip_prefix("listening on http://")
            {
                return Ok(Served { process, address: address.into(), _store: store });
            }
            std::thread::sleep(Duration::from_millis(10));
        }
        Err(fs::read_to_string(log)?.into())
    }

    /// Refuses predictions that are not the clear model's, for the table's rows from `first` on.
    pub(crate) fn check(&self, found: &[Vec<Prediction>], first: usize, count: usize) -> Outcome {
        let error = self.plan.client().error();
        let is_right = |pair: (&Prediction, &Prediction)| match pair {
            (Prediction::Real(found), Prediction::Real(expected)) => {
                (found - expected).abs() <= error
            }
            (found, expected) => found == expected,
        };
        let [found, expected] = [found, &self.expected[first..][..count]].map(<[_]>::concat);
        if found.len() == expected.len() && found.iter().zip(&expected).all(is_right) {
            return Ok(());
        }
        Err("an answer is wrong".into())
    }

    /// Decrypts and checks the reply to an asker's query. It spends none of the key's budget.
    pub(crate) fn check_reply(&self, asker: &Asker, reply: &[u8]) -> Outcome {
        let reply = EncryptedRows::read_from(reply)?;
        self.check(&self.plan.client().decrypt_private(&asker.key, &reply)?, 0, reply.row_count())
    }

    /// Makes a client's keys, uploads the evaluation key, and encrypts the table's first rows.
    pub(crate) fn asker(&self, server: &Served, client: usize, rows: usize) -> Outcome<Asker> {
        let key = ProgramClientKey::generate(self.plan.plan())?;
        let mut evaluation_key = Vec::new();
        key.evaluation_key()?.write_to(&mut evaluation_key)?;
        let mut query = Vec::new();
        self.plan.client().encrypt(&key, &self.rows[..rows * WIDTH])?.write_to(&mut query)?;
        let path = format!("/v1/models/cancer/keys/{:032x}", fastrand::u128(..));
        let headers = format!(
            "HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {}\r\n",
            self.tokens[client]
        );
        let head = format!("PUT {path} {headers}Content-Length: {}\r\n", evaluation_key.len());
        match server.connect()?.send(&head, &evaluation_key)?.status {
            201 => Ok(Asker {
                head: format!("POST {path}/jobs {headers}Content-Length: {}\r\n", query.len()),
                key,
                query,
            }),
            status => Err(format!("an upload got the status {status}").into()),
        }
    }
}

impl Served {
    pub(crate) fn connect(&self) -> Outcome<Connection> {
        let stream = TcpStream::connect(&self.address)?;
        stream.set_nodelay(true)?;
        Ok(Connection(BufReader::new(stream)))
    }

    /// Returns the bytes that the process holds now, and the most that it has held.
    pub(crate) fn memory(&self) -> Outcome<[f64; 2]> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.process.id()))?;
        let figure = |name| -> Option<f64> {
            status
                .lines()
                .find_map(|line| line.strip_prefix(name))?
                .split_whitespace()
                .next()?
                .parse()
                .ok()
        };
        let (now, peak) = figure("VmRSS:").zip(figure("VmHWM:")).ok_or("the server has stopped")?;
        Ok([now, peak].map(|kibibytes| kibibytes * 1024.0))
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        let _unless_it_has_ended = self.process.kill().and_then(|()| self.process.wait());
    }
}

impl Connection {
    pub(crate) fn ask(&mut self, asker: &Asker) -> Outcome<Response> {
        self.send(&asker.head, &asker.query)
    }

    /// Sends a query only if the server admits it. After a refusal the connection is spent.
    pub(crate) fn offer(&mut self, asker: &Asker) -> Outcome<Response> {
        let consent = self.send(&format!("{}Expect: 100-continue\r\n", asker.head), &[])?;
        if consent.status != 100 {
            return Ok(consent);
        }
        self.0.get_mut().write_all(&asker.query)?;
        self.receive()
    }

    fn send(&mut self, head: &str, body: &[u8]) -> Outcome<Response> {
        self.0.get_mut().write_all(format!("{head}\r\n").as_bytes())?;
        self.0.get_mut().write_all(body)?;
        self.receive()
    }

    fn receive(&mut self) -> Outcome<Response> {
        let mut lines = (&mut self.0).lines();
        let status = lines.next().ok_or("the connection has closed")??[9..12].parse()?;
        let mut length = 0;
        for line in lines.map_while(|line| line.ok().filter(|line| !line.is_empty())) {
            length = line.strip_prefix("content-length: ").map_or(Ok(length), str::parse)?;
        }
        let mut body = vec![0; length];
        self.0.read_exact(&mut body)?;
        Ok(Response { status, body })
    }
}

/// Returns the time, in milliseconds, that this share of some times are within.
pub(crate) fn quantile(times: &mut [Duration], share: f64) -> f64 {
    times.sort_unstable();
    times[((times.len() - 1) as f64 * share) as usize].as_secs_f64() * 1e3
}

/// Runs some work on so many threads, and returns all that they return.
pub(crate) fn on_threads<T: Send>(
    count: usize,
    work: impl Fn(usize) -> Outcome<Vec<T>> + Sync,
) -> Outcome<Vec<T>> {
    std::thread::scope(|scope| {
        let work = &work;
        let threads = Vec::from_iter((0..count).map(|index| scope.spawn(move || work(index))));
        let mut all = Vec::new();
        for thread in threads {
            all.extend(thread.join().map_err(|_| "a thread has panicked")??);
        }
        Ok(all)
    })
}
