//! Making a list, one verified instruction at a time.

use crate::domain::Domain;
use crate::id::NodeId;
use crate::id::{DomainId, PlaintextId, ValueId};
use crate::infer::{self, Operands, require};
use crate::instruction::{
    Instruction, IntegerInstruction, Operand, PortPart, RlweInstruction, Scalars,
};
use crate::list::{BootstrapRegion, InstructionList, Region, Role};
use crate::plaintext::Plaintext;
use crate::pool::{Diagonals, Entry};
use crate::types::{IntegerType, ValueType};
use client::error::circuit::Outcome;
use commons::file::FileError;
use commons::rlwe::State;
use specification::prelude::{RlweError, RlweRange, RlweScale};
use std::ops::Deref;
use std::sync::Arc;

/// Appends instructions to a list, and refuses each one that an engine would refuse. It dereferences to the list so
/// far, so an algorithm can read the level and the noise bound of what it has made.
///
/// ```
/// use backend_default::prelude::RlweParameters;
/// use commons::rlwe::Context;
/// use pozzolan_ir::{Builder, Domain, DomainId, PortPart, ValueType, analysis};
/// use specification::prelude::RlweKeyUse;
///
/// let parameters = RlweParameters::ckks(1, 20)?;
/// let context = Context::of(&parameters);
/// let fresh = analysis::fresh_state(context, (-1.0..=1.0).into(), 1)?;
///
/// let mut builder = Builder::new(vec![Domain::with_any_key(context)]);
/// let x = builder.input(PortPart { port: 0, part: 0 }, ValueType::Rlwe(DomainId::new(0), fresh));
/// let square = builder.multiply_relinearize(x, x)?;
/// assert_eq!(builder.state(square).level, 0);
/// assert!(builder.multiply_relinearize(square, square).is_err());
/// assert!(analysis::keys(&builder.finish())[0].keys().eq([&RlweKeyUse::Relinearize]));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct Builder {
    list: InstructionList,
    /// The states of the results of the instruction that is being verified.
    results: Vec<State>,
}

/// The values and plaintexts of a list that are in one domain.
struct Scope<'a> {
    list: &'a InstructionList,
    domain: DomainId,
}

impl Operands for Scope<'_> {
    fn value(&self, id: ValueId) -> Outcome<&State> {
        match self.list.types.get(id.index()) {
            Some(ValueType::Rlwe(domain, state)) if *domain == self.domain => Ok(state),
            _ => {
                Err(FileError::invalid(format_args!("{id} is no value of {}", self.domain)).into())
            }
        }
    }

    fn plaintext(&self, id: PlaintextId) -> Outcome<State> {
        let plaintext = (id.index() < self.list.pool.len()).then(|| self.list.plaintext(id));
        match plaintext {
            Some(plaintext) if plaintext.domain == self.domain => {
                Ok(plaintext.state(self.list.context(self.domain))?)
            }
            _ => {
                Err(FileError::invalid(format_args!("{id} is no plaintext of {}", self.domain))
                    .into())
            }
        }
    }
}

/// Declares a method for each RLWE instruction that has one result.
macro_rules! methods {
    ($($method:ident($($argument:ident: $type:ty),*) => $variant:ident;)*) => {$(
        #[doc = concat!("Appends a [`RlweInstruction::", stringify!($variant), "`], and returns its result.")]
        pub fn $method(&mut self, $($argument: $type),*) -> Outcome<ValueId> {
            self.push(Instruction::Rlwe(RlweInstruction::$variant($($argument.into()),*)))
        }
    )*};
}

impl Builder {
    /// Starts a list whose RLWE values are in these domains.
    pub fn new(domains: Vec<Arc<Domain>>) -> Self {
        let list = InstructionList { domains, ..InstructionList::default() };
        Self { list, results: Vec::new() }
    }

    /// Returns the list.
    pub fn finish(self) -> InstructionList {
        self.list
    }

    /// Returns the number of instructions so far.
    pub fn position(&self) -> usize {
        self.list.instructions.len()
    }

    /// Appends an input of a type, and returns its value.
    pub fn input(&mut self, part: PortPart, value_type: ValueType) -> ValueId {
        self.list.types.push(value_type);
        self.append(Instruction::Input(part));
        ValueId::new(self.list.types.len() - 1)
    }

    /// Appends an output.
    pub fn output(&mut self, part: PortPart, value: ValueId) -> Outcome<()> {
        self.push(Instruction::Output(part, value)).map(drop)
    }

    /// Adds an entry to the constant pool, unless its level cannot hold its range.
    pub fn constant(&mut self, plaintext: Plaintext) -> Outcome<PlaintextId> {
        plaintext.state(self.list.context(plaintext.domain))?;
        Ok(self.list.pool.push(Entry::One(plaintext)))
    }

    /// Adds one or more diagonals to the constant pool, and returns the id of each.
    pub fn diagonals(
        &mut self,
        diagonals: Diagonals,
    ) -> Outcome<impl Iterator<Item = PlaintextId> + use<>> {
        let context = self.list.context(diagonals.domain);
        diagonals.plaintext(0, context).state(context)?;
        let first = self.list.pool.push(Entry::Diagonals(diagonals));
        Ok((first.index()..self.list.pool.len()).map(PlaintextId::new))
    }

