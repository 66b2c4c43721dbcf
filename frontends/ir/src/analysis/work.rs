//! The work of each RLWE instruction, counted in passes over one residue. A cost model turns that into time.

use super::keys::keys_of;
use crate::id::{PlaintextId, ValueId};
use crate::instruction::{Instruction, Operand, RlweInstruction};
use crate::list::InstructionList;
use commons::rlwe::{Context, State};
use std::ops::{AddAssign, Index, IndexMut};

/// A kind of work that has a rate of its own. Cost models store their rates in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WorkKind {
    /// Writing a row of a sum.
    Sum,
    /// Adding a product of two rows to one.
    Product,
    /// Transforming a row of a rescaling.
    Rescaling,
    /// A keyswitch.
    Keyswitch,
    /// What one of several hoisted rotations does not share.
    Hoisted,
    /// BFV's scale-invariant product.
    Invariant,
    /// Encoding a plaintext.
    Encoding,
    /// Re-randomising a result.
    Export,
}

/// The number of kinds of work.
pub const WORK_KINDS: usize = 8;

/// The residues that are passed over, for each [`WorkKind`].
#[derive(Clone, Copy, Debug, Default)]
pub struct WorkCounts(pub [f64; WORK_KINDS]);

impl WorkCounts {
    /// Counts passes over so many rows, each of which is one polynomial modulo one prime.
    pub fn add_rows(&mut self, kind: WorkKind, context: &Context, rows: usize) {
        self[kind] += rows as f64 * context.ring.size() as f64;
    }
}

impl Index<WorkKind> for WorkCounts {
    type Output = f64;

    fn index(&self, kind: WorkKind) -> &f64 {
        &self.0[kind as usize]
    }
}

impl IndexMut<WorkKind> for WorkCounts {
    fn index_mut(&mut self, kind: WorkKind) -> &mut f64 {
        &mut self.0[kind as usize]
    }
}

impl AddAssign for WorkCounts {
    fn add_assign(&mut self, other: Self) {
        for (own, more) in self.0.iter_mut().zip(other.0) {
            *own += more;
        }
    }
}

fn rows(state: &State) -> usize {
    state.count * state.components * state.limb_count()
}

/// Returns the work of encoding an entry of the constant pool.
pub fn encoding_work(list: &InstructionList, id: PlaintextId) -> WorkCounts {
    let shape = list.plaintext_shape(id);
    let mut work = WorkCounts::default();
    work.add_rows(
        WorkKind::Encoding,
        shape.context,
        shape.count() * (shape.context.limb_count(shape.level) + 4),
    );
    work
}

/// Returns the work of one instruction, without encoding its plaintexts. Only RLWE instructions have any.
pub fn work(list: &InstructionList, index: usize) -> WorkCounts {
    let mut work = WorkCounts::default();
    let Instruction::Rlwe(instruction) = &list.instructions()[index] else { return work };
    let result = list.state(ValueId::new(list.values_before(index)));
    let context = &*result.context;
    let components = |operand: &Operand| match operand {
        Operand::Value(value) => list.state(*value).components,
        Operand::Plaintext(_) | Operand::Scalar(_) => 1,
    };
    // Each term's batch is spread over the items of the sum.
    let term_rows =
        |value: &ValueId| rows(list.state(*value)) / list.state(*value).count * result.count;
    match instruction {
        RlweInstruction::Add(_, right) | RlweInstruction::Subtract(_, right) => {
            work.add_rows(
                WorkKind::Sum,
                context,
                result.count * components(right) * result.limb_count(),
            );
        }
        RlweInstruction::Negate(_)
        | RlweInstruction::MultiplyByI(_)
        | RlweInstruction::SumBlocks(..) => {
            work.add_rows(WorkKind::Sum, context, rows(result));
        }
        RlweInstruction::Multiply(left, right) => {
            add_products(&mut work, result, term_rows(left) * components(right));
        }
        RlweInstruction::MultiplyRelinearize(left, _) => {
            let tensor = State { count: result.count, components: 3, ..list.state(*left).clone() };
            add_products(&mut work, &tensor, 2 * term_rows(left));
            add_keyswitches(&mut work, list, index);
        }
        RlweInstruction::DotPlain(terms) => {
            add_products(&mut work, result, terms.iter().map(|(value, _)| term_rows(value)).sum());
        }
        RlweInstruction::Dot(pairs) => {
            add_products(
                &mut work,
                result,
                pairs.iter().map(|(left, _)| 2 * term_rows(left)).sum(),
            );
        }
        RlweInstruction::DotScalar(values, _) => {
            add_products(&mut work, result, values.iter().map(term_rows).sum());
        }
        RlweInstruction::Rescale(input) | RlweInstruction::RelinearizeRescale(input) => {
            let input = list.state(*input);
            let relinearizes = result.components < input.components;
            match relinearizes {
                true => add_keyswitches(&mut work, list, index),
                false => work.add_rows(WorkKind::Rescaling, context, rows(input)),
            }
        }
        RlweInstruction::Relinearize(_)
        | RlweInstruction::Rotate(..)
        | RlweInstruction::RotateHoisted(..)
        | RlweInstruction::Conjugate(_)
        | RlweInstruction::SwapRows(_) => add_keyswitches(&mut work, list, index),
        RlweInstruction::ModSwitch(input, level) => {
            let input = list.state(*input);
            if *level < input.level {
                let limbs = context.limb_count(input.lowering(*level).from);
                work.add_rows(WorkKind::Rescaling, context, input.count * input.components * limbs);
            }
        }
        RlweInstruction::ModRaise(_) => {
            work.add_rows(WorkKind::Rescaling, context, 2 * rows(result))
        }
        RlweInstruction::DropLevels(..)
        | RlweInstruction::Gather(..)
        | RlweInstruction::Concatenate(_)
        | RlweInstruction::AssumeRange(..)
        | RlweInstruction::AssumeError(..)
        | RlweInstruction::SetScale(..) => {}
    }
    work
}

/// Counts a sum that takes so many products of two rows.
fn add_products(work: &mut WorkCounts, sum: &State, products: usize) {
    let limbs = sum.limb_count();
    if sum.context.is_scale_invariant() && sum.components == 3 {
        work.add_rows(WorkKind::Invariant, &sum.context, sum.count * limbs * (24 + limbs));
    } else {
        work.add_rows(WorkKind::Sum, &sum.context, rows(sum));
        work.add_rows(WorkKind::Product, &sum.context, products.saturating_sub(rows(sum)));
    }
}

/// Counts the hybrid keyswitches of an instruction. Only the first one decomposes its input.
fn add_keyswitches(work: &mut WorkCounts, list: &InstructionList, index: usize) {
    let result = ValueId::new(list.values_before(index));
    let domain = &list.domains()[list.domain_of(result).index()];
    let context = domain.context();
    for (place, (purpose, level)) in keys_of(list, index).into_iter().enumerate() {
        let digits = domain.digits(purpose, level).expect("the list was verified");
        let limbs = context.limb_count(level);
        let special = digits.special.len();
        let digit_count = digits.cut(limbs).count();
        let extended = list.state(result).count * (limbs + special);
        let (kind, passes) = match place {
            0 => (WorkKind::Keyswitch, 10 * digit_count + 16 + limbs + 2 * special),
            _ => (WorkKind::Hoisted, 3 * digit_count + 16 + 2 * special),
        };
        work.add_rows(kind, context, passes * extended);
    }
}
