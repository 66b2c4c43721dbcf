//! The keys of a plan, and encrypting and decrypting its values with them.

use crate::error::program::{Outcome, ProgramError, require};
use crate::plan::affine;
use crate::plan::answers::finish;
use crate::plan::client_plan::ClientPlan;
use crate::plan::declaration::Declaration;
use crate::plan::elements::Elements;
use crate::plan::flags::Verdict;
use crate::plan::interface::{Interface, Parameters, Port};
use crate::plan::layout::TensorLayout;
use crate::plan::ledger::Ledger;
use crate::plan::parts::Parts;
use crate::plan::spool::{HELD_BYTES, Spool};
use crate::plan::switch::{SwitchKeys, keyswitch_key};
use crate::plan::values::Values;
use crate::rlwe::batch::batch_bytes;
use crate::rlwe::keys::{VectorClientKey, VectorEvaluationKey};
use crate::rlwe::slots::Slots;
use crate::tfhe::dynamic::StoredIntegers;
use crate::tfhe::keys::{ClientKey, EvaluationKey};
use backend_default::prelude::RlweCiphertext;
use commons::file::{FileError, Fingerprints, Reader, Stored};
use commons::rlwe::Context;
use specification::prelude::{Fingerprint, RlweValue};
use std::borrow::Cow;
use std::fmt;
use std::iter::zip;
use std::sync::Arc;

/// A key or a tensor, in the form that its plan's scheme gives it.
#[derive(Clone, Debug, PartialEq)]
pub enum PerScheme<T, V> {
    /// The one part on TFHE.
    Tfhe(T),
    /// A part for each set of RLWE parameters.
    Rlwe(Vec<V>),
}

impl<T, V> PerScheme<T, V> {
    /// Returns the part for each set of RLWE parameters. TFHE has none.
    pub fn parts(&self) -> &[V] {
        if let Self::Rlwe(parts) = self { parts } else { &[] }
    }
}

impl<T: Stored, V: Stored> PerScheme<Box<T>, V> {
    /// Returns the fingerprint of the key of the first part, which stands for the whole.
    pub(crate) fn key_fingerprint(&self) -> Fingerprint {
        match self {
            Self::Tfhe(part) => part.fingerprints().key,
            Self::Rlwe(parts) => parts[0].fingerprints().key,
        }
    }
}

/// One encrypted tensor: a column for each place in a row on TFHE, or else a batch for each parameter set.
pub type EncryptedTensor = PerScheme<Vec<StoredIntegers>, RlweCiphertext>;

impl EncryptedTensor {
    /// Returns a tensor with the parts of this one, and then those of another on the same scheme.
    pub fn join(mut self, other: Self) -> Self {
        match (&mut self, other) {
            (Self::Tfhe(columns), Self::Tfhe(more)) => columns.extend(more),
            (Self::Rlwe(batches), Self::Rlwe(more)) => batches.extend(more),
            _ => unreachable!("a plan has one scheme"),
        }
        self
    }
}

/// The secret key that encrypts a plan's inputs and decrypts its outputs.
///
/// The key knows the names, shapes and ranges of those values, and nothing else of the program. The secret is wiped on
/// drop, and `Debug` does not show it.
///
/// ```
/// use pozzolan::prelude::*;
///
/// let amounts = Tensor::encrypted("amounts", &[3], 0..=100_i64);
/// let plan = Program::new().output("total", &amounts.sum(0)).plan()?;
///
/// // The key's owner needs only the client's part of the plan.
/// let client = ProgramClientKey::generate(plan.client())?;
/// let inputs = client.encrypt(&Values::new().with("amounts", &[3_i64, 40, 7]))?;
///
/// let server = Device::Cpu.executor(&plan, &client.evaluation_key()?)?;
/// let outputs = server.run(&inputs)?;
/// assert_eq!(client.decrypt(&outputs)?.get::<i64>("total")?, [50]);
/// # Ok::<(), ProgramError>(())
/// ```
#[derive(Clone)]
pub struct ProgramClientKey {
    #[doc(hidden)]
    pub interface: Arc<Interface>,
    #[doc(hidden)]
    pub secrets: PerScheme<Box<ClientKey>, VectorClientKey>,
    #[doc(hidden)]
    pub ledger: Arc<Ledger>,
    /// The key of the plan's tail, if it has one.
    #[doc(hidden)]
    pub tail: Option<Box<Self>>,
}

