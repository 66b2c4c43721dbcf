//! Which keys an evaluation key has, and making them one at a time.

use crate::error::circuit::{CircuitError, OrRefusal, Outcome};
use crate::host::host;
use crate::rlwe::bootstrap::BootstrapShape;
use crate::rlwe::dft::BabyKeys;
use crate::rlwe::keys::{VectorClientKey, VectorEvaluationKey};
use crate::rlwe::layout::{VectorLayout, fold_steps};
use crate::rlwe::matrix::MatrixSchedule;
use backend_default::rlwe::{KeyRequest, measure_public_key, write_evaluation_keys};
use commons::file::{self, Encode, Save, Writer};
use commons::rlwe::{Context, KeySizing};
use specification::prelude::{
    RlweEvaluationKeyGenerationEngine, RlweEvaluationKeyMergingEngine, RlweKeyUse,
};
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;

/// The keys above a fresh ciphertext's level are nearly all of an evaluation key's size, and each serves only a few keyswitches
/// of a bootstrap.
const BOOTSTRAP_SIZING: KeySizing =
    KeySizing { log2_relinearizations: 3, log2_rotations: 3, public_level: 0 };

/// An operation that needs a part of the evaluation key. The operations that are not listed need none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum VectorUse {
    /// The product of two encrypted vectors.
    Multiply,
    /// The sum of a vector of up to this length. A dot product is a product and a sum.
    Sum(usize),
    /// The product by a clear matrix of this shape, at its fastest.
    Matrix {
        /// The length of the result.
        rows: usize,
        /// The length of the encrypted vector.
        columns: usize,
    },
    /// Polynomials and functions of reals, and products. A vector's maximum also needs its sum.
    Function,
    /// Refreshing (bootstrapping) vectors of up to this length. A length that fills a ciphertext serves vectors of any
    /// length. A shorter length takes fewer products, and more keys.
    Bootstrap(usize),
    /// Refreshing as with [`Self::Bootstrap`], but about a sixth faster, with a key of nearly twice the size.
    FastBootstrap(usize),
}

/// An evaluation key that is planned but not yet made, from [`VectorClientKey::plan_evaluation_key`].
///
/// An evaluation key has many parts. The methods that make the key call `progress(done, total)` after each part.
#[derive(Debug)]
pub struct VectorKeyPlan<'a> {
    client: &'a VectorClientKey,
    /// The number of slots that the key bootstraps, or 0.
    slots: usize,
    /// The keys, in ascending order of use.
    keys: Vec<KeyRequest>,
    file_bytes: u64,
    memory_bytes: u64,
}

impl VectorClientKey {
    /// Makes a key for every operation that the parameters allow, on vectors of any length.
    pub fn evaluation_key(&self) -> Result<VectorEvaluationKey, CircuitError> {
        let parameters = self.public.parameters();
        let mut uses = vec![VectorUse::Multiply, VectorUse::Sum(usize::MAX), VectorUse::Function];
        uses.extend(parameters.settings().bootstrapping.map(|_| VectorUse::Bootstrap(usize::MAX)));
        self.evaluation_key_for(&uses)
    }

    /// Makes a key for only these operations. Such a key is smaller for short vectors, and faster for matrices.
    pub fn evaluation_key_for(
        &self,
        uses: &[VectorUse],
    ) -> Result<VectorEvaluationKey, CircuitError> {
        self.plan_evaluation_key(uses)?.generate(|_, _| ())
    }

    /// Plans the key for these operations, so that its size is known before it is made. A key for bootstrapping takes
    /// gigabytes.
    pub fn plan_evaluation_key(
        &self,
        uses: &[VectorUse],
    ) -> Result<VectorKeyPlan<'_>, CircuitError> {
        let parameters = self.public.parameters();
        let context = Context::of(&parameters);
        let layout = |len| VectorLayout::new(context, len);
        let rotations = |input: VectorLayout, steps: Vec<usize>| {
            let swap = input.has_two_rows().then_some(RlweKeyUse::Conjugate);
            steps.into_iter().map(RlweKeyUse::RotateLeft).chain(swap)
        };
        let mut needed = Vec::new();
        let mut slots = 0;
        let mut baby_keys = BabyKeys::One;
        for purpose in uses {
            match *purpose {
                VectorUse::Multiply => needed.push(RlweKeyUse::Relinearize),
                VectorUse::Function => {
                    needed.extend([RlweKeyUse::Relinearize, RlweKeyUse::Conjugate])
                }
                VectorUse::Bootstrap(len) => slots = layout(len).period().max(slots),
                VectorUse::FastBootstrap(len) => {
                    slots = layout(len).period().max(slots);
                    baby_keys = BabyKeys::Three;
                }
                VectorUse::Sum(len) => {
                    let steps = fold_steps(1, layout(len).period()).collect();
                    needed.extend(rotations(layout(len), steps));
                }
                VectorUse::Matrix { rows, columns } => {
                    let steps = MatrixSchedule::new(layout(rows), layout(columns)).steps();
                    needed.extend(rotations(layout(columns), steps));
                }
            }
        }
        let mut needed =
            Vec::from_iter(needed.into_iter().map(|purpose| (purpose, context.top_level())));
        if slots > 0 {
            needed.extend(BootstrapShape::new(context, slots)?.keys(baby_keys));
        }
        let mut keys = BTreeMap::new();
        for (purpose, level) in needed {
            if let Some(purpose) = context.normal_use(purpose) {
                let highest = keys.entry(purpose).or_insert(level);
                *highest = level.max(*highest);
            }
        }
        let request = |(purpose, level)| {
            let sizing = (level > context.top_level()).then_some(BOOTSTRAP_SIZING);
            KeyRequest { purpose, level, sizing }
        };
        VectorKeyPlan::new(self, slots, keys.into_iter().map(request).collect())
    }
}

