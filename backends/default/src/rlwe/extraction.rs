//! Sample extraction: the constant coefficient of an RLWE ciphertext, as an LWE ciphertext on the torus.
//!
//! The ciphertext is multiplied by a whole number and read as a fraction of its modulus `Q`. On CKKS that number brings the
//! scale to `Q` times the factor. On BGV and BFV it includes `1 / t` modulo `Q`, which moves the message from the low bits of
//! the phase to the high ones. Either way, what the number misses is at most half of the phase over `Q`.

use super::{Host, RlweCiphertext, RnsEngine};
use crate::prelude::DefaultError;
use commons::rlwe::State;
use commons::rns::Modulus;
use commons::rns::jobs::Decomposition;
use specification::prelude::RlweScale;
use std::iter::zip;

/// Returns the residue, modulo each prime, of the number that takes a message to a factor times it on the torus.
fn multipliers(state: &State, factor: f64) -> Vec<u64> {
    let ring = &state.context.ring;
    let limbs = 0..state.limb_count();
    let moduli = limbs.clone().map(|limb| ring.modulus(limb));
    match state.scale {
        RlweScale::Modular(scale) => {
            let t = Modulus(state.context.unit());
            let whole = t.of_real((factor.rem_euclid(1.0) * t.0 as f64).round());
            let modulus = moduli.clone().fold(1, |product, prime| t.mul(product, prime.0 % t.0));
            let unit = t.centre(t.neg(t.div(t.mul(whole, modulus), scale)));
            moduli.map(|prime| prime.div(prime.of_real(unit), t.0 % prime.0)).collect()
        }
        RlweScale::Real(scale) => {
            let whole = (ring.modulus_product(limbs) / scale * factor).round();
            moduli.map(|prime| prime.of_real(whole)).collect()
        }
        _ => unreachable!("a scale is real or modular"),
    }
}

/// Returns each coefficient of a polynomial times some multipliers, as a fraction of the modulus from -1/2 to 1/2.
fn fractions(
    host: &mut Host,
    input: &RlweCiphertext,
    (item, component): (usize, usize),
    multipliers: &[u64],
) -> Result<Vec<f64>, DefaultError> {
    let ring = &input.state.context.ring;
    let rows = input.view().polynomial(item, component);
    // By the CRT, `x / Q` is the sum over the primes `q` of `(x (Q / q)^-1 mod q) / q`.
    let job = |limb: usize| {
        let others = ring.product((0..rows.len()).filter(|&other| other != limb), limb);
        let factor = ring.modulus(limb).div(multipliers[limb], others);
        Decomposition::new(ring, &[limb], |_| (&rows[limb], factor))
    };
    let terms = host.decompositions(ring, &Vec::from_iter((0..rows.len()).map(job)))?;
    let mut sums = vec![0.0; ring.size()];
    for (limb, term) in terms.iter().enumerate() {
        let prime = ring.modulus(limb).0 as f64;
        zip(&mut sums, term.iter()).for_each(|(sum, residue)| *sum += residue / prime);
    }
    sums.iter_mut().for_each(|sum| *sum -= sum.round());
    Ok(sums)
}

/// Returns the words `a` and `b` for which `b + <a, s>` is a factor times the constant coefficient of an item's message.
pub(crate) fn extract(
    host: &mut Host,
    input: &RlweCiphertext,
    item: usize,
    factor: f64,
) -> Result<(Vec<u64>, u64), DefaultError> {
    let multipliers = multipliers(&input.state, factor);
    let body = fractions(host, input, (item, 0), &multipliers)?[0];
    let mask = fractions(host, input, (item, 1), &multipliers)?;
    let wrapped = mask[1..].iter().rev().map(|coefficient| -coefficient);
    Ok(([mask[0]].into_iter().chain(wrapped).map(to_word).collect(), to_word(body)))
}

/// Returns the word of a fraction of the torus from -1/2 to 1/2.
pub(crate) fn to_word(fraction: f64) -> u64 {
    ((fraction * 2f64.powi(63)) as i64 as u64) << 1
}
