//! `serve` and `ask`, as processes.

use crate::desk::{Desk, MODEL, ROOT, TABLE, assert_near};
use rustix::process::{Pid, Signal, kill_process};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

/// A process that is killed when it is dropped.
pub(crate) struct Process(pub Child);

impl Drop for Process {
    fn drop(&mut self) {
        let _unless_it_has_ended = self.0.kill().and_then(|()| self.0.wait());
    }
}

pub(crate) struct Served {
    pub process: Process,
    pub url: String,
    log: BufReader<std::process::ChildStderr>,
}

impl Served {
    pub(crate) fn start(command: &mut Command) -> Self {
        let mut process = Process(command.stderr(Stdio::piped()).spawn().unwrap());
        let mut log = BufReader::new(process.0.stderr.take().unwrap());
        let mut line = String::new();
        log.read_line(&mut line).unwrap();
        let url = line.strip_prefix("listening on ").unwrap_or_else(|| panic!("{line}"));
        Self { process, url: url.trim().into(), log }
    }

    pub(crate) fn address(&self) -> &str {
        self.url.split_once("://").unwrap().1
    }

    pub(crate) fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.process.0), signal).unwrap();
    }

    /// The value of one series, or 0 if it has none yet.
    pub(crate) fn metric(&self, series: &str) -> f64 {
        let mut stream = TcpStream::connect(self.address()).unwrap();
        stream.write_all(b"GET /metrics HTTP/1.0\r\n\r\n").unwrap();
        let text = std::io::read_to_string(stream).unwrap();
        let values = text
            .lines()
            .filter_map(|line| line.strip_prefix(series)?.rsplit(' ').next()?.parse::<f64>().ok());
        values.sum()
    }

    /// Drains the server, which must succeed, and returns its log.
    pub(crate) fn stop(mut self) -> String {
        self.signal(Signal::TERM);
        let mut log = String::new();
        self.log.read_to_string(&mut log).unwrap();
        assert!(self.process.0.wait().unwrap().success(), "{log}");
        log
    }
}

#[track_caller]
pub(crate) fn eventually(mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(120), "it never came to hold");
        std::thread::sleep(Duration::from_millis(10));
    }
}

impl Desk {
    pub(crate) fn serve(&self, arguments: &str) -> Served {
        Served::start(&mut self.command(&format!("serve {arguments} --listen 127.0.0.1:0")))
    }

    /// With two ReLUs compiled in `p` for one row at a time, and so many rows in `rows.csv`. It returns their results.
    pub(crate) fn with_relus(rows: u32) -> (Self, String) {
        let desk = Self::new();
        desk.write("relu.onnx", include_bytes!("two_relus.onnx"));
        desk.write("ranges.csv", "a,b\n-1,-1\n1,1\n");
        desk.ok("compile relu.onnx --ranges ranges.csv --rows 1 --error 0.01 --output p");
        let table = |map: fn(f64) -> f64| {
            let line =
                |row: u32| format!("{},{}\n", map(f64::from(row).sin()), map(f64::from(row).cos()));
            format!("a,b\n{}", String::from_iter((0..rows).map(line)))
        };
        desk.write("rows.csv", table(|value| value));
        (desk, table(|value| value.max(0.0)))
    }

    /// Starts `ask` on `rows.csv`, and returns what waits for its results.
    pub(crate) fn start_asking(&self, url: &str, key: &str) -> impl FnOnce() -> String + use<> {
        let mut command = self.command(&format!("ask {url} rows.csv --secret-key {key}"));
        let child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        move || {
            let output = child.wait_with_output().unwrap();
            assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
            String::from_utf8(output.stdout).unwrap()
        }
    }
}

#[test]
fn ask_prints_what_decrypt_would_and_uploads_its_key_once_even_across_a_kill() {
    let desk = Desk::with_keys("--rows 200");
    let expected = desk.query(TABLE);
    let ask = |server: &Served, key: &str| {
        let (results, said) = desk.ok(&format!("ask {} {TABLE} --secret-key {key}", server.url));
        assert_eq!(results.lines().next(), expected.lines().next());
        assert_near(&results, &expected, 2.1e-4);
        [said.contains("Made a secret key"), said.contains("Uploaded")]
    };
    let server = desk.serve("p");
    assert_eq!(
        [ask(&server, "new"), ask(&server, "new"), ask(&server, "sk")],
        [[true, true], [false, false], [false, true]]
    );
    drop(server);

    let server = desk.serve("p");
    assert_eq!(ask(&server, "new"), [false, false]);
    assert!(desk.ok(&format!("forget {} --secret-key new", server.url)).1.contains("has deleted"));
    assert_eq!([ask(&server, "new"), ask(&server, "sk")], [[false, true], [false, false]]);
    for line in server.stop().lines() {
        let event: serde_json::Value = serde_json::from_str(line).unwrap();
        assert!(event["level"] == "INFO" && event["timestamp"].is_string(), "{line}");
        assert!(
            line.split(|it: char| !it.is_ascii_hexdigit()).all(|word| word.len() < 32),
            "{line}"
        );
    }
}

