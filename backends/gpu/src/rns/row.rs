//! The GPU backend's row of residues.

use super::trace::TracedRow;
use crate::Outcome;
use gpu_sys::{DeviceBuffer, Error};
use std::sync::Arc;

/// Rows of one length, end to end.
pub(crate) type Rows = Arc<DeviceBuffer<f64>>;

/// A row of residues on a GPU: part of a buffer, which one launch writes and nothing writes again.
#[derive(Clone)]
pub struct GpuRow {
    pub(super) place: Place,
    pub(crate) len: usize,
}

#[derive(Clone)]
pub(super) enum Place {
    Card {
        buffer: Rows,
        offset: usize,
    },
    /// The row has no memory until a graph is replayed.
    Trace(TracedRow),
}

impl GpuRow {
    pub(crate) fn new(buffer: Rows, offset: usize, len: usize) -> Self {
        assert!(offset + len <= buffer.len());
        Self { place: Place::Card { buffer, offset }, len }
    }

    /// Cuts a buffer into rows.
    pub(crate) fn all_of(buffer: &Rows, len: usize) -> Vec<Self> {
        (0..buffer.len())
            .step_by(len)
            .map(|offset| Self::new(buffer.clone(), offset, len))
            .collect()
    }

    /// Returns the row's buffer, and its offset there.
    pub(crate) fn on_card(&self) -> Outcome<(&Rows, usize)> {
        match &self.place {
            Place::Card { buffer, offset } => Ok((buffer, *offset)),
            Place::Trace(_) => Err(Error::InvalidValue),
        }
    }

    /// Returns the buffer that has just these rows, in order, if there is one.
    pub(crate) fn whole_buffer(rows: &[Self]) -> Option<&Rows> {
        let (whole, _) = rows.first()?.on_card().ok()?;
        let mut end = 0;
        for row in rows {
            let (buffer, offset) = row.on_card().ok()?;
            if !Arc::ptr_eq(buffer, whole) || offset != end {
                return None;
            }
            end += row.len;
        }
        (end == whole.len()).then_some(whole)
    }
}
