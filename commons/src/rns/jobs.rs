//! The work that a backend does on rows of type `R`. Every constant is a centred residue.
//!
//! Moving a polynomial from primes `q0, q1, ...` to another prime goes through mixed radix:
//! `x = y0 + y1 q0 + y2 q0 q1 + ...`, with each term `yk` centred modulo `qk`. That sum is exactly the
//! centred representative of `x`, so no conversion is approximate. A [`Decomposition`] finds the
//! terms, and a [`Lift`] adds them up modulo the other prime. The fourth job is an
//! [`Automorphism`](super::Automorphism).

use super::Ring;

/// `factor * left * right`, value by value. Only `right` may be compact, or `left` if it is alone.
pub struct Term<'a, R> {
    /// The constant.
    pub factor: f64,
    /// The first row.
    pub left: &'a R,
    /// The second row, if there is one.
    pub right: Option<&'a R>,
}

/// One row: a constant plus some terms.
pub struct Sum<'a, R> {
    /// Its limb.
    pub limb: usize,
    /// The terms.
    pub terms: Vec<Term<'a, R>>,
    /// What is added to every value.
    pub constant: f64,
}

/// One term of a [`Decomposition`]: the sum of the earlier terms and of the unscaled inverse NTT of
/// `row`, each times its weight.
pub struct Step<'a, R> {
    /// The limb of the row and of the term.
    pub limb: usize,
    /// The values.
    pub row: &'a R,
    /// One for each earlier term, and the row's last.
    pub weights: Vec<f64>,
}

/// Gives the mixed-radix terms of a polynomial, as rows of coefficients, by Garner's algorithm.
pub struct Decomposition<'a, R>(pub Vec<Step<'a, R>>);

/// One row: `factor * NTT(terms[0] + weights[0] * terms[1] + ...)`, plus a multiple of another.
pub struct Lift<'a, R> {
    /// Its limb.
    pub limb: usize,
    /// Coefficients of size at most 2^49.
    pub terms: &'a [R],
    /// One for each term but the first.
    pub weights: Vec<f64>,
    /// The factor.
    pub factor: f64,
    /// The other row, and its factor.
    pub addend: Option<(&'a R, f64)>,
}

/// Two rows: `starts[k]`, plus each digit times its row `k` of a key. A backend may fuse the
/// [`Lift`]s, which have no factor or addend, and may give residues that are 2 past centred.
pub struct KeyProduct<'a, R> {
    /// Both are for the same limb.
    pub starts: [Sum<'a, R>; 2],
    /// Each digit, and its rows of the key.
    pub digits: Vec<(Lift<'a, R>, [&'a R; 2])>,
}

impl<'a, R> Term<'a, R> {
    /// `factor * row`
    pub fn scaled(factor: f64, row: &'a R) -> Self {
        Self { factor, left: row, right: None }
    }

    /// `left * right`
    pub fn product(left: &'a R, right: &'a R) -> Self {
        Self { factor: 1.0, left, right: Some(right) }
    }
}

impl<'a, R> Sum<'a, R> {
    /// With no constant.
    pub fn of(limb: usize, terms: impl IntoIterator<Item = Term<'a, R>>) -> Self {
        Self { limb, terms: terms.into_iter().collect(), constant: 0.0 }
    }
}

impl<'a, R> Decomposition<'a, R> {
    /// Of the polynomial whose row for each of `limbs` is `row(limb)` times the residue with it.
    pub fn new(ring: &Ring, limbs: &[usize], row: impl Fn(usize) -> (&'a R, u64)) -> Self {
        let step = |(index, &limb): (usize, &usize)| {
            let p = ring.modulus(limb);
            let (row, factor) = row(limb);
            let mut radices = radices(ring, &limbs[..index], limb);
            let scale = p.mul(radices.pop().expect("there is always a 1"), ring.size() as u64);
            let inverse = p.div(1, scale);
            let earlier = p.neg(p.mul(inverse, ring.size() as u64));
            let weights = radices.into_iter().map(|radix| p.mul(radix, earlier));
            let weights = weights.chain([p.mul(factor, inverse)]).map(|weight| p.centre(weight));
            Step { limb, row, weights: weights.collect() }
        };
        Self(limbs.iter().enumerate().map(step).collect())
    }
}

/// `1, q0, q0 q1, ...` up to the product of all `limbs`, modulo the prime of `target`.
fn radices(ring: &Ring, limbs: &[usize], target: usize) -> Vec<u64> {
    let mut radices = vec![1];
    for &limb in limbs {
        radices.push(ring.modulus(target).mul(radices[radices.len() - 1], ring.modulus(limb).0));
    }
    radices
}

impl<'a, R> Lift<'a, R> {
    /// The polynomial that has these terms over `limbs`, as a row of `limb`.
    pub fn new(ring: &Ring, limbs: &[usize], terms: &'a [R], limb: usize) -> Self {
        let radices = radices(ring, &limbs[..limbs.len() - 1], limb);
        let weights = radices[1..].iter().map(|&radix| ring.modulus(limb).centre(radix)).collect();
        Self { limb, terms, weights, factor: 1.0, addend: None }
    }

    /// The same lift, of the coefficients that [`Ring::combine`] has left in the row that it is to be computed in.
    #[must_use]
    pub fn in_place(&self) -> Self {
        Self { terms: &[], weights: Vec::new(), ..*self }
    }

    /// The polynomial whose terms have weights `1, 2^bits, 2^(2 bits), ...`, as a row of `limb`.
    pub fn of_chunks(ring: &Ring, bits: u32, terms: &'a [R], limb: usize) -> Self {
        let p = ring.modulus(limb);
        let weights = (1..terms.len() as u64).map(|k| p.centre(p.pow(1 << bits, k))).collect();
        Self { limb, terms, weights, factor: 1.0, addend: None }
    }
}
