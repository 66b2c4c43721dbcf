//! The forms of the multi-bit blind rotation.

use super::*;
use backend_gpu::MultiBitForm::{self, Paired, PairedTwo, Summed};

const FORMS: [MultiBitForm; 3] = [Summed, Paired, PairedTwo];

#[test]
fn a_lone_lookup_uses_the_whole_card_and_a_full_batch_one_block_for_each() {
    let card = driver::FULL_CARDS[5];
    let client = ClientKey::generate(TfheParameters::BITS_4_PAIRED).unwrap();
    let server = Evaluator::new(gpu(card), &client.evaluation_key().unwrap()).unwrap();
    let lookup = |values: &[u64]| {
        let input = server.upload(&client.encrypt_bounded(values, 15).unwrap()).unwrap();
        input.lookup(|x| 15 - x).unwrap().download().unwrap();
        counted(card, || input.lookup(|x| 15 - x).unwrap().download().unwrap())
    };
    let (output, lone) = lookup(&[4]);
    assert_eq!(client.decrypt(&output).unwrap(), [11]);
    let noise = client.expose_secret_noise(&output).unwrap()[0];
    assert!(noise.abs() < 6.0 * output.noise_bound().0);
    assert!(lone.widest_launch >= 132, "{lone:?}");

    let (_, full) = driver::skipping_kernels(card, || lookup(&[4; 396]));
    assert_eq!(full.launches + 1, lone.launches);
}

#[test]
fn the_forms_give_the_same_bits_and_a_warm_lookup_only_launches() {
    let card = driver::FULL_CARDS[6];
    let mut rig = Rig::new(gpu(card));
    let small = rig.lwe_key::<u64>(6);
    let paired = rig.host.pair_lwe_secret_key(&small).unwrap();
    // The first shape has kernels of its own.
    for (size, decomposition) in [(2048, [23, 1]), (256, [12, 2])] {
        let (glwe, large) = rig.glwe_key(1, size);
        let law = Noise::TUniform(10);
        let (base_log, levels) = gadget([5, 3]);
        let ksk = rig.host.generate_new_lwe_keyswitch_key(&large, &small, levels, base_log, law);
        let ksk = rig.engine.convert_lwe_keyswitch_key(&ksk.unwrap()).unwrap();
        let (base_log, levels) = gadget(decomposition);
        let bsk = rig.host.generate_new_lwe_bootstrap_key(&paired, &glwe, base_log, levels, law);
        let bsk = rig.engine.convert_lwe_bootstrap_key(&bsk.unwrap()).unwrap();
        let tables = rig.tables(&random_words::<u64>(1, 2 * size), 1, size);
        let input = rig.vector(&random_words::<u64>(2, 3 * (size + 1)), size);
        let lookups = [LweLookup::of(0); 3];
        let [summed, paired, two] = FORMS.map(|form| {
            rig.engine.force_multi_bit_form(form);
            let mut lookup = || {
                rig.engine
                    .lookup_paired_lwe_ciphertext_vector(&input, &tables, &lookups, &ksk, &bsk)
            };
            lookup().unwrap();
            let (output, counts) = counted(card, lookup);
            assert_only_launches(counts);
            assert_eq!(counts.launches, if form == Summed && size == 2048 { 3 } else { 2 });
            rig.vector_words::<u64>(&output.unwrap())
        });
        assert!(summed == paired && summed == two, "N = {size}");
    }
}

/// Three CMuxes for each pair would have half of this variance. The conformance suite measures the form for full batches.
#[test]
fn the_form_for_few_lookups_has_the_noise_of_the_formula() {
    let mut engine = gpu(driver::LARGE_CARD);
    engine.force_multi_bit_form(Summed);
    pozzolan_tests::engines::paired_noise_is_within_the_formula::<u64, _>(Rig::new(engine));
}
