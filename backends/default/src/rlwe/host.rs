//! The jobs on the CPU, spread by rows over the current rayon pool.

use super::*;
use crate::prelude::DefaultError;
use commons::simd::Isa;
use rayon::prelude::*;

/// How many parameter sets an engine keeps the tables of.
const REMEMBERED: usize = 4;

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
fn each<J: Sync, T: Send>(
    jobs: &[J],
    run: impl Fn(&J) -> Result<T, DefaultError> + Sync,
) -> Result<Vec<T>, DefaultError> {
    if jobs.len() == 1 || rayon::current_num_threads() == 1 {
        return jobs.iter().map(run).collect();
    }
    jobs.par_iter().with_max_len(1).map(&run).collect()
}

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

    /// Each loaded value has a context of its own, whose tables this saves building.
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
        self.rows(ring, jobs, |job, output| ring.sum(self.isa, job, output))
    }

    fn decompositions(&mut self, ring: &Ring, jobs: &[Decomposition<Row>]) -> Rows {
        let terms = each(jobs, |job| {
            let mut terms = each(&job.0, |step| {
                self.buffer(ring, |term| ring.inverse(self.isa, step.limb, step.row, term))
            })?;
            ring.garner(self.isa, job, &mut terms);
            Ok(terms)
        });
        Ok(terms?.into_iter().flatten().map(Row::new).collect())
    }

    fn lifts(&mut self, ring: &Ring, jobs: &[&Lift<Row>]) -> Rows {
        self.rows(ring, jobs, |job, output| ring.lift(self.isa, job, output))
    }

    fn permutations(&mut self, ring: &Ring, map: &Automorphism, rows: &[Row]) -> Rows {
        self.rows(ring, rows, |row, output| ring.permute(self.isa, map, row, output))
    }

    fn permuted_lifts(&mut self, ring: &Ring, map: &Automorphism, jobs: &[&Lift<Row>]) -> Rows {
        each(jobs, |job| {
            let row = self.buffer(ring, |row| ring.lift(self.isa, job, row))?;
            self.buffer(ring, |image| ring.permute(self.isa, map, &row, image)).map(Row::new)
        })
    }

    fn key_products(&mut self, ring: &Ring, jobs: &[KeyProduct<Row>]) -> Rows {
        let pairs = each(jobs, |job| {
            let mut work = self.buffer(ring, |_| ())?;
            let mut outputs = [self.buffer(ring, |_| ())?, self.buffer(ring, |_| ())?];
            ring.key_product(self.isa, job, &mut work, &mut outputs);
            Ok(outputs)
        });
        Ok(pairs?.into_iter().flatten().map(Row::new).collect())
    }
}
