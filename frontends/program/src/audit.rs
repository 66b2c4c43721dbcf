//! A run of a plan with no ciphertexts, which finds its keys, errors, work and memory, or refuses it.

use crate::columns::{self, Columns};
use crate::cost::Work;
use crate::error::within;
use crate::graph::Form;
use crate::interface::{FLOODING_BITS, KeyLevels, Port, Promise};
use crate::run::Held;
use crate::vectors::{Layout, Packed, Vectors};
use crate::*;
use circuits::internals::{Effort, Handle, Integers, Workbench};
use commons::memory::ENTITY_LIMIT;
use commons::rlwe::{Context, SPARSE_WEIGHT, overflow_bound, overflow_log2};

/// The most bytes of plaintexts that an executor keeps for each parameter set. It encodes the rest in each run.
const KEPT_BYTES: u64 = 2 << 30;
/// TFHE's lookups are counted on this many rows at most, and scaled.
const COUNTED_ROWS: usize = 32;
/// The most operations on digits that one row of a program on TFHE may take.
const MAX_DIGITS: usize = 1 << 22;
/// The base-2 logarithm of the chance that one noise bound of CKKS, BGV or BFV fails.
const BOUND_FAILURE: f64 = -158.0;

/// What one node takes.
#[derive(Clone, Default)]
pub(crate) struct Step {
    pub work: Work,
    /// Those of its result.
    pub bytes: u64,
    /// Those that it holds while it runs.
    pub scratch: u64,
    pub error: f64,
    pub bootstraps: f64,
    /// For a transfer, what [`Form::Relayed`] says of it.
    pub relayed: Vec<(usize, u32)>,
}

/// How an output leaves.
#[derive(Clone, Default)]
pub(crate) struct Exit {
    pub levels: Vec<usize>,
    pub error: f64,
}

#[derive(Clone, Default)]
pub(crate) struct Audit {
    pub steps: Vec<Step>,
    pub exits: Vec<Exit>,
    pub export: Work,
    /// What only the first run does.
    pub preparation: Work,
    /// For each parameter set, the keys that were used, and which nodes keep their plaintexts.
    pub keys: Vec<KeyLevels>,
    pub keeps: Vec<Vec<bool>>,
    pub kept_bytes: u64,
    pub failure_probability: f64,
    /// What every output has left, in levels and in bits above its noise.
    pub spare_levels: usize,
    pub spare_bits: f64,
}

/// What an audit of vectors is held to.
#[derive(Clone, Copy, Default)]
pub(crate) struct Terms<'a> {
    /// The only keys of each parameter set.
    pub keys: Option<&'a [KeyLevels]>,
    /// The levels that the outputs leave at.
    pub outputs: Option<&'a [Port]>,
    /// Whether each node takes its operands to be exact, so that its error is only its own.
    pub forgets: bool,
}

/// Gives `each` every encrypted node, with what it gave for the operands.
pub(crate) fn walk<V: Clone>(
    graph: &Graph,
    mut each: impl FnMut(usize, &[Held<V>]) -> Outcome<V>,
) -> Outcome<Vec<Held<V>>> {
    let mut values = Vec::<Held<V>>::with_capacity(graph.nodes.len());
    for (id, node) in graph.nodes.iter().enumerate() {
        values.push(match node.encrypted {
            true => Held::Encrypted(each(
                id,
                &Vec::from_iter(node.operands.iter().map(|&it| values[it].clone())),
            )?),
            false => Held::Clear(node.constant().cloned().unwrap_or_default()),
        });
    }
    Ok(values)
}

impl Audit {
    fn of_clear_nodes(graph: &Graph) -> Self {
        let step = |node: &Node| {
            let elements = match &node.op {
                _ if node.encrypted || node.constant().is_some() => return Step::default(),
                Op::Linear(map) => map.size_for(node.len),
                _ => node.operands.iter().map(|&id| graph[id].len).fold(node.len, usize::max),
            };
            Step {
                work: Work { clear: elements as f64, ..Work::default() },
                bytes: 8 * node.len as u64,
                ..Step::default()
            }
        };
        let (steps, exits) =
            (graph.nodes.iter().map(step).collect(), vec![Exit::default(); graph.outputs.len()]);
        Self {
            steps,
            exits,
            spare_levels: usize::MAX,
            spare_bits: f64::INFINITY,
            ..Self::default()
        }
    }

