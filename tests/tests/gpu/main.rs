//! The GPU backend. These tests run on the stand-in driver, unless `POZZOLAN_REAL_GPU` is set;
//! then skip those named `stand_in`, which control or inspect the driver.

#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

mod against_cpu;
mod jobs;
mod memory;
mod multi_bit;
mod stand_in;
mod system;

use backend_default::*;
use commons::word::Word;
use pozzolan::prelude::*;
use pozzolan_tests::support::*;
use std::sync::OnceLock;

fn choose_driver() {
    if std::env::var_os("POZZOLAN_REAL_GPU").is_none() {
        pozzolan_stand_in::install();
    } else {
        // Starting a real context is slow, so one engine keeps it alive between tests.
        static KEEPER: OnceLock<GpuEngine> = OnceLock::new();
        KEEPER.get_or_init(|| GpuEngine::new().unwrap());
    }
}

fn gpu(index: usize) -> GpuEngine {
    choose_driver();
    GpuEngine::on_device(index).unwrap()
}

/// Raw keys and a table, of any shape, and the engine's copies of them.
struct Lookup {
    large: LweSecretKey64,
    ksk: GpuLweKeyswitchKey64,
    bsk: GpuFourierLweBootstrapKey64,
    tables: GpuGlweCiphertextVector64,
}

impl Lookup {
    /// The table gives message 1 for any input in the lower half of the torus.
    fn new(
        rig: &mut Rig<GpuEngine>,
        n: usize,
        (k, size, decomposition): (usize, usize, [usize; 2]),
    ) -> Self {
        let small = rig.lwe_key::<u64>(n);
        let (glwe, large) = rig.glwe_key(k, size);
        let (base_log, levels) = gadget([5, 3]);
        let law = Noise::TUniform(10);
        let ksk =
            rig.host.generate_new_lwe_keyswitch_key(&large, &small, levels, base_log, law).unwrap();
        let (base_log, levels) = gadget(decomposition);
        let bsk =
            rig.host.generate_new_lwe_bootstrap_key(&small, &glwe, base_log, levels, law).unwrap();
        Self {
            large,
            ksk: rig.engine.convert_lwe_keyswitch_key(&ksk).unwrap(),
            bsk: rig.engine.convert_lwe_bootstrap_key(&bsk).unwrap(),
            tables: rig.tables(
                &[vec![0; k * size], vec![encode::<u64>(1); size]].concat(),
                k,
                size,
            ),
        }
    }

    /// Looks up `count` messages, checks the results, and gives their words.
    fn run(&self, rig: &mut Rig<GpuEngine>, count: usize) -> Vec<u64> {
        let messages: Vec<_> = [4, 12, 12].into_iter().cycle().take(count).collect();
        let input = rig.encrypt(&self.large, &messages);
        let input = rig.engine.convert_lwe_ciphertext_vector(&input).unwrap();
        let tables = &self.tables;
        let indices = &vec![0; count];
        let output = rig.engine.lookup_lwe_ciphertext_vector(
            &input,
            tables,
            &Vec::from_iter(indices.iter().copied().map(LweLookup::of)),
            &self.ksk,
            &self.bsk,
        );
        let words = rig.vector_words::<u64>(&output.unwrap());
        let expected: Vec<_> = [1, 15, 15].into_iter().cycle().take(count).collect();
        assert!(decode(&rig.phases(&self.large, &words)) == expected);
        words
    }
}

mod conformance {
    pozzolan_tests::conformance_suite!(crate::gpu(0));
    pozzolan_tests::rlwe_suite!(crate::gpu(0));
    pozzolan_tests::program_suite!(crate::gpu(0));
}