    /// Verifies an instruction other than an input, appends it, and returns the id of its first result.
    pub fn push(&mut self, instruction: Instruction) -> Outcome<ValueId> {
        let first = ValueId::new(self.list.types.len());
        match &instruction {
            Instruction::Input(_) => unreachable!("an input comes with its type"),
            Instruction::Output(_, value) => require(*value < first, "an output has no value")?,
            Instruction::Rlwe(rlwe) => {
                let operand = instruction.first_operand().ok_or(RlweError::Empty)?;
                let Some(&ValueType::Rlwe(domain, _)) = self.list.types.get(operand.index()) else {
                    return Err(
                        FileError::invalid(format_args!("{operand} is no RLWE value")).into()
                    );
                };
                let scope = Scope { list: &self.list, domain };
                self.results.clear();
                infer::rlwe(rlwe, &self.list.domains[domain.index()], &scope, |state| {
                    self.results.push(state)
                })?;
                self.list
                    .types
                    .extend(self.results.drain(..).map(|state| ValueType::Rlwe(domain, state)));
            }
            Instruction::Integer(integer) => {
                let result = infer::integer(integer, |value| self.column(value))?;
                self.list.types.push(ValueType::Integer(result));
            }
        }
        self.append(instruction);
        Ok(first)
    }

    fn column(&self, value: ValueId) -> Outcome<IntegerType> {
        match self.list.types.get(value.index()) {
            Some(ValueType::Integer(column)) => Ok(*column),
            _ => Err(FileError::invalid(format_args!("{value} is no TFHE value")).into()),
        }
    }

    fn append(&mut self, instruction: Instruction) {
        self.list.instructions.push(instruction);
        self.list.value_counts.push(self.list.types.len() as u32);
    }

    methods! {
        add(left: ValueId, right: impl Into<Operand>) => Add;
        subtract(left: ValueId, right: impl Into<Operand>) => Subtract;
        negate(input: ValueId) => Negate;
        multiply(left: ValueId, right: impl Into<Operand>) => Multiply;
        multiply_relinearize(left: ValueId, right: ValueId) => MultiplyRelinearize;
        multiply_by_i(input: ValueId) => MultiplyByI;
        dot_plain(terms: Vec<(ValueId, PlaintextId)>) => DotPlain;
        dot_scalar(inputs: Vec<ValueId>, scalars: Scalars) => DotScalar;
        dot(pairs: Vec<(ValueId, ValueId)>) => Dot;
        sum_blocks(input: ValueId, count: usize) => SumBlocks;
        relinearize(input: ValueId) => Relinearize;
        relinearize_rescale(input: ValueId) => RelinearizeRescale;
        rotate(input: ValueId, steps: usize) => Rotate;
        conjugate(input: ValueId) => Conjugate;
        swap_rows(input: ValueId) => SwapRows;
        rescale(input: ValueId) => Rescale;
        mod_switch(input: ValueId, level: usize) => ModSwitch;
        drop_levels(input: ValueId, level: usize) => DropLevels;
        mod_raise(input: ValueId) => ModRaise;
        gather(input: ValueId, items: Vec<usize>) => Gather;
        concatenate(inputs: Vec<ValueId>) => Concatenate;
        assume_range(input: ValueId, range: RlweRange) => AssumeRange;
        assume_error(input: ValueId, error: f64) => AssumeError;
        set_scale(input: ValueId, scale: RlweScale) => SetScale;
    }

    /// Appends a [`RlweInstruction::RotateHoisted`], and returns its result for each step.
    pub fn rotate_hoisted(&mut self, input: ValueId, steps: Vec<usize>) -> Outcome<Vec<ValueId>> {
        self.push(Instruction::Rlwe(RlweInstruction::RotateHoisted(input, steps.into())))?;
        Ok(self.list.results(self.position() - 1).collect())
    }

    /// Appends a TFHE instruction, and returns its result.
    pub fn integer(&mut self, instruction: IntegerInstruction) -> Outcome<ValueId> {
        self.push(Instruction::Integer(instruction))
    }

    /// Makes a region of all the instructions since the last region.
    pub fn end_region(&mut self, node: NodeId, role: Role, result: ValueId) {
        let start = self.list.regions.last().map_or(0, |region| region.span.end);
        self.list.regions.push(Region { node, role, span: start..self.position(), result });
    }

    /// Marks the latest instructions as a bootstrap of `input`, whose phases started at these positions.
    pub fn end_bootstrap(&mut self, input: ValueId, starts: [usize; 4]) {
        let mut boundaries = [self.position(); 5];
        boundaries[..4].copy_from_slice(&starts);
        self.list.bootstraps.push(BootstrapRegion { input, boundaries });
    }
}

impl Deref for Builder {
    type Target = InstructionList;

    fn deref(&self) -> &InstructionList {
        &self.list
    }
}
