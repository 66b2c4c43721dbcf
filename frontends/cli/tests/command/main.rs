//! The command as a user runs it.

mod batches;
mod bench;
mod circuit;
mod completions;
mod contracts;
#[cfg(target_os = "linux")]
mod deployment;
mod desk;
mod devices;
mod inference;
mod keeping;
mod long_jobs;
mod memory;
mod overwrite;
mod pinned;
mod pipelines;
mod placement;
mod privacy;
mod serving;
mod tables;
mod training;
mod training_ids;
#[cfg(target_os = "linux")]
mod training_ledger;
mod trees;
#[cfg(target_os = "linux")]
mod unprivileged;

use std::process::Command;

fn pozzolan(arguments: &[&str]) -> (bool, String, String) {
    outcome(Command::new(env!("CARGO_BIN_EXE_pozzolan")).args(arguments))
}

/// Whether it succeeded, its output and its messages.
fn outcome(command: &mut Command) -> (bool, String, String) {
    let output = command.output().unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    (output.status.success(), out, err)
}
