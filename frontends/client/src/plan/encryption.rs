//! Encrypting a plan's inputs, with its secret key or its public one.

use crate::error::circuit;
use crate::error::program::{Outcome, ProgramError, require};
use crate::plan::affine;
use crate::plan::client_plan::ClientPlan;
use crate::plan::declaration::Form;
use crate::plan::encoding::{fresh_encoding, integer_width, tensor_slots};
use crate::plan::interface::{Interface, Port};
use crate::plan::keys::{EncryptedTensor, EncryptedValues, PerScheme, ProgramClientKey};
use crate::plan::parts::{Keeper, Parts};
use crate::plan::values::Values;
use crate::rlwe::keys::VectorPublicKey;
use crate::rlwe::slots::Slots;
use crate::tfhe::dynamic::StoredIntegers;
use backend_default::prelude::RlweCiphertext;
use commons::file::{Fingerprints, Save, Stored};
use commons::rlwe::Context;
use specification::prelude::{Fingerprint, RlweEncoding};
use std::fmt;
use std::sync::Arc;

/// A key that lets anyone encrypt the inputs of a plan that was made with `Planner::contributors`. This key cannot
/// decrypt.
///
/// **Contributors are trusted to keep to the declared ranges.** This key refuses a value outside the ranges. But a
/// contributor who changes the software can encrypt any value, and so change the totals at will without being noticed.
///
/// ```
/// use pozzolan::prelude::*;
///
/// let survey = Table::new(100);
/// let program = Program::new().output("total", &survey.sum(&survey.column("pay", 0..=900_i64)));
/// let plan = Planner::new().contributors().plan(&program)?;
/// let owner = ProgramClientKey::generate(&plan)?;
///
/// let public = owner.public_key()?;
/// let first = public.encrypt_part(&Values::new().with("pay", &[520_i64]))?;
/// let second = public.encrypt_part(&Values::new().with("pay", &[610_i64, 470]))?;
///
/// let server = Device::Cpu.executor(&plan, &owner.evaluation_key()?)?;
/// let reply = server.run(&first.join(&second)?)?;
/// assert_eq!(owner.decrypt(&reply)?.get::<i64>("total")?, [1600]);
/// # Ok::<(), ProgramError>(())
/// ```
#[derive(Clone)]
pub struct ProgramPublicKey {
    #[doc(hidden)]
    pub interface: Arc<Interface>,
    /// The key of each set of RLWE parameters.
    #[doc(hidden)]
    pub keys: Vec<VectorPublicKey>,
}

/// A key that encrypts the words of one input, which have been checked against its declaration.
type Seal<'a> = &'a dyn Fn(&Port, &[u64]) -> circuit::Outcome<EncryptedTensor>;

/// Encrypts the words of one input in each domain, through `encrypt(domain, slots, encoding)`.
fn seal_slots(
    interface: &Interface,
    port: &Port,
    words: &[u64],
    encrypt: impl Fn(usize, &Slots, RlweEncoding) -> circuit::Outcome<RlweCiphertext>,
) -> circuit::Outcome<EncryptedTensor> {
    let mut batches = Vec::new();
    for (domain, set) in interface.parameters.sets().enumerate() {
        let context = Context::of(set);
        let elements = port.slot_elements(interface.slot_layout).map(|at| words[at]);
        let slots = tensor_slots(context, port.declared.kind, elements);
        batches.push(encrypt(domain, &slots, fresh_encoding(context, port.range()))?);
    }
    Ok(PerScheme::Rlwe(batches))
}

/// Encrypts the inputs whose values are given. If one column of the table is, all must be.
fn encrypt_given(
    interface: &Interface,
    fingerprints: Fingerprints,
    values: &Values,
    seal: Seal,
) -> Outcome<Parts> {
    let _span = tracing::info_span!("encrypt").entered();
    interface.check_names(values)?;
    require(
        interface.coefficients.is_none(),
        "the plan has one input, which is packed in coefficients: call `encrypt`",
    )?;
    let is_given = |(_, port): &(usize, &Port)| values.has(port.declared.source_name());
    let (columns, others): (Vec<_>, Vec<_>) =
        interface.inputs.iter().enumerate().partition(|(_, port)| port.declared.is_column());
    let others = Vec::from_iter(others.into_iter().filter(is_given));
    others.iter().try_for_each(|(_, port)| values.input(&port.declared).map(drop))?;
    let table = interface.table().filter(|_| columns.iter().any(is_given));
    let rows = if table.is_some() { interface.given_rows(values)? } else { 0 };
    if let Some(table) = table.filter(|table| !(1..=table.rows).contains(&rows)) {
        table.check(rows, 1)?;
    }
    require(rows > 0 || !others.is_empty(), "the values have none of the encrypted inputs")?;

    let mut parts = Parts::new(fingerprints);
    let mut keeper = Keeper::default();
    let mut push = |ports: &[(usize, &Port)], first_row: usize, rows: usize| {
        let tensors = ports.iter().map(|&(index, port)| {
            Ok((index, seal(port, &values.block(&port.declared, first_row)?)?))
        });
        parts.push(rows, tensors, &mut keeper)
    };
    push(&others, 0, 0)?;
    let block_rows = interface.slot_layout.rows;
    for first_row in (0..rows).step_by(block_rows) {
        push(&columns, first_row, block_rows.min(rows - first_row))?;
    }
    Ok(parts)
}

impl ProgramClientKey {
    /// Encrypts all of the plan's encrypted inputs. Values for the plan's clear inputs are ignored.
    ///
    /// # Errors
    ///
    /// Fails if an input is missing, has the wrong type or length, or has a value outside its declared range. Also
    /// fails if `values` has a name that the plan does not have.
    pub fn encrypt(&self, values: &Values) -> Result<EncryptedValues, ProgramError> {
        self.encrypt_rows(values, usize::MAX)
    }

