//! The bytes of the host's memory that each step of private inference takes, from what its plan says.

use crate::device::Device;
use backend_default::prelude::RlweParameters;
use client::prelude::{Explanation, ProgramError};
use inference::prelude::ModelServerPlan;

/// A ring's tables, a key pair and the temporaries of one operation, in polynomials over all the primes.
const WORKING_POLYNOMIALS: u64 = 10;

fn prime_bits(parameters: &RlweParameters) -> impl Iterator<Item = u64> {
    let settings = parameters.settings();
    settings.levels.iter().flatten().chain(&settings.special).map(|&bits| bits.into())
}

/// Returns what any step takes beside its keys and values.
pub fn working(plan: &Explanation) -> u64 {
    let mut residues = 0;
    for parameters in &plan.rlwe_parameters {
        residues += prime_bits(parameters).count() * parameters.settings().polynomial_size.0;
    }
    WORKING_POLYNOMIALS * (residues * size_of::<u64>()) as u64
}

/// Returns what a key or a query takes once it is loaded. Its file has seeds in place of half its polynomials, and only
/// as many bits for a residue as its prime has.
pub fn expanded(plan: &Explanation, file_bytes: u64) -> u64 {
    let primes = Vec::from_iter(plan.rlwe_parameters.iter().flat_map(prime_bits));
    let packed_bits: u64 = primes.iter().sum();
    let growth = (64 * primes.len()) as f64 / packed_bits.max(1) as f64;
    (2.0 * growth.max(1.0) * file_bytes as f64) as u64
}

/// Returns what a plan says of itself, for a table of so many rows. A lone batch keeps no constants.
pub fn for_table(plan: &ModelServerPlan, rows: usize) -> Explanation {
    let mut explanation = plan.plan().explain();
    if rows <= plan.client().rows() {
        explanation.peak_memory -= explanation.kept_memory;
    }
    explanation
}

/// Returns what making the keys takes.
pub fn keygen(plan: &Explanation) -> u64 {
    working(plan).saturating_add(expanded(plan, plan.evaluation_key_bytes))
}

/// Returns what encrypting a table takes. One batch waits to be written while the next is made, beside its plaintexts.
pub fn encrypt(plan: &Explanation) -> u64 {
    working(plan).saturating_add(expanded(plan, plan.held_input_bytes).saturating_mul(3))
}

/// Returns what evaluating takes on one device with no budget.
pub fn evaluate(plan: &Explanation, device: Device) -> u64 {
    if device != Device::Cpu {
        // The keys and the batches only pass through the host.
        return keygen(plan).saturating_add(expanded(plan, plan.held_input_bytes));
    }
    // The forecast counts none of the freed memory that is kept for reuse, which is some polynomials' worth.
    let spare = (plan.peak_memory / 4).min(2 * working(plan));
    plan.peak_memory.saturating_add(working(plan) + spare)
}

/// Returns whether a run failed because its GPU had no memory left.
pub fn is_gpu_shortage(error: &ProgramError) -> bool {
    #[cfg(feature = "backend_gpu")]
    if let Some(cause) = error.engine_failure() {
        let mut causes = std::iter::successors(Some(cause), |cause| cause.source());
        return causes.any(|cause| {
            matches!(cause.downcast_ref(), Some(backend_gpu::prelude::GpuError::OutOfMemory { .. }))
        });
    }
    let _without_gpus = error;
    false
}

/// Returns what playing both parties takes, which holds the keys while it encrypts.
pub fn run(plan: &Explanation, device: Device) -> u64 {
    let encrypting =
        keygen(plan).saturating_add(expanded(plan, plan.held_input_bytes).saturating_mul(2));
    evaluate(plan, device).max(encrypting)
}
