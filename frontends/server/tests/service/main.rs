//! A server and its clients, on the loopback interface.

mod access;
mod bodies;
mod client;
mod jobs;
mod store;
mod support;
