//! Conversions of the entities of CKKS, BGV and BFV.

use super::GpuEngine;
use crate::Outcome;
use crate::prelude::{GpuRlweCiphertext, GpuRlweEvaluationKey, GpuRlwePlaintext};
use crate::rns::{GpuRow, Rows};
use backend_default::rlwe::{RlweCiphertext, RlweEvaluationKey, RlwePlaintext};
use commons::rns::{Ring, Row};
use gpu_sys::Error;
use specification::backend::{
    Checked, RlweCiphertextConversionImpl, RlweEvaluationKeyConversionImpl,
    RlwePlaintextConversionImpl,
};
use std::sync::Arc;

impl GpuEngine {
    pub(super) fn upload_rows(&mut self, rows: &[Row], len: usize) -> Outcome<Vec<GpuRow>> {
        let mut buffer = self.staging.allocate(rows.len() * len)?;
        self.staging.expand(&mut buffer, len, |index, row| row.copy_from_slice(&rows[index]))?;
        Ok(GpuRow::all_of(&Arc::new(buffer), len))
    }

    /// Returns a buffer with just these rows, in order.
    pub(super) fn gather(&mut self, rows: &[GpuRow], len: usize) -> Outcome<Rows> {
        if let Some(buffer) = GpuRow::whole_buffer(rows) {
            return Ok(buffer.clone());
        }
        Ok(self.copies(rows, len, 1)?[0].on_card()?.0.clone())
    }

    pub(super) fn download_rows(
        &mut self,
        rows: &[GpuRow],
        ring: &Ring,
        len: usize,
    ) -> Outcome<Vec<Row>> {
        let buffer = self.gather(rows, len)?;
        let no_room = |_| Error::HostMemory { bytes: buffer.len() * size_of::<f64>() };
        let mut residues = commons::memory::zeroed(&[buffer.len()]).map_err(no_room)?;
        self.staging.download(&self.stream, &mut residues, &buffer)?;
        let row = |residues: &[f64]| {
            let mut row = ring.compact_buffer(len).map_err(no_room)?;
            row.copy_from_slice(residues);
            Ok(row.into())
        };
        residues.chunks(len).map(row).collect()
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
conversions!(RlweCiphertext RlwePlaintext RlweEvaluationKey);
