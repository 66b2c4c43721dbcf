//! Checks the library's parameters and the manual against the results in `tests/security/estimates.csv`.

use crate::parameters::TfheParameters;
use crate::random::BINOMIAL_VARIANCE;
use crate::rlwe::{RlweParameters, SPARSE_MODULUS_BITS, SPARSE_SIZE, SPARSE_WEIGHT, Security};
use crate::rns::{MAX_SIZE, MIN_SIZE};
use num_bigint::BigUint;
use specification::prelude::{Noise, PolynomialSize};

const RESULTS: &str = include_str!("../../tests/security/estimates.csv");
const MANUAL: &str = include_str!("../../docs/estimates.md");
/// The columns that state an instance. Each of the others has the bits of work of one attack.
const INPUTS: &str = "name,level,dimension,ring,modulus_bits,secret,noise";

const TFHE_SETS: [(&str, TfheParameters); 4] = [
    ("BITS_2", TfheParameters::BITS_2),
    ("BITS_4", TfheParameters::BITS_4),
    ("BITS_4_PAIRED", TfheParameters::BITS_4_PAIRED),
    ("BITS_6", TfheParameters::BITS_6),
];

/// One line of the results.
struct Estimate {
    /// The cells under [`INPUTS`], as they are written.
    instance: String,
    name: &'static str,
    /// The bits of security that the library promises.
    level: u32,
    dimension: usize,
    modulus_bits: u32,
    /// The bits of work of the cheapest attack.
    least: f64,
}

fn estimates() -> Vec<Estimate> {
    let mut lines = RESULTS.lines().filter(|line| !line.starts_with('#'));
    let header = lines.next().unwrap();
    assert!(header.starts_with(INPUTS));
    let mut estimates = Vec::new();
    for line in lines {
        let cells = Vec::from_iter(line.split(','));
        assert_eq!(cells.len(), header.split(',').count(), "run the estimator on {line}");
        let (inputs, attacks) = cells.split_at(INPUTS.split(',').count());
        let bits = attacks.iter().map(|cell| cell.parse::<f64>().unwrap());
        estimates.push(Estimate {
            instance: inputs.join(","),
            name: inputs[0],
            level: inputs[1].parse().unwrap(),
            dimension: inputs[2].parse().unwrap(),
            modulus_bits: inputs[4].parse().unwrap(),
            least: bits.fold(f64::INFINITY, f64::min),
        });
    }
    estimates
}

fn tfhe_instances() -> Vec<String> {
    let mut instances = Vec::new();
    for (name, parameters) in TFHE_SETS {
        let settings = parameters.settings();
        let size = settings.polynomial_size.0;
        for (key, dimension, ring, noise) in [
            ("LWE", settings.lwe_dimension.0, 1, settings.lwe_noise),
            ("GLWE", settings.glwe_dimension.0 * size, size, settings.glwe_noise),
        ] {
            let Noise::TUniform(bound_log) = noise else { panic!("{name} has {noise:?}") };
            instances.push(format!(
                "tfhe {name} {key},128,{dimension},{ring},64,binary,tuniform:{bound_log}"
            ));
        }
    }
    instances
}

fn rlwe_instance(name: &str, level: Security, size: usize, bits: u64, secret: &str) -> String {
    let coin_pairs = 2.0 * BINOMIAL_VARIANCE;
    format!("{name},{},{size},{size},{bits},{secret},binomial:{coin_pairs}", level as u32)
}

/// Returns every power of two from a size to the largest ring's.
fn sizes_from(least: usize) -> impl Iterator<Item = usize> {
    (least.ilog2()..=MAX_SIZE.ilog2()).map(|log| 1 << log)
}

fn product_bits(primes: &[u64]) -> u64 {
    primes.iter().copied().map(BigUint::from).product::<BigUint>().bits()
}

