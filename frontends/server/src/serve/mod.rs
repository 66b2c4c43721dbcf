//! The server. A query passes through these files from the top down.
//!
//! | Files | Job |
//! |---|---|
//! | `server`, `running`, `state` | the settings, the threads, and what all requests share |
//! | `http/` | connections, guards, routes and bodies |
//! | `queue` | whether a job is admitted |
//! | `evaluation`, `long_jobs` | a query's batches, and a job that outlives its request |
//! | `scheduler`, `key_cache`, `budget`, `room` | whose batch runs next, and within what memory |
//! | `store/`, `spool` | what replicas share on the disk, and where a body waits |
//! | `model`, `tokens`, `metrics` | the plans, the clients, and the figures for Prometheus |

mod budget;
pub(crate) mod error;
mod evaluation;
mod failure;
mod http;
mod key_cache;
mod long_jobs;
mod metrics;
mod model;
mod queue;
mod room;
pub(crate) mod running;
mod scheduler;
pub(crate) mod server;
mod spool;
mod state;
mod store;
pub(crate) mod tokens;
