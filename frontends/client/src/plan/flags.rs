//! Reading the flags of a range check.
//!
//! A checked plan has an output for each step whose operands' range is not proved. It has one *flag* for each row: the sum
//! of the eighth powers of those operands, in units of their range. A flag of at most 1 shows that none left it.
//!
//! A polynomial past its range may overflow the modulus, which ruins every slot of its ciphertext and all that follows. Only
//! the flags up to the first that fails are then right. So a row has results only if every row beside it passes too.

use crate::error::program::Outcome;
use crate::plan::interface::Interface;
use crate::plan::values::Values;
use std::ops::Range;

/// A flag of 1 is this many times the plan's error.
pub const FLAG_UNIT: f64 = 8.0;

/// A flag below this share of the greatest in its ciphertext may be only the rounding of that one.
const CROSSTALK: f64 = 1.0 / (1_u64 << 40) as f64;

/// What the flags of a reply say of its rows, which count from 0.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Verdict {
    /// The rows that are known to have left a range.
    pub outside: Vec<usize>,
    /// Those rows and the ones that share their ciphertexts, none of which has results.
    pub refused: Vec<usize>,
}

impl Verdict {
    /// Reads the flags of the first `rows` rows, and takes them out of a plan's decrypted outputs. It puts zeros in place of
    /// the results of the rows that it refuses.
    pub fn take(interface: &Interface, outputs: &mut Values, rows: usize) -> Outcome<Self> {
        let mut steps = Vec::new();
        for port in interface.outputs.iter().filter(|port| port.is_flag()) {
            let flags = outputs.get::<f64>(&port.declared.name)?;
            steps.push(Vec::from_iter(flags.iter().map(|flag| flag / interface.policy.error)));
            outputs.tensors.remove(&port.declared.name);
        }
        let layout = interface.slot_layout;
        let rows = rows.min(layout.rows);
        let mut verdict = Self::default();
        for first in (0..rows).step_by(layout.block_rows()) {
            verdict.judge(&steps, first..rows.min(first + layout.block_rows()));
        }
        if !verdict.refused.is_empty() {
            verdict.clear_results(interface, outputs);
        }
        Ok(verdict)
    }

    /// Judges the rows of one ciphertext by the flags of each step in turn, which are in units of the plan's error.
    fn judge(&mut self, steps: &[Vec<f64>], rows: Range<usize>) {
        // A flag is off by up to one unit, with its floods.
        let passes = |flag: &f64| (-1.0..=FLAG_UNIT - 1.0).contains(flag);
        let Some(flags) = steps.iter().find(|flags| !flags[rows.clone()].iter().all(passes)) else {
            return;
        };
        let greatest = flags[rows.clone()].iter().fold(0.0, |most, flag| flag.abs().max(most));
        let is_named =
            |&row: &usize| !passes(&flags[row]) && flags[row].abs() >= greatest * CROSSTALK;
        self.outside.extend(rows.clone().filter(is_named));
        self.refused.extend(rows);
    }

    fn clear_results(&self, interface: &Interface, outputs: &mut Values) {
        for port in &interface.outputs {
            let Some((_, words)) = outputs.tensors.get_mut(&port.declared.name) else { continue };
            let (_, width) = port.frame(interface.slot_layout.rows);
            let is_refused =
                |at: usize| !port.by_rows || self.refused.binary_search(&(at / width)).is_ok();
            *words = words
                .iter()
                .enumerate()
                .map(|(at, &word)| if is_refused(at) { 0 } else { word })
                .collect();
        }
    }
}
