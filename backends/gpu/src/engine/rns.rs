//! The RNS jobs, from which every evaluation engine of CKKS, BGV and BFV follows. Each becomes one or two steps.

use super::GpuEngine;
use crate::Outcome;
use crate::prelude::{GpuRlweCiphertext, GpuRlwePlaintext};
use crate::rns::{GpuRow, Job, OUTER_JOBS, RnsKernel, Step, Term};
use backend_default::rlwe::{Recorder, RnsEngine};
use commons::rns::jobs::{self, Decomposition, KeyProduct, Lift, Sum};
use commons::rns::{Automorphism, Modulus, Ring, twiddles};
use gpu_sys::{DeviceBuffer, Error};
use rustc_hash::FxHashMap;
use std::collections::hash_map::Entry;
use std::iter::zip;
use std::sync::Arc;

type Rows = Outcome<Vec<GpuRow>>;
/// The twiddles of some limbs.
type Tables = FxHashMap<usize, GpuRow>;

/// The values that keep a multiprocessor busy.
const VALUES_AT_ONCE: usize = 1 << 14;
/// A shorter row counts as this long, which bounds the jobs in a program.
const LEAST_ROW: usize = 2048;

backend_default::rlwe_engines!(GpuEngine, GpuEngine, GpuRow, |engine| engine);

impl GpuEngine {
    /// Returns a prime's twiddles and then their inverses, which are built at first use and stay on the card.
    fn table(&mut self, ring: &Ring, limb: usize) -> Outcome<crate::rns::Rows> {
        let bytes = 2 * ring.size() * size_of::<f64>();
        self.kernels.twiddles.get((ring.modulus(limb), ring.size()), bytes, |&(modulus, size)| {
            let [forward, mut inverse] = twiddles(modulus, size);
            // Node 1 has i and its inverse -i, and there is no node 0. So this makes the compact row of i.
            inverse[0] = forward[1];
            self.staging.buffer(&[forward, inverse].concat())
        })
    }

    fn tables(&mut self, ring: &Ring, limbs: impl Iterator<Item = usize>) -> Outcome<Tables> {
        let mut tables = Tables::default();
        for limb in limbs {
            if let Entry::Vacant(entry) = tables.entry(limb) {
                entry.insert(GpuRow::new(self.table(ring, limb)?, 0, 2 * ring.size()));
            }
        }
        Ok(tables)
    }

    /// Returns rows for the next step to write.
    fn new_rows(&mut self, count: usize, len: usize) -> Rows {
        Ok(match &mut self.capture {
            _ if count == 0 => Vec::new(),
            Some(capture) => capture.trace.temporaries(count, len),
            None => {
                let buffer = DeviceBuffer::for_stream(&self.stream, count.saturating_mul(len))?;
                GpuRow::all_of(&Arc::new(buffer), len)
            }
        })
    }

