//! The work, the memory and the failure probability of a run, read from its list.

use super::model::{Work, lwe_bytes};
use crate::graph::{Graph, NodeId, Op};
use crate::release::ReleaseBounds;
use client::error::program::Outcome;
use client::plan::encoding::integer_width;
use client::plan::interface::{Interface, Parameters};
use commons::parameters::TfheParameters;
use integer::InputNoise;
use ir::analysis::{self, Phases, Retention, WorkKind};
use ir::{Instruction, InstructionList, ValueId, ValueType};

/// The base-2 logarithm of the chance that a lookup fails once washing has filled its room for noise.
const WASH_FAILURE: f64 = -128.0;
/// TFHE has about this many lookups' inputs in memory at once, at most.
const LOOKUP_BATCH: u64 = 1 << 15;

/// What a run of a plan takes.
#[derive(Default)]
pub(crate) struct Estimate {
    /// All the work of a run.
    pub total: Work,
    /// What only the first run does.
    pub preparation: Work,
    /// The most bytes of values at once, on one thread, with the plaintexts that even a single run keeps.
    pub value_bytes: u64,
    /// The bytes of the plaintexts that are kept only for later runs, beside a bootstrap's.
    pub kept_bytes: u64,
    pub failure_probability: f64,
    /// How long each entry of the constant pool is held.
    pub retentions: Vec<Retention>,
    /// With a table, how often each instruction runs on all of its rows.
    repeats: Vec<f64>,
    /// On TFHE, the lookups of each instruction.
    lookups: Vec<f64>,
    /// On TFHE, the parameters.
    tfhe: Option<TfheParameters>,
}

/// Returns the work of a node that is computed in the clear in each run.
pub(crate) fn clear_work(graph: &Graph, id: NodeId) -> Work {
    let node = &graph[id];
    let elements = if node.encrypted || node.constant().is_some() {
        0
    } else if let Op::Linear(map) = &node.op {
        map.size_for(node.len)
    } else {
        node.operands.iter().map(|&operand| graph[operand].len).fold(node.len, usize::max)
    };
    Work { clear: elements as f64, ..Work::default() }
}

/// Returns the loop of a list whose interface has a table, unless it has no sound one.
pub(crate) fn phases(list: &InstructionList, interface: &Interface) -> Option<Phases> {
    let is_column =
        |port: usize| interface.inputs.get(port).is_some_and(|it| it.declared.is_column());
    analysis::phases(list, is_column)
}

impl Estimate {
    /// Reads a plan's list. On TFHE the backend does so many lookups at once, and the inputs have some noise.
    pub(crate) fn new(
        interface: &Interface,
        graph: &Graph,
        list: &InstructionList,
        outputs: &[ReleaseBounds],
        lanes: (usize, InputNoise),
    ) -> Outcome<Self> {
        let mut estimate = match interface.parameters {
            Parameters::Tfhe(parameters) => {
                Self::on_tfhe(interface, graph, list, parameters, lanes)?
            }
            Parameters::Rlwe(_) => Self::on_rlwe(list, outputs),
        };
        if let Some((table, phases)) =
            interface.table().zip(interface.table().and_then(|_| phases(list, interface)))
        {
            estimate.repeats = vec![0.0; list.instructions().len()];
            let once = phases.before.iter().chain(&phases.after);
            once.for_each(|&index| estimate.repeats[index] = 1.0);
            phases
                .block
                .iter()
                .for_each(|&index| estimate.repeats[index] = table.full_blocks() as f64);
            estimate.failure_probability *= table.most_blocks as f64;
        }
        for index in 0..list.instructions().len() {
            estimate.total += estimate.work(list, index);
        }
        for id in graph.nodes.ids() {
            estimate.total += clear_work(graph, id);
        }
        let clear_inputs =
            graph.kept_clear_nodes().into_iter().filter(|&id| graph[id].constant().is_none());
        let clear_bytes: u64 = clear_inputs.map(|id| 8 * graph[id].len as u64).sum();
        let peak = analysis::peak_bytes(
            list,
            |value| estimate.bytes(list, value),
            |index| estimate.temporaries(list, index),
        );
        estimate.value_bytes += clear_bytes + peak;
        Ok(estimate)
    }

