//! The ciphertext IR: a straight-line list of instructions in SSA form, each of which is one call of an engine.
//!
//! Algorithms are written once, against the [`Builder`]. It infers each result's level, scale, range and noise bound
//! with the engines' own functions, and refuses what they would. Everything else reads the finished list.
//!
//! | File | Job |
//! |---|---|
//! | [`id`], [`instruction`], [`types`] | what a list is made of |
//! | [`pool`], [`plaintext`], [`dft`], [`shared`] | the constant pool, whose entries are formulas that nothing has encoded yet |
//! | [`domain`] | a parameter set with its keys |
//! | [`infer`] | the type rules, which are the verifier |
//! | [`list`], [`builder`] | the list with its regions, and how to make one |
//! | [`analysis`] | keys, work, liveness, memory and noise, as side tables |
//! | [`registers`] | the values of one run, each freed at its last use |
//! | [`simplify`] | common subexpression and dead code elimination |
//! | [`text`], [`mod@file`] | the text form, and the stored form |

#![forbid(unsafe_code)]
#![deny(clippy::wildcard_enum_match_arm)]
#![allow(rustdoc::private_intra_doc_links, reason = "this page is for contributors")]

pub mod analysis;
mod builder;
mod dft;
mod domain;
pub mod file;
mod id;
mod infer;
mod instruction;
mod list;
mod plaintext;
mod pool;
mod registers;
mod shared;
mod simplify;
#[cfg(test)]
mod tests;
mod text;
mod types;

pub use builder::Builder;
pub use dft::DftMatrix;
pub use domain::{Domain, KeyDigits};
pub use id::{DomainId, NodeId, PlaintextId, ValueId};
pub use infer::MAX_TABLE;
pub use instruction::{
    ClearColumn, Instruction, IntegerDot, IntegerInstruction, Operand, PortPart, RlweInstruction,
    Scalars,
};
pub use list::{BootstrapRegion, InstructionList, Region, Role};
pub use plaintext::{
    ClearInputs, ClearTensor, Diagonal, Plaintext, PlaintextShape, SlotValues, Weight,
};
pub use pool::Diagonals;
pub use registers::{Registers, Value};
pub use shared::SharedSlice;
pub use simplify::simplify;
pub use types::{IntegerType, ValueType};
