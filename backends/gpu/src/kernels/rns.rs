//! The launches of `rns.cuh`, one step at a time.

use super::slots::Slots;
use super::{Kernels, values};
use crate::Outcome;
use crate::rns::{GpuRow, RnsKernel, Step, TILE};
use crate::transfer::Staging;
use gpu_sys::{Argument, Function, Launch, Stream};

/// A block has one thread for so many values of its tile.
const THREAD_VALUES: usize = 8;
/// The most blocks of a launch, for each multiprocessor.
pub(super) const WAVES: usize = 32;

impl Kernels {
    /// Returns a step's kernel, the shape of its launch, and its last two arguments.
    pub(super) fn launch_of<R: Copy>(
        &self,
        step: &Step<R>,
    ) -> (&Function, Launch, [Argument<'static>; 2]) {
        assert!(step.size.is_power_of_two() && step.size >= THREAD_VALUES);
        let kernel = match step.kernel {
            RnsKernel::Sum => &self.rns_sum,
            RnsKernel::ForwardOuter => &self.ntt_forward_outer,
            RnsKernel::ForwardInner => &self.ntt_forward_inner,
            RnsKernel::InverseInner => &self.ntt_inverse_inner,
            RnsKernel::InverseOuter => &self.ntt_inverse_outer,
            RnsKernel::KeyProduct => &self.key_product,
        };
        let tile = step.size.min(TILE);
        let mut shape = self.launch_for(step.tile_count(), WAVES, (tile / THREAD_VALUES) as u32);
        shape.shared_bytes = ((tile + tile / 16) * size_of::<f64>()) as u32;
        (kernel, shape, values([step.task_count(), step.size.ilog2() as usize]))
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
