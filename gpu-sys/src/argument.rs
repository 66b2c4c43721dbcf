//! What a kernel is given, and the memory that it reaches through that.

use crate::buffer::Memory;
use crate::{DeviceBuffer, Error, Stream};
use bytemuck::Pod;
use std::ffi::c_void;

/// One parameter of a kernel, or a buffer that the kernel reaches without one.
pub struct Argument<'a> {
    parameter: Parameter<'a>,
    /// The memory behind it, and whether the kernel writes it.
    memory: Option<(&'a Memory, bool)>,
}

enum Parameter<'a> {
    None,
    Word(u64),
    Structure(&'a [u64]),
}

impl<'a> Argument<'a> {
    /// An integer of 64 bits, or a null pointer if it is 0.
    pub fn value(value: u64) -> Self {
        Self { parameter: Parameter::Word(value), memory: None }
    }

    /// A structure of 64-bit fields, which is passed by value.
    pub fn structure(fields: &'a [u64]) -> Self {
        Self { parameter: Parameter::Structure(fields), memory: None }
    }

    /// A pointer to the item at `offset` of a buffer that the kernel reads.
    pub fn read<T: Pod>(buffer: &'a DeviceBuffer<T>, offset: usize) -> Self {
        Self { parameter: Parameter::Word(buffer.address(offset)), ..Self::read_indirectly(buffer) }
    }

    /// A pointer to the item at `offset` of a buffer that the kernel writes, and may read.
    pub fn write<T: Pod>(buffer: &'a mut DeviceBuffer<T>, offset: usize) -> Self {
        Self {
            parameter: Parameter::Word(buffer.address(offset)),
            ..Self::write_indirectly(buffer)
        }
    }

    /// No parameter: a buffer that the kernel reads through an address in another argument.
    pub fn read_indirectly<T: Pod>(buffer: &'a DeviceBuffer<T>) -> Self {
        Self { parameter: Parameter::None, memory: Some((&buffer.memory, false)) }
    }

    /// No parameter: a buffer that the kernel writes through an address in another argument. Whoever launches the
    /// kernel must see that no other thread uses the buffer meanwhile.
    pub fn write_indirectly<T: Pod>(buffer: &'a DeviceBuffer<T>) -> Self {
        Self { parameter: Parameter::None, memory: Some((&buffer.memory, true)) }
    }

    /// Where the driver finds the parameter's bytes.
    pub(crate) fn parameter(&self) -> Option<*mut c_void> {
        match &self.parameter {
            Parameter::None => None,
            Parameter::Word(word) => Some(std::ptr::from_ref(word).cast_mut().cast()),
            Parameter::Structure(fields) => Some(fields.as_ptr().cast_mut().cast()),
        }
    }

    /// Orders a stream after every use that conflicts with those of the arguments.
    pub(crate) fn acquire(all: &[Self], stream: &Stream) -> Result<(), Error> {
        let buffers = || all.iter().filter_map(|argument| argument.memory);
        buffers().try_for_each(|(memory, _)| stream.check_device(&memory.device))?;
        buffers().try_for_each(|(memory, writes)| memory.acquire(stream, writes))
    }
}
