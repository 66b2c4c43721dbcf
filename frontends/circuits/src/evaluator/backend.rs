//! Hides a backend's types behind one object, and lends each caller an engine of its own.

use crate::error::{OrEngineError, Outcome};
use crate::evaluation_key::EvaluationKey;
use crate::expression::{Expression, Handle};
use backend_default::TfheBackend;
use backend_default::prelude::*;
use std::sync::{Mutex, PoisonError};

pub(super) trait Backend: Send + Sync {
    fn upload(&self, ciphertexts: &LweCiphertextVector64) -> Outcome<Handle>;

    fn download(&self, values: &[&Expression]) -> Outcome<LweCiphertextVector64>;

    /// Looks `inputs[i]` up in `tables[table_indices[i]]`.
    fn lookup(
        &self,
        inputs: &[&Expression],
        tables: &GlweCiphertextVector64,
        table_indices: &[usize],
    ) -> Outcome<Handle>;
}

/// An evaluation key, prepared for one backend.
pub(super) struct Prepared<E: TfheBackend> {
    keyswitch: E::KeyswitchKey,
    bootstrap: E::BootstrapKey,
    /// The engine that the others are forked from, and those not in use.
    engines: Mutex<(E, Vec<E>)>,
}

impl<E: TfheBackend> Prepared<E> {
    pub(super) fn new(mut engine: E, key: &EvaluationKey) -> Outcome<Self> {
        Ok(Self {
            keyswitch: engine.convert_lwe_seeded_keyswitch_key(&key.keyswitch).or_engine_error()?,
            bootstrap: engine.convert_lwe_seeded_bootstrap_key(&key.bootstrap).or_engine_error()?,
            engines: Mutex::new((engine, Vec::new())),
        })
    }

    /// The lock is not held during `work`, which rayon may suspend to run another caller's.
    fn with_engine<T>(&self, work: impl FnOnce(&mut E) -> Outcome<T>) -> Outcome<T> {
        let lock = || self.engines.lock().unwrap_or_else(PoisonError::into_inner);
        let mut engine = {
            let (parent, idle) = &mut *lock();
            idle.pop().map_or_else(|| parent.fork(), Ok).or_engine_error()?
        };
        let result = work(&mut engine)?;
        lock().1.push(engine);
        Ok(result)
    }
}

fn compute<E: TfheBackend>(engine: &mut E, values: &[&Expression]) -> Outcome<E::Vector> {
    let (handles, combinations) = Expression::lower(values.iter().copied());
    let inputs: Vec<&E::Vector> = handles
        .into_iter()
        .map(|handle| handle.downcast_ref().expect("columns never mix evaluators"))
        .collect();
    engine.combine_lwe_ciphertext_vectors(&inputs, &combinations).or_engine_error()
}

impl<E: TfheBackend> Backend for Prepared<E> {
    fn upload(&self, ciphertexts: &LweCiphertextVector64) -> Outcome<Handle> {
        self.with_engine(|engine| {
            let vector: E::Vector =
                engine.convert_lwe_ciphertext_vector(ciphertexts).or_engine_error()?;
            Ok(Box::new(vector) as Handle)
        })
    }

    fn download(&self, values: &[&Expression]) -> Outcome<LweCiphertextVector64> {
        self.with_engine(|engine| {
            let vector = compute(engine, values)?;
            engine.convert_lwe_ciphertext_vector(&vector).or_engine_error()
        })
    }

    fn lookup(
        &self,
        inputs: &[&Expression],
        tables: &GlweCiphertextVector64,
        table_indices: &[usize],
    ) -> Outcome<Handle> {
        self.with_engine(|engine| {
            let inputs = compute(engine, inputs)?;
            let tables = engine.convert_glwe_ciphertext_vector(tables).or_engine_error()?;
            let (ksk, bsk) = (&self.keyswitch, &self.bootstrap);
            let outputs =
                engine.lookup_lwe_ciphertext_vector(&inputs, &tables, table_indices, ksk, bsk);
            let outputs = outputs.or_engine_error()?;
            // Waiting costs little beside a bootstrap, and keeps the count of lookups true.
            engine.synchronize().or_engine_error()?;
            Ok(Box::new(outputs) as Handle)
        })
    }
}
