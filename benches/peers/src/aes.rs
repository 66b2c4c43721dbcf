//! AES-128 as a Boolean circuit: our whole command, against the sum of tfhe-rs's gate times.

use crate::tfhe_rs::minimum_ms;
use crate::{Outcome, Workload};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;
use tfhe::boolean::prelude::*;

pub const NAME: &str = "circuit.aes_128";

/// The key, the block and the ciphertext of FIPS-197, appendix C.1.
const VECTOR: [&str; 3] = [
    "000102030405060708090a0b0c0d0e0f",
    "00112233445566778899aabbccddeeff",
    "69c4e0d86a7b0430d8cdb78070b4c55a",
];

fn circuit() -> Outcome<PathBuf> {
    let data = std::env::var_os("POZZOLAN_DATA").ok_or("POZZOLAN_DATA is not set")?;
    Ok(Path::new(&data).join("bristol/aes_128.txt"))
}

pub fn workloads() -> &'static [Workload] {
    circuit()
        .inspect_err(|error| eprintln!("skipping {NAME}: {error}"))
        .map_or(&[], |_| &[(NAME, theirs)])
}

/// Reading, key generation and encryption included.
pub fn ours(command: &Path) -> Outcome<f64> {
    let (mut command, start) = (Command::new(command), Instant::now());
    command.arg("circuit").arg(circuit()?).args(&VECTOR[..2]).arg("--device=cpu");
    let output = command.env("RAYON_NUM_THREADS", "1").output()?;
    if output.stdout.trim_ascii() != VECTOR[2].as_bytes() {
        return Err(format!("AES gave {output:?}").into());
    }
    Ok(start.elapsed().as_secs_f64() * 1e3)
}

/// Its NOT is free.
fn theirs() -> Outcome<f64> {
    let (text, (client, server)) = (std::fs::read_to_string(circuit()?)?, gen_keys());
    let (a, b) = (client.encrypt(true), client.encrypt(false));
    let and = minimum_ms(|| server.and(&a, &b), |result| !client.decrypt(&result))?;
    let xor = minimum_ms(|| server.xor(&a, &b), |result| client.decrypt(&result))?;
    let count = |gate| text.split_whitespace().filter(|&word| word == gate).count() as f64;
    Ok(count("AND") * and + count("XOR") * xor)
}
