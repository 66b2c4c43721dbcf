//! The golden files of CKKS, BGV and BFV.

use super::golden::{is_wanted, kept};
use super::*;
use pozzolan_tests::rlwe::bootstrapping::small;
use pozzolan_tests::rlwe::{BFV, BGV, CKKS, insecure};

fn parameters(scheme: RlweScheme) -> RlweParameters {
    insecure(scheme, 64, &[&[33, 30], &[40]], &[44, 30])
}

pub(super) fn entities_keep_their_meaning() {
    use RlweKeyUse::*;
    let host = &mut DefaultEngine::new().unwrap();
    let parameters = kept("RlweParameters", || parameters(BGV));
    assert_eq!((parameters.settings().scheme, parameters.top_level()), (BGV, 1));
    let [secret, other]: [RlweSecretKey; 2] = ["RlweSecretKey", "RlweSecretKey-other"]
        .map(|name| kept(name, || host.generate_new_rlwe_secret_key(&parameters).unwrap()));
    let public = kept("RlwePublicKey", || host.generate_new_rlwe_public_key(&secret).unwrap());
    let key = kept("RlweEvaluationKey", || {
        host.generate_new_rlwe_evaluation_key(&secret, &[Relinearize, RotateLeft(1), Conjugate], 1)
            .unwrap()
    });
    let switch = kept("RlweEvaluationKey-switch", || {
        host.generate_new_rlwe_keyswitch_key(&secret, &other).unwrap()
    });

    let values = Vec::from_iter(-9..55_i64);
    let encoding = RlweEncoding::new(-9..=99);
    let plaintext = kept("RlwePlaintext", || {
        host.encode_rlwe_plaintext(&parameters, &values, encoding).unwrap()
    });
    let periodic = kept("RlwePlaintext-periodic", || {
        host.encode_rlwe_plaintext(&parameters, &values[..4], encoding.periodic()).unwrap()
    });
    assert_eq!(host.decode_rlwe_plaintext(&plaintext), Ok(values.clone()));
    assert_eq!(host.decode_rlwe_plaintext(&periodic), Ok(values[..4].repeat(16)));

    let x = kept("RlweCiphertext-seeded", || {
        host.encrypt_rlwe_ciphertext(&secret, &plaintext).unwrap()
    });
    let square = kept("RlweCiphertext-product", || host.multiply_rlwe_ciphertext(&x, &x).unwrap());
    let squares = Vec::from_iter(values.iter().map(|value| value * value));
    let shares = RlweLimbs::split(&x, 2);
    let share = kept("RlweLimbs", || shares[1].clone());
    let products = [&shares[0], &share].map(|it| it.multiply(it).unwrap());
    assert!(
        share.range() == (1..3)
            && bytes_of(&RlweLimbs::join(&products).unwrap()) == bytes_of(&square)
    );
    assert!(RlweLimbs::join(&products[1..]).is_err() && share.add(&shares[0]).is_err());
    let mut rotated = values.clone();
    rotated.chunks_mut(32).for_each(|row| row.rotate_left(1));
    for (result, secret, expected) in [
        (host.encrypt_rlwe_ciphertext(&public, &plaintext).unwrap(), &secret, values.clone()),
        (host.relinearize_rlwe_ciphertext(&square, &key).unwrap(), &secret, squares),
        (host.rotate_left_rlwe_ciphertext(&x, 1, &key).unwrap(), &secret, rotated),
        (
            host.swap_rows_rlwe_ciphertext(&x, &key).unwrap(),
            &secret,
            [&values[32..], &values[..32]].concat(),
        ),
        (host.keyswitch_rlwe_ciphertext(&x, &switch).unwrap(), &other, values.clone()),
    ] {
        assert_eq!(host.decrypt_rlwe_ciphertext(secret, &result), Ok(expected));
    }
}

