//! The launches of `linear.cuh`.

use super::slots::Slots;
use super::{Kernels, values};
use crate::Outcome;
use crate::transfer::Staging;
use commons::word::Word;
use gpu_sys::{Argument, DeviceBuffer, Stream};
use specification::prelude::LweCombination;

const THREADS: u32 = 256;

impl Kernels {
    /// `output = factor * first + other_factor * second`, plus `constant` in the last word, on
    /// buffers of one length. With no `first`, the output stands in for it.
    pub(crate) fn scale_and_add<W: Word>(
        &self,
        stream: &Stream,
        output: &mut DeviceBuffer<W>,
        terms: [(Option<&DeviceBuffer<W>>, u64); 2],
        constant: u64,
    ) -> Outcome {
        let count = output.len();
        let mut arguments = vec![Argument::write(output, 0)];
        for (input, factor) in terms {
            arguments.push(input.map_or(Argument::value(0), |input| Argument::read(input, 0)));
            arguments.push(Argument::value(factor));
        }
        arguments.push(Argument::value(constant));
        arguments.extend(values([count, W::BITS as usize]));
        let shape = self.launch_for(count.div_ceil(THREADS as usize), 32, THREADS);
        // SAFETY: these are the kernel's parameters, and every buffer has `count` words.
        unsafe { self.scale_and_add.launch(stream, shape, &arguments) }
    }

    /// Writes one combination of the inputs' rows into each row of the output.
    pub(crate) fn combine<W: Word>(
        &self,
        stream: &Stream,
        staging: &mut Staging,
        (output, width): (&mut DeviceBuffer<W>, usize),
        inputs: &[&DeviceBuffer<W>],
        combinations: &[LweCombination],
    ) -> Outcome {
        let rows = combinations.len();
        let mut slots = Slots::default();
        let mut words = vec![0; 3 * rows];
        for (row, LweCombination { terms, constant }) in combinations.iter().enumerate() {
            let start = words.len() as u64;
            for term in terms {
                words.extend([
                    slots.address(inputs[term.vector], term.index * width),
                    term.weight as u64,
                ]);
            }
            let header = [*constant, start, words.len() as u64];
            words[3 * row..][..3].copy_from_slice(&header);
        }
        let program = self.resident(staging, words)?;

        let (slots, mut arguments) = slots.finish();
        arguments.extend([
            Argument::structure(&slots),
            Argument::write(output, 0),
            Argument::read(&program, 0),
        ]);
        arguments.extend(values([rows, width, W::BITS as usize]));
        // SAFETY: these are the kernel's parameters, and each term is a whole row of an input.
        unsafe { self.combine.launch(stream, self.launch_for(rows, 32, THREADS), &arguments) }
    }
}
