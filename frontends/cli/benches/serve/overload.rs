//! Queries at ten times the rate that the server can answer, and then at half of that rate.

use crate::rig::{Asker, CLIENTS, Outcome, Rig, Served, WIDTH, on_threads, quantile};
use serde_json::{Value, json};
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

const MEMORY: &str = "512MB";
/// More senders than the queue has places, so that some are always free to send on time.
const SENDERS: usize = 400;
/// One reply in so many is decrypted and checked, since the senders share the server's cores.
const CHECKED: u32 = 16;

pub(crate) fn run(rig: &Rig) -> Outcome<Value> {
    let server = rig.serve(&["--memory", MEMORY])?;
    let askers = (0..CLIENTS).map(|client| rig.asker(&server, client, rig.rows.len() / WIDTH));
    let askers = askers.collect::<Outcome<Vec<_>>>()?;
    let capacity = capacity(&server, &askers)?;
    let mut figures = json!({ "capacity": capacity });
    for (phase, load, seconds) in [("before", 0.5, 10), ("flood", 10.0, 30), ("after", 0.5, 10)] {
        let responses =
            offer(rig, &server, &askers, load * capacity, Duration::from_secs(seconds))?;
        let times = |wanted: &[u16]| {
            Vec::from_iter(
                responses
                    .iter()
                    .filter(|(status, _)| wanted.contains(status))
                    .map(|&(_, time)| time),
            )
        };
        let rate = |wanted: &[u16]| times(wanted).len() as f64 / seconds as f64;
        let median = |mut times: Vec<_>| (!times.is_empty()).then(|| quantile(&mut times, 0.5));
        figures[phase] = json!({
            "offered": rate(&[200, 429, 503]),
            "answered": rate(&[200]),
            "refused": rate(&[429, 503]),
            "answer_ms": median(times(&[200])),
            "refusal_ms": median(times(&[429, 503])),
        });
    }
    figures["server_peak_bytes"] = server.memory()?[1].into();
    Ok(figures)
}

/// Returns the queries that the server answers each second when it is never idle.
fn capacity(server: &Served, askers: &[Asker]) -> Outcome<f64> {
    let start = Instant::now();
    let statuses = on_threads(4 * std::thread::available_parallelism()?.get(), |sender| {
        let mut connection = server.connect()?;
        let in_time = (0..).take_while(|_| start.elapsed() < Duration::from_secs(10));
        in_time.map(|_| Ok(connection.ask(&askers[sender % CLIENTS])?.status)).collect()
    })?;
    Ok(statuses.iter().filter(|&&status| status == 200).count() as f64
        / start.elapsed().as_secs_f64())
}

/// Offers queries at a fixed rate, each on a new connection, and returns the status and the time of each.
fn offer(
    rig: &Rig,
    server: &Served,
    askers: &[Asker],
    rate: f64,
    time: Duration,
) -> Outcome<Vec<(u16, Duration)>> {
    let start = Instant::now();
    let next = AtomicU32::new(0);
    on_threads(SENDERS, |_| {
        let mut responses = Vec::new();
        loop {
            let due =
                Duration::from_secs_f64(f64::from(next.fetch_add(1, Ordering::Relaxed)) / rate);
            if due.max(start.elapsed()) > time {
                return Ok(responses);
            }
            std::thread::sleep(due.saturating_sub(start.elapsed()));
            let asker = &askers[fastrand::usize(..CLIENTS)];
            let sent = Instant::now();
            let response = server.connect()?.offer(asker)?;
            responses.push((response.status, sent.elapsed()));
            match response.status {
                200 if fastrand::u32(..CHECKED) == 0 => rig.check_reply(asker, &response.body)?,
                200 | 429 | 503 => {}
                status => return Err(format!("a query got the status {status}").into()),
            }
        }
    })
}
