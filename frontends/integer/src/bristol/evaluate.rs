//! Running a circuit on encrypted bits.

use crate::bristol::circuit::{BooleanCircuit, Gate};
use crate::bristol::gates::{Bit, Gates};
use crate::evaluator::Evaluator;
use crate::graph::{Circuit, Digit};
use crate::value::{Fhe, Operation, Value};
use client::prelude::CircuitError;
use client::tfhe::types::Type;
use commons::parameters::max_noise_of_a_bit;

/// The lookups drawn so far are run when there are this many, to bound the graph's memory.
const SEGMENT: usize = 1 << 16;

impl BooleanCircuit {
    /// Runs the circuit on the bits of each input value in turn, the least significant first, and returns
    /// the bits of the outputs. Each bit is a column, so one call can run many instances.
    ///
    /// Lookups that wait for the same number of others go to the engine as one batch.
    ///
    /// # Errors
    ///
    /// Fails if the number of bits is wrong, or they cannot be paired row by row in `evaluator`.
    pub fn evaluate(
        &self,
        evaluator: &Evaluator,
        inputs: &[Fhe<bool>],
    ) -> Result<Vec<Fhe<bool>>, CircuitError> {
        let expected = self.input_widths.iter().sum();
        if inputs.len() != expected {
            return Err(CircuitError::BitCount { expected, found: inputs.len() });
        }
        let mut operation = Operation::new(evaluator, inputs.iter().map(|input| &input.0))?;
        let flags: Vec<_> = inputs.iter().flat_map(|input| operation.clean(&input.0)).collect();
        let Circuit { rows, encoding, .. } = operation.circuit;
        operation.finish(&flags)?;

        let limit = max_noise_of_a_bit(&evaluator.parameters());
        let mut gates = Gates::new(Circuit::new(evaluator, rows)?, limit);
        let mut wires: Vec<_> = flags.iter().map(|flag| gates.input(flag)).collect();
        wires.resize(self.wire_count, Bit::default());
        self.draw(&mut gates, &mut wires)?;
        let outputs = &wires[self.first_output()..];
        let outputs: Vec<_> =
            outputs.iter().map(|bit| gates.rescale(bit, encoding.encode(1))).collect();
        gates.circuit.run(&outputs)?;
        let value = |sum| {
            Value::new(evaluator, rows, Type::Bool, Ok(vec![Digit::new(encoding, sum, 0, 1)]))
        };
        Ok(outputs.into_iter().map(value).map(Fhe::new).collect())
    }

    /// Draws every gate in turn, and frees each wire after its last reader.
    fn draw(&self, gates: &mut Gates, wires: &mut [Bit]) -> Result<(), CircuitError> {
        // How many gates, and how many AND gates, have yet to read each wire.
        let mut reads = vec![0_u32; wires.len()];
        let mut and_reads = vec![0_u32; wires.len()];
        reads[self.first_output()..].fill(1);
        for (gate, _) in &self.gates {
            for wire in gate.inputs() {
                reads[wire] += 1;
                and_reads[wire] += u32::from(matches!(gate, Gate::And(..)));
            }
        }
        for &(gate, output) in &self.gates {
            wires[output] = match gate {
                Gate::Xor(a, b) => gates.xor(wires, [a, b]),
                Gate::And(a, b) => {
                    let [x, y] = if and_reads[a] >= and_reads[b] { [a, b] } else { [b, a] };
                    and_reads[a] -= 1;
                    and_reads[b] -= 1;
                    gates.and(&wires[x], &wires[y])
                }
                Gate::Not(a) => wires[a].not(),
                Gate::Copy(a) => wires[a].clone(),
                Gate::Constant(value) => Bit::constant(value),
            };
            gate.inputs().for_each(|wire| reads[wire] -= 1);
            for wire in gate.inputs().chain([output]).filter(|&wire| reads[wire] == 0) {
                wires[wire] = Bit::default();
            }
            if gates.circuit.node_count() >= SEGMENT {
                gates.run(wires)?;
            }
        }
        Ok(())
    }
}
