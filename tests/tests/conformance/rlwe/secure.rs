//! Secure parameters, at full size.

use super::*;
use pozzolan_tests::on_both;

#[test]
fn ckks_keeps_its_bits_and_its_bounds_are_near() {
    for (name, least) in [("ckks13", 25.0), ("ckks14", 24.0)] {
        let mut it = Session::new(host(), RlweParameters::preset(name).unwrap(), 1);
        let x = it.fresh(1);
        let y = it.fresh(1);
        let product = on_both!(it.fully_multiply_rlwe_ciphertexts(x, y, key) => each(&x.clear, &y.clear, |a, b| a * b)).unwrap();
        let rotated =
            on_both!(it.rotate_left_rlwe_ciphertext(x, [1], key) => it.rotated(&x.clear, 1))
                .unwrap();
        for value in [product, rotated] {
            let slack = it.slack(&value.host, &value.clear);
            assert!(
                slack - value.host.error_bound().log2() > least && slack < 5.5,
                "{name}: {slack}"
            );
        }
    }
}

#[test]
fn the_guaranteed_depth_decrypts_and_the_next_product_is_refused() {
    for name in ["ckks13", "bgv13", "bfv13", "bgv14", "bfv14"] {
        let mut it = Session::new(host(), RlweParameters::preset(name).unwrap(), 2);
        let mut x = it.fresh(1);
        let mut depth = 0;
        while let Ok(square) = on_both!(it.fully_multiply_rlwe_ciphertexts(x, x, key) => each(&x.clear, &x.clear, |a, b| a * b))
        {
            (x, depth) = (square, depth + 1);
        }
        assert_eq!(depth, it.parameters.depth(), "{name}");
    }
}

#[test]
fn requested_parameters_do_what_was_asked() {
    for (depth, bits) in [(0, 30), (1, 10), (3, 20), (4, 38)] {
        let mut it = Session::new(host(), RlweParameters::ckks(depth, bits).unwrap(), 3);
        let mut x = it.encrypt(vec![1.0.into(); it.parameters.slot_count()]);
        for _ in 0..depth {
            x = on_both!(it.rotate_left_rlwe_ciphertext(x, [1], key) => x.clear.clone()).unwrap();
            x = on_both!(it.fully_multiply_rlwe_ciphertexts(x, x, key) => x.clear.clone()).unwrap();
        }
        assert!(x.host.error_bound() <= 0.5f64.powi(bits as i32), "{depth} {bits}");
    }
    for parameters in [RlweParameters::bgv(1, 0..=1_000_000), RlweParameters::bfv(1, 0..=1_000_000)]
    {
        let it = Parties::new(host(), &parameters.unwrap());
        let thousand = it.up(&[1000_u64], 0..=1000);
        it.exactly(&thousand * &thousand, &[1_000_000]);
    }
}

#[test]
fn one_more_value_than_there_are_slots_is_summed() {
    let parameters = RlweParameters::preset("ckks13").unwrap();
    let it = Parties::new(host(), &parameters);
    let sum =
        it.client.decrypt_private(&it.up(&[1.0; 4097], 0.0..=1.0).sum().shrink().unwrap()).unwrap();
    assert!(
        parameters.slot_count() == 4096
            && (sum[0] - 4097.0).abs() <= sum.error_bound()
            && sum.error_bound() < 0.01
    );
}

#[test]
fn the_key_of_the_bootstrapping_preset_has_its_documented_size() {
    let client = VectorClientKey::generate(&RlweParameters::preset("ckks16").unwrap()).unwrap();
    let plan = client.plan_evaluation_key(&[VectorUse::Bootstrap(1 << 15)]).unwrap();
    assert_eq!([plan.file_bytes(), plan.memory_bytes()].map(|bytes| bytes / 10_000_000), [57, 200]);
}

