//! Every evaluation engine, as jobs on rows. Each finds and checks its result's state before it
//! starts any job.

mod division;
mod linear;
mod product;
mod raising;
mod switching;

use super::entities::View;
use super::{Batch, Ciphertext, Plaintext, Recorder};
use commons::rlwe::{Context, Scalar, State};
use commons::rns::jobs::{Decomposition, KeyProduct, Lift, Sum, Term};
use commons::rns::{Automorphism, Ring};
use specification::backend::Failure;
use std::iter::zip;
use std::ops::Range;
use std::sync::Arc;

type Rows<E> = Result<Vec<<E as RnsEngine>::Row>, <E as RnsEngine>::Error>;
type RowRecorder<E> = dyn Recorder<
        Ciphertext<<E as RnsEngine>::Row>,
        Plaintext<<E as RnsEngine>::Row>,
        <E as RnsEngine>::Error,
    >;
type Outcome<E, T = Ciphertext<<E as RnsEngine>::Row>> =
    Result<T, Failure<<E as RnsEngine>::Error>>;

/// What a backend supplies: the [jobs](commons::rns::jobs), in batches. Each gives its rows in order.
pub trait RnsEngine: Sized {
    /// A finished row. Cloning it is cheap.
    type Row: Clone + Send + Sync;
    /// Its failure.
    type Error;

    /// Whether its rows are in the host's memory.
    const IS_HOST: bool = false;

    /// Returns the engine as one that captures graphs, if it is one.
    fn recorder(&mut self) -> Option<&mut RowRecorder<Self>> {
        None
    }

    /// An equal context, whose tables it may have built already.
    fn shared(&mut self, context: &Arc<Context>) -> Arc<Context> {
        context.clone()
    }

    /// How many rows keep it busy. Batches run in pieces of about this many, to bound their temporaries.
    fn rows_at_once(&self, ring: &Ring) -> usize;
    /// The compact row of `i` for each of the first few limbs.
    fn imaginary_units(&mut self, ring: &Ring, limbs: usize) -> Rows<Self>;
    /// A row for each sum.
    fn sums(&mut self, ring: &Ring, jobs: &[Sum<Self::Row>]) -> Rows<Self>;
    /// A row for each step.
    fn decompositions(&mut self, ring: &Ring, jobs: &[Decomposition<Self::Row>]) -> Rows<Self>;
    /// A row for each lift.
    fn lifts(&mut self, ring: &Ring, jobs: &[&Lift<Self::Row>]) -> Rows<Self>;
    /// The image of each row.
    fn permutations(&mut self, ring: &Ring, map: &Automorphism, rows: &[Self::Row]) -> Rows<Self>;

    /// The image of each lift.
    fn permuted_lifts(
        &mut self,
        ring: &Ring,
        map: &Automorphism,
        jobs: &[&Lift<Self::Row>],
    ) -> Rows<Self> {
        let rows = self.lifts(ring, jobs)?;
        self.permutations(ring, map, &rows)
    }

    /// Two rows for each product.
    fn key_products(&mut self, ring: &Ring, jobs: &[KeyProduct<Self::Row>]) -> Rows<Self> {
        let digits = lift_digits(self, ring, jobs)?;
        multiply_digits(self, ring, jobs, &digits)
    }
}

fn lift_digits<E: RnsEngine>(engine: &mut E, ring: &Ring, jobs: &[KeyProduct<E::Row>]) -> Rows<E> {
    engine
        .lifts(ring, &Vec::from_iter(jobs.iter().flat_map(|job| &job.digits).map(|(lift, _)| lift)))
}

fn multiply_digits<E: RnsEngine>(
    engine: &mut E,
    ring: &Ring,
    jobs: &[KeyProduct<E::Row>],
    mut digits: &[E::Row],
) -> Rows<E> {
    let mut sums = Vec::new();
    for job in jobs {
        let own = digits.split_off(..job.digits.len()).expect("each digit was lifted");
        for (part, start) in job.starts.iter().enumerate() {
            let products =
                zip(own, &job.digits).map(|(digit, (_, key))| Term::product(digit, key[part]));
            sums.push(Sum::of(
                start.limb,
                start.terms.iter().map(|term| Term { ..*term }).chain(products),
            ));
        }
    }
    engine.sums(ring, &sums)
}

/// What a ciphertext can be added to or multiplied by.
pub trait Operand<R> {
    /// Its rows, or else its value.
    fn parts(&self) -> Result<View<'_, R>, Scalar>;
}

impl<K, R> Operand<R> for Batch<K, R> {
    fn parts(&self) -> Result<View<'_, R>, Scalar> {
        Ok(self.view())
    }
}

impl<R> Operand<R> for f64 {
    fn parts(&self) -> Result<View<'_, R>, Scalar> {
        Err(Scalar::Real(*self))
    }
}

impl<R> Operand<R> for i64 {
    fn parts(&self) -> Result<View<'_, R>, Scalar> {
        Err(Scalar::Integer(*self))
    }
}

/// One operation of an engine, on one parameter set.
pub struct Evaluation<'a, E> {
    engine: &'a mut E,
    context: Arc<Context>,
}

impl<'a, E: RnsEngine> Evaluation<'a, E> {
    /// With the parameters of a ciphertext.
    pub fn on(engine: &'a mut E, input: &Ciphertext<E::Row>) -> Self {
        Self { context: engine.shared(&input.state.context), engine }
    }

    fn sums(&mut self, jobs: &[Sum<E::Row>]) -> Outcome<E, Vec<E::Row>> {
        self.engine.sums(&self.context.ring, jobs).map_err(Failure::Engine)
    }

    /// The items of a batch, in pieces that keep the engine busy.
    fn pieces(&self, state: &State) -> impl Iterator<Item = Range<usize>> + use<E> {
        let count = state.count;
        let step = (self.engine.rows_at_once(&self.context.ring) / state.limb_count()).max(1);
        (0..count).step_by(step).map(move |first| first..count.min(first + step))
    }

    /// Checks a result's state, and then computes its rows piece by piece.
    fn build(
        mut self,
        state: State,
        mut rows: impl FnMut(&mut Self, Range<usize>) -> Outcome<E, Vec<E::Row>>,
    ) -> Outcome<E> {
        let state = state.checked()?;
        let mut all = Vec::new();
        for items in self.pieces(&state) {
            all.extend(rows(&mut self, items)?);
        }
        Ok(Batch::new(State { context: self.context, ..state }, all))
    }
}

/// The first `limbs` rows of each polynomial of some items.
fn polynomials<'a, R>(view: &View<'a, R>, items: Range<usize>, limbs: usize) -> Vec<&'a [R]> {
    let all =
        items.flat_map(|item| (0..view.state.components).map(move |component| (item, component)));
    all.map(|(item, component)| &view.polynomial(item, component)[..limbs]).collect()
}
