//! Sums and automorphisms, on host rows. None branches on a residue, or indexes by one.

use super::jobs::{Sum, Term};
use super::lanes::{LANES, LONG_SUM, Lanes, Line, Lines, LongSum, always, kernel, splat};
use super::ntt::prefetch;
use super::{Automorphism, Buffer, Modulus, Ring, Row, compact_index};
use crate::inlined;
use crate::simd::Isa;
use std::iter::zip;

/// The fewest terms for which a [`LongSum`] is the faster.
const LONG: usize = 3;

/// A row, and what it is multiplied by.
#[derive(Clone, Copy)]
enum Product<'a> {
    Scaled(&'a [[Line; 4]], f64),
    Whole(&'a [[Line; 4]], &'a [[Line; 4]]),
    /// By a compact row that has one value for each `2^shift` groups.
    Runs(&'a [[Line; 4]], &'a [f64], u32),
    /// By one with a shrink from 2 to 4, which has the same few values in each line of a group.
    Lanes(&'a [[Line; 4]], &'a [[Line; 4]], u32),
    /// By one with a shrink of 1. The first two lines of a group have its even values, and the others its odd ones.
    Pairs(&'a [[Line; 4]], &'a [[[f64; 2]; LANES]]),
}

fn groups(row: &Buffer) -> &[[Line; 4]] {
    row.lines.as_chunks().0
}

impl<'a> Product<'a> {
    fn of(term: &Term<'a, Row>, size: usize) -> Option<Self> {
        let left = groups(term.left);
        let right = term.right.filter(|_| term.factor == 1.0);
        match (term.right, right.map(|row| (row, (size / row.len()).ilog2()))) {
            (None, _) if term.left.len() == size => Some(Self::Scaled(left, term.factor)),
            (_, Some((right, 0))) => Some(Self::Whole(left, groups(right))),
            (_, Some((right, shrink @ 5..))) => Some(Self::Runs(left, right, shrink - 5)),
            (_, Some((right, shrink @ 2..))) if right.len() >= 32 => {
                Some(Self::Lanes(left, groups(right), shrink))
            }
            (_, Some((right, 1))) => Some(Self::Pairs(left, bytemuck::cast_slice(right))),
            _ => None,
        }
    }
}

/// The lines of a compact row that stand for `out.len()` lines of a whole one, from `start`.
fn expand<'a>(row: &Buffer, size: usize, start: usize, out: &'a mut [Line]) -> &'a [Line] {
    let values = &row[..];
    let shrink = (size / row.len()).ilog2();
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
    fn accumulate<S: Lines, const WIDE: bool>(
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

/// Adds products to the centred leaf at `start`, or to `constant` if there is one, and centres it.
fn add_products(
    isa: Isa,
    p: Modulus,
    products: &[Product],
    mut constant: Option<f64>,
    (out, start): (&mut [Line], usize),
) {
    for products in products.chunks(LONG_SUM) {
        let first = constant.take().map(splat);
        kernel!(isa, p, |m| {
            for (out, g) in zip(out.as_chunks_mut::<4>().0, start / 4..) {
                let [a, b, c, d] = if let Some(first) = first { [first; 4] } else { *out };
                let mut sums = [LongSum::new(a), LongSum::new(b), LongSum::new(c), LongSum::new(d)];
                for product in products {
                    let (left, right) = match *product {
                        Product::Scaled(left, factor) => (left[g], [splat(factor); 4]),
                        Product::Whole(left, right) => {
                            // These are digits and keys, from main memory, in more streams than the CPU follows.
                            prefetch(m, &left[g]);
                            prefetch(m, &right[g]);
                            (left[g], right[g])
                        }
                        Product::Runs(left, right, shift) => {
                            (left[g], [splat(right[g >> shift]); 4])
                        }
                        Product::Lanes(left, right, shrink) => {
                            let mut positions = [0; LANES];
                            for (position, lane) in zip(&mut positions, 0..) {
                                *position = (32 * g as u32 + 4 * lane) >> shrink;
                            }
                            (left[g], [m.simd.gather(&right[g >> shrink], positions); 4])
                        }
                        Product::Pairs(left, right) => {
                            let [mut even, mut odd] = [splat::<Line>(0.0); 2];
                            for (lane, &pair) in right[g].iter().enumerate() {
                                [even.0[lane], odd.0[lane]] = pair;
                            }
                            (left[g], [even, even, odd, odd])
                        }
                    };
                    for i in 0..4 {
                        m.extend(&mut sums[i], left[i], right[i]);
                    }
                }
                for i in 0..4 {
                    out[i] = m.reduce(m.settle(sums[i]));
                }
            }
        })
    }
}

/// A sum, with its terms sorted by the kernel that takes them.
pub(super) struct Plan<'a> {
    modulus: Modulus,
    size: usize,
    constant: f64,
    products: Vec<Product<'a>>,
    others: Vec<&'a Term<'a, Row>>,
    spare: Vec<Line>,
}