#[test]
#[ignore = "takes minutes, and 8 GB of memory"]
fn bootstraps_at_full_size_keep_their_promised_bits() {
    for (depth, bits, len) in [
        (14, 17, 1 << 15),
        (14, 17, 1 << 8),
        (14, 17, 1),
        (3, 10, 1 << 15),
        (3, 19, 1 << 15),
        (3, 21, 1 << 15),
        (3, 26, 1 << 15),
    ] {
        let client =
            VectorClientKey::generate(&RlweParameters::bootstrapping(depth, bits).unwrap())
                .unwrap();
        let plan = client.plan_evaluation_key(&[VectorUse::Bootstrap(len)]).unwrap();
        let sizes = [plan.file_bytes(), plan.memory_bytes()];
        let it = Parties {
            server: Device::Cpu.vector_evaluator(&plan.generate(|_, _| ()).unwrap()).unwrap(),
            client,
        };
        // Equal values are the worst case for the transforms' rounding, and 1 for the sine.
        let x = it.up(&vec![1.0; len], -1.0..=1.0);
        let fresh = x.refresh();
        let promise = 0.5f64.powi(bits as i32);
        let added = fresh.error_bound().unwrap() - x.error_bound().unwrap();
        let worst = it.within(&fresh, vec![1.0; len], 2.0 * promise);
        println!(
            "{bits} bits, {len} slots: {sizes:?} bytes, bound 2^{:.2}, error 2^{:.2}",
            added.log2(),
            worst.log2()
        );
        assert!(added <= promise);
    }
}

/// The size and the primes are read from each key's own file, and so is the number of its residues.
#[test]
fn every_key_is_within_the_table() {
    for security in [Security::Bits128, Security::Bits192, Security::Bits256] {
        for request in [
            RlweRequest::ckks(0, 5),
            RlweRequest::ckks(2, 20),
            RlweRequest::bgv(1, 0..=9),
            RlweRequest::bfv(2, 0..=9),
        ] {
            let mut it = Session::new(host(), request.security(security).parameters().unwrap(), 4);
            let other = it.host.generate_new_rlwe_secret_key(&it.parameters).unwrap();
            let switch = it.host.generate_new_rlwe_keyswitch_key(&other, &it.secret).unwrap();
            assert!(other.expose_secret().iter().all(|value| [-1.0, 0.0, 1.0].contains(value)));
            for bytes in [
                bytes_of(&it.public),
                bytes_of(&it.key.0),
                bytes_of(&switch),
                bytes_of(&it.fresh(1).host),
            ] {
                let word = |index: usize| {
                    u64::from_le_bytes(bytes[72 + 8 * index..][..8].try_into().unwrap()) as usize
                };
                let size = word(2);
                let groups = word(5) + 1;
                let primes = (0..(0..groups).map(|group| word(6 + group)).sum())
                    .map(|index| word(6 + groups + index));
                let bits: f64 = primes.map(|prime| (prime as f64).log2()).sum();
                assert!(
                    word(3) == security as usize
                        && bits <= f64::from(security.modulus_limit(PolynomialSize(size)))
                );
            }
        }
    }
}

#[test]
#[ignore = "needs tables/adult-test.csv in the folder that POZZOLAN_DATA names"]
fn quick_the_adult_tables_columns_sum_exactly() {
    let folder = std::path::PathBuf::from(std::env::var_os("POZZOLAN_DATA").unwrap());
    let table = std::fs::read_to_string(folder.join("tables/adult-test.csv")).unwrap();
    let rows = Vec::from_iter(
        table.lines().filter(|line| !line.is_empty()).map(|line| Vec::from_iter(line.split(", "))),
    );
    let largest = rows.len() as i64 * 2_000_000;
    for parameters in [RlweParameters::bgv(0, 0..=largest), RlweParameters::bfv(0, 0..=largest)] {
        let it = Parties::new(host(), &parameters.unwrap());
        let sums = [(0, 120), (2, 2_000_000), (4, 20), (10, 100_000), (11, 100_000), (12, 168)]
            .map(|(column, max)| {
                let values =
                    Vec::from_iter(rows.iter().map(|row| row[column].parse::<u64>().unwrap()));
                let sum =
                    it.client.decrypt(&it.up(&values, 0..=max).sum().shrink().unwrap()).unwrap();
                assert_eq!(sum, [values.iter().sum::<u64>()]);
                sum[0]
            });
        assert_eq!((rows.len(), sums[0], sums[1]), (16_281, 631_173, 3_084_202_270));
    }
}
