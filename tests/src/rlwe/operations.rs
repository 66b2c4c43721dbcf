//! Each evaluation engine.

use super::*;
use crate::on_both;
use std::ops::{Add, Mul, Sub};

pub fn conversions_keep_every_bit_and_all_that_is_known<E: RlweBackend>(make: impl Fn() -> E) {
    for scheme in SCHEMES {
        let mut it = Session::new(make(), toy(scheme, 2), 1);
        let key: RlweEvaluationKey = it.engine.convert_rlwe_evaluation_key(&it.key.1).unwrap();
        assert!(key == it.key.0 && it.key.1.uses() == key.uses() && key.uses().len() == 5);
        for period in [1, 2, 8, 32] {
            let values = it.values(period);
            let (host, device) = it.encode(&values, |encoding| encoding.periodic().level(1));
            assert_eq!((device.byte_count(), device.level()), (3 * 2 * period * 8, 1));
            assert_eq!(it.engine.convert_rlwe_plaintext(&device).ok(), Some(host));
        }
        let Twin { host, device, .. } = it.fresh(3);
        assert_eq!((device.count(), device.component_count(), device.level()), (3, 2, 2));
        assert_eq!(
            (device.scale(), device.range(), device.scheme()),
            (host.scale(), host.range(), scheme)
        );
        assert_eq!(device.key_fingerprint(), it.secret.key_fingerprint());
        assert_eq!(device.parameters_fingerprint(), it.parameters.fingerprint());
    }
}

pub fn sums_and_products_take_every_kind_of_operand<E: RlweBackend>(make: impl Fn() -> E) {
    for scheme in SCHEMES {
        let mut it = Session::new(make(), toy(scheme, 2), 2);
        let x = it.fresh(2);
        let y = it.fresh(2);
        /// Each operation on `x` and one operand, whose slots are `$clear`.
        macro_rules! all {
            ($operand:tt, $clear:expr) => {{
                on_both!(it.add_rlwe_ciphertext(x, $operand) => each(&x.clear, $clear, Add::add)).unwrap();
                on_both!(it.subtract_rlwe_ciphertext(x, $operand) => each(&x.clear, $clear, Sub::sub)).unwrap();
                on_both!(it.multiply_rlwe_ciphertext(x, $operand) => each(&x.clear, $clear, Mul::mul)).unwrap()
            }};
        }
        let product = all!(y, &y.clear);
        assert_eq!((product.device.component_count(), product.device.level()), (3, 2));
        for whole in [0_i64, 1, -1, -300, 40_000] {
            assert_eq!(all!([&whole], &[(whole as f64).into()]).device.scale(), x.device.scale());
        }
        if scheme == CKKS {
            all!([&-0.375], &[(-0.375).into()]);
            all!([&1e-30], &[1e-30.into()]);
            let turned = on_both!(it.multiply_rlwe_ciphertext_by_i(x) => each(&x.clear, &[Complex64::i()], Mul::mul)).unwrap();
            assert_eq!(
                (turned.host.noise_log2(), turned.host.scale()),
                (x.host.noise_log2(), x.host.scale())
            );
            let RlweScale::Real(scale) = x.host.scale() else { panic!("it is CKKS") };
            let third = on_both!(it.reinterpret_rlwe_scale(x, [RlweScale::Real(3.0 * scale)]) => each(&x.clear, &[3.0.into()], |a, b| a / b)).unwrap();
            let loose =
                on_both!(it.assume_rlwe_error(third, [0.125]) => third.clear.clone()).unwrap();
            assert!((loose.device.error_bound() - 0.125).abs() < 1e-12);
        }
        for period in [1, 2, 4, 16, it.parameters.slot_count()] {
            let values = it.values(period);
            let (host, device) = it.encode(&values, RlweEncoding::periodic);
            all!((&host, &device), &values);
        }
        on_both!(it.negate_rlwe_ciphertext(product) => each(&[0.0.into()], &product.clear, Sub::sub)).unwrap();

        let wider =
            if scheme == CKKS { RlweRange::Complex { radius: 3.0 } } else { RlweRange::Wrapping };
        assert_eq!(
            on_both!(it.assume_rlwe_range(x, [wider]) => x.clear.clone()).unwrap().device.range(),
            wider
        );

        let mut sum = x.clone();
        it.host.fuse_add_rlwe_ciphertext(&mut sum.host, &y.host).unwrap();
        it.engine.fuse_add_rlwe_ciphertext(&mut sum.device, &y.device).unwrap();
        it.twin(
            Ok::<_, String>(sum.host),
            Ok::<_, String>(sum.device),
            each(&x.clear, &y.clear, Add::add),
        )
        .unwrap();

        // More terms than any lazy sum has room for.
        let square = each(&x.clear, &x.clear, Mul::mul);
        let host = it.host.sum_rlwe_products(&[(&x.host, &y.host), (&x.host, &x.host)].repeat(7));
        let device = it
            .engine
            .sum_rlwe_products(&[(&x.device, &y.device), (&x.device, &x.device)].repeat(7));
        let total =
            it.twin(host, device, each(&product.clear, &square, |a, b| (a + b) * 7.0)).unwrap();
        let linear =
            on_both!(it.relinearize_rlwe_ciphertext(total, key) => total.clear.clone()).unwrap();
        assert_eq!(linear.device.component_count(), 2);
        on_both!(it.subtract_rlwe_ciphertext(linear, product) => each(&total.clear, &product.clear, Sub::sub)).unwrap();
        on_both!(it.add_rlwe_ciphertext(product, linear) => each(&total.clear, &product.clear, Add::add)).unwrap();

        let values = it.values(4);
        let factor = it.encode(&values, RlweEncoding::periodic);
        let host = it.host.sum_rlwe_products(&[(&x.host, &factor.0), (&y.host, &factor.0)]);
        let device = it.engine.sum_rlwe_products(&[(&x.device, &factor.1), (&y.device, &factor.1)]);
        it.twin(host, device, each(&each(&x.clear, &y.clear, Add::add), &values, Mul::mul))
            .unwrap();
    }
}

