//! A program's plan: both parties' steps, the simulator, the profiler and the debugger.

use super::cost::CostModel;
use super::parts::Part;
use super::tensor::Program;
use super::values::{Named, Output, Port, Streamed, clear_ports, outputs, ports, streamed, values};
use crate::choices::{choose, security_level};
use crate::errors::Outcome;
use crate::explanation::Facts;
use crate::files::{Source, roomy_loader, to_bytes};
use crate::fork::Held;
use crate::jobs::{Job, quick, run};
use crate::keys::{Executors, Parties, ProgramKey};
use crate::seats::Seat;
use pozzolan::prelude::{
    self as library, ClientPlan, EncryptedValues, Loader, Packing, Planner, ProgramPublicKey,
    RunKind, RunOptions, Scheme, Simulator,
};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use std::sync::Arc;

#[pyclass(frozen, module = "pozzolan._native")]
pub(crate) struct Plan(Held<Arc<Planned>>);

struct Planned {
    plan: library::Plan,
    client: ClientPlan,
    executors: Executors,
}

#[pyclass(frozen, module = "pozzolan._native")]
pub(crate) struct ProgramClient(Held<ClientPlan>);

/// The keywords of `pozzolan.program` that are the planner's.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub(crate) struct Options {
    error: f64,
    scheme: Option<String>,
    packing: Option<String>,
    security: u32,
    public_program: bool,
    contributors: bool,
    replies: Option<u64>,
    memory: Option<u64>,
    cost_model: Option<CostModel>,
    device: String,
}

/// Encrypted inputs: the bytes of their file, or the parts that the library holds.
#[derive(FromPyObject)]
enum Query {
    Bytes(PyBackedBytes),
    Parts(Part),
}

