//! What the key's owner knows of a plan: its parameters and keys, and how its inputs and outputs are packed.

use crate::error::program::{Outcome, ProgramError};
use crate::plan::answers::Answer;
use crate::plan::coefficients::CoefficientLayout;
use crate::plan::declaration::{Declaration, Form};
use crate::plan::flooding::{Flooding, ReplyBudget};
use crate::plan::layout::SlotLayout;
use crate::plan::number::ElementType;
use crate::plan::values::Values;
use crate::rlwe::key_levels::KeyLevels;
use crate::scheme::Scheme;
use backend_default::prelude::RlweParameters;
use commons::interval::Interval;
use commons::parameters::TfheParameters;
use commons::rlwe::{Context, JointPlan};
use specification::prelude::Fingerprint;
use std::collections::BTreeSet;
use std::num::NonZeroU64;
use std::sync::Arc;

pub use crate::plan::policy::{FLOODING_BITS, OutputPolicy};

/// The parameters of a plan, and the keys that it uses.
#[derive(Clone, Debug, PartialEq)]
pub enum Parameters {
    /// The parameters of TFHE, whose keys are always the same.
    Tfhe(TfheParameters),
    /// One or two sets for CKKS, BGV or BFV. Two have coprime plaintext moduli, and each computes the whole program.
    Rlwe(Vec<(RlweParameters, KeyLevels)>),
}

/// An encrypted input or an output.
#[derive(Clone, Debug, PartialEq)]
pub struct Port {
    /// The tensor's name, shape, type and ranges.
    pub declared: Arc<Declaration>,
    /// Whether the tensor has the program's rows. Otherwise it is packed as one row.
    pub by_rows: bool,
    /// The level of an output in each set of RLWE parameters. An input has none.
    pub levels: Vec<usize>,
    /// An input is followed by a copy that is rotated left by each of these ascending numbers of positions, which
    /// saves the keys for those rotations. An output has none.
    pub shifts: Vec<usize>,
}

/// All that the key's owner needs to make a plan's keys, encrypt its inputs and decrypt its outputs.
#[derive(Clone, Debug)]
pub struct Interface {
    /// The parameters, and the keys that the plan uses.
    pub parameters: Parameters,
    /// How tensors are packed in slots.
    pub slot_layout: SlotLayout,
    /// How the one input and the one output are packed, if they are in coefficients and not in slots.
    pub coefficients: Option<CoefficientLayout>,
    /// What the plan promises of its outputs.
    pub policy: OutputPolicy,
    /// The encrypted inputs.
    pub inputs: Vec<Port>,
    /// The outputs.
    pub outputs: Vec<Port>,
    /// The names of the clear inputs, and of those that no output turned out to need, if the policy has floods.
    pub other_inputs: Vec<String>,
    /// The outputs of the user's that are computed from these after decryption.
    pub answers: Vec<Answer>,
    /// The part of the plan that runs on TFHE, if the last outputs are switched to it.
    pub tail: Option<Arc<Self>>,
    /// The hash of the other fields, which the plan's keys and encrypted values carry.
    pub fingerprint: Fingerprint,
}

impl Parameters {
    /// Returns the scheme that these parameters are for.
    pub fn scheme(&self) -> Scheme {
        self.sets().next().map_or(Scheme::Tfhe, Scheme::of)
    }

    /// Returns the parameter sets of CKKS, BGV or BFV. TFHE has none.
    pub fn sets(&self) -> impl Iterator<Item = &RlweParameters> {
        let parts = if let Self::Rlwe(parts) = self { &parts[..] } else { &[] };
        parts.iter().map(|(parameters, _)| parameters)
    }

    /// Returns the fingerprint of each parameter set.
    pub(crate) fn fingerprints(&self) -> Vec<Fingerprint> {
        match self {
            Self::Tfhe(parameters) => vec![(*parameters).into()],
            Self::Rlwe(_) => self.sets().map(RlweParameters::fingerprint).collect(),
        }
    }

    /// Returns the layout with this many rows and lanes. A ciphertext of TFHE counts as one slot.
    pub fn slot_layout(&self, rows: usize, lanes: usize) -> SlotLayout {
        match self.sets().next() {
            Some(set) => SlotLayout::new(Context::of(set), rows, lanes),
            None => SlotLayout { rows, lanes, row: 1, slots: 1 },
        }
    }
}

impl Port {
    /// Returns the least range that holds every element.
    pub fn range(&self) -> Interval {
        Interval::of_all(self.declared.ranges.iter().copied())
    }

