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
    pub(super) evaluator: VectorEvaluator,
    pub(super) dry: Option<Arc<Dry>>,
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
        let context = Context::of(parameters);
        let refreshes = keys.as_ref().map_or(context.settings.bootstrapping.is_some(), |keys| {
            keys.contains_key(&RlweKeyUse::RaiseModulus)
        });
        let dry = Arc::new(Dry::new(context, keys));
        let bench = Self::assemble(Box::new(dry.clone()), context, refreshes, None)?;
        *dry.ledger() = Ledger::default();
        Ok(Self { dry: Some(dry), ..bench })
    }

    /// One on any backend that has these keys.
    pub fn over(
        backend: Box<dyn Backend>,
        parameters: &RlweParameters,
        keys: &BTreeMap<RlweKeyUse, usize>,
        public: Option<VectorPublicKey>,
    ) -> Outcome<Self> {
        Self::assemble(
            backend,
            Context::of(parameters),
            refreshed_slots(parameters, keys) > 0,
            public,
        )
    }

    fn assemble(
        backend: Box<dyn Backend>,
        context: &Arc<Context>,
        refreshes: bool,
        public: Option<VectorPublicKey>,
    ) -> Outcome<Self> {
        let prepare = || {
            bootstrap::Bootstrap::new(
                &*backend,
                bootstrap::Shape::new(context, context.slot_count())?,
            )
        };
        let (bootstrap, context) = (refreshes.then(prepare).transpose()?, context.clone());
        let shared = Shared { public, context, uses: Vec::new(), backend, bootstrap };
        Ok(Self::new(VectorEvaluator(Arc::new(shared))))
    }

    /// Reads the payload of an evaluation key that has these parameters and uses, and gives `take` its parts, as
    /// `read_evaluation_keys` does. If that fails, its error is left in `failure`.
    pub fn read_key(
        input: &mut file::Reader,
        (parameters, keys): (&RlweParameters, &BTreeMap<RlweKeyUse, usize>),
        take: &mut dyn FnMut(RlweEvaluationKey) -> Outcome<()>,
        failure: &mut Option<CircuitError>,
    ) -> file::Outcome<VectorPublicKey> {
        let check = |holds| {
            file::Reader::require(holds, "it does not have the parameters and the keys of its plan")
        };
        let ((slots, public), mut uses) = (files::read_head(input)?, keys.keys());
        check(slots == refreshed_slots(parameters, keys) && public.parameters() == *parameters)?;
        backend_default::rlwe::read_evaluation_keys(input, |part| {
            check(
                part.parameters() == *parameters
                    && part.uses().iter().all(|it| uses.next() == Some(it)),
            )?;
            *failure = take(part).err();
            check(failure.is_none())
        })?;
        check(uses.next().is_none()).map(|()| public)
    }

    /// What the value of a dry one's handle would take.
    pub fn outline_bytes(input: &Handle) -> u64 {
        dry::bytes(input)
    }

    /// Likewise for a factor of so many values.
    pub fn outline_factor_bytes(input: &Factor, len: usize) -> u64 {
        dry::factor_bytes(input, len)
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
        self.backend().blank(encoding, count)
    }

    /// A dry one's stand-in for a download at a level, and [`Self::release`].
    pub fn exported(&self, input: &Handle, level: usize) -> Outcome<Handle> {
        self.dry.as_ref().expect("it is dry").exported(&self.backend().lower(input, level)?)
    }

    /// Refuses a batch that is not under the evaluator's key.
    pub fn check_owner(&self, input: &RlweCiphertext) -> Outcome<()> {
        Ok(self
            .evaluator
            .public_key()
            .check(input.parameters_fingerprint(), input.key_fingerprint())?)
    }

    /// Takes such a batch in.
    pub fn import(&self, input: &RlweCiphertext) -> Outcome<Handle> {
        self.check_owner(input).and_then(|()| self.backend().upload(input))
    }

    /// Re-randomises a batch that has been taken out. It may carry a wider range and error than its own.
    pub fn release(
        &self,
        input: &RlweCiphertext,
        stated: Option<(RlweRange, f64)>,
    ) -> Outcome<RlweCiphertext> {
        let (mut host, key) = (host()?, &self.evaluator.public_key().0);
        let output = host.rerandomize_rlwe_ciphertext(key, input).or_refusal()?;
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
