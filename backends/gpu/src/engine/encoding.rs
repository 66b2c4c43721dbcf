//! Encoding plaintexts. The host interpolates, and the card takes the coefficients to each limb, so few rows cross the bus.

use super::GpuEngine;
use crate::prelude::GpuRlwePlaintext;
use backend_default::prelude::{RlweParameters, Slot};
use backend_default::rlwe::Polynomials;
use commons::rlwe::Context;
use gpu_sys::Error;
use specification::backend::{Checked, Failure, RlwePlaintextEncodingImpl};
use specification::prelude::RlweEncoding;

impl<T: Slot> RlwePlaintextEncodingImpl<RlweParameters, T, GpuRlwePlaintext> for GpuEngine {
    fn execute(
        &mut self,
        _: Checked,
        parameters: &RlweParameters,
        values: &[T],
        encoding: RlweEncoding,
    ) -> Result<GpuRlwePlaintext, Failure<Error>> {
        let context = Context::of(parameters);
        // The host's engine fails here only for memory, which it takes a row at a time.
        let no_room = |_| Error::HostMemory { bytes: context.ring.size() * size_of::<f64>() };
        let polynomials = match Polynomials::interpolate(context, values, encoding) {
            Ok(polynomials) => polynomials,
            Err(Failure::Refused(reason)) => return Err(Failure::Refused(reason)),
            Err(Failure::Engine(cause)) => return Err(Failure::Engine(no_room(cause))),
        };
        let encoded = if polynomials.are_compact() {
            let plaintext = polynomials.transform().map_err(no_room).map_err(Failure::Engine)?;
            plaintext.map_rows(|rows, _, len| self.upload_rows(rows, len))
        } else {
            polynomials.transform_on(self, Self::upload_rows)
        };
        encoded.map_err(Failure::Engine)
    }
}
