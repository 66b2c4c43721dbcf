//! The only CPU-specific code: operations on vectors, and the choice of instruction set.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
pub(crate) mod lines;
#[cfg(target_arch = "aarch64")]
mod neon;
mod portable;

use crate::word::ROUNDER;
use bytemuck::Pod;
pub use portable::Portable;

/// An instruction set that this CPU is known to have.
#[derive(Clone, Copy, Debug)]
pub enum Isa {
    /// The target's baseline.
    Portable,
    /// AVX2 and FMA.
    #[cfg(target_arch = "x86_64")]
    Avx2(pulp::x86::V3),
    /// AVX-512. Only [`with_simd`](crate::with_simd) and the RNS kernels use more of it than AVX2.
    #[cfg(target_arch = "x86_64")]
    Avx512(pulp::x86::V4),
    /// Arm's NEON.
    #[cfg(target_arch = "aarch64")]
    Neon(pulp::aarch64::Neon),
}

impl Isa {
    /// All that this CPU has, the fastest last.
    pub fn all() -> impl DoubleEndedIterator<Item = Self> {
        let all = std::iter::once(Self::Portable);
        #[cfg(target_arch = "x86_64")]
        let all = all
            .chain(pulp::x86::V3::try_new().map(Self::Avx2))
            .chain(pulp::x86::V4::try_new().map(Self::Avx512));
        #[cfg(target_arch = "aarch64")]
        let all = all.chain(pulp::aarch64::Neon::try_new().map(Self::Neon));
        all
    }

    /// The fastest one available.
    pub fn detect() -> Self {
        Self::all().next_back().unwrap_or(Self::Portable)
    }

    /// The [`Simd::LANES`] of its widest vectors.
    pub fn lanes(self) -> usize {
        fn of<S: Simd>(_: S) -> usize {
            S::LANES
        }
        crate::with_simd!(self, |simd| of(simd))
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

/// Evaluates `$body` with the [`Simd`] of `$isa`. The body enters its own kernels.
#[macro_export]
macro_rules! with_simd {
    ($isa:expr, |$simd:ident| $body:expr) => {
        match $isa {
            #[cfg(target_arch = "x86_64")]
            $crate::simd::Isa::Avx512($simd) => $body,
            #[cfg(target_arch = "x86_64")]
            $crate::simd::Isa::Avx2($simd) => $body,
            #[cfg(target_arch = "aarch64")]
            $crate::simd::Isa::Neon($simd) => $body,
            $crate::simd::Isa::Portable => {
                let $simd = $crate::simd::Portable;
                $body
            }
        }
    };
}

/// Compiles `$body` for the baseline and for AVX2 or NEON, and runs the copy for `$isa`.
///
/// Only code inlined into the body is compiled for that set, so everything it calls must be
/// `#[inline(always)]`. A function left out of line stays correct, and is up to 60 times slower.
#[macro_export]
macro_rules! dispatch {
    ($isa:expr, |$simd:pat_param| $body:expr) => {
        match $isa {
            #[cfg(target_arch = "x86_64")]
            isa if let Some(token) = isa.avx2() => $crate::dispatch!(@ token, $simd, $body),
            #[cfg(target_arch = "aarch64")]
            $crate::simd::Isa::Neon(token) => $crate::dispatch!(@ token, $simd, $body),
            _ => $crate::dispatch!(@ $crate::simd::Portable, $simd, $body),
        }
    };
    (@ $token:expr, $simd:pat_param, $body:expr) => {{
        let $simd = $token;
        $crate::enter!($token, $body)
    }};
}

/// Compiles `$body` for the instruction set of a [`Simd`], as [`dispatch`](crate::dispatch) does.
#[macro_export]
macro_rules! enter {
    ($simd:expr, $body:expr) => {
        $crate::simd::Simd::enter(
            $simd,
            #[inline(always)]
            || $body,
        )
    };
}

/// Defines functions that are always inlined.
#[macro_export]
macro_rules! inlined {
    ($($function:item)*) => { $(#[inline(always)] $function)* };
}

/// A zero-sized proof that an instruction set is present, with the operations built on it.
pub trait Simd: Copy {
    /// The doubles in a vector: 4 or 8.
    const LANES: usize;
    /// That many `f64`.
    type Vector: Pod;
    /// That many `i32`.
    type Integers: Pod;
    /// Twice as many `u32`.
    type Words: Pod;

    /// Runs `kernel` in a function compiled for this instruction set.
    fn enter<T>(self, kernel: impl FnOnce() -> T) -> T;
    /// Asks for a cache line. The address is never dereferenced and may be anything.
    fn prefetch(self, address: *const i8);

    /// Returns a vector with one value in every lane.
    fn splat(self, value: f64) -> Self::Vector;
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
    /// `c - a * b`, always rounded once.
    fn fused_minus_product(self, c: Self::Vector, a: Self::Vector, b: Self::Vector)
    -> Self::Vector;
    /// The nearest integers, with ties to even.
    fn round(self, a: Self::Vector) -> Self::Vector;
    /// Transposes the 4 by 4 matrix in each four lanes.
    fn transpose(self, rows: [Self::Vector; 4]) -> [Self::Vector; 4];
    /// Of the runs of four lanes in `a` and then `b`, those at even places, and those at odd ones.
    #[inline(always)]
    fn interleave(self, a: Self::Vector, b: Self::Vector) -> [Self::Vector; 2] {
        [a, b]
    }
    /// The values at some positions of a run, which are taken modulo 32.
    #[inline(always)]
    fn gather(self, run: &[f64; 32], positions: [u32; 8]) -> [f64; 8] {
        let mut values = [0.0; 8];
        for (value, position) in values.iter_mut().zip(positions) {
            *value = run[position as usize % 32];
        }
        values
    }

    /// Converts each lane to a real.
    fn convert(self, integers: Self::Integers) -> Self::Vector;
    /// Reals below `2^51`, modulo 1 and rounded to 32 bits, as torus words.
    fn fractions(self, reals: [Self::Vector; 2]) -> Self::Words;
    /// Two words in turn.
    fn splat_words(self, pair: [u32; 2]) -> Self::Words;
    /// `a ^ b`
    fn xor_words(self, a: Self::Words, b: Self::Words) -> Self::Words;
    /// `a + b`, wrapping.
    fn add_words(self, a: Self::Words, b: Self::Words) -> Self::Words;
    /// `a - b`, wrapping.
    fn sub_words(self, a: Self::Words, b: Self::Words) -> Self::Words;
    /// `a * b`, wrapping.
    fn mul_words(self, a: Self::Words, b: Self::Words) -> Self::Words;
    /// Shifts words left, and then right with their signs. Both shifts are below 32.
    fn bit_field(self, a: Self::Words, shifts: [u32; 2]) -> Self::Words;
}

/// Adding this to a real below `2^19` rounds it to 32 fractional bits, and leaves those in the low mantissa.
const WORD_ROUNDER: f64 = 1.5 * (1u64 << 20) as f64;

/// `x - round(x) + WORD_ROUNDER`, for reals below `2^51`.
#[inline(always)]
fn low_fraction<S: Simd>(simd: S, x: S::Vector) -> S::Vector {
    let rounded = simd.add(x, simd.splat(ROUNDER));
    simd.sub(x, simd.sub(rounded, simd.splat(ROUNDER + WORD_ROUNDER)))
}
