//! The client of a server.
//!
//! | Files | Job |
//! |---|---|
//! | `client`, `address` | the settings, and from a URL to a plan that has been checked |
//! | `model`, `job` | keys and batches, and one batch from its query to its reply |
//! | `transport`, `retry` | one request, and when to send it again |
//! | `options`, `error` | progress, cancellation and refusals |

mod address;
pub(crate) mod client;
pub(crate) mod error;
mod job;
pub(crate) mod model;
pub(crate) mod options;
mod retry;
mod transport;
