//! The three keys: the client's secret, and the two public ones that come from it.

mod client;
mod evaluation;
mod public;

pub use {client::ClientKey, evaluation::EvaluationKey, public::PublicKey};

use crate::encrypted::{Column, Digits, Encrypted, encode};
use crate::error::{CircuitError, OrEngineError, Outcome};
use crate::types::{Bits, Bounded, Plain, Primitive, Type};
use backend_default::prelude::*;
use commons::parameters::TfheParameters;
use specification::prelude::*;
use std::marker::PhantomData;

/// An engine for the client's side.
pub(crate) fn host() -> Outcome<DefaultEngine> {
    DefaultEngine::new().or_engine_error()
}
