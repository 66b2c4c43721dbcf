//! The CKKS bootstraps: a refresh of a full vector with its keys on the device.

use super::workload::{Measurement, Workload, compare, failed, minimum_time};
use crate::error::Error;
use indicatif::ProgressBar;
use pozzolan::prelude::*;
use std::f64::consts::FRAC_1_SQRT_2;

pub(super) const WORKLOADS: &[Workload] = &[
    Workload {
        name: "ckks16.bootstrap",
        about: "refresh 32,768 reals (long)",
        long: true,
        run: |device| reals(device, 1 << 15, VectorUse::Bootstrap),
    },
    Workload {
        name: "ckks16.bootstrap_fast",
        about: "refresh 32,768 reals with the larger key (long)",
        long: true,
        run: |device| reals(device, 1 << 15, VectorUse::FastBootstrap),
    },
    Workload {
        name: "ckks16.bootstrap_sparse",
        about: "refresh 256 reals (long)",
        long: true,
        run: |device| reals(device, 1 << 8, VectorUse::Bootstrap),
    },
    Workload {
        name: "ckks16.bootstrap_complex",
        about: "refresh 32,768 complex numbers to 24 bits, with the larger key (long)",
        long: true,
        run: complex,
    },
];

/// Returns numbers that are evenly spread from -1 to 1, with both ends.
fn spread(len: usize) -> Vec<f64> {
    let inner = (2..len).map(|slot| 2.0 * ((slot * slot) as f64 * 2f64.sqrt()).fract() - 1.0);
    inner.chain([-1.0, 1.0]).collect()
}

fn reals(
    device: Device,
    len: usize,
    purpose: fn(usize) -> VectorUse,
) -> Result<Measurement, Error> {
    let parameters = RlweParameters::preset("ckks16").map_err(failed)?;
    run(device, &parameters, purpose(len), &spread(len), (-1.0..=1.0).into(), <[f64]>::to_vec)
}

/// A bound of 19 bits is the least whose measured error is under 2^-24.
fn complex(device: Device) -> Result<Measurement, Error> {
    let parameters = RlweParameters::bootstrapping(15, 19).map_err(failed)?;
    let parts = spread(1 << 16);
    let point = |&[re, im]: &[f64; 2]| Complex64::new(re, im) * FRAC_1_SQRT_2;
    let values = Vec::from_iter(parts.as_chunks().0.iter().map(point));
    let parts = |values: &[Complex64]| values.iter().flat_map(|z| [z.re, z.im]).collect();
    let purpose = VectorUse::FastBootstrap(values.len());
    run(device, &parameters, purpose, &values, RlweRange::Complex { radius: 1.0 }, parts)
}

/// Times the refresh of some values, and measures the error in their real `parts`.
fn run<T: Element + Approximate>(
    device: Device,
    parameters: &RlweParameters,
    purpose: VectorUse,
    values: &[T],
    range: RlweRange,
    parts: fn(&[T]) -> Vec<f64>,
) -> Result<Measurement, Error> {
    let client = VectorClientKey::generate(parameters)?;
    let plan = client.plan_evaluation_key(&[purpose])?;
    let sizes = [("key_file_bytes", plan.file_bytes()), ("key_memory_bytes", plan.memory_bytes())];
    let bar = ProgressBar::no_length();
    let key = plan.generate(|done, total| {
        bar.set_length(total as u64);
        bar.set_position(done as u64);
    })?;
    bar.finish_and_clear();
    let server = device.vector_evaluator(&key)?;
    drop(key);

    let input = client.encrypt(values, range)?;
    let refresh = || {
        let output = server.upload(&input)?.refresh();
        server.synchronize()?;
        Ok(output)
    };
    let mut figures = Vec::new();
    let measurement = minimum_time(refresh, |output| {
        let found = client.decrypt_private(&output.download()?)?;
        let error = compare(&parts(&found), &parts(values), found.error_bound())?;
        figures = vec![
            ("levels", output.level()? as f64),
            ("precision_bits", -error.log2()),
            ("tracked_bits", -found.error_bound().log2()),
        ];
        Ok(())
    })?;
    figures.extend(sizes.map(|(name, bytes)| (name, bytes as f64)));
    Ok(Measurement { figures, ..measurement })
}
