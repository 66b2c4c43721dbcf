//! The server's side: an evaluation key, prepared for a backend.

mod backend;

use crate::column::Column;
use crate::encoding::{Encoding, Table};
use crate::encrypted::{Ciphertexts, EncryptedColumn, EncryptedDigits};
use crate::error::{CircuitError, OrEngineError, Outcome};
use crate::evaluation_key::EvaluationKey;
use crate::expression::Expression;
use crate::identity::{Identity, host};
use backend::{Backend, Prepared};
use backend_default::TfheBackend;
use specification::prelude::*;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

/// The most lookups that go to the engine at once: enough to fill a GPU many times over, and few
/// enough that their inputs take little memory beside the columns themselves.
const BATCH: usize = 8192;

/// Computes on encrypted values. It holds no secret.
///
/// Clones share the prepared keys, and any number of threads may use them at once.
#[derive(Clone)]
pub struct Evaluator(Arc<Shared>);

struct Shared {
    identity: Identity,
    backend: Box<dyn Backend>,
    lookups: AtomicU64,
}

impl Evaluator {
    /// Prepares a key for the backend of `engine`.
    pub fn new(engine: impl TfheBackend, key: &EvaluationKey) -> Result<Self, CircuitError> {
        let (identity, backend) = (key.identity.clone(), Box::new(Prepared::new(engine, key)?));
        Ok(Self(Arc::new(Shared { identity, backend, lookups: AtomicU64::new(0) })))
    }

    /// Copies a column to where the backend computes.
    ///
    /// # Errors
    ///
    /// If it is under another key.
    pub fn upload(&self, column: &EncryptedColumn) -> Result<Column, CircuitError> {
        self.identity().check(column.parameters, column.key)?;
        let upload = |EncryptedDigits { ciphertexts, noise }: &EncryptedDigits| {
            Ok(Expression::each(
                self.0.backend.upload(&*ciphertexts.expanded()?)?,
                column.len(),
                *noise,
            ))
        };
        Ok(Column::new(self, column.max, column.digits.iter().map(upload).collect::<Outcome<_>>()?))
    }

    /// How many lookups it has done. They are nearly all of the cost, so this measures progress.
    pub fn lookup_count(&self) -> u64 {
        self.0.lookups.load(Ordering::Relaxed)
    }

    pub(crate) fn identity(&self) -> &Identity {
        &self.0.identity
    }

    pub(crate) fn encoding(&self) -> Encoding {
        Encoding::of(&self.identity().parameters)
    }

    pub(crate) fn max_noise(&self) -> f64 {
        self.identity().parameters.max_noise()
    }

    pub(crate) fn check_same(&self, other: &Self) -> Outcome<()> {
        self.identity().check(other.identity().parameters, other.identity().fingerprint)?;
        Arc::ptr_eq(&self.0, &other.0).then_some(()).ok_or(CircuitError::EvaluatorMismatch)
    }

    pub(crate) fn download(&self, values: &[Expression]) -> Outcome<EncryptedDigits> {
        let ciphertexts =
            Ciphertexts::Whole(self.0.backend.download(&values.iter().collect::<Vec<_>>())?);
        Ok(EncryptedDigits { ciphertexts, noise: Expression::max_noise(values) })
    }

    /// Looks each input up in the table of its index, in batches. No lookup goes around this
    /// function's check of the noise.
    pub(crate) fn lookup<'a>(
        &self,
        inputs: impl IntoIterator<Item = (&'a Expression, usize)>,
        tables: &[Table],
    ) -> Outcome<Vec<Expression>> {
        let (inputs, indices): (Vec<_>, Vec<_>) = inputs.into_iter().unzip();
        let (noise, limit) = (Expression::max_noise(inputs.iter().copied()), self.max_noise());
        if noise > limit {
            return Err(CircuitError::Noise { noise, limit });
        }
        let (mut engine, settings) = (host()?, self.identity().parameters.settings());
        let accumulator = |table| self.encoding().accumulator(table, settings.polynomial_size.0);
        let words: Vec<_> = tables.iter().flat_map(accumulator).collect();
        let plaintexts = engine.create_plaintext_vector_from(&words).or_engine_error()?;
        let (size, count) =
            (settings.glwe_dimension.to_glwe_size(), GlweCiphertextCount(tables.len()));
        let tables = engine
            .trivially_encrypt_glwe_ciphertext_vector(size, count, &plaintexts)
            .or_engine_error()?;
        let mut outputs = Vec::with_capacity(inputs.len());
        for (inputs, indices) in inputs.chunks(BATCH).zip(indices.chunks(BATCH)) {
            let batch = self.0.backend.lookup(inputs, &tables, indices)?;
            outputs.extend(Expression::each(batch, inputs.len(), 1.0));
            self.0.lookups.fetch_add(inputs.len() as u64, Ordering::Relaxed);
        }
        Ok(outputs)
    }

    /// Looks every input up in one table.
    pub(crate) fn map(&self, inputs: &[Expression], table: Table) -> Outcome<Vec<Expression>> {
        self.lookup(inputs.iter().map(|input| (input, 0)), &[table])
    }
}

impl std::fmt::Debug for Evaluator {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Evaluator")
            .field("key", &self.identity().fingerprint)
            .finish_non_exhaustive()
    }
}
