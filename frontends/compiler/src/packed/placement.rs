//! Placing bootstraps by a shortest path over nodes and levels, weighted by time, as Orion does (arXiv 2311.03470).
//!
//! The path runs from the outputs back. Its state is the level that each value must have for the readers so far, and
//! a bootstrap of a value resets that. Every node runs as low as its readers allow, so a convolution ends just where
//! a bootstrap starts. Orion first collapses each residual block to an edge. Here a state has a level for every value
//! that is live, which serves blocks, side branches and any other graph alike.

use super::bootstraps::{last_levels, least_depth, levels_needed};
use crate::graph::file::Placement;
use crate::graph::{AlignedGraph, Approximant, ByNode, Graph, NodeId, Op};
use client::plan::layout::SlotLayout;
use client::rlwe::slots::real_scale;
use commons::rlwe::{Context, RlweBootstrapping};
use rustc_hash::FxHashSet;
use std::collections::BTreeMap;
use std::iter::successors;
use vector::Sharing;

/// The states that are kept after each node. A chain of residual blocks has fewer, so its path is the shortest.
const MOST_STATES: usize = 96;
/// A graph with more live values than this, summed over its nodes, takes too long to search.
const MOST_LIVE_VALUES: usize = 1 << 17;

/// The unit of time is a keyswitch's on one prime. It also works on this many primes that no level has.
const EXTRA_PRIMES: f64 = 5.0;
/// The time of a bootstrap that leaves no level, and what each level adds, as measured on the CPU.
const BOOTSTRAP: [f64; 2] = [400.0, 85.0];
/// The time of a pair's bootstrap, in those of one ciphertext.
const PAIR: f64 = 4.0 / 3.0;
/// The time of a diagonal with its encoding, and of a rotation with its share of a key, for each prime.
const DIAGONAL: f64 = 0.2;
const ROTATION: f64 = 1.5;
/// A bootstrap's error grows with the range. So each doubling or halving from 1 counts as this share of its time.
const RANGE_PENALTY: f64 = 0.01;
/// The widest range that can be bootstrapped reaches this far from its middle.
const WIDEST: f64 = 65536.0;
/// The bits that an output's modulus has beyond its range and its scale, for its sign and its flood.
const OUTPUT_MARGIN_BITS: f64 = 8.0;

/// The levels of a set of parameters that can bootstrap.
#[derive(Clone, Copy)]
struct Levels {
    /// The lowest that a value can be bootstrapped from.
    floor: usize,
    /// That of a fresh or a bootstrapped value.
    top: usize,
}

/// One end of a path.
#[derive(Clone)]
struct State {
    /// The level that each live value must have, in ascending order of node.
    needs: Vec<(NodeId, usize)>,
    cost: f64,
    /// The latest of its bootstraps, as an index in [`Search::trail`].
    latest: Option<usize>,
}

struct Search<'a> {
    tensors: &'a AlignedGraph,
    slots: SlotLayout,
    levels: Levels,
    /// The bootstraps of all the paths, each with the one before it on its path.
    trail: Vec<(NodeId, Option<usize>)>,
}

/// Returns whether the levels of every node are known. A chain of sign polynomials bootstraps on its way.
fn has_known_levels(graph: &Graph) -> bool {
    use Approximant::{Max, Relu, Step};
    !graph
        .nodes
        .iter()
        .any(|node| matches!(node.op, Op::Approximate(Relu(_) | Max(_) | Step { .. })))
}

/// Returns whether the ciphertexts of a graph may be bootstrapped in pairs.
///
/// A row that fails a check spoils its own block of rows, all of which is then refused. It must spoil no other.
pub(super) fn sharing(tensors: &AlignedGraph, slots: SlotLayout) -> Sharing {
    let is_checked = tensors.graph.nodes.iter().any(|node| matches!(node.op, Op::Flag(_)));
    if is_checked && slots.rows > slots.block_rows() { Sharing::Apart } else { Sharing::InPairs }
}

/// Returns the levels that an output takes on its way out, unless they are among its own as a flag's are.
fn on_the_way_out(tensors: &AlignedGraph, id: NodeId, output_levels: usize) -> usize {
    if let Op::Flag(_) = tensors.graph[id].op { 0 } else { output_levels }
}

