//! Running plans. Everything here reads a plan's list of instructions, and knows nothing of the algorithms in it.
//!
//! | Module | Job |
//! |---|---|
//! | [`prepared`], [`executor`] | a plan on a device, and that with one client's keys |
//! | [`options`], [`inputs`], [`run`] | one run: what it is given, and each instruction |
//! | [`blocks`], [`switch`] | the loop over a table, and the switch to TFHE |
//! | [`schedule`], [`progress`], [`profile`] | running regions in parallel, and reporting on them |
//! | [`checkpoint`], [`store`] | saving the live values at a position, and the folder that holds them |
//! | [`paging`] | running within a budget of memory |
//! | [`segment`], [`graphs`], [`captured`], [`footprint`] | keeping a whole plan on a GPU, as CUDA graphs, and the memory that takes |
//! | [`settings`], [`worker`] | a long job on one device, which uses those three as it is told |
//! | [`batches`], `cluster` | a job's batches over several devices, and over MPI ranks |

#![forbid(unsafe_code)]
#![allow(rustdoc::private_intra_doc_links, reason = "this page is for contributors")]

pub mod batches;
mod blocks;
mod captured;
mod checkpoint;
#[cfg(feature = "mpi")]
mod cluster;
mod error;
mod executor;
mod footprint;
mod graphs;
mod inputs;
mod options;
mod paging;
mod prepared;
mod profile;
mod progress;
mod run;
mod schedule;
mod segment;
mod settings;
mod store;
mod switch;
mod worker;

pub use footprint::GpuFootprint;
pub use run::Run;

/// What the `pozzolan` crate exports.
pub mod prelude {
    pub use crate::captured::CapturedPlan;
    #[cfg(feature = "mpi")]
    pub use crate::cluster::{Cluster, ClusterError};
    pub use crate::error::RuntimeError;
    pub use crate::executor::Executor;
    pub use crate::options::RunOptions;
    pub use crate::paging::MemoryUsage;
    pub use crate::prepared::PreparedPlan;
    pub use crate::profile::{NodeProfile, Profile};
    pub use crate::settings::Runtime;
    pub use crate::store::{Store, StoreEntry, StoreError};
    pub use crate::worker::Worker;
}
