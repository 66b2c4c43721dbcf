//! Parameter sets: the security table, the presets and the search.

use super::*;
use crate::file::{Loader, to_bytes};
use num_bigint::BigUint;
use specification::prelude::*;

const CKKS: RlweScheme = RlweScheme::Ckks { scale_bits: 20 };

fn bits(parameters: &RlweParameters) -> u32 {
    parameters.primes().into_iter().map(BigUint::from).product::<BigUint>().bits() as u32
}

#[test]
fn every_limit_is_accepted_and_one_bit_more_is_refused() {
    let table = [
        (Security::Bits128, [26, 53, 106, 214, 430, 868, 1747, 3523]),
        (Security::Bits192, [0, 36, 73, 147, 297, 597, 1199, 2411]),
        (Security::Bits256, [0, 27, 56, 114, 230, 462, 929, 1866]),
    ];
    for (security, limits) in table {
        for (log, limit) in (10..).zip(limits) {
            let with = |total: u32| {
                let count = total.div_ceil(50);
                let levels = (0..count).map(|index| vec![(total + index) / count]).collect();
                let settings = RlweSettings::new(CKKS, PolynomialSize(1 << log), &[], &[]);
                RlweParameters::new(RlweSettings { levels, security, ..settings })
            };
            if limit > 0 {
                let parameters = with(limit).unwrap();
                assert_eq!(bits(&parameters), limit);
                let stored = to_bytes(&parameters).unwrap();
                assert_eq!(
                    Loader::default().read_bytes::<RlweParameters>(&stored).unwrap(),
                    parameters
                );
            }
            let bits = (limit + 1).max(20);
            let size = 1 << log;
            assert_eq!(
                with(bits),
                Err(RlweParameterError::Insecure { bits, limit, size, security })
            );
        }
    }
    let special = RlweSettings::new(CKKS, PolynomialSize(4096), &[&[35, 35]], &[37]);
    assert!(matches!(
        RlweParameters::new(special),
        Err(RlweParameterError::Insecure { bits: 107, .. })
    ));
    let toy = RlweSettings::new(CKKS, PolynomialSize(512), &[&[20]], &[]);
    assert!(RlweParameters::new(toy.clone()).is_err() && RlweParameters::new_insecure(toy).is_ok());
}

#[test]
fn invalid_settings_are_named() {
    let with = |scheme, size, levels: &[&[u32]]| {
        let settings = RlweSettings::new(scheme, PolynomialSize(size), levels, &[]);
        RlweParameters::new_insecure(settings).unwrap_err().to_string()
    };
    assert!(with(CKKS, 1000, &[&[30]]).contains("power of two"));
    assert!(with(CKKS, 1 << 18, &[&[30]]).contains("power of two"));
    assert!(with(CKKS, 64, &[&[30], &[]]).contains("needs a prime"));
    assert!(with(CKKS, 64, &[&[51]]).contains("50 bits"));
    assert!(with(CKKS, 64, &[&[30][..]; 161]).contains("160 primes"));
    assert!(with(CKKS, 1 << 17, &[&[20, 20]]).contains("too few primes of 20 bits"));
    assert!(with(RlweScheme::Bfv { plaintext_modulus: 1 }, 64, &[&[30]]).contains("at least 2"));
    assert!(RlweParameters::preset("é").unwrap_err().to_string().contains("ckks13, ckks14"));
}

#[test]
fn the_manual_lists_the_presets_as_they_are() {
    for name in RlweParameters::PRESETS {
        let parameters = RlweParameters::preset(name).unwrap();
        let own: u32 = parameters.settings().levels.concat().iter().sum();
        let slots = parameters.slot_count();
        let depth = parameters.depth();
        let line = format!("| `{name}` | {slots} | {own} | {} | {depth} |", bits(&parameters));
        assert!(include_str!("../../../docs/vectors.md").contains(&line), "{line}");
    }
}

#[test]
fn requests_are_met_within_the_table() {
    for (security, depth) in
        Security::ALL.into_iter().flat_map(|level| [0, 1, 2, 5, 12].map(|depth| (level, depth)))
    {
        let reals = [10, 30].map(|bits| RlweRequest::ckks(depth, bits));
        let integers = [0..=1, -(1 << 40)..=1 << 40]
            .map(|range| [RlweRequest::bgv(depth, range.clone()), RlweRequest::bfv(depth, range)]);
        for request in reals.into_iter().chain(integers.into_iter().flatten()) {
            let parameters = request.security(security).parameters().unwrap();
            assert!(
                bits(&parameters) <= security.modulus_budget(parameters.settings().polynomial_size)
            );
            assert!(parameters.depth() >= depth && parameters.slot_count() >= 512, "{request:?}");
        }
    }
    assert_eq!(RlweRequest::ckks(1, 10).slots(1 << 16).parameters().unwrap().slot_count(), 1 << 16);
}

