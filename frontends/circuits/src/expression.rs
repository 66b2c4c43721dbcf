//! Linear expressions over stored ciphertexts. They cost nothing until a lookup or a download
//! needs their value, and their noise bound follows from their terms.

use specification::prelude::{LweCombination, LweTerm};
use std::any::Any;
use std::collections::HashMap;
use std::sync::Arc;

/// A vector of ciphertexts, of the backend's own type.
pub(crate) type Handle = Box<dyn Any + Send + Sync>;

/// No ciphertext counts as quieter than this, which keeps weights below `2^21`. A larger power of
/// two would clear the low bits of the mask, and the keyswitch's rounding of them would be biased.
const LEAST_NOISE: f64 = 1.0 / 65536.0;

struct Stored {
    ciphertexts: Handle,
    noise: f64,
}

#[derive(Clone)]
struct Term {
    stored: Arc<Stored>,
    index: usize,
    weight: i64,
}

/// One encrypted torus element: a constant plus a weighted sum of distinct ciphertexts.
#[derive(Clone)]
pub(crate) struct Expression {
    terms: Vec<Term>,
    constant: u64,
}

impl Expression {
    /// Each of the `count` ciphertexts in a vector, all with the same bound on their noise.
    pub(crate) fn each(ciphertexts: Handle, count: usize, noise: f64) -> Vec<Self> {
        let stored = Arc::new(Stored { ciphertexts, noise: noise.max(LEAST_NOISE) });
        let term = |index| Term { stored: stored.clone(), index, weight: 1 };
        (0..count).map(|index| Self { terms: vec![term(index)], constant: 0 }).collect()
    }

    /// `constant + Σ weight * part`
    pub(crate) fn sum<'a>(parts: impl IntoIterator<Item = (i64, &'a Self)>, constant: u64) -> Self {
        let mut sum = Self { terms: Vec::new(), constant };
        for (factor, part) in parts {
            sum.constant = sum.constant.wrapping_add(part.constant.wrapping_mul(factor as u64));
            for term in &part.terms {
                let weight = term.weight.wrapping_mul(factor);
                let same = |known: &&mut Term| {
                    known.index == term.index && Arc::ptr_eq(&known.stored, &term.stored)
                };
                match sum.terms.iter_mut().find(same) {
                    Some(known) => known.weight = known.weight.wrapping_add(weight),
                    None => sum.terms.push(Term { weight, ..term.clone() }),
                }
            }
        }
        sum
    }

    /// A bound on the noise's standard deviation. Deviations add, not variances: two lookups of
    /// equal inputs give the very same noise, so no two ciphertexts are known to be independent.
    pub(crate) fn noise(&self) -> f64 {
        self.terms.iter().map(|term| term.weight.unsigned_abs() as f64 * term.stored.noise).sum()
    }

    /// The largest noise among some expressions.
    pub(crate) fn max_noise<'a>(expressions: impl IntoIterator<Item = &'a Self>) -> f64 {
        expressions.into_iter().map(Self::noise).fold(0.0, f64::max)
    }

    /// The arguments of the combination engine that computes some expressions.
    pub(crate) fn lower<'a>(
        expressions: impl IntoIterator<Item = &'a Self>,
    ) -> (Vec<&'a Handle>, Vec<LweCombination>) {
        let (mut inputs, mut numbers) = (Vec::new(), HashMap::new());
        let mut lower_term = |term: &'a Term| {
            let vector = *numbers.entry(Arc::as_ptr(&term.stored)).or_insert_with(|| {
                inputs.push(&term.stored.ciphertexts);
                inputs.len() - 1
            });
            LweTerm { vector, index: term.index, weight: term.weight }
        };
        let combinations = expressions.into_iter().map(|expression| LweCombination {
            terms: expression.terms.iter().map(&mut lower_term).collect(),
            constant: expression.constant,
        });
        let combinations = combinations.collect();
        (inputs, combinations)
    }
}
