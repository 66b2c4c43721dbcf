//! Linear maps, by their diagonals, in [baby steps and giant steps](vector::bsgs).

use super::node::{Ciphertexts, NodeLowering};
use super::unit_masks::{UnitMask, UnitMasks, WeightedProducts};
use crate::packed::diagonals::{Band, BandWeights, Factors};
use crate::packed::routes::{Routes, Tree};
use crate::packed::transforms::Transform;
use crate::packed::{Rotations, basis, unit_masks};
use client::error::circuit::Outcome;
use client::plan::encoding::{declared_range, integer_slot};
use client::plan::number::ElementType;
use client::rlwe::layout::fold_steps;
use ir::{Builder, Diagonal, DomainId, PortPart, Scalars, ValueId, Weight};
use specification::prelude::RlweRange;
use std::collections::{BTreeMap, BTreeSet};
use std::iter::zip;
use std::ops::Range;
use vector::Idioms;
use vector::bsgs::{baby_steps, giant_steps};

/// The rotations of one source, by baby step.
type Rotated = BTreeMap<usize, ValueId>;

impl NodeLowering<'_> {
    pub(super) fn linear_transform(
        &mut self,
        transform: &Transform,
        inputs: &[ValueId],
    ) -> Outcome<Ciphertexts> {
        let is_approximate = self.context.is_approximate();
        let level = inputs.iter().map(|&input| self.level(input)).min().expect("it has an operand");
        // The engines would add up the worst weight of each diagonal, which is more than any row has.
        // So they take the inputs to be exact, and bound only the noise that this adds.
        let mut inherited = 0.0_f64;
        let mut exact = Vec::new();
        for (place, &input) in inputs.iter().enumerate() {
            let lowered = self.builder.ir.mod_switch(input, level)?;
            let error = self.builder.ir.state(lowered).error_bound();
            let radius = self.program.source(self.operand(place)).range.magnitude() + error;
            inherited = inherited.max(error);
            exact.push(if is_approximate {
                self.builder.ir.assume_exact(lowered, radius)?
            } else {
                lowered
            });
        }

        let rotations = self.rotate_sources(transform, &exact)?;
        let mut chunks = Vec::new();
        for band in &transform.diagonals.bands {
            let mut lowering = BandLowering {
                transform,
                band,
                rotations: &rotations,
                domain: self.domain,
                kind: self.source().kind,
                lanes: self.program.slots.lanes,
                unit_masks: self.unit_masks,
            };
            chunks.push(lowering.lower(&mut self.builder.ir)?);
        }
        let mut output = self.join(chunks)?;
        if is_approximate {
            let error =
                self.builder.ir.state(output).error_bound() + transform.diagonals.gain * inherited;
            let range = declared_range(self.context, self.source().range);
            output = self.builder.ir.assume_bounds(output, range, error.min(f64::MAX))?;
        }
        Ok(self.product_by(transform.diagonals.factors, output))
    }

    /// Returns the rotations of each source. One that no diagonal reads has none.
    fn rotate_sources(
        &mut self,
        transform: &Transform,
        inputs: &[ValueId],
    ) -> Outcome<Vec<Rotated>> {
        let sources = &transform.diagonals.sources;
        let mut steps = vec![BTreeSet::new(); sources.len()];
        for diagonal in transform.diagonals.bands.iter().flat_map(|band| &*band.diagonals) {
            steps[diagonal.source()].insert(diagonal.offset() % transform.baby_steps);
        }
        let lanes = self.program.slots.lanes;
        let mut rotations = vec![Rotated::new(); sources.len()];
        for (source, steps) in steps.into_iter().enumerate().filter(|(_, steps)| !steps.is_empty())
        {
            let (place, chunk) = sources[source];
            let input = self.chunk(inputs[place], self.operand(place).layout, chunk)?;
            let slots = |steps| steps * lanes;
            rotations[source] = match &transform.rotations {
                Rotations::Direct => baby_steps(&mut self.builder.ir, input, steps, |_| 0, slots)?,
                Rotations::ByBasis => {
                    let stops = steps.iter().flat_map(|&step| basis::remainders(step));
                    let all = BTreeSet::from_iter(stops.chain(steps.iter().copied()));
                    let previous = |step| step - basis::least_step(step);
                    baby_steps(&mut self.builder.ir, input, all, previous, slots)?
                }
                Rotations::Shared(routes) => {
                    let mut rotated = self.shifted_copies(chunk, input)?;
                    let shifts = Vec::from_iter(rotated.keys().copied());
                    let tree = routes.tree(&Vec::from_iter(steps), &shifts);
                    self.follow(routes, &tree, &mut rotated)?;
                    rotated
                }
            };
        }
        Ok(rotations)
    }

    /// Returns a chunk, with the rotated copies of it that its owner has sent, if the map has one operand and any were.
    fn shifted_copies(&mut self, chunk: usize, unshifted: ValueId) -> Outcome<Rotated> {
        let mut rotated = Rotated::from([(0, unshifted)]);
        let operand = self.operand(0);
        let shifts = self.program.shifts.get(&operand.source);
        let Some(shifts) = shifts.filter(|_| self.node.operands.len() == 1) else {
            return Ok(rotated);
        };
        let mut inputs = self.program.tensors.graph.encrypted_inputs();
        let port =
            inputs.position(|(id, _)| id == operand.source).expect("only inputs have shifts");
        let part = PortPart { port, part: self.domain.index() };
        let builder = &mut self.builder.ir;
        let (_, all) = builder.inputs().find(|&(own, _)| own == part).expect("it was taken in");
        for (copy, &shift) in zip(1.., shifts) {
            let items = operand.layout.items(chunk).into_iter();
            let items = items.map(|item| copy * operand.layout.count() + item);
            let mut value = builder.gather(all, items.collect())?;
            // Its noise is that of the unshifted chunk, which the map counts once.
            if let RlweRange::Complex { radius } = builder.state(unshifted).range {
                value = builder.assume_exact(value, radius)?;
            }
            rotated.insert(shift, value);
        }
        Ok(rotated)
    }

    /// Adds the rotations of a tree to those that it starts from.
    fn follow(&mut self, routes: &Routes, tree: &Tree, rotated: &mut Rotated) -> Outcome<()> {
        let lanes = self.program.slots.lanes;
        let mut starts = Vec::from_iter(rotated.keys().copied());
        while let Some(start) = starts.pop() {
            let Some(keys) = tree.get(&start) else { continue };
            let slots = keys.iter().map(|key| key * lanes).collect();
            for (key, value) in zip(keys, self.builder.ir.rotate_hoisted(rotated[&start], slots)?) {
                let step = routes.reduce(start + key);
                rotated.insert(step, value);
                starts.push(step);
            }
        }
        Ok(())
    }
}

