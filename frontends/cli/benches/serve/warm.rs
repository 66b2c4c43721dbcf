//! A warm request, against loading, evaluating and saving the same batch in memory within one process.

use crate::rig::{Outcome, Rig, WIDTH, quantile};
use pozzolan::prelude::*;
use serde_json::{Value, json};
use std::time::Instant;

/// The two sides take turns, for so many rounds of so many batches.
const ROUNDS: usize = 20;
const BATCHES: usize = 50;

pub(crate) fn run(rig: &Rig) -> Outcome<Value> {
    let cores = std::thread::available_parallelism()?.get();
    let mut figures = json!({});
    for (name, threads) in [("one_thread", 1), ("all_threads", cores)] {
        let server = rig.serve(&["--threads", &threads.to_string()])?;
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build()?;
        for (batch, rows) in [("table", rig.rows.len() / WIDTH), ("row", 1)] {
            let asker = rig.asker(&server, 0, rows)?;
            let executor = Device::Cpu.executor(rig.plan.plan(), &asker.key.evaluation_key()?)?;
            let mut connection = server.connect()?;
            let mut local = Vec::new();
            let mut remote = Vec::new();
            for _ in 0..ROUNDS {
                pool.install(|| {
                    (0..BATCHES).try_for_each(|_| {
                        let start = Instant::now();
                        let mut reply = Vec::new();
                        let query = EncryptedRows::read_from(&asker.query[..])?;
                        query.evaluate(&executor, RunOptions::new())?.write_to(&mut reply)?;
                        local.push(start.elapsed());
                        rig.check_reply(&asker, &reply)
                    })
                })?;
                for _ in 0..BATCHES {
                    let start = Instant::now();
                    let reply = connection.ask(&asker)?;
                    remote.push(start.elapsed());
                    pool.install(|| rig.check_reply(&asker, &reply.body))?;
                }
            }
            let [local, remote] = [local, remote].map(|mut times| quantile(&mut times, 0.5));
            figures[name][batch] = json!({"in_process_ms": local, "request_ms": remote});
        }
    }
    Ok(figures)
}
