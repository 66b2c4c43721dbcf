//! Plans under a key that several holders share: what they must be, and how their replies are read.

use crate::error::program::{Outcome, ProgramError, require};
use crate::plan::answers::finish;
use crate::plan::declaration::Form;
use crate::plan::elements::Elements;
use crate::plan::interface::{Interface, Parameters};
use crate::plan::keys::{EncryptedValues, MISSHAPEN};
use crate::plan::layout::TensorLayout;
use crate::plan::values::Values;
use crate::prelude::Scheme;
use crate::rlwe::slots::Slots;
use backend_default::prelude::RlweCiphertext;
use commons::rlwe::{Context, JointPlan};
use specification::prelude::{RlweKeyUse, RlweValue};

/// Returns, for each of a plan's parameter sets, the flooding of its shares and the level of its relinearization key if it has
/// one. It refuses a plan that the holders of a joint key cannot serve.
pub fn sizes(interface: &Interface) -> Outcome<Vec<(JointPlan, Option<usize>)>> {
    let not_joint = || {
        ProgramError::Invalid("the plan is for one key's owner: plan it with `joint_key`".into())
    };
    let Parameters::Rlwe(sets) = &interface.parameters else { return Err(not_joint()) };
    let mut sizes = Vec::new();
    for (set, keys) in sets {
        let joint = JointPlan::of_program(set).ok_or_else(not_joint)?;
        let has_only_totals = interface.parameters.scheme() == Scheme::Bgv
            && interface.outputs.iter().all(|port| port.declared.form == Form::Shares)
            && keys.keys().all(|&key| key == RlweKeyUse::Relinearize);
        require(
            has_only_totals,
            "a joint key reads only sums, counts, means and variances of rows: make each of those an \
             output, and do the rest after decryption",
        )?;
        // A holder records its share of each ciphertext by itself, so the residues that it adds must cancel within one.
        require(
            interface.slot_layout.rows <= interface.slot_layout.block_rows(),
            "under a joint key, a block of rows must fit in one ciphertext",
        )?;
        sizes.push((joint, keys.get(&RlweKeyUse::Relinearize).copied()));
    }
    Ok(sizes)
}

/// Returns the outputs of a reply, given a function that decrypts a batch in one parameter set to its residues.
pub fn read_totals<E: From<ProgramError>>(
    interface: &Interface,
    reply: &EncryptedValues,
    mut decrypt: impl FnMut(usize, &RlweCiphertext, TensorLayout) -> Result<Vec<i64>, E>,
) -> Result<Values, E> {
    let mut values = Values::new();
    for (port, tensor) in reply.of(interface, true)? {
        let layout = interface.slot_layout.place(port.frame(interface.slot_layout.rows));
        let batches = tensor.parts();
        let is_whole = batches.len() == interface.parameters.sets().count()
            && batches.iter().all(|batch| batch.count() == layout.count());
        require(is_whole, MISSHAPEN)?;
        let mut domains = Vec::new();
        for (domain, batch) in batches.iter().enumerate() {
            let slots = Slots::Integer(decrypt(domain, batch, layout)?);
            domains.push((slots, Context::of(&batch.parameters()).unit()));
        }
        let words = Elements::of_slots(layout, domains).into_output(interface, port);
        values = values.with_words(&port.declared.name, port.declared.kind, words);
    }
    Ok(finish(&interface.answers, values)?)
}
