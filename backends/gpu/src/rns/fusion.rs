//! Fusing elementwise chains. A sum that one term reads becomes terms of that reader, and never reaches memory.

use super::trace::{Addresses, RowId};
use super::{Job, RnsKernel, Step, Term};
use commons::rns::Modulus;
use rustc_hash::FxHashMap;

/// The most terms of a fused job. Its operands are all live at once, and a longer sum saves little by fusing.
const MOST_TERMS: usize = 16;

/// Folds each temporary sum that is read once, as a plain multiple, into its reader. The emptied jobs are left unread.
///
/// Folding keeps the sum's operands alive until its reader runs, so it stops where one step's would pass `most_bytes`.
pub(super) fn fold_sums(steps: &mut [Step<RowId>], addresses: &Addresses, most_bytes: usize) {
    let mut reads = vec![0_u32; addresses.len()];
    for row in steps.iter().flat_map(Step::reads) {
        reads[row.index()] += 1;
    }
    // The step and the job of each sum that may be folded.
    let mut sums = FxHashMap::<RowId, (usize, usize)>::default();
    for index in 0..steps.len() {
        let (earlier, [step, ..]) = steps.split_at_mut(index) else { unreachable!("it is a step") };
        let step_bytes = step.jobs.len() * step.size * size_of::<f64>();
        let most_terms = MOST_TERMS.min(most_bytes / step_bytes.max(1));
        if step.kernel.is_outer() {
            continue;
        }
        // The terms of a job with no output are a key's rows, and no sum.
        for job in step.jobs.iter_mut().filter(|job| job.output.is_some()) {
            let Some(modulus) = job.modulus else { continue };
            let mut room = most_terms.saturating_sub(job.terms.len());
            for term in std::mem::take(&mut job.terms) {
                let place = if term.left.is_none() { sums.remove(&term.right) } else { None };
                match place.map(|(step, job)| &mut earlier[step].jobs[job]) {
                    Some(sum) if sum.modulus == job.modulus && sum.terms.len() <= room + 1 => {
                        room = room + 1 - sum.terms.len();
                        add_multiple(job, term.weight, sum, modulus);
                    }
                    _ => job.terms.push(term),
                }
            }
        }
        if step.kernel == RnsKernel::Sum {
            for (position, job) in step.jobs.iter().enumerate().filter(|(_, job)| job.power == 1) {
                let is_private =
                    |row: &RowId| reads[row.index()] == 1 && addresses[row.index()].is_none();
                sums.extend(job.output.filter(is_private).map(|row| (row, (index, position))));
            }
        }
    }
}

/// Moves `weight` times a sum into a job.
fn add_multiple(job: &mut Job<RowId>, weight: f64, sum: &mut Job<RowId>, modulus: Modulus) {
    let times = |value: f64| modulus.mul(modulus.of_real(value), modulus.of_real(weight));
    job.constant =
        modulus.centre((modulus.of_real(job.constant) + times(sum.constant)) % modulus.0);
    let scale = |term: Term<RowId>| Term { weight: modulus.centre(times(term.weight)), ..term };
    job.terms.extend(std::mem::take(&mut sum.terms).into_iter().map(scale));
}

/// Drops each task that no result depends on, such as those for limbs that are dropped later, and then each empty step.
pub(super) fn drop_unread(steps: &mut Vec<Step<RowId>>, addresses: &Addresses) {
    let mut is_needed = Vec::from_iter(addresses.iter().map(Option::is_some));
    for step in steps.iter_mut().rev() {
        let mut kept = Vec::with_capacity(step.jobs.len());
        for task in step.tasks() {
            let is_kept =
                task.iter().filter_map(|job| job.output).any(|row| is_needed[row.index()]);
            kept.extend(task.iter().map(|_| is_kept));
        }
        let mut kept = kept.into_iter();
        step.jobs.retain(|_| kept.next() == Some(true));
        for row in step.reads() {
            is_needed[row.index()] = true;
        }
    }
    steps.retain(|step| !step.jobs.is_empty());
}