    pub(crate) fn of_vectors(
        layout: &Arc<Layout>,
        sets: &[RlweParameters],
        promise: Promise,
        terms: Terms,
    ) -> Outcome<Self> {
        let mut audit = Self::of_clear_nodes(&layout.graph);
        for (part, parameters) in sets.iter().enumerate() {
            let bench = Workbench::dry(parameters, terms.keys.map(|keys| keys[part].clone()))?;
            let (mut vectors, graph) =
                (Vectors::new(bench, layout.clone(), Vec::new()), &layout.graph);
            vectors.set = part;
            let values = audit.run_vectors(&vectors, layout, terms.forgets)?;
            for (index, output) in graph.outputs.iter().enumerate() {
                let (node, value) =
                    (&graph[output.node], values[output.node].encrypted().expect("an output is"));
                let level = terms.outputs.map(|ports| ports[index].levels[part]);
                let output = (index, node, &value.handle);
                let left = match terms.outputs.map(|ports| &ports[index].declared.form) {
                    Some(Form::Relayed(sets)) => {
                        let own = (value.handle.level(), vectors.bench.doublings(&value.handle)?);
                        let holds = own.0 == sets[part].0 && own.1 <= sets[part].1;
                        node.origin.require(holds, "it is not as the next party expects it")?;
                        Ok(())
                    }
                    _ if promise.is_placed => audit.leave_sanitized(&vectors, output, promise),
                    _ => audit.leave(&vectors, output, level, promise),
                };
                left.map_err(|cause| node.origin.blame(cause))?;
            }
        }
        Ok(audit)
    }

    fn run_vectors(
        &mut self,
        vectors: &Vectors,
        layout: &Layout,
        forgets: bool,
    ) -> Outcome<Vec<Held<Packed>>> {
        let (graph, bench) = (&layout.graph, &vectors.bench);
        let (context, mut keys, mut keeps, mut kept) =
            (bench.context(), KeyLevels::new(), vec![false; graph.nodes.len()], 0);
        let size = context.ring.size();
        let overflow =
            overflow_log2(SPARSE_WEIGHT, overflow_bound(SPARSE_WEIGHT, size), size).exp2();
        let values = walk(graph, |id, operands| {
            let (node, step) = (&graph[id], &mut self.steps[id]);
            let mut value = vectors.evaluate(id, operands)?;
            let (mut ledger, handle) = (bench.take_ledger(), &value.handle);
            let is_fixed = node
                .operands
                .iter()
                .all(|&it| graph[it].encrypted || graph[it].constant().is_some());
            keeps[id] = is_fixed && kept + ledger.plaintext_bytes <= KEPT_BYTES;
            if keeps[id] {
                kept += ledger.plaintext_bytes;
                // They are read once in a run, so from memory and not from the cache.
                ledger.work[Effort::Sum as usize] += (ledger.plaintext_bytes / 16) as f64;
                self.preparation.vectors[Effort::Encoding as usize] +=
                    std::mem::take(&mut ledger.work[Effort::Encoding as usize]);
            }
            let components = 2 + usize::from(value.is_pending && matches!(node.op, Op::Multiply));
            let bytes =
                (8 * size * handle.count() * components * context.limb_count(handle.level()))
                    as u64;
            step.work += Work { vectors: ledger.work, ..Work::default() };
            // Bootstraps take turns.
            let rotated = ledger.rotated_bytes / (ledger.bootstraps as u64).max(1);
            (step.bytes, step.scratch) =
                (step.bytes + bytes, step.scratch.max(rotated + 2 * bytes));
            (step.error, step.bootstraps) = (handle.error_bound(), ledger.bootstraps);
            self.failure_probability +=
                ledger.bounds * BOUND_FAILURE.exp2() + ledger.bootstraps * overflow;
            for (purpose, level) in ledger.keys {
                keys.insert(purpose, keys.get(&purpose).map_or(level, |&known| level.max(known)));
            }
            if let (Op::Transfer, [Held::Encrypted(sent)]) = (&node.op, operands) {
                step.relayed.push((handle.level(), bench.doublings(&sent.handle)?));
            }
            if forgets {
                value.handle = bench.backend().assume_error(handle, 0.0)?;
            }
            Ok(value)
        });
        self.kept_bytes += kept;
        self.keys.push(keys);
        self.keeps.push(keeps);
        values
    }

