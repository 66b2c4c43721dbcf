//! Which totals a program's outputs travel as, and how exact each must be.

use crate::graph::{Function, Graph, Op};
use crate::passes::{dead_code, ranges};
use crate::program::{Path, Program};
use crate::tensor::{Statistic, Tensor, View};
use client::error::program::Outcome;
use client::plan::answers::{Answer, Count, Formula, Piece, Total};
use client::plan::number::ElementType;
use client::prelude::{Operator, Origin};
use std::collections::{BTreeMap, HashSet};

/// A graph, and the answers that turn its outputs into the user's.
#[derive(Clone)]
pub(crate) struct Reading {
    pub graph: Graph,
    pub answers: Vec<Answer>,
    /// The part that each total has in an answer, by the name of its output.
    pub roles: BTreeMap<String, Role>,
}

/// What a total is for.
#[derive(Clone, Copy)]
pub(crate) struct Role {
    pub formula: Formula,
    /// Its place among the formula's totals.
    pub place: usize,
    /// The fewest rows that a result which is not missing has.
    pub least_count: u64,
}

/// Who finds the value of a rank from the counts of each value.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Ranks {
    Server,
    Client,
}

impl Role {
    /// Returns how far each row's part in the total may be off, for its answer to be within `error`. The parts are at most
    /// `magnitude` in size, and there are at most so many `rows`.
    pub(super) fn row_tolerance(self, error: f64, magnitude: f64, rows: f64) -> f64 {
        // A variance is the mean square less the square of the mean, and that of a sample is up to twice as much.
        let of_variance = |error: f64| match self.place {
            0 => (error / 16.0 / magnitude.max(1.0)).min(0.5),
            _ => error / 4.0,
        };
        match self.formula {
            Formula::Value | Formula::Ranked(..) | Formula::ZeroDivisor => error / rows,
            Formula::Root => error * error / rows,
            Formula::Mean => error,
            Formula::Variance(_) => of_variance(error),
            Formula::Deviation(_) => of_variance(error * error),
        }
    }
}

/// Collects the totals of a program's outputs.
struct Reader {
    totals: Program,
    count: usize,
    roles: BTreeMap<String, Role>,
    /// The output of each view so far, with the view, which keeps its address its own.
    names: BTreeMap<usize, (String, View)>,
    ranks: Ranks,
}

/// Returns the operands of a view that only puts them end to end.
fn concatenated(view: &View) -> Option<&[View]> {
    let map = view.traced.node.map().filter(|map| map.output_count() == view.len())?;
    map.is_concatenation(view.traced.node.kind).then_some(&view.traced.operands)
}

/// Returns whether an output is better sent in pieces: each is a statistic, or a sum of rows.
fn is_total(view: &View) -> bool {
    match concatenated(view) {
        Some(parts) => parts.iter().all(is_total),
        None => view.traced.statistic.is_some() || matches!(view.traced.node.op, Op::SumRows),
    }
}

/// Returns the place of a mean, a variance or a deviation of encrypted rows that an output computes on, if there is one. Only
/// one that is itself an output can travel as totals.
pub(crate) fn inner_moment(program: &Program) -> Outcome<Option<Origin>> {
    let outputs = program.views()?;
    let mut pending = Vec::from_iter(outputs.iter().map(|&(_, view)| view));
    pending.retain(|view| !is_total(view));
    let mut seen = HashSet::new();
    while let Some(View { traced, .. }) = pending.pop() {
        if !seen.insert(std::sync::Arc::as_ptr(traced)) {
            continue;
        }
        if let Some(Statistic { formula, known_count: None, .. }) = traced.statistic.as_deref()
            && matches!(formula, Formula::Mean | Formula::Variance(_) | Formula::Deviation(_))
        {
            return Ok(Some(traced.origin()));
        }
        pending.extend(&traced.operands);
    }
    Ok(None)
}

impl Reader {
    fn output(&mut self, answer: &str, view: &View, role: Option<Role>) -> String {
        // Reals are as exact as their role needs, so only integers are shared.
        let address = std::sync::Arc::as_ptr(&view.traced) as usize;
        let is_real = view.traced.node.kind == ElementType::Real;
        if let Some((name, _)) = self.names.get(&address).filter(|_| !is_real) {
            return name.clone();
        }
        self.count += 1;
        let name = format!("{answer}, total {}", self.count);
        self.totals.push(&name, view);
        self.roles.extend(role.map(|role| (name.clone(), role)));
        self.names.insert(address, (name.clone(), view.clone()));
        name
    }

    fn piece(&mut self, answer: &str, view: &View, statistic: &Statistic) -> Outcome<Piece> {
        let counts = usize::from(statistic.known_count.is_none());
        let (counted, mut totals) = statistic.views.split_at(counts);
        let mut counted = counted.first().cloned();
        let mut formula = statistic.formula;
        let on_server = [statistic.by_counting.as_ref().unwrap_or(view).clone()];
        if matches!(formula, Formula::Ranked(..)) && self.ranks == Ranks::Server {
            // Only whether there is a row is told.
            let has_rows = |count| Tensor::<i64>::of(Ok(count)).gt(Tensor::known(0)).0;
            counted = counted.map(has_rows).transpose()?;
            formula = Formula::Value;
            totals = &on_server;
        }
        let count = match counted {
            Some(count) => Count::Output(self.output(answer, &count, None)),
            None => Count::Known(statistic.known_count.unwrap_or(1)),
        };
        let least_count = statistic.known_count.unwrap_or(1);
        let total = |(place, total): (usize, &View)| {
            Total::of(self.output(answer, total, Some(Role { formula, place, least_count })))
        };
        Ok(Piece {
            len: view.len(),
            formula,
            count,
            totals: totals.iter().enumerate().map(total).collect(),
        })
    }

