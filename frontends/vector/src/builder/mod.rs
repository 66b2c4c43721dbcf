//! Operations on vectors, as instructions.
//!
//! Every vector is at its level's own scale, so lining two up is only a matter of lowering one. With the keys for
//! it, a vector that is short of levels is bootstrapped first.

mod arithmetic;
mod bounds;
mod matrix;
mod order;
mod rectify;
mod reduce;
mod rotate;
mod sign;
mod smooth;

use crate::bootstrap::{Bootstrap, Sharing, Tables};
use client::error::circuit::{CircuitError, Outcome};
use client::rlwe::bootstrap::BootstrapShape;
use client::rlwe::dft::BabyKeys;
use client::rlwe::layout::VectorLayout;
use commons::rlwe::Context;
use ir::{Builder, Domain, ValueId};
use specification::prelude::{RlweError, RlweKeyUse};
use std::collections::HashMap;
use std::sync::Arc;

/// A vector in a list that is being built.
#[derive(Clone, Copy, Debug)]
pub struct Vector<T> {
    /// Its ciphertexts. Their range holds for the padding too.
    pub value: ValueId,
    pub(crate) len: usize,
    /// What the slots past its end hold, if that is public.
    pub(crate) padding: Option<T>,
}

/// Appends operations on whole vectors to a list.
pub struct VectorBuilder {
    /// The builder of single instructions.
    pub ir: Builder,
    /// Whether the bootstraps from here on take two ciphertexts at a time. At first they do not.
    pub sharing: Sharing,
    bootstrap: Option<Arc<Bootstrap>>,
    /// The bootstrap's plaintexts, once the list has them.
    tables: Option<Tables>,
    /// The bootstrap of each value that has had one.
    pub(crate) bootstrapped: HashMap<ValueId, ValueId>,
}

impl VectorBuilder {
    /// Starts a list in these domains. If the first has the parameters and the keys for it, all its slots can be
    /// bootstrapped.
    pub fn new(domains: Vec<Arc<Domain>>) -> Outcome<Self> {
        let can_bootstrap = |domain: &&Arc<Domain>| {
            domain.context().settings.bootstrapping.is_some()
                && domain.has_key(RlweKeyUse::RaiseModulus)
        };
        let context = domains.first().filter(can_bootstrap).map(|domain| domain.context());
        let shape = context
            .map(|context| BootstrapShape::new(context, context.slot_count()))
            .transpose()?;
        let bootstrap = shape.map(|shape| Bootstrap::new(shape, BabyKeys::Three).into());
        Ok(Self::with_bootstrap(domains, bootstrap))
    }

    pub(crate) fn with_bootstrap(
        domains: Vec<Arc<Domain>>,
        bootstrap: Option<Arc<Bootstrap>>,
    ) -> Self {
        Self {
            ir: Builder::new(domains),
            sharing: Sharing::Apart,
            bootstrap,
            tables: None,
            bootstrapped: HashMap::new(),
        }
    }

    /// Returns a builder of another list, with the same domains.
    pub fn sibling(&self) -> Self {
        Self::with_bootstrap(self.ir.domains().to_vec(), self.bootstrap.clone())
    }

    /// Returns the vector of all the slots of a CKKS batch.
    pub fn whole_batch(&self, value: ValueId) -> Vector<f64> {
        let state = self.ir.state(value);
        Vector { value, len: state.count * state.context.slot_count(), padding: None }
    }

    /// Stops sharing the bootstraps so far, so that their results need not stay in memory.
    pub fn forget_bootstraps(&mut self) {
        self.bootstrapped.clear();
    }

    /// Returns a vector, after a bootstrap if it can have one and has fewer than `count` levels left.
    pub fn ensure_levels<T: Copy>(
        &mut self,
        vector: Vector<T>,
        count: usize,
    ) -> Outcome<Vector<T>> {
        let is_short = self.floor(vector.value).is_some() && self.levels_left(vector.value) < count;
        if is_short { self.bootstrap(vector) } else { Ok(vector) }
    }

    /// Returns the same values at the top level.
    pub(crate) fn bootstrap<T: Copy>(&mut self, vector: Vector<T>) -> Outcome<Vector<T>> {
        let period = self.layout(vector).period();
        let bootstrap = self.bootstrap.as_ref().filter(|bootstrap| period <= bootstrap.slots());
        let bootstrap = bootstrap.ok_or(CircuitError::NoBootstrapKey { len: vector.len })?;
        let level = self.ir.state(vector.value).level;
        if level < bootstrap.floor() {
            return Err(CircuitError::TooLowToRefresh { level, floor: bootstrap.floor() });
        }
        if let Some(&value) = self.bootstrapped.get(&vector.value) {
            return Ok(Vector { value, ..vector });
        }
        let domain = self.ir.domain_of(vector.value);
        let tables = match &mut self.tables {
            Some(tables) => tables,
            none => none.insert(bootstrap.add_tables(&mut self.ir, domain)?),
        };
        let value = bootstrap.apply(&mut self.ir, tables, vector.value, self.sharing)?;
        self.bootstrapped.insert(vector.value, value);
        Ok(Vector { value, ..vector })
    }

    /// Returns the level that a value must stay at or above to be bootstrapped, if it still can be.
    fn floor(&self, value: ValueId) -> Option<usize> {
        let floor = self.bootstrap.as_ref()?.floor();
        (self.ir.state(value).level >= floor).then_some(floor)
    }

    /// Returns the levels that a value has left, or has before its next bootstrap.
    fn levels_left(&self, value: ValueId) -> usize {
        self.ir.state(value).level - self.floor(value).unwrap_or(0)
    }

    /// Returns the most levels that one operation on a value can take.
    fn available_levels(&self, value: ValueId) -> usize {
        let state = self.ir.state(value);
        self.floor(value).map_or(state.level, |floor| state.context.top_level() - floor)
    }

    /// Returns the refusal of an operation that needs more levels than are available to a value.
    fn too_deep(&self, value: ValueId, needed: usize) -> CircuitError {
        let available = self.available_levels(value);
        let top_level = self.ir.state(value).context.top_level();
        let spent = if self.floor(value).is_some() { 0 } else { top_level - available };
        RlweError::Depth { needed: spent + needed, available: spent + available }.into()
    }

    fn context(&self, value: ValueId) -> Arc<Context> {
        self.ir.state(value).context.clone()
    }

    fn layout<T>(&self, vector: Vector<T>) -> VectorLayout {
        VectorLayout::new(&self.ir.state(vector.value).context, vector.len)
    }
}
