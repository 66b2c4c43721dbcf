//! What a backend supplies if it can record its work on ciphertexts once, and then do all of it again in one call.

use std::any::Any;
use std::sync::Arc;

/// Recorded work, in a form that only its backend reads. It keeps the keys and the constants that it uses.
pub type Graph = Arc<dyn Any + Send + Sync>;

/// The values that are new in each replay of a graph.
#[derive(Clone, Debug, PartialEq)]
pub struct GraphInputs<C, P> {
    /// The ciphertexts among them.
    pub ciphertexts: Vec<C>,
    /// The plaintexts among them.
    pub plaintexts: Vec<P>,
}

impl<C, P> GraphInputs<C, P> {
    /// Converts each ciphertext and each plaintext.
    pub fn map<'a, D, Q>(
        &'a self,
        ciphertext: impl FnMut(&'a C) -> D,
        plaintext: impl FnMut(&'a P) -> Q,
    ) -> GraphInputs<D, Q> {
        GraphInputs {
            ciphertexts: self.ciphertexts.iter().map(ciphertext).collect(),
            plaintexts: self.plaintexts.iter().map(plaintext).collect(),
        }
    }
}

/// An engine that captures graphs on its ciphertexts `C` and plaintexts `P`, and fails with `E`.
pub trait Recorder<C, P, E> {
    /// Returns the bytes of its memory that are not in use.
    fn free_memory(&self) -> Result<u64, E>;

    /// Starts to record the engine's operations in place of running them, and returns values that stand for the inputs.
    /// Every operation still makes its checks. Whatever else it reads becomes a constant of the graph.
    fn begin_capture(&mut self, inputs: &GraphInputs<&C, &P>) -> GraphInputs<C, P>;

    /// Stops recording, and returns the graph that computes these results.
    fn end_capture(&mut self, results: &[&C]) -> Result<Graph, E>;

    /// Queues a graph and returns its results. It returns `None` unless the inputs have the key, the shapes and the
    /// bounds that it was captured with, since only then do its checks still hold.
    fn replay(&mut self, graph: &Graph, inputs: &GraphInputs<&C, &P>) -> Result<Option<Vec<C>>, E>;
}
