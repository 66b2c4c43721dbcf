//! Clear, simulated and encrypted runs side by side.

use crate::simulation::{Simulation, first_rows};
use crate::simulator::Simulator;
use client::error::program::Outcome;
use client::plan::elements::Elements;
use client::plan::keys::EncryptedTensor;
use client::plan::number::{ElementType, Words};
use client::prelude::{Origin, ProgramClientKey, ProgramError, Values};
use compiler::internals::{Approximant, ByNode, Graph, Node, Op};
use compiler::prelude::Plan;
use ir::{Role, ValueType};
use runtime::Run;
use runtime::prelude::Executor;
use std::fmt;
use std::iter::zip;
use std::ops::RangeInclusive;

/// One of the runs that the debugger compares.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RunKind {
    /// The exact run, on clear values.
    Clear,
    /// The simulated run, with the plan's polynomials and modelled noise.
    Simulated,
    /// The run under encryption.
    Encrypted,
}

/// The first node at which a run left its range or its error bound.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Divergence {
    /// The operation of yours that the node is part of.
    pub origin: Origin,
    /// The run that went wrong. A clear run can leave a range, and the other runs can exceed an error bound.
    pub run: RunKind,
    /// The element, with the last axis running fastest.
    pub index: usize,
    /// The value that the element has.
    pub value: f64,
    /// The range that the element should be in.
    pub expected: RangeInclusive<f64>,
}

impl fmt::Display for Divergence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { origin, index, value, expected, .. } = self;
        let (run, what) = match self.run {
            RunKind::Clear => ("in the clear", "range"),
            RunKind::Simulated => ("in the simulation", "error bound"),
            RunKind::Encrypted => ("under encryption", "error bound"),
        };
        write!(
            f,
            "{origin} leaves its {what} {run}: element {index} is {value:?}, outside {expected:?}"
        )
    }
}

impl Simulator {
    /// Runs the plan both in the clear and simulated, and returns the first node that goes wrong, if one does.
    ///
    /// A plan is right for all inputs in their declared ranges, unless the program made a false promise. So the cause
    /// is an assumed range, a comparison's gap, or a function with a feature that its samples missed.
    pub fn debug(&self, values: &Values) -> Result<Option<Divergence>, ProgramError> {
        for first_row in first_rows(&self.plan, values)? {
            let found = compare(&self.plan, (values, first_row), self.seed, None)?;
            self.plan.interface().check_names(values)?;
            if found.is_some() {
                return Ok(found);
            }
        }
        let Some(tail) = self.plan.tail() else { return Ok(None) };
        let inputs = self.inputs_of_tail(values, &self.run_part(&self.plan, values, 0.0)?)?;
        compare(&tail, (&inputs, 0), self.seed, None)
    }

    /// Debugs as [`Self::debug`] does, and also runs the plan under encryption and decrypts every node. This covers
    /// only the first block of a table, and stops before a switch to TFHE.
    pub fn debug_encrypted(
        &self,
        values: &Values,
        client: &ProgramClientKey,
        executor: &Executor,
    ) -> Result<Option<Divergence>, ProgramError> {
        // Two plans with one fingerprint may still differ inside, so the executor's is the one that runs.
        let plan = executor.plan();
        self.plan.interface().check(plan.fingerprint())?;
        let mut run = executor.begin(values)?;
        let inputs = client.encrypt(values)?;
        run.give_all(&inputs);
        compare(plan, (values, 0), self.seed, Some((client, run)))
    }
}

/// The exact run of a plan's tensor IR, as far as it keeps its promises.
struct Reference {
    /// The elements of each node before the first that does not.
    values: ByNode<Words>,
    /// What stopped it, if anything did.
    end: Outcome<Option<Divergence>>,
}

impl Reference {
    fn new(graph: &Graph, (inputs, first_row): (&Values, usize), bounds: &[f64]) -> Self {
        let mut values = ByNode::<Words>::default();
        for (node, &bound) in zip(&graph.nodes, bounds) {
            let operands = Vec::from_iter(node.operands.iter().map(|&operand| &*values[operand]));
            let words = if let Op::Input(input) = &node.op {
                inputs.block(input, first_row)
            } else {
                graph.evaluate(node, &operands)
            };
            let words = match words {
                Ok(words) => words,
                Err(error) => return Self { values, end: Err(error) },
            };
            if node.encrypted
                && let Some(divergence) = broken_promise(node, &operands, &words, bound)
            {
                return Self { values, end: Ok(Some(divergence)) };
            }
            values.push(words);
        }
        Self { values, end: Ok(None) }
    }
}