    /// Exports an output at a level, or else at the lowest that keeps its error.
    fn leave(
        &mut self,
        vectors: &Vectors,
        (index, node, value): (usize, &Node, &Handle),
        level: Option<usize>,
        promise: Promise,
    ) -> Result<(), CircuitError> {
        let (bench, stated) = (&vectors.bench, promise.stated(vectors.bench.context(), node));
        let value = &match promise.is_discreet {
            true => vectors.cleared(node, value, usize::MAX)?,
            false => value.clone(),
        };
        let exported = |level: usize| {
            let output = bench.exported(value, level)?;
            if let Some((range, error)) = stated {
                let wider = bench.backend().assume(&output, range)?;
                bench.backend().assume_error(&wider, error.max(output.error_bound()))?;
            }
            Ok::<_, CircuitError>(output)
        };
        self.export += Work { vectors: bench.take_ledger().work, ..Work::default() };
        let holds = |&level: &usize| {
            exported(level).is_ok_and(|it| it.error_bound() <= promise.allowed(node.kind))
        };
        let level = level.or_else(|| (0..value.level()).find(holds)).unwrap_or(value.level());
        bench.take_ledger();
        let (output, ledger) = (exported(level)?, bench.take_ledger());
        self.export += Work { vectors: ledger.work, ..Work::default() };
        self.failure_probability += ledger.bounds * BOUND_FAILURE.exp2();
        self.exits[index].levels.push(level);
        self.exits[index].error = output.error_bound();
        self.spare_levels = self.spare_levels.min(value.level());
        self.spare_bits =
            self.spare_bits.min(bench.context().modulus(value.level()).0 - value.noise_log2());
        Ok(())
    }

    /// Exports an output of a placed program.
    fn leave_sanitized(
        &mut self,
        vectors: &Vectors,
        (index, node, value): (usize, &Node, &Handle),
        promise: Promise,
    ) -> Result<(), CircuitError> {
        let (bench, context) = (&vectors.bench, vectors.bench.context());
        let value = vectors.cleared(node, value, usize::MAX)?;
        let (level, spare) = bench.flooding_room(&value, promise.sanitizing(context, node))?;
        if context.is_approximate() {
            // The flooding fills the error that is allowed, or would have to pass it.
            self.exits[index].error = promise.allowed(node.kind) * (-spare).max(0.0).exp2();
        } else if spare < 0.0 {
            return Err(RlweError::NoRoomToFlood { missing_bits: -spare }.into());
        }
        let ledger = bench.take_ledger();
        self.export += Work { vectors: ledger.work, ..Work::default() };
        self.failure_probability += (ledger.bounds + value.count() as f64) * BOUND_FAILURE.exp2();
        self.exits[index].levels.push(level);
        self.spare_levels = self.spare_levels.min(value.level() - level);
        let room = context.modulus(value.level()).0 - value.noise_log2();
        self.spare_bits = self.spare_bits.min(room - f64::from(FLOODING_BITS));
        Ok(())
    }

