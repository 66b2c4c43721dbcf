//! CKKS, BGV and BFV on the host: encoding, secure parameters, and privacy.

mod encoding;
mod privacy;
mod secure;

use pozzolan::prelude::*;
use pozzolan_tests::programs::bytes as bytes_of;
use pozzolan_tests::rlwe::vectors::Parties;
use pozzolan_tests::rlwe::*;
use pozzolan_tests::support::assert_refused;

fn host() -> DefaultEngine {
    DefaultEngine::new().unwrap()
}

fn mean_square(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len() as f64;
    values.map(|value| value * value).sum::<f64>() / count
}
