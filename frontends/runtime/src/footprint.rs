//! What a plan takes of a GPU's memory, for those who run it for several clients.

use crate::prepared::PreparedPlan;
use client::plan::files::parts::all_key_bytes;
use client::prelude::ProgramError;
use ir::analysis::value_bytes;

/// One part in so many of the free memory is left for what no plan forecasts: the graphs' programs, the NTT's tables, and the
/// rounding of each buffer.
const SLACK_PARTS: u64 = 4;
/// The backend may fuse and batch a graph's work until its values take one more part in so many of the memory.
const SCHEDULING_PARTS: u64 = 32;

/// The bytes of a GPU's memory that a plan takes, by its own forecast.
#[derive(Clone, Copy, Debug, Default)]
pub struct GpuFootprint {
    /// What may be shared out among the next three, of the memory that is free now.
    pub available: u64,
    /// The constants that are yet to be encoded, and that then stay.
    pub constants: u64,
    /// One client's keys, with the plaintexts that are kept from its last run.
    pub key: u64,
    /// The values of one run.
    pub run: u64,
}

fn without_slack(free: u64) -> u64 {
    free - free / SLACK_PARTS
}

impl GpuFootprint {
    /// Returns the memory that may be shared out now, unless the plan was prepared for the CPU.
    pub fn available_now(prepared: &PreparedPlan) -> Result<Option<u64>, ProgramError> {
        Ok(prepared.device().free_memory()?.map(without_slack))
    }

    /// Returns the footprint of a plan, unless it was prepared for the CPU.
    pub fn of(prepared: &PreparedPlan) -> Result<Option<Self>, ProgramError> {
        let Some(free) = prepared.device().free_memory()? else { return Ok(None) };
        let plan = prepared.plan();
        let list = plan.list();
        let explanation = plan.explain();
        let shapes = || list.plaintext_ids().map(|id| list.plaintext_shape(id));
        let tables: u64 = shapes().filter(|shape| shape.is_table).map(|shape| shape.bytes()).sum();
        // A plan counts a bootstrap's tables with its keys, but all clients share them.
        let mut key = all_key_bytes(plan.interface())?[1].saturating_sub(tables);
        let mut constants = explanation.kept_memory;
        let mut run = explanation.peak_memory.saturating_sub(key + tables + constants);
        // A GPU has a bootstrap key of TFHE both as words and as spectra.
        if let Some(on_tfhe) = list.is_on_tfhe().then_some(prepared).or(prepared.tail()) {
            key += all_key_bytes(on_tfhe.plan().interface())?[1];
        }
        if prepared.segments().is_ok() {
            let others = |is_constant| {
                shapes().filter(move |shape| !shape.is_table && shape.is_constant == is_constant)
            };
            constants = others(true).map(|shape| shape.bytes()).sum();
            // A graph holds all its inputs to its end, beside those of the next block, and fusion keeps values for longer.
            let inputs: u64 = list.inputs().map(|(_, value)| value_bytes(list.state(value))).sum();
            let variables: u64 = others(false).map(|shape| shape.bytes()).sum();
            key += variables;
            run = 2 * (run + inputs) + variables + free / SCHEDULING_PARTS;
        }
        constants = (constants + tables).saturating_sub(prepared.encoded_bytes());
        Ok(Some(Self { available: without_slack(free), constants, key, run }))
    }
}
