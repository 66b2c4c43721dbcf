//! The inner product of a keyswitch, fused with the transforms of its digits. It neither branches on a residue nor indexes by one.
//!
//! A few digits go through the NTT's outer passes, and are then finished leaf by leaf together. So they share each leaf's
//! twiddles, their products share one reduction, and the key arrives from main memory while the butterflies run.

use super::jobs::{Lift, Sum};
use super::lanes::{Line, LongSum, kernel};
use super::lookahead::{Lookahead, line_of};
use super::sums::Plan;
use super::{Buffer, Modulus, Ring, Row};
use crate::simd::Isa;
use std::iter::zip;

/// The most digits that [`Ring::key_product`] takes. With their keys they have a leaf in each of 12 ways of L2.
pub const DIGITS_AT_ONCE: usize = 4;

/// Below this, a prime's residues times the NTT's unreduced values are small enough for a [`LongSum`].
const LAZY_PRIME: u64 = 1 << 46;

/// One digit of a [key product](super::jobs::KeyProduct).
pub struct KeyDigit<'a> {
    /// What is transformed. It has no factor or addend.
    pub lift: Lift<'a, Row>,
    /// The row that it is transformed in.
    pub work: Buffer,
    /// Its two rows of the key.
    pub key: [&'a Row; 2],
}

/// Adds each leaf of a digit, times the two leaves of the key that follow it, to the two outputs.
fn add_key_products(isa: Isa, p: Modulus, leaves: &[[&[Line]; 3]], outputs: [&mut [Line]; 2]) {
    let [bodies, masks] = outputs;
    kernel!(isa, p, |m| {
        let outputs = zip(m.runs_mut::<2>(bodies), m.runs_mut::<2>(masks));
        for (j, (body, mask)) in outputs.enumerate() {
            let mut body_sums = [LongSum::new(body[0]), LongSum::new(body[1])];
            let mut mask_sums = [LongSum::new(mask[0]), LongSum::new(mask[1])];
            for [digit, key_body, key_mask] in leaves {
                let digit = m.runs::<2>(digit)[j];
                for i in 0..2 {
                    m.extend(&mut body_sums[i], digit[i], m.runs::<2>(key_body)[j][i]);
                    m.extend(&mut mask_sums[i], digit[i], m.runs::<2>(key_mask)[j][i]);
                }
            }
            for i in 0..2 {
                body[i] = m.settle(body_sums[i]);
                mask[i] = m.settle(mask_sums[i]);
            }
        }
    })
}

impl Ring {
    /// Adds from one to [`DIGITS_AT_ONCE`] digits times their keys to `starts`, or else to what the outputs hold.
    pub fn key_product(
        &self,
        isa: Isa,
        starts: Option<&[Sum<Row>; 2]>,
        digits: &mut [KeyDigit],
        outputs: &mut [Buffer; 2],
    ) {
        assert!(digits.len() <= DIGITS_AT_ONCE);
        let limb = digits[0].lift.limb;
        let p = self.modulus(limb);
        for KeyDigit { lift, work, .. } in &mut *digits {
            self.start(isa, lift, work);
            self.leaves().for_each(|leaf| self.descend(isa, limb, work, leaf.start));
        }

        // Each digit fetches its own key, the next digit's leaf, and the next leaf of one of these.
        let starts = starts.map_or(&[][..], |starts| starts);
        let terms = starts.iter().flat_map(|start| &start.terms);
        let read = terms.flat_map(|term| term.right.into_iter().chain([term.left]));
        let mut others = Vec::new();
        for row in read.map(|row| &**row).chain(&*outputs).map(|row| line_of(row, 0)) {
            others.extend((!others.contains(&row)).then_some(row));
        }

        let mut plans = Vec::from_iter(starts.iter().map(|start| Plan::new(self, start)));
        for leaf in self.leaves() {
            for (plan, output) in zip(&mut plans, &mut *outputs) {
                plan.leaf(isa, &mut output.lines[leaf.clone()], leaf.start);
            }
            for index in 0..digits.len() {
                let next = match digits.get(index + 1) {
                    Some(digit) => line_of(&digit.work, leaf.start),
                    None => line_of(&digits[0].work, leaf.end),
                };
                let other = others.get(index).map(|row| row.wrapping_add(leaf.end));
                let other = other.unwrap_or(self.ntt(limb).last_twiddles(leaf.end));
                let KeyDigit { work, key, .. } = &mut digits[index];
                let [body, mask] = key.map(|row| line_of(row, leaf.start));
                self.finish(isa, limb, work, leaf.start, Lookahead([body, mask, next, other]));
                if p.0 >= LAZY_PRIME {
                    kernel!(isa, p, |m| m.reduce_all(&mut work.lines[leaf.clone()]));
                }
            }
            let leaves = digits.iter().map(|KeyDigit { work, key: [body, mask], .. }| {
                [work, &***body, &***mask].map(|row| &row.lines[leaf.clone()])
            });
            let outputs = outputs.each_mut().map(|row| &mut row.lines[leaf.clone()]);
            add_key_products(isa, p, &Vec::from_iter(leaves), outputs);
        }
    }
}
