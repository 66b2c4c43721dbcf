//! Checks that pozzolan and tfhe-rs can evaluate on each other's keys, then times both in
//! interleaved rounds and prints the ratios.

#![forbid(unsafe_code)]

mod interop;
mod ours;
mod tfhe_rs;

use clap::Parser;

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// Compares pozzolan with tfhe-rs 1.8.2.
#[derive(Parser)]
struct Arguments {
    /// How many interleaved rounds to time; 0 checks only the interop
    #[arg(long, default_value_t = 5)]
    rounds: usize,
}

/// One row of the report: the minimum times of each round, in milliseconds.
#[derive(Default)]
struct Row {
    ours: Vec<f64>,
    theirs: Vec<f64>,
}

fn main() -> Outcome {
    let Arguments { rounds } = Arguments::parse();
    interop::check()?;
    if rounds == 0 {
        return Ok(());
    }
    let command = ours::build()?;
    let one_thread = rayon::ThreadPoolBuilder::new().num_threads(1).build()?;
    let (mut rows, mut scaling) = (tfhe_rs::WORKLOADS.map(|_| Row::default()), Row::default());
    for round in 1..=rounds {
        for (row, (name, workload)) in rows.iter_mut().zip(tfhe_rs::WORKLOADS) {
            let ours = ours::time(&command, name, 1)?;
            if name == "tfhe.lookup_batch" {
                scaling.ours.push(ours::time(&command, name, 2)?);
                scaling.theirs.push(ours);
            }
            let [default, ks32] = tfhe_rs::sets().map(|set| one_thread.install(|| workload(set)));
            let (default, ks32) = (default?, ks32?);
            eprintln!("round {round}, {name}: {ours:.2} ms; tfhe-rs {default:.2}, KS32 {ks32:.2}");
            row.ours.push(ours);
            row.theirs.push(default.min(ks32));
        }
    }
    println!("{:<30}{:>12}{:>12}{:>8}  by round", "workload", "our ms", "other ms", "ratio");
    for (row, (name, _)) in rows.iter().zip(tfhe_rs::WORKLOADS) {
        row.print(name);
    }
    scaling.print("tfhe.lookup_batch, 2 threads");
    println!("The other is the faster tfhe-rs set on one thread; in the last row, our one thread.");
    Ok(())
}

impl Row {
    fn print(&self, name: &str) {
        let [ours, theirs] =
            [&self.ours, &self.theirs].map(|times| times.iter().copied().fold(f64::MAX, f64::min));
        let ratios = self.theirs.iter().zip(&self.ours).map(|(a, b)| format!("{:.2}", a / b));
        let (ratio, ratios) = (theirs / ours, ratios.collect::<Vec<_>>().join(" "));
        println!("{name:<30}{ours:>12.2}{theirs:>12.2}{ratio:>7.2}x  {ratios}");
    }
}