/// A key that lets its holder run one plan, and never decrypt. It has only the keys that the plan needs.
#[derive(Clone, Debug, PartialEq)]
pub struct ProgramEvaluationKey {
    #[doc(hidden)]
    pub plan: Fingerprint,
    #[doc(hidden)]
    pub keys: PerScheme<Box<EvaluationKey>, VectorEvaluationKey>,
    #[doc(hidden)]
    pub switch: Option<Box<SwitchKeys>>,
}

/// The encrypted inputs of a plan (a *query*), or its encrypted outputs (a *reply*).
///
/// The values are in the host's memory, except that inputs beyond the first 256 MiB are kept in a temporary file.
/// Inputs that were [encrypted separately](ProgramClientKey::encrypt_part) are [joined](Self::join) for a run, and may
/// stay in their [file](Self::open) until the run reads them.
#[derive(Clone, Debug)]
pub struct EncryptedValues {
    #[doc(hidden)]
    pub plan: Fingerprint,
    #[doc(hidden)]
    pub are_outputs: bool,
    #[doc(hidden)]
    pub tensors: Vec<EncryptedTensor>,
    /// The tensors after those.
    pub(crate) spool: Spool,
    /// The inputs, in place of those tensors, if they were encrypted apart or have a table.
    pub(crate) parts: Option<Parts>,
}

impl From<Parts> for EncryptedValues {
    fn from(parts: Parts) -> Self {
        let plan = parts.fingerprints().parameters;
        Self { parts: Some(parts), ..Self::new(plan, false, Vec::new()) }
    }
}

impl PartialEq for EncryptedValues {
    fn eq(&self, other: &Self) -> bool {
        let is_equal = |port| matches!((self.tensor(port), other.tensor(port)), (Ok(own), Ok(its)) if own == its);
        (self.plan, self.are_outputs, self.count())
            == (other.plan, other.are_outputs, other.count())
            && (0..self.count()).all(is_equal)
            && self.parts == other.parts
    }
}

impl EncryptedValues {
    /// Returns the values of a plan that are these tensors.
    #[doc(hidden)]
    pub fn new(plan: Fingerprint, are_outputs: bool, tensors: Vec<EncryptedTensor>) -> Self {
        Self { plan, are_outputs, tensors, spool: Spool::default(), parts: None }
    }

    /// Returns these inputs together with other inputs of the same plan and key. The result has the table rows of
    /// both sides. No ciphertext is copied.
    ///
    /// # Errors
    ///
    /// Fails unless both sides come from `encrypt_part` or have a table. Also fails if the same part is on both sides.
    /// Missing inputs and repeated names are refused later, by the run.
    pub fn join(&self, other: &Self) -> Result<Self, ProgramError> {
        let (Some(own), Some(others)) = (&self.parts, &other.parts) else {
            return Err(ProgramError::Invalid(
                "only inputs from `encrypt_part` can be joined".into(),
            ));
        };
        Ok(own.clone().join(others)?.into())
    }

    /// Returns the number of table rows in these inputs. That number is not secret.
    pub fn rows(&self) -> usize {
        self.parts.as_ref().map_or(0, Parts::rows)
    }

    /// Returns a number for each block of the table.
    #[doc(hidden)]
    pub fn blocks(&self) -> Vec<usize> {
        self.parts.as_ref().map(Parts::block_ids).unwrap_or_default()
    }

