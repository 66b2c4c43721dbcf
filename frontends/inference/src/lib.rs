//! Private inference: imports a model from ONNX, and compiles it to a client's plan and a server's plan.
//!
//! | Step | Modules |
//! |---|---|
//! | Read a file | `onnx` gives a `network` of `node`s, within the `limits`; `inputs` finds names and scales |
//! | Read its columns | `cells` says what a row may hold; the `pipeline` is the steps on single columns |
//! | Check the graph | `analysis` folds constants, and follows `element` types and the axis of the rows; `idioms` rewrites what exporters spell out |
//! | Cut it in two | `import` gives a `model` its `body`, which is layers or `trees`; the client finishes the `tail` in the clear |
//! | Run or trace it | `operators` act on `value`s, which are tensors, so one implementation does both |
//! | Compile it | `compilation` has the settings, and `planning` traces the body over the `ranges` that `calibration` finds, or in `closed_form`; `tuning` fits each softmax to the sample; `widening` spends spare bits on wider ones; `tree_plans` does trees |
//! | Choose a `contract` | `choice` compares them, and `alternatives` forecasts others; the `sample` gives the ranges inside the model, and `measurement` the coarsest polynomials |
//! | Query it | `parties` has the two plans, with their shared `terms`; a `batch` passes between them; `simulate` needs no keys |
//! | Read the reply | `decryption` gives each `prediction`, and `ties` keeps noise from choosing a label |
//! | Store it | `files` has the file forms of plans and batches |
//!
//! Start at [`Model`](prelude::Model) and [`ModelCompiler`](prelude::ModelCompiler).

#![forbid(unsafe_code)]

mod alternatives;
mod analysis;
mod batch;
mod body;
mod calibration;
mod cells;
mod choice;
mod closed_form;
mod compilation;
mod contract;
mod decryption;
mod element;
mod error;
mod files;
mod idioms;
mod import;
mod inputs;
mod limits;
mod measurement;
mod model;
mod network;
mod node;
mod onnx;
mod operators;
mod parties;
mod pipeline;
mod planning;
mod prediction;
mod ranges;
mod sample;
mod simulate;
mod tail;
mod terms;
#[cfg(test)]
mod tests;
mod ties;
mod tree_plans;
mod trees;
mod tuning;
mod value;
mod widening;

pub use alternatives::larger_errors;
pub use files::packed::PackedRows;
pub use files::queries::is_reply;
pub use files::rows::BATCH_HEAD_BYTES;
pub use files::sequence::{BatchOutline, BatchReader, BatchWriter};
pub use inputs::NAMES_KEY;

/// What the `pozzolan` crate exports.
pub mod prelude {
    pub use crate::batch::EncryptedRows;
    pub use crate::cells::{InputKind, Missing, ModelInput, text_code};
    pub use crate::compilation::ModelCompiler;
    pub use crate::contract::{CheaperPlan, Contract, MeasuredError};
    pub use crate::error::ModelError;
    pub use crate::inputs::InputScale;
    pub use crate::model::Model;
    pub use crate::parties::{ModelClientPlan, ModelServerPlan};
    pub use crate::prediction::{Prediction, Predictions};
}
