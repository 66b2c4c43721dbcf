//! The side of tfhe-rs 1.8.2 in `benches/measure.py`, which runs it on one core.
//!
//! Each command that times something checks its result, and prints a line of JSON.

#![forbid(unsafe_code)]

mod circuits;
mod integers;
mod interop;
mod queries;
mod tfhe_rs;

use clap::Parser;
use std::path::PathBuf;
use tfhe_rs::Set;

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// Times tfhe-rs, or checks that it and pozzolan can evaluate on each other's keys.
#[derive(Parser)]
enum Command {
    /// Let each library evaluate on the other's raw keys and ciphertexts
    Interop,
    /// Time the lookups of some ciphertexts
    Lookups { set: Set, count: u64 },
    /// Time the making of all keys
    Keygen { set: Set },
    /// Time an integer workload of `pozzolan bench`, such as integer.u8_add
    Integer { workload: String },
    /// Estimate a Bristol circuit's time from those of its gates
    Circuit { file: PathBuf },
    /// Time one row of a filtered count and sum on adult-test.csv
    Adult { file: PathBuf },
}

fn main() -> Outcome {
    let ms = match Command::parse() {
        Command::Interop => return interop::check(),
        Command::Lookups { set, count } => tfhe_rs::lookups(set.parameters(), count)?,
        Command::Keygen { set } => tfhe_rs::keygen(set.parameters())?,
        Command::Integer { workload } => integers::time(&workload)?,
        Command::Circuit { file } => circuits::estimate(&file)?,
        Command::Adult { file } => queries::adult(&file)?,
    };
    println!("{}", serde_json::json!({ "ms": ms }));
    Ok(())
}
