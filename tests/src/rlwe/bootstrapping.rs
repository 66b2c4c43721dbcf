//! CKKS bootstrapping, on small rings.

use super::functions::grid;
use super::vectors::Parties;
use super::*;
use crate::support::assert_refused;

pub fn small(size: usize, depth: usize, precision_bits: u32) -> RlweParameters {
    RlweRequest::bootstrapping(depth, precision_bits)
        .insecure_parameters(PolynomialSize(size))
        .unwrap()
}

fn parties<E: RlweBackend>(engine: E, parameters: &RlweParameters, uses: &[VectorUse]) -> Parties {
    let client = VectorClientKey::generate(parameters).unwrap();
    Parties {
        server: VectorEvaluator::new(engine, &client.evaluation_key_for(uses).unwrap()).unwrap(),
        client,
    }
}

pub fn raising_adds_small_whole_numbers_to_the_coefficients<E: RlweBackend>(make: impl Fn() -> E) {
    // Level 0 has one prime, and then two.
    for precision in [17, 26] {
        let mut it = Session::new(make(), small(4096, 1, precision), 1);
        let key = it
            .host
            .generate_new_rlwe_evaluation_key(&it.secret, &[RlweKeyUse::RaiseModulus], 0)
            .unwrap();
        let x = it.fresh(2);
        let on_device = it.engine.convert_rlwe_evaluation_key(&key).unwrap();
        let raised = it.host.raise_rlwe_modulus(&x.host, &key).unwrap();
        let theirs = it.engine.raise_rlwe_modulus(&x.device, &on_device).unwrap();
        assert!(it.engine.convert_rlwe_ciphertext(&theirs).ok() == Some(raised.clone()));
        let RlweScale::Real(modulus) = raised.scale() else { panic!("it is CKKS") };
        let [before, after] =
            [&x.host, &raised].map(|value| it.secret.expose_secret_phase(value, 0).unwrap());
        let added = Vec::from_iter(
            before.iter().zip(after.iter()).map(|(before, after)| (after - before) / modulus),
        );
        assert!(
            added.iter().all(|whole| (whole - whole.round()).abs() < 1e-6 && whole.abs() <= 16.0)
        );
        // A sum of 33 uniform numbers: the ephemeral secret has its weight, and no less.
        let variance = added.iter().map(|whole| whole * whole).sum::<f64>() / added.len() as f64;
        assert!((variance / 2.75 - 1.0).abs() < 0.08, "{variance}");
    }
}

pub fn a_refresh_keeps_its_promised_bits_for_any_slots_and_range<E: RlweBackend>(
    make: impl Fn() -> E,
) {
    for (size, len, bits) in [
        (64, 32, 10),
        (64, 1, 17),
        (64, 2, 20),
        (64, 7, 23),
        (256, 128, 26),
        (256, 16, 21),
        (2048, 1024, 17),
    ] {
        let promise = 0.5f64.powi(bits as i32);
        let worst_under_a_new_key = || {
            let it = parties(make(), &small(size, 1, bits), &[VectorUse::Bootstrap(len)]);
            let values = if len == 1 { vec![-1.0] } else { grid(-1.0, 1.0, len) };
            let x = it.up(&values, -1.0..=1.0);
            let fresh = x.refresh();
            assert_eq!(fresh.level().unwrap(), 1);
            it.within(&fresh, values, promise + x.error_bound().unwrap())
        };
        // Every key must keep the promise. One in thirty on the smallest ring keeps it by 8 bits more.
        let mut errors = std::iter::repeat_with(worst_under_a_new_key).take(5);
        assert!(errors.any(|worst| len < 16 || worst > promise / 256.0), "{size} {len} {bits}");
    }
    let it = parties(make(), &small(64, 1, 20), &[VectorUse::Bootstrap(usize::MAX)]);
    for (min, max, len, radius) in [
        (1.0, 1.0, 32, 1.0),
        (1e3, 1e3 + 1e-3, 3, 1.0),
        (-5.0, 250.0, 70, 128.0),
        (-65536.0, 65536.0, 5, 65536.0),
    ] {
        it.within(
            &it.up(&grid(min, max, len), min..=max).refresh(),
            grid(min, max, len),
            1.2e-6 * radius,
        );
    }
    assert_refused(it.up(&[1.0], 0.0..=1e6).refresh().check(), &["0.0..=1000000.0", "65536"]);

    let points = Vec::from_iter(
        (0..32).map(|step| Complex64::new(f64::from(step).cos(), f64::from(step).sin()) * 2.99),
    );
    let fresh = it.up(&points, RlweRange::Complex { radius: 3.0 }).refresh();
    let found = it.client.decrypt_private(&fresh.download().unwrap()).unwrap();
    assert!(
        found.error_bound() < 6e-6
            && found
                .iter()
                .zip(points)
                .all(|(a, b)| (a - b).norm_sqr().sqrt() <= found.error_bound())
    );
}

pub fn the_fast_key_is_larger_and_as_precise<E: RlweBackend>(make: impl Fn() -> E) {
    let parameters = small(512, 1, 19);
    let values = grid(-1.0, 1.0, 256);
    let [usual, fast] = [VectorUse::Bootstrap(256), VectorUse::FastBootstrap(256)].map(|purpose| {
        let it = parties(make(), &parameters, &[purpose]);
        it.within(&it.up(&values, -1.0..=1.0).refresh(), values.clone(), 3e-6);
        it.client.plan_evaluation_key(&[purpose]).unwrap().file_bytes()
    });
    assert!(5 * usual < 4 * fast, "{usual} {fast}");
}

