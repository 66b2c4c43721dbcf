//! The only CPU-specific code: operations on vectors, and the choice of instruction set.

pub(crate) mod lines;

use bytemuck::{Pod, cast};

/// An instruction set that this CPU is known to have.
#[derive(Clone, Copy, Debug)]
pub enum Isa {
    /// The target's baseline.
    Portable,
    /// AVX2 and FMA.
    #[cfg(target_arch = "x86_64")]
    Avx2(pulp::x86::V3),
    /// AVX-512, which only the RNS kernels use. The others take it for AVX2.
    #[cfg(target_arch = "x86_64")]
    Avx512(pulp::x86::V4),
}

impl Isa {
    /// All that this CPU has, the fastest last.
    pub fn all() -> impl DoubleEndedIterator<Item = Self> {
        let all = std::iter::once(Self::Portable);
        #[cfg(target_arch = "x86_64")]
        let all = all
            .chain(pulp::x86::V3::try_new().map(Self::Avx2))
            .chain(pulp::x86::V4::try_new().map(Self::Avx512));
        all
    }

    /// The fastest one available.
    pub fn detect() -> Self {
        Self::all().next_back().unwrap_or(Self::Portable)
    }

    /// Its 256-bit part, if it has one.
    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    pub fn avx2(self) -> Option<pulp::x86::V3> {
        match self {
            Self::Portable => None,
            Self::Avx2(token) => Some(token),
            Self::Avx512(token) => Some(*token),
        }
    }
}

