//! The roots of unity for each pass. Angles are in half turns.

use super::complex::Line;
use super::passes::BLOCK_COEFFICIENTS;
use commons::fft::root_of_unity;
use std::array::from_fn;

/// `w`, `w^2` and `w^3` as `[re, im]`.
pub(super) type Twiddle = [[f64; 2]; 3];

/// The twiddles of one block, pass by pass.
#[derive(Clone)]
pub(super) struct BlockTwiddles {
    pub first: [Twiddle; 1],
    pub second: [Twiddle; 4],
    pub third: [Twiddle; 16],
    /// A different twiddle in each lane.
    pub last: [[Line; 3]; 16],
}

/// The twiddles of a whole transform.
#[derive(Clone)]
pub(super) struct Twiddles {
    /// The radix of the outer pass: 1, 2 or 4.
    pub radix: usize,
    pub outer: Twiddle,
    /// One for each four blocks, if the outer pass leaves more than a block in each part.
    pub middle: Vec<Twiddle>,
    pub blocks: Vec<BlockTwiddles>,
}

impl Twiddles {
    /// For a polynomial of 1, 2, 4, 8 or 16 blocks.
    pub(super) fn new(polynomial_size: usize) -> Self {
        let blocks = polynomial_size / BLOCK_COEFFICIENTS;
        let radix = if blocks > 4 { blocks / 4 } else { blocks };
        let (mut angles, mut middle) = (split(&[0.5], radix), Vec::new());
        if blocks > radix {
            middle = angles.iter().map(|angle| powers(angle / 4.0)).collect();
            angles = split(&angles, 4);
        }
        let blocks = angles.into_iter().map(block).collect();
        Self { radix, outer: powers(0.5 / radix as f64), middle, blocks }
    }
}

/// From the angles of moduli to the angles of their factors, in butterfly order.
fn split(angles: &[f64], radix: usize) -> Vec<f64> {
    let offsets = &[0.0, 1.0, 0.5, 1.5][..radix];
    angles.iter().flat_map(|a| offsets.iter().map(move |o| a / radix as f64 + o)).collect()
}

fn powers(angle: f64) -> Twiddle {
    [1.0, 2.0, 3.0].map(|power| root_of_unity(power * angle))
}

fn block(angle: f64) -> BlockTwiddles {
    let second = split(&[angle], 4);
    let third = split(&second, 4);
    let last: Vec<_> = split(&third, 4).iter().map(|a| powers(a / 4.0)).collect();
    let lanes = |group: usize, power: usize, part: usize| -> [f64; 4] {
        from_fn(|lane| last[4 * group + lane][power][part])
    };
    BlockTwiddles {
        first: [powers(angle / 4.0)],
        second: from_fn(|i| powers(second[i] / 4.0)),
        third: from_fn(|i| powers(third[i] / 4.0)),
        last: from_fn(|g| from_fn(|p| Line { re: lanes(g, p, 0), im: lanes(g, p, 1) })),
    }
}
