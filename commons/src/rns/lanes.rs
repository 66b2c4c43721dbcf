//! Modular arithmetic on a line of eight doubles, or on a vector, at once.
//!
//! In a kernel a residue is any integer of size at most 2^53, which a double holds exactly. Sums are
//! not reduced, so each kernel says how large its values grow.

use super::Modulus;
use crate::inlined;
pub(super) use crate::simd::lines::{LANES, Line, Lines, splat};
use bytemuck::Pod;

/// Primes from here up leave lazy sums little room, and take more reductions.
#[cfg_attr(
    target_family = "wasm",
    expect(dead_code, reason = "the portable kernels take every prime as wide")
)]
pub(super) const WIDE_PRIME: u64 = 1 << 48;

/// Runs `$body` compiled for an instruction set, with `$m` the [`Lanes`] of a modulus.
macro_rules! kernel {
    ($isa:expr, $modulus:expr, |$m:ident| $body:expr) => {
        match ($isa, $modulus) {
            #[cfg(target_arch = "x86_64")]
            ($crate::simd::Isa::Avx512(simd), modulus) if modulus.0 < $crate::rns::lanes::WIDE_PRIME => {
                kernel!(@ simd, false, modulus, $m, $body)
            }
            #[cfg(target_arch = "x86_64")]
            ($crate::simd::Isa::Avx512(simd), modulus) => kernel!(@ simd, true, modulus, $m, $body),
            #[cfg(target_arch = "x86_64")]
            ($crate::simd::Isa::Avx2(simd), modulus) if modulus.0 < $crate::rns::lanes::WIDE_PRIME => {
                kernel!(@ simd, false, modulus, $m, $body)
            }
            #[cfg(target_arch = "x86_64")]
            ($crate::simd::Isa::Avx2(simd), modulus) => kernel!(@ simd, true, modulus, $m, $body),
            #[cfg(target_arch = "aarch64")]
            ($crate::simd::Isa::Neon(simd), modulus) if modulus.0 < $crate::rns::lanes::WIDE_PRIME => {
                kernel!(@ simd, false, modulus, $m, $body)
            }
            #[cfg(target_arch = "aarch64")]
            ($crate::simd::Isa::Neon(simd), modulus) => kernel!(@ simd, true, modulus, $m, $body),
            ($crate::simd::Isa::Portable, modulus) => {
                kernel!(@ $crate::simd::Portable, true, modulus, $m, $body)
            }
        }
    };
    (@ $simd:expr, $wide:literal, $modulus:ident, $m:ident, $body:expr) => {
        $crate::rns::lanes::Lines::enter($simd, #[inline(always)] || {
            let $m = $crate::rns::lanes::Lanes::<_, $wide>::new($simd, $modulus);
            $body
        })
    };
}

/// Marks a closure `#[inline(always)]`, which Rust allows only in some positions.
macro_rules! always {
    ($closure:expr) => {{
        #[inline(always)]
        $closure
    }};
}
pub(super) use {always, kernel};

/// Arithmetic modulo `p`, which is below [`WIDE_PRIME`] unless `WIDE`.
#[derive(Clone, Copy)]
pub(super) struct Lanes<S, const WIDE: bool> {
    pub simd: S,
    p: f64,
    reciprocal: f64,
}

/// The right operand of [`Lanes::mul`].
pub(super) trait Multiplier<V>: Copy {
    fn value(self) -> V;
    /// Returns `a * self / p` after three roundings. `product` is `a * self`, rounded.
    fn estimate(self, simd: impl Lines, a: V, product: V, reciprocal: f64) -> V;
}

impl<V: Pod> Multiplier<V> for V {
    inlined! {
        fn value(self) -> V {
            self
        }

        fn estimate(self, simd: impl Lines, _: V, product: V, reciprocal: f64) -> V {
            simd.mul(product, splat(reciprocal))
        }
    }
}

/// A multiplier of many lines, with its ratio to the prime. The quotient then does not wait for the product, so fewer
/// operations wait in the CPU's queues, whose size is what limits a butterfly.
#[derive(Clone, Copy)]
pub(super) struct Factor<V> {
    value: V,
    ratio: V,
}

impl<V: Pod> Multiplier<V> for Factor<V> {
    inlined! {
        fn value(self) -> V {
            self.value
        }

        fn estimate(self, simd: impl Lines, a: V, _: V, _: f64) -> V {
            simd.mul(a, self.ratio)
        }
    }
}

/// The most products in a [`LongSum`].
pub(super) const LONG_SUM: usize = 8;

