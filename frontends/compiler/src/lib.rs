//! From a computation on tensors to a plan: its scheme, parameters, packing and keys, and its instructions.
//!
//! A program passes through three IRs. The *tensor IR* says what to compute, the *packed IR* where each value lives,
//! and the `ir` crate's list what runs.
//!
//! | Module | Job |
//! |---|---|
//! | [`tensor`], [`program`] | the user's operations, which compute at once or are traced |
//! | [`table`] | encrypted tables, traced as tensors |
//! | [`graph`] | the tensor IR, and what each operation means in the clear |
//! | [`passes`] | rewrites and analyses of the tensor IR |
//! | [`activations`] | ReLUs and maxima as one polynomial each, and the proof of their error |
//! | [`checks`] | ranges from a sample, and their check under encryption |
//! | [`digits`] | decision trees as sums and products of an input's digits |
//! | [`queries`] | comparisons on planes, statistics as totals, rows in blocks, and a tail on TFHE |
//! | [`multiplex`] | orders for the elements of inner tensors, in which convolutions and pools have few diagonals |
//! | [`packed`] | the packed IR: layouts, diagonals, bootstraps and lazy relinearization |
//! | [`lower`] | from the packed IR to instructions |
//! | [`coefficients`] | the packing of an affine program that needs no keys, with its bounds and its instructions |
//! | [`ports`], [`release`] | a graph's inputs and outputs, and how an output is flooded on its way out |
//! | [`cost`], [`support`] | what a list takes, and which operations a scheme has |
//! | [`plan`], [`v1`] | the result, its verifier and its file, and the files of format version 1 |
//! | [`search`] | the passes in order, and the search for the cheapest parameters |
//! | [`parties`] | cutting a plan into one for each party |
//! | [`memory`] | refusing a step that would not fit in memory |

#![forbid(unsafe_code)]
#![deny(clippy::wildcard_enum_match_arm)]
#![allow(rustdoc::private_intra_doc_links, reason = "this page is for contributors")]

mod activations;
mod checks;
mod coefficients;
mod cost;
mod digits;
mod graph;
mod lower;
mod memory;
mod multiplex;
mod packed;
mod parties;
mod passes;
mod plan;
mod ports;
mod program;
mod queries;
mod release;
mod search;
mod support;
mod table;
mod tensor;
mod v1;

#[doc(hidden)]
pub use tensor::SlidingWindow;

/// What the crates above this one build on. It is outside the compatibility promise.
#[doc(hidden)]
pub mod internals {
    pub use crate::checks::{Checked, RangeChecks, RowFunction, Survey};
    pub use crate::graph::{
        AlignedGraph, Approximant, ByNode, Forest, Graph, MAX_TREE_DEPTH, Node, NodeId, Op, Scores,
        Test, Tree, TreeNode,
    };
    pub use crate::memory::{
        MemoryLimit, MemorySource, available_memory, memory_limits, require_memory,
    };
    pub use crate::parties::{Cargo, Step, public_key_file_bytes};
    pub use crate::search::{ClearApproximation, Forecast};
}

/// What the `pozzolan` crate exports.
pub mod prelude {
    pub use crate::cost::{BasicOperation, Cost, CostModel};
    pub use crate::parties::{
        PartyPlan, Payload, PlacedExplanation, PlacedPlan, Placement, Transfer,
    };
    pub use crate::plan::Plan;
    pub use crate::program::Program;
    pub use crate::search::{Packing, Planner};
    pub use crate::table::{Column, Condition, Table};
    pub use crate::tensor::{Tensor, Whole};
}
