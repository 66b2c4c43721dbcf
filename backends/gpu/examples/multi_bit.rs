//! Times each form of the multi-bit blind rotation on the first GPU, from one lookup to a full batch, to show where one form
//! should give way to another. The arguments are the sizes of the batches.
//!
//! The keys and the inputs have the shapes of the 4-bit set and random words, since no kernel's time depends on their values.

use backend_default::prelude::*;
use commons::parameters::TfheParameters;
use pozzolan_backend_gpu::MultiBitForm::{Paired, PairedTwo, Summed};
use pozzolan_backend_gpu::prelude::*;
use specification::prelude::*;
use std::error::Error;
use std::time::{Duration, Instant};

const RUNS: usize = 5;

fn words(count: usize) -> Vec<u64> {
    (1..=count as u64).map(|index| index.pow(2).wrapping_mul(0x9e37_79b9_7f4a_7c15)).collect()
}

fn main() -> Result<(), Box<dyn Error>> {
    let counts =
        std::env::args().skip(1).map(|count| count.parse()).collect::<Result<Vec<usize>, _>>()?;
    let mut host = DefaultEngine::new()?;
    let mut gpu = GpuEngine::new()?;
    let set = TfheParameters::BITS_4_PAIRED.settings();
    let size = set.polynomial_size;
    let glwe_size = GlweSize(set.glwe_dimension.0 + 1);
    let large = set.glwe_dimension.0 * size.0;
    let small = set.lwe_dimension;

    let (base_log, levels) = set.keyswitch;
    let raw = words(large * levels.0 * (small.0 + 1));
    let raw = host.create_lwe_keyswitch_key_from(raw, small, base_log, levels)?;
    let keyswitch_key: GpuLweKeyswitchKey64 = gpu.convert_lwe_keyswitch_key(&raw)?;
    let (base_log, levels) = set.bootstrap;
    let raw = words(small.0 / 2 * 3 * levels.0 * glwe_size.0.pow(2) * size.0);
    let raw = host.create_lwe_bootstrap_key_from(raw, glwe_size, size, base_log, levels)?;
    let bootstrap_key: GpuFourierLweBootstrapKey64 = gpu.convert_lwe_bootstrap_key(&raw)?;
    let raw = host.create_glwe_ciphertext_vector_from(
        words(glwe_size.0 * size.0),
        set.glwe_dimension,
        size,
    )?;
    let tables: GpuGlweCiphertextVector64 = gpu.convert_glwe_ciphertext_vector(&raw)?;

    for count in counts {
        let raw =
            host.create_lwe_ciphertext_vector_from(words(count * (large + 1)), LweSize(large + 1))?;
        let input: GpuLweCiphertextVector64 = gpu.convert_lwe_ciphertext_vector(&raw)?;
        let lookups = vec![LweLookup::of(0); count];
        for form in [Summed, Paired, PairedTwo] {
            gpu.force_multi_bit_form(form);
            let mut best = Duration::MAX;
            for _ in 0..RUNS {
                let start = Instant::now();
                gpu.lookup_paired_lwe_ciphertext_vector(
                    &input,
                    &tables,
                    &lookups,
                    &keyswitch_key,
                    &bootstrap_key,
                )?;
                gpu.synchronize()?;
                best = best.min(start.elapsed());
            }
            let seconds = best.as_secs_f64();
            println!(
                "{count:>5} lookups, {form:?}: {:.3} ms, {:.0} a second",
                1e3 * seconds,
                count as f64 / seconds
            );
        }
    }
    Ok(())
}
