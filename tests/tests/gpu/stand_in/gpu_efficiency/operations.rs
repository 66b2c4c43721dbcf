//! Single operations of CKKS, BGV and BFV.

use super::*;
use pozzolan_tests::rlwe::{self, CKKS, SCHEMES, Session, bootstrapping, vectors::Parties};

/// Runs 100 operations of ten kinds, and returns the last result.
fn mixed<E: RlweBackend>(
    engine: &mut E,
    x: &E::Ciphertext,
    factor: &E::Plaintext,
    key: &E::Key,
) -> E::Ciphertext {
    let mut sum = x.clone();
    for round in 0..10 {
        let rotated = engine.rotate_left_rlwe_ciphertext(x, [1, 5][round % 2], key).unwrap();
        let hoisted = engine.rotate_left_many_rlwe_ciphertext(&rotated, &[1, 5], key).unwrap();
        let difference = engine.subtract_rlwe_ciphertext(&hoisted[0], &hoisted[1]).unwrap();
        let tripled = engine.multiply_rlwe_ciphertext(&difference, &3_i64).unwrap();
        let opposite = engine.negate_rlwe_ciphertext(&tripled).unwrap();
        let scaled = engine.multiply_rlwe_ciphertext(x, factor).unwrap();
        let rescaled = engine.rescale_rlwe_ciphertext(&scaled).unwrap();
        let product = engine.fully_multiply_rlwe_ciphertexts(&opposite, x, key).unwrap();
        let lower = engine.switch_rlwe_modulus(&product, rescaled.level()).unwrap();
        sum = engine.add_rlwe_ciphertext(&lower, &rescaled).unwrap();
    }
    sum
}

#[test]
fn a_hundred_mixed_operations_only_launch_kernels() {
    let card = driver::FULL_CARDS[1];
    for scheme in SCHEMES {
        let mut it = Session::new(gpu(card), rlwe::toy(scheme, 3), 1);
        let x = it.fresh(1);
        let values = it.values(32);
        let factor = it.encode(&values, |encoding| encoding);
        mixed(&mut it.engine, &x.device, &factor.1, &it.key.1);
        let (result, counts) =
            counted(card, || mixed(&mut it.engine, &x.device, &factor.1, &it.key.1));
        assert_only_launches(counts);
        let expected = mixed(&mut it.host, &x.host, &factor.0, &it.key.0);
        assert!(it.engine.convert_rlwe_ciphertext(&result).ok() == Some(expected));
    }
}

#[test]
fn a_whole_bootstrap_only_launches_kernels() {
    let card = driver::FULL_CARDS[2];
    let client = VectorClientKey::generate(&bootstrapping::small(256, 1, 17)).unwrap();
    let key = client.evaluation_key_for(&[VectorUse::Bootstrap(128)]).unwrap();
    let it = Parties { server: VectorEvaluator::new(gpu(card), &key).unwrap(), client };
    let values = Vec::from_iter((0..128).map(|slot| f64::from(slot).sin()));
    it.up(&values, -1.0..=1.0).refresh().check().unwrap();
    let x = it.up(&values, -1.0..=1.0);
    let (fresh, counts) = counted(card, || x.refresh());
    assert_only_launches(counts);
    it.closely(fresh, &values);
}

#[test]
fn each_operation_has_its_few_launches_and_the_cpus_bits() {
    let card = driver::FULL_CARDS[3];
    let parameters = rlwe::insecure(CKKS, 4096, &[&[30, 30], &[40], &[40], &[40]], &[45, 45]);
    let mut it = Session::new(gpu(card), parameters, 1);
    let x = it.fresh(1);
    macro_rules! launches {
        (|$engine:ident, $x:ident, $key:pat_param| $work:expr) => {{
            let ($engine, $x, $key) = (&mut it.host, &x.host, &it.key.0);
            let expected: Vec<RlweCiphertext> = $work;
            let ($engine, $x, $key) = (&mut it.engine, &x.device, &it.key.1);
            let (found, counts) = counted(card, || $work);
            let download = |found| $engine.convert_rlwe_ciphertext(found).unwrap();
            assert!(Vec::from_iter(found.iter().map(download)) == expected);
            counts.launches
        }};
    }
    let sum = launches!(|engine, x, _| vec![engine.add_rlwe_ciphertext(x, x).unwrap()]);
    let rescaled = launches!(|engine, x, _| {
        let scaled = engine.multiply_rlwe_ciphertext(x, &0.5).unwrap();
        vec![engine.rescale_rlwe_ciphertext(&scaled).unwrap()]
    });
    let rotation =
        launches!(|engine, x, key| vec![engine.rotate_left_rlwe_ciphertext(x, 1, key).unwrap()]);
    let product = launches!(|engine, x, key| vec![
        engine.fully_multiply_rlwe_ciphertexts(x, x, key).unwrap()
    ]);
    let hoisted = launches!(|engine, x, key| engine
        .rotate_left_many_rlwe_ciphertext(x, &[1, 5], key)
        .unwrap());
    assert_eq!([sum, rescaled, rotation, product, hoisted], [1, 1 + 4, 8, 9, 4 + 5 * 2]);
}

/// The primes are those of `bench ckks16.rotate`. A smaller ring has the same rows.
#[test]
fn a_rotation_with_32_primes_moves_1364_rows() {
    const SIZE: usize = 4096;
    let card = driver::FULL_CARDS[4];
    let levels = [vec![&[30, 30][..]], vec![&[40]; 26]].concat();
    let mut it = Session::new(gpu(card), rlwe::insecure(CKKS, SIZE, &levels, &[46; 4]), 1);
    let x = it.fresh(1);
    it.engine.synchronize().unwrap();
    let (rotated, counts) = counted(card, || {
        let rotated = it.engine.rotate_left_rlwe_ciphertext(&x.device, 1, &it.key.1).unwrap();
        it.engine.synchronize().map(|()| rotated).unwrap()
    });
    assert_eq!((counts.launches, counts.row_bytes / (8 * SIZE)), (8, 1364));
    let expected = it.host.rotate_left_rlwe_ciphertext(&x.host, 1, &it.key.0).unwrap();
    assert!(it.engine.convert_rlwe_ciphertext(&rotated).ok() == Some(expected));
}
