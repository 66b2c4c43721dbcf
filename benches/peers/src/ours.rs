//! Our times, taken from the `pozzolan` command as users build it.

use crate::Outcome;
use serde_json::Value;
use std::path::{Path, PathBuf};
use std::process::Command;

/// Builds the command with a plain `--release`, and gives its path.
pub fn build() -> Outcome<PathBuf> {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args([
        "build",
        "--release",
        "--bin",
        "pozzolan",
        "--message-format=json-render-diagnostics",
    ]);
    cargo.current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../.."));
    let messages = json_lines(cargo)?;
    let path = messages.iter().find_map(|message| message["executable"].as_str());
    Ok(path.ok_or("cargo built no executable")?.into())
}

/// The minimum time of a workload, in milliseconds.
pub fn time(command: &Path, workload: &str, threads: usize) -> Outcome<f64> {
    let mut bench = Command::new(command);
    bench.args(["bench", workload, "--json", "--device=cpu", "--threads", &threads.to_string()]);
    let ms = json_lines(bench)?.first().and_then(|line| line["ms"].as_f64());
    Ok(ms.ok_or("pozzolan bench printed no time")?)
}

fn json_lines(mut command: Command) -> Outcome<Vec<Value>> {
    let output = command.output()?;
    if !output.status.success() {
        eprint!("{}", String::from_utf8_lossy(&output.stderr));
        return Err(format!("{command:?} ended with {}", output.status).into());
    }
    let lines = serde_json::Deserializer::from_slice(&output.stdout).into_iter();
    Ok(lines.collect::<Result<_, _>>()?)
}