    fn pieces(&mut self, answer: &str, view: &View, pieces: &mut Vec<Piece>) -> Outcome {
        let plain = |formula, view: &View| Statistic {
            formula,
            known_count: Some(1),
            views: vec![view.clone()],
            by_counting: None,
        };
        if let Some(statistic) = &view.traced.statistic {
            pieces.push(self.piece(answer, view, statistic)?);
        } else if let Some(parts) = concatenated(view).filter(|_| is_total(view)) {
            parts.iter().try_for_each(|part| self.pieces(answer, part, pieces))?;
        } else if let Op::Function(Function::Sqrt) = view.traced.node.op {
            pieces.push(self.piece(
                answer,
                view,
                &plain(Formula::Root, &view.traced.operands[0]),
            )?);
        } else {
            pieces.push(self.piece(answer, view, &plain(Formula::Value, view))?);
        }
        Ok(())
    }
}

impl Reading {
    /// Returns the reading in which the server computes every output to its end.
    pub(crate) fn plain(program: &Program) -> Outcome<Self> {
        Self { graph: program.graph()?, answers: Vec::new(), roles: BTreeMap::new() }.checked()
    }

    /// Returns the reading in which statistics travel as totals, and whether the server has a secret in those.
    pub(crate) fn of_totals(program: &Program, ranks: Ranks) -> Outcome<(Self, bool)> {
        let totals = Program::new();
        let mut reader =
            Reader { totals, count: 0, roles: BTreeMap::new(), names: BTreeMap::new(), ranks };
        let mut answers = Vec::new();
        for (name, view) in program.views()? {
            let is_real = view.traced.node.kind == ElementType::Real;
            if !view.is_encrypted() || !is_real && !is_total(view) {
                reader.totals.push(name, view);
                continue;
            }
            let mut pieces = Vec::new();
            reader.pieces(name, view, &mut pieces)?;
            let kind = view.traced.node.kind;
            answers.push(Answer { name: name.clone(), shape: view.shape.clone(), kind, pieces });
        }
        let graph = reader.totals.graph_along(Path::Counting)?;
        let reading = Self { graph, answers, roles: reader.roles }.checked()?;
        Ok((reading, reader.totals.has_secrets()?))
    }

    /// Refuses a square root that the key's owner would take of a total whose range goes below 0.
    pub(crate) fn check_roots(&self) -> Outcome {
        for output in &self.graph.outputs {
            let total = &self.graph[output.node];
            let is_root =
                self.roles.get(&output.name).is_some_and(|it| it.formula == Formula::Root);
            let reason = "it may be negative, and its square root is an output";
            total.origin.require(!is_root || total.range.reals().0 >= 0.0, reason)?;
        }
        Ok(())
    }

    /// Adds an output for each division whose divisor is not a constant and could be 0, which says whether it was.
    fn checked(mut self) -> Outcome<Self> {
        let divides = |op: &Op| matches!(op, Op::Divide | Op::Remainder);
        if !self.graph.nodes.iter().any(|node| node.encrypted && divides(&node.op)) {
            return Ok(self);
        }
        let mut graph = ranges::run(dead_code::run(&self.graph))?;
        let mut checked = Vec::new();
        for id in graph.nodes.ids() {
            let node = graph[id].clone();
            let Some(&divisor) = node.operands.get(1).filter(|_| divides(&node.op)) else {
                continue;
            };
            let could_be_zero = graph[divisor].range.contains(node.kind.point(0));
            if !could_be_zero || !graph[divisor].encrypted || checked.contains(&divisor) {
                continue;
            }
            checked.push(divisor);
            let zero = graph.scalar(&node, 0);
            let is_zero = graph.step(&node, Op::Equal, &[divisor, zero]);
            let whole = node.of_kind(ElementType::Exact);
            let is_zero = graph.step(&whole, Op::Cast, &[is_zero]);
            let count = graph.push(whole.made(Op::SumRows, vec![is_zero], 1));
            let zero = graph.scalar(&whole, 0);
            let flag = graph.step(&whole, Op::Greater(0.0), &[count, zero]);

            let name = format!("{} {}", Operator::Divide, checked.len());
            graph.add_output(&name, flag);
            let totals = vec![Total::of(name)];
            let piece =
                Piece { len: 1, formula: Formula::ZeroDivisor, count: Count::Known(1), totals };
            let name = node.origin.place();
            self.answers.push(Answer {
                name,
                shape: [].into(),
                kind: whole.kind,
                pieces: vec![piece],
            });
        }
        Ok(Self { graph, ..self })
    }

    /// Makes every answer read some outputs, each times a power of two, in place of one.
    pub(crate) fn replace(&mut self, replaced: &BTreeMap<String, Vec<(String, i32)>>) {
        let pieces = self.answers.iter_mut().flat_map(|answer| &mut answer.pieces);
        for Total(limbs) in pieces.flat_map(|piece| &mut piece.totals) {
            let expand = |(name, shift): (String, i32)| match replaced.get(&name) {
                Some(new) => new.iter().map(|(name, own)| (name.clone(), own + shift)).collect(),
                None => vec![(name, shift)],
            };
            *limbs = std::mem::take(limbs).into_iter().flat_map(expand).collect();
        }
    }
}