    /// Launches a step, or records it if a graph is being captured.
    fn submit<'a>(
        &mut self,
        kernel: RnsKernel,
        size: usize,
        jobs: impl IntoIterator<Item = Job<&'a GpuRow>>,
    ) -> Outcome {
        let step = Step { kernel, size, jobs: Vec::from_iter(jobs) };
        assert!(
            step.jobs.iter().all(|job| has_size(job, size)),
            "only a term's last row may be compact"
        );
        match &mut self.capture {
            _ if step.jobs.is_empty() => Ok(()),
            Some(capture) => capture.trace.record(&step),
            None => self.kernels.run_step(&self.stream, &mut self.staging, &step),
        }
    }

    /// Returns a copy of each row, in one buffer, with the value at `psi^e` moved to `psi^(e power)`.
    pub(super) fn copies(&mut self, rows: &[GpuRow], len: usize, power: usize) -> Rows {
        let outputs = self.new_rows(rows.len(), len)?;
        let jobs = zip(&outputs, rows).map(|(output, row)| Job { power, ..Job::copy(output, row) });
        self.submit(RnsKernel::Sum, len, jobs).map(|()| outputs)
    }

    /// Returns each lift after the first half of its NTT.
    fn start_lifts(&mut self, ring: &Ring, tables: &Tables, lifts: &[&Lift<GpuRow>]) -> Rows {
        let halves = self.new_rows(lifts.len(), ring.size())?;
        // Lifts of the same terms to several limbs share a task, which loads the terms once.
        let mut groups = Vec::<Vec<_>>::new();
        let mut numbers = FxHashMap::default();
        for (output, lift) in zip(&halves, lifts) {
            let number = *numbers.entry(std::ptr::from_ref(lift.terms)).or_insert_with(|| {
                groups.push(Vec::new());
                groups.len() - 1
            });
            let group = &mut groups[number];
            assert_eq!(lift.terms.len(), lift.weights.len() + 1);
            let weights = [1.0].iter().chain(&lift.weights);
            let terms = zip(weights, lift.terms).map(|(&weight, row)| Term::scaled(weight, row));
            group.push(Job {
                output: Some(output),
                terms: terms.collect(),
                continues: group.len() % OUTER_JOBS > 0,
                ..transform(ring, tables, lift.limb)
            });
        }
        let jobs = groups.into_iter().flatten();
        self.submit(RnsKernel::ForwardOuter, ring.size(), jobs).map(|()| halves)
    }

    fn scattered_lifts(&mut self, ring: &Ring, lifts: &[&Lift<GpuRow>], power: usize) -> Rows {
        let tables = self.tables(ring, lifts.iter().map(|lift| lift.limb))?;
        let halves = self.start_lifts(ring, &tables, lifts)?;
        let outputs = self.new_rows(lifts.len(), ring.size())?;
        let jobs = zip(&outputs, &halves).zip(lifts).map(|((output, half), lift)| Job {
            output: Some(output),
            row: Some(half),
            factor: lift.factor,
            terms: Vec::from_iter(lift.addend.map(|(row, weight)| Term::scaled(weight, row))),
            power,
            ..transform(ring, &tables, lift.limb)
        });
        self.submit(RnsKernel::ForwardInner, ring.size(), jobs).map(|()| outputs)
    }
}

/// Returns whether every row of a job is as long as the kernel takes it to be.
fn has_size(job: &Job<&GpuRow>, size: usize) -> bool {
    let lefts = job.terms.iter().filter_map(|term| term.left);
    job.output.into_iter().chain(job.row).chain(lefts).all(|row| row.len == size)
        && job.terms.iter().all(|term| term.right.len << term.shrink == size)
        && job.twiddles.is_none_or(|table| table.len == 2 * size)
}

/// Returns an empty job of a kernel that transforms.
fn transform<'a>(ring: &Ring, tables: &'a Tables, limb: usize) -> Job<&'a GpuRow> {
    Job { modulus: Some(ring.modulus(limb)), twiddles: Some(&tables[&limb]), ..Job::default() }
}

fn sum<'a>(ring: &Ring, output: &'a GpuRow, sum: &Sum<'a, GpuRow>) -> Job<&'a GpuRow> {
    let term = |term: &jobs::Term<'a, GpuRow>| {
        let right = term.right.unwrap_or(term.left);
        let shrink = ring.size().ilog2() - right.len.ilog2();
        Term { weight: term.factor, left: term.right.and(Some(term.left)), right, shrink }
    };
    Job {
        output: Some(output),
        modulus: Some(ring.modulus(sum.limb)),
        constant: sum.constant,
        terms: sum.terms.iter().map(term).collect(),
        ..Job::default()
    }
}

/// The kernels scatter, so they take the inverse of an automorphism's power.
fn scattering_power(ring: &Ring, map: &Automorphism) -> usize {
    Modulus(2 * ring.size() as u64).div(1, map.power as u64) as usize
}

impl RnsEngine for GpuEngine {
    type Row = GpuRow;
    type Error = Error;

    fn recorder(
        &mut self,
    ) -> Option<&mut (dyn Recorder<GpuRlweCiphertext, GpuRlwePlaintext, Error> + 'static)> {
        Some(self)
    }

