//! From the slots or the columns of a tensor back to its elements.

use crate::plan::declaration::Form;
use crate::plan::interface::{Interface, Port};
use crate::plan::layout::TensorLayout;
use crate::plan::number::{ElementType, Words};
use crate::rlwe::slots::Slots;
use commons::interval::Interval;
use commons::rns::Modulus;
use std::iter::zip;

/// The elements of a tensor, as its scheme holds them.
pub enum Elements {
    /// The reals of CKKS.
    Reals(Vec<f64>),
    /// The integers of TFHE.
    Integers(Vec<i128>),
    /// The residues of BGV or BFV, with their modulus.
    Residues(Vec<i128>, i128),
}

/// Returns each element, from its own slot.
fn gather<T: Copy + Default>(layout: TensorLayout, slots: Vec<T>) -> Vec<T> {
    let mut elements = vec![T::default(); layout.len()];
    for (element, slot) in zip(layout.own_elements(usize::MAX), slots) {
        if let Some(element) = element {
            elements[element] = slot;
        }
    }
    elements
}

impl Elements {
    /// Returns the elements of a tensor on TFHE, which has a column for each place in a row.
    pub fn of_columns(columns: &[impl AsRef<[i128]>]) -> Self {
        let rows = columns[0].as_ref().len();
        let row = |row: usize| columns.iter().map(move |column| column.as_ref()[row]);
        Self::Integers((0..rows).flat_map(row).collect())
    }

    /// Returns the elements of a tensor on RLWE, from its slots and the plaintext modulus in each domain.
    pub fn of_slots(layout: TensorLayout, domains: impl IntoIterator<Item = (Slots, u64)>) -> Self {
        let mut residues = vec![0; layout.len()];
        let mut product = 1;
        for (slots, modulus) in domains {
            let slots = match slots {
                Slots::Real(slots) => return Self::Reals(gather(layout, slots)),
                Slots::Integer(slots) => gather(layout, slots),
                Slots::Complex(_) | Slots::Unsigned(_) | Slots::Coefficients(_) => {
                    unreachable!("a plan has reals or centred residues")
                }
            };
            // Garner's step, to the residue modulo the product so far.
            let modulus = Modulus(modulus);
            let reduce = |value: i128| value.rem_euclid(modulus.0.into()) as u64;
            let inverse = modulus.div(1, reduce(product));
            for (residue, slot) in zip(&mut residues, slots) {
                let digit = modulus.mul(reduce(i128::from(slot) - *residue), inverse);
                *residue += product * i128::from(digit);
            }
            product *= i128::from(modulus.0);
        }
        Self::Residues(residues, product)
    }

    /// Returns the elements as integers, given the least that each could be.
    pub fn integers(self, least: impl Fn(usize) -> i128) -> Vec<i128> {
        match self {
            Self::Reals(reals) => reals.into_iter().map(|real| real.round() as i128).collect(),
            Self::Integers(integers) => integers,
            Self::Residues(residues, modulus) => {
                let lift = |(at, residue): (usize, i128)| {
                    least(at) + (residue - least(at)).rem_euclid(modulus)
                };
                residues.into_iter().enumerate().map(lift).collect()
            }
        }
    }

    /// Returns an output as words, with its rows added up if the interface says so.
    pub fn into_output(self, interface: &Interface, port: &Port) -> Words {
        let kind = port.declared.kind;
        let (_, width) = port.frame(interface.slot_layout.rows);
        let sum = |rows: Vec<i128>| {
            Vec::from_iter((0..width).map(|place| rows[place..].iter().step_by(width).sum()))
        };
        let elements = match self {
            _ if !interface.is_summed(port) => self,
            Self::Residues(shares, modulus) if port.declared.form == Form::Shares => {
                Self::Residues(sum(shares), modulus)
            }
            rows => Self::Integers(sum(rows.integers(|_| port.range().integers().0))),
        };
        elements.words(kind, port.range())
    }

    /// Returns the elements as the words of a type, given a range that holds them.
    pub fn words(self, kind: ElementType, range: Interval) -> Words {
        match self {
            Self::Reals(reals) if kind == ElementType::Real => {
                reals.into_iter().map(f64::to_bits).collect()
            }
            elements => {
                let integers = elements.integers(|_| range.integers().0);
                integers.into_iter().map(|integer| kind.word(integer)).collect()
            }
        }
    }
}
