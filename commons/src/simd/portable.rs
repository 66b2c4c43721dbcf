//! Vectors for any CPU.

use super::{Simd, low_fraction};
use crate::inlined;

macro_rules! lanes {
    ($i:ident => $lane:expr) => { lanes!($i => $lane; 0 1 2 3) };
    ($i:ident => $lane:expr; $($index:literal)*) => { [$({ let $i: usize = $index; $lane }),*] };
}

macro_rules! words {
    ($i:ident => $lane:expr) => { lanes!($i => $lane; 0 1 2 3 4 5 6 7) };
}

/// Plain arrays, which the compiler maps to the target's baseline vectors.
#[derive(Clone, Copy)]
pub struct Portable;

impl Simd for Portable {
    const LANES: usize = 4;
    type Vector = [f64; 4];
    type Integers = [i32; 4];
    type Words = [u32; 8];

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
        fn fused_minus_product(self, c: [f64; 4], a: [f64; 4], b: [f64; 4]) -> [f64; 4] {
            lanes!(i => (-a[i]).mul_add(b[i], c[i]))
        }
        fn round(self, a: [f64; 4]) -> [f64; 4] { lanes!(i => a[i].round_ties_even()) }
        fn transpose(self, rows: [[f64; 4]; 4]) -> [[f64; 4]; 4] {
            lanes!(i => lanes!(j => rows[j][i]))
        }
        fn convert(self, integers: [i32; 4]) -> [f64; 4] { lanes!(i => f64::from(integers[i])) }
        fn fractions(self, [a, b]: [[f64; 4]; 2]) -> [u32; 8] {
            let halves = [low_fraction(self, a), low_fraction(self, b)];
            words!(i => halves[i / 4][i % 4].to_bits() as u32)
        }
        fn splat(self, value: f64) -> [f64; 4] { [value; 4] }
        fn splat_words(self, pair: [u32; 2]) -> [u32; 8] { words!(i => pair[i % 2]) }
        fn xor_words(self, a: [u32; 8], b: [u32; 8]) -> [u32; 8] { words!(i => a[i] ^ b[i]) }
        fn add_words(self, a: [u32; 8], b: [u32; 8]) -> [u32; 8] { words!(i => a[i].wrapping_add(b[i])) }
        fn sub_words(self, a: [u32; 8], b: [u32; 8]) -> [u32; 8] { words!(i => a[i].wrapping_sub(b[i])) }
        fn mul_words(self, a: [u32; 8], b: [u32; 8]) -> [u32; 8] { words!(i => a[i].wrapping_mul(b[i])) }
        fn bit_field(self, a: [u32; 8], [left, right]: [u32; 2]) -> [u32; 8] {
            words!(i => ((a[i] << left) as i32 >> right) as u32)
        }
        fn prefetch(self, _: *const i8) {}
    }
}
