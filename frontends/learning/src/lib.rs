//! Models that were trained elsewhere, as programs.
//!
//! [`onnx`] reads a file into a [`network`], which [`tail`] cuts in two. The [`operators`] are written on
//! tensors, so the one implementation computes in the clear or is traced.

#![forbid(unsafe_code)]
#![allow(rustdoc::private_intra_doc_links, reason = "this page is for contributors")]

mod error;
mod model;
mod network;
mod onnx;
mod operators;
mod tail;
#[cfg(test)]
mod tests;
mod value;

/// What the `pozzolan` crate exports.
pub mod prelude {
    pub use crate::error::ModelError;
    pub use crate::model::{Model, Prediction};
}

use error::{Outcome, require};
use network::{Attribute, Network, Node};
use prelude::*;
use program::prelude::{ProgramError, Tensor};
use std::collections::{BTreeSet, HashMap, HashSet};
use std::iter::zip;
use std::sync::Arc;
use value::Value;
