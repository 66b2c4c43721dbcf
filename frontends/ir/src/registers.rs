//! The values of one run of a list.

use crate::id::ValueId;
use crate::list::InstructionList;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// What stands for a value in a run that may be on either family of schemes.
#[derive(Clone)]
pub enum Value<Batch, Column> {
    /// It stands for a batch of RLWE ciphertexts.
    Batch(Batch),
    /// It stands for a column of TFHE integers.
    Column(Column),
}

impl<Batch, Column> Value<Batch, Column> {
    /// Returns the operand of an RLWE instruction.
    pub fn into_batch(self) -> Batch {
        let Self::Batch(batch) = self else { unreachable!("the list was verified") };
        batch
    }

    /// Returns the operand of a TFHE instruction.
    pub fn into_column(self) -> Column {
        let Self::Column(column) = self else { unreachable!("the list was verified") };
        column
    }
}

/// Holds what stands for each value of a list, from its definition to its last use. Threads may share it.
///
/// The executor keeps ciphertexts in it, and the simulator clear slots.
pub struct Registers<'a, V> {
    list: &'a InstructionList,
    registers: Vec<Mutex<Register<V>>>,
}

struct Register<V> {
    value: Option<V>,
    reads_left: u32,
}

impl<'a, V: Clone> Registers<'a, V> {
    /// Returns empty registers for a run that starts at a position.
    pub fn new(list: &'a InstructionList, position: usize) -> Self {
        let mut reads = vec![0; list.value_count()];
        for instruction in &list.instructions()[position..] {
            instruction.for_each_operand(|value| reads[value.index()] += 1);
        }
        let register = |reads_left| Mutex::new(Register { value: None, reads_left });
        Self { list, registers: reads.into_iter().map(register).collect() }
    }

    fn register(&self, id: ValueId) -> MutexGuard<'_, Register<V>> {
        self.registers[id.index()].lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Keeps a value for one more [read](Self::read) than the list has. Call it before the value is written.
    pub fn expect_read(&self, id: ValueId) {
        self.register(id).reads_left += 1;
    }

    /// Stores a value, unless nothing will read it.
    pub fn write(&self, id: ValueId, value: V) {
        let mut register = self.register(id);
        if register.reads_left > 0 {
            register.value = Some(value);
        }
    }

    /// Returns a value, and frees its register if this is the last read.
    pub fn read(&self, id: ValueId) -> V {
        let mut register = self.register(id);
        register.reads_left -= 1;
        let is_last = register.reads_left == 0;
        let value = if is_last { register.value.take() } else { register.value.clone() };
        value.expect("a value is defined before it is read")
    }

    /// Counts a read by an instruction that is skipped.
    pub fn skip_read(&self, id: ValueId) {
        let mut register = self.register(id);
        register.reads_left -= 1;
        if register.reads_left == 0 {
            register.value = None;
        }
    }

    /// Returns the values that are held, in the order of their ids.
    pub fn live(&self) -> Vec<V> {
        (0..self.registers.len())
            .filter_map(|index| self.register(ValueId::new(index)).value.clone())
            .collect()
    }

    /// Runs one instruction: `execute` gets its operands in order, and returns its results.
    pub fn step<E>(
        &self,
        index: usize,
        execute: impl FnOnce(Vec<V>) -> Result<Vec<V>, E>,
    ) -> Result<(), E> {
        commons::interrupt::check();
        let mut operands = Vec::new();
        self.list.instructions()[index].for_each_operand(|value| operands.push(self.read(value)));
        for (id, value) in self.list.results(index).zip(execute(operands)?) {
            self.write(id, value);
        }
        Ok(())
    }
}
