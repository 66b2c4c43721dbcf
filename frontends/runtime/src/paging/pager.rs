//! A run in the order of the list, which leases each instruction's operands from the residency.

use super::residency::{Budgets, Limits, MemoryUsage, Residency};
use super::spill::{Ready, Value};
use super::steps::{GPU_ENCODING_COPIES, Item, Step, Steps};
use crate::checkpoint::Entry;
use crate::error::Outcome;
use crate::executor::release_all;
use crate::inputs::{check_encrypted, check_part, compute_clear};
use crate::options::RunOptions;
use crate::progress::{Progress, Timeline};
use crate::run::origin_of;
use backend_default::prelude::{Loader, RlweCiphertext};
use client::plan::interface::Parameters;
use client::plan::key_files::stream_evaluation_key;
use client::plan::keys::{EncryptedTensor, PerScheme};
use client::prelude::{EncryptedValues, VectorPublicKey};
use compiler::prelude::Plan;
use ir::analysis::live_values;
use ir::{ClearInputs, DomainId, Instruction, PlaintextId, RlweInstruction, ValueId};
use specification::prelude::{Fingerprint, RlweKeyUse};
use std::io::Read;
use std::iter::zip;
use std::path::Path;
use std::sync::Arc;
use vector::device::{DeviceKey, RlweDevice};

/// Runs a plan with one set of RLWE parameters within a budget, for one client.
pub(crate) struct Pager {
    plan: Plan,
    timeline: Arc<Timeline>,
    steps: Arc<Steps>,
    residency: Residency,
    public: VectorPublicKey,
    /// An evaluation key with no use, which each instruction's own keys are merged into.
    empty_key: DeviceKey,
}

/// Returns the least budget that runs a plan on the CPU, if it can be paged.
pub(crate) fn least_memory(plan: &Plan) -> Outcome<Option<u64>> {
    Ok(Steps::of(plan)?.map(|steps| steps.fixed + steps.least(true)))
}

impl Pager {
    /// Reads the file of a plan's key, part by part. It returns `None`, and reads nothing, if the plan cannot be paged.
    pub(crate) fn new(
        plan: &Plan,
        device: Arc<dyn RlweDevice>,
        (limits, scratch): (Limits, &Path),
        (loader, key): (&Loader, &mut dyn Read),
    ) -> Outcome<Option<Self>> {
        let (Some(steps), Parameters::Rlwe(sets)) =
            (Steps::of(plan)?, &plan.interface().parameters)
        else {
            return Ok(None);
        };
        let budgets = Budgets::new(limits, &steps, device.is_host())?;
        let steps = Arc::new(steps);
        let mut residency = Residency::new(device.clone(), steps.clone(), budgets, scratch);
        let mut empty_key = None;
        let public = stream_evaluation_key(loader, key, &sets[0], |part| {
            if empty_key.is_some() {
                return residency.take_key(part);
            }
            empty_key = Some(device.upload_key(&part)?);
            Ok(())
        })?;
        let empty_key = empty_key.expect("the first part has no use");
        let mut pager = Self {
            plan: plan.clone(),
            timeline: Timeline::new(plan).into(),
            steps,
            residency,
            public,
            empty_key,
        };
        for id in plan.list().plaintext_ids() {
            if Item::of_plaintext(plan.list(), id).lasts() {
                pager.encode(id, &ClearInputs::default())?;
            }
        }
        Ok(Some(pager))
    }

    /// Returns the name of the client's key.
    pub(crate) fn key(&self) -> Fingerprint {
        self.public.fingerprint()
    }

    pub(crate) fn usage(&self) -> MemoryUsage {
        self.residency.usage()
    }

    pub(crate) fn release(
        &self,
        bare: Vec<EncryptedTensor>,
        options: RunOptions,
    ) -> Outcome<EncryptedValues> {
        Ok(release_all(&self.plan, &[&self.public], bare, options)?)
    }