    /// Encrypts only the inputs that `values` has. [Join](EncryptedValues::join) the result with the other inputs for a
    /// run.
    ///
    /// The columns of a table must be given together, with any number of rows. So a table can be encrypted and stored
    /// once, a part at a time, and each query can be encrypted separately.
    ///
    /// # Errors
    ///
    /// Fails where [`Self::encrypt`] does, except that inputs may be left out. A table with only some of its columns is
    /// refused.
    pub fn encrypt_part(&self, values: &Values) -> Result<EncryptedValues, ProgramError> {
        let seal = |port: &Port, words: &[u64]| self.seal(port, words);
        encrypt_given(&self.interface, self.fingerprints(), values, &seal).map(Into::into)
    }

    /// Returns the key that lets others encrypt inputs.
    ///
    /// # Errors
    ///
    /// Fails unless the plan was made with `Planner::contributors`, which leaves room for the public key's noise.
    pub fn public_key(&self) -> Result<ProgramPublicKey, ProgramError> {
        let keys = self.secrets.parts().iter().map(|secret| secret.public_key().clone());
        ProgramPublicKey::new(self.interface.clone(), keys.collect())
    }

    /// Encrypts inputs of which only the first `rows` are in use. A plan in coefficients sends no others.
    #[doc(hidden)]
    pub fn encrypt_rows(&self, values: &Values, rows: usize) -> Outcome<EncryptedValues> {
        let ports = &self.interface.inputs;
        // Planes take far more memory than their source, so each input's are made again when its turn comes.
        ports.iter().try_for_each(|port| values.input(&port.declared).map(drop))?;
        if let Some(table) = self.interface.table() {
            table.check(self.interface.given_rows(values)?, 1)?;
            return self.encrypt_part(values);
        }
        let _span = tracing::info_span!("encrypt").entered();
        self.interface.check_names(values)?;
        let seal = |port: &Port| {
            let words = values.input(&port.declared)?;
            let Some(layout) = &self.interface.coefficients else {
                return Ok(self.seal(port, &words)?);
            };
            Ok(PerScheme::Rlwe(vec![affine::seal(&self.secrets.parts()[0], layout, &words, rows)?]))
        };
        EncryptedValues::collect(self.interface.fingerprint, false, ports.iter().map(seal))
    }

    /// Encrypts the words of one input, which the caller has checked against its declaration.
    #[doc(hidden)]
    pub fn seal(&self, port: &Port, words: &[u64]) -> circuit::Outcome<EncryptedTensor> {
        let secret = match &self.secrets {
            PerScheme::Tfhe(secret) => secret,
            PerScheme::Rlwe(secrets) => {
                return seal_slots(&self.interface, port, words, |domain, slots, encoding| {
                    secrets[domain].encrypt_slots(slots, encoding)
                });
            }
        };
        let (_, width) = port.frame(self.interface.slot_layout.rows);
        let mut columns = Vec::new();
        for place in 0..width {
            let column = words[place..].iter().step_by(width);
            let values = Vec::from_iter(column.map(|&word| port.declared.kind.integer(word)));
            columns.push(StoredIntegers::encrypt(secret, integer_width(port.range()), &values)?);
        }
        Ok(PerScheme::Tfhe(columns))
    }
}

impl ProgramPublicKey {
    /// Returns the key that has these parts, unless the plan takes no contributors or they are not its own.
    #[doc(hidden)]
    pub fn new(interface: Arc<Interface>, keys: Vec<VectorPublicKey>) -> Outcome<Self> {
        require(
            interface.inputs.iter().all(|port| port.declared.form == Form::Public),
            "only the key's owner can encrypt for this plan: plan it with `contributors`",
        )?;
        let fits =
            keys.iter().map(VectorPublicKey::parameters).eq(interface.parameters.sets().cloned());
        require(fits && !keys.is_empty(), "the public key does not have its plan's parameters")?;
        Ok(Self { interface, keys })
    }

    /// Returns a hash of the whole key and its plan.
    ///
    /// Whoever made this key can read what it encrypts. So a contributor should compare the fingerprint with the key's
    /// owner, or with a trusted holder of a joint key.
    pub fn fingerprint(&self) -> Fingerprint {
        let mut hasher = blake3::Hasher::new_derive_key("pozzolan public key of a plan");
        self.write_to(&mut hasher).expect("a hash takes any bytes");
        let hash = hasher.finalize();
        Fingerprint::from_bytes(std::array::from_fn(|index| hash.as_bytes()[index]))
    }

    /// Returns whether this key was made for `plan`.
    pub fn is_for(&self, plan: impl Into<ClientPlan>) -> bool {
        plan.into().fingerprint() == self.interface.fingerprint
    }

    /// Encrypts the inputs that `values` has, as [`ProgramClientKey::encrypt_part`] does. The result takes twice as
    /// many bytes.
    pub fn encrypt_part(&self, values: &Values) -> Result<EncryptedValues, ProgramError> {
        let seal = |port: &Port, words: &[u64]| {
            seal_slots(&self.interface, port, words, |domain, slots, encoding| {
                self.keys[domain].encrypt_slots(slots, encoding)
            })
        };
        encrypt_given(&self.interface, self.fingerprints(), values, &seal).map(Into::into)
    }
}

impl fmt::Debug for ProgramPublicKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ProgramPublicKey")
            .field("plan", &self.interface.fingerprint)
            .finish_non_exhaustive()
    }
}
