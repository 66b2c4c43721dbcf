//! A computation's named results, and the graph that leads to them.

use crate::graph::{Graph, Node, Op, Output};
use crate::tensor::{Statistic, Tensor, Traced, View};
use client::error::program::{Outcome, within};
use client::plan::limits::MAX_NODES;
use client::prelude::{Number, Operator, ProgramError};
use rustc_hash::FxHashMap;
use std::fmt;
use std::iter::zip;
use std::sync::Arc;

/// Which views a walk over a trace goes through.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Path {
    /// The operands of each operation.
    Operands,
    /// Those, but with a result that can be found by counting in place of the one that was traced.
    Counting,
    /// The operands of each operation, and then the views of its statistic.
    All,
}

impl Path {
    fn resolve(self, view: &View) -> &View {
        let by_counting = view.traced.statistic.as_ref().and_then(|it| it.by_counting.as_ref());
        by_counting.filter(|_| self == Self::Counting).unwrap_or(view)
    }

    fn children(self, view: &View) -> impl DoubleEndedIterator<Item = &View> {
        let statistic = view.traced.statistic.iter().filter(move |_| self == Self::All);
        let of_statistic = statistic.flat_map(|it| it.views.iter().chain(&it.by_counting));
        view.traced.operands.iter().chain(of_statistic).map(move |child| self.resolve(child))
    }
}

/// A computation to be planned: some named output [`Tensor`]s, and every operation and input that they depend on.
///
/// ```
/// use pozzolan::prelude::*;
///
/// let x = Tensor::encrypted("x", &[3], 0..=9_i64);
/// let plan = Program::new().output("total", &x.sum(0)).plan()?;
/// let outputs = Simulator::new(&plan)?.run(&Values::new().with("x", &[1_i64, 2, 3]))?;
/// assert_eq!(outputs.get::<i64>("total")?, [6]);
/// # Ok::<(), ProgramError>(())
/// ```
#[derive(Clone, Default)]
pub struct Program {
    outputs: Vec<(String, Outcome<View>)>,
}

impl Program {
    /// Returns a program with no outputs.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds an output, which must depend on an encrypted input.
    #[must_use]
    pub fn output<T: Number>(mut self, name: &str, tensor: &Tensor<T>) -> Self {
        self.outputs.push((name.to_owned(), tensor.0.clone()));
        self
    }

    /// Returns the program with some operations replaced. Use this to write a [pass](crate::prelude::Planner::pass).
    ///
    /// `replace(operator, operands, result)` is called for each operation whose operands and result hold `T`, after the
    /// operations that it depends on. Return `None` to keep the operation. A replacement must have as many elements as
    /// `result`, and must be encrypted if `result` is.
    pub fn rewrite<T: Number>(
        &self,
        mut replace: impl FnMut(Operator, &[Tensor<T>], &Tensor<T>) -> Option<Tensor<T>>,
    ) -> Result<Self, ProgramError> {
        let (results, ids) = self.fold_along(Path::All, |view, children: Vec<Arc<Traced>>| {
            let View { traced, shape } = view;
            let Node { op, kind, len, encrypted, .. } = &traced.node;
            let origin = &traced.origin();
            let mut children = zip(children, Path::All.children(view))
                .map(|(traced, old)| View { traced, shape: old.shape.clone() });
            let operands = Vec::from_iter(children.by_ref().take(traced.operands.len()));
            if let Some(party) = &traced.party {
                return Ok(operands[0].at(origin, party).traced);
            }
            let own = View { traced: traced.clone(), shape: shape.clone() };
            let mut result =
                View::new(origin, op.clone(), operands.clone(), *kind, shape)?.weighted(&own);
            if let Some(statistic) = &traced.statistic {
                let views = children.by_ref().take(statistic.views.len()).collect();
                result = result.with_statistic(Statistic {
                    views,
                    by_counting: children.next(),
                    ..Statistic::clone(statistic)
                });
            }
            let is_typed =
                operands.iter().chain([&result]).all(|view| view.traced.node.kind == T::KIND);
            let operands = Vec::from_iter(operands.into_iter().map(|view| Tensor::of(Ok(view))));
            let replaced = || replace(op.operator(), &operands, &Tensor::of(Ok(result.clone())));
            let new = is_typed.then(replaced).flatten().map_or(Ok(result), |tensor| tensor.0)?;
            let fits = (new.traced.node.len, new.is_encrypted()) == (*len, *encrypted);
            origin.require(fits, "a pass replaced it by a tensor of another size or secrecy")?;
            // A replacement may have been made from the same weights.
            Ok(new.weighted(&own).traced)
        })?;
        let outputs = zip(self.views()?, ids).map(|((name, view), id)| {
            (name.clone(), Ok(View { traced: results[id].clone(), shape: view.shape.clone() }))
        });
        Ok(Self { outputs: outputs.collect() })
    }

