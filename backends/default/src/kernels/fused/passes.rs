//! The passes of a negacyclic FFT with no twist pass and no reordering.
//!
//! A real polynomial modulo `X^N + 1` is determined by its remainder modulo `X^(N/2) - i`, whose
//! coefficient `j` is `a[j] + i * a[j + N/2]`. Each pass splits a modulus `Y^4 - w^4` into
//! `Y - w`, `Y + w`, `Y - iw` and `Y + iw`, so the twist is part of the twiddles `w`.
//!
//! The outer pass, and a middle one from `N = 4096`, cut the problem into independent blocks of
//! 256 points. Three inner passes work on whole lines. The third also transposes each group of
//! four lines, so that the last pass, which would mix lanes, works on whole lines too. Inverse
//! passes are unscaled: a round trip multiplies by `N / 2`.

use super::complex::{Complex, Line, load, store};
use super::prefetch::Prefetcher;
use super::twiddles::{BlockTwiddles, Twiddle};
use commons::simd::Simd;

/// Lines in a block.
pub(super) const LINES: usize = 64;
/// Real coefficients in a block.
pub(super) const BLOCK_COEFFICIENTS: usize = 8 * LINES;

/// 256 points.
pub(super) type Block = [Line; LINES];

#[inline(always)]
pub(super) fn splat_twiddle<S: Simd>(simd: S, w: &Twiddle) -> [Complex<S>; 3] {
    [Complex::splat(simd, w[0]), Complex::splat(simd, w[1]), Complex::splat(simd, w[2])]
}

/// Evaluates `x[0] + x[1] Y + x[2] Y^2 + x[3] Y^3` at `w`, `-w`, `iw` and `-iw`.
#[inline(always)]
pub(super) fn forward<S: Simd>(x: [Complex<S>; 4], w: [Complex<S>; 3]) -> [Complex<S>; 4] {
    let (a, b, c, d) = (x[0], x[1] * w[0], x[2] * w[1], x[3] * w[2]);
    let (even_sum, even_diff, odd_sum, odd_diff) = (a + c, a - c, b + d, b - d);
    [even_sum + odd_sum, even_sum - odd_sum, even_diff.add_i(odd_diff), even_diff.sub_i(odd_diff)]
}

/// Four times the inverse of [`forward`].
#[inline(always)]
pub(super) fn inverse<S: Simd>(y: [Complex<S>; 4], w: [Complex<S>; 3]) -> [Complex<S>; 4] {
    let (even_sum, odd_sum) = (y[0] + y[1], y[0] - y[1]);
    let (even_diff, i_odd_diff) = (y[2] + y[3], y[2] - y[3]);
    let (b, c, d) = (odd_sum.sub_i(i_odd_diff), even_sum - even_diff, odd_sum.add_i(i_odd_diff));
    [even_sum + even_diff, b.mul_conjugate(w[0]), c.mul_conjugate(w[1]), d.mul_conjugate(w[2])]
}

/// A butterfly of radix 1, 2 or 4, in place.
#[inline(always)]
pub(super) fn butterfly<S: Simd, const INVERSE: bool>(x: &mut [Complex<S>], w: [Complex<S>; 3]) {
    match *x {
        [a, b] if INVERSE => x.copy_from_slice(&[a + b, (a - b).mul_conjugate(w[0])]),
        [a, b] => x.copy_from_slice(&[a + b * w[0], a - b * w[0]]),
        [a, b, c, d] if INVERSE => x.copy_from_slice(&inverse([a, b, c, d], w)),
        [a, b, c, d] => x.copy_from_slice(&forward([a, b, c, d], w)),
        _ => {}
    }
}

/// The middle pass, over four blocks.
#[inline(always)]
pub(super) fn middle<S: Simd, const INVERSE: bool>(
    simd: S,
    blocks: [&mut Block; 4],
    twiddle: &Twiddle,
) {
    let w = splat_twiddle(simd, twiddle);
    for line in 0..LINES {
        let mut x = [w[0]; 4];
        for i in 0..4 {
            x[i] = Complex::load(simd, &blocks[i][line]);
        }
        butterfly::<S, INVERSE>(&mut x, w);
        for i in 0..4 {
            blocks[i][line] = x[i].to_line();
        }
    }
}

/// The three inner passes over one block, with one prefetch tick at each of their 48 butterflies.
#[inline(always)]
pub(super) fn inner<S: Simd, const INVERSE: bool, const STREAMS: usize>(
    simd: S,
    block: &mut Block,
    twiddles: &BlockTwiddles,
    next: &mut Prefetcher<STREAMS>,
) {
    if INVERSE {
        pass::<S, INVERSE, 1, STREAMS>(simd, block, &twiddles.third, next);
        pass::<S, INVERSE, 4, STREAMS>(simd, block, &twiddles.second, next);
        pass::<S, INVERSE, 16, STREAMS>(simd, block, &twiddles.first, next);
    } else {
        pass::<S, INVERSE, 16, STREAMS>(simd, block, &twiddles.first, next);
        pass::<S, INVERSE, 4, STREAMS>(simd, block, &twiddles.second, next);
        pass::<S, INVERSE, 1, STREAMS>(simd, block, &twiddles.third, next);
    }
}

#[inline(always)]
fn pass<S: Simd, const INVERSE: bool, const STRIDE: usize, const STREAMS: usize>(
    simd: S,
    block: &mut Block,
    twiddles: &[Twiddle],
    next: &mut Prefetcher<STREAMS>,
) {
    for index in 0..LINES / (4 * STRIDE) {
        let group = &mut block[index * 4 * STRIDE..][..4 * STRIDE];
        let w = splat_twiddle(simd, &twiddles[index]);
        for offset in 0..STRIDE {
            next.tick(simd);
            let x = load(simd, &group[offset..], STRIDE);
            let y = match (INVERSE, STRIDE) {
                (false, 1) => Complex::transpose(forward(x, w)),
                (false, _) => forward(x, w),
                (true, 1) => inverse(Complex::transpose(x), w),
                (true, _) => inverse(x, w),
            };
            store(&mut group[offset..], STRIDE, y);
        }
    }
}
