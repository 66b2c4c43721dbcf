//! Sums of products by [unit masks](crate::packed::unit_masks), each of which is in the constant pool once.

use client::error::circuit::Outcome;
use client::plan::number::ElementType;
use ir::{Builder, Diagonal, Diagonals, DomainId, PlaintextId, Scalars, ValueId, Weight};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

/// A plaintext that is 1 in one position of each period, and 0 in the others.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct UnitMask {
    pub domain: DomainId,
    pub level: usize,
    /// The number of positions in a period.
    pub span: u32,
    /// How many slots each position has.
    pub lanes: u32,
    pub position: u32,
}

/// The unit masks that a list has so far.
#[derive(Default)]
pub(super) struct UnitMasks(FxHashMap<UnitMask, PlaintextId>);

impl UnitMasks {
    /// Returns the plaintext of a mask, which is added to the pool unless it is there.
    pub(super) fn plaintext(
        &mut self,
        builder: &mut Builder,
        mask: UnitMask,
    ) -> Outcome<PlaintextId> {
        if let Some(&known) = self.0.get(&mask) {
            return Ok(known);
        }
        let UnitMask { domain, level, span, lanes, position } = mask;
        let weights = vec![Weight { position, word: 1 }].into();
        let all = Diagonal { kind: ElementType::Exact, weights, span, shift: 0, lanes };
        let mut added =
            builder.diagonals(Diagonals { domain, level, all, starts: vec![0, 1].into() })?;
        let plaintext = added.next().expect("one was added");
        self.0.insert(mask, plaintext);
        Ok(plaintext)
    }
}

/// Products of values and plaintexts, by the exact integer that each is multiplied by.
#[derive(Default)]
pub(super) struct WeightedProducts(BTreeMap<u64, Vec<(ValueId, PlaintextId)>>);

impl WeightedProducts {
    pub(super) fn add(&mut self, word: u64, value: ValueId, plaintext: PlaintextId) {
        self.0.entry(word).or_default().push((value, plaintext));
    }

    /// Emits the sum, which has at least one product.
    pub(super) fn sum(self, builder: &mut Builder) -> Outcome<ValueId> {
        let words = Vec::from_iter(self.0.keys().copied());
        let sums = self.0.into_values().map(|products| builder.dot_plain(products));
        let sums = sums.collect::<Outcome<Vec<_>>>()?;
        if words == [1] {
            return Ok(sums[0]);
        }
        builder.dot_scalar(
            sums,
            Scalars { are_integers: true, kind: ElementType::Exact, words: words.into() },
        )
    }
}
