//! The jobs on the CPU, spread by rows over the current rayon pool.

use super::RnsEngine;
use crate::prelude::DefaultError;
use commons::rlwe::Context;
use commons::rns::jobs::{Decomposition, KeyProduct, Lift, Sum};
use commons::rns::{Automorphism, Buffer, DIGITS_AT_ONCE, KeyDigit, Ring, Row, even_chunks};
use commons::simd::Isa;
use rayon::prelude::*;
use std::sync::Arc;

/// How many parameter sets an engine keeps the tables of.
const REMEMBERED: usize = 4;

/// How many jobs add up their lifts' terms together.
const GROUP: usize = 8;

#[derive(Clone)]
pub(crate) struct Host {
    pub isa: Isa,
    /// Whether its results are wiped on drop.
    secret: bool,
    /// The most recent first.
    contexts: Vec<Arc<Context>>,
}

type Rows = Result<Vec<Row>, DefaultError>;

/// Maps jobs in parallel. With one thread it skips rayon, whose hand-over would move the rows between cores.
pub(super) fn each<J: Sync, T: Send>(
    jobs: &[J],
    run: impl Fn(&J) -> Result<T, DefaultError> + Sync,
) -> Result<Vec<T>, DefaultError> {
    let run = |job: &J| {
        commons::interrupt::check();
        run(job)
    };
    if jobs.len() == 1 || rayon::current_num_threads() == 1 {
        return jobs.iter().map(run).collect();
    }
    jobs.par_iter().with_max_len(1).map(&run).collect()
}

/// Maps pieces of up to [`GROUP`] jobs in parallel, and joins their rows.
fn in_groups<J: Sync>(jobs: &[J], run: impl Fn(&[J]) -> Rows + Sync) -> Rows {
    let threads = rayon::current_num_threads();
    let size = if threads == 1 { GROUP } else { (jobs.len() / (4 * threads)).clamp(1, GROUP) };
    Ok(each(&Vec::from_iter(jobs.chunks(size)), |group| run(group))?.concat())
}

/// Whether a lift has many terms, which outgrow L2, so that by itself it would wait on memory.
fn is_long(job: &Lift<Row>) -> bool {
    job.terms.len() >= 4 && job.terms.len() * job.terms[0].len() >= 1 << 17
}

/// The rows in which the long lifts of some jobs have had their terms added up, in order.
type Combined = std::vec::IntoIter<Buffer>;

impl Host {
    pub(crate) fn new(isa: Isa) -> Self {
        Self { isa, secret: false, contexts: Vec::new() }
    }

    /// One whose results are wiped on drop.
    pub(crate) fn secret(&self) -> Self {
        Self { secret: true, ..Self::new(self.isa) }
    }

    /// A row that `write` fills.
    pub(crate) fn buffer(
        &self,
        ring: &Ring,
        write: impl FnOnce(&mut Buffer),
    ) -> Result<Buffer, DefaultError> {
        let mut buffer = if self.secret { ring.buffer()?.secret() } else { ring.buffer()? };
        write(&mut buffer);
        Ok(buffer)
    }

    /// Adds up the terms of the long lifts.
    fn combine<'a>(
        &self,
        ring: &Ring,
        jobs: impl Iterator<Item = &'a Lift<'a, Row>>,
    ) -> Result<Combined, DefaultError> {
        let jobs = Vec::from_iter(jobs.filter(|job| is_long(job)));
        let mut sums =
            jobs.iter().map(|_| self.buffer(ring, |_| ())).collect::<Result<Vec<_>, _>>()?;
        ring.combine(self.isa, &jobs, &mut sums);
        Ok(sums.into_iter())
    }

    /// Returns what is left to do of a lift, and the row to do it in.
    fn resume<'a>(
        &self,
        ring: &Ring,
        job: &Lift<'a, Row>,
        combined: &mut Combined,
    ) -> Result<(Lift<'a, Row>, Buffer), DefaultError> {
        if is_long(job) {
            return Ok((job.in_place(), combined.next().expect("it was combined")));
        }
        Ok((Lift { weights: job.weights.clone(), ..*job }, self.buffer(ring, |_| ())?))
    }

    /// Each lift, or its image.
    fn transformed(&self, ring: &Ring, jobs: &[&Lift<Row>], map: Option<&Automorphism>) -> Rows {
        in_groups(jobs, |jobs| {
            let mut combined = self.combine(ring, jobs.iter().copied())?;
            let rows = jobs.iter().map(|job| {
                let (job, mut row) = self.resume(ring, job, &mut combined)?;
                ring.lift(self.isa, &job, &mut row);
                let Some(map) = map else { return Ok(row.into()) };
                self.buffer(ring, |image| ring.permute(self.isa, map, &row, image)).map(Row::new)
            });
            rows.collect()
        })
    }

    fn key_product(&self, ring: &Ring, job: &KeyProduct<Row>, combined: &mut Combined) -> Rows {
        let mut outputs = [self.buffer(ring, |_| ())?, self.buffer(ring, |_| ())?];
        if job.digits.is_empty() {
            ring.sums(self.isa, &job.starts, &mut outputs);
        }
        let mut starts = Some(&job.starts);
        for digits in even_chunks(&job.digits, DIGITS_AT_ONCE) {
            let digits = digits.iter().map(|(lift, key)| {
                let (lift, work) = self.resume(ring, lift, combined)?;
                Ok(KeyDigit { lift, work, key: *key })
            });
            let mut digits = digits.collect::<Result<Vec<_>, DefaultError>>()?;
            ring.key_product(self.isa, starts.take(), &mut digits, &mut outputs);
        }
        Ok(outputs.map(Row::new).into())
    }

    /// A row for each job.
    pub(crate) fn rows<J: Sync>(
        &self,
        ring: &Ring,
        jobs: &[J],
        run: impl Fn(&J, &mut Buffer) + Sync,
    ) -> Rows {
        each(jobs, |job| self.buffer(ring, |output| run(job, output)).map(Row::new))
    }
}

