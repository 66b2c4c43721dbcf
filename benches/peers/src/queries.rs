//! A filtered count and sum in tfhe-rs, with its defaults.

use crate::Outcome;
use std::path::Path;
use std::time::Instant;
use tfhe::prelude::*;
use tfhe::{ConfigBuilder, FheUint8, FheUint16, FheUint24};

/// The rows that are timed. Its time grows in step with them.
const ROWS: usize = 100;

/// Returns the milliseconds that the server takes for a row of adult-test.csv.
pub fn adult(file: &Path) -> Outcome<f64> {
    let mut rows = Vec::new();
    for line in std::fs::read_to_string(file)?.lines().take(ROWS) {
        let cells = Vec::from_iter(line.split(", "));
        rows.push([cells[0].parse::<u8>()?, cells[4].parse()?, cells[12].parse()?]);
    }
    let (client, server) = tfhe::generate_keys(ConfigBuilder::default().build());
    tfhe::set_server_key(server);
    let encrypted =
        Vec::from_iter(rows.iter().map(|row| row.map(|it| FheUint8::encrypt(it, &client))));

    let start = Instant::now();
    let mut flags = Vec::new();
    let mut kept = Vec::new();
    for [age, education, hours] in &encrypted {
        let matches = age.gt(40_u8) & education.ge(13_u8);
        kept.push(FheUint24::cast_from(matches.if_then_zero(hours)));
        flags.push(FheUint16::cast_from(matches));
    }
    let count: FheUint16 = flags.iter().sum();
    let hours: FheUint24 = kept.iter().sum();
    let seconds = start.elapsed().as_secs_f64();

    let matches = rows.iter().filter(|[age, education, _]| *age > 40 && *education >= 13);
    let expected =
        matches.fold((0_u16, 0), |(count, sum), row| (count + 1, sum + u32::from(row[2])));
    if (count.decrypt(&client), hours.decrypt(&client)) != expected {
        return Err("tfhe-rs gave a wrong result".into());
    }
    Ok(1e3 * seconds / ROWS as f64)
}
