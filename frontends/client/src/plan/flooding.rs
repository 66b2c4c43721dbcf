//! How much noise a plan adds to its outputs, and how many replies that protects.
//!
//! The noise in an output depends on the secret key and on the program's constants. So the server floods a
//! reply before the key's owner sees it, and the key's owner floods the reals before anyone else does.
//!
//! Integers on exact schemes have room for a flood of 30 statistical bits. Reals mostly do not, so theirs is sized by
//! divergence, as ePrint 2015/483 does for search problems. A value with noise of mean square `e^2`, under a
//! flood of deviation `s`, adds `e^2 / s^2` to the Rényi divergence between what is seen and what would be seen
//! with no such noise. A budget keeps the sum over all of a key's replies under 1. `docs/privacy.md` has the
//! derivation.

use crate::plan::number::ElementType;
use std::fmt;

/// The full replies that the planner leaves room for, unless it is asked for another number.
pub const DEFAULT_REPLIES: u64 = 1 << 10;
/// A budget that nobody will reach. Past it, the flood shrinks and the results gain the precision.
pub const MOST_REPLIES: u64 = 1 << 30;
/// The most statistical bits that can be asked for. No real has the precision for more.
pub const MOST_STATISTICAL_BITS: u32 = 80;
/// The most times that a flood is halved.
pub(crate) const MOST_HALVINGS: u32 = 64;
/// The share of the error that a flood takes in a plan that left no room for one.
pub(crate) const UNPLANNED_SHARE: f64 = 0.25;
/// Under an estimated budget, a key reveals this many values for each of its coefficients.
const VALUES_FOR_EACH_COEFFICIENT: u64 = 16;

/// How many full replies one key may decrypt with
/// [`ProgramClientKey::decrypt`](crate::prelude::ProgramClientKey::decrypt).
///
/// The noise in a decrypted real leaks information about the key, so decryption hides it under fresh flooding noise.
/// That protection holds only for a limited number of replies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ReplyBudget {
    /// There is no limit, because the outputs are exact and reveal nothing about the key.
    Unlimited,
    /// This many replies are proved safe, from the bounds on the plan's noise.
    Proved(u64),
    /// This many replies are estimated to be safe, from the size of the key. The bounds on the plan's noise are too
    /// large for a proof.
    Estimated(u64),
    /// The plan was made with no room for flooding noise. Decryption adds up to a quarter of the plan's error to each
    /// real, on top of that error, and does not count replies.
    Unplanned,
}

impl ReplyBudget {
    /// Returns the number of full replies, if there is a limit.
    pub fn replies(self) -> Option<u64> {
        match self {
            Self::Proved(replies) | Self::Estimated(replies) => Some(replies),
            Self::Unlimited | Self::Unplanned => None,
        }
    }
}

impl fmt::Display for ReplyBudget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unlimited => write!(f, "any number"),
            Self::Proved(0) => write!(f, "none but for the key's owner alone"),
            Self::Proved(replies) => write!(f, "{replies} (a proved budget)"),
            Self::Estimated(replies) => write!(f, "{replies} (an estimated budget)"),
            Self::Unplanned => write!(f, "no budget: plan it again to get one"),
        }
    }
}

/// What a plan does to hide the noise of its outputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Flooding {
    /// Whether the server floods its replies, and rounds what it says of them.
    pub hides_program: bool,
    /// The full replies that one key may decrypt. While a plan is sought, it is the least that will do.
    pub replies: u64,
    /// Whether the bounds on noise prove that budget.
    pub is_proved: bool,
    /// The proved divergence of the whole budget is at most `2^-statistical_bits`.
    pub statistical_bits: u32,
    /// How many times the floods are halved, from those that take half of the error.
    pub halvings: u32,
}

impl Flooding {
    /// Returns the budget that is estimated for a ring of `size` coefficients and replies of `reals` values.
    pub fn estimated_replies(size: usize, reals: usize) -> u64 {
        (VALUES_FOR_EACH_COEFFICIENT * size as u64 / reals.max(1) as u64).max(1)
    }

    /// Returns how many times too large the divergence of the budget is, given that of one reply.
    pub fn excess(self, divergence: f64) -> f64 {
        if self.is_proved {
            // A key that shows nobody its results still gets replies, which the server's flood must hold for.
            let replies = if self.replies == 0 { DEFAULT_REPLIES } else { self.replies };
            divergence * replies as f64 * libm::exp2(self.statistical_bits.into())
        } else {
            0.0
        }
    }

    /// Spends what the noise has left over on more replies, and past [`MOST_REPLIES`] on a smaller flood. Each
    /// step stands for a factor of two in the noise, so that the budget tells no more of it than the scale does.
    pub fn spend_slack(mut self, divergence: f64) -> Self {
        let mut excess = self.excess(divergence);
        while self.replies > 0 && excess > 0.0 && excess <= 0.25 && self.halvings < MOST_HALVINGS {
            excess *= 4.0;
            if 4 * self.replies <= MOST_REPLIES {
                self.replies *= 4;
            } else {
                self.halvings += 1;
            }
        }
        self
    }

    /// Returns how many floods an output of CKKS takes. An integer is rounded, so its owner adds none.
    pub fn flood_count(self, kind: ElementType) -> u32 {
        u32::from(self.hides_program) + u32::from(kind == ElementType::Real && self.replies > 0)
    }
}

/// Bounds on the part of an output's error that depends on the key and on the randomness of encryption.
#[derive(Clone, Copy, Default)]
pub struct OutputNoise {
    /// The bound for a slot that holds a result.
    pub results: f64,
    /// The bound for any other slot.
    pub others: f64,
}
