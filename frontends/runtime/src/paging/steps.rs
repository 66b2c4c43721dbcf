//! What each instruction of a list reads and makes, and how large those things are.

use crate::error::Outcome;
use backend_default::rlwe::{KeyRequest, write_evaluation_keys};
use client::plan::interface::Parameters;
use commons::file::Writer;
use commons::rlwe::Context;
use compiler::prelude::Plan;
use ir::analysis::{keys_of, last_uses, live_bytes, value_bytes};
use ir::{InstructionList, PlaintextId, ValueId};
use specification::prelude::RlweKeyUse;
use std::collections::HashMap;
use std::iter::zip;

/// How many times its own size a plaintext takes while a GPU encodes it: the coefficients, the halves of their NTTs and the
/// result are held at once.
pub(super) const GPU_ENCODING_COPIES: u64 = 3;

/// Something that an instruction reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Item {
    Key(RlweKeyUse),
    /// A diagonal of a bootstrap's DFT.
    Table(PlaintextId),
    /// Any other plaintext, which is encoded when it is first read in a run.
    Plaintext(PlaintextId),
    Ciphertext(ValueId),
}

impl Item {
    pub(super) fn of_plaintext(list: &InstructionList, id: PlaintextId) -> Self {
        if list.plaintext_shape(id).is_table { Self::Table(id) } else { Self::Plaintext(id) }
    }

    /// Returns whether the item serves every run.
    pub(super) fn lasts(self) -> bool {
        matches!(self, Self::Key(_) | Self::Table(_))
    }

    pub(super) fn is_key(self) -> bool {
        matches!(self, Self::Key(_))
    }
}

/// The items of one instruction.
pub(super) struct Step {
    /// Each once.
    pub reads: Vec<Item>,
    pub makes: Vec<Item>,
}

/// The step of each instruction of a plan that has one set of RLWE parameters.
#[derive(Default)]
pub(super) struct Steps {
    pub all: Vec<Step>,
    sizes: HashMap<Item, u64>,
    /// The steps that read each item.
    uses: HashMap<Item, Vec<usize>>,
    /// The bytes of the ciphertexts that are live at each position.
    live_bytes: Vec<u64>,
    /// What the host holds beside the items: the plan, the ring's tables, the public key, and a batch's files.
    pub fixed: u64,
}

impl Steps {
    /// Returns the steps of a plan, unless it is on TFHE or has two sets of parameters.
    pub(super) fn of(plan: &Plan) -> Outcome<Option<Self>> {
        let Parameters::Rlwe(sets) = &plan.interface().parameters else { return Ok(None) };
        let [(parameters, keys)] = &sets[..] else { return Ok(None) };
        if plan.interface().table().is_some() || plan.interface().tail.is_some() {
            return Ok(None);
        }
        let context = Context::of(parameters);
        let list = plan.list();
        let live_bytes = live_bytes(list, &last_uses(list), |value| value_bytes(list.state(value)));
        let mut steps = Self { live_bytes, ..Self::default() };
        for (index, instruction) in list.instructions().iter().enumerate() {
            let mut reads =
                Vec::from_iter(instruction.operands().into_iter().map(Item::Ciphertext));
            reads.extend(keys_of(list, index).into_iter().map(|(purpose, _)| Item::Key(purpose)));
            for id in instruction.plaintexts() {
                reads.push(Item::of_plaintext(list, id));
                steps.sizes.insert(Item::of_plaintext(list, id), list.plaintext_shape(id).bytes());
            }
            reads.sort_unstable();
            reads.dedup();
            for &item in &reads {
                steps.uses.entry(item).or_default().push(index);
            }
            steps.sizes.extend(
                list.results(index)
                    .map(|value| (Item::Ciphertext(value), value_bytes(list.state(value)))),
            );
            steps
                .all
                .push(Step { reads, makes: list.results(index).map(Item::Ciphertext).collect() });
        }
        for (&purpose, &level) in keys {
            let make = |_| unreachable!("it only measures");
            let [_, masks] = Writer::measure(|output| {
                write_evaluation_keys(output, context, &[KeyRequest::new(purpose, level)], make)
            })?;
            steps.sizes.insert(Item::Key(purpose), 2 * masks);
        }

        // Each prime has rows of tables and of the public key, and each key a permutation. The rest is for what the
        // allocator keeps, which was measured.
        let table_bytes = 8 * (10 * context.special.end + 2 * keys.len()) * context.ring.size();
        let explanation = plan.explain();
        steps.fixed = plan.memory_bytes()
            + table_bytes as u64
            + 4 * (explanation.input_bytes + explanation.output_bytes);
        Ok(Some(steps))
    }

    pub(super) fn bytes(&self, item: Item) -> u64 {
        self.sizes.get(&item).copied().unwrap_or(0)
    }

    pub(super) fn total<'a>(&self, items: impl IntoIterator<Item = &'a Item>) -> u64 {
        items.into_iter().map(|&item| self.bytes(item)).sum()
    }

    /// Returns the first step from one on that reads an item. For an item that lasts, that may be in the next run.
    pub(super) fn next_use(&self, item: Item, from: usize) -> Option<usize> {
        let uses = self.uses.get(&item)?;
        let in_the_next_run = item.lasts().then(|| uses[0] + self.all.len());
        uses.get(uses.partition_point(|&step| step < from)).copied().or(in_the_next_run)
    }

    /// Returns the bytes of a step's temporaries. A keyswitch has the digits of its operand, which are half as large as
    /// its key.
    pub(super) fn scratch(&self, step: &Step) -> u64 {
        let (keys, values): (Vec<Item>, Vec<Item>) =
            step.reads.iter().chain(&step.makes).partition(|item| item.is_key());
        match self.largest(&keys) {
            0 => self.largest(&values),
            key => key / 2 + 4 * self.largest(&values),
        }
    }

    fn largest(&self, items: &[Item]) -> u64 {
        items.iter().map(|&item| self.bytes(item)).max().unwrap_or(0)
    }

    /// Returns the bytes of all the keys.
    pub(super) fn key_bytes(&self) -> u64 {
        self.total(self.sizes.keys().filter(|item| item.is_key()))
    }

    /// Returns the most that a step holds at once, if rotations of one value go one by one. The keys may be left out.
    pub(super) fn least(&self, with_keys: bool) -> u64 {
        let need = |step: &Step| {
            let (keys, others): (Vec<Item>, Vec<Item>) =
                step.reads.iter().partition(|item| item.is_key());
            let key = if with_keys { self.largest(&keys) } else { 0 };
            self.total(others.iter().chain(step.makes.first())) + key + self.scratch(step)
        };
        // Making or taking in any item needs as much again, and encoding on a GPU more.
        let copies = |item: &Item| match item {
            Item::Plaintext(_) | Item::Table(_) => GPU_ENCODING_COPIES,
            Item::Key(_) | Item::Ciphertext(_) => 2,
        };
        let taken_in = self
            .sizes
            .iter()
            .filter(|(item, _)| with_keys || !item.is_key())
            .map(|(item, bytes)| copies(item) * bytes);
        self.all.iter().map(need).chain(taken_in).max().unwrap_or(0)
    }

    /// Returns about the most that is held if nothing is ever evicted. It errs on the high side.
    pub(super) fn most(&self) -> u64 {
        let held = |(step, live): (&Step, &u64)| {
            live + self.total(step.reads.iter().chain(&step.makes)) + 2 * self.scratch(step)
        };
        let peak = zip(&self.all, &self.live_bytes[1..]).map(held).max().unwrap_or(0);
        self.total(self.sizes.keys().filter(|item| item.lasts())) + peak + self.least(true)
    }
}
