//! Each job on host rows, on one thread. None branches on a residue, or indexes by one.

use super::jobs::{Decomposition, KeyProduct, Lift, Sum, Term};
use super::lanes::{LANES, Lanes, Line, always, kernel, splat};
use super::ntt::LEAF;
use super::{Automorphism, Buffer, Ring, Row, compact_index};
use crate::inlined;
use crate::simd::{Isa, Simd};
use std::iter::zip;

/// The lines of a compact row that stand for `out.len()` lines of a whole one, from `start`.
fn expand<'a>(row: &Buffer, size: usize, start: usize, out: &'a mut [Line]) -> &'a [Line] {
    let (values, shrink) = (&row[..], (size / row.len()).ilog2());
    for (line, first) in zip(&mut *out, (start * LANES..).step_by(LANES)) {
        *line = match shrink {
            5.. => splat(values[first >> shrink]),
            _ => Line(std::array::from_fn(|lane| values[compact_index(first + lane, shrink)])),
        };
    }
    out
}

inlined! {
    /// Adds `value(j)` to each line, or to `constant` if there is one, and centres the sum on request.
    fn accumulate<S: Simd, const WIDE: bool>(
        m: Lanes<S, WIDE>,
        out: &mut [Line],
        (constant, centre): (Option<f64>, bool),
        value: impl Fn(usize) -> Line,
    ) {
        let lines = out.iter_mut().enumerate();
        match (constant.map(splat), centre) {
            (Some(first), true) => for (j, line) in lines { *line = m.reduce(m.add(first, value(j))) },
            (Some(first), false) => for (j, line) in lines { *line = m.add(first, value(j)) },
            (None, true) => for (j, line) in lines { *line = m.reduce(m.add(*line, value(j))) },
            (None, false) => for (j, line) in lines { *line = m.add(*line, value(j)) },
        }
    }
}

impl Ring {
    /// Computes a sum, one leaf at a time so that it stays in L1.
    pub fn sum(&self, isa: Isa, job: &Sum<Row>, output: &mut Buffer) {
        if job.terms.is_empty() {
            return output.fill(job.constant);
        }
        let (size, mut spare) = (self.size(), Vec::new());
        kernel!(isa, self.modulus(job.limb), |m| {
            for (out, start) in output.lines.chunks_mut(LEAF).zip((0..).step_by(LEAF)) {
                for (index, Term { factor, left, right }) in job.terms.iter().enumerate() {
                    let (last, len) = (right.unwrap_or(left), out.len());
                    let b = if last.len() == size {
                        &last.lines[start..][..len]
                    } else {
                        spare.resize(len, splat(0.0));
                        &expand(last, size, start, &mut spare)[..len]
                    };
                    let centre = (index + 1) % m.room() == 0 || index + 1 == job.terms.len();
                    let (how, by) =
                        (((index == 0).then_some(job.constant), centre), splat(*factor));
                    match (right.map(|_| &left.lines[start..][..len]), *factor == 1.0) {
                        (None, true) => accumulate(m, out, how, always!(|j| b[j])),
                        (None, false) => accumulate(m, out, how, always!(|j| m.mul(b[j], by))),
                        (Some(a), true) => accumulate(m, out, how, always!(|j| m.mul(a[j], b[j]))),
                        // The outer product is at most 0.62 p, which `room` still allows.
                        (Some(a), false) => {
                            accumulate(m, out, how, always!(|j| m.mul(m.mul(a[j], b[j]), by)))
                        }
                    }
                }
            }
        })
    }

    /// The first half of a [`Step`](super::jobs::Step): `N` times the coefficients of a row.
    pub fn inverse(&self, isa: Isa, limb: usize, row: &Buffer, output: &mut Buffer) {
        let ntt = self.ntt(limb);
        kernel!(isa, self.modulus(limb), |m| ntt.inverse(m, &mut output.lines, &row.lines))
    }

    /// The second half of every step, in place on the outputs of [`Self::inverse`].
    pub fn garner(&self, isa: Isa, job: &Decomposition<Row>, terms: &mut [Buffer]) {
        let leaf = LEAF.min(self.size() / LANES);
        for start in (0..self.size() / LANES).step_by(leaf) {
            for (index, step) in job.0.iter().enumerate() {
                let (earlier, later) = terms.split_at_mut(index);
                let (out, own) = (&mut later[0].lines[start..][..leaf], splat(step.weights[index]));
                kernel!(isa, self.modulus(step.limb), |m| {
                    for line in &mut *out {
                        *line = m.mul(*line, own);
                        // This product is up to 1.25 p, which a wide sum has no room for.
                        *line = if index == 0 { m.reduce(*line) } else { m.trim(*line) };
                    }
                    for (count, (term, &weight)) in (1..).zip(zip(&*earlier, &step.weights)) {
                        let (term, weight) = (&term.lines[start..][..leaf], splat(weight));
                        let centre = count % m.room() == 0 || count == index;
                        accumulate(m, out, (None, centre), always!(|j| m.mul(term[j], weight)));
                    }
                })
            }
        }
    }

