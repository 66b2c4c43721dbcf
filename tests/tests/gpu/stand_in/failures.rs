//! Failures of the driver, injected.

use super::*;
use std::error::Error;

/// Every kind of call, ending in a download.
fn job(
    engine: &mut GpuEngine,
    raw: &Raw,
    kept: &GpuLweCiphertextVector64,
) -> Result<LweCiphertextVector64, Box<dyn Error>> {
    fn engine_failure(error: impl Error + 'static) -> Box<dyn Error> {
        assert!(format!("{error:?}").starts_with("Engine("), "{error:?}");
        error.into()
    }
    let mut ksk = engine.convert_lwe_seeded_keyswitch_key(&raw.ksk).map_err(engine_failure)?;
    let mut bsk = engine.convert_lwe_seeded_bootstrap_key(&raw.bsk).map_err(engine_failure)?;
    let words: LweKeyswitchKey64 =
        engine.convert_lwe_keyswitch_key(&ksk).map_err(engine_failure)?;
    engine.discard_convert_lwe_keyswitch_key(&mut ksk, &words).map_err(engine_failure)?;
    let words: LweBootstrapKey64 =
        engine.convert_lwe_bootstrap_key(&bsk).map_err(engine_failure)?;
    engine.discard_convert_lwe_bootstrap_key(&mut bsk, &words).map_err(engine_failure)?;
    let tables = engine.convert_glwe_ciphertext_vector(&raw.tables).map_err(engine_failure)?;
    let terms = vec![LweTerm { vector: 0, index: 1, weight: 3 }];
    let sums = vec![LweCombination { terms, constant: 5 }; 2];
    let mut other = engine.fork()?;
    let mut input = other.combine_lwe_ciphertext_vectors(&[kept], &sums).map_err(engine_failure)?;
    engine.fuse_add_lwe_ciphertext_vector(&mut input, kept).map_err(engine_failure)?;
    let output = engine
        .lookup_lwe_ciphertext_vector(&input, &tables, &[LweLookup::of(0); 2], &ksk, &bsk)
        .map_err(engine_failure)?;
    engine.discard_convert_lwe_ciphertext_vector(&mut input, &output).map_err(engine_failure)?;
    engine.convert_lwe_ciphertext_vector(&input).map_err(engine_failure)
}

struct Raw {
    ksk: LweSeededKeyswitchKey64,
    bsk: LweSeededBootstrapKey64,
    tables: GlweCiphertextVector64,
}

#[test]
fn each_failed_call_is_an_error_that_leaks_nothing_and_leaves_the_engine_usable() {
    // This shape needs a workspace in global memory.
    const SIZE: usize = 8192;
    let card = driver::SMALL_CARDS[3];
    let mut client = Rig::new(());
    let small = client.lwe_key::<u64>(1);
    let (glwe, large) = client.glwe_key(1, SIZE);
    let host = &mut client.host;
    let (base_log, levels) = gadget([8, 2]);
    let table = random_words::<u64>(1, 2 * SIZE);
    let k = GlweDimension(1);
    let raw = Raw {
        ksk: host
            .generate_new_lwe_seeded_keyswitch_key(&large, &small, levels, base_log, QUIET)
            .unwrap(),
        bsk: host
            .generate_new_lwe_seeded_bootstrap_key(&small, &glwe, base_log, levels, QUIET)
            .unwrap(),
        tables: host.create_glwe_ciphertext_vector_from(table, k, PolynomialSize(SIZE)).unwrap(),
    };
    let words = random_words::<u64>(2, 2 * (SIZE + 1));
    let mut expected = None;
    for allowed in 0.. {
        let mut rig = Rig::new(gpu(card));
        let kept = rig.vector(&words, SIZE);
        driver::fail_after(allowed);
        let result = job(&mut rig.engine, &raw, &kept);
        let failed = driver::stop_failing();
        // A buffer that is dropped marks the end of its use, and a failure there costs only a longer wait.
        assert!(failed || result.is_ok(), "call {allowed}: {result:?}");

        assert!(rig.vector_words::<u64>(&kept) == words);
        let again = job(&mut rig.engine, &raw, &kept).unwrap();
        assert_eq!(&again, expected.get_or_insert(again.clone()));
        assert!(result.is_err() || result.is_ok_and(|result| result == again), "call {allowed}");
        drop((rig, kept));
        assert_eq!(driver::live_objects(card), 0, "call {allowed}");
        if !failed {
            assert!(allowed > 30, "the job made only {allowed} calls");
            break;
        }
    }
}

