//! The server's side of the protocol.

mod body;
pub(super) mod connections;
mod guard;
mod jobs;
mod keys;
mod response;
mod routes;