    /// The NTT's outermost pass on the weighted terms, whose sum it forms on the way if they are few.
    /// Three add up to at most `2^49 + 1.2 p`, which is within 2^50 unless the prime is wide.
    fn start(&self, isa: Isa, job: &Lift<Row>, work: &mut Buffer) {
        let (ntt, p, len) = (self.ntt(job.limb), self.modulus(job.limb), work.lines.len());
        let term = |index: usize| &job.terms[index].lines[..len];
        match job.weights[..] {
            [] => kernel!(isa, p, |m| {
                let a = term(0);
                ntt.start(m, &mut work.lines, always!(|j, _: &Line| a[j]))
            }),
            [u] => kernel!(isa, p, |m| {
                let (a, b, u) = (term(0), term(1), splat(u));
                let source = always!(|j, _: &Line| m.trim(m.add(a[j], m.mul(b[j], u))));
                ntt.start(m, &mut work.lines, source)
            }),
            _ => {
                let weights = [1.0].into_iter().chain(job.weights.iter().copied());
                let terms = zip(weights, job.terms).map(|(weight, row)| Term::scaled(weight, row));
                self.sum(isa, &Sum::of(job.limb, terms), work);
                kernel!(isa, p, |m| ntt.start(m, &mut work.lines, always!(|_, line: &Line| *line)))
            }
        }
    }

    /// Computes a lift.
    pub fn lift(&self, isa: Isa, job: &Lift<Row>, output: &mut Buffer) {
        self.start(isa, job, output);
        let (ntt, p, factor) = (self.ntt(job.limb), self.modulus(job.limb), splat(job.factor));
        /// Stores the centred `$result` for each line `$x` of values, which is number `$i` of group `$g`.
        macro_rules! finish {
            (|$m:ident, $x:ident, $g:pat, $i:ident| $result:expr) => {
                kernel!(isa, p, |$m| {
                    let sink = always!(|$g: usize, values: [Line; 4], out: &mut [Line; 4]| {
                        for $i in 0..4 {
                            let $x = values[$i];
                            out[$i] = $m.reduce($result);
                        }
                    });
                    ntt.finish($m, &mut output.lines, sink)
                })
            };
        }
        // Values past 2^51 take two reductions to centre. One product is at most 1.5 p, or 1.35 p for
        // a wide prime, and one of centred numbers 0.6 p.
        match job.addend.map(|(row, by)| (row.lines.as_chunks::<4>().0, by)) {
            None if job.factor == 1.0 => finish!(|m, x, _, i| m.reduce(x)),
            None => finish!(|m, x, _, i| m.mul(x, factor)),
            Some((row, by)) if by == -job.factor => {
                finish!(|m, x, g, i| m.mul(m.sub(x, row[g][i]), factor))
            }
            Some((row, by)) => {
                finish!(|m, x, g, i| m.add(m.mul(x, factor), m.mul(row[g][i], splat(by))))
            }
        }
    }

    /// Computes a key product. Each leaf of a digit is multiplied by the key as the NTT finishes it.
    pub fn key_product(
        &self,
        isa: Isa,
        job: &KeyProduct<Row>,
        work: &mut Buffer,
        outputs: &mut [Buffer; 2],
    ) {
        zip(&job.starts, &mut *outputs).for_each(|(start, output)| self.sum(isa, start, output));
        let [first, second] = outputs.each_mut().map(|output| output.lines.as_chunks_mut::<4>().0);
        for (count, (digit, key)) in (1..).zip(&job.digits) {
            self.start(isa, digit, work);
            let ([b, a], ntt) = (key.map(|row| row.lines.as_chunks::<4>().0), self.ntt(digit.limb));
            // A digit adds at most 1.5 p, so four of them fit in 2^53.
            let reduce = count % 4 == 0 || count == job.digits.len();
            kernel!(isa, self.modulus(digit.limb), |m| {
                let sink = always!(|g: usize, values: [Line; 4], _: &mut [Line; 4]| {
                    for (sums, key) in [(&mut first[g], &b[g]), (&mut second[g], &a[g])] {
                        for i in 0..4 {
                            // Keys come from main memory, so ask now for the next leaf's share.
                            m.simd.prefetch(key.as_ptr().wrapping_add(LEAF + i).cast());
                            let sum = m.add(sums[i], m.mul(values[i], key[i]));
                            sums[i] = if reduce { m.reduce(sum) } else { sum };
                        }
                    }
                });
                ntt.finish(m, &mut work.lines, sink)
            })
        }
    }

    /// Applies an automorphism to a row.
    pub fn permute(&self, map: &Automorphism, row: &Buffer, output: &mut Buffer) {
        // Each run of 32 values comes from one run.
        let (runs, sources) = (row.as_chunks::<32>().0, map.sources().as_chunks::<32>().0);
        for (out, sources) in zip(output.as_chunks_mut::<32>().0, sources) {
            let run = &runs[sources[0] as usize / 32];
            zip(out, sources).for_each(|(value, &source)| *value = run[source as usize % 32]);
        }
    }
}