/// An exact sum of products, which takes four operations for each where [`Lanes::mul`] takes seven.
///
/// No product passes 2^98, so they add up to at most 2^101. `high` starts at 1.5 * 2^102, and
/// therefore keeps its exponent: the difference of two of its values is exact, and FMA gives what a
/// product loses beside that, at most 2^49. With a first term, `low` is at most 4.5 * 2^50.
#[derive(Clone, Copy)]
pub(super) struct LongSum<V> {
    high: V,
    low: V,
}

const OFFSET: f64 = (3u128 << 101) as f64;

impl<V: Pod> LongSum<V> {
    /// From a number of size at most 2^49.
    #[inline(always)]
    pub(super) fn new(first: V) -> Self {
        Self { high: splat(OFFSET), low: first }
    }
}

impl<S: Lines, const WIDE: bool> Lanes<S, WIDE> {
    inlined! {
        pub(super) fn new(simd: S, modulus: Modulus) -> Self {
            Self { simd, p: modulus.0 as f64, reciprocal: 1.0 / modulus.0 as f64 }
        }

        /// Returns some lines as runs of `RUN` vectors. Four sums at a time keep the CPU busy, and fit in its registers.
        pub(super) fn runs<const RUN: usize>(self, lines: &[Line]) -> &[[S::Vector; RUN]] {
            bytemuck::cast_slice(lines).as_chunks().0
        }

        pub(super) fn runs_mut<const RUN: usize>(self, lines: &mut [Line]) -> &mut [[S::Vector; RUN]] {
            bytemuck::cast_slice_mut(lines).as_chunks_mut().0
        }

        pub(super) fn add<V: Pod>(self, a: V, b: V) -> V {
            self.simd.add(a, b)
        }

        pub(super) fn sub<V: Pod>(self, a: V, b: V) -> V {
            self.simd.sub(a, b)
        }

        pub(super) fn add_sub<V: Pod>(self, a: V, b: V) -> (V, V) {
            (self.add(a, b), self.sub(a, b))
        }

        /// `a - p * round(a / p)`. The quotient suffers two roundings, so the size is at most
        /// `p/2 + |a| / 2^52`. For `|a| < 2^51` that is the centred residue, since both are integers.
        pub(super) fn reduce<V: Pod>(self, a: V) -> V {
            let estimate = self.simd.mul(a, splat(self.reciprocal));
            let quotient = self.simd.round(estimate);
            self.simd.fused_minus_product(a, quotient, splat(self.p))
        }

        pub(super) fn reduce_all(self, lines: &mut [Line]) {
            for line in lines {
                *line = self.reduce(*line);
            }
        }

        /// Reduces if the prime is wide.
        pub(super) fn trim<V: Pod>(self, a: V) -> V {
            if WIDE { self.reduce(a) } else { a }
        }

        /// The product by a centred `b`. FMA splits `ab` exactly into `high + low`, where `low` is at
        /// most `|ab| / 2^53`, so the size is at most `p/2 + 3|ab| / 2^53`, or `p (1/2 + 1.5 |a| / 2^53)`.
        /// That is 0.6 p for an `a` that is centred modulo any prime, and never more than 2 p.
        pub(super) fn mul<V: Pod>(self, a: V, b: impl Multiplier<V>) -> V {
            let high = self.simd.mul(a, b.value());
            let quotient = self.simd.round(b.estimate(self.simd, a, high, self.reciprocal));
            // NEON has no `a * b - c`, so this is `-low`.
            let excess = self.simd.fused_minus_product(high, a, b.value());
            self.sub(self.simd.fused_minus_product(high, quotient, splat(self.p)), excess)
        }

        pub(super) fn factor<V: Pod>(self, value: f64) -> Factor<V> {
            Factor { value: splat(value), ratio: self.simd.mul(splat(value), splat(self.reciprocal)) }
        }

        /// Adds `a * b`.
        pub(super) fn extend<V: Pod>(self, sum: &mut LongSum<V>, a: V, b: V) {
            let high = self.simd.fused_product_plus(a, b, sum.high);
            let excess = self.simd.fused_minus_product(self.sub(high, sum.high), a, b);
            *sum = LongSum { high, low: self.sub(sum.low, excess) };
        }

        /// Its residue, which is within 2 of centred. Reducing `high` leaves at most 2^50.
        pub(super) fn settle<V: Pod>(self, sum: LongSum<V>) -> V {
            self.reduce(self.add(self.reduce(self.sub(sum.high, splat(OFFSET))), sum.low))
        }

        /// How many products of centred numbers a centred sum can take, and stay below 2^51.
        pub(super) fn room(self) -> usize {
            if WIDE { 2 } else { 12 }
        }
    }
}
