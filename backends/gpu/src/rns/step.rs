//! The jobs of one launch of a kernel of CKKS, BGV and BFV, over any way `R` to name a row. `program.cuh` reads them.

use crate::Outcome;
use commons::rns::Modulus;

/// How many jobs a block of the NTT's outer half does at once.
pub(crate) const OUTER_JOBS: usize = 4;
/// The words of `RowJob`.
const JOB_WORDS: usize = 9;

/// What is done with a [`Job`]. Below, `sum` is its constant plus its terms.
///
/// A task of `Sum`, `ForwardInner` or `KeyProduct` may end in *followers*, which can read its earlier outputs. A follower is a
/// job of `InverseInner` if it has twiddles, and otherwise one of `Sum`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum RnsKernel {
    /// `sum`
    Sum,
    /// The first half of the NTT of the terms, each a plain multiple of a whole row. A task's jobs all have the same rows.
    ForwardOuter,
    /// `factor` times the second half of the NTT of `row`, plus `sum`.
    ForwardInner,
    /// The first half of the inverse NTT of `sum`.
    InverseInner,
    /// `factor` times the second half of the inverse NTT of `row`, plus a multiple of each earlier output of its task.
    InverseOuter,
    /// A task's first two jobs are sums. Each digit after them has no output: the second half of the NTT of its `row` is multiplied
    /// by its two terms' rows, and added to those sums.
    KeyProduct,
}

impl RnsKernel {
    /// Returns whether it is of the NTT's outer half, whose terms have a fixed form.
    pub(crate) fn is_outer(self) -> bool {
        matches!(self, Self::ForwardOuter | Self::InverseOuter)
    }
}

/// `weight * left * right`, value by value.
pub(crate) struct Term<R> {
    pub weight: f64,
    pub left: Option<R>,
    pub right: R,
    /// `right` has one residue for each `2^shrink`.
    pub shrink: u32,
}

/// The work for one row.
pub(crate) struct Job<R> {
    pub output: Option<R>,
    /// Without one, nothing is reduced.
    pub modulus: Option<Modulus>,
    pub twiddles: Option<R>,
    pub row: Option<R>,
    pub factor: f64,
    pub constant: f64,
    pub terms: Vec<Term<R>>,
    /// The value at `psi^e` is stored at `psi^(e power)`.
    pub power: usize,
    /// Whether it is in one task with the job before it. A block does a task's jobs in order.
    pub continues: bool,
}

/// One launch.
pub(crate) struct Step<R> {
    pub kernel: RnsKernel,
    /// The length of every row that is not compact.
    pub size: usize,
    pub jobs: Vec<Job<R>>,
}

impl<R> Default for Job<R> {
    fn default() -> Self {
        Self {
            output: None,
            modulus: None,
            twiddles: None,
            row: None,
            factor: 1.0,
            constant: 0.0,
            terms: Vec::new(),
            power: 1,
            continues: false,
        }
    }
}

impl<R> Term<R> {
    /// `weight * row`, for a row that is not compact.
    pub(crate) fn scaled(weight: f64, row: R) -> Self {
        Self { weight, left: None, right: row, shrink: 0 }
    }
}

impl<R: Copy> Job<R> {
    pub(crate) fn copy(output: R, input: R) -> Self {
        Self { output: Some(output), terms: vec![Term::scaled(1.0, input)], ..Self::default() }
    }

    /// Returns the rows that it reads, besides its twiddles.
    pub(super) fn reads(&self) -> impl Iterator<Item = R> {
        let terms = self.terms.iter().flat_map(|term| term.left.into_iter().chain([term.right]));
        self.row.into_iter().chain(terms)
    }

    /// Returns the same job on other names of its rows.
    pub(super) fn rename<S>(&self, mut rename: impl FnMut(R) -> Outcome<S>) -> Outcome<Job<S>> {
        let mut terms = Vec::with_capacity(self.terms.len());
        for &Term { weight, left, right, shrink } in &self.terms {
            let left = left.map(&mut rename).transpose()?;
            terms.push(Term { weight, left, right: rename(right)?, shrink });
        }
        Ok(Job {
            output: self.output.map(&mut rename).transpose()?,
            modulus: self.modulus,
            twiddles: self.twiddles.map(&mut rename).transpose()?,
            row: self.row.map(&mut rename).transpose()?,
            factor: self.factor,
            constant: self.constant,
            terms,
            power: self.power,
            continues: self.continues,
        })
    }
}

impl<R: Copy> Step<R> {
    pub(crate) fn tasks(&self) -> impl Iterator<Item = &[Job<R>]> {
        self.jobs.chunk_by(|_, next| next.continues)
    }

    pub(crate) fn task_count(&self) -> usize {
        self.tasks().count()
    }

    /// Returns the number of values that it can work on at once.
    pub(super) fn width(&self) -> usize {
        self.task_count() * self.size
    }

    pub(super) fn reads(&self) -> impl Iterator<Item = R> {
        self.jobs.iter().flat_map(Job::reads)
    }

    pub(crate) fn outputs(&self) -> impl Iterator<Item = R> {
        self.jobs.iter().filter_map(|job| job.output)
    }

    /// Appends the program that the kernel reads, given the address of each row.
    pub(crate) fn encode(
        &self,
        words: &mut Vec<u64>,
        mut address: impl FnMut(R) -> Outcome<u64>,
    ) -> Outcome {
        let starts = (0..self.jobs.len()).filter(|&index| !self.jobs[index].continues);
        words.extend(starts.chain([self.jobs.len()]).map(|index| index as u64));

        let mut address = |row: Option<R>| row.map_or(Ok(0), &mut address);
        let mut first_term = 0;
        for job in &self.jobs {
            let prime = job.modulus.map(|modulus| modulus.0 as f64);
            let fields: [u64; JOB_WORDS] = [
                address(job.output)?,
                address(job.row)?,
                address(job.twiddles)?,
                prime.unwrap_or(0.0).to_bits(),
                prime.map_or(0.0, f64::recip).to_bits(),
                job.constant.to_bits(),
                job.factor.to_bits(),
                first_term | (job.terms.len() as u64) << 32,
                job.power as u64,
            ];
            words.extend(fields);
            first_term += job.terms.len() as u64;
        }
        assert!(u32::try_from(first_term).is_ok(), "a term's index has 32 bits");
        for term in self.jobs.iter().flat_map(|job| &job.terms) {
            let left = address(term.left)?;
            words.extend([
                term.weight.to_bits(),
                left,
                address(Some(term.right))?,
                term.shrink.into(),
            ]);
        }
        Ok(())
    }
}
