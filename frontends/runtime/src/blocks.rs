//! Running a plan that has a table: the query's own work, each block in turn, and then the totals.
//!
//! The threads take a block each, and add what it gives to the sums at once. So memory holds one block for each thread,
//! however long the table is.

use crate::run::Run;
use client::error::program::Outcome;
use client::prelude::EncryptedValues;
use ir::analysis::{Phase, Phases};
use rayon::prelude::*;
use std::sync::{Mutex, PoisonError};
use vector::device::DeviceCiphertext;

/// Runs the instructions of one phase once, which is so large a share of all their runs.
pub(crate) type Pass<'a> = &'a (dyn Fn(&Run, Phase, f64) -> Outcome + Sync);

/// Takes a run that has been given all its inputs to its end, instruction by instruction. `step` runs one, which is so large
/// a share of all its runs.
pub(crate) fn run_in_steps(
    run: &Run,
    phases: &Phases,
    inputs: &EncryptedValues,
    step: &(dyn Fn(&Run, usize, f64) -> Outcome + Sync),
) -> Outcome {
    run_in_passes(run, phases, inputs, rayon::current_num_threads(), &|run, phase, share| {
        phases.all()[phase as usize].iter().try_for_each(|&index| step(run, index, share))
    })
}

/// Takes a run that has been given all its inputs to its end, with at most `lanes` blocks under way at once.
pub(crate) fn run_in_passes(
    run: &Run,
    phases: &Phases,
    inputs: &EncryptedValues,
    lanes: usize,
    pass: Pass,
) -> Outcome {
    phases.shared.iter().for_each(|&value| run.watch(value));
    pass(run, Phase::Before, 1.0)?;
    let shared = Vec::from_iter(phases.shared.iter().map(|&value| (value, run.read(value))));

    // Each block would otherwise give its memory back, and the next would fault it in again.
    let _spares = run.hoard_rows();
    let blocks = inputs.blocks();
    let share = 1.0 / blocks.len() as f64;
    let idle_sums = Mutex::new(Vec::<Vec<DeviceCiphertext>>::new());
    let idle = || idle_sums.lock().unwrap_or_else(PoisonError::into_inner);
    let add = |left: Vec<_>, right: Vec<_>| {
        let terms = phases.summed.iter().zip(left.iter().zip(&right));
        terms
            .map(|(&value, (left, right))| run.add(value, left, right))
            .collect::<Outcome<Vec<_>>>()
    };
    // A thread that waits for an engine's work may start other work. With a loop for each, that is never many blocks.
    let queue = Mutex::new(blocks.iter());
    let next = || queue.lock().unwrap_or_else(PoisonError::into_inner).next();
    (0..lanes.min(blocks.len())).into_par_iter().try_for_each(|_| {
        let mut sums = None;
        while let Some(&block) = next() {
            let own = run.for_block(block, &shared);
            pass(&own, Phase::Block, share).inspect_err(|_| while next().is_some() {})?;
            let terms = phases.summed.iter().map(|&value| own.read(value)).collect();
            sums = Some(match sums {
                Some(sums) => add(sums, terms)?,
                None => terms,
            });
        }
        idle().extend(sums);
        Outcome::Ok(())
    })?;

    let mut of_threads = std::mem::take(&mut *idle()).into_iter();
    let first = of_threads.next().expect("a table has a block");
    for (&value, sum) in phases.summed.iter().zip(of_threads.try_fold(first, add)?) {
        run.write(value, sum);
    }
    pass(run, Phase::After, 1.0)
}
