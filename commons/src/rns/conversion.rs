//! The two halves of a change of primes that work on coefficients: finding the mixed-radix terms, and adding them up.
//! Neither branches on a residue, or indexes by one.

use super::jobs::{Decomposition, Lift};
use super::lanes::{LANES, LONG_SUM, Line, LongSum, kernel, splat};
use super::ntt::LEAF;
use super::{Buffer, Modulus, Ring, Row, even_chunks};
use crate::simd::Isa;
use std::iter::zip;

/// Writes the sum of some leaves, each times its weight, and of `first` or else of `out` itself. No input may pass 2^49, and
/// the result is within 2 of centred.
fn add_weighted(
    isa: Isa,
    p: Modulus,
    mut first: Option<&[Line]>,
    terms: &[(&[Line], f64)],
    out: &mut [Line],
) {
    for terms in even_chunks(terms, LONG_SUM) {
        let first = first.take();
        kernel!(isa, p, |m| {
            for (j, out) in m.runs_mut::<4>(out).iter_mut().enumerate() {
                let [a, b, c, d] = if let Some(first) = first { m.runs(first)[j] } else { *out };
                let mut sums = [LongSum::new(a), LongSum::new(b), LongSum::new(c), LongSum::new(d)];
                for &(term, weight) in terms {
                    let term = m.runs::<4>(term)[j];
                    for i in 0..4 {
                        m.extend(&mut sums[i], term[i], splat(weight));
                    }
                }
                for i in 0..4 {
                    out[i] = m.settle(sums[i]);
                }
            }
        })
    }
}

impl Ring {
    /// Writes the coefficients that some lifts transform, within 2 of centred. Each must have several terms. Those with
    /// the same terms go leaf by leaf together, so the terms are fetched once.
    pub fn combine(&self, isa: Isa, jobs: &[&Lift<Row>], outputs: &mut [Buffer]) {
        let mut pending = Vec::from_iter(zip(jobs, outputs));
        pending.sort_by_key(|(job, _)| job.terms.as_ptr());
        let mut terms = Vec::new();
        for alike in pending.chunk_by_mut(|(a, _), (b, _)| std::ptr::eq(a.terms, b.terms)) {
            for leaf in self.leaves() {
                for (job, output) in &mut *alike {
                    let mut leaves = job.terms.iter().map(|term| &term.lines[leaf.clone()]);
                    let first = leaves.next();
                    terms.clear();
                    terms.extend(zip(leaves, job.weights.iter().copied()));
                    let out = &mut output.lines[leaf.clone()];
                    add_weighted(isa, self.modulus(job.limb), first, &terms, out);
                }
            }
        }
    }

    /// Cuts some rows across into about `count` pieces of whole leaves.
    pub fn pieces<'a>(&self, rows: &'a mut [Buffer], count: usize) -> Vec<Vec<&'a mut [f64]>> {
        let len = self.size().div_ceil(count).next_multiple_of(LEAF * LANES);
        let mut pieces = Vec::from_iter((0..self.size().div_ceil(len)).map(|_| Vec::new()));
        for row in rows {
            zip(&mut pieces, row.chunks_mut(len)).for_each(|(piece, part)| piece.push(part));
        }
        pieces
    }

    /// Does the second half of every step, in place on the outputs of [`Self::inverse`], or on the same
    /// [piece](Self::pieces) of each.
    pub fn garner(&self, isa: Isa, job: &Decomposition<Row>, terms: Vec<&mut [f64]>) {
        let mut terms = Vec::from_iter(terms.into_iter().map(bytemuck::cast_slice_mut::<_, Line>));
        let len = terms[0].len();
        for leaf in self.leaves().take_while(|leaf| leaf.end <= len) {
            for (index, step) in job.0.iter().enumerate() {
                let (earlier, later) = terms.split_at_mut(index);
                let earlier = earlier.iter().map(|term| &term[leaf.clone()]);
                let earlier = Vec::from_iter(zip(earlier, step.weights.iter().copied()));
                let out = &mut later[0][leaf.clone()];
                let p = self.modulus(step.limb);
                kernel!(isa, p, |m| {
                    let own = m.factor(step.weights[index]);
                    if let [(term, weight)] = earlier[..] {
                        // The two products are at most 1.25 p and 0.6 p.
                        let weight = m.factor(weight);
                        for (line, term) in zip(&mut *out, term) {
                            *line = m.reduce(m.add(m.mul(*line, own), m.mul(*term, weight)));
                        }
                    } else {
                        for line in &mut *out {
                            *line = m.reduce(m.mul(*line, own));
                        }
                    }
                });
                if index > 1 {
                    add_weighted(isa, p, None, &earlier, out);
                    kernel!(isa, p, |m| m.reduce_all(out));
                }
            }
        }
    }
}
