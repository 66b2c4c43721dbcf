//! Many of the library's clients, each with its own token and keys, for five minutes. Every answer is checked.

use crate::rig::{CLIENTS, Outcome, Rig, WIDTH, on_threads, quantile};
use pozzolan::prelude::ProgramClientKey;
use server::Client;
use std::time::{Duration, Instant};

const MEMORY: &str = "128MB";
const SAMPLE: Duration = Duration::from_secs(30);
const SAMPLES: u32 = 10;

pub(crate) fn run(rig: &Rig) -> Outcome {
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
                remote.delete_key(&key)?;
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
            Ok(format!("{:.0}", server.memory()?[0]))
        };
        let samples: Outcome<Vec<_>> = (0..SAMPLES).map(sample).collect();
        (crowd.join(), samples)
    });
    let (mut times, rows): (Vec<_>, Vec<_>) =
        answers.map_err(|_| "a client has panicked")??.into_iter().unzip();
    println!(
        "{CLIENTS} clients: {} answers for {} rows, all right; median {:.0} ms, 99% within {:.0} ms",
        times.len(),
        rows.iter().sum::<usize>(),
        quantile(&mut times, 0.5),
        quantile(&mut times, 0.99)
    );
    println!(
        "the server's MB, every {SAMPLE:?}: {}; peak {:.0} of {MEMORY}",
        samples?.join(" "),
        server.memory()?[1]
    );
    Ok(())
}
