//! The forms of the multi-bit blind rotation.

use super::*;
use backend_gpu::MultiBitForm::{self, Paired, PairedTwo, Summed};

pub(crate) const FORMS: [MultiBitForm; 3] = [Summed, Paired, PairedTwo];

/// Three lookups of random words, in the shape that has the forms. Their number is odd, so a block of two has a slot to spare.
pub(crate) struct PairedLookups {
    ksk: GpuLweKeyswitchKey64,
    bsk: GpuFourierLweBootstrapKey64,
    tables: GpuGlweCiphertextVector64,
    input: GpuLweCiphertextVector64,
}

impl PairedLookups {
    pub(crate) fn new(rig: &mut Rig<GpuEngine>) -> Self {
        const SIZE: usize = 2048;
        let small = rig.lwe_key::<u64>(6);
        let paired = rig.host.pair_lwe_secret_key(&small).unwrap();
        let (glwe, large) = rig.glwe_key(1, SIZE);
        let law = Noise::TUniform(10);
        let (base_log, levels) = gadget([5, 3]);
        let ksk = rig.host.generate_new_lwe_keyswitch_key(&large, &small, levels, base_log, law);
        let (base_log, levels) = gadget([23, 1]);
        let bsk = rig.host.generate_new_lwe_bootstrap_key(&paired, &glwe, base_log, levels, law);
        Self {
            ksk: rig.engine.convert_lwe_keyswitch_key(&ksk.unwrap()).unwrap(),
            bsk: rig.engine.convert_lwe_bootstrap_key(&bsk.unwrap()).unwrap(),
            tables: rig.tables(&random_words::<u64>(1, 2 * SIZE), 1, SIZE),
            input: rig.vector(&random_words::<u64>(2, 3 * (SIZE + 1)), SIZE),
        }
    }

    pub(crate) fn run(
        &self,
        engine: &mut GpuEngine,
        form: MultiBitForm,
    ) -> GpuLweCiphertextVector64 {
        let Self { ksk, bsk, tables, input } = self;
        engine.force_multi_bit_form(form);
        let lookups = [LweLookup::of(0); 3];
        engine.lookup_paired_lwe_ciphertext_vector(input, tables, &lookups, ksk, bsk).unwrap()
    }

    pub(crate) fn words(&self, rig: &mut Rig<GpuEngine>, form: MultiBitForm) -> Vec<u64> {
        let output = self.run(&mut rig.engine, form);
        rig.vector_words(&output)
    }
}

#[test]
fn the_forms_give_the_same_bits() {
    let mut rig = Rig::new(gpu(0));
    let lookups = PairedLookups::new(&mut rig);
    let [summed, paired, two] = FORMS.map(|form| lookups.words(&mut rig, form));
    assert!(summed == paired && summed == two);
}
