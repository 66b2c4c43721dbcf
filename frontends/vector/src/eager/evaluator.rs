//! The server's side: an evaluation key on a device, which runs short lists.

use crate::bootstrap::Bootstrap;
use crate::builder::VectorBuilder;
use crate::device::{
    DeviceCiphertext, DeviceKey, DevicePlaintext, RlweDevice, device, run_in_order,
};
use backend_default::RlweBackend;
use backend_default::prelude::{Loader, RlweEvaluationKey};
use backend_default::rlwe::read_evaluation_keys;
use client::error::circuit::{CircuitError, Outcome};
use client::rlwe::bootstrap::BootstrapShape;
use client::rlwe::dft::BabyKeys;
use client::rlwe::files::read_head;
use client::rlwe::key_levels::KeyLevels;
use client::rlwe::keys::{VectorEvaluationKey, VectorPublicKey};
use commons::file::{self, Reader};
use commons::rlwe::Context;
use ir::{ClearInputs, Domain, DomainId, InstructionList, KeyDigits, Plaintext, SlotValues};
use std::collections::HashMap;
use std::fmt;
use std::io::Read;
use std::sync::Arc;

/// Computes on encrypted vectors. It holds no secret.
///
/// Clones share the prepared keys, and any number of threads may use them at once. [`FheVector`](super::FheVector)
/// has an example.
#[derive(Clone)]
pub struct VectorEvaluator(Arc<Shared>);

struct Shared {
    public: VectorPublicKey,
    domain: Arc<Domain>,
    device: Arc<dyn RlweDevice>,
    key: DeviceKey,
    bootstrap: Option<Arc<Bootstrap>>,
    /// The bootstrap's plaintexts, by [`table_name`].
    tables: HashMap<(usize, usize), DevicePlaintext>,
}

/// The parts of an evaluation key, as they reach a device.
struct Uploads {
    device: Arc<dyn RlweDevice>,
    parts: Vec<DeviceKey>,
    levels: KeyLevels,
    digits: KeyDigits,
}

impl Uploads {
    fn new(device: Arc<dyn RlweDevice>) -> Self {
        Self { device, parts: Vec::new(), levels: KeyLevels::new(), digits: KeyDigits::new() }
    }

    fn push(&mut self, part: &RlweEvaluationKey) -> Outcome<()> {
        self.parts.push(self.device.upload_key(part)?);
        self.levels.extend(part.levels());
        self.digits.extend(part.digits().map(|(purpose, digits)| (purpose, digits.clone().into())));
        Ok(())
    }

    /// Returns the evaluator of a key that bootstraps so many slots, or none.
    fn finish(self, slots: usize, public: VectorPublicKey) -> Outcome<VectorEvaluator> {
        let Self { device, parts, levels, digits } = self;
        let domain = Domain::of_made_keys(Context::of(&public.parameters()), levels, digits);
        let context = domain.context();
        let mut tables = HashMap::new();
        let mut bootstrap = None;
        if slots > 0 {
            let shape = BootstrapShape::new(context, slots)?;
            let check = |baby_keys| {
                let mut needed = shape.keys(baby_keys).into_iter();
                needed.try_for_each(|(purpose, level)| match context.normal_use(purpose) {
                    Some(purpose) => domain.key_level(purpose, level).map(drop),
                    None => Ok(()),
                })
            };
            check(BabyKeys::One)?;
            let baby_keys = check(BabyKeys::Three).map_or(BabyKeys::One, |()| BabyKeys::Three);
            let bootstrap = bootstrap.insert(Arc::new(Bootstrap::new(shape, baby_keys)));
            for plaintext in bootstrap.plaintexts(DomainId::new(0)) {
                let name = table_name(&plaintext).expect("a bootstrap has only tables");
                tables.insert(name, device.encode(context, &plaintext, &ClearInputs::default())?);
            }
        }
        let key = device.merge_keys(&parts)?;
        Ok(VectorEvaluator(Arc::new(Shared { public, domain, device, key, bootstrap, tables })))
    }
}

