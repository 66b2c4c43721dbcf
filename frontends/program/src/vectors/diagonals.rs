//! A map as sums of rotated inputs, each times a *diagonal* of weights.
//!
//! An output chunk with a shorter period than its inputs takes only that many diagonals, and then folds.

use super::*;
use crate::passes::levels::is_whole;

pub(crate) struct Diagonal {
    /// One of [`Diagonals::sources`].
    pub source: usize,
    /// How many positions that is rotated by.
    pub offset: usize,
    /// Each position that has one, and its weight.
    pub(super) weights: Vec<(u32, u64)>,
}

/// What makes one output chunk.
pub(crate) struct Band {
    /// The period of the chunk.
    pub(super) period: usize,
    /// That of the diagonals, before the fold.
    pub(super) span: usize,
    /// In ascending order of offset.
    pub diagonals: Vec<Diagonal>,
}

/// The cheapest form that all of a node's clear factors can take.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Factors {
    /// Whole numbers, which take no level.
    Wholes,
    Reals,
    Plaintexts,
}

impl Factors {
    /// For factors that are each one number in every slot, or else `None`.
    pub(super) fn of(kind: Kind, numbers: impl IntoIterator<Item = Option<u64>>) -> Self {
        numbers.into_iter().fold(Self::Wholes, |form, number| match number {
            Some(number) if is_whole(kind, number) => form,
            Some(_) if form != Self::Plaintexts => Self::Reals,
            _ => Self::Plaintexts,
        })
    }
}

pub(crate) struct Diagonals {
    /// Each is an operand, and one of its chunks.
    pub(super) sources: Vec<(usize, usize)>,
    pub bands: Vec<Band>,
    pub(super) factors: Factors,
    pub(super) gain: f64,
}

impl Band {
    /// The one weight that a diagonal has in every position.
    pub(super) fn uniform(&self, Diagonal { weights, .. }: &Diagonal) -> Option<u64> {
        let Some(&(_, first)) = weights.first() else { return Some(0) };
        (weights.len() == self.span && weights.iter().all(|it| it.1 == first)).then_some(first)
    }
}

impl Diagonals {
    pub(crate) fn new(graph: &Graph, node: &Node, geometry: Geometry) -> Self {
        let Op::Linear(map) = &node.op else { unreachable!("it is a map") };
        let (output, positions) = (geometry.of(node), geometry.positions());
        let inputs = Vec::from_iter(node.operands.iter().map(|&id| geometry.of(&graph[id])));
        let (mut sources, mut firsts) = (Vec::new(), Vec::new());
        for (operand, input) in inputs.iter().enumerate() {
            firsts.push(sources.len());
            sources.extend((0..input.chunks).map(|chunk| (operand, chunk)));
        }
        let band = |chunk| {
            let (places, mut found) = (output.period(chunk), BTreeMap::<_, Vec<_>>::new());
            let (period, mut span) = (places.len(), places.len());
            for (to, &place) in places.iter().enumerate() {
                for (operand, at, weight) in map.terms(place) {
                    let (source, filled) = (
                        firsts[operand] + at / positions,
                        inputs[operand].places(at / positions).len(),
                    );
                    let (from, theirs) = (at % positions, filled.next_power_of_two());
                    let offset = |from: usize| from.wrapping_sub(to) & (period.min(theirs) - 1);
                    // An element's copy may lie on a diagonal that is already there.
                    let has = |from| found.contains_key(&(offset(from), source));
                    let from = if from + filled < theirs && !has(from) && has(from + filled) {
                        from + filled
                    } else {
                        from
                    };
                    let position = if theirs > period {
                        from.wrapping_sub(offset(from)) & (theirs - 1)
                    } else {
                        to
                    };
                    span = span.max(theirs);
                    found
                        .entry((offset(from), source))
                        .or_default()
                        .push((position as u32, weight));
                }
            }
            if found.is_empty() {
                found.insert((0, 0), Vec::new());
            }
            let diagonals = found.into_iter().map(|((offset, source), weights)| Diagonal {
                source,
                offset,
                weights,
            });
            Band { period, span, diagonals: diagonals.collect() }
        };
        let bands = Vec::from_iter((0..output.chunks).map(band));
        let numbers =
            bands.iter().flat_map(|band| band.diagonals.iter().map(|it| band.uniform(it)));
        Self { factors: Factors::of(node.kind, numbers), sources, bands, gain: map.gain(node.kind) }
    }
}
