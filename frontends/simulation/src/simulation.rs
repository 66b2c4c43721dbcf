//! One run of a plan's list on clear values.

use crate::coefficients;
use crate::columns::{self, Column};
use crate::noise::Noise;
use crate::slots::{self, Batch, SlotRing};
use client::error::program::Outcome;
use client::plan::elements::Elements;
use client::plan::encoding::tensor_slots;
use client::plan::layout::TensorLayout;
use client::plan::number::Words;
use client::prelude::Values;
use compiler::internals::require_memory;
use compiler::prelude::Plan;
use ir::analysis::{added_noise, peak_bytes};
use ir::{
    BootstrapRegion, ClearInputs, DomainId, Instruction, PortPart, Registers, RlweInstruction,
    ValueId, ValueType,
};
use std::collections::BTreeMap;
use std::iter::zip;
use std::ops::Range;
use std::sync::Arc;

pub(crate) type Value = ir::Value<Batch, Column>;

pub(crate) struct Simulation<'a> {
    plan: &'a Plan,
    clear: ClearInputs,
    /// The elements of each encrypted input.
    inputs: Vec<Words>,
    pub registers: Registers<'a, Value>,
    pub noise: Noise,
    /// The parts of each output that have left the list.
    pub outputs: Vec<Vec<Value>>,
}

impl<'a> Simulation<'a> {
    /// Checks a run's inputs, clear and encrypted, and starts it on the block of its table that starts at a row. The caller
    /// has checked that table.
    pub(crate) fn new(
        plan: &'a Plan,
        values: &Values,
        seed: u64,
        first_row: usize,
    ) -> Outcome<Self> {
        let bytes = |value| match plan.list().type_of(value) {
            ValueType::Rlwe(_, state) => {
                (size_of::<f64>() * state.count * state.context.slot_count()) as u64
            }
            ValueType::Integer(column) => (size_of::<i128>() * column.rows) as u64,
        };
        require_memory(peak_bytes(plan.list(), bytes, |_| 0) as usize, 1)?;
        let interface = plan.interface();
        let tensors = plan.tensors().graph.run_clear(values, |_, compute| compute())?;
        let inputs = interface
            .inputs
            .iter()
            .map(|port| values.block(&port.declared, first_row))
            .collect::<Outcome<_>>()?;
        Ok(Self {
            plan,
            clear: ClearInputs { tensors, ..ClearInputs::default() },
            inputs,
            registers: Registers::new(plan.list(), 0),
            noise: Noise::new(seed),
            outputs: vec![Vec::new(); interface.outputs.len()],
        })
    }

    /// Runs a whole list on inputs that [`first_rows`] has checked.
    pub(crate) fn of_all(
        plan: &'a Plan,
        values: &Values,
        seed: u64,
        blocks: &[usize],
    ) -> Outcome<Self> {
        let list = plan.list();
        let all = 0..list.instructions().len();
        let mut sums = BTreeMap::<ValueId, Batch>::new();
        let is_sum = |index: &usize| {
            matches!(list.instructions()[*index], Instruction::Rlwe(RlweInstruction::SumBlocks(..)))
        };
        // Each block runs the whole list, on the sums so far. So the last has the outputs.
        let mut last = None;
        for (block, &first_row) in zip(0.., blocks) {
            let mut simulation = Self::new(plan, values, seed.wrapping_add(block), first_row)?;
            let mut start = 0;
            for index in all.clone().filter(is_sum) {
                let sum = ValueId::new(list.values_before(index));
                simulation.registers.expect_read(sum);
                simulation.run(start..index + 1)?;
                start = index + 1;
                let state = list.state(sum);
                let own = simulation.registers.read(sum).into_batch();
                let add = |earlier: &Batch| {
                    SlotRing::new(&state.context).add(state.count, earlier, 1, &own)
                };
                let total = sums.get(&sum).map_or(own.clone(), add);
                simulation.registers.write(sum, Value::Batch(total.clone()));
                sums.insert(sum, total);
            }
            simulation.run(start..all.end)?;
            last = Some(simulation);
        }
        Ok(last.expect("a run has a block"))
    }

    /// Runs some instructions, which have each of their bootstraps whole.
    pub(crate) fn run(&mut self, span: Range<usize>) -> Outcome {
        let bootstraps = self.plan.list().bootstraps();
        let mut position = span.start;
        while position < span.end {
            match bootstraps.binary_search_by_key(&position, |bootstrap| bootstrap.span().start) {
                Ok(found) => {
                    self.bootstrap(&bootstraps[found]);
                    position = bootstraps[found].span().end;
                }
                Err(_) => {
                    self.step(position)?;
                    position += 1;
                }
            }
        }
        Ok(())
    }

