//! Checks that pozzolan and tfhe-rs can evaluate on each other's keys, then times both in
//! interleaved rounds and prints the ratios.

#![forbid(unsafe_code)]

mod aes;
mod integers;
mod interop;
mod ours;
mod queries;
mod tfhe_rs;

use clap::Parser;

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// A name, and the peer's time in milliseconds.
type Workload = (&'static str, fn() -> Outcome<f64>);

/// Compares pozzolan with tfhe-rs 1.8.2.
#[derive(Parser)]
struct Arguments {
    /// How many interleaved rounds to time; 0 checks only the interop
    #[arg(long, default_value_t = 5)]
    rounds: usize,
    /// Only time tfhe-rs's filtered count and sum, on this copy of adult-test.csv
    #[arg(long)]
    adult: Option<std::path::PathBuf>,
    /// Time only the workloads whose names start with one of these
    prefixes: Vec<String>,
}

/// One row of the report: the minimum times of each round, in milliseconds.
#[derive(Default)]
struct Row {
    ours: Vec<f64>,
    theirs: Vec<f64>,
}

fn main() -> Outcome {
    let Arguments { rounds, adult, prefixes } = Arguments::parse();
    let one_thread = rayon::ThreadPoolBuilder::new().num_threads(1).build()?;
    // Any thread that the peer starts inherits the core.
    let core = core_affinity::get_core_ids().and_then(|mut cores| cores.pop());
    if !one_thread.install(|| core.is_some_and(core_affinity::set_for_current)) {
        return Err("the peer could not be held to one core".into());
    }
    if let Some(file) = adult {
        return one_thread.install(|| queries::adult(&file));
    }
    interop::check()?;
    if rounds == 0 {
        return Ok(());
    }
    let command = ours::build()?;
    let all = [tfhe_rs::WORKLOADS, integers::WORKLOADS, aes::workloads()].into_iter().flatten();
    let wanted =
        |name: &str| prefixes.is_empty() || prefixes.iter().any(|start| name.starts_with(start));
    let mut rows: Vec<_> =
        all.filter(|(name, _)| wanted(name)).map(|workload| (workload, Row::default())).collect();
    let mut scaling = Row::default();
    for round in 1..=rounds {
        for (&(name, theirs), row) in rows.iter_mut().map(|(workload, row)| (*workload, row)) {
            let ours = if name == aes::NAME {
                aes::ours(&command)?
            } else {
                ours::time(&command, name, 1)?
            };
            if name == "tfhe.lookup_batch" {
                scaling.ours.push(ours::time(&command, name, 2)?);
                scaling.theirs.push(ours);
            }
            let theirs = one_thread.install(theirs)?;
            eprintln!("round {round}, {name}: {ours:.2} ms; tfhe-rs {theirs:.2}");
            row.ours.push(ours);
            row.theirs.push(theirs);
        }
    }
    println!("{:<30}{:>12}{:>12}{:>8}  by round", "workload", "our ms", "tfhe-rs ms", "ratio");
    rows.iter().for_each(|((name, _), row)| row.print(name));
    if !scaling.ours.is_empty() {
        println!("Two threads against our one:");
        scaling.print("tfhe.lookup_batch");
    }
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
