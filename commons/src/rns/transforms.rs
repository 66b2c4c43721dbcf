//! The jobs that take an NTT, on host rows. None branches on a residue, or indexes by one.

use super::jobs::Lift;
use super::lanes::{Line, always, kernel};
use super::lookahead::{Lookahead, line_of};
use super::{Buffer, Ring, Row};
use crate::simd::Isa;
use std::iter::zip;

impl Ring {
    /// The first half of a [`Step`](super::jobs::Step): `N` times the coefficients of a row.
    pub fn inverse(&self, isa: Isa, limb: usize, row: &Buffer, output: &mut Buffer) {
        let ntt = self.ntt(limb);
        kernel!(isa, self.modulus(limb), |m| ntt.inverse(m, &mut output.lines, &row.lines))
    }

    /// The NTT's outermost pass on the weighted terms, whose sum it forms on the way if they are few.
    /// Three add up to at most `2^49 + 1.2 p`, which is within 2^50 unless the prime is wide.
    pub(super) fn start(&self, isa: Isa, job: &Lift<Row>, work: &mut Buffer) {
        let ntt = self.ntt(job.limb);
        let p = self.modulus(job.limb);
        let len = work.lines.len();
        let term = |index: usize| &job.terms[index].lines[..len];
        let is_in_place = job.terms.is_empty();
        match job.weights[..] {
            [] if !is_in_place => kernel!(isa, p, |m| {
                let a = term(0);
                ntt.start(m, &mut work.lines, always!(|j, _: &Line| a[j]))
            }),
            [u] => kernel!(isa, p, |m| {
                let a = term(0);
                let b = term(1);
                let u = m.factor(u);
                let source = always!(|j, _: &Line| m.trim(m.add(a[j], m.mul(b[j], u))));
                ntt.start(m, &mut work.lines, source)
            }),
            [u, v] => kernel!(isa, p, |m| {
                let a = term(0);
                let b = term(1);
                let c = term(2);
                let u = m.factor(u);
                let v = m.factor(v);
                let source = always!(
                    |j, _: &Line| m.trim(m.add(m.add(a[j], m.mul(b[j], u)), m.mul(c[j], v)))
                );
                ntt.start(m, &mut work.lines, source)
            }),
            _ => {
                if !is_in_place {
                    self.combine(isa, &[job], std::slice::from_mut(work));
                }
                kernel!(isa, p, |m| ntt.start(m, &mut work.lines, always!(|_, line: &Line| *line)))
            }
        }
    }

    /// Does the passes on nodes larger than a leaf that the leaf at `start` needs, after the leaves before it.
    pub(super) fn descend(&self, isa: Isa, limb: usize, work: &mut Buffer, start: usize) {
        let ntt = self.ntt(limb);
        kernel!(isa, self.modulus(limb), |m| ntt.descend(m, &mut work.lines, start))
    }

    /// Does the passes within the leaf at `start`.
    pub(super) fn finish(
        &self,
        isa: Isa,
        limb: usize,
        work: &mut Buffer,
        start: usize,
        lookahead: Lookahead,
    ) {
        let ntt = self.ntt(limb);
        kernel!(isa, self.modulus(limb), |m| ntt.finish(m, &mut work.lines, start, lookahead))
    }

    /// Computes a lift.
    pub fn lift(&self, isa: Isa, job: &Lift<Row>, output: &mut Buffer) {
        self.start(isa, job, output);
        let p = self.modulus(job.limb);
        for leaf in self.leaves() {
            let next = line_of(output, leaf.end);
            let addend = job.addend.map_or(next, |(row, _)| line_of(row, leaf.start));
            let twiddles = self.ntt(job.limb).last_twiddles(leaf.start);
            self.descend(isa, job.limb, output, leaf.start);
            self.finish(
                isa,
                job.limb,
                output,
                leaf.start,
                Lookahead([addend, twiddles, next, next]),
            );
            let out = &mut output.lines[leaf.clone()];
            // Values past 2^51 take two reductions to centre. One product is at most 1.5 p, or 1.35 p for
            // a wide prime, and one of centred numbers 0.6 p.
            kernel!(isa, p, |m| {
                let factor = m.factor(job.factor);
                match job.addend.map(|(row, by)| (&row.lines[leaf], by)) {
                    None if job.factor == 1.0 => {
                        for x in out {
                            *x = m.reduce(m.reduce(*x))
                        }
                    }
                    None => {
                        for x in out {
                            *x = m.reduce(m.mul(*x, factor))
                        }
                    }
                    Some((row, by)) if by == -job.factor => {
                        for (x, y) in zip(out, row) {
                            *x = m.reduce(m.mul(m.sub(*x, *y), factor))
                        }
                    }
                    Some((row, by)) => {
                        let by = m.factor(by);
                        for (x, y) in zip(out, row) {
                            *x = m.reduce(m.add(m.mul(*x, factor), m.mul(*y, by)))
                        }
                    }
                }
            })
        }
    }
}
