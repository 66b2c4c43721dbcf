//! The steps of a run, recorded on rows that have no memory yet. Each such row is written by one job.

use super::row::Place;
use super::{
    BatchLimits, GpuRow, Job, RnsKernel, Rows, Step, batching, chaining, fusion, placement,
};
use crate::Outcome;
use crate::kernels::slot_address;
use gpu_sys::Error;
use rustc_hash::FxHashMap;
use std::sync::atomic::{AtomicU64, Ordering};

/// The slot of a replay's scratch memory. The inputs come after it, and then the results.
pub(super) const SCRATCH_SLOT: usize = 0;

/// A row's number in its trace.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct RowId(pub(super) u32);

impl RowId {
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy)]
pub(super) struct TracedRow {
    trace: u64,
    id: RowId,
}

/// Where each row is, if that is settled. It is for constants, inputs and results, and not for temporaries.
pub(super) type Addresses = Vec<Option<u64>>;

pub(crate) struct Trace {
    /// No other trace of the process has it.
    number: u64,
    steps: Vec<Step<RowId>>,
    addresses: Addresses,
    slots: usize,
    /// The rows that were on the card already, by their address.
    constant_rows: FxHashMap<u64, RowId>,
    /// Their buffers, by their address.
    constants: FxHashMap<u64, Rows>,
}

/// The launches of a graph, and all the memory that they touch.
pub(crate) struct Schedule {
    pub steps: Vec<Step<RowId>>,
    /// Every row of those steps has one.
    pub addresses: Addresses,
    pub constants: Vec<Rows>,
    /// The number of slots: one for the scratch memory, and one for each input and each result.
    pub slots: usize,
    /// The residues of the scratch memory.
    pub scratch_len: usize,
}

impl Trace {
    pub(crate) fn new() -> Self {
        static TRACES: AtomicU64 = AtomicU64::new(0);
        Self {
            number: TRACES.fetch_add(1, Ordering::Relaxed),
            steps: Vec::new(),
            addresses: Vec::new(),
            slots: SCRATCH_SLOT + 1,
            constant_rows: FxHashMap::default(),
            constants: FxHashMap::default(),
        }
    }

    fn new_id(&mut self, address: Option<u64>) -> RowId {
        let id =
            u32::try_from(self.addresses.len()).expect("the host has no room for so many jobs");
        self.addresses.push(address);
        RowId(id)
    }

    fn new_row(&mut self, address: Option<u64>, len: usize) -> GpuRow {
        GpuRow {
            place: Place::Trace(TracedRow { trace: self.number, id: self.new_id(address) }),
            len,
        }
    }

    /// Takes the next slot, and returns the address of each of its rows of `len` residues.
    fn new_slot(&mut self, len: usize) -> impl Iterator<Item = u64> + use<> {
        let base = slot_address(self.slots);
        self.slots += 1;
        (base..).step_by(len * size_of::<f64>())
    }

    /// Returns rows that stand for those of a replay's next input.
    pub(crate) fn input(&mut self, count: usize, len: usize) -> Vec<GpuRow> {
        self.new_slot(len).take(count).map(|address| self.new_row(Some(address), len)).collect()
    }

    /// Returns rows for a step to write.
    pub(crate) fn temporaries(&mut self, count: usize, len: usize) -> Vec<GpuRow> {
        (0..count).map(|_| self.new_row(None, len)).collect()
    }

    fn id_of(&mut self, row: &GpuRow) -> Outcome<RowId> {
        match &row.place {
            Place::Trace(TracedRow { trace, id }) if *trace == self.number => Ok(*id),
            Place::Trace(_) => Err(Error::InvalidValue),
            Place::Card { buffer, offset } => {
                let address = buffer.address(*offset);
                if let Some(&id) = self.constant_rows.get(&address) {
                    return Ok(id);
                }
                self.constants.entry(buffer.address(0)).or_insert_with(|| buffer.clone());
                let id = self.new_id(Some(address));
                self.constant_rows.insert(address, id);
                Ok(id)
            }
        }
    }

    pub(crate) fn record(&mut self, step: &Step<&GpuRow>) -> Outcome {
        let jobs = step.jobs.iter().map(|job| job.rename(|row| self.id_of(row)));
        let jobs = jobs.collect::<Outcome<_>>()?;
        self.steps.push(Step { kernel: step.kernel, size: step.size, jobs });
        Ok(())
    }

    /// Makes some rows of `len` residues a replay's next result. A temporary is written there at once, and any other
    /// row is copied.
    pub(crate) fn result(&mut self, rows: &[GpuRow], len: usize) -> Outcome {
        let mut copies = Vec::new();
        for (row, address) in rows.iter().zip(self.new_slot(len)) {
            let id = self.id_of(row)?;
            match &mut self.addresses[id.index()] {
                Some(_) => copies.push(Job::copy(self.new_id(Some(address)), id)),
                unsettled => *unsettled = Some(address),
            }
        }
        self.steps.push(Step { kernel: RnsKernel::Sum, size: len, jobs: copies });
        Ok(())
    }

    /// Runs the passes. They change no result's bits.
    pub(crate) fn schedule(mut self, limits: BatchLimits) -> Schedule {
        fusion::fold_sums(&mut self.steps, &self.addresses, limits.early_bytes);
        fusion::drop_unread(&mut self.steps, &self.addresses);
        let steps = batching::batch(self.steps, self.addresses.len(), limits);
        let steps = chaining::chain(steps, self.addresses.len());
        let scratch_len = placement::place(&steps, &mut self.addresses);
        let constants = self.constants.into_values().collect();
        Schedule { steps, addresses: self.addresses, constants, slots: self.slots, scratch_len }
    }
}
