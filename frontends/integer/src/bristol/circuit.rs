//! A circuit's gates and wires.

use commons::parameters::TfheParameters;
use std::fmt;

/// A multi-bit lookup is the faster from two at a time. This is a mean over a circuit's layers, some of which are narrower.
const PAIRED_GATES_FOR_EACH_THREAD: usize = 8;

/// A Boolean circuit of XOR, AND and NOT gates, read from Bristol Fashion.
///
/// A circuit may have up to [`Self::LIMIT`] gates and as many wires.
///
/// ```
/// use pozzolan::prelude::*;
///
/// let text = "2 4\n2 1 1\n1 2\n2 1 0 1 2 XOR\n2 1 0 1 3 AND";
/// let half_adder = BooleanCircuit::read_from(text.as_bytes())?;
///
/// let client = ClientKey::generate(TfheParameters::default())?;
/// let server = Device::Cpu.evaluator(&client.evaluation_key()?)?;
/// let a = server.upload(&client.encrypt(&[true, true])?)?;
/// let b = server.upload(&client.encrypt(&[false, true])?)?;
///
/// let bits = half_adder.evaluate(&server, &[a, b])?;
/// assert_eq!(client.decrypt(&bits[0].download()?)?, [true, false]);
/// assert_eq!(client.decrypt(&bits[1].download()?)?, [false, true]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, PartialEq, Eq)]
pub struct BooleanCircuit {
    pub(super) input_widths: Vec<usize>,
    pub(super) output_widths: Vec<usize>,
    pub(super) wire_count: usize,
    /// The gates that an output needs, each with the wire that it sets.
    /// Inputs are the first wires, and outputs the last.
    pub(super) gates: Vec<(Gate, usize)>,
}

/// A gate, with the wires that it reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Gate {
    Xor(usize, usize),
    And(usize, usize),
    Not(usize),
    Copy(usize),
    Constant(bool),
}

impl Gate {
    pub(super) fn inputs(self) -> impl Iterator<Item = usize> {
        let (wires, count) = match self {
            Self::Xor(a, b) | Self::And(a, b) => ([a, b], 2),
            Self::Not(a) | Self::Copy(a) => ([a, a], 1),
            Self::Constant(_) => ([0, 0], 0),
        };
        wires.into_iter().take(count)
    }
}

impl BooleanCircuit {
    /// The most gates, and the most wires, that a circuit may have.
    pub const LIMIT: usize = 1 << 22;

    /// Returns the number of bits in each input value.
    pub fn input_widths(&self) -> &[usize] {
        &self.input_widths
    }

    /// Returns the number of bits in each output value.
    pub fn output_widths(&self) -> &[usize] {
        &self.output_widths
    }

    /// Returns the parameters with which one instance of the circuit runs fastest on a CPU with so many threads. That is the
    /// multi-bit set if each thread has several AND gates at a time.
    pub fn fastest_parameters(&self, threads: usize) -> TfheParameters {
        let mut depths = vec![0_u32; self.wire_count];
        let mut and_gates = 0;
        for &(gate, output) in &self.gates {
            let is_and = matches!(gate, Gate::And(..));
            let deepest = gate.inputs().map(|wire| depths[wire]).max().unwrap_or(0);
            depths[output] = deepest + u32::from(is_and);
            and_gates += usize::from(is_and);
        }
        let depth = depths.into_iter().max().unwrap_or(0) as usize;
        let is_wide =
            and_gates / depth.max(1) >= threads.saturating_mul(PAIRED_GATES_FOR_EACH_THREAD);
        if is_wide { TfheParameters::BITS_4_PAIRED } else { TfheParameters::BITS_4 }
    }

    pub(super) fn first_output(&self) -> usize {
        self.wire_count - self.output_widths.iter().sum::<usize>()
    }

    pub(super) fn drop_unneeded_gates(&mut self) {
        let mut is_needed = vec![false; self.wire_count];
        is_needed[self.first_output()..].fill(true);
        for &(gate, output) in self.gates.iter().rev() {
            if is_needed[output] {
                gate.inputs().for_each(|wire| is_needed[wire] = true);
            }
        }
        self.gates.retain(|&(_, output)| is_needed[output]);
        self.gates.shrink_to_fit();
    }
}

impl fmt::Debug for BooleanCircuit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("BooleanCircuit")
            .field("input_widths", &self.input_widths)
            .field("output_widths", &self.output_widths)
            .field("gates", &self.gates.len())
            .finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_circuit_that_is_wide_for_its_threads_takes_the_multi_bit_set() {
        let circuit = |left: fn(usize) -> usize| {
            let gates = (2..66).map(|wire| format!("2 1 {} 1 {wire} AND\n", left(wire)));
            let text = format!("64 66\n1 2\n1 64\n{}", String::from_iter(gates));
            BooleanCircuit::read_from(text.as_bytes()).unwrap()
        };
        let wide = circuit(|_| 0);
        assert_eq!(wide.fastest_parameters(8), TfheParameters::BITS_4_PAIRED);
        assert_eq!(wide.fastest_parameters(9), TfheParameters::BITS_4);
        assert_eq!(circuit(|wire| wire - 1).fastest_parameters(1), TfheParameters::BITS_4);
    }
}
