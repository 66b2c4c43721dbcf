//! An amount of each of the two memories that a server shares out.

use std::iter::Sum;
use std::ops::{Add, AddAssign, SubAssign};

/// Some bytes of the host's memory, and some of the GPU's. On the CPU the second are always 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Room {
    pub host: u64,
    pub gpu: u64,
}

impl Room {
    pub(super) fn fits(self, limit: Self) -> bool {
        self.host <= limit.host && self.gpu <= limit.gpu
    }

    pub(super) fn max(self, other: Self) -> Self {
        Self { host: self.host.max(other.host), gpu: self.gpu.max(other.gpu) }
    }

    pub(super) fn saturating_sub(self, other: Self) -> Self {
        Self { host: self.host.saturating_sub(other.host), gpu: self.gpu.saturating_sub(other.gpu) }
    }
}

impl Add for Room {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { host: self.host + other.host, gpu: self.gpu + other.gpu }
    }
}

impl AddAssign for Room {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl SubAssign for Room {
    fn sub_assign(&mut self, other: Self) {
        *self = Self { host: self.host - other.host, gpu: self.gpu - other.gpu };
    }
}

impl Sum for Room {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), Add::add)
    }
}