    /// Runs a batch, and returns its bare outputs. With an entry it starts from the checkpoint there and saves at each
    /// later stop, and tells `resumed` the share of the work that it skips.
    pub(crate) fn run(
        &mut self,
        inputs: &EncryptedValues,
        options: RunOptions,
        checkpoints: Option<(&Entry, &[usize])>,
        resumed: impl FnOnce(f64),
    ) -> Outcome<Vec<EncryptedTensor>> {
        check_encrypted(&self.plan, inputs, &[&self.public], options)?;
        let clear = compute_clear(&self.plan, options, |_, compute| compute())?;
        let position = checkpoints.map_or(Ok(0), |(entry, _)| self.restore(entry))?;
        resumed(self.timeline.share(0..position));
        let outputs = self.run_from(position, (inputs, &clear), options, checkpoints);
        self.residency.restart(0);
        outputs
    }

    /// Takes in the values of a checkpoint, and returns its position. That is 0 if there is none, or it is damaged.
    fn restore(&mut self, entry: &Entry) -> Outcome<usize> {
        let Some(saved) = entry.checkpoint(self.plan.list())? else { return Ok(0) };
        self.residency.restart(saved.position);
        for value in saved.values() {
            let Some((value, batch)) = value else {
                self.residency.restart(0);
                return Ok(0);
            };
            self.residency
                .take(Item::Ciphertext(value), Value::Ciphertext(batch))
                .inspect_err(|_| self.residency.restart(0))?;
        }
        Ok(saved.position)
    }

    fn run_from(
        &mut self,
        position: usize,
        (inputs, clear): (&EncryptedValues, &ClearInputs),
        options: RunOptions,
        checkpoints: Option<(&Entry, &[usize])>,
    ) -> Outcome<Vec<EncryptedTensor>> {
        let plan = self.plan.clone();
        let list = plan.list();
        let timeline = self.timeline.clone();
        let progress = Progress::new(options, || &timeline, position);
        let mut reported = position;
        let mut outputs = Vec::new();
        for index in position..list.instructions().len() {
            options.check_not_cancelled()?;
            outputs.extend(
                self.execute(index, inputs, clear)?.map(|batch| PerScheme::Rlwe(vec![batch])),
            );
            self.residency.advance();
            let position = index + 1;
            let stop = checkpoints.filter(|(_, stops)| stops.binary_search(&position).is_ok());
            if let Some((entry, _)) = stop {
                entry.save(
                    list,
                    position,
                    live_values(list, position).into_iter().map(|value| self.copy(value)),
                )?;
            }
            if stop.is_some() || list.regions()[list.region_of(index)].span.end == position {
                progress.advance(reported..position);
                reported = position;
            }
        }
        Ok(outputs)
    }

    /// Returns a live value in host memory, wherever it is.
    fn copy(&mut self, value: ValueId) -> Outcome<RlweCiphertext> {
        let item = Item::Ciphertext(value);
        self.residency.reserve(self.steps.bytes(item), &[])?;
        let Value::Ciphertext(batch) = self.residency.copy(item)? else {
            unreachable!("it is a ciphertext")
        };
        Ok(batch)
    }

    /// Encodes a plaintext, unless it is held already or nothing will read it.
    fn encode(&mut self, id: PlaintextId, clear: &ClearInputs) -> Outcome {
        let list = self.plan.list();
        let item = Item::of_plaintext(list, id);
        if !self.residency.holds(item) && self.steps.next_use(item, self.residency.cursor).is_some()
        {
            let copies = if self.residency.device.is_host() { 2 } else { GPU_ENCODING_COPIES };
            self.residency.reserve(copies * self.steps.bytes(item), &[])?;
            let encoded = self.residency.device.encode(
                list.context(DomainId::new(0)),
                &list.plaintext(id),
                clear,
            )?;
            self.residency.adopt(item, Ready::Plaintext(encoded));
        }
        Ok(())
    }

