//! The workloads of `pozzolan bench` in tfhe-rs, timed by the same rule.

use crate::Outcome;
use std::time::{Duration, Instant};
use tfhe::shortint::atomic_pattern::AtomicPatternServerKey;
use tfhe::shortint::parameters::{
    PARAM_MESSAGE_2_CARRY_2_KS_PBS_TUNIFORM_2M128, PARAM_MESSAGE_2_CARRY_2_KS32_PBS_TUNIFORM_2M128,
    ShortintParameterSet, current_params,
};
use tfhe::shortint::server_key::ShortintBootstrappingKey;
use tfhe::shortint::{Ciphertext, ClientKey, ServerKey};

/// The peer's sets for 4-bit lookups that fail once in 2^128 lookups, as ours do.
#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Set {
    Default,
    /// The default set with a 32-bit keyswitch
    Ks32,
    /// The multi-bit set that takes two bits of the key at a time
    Group2,
    /// The multi-bit set that takes three
    Group3,
    /// The multi-bit set that takes four
    Group4,
}

impl Set {
    pub fn parameters(self) -> ShortintParameterSet {
        match self {
            Self::Default => PARAM_MESSAGE_2_CARRY_2_KS_PBS_TUNIFORM_2M128.into(),
            Self::Ks32 => PARAM_MESSAGE_2_CARRY_2_KS32_PBS_TUNIFORM_2M128.into(),
            Self::Group2 => {
                current_params::V1_8_PARAM_MULTI_BIT_GROUP_2_MESSAGE_2_CARRY_2_KS_PBS_TUNIFORM_2M128
                    .into()
            }
            Self::Group3 => {
                current_params::V1_8_PARAM_MULTI_BIT_GROUP_3_MESSAGE_2_CARRY_2_KS_PBS_TUNIFORM_2M128
                    .into()
            }
            Self::Group4 => {
                current_params::V1_8_PARAM_MULTI_BIT_GROUP_4_MESSAGE_2_CARRY_2_KS_PBS_TUNIFORM_2M128
                    .into()
            }
        }
    }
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

pub fn lookups(set: ShortintParameterSet, count: u64) -> Outcome<f64> {
    let (client, server) = keys(set);
    let inputs = encrypt(&client, count);
    minimum_ms(|| evaluate(&server, &inputs), |outputs| is_right(&client, &outputs))
}

pub fn keygen(set: ShortintParameterSet) -> Outcome<f64> {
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
