//! CKKS, BGV and BFV: the RNS jobs, from which every evaluation engine follows, and the conversions.

use super::GpuEngine;
use crate::Outcome;
use crate::kernels::{GpuRow, Program, Routine, TILE};
use crate::prelude::{GpuRlweCiphertext, GpuRlweEvaluationKey, GpuRlwePlaintext};
use backend_default::rlwe::{Replay, RlweCiphertext, RlweEvaluationKey, RlwePlaintext, RnsEngine};
use commons::rns::jobs::{Decomposition, Lift, Sum};
use commons::rns::{Automorphism, Modulus, Ring, Row, twiddles};
use gpu_sys::{DeviceBuffer, Error};
use specification::backend::{
    Checked, RlweCiphertextConversionImpl, RlweEvaluationKeyConversionImpl,
    RlwePlaintextConversionImpl,
};
use specification::prelude::AbstractEngine;
use std::sync::{Arc, PoisonError};

/// How many primes' tables a GPU keeps. Past this it starts again.
const TABLE_LIMIT: usize = 512;

type Rows = Outcome<Vec<GpuRow>>;

backend_default::rlwe_engines!(GpuEngine, GpuEngine, GpuRow, |engine| engine);

impl GpuEngine {
    /// A prime's twiddles, which are built at first use and shared with this engine's forks.
    fn twiddles(&mut self, ring: &Ring, limb: usize) -> Outcome<GpuRow> {
        let kernels = self.kernels.clone();
        let key = (ring.modulus(limb), ring.size());
        let tables = || kernels.twiddles.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(table) = tables().get(&key) {
            return Ok(table.clone());
        }
        let table =
            GpuRow::all_of(self.buffer(&twiddles(key.0, key.1).concat())?, 2 * key.1).remove(0);
        let mut tables = tables();
        if tables.len() >= TABLE_LIMIT {
            tables.clear();
        }
        Ok(tables.entry(key).or_insert(table).clone())
    }

    /// Runs `count` jobs, which `write` puts in a program.
    fn run(
        &mut self,
        routine: Routine,
        [count, size]: [usize; 2],
        write: impl FnOnce(&mut Self, &mut Program) -> Outcome,
    ) -> Rows {
        if count == 0 {
            return Ok(Vec::new());
        }
        let mut program = Program::new(
            &self.kernels,
            count,
            size,
            self.capture.as_mut().map(|capture| &mut capture.recording),
        )?;
        write(self, &mut program)?;
        let words = self.buffer(&program.words())?;
        self.kernels.run(
            &self.stream,
            routine,
            program,
            words,
            self.capture.as_mut().map(|capture| &mut capture.recording),
        )
    }

    pub(super) fn fill_rows(
        &mut self,
        buffer: &mut DeviceBuffer<f64>,
        rows: &[Row],
        len: usize,
    ) -> Outcome {
        self.staging
            .expand(&self.stream, buffer, len, |index, row| row.copy_from_slice(&rows[index]))
    }

    fn upload_rows(&mut self, rows: &[Row], len: usize) -> Rows {
        let mut buffer = DeviceBuffer::new(&self.kernels.device, rows.len() * len)?;
        self.fill_rows(&mut buffer, rows, len).map(|()| GpuRow::all_of(buffer, len))
    }

    /// A buffer with just these rows, in order.
    fn gathered(
        &mut self,
        rows: &[GpuRow],
        ring: &Ring,
        len: usize,
    ) -> Outcome<Arc<DeviceBuffer<f64>>> {
        let in_place = |(index, row): (usize, &GpuRow)| {
            Arc::ptr_eq(&row.buffer, &rows[0].buffer) && row.offset == index * len
        };
        if rows[0].buffer.len() == rows.len() * len && rows.iter().enumerate().all(in_place) {
            return Ok(rows[0].buffer.clone());
        }
        Ok(self.permutations(ring, &Automorphism::new(1, len), rows)?.remove(0).buffer)
    }

    pub(super) fn host_rows(
        &mut self,
        buffer: &DeviceBuffer<f64>,
        ring: &Ring,
        len: usize,
    ) -> Outcome<Vec<Row>> {
        let no_room = |_| Error::HostMemory { bytes: buffer.len() * size_of::<f64>() };
        let mut residues = commons::memory::zeroed(&[buffer.len()]).map_err(no_room)?;
        self.staging.download(&self.stream, &mut residues, buffer)?;
        let row = |residues: &[f64]| {
            let mut row = ring.compact_buffer(len).map_err(no_room)?;
            row.copy_from_slice(residues);
            Ok(row.into())
        };
        residues.chunks(len).map(row).collect()
    }

    pub(super) fn download_rows(
        &mut self,
        rows: &[GpuRow],
        ring: &Ring,
        len: usize,
    ) -> Outcome<Vec<Row>> {
        let buffer = self.gathered(rows, ring, len)?;
        self.host_rows(&buffer, ring, len)
    }
}

impl RnsEngine for GpuEngine {
    type Row = GpuRow;
    type Error = Error;