#[test]
fn a_bad_row_sends_nothing_unless_ask_keeps_going() {
    let desk = Desk::with_keys("--rows 2");
    let server = desk.serve("p");
    let mut rows = desk.rows(5);
    rows[5][0] = "1e30".into();
    desk.write_rows("rows.csv", &rows);
    let ask = format!("ask {} rows.csv --secret-key new", server.url);
    desk.refuses(&ask, &["rows.csv, row 6, column 1", "--keep-going"]);
    desk.refuses(&format!("{ask} --keep-going --output new"), &["named twice"]);
    desk.refuses(
        &format!("ask {} {TABLE} --secret-key ek", server.url),
        &["ek holds", "never replaced"],
    );
    assert_eq!(server.metric("pozzolan_key_loads_total"), 0.0);

    let said = desk.ok(&format!("{ask} --keep-going --keep benign --output out.csv")).1;
    let results = String::from_utf8(desk.read("out.csv")).unwrap();
    assert!(
        results.starts_with("benign,output_label") && results.ends_with("\n0,,,\n"),
        "{results}"
    );
    assert_eq!(said.matches("1 row was refused").count(), 1, "{said}");
}

#[test]
fn new_weights_need_no_new_keys_and_a_new_plan_is_described() {
    let desk = Desk::with_tree();
    desk.ok("compile tree.onnx --rows 8 --output p");
    let ask = |server: &Served| format!("ask {} rows.csv --secret-key sk", server.url);
    assert_near(&desk.ok(&ask(&desk.serve("p"))).0, crate::trees::PRICES, 1e-4);

    let mut tree = desk.read("tree.onnx");
    let find = |leaf: f32| tree.windows(4).position(|bytes| bytes == leaf.to_le_bytes()).unwrap();
    let [low, high] = [1.25, 4.0].map(find);
    (0..4).for_each(|byte| tree.swap(low + byte, high + byte));
    desk.write("tree.onnx", tree);
    desk.ok("compile tree.onnx --rows 8 --output p --force");
    let (results, said) = desk.ok(&ask(&desk.serve("p")));
    assert_near(&results, "price\n4\n2.5\n1.25\n2.5\n4\n1.25\n", 1e-4);
    assert!(!said.contains("Uploaded"), "{said}");

    desk.ok("compile tree.onnx --rows 8 --error 0.01 --output p --force");
    let words = [
        "plan has changed",
        "was  output error         0.0001",
        "now  output error         0.01",
        "--secret-key",
    ];
    desk.refuses(&ask(&desk.serve("p")), &words);
}

#[test]
fn serve_and_ask_name_the_remedy_of_what_they_refuse() {
    let desk = Desk::with_keys("");
    desk.refuses("serve p --listen 0.0.0.0:0", &["not a loopback address", "--behind-proxy"]);
    desk.refuses("serve p --listen 0 --memory 10MB", &["takes at least", "--memory"]);
    desk.refuses("serve p/server.plan", &["not a folder with a server.plan"]);
    desk.refuses("serve p ./p/ --listen 0", &["another model has that name"]);
    desk.refuses(
        "serve p --listen 0 --tls-certificate sk --tls-key sk",
        &["no certificate in PEM form"],
    );
    desk.refuses("serve p --listen 0 --store sk", &["the store sk cannot be used"]);
    let secret = desk.read("sk");
    desk.refuses("token clinic --tokens sk", &["sk: "]);
    assert_eq!(desk.read("sk"), secret);

    let server = desk.serve(&format!("p {ROOT}/tests/golden/v1-command"));
    desk.refuses(&format!("serve p --listen {}", server.address()), &["cannot listen", "--listen"]);
    let ask = |url: &str| format!("ask {url} {TABLE} --secret-key new");
    desk.refuses(&ask(&server.url), &["/v1/models/p, ", "/v1/models/v1-command"]);
    desk.refuses(
        &ask(&format!("{}/p --max-size 10kB", server.url)),
        &["evaluation key", "--max-size"],
    );
    desk.refuses(&ask(server.address()), &["http://HOST:PORT"]);
}

