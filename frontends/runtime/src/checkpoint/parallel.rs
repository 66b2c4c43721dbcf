//! An executor's run that saves checkpoints. Between two of them its regions run in parallel as usual, and each is
//! written on a thread of its own while the run goes on.

use super::entry::Entry;
use crate::error::Outcome;
use crate::executor::Executor;
use crate::options::RunOptions;
use crate::run::Run;
use client::plan::keys::EncryptedTensor;
use client::prelude::EncryptedValues;
use std::thread::{self, ScopedJoinHandle};

/// Runs a batch from its checkpoint, if it has one, and saves it at each later stop. It returns the bare outputs, and
/// tells `resumed` the share of the work that it skips.
pub(crate) fn run_with_checkpoints(
    executor: &Executor,
    inputs: &EncryptedValues,
    options: RunOptions,
    (entry, stops): (&Entry, &[usize]),
    resumed: impl FnOnce(f64),
) -> Outcome<Vec<EncryptedTensor>> {
    let list = executor.plan().list();
    let (run, mut position) = resume(executor, inputs, options, entry)?;
    resumed(executor.prepared().timeline().share(0..position));
    let progress = executor.progress(options, position);
    let stops = &stops[stops.partition_point(|&stop| stop <= position)..];
    thread::scope(|scope| {
        let mut writer = None;
        for &stop in stops {
            executor.run_span(&run, position..stop, options, &progress)?;
            position = stop;
            wait_for(writer.take())?;
            let live = run.download_live()?;
            writer = Some(scope.spawn(move || entry.save(list, stop, live.into_iter().map(Ok))));
        }
        executor.run_span(&run, position..list.instructions().len(), options, &progress)?;
        wait_for(writer)
    })?;
    Ok(executor.bare_outputs(&run))
}

fn wait_for(writer: Option<ScopedJoinHandle<Outcome>>) -> Outcome {
    writer.map_or(Ok(()), |writer| {
        writer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

/// Returns a run with the values of the batch's checkpoint and that position, or else a run from the start.
fn resume<'a>(
    executor: &'a Executor,
    inputs: &'a EncryptedValues,
    options: RunOptions,
    entry: &Entry,
) -> Outcome<(Run<'a>, usize)> {
    let clear = executor.admit(inputs, options)?;
    let list = executor.plan().list();
    let checkpoint = if list.is_on_tfhe() { None } else { entry.checkpoint(list)? };
    let whole = checkpoint
        .and_then(|saved| Some((saved.position, saved.values().collect::<Option<Vec<_>>>()?)));
    let (position, values) = whole.unwrap_or_default();
    let run = executor.start(inputs, clear, position);
    for (value, batch) in values {
        run.restore(value, &batch)?;
    }
    Ok((run, position))
}