impl<'a> Plan<'a> {
    pub(super) fn new(ring: &Ring, job: &'a Sum<Row>) -> Self {
        let size = ring.size();
        let mut products = Vec::new();
        let mut others = Vec::new();
        let is_long = job.terms.iter().filter_map(|term| Product::of(term, size)).count() >= LONG;
        for term in &job.terms {
            match Product::of(term, size).filter(|_| is_long) {
                Some(product) => products.push(product),
                None => others.push(term),
            }
        }
        Self {
            modulus: ring.modulus(job.limb),
            size,
            constant: job.constant,
            products,
            others,
            spare: Vec::new(),
        }
    }

    /// Takes out the products after the first [`LongSum`], which the leaves then lack.
    fn take_later_products(&mut self) -> Vec<Product<'a>> {
        self.products.split_off(self.products.len().min(LONG_SUM))
    }

    /// Computes the leaf at `start`, which stays in L1 meanwhile.
    pub(super) fn leaf(&mut self, isa: Isa, out: &mut [Line], start: usize) {
        let Self { modulus, size, constant, ref products, ref others, ref mut spare } = *self;
        if others.is_empty() && products.is_empty() {
            return out.fill(splat(constant));
        }
        kernel!(isa, modulus, |m| {
            for (index, Term { factor, left, right }) in others.iter().enumerate() {
                let last = right.unwrap_or(left);
                let len = out.len();
                let b = if last.len() == size {
                    &last.lines[start..][..len]
                } else {
                    spare.resize(len, splat(0.0));
                    &expand(last, size, start, spare)[..len]
                };
                let centre = (index + 1) % m.room() == 0 || index + 1 == others.len();
                let how = ((index == 0).then_some(constant), centre);
                let by = m.factor(*factor);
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
        });
        add_products(isa, modulus, products, others.is_empty().then_some(constant), (out, start));
    }
}

impl Ring {
    /// Computes a sum.
    pub fn sum(&self, isa: Isa, job: &Sum<Row>, output: &mut Buffer) {
        self.sums(isa, std::slice::from_ref(job), std::slice::from_mut(output));
    }

    /// Computes sums leaf by leaf together, so that rows which they share come from memory once.
    ///
    /// A long sum takes several sweeps over its output. With all its rows at once, the leaves that are fetched ahead
    /// would leave the cache before their turn.
    pub fn sums(&self, isa: Isa, jobs: &[Sum<Row>], outputs: &mut [Buffer]) {
        let mut plans = Vec::from_iter(jobs.iter().map(|job| Plan::new(self, job)));
        let later = Vec::from_iter(plans.iter_mut().map(Plan::take_later_products));
        for leaf in self.leaves() {
            for (plan, output) in zip(&mut plans, &mut *outputs) {
                plan.leaf(isa, &mut output.lines[leaf.clone()], leaf.start);
            }
        }
        let sweeps = later.iter().map(|products| products.len().div_ceil(LONG_SUM)).max();
        for sweep in 0..sweeps.unwrap_or(0) {
            for leaf in self.leaves() {
                for ((plan, later), output) in zip(zip(&plans, &later), &mut *outputs) {
                    let products = later.chunks(LONG_SUM).nth(sweep).unwrap_or_default();
                    let out = (&mut output.lines[leaf.clone()], leaf.start);
                    add_products(isa, plan.modulus, products, None, out);
                }
            }
        }
    }

    /// Applies an automorphism to a row.
    pub fn permute(&self, isa: Isa, map: &Automorphism, row: &Buffer, output: &mut Buffer) {
        let runs = groups(row);
        let sources = map.sources().as_chunks::<LANES>().0.as_chunks::<4>().0;
        kernel!(isa, Modulus(1), |m| {
            for (out, sources) in zip(output.lines.as_chunks_mut::<4>().0, sources) {
                // Each run of 32 values comes from one run.
                let run = &runs[sources[0][0] as usize / 32];
                for i in 0..4 {
                    out[i] = m.simd.gather(run, sources[i]);
                }
            }
        })
    }
}