#[test]
fn each_failed_call_in_a_product_or_a_rotation_is_an_error_that_leaks_nothing() {
    use pozzolan_tests::rlwe::{CKKS, Session, insecure};
    let card = driver::SMALL_CARDS[6];
    let parameters = insecure(CKKS, 64, &[&[50], &[40]], &[50]);
    let mut it = Session::new(DefaultEngine::new().unwrap(), parameters, 1);
    let x = it.fresh(1).host;
    let key = it.key.0;
    let square = it.host.fully_multiply_rlwe_ciphertexts(&x, &x, &key).unwrap();
    let expected = it.host.rotate_left_rlwe_ciphertext(&square, 1, &key).unwrap();
    let job =
        |engine: &mut GpuEngine, x: &GpuRlweCiphertext| -> Result<RlweCiphertext, Box<dyn Error>> {
            let key: GpuRlweEvaluationKey = engine.convert_rlwe_evaluation_key(&key)?;
            let square = engine.fully_multiply_rlwe_ciphertexts(x, x, &key)?;
            let rotated = engine.rotate_left_rlwe_ciphertext(&square, 1, &key)?;
            Ok(engine.convert_rlwe_ciphertext(&rotated)?)
        };
    for allowed in 0.. {
        let mut engine = gpu(card);
        let kept = engine.convert_rlwe_ciphertext(&x).unwrap();
        driver::fail_after(allowed);
        let result = job(&mut engine, &kept);
        let failed = driver::stop_failing();
        match result {
            Ok(result) => assert!(result == expected, "call {allowed}"),
            Err(error) => {
                assert!(failed && format!("{error:?}").starts_with("Engine("), "call {allowed}")
            }
        }
        assert!(job(&mut engine, &kept).unwrap() == expected, "call {allowed}");
        if !failed {
            assert!(allowed > 30, "the job made only {allowed} calls");
            assert_refused(gpu(0).negate_rlwe_ciphertext(&kept), &["engine is on gpu:0"]);
            break;
        }
        drop((engine, kept));
        assert_eq!(driver::live_objects(card), 0, "call {allowed}");
    }
}

#[test]
fn starting_an_engine_can_fail_at_each_step_without_a_leak() {
    let card = driver::SMALL_CARDS[4];
    for allowed in 0.. {
        driver::fail_after(allowed);
        let result = GpuEngine::on_device(card).map(drop);
        assert_eq!(driver::live_objects(card), 0);
        if !driver::stop_failing() {
            assert!(result.is_ok() && allowed > 20, "{result:?} after {allowed} calls");
            break;
        }
        assert_refused(result, &["CUDA error 46"]);
    }
}

#[test]
fn a_half_written_output_is_refused_until_it_is_overwritten() {
    let mut rig = Rig::new(gpu(0));
    let input = rig.vector(&[1u64; 8], 3);
    let mut output = rig.vector(&[2u64; 8], 3);
    // The first use of an upload waits for it, which takes other calls.
    rig.engine.fuse_add_lwe_ciphertext_vector(&mut output, &input).unwrap();
    driver::fail_after(0);
    assert_refused(
        rig.engine.fuse_add_lwe_ciphertext_vector(&mut output, &input),
        &["cuLaunchKernel"],
    );
    driver::stop_failing();
    assert_refused(rig.engine.fuse_opp_lwe_ciphertext_vector(&mut output), &["invalid"]);
    assert_refused::<LweCiphertextVector64>(
        rig.engine.convert_lwe_ciphertext_vector(&output),
        &["invalid"],
    );
    rig.engine.discard_add_lwe_ciphertext_vector(&mut output, &input, &input).unwrap();
    assert_eq!(rig.vector_words::<u64>(&output), [2; 8]);
}

#[test]
fn a_failed_download_leaves_the_host_untouched_or_poisoned() {
    let mut rig = Rig::new(gpu(0));
    let count = 3 << 20;
    let vector = rig.vector(&vec![1u64; count], 1023);
    let mut outcomes = Vec::new();
    for allowed in 0..16 {
        let mut host =
            rig.host.create_lwe_ciphertext_vector_from(vec![0u64; count], LweSize(1024)).unwrap();
        driver::fail_after(allowed);
        let result = rig.engine.discard_convert_lwe_ciphertext_vector(&mut host, &vector);
        assert_eq!(result.is_err(), driver::stop_failing());
        assert!(host.as_words().iter().all(|&word| word == host.as_words()[0]));
        outcomes.push(host.as_words()[0]);
    }
    outcomes.dedup();
    assert_eq!(outcomes, [0, 0xa5a5_a5a5_a5a5_a5a5, 1]);
}

#[test]
fn a_lost_device_says_that_it_cannot_be_used() {
    let card = driver::SMALL_CARDS[5];
    let mut rig = Rig::new(gpu(card));
    let mut vector = rig.vector(&[1u64; 8], 3);
    driver::lose_card(card);
    assert!(matches!(rig.engine.synchronize(), Err(GpuError::DeviceLost { code: 700, .. })));
    assert_refused(
        rig.engine.fuse_opp_lwe_ciphertext_vector(&mut vector),
        &["no longer use that GPU"],
    );
    drop((rig, vector));
    assert_eq!(driver::live_objects(card), 0);
}
