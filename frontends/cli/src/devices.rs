//! `pozzolan devices`.

use crate::Error;
use pozzolan::prelude::Device;
use std::io::Write;

pub(crate) fn run() -> Result<(), Error> {
    let mut out = std::io::stdout();
    writeln!(out, "{}", Device::Cpu.describe()?)?;
    if let Err(reason) = Device::Gpu(0).describe() {
        eprintln!("{reason}");
        return Ok(());
    }
    for gpu in Device::all()?.into_iter().filter(|&device| device != Device::Cpu) {
        writeln!(out, "{}", gpu.describe()?)?;
    }
    Ok(())
}
