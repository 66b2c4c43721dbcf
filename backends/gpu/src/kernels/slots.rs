//! The addresses of `slots.cuh`: a slot and an offset, so that a program does not depend on where its operands lie.

use bytemuck::Pod;
use gpu_sys::{Argument, DeviceBuffer};
use rustc_hash::FxHashMap;

/// The bases that a kernel's parameter has room for.
pub(super) const SLOT_COUNT: usize = 127;

/// Returns the address of the first byte of a slot.
pub(crate) fn slot_address(slot: usize) -> u64 {
    assert!(slot < 1 << 23, "a slot's number has 23 bits");
    1 << 63 | (slot as u64) << 40
}

/// Returns the fields of `Slots`, with the address of a table or else 0.
pub(super) fn slots_parameter(table: u64, bases: &[u64]) -> [u64; 1 + SLOT_COUNT] {
    let mut fields = [0; 1 + SLOT_COUNT];
    fields[0] = table;
    fields[1..][..bases.len()].copy_from_slice(bases);
    fields
}

/// The buffers that one launch reaches through its program.
#[derive(Default)]
pub(crate) struct Slots<'a> {
    bases: Vec<u64>,
    /// What the program has for each buffer, by its address on the card.
    known: FxHashMap<u64, u64>,
    buffers: Vec<Argument<'a>>,
}

impl<'a> Slots<'a> {
    /// Gives a buffer a slot. Past the last slot it keeps its own address, and the program is less likely to be used again.
    fn bind(&mut self, base: u64, buffer: Argument<'a>) -> u64 {
        let mut address = base;
        if self.bases.len() < SLOT_COUNT {
            address = slot_address(self.bases.len());
            self.bases.push(base);
        }
        self.known.insert(base, address);
        self.buffers.push(buffer);
        address
    }

    /// Admits a buffer that the launch writes. Call it before any [`Self::address`] in that buffer.
    pub(super) fn add_output<T: Pod>(&mut self, buffer: &'a DeviceBuffer<T>) {
        self.bind(buffer.address(0), Argument::write_indirectly(buffer));
    }

    /// Admits a table that stays on the card, under its own address.
    pub(super) fn add_table<T: Pod>(&mut self, buffer: &'a DeviceBuffer<T>) {
        if self.known.insert(buffer.address(0), buffer.address(0)).is_none() {
            self.buffers.push(Argument::read_indirectly(buffer));
        }
    }

    /// Returns what the program has for an item. A buffer that is new to the launch is admitted for reading.
    pub(super) fn address<T: Pod>(&mut self, buffer: &'a DeviceBuffer<T>, offset: usize) -> u64 {
        let base = buffer.address(0);
        let known = self.known.get(&base).copied();
        let start = known.unwrap_or_else(|| self.bind(base, Argument::read_indirectly(buffer)));
        start + (offset * size_of::<T>()) as u64
    }

    /// Returns the kernel's first parameter, and an argument for each buffer.
    pub(super) fn finish(self) -> ([u64; 1 + SLOT_COUNT], Vec<Argument<'a>>) {
        (slots_parameter(0, &self.bases), self.buffers)
    }
}