/// Returns the number of levels between two bootstraps, up to `most`, that takes the least time.
pub(crate) fn best_depth(
    tensors: &AlignedGraph,
    slots: SlotLayout,
    most: usize,
    output_levels: usize,
) -> Option<usize> {
    let split = RlweBootstrapping::default();
    let floor = split.bottom_levels;
    let cost = |depth: usize| {
        let levels = Levels { floor, top: floor + depth };
        let mut search = Search { tensors, slots, levels, trail: Vec::new() };
        Some((
            search
                .shortest_path(|id| {
                    floor - last_levels(split) + on_the_way_out(tensors, id, output_levels)
                })?
                .cost,
            depth,
        ))
    };
    let costs = (least_depth(&tensors.graph)..=most).filter_map(cost);
    costs.min_by(|left, right| left.0.total_cmp(&right.0)).map(|(_, depth)| depth)
}

/// Returns where to bootstrap and to drop levels, in a graph whose outputs take `output_levels` more on their way out.
/// It returns `None` for a graph that is left to [offers](super::bootstraps).
pub(crate) fn place(
    tensors: &AlignedGraph,
    slots: SlotLayout,
    context: &Context,
    output_levels: usize,
) -> Option<Placement> {
    let split = context.settings.bootstrapping?;
    let floor = split.bottom_levels;
    let levels = Levels { floor, top: context.top_level() };
    let output_need = |id: NodeId| {
        let bits = tensors.graph[id].range.magnitude().log2() + OUTPUT_MARGIN_BITS;
        let scale_bits = real_scale(context.scale(floor)).log2();
        let holds = |&level: &usize| context.modulus(level).0 >= scale_bits + bits;
        let lowest = (floor - last_levels(split)..levels.top).find(holds).unwrap_or(levels.top);
        (lowest + on_the_way_out(tensors, id, output_levels)).min(levels.top)
    };
    let mut search = Search { tensors, slots, levels, trail: Vec::new() };
    let path = search.shortest_path(output_need)?;
    let steps = successors(path.latest, |&index| search.trail[index].1);
    let bootstrapped = FxHashSet::from_iter(steps.map(|index| search.trail[index].0));
    Some(search.placement(&bootstrapped, output_need))
}

impl State {
    /// Notes that a value must have at least some level.
    fn demand(&mut self, id: NodeId, level: usize) {
        match self.needs.binary_search_by_key(&id, |&(id, _)| id) {
            Ok(index) => self.needs[index].1 = self.needs[index].1.max(level),
            Err(index) => self.needs.insert(index, (id, level)),
        }
    }

    /// Removes a value from the live ones, and returns the level that it must have.
    fn settle(&mut self, id: NodeId) -> usize {
        let found = self.needs.binary_search_by_key(&id, |&(id, _)| id);
        found.map_or(0, |index| self.needs.remove(index).1)
    }
}