    /// Returns the tensor of a port in one of those blocks.
    #[doc(hidden)]
    pub fn block_tensor(&self, block: usize, port: usize) -> Outcome<Cow<'_, EncryptedTensor>> {
        self.parts.as_ref().expect("it has a block").tensor(Some(block), port)
    }

    /// Returns the values of a plan from its tensors as they come, and spools those that are too many to hold.
    pub(crate) fn collect<E: From<FileError>>(
        plan: Fingerprint,
        are_outputs: bool,
        tensors: impl Iterator<Item = Result<EncryptedTensor, E>>,
    ) -> Result<Self, E> {
        let mut values = Self::new(plan, are_outputs, Vec::new());
        let mut held = 0;
        for tensor in tensors {
            let tensor = tensor?;
            if held < HELD_BYTES || are_outputs {
                held += tensor.parts().iter().map(batch_bytes).sum::<u64>();
                values.tensors.push(tensor);
            } else {
                Reader::require(!tensor.parts().is_empty(), "its tensors are of two schemes")?;
                values.spool.push(tensor.parts())?;
            }
        }
        Ok(values)
    }

    /// Returns the number of tensors.
    #[doc(hidden)]
    pub fn count(&self) -> usize {
        self.tensors.len() + self.spool.len()
    }

    /// Returns the tensor of a port, which for a column is its first block.
    #[doc(hidden)]
    pub fn tensor(&self, port: usize) -> Outcome<Cow<'_, EncryptedTensor>> {
        if let Some(parts) = &self.parts {
            return parts.tensor(None, port);
        }
        Ok(match self.tensors.get(port) {
            Some(tensor) => Cow::Borrowed(tensor),
            None => Cow::Owned(PerScheme::Rlwe(self.spool.get(port - self.tensors.len())?)),
        })
    }

    /// Returns each tensor in memory with its port, or refuses values that are not this plan's outputs (or else its inputs).
    #[doc(hidden)]
    pub fn of<'a>(
        &'a self,
        interface: &'a Interface,
        outputs: bool,
    ) -> Outcome<impl Iterator<Item = (&'a Port, &'a EncryptedTensor)>> {
        interface.check(self.plan)?;
        let side = |are_outputs| if are_outputs { "outputs" } else { "inputs" };
        let found = side(self.are_outputs);
        let expected = side(outputs);
        require(
            found == expected,
            format_args!("these are the plan's {found}, and its {expected} are needed"),
        )?;
        let ports = match outputs {
            true => Vec::from_iter(interface.all_replies()),
            false => Vec::from_iter(&interface.inputs),
        };
        match &self.parts {
            Some(parts) => parts.check(interface)?,
            None => {
                let has_all =
                    ports.len() == self.count() && (outputs || interface.table().is_none());
                require(has_all, MISSHAPEN)?;
            }
        }
        Ok(zip(ports, &self.tensors))
    }
}

/// The message for encrypted values whose tensors do not fit their ports.
pub const MISSHAPEN: &str = "the encrypted values are not in the form that their plan has";

impl ProgramClientKey {
    /// Generates a new secret key for a `Plan` or a [`ClientPlan`].
    pub fn generate(plan: impl Into<ClientPlan>) -> Result<Self, ProgramError> {
        Self::of(plan.into().interface)
    }

    /// Samples a new key for an interface.
    #[doc(hidden)]
    pub fn of(interface: Arc<Interface>) -> Outcome<Self> {
        require(
            interface.parameters.sets().all(|set| set.settings().key_shares == 1),
            "the plan is for a joint key, which its holders make with `JointProgramKey::open`",
        )?;
        let secrets = match &interface.parameters {
            Parameters::Tfhe(parameters) => {
                PerScheme::Tfhe(Box::new(ClientKey::generate(*parameters)?))
            }
            parameters => PerScheme::Rlwe(
                parameters.sets().map(VectorClientKey::generate).collect::<Result<_, _>>()?,
            ),
        };
        let key = secrets.key_fingerprint();
        let ledger = Ledger::in_memory(Fingerprints { parameters: interface.fingerprint, key });
        let tail = interface.tail.clone().map(Self::of).transpose()?.map(Box::new);
        Ok(Self { interface, secrets, ledger: ledger.into(), tail })
    }

