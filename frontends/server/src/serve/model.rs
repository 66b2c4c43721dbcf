//! A model that is served: its one prepared plan, and the threads that run it.

use super::error::ServeError;
use super::failure::{Outcome, internal};
use super::room::Room;
use crate::protocol::{ModelSummary, query_bytes, reply_bytes};
use bytes::Bytes;
use client::plan::files::parts::all_key_bytes;
use pozzolan::need;
use pozzolan::prelude::{
    Device, Fingerprint, Loader, ModelClientPlan, ModelServerPlan, PreparedPlan, ProgramError, Save,
};
use runtime::GpuFootprint;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// What a cached key takes besides its polynomials: its handles, and its entry in the cache.
const KEY_OVERHEAD: u64 = 8 << 10;

/// The bytes that serving a plan takes, by the plan's own forecast.
#[derive(Clone, Copy)]
pub(super) struct Footprint {
    /// What stays once the plan has run: its encoded constants, and freed rows that wait to be used again.
    pub shared: Room,
    /// One client's key, while it is cached.
    pub key: Room,
    /// What loading a key takes on top, for a moment.
    pub loading: Room,
    /// One batch's values, while it runs.
    pub batch: Room,
}

pub(super) struct Model {
    /// The model's place in the server's list.
    pub index: usize,
    pub summary: ModelSummary,
    pub client: ModelClientPlan,
    /// The file of the client's plan.
    pub client_file: Bytes,
    pub prepared: PreparedPlan,
    pub footprint: Footprint,
    /// A thread that waits for part of its batch starts another of its pool's meanwhile. With a pool for each model, that is
    /// never a much longer batch.
    pool: rayon::ThreadPool,
}

/// What all the models of a server have alike.
#[derive(Clone, Copy)]
pub(super) struct Machine {
    pub device: Device,
    pub threads: usize,
    pub max_batches: u64,
}

impl Model {
    pub(super) fn prepare(
        index: usize,
        name: String,
        plan: &ModelServerPlan,
        machine: Machine,
    ) -> Result<Self, ServeError> {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(machine.threads).build();
        let pool = pool.map_err(|error| ServeError::System(error.to_string()))?;
        let prepared = pool.install(|| machine.device.prepare(plan.plan()))?;
        let mut client_file = Vec::new();
        plan.client().write_to(&mut client_file).map_err(ProgramError::from)?;

        // The client's costs are rounded, so that they tell little of the weights.
        let public = plan.client().plan().explain();
        let summary = ModelSummary {
            name,
            plan: plan.plan().fingerprint().to_string(),
            rows_per_batch: plan.client().rows() as u64,
            max_batches: machine.max_batches,
            seconds_per_batch: public.time.as_secs_f64(),
            evaluation_key_bytes: public.evaluation_key_bytes,
            query_bytes_per_batch: query_bytes(&public),
            reply_bytes_per_batch: reply_bytes(&public),
        };
        Ok(Self {
            index,
            summary,
            client: plan.client().clone(),
            client_file: client_file.into(),
            footprint: Footprint::of(&prepared, machine.device)?,
            prepared,
            pool,
        })
    }

    pub(super) fn name(&self) -> &str {
        &self.summary.name
    }

    pub(super) fn fingerprint(&self) -> Fingerprint {
        self.client.plan().fingerprint()
    }

    /// Returns a loader that takes only this plan's files, and no more memory than a turn has.
    pub(super) fn loader(&self) -> Loader {
        let Footprint { key, loading, batch, .. } = self.footprint;
        let spooled = 4 * self.summary.query_bytes_per_batch;
        let limit = (key + loading).host.max(batch.host + spooled);
        Loader::default().parameters(self.fingerprint()).size_limit(limit)
    }

    /// Does some work on the model's threads. The work goes on even if this future is dropped.
    pub(super) async fn compute<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> Outcome<T> + Send + 'static,
    ) -> Outcome<T> {
        let (sender, receiver) = tokio::sync::oneshot::channel();
        self.pool.spawn(move || {
            // Rayon would abort the process for one client's panic.
            let outcome = catch_unwind(AssertUnwindSafe(work));
            let _unless_cancelled =
                sender.send(outcome.unwrap_or_else(|_| Err(internal("a panic"))));
        });
        receiver.await.map_err(internal)?
    }
}

impl Footprint {
    fn of(prepared: &PreparedPlan, device: Device) -> Result<Self, ProgramError> {
        let plan = prepared.plan().explain();
        let [_, key] = all_key_bytes(prepared.plan().interface())?;
        let working = need::working(&plan);
        let batch = match device {
            Device::Cpu => need::evaluate(&plan, device).saturating_sub(key + plan.kept_memory),
            _ => working + need::expanded(&plan, plan.held_input_bytes),
        };
        let constants = plan.kept_memory.saturating_sub(prepared.encoded_bytes());
        let on_gpu = GpuFootprint::of(prepared)?.unwrap_or_default();
        Ok(Self {
            shared: Room { host: constants + 2 * working, gpu: on_gpu.constants },
            key: Room { host: key + KEY_OVERHEAD, gpu: on_gpu.key },
            loading: Room { host: need::keygen(&plan), gpu: 0 },
            batch: Room { host: batch, gpu: on_gpu.run },
        })
    }

    /// Returns the most that one batch takes, with a key that is not cached.
    pub(super) fn cold(self) -> Room {
        self.key + self.batch.max(self.loading)
    }
}