#[test]
fn a_quota_refuses_a_table_whole_and_sighup_reads_the_tokens_again() {
    let desk = Desk::new();
    desk.ok(&format!("compile {MODEL} --calibrate {TABLE} --ignore benign --rows 100 --output p"));
    let token = desk.ok("token clinic --tokens tokens --rows 600").0;
    desk.write("token", format!("\u{feff}{}\r\n", token.trim()));
    let server = desk.serve("p --tokens tokens");
    let ask = format!("ask {} {TABLE} --secret-key sk", server.url);
    desk.refuses(&ask, &["needs a token", "POZZOLAN_TOKEN"]);
    assert!(crate::outcome(desk.command(&ask).env("POZZOLAN_TOKEN", &token)).0);
    let ask = format!("{ask} --token-file token");
    desk.refuses(&ask, &["count as 569", "has 31 left"]);

    let tokens = String::from_utf8(desk.read("tokens")).unwrap();
    desk.write("tokens", tokens.replace("rows = 600", "rows = 1138"));
    server.signal(Signal::HUP);
    eventually(|| crate::outcome(&mut desk.command(&ask)).0);
    desk.refuses(&ask, &["has 0 left"]);
    let log = server.stop();
    assert!(log.contains(r#""account":"clinic""#) && !log.contains(token.trim()), "{log}");
}

#[test]
fn ask_carries_on_through_a_drain_and_a_kill_of_its_server() {
    let (desk, expected) = Desk::with_relus(30);
    let mut server = desk.serve("p");
    let restart = format!("serve p --listen {}", server.address());
    let results = desk.start_asking(&server.url, "sk");
    eventually(|| server.metric("pozzolan_rows_total") >= 2.0);
    assert!(server.stop().contains("draining"));
    server = Served::start(&mut desk.command(&restart));
    eventually(|| server.metric("pozzolan_rows_total") >= 2.0);
    drop(server);
    server = Served::start(&mut desk.command(&restart));
    assert_near(&results(), &expected, 0.01);
    assert_eq!(
        server.metric("pozzolan_requests_total{route=\"/v1/models/{model}/keys/{key}\""),
        0.0
    );
}

#[test]
fn in_the_least_memory_keys_leave_the_cache_and_every_answer_is_right() {
    let (desk, expected) = Desk::with_relus(3);
    let refusal = crate::outcome(&mut desk.command("serve p --listen 0 --memory 1MB")).2;
    let least: f64 =
        refusal.split("at least ").nth(1).unwrap().split(" MB").next().unwrap().parse().unwrap();
    let server = desk.serve(&format!("p --memory {}MB", least + 2.0));
    // Clients that happen to run one after another load each key once, so only a second round must load one again.
    for _ in 0..2 {
        for results in ["a", "b", "c", "d"].map(|key| desk.start_asking(&server.url, key)) {
            assert_near(&results(), &expected, 0.01);
        }
    }
    assert!(
        server.metric("pozzolan_cached_keys") < 4.0
            && server.metric("pozzolan_key_loads_total") > 4.0
    );
}

#[test]
#[ignore = "needs POZZOLAN_FULL_BUILD, and the stand-in driver on the library path"]
fn full_build_serves_more_clients_than_a_gpu_has_room_for() {
    const CLIENTS: usize = 8;
    let desk = Desk::with_tree();
    desk.ok("compile tree.onnx --rows 6 --output p");
    // That card has 256 MiB and refuses more, and each key takes over 32 MiB.
    let serve = |options: &str| {
        let mut command = Command::new(crate::long_jobs::full("pozzolan"));
        let line = format!(
            "serve p --store store --listen 127.0.0.1:0 --device gpu:11 --threads 8 {options}"
        );
        command.args(line.split_whitespace()).current_dir(desk.path());
        command
    };
    let (succeeded, _, err) = crate::outcome(&mut serve("--device-memory 1kB"));
    assert!(!succeeded && err.contains("on the GPU") && err.contains("--device-memory"), "{err}");

    let server = Served::start(&mut serve(""));
    std::thread::scope(|scope| {
        for client in 0..CLIENTS {
            let line = format!("ask {} rows.csv --secret-key sk{client}", server.url);
            let desk = &desk;
            scope.spawn(move || assert_near(&desk.ok(&line).0, crate::trees::PRICES, 1e-4));
        }
    });
    assert!((2.0..CLIENTS as f64).contains(&server.metric("pozzolan_cached_keys")));
    assert!((64e6..=192.0 * 1024.0 * 1024.0).contains(&server.metric("pozzolan_gpu_bytes")));
    let log = server.stop();
    assert!(!log.contains("ERROR"), "{log}");
}
