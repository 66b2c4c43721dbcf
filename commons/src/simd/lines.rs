//! Operations on eight doubles at once, which are one AVX-512 register or two of anything else.

use super::Simd;
use crate::inlined;
use bytemuck::{Pod, Zeroable, cast};

pub(crate) const LANES: usize = 8;

/// One cache line.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub(crate) struct Line(pub [f64; LANES]);

/// Returns a line or a vector with one value in every lane.
#[inline(always)]
pub(crate) fn splat<V: Pod>(value: f64) -> V {
    bytemuck::pod_read_unaligned(&bytemuck::bytes_of(&[value; LANES])[..size_of::<V>()])
}

/// A proof that an instruction set is present. Its methods are those of [`Simd`], where `V` is a line or a vector.
pub(crate) trait Lines: Copy {
    /// A line, or half of one.
    type Vector: Pod;

    fn enter<T>(self, kernel: impl FnOnce() -> T) -> T;
    fn add<V: Pod>(self, a: V, b: V) -> V;
    fn sub<V: Pod>(self, a: V, b: V) -> V;
    fn mul<V: Pod>(self, a: V, b: V) -> V;
    /// `a * b + c`, always rounded once.
    fn fused_product_plus<V: Pod>(self, a: V, b: V, c: V) -> V;
    fn fused_minus_product<V: Pod>(self, c: V, a: V, b: V) -> V;
    fn round<V: Pod>(self, a: V) -> V;
    fn prefetch(self, address: *const i8);
    /// The two low halves, and the two high halves.
    fn interleave(self, a: Line, b: Line) -> [Line; 2];
    /// Transposes the 4 by 4 matrix in the low halves, and the one in the high halves.
    fn transpose(self, rows: [Line; 4]) -> [Line; 4];
    /// The values at some positions of a run, which are taken modulo 32.
    fn gather(self, run: &[Line; 4], positions: [u32; LANES]) -> Line;
}

macro_rules! by_vectors {
    ($($name:ident($($line:ident),+);)*) => {$(
        #[inline(always)]
        fn $name<V: Pod>(self, $($line: V),+) -> V {
            if const { size_of::<V>() == size_of::<S::Vector>() } {
                cast(Simd::$name(self, $(cast($line)),+))
            } else {
                let low = Simd::$name(self, $(cast::<V, [S::Vector; 2]>($line)[0]),+);
                cast([low, Simd::$name(self, $(cast::<V, [S::Vector; 2]>($line)[1]),+)])
            }
        }
    )*};
}

impl<S: Simd> Lines for S {
    type Vector = S::Vector;

    by_vectors! {
        add(a, b);
        sub(a, b);
        mul(a, b);
        fused_product_plus(a, b, c);
        fused_minus_product(c, a, b);
        round(a);
    }

    inlined! {
        fn enter<T>(self, kernel: impl FnOnce() -> T) -> T { Simd::enter(self, kernel) }
        fn prefetch(self, address: *const i8) { Simd::prefetch(self, address) }
        fn interleave(self, a: Line, b: Line) -> [Line; 2] {
            if const { S::LANES == LANES } {
                cast(Simd::interleave(self, cast(a), cast(b)))
            } else {
                let [a, b, c, d]: [S::Vector; 4] = cast([a, b]);
                cast([a, c, b, d])
            }
        }
        fn transpose(self, rows: [Line; 4]) -> [Line; 4] {
            if const { S::LANES == LANES } {
                cast(Simd::transpose(self, cast(rows)))
            } else {
                let [a, e, b, f, c, g, d, h]: [S::Vector; 8] = cast(rows);
                let [a, b, c, d] = Simd::transpose(self, [a, b, c, d]);
                let [e, f, g, h] = Simd::transpose(self, [e, f, g, h]);
                cast([a, e, b, f, c, g, d, h])
            }
        }
        fn gather(self, run: &[Line; 4], positions: [u32; LANES]) -> Line {
            Line(Simd::gather(self, bytemuck::cast_ref(run), positions))
        }
    }
}
