//! RLWE instructions on clear slots.
//!
//! A slot is a double: a real on CKKS, and a residue below the plaintext modulus on BGV and BFV. Levels and scales do
//! not show in it. CKKS's imaginary parts hold only noise outside a bootstrap, so they are left out.

use client::error::program::{Outcome, ProgramError};
use client::rlwe::slots::{Slots, real_scale};
use commons::rlwe::{Context, Scalar};
use commons::rns::Modulus;
use ir::{ClearInputs, Instruction, InstructionList, Operand, PlaintextId, RlweInstruction};
use std::iter::zip;
use std::sync::Arc;

/// The slots of each ciphertext of a batch. A plaintext's may be one period of them.
pub(crate) type Batch = Vec<Arc<Vec<f64>>>;

/// The arithmetic of one domain's slots.
#[derive(Clone, Copy)]
pub(crate) struct SlotRing<'a> {
    context: &'a Context,
    modulus: Option<Modulus>,
}

impl<'a> SlotRing<'a> {
    pub(crate) fn new(context: &'a Context) -> Self {
        Self { context, modulus: context.settings.scheme.plaintext_modulus().map(Modulus) }
    }

    fn integer(self, integer: i64) -> f64 {
        self.modulus.map_or(integer as f64, |modulus| modulus.of_integer(integer) as f64)
    }

    /// Returns a number as a plaintext, whose period is one slot.
    fn scalar(self, scalar: Scalar) -> Batch {
        let slot = match scalar {
            Scalar::Real(real) => real,
            Scalar::Integer(integer) => self.integer(integer),
        };
        vec![vec![slot].into()]
    }

    /// Returns the batch that holds some slots.
    pub(crate) fn batch(self, slots: Slots) -> Outcome<Batch> {
        let slots = match slots {
            Slots::Real(reals) => reals,
            Slots::Integer(integers) => {
                integers.into_iter().map(|integer| self.integer(integer)).collect()
            }
            Slots::Complex(_) | Slots::Unsigned(_) | Slots::Coefficients(_) => {
                return unsupported();
            }
        };
        Ok(slots.chunks(self.context.slot_count()).map(|item| item.to_vec().into()).collect())
    }

    /// Returns all the slots of a batch, as decryption would.
    pub(crate) fn slots(self, batch: &Batch) -> Slots {
        let slots = batch.iter().flat_map(|item| item.iter().copied());
        match self.modulus {
            Some(_) => Slots::Integer(slots.map(|residue| residue as i64).collect()),
            None => Slots::Real(slots.collect()),
        }
    }

    /// Adds the product of some slots and a period of others to a sum.
    fn add_product(self, sum: &mut [f64], left: &[f64], right: &[f64]) {
        fn each(sum: &mut [f64], left: &[f64], right: &[f64], term: impl Fn(f64, f64, f64) -> f64) {
            if let [factor] = *right {
                return zip(sum, left).for_each(|(sum, &left)| *sum = term(*sum, left, factor));
            }
            for (sum, left) in zip(sum.chunks_mut(right.len()), left.chunks(right.len())) {
                zip(sum, zip(left, right))
                    .for_each(|(sum, (&left, &right))| *sum = term(*sum, left, right));
            }
        }
        match self.modulus {
            None => each(sum, left, right, |sum, left, right| sum + left * right),
            Some(modulus) => each(sum, left, right, |sum, left, right| {
                ((sum as u64 + modulus.mul(left as u64, right as u64)) % modulus.0) as f64
            }),
        }
    }

    /// Returns a sum of `count` ciphertexts, each of whose terms is a batch times a batch or a plaintext.
    fn sum_of_products<'b>(
        self,
        count: usize,
        terms: impl Iterator<Item = Outcome<(&'b Batch, Batch)>>,
    ) -> Outcome<Batch> {
        let mut sums = vec![vec![0.0; self.context.slot_count()]; count];
        for term in terms {
            let (left, right) = term?;
            // A batch of one is paired with every item of the other.
            for (item, sum) in sums.iter_mut().enumerate() {
                self.add_product(sum, &left[item % left.len()], &right[item % right.len()]);
            }
        }
        Ok(sums.into_iter().map(Arc::new).collect())
    }

    /// Returns `left + sign * right`, where `right` may be a plaintext.
    pub(crate) fn add(self, count: usize, left: &Batch, sign: i64, right: &Batch) -> Batch {
        let signs = vec![self.integer(sign); self.context.slot_count()];
        let item = |item: usize| {
            let mut sum = left[item % left.len()].to_vec();
            self.add_product(&mut sum, &signs, &right[item % right.len()]);
            sum.into()
        };
        (0..count).map(item).collect()
    }

