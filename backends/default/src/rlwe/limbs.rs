//! A share of a ciphertext's primes.

use super::{Batch, Ciphertext, Evaluation, Host, RlweCiphertext, RnsEngine};
use crate::prelude::DefaultError;
use commons::rns::jobs::{Decomposition, Lift, Sum, Term};
use commons::rns::{Automorphism, Ring, Row};
use commons::simd::Isa;
use specification::backend::Failure;
use specification::prelude::RlweError;
use std::iter::zip;
use std::ops::Range;

/// The residues of a batch of ciphertexts modulo some of its primes, which are its *limbs*.
///
/// Sums and products go prime by prime, so the holders of different limbs can compute apart. The limbs must be
/// joined again before a rescaling, a keyswitch or a decryption.
#[derive(Clone, Debug, PartialEq)]
pub struct RlweLimbs {
    /// It has rows only for those limbs.
    pub(crate) batch: Ciphertext<Option<Row>>,
    pub(crate) range: Range<usize>,
}

/// Does the sums of some limbs.
struct Partial(Range<usize>);

type Rows = Result<Vec<Option<Row>>, DefaultError>;

impl RnsEngine for Partial {
    type Row = Option<Row>;
    type Error = DefaultError;

    fn rows_at_once(&self, _: &Ring) -> usize {
        0
    }

    fn sums(&mut self, ring: &Ring, jobs: &[Sum<Self::Row>]) -> Rows {
        fn held(row: &Option<Row>) -> &Row {
            row.as_ref().expect("both operands have the limb")
        }
        let own = jobs.iter().filter(|job| self.0.contains(&job.limb)).map(|job| {
            let terms = job.terms.iter().map(|term| Term {
                factor: term.factor,
                left: held(term.left),
                right: term.right.map(held),
            });
            Sum { constant: job.constant, ..Sum::of(job.limb, terms) }
        });
        let mut rows = Host::new(Isa::detect()).sums(ring, &Vec::from_iter(own))?.into_iter();
        Ok(jobs
            .iter()
            .map(|job| self.0.contains(&job.limb).then(|| rows.next()).flatten())
            .collect())
    }

    fn imaginary_units(&mut self, _: &Ring, _: usize) -> Rows {
        unreachable!("limbs only add and multiply")
    }

    fn decompositions(&mut self, _: &Ring, _: &[Decomposition<Self::Row>]) -> Rows {
        unreachable!("limbs only add and multiply")
    }

    fn lifts(&mut self, _: &Ring, _: &[&Lift<Self::Row>]) -> Rows {
        unreachable!("limbs only add and multiply")
    }

    fn permutations(&mut self, _: &Ring, _: &Automorphism, _: &[Self::Row]) -> Rows {
        unreachable!("limbs only add and multiply")
    }
}

/// Why limbs could not be joined or computed on.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum RlweLimbsError {
    /// The operands do not have the same limbs, or the shares are not all those of one ciphertext in order.
    #[error("the limbs {0:?} do not fit together")]
    Mismatch(Vec<Range<usize>>),
    /// The whole ciphertexts would have been refused too.
    #[error(transparent)]
    Refused(#[from] RlweError),
    /// There is no memory.
    #[error(transparent)]
    Engine(DefaultError),
}

impl RlweLimbs {
    /// Splits a batch into this many shares of its limbs, as equal as they can be. If there are more shares than
    /// primes, some shares are empty.
    pub fn split(whole: &RlweCiphertext, shares: usize) -> Vec<Self> {
        let count = whole.state.limb_count();
        let share = |index: usize| {
            let range = index * count / shares..(index + 1) * count / shares;
            let rows = zip((0..count).cycle(), &whole.rows)
                .map(|(limb, row)| range.contains(&limb).then(|| row.clone()));
            Self { batch: Batch::new(whole.state.clone(), rows.collect()), range }
        };
        (0..shares).map(share).collect()
    }

    /// Joins shares, given in order, into whole ciphertexts. This cannot detect shares from two different batches that
    /// have the same bounds.
    pub fn join(shares: &[Self]) -> Result<RlweCiphertext, RlweLimbsError> {
        let state = &shares.first().ok_or(RlweError::Empty)?.batch.state;
        let follows = |end, term: &Self| {
            (term.range.start == end && term.batch.state == *state).then_some(term.range.end)
        };
        if shares.iter().try_fold(0, follows) != Some(state.limb_count()) {
            return Err(RlweLimbsError::Mismatch(shares.iter().map(Self::range).collect()));
        }
        let row = |at: usize| {
            shares.iter().find_map(|share| share.batch.rows[at].clone()).expect("one has it")
        };
        Ok(Batch::new(state.clone(), (0..shares[0].batch.rows.len()).map(row).collect()))
    }

    /// Returns the indices of this share's primes, counted from the first prime of level 0.
    pub fn range(&self) -> Range<usize> {
        self.range.clone()
    }

    /// Returns these limbs of the sum.
    pub fn add(&self, other: &Self) -> Result<Self, RlweLimbsError> {
        self.with(other, |engine, a, b| Evaluation::on(engine, a).add(a, b, false))
    }

    /// Returns these limbs of the product, which is neither relinearized nor rescaled. BFV's needs all the limbs.
    pub fn multiply(&self, other: &Self) -> Result<Self, RlweLimbsError> {
        let context = &self.batch.state.context;
        context.require(!context.is_scale_invariant(), "multiply limb by limb")?;
        self.with(other, |engine, a, b| Evaluation::sum_of_products(engine, &[(a, b)]))
    }

    fn with(
        &self,
        other: &Self,
        operation: impl FnOnce(
            &mut Partial,
            &Ciphertext<Option<Row>>,
            &Ciphertext<Option<Row>>,
        ) -> Result<Ciphertext<Option<Row>>, Failure<DefaultError>>,
    ) -> Result<Self, RlweLimbsError> {
        if self.range != other.range {
            return Err(RlweLimbsError::Mismatch(vec![self.range(), other.range()]));
        }
        match operation(&mut Partial(self.range()), &self.batch, &other.batch) {
            Ok(batch) => Ok(Self { batch, range: self.range() }),
            Err(Failure::Refused(reason)) => Err(reason.into()),
            Err(Failure::Engine(cause)) => Err(RlweLimbsError::Engine(cause)),
        }
    }
}
