//! The outer FFT passes, fused with the conversions from and to integers.

use super::complex::{Complex, load};
use super::passes::{Block, LINES, butterfly, middle, splat_twiddle};
use super::twiddles::Twiddles;
use commons::simd::Simd;
use commons::word::ROUNDER;

/// Four coefficients that can become a vector.
pub(super) trait Coefficients: Copy {
    fn to_vector<S: Simd>(self, simd: S) -> S::Vector;
}

impl Coefficients for [i32; 4] {
    #[inline(always)]
    fn to_vector<S: Simd>(self, simd: S) -> S::Vector {
        simd.convert(self)
    }
}

impl Coefficients for [f64; 4] {
    #[inline(always)]
    fn to_vector<S: Simd>(self, _: S) -> S::Vector {
        bytemuck::cast(self)
    }
}

/// The blocks of one polynomial: `blocks[0]`, `blocks[stride]`, and so on.
pub(super) struct Strided<'a> {
    pub blocks: &'a mut [Block],
    pub stride: usize,
}

impl Strided<'_> {
    #[inline(always)]
    fn pick<const COUNT: usize>(&mut self, first: usize, step: usize) -> [&mut Block; COUNT] {
        let mut indices = [0; COUNT];
        for (i, index) in indices.iter_mut().enumerate() {
            *index = (first + i * step) * self.stride;
        }
        self.blocks.get_disjoint_mut(indices).expect("the blocks exist and differ")
    }

    #[inline(always)]
    fn middle_passes<S: Simd, const INVERSE: bool>(&mut self, simd: S, twiddles: &Twiddles) {
        for (part, twiddle) in twiddles.middle.iter().enumerate() {
            middle::<S, INVERSE>(simd, self.pick(4 * part, 1), twiddle);
        }
    }
}

/// Cuts a polynomial into blocks.
#[inline(always)]
pub(super) fn forward<S: Simd>(
    simd: S,
    twiddles: &Twiddles,
    poly: &[impl Coefficients],
    mut output: Strided,
) {
    match twiddles.radix {
        1 => forward_radix::<S, 1>(simd, twiddles, poly, &mut output),
        2 => forward_radix::<S, 2>(simd, twiddles, poly, &mut output),
        _ => forward_radix::<S, 4>(simd, twiddles, poly, &mut output),
    }
    output.middle_passes::<S, false>(simd, twiddles);
}

#[inline(always)]
fn forward_radix<S: Simd, const RADIX: usize>(
    simd: S,
    twiddles: &Twiddles,
    poly: &[impl Coefficients],
    output: &mut Strided,
) {
    let (w, step) = (splat_twiddle(simd, &twiddles.outer), twiddles.blocks.len() / RADIX);
    let (re, im) = poly.as_chunks::<LINES>().0.split_at(twiddles.blocks.len());
    for first in 0..step {
        let blocks = output.pick::<RADIX>(first, step);
        let mut parts = [(&re[0], &im[0]); RADIX];
        for (i, part) in parts.iter_mut().enumerate() {
            *part = (&re[first + i * step], &im[first + i * step]);
        }
        for line in 0..LINES {
            let mut x = [w[0]; RADIX];
            for i in 0..RADIX {
                x[i].re = parts[i].0[line].to_vector(simd);
                x[i].im = parts[i].1[line].to_vector(simd);
            }
            butterfly::<S, false>(&mut x, w);
            for i in 0..RADIX {
                blocks[i][line] = x[i].to_line();
            }
        }
    }
}

/// Joins blocks into a polynomial, and adds it to `poly` modulo 1.
#[inline(always)]
pub(super) fn inverse<S: Simd>(simd: S, twiddles: &Twiddles, mut input: Strided, poly: &mut [u32]) {
    input.middle_passes::<S, true>(simd, twiddles);
    match twiddles.radix {
        1 => inverse_radix::<S, 1>(simd, twiddles, &mut input, poly),
        2 => inverse_radix::<S, 2>(simd, twiddles, &mut input, poly),
        _ => inverse_radix::<S, 4>(simd, twiddles, &mut input, poly),
    }
}

#[inline(always)]
fn inverse_radix<S: Simd, const RADIX: usize>(
    simd: S,
    twiddles: &Twiddles,
    input: &mut Strided,
    poly: &mut [u32],
) {
    let (w, step) = (splat_twiddle(simd, &twiddles.outer), twiddles.blocks.len() / RADIX);
    let parts = poly.as_chunks_mut::<8>().0.as_chunks_mut::<{ LINES / 2 }>().0;
    let (re, im) = parts.split_at_mut(twiddles.blocks.len());
    for first in 0..step {
        let blocks = input.pick::<RADIX>(first, step);
        let mut indices = [0; RADIX];
        for (i, index) in indices.iter_mut().enumerate() {
            *index = first + i * step;
        }
        let re = re.get_disjoint_mut(indices).expect("the parts exist and differ");
        let im = im.get_disjoint_mut(indices).expect("the parts exist and differ");
        // Two lines at a time, to fill a vector of eight words.
        for pair in 0..LINES / 2 {
            let (mut x, mut y): ([Complex<S>; RADIX], _) = ([w[0]; RADIX], [w[0]; RADIX]);
            for i in 0..RADIX {
                [x[i], y[i]] = load(simd, &blocks[i][2 * pair..], 1);
            }
            butterfly::<S, true>(&mut x, w);
            butterfly::<S, true>(&mut y, w);
            for i in 0..RADIX {
                accumulate(simd, &mut re[i][pair], [x[i].re, y[i].re]);
                accumulate(simd, &mut im[i][pair], [x[i].im, y[i].im]);
            }
        }
    }
}

/// Adds eight reals below `2^51`, modulo 1 and rounded to 32 bits, to eight torus words.
#[inline(always)]
fn accumulate<S: Simd>(simd: S, words: &mut [u32; 8], mut halves: [S::Vector; 2]) {
    // Adding 1.5 * 2^(52 - b) rounds to b fractional bits and leaves them in the low mantissa.
    const WORD: f64 = 1.5 * (1u64 << 20) as f64;
    for x in &mut halves {
        // x - (round(x) - WORD)
        let rounded = simd.add(*x, simd.splat(ROUNDER));
        *x = simd.sub(*x, simd.sub(rounded, simd.splat(ROUNDER + WORD)));
    }
    *words = simd.add_low_bits(*words, halves);
}
