//! The launches of `rns_tiles.cuh` and `rns_strips.cuh`, one step at a time.

use super::slots::Slots;
use super::{Kernels, values};
use crate::Outcome;
use crate::rns::{GpuRow, OUTER_JOBS, RnsKernel, Step};
use crate::transfer::Staging;
use commons::rns::{MAX_SIZE, MIN_SIZE};
use gpu_sys::{Argument, Function, Launch, Stream};

/// The most levels of the NTT's outer half, which are the bits of a tile's number.
const OUTER_LEVELS: u32 = 5;
/// A row is not cut into tiles of fewer values.
const LEAST_TILE: usize = 256;
/// A block has one thread for so many values of its tile.
const THREAD_VALUES: usize = 8;
const WARP_THREADS: usize = 32;
/// The values that a warp of the outer half has at a time.
const STRIP: usize = WARP_THREADS << OUTER_LEVELS;
/// The most blocks of a launch, for each multiprocessor.
const WAVES: usize = 256;

impl Kernels {
    /// Returns a step's kernel, the shape of its launch, and its last two arguments.
    pub(super) fn launch_of<R: Copy>(
        &self,
        step: &Step<R>,
    ) -> (&Function, Launch, [Argument<'static>; 2]) {
        assert!(step.size.is_power_of_two() && (MIN_SIZE..=MAX_SIZE).contains(&step.size));
        let tasks = step.task_count();
        let launch = |blocks: usize, threads: usize, values: usize| Launch {
            shared_bytes: (values * size_of::<f64>()) as u32,
            ..self.launch_for(tasks * blocks, WAVES, threads as u32)
        };
        let shape = if step.kernel.is_outer() {
            let warps = step.tasks().map(<[_]>::len).max().unwrap_or(1).min(OUTER_JOBS);
            let warps = warps.next_power_of_two();
            launch(step.size.div_ceil(STRIP), warps * WARP_THREADS, warps * STRIP)
        } else {
            let tile = (step.size >> OUTER_LEVELS).max(LEAST_TILE).min(step.size);
            launch(step.size / tile, tile / THREAD_VALUES, tile + tile / 8)
        };
        let kernel = match step.kernel {
            RnsKernel::Sum => &self.rns_sum,
            RnsKernel::ForwardOuter => &self.ntt_forward_outer,
            RnsKernel::ForwardInner => &self.ntt_forward_inner,
            RnsKernel::InverseInner => &self.ntt_inverse_inner,
            RnsKernel::InverseOuter => &self.ntt_inverse_outer,
            RnsKernel::KeyProduct => &self.key_product,
        };
        (kernel, shape, values([tasks, step.size.ilog2() as usize]))
    }

    /// Queues a step whose rows have been checked. Its outputs are all of one new buffer.
    pub(crate) fn run_step(
        &self,
        stream: &Stream,
        staging: &mut Staging,
        step: &Step<&GpuRow>,
    ) -> Outcome {
        let mut slots = Slots::default();
        slots.add_output(step.outputs().next().expect("a step has an output").on_card()?.0);
        for twiddles in step.jobs.iter().filter_map(|job| job.twiddles) {
            slots.add_table(twiddles.on_card()?.0);
        }
        let mut words = Vec::new();
        step.encode(&mut words, |row| {
            row.on_card().map(|(buffer, offset)| slots.address(buffer, offset))
        })?;
        let program = self.resident(staging, words)?;

        let (kernel, shape, sizes) = self.launch_of(step);
        let (slots, mut arguments) = slots.finish();
        arguments.extend([Argument::structure(&slots), Argument::read(&program, 0)]);
        arguments.extend(sizes);
        // SAFETY: these are the kernel's parameters. Each job writes its own row of the output, which no other thread
        // has yet, and reads rows whose lengths were checked, in buffers that are among the arguments.
        unsafe { kernel.launch(stream, shape, &arguments) }
    }
}
