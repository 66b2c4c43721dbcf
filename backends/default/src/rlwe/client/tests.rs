//! What the two protocols hide, seen with the secrets at hand.

use super::product::{Chooser, MaskedSum, signed, unpack};
use super::*;
use crate::rlwe::*;
use commons::rlwe::*;
use specification::prelude::*;
use std::iter::zip;

fn plan(choices: usize, columns: usize) -> ProductPlan {
    let request =
        ProductRequest { choices, options: 1, columns, norm: 1 << 14, deviation: 0, sums: 1 };
    request.plan().unwrap()
}

fn deviation(samples: &[f64]) -> f64 {
    (samples.iter().map(|it| it * it).sum::<f64>() / samples.len() as f64).sqrt()
}

#[test]
fn the_largest_sums_of_either_sign_are_exact() {
    let plan = plan(4095, 3);
    let chooser = Chooser::new(&plan).unwrap();
    for row in [[1 << 14, 0, 0], [0, 0, -1 << 14]] {
        let choices = chooser.encrypt(&[1; 4095]).unwrap();
        let mut sum = MaskedSum::new(&plan, chooser.public_key(), choices).unwrap();
        let rows = row.repeat(4095);
        rows.chunks(3 * plan.group).for_each(|rows| sum.add(rows).unwrap());
        assert!(sum.add(&rows[..3 * plan.group]).is_err());
        let (reply, masks) = sum.finish(chooser.public_key()).unwrap();
        let masked = chooser.decrypt(&reply).unwrap();
        let found =
            zip(masked, masks).map(|(it, mask)| signed(it.wrapping_sub(mask), plan.sum_bits));
        assert!(found.eq(row.map(|it| 4095 * i64::from(it))));
        assert!(chooser.decrypt(&reply[1..]).is_err());
    }
}

#[test]
fn a_reply_is_masked_rerandomized_and_flooded_even_if_the_matrix_is_zero() {
    let plan = plan(2, 8000);
    let context = Context::of(&plan.parameters);
    let chooser = Chooser::new(&plan).unwrap();
    let start = || MaskedSum::new(&plan, chooser.public_key(), chooser.encrypt(&[1, 0]).unwrap());
    let (reply, _) = start().unwrap().finish(chooser.public_key()).unwrap();
    let fractions = |numbers: Vec<u64>, bits| {
        Vec::from_iter(numbers.iter().map(|&it| signed(it, bits) as f64 / 2f64.powi(bits as i32)))
    };
    let mask =
        Vec::from_iter((0..context.ring.size()).map(|at| unpack(&reply, plan.reply_bits, at)));
    for uniform in [
        fractions(mask, plan.reply_bits),
        fractions(chooser.decrypt(&reply).unwrap(), plan.sum_bits),
    ] {
        assert!((deviation(&uniform) * 12f64.sqrt() - 1.0).abs() < 0.05);
    }

    // The noise of a block before it is rounded, with and without sanitizing, for a matrix of the largest norm.
    let mut sum = start().unwrap();
    let mut row = vec![0; 8000];
    row[..64].fill(1 << 11);
    sum.add(&row.repeat(2)).unwrap();
    let noise = |rows| {
        let state = State { count: 1, ..sum.choices.state.clone() };
        chooser.secret.expose_secret_phase(&Batch::new(state, rows), plan.sum_bits).unwrap()
    };
    let clean =
        with_client(context, |client, seed| sum.sanitized(client, &seed, chooser.public_key(), 0));
    let bare = noise(sum.totals[0].clone());
    let bound = plan.request.noise_bound(context.ring.size());
    assert!(
        (0.7..1.3).contains(&(15.0 * deviation(&bare) / bound))
            && bare.iter().all(|it| it.abs() < bound)
    );
    let flooding = deviation(&noise(clean.unwrap()));
    assert!((flooding / 2f64.powi(plan.flood_bits as i32) - 1.0).abs() < 0.06);
    assert!(flooding > 0.94 * bound * (12.0 * 8000f64).sqrt() * 32768.0);
}

#[test]
fn a_joint_key_stays_within_its_bounds_and_needs_every_share() {
    let range = (0..=100).into();
    let request = JointRequest {
        range,
        error: 0.0,
        is_scale_invariant: false,
        depth: 0,
        shares: 12,
        decryptions: 1,
    };
    let plan = request.plan().unwrap();
    let mut engine = crate::prelude::DefaultEngine::new().unwrap();
    let shares =
        Vec::from_iter((0..12).map(|_| joint::key_share(&plan, CompressionSeed(7)).unwrap()));
    let mut public = Vec::from_iter(shares.iter().map(|it| &it.1));
    let key = joint::public_key(&plan, &public, Fingerprint::default()).unwrap();
    let values = Vec::from_iter((0..1000).map(|it| it % 101_i64));
    let plaintext =
        engine.encode_rlwe_plaintext(&plan.parameters, &values, RlweEncoding::new(range)).unwrap();
    let ciphertext = engine.encrypt_rlwe_ciphertext(&key, &plaintext).unwrap();

    let context = Context::of(&plan.parameters);
    let rows = with_client(context, |client, _| {
        joint::total(client, &Vec::from_iter(shares.iter().map(|it| &it.0.rows[..])))
    });
    let whole = RlweSecretKey { key: key.key, rows: rows.unwrap(), ..shares[0].0.clone() };
    let mut phase = context.ring.buffer().unwrap();
    phase.copy_from_slice(&whole.expose_secret_phase(&ciphertext, 0).unwrap());
    let real = Context::of(
        &RlweRequest::ckks(0, 10).insecure_parameters(PolynomialSize(phase.len())).unwrap(),
    )
    .clone();
    let norm = Log2Bound::of(real.slots().canonical_norm(commons::simd::Isa::detect(), &phase));
    assert!(
        norm < ciphertext.state.noise && norm * Log2Bound(7.0) > ciphertext.state.noise,
        "{norm:?}"
    );

    let share =
        |secret| joint::decryption_share(&plan, secret, &ciphertext, &ciphertext, 0).unwrap();
    let mut parts = Vec::from_iter(shares.iter().map(|it| share(&it.0)));
    let right = |parts: &[RlwePlaintext]| {
        let found = joint::decrypt::<i64>(&plan, &ciphertext, &[parts.to_vec()]);
        found.map(|found| zip(found, &values).filter(|(a, b)| a == *b).count()).ok()
    };
    assert_eq!([right(&parts), right(&parts[1..])], [Some(1000), None]);
    parts[0] = parts[1].clone();
    assert!(right(&parts).unwrap() < 5);
    let stranger = joint::key_share(&plan, CompressionSeed(8)).unwrap().1;
    public[3] = &stranger;
    assert!(joint::public_key(&plan, &public, key.key).is_err());
}
