//! Vectors of 512 bits.

use super::{Simd, WORD_ROUNDER};
use crate::inlined;
use bytemuck::cast;
use std::arch::x86_64::{__m256i, __m512d, __m512i, _MM_FROUND_NO_EXC};

macro_rules! intrinsics {
    ($type:ty: $($name:ident($($operand:ident),+) = $intrinsic:ident($($argument:ident),+);)*) => {$(
        #[inline(always)]
        fn $name(self, $($operand: $type),+) -> $type {
            self.avx512f.$intrinsic($($argument),+)
        }
    )*};
}

impl Simd for pulp::x86::V4 {
    const LANES: usize = 8;
    type Vector = __m512d;
    type Integers = __m256i;
    type Words = __m512i;

    intrinsics! { __m512d:
        add(a, b) = _mm512_add_pd(a, b);
        sub(a, b) = _mm512_sub_pd(a, b);
        mul(a, b) = _mm512_mul_pd(a, b);
        add_product(sum, a, b) = _mm512_fmadd_pd(a, b, sum);
        sub_product(sum, a, b) = _mm512_fnmadd_pd(a, b, sum);
        fused_product_plus(a, b, c) = _mm512_fmadd_pd(a, b, c);
        fused_minus_product(c, a, b) = _mm512_fnmadd_pd(a, b, c);
    }

    intrinsics! { __m512i:
        xor_words(a, b) = _mm512_xor_si512(a, b);
        add_words(a, b) = _mm512_add_epi32(a, b);
        sub_words(a, b) = _mm512_sub_epi32(a, b);
        mul_words(a, b) = _mm512_mullo_epi32(a, b);
    }

    inlined! {
        fn enter<T>(self, kernel: impl FnOnce() -> T) -> T {
            self.vectorize(#[inline(always)] || {
                // An aligned local makes the compiler align the frame, and so its spills.
                std::hint::black_box(&mut std::mem::MaybeUninit::<__m512d>::uninit());
                kernel()
            })
        }
        fn prefetch(self, address: *const i8) { Simd::prefetch(*self, address) }
        fn splat(self, value: f64) -> __m512d { cast([value; 8]) }
        fn round(self, a: __m512d) -> __m512d { self.avx512f._mm512_roundscale_pd::<_MM_FROUND_NO_EXC>(a) }
        fn transpose(self, [a, b, c, d]: [__m512d; 4]) -> [__m512d; 4] {
            let avx = self.avx512f;
            let ab_even = avx._mm512_unpacklo_pd(a, b);
            let ab_odd = avx._mm512_unpackhi_pd(a, b);
            let cd_even = avx._mm512_unpacklo_pd(c, d);
            let cd_odd = avx._mm512_unpackhi_pd(c, d);
            let [low, high] = cast([[0_u64, 1, 8, 9, 4, 5, 12, 13], [2, 3, 10, 11, 6, 7, 14, 15]]);
            [
                avx._mm512_permutex2var_pd(ab_even, low, cd_even),
                avx._mm512_permutex2var_pd(ab_odd, low, cd_odd),
                avx._mm512_permutex2var_pd(ab_even, high, cd_even),
                avx._mm512_permutex2var_pd(ab_odd, high, cd_odd),
            ]
        }
        fn interleave(self, a: __m512d, b: __m512d) -> [__m512d; 2] {
            let low = self.avx512f._mm512_shuffle_f64x2::<0b01_00_01_00>(a, b);
            [low, self.avx512f._mm512_shuffle_f64x2::<0b11_10_11_10>(a, b)]
        }
        fn gather(self, run: &[f64; 32], positions: [u32; 8]) -> [f64; 8] {
            let avx = self.avx512f;
            let [a, b, c, d] = cast(*run);
            let positions = avx._mm512_cvtepu32_epi64(cast(positions));
            let is_high = avx._mm512_test_epi64_mask(positions, cast([16_u64; 8]));
            let low = avx._mm512_permutex2var_pd(a, positions, b);
            cast(avx._mm512_mask_blend_pd(is_high, low, avx._mm512_permutex2var_pd(c, positions, d)))
        }
        fn convert(self, integers: __m256i) -> __m512d { self.avx512f._mm512_cvtepi32_pd(integers) }
        fn fractions(self, [a, b]: [__m512d; 2]) -> __m512i {
            let a = self.add(self.avx512dq._mm512_reduce_pd::<_MM_FROUND_NO_EXC>(a), self.splat(WORD_ROUNDER));
            let b = self.add(self.avx512dq._mm512_reduce_pd::<_MM_FROUND_NO_EXC>(b), self.splat(WORD_ROUNDER));
            let low_words = cast([0_u32, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30]);
            self.avx512f._mm512_permutex2var_epi32(cast(a), low_words, cast(b))
        }
        fn splat_words(self, pair: [u32; 2]) -> __m512i { cast([pair; 8]) }
        fn bit_field(self, a: __m512i, [left, right]: [u32; 2]) -> __m512i {
            let shifted = self.avx512f._mm512_sllv_epi32(a, cast([left; 16]));
            self.avx512f._mm512_srav_epi32(shifted, cast([right; 16]))
        }
    }
}
