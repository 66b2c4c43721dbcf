//! Arm's vectors of 128 bits, in pairs. Its 32 registers then hold as many [`Simd`] vectors as AVX2's 16 do.

use super::{Simd, WORD_ROUNDER};
use crate::inlined;
use bytemuck::cast;
use std::arch::aarch64::{float64x2_t, int32x4_t, uint32x4_t};

type Vector = [float64x2_t; 2];
type Words = [uint32x4_t; 2];

macro_rules! intrinsics {
    ($type:ty: $($name:ident($($operand:ident),+) = $intrinsic:ident($($argument:ident),+);)*) => {$(
        #[inline(always)]
        fn $name(self, $($operand: $type),+) -> $type {
            [self.neon.$intrinsic($($argument[0]),+), self.neon.$intrinsic($($argument[1]),+)]
        }
    )*};
}

impl Simd for pulp::aarch64::Neon {
    const LANES: usize = 4;
    type Vector = Vector;
    type Integers = int32x4_t;
    type Words = Words;

    intrinsics! { Vector:
        add(a, b) = vaddq_f64(a, b);
        sub(a, b) = vsubq_f64(a, b);
        mul(a, b) = vmulq_f64(a, b);
        add_product(sum, a, b) = vfmaq_f64(sum, a, b);
        sub_product(sum, a, b) = vfmsq_f64(sum, a, b);
        fused_product_plus(a, b, c) = vfmaq_f64(c, a, b);
        fused_minus_product(c, a, b) = vfmsq_f64(c, a, b);
        round(a) = vrndnq_f64(a);
    }

    intrinsics! { Words:
        xor_words(a, b) = veorq_u32(a, b);
        add_words(a, b) = vaddq_u32(a, b);
        sub_words(a, b) = vsubq_u32(a, b);
        mul_words(a, b) = vmulq_u32(a, b);
    }

    /// NEON is in the target's baseline. A kernel stays out of line so that it has all the registers.
    #[inline(never)]
    fn enter<T>(self, kernel: impl FnOnce() -> T) -> T {
        kernel()
    }

    #[inline(always)]
    #[allow(unsafe_code, reason = "stable Rust has no intrinsic for Arm's prefetch")]
    #[allow(clippy::not_unsafe_ptr_arg_deref, reason = "a prefetch reads nothing")]
    fn prefetch(self, address: *const i8) {
        // SAFETY: a prefetch is a hint, which faults on no address and changes no register or memory.
        unsafe {
            std::arch::asm!(
                "prfm pldl2keep, [{}]",
                in(reg) address.addr(),
                options(nomem, nostack, preserves_flags),
            );
        }
    }

    inlined! {
        fn splat(self, value: f64) -> Vector { cast([value; 4]) }
        fn splat_words(self, pair: [u32; 2]) -> Words { cast([pair; 4]) }
        fn transpose(self, [a, b, c, d]: [Vector; 4]) -> [Vector; 4] {
            let neon = self.neon;
            [
                [neon.vzip1q_f64(a[0], b[0]), neon.vzip1q_f64(c[0], d[0])],
                [neon.vzip2q_f64(a[0], b[0]), neon.vzip2q_f64(c[0], d[0])],
                [neon.vzip1q_f64(a[1], b[1]), neon.vzip1q_f64(c[1], d[1])],
                [neon.vzip2q_f64(a[1], b[1]), neon.vzip2q_f64(c[1], d[1])],
            ]
        }
        fn convert(self, integers: int32x4_t) -> Vector {
            let neon = self.neon;
            let low = neon.vmovl_s32(neon.vget_low_s32(integers));
            [neon.vcvtq_f64_s64(low), neon.vcvtq_f64_s64(neon.vmovl_high_s32(integers))]
        }
        fn fractions(self, [a, b]: [Vector; 2]) -> Words {
            let rounder = self.splat(WORD_ROUNDER);
            let a: Words = cast(self.sub(a, self.sub(self.round(a), rounder)));
            let b: Words = cast(self.sub(b, self.sub(self.round(b), rounder)));
            [self.neon.vuzp1q_u32(a[0], a[1]), self.neon.vuzp1q_u32(b[0], b[1])]
        }
        fn bit_field(self, a: Words, [left, right]: [u32; 2]) -> Words {
            let neon = self.neon;
            // A shift by a negative count goes right.
            let [left, right] = [cast([left; 4]), cast([right.wrapping_neg(); 4])];
            let low = neon.vshlq_s32(neon.vshlq_s32(cast(a[0]), left), right);
            cast([low, neon.vshlq_s32(neon.vshlq_s32(cast(a[1]), left), right)])
        }
    }
}
