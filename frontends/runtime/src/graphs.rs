//! Keeping a whole plan on a GPU. Each segment of its list is captured once for each client, and then replayed.
//!
//! The runtime decides what goes into a graph. The backend fuses and batches the work inside it.

use crate::options::RunOptions;
use crate::prepared::PreparedPlan;
use crate::run::{Run, origin_of};
use crate::segment::Segment;
use backend_default::rlwe::Graph;
use client::error::program::Outcome;
use ir::{Instruction, PlaintextId, ValueId};
use rayon::prelude::*;
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::iter::zip;
use std::sync::{Mutex, MutexGuard, PoisonError};
use vector::device::{DeviceCiphertext, DeviceInputs, DevicePlaintext, Operands};

/// The most graphs that are kept for one segment. There are several only if the bounds of its inputs vary.
const MOST_GRAPHS: usize = 4;

/// What one client keeps on the device for one segment.
#[derive(Default)]
pub(crate) struct Graphs {
    /// The latest comes first.
    graphs: Mutex<VecDeque<Graph>>,
    /// The signature of the last run's options, and the variable plaintexts that follow from them.
    variables: Mutex<Option<(Vec<u64>, Vec<DevicePlaintext>)>>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Graphs {
    /// Runs a segment, and waits for the device only if it has outputs.
    ///
    /// `previous` has the inputs of the pass before, and is given those of this one. While they are held the new ones go to other
    /// memory, and so are copied while that pass is still running.
    pub(crate) fn run(
        &self,
        segment: &Segment,
        run: &Run,
        options: RunOptions,
        previous: &mut Vec<DeviceCiphertext>,
    ) -> Outcome {
        options.check_not_cancelled()?;
        segment.uploads.iter().try_for_each(|&index| run.step(index))?;
        let reads =
            BTreeMap::from_iter(segment.reads.iter().map(|&value| (value, run.read(value))));
        *previous = reads.values().cloned().collect();
        if !segment.writes.is_empty() {
            let plaintexts = self.variables(segment, run, options)?;
            let inputs = DeviceInputs { ciphertexts: previous.clone(), plaintexts };
            let results = self.replay(run.prepared(), &inputs, || {
                capture(segment, run, (reads.keys().copied().collect(), &inputs), options)
            })?;
            zip(&segment.writes, results).for_each(|(&value, batch)| run.write(value, batch));
        }
        segment.downloads.iter().try_for_each(|&index| run.step(index))
    }

    fn variables(
        &self,
        segment: &Segment,
        run: &Run,
        options: RunOptions,
    ) -> Outcome<Vec<DevicePlaintext>> {
        if segment.variables.is_empty() {
            return Ok(Vec::new());
        }
        let signature = options.signature();
        if let Some((_, plaintexts)) =
            lock(&self.variables).as_ref().filter(|(known, _)| *known == signature)
        {
            return Ok(plaintexts.clone());
        }
        let plaintexts = encode(run, &segment.variables)?;
        *lock(&self.variables) = Some((signature, plaintexts.clone()));
        Ok(plaintexts)
    }

    /// Queues the graph that fits the inputs. If none does, it captures one first.
    fn replay(
        &self,
        prepared: &PreparedPlan,
        inputs: &DeviceInputs,
        capture: impl FnOnce() -> Outcome<Graph>,
    ) -> Outcome<Vec<DeviceCiphertext>> {
        let known = lock(&self.graphs).clone();
        for graph in &known {
            if let Some(results) = prepared.device().replay(graph, inputs)? {
                return Ok(results);
            }
        }
        let graph = capture()?;
        let results = prepared.device().replay(&graph, inputs)?.expect("it was captured on them");
        let mut graphs = lock(&self.graphs);
        // Another thread may have captured the same meanwhile.
        if graphs.len() == known.len() {
            graphs.truncate(MOST_GRAPHS - 1);
            graphs.push_front(graph);
        }
        Ok(results)
    }
}

/// Returns some plaintexts of a run on its device. Those that are not there yet are encoded on all threads.
fn encode(run: &Run, ids: &BTreeSet<PlaintextId>) -> Outcome<Vec<DevicePlaintext>> {
    ids.par_iter().map(|&id| Ok(run.prepared().resident_plaintext(id, run.clear())?)).collect()
}

/// Records a segment's body, given the value of each ciphertext among its inputs.
fn capture(
    segment: &Segment,
    run: &Run,
    (reads, inputs): (Vec<ValueId>, &DeviceInputs),
    options: RunOptions,
) -> Outcome<Graph> {
    let plan = run.prepared().plan();
    let list = plan.list();
    let _span = tracing::debug_span!("capture").entered();
    let mut plaintexts =
        BTreeMap::from_iter(zip(&segment.constants, encode(run, &segment.constants)?));
    let (mut capture, stand_ins) = run.prepared().device().begin_capture(inputs)?;
    plaintexts.extend(zip(&segment.variables, stand_ins.plaintexts));
    let mut values = BTreeMap::from_iter(zip(reads, stand_ins.ciphertexts));

    for &index in &segment.body {
        options.check_not_cancelled()?;
        commons::interrupt::check();
        let instruction = &list.instructions()[index];
        let Instruction::Rlwe(rlwe) = instruction else { unreachable!("a body is on RLWE") };
        let read = instruction.operands();
        let operands = Operands {
            context: &list.state(read[0]).context,
            ciphertexts: &Vec::from_iter(read.iter().map(|value| values[value].clone())),
            plaintexts: &Vec::from_iter(
                instruction.plaintexts().iter().map(|id| plaintexts[id].clone()),
            ),
            key: run.key_of(read[0]),
        };
        let blame = |cause| origin_of(plan, index).blame(cause);
        values.extend(zip(list.results(index), capture.execute(rlwe, operands).map_err(blame)?));
    }
    Ok(capture.finish(&Vec::from_iter(segment.writes.iter().map(|value| values[value].clone())))?)
}
