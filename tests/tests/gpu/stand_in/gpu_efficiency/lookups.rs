//! Multi-bit lookups.

use super::*;
use crate::multi_bit::{FORMS, PairedLookups};
use backend_gpu::MultiBitForm::Summed;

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
fn a_warm_lookup_only_launches() {
    let card = driver::FULL_CARDS[6];
    let mut rig = Rig::new(gpu(card));
    let lookups = PairedLookups::new(&mut rig);
    for form in FORMS {
        lookups.run(&mut rig.engine, form);
        let (_, counts) = counted(card, || lookups.run(&mut rig.engine, form));
        assert_only_launches(counts);
        assert_eq!(counts.launches, if form == Summed { 3 } else { 2 });
    }
}
