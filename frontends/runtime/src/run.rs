//! One run of a plan with one client's keys: its values, and the execution of each instruction.

use crate::inputs::check_part;
use crate::prepared::{Keys, PreparedPlan};
use backend_default::prelude::RlweCiphertext;
use client::error::circuit;
use client::error::program::Outcome;
use client::plan::keys::{EncryptedTensor, PerScheme};
use client::prelude::{EncryptedValues, Origin, VectorPublicKey};
use commons::rlwe::Context;
use commons::rns::Hoard;
use compiler::prelude::Plan;
use integer::Integers;
use ir::{ClearInputs, Instruction, PortPart, Registers, RlweInstruction, ValueId};
use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Mutex, PoisonError};
use vector::device::{DeviceCiphertext, DeviceKey};

/// A value on a device.
type Value = ir::Value<DeviceCiphertext, Integers>;

/// One run of an [`Executor`](crate::prelude::Executor), which goes only as far as it is told.
///
/// The executor drives it through the whole list, a party up to its next message, and the debugger region by region.
pub struct Run<'a> {
    prepared: &'a PreparedPlan,
    keys: &'a Keys,
    clear: Cow<'a, ClearInputs>,
    registers: Registers<'a, Value>,
    /// The inputs that have been given, by port.
    inputs: HashMap<usize, Cow<'a, EncryptedTensor>>,
    /// All the inputs, if they were given at once.
    query: Option<&'a EncryptedValues>,
    /// The block of those that the run reads, if it is one pass of a loop.
    block: Option<usize>,
    /// The columns of each input that was switched from RLWE, by port.
    switched: HashMap<usize, Vec<Integers>>,
    /// The parts of the outputs that have left the list, each as a tensor of one part.
    outputs: Mutex<BTreeMap<PortPart, EncryptedTensor>>,
    /// The regions that [`Self::compute_output`] has run.
    finished: BTreeSet<usize>,
}

/// Returns the public key of each RLWE domain.
pub(crate) fn public_keys(keys: &Keys) -> Vec<&VectorPublicKey> {
    keys.parts().iter().map(|(public, _)| public).collect()
}

/// Returns the place in the user's program that an instruction comes from.
pub(crate) fn origin_of(plan: &Plan, index: usize) -> Origin {
    let list = plan.list();
    plan.origin(&list.regions()[list.region_of(index)])
}

impl<'a> Run<'a> {
    /// Keeps the host's spare rows of the plan's rings, until the result is dropped.
    pub(crate) fn hoard_rows(&self) -> Vec<Hoard> {
        let sets = self.prepared.plan().interface().parameters.sets();
        sets.map(|set| Context::of(set).ring.hoard()).collect()
    }

    /// Starts a run at a position.
    pub(crate) fn new(
        prepared: &'a PreparedPlan,
        keys: &'a Keys,
        clear: ClearInputs,
        position: usize,
    ) -> Self {
        Self {
            prepared,
            keys,
            clear: Cow::Owned(clear),
            registers: Registers::new(prepared.plan().list(), position),
            inputs: HashMap::new(),
            query: None,
            block: None,
            switched: HashMap::new(),
            outputs: Mutex::default(),
            finished: BTreeSet::new(),
        }
    }