impl Search<'_> {
    fn encrypted_operands(&self, id: NodeId) -> impl Iterator<Item = NodeId> {
        let graph = &self.tensors.graph;
        graph[id].operands.iter().copied().filter(|&operand| graph[operand].encrypted)
    }

    fn is_input(&self, id: NodeId) -> bool {
        matches!(self.tensors.graph[id].op, Op::Input(_))
    }

    fn levels_taken(&self, id: NodeId) -> usize {
        levels_needed(&self.tensors.graph, &self.tensors.graph[id])
    }

    /// Returns the level that a node starts at, if its result is to have some level.
    fn start(&self, id: NodeId, need: usize) -> usize {
        // A polynomial would rather bootstrap than spend the lowest levels.
        let is_polynomial = matches!(self.tensors.graph[id].op, Op::Approximate(_));
        let taken = self.levels_taken(id);
        taken + if is_polynomial && taken > 0 { need.max(self.levels.floor) } else { need }
    }

    /// Returns about the time of a node for each prime.
    fn weight(&self, id: NodeId) -> f64 {
        let node = &self.tensors.graph[id];
        let layout = self.tensors.layout(id, self.slots);
        let taken = self.levels_taken(id) as f64;
        if let Some(map) = node.map() {
            let filled = layout.width.min(self.slots.positions());
            let diagonals = map.size_for(layout.width) as f64 / filled as f64;
            let rotations =
                if filled > 1 { 2.0 * (diagonals * layout.chunks as f64).sqrt() } else { 0.0 };
            layout.blocks as f64 * (DIAGONAL * diagonals + ROTATION * rotations)
        } else {
            // A polynomial takes about twice the root of its degree in products.
            layout.count() as f64 * 2.0 * (libm::exp2(taken / 2.0) - 1.0)
        }
    }

    /// Returns the time of bootstrapping a node's result.
    fn bootstrap_cost(&self, id: NodeId, sharing: Sharing) -> f64 {
        let [base, per_level] = BOOTSTRAP;
        let each = base + per_level * (self.levels.top - self.levels.floor) as f64;
        let (min, max) = self.tensors.graph[id].range.reals();
        let radius = (max / 2.0 - min / 2.0).max(1.0 / WIDEST);
        let penalty = if radius > WIDEST { 1e6 } else { RANGE_PENALTY * radius.log2().abs() };
        let count = self.tensors.layout(id, self.slots).count();
        let pairs = if sharing == Sharing::InPairs { count / 2 } else { 0 };
        each * (PAIR * pairs as f64 + (count - 2 * pairs) as f64) * (1.0 + penalty)
    }

    /// Returns the encrypted nodes, deepest first. A side branch is then beside the nodes that it branches from, and
    /// so few values are live at once.
    fn backwards(&self) -> Vec<NodeId> {
        let mut depths = self.tensors.graph.table(0);
        for id in self.tensors.encrypted_nodes() {
            let before = self.encrypted_operands(id).map(|operand| depths[operand]).max();
            depths[id] = before.unwrap_or(0) + self.levels_taken(id);
        }
        let mut nodes = Vec::from_iter(self.tensors.encrypted_nodes());
        nodes.sort_unstable_by_key(|&id| std::cmp::Reverse((depths[id], id)));
        nodes
    }

    /// Returns the level that each node must have as an output, which is 0 for any other.
    fn output_needs(&self, output_need: impl Fn(NodeId) -> usize) -> ByNode<usize> {
        let mut needs = self.tensors.graph.table(0);
        for output in &self.tensors.graph.outputs {
            needs[output.node] = output_need(output.node);
        }
        needs
    }

    fn shortest_path(&mut self, output_need: impl Fn(NodeId) -> usize) -> Option<State> {
        has_known_levels(&self.tensors.graph).then_some(())?;
        let Levels { floor, top } = self.levels;
        let output_needs = self.output_needs(output_need);
        let sharing = sharing(self.tensors, self.slots);
        let mut bootstrap_costs = self.tensors.graph.table(0.0);
        for id in self.tensors.encrypted_nodes() {
            bootstrap_costs[id] = self.bootstrap_cost(id, sharing);
        }

        let mut states = vec![State { needs: Vec::new(), cost: 0.0, latest: None }];
        let mut live_values = 0;
        for id in self.backwards() {
            let weight = self.weight(id);
            let mut longer = Vec::new();
            for mut state in states {
                let need = state.settle(id).max(output_needs[id]);
                let mut choices = Vec::new();
                if need > floor && !self.is_input(id) {
                    self.trail.push((id, state.latest));
                    let cost = state.cost + bootstrap_costs[id];
                    let latest = Some(self.trail.len() - 1);
                    choices.push((State { cost, latest, needs: state.needs.clone() }, floor));
                }
                choices.push((state, need));
                for (mut state, need) in choices {
                    let start = self.start(id, need);
                    state.cost += weight * (EXTRA_PRIMES + (start + need) as f64 / 2.0);
                    // An input has every level, so states need not differ in what they need of one.
                    for operand in self.encrypted_operands(id).filter(|&id| !self.is_input(id)) {
                        state.demand(operand, start);
                    }
                    longer.extend((start <= top).then_some(state));
                }
            }
            states = self.prune(longer, &bootstrap_costs);
            live_values += states.first()?.needs.len();
            (live_values <= MOST_LIVE_VALUES).then_some(())?;
        }
        states.into_iter().next()
    }

    /// Returns the most promising states, all different. A level that is needed counts as its share of a bootstrap.
    fn prune(&self, states: Vec<State>, bootstrap_costs: &ByNode<f64>) -> Vec<State> {
        let Levels { floor, top } = self.levels;
        let debt = |&(id, need): &(NodeId, usize)| {
            let share = need.saturating_sub(floor) as f64 / (top - floor) as f64;
            share * bootstrap_costs[id].min(1e9)
        };
        let promise = |state: &State| state.cost + state.needs.iter().map(debt).sum::<f64>();
        let mut ranked = Vec::from_iter(states.into_iter().map(|state| (promise(&state), state)));
        ranked.sort_by(|left, right| left.0.total_cmp(&right.0));
        let mut seen = FxHashSet::default();
        let states = ranked.into_iter().map(|(_, state)| state);
        states.filter(|state| seen.insert(state.needs.clone())).take(MOST_STATES).collect()
    }

    /// Returns the placement that bootstraps some nodes, and runs every node as low as it can.
    fn placement(
        &self,
        bootstrapped: &FxHashSet<NodeId>,
        output_need: impl Fn(NodeId) -> usize,
    ) -> Placement {
        let Levels { floor, top } = self.levels;
        let mut needs = self.output_needs(output_need);
        let mut starts = self.tensors.graph.table(0);
        let mut bootstraps = BTreeMap::new();
        for id in self.backwards() {
            if bootstrapped.contains(&id) {
                bootstraps.insert(id, std::mem::replace(&mut needs[id], floor) - floor);
            }
            starts[id] = self.start(id, needs[id]);
            for operand in self.encrypted_operands(id) {
                needs[operand] = needs[operand].max(starts[id]);
            }
        }

        let mut levels = self.tensors.graph.table(top);
        let mut drops = BTreeMap::new();
        for id in self.tensors.encrypted_nodes() {
            let arrives = self.encrypted_operands(id).map(|operand| levels[operand]).min();
            let mut level = arrives.unwrap_or(top);
            if self.levels_taken(id) > 0 && level > starts[id] {
                level = starts[id];
                drops.insert(id, level);
            }
            if !bootstrapped.contains(&id) {
                levels[id] = level - self.levels_taken(id);
            }
        }
        Placement { bootstraps, drops }
    }
}

