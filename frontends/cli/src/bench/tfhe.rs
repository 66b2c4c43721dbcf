//! The TFHE workloads, at 4 bits.

use super::workload::{Measurement, Workload, expect, minimum_time};
use crate::error::Error;
use pozzolan::prelude::*;

pub(super) const WORKLOADS: &[Workload] = &[
    Workload {
        name: "tfhe.lookup",
        about: "one keyswitch and bootstrap",
        long: false,
        run: |device| lookups(device, TfheParameters::BITS_4, 1),
    },
    Workload {
        name: "tfhe.lookup_batch",
        about: "64 lookups, in all",
        long: false,
        run: |device| lookups(device, TfheParameters::BITS_4, 64),
    },
    Workload {
        name: "tfhe.lookup_paired",
        about: "64 lookups with the multi-bit set, in all",
        long: false,
        run: |device| lookups(device, TfheParameters::BITS_4_PAIRED, 64),
    },
    Workload {
        name: "tfhe.lookup_large",
        about: "8,192 lookups, in all (long)",
        long: true,
        run: |device| lookups(device, TfheParameters::BITS_4, 8192),
    },
    Workload {
        name: "tfhe.paired_alone",
        about: "one lookup with the multi-bit set",
        long: false,
        run: |device| lookups(device, TfheParameters::BITS_4_PAIRED, 1),
    },
    Workload {
        name: "tfhe.paired_large",
        about: "8,192 lookups with the multi-bit set, in all (long)",
        long: true,
        run: |device| lookups(device, TfheParameters::BITS_4_PAIRED, 8192),
    },
    Workload {
        name: "tfhe.keygen",
        about: "all keys, ready to evaluate",
        long: false,
        run: keygen,
    },
];

/// Permutes the 4-bit values, so that no wrong box of the table can pass.
fn function(value: u64) -> u64 {
    (7 * value + 3) % 16
}

pub(super) fn keys(device: Device) -> Result<(ClientKey, Evaluator), Error> {
    keys_of(device, TfheParameters::BITS_4)
}

fn keys_of(device: Device, parameters: TfheParameters) -> Result<(ClientKey, Evaluator), Error> {
    let client = ClientKey::generate(parameters)?;
    let evaluator = device.evaluator(&client.evaluation_key()?)?;
    Ok((client, evaluator))
}

fn values(count: u64) -> Vec<u64> {
    (0..count).map(|index| (index + 5) % 16).collect()
}

fn check(client: &ClientKey, output: &Fhe<Bounded>) -> Result<(), Error> {
    let expected: Vec<_> = values(output.len() as u64).into_iter().map(function).collect();
    expect(client, output, &expected)
}

fn lookups(device: Device, parameters: TfheParameters, count: u64) -> Result<Measurement, Error> {
    let (client, evaluator) = keys_of(device, parameters)?;
    let input = evaluator.upload(&client.encrypt_bounded(&values(count), 15)?)?;
    minimum_time(|| Ok(input.lookup(function)?), |output| check(&client, &output))
}

fn keygen(device: Device) -> Result<Measurement, Error> {
    // This keeps a GPU open, so that starting it is not timed again and again.
    let _open = keys(device)?;
    minimum_time(|| keys(device), |(client, evaluator)| check_keys(&client, &evaluator))
}

pub(super) fn check_keys(client: &ClientKey, evaluator: &Evaluator) -> Result<(), Error> {
    check(client, &evaluator.upload(&client.encrypt_bounded(&values(2), 15)?)?.lookup(function)?)
}
