//! The launches of CKKS, BGV and BFV for a whole run, as a CUDA graph.

use super::Kernels;
use super::slots::{SLOT_COUNT, slots_parameter};
use crate::Outcome;
use crate::rns::{BatchLimits, Rows, Schedule, Trace};
use crate::transfer::Staging;
use gpu_sys::{Argument, Capture, DeviceBuffer, Graph, Launch, Stream};
use std::sync::{Mutex, PoisonError};

/// Fusion and batching may each add one part in so many of the card's memory to a graph's scratch memory.
const EARLY_PARTS: usize = 64;
/// A launch with so many values for each multiprocessor gains nothing from more.
const FULL_LAUNCH: usize = 1 << 16;

/// A graph, with its programs and its constants. Its inputs, results and scratch memory are new in each replay.
pub(crate) struct RnsGraph {
    /// The graph, and the table of its slots. The lock keeps each filling of the table next to its launch.
    executable: Mutex<(Graph, DeviceBuffer<u64>)>,
    programs: DeviceBuffer<u64>,
    constants: Vec<Rows>,
    slots: usize,
    scratch_len: usize,
}

impl Kernels {
    pub(crate) fn capture(&self, staging: &mut Staging, trace: Trace) -> Outcome<RnsGraph> {
        let card = self.device.properties();
        let limits = BatchLimits {
            values: FULL_LAUNCH * card.multiprocessors,
            early_bytes: card.memory / EARLY_PARTS,
        };
        let Schedule { steps, addresses, constants, slots, scratch_len } = trace.schedule(limits);
        let mut words = Vec::new();
        let mut starts = Vec::new();
        for step in &steps {
            starts.push(words.len());
            step.encode(&mut words, |row| Ok(addresses[row.index()].expect("it was placed")))?;
        }
        let programs = staging.buffer(&words)?;
        let table = DeviceBuffer::new(&self.device, slots)?;

        let parameter = slots_parameter(table.address(0), &[]);
        let mut capture = Capture::begin(&self.device)?;
        for (step, start) in steps.iter().zip(starts) {
            let (kernel, shape, [count, log_size]) = self.launch_of(step);
            let arguments = [
                Argument::structure(&parameter),
                Argument::read(&programs, start),
                count,
                log_size,
            ];
            // SAFETY: these are the kernel's parameters.
            unsafe { capture.add(kernel, shape, &arguments) }?;
        }
        let executable = Mutex::new((capture.finish()?, table));
        Ok(RnsGraph { executable, programs, constants, slots, scratch_len })
    }

    /// Queues a graph. Each input and each result has the length that it had in the trace.
    pub(crate) fn replay(
        &self,
        stream: &Stream,
        graph: &RnsGraph,
        inputs: &[Rows],
        results: &mut [DeviceBuffer<f64>],
    ) -> Outcome {
        let scratch = DeviceBuffer::<f64>::for_stream(stream, graph.scratch_len)?;
        let slots =
            [&scratch].into_iter().chain(inputs.iter().map(|input| &**input)).chain(&*results);
        let bases = Vec::from_iter(slots.map(|buffer| buffer.address(0)));
        assert_eq!(bases.len(), graph.slots);

        let (executable, table) =
            &mut *graph.executable.lock().unwrap_or_else(PoisonError::into_inner);
        for (index, bases) in bases.chunks(SLOT_COUNT).enumerate() {
            let parameter = slots_parameter(0, bases);
            let arguments =
                [Argument::structure(&parameter), Argument::write(table, index * SLOT_COUNT)];
            let shape = Launch { blocks: 1, threads: bases.len() as u32, shared_bytes: 0 };
            // SAFETY: these are the kernel's parameters, and the table has a word for each thread.
            unsafe { self.fill_slots.launch(stream, shape, &arguments) }?;
        }
        let mut buffers =
            vec![Argument::read_indirectly(table), Argument::read_indirectly(&graph.programs)];
        buffers.extend(
            graph.constants.iter().chain(inputs).map(|rows| Argument::read_indirectly(rows)),
        );
        buffers.extend(results.iter().chain([&scratch]).map(Argument::write_indirectly));
        // SAFETY: each step's rows were checked when it was traced, and they lie in these buffers. No launch writes a
        // place that it reads, but for the earlier outputs of a task.
        unsafe { executable.launch(stream, &buffers) }
    }
}
