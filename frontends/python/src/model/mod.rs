//! Models: compiling an ONNX graph, each party's steps, and a server's client.

pub(crate) mod client;
pub(crate) mod onnx;
pub(crate) mod remote;
pub(crate) mod server;
mod table;
