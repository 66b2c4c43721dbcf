//! Modular arithmetic on eight doubles at once.
//!
//! In a kernel a residue is any integer of size at most 2^53, which a double holds exactly. Sums are
//! not reduced, so each kernel says how large its values grow.

use super::Modulus;
use crate::inlined;
use crate::simd::Simd;
use bytemuck::{Pod, Zeroable, cast};

pub(super) const LANES: usize = 8;

/// Primes from here up leave lazy sums little room, and take more reductions.
pub(super) const WIDE_PRIME: u64 = 1 << 48;

/// One cache line. It is two AVX2 registers, whose independent chains hide each other's latency.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub(super) struct Line(pub [f64; LANES]);

#[inline(always)]
pub(super) fn splat(value: f64) -> Line {
    Line([value; LANES])
}

/// Runs `$body` compiled for an instruction set, with `$m` the [`Lanes`] of a modulus.
macro_rules! kernel {
    ($isa:expr, $modulus:expr, |$m:ident| $body:expr) => {
        match ($isa, $modulus) {
            #[cfg(target_arch = "x86_64")]
            ($crate::simd::Isa::Avx2(simd), modulus) if modulus.0 < $crate::rns::lanes::WIDE_PRIME => {
                kernel!(@ simd, false, modulus, $m, $body)
            }
            #[cfg(target_arch = "x86_64")]
            ($crate::simd::Isa::Avx2(simd), modulus) => kernel!(@ simd, true, modulus, $m, $body),
            ($crate::simd::Isa::Portable, modulus) => {
                kernel!(@ $crate::simd::Portable, true, modulus, $m, $body)
            }
        }
    };
    (@ $simd:expr, $wide:literal, $modulus:ident, $m:ident, $body:expr) => {
        $crate::simd::Simd::enter($simd, #[inline(always)] || {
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

/// Applies an operation of [`Simd`] to both halves of its lines.
macro_rules! halves {
    ($simd:expr, $operation:ident($($line:expr),+)) => {{
        let low = $simd.$operation($(cast::<Line, [S::Vector; 2]>($line)[0]),+);
        cast::<_, Line>([low, $simd.$operation($(cast::<Line, [S::Vector; 2]>($line)[1]),+)])
    }};
}

impl<S: Simd, const WIDE: bool> Lanes<S, WIDE> {
    inlined! {
        pub(super) fn new(simd: S, modulus: Modulus) -> Self {
            Self { simd, p: modulus.0 as f64, reciprocal: 1.0 / modulus.0 as f64 }
        }

        pub(super) fn add(self, a: Line, b: Line) -> Line {
            halves!(self.simd, add(a, b))
        }

        pub(super) fn sub(self, a: Line, b: Line) -> Line {
            halves!(self.simd, sub(a, b))
        }

        pub(super) fn add_sub(self, a: Line, b: Line) -> (Line, Line) {
            (self.add(a, b), self.sub(a, b))
        }

        /// `a - p * round(a / p)`. The quotient suffers two roundings, so the size is at most
        /// `p/2 + |a| / 2^52`. For `|a| < 2^51` that is the centred residue, since both are integers.
        pub(super) fn reduce(self, a: Line) -> Line {
            let estimate = halves!(self.simd, mul(a, splat(self.reciprocal)));
            let quotient = halves!(self.simd, round(estimate));
            halves!(self.simd, fused_minus_product(a, quotient, splat(self.p)))
        }

        /// Reduces if the prime is wide.
        pub(super) fn trim(self, a: Line) -> Line {
            if WIDE { self.reduce(a) } else { a }
        }

        /// The product by a centred `b`. FMA splits `ab` exactly into `high + low`, where `low` is at
        /// most `|ab| / 2^53`, so the size is at most `p/2 + 3|ab| / 2^53`, or `p (1/2 + 1.5 |a| / 2^53)`.
        /// That is 0.6 p for an `a` that is centred modulo any prime, and never more than 2 p.
        pub(super) fn mul(self, a: Line, b: Line) -> Line {
            let high = halves!(self.simd, mul(a, b));
            let low = halves!(self.simd, fused_product_minus(a, b, high));
            self.add(self.reduce(high), low)
        }

        /// How many products of centred numbers a centred sum can take, and stay below 2^51.
        pub(super) fn room(self) -> usize {
            if WIDE { 2 } else { 12 }
        }

        /// Transposes the 4 by 4 matrix in the low halves, and the one in the high halves.
        pub(super) fn transpose(self, rows: [Line; 4]) -> [Line; 4] {
            let [a, e, b, f, c, g, d, h]: [S::Vector; 8] = cast(rows);
            let ([a, b, c, d], [e, f, g, h]) =
                (self.simd.transpose([a, b, c, d]), self.simd.transpose([e, f, g, h]));
            cast([a, e, b, f, c, g, d, h])
        }
    }
}
