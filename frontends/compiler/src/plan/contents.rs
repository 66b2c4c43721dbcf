//! What a plan holds, and what the runtime reads of it.

use crate::coefficients;
use crate::cost::{CostModel, Estimate, clear_work, phases};
use crate::graph::{AlignedGraph, NodeId};
use crate::lower::tfhe;
use crate::plan::verify::check_list;
use crate::release::{Release, ReleaseBounds, check_outputs};
use backend_default::prelude::RlweCiphertext;
use client::error::circuit;
use client::error::program::{Outcome, require};
use client::plan::answers::Answer;
use client::plan::files::parts::key_bytes;
use client::plan::interface::{Interface, Parameters};
use client::prelude::{Operator, Origin, VectorPublicKey};
use commons::rns::MAX_SIZE;
use integer::InputNoise;
use ir::analysis::Phases;
use ir::{InstructionList, PlaintextShape, PortPart, Region, Role, ValueId};
use specification::prelude::Fingerprint;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

/// A [`Program`](crate::prelude::Program) with its scheme, parameters, packing and keys chosen, as a list of
/// instructions on ciphertexts. It holds the program's constants, and no key.
///
/// Clones are cheap. It can be saved, and its instructions are verified when it is loaded.
///
/// ```
/// use pozzolan::prelude::*;
///
/// let x = Tensor::encrypted("x", &[4], -1.0..=1.0);
/// let plan = Program::new().output("y", &(&x * &x)).plan()?;
/// assert_eq!(plan.explain().key_count, 1);
/// assert!(plan.instructions().to_string().contains("MultiplyRelinearize"));
/// # Ok::<(), ProgramError>(())
/// ```
#[derive(Clone)]
pub struct Plan {
    pub(crate) contents: Arc<Contents>,
    pub(crate) model: CostModel,
}

pub(crate) struct Contents {
    pub interface: Arc<Interface>,
    pub tensors: Arc<AlignedGraph>,
    pub list: InstructionList,
    /// For each output, the part of its error that is noise. Like an `AssumeError`, it is the compiler's word.
    pub noise: Vec<f64>,
    /// For each output on RLWE, what its release promises.
    pub outputs: Vec<ReleaseBounds>,
    pub estimate: Estimate,
    /// The part that runs on TFHE, if some outputs are switched to it.
    pub tail: Option<Arc<Self>>,
    /// The graph of a plan that came from a version 1 file, as it was stored.
    pub version_1: Option<Vec<u64>>,
}

impl Contents {
    /// Analyses a list, and refuses it unless its outputs keep the interface's promise. On TFHE the backend does
    /// `lanes` lookups at once.
    pub(crate) fn new(
        interface: Arc<Interface>,
        tensors: Arc<AlignedGraph>,
        list: InstructionList,
        noise: Vec<f64>,
        lanes: usize,
    ) -> Outcome<Self> {
        let [_, key_memory] = key_bytes(&interface.parameters)?;
        let shapes = list.plaintext_ids().map(|id| list.plaintext_shape(id));
        let table_bytes: u64 =
            shapes.filter(|shape| shape.is_table).map(PlaintextShape::bytes).sum();
        require(table_bytes <= key_memory, "it has more tables than its bootstraps need")?;
        if let Parameters::Tfhe(parameters) = interface.parameters {
            tfhe::check_list_size(&list, parameters)?;
        }
        let outputs = match (list.domains(), &interface.coefficients) {
            ([], _) => Vec::new(),
            (_, Some(layout)) => vec![coefficients::release::check(&interface, layout, &list)?],
            (_, None) => check_outputs(
                &list,
                &tensors.graph,
                (interface.policy, interface.slot_layout),
                &interface.outputs,
                &noise,
            )?,
        };
        let lanes = (lanes, InputNoise::Fresh);
        let estimate = Estimate::new(&interface, &tensors.graph, &list, &outputs, lanes)?;
        Ok(Self { interface, tensors, list, noise, outputs, estimate, tail: None, version_1: None })
    }

    /// Returns these contents as a tail, whose inputs are noisier than fresh ones.
    pub(crate) fn into_tail(self, lanes: usize) -> Outcome<Self> {
        let Self { interface, tensors, list, .. } = &self;
        let Parameters::Tfhe(parameters) = interface.parameters else {
            unreachable!("a tail is on TFHE")
        };
        require(
            integer::can_switch(parameters, MAX_SIZE),
            "values can be switched only to TFHE parameters for lookups on 4 bits",
        )?;
        let estimate =
            Estimate::new(interface, &tensors.graph, list, &[], (lanes, InputNoise::Switched))?;
        Ok(Self { estimate, ..self })
    }

    /// Returns these contents with what follows their outputs.
    pub(crate) fn followed_by(self, tail: Option<Arc<Self>>, answers: &[Answer]) -> Outcome<Self> {
        if tail.is_none() && answers.is_empty() {
            return Ok(self);
        }
        let of_tail = tail.as_ref().map(|tail| tail.interface.clone());
        let interface = Interface::clone(&self.interface).followed_by(of_tail, answers.to_vec());
        require(
            interface.conversions().is_some(),
            "a real that is switched to TFHE would have over 36 bits: allow a larger error or gap",
        )?;
        Ok(Self { interface: interface.into(), tail, ..self })
    }

