//! The packed IR: where each value lives, and which homomorphic method computes it.
//!
//! It stands between the tensor IR, which says what to compute, and the instruction list, which is what runs.
//!
//! | File | Job |
//! |---|---|
//! | [`program`] | the operations, their verifier and their text form |
//! | [`pack`] | making them from the tensor IR |
//! | [`diagonals`], [`baby_steps`], [`transforms`] | a linear map as rotations and products |
//! | [`routes`], [`sharing`] | rotating with few keys, and choosing those for all the maps |
//! | [`basis`] | rotations whose keys tell nothing of a map |
//! | [`unit_masks`] | sparse maps whose plaintexts are few and shared |
//! | [`placement`], [`bootstraps`] | where to bootstrap: by a shortest path, or else as late as the levels allow |
//! | [`laziness`] | which products wait to be relinearized |

mod baby_steps;
pub(crate) mod basis;
pub(crate) mod bootstraps;
pub(crate) mod diagonals;
mod laziness;
mod pack;
pub(crate) mod placement;
mod program;
pub(crate) mod routes;
mod sharing;
pub(crate) mod transforms;
pub(crate) mod unit_masks;

pub(crate) use baby_steps::{KEY_COSTS, Rotations};
pub(crate) use pack::{pack_for_rlwe, pack_for_tfhe};
pub(crate) use program::{IntegerOp, PackedId, PackedNode, PackedOp, PackedProgram, RlweOp};
pub(crate) use sharing::Prices;