    /// Makes the key that a server runs the plan with.
    pub fn evaluation_key(&self) -> Result<ProgramEvaluationKey, ProgramError> {
        let _span = tracing::info_span!("evaluation_key").entered();
        let keys = match (&self.secrets, &self.interface.parameters) {
            (PerScheme::Tfhe(secret), _) => PerScheme::Tfhe(secret.evaluation_key()?.into()),
            (PerScheme::Rlwe(secrets), Parameters::Rlwe(parts)) => {
                let keys =
                    zip(secrets, parts).map(|(secret, (_, uses))| secret.evaluation_key_with(uses));
                PerScheme::Rlwe(keys.collect::<Result<_, _>>()?)
            }
            _ => unreachable!("its secrets have its parameters"),
        };
        let mut switch = None;
        if let Some(tail) = &self.tail
            && let PerScheme::Tfhe(to) = &tail.secrets
        {
            let from = self.secrets.parts().iter().map(|from| keyswitch_key(from, to));
            let from = from.collect::<Result<_, _>>()?;
            let PerScheme::Tfhe(tail) = tail.evaluation_key()?.keys else {
                unreachable!("a tail is on TFHE")
            };
            switch = Some(Box::new(SwitchKeys { tail, from }));
        }
        Ok(ProgramEvaluationKey { plan: self.interface.fingerprint, keys, switch })
    }

    /// Decrypts outputs for the key's owner alone (IND-CPA). This adds no flooding noise, and spends none of the key's
    /// budget.
    ///
    /// **Whoever sees both a decrypted real and its ciphertext can find the key.** Use [`Self::decrypt`] for results
    /// that others may see.
    pub fn decrypt_private(&self, outputs: &EncryptedValues) -> Result<Values, ProgramError> {
        let mut values = self.open_all(outputs)?;
        let verdict = Verdict::take(&self.interface, &mut values, usize::MAX)?;
        self.unless_refused(values, &verdict)
    }

    /// Decrypts outputs as [`Self::decrypt_private`] does, and says which of the first `rows` their flags refuse.
    #[doc(hidden)]
    pub fn decrypt_rows_private(
        &self,
        outputs: &EncryptedValues,
        rows: usize,
    ) -> Outcome<(Values, Verdict)> {
        let mut values = self.open_all(outputs)?;
        let verdict = Verdict::take(&self.interface, &mut values, rows)?;
        Ok((values, verdict))
    }

    /// Returns the user's outputs from those that travelled, unless their flags have refused a row.
    pub(super) fn unless_refused(&self, values: Values, verdict: &Verdict) -> Outcome<Values> {
        if verdict.refused.is_empty() {
            return finish(&self.interface.answers, values);
        }
        Err(ProgramError::BlownUp { name: self.interface.outputs[0].declared.name.clone() })
    }

    /// Decrypts every output, with any flags, which the caller must read.
    pub(super) fn open_all(&self, outputs: &EncryptedValues) -> Outcome<Values> {
        let _span = tracing::info_span!("decrypt").entered();
        // Flags tell which ciphertexts are ruined, and the others are still of use.
        let has_flags = self.interface.outputs.iter().any(Port::is_flag);
        let mut values = Values::new();
        for (index, (port, tensor)) in outputs.of(&self.interface, true)?.enumerate() {
            let is_tails = index >= self.interface.replies().len();
            let key = self.tail.as_deref().filter(|_| is_tails).unwrap_or(self);
            let Declaration { name, kind, .. } = &*port.declared;
            let frame = port.frame(key.interface.slot_layout.rows);
            let elements = key.open(frame, tensor, (!has_flags).then_some(port))?;
            values = values.with_words(name, *kind, elements.into_output(&key.interface, port));
        }
        Ok(values)
    }