pub fn products_rescale_and_levels_switch<E: RlweBackend>(make: impl Fn() -> E) {
    for scheme in SCHEMES {
        let mut it = Session::new(make(), toy(scheme, 3), 3);
        let x = it.fresh(1);
        let y = it.fresh(1);
        let clear = each(&x.clear, &y.clear, Mul::mul);
        let fused =
            on_both!(it.fully_multiply_rlwe_ciphertexts(x, y, key) => clear.clone()).unwrap();
        assert_eq!(fused.device.level(), if scheme == BFV { 3 } else { 2 });
        let product = on_both!(it.multiply_rlwe_ciphertext(x, y) => clear.clone()).unwrap();
        on_both!(it.rescale_rlwe_ciphertext(product) => clear.clone()).unwrap();
        let linear =
            on_both!(it.relinearize_rlwe_ciphertext(product, key) => clear.clone()).unwrap();
        let finished = on_both!(it.finish_rlwe_product(product, key) => clear.clone()).unwrap();
        assert!(scheme == BFV || finished.host == fused.host);
        let rescaled = on_both!(it.rescale_rlwe_ciphertext(linear) => clear.clone()).unwrap();
        for level in [2, 1, 0] {
            let lowered = [&x, &fused, &linear, &rescaled].map(|value| {
                on_both!(it.switch_rlwe_modulus(value, [level]) => value.clear.clone()).unwrap()
            });
            assert!(lowered.iter().all(|value| (value.host.level(), value.host.scale())
                == (level, lowered[0].host.scale())));
            let dropped = on_both!(it.drop_rlwe_levels(x, [level]) => x.clear.clone()).unwrap();
            assert_eq!((dropped.device.level(), dropped.device.scale()), (level, x.host.scale()));
            // Keys serve every level below their own.
            let [low, ..] = lowered;
            on_both!(it.rotate_left_rlwe_ciphertext(low, [1], key) => it.rotated(&low.clear, 1))
                .unwrap();
            if level > 0 {
                on_both!(it.fully_multiply_rlwe_ciphertexts(low, low, key) => each(&x.clear, &x.clear, Mul::mul)).unwrap();
            }
        }
    }
}

pub fn rotations_move_slots_as_slices_do<E: RlweBackend>(make: impl Fn() -> E) {
    for scheme in SCHEMES {
        let mut it = Session::new(make(), toy(scheme, 2), 4);
        let x = it.fresh(2);
        let steps = [1, 0, 5, 30, 32, 33, usize::MAX - 1];
        let hoisted =
            it.engine.rotate_left_many_rlwe_ciphertext(&x.device, &steps, &it.key.1).unwrap();
        assert_eq!(hoisted.len(), steps.len());
        for (step, hoisted) in steps.into_iter().zip(hoisted) {
            let alone = on_both!(it.rotate_left_rlwe_ciphertext(x, [step], key) => it.rotated(&x.clear, step)).unwrap();
            assert_eq!(alone.host == x.host, step % 32 == 0);
            it.twin(Ok::<_, String>(alone.host), Ok::<_, String>(hoisted), alone.clear).unwrap();
        }
        on_both!(it.rotate_right_rlwe_ciphertext(x, [2], key) => it.rotated(&x.clear, 30)).unwrap();
        on_both!(it.rotate_right_rlwe_ciphertext(x, [31], key) => it.rotated(&x.clear, 1)).unwrap();
        it.reflect(&x).unwrap();
    }
}