    fn begin_capture(&mut self) -> bool {
        self.capture = Some(Default::default());
        true
    }

    fn end_capture(&mut self) -> Outcome<Option<Box<dyn Replay>>> {
        self.capture.take().map(|capture| capture.finish(self.fork()?)).transpose()
    }

    fn rows_at_once(&self, ring: &Ring) -> usize {
        8 * self.properties().multiprocessors / ring.size().div_ceil(TILE)
    }

    fn imaginary_units(&mut self, ring: &Ring, limbs: usize) -> Rows {
        let rows: Result<Vec<_>, _> =
            (0..limbs).map(|limb| ring.imaginary_unit(limb).map(Row::new)).collect();
        self.upload_rows(
            &rows.map_err(|_| Error::HostMemory { bytes: limbs * size_of::<[f64; 2]>() })?,
            2,
        )
    }

    fn sums(&mut self, ring: &Ring, jobs: &[Sum<GpuRow>]) -> Rows {
        self.run(Routine::Sum, [jobs.len(), ring.size()], |_, program| {
            for job in jobs {
                program.job(ring.modulus(job.limb), None, None).constant = job.constant;
                for term in &job.terms {
                    program.term(
                        term.factor,
                        term.right.and(Some(term.left)),
                        term.right.unwrap_or(term.left),
                    );
                }
            }
            Ok(())
        })
    }

    fn decompositions(&mut self, ring: &Ring, jobs: &[Decomposition<GpuRow>]) -> Rows {
        self.run(
            Routine::Decompose,
            [jobs.iter().map(|job| job.0.len()).sum(), ring.size()],
            |this, program| {
                for (job, (index, step)) in jobs
                    .iter()
                    .flat_map(|job| job.0.iter().enumerate().map(move |step| (job, step)))
                {
                    let table = this.twiddles(ring, step.limb)?;
                    let chain = if index == 0 { job.0.len() as u64 } else { 0 };
                    program
                        .job(ring.modulus(step.limb), Some(&table), Some((step.row, 1.0)))
                        .chain = chain;
                    (0..=index)
                        .rev()
                        .zip(&step.weights)
                        .for_each(|(back, &weight)| program.earlier_term(weight, back));
                }
                Ok(())
            },
        )
    }

    fn lifts(&mut self, ring: &Ring, jobs: &[&Lift<GpuRow>]) -> Rows {
        self.run(Routine::Lift, [jobs.len(), ring.size()], |this, program| {
            for job in jobs {
                let table = this.twiddles(ring, job.limb)?;
                program.job(ring.modulus(job.limb), Some(&table), job.addend).constant = job.factor;
                [1.0]
                    .iter()
                    .chain(&job.weights)
                    .zip(job.terms)
                    .for_each(|(&weight, row)| program.term(weight, None, row));
            }
            Ok(())
        })
    }

    fn permutations(&mut self, ring: &Ring, map: &Automorphism, rows: &[GpuRow]) -> Rows {
        self.run(Routine::Permute { power: map.power }, [rows.len(), ring.size()], |_, program| {
            rows.iter().for_each(|row| _ = program.job(Modulus(1), None, Some((row, 1.0))));
            Ok(())
        })
    }
}

macro_rules! conversions {
    ($($host:ident)*) => { pastey::paste! {$(
        impl [<$host ConversionImpl>]<$host, [<Gpu $host>]> for GpuEngine {
            fn execute(&mut self, _: Checked, input: &$host) -> Outcome<[<Gpu $host>]> {
                input.map_rows(|rows, _, len| self.upload_rows(rows, len))
            }
        }

        impl [<$host ConversionImpl>]<[<Gpu $host>], $host> for GpuEngine {
            fn execute(&mut self, _: Checked, input: &[<Gpu $host>]) -> Outcome<$host> {
                input.map_rows(|rows, ring, len| self.download_rows(rows, ring, len))
            }
        }
    )*}};
}
conversions!(RlwePlaintext RlweEvaluationKey);

/// In a capture, these are the inputs.
impl RlweCiphertextConversionImpl<RlweCiphertext, GpuRlweCiphertext> for GpuEngine {
    fn execute(&mut self, _: Checked, input: &RlweCiphertext) -> Outcome<GpuRlweCiphertext> {
        input.map_rows(|rows, _, len| {
            let rows = self.upload_rows(rows, len)?;
            if let Some(capture) = &mut self.capture {
                capture.inputs.push((input.outline(), capture.recording.fix(&rows[0].buffer)));
            }
            Ok(rows)
        })
    }
}

/// And these are the results.
impl RlweCiphertextConversionImpl<GpuRlweCiphertext, RlweCiphertext> for GpuEngine {
    fn execute(&mut self, _: Checked, input: &GpuRlweCiphertext) -> Outcome<RlweCiphertext> {
        input.map_rows(|rows, ring, len| {
            let buffer = self.gathered(rows, ring, len)?;
            if let Some(capture) = &mut self.capture {
                capture.results.push((input.outline(), capture.recording.fix(&buffer)));
            }
            self.host_rows(&buffer, ring, len)
        })
    }
}