/// Returns the first element of a node that leaves its range, or else of a step's operand that is inside its gap.
fn broken_promise(
    node: &Node,
    operands: &[&[u64]],
    words: &[u64],
    bound: f64,
) -> Option<Divergence> {
    let divergence = |index, value, expected| Divergence {
        origin: node.origin.clone(),
        run: RunKind::Clear,
        index,
        value,
        expected,
    };
    if let Op::Approximate(Approximant::Step { gap, .. }) = node.op {
        let mut differences = operands[0].iter().map(|&word| f64::from_bits(word)).enumerate();
        let (index, value) = differences.find(|(_, value)| value.abs() < gap * (1.0 - 1e-9))?;
        return Some(divergence(
            index,
            value,
            if value < 0.0 { f64::NEG_INFINITY..=-gap } else { gap..=f64::INFINITY },
        ));
    }
    let margin =
        if node.kind == ElementType::Real { bound + node.range.magnitude() * 1e-14 } else { 0.0 };
    let is_inside = |index: usize, word: u64| {
        let range = if let Op::AssumeRange(ranges) = &node.op {
            ranges[index % ranges.len()]
        } else {
            node.range
        };
        let (min, max) = range.reals();
        range.contains(node.kind.point(word))
            || margin > 0.0 && (min - margin..=max + margin).contains(&f64::from_bits(word))
    };
    let (index, &word) =
        words.iter().enumerate().find(|&(index, &word)| !is_inside(index, word))?;
    let (min, max) = node.range.reals();
    Some(divergence(index, node.kind.real(word), min..=max))
}

/// Returns the first element of a node that is further than a bound from its exact value.
fn first_stray(
    node: &Node,
    run: RunKind,
    found: Elements,
    exact: &[u64],
    bound: f64,
) -> Option<Divergence> {
    let deviations: Vec<f64> = if let Elements::Reals(reals) = found {
        zip(reals, exact).map(|(real, &word)| real - node.kind.real(word)).collect()
    } else {
        let integers = found.integers(|index| node.kind.integer(exact[index]));
        zip(integers, exact)
            .map(|(integer, &word)| integer.saturating_sub(node.kind.integer(word)) as f64)
            .collect()
    };
    let index =
        deviations.iter().position(|deviation| deviation.is_nan() || deviation.abs() > bound)?;
    let value = node.kind.real(exact[index]);
    Some(Divergence {
        origin: node.origin.clone(),
        run,
        index,
        value: value + deviations[index],
        expected: value - bound..=value + bound,
    })
}

/// Runs a plan region by region, and compares the result of each node with the tensor IR's.
fn compare(
    plan: &Plan,
    (inputs, first_row): (&Values, usize),
    seed: u64,
    encrypted: Option<(&ProgramClientKey, Run)>,
) -> Outcome<Option<Divergence>> {
    let list = plan.list();
    let tensors = plan.tensors();
    let mut simulation = Simulation::new(plan, inputs, seed, first_row)?;
    let mut bounds = tensors.graph.table(0.0);
    let mut parts_left = tensors.graph.table(0);
    for region in list.regions().iter().filter(|region| region.role == Role::Compute) {
        simulation.registers.expect_read(region.result);
        encrypted.iter().for_each(|(_, run)| run.watch(region.result));
        parts_left[region.node] += 1;
        if plan.interface().coefficients.is_some() {
            // Only the output has a region, and only the plan has a bound on its error.
            bounds[region.node] = plan.explain().error_bound;
        } else if let ValueType::Rlwe(_, state) = list.type_of(region.result) {
            bounds[region.node] = state.error_bound();
        }
    }
    // Once noise has been taken to be exact, no bound says how far a value is from the reference.
    for (id, node) in tensors.graph.nodes.entries() {
        let forgets = matches!(node.op, Op::Approximate(Approximant::AssumeExact(_)));
        if forgets || node.operands.iter().any(|&operand| bounds[operand] == f64::INFINITY) {
            bounds[id] = f64::INFINITY;
        }
    }
    let reference = Reference::new(&tensors.graph, (inputs, first_row), &bounds);

    let mut simulated_parts = tensors.graph.table(Vec::new());
    let mut encrypted_parts = tensors.graph.table(Vec::new());
    // What follows a wrong node may well fail.
    for region in
        list.regions().iter().take_while(|region| region.node.index() < reference.values.len())
    {
        simulation.run(region.span.clone())?;
        if let Some((_, run)) = &encrypted {
            region.span.clone().try_for_each(|index| run.step(index))?;
        }
        if region.role != Role::Compute {
            continue;
        }
        let id = region.node;
        simulated_parts[id].push(simulation.registers.read(region.result));
        encrypted_parts[id]
            .extend(encrypted.as_ref().map(|(_, run)| run.inspect(region.result)).transpose()?);
        parts_left[id] -= 1;
        if parts_left[id] > 0 {
            continue;
        }

        let stray = |run, found| {
            first_stray(&tensors.graph[id], run, found, &reference.values[id], bounds[id])
        };
        let layout = tensors.layout(id, plan.interface().slot_layout);
        let mut found = stray(
            RunKind::Simulated,
            simulation.elements(layout, std::mem::take(&mut simulated_parts[id])),
        );
        let tensor =
            std::mem::take(&mut encrypted_parts[id]).into_iter().reduce(EncryptedTensor::join);
        if let (None, Some((client, _)), Some(tensor)) = (&found, &encrypted, tensor) {
            found = stray(RunKind::Encrypted, client.open(tensors.frame(id), &tensor, None)?);
        }
        if found.is_some() {
            return Ok(found);
        }
    }
    reference.end
}