    fn rows_at_once(&self, ring: &Ring) -> usize {
        VALUES_AT_ONCE * self.properties().multiprocessors / ring.size().max(LEAST_ROW)
    }

    fn imaginary_units(&mut self, ring: &Ring, limbs: usize) -> Rows {
        (0..limbs).map(|limb| Ok(GpuRow::new(self.table(ring, limb)?, ring.size(), 2))).collect()
    }

    fn sums(&mut self, ring: &Ring, sums: &[Sum<GpuRow>]) -> Rows {
        let outputs = self.new_rows(sums.len(), ring.size())?;
        let jobs = zip(&outputs, sums).map(|(output, job)| sum(ring, output, job));
        self.submit(RnsKernel::Sum, ring.size(), jobs).map(|()| outputs)
    }

    /// One block takes all a digit's limbs through the second half, and then adds to each the earlier terms.
    fn decompositions(&mut self, ring: &Ring, decompositions: &[Decomposition<GpuRow>]) -> Rows {
        let steps = Vec::from_iter(decompositions.iter().flat_map(|job| job.0.iter().enumerate()));
        let tables = self.tables(ring, steps.iter().map(|(_, step)| step.limb))?;
        let halves = self.new_rows(steps.len(), ring.size())?;
        let jobs = zip(&halves, &steps).map(|(output, (_, step))| Job {
            output: Some(output),
            terms: vec![Term::scaled(1.0, step.row)],
            ..transform(ring, &tables, step.limb)
        });
        self.submit(RnsKernel::InverseInner, ring.size(), jobs)?;

        let outputs = self.new_rows(steps.len(), ring.size())?;
        let jobs = steps.iter().enumerate().map(|(index, &(earlier, step))| {
            let terms = zip(&step.weights, &outputs[index - earlier..index]);
            Job {
                output: Some(&outputs[index]),
                row: Some(&halves[index]),
                factor: step.weights[earlier],
                terms: terms.map(|(&weight, row)| Term::scaled(weight, row)).collect(),
                continues: earlier > 0,
                ..transform(ring, &tables, step.limb)
            }
        });
        self.submit(RnsKernel::InverseOuter, ring.size(), jobs).map(|()| outputs)
    }

    fn lifts(&mut self, ring: &Ring, lifts: &[&Lift<GpuRow>]) -> Rows {
        self.scattered_lifts(ring, lifts, 1)
    }

    fn permutations(&mut self, ring: &Ring, map: &Automorphism, rows: &[GpuRow]) -> Rows {
        self.copies(rows, ring.size(), scattering_power(ring, map))
    }

    fn permuted_lifts(&mut self, ring: &Ring, map: &Automorphism, lifts: &[&Lift<GpuRow>]) -> Rows {
        self.scattered_lifts(ring, lifts, scattering_power(ring, map))
    }

    /// One block finishes each digit's transform in shared memory, and keeps both products in registers.
    fn key_products(&mut self, ring: &Ring, products: &[KeyProduct<GpuRow>]) -> Rows {
        let lifts =
            Vec::from_iter(products.iter().flat_map(|job| &job.digits).map(|(lift, _)| lift));
        let tables = self.tables(ring, lifts.iter().map(|lift| lift.limb))?;
        let halves = self.start_lifts(ring, &tables, &lifts)?;
        let outputs = self.new_rows(2 * products.len(), ring.size())?;

        let mut halves = halves.iter();
        let mut jobs = Vec::with_capacity(outputs.len() + lifts.len());
        for (KeyProduct { starts, digits }, outputs) in zip(products, outputs.chunks(2)) {
            jobs.push(sum(ring, &outputs[0], &starts[0]));
            jobs.push(Job { continues: true, ..sum(ring, &outputs[1], &starts[1]) });
            jobs.extend(digits.iter().map(|(lift, key)| Job {
                row: halves.next(),
                terms: key.map(|row| Term::scaled(1.0, row)).into(),
                continues: true,
                ..transform(ring, &tables, lift.limb)
            }));
        }
        self.submit(RnsKernel::KeyProduct, ring.size(), jobs).map(|()| outputs)
    }
}