    /// Executes one instruction, and returns the batch that it gives out, if it does.
    fn execute(
        &mut self,
        index: usize,
        inputs: &EncryptedValues,
        clear: &ClearInputs,
    ) -> Outcome<Option<RlweCiphertext>> {
        let plan = self.plan.clone();
        let steps = self.steps.clone();
        let step = &steps.all[index];
        match &plan.list().instructions()[index] {
            Instruction::Input(input) => {
                let tensor = inputs.tensor(input.port)?;
                let value = ValueId::new(plan.list().values_before(index));
                check_part(&plan, (*input, value), &tensor, &[&self.public])?;
                self.residency.take(step.makes[0], Value::Ciphertext(tensor.parts()[0].clone()))?;
            }
            Instruction::Output(..) => {
                let device = self.residency.device.clone();
                return Ok(Some(
                    device.download(
                        self.residency.lease(&step.reads, 0)?.ciphertext(step.reads[0]),
                    )?,
                ));
            }
            Instruction::Rlwe(RlweInstruction::RotateHoisted(input, rotations)) => {
                self.rotate_in_groups(*input, rotations, step)?
            }
            instruction @ Instruction::Rlwe(_) => {
                for id in instruction.plaintexts() {
                    self.encode(id, clear)?;
                }
                self.call(instruction, step, steps.scratch(step))?;
            }
            Instruction::Integer(_) => unreachable!("the list is on RLWE"),
        }
        Ok(None)
    }

    /// Executes hoisted rotations, of which as many share their decomposition as the budget has room for.
    fn rotate_in_groups(&mut self, input: ValueId, rotations: &[usize], step: &Step) -> Outcome {
        let context = self.plan.list().context(DomainId::new(0)).clone();
        let key = |&steps: &usize| context.normal_use(RlweKeyUse::RotateLeft(steps)).map(Item::Key);
        let value_bytes = self.steps.bytes(Item::Ciphertext(input));
        let scratch = self.steps.scratch(step);
        let key_bytes =
            rotations.iter().filter_map(key).map(|key| self.residency.cost(key)).max().unwrap_or(0);
        let group = ((self.residency.room() - value_bytes - scratch) / (key_bytes + value_bytes))
            .clamp(1, 1 << 20) as usize;
        for (rotations, makes) in zip(rotations.chunks(group), step.makes.chunks(group)) {
            let reads = rotations.iter().filter_map(key).chain([Item::Ciphertext(input)]).collect();
            let instruction =
                Instruction::Rlwe(RlweInstruction::RotateHoisted(input, rotations.into()));
            self.call(&instruction, &Step { reads, makes: makes.into() }, scratch)?;
        }
        Ok(())
    }

    /// Leases the items of a step, gives them to the device, and keeps its results.
    fn call(&mut self, instruction: &Instruction, step: &Step, scratch: u64) -> Outcome {
        let list = self.plan.list();
        let device = self.residency.device.clone();
        let index = self.residency.cursor;
        let lease = self.residency.lease(&step.reads, self.steps.total(&step.makes) + scratch)?;
        let keys =
            step.reads.iter().filter(|item| item.is_key()).map(|&item| lease.key(item).clone());
        let key =
            device.merge_keys(&Vec::from_iter([self.empty_key.clone()].into_iter().chain(keys)))?;
        let ciphertext = |value| lease.ciphertext(Item::Ciphertext(value)).clone();
        let ciphertexts = Vec::from_iter(instruction.operands().into_iter().map(ciphertext));
        let plaintext = |id| Ok(lease.plaintext(Item::of_plaintext(list, id)).clone());
        let results = device.execute_in(list, instruction, &ciphertexts, &key, &plaintext);
        let blame = |cause| origin_of(&self.plan, index).blame(cause);
        for (&item, result) in zip(&step.makes, results.map_err(blame)?) {
            self.residency.adopt(item, Ready::Ciphertext(result));
        }
        Ok(())
    }
}