/// Returns the level and the index of a diagonal of a bootstrap's DFT, which no other diagonal has.
fn table_name(plaintext: &Plaintext) -> Option<(usize, usize)> {
    let SlotValues::Dft(matrix, index) = &plaintext.values else { return None };
    Some((matrix.stage().level, *index))
}

impl VectorEvaluator {
    /// Prepares a key for the backend of `engine`.
    pub fn new(engine: impl RlweBackend, key: &VectorEvaluationKey) -> Result<Self, CircuitError> {
        let mut uploads = Uploads::new(device(engine));
        uploads.push(&key.keys)?;
        uploads.finish(key.slots, key.public.clone())
    }

    /// Reads a [`VectorEvaluationKey`] from a stream, and hands its parts to `engine` one at a time. For a
    /// GPU, the host then never holds the whole.
    pub fn read_from(
        engine: impl RlweBackend,
        loader: &Loader,
        mut reader: impl Read,
    ) -> Result<Self, CircuitError> {
        let mut uploads = Uploads::new(device(engine));
        let mut failure = None;
        let head = file::read_as::<VectorEvaluationKey, _>(loader, &mut reader, |input| {
            let head = read_head(input)?;
            read_evaluation_keys(input, |part| {
                failure = uploads.push(&part).err();
                Reader::require(failure.is_none(), "the engine failed")
            })?;
            Ok(head)
        });
        if let Some(failure) = failure {
            return Err(failure);
        }
        let (slots, public) = head?;
        uploads.finish(slots, public)
    }

    /// Returns the public key that the evaluator computes under.
    pub fn public_key(&self) -> &VectorPublicKey {
        &self.0.public
    }

    /// Waits for the operations that have returned, which a GPU may only have queued. Use this for timing.
    pub fn synchronize(&self) -> Result<(), CircuitError> {
        self.0.device.synchronize()
    }

    pub(super) fn context(&self) -> &Arc<Context> {
        self.0.domain.context()
    }

    pub(super) fn device(&self) -> &dyn RlweDevice {
        &*self.0.device
    }

    /// Returns the lowest level that a value can be bootstrapped from, if the key is for bootstrapping.
    pub(super) fn bootstrap_floor(&self) -> Option<usize> {
        self.0.bootstrap.as_ref().map(|bootstrap| bootstrap.floor())
    }

    /// Refuses another evaluator than this one or its clones.
    pub(super) fn check_same(&self, other: &Self) -> Outcome<()> {
        if Arc::ptr_eq(&self.0, &other.0) {
            return Ok(());
        }
        let theirs = other.public_key();
        self.public_key().check(theirs.parameters().fingerprint(), theirs.fingerprint())?;
        Err(CircuitError::EvaluatorMismatch)
    }

    /// Starts a list that has this evaluator's keys.
    pub(super) fn builder(&self) -> VectorBuilder {
        VectorBuilder::with_bootstrap(vec![self.0.domain.clone()], self.0.bootstrap.clone())
    }

    /// Runs a list from [`Self::builder`] on its inputs, and returns its outputs.
    pub(super) fn run(
        &self,
        list: &InstructionList,
        inputs: &[DeviceCiphertext],
    ) -> Outcome<Vec<DeviceCiphertext>> {
        run_in_order(self.device(), &self.0.key, list, inputs, |id| {
            self.encode(&list.plaintext(id))
        })
    }

    fn encode(&self, plaintext: &Plaintext) -> Outcome<DevicePlaintext> {
        match table_name(plaintext) {
            Some(name) => Ok(self.0.tables[&name].clone()),
            None => self.0.device.encode(self.context(), plaintext, &ClearInputs::default()),
        }
    }
}

impl fmt::Debug for VectorEvaluator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("VectorEvaluator")
            .field("key", &self.public_key().fingerprint())
            .finish_non_exhaustive()
    }
}
