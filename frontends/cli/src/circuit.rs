//! `pozzolan circuit`: a Bristol Fashion circuit on hexadecimal values, under encryption.

use crate::devices;
use crate::error::{Error, ValueError};
use indicatif::{ProgressBar, ProgressState, ProgressStyle};
use pozzolan::prelude::*;
use std::io::Write;
use std::path::PathBuf;
use std::time::{Duration, Instant};

#[derive(clap::Args)]
pub(crate) struct Options {
    /// The circuit, in Bristol Fashion
    file: PathBuf,
    /// Each input, in hexadecimal; wire i of a value is its bit i
    #[arg(value_name = "VALUE")]
    values: Vec<String>,
    /// Where to compute: cpu, gpu, gpu:N or auto
    #[arg(long, default_value = "auto", value_parser = devices::parse)]
    device: Device,
}

/// Returns the bits of a hexadecimal value, the least significant first.
fn parse(number: usize, text: &str, width: usize) -> Result<Vec<bool>, ValueError> {
    let trimmed = text.trim();
    let digits = trimmed.strip_prefix("0x").or(trimmed.strip_prefix("0X")).unwrap_or(trimmed);
    let digits: Option<Vec<_>> = digits.chars().rev().map(|digit| digit.to_digit(16)).collect();
    let Some(digits) = digits.filter(|digits| !digits.is_empty()) else {
        return Err(ValueError::NotHexadecimal { number, text: text.to_owned() });
    };
    let mut bits: Vec<_> =
        digits.iter().flat_map(|digit| [1, 2, 4, 8].map(|bit| digit & bit != 0)).collect();
    if bits.iter().skip(width).any(|&bit| bit) {
        return Err(ValueError::TooWide { number, text: text.to_owned(), width });
    }
    bits.resize(width, false);
    Ok(bits)
}

fn hexadecimal(bits: &[bool]) -> String {
    let digit = |bits: &[bool]| bits.iter().rfold(0, |digit, &bit| 2 * digit + u8::from(bit));
    bits.chunks(4).rev().map(|bits| format!("{:x}", digit(bits))).collect()
}

/// Shows a running count of lookups, if standard error is a terminal.
fn spinner(server: Evaluator) -> ProgressBar {
    let count = move |_: &ProgressState, out: &mut dyn std::fmt::Write| {
        _ = write!(out, "{}", server.lookup_count())
    };
    let style = ProgressStyle::with_template("{spinner} {elapsed}, {lookups} lookups");
    let spinner = ProgressBar::new_spinner()
        .with_style(style.expect("it is valid").with_key("lookups", count));
    spinner.enable_steady_tick(Duration::from_millis(200));
    spinner
}

pub(crate) fn run(Options { file, values, device }: &Options) -> Result<(), Error> {
    let start = Instant::now();
    let circuit = BooleanCircuit::load(file)
        .map_err(|source| Error::Bristol { file: file.clone(), source })?;
    let widths = circuit.input_widths();
    if values.len() != widths.len() {
        return Err(ValueError::Count { widths: widths.to_vec(), found: values.len() }.into());
    }
    let mut bits = Vec::new();
    for ((number, text), &width) in (1..).zip(values).zip(widths) {
        bits.extend(parse(number, text, width)?);
    }

    eprintln!("device: {}", device.describe()?);
    let parameters = match device {
        Device::Cpu => circuit.fastest_parameters(rayon::current_num_threads()),
        _ => TfheParameters::BITS_4_PAIRED,
    };
    let client = ClientKey::generate(parameters)?;
    let server = device.evaluator(&client.evaluation_key()?)?;
    let mut inputs = Vec::new();
    if !bits.is_empty() {
        let column = server.upload(&client.encrypt(&bits)?)?;
        inputs.extend((0..bits.len()).map(|wire| column.row(wire)));
    }
    let spinner = spinner(server.clone());
    let outputs = circuit.evaluate(&server, &inputs);
    spinner.finish_and_clear();

    let mut bits = outputs?.into_iter().map(|bit| Ok(client.decrypt(&bit.download()?)?[0]));
    for &width in circuit.output_widths() {
        let value = bits.by_ref().take(width).collect::<Result<Vec<_>, Error>>()?;
        writeln!(std::io::stdout(), "{}", hexadecimal(&value))?;
    }
    eprintln!("{} lookups, {:.2} s", server.lookup_count(), start.elapsed().as_secs_f64());
    Ok(())
}
