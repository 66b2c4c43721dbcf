//! The negacyclic NTT: evaluation at the `N` roots of `X^N + 1` modulo `p`.
//!
//! The factors of `X^N + 1` form a binary tree. Node 1 is the whole, and node `k` splits into `2k` and
//! `2k + 1` with the twiddle `psi^bitreverse(k)`. A pass does two levels. Passes run depth first, so
//! that each leaf of 8 KiB is finished while it is in L1. The last four levels lie within lines, and
//! their shuffles are never undone.

use super::Modulus;
use super::lanes::{Factor, LANES, Lanes, Line, Lines, Multiplier, always, splat};
use super::lookahead::Lookahead;
use super::order::bit_reverse;
use crate::inlined;
use bytemuck::cast;
use std::array::from_fn;
use std::iter::zip;

/// Lines in a leaf.
pub(super) const LEAF: usize = 128;

/// The centred twiddle of each node, and then each one's inverse.
pub fn twiddles(p: Modulus, size: usize) -> [Vec<f64>; 2] {
    let order = 2 * size;
    let mut roots = (2..).map(|base| p.pow(base, p.0 / order as u64));
    let root = roots.find(|&root| p.pow(root, size as u64) == p.0 - 1).expect("p has an NTT");
    let powers: Vec<u64> =
        std::iter::successors(Some(1), |&power| Some(p.mul(power, root))).take(size).collect();
    let power = |exponent: usize| match exponent & (order - 1) {
        low if low < size => powers[low],
        high => p.0 - powers[high - size],
    };
    let least = (1..order).step_by(2).min_by_key(|&exponent| power(exponent)).expect("N is not 0");
    [least, order - least].map(|psi| {
        (0..size).map(|node| p.centre(power(psi.wrapping_mul(bit_reverse(node, size))))).collect()
    })
}

/// The twiddles of nodes `k`, `2k` and `2k + 1`, for each node `k` at which a pass can start.
struct Table {
    /// For `k < N/8`.
    upper: Vec<[f64; 3]>,
    /// For `N/4 <= k < N/2`, one node to a lane.
    last: Vec<[Line; 3]>,
}

impl Table {
    fn new(nodes: &[f64]) -> Self {
        let size = nodes.len();
        let triple = |k| [nodes[k], nodes[2 * k], nodes[2 * k + 1]];
        let lanes = |k| from_fn(|which| Line(from_fn(|lane| triple(k + lane)[which])));
        Self {
            upper: (0..size / 8).map(triple).collect(),
            last: (size / 4..size / 2).step_by(LANES).map(lanes).collect(),
        }
    }
}

/// The tables of one prime.
pub(super) struct Ntt {
    forward: Table,
    inverse: Table,
}

/// Whether the number of levels is odd, so that the outermost pass does just one.
#[inline(always)]
fn is_odd(lines: usize) -> bool {
    (lines * LANES).ilog2() % 2 == 1
}

impl Ntt {
    /// The tables for `size` coefficients, which are the top of the tree of a ring that has `whole_size`.
    pub(super) fn new(p: Modulus, size: usize, whole_size: usize) -> Self {
        let [forward, inverse] = twiddles(p, whole_size).map(|nodes| Table::new(&nodes[..size]));
        Self { forward, inverse }
    }

    /// Returns where the forward twiddles of the last pass on the leaf at `start` are, if there is such a leaf.
    pub(super) fn last_twiddles(&self, start: usize) -> *const Line {
        self.forward.last.as_ptr().wrapping_add(start / 4).cast()
    }

    /// The value of `X^(N/2)` at `psi`.
    pub(super) fn imaginary_unit(&self) -> f64 {
        self.forward.upper[1][0]
    }

