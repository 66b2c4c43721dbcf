//! Many of the library's clients, each with its own token and keys, for two minutes. Every answer is checked.

use crate::rig::{CLIENTS, Outcome, Rig, WIDTH, on_threads, quantile};
use pozzolan::prelude::ProgramClientKey;
use serde_json::{Value, json};
use server::Client;
use std::time::{Duration, Instant};

const MEMORY: &str = "128MB";
const SAMPLE: Duration = Duration::from_secs(12);
const SAMPLES: u32 = 10;

pub(crate) fn run(rig: &Rig) -> Outcome<Value> {
    let server = rig.serve(&["--memory", MEMORY])?;
    let end = Instant::now() + SAMPLE * SAMPLES;
    let table = rig.rows.len() / WIDTH;
    let client = |index: usize| {
        let remote = Client::new(&format!("http://{}", server.address))
            .token(&rig.tokens[index])
            .connect()?;
        let mut key = ProgramClientKey::generate(remote.plan().plan())?;
        let mut answers = Vec::new();
        while Instant::now() < end {
            let count = fastrand::usize(1..=table);
            let first = fastrand::usize(..=table - count);
            if remote.plan().rows_left(&key)?.is_some_and(|left| left < count as u64) {
                remote.forget(&key)?;
                key = ProgramClientKey::generate(remote.plan().plan())?;
            }
            let start = Instant::now();
            let predictions = remote.predict(&key, &rig.rows[first * WIDTH..][..count * WIDTH])?;
            answers.push((start.elapsed(), count));
            rig.check(&predictions, first, count)?;
        }
        Ok(answers)
    };
    let (answers, samples) = std::thread::scope(|scope| {
        let crowd = scope.spawn(|| on_threads(CLIENTS, client));
        let sample = |_| {
            std::thread::sleep(SAMPLE);
            Ok(server.memory()?[0])
        };
        let samples: Outcome<Vec<_>> = (0..SAMPLES).map(sample).collect();
        (crowd.join(), samples)
    });
    let (mut times, rows): (Vec<_>, Vec<_>) =
        answers.map_err(|_| "a client has panicked")??.into_iter().unzip();
    let samples = samples?;
    Ok(json!({
        "answers": times.len(),
        "rows": rows.iter().sum::<usize>(),
        "median_ms": quantile(&mut times, 0.5),
        "percentile_99_ms": quantile(&mut times, 0.99),
        "least_server_bytes": samples.iter().copied().reduce(f64::min),
        "most_server_bytes": samples.iter().copied().reduce(f64::max),
        "server_peak_bytes": server.memory()?[1],
    }))
}
