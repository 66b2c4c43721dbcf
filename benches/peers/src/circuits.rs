//! The time of a Boolean circuit in tfhe-rs, as the sum of its gates' times.

use crate::Outcome;
use crate::tfhe_rs::minimum_ms;
use std::path::Path;
use tfhe::boolean::prelude::*;

/// Returns the milliseconds for the AND and XOR gates of a Bristol file. A NOT is free.
pub fn estimate(file: &Path) -> Outcome<f64> {
    let text = std::fs::read_to_string(file)?;
    let (client, server) = gen_keys();
    let [a, b] = [true, false].map(|bit| client.encrypt(bit));
    let and = minimum_ms(|| server.and(&a, &b), |result| !client.decrypt(&result))?;
    let xor = minimum_ms(|| server.xor(&a, &b), |result| client.decrypt(&result))?;
    let count = |gate| text.split_whitespace().filter(|&word| word == gate).count() as f64;
    Ok(count("AND") * and + count("XOR") * xor)
}
