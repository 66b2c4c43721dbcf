//! The launches of `linear.cuh`.

use super::{Kernels, values};
use crate::Outcome;
use commons::word::Word;
use gpu_sys::{Argument, DeviceBuffer, Stream};
use specification::prelude::LweCombination;

const THREADS: u32 = 256;

/// Combinations in the form that the `combine` kernel reads.
pub(crate) fn program<W: Word>(
    inputs: &[&DeviceBuffer<W>],
    width: usize,
    combinations: &[LweCombination],
) -> Vec<u64> {
    let mut program = vec![0; 3 * combinations.len()];
    for (row, LweCombination { terms, constant }) in combinations.iter().enumerate() {
        let start = program.len() as u64;
        for term in terms {
            program.extend([inputs[term.vector].address(term.index * width), term.weight as u64]);
        }
        let header = [*constant, start, program.len() as u64];
        program[3 * row..][..3].copy_from_slice(&header);
    }
    program
}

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

    /// Runs a program that was encoded for `inputs`, and for as many rows as the output has.
    pub(crate) fn combine<W: Word>(
        &self,
        stream: &Stream,
        (output, width): (&mut DeviceBuffer<W>, usize),
        program: &DeviceBuffer<u64>,
        inputs: &[&DeviceBuffer<W>],
    ) -> Outcome {
        let rows = output.len() / width;
        let mut arguments = vec![Argument::write(output, 0), Argument::read(program, 0)];
        arguments.extend(values([rows, width, W::BITS as usize]));
        arguments.extend(inputs.iter().map(|input| Argument::read_indirectly(input)));
        // SAFETY: these are the kernel's parameters, and each term is a whole row of an input.
        unsafe { self.combine.launch(stream, self.launch_for(rows, 32, THREADS), &arguments) }
    }
}
