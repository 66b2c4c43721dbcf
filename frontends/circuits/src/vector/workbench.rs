//! What programs use of vectors: bare batches of ciphertexts, whose layout is the caller's.

use super::backend::Slots;
use super::dry::{Dry, Ledger};
use super::function::Approximation;
use super::value::Shared;
use super::*;
use commons::file::{self, Writer};
use std::collections::BTreeMap;

/// A vector evaluator, real or dry.
#[derive(Clone)]
pub struct Workbench {
    evaluator: VectorEvaluator,
    dry: Option<Arc<Dry>>,
}

impl Workbench {
    /// A real one.
    pub fn new(evaluator: VectorEvaluator) -> Self {
        Self { evaluator, dry: None }
    }

    /// One that only checks and counts, with these keys or else with any. It refreshes if the parameters can.
    pub fn dry(
        parameters: &RlweParameters,
        keys: Option<BTreeMap<RlweKeyUse, usize>>,
    ) -> Outcome<Self> {
        let context = Context::of(parameters).clone();
        let refreshes = keys.as_ref().map_or(context.settings.bootstrapping.is_some(), |keys| {
            keys.contains_key(&RlweKeyUse::RaiseModulus)
        });
        let dry = Arc::new(Dry::new(&context, keys));
        let prepare = || {
            bootstrap::Bootstrap::new(&dry, bootstrap::Shape::new(&context, context.slot_count())?)
        };
        let bootstrap = refreshes.then(prepare).transpose()?;
        *dry.ledger() = Ledger::default();
        let backend = Box::new(dry.clone());
        let shared = Shared { public: None, context, uses: Vec::new(), backend, bootstrap };
        Ok(Self { evaluator: VectorEvaluator(Arc::new(shared)), dry: Some(dry) })
    }

    /// Its engines.
    pub fn backend(&self) -> &dyn Backend {
        &*self.evaluator.0.backend
    }

    /// Its parameters.
    pub fn context(&self) -> &Arc<Context> {
        &self.evaluator.0.context
    }

    /// What a dry one has been asked for since the last call.
    pub fn take_ledger(&self) -> Ledger {
        self.dry.as_ref().map(|dry| std::mem::take(&mut *dry.ledger())).unwrap_or_default()
    }

    /// A dry one's stand-in for what the secret key encrypts.
    pub fn fresh(&self, encoding: RlweEncoding, count: usize) -> Outcome<Handle> {
        self.dry.as_ref().expect("it is dry").fresh(encoding, count)
    }

    /// A dry one's stand-in for [`Self::export`].
    pub fn exported(&self, input: &Handle, level: usize) -> Outcome<Handle> {
        self.dry.as_ref().expect("it is dry").exported(&self.backend().lower(input, level)?)
    }

    /// Takes a batch in, if it is under the evaluator's key.
    pub fn import(&self, input: &RlweCiphertext) -> Outcome<Handle> {
        let public = self.evaluator.public_key();
        public.check(input.parameters_fingerprint(), input.key_fingerprint())?;
        self.backend().upload(input)
    }

    /// Takes a batch out, at a level and re-randomised. It may carry a wider range and error than its own.
    pub fn export(
        &self,
        input: &Handle,
        level: usize,
        stated: Option<(RlweRange, f64)>,
    ) -> Outcome<RlweCiphertext> {
        let (mut host, key) = (host()?, &self.evaluator.public_key().0);
        let output = self.backend().download(&self.backend().lower(input, level)?)?;
        let output = host.rerandomize_rlwe_ciphertext(key, &output).or_refusal()?;
        let Some((range, error)) = stated else { return Ok(output) };
        let wider = host.assume_rlwe_range(&output, range).or_refusal()?;
        host.assume_rlwe_error(&wider, error.max(output.error_bound())).or_refusal()
    }

    fn vector(&self, input: &Handle) -> FheVector<f64> {
        FheVector {
            evaluator: self.evaluator.clone(),
            len: input.count() * self.context().slot_count(),
            contents: Ok(Contents { handle: input.clone(), padding: None }),
            fresh: Arc::default(),
        }
    }

