//! Private inference over HTTP: a [`Server`] of compiled models, and a [`Client`] that asks it about encrypted rows.
//!
//! The server listens on the loopback interface unless it has TLS and [`Tokens`]. [`Client::connect`] fetches
//! a model's plan, checks it before any key is made, and returns a [`RemoteModel`]. That type has an example of both sides.
//!
//! | Files | Job |
//! |---|---|
//! | `protocol/` | the documents and the problems that both sides know, and their OpenAPI description |
//! | `remote/` | the client, which blocks and needs no runtime |
//! | `serve/` | the server, which runs on threads of its own |

#![forbid(unsafe_code)]

mod protocol;
mod remote;
mod serve;

pub use protocol::problem::{Problem, ProblemKind};
pub use protocol::{Account, Allowance};
pub use remote::client::Client;
pub use remote::error::AskError;
pub use remote::model::RemoteModel;
pub use remote::options::{AskOptions, Event};
pub use serve::error::ServeError;
pub use serve::running::RunningServer;
pub use serve::server::Server;
pub use serve::tokens::{Quota, Tokens};

#[cfg(doctest)]
#[doc = include_str!("../../../docs/serving.md")]
struct Manual;
