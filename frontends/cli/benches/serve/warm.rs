//! A warm request, against loading, evaluating and saving the same batch in memory within one process.

use crate::rig::{Outcome, Rig, WIDTH, quantile};
use pozzolan::prelude::*;
use std::time::Instant;

/// The two sides take turns, for so many rounds of so many batches.
const ROUNDS: usize = 20;
const BATCHES: usize = 50;

pub(crate) fn run(rig: &Rig) -> Outcome {
    let cores = std::thread::available_parallelism()?.get();
    println!("threads  rows  in process, ms  request, ms  ratio of the medians");
    for threads in [1, cores] {
        let server = rig.serve(&["--threads", &threads.to_string()])?;
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build()?;
        for rows in [rig.rows.len() / WIDTH, 1] {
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
            println!("{threads:>7}{rows:>6}{local:>16.2}{remote:>13.2}{:>7.2}", remote / local);
        }
    }
    Ok(())
}
