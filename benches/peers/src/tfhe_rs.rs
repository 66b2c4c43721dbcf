//! The workloads of `pozzolan bench` in tfhe-rs, timed by the same rule.

use crate::{Outcome, Workload};
use std::time::{Duration, Instant};
use tfhe::shortint::atomic_pattern::AtomicPatternServerKey;
use tfhe::shortint::parameters::{
    PARAM_MESSAGE_2_CARRY_2_KS_PBS_TUNIFORM_2M128, PARAM_MESSAGE_2_CARRY_2_KS32_PBS_TUNIFORM_2M128,
    ShortintParameterSet, current_params,
};
use tfhe::shortint::server_key::ShortintBootstrappingKey;
use tfhe::shortint::{Ciphertext, ClientKey, ServerKey};

pub const WORKLOADS: &[Workload] = &[
    ("tfhe.lookup", || fastest(all_sets(), |set| lookups(set, 1))),
    ("tfhe.lookup_batch", || fastest(all_sets(), |set| lookups(set, 64))),
    ("tfhe.lookup_paired", || fastest(all_sets(), |set| lookups(set, 64))),
    ("tfhe.keygen", || fastest(sets(), keygen)),
];

fn fastest(
    sets: impl IntoIterator<Item = ShortintParameterSet>,
    time: impl Fn(ShortintParameterSet) -> Outcome<f64>,
) -> Outcome<f64> {
    let times = sets.into_iter().map(time).collect::<Outcome<Vec<_>>>()?;
    eprintln!("tfhe-rs, for each set: {times:.2?}");
    Ok(times.into_iter().fold(f64::MAX, f64::min))
}

/// The classic sets, and then those that take two, three and four bits of the key at a time. All fail once in 2^128 lookups.
fn all_sets() -> impl Iterator<Item = ShortintParameterSet> {
    let multi_bit = [
        current_params::V1_8_PARAM_MULTI_BIT_GROUP_2_MESSAGE_2_CARRY_2_KS_PBS_TUNIFORM_2M128,
        current_params::V1_8_PARAM_MULTI_BIT_GROUP_3_MESSAGE_2_CARRY_2_KS_PBS_TUNIFORM_2M128,
        current_params::V1_8_PARAM_MULTI_BIT_GROUP_4_MESSAGE_2_CARRY_2_KS_PBS_TUNIFORM_2M128,
    ];
    sets().into_iter().chain(multi_bit.map(Into::into))
}

/// The default set, and its twin with a 32-bit keyswitch.
pub fn sets() -> [ShortintParameterSet; 2] {
    [
        PARAM_MESSAGE_2_CARRY_2_KS_PBS_TUNIFORM_2M128.into(),
        PARAM_MESSAGE_2_CARRY_2_KS32_PBS_TUNIFORM_2M128.into(),
    ]
}

pub fn function(value: u64) -> u64 {
    (7 * value + 3) % 16
}

fn keys(set: ShortintParameterSet) -> (ClientKey, ServerKey) {
    let client = ClientKey::new(set);
    let mut server = ServerKey::new(&client);
    // A multi-bit bootstrap starts threads of its own, which share our one core. It cannot do with none.
    if let AtomicPatternServerKey::Standard(key) = &mut server.atomic_pattern
        && let ShortintBootstrappingKey::MultiBit { thread_count, .. } = &mut key.bootstrapping_key
    {
        thread_count.0 = 1;
    }
    (client, server)
}

fn encrypt(client: &ClientKey, count: u64) -> Vec<Ciphertext> {
    (0..count).map(|index| client.unchecked_encrypt(index % 16)).collect()
}

fn evaluate(server: &ServerKey, inputs: &[Ciphertext]) -> Vec<Ciphertext> {
    let table = server.generate_lookup_table(function);
    inputs.iter().map(|input| server.apply_lookup_table(input, &table)).collect()
}

fn is_right(client: &ClientKey, outputs: &[Ciphertext]) -> bool {
    (0..).zip(outputs).all(|(i, output)| client.decrypt_message_and_carry(output) == function(i))
}

fn lookups(set: ShortintParameterSet, count: u64) -> Outcome<f64> {
    let (client, server) = keys(set);
    let inputs = encrypt(&client, count);
    minimum_ms(|| evaluate(&server, &inputs), |outputs| is_right(&client, &outputs))
}

fn keygen(set: ShortintParameterSet) -> Outcome<f64> {
    minimum_ms(
        || keys(set),
        |(client, server)| is_right(&client, &evaluate(&server, &encrypt(&client, 2))),
    )
}

/// The shortest run in at least a second, and in at least five runs unless they take over ten seconds.
pub fn minimum_ms<T>(work: impl Fn() -> T, is_right: impl Fn(T) -> bool) -> Outcome<f64> {
    let (start, mut times) = (Instant::now(), Vec::new());
    while start.elapsed() < Duration::from_secs(if times.len() < 5 { 10 } else { 1 }) {
        let before = Instant::now();
        let result = work();
        times.push(before.elapsed().as_secs_f64() * 1e3);
        if !is_right(result) {
            return Err("tfhe-rs gave a wrong result".into());
        }
    }
    Ok(times.into_iter().fold(f64::MAX, f64::min))
}
