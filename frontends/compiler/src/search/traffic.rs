//! What a plan sends, as the seconds that this takes, which the planner weighs against those of a run.

use crate::cost::CostModel;
use crate::packed::Prices;
use backend_default::prelude::RlweParameters;
use backend_default::rlwe::ciphertext_bytes;
use client::error::program::Outcome;
use client::plan::files::parts::{all_key_bytes, input_bytes, key_bytes, port_bytes, reply_bytes};
use client::plan::interface::{Interface, Parameters};
use client::rlwe::key_levels::KeyLevels;
use commons::rlwe::Context;
use specification::prelude::RlweKeyUse;

/// The bytes that are taken to travel between a client and a server in a second, which is 100 Mbit/s.
const LINK_RATE: f64 = 12.5e6;
/// The bytes of a key that its owner makes in a second, about.
const MAKING_RATE: f64 = 250e6;
/// The runs that a key is taken to serve, unless the user says otherwise.
pub(super) const USUAL_RUNS: u64 = 2;
/// Traffic of up to so many seconds is not worth a slower run.
pub(super) const FREE_SECONDS: f64 = 1.0;

/// The link between a client and a server, which a key crosses once for so many runs.
#[derive(Clone, Copy)]
pub(super) struct Link {
    pub runs_per_key: u64,
}

/// Returns the bytes of a full query and its reply.
pub(super) fn exchange_bytes(interface: &Interface) -> u64 {
    port_bytes(interface, &interface.inputs, false)
        + port_bytes(interface, interface.replies(), true)
}

/// Returns what one rotation key adds to an evaluation key.
fn rotation_key_bytes(parameters: &RlweParameters, level: usize) -> Outcome<u64> {
    let bytes = |keys| key_bytes(&Parameters::Rlwe(vec![(parameters.clone(), keys)]));
    let [with, _] = bytes(KeyLevels::from([(RlweKeyUse::RotateLeft(1), level)]))?;
    let [without, _] = bytes(KeyLevels::new())?;
    Ok(with - without)
}

impl Link {
    /// Returns one run's share of the seconds that making and sending some bytes of keys takes.
    pub(super) fn key_seconds(self, bytes: u64) -> f64 {
        bytes as f64 * (1.0 / LINK_RATE + 1.0 / MAKING_RATE) / self.runs_per_key as f64
    }

    /// Returns the seconds of one run's query, its reply and its share of the key.
    pub(super) fn seconds(self, interface: &Interface) -> f64 {
        let [key, _] = key_bytes(&interface.parameters).expect("it was checked");
        self.key_seconds(key) + exchange_bytes(interface) as f64 / LINK_RATE
    }

    /// Returns those seconds for a whole plan, with its table and its tail.
    pub(super) fn all_seconds(self, interface: &Interface) -> f64 {
        let [key, _] = all_key_bytes(interface).expect("it was checked");
        self.key_seconds(key) + (input_bytes(interface) + reply_bytes(interface)) as f64 / LINK_RATE
    }

    /// Returns whether so many rotation keys at the top level would take too long to send.
    pub(super) fn is_slow_for(self, parameters: &RlweParameters, keys: usize) -> Outcome<bool> {
        let bytes = rotation_key_bytes(parameters, parameters.top_level())?;
        Ok(self.key_seconds(bytes) * keys as f64 > FREE_SECONDS)
    }

    /// Returns what a key and a fresh ciphertext cost, in rotations at a level.
    pub(super) fn prices(
        self,
        model: &CostModel,
        parameters: &RlweParameters,
        level: usize,
    ) -> Outcome<Prices> {
        let rotation = model.rotation_seconds(parameters, level)?;
        let fresh = ciphertext_bytes(Context::of(parameters), 1, parameters.top_level(), true);
        Ok(Prices {
            key: self.key_seconds(rotation_key_bytes(parameters, level)?) / rotation,
            copy: fresh as f64 / LINK_RATE / rotation,
        })
    }
}
