//! Runs each hot kernel once between two marks, at sizes that are small enough to trace and are not secure.
//! `benches/arm/cycles.py` reads the trace. With the argument `portable`, the kernels are the portable ones.

use pozzolan_backend_default::portable_engine;
use pozzolan_backend_default::prelude::*;
use specification::prelude::*;
use std::hint::black_box;

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

const NOISE: Variance = Variance(1e-24);

#[inline(never)]
fn trace_mark() {
    black_box("a mark");
}

/// Prints a job's name, and marks its second run.
fn trace<T, E>(name: &str, mut job: impl FnMut() -> Result<T, E>) -> Result<T, E> {
    println!("{name}");
    job()?;
    trace_mark();
    let result = job();
    trace_mark();
    result
}

fn tfhe(engine: &mut DefaultEngine) -> Outcome {
    let small: LweSecretKey64 = engine.generate_new_lwe_secret_key(LweDimension(15))?;
    let large: LweSecretKey64 = engine.generate_new_lwe_secret_key(LweDimension(2048))?;
    let ring: GlweSecretKey64 =
        engine.generate_new_glwe_secret_key(GlweDimension(1), PolynomialSize(2048))?;
    let zero = engine.create_plaintext_from(&0_u64)?;

    let base = DecompositionBaseLog(23);
    let levels = DecompositionLevelCount(1);
    let raw = engine.generate_new_lwe_bootstrap_key(&small, &ring, base, levels, NOISE)?;
    let key: FftFourierLweBootstrapKey64 = engine.convert_lwe_bootstrap_key(&raw)?;
    let table = engine.create_plaintext_vector_from(&[0_u64; 2048])?;
    let table = engine.trivially_encrypt_glwe_ciphertext(GlweSize(2), &table)?;
    let input = engine.encrypt_lwe_ciphertext(&small, &zero, NOISE)?;
    let mut output = engine.encrypt_lwe_ciphertext(&large, &zero, NOISE)?;
    trace("15 CMuxes at N = 2048", || {
        engine.discard_bootstrap_lwe_ciphertext(&mut output, &input, &table, &key)
    })?;
    Ok(())
}

fn ckks(engine: &mut DefaultEngine) -> Outcome {
    let scheme = RlweScheme::Ckks { scale_bits: 40 };
    let levels: [&[u32]; 4] = [&[30, 30], &[40], &[40], &[40]];
    let settings = RlweSettings::new(scheme, PolynomialSize(2048), &levels, &[46]);
    let parameters = RlweParameters::new_insecure(settings)?;
    let secret = engine.generate_new_rlwe_secret_key(&parameters)?;
    let uses = [RlweKeyUse::Relinearize, RlweKeyUse::RotateLeft(1)];
    let key = engine.generate_new_rlwe_evaluation_key(&secret, &uses, parameters.top_level())?;
    let encoding = RlweEncoding::new(-1.0..=1.0);
    let plain = engine.encode_rlwe_plaintext(&parameters, &[0.5, -0.25], encoding)?;
    let x = engine.encrypt_rlwe_ciphertext(&secret, &plain)?;
    trace("a CKKS product at N = 2048, with 5 + 1 primes", || {
        engine.fully_multiply_rlwe_ciphertexts(&x, &x, &key)
    })?;
    trace("a CKKS rotation at that size", || engine.rotate_left_rlwe_ciphertext(&x, 1, &key))?;
    Ok(())
}

fn main() -> Outcome {
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global()?;
    let is_portable = std::env::args().any(|word| word == "portable");
    let mut engine = if is_portable { portable_engine()? } else { DefaultEngine::new()? };
    tfhe(&mut engine)?;
    ckks(&mut engine)
}
