//! What a plan promises and takes, and its instructions as text.

use super::contents::Plan;
use crate::cost::{CostModel, Work};
use crate::graph::Node;
use crate::support::lacks;
use client::plan::explanation::CostSummary;
use client::plan::number::ElementType;
use client::prelude::{ClientPlan, Explanation, OperationCost, Origin, Scheme};
use ir::{Region, Role};
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt;
use std::iter::zip;
use std::time::Duration;

/// How many operations an explanation names.
const COSTLIEST: usize = 3;

impl Plan {
    /// Returns the plan's guarantees and estimated costs.
    pub fn explain(&self) -> Explanation {
        let interface = self.interface();
        let floods = interface.policy.flood_error(ElementType::Real);
        let reals = zip(&interface.outputs, &self.contents.outputs)
            .filter(|(port, _)| port.declared.kind == ElementType::Real);
        let error = reals.map(|(_, bounds)| bounds.error + floods).fold(0.0, f64::max);
        let finishes_reals =
            interface.answers.iter().any(|answer| answer.kind == ElementType::Real);
        let error = if finishes_reals { interface.policy.error } else { error };
        let mut explanation = Explanation::new(interface, self.cost_summary(), error);
        for (part, plan) in
            zip(&mut explanation.parts, [self.clone()].into_iter().chain(self.tail()))
        {
            part.forced_by = plan.forcing_operation();
        }
        if let Some((part, first)) = explanation.parts.get_mut(1).zip(self.first_switched()) {
            part.forced_by.get_or_insert(first);
        }
        explanation.kept_memory = self.contents.estimate.kept_bytes;
        explanation.costliest = self.costliest();
        explanation
    }

    /// Returns the part of the plan that goes to the key's owner. That part has none of the program's constants.
    pub fn client(&self) -> ClientPlan {
        ClientPlan { interface: self.interface().clone(), cost: self.cost_summary().rounded() }
    }

    /// Returns the plan's instructions as text. **The text shows the program's constants.**
    ///
    /// Each instruction is listed with its result's level, scale and noise bound, under the line of your code or the
    /// node of your model that it came from.
    pub fn instructions(&self) -> impl fmt::Display {
        let label = |region: &Region| match region.role {
            Role::Compute | Role::Bootstrap => self.origin(region).one_line(),
            Role::Output => "the outputs".into(),
        };
        fmt::from_fn(move |f| {
            self.list().write_text(f, label)?;
            self.tail().map_or(Ok(()), |tail| write!(f, "\n; then on TFHE\n{}", tail.tail_text()))
        })
    }

    fn tail_text(&self) -> String {
        self.instructions().to_string()
    }

    /// Returns the first operation that neither BGV nor BFV has, if the plan is on another scheme.
    fn forcing_operation(&self) -> Option<Origin> {
        let graph = &self.tensors().graph;
        let is_lacking = |node: &&Node| lacks(Scheme::Bgv, node, &CostModel::default());
        graph.nodes.iter().find(is_lacking).map(|node| node.origin.clone())
    }

    /// Returns the operation whose result is the first to be switched, which is a comparison if only its sign is.
    fn first_switched(&self) -> Option<Origin> {
        let tail = self.tail()?;
        let graph = &tail.tensors().graph;
        graph.encrypted_inputs().next().map(|(id, _)| graph[id].origin.clone())
    }

    /// Returns the lookups that read the values which are switched to the tail.
    fn switch_lookups(&self) -> f64 {
        let conversions = self.interface().conversions().unwrap_or_default();
        conversions.iter().map(|it| (it.ports.len() * integer::switch_lookups(it)) as f64).sum()
    }

    pub(crate) fn cost_summary(&self) -> CostSummary {
        let estimate = &self.contents.estimate;
        let rates = self.model.rates(&self.interface().parameters);
        let mut failure_probability = estimate.failure_probability;
        let mut bootstraps = estimate.total.lookups + self.list().bootstraps().len() as f64;
        let mut time = rates.time(&estimate.total);
        if let Some(tail) = &self.contents.tail {
            let mut work = tail.estimate.total;
            work.lookups += self.switch_lookups();
            failure_probability +=
                tail.estimate.failure_probability + self.switch_lookups() * 2f64.powi(-128);
            bootstraps += work.lookups;
            time += self.model.rates(&tail.interface.parameters).time(&work);
        }
        CostSummary([
            (-failure_probability.log2()).max(0.0),
            bootstraps.round(),
            time.as_nanos() as f64,
            rates.time(&estimate.preparation).as_nanos() as f64,
            self.contents.peak_memory() as f64,
        ])
    }

    fn costliest(&self) -> Vec<OperationCost> {
        let times = self.instruction_times();
        let mut by_origin = BTreeMap::<Origin, Duration>::new();
        for region in self.list().regions() {
            let time = times[region.span.clone()]
                .iter()
                .fold(Duration::ZERO, |sum, &time| sum.saturating_add(time));
            if !time.is_zero() {
                let total = by_origin.entry(self.origin(region)).or_default();
                *total = total.saturating_add(time);
            }
        }
        if let Some((tail, first)) = self.tail().zip(self.first_switched()) {
            let switch = Work { lookups: self.switch_lookups(), ..Work::default() };
            *by_origin.entry(first).or_default() +=
                self.model.rates(&tail.interface().parameters).time(&switch);
            for OperationCost { origin, time, .. } in tail.costliest() {
                *by_origin.entry(origin).or_default() += time;
            }
        }
        let mut costs = Vec::from_iter(by_origin);
        costs.sort_by_key(|&(_, time)| Reverse(time));
        costs
            .into_iter()
            .take(COSTLIEST)
            .map(|(origin, time)| OperationCost::new(origin, time))
            .collect()
    }
}

impl From<&Plan> for ClientPlan {
    fn from(plan: &Plan) -> Self {
        plan.client()
    }
}