    pub(crate) fn views(&self) -> Outcome<Vec<(&String, &View)>> {
        let view = |index: usize| {
            let (name, view) = &self.outputs[index];
            Ok((name, view.as_ref().map_err(Clone::clone)?))
        };
        (0..self.outputs.len()).map(view).collect()
    }

    /// Adds an output.
    pub(crate) fn push(&mut self, name: &str, view: &View) {
        self.outputs.push((name.to_owned(), Ok(view.clone())));
    }

    /// Returns whether the server has anything in the program to hide, but the order of its operations: a clear input, a
    /// constant of the user's, a table, a function or a map.
    pub(crate) fn has_secrets(&self) -> Outcome<bool> {
        let (secrets, _) = self.fold_along(Path::Counting, |View { traced, .. }, _| {
            let node = &traced.node;
            let is_secret_map = node.map().is_some_and(|map| !map.is_concatenation(node.kind));
            let has_own = matches!(node.op, Op::Lookup(_) | Op::Forest(_) | Op::Function(_));
            Ok(!traced.is_public && (!node.encrypted || is_secret_map || has_own))
        })?;
        Ok(secrets.contains(&true))
    }

    /// Returns what `each` makes of every operation, given what it made of the operands, and the place of each
    /// output among those results.
    pub(crate) fn fold<V: Clone>(
        &self,
        each: impl FnMut(&View, Vec<V>) -> Outcome<V>,
    ) -> Outcome<(Vec<V>, Vec<usize>)> {
        self.fold_along(Path::Operands, each)
    }

    /// Folds the views on a path, each with its children there.
    fn fold_along<V: Clone>(
        &self,
        path: Path,
        mut each: impl FnMut(&View, Vec<V>) -> Outcome<V>,
    ) -> Outcome<(Vec<V>, Vec<usize>)> {
        let views = Vec::from_iter(
            self.views()?.into_iter().map(|(name, view)| (name, path.resolve(view))),
        );
        let key = |view: &View| Arc::as_ptr(&view.traced);
        let mut results = Vec::<V>::new();
        let mut ids = FxHashMap::<_, usize>::default();
        let mut stack = Vec::from_iter(views.iter().rev().map(|&(_, view)| (view, false)));
        while let Some((view, is_ready)) = stack.pop() {
            let operands = path.children(view);
            if is_ready {
                within("nodes", &[results.len() + 1], MAX_NODES)?;
                let operands =
                    operands.map(|operand| results[ids[&key(operand)]].clone()).collect();
                ids.insert(key(view), results.len());
                results.push(each(view, operands)?);
            } else if !ids.contains_key(&key(view)) {
                stack.push((view, true));
                stack.extend(operands.rev().map(|operand| (operand, false)));
            }
        }
        Ok((results, views.iter().map(|(_, view)| ids[&key(view)]).collect()))
    }

    pub(crate) fn graph(&self) -> Outcome<Graph> {
        self.graph_along(Path::Operands)
    }

    pub(crate) fn graph_along(&self, path: Path) -> Outcome<Graph> {
        let mut graph = Graph::default();
        let (nodes, ids) = self.fold_along(path, |view, operands| {
            if view.traced.party.is_some() {
                return Ok(operands[0]);
            }
            Ok(graph.push(Node {
                operands,
                origin: view.traced.origin(),
                ..view.traced.node.clone()
            }))
        })?;
        for ((name, view), id) in zip(self.views()?, ids) {
            let node = nodes[id];
            graph.outputs.push(Output::new(name.clone(), view.shape.clone(), node));
        }
        graph.check_names()?;
        Ok(graph)
    }
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let outputs = Vec::from_iter(self.outputs.iter().map(|(name, _)| name));
        f.debug_struct("Program").field("outputs", &outputs).finish()
    }
}
