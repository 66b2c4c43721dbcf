//! The linear maps of a graph as transforms of slots, for one slot layout. Every set of parameters with that
//! layout shares them.

use super::baby_steps::{self, Rotations};
use super::diagonals::Diagonals;
use super::routes::Routes;
use super::sharing::{self, Prices};
use super::unit_masks;
use crate::graph::file::SharedKeys;
use crate::graph::{AlignedGraph, ByNode, Graph, MAX_WORK, Map, NodeId, Op};
use crate::memory::require_memory;
use crate::passes::levels;
use client::error::program::{Outcome, within};
use client::plan::layout::SlotLayout;
use client::plan::number::ElementType;
use client::rlwe::layout::fold_steps;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

/// About what lowering holds for each chunk of a node.
const CHUNK_BYTES: usize = 1024;

/// A linear map as diagonals, with its split into baby steps and giant steps.
#[derive(Clone)]
pub(crate) struct Transform {
    pub diagonals: Arc<Diagonals>,
    /// A diagonal's offset modulo this is its baby step.
    pub baby_steps: usize,
    pub rotations: Rotations,
    /// Whether its sparsest diagonals are sums of [unit masks](unit_masks).
    pub has_unit_masks: bool,
}

/// The transform of each encrypted map of a graph.
pub(crate) struct Transforms {
    pub slots: SlotLayout,
    by_node: BTreeMap<NodeId, Arc<Transform>>,
    /// For each input that its owner sends rotated copies of, the positions that those are rotated by.
    pub shifts: BTreeMap<NodeId, Vec<usize>>,
}

/// Where the numbers of baby steps come from.
#[derive(Clone, Copy)]
pub(crate) enum BabySteps<'a> {
    /// They are the fastest, if one more key costs as much as so many rotations.
    Choose { key_cost: u32 },
    /// They were chosen before, and the keys are for them.
    Given(&'a BTreeMap<NodeId, usize>),
}

/// Returns the encrypted maps of a graph.
fn maps(tensors: &AlignedGraph) -> impl Iterator<Item = (NodeId, &Map)> {
    tensors.encrypted_nodes().filter_map(|id| {
        let Op::Linear(map) = &tensors.graph[id].op else { return None };
        Some((id, &**map))
    })
}

/// Returns the number of terms and of ciphertexts that packing a graph goes through.
pub(crate) fn packing_work(tensors: &AlignedGraph, slots: SlotLayout) -> usize {
    let terms = maps(tensors).map(|(id, map)| map.size_for(tensors.layout(id, slots).width));
    let layouts = tensors.encrypted_nodes().map(|id| tensors.layout(id, slots));
    let ciphertexts =
        layouts.map(|layout| if slots.slots > 1 { layout.count() } else { layout.chunks });
    terms.chain(ciphertexts).fold(0, usize::saturating_add)
}

/// Returns the fewest products of a ciphertext by weights that a graph's maps take in a slot layout.
pub(crate) fn least_products(tensors: &AlignedGraph, slots: SlotLayout) -> usize {
    let products = |(id, map): (NodeId, &Map)| {
        let layout = tensors.layout(id, slots);
        let terms = map.size_for(layout.width).saturating_sub(layout.width);
        // Each chunk's first diagonal may need neither a product nor a sum.
        (terms / slots.positions()).saturating_sub(layout.chunks) * layout.blocks
    };
    maps(tensors).map(products).sum()
}

impl Transforms {
    pub(crate) fn new(
        tensors: &AlignedGraph,
        slots: SlotLayout,
        baby_steps: BabySteps,
    ) -> Outcome<Self> {
        within("products to arrange", &[packing_work(tensors, slots)], MAX_WORK)?;
        let chunks: usize =
            tensors.encrypted_nodes().map(|id| tensors.layout(id, slots).chunks).sum();
        let diagonal_bytes: usize =
            maps(tensors).map(|(id, map)| Diagonals::bytes(tensors, id, map, slots)).sum();
        require_memory(diagonal_bytes + chunks * CHUNK_BYTES, 1)?;

        let rotations =
            if tensors.graph.has_digits() { Rotations::ByBasis } else { Rotations::Direct };
        let mut by_node = BTreeMap::new();
        for (id, map) in maps(tensors) {
            let diagonals = Diagonals::new(tensors, id, map, slots);
            let baby_steps = match baby_steps {
                BabySteps::Choose { key_cost } => {
                    baby_steps::choose(&diagonals, &rotations, key_cost)
                }
                BabySteps::Given(given) => given.get(&id).copied().unwrap_or(0),
            };
            tensors.graph[id]
                .origin
                .require(baby_steps.is_power_of_two(), "it has no baby steps")?;
            let transform = Transform {
                diagonals: diagonals.into(),
                baby_steps,
                rotations: rotations.clone(),
                has_unit_masks: false,
            };
            by_node.insert(id, transform.into());
        }
        let mut transforms = Self { slots, by_node, shifts: BTreeMap::new() };
        if tensors.graph.has_digits() {
            transforms.choose_unit_masks(&tensors.graph);
        }
        Ok(transforms)
    }

