//! The noise inside keys and ciphertexts, from below as well as from above.

use super::client::Client;
use super::*;
use crate::prelude::DefaultEngine;
use commons::rlwe::*;
use commons::rns::jobs::*;
use commons::rns::*;
use commons::simd::Isa;
use specification::prelude::*;
use std::iter::zip;

const SIZE: usize = 4096;

fn keys(scheme: RlweScheme) -> (DefaultEngine, RlweSecretKey) {
    let settings =
        RlweSettings::new(scheme, PolynomialSize(SIZE), &[&[45, 45], &[40], &[40]], &[50, 40]);
    let mut engine = DefaultEngine::with_insecure_seed(1);
    let secret = engine
        .generate_new_rlwe_secret_key(&RlweParameters::new_insecure(settings).unwrap())
        .unwrap();
    (engine, secret)
}

/// The coefficients of a sum, modulo its limb's prime.
fn coefficients(ring: &Ring, sum: Sum<Row>) -> Vec<f64> {
    let mut host = Host::new(Isa::detect());
    let limb = sum.limb;
    let row = host.sums(ring, &[sum]).unwrap().remove(0);
    host.decompositions(ring, &[Decomposition::new(ring, &[limb], |_| (&row, 1))]).unwrap()[0]
        .to_vec()
}

fn variance(values: &[f64], unit: u64) -> f64 {
    assert!(values.iter().all(|value| value % unit as f64 == 0.0));
    values.iter().map(|value| (value / unit as f64).powi(2)).sum::<f64>() / values.len() as f64
}

#[test]
fn every_row_of_every_key_has_its_own_noise_which_is_the_same_in_each_limb() {
    for scheme in
        [RlweScheme::Ckks { scale_bits: 40 }, RlweScheme::Bgv { plaintext_modulus: 65537 }]
    {
        let (mut engine, secret) = keys(scheme);
        let context = &secret.context;
        let s = &secret.rows;
        let mut seen = Vec::new();
        let mut check = |limbs: &[usize], noise: &dyn Fn(usize) -> Vec<f64>| {
            let first = noise(limbs[0]);
            assert!(limbs.iter().all(|&limb| noise(limb) == first) && !seen.contains(&first));
            assert!((9.5..11.5).contains(&variance(&first, context.unit())));
            seen.push(first);
        };
        let ring = &context.ring;
        let public = engine.generate_new_rlwe_public_key(&secret).unwrap();
        check(&[0, 1, 2, 3, 4], &|limb| {
            coefficients(
                ring,
                Sum::of(
                    limb,
                    [
                        Term::scaled(1.0, &public.rows[limb]),
                        Term::product(&public.rows[5 + limb], &s[limb]),
                    ],
                ),
            )
        });
        let uses = [RlweKeyUse::Relinearize, RlweKeyUse::RotateLeft(3), RlweKeyUse::Conjugate];
        for (purpose, key) in
            engine.generate_new_rlwe_evaluation_key(&secret, &uses, 2).unwrap().keys
        {
            let power = Modulus(2 * SIZE as u64).div(1, context.power(purpose).unwrap_or(1) as u64);
            let under = Host::new(Isa::detect())
                .permutations(ring, &Automorphism::new(power as usize, SIZE), s)
                .unwrap();
            for (digit, set) in key.digits.sets.iter().enumerate() {
                check(&key.limbs(4), &|limb| {
                    let p = ring.modulus(limb);
                    let [body, mask] = key.pair(digit, limb);
                    let factor = -p.centre(ring.product(key.digits.special.clone(), limb));
                    let message = Term {
                        factor,
                        left: &s[limb],
                        right: (purpose == uses[0]).then_some(&s[limb]),
                    };
                    let terms = [Term::scaled(1.0, body), Term::product(mask, &under[limb])];
                    coefficients(
                        ring,
                        Sum::of(
                            limb,
                            terms.into_iter().chain(set.contains(&limb).then_some(message)),
                        ),
                    )
                });
            }
        }
    }
}

#[test]
fn fresh_noise_has_the_variance_of_its_formula() {
    let (mut engine, secret) = keys(RlweScheme::Bfv { plaintext_modulus: 65537 });
    let zeros = engine
        .encode_rlwe_plaintext(&secret.parameters(), &[0_i64], RlweEncoding::new(0..=1))
        .unwrap();
    let public = engine.generate_new_rlwe_public_key(&secret).unwrap();
    let rounding = (1.0 + variance(secret.expose_secret(), 1) * SIZE as f64) / 12.0;
    for (fresh, expected) in [
        (engine.encrypt_rlwe_ciphertext(&secret, &zeros), 10.5),
        (engine.encrypt_rlwe_ciphertext(&public, &zeros), rounding),
    ] {
        let ratio =
            variance(&secret.expose_secret_phase(&fresh.unwrap(), 0).unwrap(), 65537) / expected;
        assert!((0.85..1.15).contains(&ratio), "{ratio}");
    }
}

#[test]
fn flooding_past_53_bits_has_uniform_low_bits() {
    let (mut engine, secret) = keys(RlweScheme::Ckks { scale_bits: 85 });
    let zeros = engine
        .encode_rlwe_plaintext(&secret.parameters(), &[0.0], RlweEncoding::new(0.0..=0.0))
        .unwrap();
    let host = Host::new(Isa::detect());
    let seed = commons::random::Seeder::insecure(2).seed().unwrap();
    let mut client = Client::new(&host, &secret.context);
    let rows = client.flood((&seed, 0), 80, &zeros.rows[..2]).ok().unwrap();
    let terms = client.terms(&rows).ok().unwrap();
    let q = i128::from(secret.context.ring.modulus(0).0);
    let samples = Vec::from_iter(
        zip(&terms[0][..], &terms[1][..]).map(|(&low, &high)| low as i128 + high as i128 * q),
    );
    let variance =
        samples.iter().map(|&sample| (sample as f64 / 2f64.powi(80)).powi(2)).sum::<f64>()
            / SIZE as f64;
    assert!((0.9..1.1).contains(&variance), "{variance}");
    for bit in 0..78 {
        let ones = samples.iter().filter(|&&sample| sample >> bit & 1 == 1).count();
        assert!(ones.abs_diff(SIZE / 2) < 160, "bit {bit} is set in {ones}");
    }
}

#[test]
fn a_key_past_the_assumed_norm_is_not_kept() {
    let host = Host::new(Isa::detect());
    let (_, secret) = keys(RlweScheme::Ckks { scale_bits: 40 });
    let ones = host.buffer(&secret.context.ring, |row| row.fill(1.0)).unwrap();
    assert!(
        Client::new(&host, &secret.context)
            .secret_key_from(secret.key, ones.into())
            .unwrap()
            .is_none()
    );
}

/// A range within the plaintext modulus takes a path with no division.
#[test]
fn integers_encode_to_the_same_rows_under_any_range_that_holds_them() {
    let (mut engine, secret) = keys(RlweScheme::Bgv { plaintext_modulus: 65537 });
    let parameters = secret.context.parameters();
    let values = [-32768_i64, -1, 0, 1, 32768];
    let [narrow, wrapping] = [(-32768..=32768).into(), RlweRange::Wrapping].map(|range| {
        let encoded = engine.encode_rlwe_plaintext(&parameters, &values, RlweEncoding::new(range));
        let plaintext: RlwePlaintext = encoded.unwrap();
        Vec::from_iter(plaintext.rows.iter().map(|row| row.to_vec()))
    });
    assert!(narrow == wrapping);
}