pub fn a_chain_of_100_products_stays_within_its_bound<E: RlweBackend>(make: impl Fn() -> E) {
    let it = parties(make(), &small(64, 10, 20), &[VectorUse::Bootstrap(32)]);
    let starts = grid(-1.0, 1.0, 32);
    let factors = grid(0.97, 1.0, 32);
    let factor = it.up(&factors, -1.0..=1.0);
    let product = (0..100).fold(it.up(&starts, -1.0..=1.0), |product, _| product * &factor);
    // Nine refreshes, and little else.
    it.within(
        &product,
        starts.iter().zip(factors).map(|(start, factor)| start * factor.powi(100)),
        20.0 * 0.5f64.powi(20),
    );
    assert_eq!(product.level().unwrap(), 0);
}

pub fn every_operation_refreshes_by_itself<E: RlweBackend>(make: impl Fn() -> E) {
    let it = Parties::new(make(), &small(64, 5, 20));
    let spend = |x: FheVector<f64>| (0..5).fold(x, |x, _| x * &[1.0; 3]);
    let x = spend(it.up(&[0.5, -0.25, 1.0], -1.0..=1.0));
    assert_eq!((x.level().unwrap(), (&x + &x * 3.0).level().unwrap()), (0, 0));
    it.within(&(&x * &x), [0.25, 0.0625, 1.0], 1e-5);
    it.within(&(&x * 0.5), [0.25, -0.125, 0.5], 1e-5);
    it.within(&(&Matrix::new(1, 3, vec![2.0, 4.0, 0.5]).unwrap() * &x), [0.5], 1e-4);
    it.within(&(&x + it.up(&[1.0], 0.0..=1.0)).sum(), [4.25], 1e-4);
    it.within(&x.exp(1e-4).ln(1e-3), [0.5, -0.25, 1.0], 2e-3);
    it.within(&x.sign(0.01, 1e-3), [1.0, -1.0, 1.0], 1.01e-3);
    assert_refused((&x * 100.0).sigmoid(1e-4).check(), &["levels, has 5, which reach"]);

    // A downloaded vector goes on, and a shrunk one has only the levels that it was left.
    it.within(
        &(it.server.upload(&x.download().unwrap()).unwrap() * 0.5),
        [0.25, -0.125, 0.5],
        1e-5,
    );
    let shrunk = it.server.upload(&x.shrink().unwrap()).unwrap();
    assert_refused(shrunk.refresh().check(), &["at level 0", "use `download`"]);
    assert_refused((shrunk * 0.5).check(), &["levels"]);
}

pub fn keys_are_sized_then_streamed_and_misuse_is_refused<E: RlweBackend>(make: impl Fn() -> E) {
    let parameters = small(64, 2, 17);
    let client = VectorClientKey::generate(&parameters).unwrap();
    let loader = Loader::default().parameters(&parameters);
    let plan = client.plan_evaluation_key(&[VectorUse::Bootstrap(3)]).unwrap();
    let mut file = Vec::new();
    let mut reports = Vec::new();
    plan.streamed(|done, total| reports.push((done, total))).write_to(&mut file).unwrap();
    assert!(
        reports.len() > 5
            && reports.iter().copied().eq((1..=reports.len()).map(|done| (done, reports.len())))
    );
    let mut whole = Vec::new();
    let mut last = (0, 0);
    plan.generate(|done, total| last = (done, total)).unwrap().write_to(&mut whole).unwrap();
    assert_eq!(
        (file.len() as u64, whole.len(), Some(&last)),
        (plan.file_bytes(), file.len(), reports.last())
    );
    // Seeds and packing leave under half.
    assert!(2 * plan.file_bytes() < plan.memory_bytes());
    loader.size_limit(plan.memory_bytes()).read_bytes::<VectorEvaluationKey>(&file).unwrap();
    assert_refused(
        VectorEvaluator::read_from(make(), &loader.size_limit(plan.memory_bytes() - 1), &file[..]),
        &["limit"],
    );
    assert_refused(
        VectorEvaluator::read_from(make(), &loader, &file[..file.len() - 9]),
        &["truncated"],
    );
    let server = VectorEvaluator::read_from(make(), &loader, &file[..]).unwrap();

    let it = Parties { client, server };
    it.within(&it.up(&[0.5, 1.0], -1.0..=1.0).refresh(), [0.5, 1.0], 1e-5);
    let long = it.up(&[0.5; 5], -1.0..=1.0);
    assert_refused((long * 0.5 * 0.5 * 0.5).check(), &["cannot refresh 5 values", "Bootstrap(5)"]);
    // With no such key, the bottom levels are like any others.
    let it = parties(make(), &parameters, &[]);
    it.within(&(0..5).fold(it.up(&[1.0], 0.0..=1.0), |x, _| x * 0.5), [0.03125], 1e-5);
    assert_refused(it.up(&[1.0], 0.0..=1.0).refresh().check(), &["cannot refresh 1 values"]);
    let plain = VectorClientKey::generate(&toy(CKKS, 2)).unwrap();
    assert_refused(
        plain.plan_evaluation_key(&[VectorUse::Bootstrap(1)]),
        &["RlweParameters::bootstrapping"],
    );
}