#[cfg(test)]
mod tests {
    use crate::graph::file::Placement;
    use crate::graph::{AlignedGraph, Op};
    use crate::passes::testing::*;
    use crate::passes::{levels, ranges, rows};
    use crate::tensor::Tensor;
    use backend_default::prelude::RlweRequest;
    use client::plan::layout::SlotLayout;
    use commons::rlwe::Context;
    use specification::prelude::PolynomialSize;

    const SLOTS: SlotLayout = SlotLayout { rows: 1, lanes: 1, row: 32, slots: 32 };

    fn dense(x: &Tensor<f64>, outputs: usize) -> Tensor<f64> {
        let inputs = x.shape()[0];
        let weights = (0..inputs * outputs).map(|at| (0.5 + at as f64).sin() / inputs as f64);
        x.matmul(&Tensor::new(&[inputs, outputs], &Vec::from_iter(weights)))
    }

    /// Takes three levels.
    fn activate(x: &Tensor<f64>) -> Tensor<f64> {
        (0..3).fold(x.assume_range(-1.0..=1.0), |x, _| &x * &x)
    }

    fn aligned(output: &Tensor<f64>) -> AlignedGraph {
        let aligned = rows::align(&traced(output), 1, 0).unwrap();
        AlignedGraph { graph: ranges::run(aligned.graph).unwrap(), ..aligned }
    }

    fn place(tensors: &AlignedGraph, depth: usize) -> Placement {
        let request = RlweRequest::bootstrapping(depth, 12);
        let parameters = request.insecure_parameters(PolynomialSize(64)).unwrap();
        super::place(tensors, SLOTS, Context::of(&parameters), 0).unwrap()
    }

    #[test]
    fn residual_blocks_take_a_bootstrap_after_each_map_and_none_for_their_shortcuts() {
        let block = |x: Tensor<f64>, _| activate(&(dense(&activate(&dense(&x, 32)), 32) + x));
        let tensors = aligned(&(0..3).fold(activate(&real("x", &[32])), block));
        assert_eq!(levels::depth(&tensors.graph), 3 + 6 * 4);
        let placement = place(&tensors, 4);
        assert_eq!(placement.bootstraps.len(), 6);
        for &id in placement.bootstraps.keys() {
            assert!(!matches!(tensors.graph[id].op, Op::Multiply), "{id} of {}", tensors.graph);
        }
    }

    #[test]
    fn the_narrowest_value_is_bootstrapped_and_spare_levels_are_dropped() {
        let narrow = dense(&activate(&real("x", &[128])), 32);
        let tensors = aligned(&activate(&dense(&narrow, 128)));
        let placement = place(&tensors, 5);
        let widths = Vec::from_iter(placement.bootstraps.keys().map(|&id| tensors.graph[id].len));
        assert_eq!(widths, [32]);
        // The input has a level to spare, and the last two products spend the bootstrap's own levels.
        assert_eq!(Vec::from_iter(placement.drops.into_values()), [3 + 4, 1 + 4]);
    }

    #[test]
    fn bootstraps_leave_only_the_levels_that_lie_between_narrow_values() {
        let layer = |x: Tensor<f64>, _| dense(&activate(&activate(&dense(&x, 256))), 32);
        let tensors = aligned(&(0..6).fold(real("x", &[32]), layer));
        assert_eq!(super::best_depth(&tensors, SLOTS, 14, 0), Some(8));
    }
}