fn rlwe_instances() -> Vec<String> {
    let sparse = format!("sparse:{SPARSE_WEIGHT}");
    let mut instances = Vec::new();
    for name in RlweParameters::PRESETS {
        let parameters = RlweParameters::preset(name).unwrap();
        let settings = parameters.settings();
        let size = settings.polynomial_size.0;
        let primes = parameters.primes();
        let level = settings.security;
        let bits = product_bits(&primes);
        instances.push(rlwe_instance(&format!("preset {name}"), level, size, bits, "ternary"));
        if settings.bootstrapping.is_some() {
            let first_special = primes[primes.len() - settings.special.len()];
            let bits =
                product_bits(&[&primes[..settings.levels[0].len()], &[first_special]].concat());
            instances.push(rlwe_instance(&format!("sparse {name}"), level, size, bits, &sparse));
        }
    }
    for level in Security::ALL {
        for size in sizes_from(MIN_SIZE) {
            let budget = level.modulus_budget(PolynomialSize(size)).into();
            let limit = level.modulus_limit(PolynomialSize(size)).into();
            assert!(budget <= limit, "the budget for {size} at {level:?} would be refused");
            if budget > 0 {
                instances.push(rlwe_instance("budget", level, size, budget, "ternary"));
            }
            if limit > budget {
                instances.push(rlwe_instance("limit", level, size, limit, "ternary"));
            }
        }
    }
    for size in sizes_from(SPARSE_SIZE) {
        let bits = SPARSE_MODULUS_BITS.into();
        instances.push(rlwe_instance("sparse limit", Security::Bits128, size, bits, &sparse));
    }
    instances
}

#[test]
fn the_estimated_instances_are_the_librarys() {
    let named_sets = include_str!("parameters/mod.rs").matches("pub const BITS_").count();
    assert_eq!(named_sets, TFHE_SETS.len(), "list every named TFHE set in `TFHE_SETS`");

    let instances = [tfhe_instances(), rlwe_instances()].concat();
    let estimated = Vec::from_iter(estimates().into_iter().map(|estimate| estimate.instance));
    assert!(
        estimated == instances,
        "replace tests/security/estimates.csv by these lines, and run estimate.py:\n{INPUTS}\n{}",
        instances.join("\n")
    );
}

#[test]
fn every_budget_and_named_set_reaches_its_level() {
    for Estimate { instance, name, level, least, .. } in estimates() {
        assert!(least.is_finite(), "no attack was estimated for {instance}");
        assert!(name == "limit" || least >= f64::from(level), "{least} bits for {instance}");
    }
}

#[test]
fn the_limits_above_their_budget_fall_short_as_the_manual_lists() {
    let estimates = estimates();
    let mut table = String::from(
        "| Level | N | Budget | Cheapest attack | Limit | Cheapest attack |\n|---|---|---|---|---|---|\n",
    );
    for limit in estimates.iter().filter(|row| row.name == "limit") {
        assert!(limit.least < f64::from(limit.level), "{} can be the budget", limit.instance);
        let is_its_budget = |row: &&Estimate| {
            row.name == "budget" && row.level == limit.level && row.dimension == limit.dimension
        };
        let budget = estimates.iter().find(is_its_budget).unwrap();
        table += &format!("| {} | 2^{} |", limit.level, limit.dimension.ilog2());
        for row in [budget, limit] {
            table += &format!(" {} | {:.2} |", row.modulus_bits, row.least);
        }
        table += "\n";
    }
    // The blank line ends the table.
    assert!(MANUAL.contains(&format!("{table}\n")), "{table}");
}

#[test]
fn the_manual_gives_the_least_figures() {
    let estimates = estimates();
    let least = |prefix: &str, level: u32| {
        let group =
            estimates.iter().filter(|row| row.name.starts_with(prefix) && row.level == level);
        format!("{:.2}", group.map(|row| row.least).fold(f64::INFINITY, f64::min))
    };
    for (keys, prefix, level) in [
        ("The named TFHE sets", "tfhe", 128),
        ("The CKKS, BGV and BFV presets", "preset", 128),
        ("The sparse secret of `ckks16`", "sparse ckks16", 128),
        ("The sparse secret at its largest modulus", "sparse limit", 128),
        ("The budget of each ring", "budget", 128),
        ("The budget of each ring", "budget", 192),
        ("The budget of each ring", "budget", 256),
    ] {
        let line = format!("| {keys} | {level} | {} |", least(prefix, level));
        assert!(MANUAL.contains(&line), "{line}");
    }
    for prefix in ["tfhe", "preset", "sparse", "budget", ""] {
        let figure = least(prefix, 128);
        assert!(include_str!("../../SECURITY.md").contains(&figure), "{figure} for {prefix:?}");
    }
}
