//! Placing the temporaries of a graph in its scratch memory. A row's place is free again after the last launch that uses it.

use super::Step;
use super::trace::{Addresses, RowId, SCRATCH_SLOT};
use crate::kernels::slot_address;
use rustc_hash::FxHashMap;

/// Settles the address of every temporary, and returns the residues of scratch memory that they take.
pub(super) fn place(steps: &[Step<RowId>], addresses: &mut Addresses) -> usize {
    let mut last_uses = vec![0; addresses.len()];
    for (index, step) in steps.iter().enumerate() {
        step.outputs().chain(step.reads()).for_each(|row| last_uses[row.index()] = index);
    }
    // The size and the offset of the places that each launch is the last to use.
    let mut freed = vec![Vec::new(); steps.len()];
    let mut free = FxHashMap::<usize, Vec<usize>>::default();
    let mut len = 0;
    for (index, step) in steps.iter().enumerate() {
        for row in step.outputs() {
            if addresses[row.index()].is_some() {
                continue;
            }
            // The place that was freed last is the likeliest to be in the L2 cache.
            let offset = free.entry(step.size).or_default().pop().unwrap_or(len);
            len = len.max(offset + step.size);
            addresses[row.index()] =
                Some(slot_address(SCRATCH_SLOT) + (offset * size_of::<f64>()) as u64);
            freed[last_uses[row.index()]].push((step.size, offset));
        }
        for (size, offset) in std::mem::take(&mut freed[index]) {
            free.entry(size).or_default().push(offset);
        }
    }
    len
}
