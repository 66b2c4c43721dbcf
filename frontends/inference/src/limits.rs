//! The limits on a model, which `docs/models.md` states. Each is checked before the memory is taken.

use crate::error::{ModelError, Outcome};
use std::cell::Cell;

/// The most bytes in a model's files.
pub(crate) const MAX_BYTES: u64 = 1 << 28;

/// The most that a whole model may have of something.
#[derive(Clone, Copy)]
pub(crate) struct Limit {
    what: &'static str,
    pub most: usize,
}

pub(crate) const NODES: Limit = Limit { what: "nodes", most: 10_000 };
pub(crate) const PARTS: Limit =
    Limit { what: "tensors, attributes and other parts", most: 200_000 };
pub(crate) const TEXTS: Limit = Limit { what: "names and other texts", most: 1_000_000 };
pub(crate) const TEXT_BYTES: Limit = Limit { what: "bytes of text", most: 1 << 24 };
pub(crate) const LISTED: Limit = Limit { what: "numbers in attributes and shapes", most: 1 << 24 };
pub(crate) const WEIGHTS: Limit = Limit { what: "numbers in its tensors", most: 1 << 26 };
/// Every element that a node reads or writes counts, as does every product. Each takes up to about 20 bytes
/// once the model is traced.
pub(crate) const WORK: Limit =
    Limit { what: "elements and products to compute for one row", most: 1 << 26 };
/// Each input takes up to about 200 bytes to import, however few the file spends on it.
pub(crate) const INPUTS: Limit = Limit { what: "inputs in one row", most: 1 << 20 };
pub(crate) const LABEL_TERMS: Limit =
    Limit { what: "terms in the sums of logits that decide its label", most: 1 << 22 };
pub(crate) const PIECES: Limit = Limit { what: "cases in the steps on its columns", most: 1 << 23 };
pub(crate) const TREE_NODES: Limit = Limit { what: "nodes in its trees", most: 1 << 22 };
pub(crate) const LEAF_SCORES: Limit = Limit { what: "scores in its leaves", most: 1 << 24 };
pub(crate) const COLUMNS: Limit = Limit { what: "elements in its outputs", most: 1 << 22 };
pub(crate) const COLUMN_BYTES: Limit =
    Limit { what: "bytes in the names of its outputs' elements", most: 1 << 28 };

impl Limit {
    /// Refuses a count that is past the limit.
    pub(crate) fn check(self, count: usize) -> Outcome {
        let refusal = ModelError::Limit { what: self.what, limit: self.most };
        if count <= self.most { Ok(()) } else { Err(refusal) }
    }
}

/// A running total that stays within a limit.
pub(crate) struct Budget {
    limit: Limit,
    spent: Cell<usize>,
}

impl Budget {
    pub(crate) fn new(limit: Limit) -> Self {
        Self { limit, spent: Cell::new(0) }
    }

    /// Adds the product of some factors to the total.
    pub(crate) fn spend(&self, factors: &[usize]) -> Outcome {
        let amount = factors.iter().copied().fold(1, usize::saturating_mul);
        self.spent.set(self.spent.get().saturating_add(amount));
        self.limit.check(self.spent.get())
    }
}