    inlined! {
        /// The outermost pass, on the coefficients `source(j, work[j])`, of size at most 2^50.
        pub(super) fn start<S: Lines, const WIDE: bool>(
            &self,
            m: Lanes<S, WIDE>,
            work: &mut [Line],
            source: impl Fn(usize, &Line) -> Line,
        ) {
            let w = factors(m, self.forward.upper[1]);
            let len = work.len();
            let (low, high) = work.split_at_mut(len / 2);
            if is_odd(len) {
                for (j, (a, b)) in low.iter_mut().zip(high).enumerate() {
                    (*a, *b) = m.add_sub(source(j, a), m.mul(source(j + len / 2, b), w[0]));
                }
                return;
            }
            let (a, b) = low.split_at_mut(len / 4);
            let (c, d) = high.split_at_mut(len / 4);
            for (j, (((a, b), c), d)) in a.iter_mut().zip(b).zip(c).zip(d).enumerate() {
                let [k, l, n] = [j + len / 4, j + len / 2, j + len / 2 + len / 4];
                let x = [source(j, a), source(k, b), source(l, c), source(n, d)];
                [*a, *b, *c, *d] = split(m, x, w);
            }
        }

        /// The passes on nodes larger than a leaf, as far as the leaf at `start` needs them after the leaves before it.
        pub(super) fn descend<S: Lines, const WIDE: bool>(
            &self,
            m: Lanes<S, WIDE>,
            work: &mut [Line],
            start: usize,
        ) {
            for size in block_sizes(top_size(work.len())).rev() {
                if size > LEAF && start & (size - 1) == 0 {
                    pass::<S, WIDE, true>(m, &self.forward, work, start, size, always!(|| ()));
                }
            }
        }

        /// The passes within the leaf at `start`, during which a leaf of each row of the lookahead is fetched. The values
        /// have a size of at most 2^52.5, or 2^52 for a wide prime.
        pub(super) fn finish<S: Lines, const WIDE: bool>(
            &self,
            m: Lanes<S, WIDE>,
            work: &mut [Line],
            start: usize,
            mut lookahead: Lookahead,
        ) {
            let table = &self.forward;
            let len = work.len();
            for size in block_sizes(top_size(len).min(LEAF)).rev() {
                pass::<S, WIDE, true>(m, table, work, start, size, always!(|| lookahead.step(m.simd)));
            }
            let groups = work[start..start + LEAF.min(len)].as_chunks_mut::<4>().0;
            for (x, w) in zip(&mut *groups, table.upper[(len + start) / 2..].as_chunks().0) {
                lookahead.step(m.simd);
                let [a, b] = m.simd.interleave(x[0], x[2]);
                let [c, d] = m.simd.interleave(x[1], x[3]);
                *x = m.simd.transpose(split(m, [a, b, c, d], halves(w)));
            }
            for (x, w) in zip(groups, &table.last[start / 4..]) {
                *x = split(m, *x, *w);
            }
        }

        /// Writes `N` times the coefficients, of size at most 2^52, for values of size at most `p`.
        pub(super) fn inverse<S: Lines, const WIDE: bool>(
            &self,
            m: Lanes<S, WIDE>,
            out: &mut [Line],
            values: &[Line],
        ) {
            let table = &self.inverse;
            let len = out.len();
            let leaf = LEAF.min(len);
            for start in (0..len).step_by(leaf) {
                let end = start + leaf;
                let groups = out[start..end].as_chunks_mut::<4>().0;
                let inputs = values[start..end].as_chunks::<4>().0;
                for ((x, input), w) in groups.iter_mut().zip(inputs).zip(&table.last[start / 4..]) {
                    prefetch(m, input);
                    prefetch(m, x);
                    *x = m.simd.transpose(merge(m, *input, *w));
                }
                for (x, w) in zip(groups, table.upper[(len + start) / 2..].as_chunks().0) {
                    let [a, b, c, d] = merge(m, *x, halves(w));
                    ([x[0], x[2]], [x[1], x[3]]) = (m.simd.interleave(a, b), m.simd.interleave(c, d));
                }
                for size in block_sizes(len).filter(|size| end & (size - 1) == 0) {
                    pass::<S, WIDE, false>(m, table, out, end - size.max(leaf), size, always!(|| ()));
                }
            }
            if is_odd(len) {
                let w = factors(m, table.upper[1])[0];
                let (low, high) = out.split_at_mut(len / 2);
                for (a, b) in low.iter_mut().zip(high) {
                    let (sum, difference) = m.add_sub(*a, *b);
                    (*a, *b) = (sum, m.mul(difference, w));
                }
            }
        }
    }
}