    /// Returns the bytes that the keys and a bootstrap's tables take in an executor.
    pub(crate) fn key_memory(&self) -> u64 {
        let [_, memory] = key_bytes(&self.interface.parameters).expect("it was checked");
        memory
    }

    /// Returns the memory of a run on one thread, without the plaintexts that a run under a budget makes afresh.
    pub(crate) fn resident_memory(&self) -> u64 {
        self.key_memory() + self.estimate.value_bytes
    }

    pub(crate) fn peak_memory(&self) -> u64 {
        let of_tail = self.tail.as_ref().map_or(0, |tail| tail.peak_memory());
        self.resident_memory() + self.estimate.kept_bytes + of_tail
    }
}

impl Plan {
    /// Returns the plan of some contents, which are checked as loading them will be.
    pub(crate) fn verified(contents: Contents, model: &CostModel) -> Outcome<Self> {
        contents.tensors.graph.verify()?;
        check_list(&contents.list, &contents.tensors, &contents.interface)?;
        Ok(Self { contents: contents.into(), model: model.clone() })
    }

    /// Returns a hash of all that the key's owner depends on: the plan's parameters, its keys, and its encrypted inputs
    /// and outputs. Keys and encrypted values carry the fingerprint of their plan.
    pub fn fingerprint(&self) -> Fingerprint {
        self.contents.interface.fingerprint
    }

    /// Returns the same plan, with its times estimated by another model.
    #[must_use]
    pub fn with_cost_model(self, model: CostModel) -> Self {
        Self { model, ..self }
    }
}

/// What the crates that run a plan read. It is outside the compatibility promise.
#[doc(hidden)]
impl Plan {
    pub fn interface(&self) -> &Arc<Interface> {
        &self.contents.interface
    }

    pub fn tensors(&self) -> &AlignedGraph {
        &self.contents.tensors
    }

    pub fn list(&self) -> &InstructionList {
        &self.contents.list
    }

    /// Returns the part that runs on TFHE, if some outputs are switched to it.
    pub fn tail(&self) -> Option<Self> {
        Some(Self { contents: self.contents.tail.clone()?, model: self.model.clone() })
    }

    /// Returns the loop over the blocks of the plan's table, if it has one.
    pub fn phases(&self) -> Option<Phases> {
        self.interface().table().and_then(|_| phases(self.list(), self.interface()))
    }

    /// Returns the operation of the user's that a region is part of.
    pub fn origin(&self, region: &Region) -> Origin {
        let origin = &self.contents.tensors.graph[region.node].origin;
        match region.role {
            Role::Bootstrap => Origin::new(Operator::Refresh, origin.file.clone(), origin.line),
            Role::Compute | Role::Output => origin.clone(),
        }
    }

    /// Returns how long each entry of the constant pool is held once it is encoded.
    pub fn retentions(&self) -> &[ir::analysis::Retention] {
        &self.contents.estimate.retentions
    }

    /// Returns whether every output is an affine function of encrypted reals, with constants for its weights.
    pub fn is_affine(&self) -> bool {
        coefficients::affine::is_affine(&self.tensors().graph)
    }

    /// Returns about the memory that the plan itself takes.
    pub fn memory_bytes(&self) -> u64 {
        let graph = &self.tensors().graph;
        // A weight is in the tensor IR and in the list.
        (32 * graph.map_size() + size_of_val(&*graph.nodes) + self.list().bytes()) as u64
    }

    /// Returns the bytes of a value.
    pub fn value_bytes(&self, value: ValueId) -> u64 {
        self.contents.estimate.bytes(self.list(), value)
    }

    /// Returns the estimated time of each instruction.
    pub fn instruction_times(&self) -> Vec<Duration> {
        let rates = self.model.rates(&self.interface().parameters);
        let time = |index| rates.time(&self.contents.estimate.work(self.list(), index));
        (0..self.list().instructions().len()).map(time).collect()
    }

    /// Returns the estimated time of a node that is computed in the clear.
    pub fn clear_time(&self, node: NodeId) -> Duration {
        self.model
            .rates(&self.interface().parameters)
            .time(&clear_work(&self.tensors().graph, node))
    }

    /// Re-randomises a part of an RLWE output that has left the list, and floods it as the plan says. A plan in
    /// coefficients gives out only the `rows` that are in use.
    pub fn release(
        &self,
        key: &VectorPublicKey,
        part: PortPart,
        batch: &RlweCiphertext,
        rows: Option<usize>,
    ) -> circuit::Outcome<RlweCiphertext> {
        let interface = self.interface();
        if let Some(layout) = &interface.coefficients {
            return coefficients::release::apply(interface, layout, key, batch, rows);
        }
        let release =
            Release::new(interface.policy, &interface.outputs[part.port], interface.slot_layout);
        release.apply(key, part.part, batch, self.contents.outputs[part.port].error)
    }
}

impl From<&Plan> for Fingerprint {
    fn from(plan: &Plan) -> Self {
        plan.fingerprint()
    }
}

impl fmt::Debug for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Plan")
            .field("scheme", &self.interface().parameters.scheme())
            .field("fingerprint", &self.fingerprint())
            .finish_non_exhaustive()
    }
}