/// Compiles `$body` once for each instruction set, and runs the copy for `$isa`.
///
/// Only code inlined into the body is compiled for that set, so everything it calls must be
/// `#[inline(always)]`. A function left out of line stays correct, and is up to 60 times slower.
#[macro_export]
macro_rules! dispatch {
    ($isa:expr, |$simd:pat_param| $body:expr) => {
        match $isa {
            #[cfg(target_arch = "x86_64")]
            isa if let Some(token) = isa.avx2() => $crate::dispatch!(@ token, $simd, $body),
            _ => $crate::dispatch!(@ $crate::simd::Portable, $simd, $body),
        }
    };
    (@ $token:expr, $simd:pat_param, $body:expr) => {{
        let $simd = $token;
        $crate::simd::Simd::enter($token, #[inline(always)] || $body)
    }};
}

/// Defines functions that are always inlined.
#[macro_export]
macro_rules! inlined {
    ($($function:item)*) => { $(#[inline(always)] $function)* };
}

macro_rules! lanes {
    ($i:ident => $lane:expr) => { lanes!($i => $lane; 0 1 2 3) };
    ($i:ident => $lane:expr; $($index:literal)*) => { [$({ let $i: usize = $index; $lane }),*] };
}

/// Eight 32-bit lanes.
pub type Words = [u32; 8];

/// A zero-sized proof that an instruction set is present, with the operations built on it.
pub trait Simd: Copy {
    /// Four `f64` lanes.
    type Vector: Pod;

    /// Runs `kernel` in a function compiled for this instruction set.
    fn enter<T>(self, kernel: impl FnOnce() -> T) -> T;
    /// `a + b`
    fn add(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    /// `a - b`
    fn sub(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    /// `a * b`
    fn mul(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    /// `sum + a * b`, fused or not.
    fn add_product(self, sum: Self::Vector, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    /// `sum - a * b`, fused or not.
    fn sub_product(self, sum: Self::Vector, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    /// `a * b + c`, always rounded once.
    fn fused_product_plus(self, a: Self::Vector, b: Self::Vector, c: Self::Vector) -> Self::Vector;
    /// `a * b - c`, always rounded once.
    fn fused_product_minus(self, a: Self::Vector, b: Self::Vector, c: Self::Vector)
    -> Self::Vector;
    /// `c - a * b`, always rounded once.
    fn fused_minus_product(self, c: Self::Vector, a: Self::Vector, b: Self::Vector)
    -> Self::Vector;
    /// The nearest integers, with ties to even.
    fn round(self, a: Self::Vector) -> Self::Vector;
    /// Transposes a 4 by 4 matrix.
    fn transpose(self, rows: [Self::Vector; 4]) -> [Self::Vector; 4];
    /// The same numbers as reals.
    fn convert(self, integers: [i32; 4]) -> Self::Vector;
    /// Adds the low 32 bits of each lane's bit pattern to `words`, wrapping.
    fn add_low_bits(self, words: [u32; 8], halves: [Self::Vector; 2]) -> [u32; 8];
    /// Asks for a cache line. The address is never dereferenced and may be anything.
    fn prefetch(self, address: *const i8);

    /// `a ^ b` on eight words.
    #[inline(always)]
    fn xor_words(self, a: Words, b: Words) -> Words {
        lanes!(i => a[i] ^ b[i]; 0 1 2 3 4 5 6 7)
    }

    /// `a + b` on eight words, wrapping.
    #[inline(always)]
    fn add_words(self, a: Words, b: Words) -> Words {
        lanes!(i => a[i].wrapping_add(b[i]); 0 1 2 3 4 5 6 7)
    }

    /// `a - b` on eight words, wrapping.
    #[inline(always)]
    fn sub_words(self, a: Words, b: Words) -> Words {
        lanes!(i => a[i].wrapping_sub(b[i]); 0 1 2 3 4 5 6 7)
    }

    /// `a * b` on eight words, wrapping.
    #[inline(always)]
    fn mul_words(self, a: Words, b: Words) -> Words {
        lanes!(i => a[i].wrapping_mul(b[i]); 0 1 2 3 4 5 6 7)
    }

    /// Shifts eight words left, and then right with their signs. Both shifts are below 32.
    #[inline(always)]
    fn bit_field(self, a: Words, [left, right]: [u32; 2]) -> [i32; 8] {
        lanes!(i => (a[i] << left) as i32 >> right; 0 1 2 3 4 5 6 7)
    }

    /// The same value in each lane.
    #[inline(always)]
    fn splat(self, value: f64) -> Self::Vector {
        cast([value; 4])
    }
}

/// Plain arrays, which the compiler maps to the target's baseline vectors.
#[derive(Clone, Copy)]
pub struct Portable;

impl Simd for Portable {
    type Vector = [f64; 4];

    #[inline(never)]
    fn enter<T>(self, kernel: impl FnOnce() -> T) -> T {
        kernel()
    }

    inlined! {
        fn add(self, a: [f64; 4], b: [f64; 4]) -> [f64; 4] { lanes!(i => a[i] + b[i]) }
        fn sub(self, a: [f64; 4], b: [f64; 4]) -> [f64; 4] { lanes!(i => a[i] - b[i]) }
        fn mul(self, a: [f64; 4], b: [f64; 4]) -> [f64; 4] { lanes!(i => a[i] * b[i]) }
        fn add_product(self, sum: [f64; 4], a: [f64; 4], b: [f64; 4]) -> [f64; 4] {
            self.add(sum, self.mul(a, b))
        }
        fn sub_product(self, sum: [f64; 4], a: [f64; 4], b: [f64; 4]) -> [f64; 4] {
            self.sub(sum, self.mul(a, b))
        }
        fn fused_product_plus(self, a: [f64; 4], b: [f64; 4], c: [f64; 4]) -> [f64; 4] {
            lanes!(i => a[i].mul_add(b[i], c[i]))
        }
        fn fused_product_minus(self, a: [f64; 4], b: [f64; 4], c: [f64; 4]) -> [f64; 4] {
            lanes!(i => a[i].mul_add(b[i], -c[i]))
        }
        fn fused_minus_product(self, c: [f64; 4], a: [f64; 4], b: [f64; 4]) -> [f64; 4] {
            lanes!(i => (-a[i]).mul_add(b[i], c[i]))
        }
        fn round(self, a: [f64; 4]) -> [f64; 4] { lanes!(i => a[i].round_ties_even()) }
        fn transpose(self, rows: [[f64; 4]; 4]) -> [[f64; 4]; 4] {
            lanes!(i => lanes!(j => rows[j][i]))
        }
        fn convert(self, integers: [i32; 4]) -> [f64; 4] { lanes!(i => f64::from(integers[i])) }
        fn add_low_bits(self, words: [u32; 8], halves: [[f64; 4]; 2]) -> [u32; 8] {
            let low = lanes!(i => halves[i / 4][i % 4].to_bits() as u32; 0 1 2 3 4 5 6 7);
            self.add_words(words, low)
        }
        fn prefetch(self, _: *const i8) {}
    }
}

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use super::Words;
    use bytemuck::cast;
    use std::arch::x86_64::{__m256d, _MM_FROUND_NO_EXC, _MM_HINT_T1};

    impl super::Simd for pulp::x86::V3 {
        type Vector = __m256d;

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
            fn fused_product_minus(self, a: __m256d, b: __m256d, c: __m256d) -> __m256d {
                self.fma._mm256_fmsub_pd(a, b, c)
            }
            fn fused_minus_product(self, c: __m256d, a: __m256d, b: __m256d) -> __m256d {
                self.fma._mm256_fnmadd_pd(a, b, c)
            }
            fn round(self, a: __m256d) -> __m256d {
                self.avx._mm256_round_pd::<_MM_FROUND_NO_EXC>(a)
            }
            fn transpose(self, [a, b, c, d]: [__m256d; 4]) -> [__m256d; 4] {
                let avx = self.avx;
                let (ab_even, ab_odd) = (avx._mm256_unpacklo_pd(a, b), avx._mm256_unpackhi_pd(a, b));
                let (cd_even, cd_odd) = (avx._mm256_unpacklo_pd(c, d), avx._mm256_unpackhi_pd(c, d));
                [
                    avx._mm256_permute2f128_pd::<0x20>(ab_even, cd_even),
                    avx._mm256_permute2f128_pd::<0x20>(ab_odd, cd_odd),
                    avx._mm256_permute2f128_pd::<0x31>(ab_even, cd_even),
                    avx._mm256_permute2f128_pd::<0x31>(ab_odd, cd_odd),
                ]
            }
            fn convert(self, integers: [i32; 4]) -> __m256d {
                self.avx._mm256_cvtepi32_pd(cast(integers))
            }
            fn add_low_bits(self, words: [u32; 8], [a, b]: [__m256d; 2]) -> [u32; 8] {
                // The shuffle gives a0 a1 b0 b1 a2 a3 b2 b3; swapping the middle pairs sorts it.
                let mixed = self.avx._mm256_shuffle_ps::<0b10_00_10_00>(cast(a), cast(b));
                let sorted = self.avx2._mm256_permute4x64_epi64::<0b11_01_10_00>(cast(mixed));
                cast(self.avx2._mm256_add_epi32(cast(words), sorted))
            }
            fn xor_words(self, a: Words, b: Words) -> Words {
                cast(self.avx2._mm256_xor_si256(cast(a), cast(b)))
            }
            fn add_words(self, a: Words, b: Words) -> Words {
                cast(self.avx2._mm256_add_epi32(cast(a), cast(b)))
            }
            fn sub_words(self, a: Words, b: Words) -> Words {
                cast(self.avx2._mm256_sub_epi32(cast(a), cast(b)))
            }
            fn mul_words(self, a: Words, b: Words) -> Words {
                cast(self.avx2._mm256_mullo_epi32(cast(a), cast(b)))
            }
            fn bit_field(self, a: Words, [left, right]: [u32; 2]) -> [i32; 8] {
                let shifted = self.avx2._mm256_sllv_epi32(cast(a), cast([left; 8]));
                cast(self.avx2._mm256_srav_epi32(shifted, cast([right; 8])))
            }
            fn prefetch(self, address: *const i8) { self.sse._mm_prefetch::<_MM_HINT_T1>(address) }
        }
    }
}