    /// Stands in for a bootstrap, which is the identity but for its error.
    fn bootstrap(&mut self, bootstrap: &BootstrapRegion) {
        let list = self.plan.list();
        self.registers.expect_read(bootstrap.input);
        for instruction in &list.instructions()[bootstrap.span()] {
            instruction.for_each_operand(|value| self.registers.skip_read(value));
        }
        let output = ValueId::new(list.values_before(bootstrap.span().end) - 1);
        let mut batch = self.registers.read(bootstrap.input).into_batch();
        add_noise(&mut self.noise, &mut batch, list.state(output).error_bound());
        self.registers.write(output, Value::Batch(batch));
    }

    fn step(&mut self, index: usize) -> Outcome {
        let Self { plan, clear, inputs, registers, noise, outputs } = self;
        let list = plan.list();
        let result = || ValueId::new(list.values_before(index));
        registers.step(index, |operands| match &list.instructions()[index] {
            Instruction::Input(input) => {
                Ok(vec![take_in(plan, (*input, result()), &inputs[input.port], noise)?])
            }
            Instruction::Output(output, _) => {
                outputs[output.port].extend(operands);
                Ok(Vec::new())
            }
            Instruction::Rlwe(instruction) if plan.interface().coefficients.is_some() => {
                let operands = operands.into_iter().map(Value::into_batch).collect();
                Ok(vec![Value::Batch(coefficients::execute(list, instruction, operands)?)])
            }
            Instruction::Rlwe(_) => {
                let mut results = slots::execute(
                    list,
                    index,
                    operands.into_iter().map(Value::into_batch).collect(),
                    clear,
                )?;
                let bound = added_noise(list, index);
                results.iter_mut().for_each(|batch| add_noise(noise, batch, bound));
                Ok(results.into_iter().map(Value::Batch).collect())
            }
            Instruction::Integer(instruction) => {
                let operands = Vec::from_iter(operands.into_iter().map(Value::into_column));
                Ok(vec![Value::Column(columns::execute(
                    instruction,
                    list.integer_type(result()),
                    &operands,
                    clear,
                ))])
            }
        })
    }

    /// Returns the elements of a tensor, from its parts.
    pub(crate) fn elements(&self, layout: TensorLayout, mut parts: Vec<Value>) -> Elements {
        if let Some(layout) = &self.plan.interface().coefficients {
            return coefficients::elements(layout, &parts.remove(0).into_batch());
        }
        let list = self.plan.list();
        if list.is_on_tfhe() {
            return Elements::of_columns(&Vec::from_iter(
                parts.into_iter().map(Value::into_column),
            ));
        }
        let decode = |(domain, part): (usize, Value)| {
            let context = list.context(DomainId::new(domain));
            (SlotRing::new(context).slots(&part.into_batch()), context.unit())
        };
        Elements::of_slots(layout, parts.into_iter().enumerate().map(decode))
    }
}

/// Checks the table of a run, and returns the first row of each block. Without a table there is one.
pub(crate) fn first_rows(plan: &Plan, values: &Values) -> Outcome<Vec<usize>> {
    let interface = plan.interface();
    let Some(table) = interface.table() else { return Ok(vec![0]) };
    let rows = interface.given_rows(values)?;
    table.check(rows, 1)?;
    Ok((0..rows).step_by(table.block_rows).collect())
}

/// Returns a part of an input, as encryption would give it.
fn take_in(
    plan: &Plan,
    (input, value): (PortPart, ValueId),
    words: &[u64],
    noise: &mut Noise,
) -> Outcome<Value> {
    if let Some(layout) = &plan.interface().coefficients {
        return Ok(Value::Batch(coefficients::take_in(layout, words, noise)));
    }
    let slots = plan.interface().slot_layout;
    let port = &plan.interface().inputs[input.port];
    let layout = slots.place(port.frame(slots.rows));
    let kind = port.declared.kind;
    let ValueType::Rlwe(_, state) = plan.list().type_of(value) else {
        return Ok(Value::Column(
            words[input.part..]
                .iter()
                .step_by(layout.width)
                .map(|&word| kind.integer(word))
                .collect(),
        ));
    };
    let slots =
        tensor_slots(&state.context, kind, port.slot_elements(slots).map(|element| words[element]));
    let mut batch = SlotRing::new(&state.context).batch(slots)?;
    add_noise(noise, &mut batch, state.error_bound());
    Ok(Value::Batch(batch))
}

fn add_noise(noise: &mut Noise, batch: &mut Batch, bound: f64) {
    if bound > 0.0 {
        for item in batch {
            noise.add_within(bound, Arc::make_mut(item).as_mut_slice());
        }
    }
}