/// Returns the length of an evaluation key's payload, and the bytes that the key takes in an evaluator.
pub(super) fn key_bytes(
    context: &Arc<Context>,
    slots: usize,
    keys: &[KeyRequest],
) -> Outcome<[u64; 2]> {
    let [payload, masks] = Writer::measure(|output| {
        output.sizes([slots])?;
        measure_public_key(output, context)?;
        let make = |_| unreachable!("it only measures");
        write_evaluation_keys(output, context, keys, make)
    })?;
    let tables = if slots > 0 { BootstrapShape::new(context, slots)?.plaintext_bytes() } else { 0 };
    let memory = 2 * masks + tables;
    context.check_rows(&[(memory / (8 * context.ring.size() as u64)) as usize])?;
    Ok([payload, memory])
}

impl<'a> VectorKeyPlan<'a> {
    pub(super) fn new(
        client: &'a VectorClientKey,
        slots: usize,
        keys: Vec<KeyRequest>,
    ) -> Outcome<Self> {
        let [payload, memory_bytes] =
            key_bytes(Context::of(&client.public.parameters()), slots, &keys)?;
        Ok(Self { client, slots, keys, file_bytes: file::ENVELOPE_BYTES + payload, memory_bytes })
    }

    /// Returns the length of the key's file.
    pub fn file_bytes(&self) -> u64 {
        self.file_bytes
    }

    /// Returns the bytes that the key takes in an evaluator, with the tables of a bootstrap. The size limit of a
    /// [`Loader`](file::Loader) must allow this.
    pub fn memory_bytes(&self) -> u64 {
        self.memory_bytes
    }

    /// Makes the key in memory.
    pub fn generate(
        &self,
        mut progress: impl FnMut(usize, usize),
    ) -> Result<VectorEvaluationKey, CircuitError> {
        let mut engine = host()?;
        let secret = &self.client.secret;
        let mut parts = vec![engine.generate_new_rlwe_evaluation_key(secret, &[], 0).or_refusal()?];
        for request in &self.keys {
            parts.push(request.generate(secret).or_refusal()?);
            progress(parts.len() - 1, self.keys.len());
        }
        let keys = engine.merge_rlwe_evaluation_keys(&Vec::from_iter(&parts)).or_refusal()?;
        Ok(VectorEvaluationKey { slots: self.slots, public: self.client.public.clone(), keys })
    }

    /// Returns a new key that is made as it is written, so that only one of its parts is ever in memory. The file loads
    /// as a [`VectorEvaluationKey`].
    pub fn streamed(&self, progress: impl FnMut(usize, usize)) -> impl Save {
        Streamed { plan: self, progress: RefCell::new(progress) }
    }
}

struct Streamed<'a, F> {
    plan: &'a VectorKeyPlan<'a>,
    progress: RefCell<F>,
}

crate::stored! {
    [F] Streamed<'_, F>: VectorEvaluationKey, |key| key.plan.client.secret.fingerprints();
}

impl<F: FnMut(usize, usize)> Encode for Streamed<'_, F> {
    fn encode(&self, output: &mut Writer) -> file::Outcome {
        let VectorKeyPlan { client, slots, keys, .. } = self.plan;
        output.sizes([*slots])?;
        client.public.encode(output)?;
        let parameters = client.public.parameters();
        let mut done = 0;
        write_evaluation_keys(output, Context::of(&parameters), keys, |request| {
            let key = request.generate(&client.secret).or_refusal().map_err(io::Error::other)?;
            done += 1;
            self.progress.borrow_mut()(done, keys.len());
            Ok(key)
        })
    }
}