    fn plan(&self) -> &'a Plan {
        self.prepared.plan()
    }

    pub(crate) fn prepared(&self) -> &'a PreparedPlan {
        self.prepared
    }

    /// Returns the evaluation key of an RLWE value's domain.
    pub(crate) fn key_of(&self, value: ValueId) -> &'a DeviceKey {
        &self.keys.parts()[self.plan().list().domain_of(value).index()].1
    }

    pub(crate) fn clear(&self) -> &ClearInputs {
        &self.clear
    }

    /// Gives the run one of its encrypted inputs, which is checked when an instruction takes it in.
    pub fn give(&mut self, port: usize, tensor: Cow<'a, EncryptedTensor>) {
        self.inputs.insert(port, tensor);
    }

    /// Gives the run all of its encrypted inputs.
    pub fn give_all(&mut self, inputs: &'a EncryptedValues) {
        self.query = Some(inputs);
    }

    /// Gives the run of a tail one of its inputs.
    pub(crate) fn give_columns(&mut self, port: usize, columns: Vec<Integers>) {
        self.switched.insert(port, columns);
    }

    /// Starts one pass of this run's loop, with the values that all passes share.
    pub(crate) fn for_block(
        &self,
        block: usize,
        shared: &[(ValueId, DeviceCiphertext)],
    ) -> Run<'_> {
        let mut run = Run::new(self.prepared, self.keys, ClearInputs::default(), 0);
        run.clear = Cow::Borrowed(&*self.clear);
        run.query = self.query;
        run.block = Some(block);
        shared.iter().for_each(|(value, batch)| run.write(*value, batch.clone()));
        run
    }

    /// Takes one read of an RLWE value.
    pub(crate) fn read(&self, value: ValueId) -> DeviceCiphertext {
        self.registers.read(value).into_batch()
    }

    pub(crate) fn write(&self, value: ValueId, batch: DeviceCiphertext) {
        self.registers.write(value, Value::Batch(batch));
    }

    /// Returns the sum of what a value was in two passes of the loop.
    pub(crate) fn add(
        &self,
        value: ValueId,
        left: &DeviceCiphertext,
        right: &DeviceCiphertext,
    ) -> Outcome<DeviceCiphertext> {
        let sum = Instruction::Rlwe(RlweInstruction::Add(value, value.into()));
        let terms = [left, right].map(|term| Value::Batch(term.clone()));
        Ok(self.execute(&sum, terms.into())?.remove(0).into_batch())
    }

    /// Executes one instruction, whose operands must have been computed.
    pub fn step(&self, index: usize) -> Outcome {
        let list = self.plan().list();
        let origin = || origin_of(self.plan(), index);
        let instruction = &list.instructions()[index];
        self.registers.step(index, |operands| {
            if let Instruction::Input(input) = *instruction {
                if let Some(columns) = self.switched.get(&input.port) {
                    return Ok(vec![Value::Column(columns[input.part].clone())]);
                }
                let given = self.query.map(|query| match self.block {
                    Some(block) => query.block_tensor(block, input.port),
                    None => query.tensor(input.port),
                });
                let given = given.transpose()?;
                let tensor = given.as_ref().or(self.inputs.get(&input.port));
                origin().require(tensor.is_some(), "the plan needs it before it is received")?;
                let value = ValueId::new(list.values_before(index));
                return Ok(vec![self.take_in((input, value), tensor.expect("it was checked"))?]);
            }
            self.execute(instruction, operands).map_err(|cause| origin().blame(cause))
        })
    }

    fn take_in(&self, input: (PortPart, ValueId), tensor: &EncryptedTensor) -> Outcome<Value> {
        check_part(self.plan(), input, tensor, &public_keys(self.keys))?;
        let part = input.0.part;
        Ok(match (tensor, self.keys) {
            (PerScheme::Tfhe(columns), PerScheme::Tfhe(evaluator)) => {
                Value::Column(Integers::upload(evaluator, &columns[part])?)
            }
            _ => Value::Batch(self.prepared.device().upload(&tensor.parts()[part])?),
        })
    }

    fn execute(
        &self,
        instruction: &Instruction,
        mut operands: Vec<Value>,
    ) -> circuit::Outcome<Vec<Value>> {
        match (instruction, self.keys) {
            (Instruction::Output(output, _), _) => {
                let part = self
                    .take_out(operands.remove(0), self.plan().interface().policy.hides_program())?;
                self.outputs.lock().unwrap_or_else(PoisonError::into_inner).insert(*output, part);
                Ok(Vec::new())
            }
            (Instruction::Rlwe(_), PerScheme::Rlwe(_)) => {
                let list = self.plan().list();
                let key = self.key_of(instruction.first_operand().expect("the list was verified"));
                let ciphertexts = Vec::from_iter(operands.into_iter().map(Value::into_batch));
                let fresh = self.prepared.encode_together(instruction.plaintexts(), &self.clear)?;
                let encode = |id| match fresh.get(&id) {
                    Some(plaintext) => Ok(plaintext.clone()),
                    None => self.prepared.plaintext(id, &self.clear),
                };
                let results = self.prepared.device().execute_in(
                    list,
                    instruction,
                    &ciphertexts,
                    key,
                    &encode,
                )?;
                Ok(results.into_iter().map(Value::Batch).collect())
            }
            (Instruction::Integer(integer), PerScheme::Tfhe(evaluator)) => {
                let columns = Vec::from_iter(operands.into_iter().map(Value::into_column));
                Ok(vec![Value::Column(Integers::execute(
                    evaluator,
                    integer,
                    &columns,
                    &self.clear,
                )?)])
            }
            (Instruction::Input(_) | Instruction::Rlwe(_) | Instruction::Integer(_), _) => {
                unreachable!("the list was verified")
            }
        }
    }

    /// Moves a value to the host, as a tensor of one part. TFHE's is compressed, and perhaps washed.
    fn take_out(&self, value: Value, washes: bool) -> circuit::Outcome<EncryptedTensor> {
        Ok(match value {
            Value::Batch(batch) => PerScheme::Rlwe(vec![self.prepared.device().download(&batch)?]),
            Value::Column(column) if washes => PerScheme::Tfhe(vec![column.shrink_washed()?]),
            Value::Column(column) => PerScheme::Tfhe(vec![column.shrink()?]),
        })
    }

    /// Runs the regions that an output still needs, in order, and returns it ready to send. Call it once for each output.
    pub fn compute_output(&mut self, port: usize) -> Outcome<EncryptedTensor> {
        let list = self.plan().list();
        let is_own = |index: &usize| matches!(list.instructions()[*index], Instruction::Output(output, _) if output.port == port);
        let mut unvisited = Vec::from_iter(
            (0..list.instructions().len()).filter(is_own).map(|index| list.region_of(index)),
        );
        let mut needed = BTreeSet::new();
        while let Some(region) = unvisited.pop() {
            if self.finished.insert(region) {
                needed.insert(region);
                unvisited.extend(self.prepared.schedule().sources(region));
            }
        }
        for region in needed {
            list.regions()[region].span.clone().try_for_each(|index| self.step(index))?;
        }
        release(
            self.plan(),
            &public_keys(self.keys),
            (port, self.bare_output(port)),
            self.clear.rows,
        )
    }

    /// Returns an output that has left the list, as it is.
    pub(crate) fn bare_output(&self, port: usize) -> EncryptedTensor {
        let mut outputs = self.outputs.lock().unwrap_or_else(PoisonError::into_inner);
        let parts = outputs.extract_if(
            PortPart { port, part: 0 }..PortPart { port: port + 1, part: 0 },
            |_, _| true,
        );
        parts
            .map(|(_, part)| part)
            .reduce(EncryptedTensor::join)
            .expect("the output has been computed")
    }

    /// Keeps a value until it is [inspected](Self::inspect). Call it before the value is computed.
    pub fn watch(&self, value: ValueId) {
        self.registers.expect_read(value);
    }

    /// Returns a value that is watched, as a tensor of one part that is neither re-randomised nor flooded.
    pub fn inspect(&self, value: ValueId) -> Outcome<EncryptedTensor> {
        Ok(self.take_out(self.registers.read(value), false)?)
    }

    /// Returns the RLWE values that are live between two instructions, in the order of their ids.
    pub(crate) fn download_live(&self) -> Outcome<Vec<RlweCiphertext>> {
        self.registers
            .live()
            .into_iter()
            .map(|value| Ok(self.prepared.device().download(&value.into_batch())?))
            .collect()
    }

    /// Puts back a value that was live at the run's first position.
    pub(crate) fn restore(&self, value: ValueId, batch: &RlweCiphertext) -> Outcome {
        self.registers.write(value, Value::Batch(self.prepared.device().upload(batch)?));
        Ok(())
    }
}

/// Makes a bare output ready to send: on RLWE it is re-randomised, and flooded as the plan says.
pub(crate) fn release(
    plan: &Plan,
    keys: &[&VectorPublicKey],
    (port, bare): (usize, EncryptedTensor),
    rows: Option<usize>,
) -> Outcome<EncryptedTensor> {
    let PerScheme::Rlwe(batches) = bare else { return Ok(bare) };
    let release = |(part, batch)| plan.release(keys[part], PortPart { port, part }, batch, rows);
    Ok(PerScheme::Rlwe(batches.iter().enumerate().map(release).collect::<circuit::Outcome<_>>()?))
}
