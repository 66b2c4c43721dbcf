//! Capturing an engine's work on ciphertexts as a graph, and replaying it on others.

use super::GpuEngine;
use crate::Outcome;
use crate::kernels::RnsGraph;
use crate::prelude::{GpuRlweCiphertext, GpuRlwePlaintext};
use crate::rns::{GpuRow, Trace};
use backend_default::rlwe::{Batch, Ciphertext, Graph, GraphInputs, Plaintext, Recorder};
use gpu_sys::{DeviceBuffer, Error};
use std::iter::zip;
use std::sync::Arc;

type Inputs<'a> = GraphInputs<&'a GpuRlweCiphertext, &'a GpuRlwePlaintext>;
/// The shapes and the bounds of some inputs, which decide those of every result.
type Outlines = GraphInputs<Ciphertext<()>, Plaintext<()>>;

/// What an engine has recorded since its capture began.
pub(super) struct Capture {
    pub trace: Trace,
    inputs: Outlines,
}

struct Captured {
    graph: RnsGraph,
    inputs: Outlines,
    results: Vec<Ciphertext<()>>,
}

fn outlines(inputs: &Inputs) -> Outlines {
    inputs.map(|ciphertext| ciphertext.outline(), |plaintext| plaintext.outline())
}

fn stand_in<K>(trace: &mut Trace, outline: &Batch<K, ()>) -> Batch<K, GpuRow> {
    let Ok(batch) = outline
        .map_rows(|rows, _, len| Ok::<_, std::convert::Infallible>(trace.input(rows.len(), len)));
    batch
}

impl Recorder<GpuRlweCiphertext, GpuRlwePlaintext, Error> for GpuEngine {
    fn free_memory(&self) -> Outcome<u64> {
        Ok(self.kernels.device.free_memory()? as u64)
    }

    fn begin_capture(
        &mut self,
        inputs: &Inputs,
    ) -> GraphInputs<GpuRlweCiphertext, GpuRlwePlaintext> {
        let inputs = outlines(inputs);
        let mut trace = Trace::new();
        let ciphertexts =
            inputs.ciphertexts.iter().map(|input| stand_in(&mut trace, input)).collect();
        let plaintexts =
            inputs.plaintexts.iter().map(|input| stand_in(&mut trace, input)).collect();
        self.capture = Some(Capture { trace, inputs });
        GraphInputs { ciphertexts, plaintexts }
    }

    fn end_capture(&mut self, results: &[&GpuRlweCiphertext]) -> Outcome<Graph> {
        let Capture { mut trace, inputs } = self.capture.take().expect("a capture has begun");
        for result in results {
            trace.result(result.rows(), result.row_len())?;
        }
        let graph = self.kernels.capture(&mut self.staging, trace)?;
        let results = results.iter().map(|result| result.outline()).collect();
        Ok(Arc::new(Captured { graph, inputs, results }))
    }

    fn replay(
        &mut self,
        graph: &Graph,
        inputs: &Inputs,
    ) -> Outcome<Option<Vec<GpuRlweCiphertext>>> {
        let captured = graph.downcast_ref::<Captured>();
        let Some(captured) = captured.filter(|captured| captured.inputs == outlines(inputs)) else {
            return Ok(None);
        };
        let ciphertexts = inputs.ciphertexts.iter().map(|input| (input.rows(), input.row_len()));
        let plaintexts = inputs.plaintexts.iter().map(|input| (input.rows(), input.row_len()));
        let inputs = ciphertexts.chain(plaintexts).map(|(rows, len)| self.gather(rows, len));
        let inputs = inputs.collect::<Outcome<Vec<_>>>()?;

        let allocate = |like: &Ciphertext<()>| {
            DeviceBuffer::for_stream(&self.stream, like.rows().len() * like.row_len())
        };
        let mut buffers = captured.results.iter().map(allocate).collect::<Outcome<Vec<_>>>()?;
        self.kernels.replay(&self.stream, &captured.graph, &inputs, &mut buffers)?;
        let results = zip(&captured.results, buffers).map(|(like, buffer)| {
            like.map_rows(|_, _, len| Ok(GpuRow::all_of(&Arc::new(buffer), len)))
        });
        results.collect::<Outcome<_>>().map(Some)
    }
}