    /// A function that was fitted on an interval which holds the input's range.
    pub fn approximate(&self, input: &Handle, function: &Approximation) -> Outcome<Handle> {
        Ok(self.vector(input).series(function, |_| f64::NAN)?.0.contents?.handle)
    }

    /// As [`FheVector::relu`].
    pub fn relu(&self, input: &Handle, error: f64) -> Outcome<Handle> {
        Ok(self.vector(input).relu(error).contents?.handle)
    }

    /// As [`FheVector::max`].
    pub fn max(&self, left: &Handle, right: &Handle, error: f64) -> Outcome<Handle> {
        Ok(self.vector(left).max(&self.vector(right), error).contents?.handle)
    }

    /// As [`FheVector::gt`], against 0.
    pub fn step(&self, input: &Handle, gap: f64, error: f64) -> Outcome<Handle> {
        Ok(self.vector(input).gt(0.0, gap, error).contents?.handle)
    }

    /// Refreshes reals, if it can and they have fewer than this many levels left.
    pub fn with_levels(&self, input: &Handle, count: usize) -> Outcome<Handle> {
        Ok(self.vector(input).with_levels(count).contents?.handle)
    }

    /// Encrypts slots with the secret key.
    pub fn encrypt(
        key: &VectorClientKey,
        slots: &Slots,
        encoding: RlweEncoding,
    ) -> Outcome<RlweCiphertext> {
        let plaintext = slots.encode(Context::of(&key.public.parameters()), encoding)?;
        host()?.encrypt_rlwe_ciphertext(&key.secret, &plaintext).or_refusal()
    }

    /// All the slots of a batch: reals, or centred residues.
    pub fn decrypt(key: &VectorClientKey, input: &RlweCiphertext) -> Outcome<Slots> {
        if input.scheme().plaintext_modulus().is_some() {
            return host()?
                .decrypt_rlwe_ciphertext(&key.secret, input)
                .or_refusal()
                .map(Slots::Integer);
        }
        let values = host()?.decrypt_private_rlwe_ciphertext(&key.secret, input).or_refusal()?;
        Ok(Slots::Real(values.to_vec()))
    }

    /// What a batch takes in memory.
    pub fn memory_bytes(input: &RlweCiphertext) -> u64 {
        let context = Context::of(&input.parameters()).clone();
        let rows = input.count() * input.component_count() * context.limb_count(input.level());
        8 * (rows * context.ring.size()) as u64
    }

    /// Writes the payload of a client key.
    pub fn write_secret(key: &VectorClientKey, output: &mut Writer) -> file::Outcome {
        file::Encode::encode(&files::Exposed(key), output)
    }

    /// Whether an evaluation key has these parameters, and keys for just these uses.
    pub fn is_key_for(
        key: &VectorEvaluationKey,
        parameters: &RlweParameters,
        keys: &BTreeMap<RlweKeyUse, usize>,
    ) -> bool {
        key.public.parameters() == *parameters
            && key.keys.uses().iter().eq(keys.keys())
            && key.slots == refreshed_slots(parameters, keys)
    }

    /// The plan of an evaluation key with just these keys.
    pub fn key_plan<'a>(
        client: &'a VectorClientKey,
        keys: &BTreeMap<RlweKeyUse, usize>,
    ) -> Outcome<VectorKeyPlan<'a>> {
        let slots = refreshed_slots(&client.public.parameters(), keys);
        VectorKeyPlan::new(client, slots, Vec::from_iter(keys.clone()))
    }

    /// The length of that key's payload, and what it takes in an evaluator.
    pub fn key_bytes(
        parameters: &RlweParameters,
        keys: &BTreeMap<RlweKeyUse, usize>,
    ) -> Outcome<[u64; 2]> {
        let slots = refreshed_slots(parameters, keys);
        key_plan::key_bytes(Context::of(parameters), slots, &Vec::from_iter(keys.clone()))
    }
}

fn refreshed_slots(parameters: &RlweParameters, keys: &BTreeMap<RlweKeyUse, usize>) -> usize {
    if keys.contains_key(&RlweKeyUse::RaiseModulus) { parameters.slot_count() } else { 0 }
}