#[test]
fn the_fullest_request_stops_one_bit_under_a_short_limit() {
    for (security, log, depths) in [
        (Security::Bits128, 16, 28..36),
        (Security::Bits128, 17, 64..72),
        (Security::Bits192, 15, 8..12),
        (Security::Bits192, 17, 42..49),
        (Security::Bits256, 17, 30..37),
    ] {
        let size = PolynomialSize(1 << log);
        let mut most_bits = 0;
        for depth in depths {
            let parameters =
                RlweRequest::bgv(depth, 0..=9).security(security).parameters().unwrap();
            assert_eq!(parameters.settings().polynomial_size, size, "{security:?} {depth}");
            most_bits = most_bits.max(bits(&parameters));
        }
        assert_eq!(most_bits, security.modulus_limit(size) - 1, "{security:?} {size:?}");
    }
}

#[test]
fn a_planner_keeps_a_joint_key_within_the_budget() {
    let parameters = RlweRequest::bgv(32, 0..=9).joint_with_products(2).parameters().unwrap();
    assert_eq!(bits(&parameters), Security::Bits128.modulus_budget(PolynomialSize(1 << 16)));
}

#[test]
fn a_joint_request_keeps_to_the_budget_and_can_find_a_key_at_the_limit() {
    let integers = RlweRange::from(0..=1000i64);
    let reals = RlweRange::from(0.0..=1.0);
    for (range, is_scale_invariant, depth) in
        [(integers, false, 34), (integers, true, 33), (reals, false, 15)]
    {
        let request = JointRequest {
            range,
            error: 0.1,
            is_scale_invariant,
            depth,
            shares: 2,
            decryptions: 16,
        };
        let new = request.plan().unwrap().parameters;
        assert!(bits(&new) <= Security::Bits128.modulus_budget(new.settings().polynomial_size));
        let parameters = request.plan_at_limit().unwrap().parameters;
        let limit = Security::Bits128.modulus_limit(PolynomialSize(1 << 16));
        assert_eq!(bits(&parameters), limit, "{request:?}");
    }
}

#[test]
fn a_request_out_of_reach_is_told_what_is_not() {
    let message = |request: RlweRequest| request.parameters().unwrap_err().to_string();
    assert!(message(RlweRequest::ckks(10, 40)).contains("43 bits"));
    assert!(message(RlweRequest::bgv(1, i64::MIN..=i64::MAX)).contains("2^49"));
    assert!(message(RlweRequest::ckks(1, 10).slots(usize::MAX)).contains("slots"));
    assert!(message(RlweRequest::ckks(1, 10).magnitude(f64::NAN)).contains("magnitude"));
    let greatest: usize =
        message(RlweRequest::bgv(usize::MAX, 0..=9)).rsplit(' ').next().unwrap().parse().unwrap();
    assert!(
        RlweParameters::bgv(greatest, 0..=9).is_ok()
            && RlweParameters::bgv(greatest + 1, 0..=9).is_err()
    );
}

#[test]
fn the_chance_of_an_overflow_has_its_known_values() {
    for (weight, bound, known) in [(32, 16, -138.7), (32, 12, -34.0), (192, 25, -15.6)] {
        let found = overflow_log2(weight, bound, 1 << 16);
        assert!((found - known).abs() < 0.15, "{weight} {bound}: {found}");
    }
    assert_eq!([32, 192].map(|weight| overflow_bound(weight, 1 << 16)), [16, 53]);
}

#[test]
fn bootstrapping_is_secure_only_where_its_sparse_key_is() {
    let preset = RlweParameters::preset("ckks16").unwrap();
    assert_eq!(RlweParameters::bootstrapping(14, 17).unwrap(), preset);
    assert!(bits(&preset) <= 1747 && preset.top_level() == 17);
    let with = |change: fn(&mut RlweSettings)| {
        let mut settings = preset.settings().clone();
        settings.levels.drain(5..15);
        change(&mut settings);
        RlweParameters::new(settings).map(drop)
    };
    assert_eq!(with(|settings| settings.levels[0] = vec![36, 36]), Ok(()));
    let weak: [fn(&mut RlweSettings); 3] = [
        |settings| settings.levels[0] = vec![36, 37],
        |settings| settings.polynomial_size = PolynomialSize(1 << 15),
        |settings| {
            (settings.polynomial_size, settings.security) =
                (PolynomialSize(1 << 17), Security::Bits192)
        },
    ];
    assert!(
        weak.into_iter().all(|change| with(change) == Err(RlweParameterError::InsecureSparseKey))
    );
    assert!(matches!(
        with(|settings| settings.levels.truncate(18)),
        Err(RlweParameterError::Invalid(_))
    ));
    assert!(RlweParameters::bootstrapping(5, 27).unwrap_err().to_string().contains("26 bits"));
    assert!(
        RlweParameters::bootstrapping(200, 20).unwrap_err().to_string().contains("greatest depth")
    );
    for precision in [1, 20, 26] {
        assert!(RlweParameters::bootstrapping(8, precision).unwrap().depth() == 8, "{precision}");
    }
}