    /// Decrypts a tensor with these rows and this width. If it is an `output`, its masking is checked.
    #[doc(hidden)]
    pub fn open(
        &self,
        frame: (usize, usize),
        tensor: &EncryptedTensor,
        output: Option<&Port>,
    ) -> Outcome<Elements> {
        if let Some(layout) = &self.interface.coefficients {
            let [batch] = tensor.parts() else {
                return Err(ProgramError::Invalid(MISSHAPEN.into()));
            };
            return affine::open(&self.secrets.parts()[0], layout, batch).map(Elements::Reals);
        }
        let layout = self.interface.slot_layout.place(frame);
        match (&self.secrets, tensor) {
            (PerScheme::Tfhe(secret), PerScheme::Tfhe(columns))
                if columns.len() == layout.width =>
            {
                let columns = columns.iter().map(|column| column.decrypt(secret));
                let columns = columns.collect::<Result<Vec<_>, _>>()?;
                require(columns.iter().all(|column| column.len() == layout.rows), MISSHAPEN)?;
                Ok(Elements::of_columns(&columns))
            }
            (PerScheme::Rlwe(secrets), PerScheme::Rlwe(batches))
                if batches.len() == secrets.len() =>
            {
                let mut domains = Vec::new();
                for (secret, batch) in zip(secrets, batches) {
                    require(batch.count() == layout.count(), MISSHAPEN)?;
                    let slots = secret.decrypt_slots(batch)?;
                    if let (Slots::Real(slots), Some(port)) = (&slots, output) {
                        self.check_masked(port, layout, slots)?;
                    }
                    domains.push((slots, Context::of(&batch.parameters()).unit()));
                }
                Ok(Elements::of_slots(layout, domains))
            }
            _ => Err(ProgramError::Invalid(MISSHAPEN.into())),
        }
    }

    /// Refuses a masked (discreet) output with a slot that is further from what it could be than its error.
    fn check_masked(&self, port: &Port, layout: TensorLayout, slots: &[f64]) -> Outcome {
        let policy = self.interface.policy;
        let (min, max) = port.range().reals();
        let error = policy.allowed(port.declared.kind);
        let is_sound = |(element, slot): (Option<usize>, &f64)| {
            slot.abs() <= error || element.is_some() && (min - error..=max + error).contains(slot)
        };
        if policy.is_discreet && !zip(layout.own_elements(usize::MAX), slots).all(is_sound) {
            return Err(ProgramError::BlownUp { name: port.declared.name.clone() });
        }
        Ok(())
    }
}

impl fmt::Debug for ProgramClientKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ProgramClientKey")
            .field("plan", &self.interface.fingerprint)
            .finish_non_exhaustive()
    }
}

impl ProgramEvaluationKey {
    /// Refuses a key that was not made for this interface.
    #[doc(hidden)]
    pub fn check(&self, interface: &Interface) -> Outcome {
        interface.check(self.plan)?;
        let fits = match (&self.keys, &interface.parameters) {
            (PerScheme::Tfhe(key), Parameters::Tfhe(set)) => key.public_key().parameters() == *set,
            (PerScheme::Rlwe(keys), Parameters::Rlwe(sets)) => {
                keys.len() == sets.len()
                    && zip(keys, sets).all(|(key, (parameters, uses))| key.is_for(parameters, uses))
            }
            _ => false,
        };
        let has_switch = match (&self.switch, interface.tail.as_ref().map(|tail| &tail.parameters))
        {
            (Some(switch), Some(Parameters::Tfhe(set))) => switch.fits(&interface.parameters, *set),
            (switch, tail) => switch.is_none() && tail.is_none(),
        };
        let fits = fits && has_switch;
        require(fits, "the evaluation key does not have the parameters and the keys of its plan")
    }
}
