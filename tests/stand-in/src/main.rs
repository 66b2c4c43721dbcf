//! `with-stand-in PROGRAM [ARGUMENT...]` runs a program with the stand-in as its CUDA driver.

use std::process::{Command, ExitCode};

fn main() -> Result<ExitCode, Box<dyn std::error::Error>> {
    let mut arguments = std::env::args_os().skip(1);
    let program = arguments.next().ok_or("usage: with-stand-in PROGRAM [ARGUMENT...]")?;
    let mut command = Command::new(program);
    let status =
        command.args(arguments).env("LD_LIBRARY_PATH", pozzolan_stand_in::FOLDER).status()?;
    Ok(ExitCode::from(status.code().unwrap_or(1) as u8))
}