impl RnsEngine for Host {
    type Row = Row;
    type Error = DefaultError;
    const IS_HOST: bool = true;

    /// Equal parameters may each have a context of their own, whose tables this saves building.
    fn shared(&mut self, context: &Arc<Context>) -> Arc<Context> {
        let known = self.contexts.iter().position(|known| known == context);
        let context = known.map_or_else(|| context.clone(), |index| self.contexts.remove(index));
        self.contexts.insert(0, context.clone());
        self.contexts.truncate(REMEMBERED);
        context
    }

    fn rows_at_once(&self, _: &Ring) -> usize {
        2 * (rayon::current_num_threads() - 1)
    }

    fn imaginary_units(&mut self, ring: &Ring, limbs: usize) -> Rows {
        (0..limbs).map(|limb| Ok(ring.imaginary_unit(limb)?.into())).collect()
    }

    fn sums(&mut self, ring: &Ring, jobs: &[Sum<Row>]) -> Rows {
        // Neighbours on one limb are the components of a product, which read the same rows.
        let share_rows = |a: &Sum<Row>, b: &Sum<Row>| a.limb == b.limb && a.terms.len() > 1;
        let groups = Vec::from_iter(jobs.chunk_by(share_rows).flat_map(|run| run.chunks(3)));
        if groups.len() == jobs.len() || groups.len() < 2 * (rayon::current_num_threads() - 1) {
            return self.rows(ring, jobs, |job, output| ring.sum(self.isa, job, output));
        }
        let rows = each(&groups, |jobs| {
            let outputs = jobs.iter().map(|_| self.buffer(ring, |_| ()));
            let mut outputs = outputs.collect::<Result<Vec<_>, _>>()?;
            ring.sums(self.isa, jobs, &mut outputs);
            Ok(outputs)
        });
        Ok(rows?.into_iter().flatten().map(Row::new).collect())
    }

    fn decompositions(&mut self, ring: &Ring, jobs: &[Decomposition<Row>]) -> Rows {
        let terms = each(jobs, |job| {
            let mut terms = each(&job.0, |step| {
                self.buffer(ring, |term| ring.inverse(self.isa, step.limb, step.row, term))
            })?;
            // A keyswitch has only a few decompositions, so threads that are left over share each.
            let mut pieces =
                ring.pieces(&mut terms, rayon::current_num_threads().div_ceil(jobs.len()));
            let garner = |piece| ring.garner(self.isa, job, piece);
            match pieces.len() {
                1 => garner(pieces.remove(0)),
                _ => pieces.into_par_iter().for_each(garner),
            }
            Ok(terms)
        });
        Ok(terms?.into_iter().flatten().map(Row::new).collect())
    }

    fn lifts(&mut self, ring: &Ring, jobs: &[&Lift<Row>]) -> Rows {
        self.transformed(ring, jobs, None)
    }

    fn permutations(&mut self, ring: &Ring, map: &Automorphism, rows: &[Row]) -> Rows {
        self.rows(ring, rows, |row, output| ring.permute(self.isa, map, row, output))
    }

    fn permuted_lifts(&mut self, ring: &Ring, map: &Automorphism, jobs: &[&Lift<Row>]) -> Rows {
        self.transformed(ring, jobs, Some(map))
    }

    fn key_products(&mut self, ring: &Ring, jobs: &[KeyProduct<Row>]) -> Rows {
        in_groups(jobs, |jobs| {
            let lifts = jobs.iter().flat_map(|job| &job.digits).map(|(lift, _)| lift);
            let mut combined = self.combine(ring, lifts)?;
            let mut rows = Vec::new();
            for job in jobs {
                rows.extend(self.key_product(ring, job, &mut combined)?);
            }
            Ok(rows)
        })
    }
}