    fn rotate(self, batch: &Batch, steps: usize) -> Batch {
        let row = self.context.row_length();
        permute(batch, |slots| {
            slots.chunks_mut(row).for_each(|row| row.rotate_left(steps % row.len()))
        })
    }
}

fn permute(batch: &Batch, permute: impl Fn(&mut [f64])) -> Batch {
    let item = |item: &Arc<Vec<f64>>| {
        let mut slots = item.to_vec();
        permute(&mut slots);
        slots.into()
    };
    batch.iter().map(item).collect()
}

fn unsupported<T>() -> Outcome<T> {
    Err(ProgramError::Invalid(
        "the plan has complex numbers outside a bootstrap, which cannot be simulated".into(),
    ))
}

/// Returns the results of the RLWE instruction at an index, with no noise.
pub(crate) fn execute(
    list: &InstructionList,
    index: usize,
    mut operands: Vec<Batch>,
    clear: &ClearInputs,
) -> Outcome<Vec<Batch>> {
    let Instruction::Rlwe(instruction) = &list.instructions()[index] else {
        unreachable!("it is on RLWE")
    };
    let result = list.state(list.results(index).next().expect("it has a result"));
    let ring = SlotRing::new(&result.context);
    let plaintext =
        |id: PlaintextId| ring.batch(list.plaintext(id).values.evaluate(ring.context, clear));
    let right = |operand: &Operand| match *operand {
        Operand::Value(_) => Ok(operands[1].clone()),
        Operand::Plaintext(id) => plaintext(id),
        Operand::Scalar(scalar) => Ok(ring.scalar(scalar)),
    };
    let input = &operands[0];
    let product =
        |factor: Batch| ring.sum_of_products(result.count, [Ok((input, factor))].into_iter());
    Ok(vec![match instruction {
        RlweInstruction::Add(_, operand) => ring.add(result.count, input, 1, &right(operand)?),
        RlweInstruction::Subtract(_, operand) => {
            ring.add(result.count, input, -1, &right(operand)?)
        }
        RlweInstruction::Negate(_) => product(ring.scalar(Scalar::Integer(-1)))?,
        RlweInstruction::Multiply(_, operand) => product(right(operand)?)?,
        RlweInstruction::MultiplyRelinearize(..) => product(operands[1].clone())?,
        RlweInstruction::DotPlain(terms) => ring.sum_of_products(
            result.count,
            zip(&operands, terms).map(|(left, (_, id))| Ok((left, plaintext(*id)?))),
        )?,
        RlweInstruction::DotScalar(_, scalars) => {
            let factors = scalars.iter(ring.context).map(|scalar| ring.scalar(scalar));
            ring.sum_of_products(result.count, zip(&operands, factors).map(Ok))?
        }
        RlweInstruction::Dot(_) => {
            let pairs =
                operands.as_chunks().0.iter().map(|[left, right]| Ok((left, right.clone())));
            ring.sum_of_products(result.count, pairs)?
        }
        RlweInstruction::Rotate(_, steps) => ring.rotate(input, *steps),
        RlweInstruction::RotateHoisted(_, steps) => {
            return Ok(steps.iter().map(|&steps| ring.rotate(input, steps)).collect());
        }
        RlweInstruction::SwapRows(_) => permute(input, |slots| slots.rotate_left(slots.len() / 2)),
        RlweInstruction::Gather(_, items) => {
            items.iter().map(|&item| input[item].clone()).collect()
        }
        RlweInstruction::Concatenate(_) => operands.concat(),
        RlweInstruction::SetScale(value, scale) => product(
            ring.scalar(Scalar::Real(real_scale(list.state(*value).scale) / real_scale(*scale))),
        )?,
        RlweInstruction::Conjugate(_)
        | RlweInstruction::SumBlocks(..)
        | RlweInstruction::Relinearize(_)
        | RlweInstruction::RelinearizeRescale(_)
        | RlweInstruction::Rescale(_)
        | RlweInstruction::ModSwitch(..)
        | RlweInstruction::DropLevels(..)
        | RlweInstruction::AssumeRange(..)
        | RlweInstruction::AssumeError(..) => operands.remove(0),
        RlweInstruction::MultiplyByI(_) | RlweInstruction::ModRaise(_) => return unsupported(),
    }])
}
