//! Operations on eight doubles at once, which are one AVX-512 register or two of anything else.

use super::Simd;
use crate::inlined;
use bytemuck::{Pod, Zeroable, cast};

pub(crate) const LANES: usize = 8;

/// One cache line.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub(crate) struct Line(pub [f64; LANES]);

#[inline(always)]
pub(crate) fn splat(value: f64) -> Line {
    Line([value; LANES])
}

/// A proof that an instruction set is present. Its methods are those of [`Simd`], on lines.
pub(crate) trait Lines: Copy {
    fn enter<T>(self, kernel: impl FnOnce() -> T) -> T;
    fn add(self, a: Line, b: Line) -> Line;
    fn sub(self, a: Line, b: Line) -> Line;
    fn mul(self, a: Line, b: Line) -> Line;
    /// `a * b + c`, always rounded once.
    fn fused_product_plus(self, a: Line, b: Line, c: Line) -> Line;
    fn fused_product_minus(self, a: Line, b: Line, c: Line) -> Line;
    fn fused_minus_product(self, c: Line, a: Line, b: Line) -> Line;
    fn round(self, a: Line) -> Line;
    fn prefetch(self, address: *const i8);
    /// The two low halves, and the two high halves.
    fn interleave(self, a: Line, b: Line) -> [Line; 2];
    /// Transposes the 4 by 4 matrix in the low halves, and the one in the high halves.
    fn transpose(self, rows: [Line; 4]) -> [Line; 4];
    /// The values at some positions of a run, which are taken modulo 32.
    fn gather(self, run: &[Line; 4], positions: [u32; LANES]) -> Line;
}

macro_rules! by_halves {
    ($($name:ident($($line:ident),+);)*) => {$(
        #[inline(always)]
        fn $name(self, $($line: Line),+) -> Line {
            let low = Simd::$name(self, $(cast::<Line, [S::Vector; 2]>($line)[0]),+);
            cast([low, Simd::$name(self, $(cast::<Line, [S::Vector; 2]>($line)[1]),+)])
        }
    )*};
}

impl<S: Simd> Lines for S {
    by_halves! {
        add(a, b);
        sub(a, b);
        mul(a, b);
        fused_product_plus(a, b, c);
        fused_product_minus(a, b, c);
        fused_minus_product(c, a, b);
        round(a);
    }

    inlined! {
        fn enter<T>(self, kernel: impl FnOnce() -> T) -> T { Simd::enter(self, kernel) }
        fn prefetch(self, address: *const i8) { Simd::prefetch(self, address) }
        fn interleave(self, a: Line, b: Line) -> [Line; 2] {
            let [a, b, c, d]: [S::Vector; 4] = cast([a, b]);
            cast([a, c, b, d])
        }
        fn transpose(self, rows: [Line; 4]) -> [Line; 4] {
            let [a, e, b, f, c, g, d, h]: [S::Vector; 8] = cast(rows);
            let [a, b, c, d] = Simd::transpose(self, [a, b, c, d]);
            let [e, f, g, h] = Simd::transpose(self, [e, f, g, h]);
            cast([a, e, b, f, c, g, d, h])
        }
        fn gather(self, run: &[Line; 4], positions: [u32; LANES]) -> Line {
            let (run, mut line) = (bytemuck::cast_ref::<_, [f64; 32]>(run), splat(0.0));
            for (value, position) in line.0.iter_mut().zip(positions) {
                *value = run[position as usize % 32];
            }
            line
        }
    }
}

#[cfg(target_arch = "x86_64")]
mod avx512 {
    use super::*;
    use std::arch::x86_64::_MM_FROUND_NO_EXC;

    macro_rules! whole {
        ($($name:ident($($line:ident),+) = $intrinsic:ident($($argument:ident),+);)*) => {$(
            #[inline(always)]
            fn $name(self, $($line: Line),+) -> Line {
                cast(self.avx512f.$intrinsic($(cast($argument)),+))
            }
        )*};
    }

    impl Lines for pulp::x86::V4 {
        whole! {
            add(a, b) = _mm512_add_pd(a, b);
            sub(a, b) = _mm512_sub_pd(a, b);
            mul(a, b) = _mm512_mul_pd(a, b);
            fused_product_plus(a, b, c) = _mm512_fmadd_pd(a, b, c);
            fused_product_minus(a, b, c) = _mm512_fmsub_pd(a, b, c);
            fused_minus_product(c, a, b) = _mm512_fnmadd_pd(a, b, c);
        }

        inlined! {
            fn enter<T>(self, kernel: impl FnOnce() -> T) -> T { self.vectorize(kernel) }
            fn prefetch(self, address: *const i8) { Simd::prefetch(*self, address) }
            fn round(self, a: Line) -> Line {
                cast(self.avx512f._mm512_roundscale_pd::<_MM_FROUND_NO_EXC>(cast(a)))
            }
            fn interleave(self, a: Line, b: Line) -> [Line; 2] {
                let low = self.avx512f._mm512_shuffle_f64x2::<0b01_00_01_00>(cast(a), cast(b));
                cast([low, self.avx512f._mm512_shuffle_f64x2::<0b11_10_11_10>(cast(a), cast(b))])
            }
            fn gather(self, run: &[Line; 4], positions: [u32; LANES]) -> Line {
                let (avx, [a, b, c, d]) = (self.avx512f, cast(*run));
                let positions = avx._mm512_cvtepu32_epi64(cast(positions));
                let is_high = avx._mm512_test_epi64_mask(positions, cast([16_u64; LANES]));
                let low = avx._mm512_permutex2var_pd(a, positions, b);
                cast(avx._mm512_mask_blend_pd(is_high, low, avx._mm512_permutex2var_pd(c, positions, d)))
            }
            fn transpose(self, rows: [Line; 4]) -> [Line; 4] {
                let (avx, [a, b, c, d]) = (self.avx512f, cast(rows));
                let (ab_even, ab_odd) = (avx._mm512_unpacklo_pd(a, b), avx._mm512_unpackhi_pd(a, b));
                let (cd_even, cd_odd) = (avx._mm512_unpacklo_pd(c, d), avx._mm512_unpackhi_pd(c, d));
                let [low, high] = cast([[0_u64, 1, 8, 9, 4, 5, 12, 13], [2, 3, 10, 11, 6, 7, 14, 15]]);
                cast([
                    avx._mm512_permutex2var_pd(ab_even, low, cd_even),
                    avx._mm512_permutex2var_pd(ab_odd, low, cd_odd),
                    avx._mm512_permutex2var_pd(ab_even, high, cd_even),
                    avx._mm512_permutex2var_pd(ab_odd, high, cd_odd),
                ])
            }
        }
    }
}
