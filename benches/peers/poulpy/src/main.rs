//! Times one CKKS workload with Poulpy on one thread, and prints a line of JSON. The backend is that for AVX2,
//! or with the feature `ifma` that for AVX-512.
//!
//! It takes the workload's name, and for a bootstrap that of one of Poulpy's presets.

use poulpy_ckks::CKKSModuleInfos;
use poulpy_ckks::api::{CKKSMulOps, CKKSRotateOps};
use poulpy_ckks::layouts::EvalModRing;
use poulpy_ckks::presets::bootstrapping;
use poulpy_ckks::test_suite::presets::{BootstrappingPresetRun, preset_for_backend};
use poulpy_ckks::test_suite::reference_encoder::ReferenceEncoder;
use poulpy_ckks::test_suite::{BASE52_PARAMS_F64, CKKSTestParams, helpers};
use poulpy_cpu_avx::FFT64AvxEncodingTable;
#[cfg(not(feature = "ifma"))]
use poulpy_cpu_avx::{NTT4x30Avx as Backend, NTT4x30CIAvx as RealBackend};
#[cfg(feature = "ifma")]
use poulpy_cpu_avx512::{NTT3x42CIIfma as RealBackend, NTT3x42Ifma as Backend};
use poulpy_hal::api::ScratchOwnedBorrow;
use poulpy_hal::layouts::Module;
use std::collections::HashMap;
use std::time::{Duration, Instant};

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

const SCALE_BITS: usize = 40;

fn main() -> Outcome {
    let words = Vec::from_iter(std::env::args().skip(1));
    let (set, operation) =
        words.first().and_then(|it| it.split_once('.')).ok_or("name a workload")?;
    match set {
        "ckks13" => arithmetic(13, 2, operation),
        "ckks14" => arithmetic(14, 7, operation),
        "ckks15" => arithmetic(15, 18, operation),
        _ => bootstrap(words.get(1).ok_or("name a preset")?),
    }
}

/// Returns the shortest run in at least a second, and in at least five runs unless they take over ten seconds.
fn minimum_ms(mut work: impl FnMut()) -> f64 {
    let start = Instant::now();
    let mut times = Vec::new();
    while start.elapsed() < Duration::from_secs(if times.len() < 5 { 10 } else { 1 }) {
        let before = Instant::now();
        work();
        times.push(before.elapsed().as_secs_f64() * 1e3);
    }
    times.into_iter().fold(f64::MAX, f64::min)
}

/// Times a product or a rotation. Digits of one limb are the widest that keep 128 bits of security at these sizes.
fn arithmetic(log_size: usize, levels: usize, operation: &str) -> Outcome {
    let n = 1 << log_size;
    let k = 60 + SCALE_BITS * levels;
    let set = CKKSTestParams { n, k, hw: 2 * n / 3, prec_log_budget: 8, ..BASE52_PARAMS_F64 };
    let module = Module::<Backend>::new(n as u64);
    let host = Module::new(n as u64);
    let encoder = ReferenceEncoder::<FFT64AvxEncodingTable>::new::<f64>(n / 2)?;
    let (raw_secret, secret) = helpers::gen_sk_with_raw(&set, &module, &host, [1; 32]);
    let mut scratch = helpers::alloc_scratch(&set, &module);
    let scratch = &mut scratch.borrow();

    let zeros = vec![0.0; n / 2];
    let (x, y) = helpers::test_vector_1::<f64>(n / 2);
    let [left, right] = [&x, &y].map(|reals| {
        helpers::ckks_encrypt(&set, &module, &host, &encoder, &secret, k, reals, &zeros, scratch)
    });
    let mut result = helpers::alloc_ct(&set, &module, k);
    let (ms, (expected, _)) = if operation == "multiply" {
        let key = helpers::gen_tsk(&set, &module, &raw_secret, scratch);
        let work = || module.ckks_mul_into(&mut result, &left, &right, &key, scratch).unwrap();
        (minimum_ms(work), helpers::want_mul(&x, &zeros, &y, &zeros))
    } else {
        let element = module.ckks_galois_element(1);
        let key = helpers::gen_atk(&set, &module, element, &raw_secret, scratch);
        let keys = HashMap::from([(element, key)]);
        let work = || module.ckks_rotate_into(1, &mut result, &left, &keys, scratch).unwrap();
        (minimum_ms(work), helpers::want_rotate(&x, &zeros, 1, n / 2))
    };
    let (found, _) =
        helpers::ckks_decrypt_decode(&set, &module, &encoder, &result, &secret, scratch);
    report(ms, helpers::precision_stats(&found, &expected, SCALE_BITS).min_log2_prec, levels)
}

/// Times a bootstrap of complex slots.
fn bootstrap(name: &str) -> Outcome {
    let presets = bootstrapping::all()?;
    let preset = presets.iter().find(|preset| preset.name() == name).ok_or("no such preset")?;
    let preset = preset_for_backend::<Backend, RealBackend>(preset)?;
    let levels = (preset.output_k() - preset.input_k()) / preset.log_delta();
    let mut run = if preset.plan().eval_mod_ring() != EvalModRing::Standard {
        BootstrappingPresetRun::<Backend>::setup_ci(preset)
    } else {
        BootstrappingPresetRun::<Backend>::setup(preset)
    };
    let ms = minimum_ms(|| run.bootstrap());
    let (real, imaginary) = run.precision();
    report(ms, real.min_log2_prec.min(imaginary.min_log2_prec), levels)
}

fn report(ms: f64, bits: f64, levels: usize) -> Outcome {
    if bits < 10.0 {
        return Err(format!("Poulpy's result has only {bits:.1} bits").into());
    }
    println!(r#"{{"ms": {ms}, "precision_bits": {bits}, "levels": {levels}}}"#);
    Ok(())
}
