//! The one trait that hides an RLWE backend's types. It executes an instruction, and moves operands.

mod engines;
mod in_order;
mod interface;

pub use engines::device;
pub use in_order::run_in_order;
pub use interface::{
    Capture, DeviceCiphertext, DeviceInputs, DeviceKey, DevicePlaintext, Operands, Resident,
    RlweDevice,
};