inlined! {
    /// Asks for the lines that are one leaf on from a group.
    pub(super) fn prefetch<S: Lines, const WIDE: bool>(m: Lanes<S, WIDE>, group: &[Line; 4]) {
        for line in 0..4 {
            m.simd.prefetch(group.as_ptr().wrapping_add(LEAF + line).cast());
        }
    }

    /// Returns the lines in each node that the outermost pass leaves.
    fn top_size(lines: usize) -> usize {
        if is_odd(lines) { lines / 2 } else { lines / 4 }
    }

    /// Returns a node's twiddles, each in every lane.
    fn factors<S: Lines, const WIDE: bool>(m: Lanes<S, WIDE>, [u, v, w]: [f64; 3]) -> [Factor<Line>; 3] {
        [m.factor(u), m.factor(v), m.factor(w)]
    }

    /// Returns the twiddles of one node in the low halves, and of the next node in the high halves.
    fn halves(&[[u, v, w], [x, y, z]]: &[[f64; 3]; 2]) -> [Line; 3] {
        cast([[u; 4], [x; 4], [v; 4], [y; 4], [w; 4], [z; 4]])
    }

    /// The sizes in lines, 8, 32, 128 and so on up to `limit`, of the nodes that [`pass`] handles.
    fn block_sizes(limit: usize) -> impl DoubleEndedIterator<Item = usize> {
        (1..limit.ilog2().div_ceil(2)).map(|k| 2 << (2 * k))
    }

    /// Two levels on the node of `size` lines at `start`, or on all such nodes in the leaf there.
    fn pass<S: Lines, const WIDE: bool, const FORWARD: bool>(
        m: Lanes<S, WIDE>,
        table: &Table,
        data: &mut [Line],
        start: usize,
        size: usize,
        mut for_each_group: impl FnMut(),
    ) {
        let first_node = (data.len() + start) >> size.ilog2();
        let span = size.max(LEAF).min(data.len());
        for (block, node) in data[start..][..span].chunks_exact_mut(size).zip(first_node..) {
            let [u, v, w] = table.upper[node];
            // A merge also reduces, and has no registers left for the ratios.
            let backward = [splat(u), splat(v), splat(w)];
            let forward = factors(m, [u, v, w]);
            let (low, high) = block.split_at_mut(size / 2);
            let (a, b) = low.split_at_mut(size / 4);
            let (c, d) = high.split_at_mut(size / 4);
            for (((a, b), c), d) in a.iter_mut().zip(b).zip(c).zip(d) {
                for_each_group();
                let x = [*a, *b, *c, *d];
                [*a, *b, *c, *d] = if FORWARD { split(m, x, forward) } else { merge(m, x, backward) };
            }
        }
    }

    /// Two Cooley-Tukey levels. One takes a size `s` to `s + p (1/2 + 1.5 s / 2^53)`, so below 2^48
    /// all 17 take 2^50 to less than 2^52.5, unreduced. For a wide prime, with inputs up to 2^52 and
    /// `a` reduced, the middle values are at most 5.25 * 2^50 and the outputs 3.25 * 2^50.
    fn split<S: Lines, const WIDE: bool>(m: Lanes<S, WIDE>, [a, b, c, d]: [Line; 4], w: [impl Multiplier<Line>; 3]) -> [Line; 4] {
        let a = m.trim(a);
        let (b, d) = m.add_sub(b, m.mul(d, w[0]));
        let (a, c) = m.add_sub(a, m.mul(c, w[0]));
        let (a, b) = m.add_sub(a, m.mul(b, w[1]));
        let (c, d) = m.add_sub(c, m.mul(d, w[2]));
        [a, b, c, d]
    }

    /// Two Gentleman-Sande levels, which undo [`split`] up to a factor of 4. Inputs of size up to 2 p
    /// make sums up to 8 p, which is at most 2^53, and outputs up to 2 p again.
    fn merge<S: Lines, const WIDE: bool>(m: Lanes<S, WIDE>, [a, b, c, d]: [Line; 4], w: [Line; 3]) -> [Line; 4] {
        let (a, b) = m.add_sub(a, b);
        let (c, d) = m.add_sub(c, d);
        let (b, d) = m.add_sub(m.mul(b, w[1]), m.mul(d, w[2]));
        let (a, c) = m.add_sub(a, c);
        [m.reduce(a), m.trim(b), m.mul(c, w[0]), m.mul(d, w[0])]
    }
}
