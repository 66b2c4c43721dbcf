//! The factors of the FFT in the CoeffsToSlots and SlotsToCoeffs of a CKKS bootstrap (ePrint 2018/153).
//!
//! With `n` slots, let `w[k]` be coefficient `k` plus `i` times coefficient `n + k`. The slots come from `w`,
//! in bit-reversed order, by `log2(n)` layers of butterflies. Both directions leave out the reversal,
//! since what happens between them treats all coefficients alike.

use std::cmp::Reverse;

/// How many of a stage's baby steps have a key of their own. The others are rotations of those.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BabyKeys {
    /// Each step follows the one before it, as in ARK's minimum keyswitching (arXiv 2205.00922). The key is half the size.
    One = 1,
    /// Three steps at a time share a gadget decomposition. Plans have these, and so have vectors' keys of format version 1.
    Three = 3,
}

impl BabyKeys {
    /// Returns the smaller step whose rotation is rotated further to reach a step.
    pub fn source(self, step: usize) -> usize {
        (step - 1) / self as usize * self as usize
    }
}

/// Some layers of butterflies, as one matrix that takes one level. Its diagonals are a stride apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DftStage {
    /// The level that the stage starts at.
    pub level: usize,
    /// The number of slots that are transformed.
    pub slots: usize,
    /// The distance that the shortest butterflies span.
    pub stride: usize,
    /// The number of layers.
    pub layers: u32,
    /// Whether the stage is part of CoeffsToSlots. That direction rotates left and the other right, so that the bottom
    /// levels have small keys of their own.
    pub inverse: bool,
}

impl DftStage {
    /// Returns the `count` stages of one direction in order, from `level` down.
    pub(crate) fn all(slots: usize, count: usize, level: usize, inverse: bool) -> Vec<Self> {
        let mut stages = Vec::new();
        let mut stride = 1;
        for index in 0..count {
            let layers = (slots.ilog2() + index as u32) / count as u32;
            let level = if inverse { level + 1 + index - count } else { level - index };
            stages.push(Self { level, slots, stride, layers, inverse });
            stride <<= layers;
        }
        stages.sort_by_key(|stage| Reverse(stage.level));
        stages
    }

    /// Returns after how many slots the diagonals repeat.
    pub fn period(&self) -> usize {
        self.stride << self.layers
    }

    /// Returns how many diagonals lie before the main one. None do if the stage spans all slots, since they wrap round.
    pub fn lead(&self) -> usize {
        if self.period() == self.slots { 0 } else { (1 << self.layers) - 1 }
    }

    /// Returns the number of diagonals that are not zero.
    pub fn diagonal_count(&self) -> usize {
        (1 << self.layers) + self.lead()
    }

    /// Returns the number of baby steps in the stage's baby-step giant-step (BSGS) product. Stored keys depend on it.
    pub fn babies(&self) -> usize {
        1 << self.diagonal_count().next_power_of_two().ilog2().div_ceil(2)
    }

    /// Returns a number of strides as a signed rotation to the left.
    pub fn offset(&self, strides: usize) -> isize {
        (strides * self.stride) as isize * if self.inverse { 1 } else { -1 }
    }

    /// Returns a number of strides as a rotation to the left in a row of this length.
    pub fn step(&self, strides: usize, row: usize) -> usize {
        self.offset(strides).rem_euclid(row as isize) as usize
    }

    /// Returns the rotation that the stage leaves in its result. It rotates only one way, which halves its keys.
    pub fn drift(&self) -> isize {
        self.offset(self.lead())
    }

    /// Returns the rotations that the stage needs keys for.
    pub(super) fn key_steps(&self, row: usize, keys: BabyKeys) -> impl Iterator<Item = usize> {
        let giant = (self.diagonal_count() > self.babies()).then(|| self.babies());
        (1..self.babies().min(keys as usize + 1))
            .chain(giant)
            .map(move |strides| self.step(strides, row))
    }
}
