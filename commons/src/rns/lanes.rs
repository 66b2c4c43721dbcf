//! Modular arithmetic on eight doubles at once.
//!
//! In a kernel a residue is any integer of size at most 2^53, which a double holds exactly. Sums are
//! not reduced, so each kernel says how large its values grow.

use super::Modulus;
use crate::inlined;
pub(super) use crate::simd::lines::{LANES, Line, Lines, splat};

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

/// The most products in a [`LongSum`].
pub(super) const LONG_SUM: usize = 8;

/// An exact sum of products, which takes four operations for each where [`Lanes::mul`] takes seven.
///
/// No factor passes 2^49, so the products add up to at most 2^101. `high` starts at 1.5 * 2^102, and
/// therefore keeps its exponent: the difference of two of its values is exact, and FMA gives what a
/// product loses beside that, at most 2^49. With a first term, `low` is at most 4.5 * 2^50.
#[derive(Clone, Copy)]
pub(super) struct LongSum {
    high: Line,
    low: Line,
}

impl LongSum {
    const OFFSET: f64 = (3u128 << 101) as f64;

    /// From a number of size at most 2^49.
    #[inline(always)]
    pub(super) fn new(first: Line) -> Self {
        Self { high: splat(Self::OFFSET), low: first }
    }
}

impl<S: Lines, const WIDE: bool> Lanes<S, WIDE> {
    inlined! {
        pub(super) fn new(simd: S, modulus: Modulus) -> Self {
            Self { simd, p: modulus.0 as f64, reciprocal: 1.0 / modulus.0 as f64 }
        }

        pub(super) fn add(self, a: Line, b: Line) -> Line {
            self.simd.add(a, b)
        }

        pub(super) fn sub(self, a: Line, b: Line) -> Line {
            self.simd.sub(a, b)
        }

        pub(super) fn add_sub(self, a: Line, b: Line) -> (Line, Line) {
            (self.add(a, b), self.sub(a, b))
        }

        /// `a - p * round(a / p)`. The quotient suffers two roundings, so the size is at most
        /// `p/2 + |a| / 2^52`. For `|a| < 2^51` that is the centred residue, since both are integers.
        pub(super) fn reduce(self, a: Line) -> Line {
            let estimate = self.simd.mul(a, splat(self.reciprocal));
            let quotient = self.simd.round(estimate);
            self.simd.fused_minus_product(a, quotient, splat(self.p))
        }

        /// Reduces if the prime is wide.
        pub(super) fn trim(self, a: Line) -> Line {
            if WIDE { self.reduce(a) } else { a }
        }

        /// The product by a centred `b`. FMA splits `ab` exactly into `high + low`, where `low` is at
        /// most `|ab| / 2^53`, so the size is at most `p/2 + 3|ab| / 2^53`, or `p (1/2 + 1.5 |a| / 2^53)`.
        /// That is 0.6 p for an `a` that is centred modulo any prime, and never more than 2 p.
        pub(super) fn mul(self, a: Line, b: Line) -> Line {
            let high = self.simd.mul(a, b);
            // NEON has no `a * b - c`, so this is `-low`.
            let excess = self.simd.fused_minus_product(high, a, b);
            self.sub(self.reduce(high), excess)
        }

        /// Adds `a * b`.
        pub(super) fn extend(self, sum: &mut LongSum, a: Line, b: Line) {
            let high = self.simd.fused_product_plus(a, b, sum.high);
            let excess = self.simd.fused_minus_product(self.sub(high, sum.high), a, b);
            *sum = LongSum { high, low: self.sub(sum.low, excess) };
        }

        /// Its residue, which is within 2 of centred. Reducing `high` leaves at most 2^50.
        pub(super) fn settle(self, sum: LongSum) -> Line {
            self.reduce(self.add(self.reduce(self.sub(sum.high, splat(LongSum::OFFSET))), sum.low))
        }

        /// How many products of centred numbers a centred sum can take, and stay below 2^51.
        pub(super) fn room(self) -> usize {
            if WIDE { 2 } else { 12 }
        }
    }
}