/// Emits the instructions of one chunk of a map's result.
struct BandLowering<'a> {
    transform: &'a Transform,
    band: &'a Band,
    rotations: &'a [Rotated],
    unit_masks: &'a mut UnitMasks,
    domain: DomainId,
    kind: ElementType,
    lanes: usize,
}

impl BandLowering<'_> {
    fn giant_step(&self, diagonal: usize) -> usize {
        self.band.diagonals[diagonal].offset() / self.transform.baby_steps
            * self.transform.baby_steps
    }

    fn lower(&mut self, builder: &mut Builder) -> Outcome<ValueId> {
        // The diagonals of each giant step.
        let mut groups = Vec::<(usize, Range<usize>)>::new();
        for diagonal in 0..self.band.diagonals.len() {
            match groups.last_mut() {
                Some((step, group)) if *step == self.giant_step(diagonal) => group.end += 1,
                _ => groups.push((self.giant_step(diagonal), diagonal..diagonal + 1)),
            }
        }
        // A term is placed by the sum of the rotations that it goes through, which may be more than a turn.
        let rotations = &self.transform.rotations;
        let mut terms = Vec::new();
        let mut below = 0;
        let mut place = 0;
        for (step, group) in groups {
            let path = rotations.path(step - below);
            for (index, key) in path.into_iter().rev().enumerate() {
                terms.extend((index > 0).then_some((place, None)));
                place += key;
            }
            terms.push((place, Some(group)));
            below = step;
        }
        terms.reverse();
        let lanes = self.lanes;
        let products = |builder: &mut Builder, group: Option<_>| {
            group.map(|group| self.sum_products(builder, group)).transpose()
        };
        let mut sum = giant_steps(builder, terms, products, |steps| steps * lanes)?;

        for distance in fold_steps(self.band.period, self.band.span) {
            let mut rotated = sum;
            for step in rotations.path(distance) {
                rotated = builder.rotate(rotated, step * lanes)?;
            }
            sum = builder.add(sum, rotated)?;
        }
        Ok(sum)
    }

    /// Sums each rotated input times its diagonal, for the diagonals of one giant step.
    fn sum_products(&mut self, builder: &mut Builder, group: Range<usize>) -> Outcome<ValueId> {
        let giant_step = self.giant_step(group.start);
        let diagonals = self.band.diagonals[group.clone()].iter();
        let inputs =
            Vec::from_iter(diagonals.map(|diagonal| {
                self.rotations[diagonal.source()][&(diagonal.offset() - giant_step)]
            }));
        let context = builder.context(self.domain).clone();
        let factors = self.transform.diagonals.factors;

        if let (Factors::Integers | Factors::Reals, BandWeights::Uniform(words)) =
            (factors, &self.band.weights)
        {
            let words = words.slice(group);
            let are_integers = factors == Factors::Integers;
            if are_integers
                && matches!(*words, [word] if integer_slot(&context, self.kind, word) == 1)
            {
                return Ok(inputs[0]);
            }
            return builder.dot_scalar(inputs, Scalars { are_integers, kind: self.kind, words });
        }
        let level = builder.state(inputs[0]).level;
        if self.transform.has_unit_masks {
            return self.masked_products(builder, zip(group, inputs), level)?.sum(builder);
        }
        let plaintexts = builder.diagonals(self.diagonals(group, giant_step, level))?;
        builder.dot_plain(zip(inputs, plaintexts).collect())
    }

    /// Returns the products of some diagonals and their inputs, with the sparsest diagonals split into unit masks.
    fn masked_products(
        &mut self,
        builder: &mut Builder,
        terms: impl Iterator<Item = (usize, ValueId)>,
        level: usize,
    ) -> Outcome<WeightedProducts> {
        let span = self.band.span as u32;
        let mut products = WeightedProducts::default();
        for (diagonal, input) in terms {
            let giant_step = self.giant_step(diagonal);
            let Some(weights) = unit_masks::split(self.band, diagonal) else {
                let whole = self.diagonals(diagonal..diagonal + 1, giant_step, level);
                products.add(1, input, builder.diagonals(whole)?.next().expect("one was added"));
                continue;
            };
            for weight in weights {
                let position = (weight.position + giant_step as u32) % span;
                let mask = UnitMask {
                    domain: self.domain,
                    level,
                    span,
                    lanes: self.lanes as u32,
                    position,
                };
                products.add(weight.word, input, self.unit_masks.plaintext(builder, mask)?);
            }
        }
        Ok(products)
    }

    /// Returns the diagonals of one giant step, rotated back by it.
    fn diagonals(&self, group: Range<usize>, giant_step: usize, level: usize) -> ir::Diagonals {
        let kind = self.kind;
        let span = self.band.span as u32;
        let lanes = self.lanes as u32;
        let (all, starts) = match &self.band.weights {
            BandWeights::Uniform(words) => {
                let starts = Vec::from_iter(0..=group.len() as u32).into();
                let weights =
                    Vec::from_iter(words[group].iter().map(|&word| Weight { position: 0, word }))
                        .into();
                (Diagonal { kind, weights, span: 1, shift: 0, lanes: span * lanes }, starts)
            }
            BandWeights::Sparse { weights, starts } => {
                let all = Diagonal {
                    kind,
                    weights: weights.clone(),
                    span,
                    shift: giant_step as u32,
                    lanes,
                };
                (all, starts.slice(group.start..group.end + 1))
            }
        };
        ir::Diagonals { domain: self.domain, level, all, starts }
    }
}
