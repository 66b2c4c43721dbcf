//! A plan on a device, with no key: all that its clients can share.

use crate::progress::Timeline;
use crate::schedule::Schedule;
use crate::segment::{Segment, segments};
use backend_default::{RlweBackend, TfheBackend};
use client::error::circuit::{self, OrEngineError};
use client::error::program::Outcome;
use client::plan::keys::PerScheme;
use client::prelude::{EvaluationKey, ProgramError, ProgramEvaluationKey, VectorPublicKey};
use compiler::prelude::Plan;
use integer::prelude::Evaluator;
use ir::analysis::{Phases, Retention};
use ir::{ClearInputs, PlaintextId};
use rayon::prelude::*;
use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use vector::device::{DeviceKey, DevicePlaintext, RlweDevice, device};

/// A [`Plan`] on one device, with its schedule and its encoded constants, and with no key.
///
/// A server makes one for each plan. An [`Executor`](crate::prelude::Executor) for another client then costs only
/// that client's keys. Clones share everything.
///
/// ```
/// use pozzolan::prelude::*;
///
/// let x = Tensor::encrypted("x", &[2], 0..=9_i64);
/// let plan = Program::new().output("y", &(x * Tensor::new(&[2], &[10, 100]))).plan()?;
/// let prepared = Device::Cpu.prepare(&plan)?;
///
/// for number in [3_i64, 7] {
///     let client = ProgramClientKey::generate(&plan)?;
///     let executor = prepared.executor(&client.evaluation_key()?)?;
///     let reply = executor.run(&client.encrypt(&Values::new().with("x", &[number; 2]))?)?;
///     assert_eq!(client.decrypt(&reply)?.get::<i64>("y")?, [10 * number, 100 * number]);
/// }
/// # Ok::<(), ProgramError>(())
/// ```
#[derive(Clone)]
pub struct PreparedPlan(Arc<Shared>);

type PrepareTfheKey = dyn Fn(&EvaluationKey) -> circuit::Outcome<Evaluator> + Send + Sync;

struct Shared {
    plan: Plan,
    schedule: Schedule,
    timeline: OnceLock<Timeline>,
    device: Arc<dyn RlweDevice>,
    prepare_tfhe_key: Arc<PrepareTfheKey>,
    /// The loop over the blocks of the plan's table, if it has one.
    phases: Option<Phases>,
    /// The parts of the list that each run as a graph, or else why none does.
    segments: Result<Vec<Segment>, &'static str>,
    /// The part of the plan that runs on TFHE after this one, if any does.
    tail: Option<PreparedPlan>,
    /// The entries of the constant pool that are kept, once they have been encoded.
    plaintexts: Vec<OnceLock<DevicePlaintext>>,
}

/// One client's evaluation keys on a device.
pub(crate) type Keys = PerScheme<Evaluator, (VectorPublicKey, DeviceKey)>;

impl PreparedPlan {
    /// Prepares a plan for the backend of `engine`. It encodes a bootstrap's tables now, and the other constants in
    /// the first run.
    pub fn new<E: TfheBackend + RlweBackend>(
        mut engine: E,
        plan: &Plan,
    ) -> Result<Self, ProgramError> {
        let device = device(engine.fork().or_engine_error()?);
        let parent = Mutex::new(engine);
        let prepare_tfhe_key = move |key: &EvaluationKey| {
            let engine = parent.lock().unwrap_or_else(PoisonError::into_inner).fork();
            Evaluator::new(engine.or_engine_error()?, key)
        };
        Self::on_device(plan, device, Arc::new(prepare_tfhe_key))
    }

    fn on_device(
        plan: &Plan,
        device: Arc<dyn RlweDevice>,
        prepare_tfhe_key: Arc<PrepareTfheKey>,
    ) -> Outcome<Self> {
        let list = plan.list();
        let tail = plan
            .tail()
            .map(|tail| Self::on_device(&tail, device.clone(), prepare_tfhe_key.clone()));
        let phases = plan.phases();
        let prepared = Self(Arc::new(Shared {
            plan: plan.clone(),
            schedule: Schedule::new(list),
            timeline: OnceLock::new(),
            segments: segments(plan, phases.as_ref(), &*device)?,
            device,
            prepare_tfhe_key,
            phases,
            tail: tail.transpose()?,
            plaintexts: vec![OnceLock::new(); list.plaintext_ids().len()],
        }));
        for id in list.plaintext_ids().filter(|&id| list.plaintext_shape(id).is_table) {
            prepared.plaintext(id, &ClearInputs::default())?;
        }
        Ok(prepared)
    }