/// One node of a profile: its operator, its place, its seconds, their estimate, and the bytes of its result.
type Node = (String, String, f64, f64, u64);
/// Where a run first went wrong: the text, the place, the run, the element, its value and the range that was expected.
type Divergence = (String, String, &'static str, usize, f64, (f64, f64));

impl Options {
    fn planner(&self) -> Outcome<Planner> {
        let mut planner = Planner::new().error(self.error).security(security_level(self.security)?);
        if let Some(name) = &self.scheme {
            let schemes = [
                ("ckks", Scheme::Ckks),
                ("bgv", Scheme::Bgv),
                ("bfv", Scheme::Bfv),
                ("tfhe", Scheme::Tfhe),
            ];
            planner = planner.scheme(choose("scheme", name, &schemes)?);
        }
        if let Some(name) = &self.packing {
            let packings =
                [("across_rows", Packing::AcrossRows), ("within_row", Packing::WithinRow)];
            planner = planner.packing(choose("packing", name, &packings)?);
        }
        if self.public_program {
            planner = planner.public_program();
        }
        if self.contributors {
            planner = planner.contributors();
        }
        planner = self.replies.into_iter().fold(planner, Planner::replies);
        planner = self.memory.into_iter().fold(planner, Planner::memory);
        Ok(self
            .cost_model
            .iter()
            .fold(planner, |planner, model| planner.cost_model(model.0.clone())))
    }
}

impl Planned {
    fn own(&self, job: &Job) -> Outcome<(Parties, Seat)> {
        let own = self.executors.own(job, |key| Ok(key.replies_left()? != Some(0)))?;
        job.stage("evaluating");
        Ok(own)
    }
}

impl Plan {
    fn of(plan: library::Plan, device: String) -> Self {
        Self(
            Arc::new(Planned {
                client: plan.client(),
                executors: Executors::new(&plan, device),
                plan,
            })
            .into(),
        )
    }
}

#[pymethods]
impl Plan {
    #[new]
    fn new(py: Python<'_>, source: Source, device: String) -> PyResult<Self> {
        run(py, "loading", move |_| Ok(Self::of(source.load(roomy_loader())?, device)))
    }

    #[staticmethod]
    fn make(py: Python<'_>, program: &Program, options: Options) -> PyResult<Self> {
        let program = program.0.clone();
        run(py, "planning", move |_| {
            Ok(Self::of(options.planner()?.plan(&program)?, options.device))
        })
    }

    fn to_bytes(&self, py: Python<'_>) -> PyResult<Vec<u8>> {
        let planned = self.0.clone();
        run(py, "saving", move |_| to_bytes(&planned.plan))
    }

    fn client(&self) -> ProgramClient {
        ProgramClient(self.0.client.clone().into())
    }

    fn clear_ports(&self) -> Vec<Port> {
        clear_ports(&self.0.plan)
    }

    fn explain(&self, py: Python<'_>) -> PyResult<Facts> {
        quick(py, || Ok(Facts::new(&self.0.plan.explain(), None)))
    }

    fn instructions(&self, py: Python<'_>) -> PyResult<String> {
        let planned = self.0.clone();
        run(py, "listing", move |_| Ok(planned.plan.instructions().to_string()))
    }

    fn simulate(&self, py: Python<'_>, inputs: Named) -> PyResult<Vec<Output>> {
        let planned = self.0.clone();
        run(py, "simulating", move |_| {
            outputs(&planned.client, &Simulator::new(&planned.plan)?.run(&values(&inputs))?)
        })
    }

    fn run(&self, py: Python<'_>, inputs: Named, clear: Named) -> PyResult<Vec<Output>> {
        let planned = self.0.clone();
        run(py, "evaluating", move |job| {
            let (Parties { key, executor }, _seat) = planned.own(job)?;
            let report = |share| job.advance(share);
            let clear = values(&clear);
            let options = RunOptions::new().clear_inputs(&clear).progress(&report);
            outputs(
                &planned.client,
                &key.decrypt(&executor.run_with(&key.encrypt(&values(&inputs))?, options)?)?,
            )
        })
    }

    fn evaluate(
        &self,
        py: Python<'_>,
        query: Query,
        evaluation_key: PyBackedBytes,
        clear: Named,
    ) -> PyResult<Vec<u8>> {
        let planned = self.0.clone();
        run(py, "evaluating", move |job| {
            let Part(inputs) = match query {
                Query::Bytes(bytes) => {
                    let loader = Loader::default().parameters(&planned.plan);
                    loader.read_bytes::<EncryptedValues>(&bytes)?.into()
                }
                Query::Parts(parts) => parts,
            };
            let (executor, _seat) = planned.executors.guest(job, evaluation_key)?;
            job.stage("evaluating");
            let report = |share| job.advance(share);
            to_bytes(&executor.run_with(
                &inputs,
                RunOptions::new().clear_inputs(&values(&clear)).progress(&report),
            )?)
        })
    }

    /// Returns a run's profile as a table, as Graphviz's text and as a Chrome trace, and then its nodes.
    fn profile(
        &self,
        py: Python<'_>,
        inputs: Named,
        clear: Named,
    ) -> PyResult<(String, String, String, Vec<Node>)> {
        let planned = self.0.clone();
        run(py, "profiling", move |job| {
            let (Parties { key, executor }, _seat) = planned.own(job)?;
            let report = |share| job.advance(share);
            let clear = values(&clear);
            let options = RunOptions::new().clear_inputs(&clear).progress(&report);
            let (_, profile) = executor.profile(&key.encrypt(&values(&inputs))?, options)?;
            let nodes = profile.nodes.iter().map(|node| {
                (
                    node.operator.to_string(),
                    node.origin.place(),
                    node.time.as_secs_f64(),
                    node.estimate.as_secs_f64(),
                    node.bytes,
                )
            });
            Ok((profile.to_string(), profile.to_dot(), profile.to_chrome_trace(), nodes.collect()))
        })
    }

    fn debug(
        &self,
        py: Python<'_>,
        inputs: Named,
        is_encrypted: bool,
    ) -> PyResult<Option<Divergence>> {
        let planned = self.0.clone();
        run(py, "debugging", move |job| {
            let simulator = Simulator::new(&planned.plan)?;
            let found = match is_encrypted.then(|| planned.own(job)).transpose()? {
                Some((Parties { key, executor }, _seat)) => {
                    simulator.debug_encrypted(&values(&inputs), &key, &executor)?
                }
                None => simulator.debug(&values(&inputs))?,
            };
            Ok(found.map(|found| {
                let run = match found.run {
                    RunKind::Clear => "clear",
                    RunKind::Simulated => "simulated",
                    _ => "encrypted",
                };
                (
                    found.to_string(),
                    found.origin.place(),
                    run,
                    found.index,
                    found.value,
                    found.expected.into_inner(),
                )
            }))
        })
    }
}

#[pymethods]
impl ProgramClient {
    #[new]
    fn new(py: Python<'_>, source: Source) -> PyResult<Self> {
        run(py, "loading", move |_| Ok(Self(source.load::<ClientPlan>(Loader::default())?.into())))
    }

    fn to_bytes(&self, py: Python<'_>) -> PyResult<Vec<u8>> {
        quick(py, || to_bytes(&*self.0))
    }

    fn ports(&self) -> [Vec<Port>; 2] {
        ports(&self.0)
    }

    fn streamed(&self) -> Vec<Streamed> {
        streamed(&self.0)
    }

    fn explain(&self, py: Python<'_>) -> PyResult<Facts> {
        quick(py, || Ok(Facts::new(&self.0.explain(), None)))
    }

    fn keygen(&self, py: Python<'_>) -> PyResult<ProgramKey> {
        ProgramKey::generate(py, (*self.0).clone())
    }

    fn encrypt(&self, py: Python<'_>, key: &ProgramKey, inputs: Named) -> PyResult<Vec<u8>> {
        let key = self.own_key(key)?;
        run(py, "encrypting", move |_| to_bytes(&key.encrypt(&values(&inputs))?))
    }

    fn encrypt_part(&self, py: Python<'_>, key: &ProgramKey, inputs: Named) -> PyResult<Part> {
        let key = self.own_key(key)?;
        run(py, "encrypting", move |_| Ok(key.encrypt_part(&values(&inputs))?.into()))
    }

    /// Encrypts some inputs with the file of a public key.
    fn contribute(&self, py: Python<'_>, key: PyBackedBytes, inputs: Named) -> PyResult<Part> {
        let plan = self.0.clone();
        run(py, "encrypting", move |_| {
            let key: ProgramPublicKey = Loader::default().parameters(&*plan).read_bytes(&key)?;
            Ok(key.encrypt_part(&values(&inputs))?.into())
        })
    }

    fn decrypt(
        &self,
        py: Python<'_>,
        key: &ProgramKey,
        reply: PyBackedBytes,
    ) -> PyResult<Vec<Output>> {
        let plan = self.0.clone();
        let key = self.own_key(key)?;
        run(py, "decrypting", move |_| {
            outputs(&plan, &key.decrypt(&Loader::default().parameters(&*plan).read_bytes(&reply)?)?)
        })
    }
}

impl ProgramClient {
    fn own_key(&self, key: &ProgramKey) -> Outcome<Held<Arc<library::ProgramClientKey>>> {
        self.0.interface.check(key.0.interface.fingerprint)?;
        Ok(key.0.clone())
    }
}
