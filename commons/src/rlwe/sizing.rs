//! Keys that are shaped for their size, and not only for their speed.
//!
//! A key has a row for each digit and prime, so more special primes make it smaller. A key below the top level has
//! the primes of the levels above it to spare, and takes the highest of them as special primes too. Its modulus still
//! divides the product of all the primes, which is what the security of the parameters rests on.

use super::{Context, Digits, RlweSettings};
use specification::prelude::{RlweKeyUse, RlweScheme};
use std::ops::Range;

/// Sending one bit of each coefficient of a key is taken to cost as much as this many products of two rows.
const PRODUCTS_FOR_EACH_BIT: u64 = 10;
/// A digit is this many bits below what hides it, which keeps its noise well under a rounding's.
const MARGIN_BITS: u32 = 7;
/// The most that a count of uses may be, as a power of two.
pub const MOST_LOG2_USES: u8 = 20;

/// How much each key of a plan is used, which tells how much of its speed to give up for a smaller size.
///
/// Plans in files rely on the digits that follow from these numbers, so the rule that gives them never changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KeySizing {
    /// The relinearization key serves 2 to this power of keyswitches.
    pub log2_relinearizations: u8,
    /// Every other key serves 2 to this power of keyswitches.
    pub log2_rotations: u8,
    /// The highest level that the public key encrypts and re-randomises at.
    pub public_level: u8,
}

impl KeySizing {
    pub(super) fn fits(self, settings: &RlweSettings) -> bool {
        self.log2_relinearizations.max(self.log2_rotations) <= MOST_LOG2_USES
            && usize::from(self.public_level) < settings.levels.len()
            && matches!(settings.scheme, RlweScheme::Ckks { .. })
            && !settings.special.is_empty()
            && settings.key_shares == 1
    }

    /// Returns the stored form of a sizing, which is 0 if there is none.
    pub(super) fn to_bits(sizing: Option<Self>) -> u32 {
        sizing.map_or(0, |sizing| {
            let Self { log2_relinearizations, log2_rotations, public_level } = sizing;
            u32::from_le_bytes([1, log2_relinearizations, log2_rotations, public_level])
        })
    }

    /// Returns the sizing that has this stored form, if the form is canonical.
    pub(super) fn from_bits(bits: u32) -> Option<Self> {
        let [_, log2_relinearizations, log2_rotations, public_level] = bits.to_le_bytes();
        (bits > 0).then_some(Self { log2_relinearizations, log2_rotations, public_level })
    }

    /// Returns the digits of a new key, for which its keyswitches and its bits together cost the least.
    pub fn digits(self, context: &Context, purpose: RlweKeyUse, level: usize) -> Digits {
        let bits =
            Vec::from_iter((0..context.special.end).map(|limb| context.ring.modulus(limb).bits()));
        let limbs = context.limb_count(level);
        let own = &bits[..limbs];
        if let Some(limit) = context.settings.digit_bits {
            return Digits::pack(own, limit, context.special.clone());
        }

        // A product is about to be divided by a level's primes, and is relinearized at every level below the key's.
        let level_bits = context.settings.levels[1..=level].iter().map(|level| level.iter().sum());
        let (log2_uses, hidden_bits, lowest) = match purpose {
            RlweKeyUse::Relinearize => {
                (self.log2_relinearizations, level_bits.min().unwrap_or(0), limbs.div_ceil(4))
            }
            _ => (self.log2_rotations, 0, limbs),
        };

        let Range { start: first, end: last } = context.special;
        let prefixes = (first + 1..=last).map(|end| first..end);
        let borrowing = (limbs..first).rev().map(|start| start..last);
        let largest = own.iter().copied().max().unwrap_or(0);
        let own_bits: u32 = own.iter().sum();
        let mut choices = Vec::new();
        for special in prefixes.chain(borrowing) {
            let special_bits: u32 = bits[special.clone()].iter().sum();
            let limit = (special_bits + hidden_bits).saturating_sub(MARGIN_BITS);
            let digits = Digits::pack(own, limit, special);
            let products = (digits.cost_on(limbs) + digits.cost_on(lowest)) as u64 / 2;
            let key_bits = digits.sets.len() as u64 * u64::from(own_bits + special_bits);
            let excess = largest.saturating_sub(limit);
            choices.push((
                (excess, (products << log2_uses) + PRODUCTS_FOR_EACH_BIT * key_bits),
                digits,
            ));
            if limit >= own_bits {
                break;
            }
        }
        choices.into_iter().min_by_key(|(cost, _)| *cost).expect("there is a special prime").1
    }
}