    /// Returns the plan.
    pub fn plan(&self) -> &Plan {
        &self.0.plan
    }

    /// Returns the bytes of the constants that have been encoded and kept so far.
    pub fn encoded_bytes(&self) -> u64 {
        let list = self.plan().list();
        let kept = list.plaintext_ids().filter(|id| self.0.plaintexts[id.index()].get().is_some());
        kept.map(|id| list.plaintext_shape(id).bytes()).sum()
    }

    pub(crate) fn schedule(&self) -> &Schedule {
        &self.0.schedule
    }

    pub(crate) fn phases(&self) -> Option<&Phases> {
        self.0.phases.as_ref()
    }

    pub(crate) fn segments(&self) -> Result<&[Segment], &'static str> {
        self.0.segments.as_deref().map_err(|&reason| reason)
    }

    pub(crate) fn tail(&self) -> Option<&Self> {
        self.0.tail.as_ref()
    }

    /// Moves a key of TFHE to the device.
    pub(crate) fn prepare_tfhe_key(&self, key: &EvaluationKey) -> Outcome<Keys> {
        Ok(PerScheme::Tfhe((self.0.prepare_tfhe_key)(key)?))
    }

    pub(crate) fn timeline(&self) -> &Timeline {
        self.0.timeline.get_or_init(|| Timeline::new(self.plan()))
    }

    pub(crate) fn device(&self) -> &dyn RlweDevice {
        &*self.0.device
    }

    /// Moves a client's keys to the device, if they are this plan's.
    pub(crate) fn prepare_keys(&self, key: &ProgramEvaluationKey) -> Outcome<Keys> {
        key.check(self.plan().interface())?;
        Ok(match &key.keys {
            PerScheme::Tfhe(key) => self.prepare_tfhe_key(key)?,
            PerScheme::Rlwe(keys) => {
                let upload = keys
                    .iter()
                    .map(|key| Ok((key.public.clone(), self.device().upload_key(&key.keys)?)));
                PerScheme::Rlwe(upload.collect::<Outcome<_>>()?)
            }
        })
    }

    /// Returns an entry of the constant pool. It is encoded unless it is kept already.
    pub(crate) fn plaintext(
        &self,
        id: PlaintextId,
        inputs: &ClearInputs,
    ) -> circuit::Outcome<DevicePlaintext> {
        let keeps = match self.plan().retentions()[id.index()] {
            Retention::None => false,
            Retention::BetweenRuns => !inputs.is_last,
            Retention::Always => true,
        };
        self.encode(id, inputs, keeps)
    }

    /// Encodes those of some entries that are not kept already, on all threads. A forest's dot product has a hundred, and
    /// spends most of its time on them.
    pub(crate) fn encode_together(
        &self,
        mut ids: Vec<PlaintextId>,
        inputs: &ClearInputs,
    ) -> circuit::Outcome<BTreeMap<PlaintextId, DevicePlaintext>> {
        ids.retain(|id| self.0.plaintexts[id.index()].get().is_none());
        ids.sort_unstable();
        ids.dedup();
        ids.into_par_iter().map(|id| Ok((id, self.plaintext(id, inputs)?))).collect()
    }

    /// Returns an entry of the constant pool for a graph. Every constant is kept, so that all clients' graphs share it.
    pub(crate) fn resident_plaintext(
        &self,
        id: PlaintextId,
        inputs: &ClearInputs,
    ) -> circuit::Outcome<DevicePlaintext> {
        self.encode(id, inputs, self.plan().list().plaintext_shape(id).is_constant)
    }

    fn encode(
        &self,
        id: PlaintextId,
        inputs: &ClearInputs,
        keeps: bool,
    ) -> circuit::Outcome<DevicePlaintext> {
        let kept = &self.0.plaintexts[id.index()];
        if let Some(plaintext) = kept.get() {
            return Ok(plaintext.clone());
        }
        let list = self.plan().list();
        let plaintext = &*list.plaintext(id);
        let encoded = self.device().encode(list.context(plaintext.domain), plaintext, inputs)?;
        // Two runs may both encode it. That costs less than a lock held across their work.
        Ok(if keeps { kept.get_or_init(|| encoded).clone() } else { encoded })
    }
}

impl fmt::Debug for PreparedPlan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PreparedPlan").field("plan", self.plan()).finish_non_exhaustive()
    }
}
