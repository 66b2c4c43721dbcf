//! Vectors of 256 bits.

use super::{Simd, low_fraction};
use crate::inlined;
use bytemuck::cast;
use std::arch::x86_64::{__m128i, __m256d, __m256i, _MM_FROUND_NO_EXC, _MM_HINT_T1};

impl Simd for pulp::x86::V3 {
    const LANES: usize = 4;
    type Vector = __m256d;
    type Integers = __m128i;
    type Words = __m256i;

    inlined! {
        fn enter<T>(self, kernel: impl FnOnce() -> T) -> T {
            self.vectorize(#[inline(always)] || {
                // An aligned local makes the compiler align the frame, and so its spills.
                std::hint::black_box(&mut std::mem::MaybeUninit::<__m256d>::uninit());
                kernel()
            })
        }
        fn add(self, a: __m256d, b: __m256d) -> __m256d { self.avx._mm256_add_pd(a, b) }
        fn sub(self, a: __m256d, b: __m256d) -> __m256d { self.avx._mm256_sub_pd(a, b) }
        fn mul(self, a: __m256d, b: __m256d) -> __m256d { self.avx._mm256_mul_pd(a, b) }
        fn add_product(self, sum: __m256d, a: __m256d, b: __m256d) -> __m256d {
            self.fma._mm256_fmadd_pd(a, b, sum)
        }
        fn sub_product(self, sum: __m256d, a: __m256d, b: __m256d) -> __m256d {
            self.fma._mm256_fnmadd_pd(a, b, sum)
        }
        fn fused_product_plus(self, a: __m256d, b: __m256d, c: __m256d) -> __m256d {
            self.fma._mm256_fmadd_pd(a, b, c)
        }
        fn fused_minus_product(self, c: __m256d, a: __m256d, b: __m256d) -> __m256d {
            self.fma._mm256_fnmadd_pd(a, b, c)
        }
        fn round(self, a: __m256d) -> __m256d {
            self.avx._mm256_round_pd::<_MM_FROUND_NO_EXC>(a)
        }
        fn transpose(self, [a, b, c, d]: [__m256d; 4]) -> [__m256d; 4] {
            let avx = self.avx;
            let ab_even = avx._mm256_unpacklo_pd(a, b);
            let ab_odd = avx._mm256_unpackhi_pd(a, b);
            let cd_even = avx._mm256_unpacklo_pd(c, d);
            let cd_odd = avx._mm256_unpackhi_pd(c, d);
            [
                avx._mm256_permute2f128_pd::<0x20>(ab_even, cd_even),
                avx._mm256_permute2f128_pd::<0x20>(ab_odd, cd_odd),
                avx._mm256_permute2f128_pd::<0x31>(ab_even, cd_even),
                avx._mm256_permute2f128_pd::<0x31>(ab_odd, cd_odd),
            ]
        }
        fn convert(self, integers: __m128i) -> __m256d { self.avx._mm256_cvtepi32_pd(integers) }
        fn fractions(self, [a, b]: [__m256d; 2]) -> __m256i {
            let a = low_fraction(self, a);
            let b = low_fraction(self, b);
            // The shuffle gives a0 a1 b0 b1 a2 a3 b2 b3; swapping the middle pairs sorts it.
            let mixed = self.avx._mm256_shuffle_ps::<0b10_00_10_00>(cast(a), cast(b));
            self.avx2._mm256_permute4x64_epi64::<0b11_01_10_00>(cast(mixed))
        }
        fn splat(self, value: f64) -> __m256d { cast([value; 4]) }
        fn splat_words(self, pair: [u32; 2]) -> __m256i { cast([pair; 4]) }
        fn xor_words(self, a: __m256i, b: __m256i) -> __m256i { self.avx2._mm256_xor_si256(a, b) }
        fn add_words(self, a: __m256i, b: __m256i) -> __m256i { self.avx2._mm256_add_epi32(a, b) }
        fn sub_words(self, a: __m256i, b: __m256i) -> __m256i { self.avx2._mm256_sub_epi32(a, b) }
        fn mul_words(self, a: __m256i, b: __m256i) -> __m256i { self.avx2._mm256_mullo_epi32(a, b) }
        fn bit_field(self, a: __m256i, [left, right]: [u32; 2]) -> __m256i {
            let shifted = self.avx2._mm256_sllv_epi32(a, cast([left; 8]));
            self.avx2._mm256_srav_epi32(shifted, cast([right; 8]))
        }
        fn prefetch(self, address: *const i8) { self.sse._mm_prefetch::<_MM_HINT_T1>(address) }
    }
}