    pub(crate) fn of_columns(
        graph: &Graph,
        rows: usize,
        parameters: TfheParameters,
        lanes: usize,
    ) -> Outcome<Self> {
        let digits = |node: &Node| columns::width(node.range).digits(&parameters);
        let (settings, mut total) = (parameters.settings(), 0);
        let words = settings.glwe_dimension.0 * settings.polynomial_size.0 + 1;
        for node in graph.nodes.iter().filter(|node| node.encrypted) {
            let widest =
                node.operands.iter().map(|&id| digits(&graph[id])).fold(digits(node), usize::max);
            let each = match &node.op {
                Op::Linear(map) => map.size().div_ceil(map.output_count()) * widest,
                Op::Multiply => widest,
                Op::Lookup(table) => table.len().div_ceil(16),
                _ => 1,
            };
            total += within("digits in a row", &[node.frame(rows).1, widest, each], MAX_DIGITS)?;
            within("digits in a row", &[total], MAX_DIGITS)?;
            let limit = usize::try_from(ENTITY_LIMIT).unwrap_or(usize::MAX);
            within("bytes in an encrypted tensor", &[8, words, node.len, digits(node)], limit)?;
        }
        let (evaluator, mut audit) =
            (Integers::counter(parameters, lanes)?, Self::of_clear_nodes(graph));
        let counted = rows.min(COUNTED_ROWS);
        let (columns, mut before) =
            (Columns { evaluator: &evaluator, graph, rows, counted: Some(counted) }, 0);
        let mut lookups = |by_rows: bool| {
            let count =
                evaluator.lookup_count() - std::mem::replace(&mut before, evaluator.lookup_count());
            count as f64 * if by_rows { rows as f64 / counted as f64 } else { 1.0 }
        };
        let values = walk(graph, |id, operands| {
            let (node, width) = (&graph[id], columns::width(graph[id].range));
            let (rows, places) = node.frame(rows);
            let value = match node.op {
                Op::Input(_) => (0..places)
                    .map(|_| Integers::blank(&evaluator, width, rows.min(counted), true))
                    .collect(),
                _ => columns.evaluate(id, operands)?,
            };
            let step = &mut audit.steps[id];
            step.work.lookups = lookups(node.operands.iter().any(|&it| graph[it].by_rows));
            step.bytes = (8 * words * node.len * width.digits(&parameters)) as u64;
            step.scratch = 8 * words as u64 * (step.work.lookups as u64).min(1 << 15);
            Ok(value)
        })?;
        for output in &graph.outputs {
            let (node, mut digits) = (&graph[output.node], 0);
            for column in values[output.node].encrypted().expect("an output is").iter() {
                digits = column.prepare_export().map_err(|cause| node.origin.blame(cause))?;
            }
            audit.export += Work {
                lookups: lookups(node.by_rows),
                keyswitches: (digits * node.len) as f64,
                ..Work::default()
            };
        }
        let total = audit.total();
        audit.failure_probability =
            (total.lookups + total.keyswitches) * parameters.log2_failure_probability().exp2();
        Ok(audit)
    }

    /// The work of a run.
    pub(crate) fn total(&self) -> Work {
        let mut total = self.export;
        self.steps.iter().for_each(|step| total += step.work);
        total
    }

    /// Refuses the output whose error is furthest past what is allowed.
    pub(crate) fn check_errors(&self, graph: &Graph, promise: Promise) -> Outcome {
        let all = zip(&graph.outputs, &self.exits)
            .map(|(it, exit)| (&it.name, promise.allowed(graph[it.node].kind), exit.error));
        match all.max_by(|a, b| (a.2 / a.1).total_cmp(&(b.2 / b.1))) {
            Some((name, requested, reached)) if reached > requested => {
                Err(ProgramError::ErrorOutOfReach { name: name.clone(), requested, reached })
            }
            _ => Ok(()),
        }
    }

    /// The most bytes of values at once, if the nodes run in order and each value goes after its last use.
    pub(crate) fn peak_bytes(&self, graph: &Graph) -> u64 {
        let (mut uses, mut live, mut peak) = (graph.uses(), 0, 0);
        for (node, step) in zip(&graph.nodes, &self.steps) {
            live += step.bytes;
            peak = peak.max(live + step.scratch);
            for &operand in &node.operands {
                uses[operand] -= 1;
                live -= if uses[operand] == 0 { self.steps[operand].bytes } else { 0 };
            }
        }
        peak
    }
}

/// Refuses plaintext moduli that cannot tell all the values of an integer output apart.
pub(crate) fn check_moduli<'a>(
    sets: &[RlweParameters],
    mut outputs: impl Iterator<Item = (Range, &'a Origin)>,
) -> Outcome {
    let moduli =
        sets.iter().filter(|it| !Context::of(it).is_approximate()).map(|it| Context::of(it).unit());
    let Some(modulus) = moduli.map(i128::from).reduce(|a, b| a * b) else { return Ok(()) };
    outputs.try_for_each(|(range, origin)| match range.integers() {
        (min, max) if max - min < modulus => Ok(()),
        (min, max) => {
            Err(origin
                .blame(RlweError::IntegerOverflow { min, max, modulus: modulus as u64 }.into()))
        }
    })
}
