//! The clear values of a batch's slots.

use crate::error::circuit::{OrRefusal, Outcome};
use crate::host::host;
use backend_default::prelude::{Complex64, RlwePlaintext};
use backend_default::rlwe::coefficients;
use commons::rlwe::Context;
use specification::prelude::{RlweEncoding, RlwePlaintextEncodingEngine, RlweScale};
use std::iter::repeat_n;
use std::sync::Arc;

/// The values of some plaintexts, one after another.
#[derive(Clone, Debug, PartialEq)]
pub enum Slots {
    /// Reals, for CKKS.
    Real(Vec<f64>),
    /// Complex numbers, for CKKS.
    Complex(Vec<Complex64>),
    /// Integers, for BGV and BFV.
    Integer(Vec<i64>),
    /// Integers that may pass `i64::MAX`, for BGV and BFV.
    Unsigned(Vec<u64>),
    /// The coefficients of one polynomial of CKKS, in place of its slots.
    Coefficients(Vec<i128>),
}

impl Slots {
    /// Returns the number of values.
    pub fn count(&self) -> usize {
        match self {
            Self::Real(values) => values.len(),
            Self::Complex(values) => values.len(),
            Self::Integer(values) => values.len(),
            Self::Unsigned(values) => values.len(),
            Self::Coefficients(values) => values.len(),
        }
    }

    /// Returns the values with each one so many times in a row.
    #[must_use]
    pub fn repeat_each(self, times: usize) -> Self {
        fn repeat<T: Copy>(values: Vec<T>, times: usize) -> Vec<T> {
            let mut repeated = Vec::with_capacity(values.len() * times);
            values.into_iter().for_each(|value| repeated.extend(repeat_n(value, times)));
            repeated
        }
        match self {
            _ if times == 1 => self,
            Self::Real(values) => Self::Real(repeat(values, times)),
            Self::Complex(values) => Self::Complex(repeat(values, times)),
            Self::Integer(values) => Self::Integer(repeat(values, times)),
            Self::Unsigned(values) => Self::Unsigned(repeat(values, times)),
            Self::Coefficients(values) => Self::Coefficients(repeat(values, times)),
        }
    }

    /// Encodes the values as plaintexts.
    pub fn encode(&self, context: &Arc<Context>, encoding: RlweEncoding) -> Outcome<RlwePlaintext> {
        let mut host = host()?;
        let parameters = context.parameters();
        match self {
            Self::Real(values) => host.encode_rlwe_plaintext(&parameters, values, encoding),
            Self::Complex(values) => host.encode_rlwe_plaintext(&parameters, values, encoding),
            Self::Unsigned(values) => host.encode_rlwe_plaintext(&parameters, values, encoding),
            Self::Integer(values) => host.encode_rlwe_plaintext(&parameters, values, encoding),
            Self::Coefficients(values) => {
                return coefficients::encode(context, values).or_refusal();
            }
        }
        .or_refusal()
    }
}

/// Returns the factor of a CKKS scale.
pub fn real_scale(scale: RlweScale) -> f64 {
    let RlweScale::Real(scale) = scale else { unreachable!("the scheme is CKKS") };
    scale
}
