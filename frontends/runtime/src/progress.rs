//! How far a run has come, by the plan's estimates.

use crate::options::RunOptions;
use compiler::prelude::Plan;
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

/// The estimated time at which a run on one thread reaches each position of its list.
pub(crate) struct Timeline(Vec<f64>);

impl Timeline {
    pub(crate) fn new(plan: &Plan) -> Self {
        let mut seconds = vec![0.0];
        for time in plan.instruction_times() {
            // Even an instruction that only relabels is some progress.
            seconds.push(seconds[seconds.len() - 1] + time.as_secs_f64() + 1e-9);
        }
        Self(seconds)
    }

    /// Returns the number of instructions.
    pub(crate) fn len(&self) -> usize {
        self.0.len() - 1
    }

    /// Returns the estimated seconds of a whole run.
    pub(crate) fn seconds(&self) -> f64 {
        self.0[self.len()]
    }

    /// Returns the share of a run's work that some instructions are.
    pub(crate) fn share(&self, span: Range<usize>) -> f64 {
        (self.0[span.end] - self.0[span.start]) / self.seconds()
    }
}

/// Adds up the work of one run for its caller, in whatever order it is done.
pub(crate) struct Progress<'a> {
    report: Option<(&'a (dyn Fn(f64) + Sync), &'a Timeline)>,
    /// The instructions that are done, and their share of the work.
    done: Mutex<(usize, f64)>,
}

impl<'a> Progress<'a> {
    /// Starts to count a run that begins at a position.
    pub(crate) fn new(
        options: RunOptions<'a>,
        timeline: impl FnOnce() -> &'a Timeline,
        position: usize,
    ) -> Self {
        let report = options.progress.map(|report| (report, timeline()));
        let share = report.map_or(0.0, |(_, timeline)| timeline.share(0..position));
        Self { report, done: Mutex::new((position, share)) }
    }

    /// Reports that a share of the runs of some instructions are done.
    pub(crate) fn advance_by(&self, instructions: impl IntoIterator<Item = usize>, share: f64) {
        let Some((report, timeline)) = self.report else { return };
        let work: f64 =
            instructions.into_iter().map(|index| timeline.share(index..index + 1)).sum();
        let (_, done) = &mut *self.done.lock().unwrap_or_else(PoisonError::into_inner);
        *done += share * work;
        report(done.min(1.0));
    }

    /// Reports that all the work is done.
    pub(crate) fn finish(&self) {
        self.report.inspect(|(report, _)| report(1.0));
    }

    /// Reports that some more instructions are done.
    pub(crate) fn advance(&self, span: Range<usize>) {
        let Some((report, timeline)) = self.report else { return };
        let (count, share) = &mut *self.done.lock().unwrap_or_else(PoisonError::into_inner);
        *count += span.len();
        *share += timeline.share(span);
        report(if *count == timeline.len() { 1.0 } else { share.min(1.0) });
    }
}