pub fn batches_pair_join_and_split<E: RlweBackend>(make: impl Fn() -> E) {
    for scheme in SCHEMES {
        let mut it = Session::new(make(), toy(scheme, 1), 5);
        let one = it.fresh(1);
        let many = it.fresh(23);
        let slots = it.parameters.slot_count();
        on_both!(it.subtract_rlwe_ciphertext(one, many) => each(&one.clear, &many.clear, Sub::sub))
            .unwrap();
        on_both!(it.fully_multiply_rlwe_ciphertexts(many, one, key) => each(&one.clear, &many.clear, Mul::mul)).unwrap();
        on_both!(it.rotate_left_rlwe_ciphertext(many, [5], key) => it.rotated(&many.clear, 5))
            .unwrap();
        let clear = [22, 0, 22].map(|item| &many.clear[item * slots..][..slots]).concat();
        let some = on_both!(it.select_rlwe_ciphertexts(many, [&[22, 0, 22]]) => clear).unwrap();
        let host = it.host.concatenate_rlwe_ciphertexts(&[&some.host, &one.host]);
        let device = it.engine.concatenate_rlwe_ciphertexts(&[&some.device, &one.device]);
        assert_eq!(
            it.twin(host, device, [some.clear, one.clear].concat()).unwrap().device.count(),
            4
        );
    }
}

pub fn ciphertexts_switch_to_another_key<E: RlweBackend>(make: impl Fn() -> E) {
    for scheme in SCHEMES {
        let [mut from, mut it] = [6, 7].map(|seed| Session::new(make(), toy(scheme, 2), seed));
        let key = it.host.generate_new_rlwe_keyswitch_key(&from.secret, &it.secret).unwrap();
        it.key = (key.clone(), it.engine.convert_rlwe_evaluation_key(&key).unwrap());
        let x = from.fresh(2);
        let rotation = it
            .host
            .generate_new_rlwe_evaluation_key(&it.secret, &[RlweKeyUse::RotateLeft(3)], 2)
            .unwrap();
        let low =
            it.host.generate_new_rlwe_evaluation_key(&it.secret, &rotation.uses(), 0).unwrap();
        let parts = [&low, &rotation, &low]
            .map(|part| it.engine.convert_rlwe_evaluation_key(part).unwrap());
        it.key = (
            it.host.merge_rlwe_evaluation_keys(&[&key, &low, &rotation, &low]).unwrap(),
            it.engine
                .merge_rlwe_evaluation_keys(&[&it.key.1, &parts[0], &parts[1], &parts[2]])
                .unwrap(),
        );
        crate::support::assert_refused(
            it.engine.merge_rlwe_evaluation_keys(&[&it.key.1, &from.key.1]),
            &["is under key"],
        );
        let moved = on_both!(it.keyswitch_rlwe_ciphertext(x, key) => x.clear.clone()).unwrap();
        assert_eq!(moved.device.key_fingerprint(), it.secret.key_fingerprint());
        on_both!(it.rotate_left_rlwe_ciphertext(moved, [3], key) => it.rotated(&x.clear, 3))
            .unwrap();
        let again = on_both!(it.keyswitch_rlwe_ciphertext(moved, key) => Vec::new());
        crate::support::assert_refused(
            again,
            &["cannot switch from key", &it.secret.key_fingerprint().to_string()],
        );
    }
}

/// The sizes reach each split of a GPU's NTT, and the primes both sides of each lazy bound.
pub fn every_size_of_ring_and_prime_gives_the_hosts_bits<E: RlweBackend>(make: impl Fn() -> E) {
    let large = RlweScheme::Ckks { scale_bits: 80 };
    let mut sets =
        Vec::from_iter((7..=17).map(|log| insecure(CKKS, 1 << log, &[&[50], &[40]], &[50])));
    sets.extend([
        insecure(large, 128, &[&[50, 50], &[40, 40], &[27, 27, 26]], &[49, 48, 47, 20]),
        insecure(CKKS, 1 << 15, &[&[30; 4], &[30]], &[32; 4]),
        insecure(BGV, 64, &[&[17, 18, 19], &[20, 21], &[50]], &[33, 22]),
        // One digit of the widest primes, whose sums are the longest between reductions.
        insecure(BGV, 2048, &[&[50][..]; 13], &[50; 14]),
        insecure(BFV, 4096, &[&[50], &[49], &[48]], &[50]),
        insecure(BFV, 64, &[&[25][..]; 12], &[]),
        insecure(RlweScheme::Bgv { plaintext_modulus: 2 }, 64, &[&[30], &[30]], &[35]),
        insecure(RlweScheme::Bfv { plaintext_modulus: 1000 }, 64, &[&[50], &[30]], &[50]),
    ]);
    for parameters in sets {
        let mut it = Session::new(make(), parameters, 8);
        let x = it.fresh(1);
        let y = on_both!(it.rotate_left_rlwe_ciphertext(x, [5], key) => it.rotated(&x.clear, 5))
            .unwrap();
        if it.parameters.slot_count() < 1 << 13 {
            on_both!(it.fully_multiply_rlwe_ciphertexts(x, y, key) => each(&x.clear, &y.clear, Mul::mul)).unwrap();
        }
    }
}
