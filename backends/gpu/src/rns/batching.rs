//! Batching like instructions, by list scheduling: each step in turn takes along the later ones that are ready, and have
//! its kernel and its size.

use super::trace::RowId;
use super::{RnsKernel, Step};
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;

/// How far steps are joined.
#[derive(Clone, Copy)]
pub(crate) struct BatchLimits {
    /// The values at which a launch fills the card.
    pub values: usize,
    /// The most bytes that steps may write before their turn. The scratch memory grows by no more.
    pub early_bytes: usize,
}

/// Which steps can start, by their position.
struct Dependencies {
    kinds: Vec<(RnsKernel, usize)>,
    /// The steps that read each one's rows.
    readers: Vec<Vec<usize>>,
    /// How many steps each one still waits for.
    waiting: Vec<usize>,
    ready: FxHashMap<(RnsKernel, usize), BTreeSet<usize>>,
}

impl Dependencies {
    fn of(steps: &[Step<RowId>], row_count: usize) -> Self {
        let mut this = Self {
            kinds: steps.iter().map(|step| (step.kernel, step.size)).collect(),
            readers: vec![Vec::new(); steps.len()],
            waiting: Vec::new(),
            ready: FxHashMap::default(),
        };
        let mut writers = vec![None; row_count];
        for (index, step) in steps.iter().enumerate() {
            let sources =
                BTreeSet::<usize>::from_iter(step.reads().filter_map(|row| writers[row.index()]));
            sources.iter().for_each(|&source| this.readers[source].push(index));
            this.waiting.push(sources.len());
            if sources.is_empty() {
                this.ready_like(index).insert(index);
            }
            step.outputs().for_each(|row| writers[row.index()] = Some(index));
        }
        this
    }

    fn ready_like(&mut self, step: usize) -> &mut BTreeSet<usize> {
        self.ready.entry(self.kinds[step]).or_default()
    }

    fn finish(&mut self, step: usize) {
        for reader in std::mem::take(&mut self.readers[step]) {
            self.waiting[reader] -= 1;
            if self.waiting[reader] == 0 {
                self.ready_like(reader).insert(reader);
            }
        }
    }
}

pub(super) fn batch(
    steps: Vec<Step<RowId>>,
    row_count: usize,
    limits: BatchLimits,
) -> Vec<Step<RowId>> {
    let mut dependencies = Dependencies::of(&steps, row_count);
    let widths = Vec::from_iter(steps.iter().map(Step::width));
    let bytes = Vec::from_iter(
        steps.iter().map(|step| step.outputs().count() * step.size * size_of::<f64>()),
    );
    let mut steps = Vec::from_iter(steps.into_iter().map(Some));

    let mut launches = Vec::new();
    let mut early_bytes = 0;
    for first in 0..steps.len() {
        let Some(mut launch) = steps[first].take() else {
            early_bytes -= bytes[first];
            continue;
        };
        let ready = dependencies.ready_like(first);
        ready.remove(&first);
        let mut joined = vec![first];
        let mut width = widths[first];
        while let Some(&next) = ready.first()
            && width + widths[next] <= limits.values
            && early_bytes + bytes[next] <= limits.early_bytes
        {
            ready.remove(&next);
            width += widths[next];
            early_bytes += bytes[next];
            launch.jobs.extend(steps[next].take().expect("a ready step is still to run").jobs);
            joined.push(next);
        }
        joined.into_iter().for_each(|step| dependencies.finish(step));
        launches.push(launch);
    }
    launches
}