    fn on_rlwe(list: &InstructionList, outputs: &[ReleaseBounds]) -> Self {
        let mut estimate = Self { retentions: analysis::retentions(list), ..Self::default() };
        estimate.failure_probability = analysis::failure_probability(list);
        for output in outputs {
            estimate.total.rlwe += output.work;
            estimate.failure_probability += output.failure_probability;
        }
        for id in list.plaintext_ids() {
            let shape = list.plaintext_shape(id);
            match estimate.retentions[id.index()] {
                _ if shape.is_table => continue,
                Retention::None => continue,
                Retention::BetweenRuns => estimate.kept_bytes += shape.bytes(),
                Retention::Always => estimate.value_bytes += shape.bytes(),
            }
            estimate.preparation.rlwe += analysis::encoding_work(list, id);
        }
        estimate
    }

    fn on_tfhe(
        interface: &Interface,
        graph: &Graph,
        list: &InstructionList,
        parameters: TfheParameters,
        (lanes, inputs): (usize, InputNoise),
    ) -> Outcome<Self> {
        let blame =
            |(index, cause)| graph[list.regions()[list.region_of(index)].node].origin.blame(cause);
        let mut counts = integer::count_lookups(list, parameters, lanes, inputs).map_err(blame)?;
        let mut washes = 0.0;
        for (instruction, lookups) in list.instructions().iter().zip(&mut counts.lookups) {
            if let Instruction::Output(output, value) = instruction
                && interface.policy.hides_program()
            {
                let width = integer_width(interface.outputs[output.port].range());
                let more =
                    integer::washing_lookups(&parameters, width, list.integer_type(*value).rows)
                        as f64;
                *lookups += more;
                washes += more;
            }
        }
        let bootstraps = counts.lookups.iter().sum::<f64>() + counts.keyswitches;
        Ok(Self {
            total: Work { keyswitches: counts.keyswitches, ..Work::default() },
            failure_probability: bootstraps * parameters.log2_failure_probability().exp2()
                + washes * WASH_FAILURE.exp2(),
            lookups: counts.lookups,
            tfhe: Some(parameters),
            ..Self::default()
        })
    }

    /// Returns the work of one instruction, with that of its plaintexts.
    pub(crate) fn work(&self, list: &InstructionList, index: usize) -> Work {
        if let Some(&lookups) = self.lookups.get(index) {
            return Work { lookups, ..Work::default() };
        }
        let mut work = analysis::work(list, index);
        for id in list.instructions()[index].plaintexts() {
            let shape = list.plaintext_shape(id);
            if self.retentions[id.index()] == Retention::None {
                work += analysis::encoding_work(list, id);
            } else if !shape.is_table {
                // It is read once in a run, so from memory and not from the cache.
                work[WorkKind::Sum] += (shape.bytes() / 16) as f64;
            }
        }
        if let Some(&repeats) = self.repeats.get(index) {
            if let Instruction::Input(_) = list.instructions()[index] {
                // Reading a stored block takes about as long as rescaling one of its polynomials.
                let state = list.state(ValueId::new(list.values_before(index)));
                work.add_rows(
                    WorkKind::Rescaling,
                    &state.context,
                    state.count * state.limb_count(),
                );
            }
            work.0.iter_mut().for_each(|count| *count *= repeats);
        }
        work.into()
    }

    /// Returns the bytes of a value.
    pub(crate) fn bytes(&self, list: &InstructionList, value: ValueId) -> u64 {
        match list.type_of(value) {
            ValueType::Rlwe(_, state) => analysis::value_bytes(state),
            ValueType::Integer(column) => {
                let parameters = self.tfhe.expect("the list is on TFHE");
                lwe_bytes(parameters) * (column.rows * column.width.digits(&parameters)) as u64
            }
        }
    }

    /// Returns about the bytes that an instruction holds beside its operands and its results.
    fn temporaries(&self, list: &InstructionList, index: usize) -> u64 {
        if let Some(parameters) = self.tfhe {
            return lwe_bytes(parameters) * (self.lookups[index] as u64).min(LOOKUP_BATCH);
        }
        let result = list.results(index).next().map_or(0, |result| self.bytes(list, result));
        let plaintexts = list.instructions()[index].plaintexts().into_iter();
        let encoded = plaintexts.filter(|id| self.retentions[id.index()] == Retention::None);
        let encoded: u64 = encoded.map(|id| list.plaintext_shape(id).bytes()).sum();
        encoded + if analysis::keys_of(list, index).is_empty() { result } else { 2 * result }
    }
}
