//! The `pozzolan` command.

#![forbid(unsafe_code)]

mod bench;
mod circuit;
mod devices;

use clap::{Parser, Subcommand};
use pozzolan::prelude::*;
use std::io::ErrorKind;
use std::process::ExitCode;

/// Computes on encrypted data.
#[derive(Parser)]
#[command(name = "pozzolan", version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Time workloads, checking each result by decryption
    Bench(bench::Options),
    /// Run a Boolean circuit in Bristol Fashion under encryption
    Circuit(circuit::Options),
    /// List the devices that --device can name
    Devices,
}

#[derive(Debug, thiserror::Error)]
enum Error {
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Host(#[from] DefaultError),
    #[error(transparent)]
    Serialization(#[from] EntitySerializationError<DefaultError>),
    #[error("what was loaded differs from what was saved")]
    NotTheSame,
    #[error(transparent)]
    Circuit(#[from] CircuitError),
    #[error(transparent)]
    Program(#[from] ProgramError),
    #[error(transparent)]
    Device(#[from] DeviceError),
    #[error("{}: {source}", file.display())]
    Bristol { file: std::path::PathBuf, source: BristolError },
    #[error(transparent)]
    Value(#[from] circuit::ValueError),
    #[error("cannot start the threads: {0}")]
    Threads(#[from] rayon::ThreadPoolBuildError),
    #[error("cannot write the results: {0}")]
    Output(#[from] std::io::Error),
    #[error("a result decrypted to {found}, not {expected}; this is a bug in pozzolan")]
    WrongResult { expected: String, found: String },
}

fn main() -> ExitCode {
    let result = match Arguments::parse().command {
        Command::Bench(options) => bench::run(&options),
        Command::Circuit(options) => circuit::run(&options),
        Command::Devices => devices::run(),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        // The reader has seen enough, as `head` does.
        Err(Error::Output(error)) if error.kind() == ErrorKind::BrokenPipe => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}
