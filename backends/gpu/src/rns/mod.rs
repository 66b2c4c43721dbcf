//! The work of CKKS, BGV and BFV as data, and the passes that turn a run of it into a graph. Nothing here calls the driver.
//!
//! | Module | Job |
//! |---|---|
//! | [`row`] | a row of residues, on the card or in a trace |
//! | [`step`] | the jobs of one launch, and their encoding as a program |
//! | [`trace`] | the steps of a whole run, recorded and not launched |
//! | [`fusion`] | folding sums into their readers, and dropping what nothing reads |
//! | [`batching`] | joining like steps that do not depend on each other |
//! | [`chaining`] | letting the block that writes a row go on to the work that reads it |
//! | [`placement`] | sharing scratch memory between the rows |

mod batching;
mod chaining;
mod fusion;
mod placement;
mod row;
mod step;
mod trace;

pub(crate) use batching::BatchLimits;
pub use row::GpuRow;
pub(crate) use row::Rows;
pub(crate) use step::{Job, OUTER_JOBS, RnsKernel, Step, Term};
pub(crate) use trace::{Schedule, Trace};