fn parties(
    folder: &str,
    name: &str,
    parameters: RlweParameters,
    uses: &[VectorUse],
) -> (VectorClientKey, VectorEvaluator) {
    let path = golden_folder().join(format!("{folder}VectorClientKey-{name}.pzl"));
    if is_wanted(&path) {
        VectorClientKey::generate(&parameters).unwrap().save_secret(&path).unwrap();
    }
    let client: VectorClientKey = golden(&format!("{folder}VectorClientKey-{name}"));
    let key = kept(&format!("{folder}VectorEvaluationKey-{name}"), || {
        client.evaluation_key_for(uses).unwrap()
    });
    (client, Device::Cpu.vector_evaluator(&key).unwrap())
}

/// A whole key is too long for the tests of damage, so it has a folder of its own, and they get one part.
pub(super) fn bootstrapping_keys_keep_their_meaning() {
    let (client, server) =
        parties("../v1-long/", "bootstrap", small(64, 1, 10), &[VectorUse::Bootstrap(16)]);
    let x = server.upload(&client.encrypt(&[0.5, -1.0, 0.25], -1.0..=1.0).unwrap()).unwrap();
    let cube = client.decrypt_private(&(&x * &x * &x).download().unwrap()).unwrap();
    assert!(
        cube.iter().zip([0.125, -1.0, 0.015625]).all(|(found, exact)| (found - exact).abs() < 2e-3)
    );
    // The smaller key, whose parameters fit the sine with a quartic.
    let parameters = small(64, 1, 19);
    let (client, server) =
        parties("../v2-long/", "bootstrap", parameters, &[VectorUse::Bootstrap(4)]);
    let x = server.upload(&client.encrypt(&[0.5, -1.0, 0.25], -1.0..=1.0).unwrap()).unwrap();
    let fresh = client.decrypt_private(&x.refresh().download().unwrap()).unwrap();
    assert!(fresh.iter().zip([0.5, -1.0, 0.25]).all(|(found, exact)| (found - exact).abs() < 4e-6));
    let part: RlweEvaluationKey = kept("RlweEvaluationKey-raise", || {
        let mut host = DefaultEngine::new().unwrap();
        let secret = host.generate_new_rlwe_secret_key(&small(64, 1, 10)).unwrap();
        host.generate_new_rlwe_evaluation_key(&secret, &[RlweKeyUse::RaiseModulus], 0).unwrap()
    });
    assert_eq!(part.uses(), [RlweKeyUse::RaiseModulus]);
}

pub(super) fn vectors_keep_their_meaning() {
    let uses = [VectorUse::Multiply, VectorUse::Sum(4)];
    let (client, server) = parties("", "ckks", parameters(CKKS), &uses);
    let public = kept("VectorPublicKey", || client.public_key().clone());
    let reals =
        kept("EncryptedVector-real", || client.encrypt(&[1.5, 2.0, 3.0], 1.0..=4.0).unwrap());
    let twos = server.upload(&public.encrypt(&[2.0; 3], 0.0..=2.0).unwrap()).unwrap();
    let dot = server.upload(&reals).unwrap().dot(twos).download().unwrap();
    assert!((client.decrypt_private(&dot).unwrap()[0] - 13.0).abs() < 1e-6);
    let z = Complex64::new(0.5, -1.0);
    let disc = RlweRange::Complex { radius: 2.0 };
    let complex = kept("EncryptedVector-complex", || {
        (server.upload(&public.encrypt(&[z, z * z], disc).unwrap()).unwrap() + z).shrink().unwrap()
    });
    let found = client.decrypt_private(&complex).unwrap();
    assert!((found[0] - z - z).norm_sqr() + (found[1] - z * z - z).norm_sqr() < 1e-12);

    let (client, server) = parties("", "bfv", parameters(BFV), &uses);
    let long = Vec::from_iter(0..70_u64);
    let two_items =
        kept("EncryptedVector-wrapping", || client.encrypt(&long, RlweRange::Wrapping).unwrap());
    assert_eq!(client.decrypt(&two_items).unwrap(), long);
    let signed = kept("EncryptedVector-signed", || client.encrypt(&[-3_i64, -4], -9..=-1).unwrap());
    let signed = server.upload(&signed).unwrap();
    assert_eq!(client.decrypt(&signed.dot(&signed).download().unwrap()).unwrap(), [25]);
}
