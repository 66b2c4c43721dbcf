//! Chaining launches. A sum, and the first half of an inverse NTT, read only their own tile of each operand. So the block that
//! writes the last of those operands can go on to do that work, which then needs no launch.

use super::trace::RowId;
use super::{Job, RnsKernel, Step};
use rustc_hash::FxHashMap;

/// The most jobs that one step adds to one task. With more, a few blocks would do in turn what many did at once.
const MOST_FOLLOWERS: usize = 2;

/// A task, by its launch and by its position there.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct TaskId {
    step: usize,
    task: usize,
}

/// A launch whose tasks can still grow.
struct Chain {
    kernel: RnsKernel,
    size: usize,
    tasks: Vec<Vec<Job<RowId>>>,
}

/// Moves each step whose jobs can all follow earlier tasks into those tasks.
pub(super) fn chain(steps: Vec<Step<RowId>>, row_count: usize) -> Vec<Step<RowId>> {
    let mut chains = Vec::<Chain>::new();
    let mut writers = vec![None; row_count];
    for step in steps {
        let leaders = leaders(&step, &chains, &writers);
        if leaders.is_none() {
            chains.push(Chain { kernel: step.kernel, size: step.size, tasks: Vec::new() });
        }
        for (position, job) in step.jobs.into_iter().enumerate() {
            let id = match &leaders {
                Some(leaders) => leaders[position],
                None => {
                    let step = chains.len() - 1;
                    let tasks = &mut chains[step].tasks;
                    if !job.continues {
                        tasks.push(Vec::new());
                    }
                    TaskId { step, task: tasks.len() - 1 }
                }
            };
            if let Some(output) = job.output {
                writers[output.index()] = Some(id);
            }
            let task = &mut chains[id.step].tasks[id.task];
            task.push(Job { continues: !task.is_empty(), ..job });
        }
    }
    let flatten = |Chain { kernel, size, tasks }| Step {
        kernel,
        size,
        jobs: tasks.into_iter().flatten().collect(),
    };
    chains.into_iter().map(flatten).collect()
}

/// Returns the task that each job of a step can follow, if each has one.
fn leaders(
    step: &Step<RowId>,
    chains: &[Chain],
    writers: &[Option<TaskId>],
) -> Option<Vec<TaskId>> {
    matches!(step.kernel, RnsKernel::Sum | RnsKernel::InverseInner).then_some(())?;
    let mut followers = FxHashMap::<TaskId, usize>::default();
    let leader = |job: &Job<RowId>| {
        let sources = || job.reads().filter_map(|row| writers[row.index()]);
        let leader = sources().max_by_key(|source| source.step)?;
        let Chain { kernel, size, .. } = chains[leader.step];
        let count = followers.entry(leader).or_default();
        *count += 1;
        let can_follow =
            matches!(kernel, RnsKernel::Sum | RnsKernel::ForwardInner | RnsKernel::KeyProduct)
                && size == step.size
                && job.power == 1
                && *count <= MOST_FOLLOWERS
                && sources().all(|source| source == leader || source.step < leader.step);
        can_follow.then_some(leader)
    };
    step.jobs.iter().map(leader).collect()
}
