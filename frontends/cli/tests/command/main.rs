//! The command as a user runs it.

mod bench;
mod circuit;

use std::process::Command;

/// Whether it succeeded, its output and its messages.
fn pozzolan(arguments: &[&str]) -> (bool, String, String) {
    let output = Command::new(env!("CARGO_BIN_EXE_pozzolan")).args(arguments).output().unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    (output.status.success(), out, err)
}