    /// Returns whether the tensor is the flags of a range check.
    pub fn is_flag(&self) -> bool {
        self.declared.form == Form::Flag
    }

    /// Returns whether the tensor is an output that goes to the plan's tail.
    pub fn is_switched(&self) -> bool {
        matches!(self.declared.form, Form::Switched | Form::SwitchedSign)
    }

    /// Returns the tensor's rows and the elements in each, given the program's rows.
    pub fn frame(&self, rows: usize) -> (usize, usize) {
        let rows = if self.by_rows { rows } else { 1 };
        (rows, self.declared.len() / rows)
    }

    /// Returns the number of ciphertexts that the tensor travels in, with its shifted copies.
    pub fn ciphertext_count(&self, slots: SlotLayout) -> usize {
        slots.place(self.frame(slots.rows)).count() * (1 + self.shifts.len())
    }

    /// Returns the element in each slot of those ciphertexts.
    pub fn slot_elements(&self, slots: SlotLayout) -> impl Iterator<Item = usize> {
        let layout = slots.place(self.frame(slots.rows));
        let shifts = std::iter::once(0).chain(self.shifts.iter().copied());
        shifts.flat_map(move |shift| {
            (0..layout.chunks).flat_map(move |chunk| layout.shifted_elements(chunk, shift))
        })
    }
}

impl Interface {
    /// Refuses values with a name that no input has. An interface that does not list them all cannot tell.
    pub fn check_names(&self, values: &Values) -> Outcome {
        let encrypted = self.inputs.iter().map(|port| port.declared.source_name());
        let known =
            BTreeSet::from_iter(encrypted.chain(self.other_inputs.iter().map(String::as_str)));
        match values.names().find(|name| !known.contains(name)) {
            Some(name) if self.policy.flooding.is_some() => Err(ProgramError::UnknownInput {
                name: name.to_owned(),
                known: known.into_iter().map(String::from).collect(),
            }),
            _ => Ok(()),
        }
    }

    /// Returns the outputs that go to the key's owner, apart from those of the tail.
    pub fn replies(&self) -> &[Port] {
        &self.outputs[..self.outputs.iter().take_while(|port| !port.is_switched()).count()]
    }

    /// Returns all the outputs that go to the key's owner.
    pub(crate) fn all_replies(&self) -> impl Iterator<Item = &Port> {
        self.replies().iter().chain(self.tail.iter().flat_map(|tail| &tail.outputs))
    }

    /// Returns whether the key's owner adds up the rows of an output, which are one block's.
    pub(crate) fn is_summed(&self, output: &Port) -> bool {
        output.by_rows && self.table().is_some()
    }

    /// Returns the number of real values in a full reply.
    pub(crate) fn real_count(&self) -> usize {
        let reals = self.outputs.iter().filter(|port| port.declared.kind == ElementType::Real);
        reals.map(|port| port.declared.len()).sum()
    }

    /// Returns whether several holders share the key of a table's totals.
    pub(crate) fn is_joint(&self) -> bool {
        !self.policy.is_placed && self.parameters.sets().any(|set| set.settings().key_shares > 1)
    }

    /// Returns how many full replies one key may decrypt.
    pub fn reply_budget(&self) -> ReplyBudget {
        if self.is_joint() {
            let SlotLayout { rows, .. } = self.slot_layout;
            let count = |port: &Port| self.slot_layout.place(port.frame(rows)).count() as u64;
            let reply = self.outputs.iter().map(count).sum::<u64>();
            let ciphertexts = reply * self.parameters.sets().count() as u64;
            return ReplyBudget::Proved(JointPlan::PROGRAM_DECRYPTIONS / ciphertexts.max(1));
        }
        match self.policy.flooding {
            _ if self.real_count() == 0 => ReplyBudget::Unlimited,
            None => ReplyBudget::Unplanned,
            Some(Flooding { replies: 0, .. }) => ReplyBudget::Proved(0),
            Some(Flooding { replies, is_proved: true, .. }) => ReplyBudget::Proved(replies),
            Some(Flooding { replies, .. }) => ReplyBudget::Estimated(replies),
        }
    }

    /// Returns how many real values one key may reveal, if there is a limit.
    pub(crate) fn value_budget(&self) -> Option<u64> {
        let reals = NonZeroU64::new(self.real_count() as u64)?;
        Some(self.reply_budget().replies()?.saturating_mul(reals.get()))
    }

    /// Refuses what was made for another plan.
    pub fn check(&self, found: Fingerprint) -> Outcome {
        let expected = self.fingerprint;
        if found == expected { Ok(()) } else { Err(ProgramError::PlanMismatch { expected, found }) }
    }
}
