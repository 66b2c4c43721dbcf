//! Encrypted vectors of any length, on CKKS, BGV or BFV.
//!
//! Every vector is at its level's own scale, so lining two up is only a matter of lowering one.

mod arithmetic;
mod backend;
mod element;
mod files;
mod keys;
mod layout;
mod matrix;
mod operators;
mod reduce;
mod value;

pub use element::Element;
pub use keys::{EncryptedVector, VectorClientKey, VectorEvaluationKey, VectorPublicKey, VectorUse};
pub use matrix::Matrix;
pub use operators::VectorOperand;
pub use value::{FheVector, VectorEvaluator};

use crate::error::{CircuitError, OrRefusal, Outcome};
use crate::keys::host;
use backend::{Backend, Handle, Right};
use backend_default::prelude::*;
use commons::rlwe::{Context, Operation, Scalar, combine};
use layout::Layout;
use specification::prelude::*;
use std::sync::Arc;
use value::Contents;
