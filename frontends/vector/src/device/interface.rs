//! The trait, and the handles of what a device holds.

use backend_default::prelude::{RlweCiphertext, RlweEvaluationKey, RlwePlaintext};
use backend_default::rlwe::{Graph, GraphInputs};
use client::error::circuit::Outcome;
use commons::rlwe::Context;
use ir::{ClearInputs, Instruction, InstructionList, Plaintext, PlaintextId, RlweInstruction};
use specification::prelude::RlweCiphertextEntity;
use std::any::Any;
use std::sync::Arc;

/// A backend's own type of ciphertext batch.
pub trait Resident: RlweCiphertextEntity + Any + Send + Sync {}

impl<T: RlweCiphertextEntity + Any + Send + Sync> Resident for T {}

/// A batch of ciphertexts on a device. Clones share it.
pub type DeviceCiphertext = Arc<dyn Resident>;

/// A batch of plaintexts on a device. Clones share it.
#[derive(Clone)]
pub struct DevicePlaintext(pub(super) Arc<dyn Any + Send + Sync>);

/// An evaluation key on a device. Clones share it.
#[derive(Clone)]
pub struct DeviceKey(pub(super) Arc<dyn Any + Send + Sync>);

/// What one instruction reads, all on the device that executes it.
pub struct Operands<'a> {
    /// The parameters of the instruction's domain.
    pub context: &'a Context,
    /// Its values, in order.
    pub ciphertexts: &'a [DeviceCiphertext],
    /// Its entries of the constant pool, in order.
    pub plaintexts: &'a [DevicePlaintext],
    /// A key that has the parts that it uses.
    pub key: &'a DeviceKey,
}

/// The values on a device that are new in each replay of a graph.
pub type DeviceInputs = GraphInputs<DeviceCiphertext, DevicePlaintext>;

/// A graph that is being recorded.
pub trait Capture {
    /// Checks and records one instruction, and returns values that stand for its results.
    fn execute(
        &mut self,
        instruction: &RlweInstruction,
        operands: Operands,
    ) -> Outcome<Vec<DeviceCiphertext>>;
    /// Returns the graph that computes these results.
    fn finish(self: Box<Self>, results: &[DeviceCiphertext]) -> Outcome<Graph>;
}

/// The engines of one backend. It holds no key, and any number of threads may use it at once.
pub trait RlweDevice: Send + Sync {
    /// Executes one instruction, and returns its results.
    fn execute(
        &self,
        instruction: &RlweInstruction,
        operands: Operands,
    ) -> Outcome<Vec<DeviceCiphertext>>;

    /// Encodes an entry of a constant pool on the device.
    fn encode(
        &self,
        context: &Arc<Context>,
        plaintext: &Plaintext,
        inputs: &ClearInputs,
    ) -> Outcome<DevicePlaintext>;

    /// Moves ciphertexts to the device.
    fn upload(&self, batch: &RlweCiphertext) -> Outcome<DeviceCiphertext>;
    /// Moves ciphertexts to the host.
    fn download(&self, batch: &DeviceCiphertext) -> Outcome<RlweCiphertext>;
    /// Moves plaintexts to the device.
    fn upload_plaintext(&self, batch: &RlwePlaintext) -> Outcome<DevicePlaintext>;
    /// Moves plaintexts to the host.
    fn download_plaintext(&self, batch: &DevicePlaintext) -> Outcome<RlwePlaintext>;
    /// Moves a key to the device.
    fn upload_key(&self, key: &RlweEvaluationKey) -> Outcome<DeviceKey>;
    /// Returns one key with the uses of all of these, which shares their memory.
    fn merge_keys(&self, keys: &[DeviceKey]) -> Outcome<DeviceKey>;

    /// Returns whether the device computes in the host's memory.
    fn is_host(&self) -> bool;
    /// Waits for the calls that have returned, which a GPU may only have queued.
    fn synchronize(&self) -> Outcome<()>;

    /// Returns the bytes that are free on a device that has graphs, and `None` on any other. The next two need such a device.
    fn free_memory(&self) -> Outcome<Option<u64>>;
    /// Starts to record a graph, and returns values that stand for its inputs.
    fn begin_capture(&self, inputs: &DeviceInputs) -> Outcome<(Box<dyn Capture>, DeviceInputs)>;
    /// Queues a graph and returns its results, unless it was captured on inputs with other shapes or bounds.
    fn replay(
        &self,
        graph: &Graph,
        inputs: &DeviceInputs,
    ) -> Outcome<Option<Vec<DeviceCiphertext>>>;

    /// Executes an RLWE instruction of a list. `encode` is asked for each plaintext that the instruction reads.
    fn execute_in(
        &self,
        list: &InstructionList,
        instruction: &Instruction,
        ciphertexts: &[DeviceCiphertext],
        key: &DeviceKey,
        encode: &dyn Fn(PlaintextId) -> Outcome<DevicePlaintext>,
    ) -> Outcome<Vec<DeviceCiphertext>> {
        let (Instruction::Rlwe(rlwe), Some(first)) = (instruction, instruction.first_operand())
        else {
            unreachable!("it is on RLWE, and was verified")
        };
        let plaintexts =
            &instruction.plaintexts().into_iter().map(encode).collect::<Outcome<Vec<_>>>()?;
        self.execute(
            rlwe,
            Operands { context: &list.state(first).context, ciphertexts, plaintexts, key },
        )
    }
}