    /// Gives unit masks to the maps of each level at which they pay.
    fn choose_unit_masks(&mut self, graph: &Graph) {
        let mut depths = ByNode::default();
        levels::extend_depths(graph, &mut depths);
        let mut by_depth = BTreeMap::<_, Vec<_>>::new();
        for (&id, transform) in &mut self.by_node {
            if graph[id].kind == ElementType::Exact {
                by_depth.entry(depths[id]).or_default().push(transform);
            }
        }
        for transforms in by_depth.into_values() {
            let maps = transforms.iter().map(|transform| &*transform.diagonals);
            if unit_masks::are_worthwhile(maps, self.slots.positions()) {
                for transform in transforms {
                    Arc::make_mut(transform).has_unit_masks = true;
                }
            }
        }
    }

    /// Returns about how many keys the maps take if each distance has its own.
    pub(crate) fn direct_key_count(&self) -> usize {
        let mut keys = BTreeSet::new();
        for transform in self.by_node.values() {
            for band in &transform.diagonals.bands {
                keys.extend(band.diagonals.iter().map(|it| it.offset() % transform.baby_steps));
                let has_giants =
                    band.diagonals.iter().any(|it| it.offset() >= transform.baby_steps);
                keys.extend(has_giants.then_some(transform.baby_steps));
                keys.extend(fold_steps(band.period, band.span));
            }
        }
        keys.range(1..).count()
    }

    /// Makes the maps [share](sharing) a few keys, beside those for the `free` steps. `prices` gives what things cost
    /// at the level of a map, from the levels that are used up before it.
    pub(crate) fn share_keys(
        &mut self,
        tensors: &AlignedGraph,
        mut free: Vec<usize>,
        mut prices: impl FnMut(usize) -> Outcome<Prices>,
    ) -> Outcome {
        let graph = &tensors.graph;
        let mut depths = ByNode::default();
        levels::extend_depths(graph, &mut depths);
        let mut order = Vec::from_iter(self.by_node.iter_mut());
        order.sort_by_key(|&(&id, _)| depths[id]);
        self.shifts.clear();
        // Maps with one period mostly have the same keys, and then share their routes.
        let mut known = BTreeMap::<usize, Arc<Routes>>::new();
        for (&id, transform) in order {
            let diagonals = transform.diagonals.clone();
            let period = diagonals.period();
            let routes = known.entry(period).or_insert_with(|| Routes::new(period, &[]).into());
            for &key in &free[routes.keys().len()..] {
                Arc::make_mut(routes).add(key);
            }

            let mut prices = prices(depths[id].saturating_sub(1))?;
            let operand = graph[id].operands[0];
            let is_input =
                graph[id].operands.len() == 1 && matches!(graph[operand].op, Op::Input(_));
            if !is_input || self.shifts.contains_key(&operand) {
                prices.copy = f64::INFINITY;
            }
            let blocks = tensors.layout(id, self.slots).blocks;
            let choice = sharing::choose(&diagonals, blocks, routes, prices);
            if choice.routes.keys().len() > free.len() {
                free = choice.routes.keys().to_vec();
                *routes = choice.routes.into();
            }
            if !choice.shifts.is_empty() {
                self.shifts.insert(operand, choice.shifts);
            }
            let transform = Arc::make_mut(transform);
            transform.baby_steps = choice.baby_steps;
            transform.rotations = Rotations::Shared(routes.clone());
        }
        Ok(())
    }

    /// Returns whether the maps share their keys.
    pub(crate) fn has_shared_keys(&self) -> bool {
        self.by_node.values().any(|it| matches!(it.rotations, Rotations::Shared(_)))
    }

    /// Returns the keys that the maps share, which is none if each distance has its own.
    pub(crate) fn shared_keys(&self) -> SharedKeys {
        let steps = self.by_node.iter().filter_map(|(&id, transform)| {
            let Rotations::Shared(routes) = &transform.rotations else { return None };
            Some((id, routes.keys().to_vec()))
        });
        SharedKeys { steps: steps.collect(), shifts: self.shifts.clone() }
    }

    /// Gives the maps the keys that they were found to share.
    pub(crate) fn with_shared_keys(mut self, shared: &SharedKeys) -> Self {
        for (id, transform) in &mut self.by_node {
            let Some(keys) = shared.steps.get(id) else { continue };
            let routes = Routes::new(transform.diagonals.period(), keys);
            Arc::make_mut(transform).rotations = Rotations::Shared(routes.into());
        }
        Self { shifts: shared.shifts.clone(), ..self }
    }

    /// Returns the transform of a node, if it is an encrypted map.
    pub(super) fn of(&self, id: NodeId) -> Option<&Arc<Transform>> {
        self.by_node.get(&id)
    }

    /// Returns the number of baby steps of each map.
    pub(crate) fn baby_steps(&self) -> BTreeMap<NodeId, usize> {
        self.by_node.iter().map(|(&id, transform)| (id, transform.baby_steps)).collect()
    }
}
