//! The CUDA driver, safely. It builds with no toolkit, and opens the driver at first use.
//!
//! Work is queued on a [`Stream`]. Each [`DeviceBuffer`] records which streams last used it, and
//! any other stream waits for them first, so no use of the safe layer can race.

#![allow(unsafe_code, reason = "this crate is the boundary with the driver")]

mod argument;
mod buffer;
mod device;
mod driver;
mod error;
mod event;
mod graph;
mod module;
mod pinned;
mod pool;
pub mod raw;
mod stream;
mod timing;
mod uses;

pub use argument::Argument;
pub use buffer::DeviceBuffer;
pub use device::{Device, Properties};
pub use error::Error;
pub use event::Event;
pub use graph::{Capture, Graph};
pub use module::{Function, Launch, Module};
pub use pinned::PinnedBuffer;
pub use stream::Stream;

/// Locks a mutex whose contents no panic can leave inconsistent.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
