//! The levels, rotations and tables of a CKKS bootstrap, which an evaluation key must have keys for.

use crate::error::circuit::Outcome;
use crate::rlwe::dft::{BabyKeys, DftStage};
use crate::rlwe::layout::fold_steps;
use backend_default::prelude::RlweBootstrapping;
use commons::rlwe::Context;
use specification::prelude::{RlweError, RlweKeyUse};
use std::sync::Arc;

/// The stages of a bootstrap, which follow from the parameters and the number of slots.
pub struct BootstrapShape {
    /// The tables of the parameters.
    pub context: Arc<Context>,
    /// How the levels are split between the phases.
    pub split: RlweBootstrapping,
    /// The number of slots that are bootstrapped.
    pub slots: usize,
    /// The stages of SlotsToCoeffs, which come before ModRaise.
    pub to_coefficients: Vec<DftStage>,
    /// The stages of CoeffsToSlots, which come after ModRaise.
    pub to_slots: Vec<DftStage>,
}

impl BootstrapShape {
    /// Returns the shape for this many slots, or refuses parameters that cannot bootstrap.
    pub fn new(context: &Arc<Context>, slots: usize) -> Outcome<Self> {
        let split = context.settings.bootstrapping.ok_or(RlweError::Scheme {
            scheme: context.settings.scheme,
            what: "refresh with these parameters: ask for `RlweParameters::bootstrapping`",
        })?;
        Ok(Self {
            to_coefficients: DftStage::all(slots, split.bottom_levels, split.bottom_levels, false),
            to_slots: DftStage::all(slots, split.top_levels, context.highest_level(), true),
            context: context.clone(),
            split,
            slots,
        })
    }

    /// Returns the level that EvalMod starts at.
    pub fn reduction_level(&self) -> usize {
        self.context.top_level() + self.split.reduction_levels
    }

    /// Returns the rotation that undoes the drift of every stage. It comes first, where it is cheapest.
    pub fn first_rotation(&self) -> usize {
        let drift: isize =
            self.to_coefficients.iter().chain(&self.to_slots).map(DftStage::drift).sum();
        (-drift).rem_euclid(self.slots as isize) as usize
    }

    /// Returns the rotations that keep only the coefficients which hold slots.
    pub fn trace_steps(&self) -> impl Iterator<Item = usize> {
        fold_steps(self.slots, self.context.slot_count())
    }

    /// Returns the bytes that an evaluator needs for the diagonals of the transforms.
    pub(super) fn plaintext_bytes(&self) -> u64 {
        let words = |stage: &DftStage| {
            stage.diagonal_count() * self.context.limb_count(stage.level) * 2 * stage.period()
        };
        self.to_coefficients.iter().chain(&self.to_slots).map(|stage| 8 * words(stage) as u64).sum()
    }

    /// Returns each key that the bootstrap uses, with the level that it is used at.
    pub fn keys(&self, baby_keys: BabyKeys) -> Vec<(RlweKeyUse, usize)> {
        let highest = self.context.highest_level();
        let row = self.context.slot_count();
        let stages = self.to_coefficients.iter().chain(&self.to_slots);
        let rotations = stages
            .flat_map(|stage| stage.key_steps(row, baby_keys).map(|step| (step, stage.level)))
            .chain(self.trace_steps().map(|step| (step, highest)))
            .chain([(self.first_rotation(), self.split.bottom_levels)]);
        let others = [
            (RlweKeyUse::RaiseModulus, highest),
            (RlweKeyUse::Conjugate, self.reduction_level() + 1),
            (RlweKeyUse::Relinearize, self.reduction_level()),
        ];
        rotations.map(|(step, level)| (RlweKeyUse::RotateLeft(step), level)).chain(others).collect()
    }
}
