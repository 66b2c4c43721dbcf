//! Where a run's time and memory went.

use client::plan::explanation::size;
use client::prelude::{Operator, Origin};
use commons::file::{FileError, replace};
use compiler::internals::{ByNode, NodeId};
use compiler::prelude::Plan;
use ir::Role;
use serde_json::json;
use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::io::Write;
use std::iter::zip;
use std::path::Path;
use std::time::{Duration, Instant};

/// The most nodes in the table.
const SLOWEST: usize = 20;

/// When and where something ran, from the start of its run.
#[derive(Clone, Copy, Default)]
pub(crate) struct Timing {
    start: Duration,
    end: Duration,
    thread: usize,
}

impl Timing {
    /// Times some work of a run that started at `origin`.
    pub(crate) fn of<T>(origin: Instant, work: impl FnOnce() -> T) -> (T, Self) {
        let start = origin.elapsed();
        let result = work();
        let end = origin.elapsed();
        (result, Self { start, end, thread: rayon::current_thread_index().unwrap_or(0) })
    }

    /// Counts more work as if it followed this at once.
    pub(crate) fn extend(&mut self, more: Self) {
        if self.end.is_zero() { *self = more } else { self.end += more.end - more.start }
    }
}

/// What one node of a plan took.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct NodeProfile {
    /// What the node does.
    pub operator: Operator,
    /// The operation of yours that the node is part of.
    pub origin: Origin,
    /// The places in [`Profile::nodes`] of the nodes that this one reads.
    pub operands: Vec<usize>,
    /// When the node started, from the start of the run.
    pub start: Duration,
    /// How long the node took.
    pub time: Duration,
    /// How long the plan's cost model said that the node would take.
    pub estimate: Duration,
    /// The rayon thread that the node started on.
    pub thread: usize,
    /// The memory of the node's result, from its shape.
    pub bytes: u64,
    /// The memory of all the results that are held when the node ends, if the nodes run in order.
    pub live_bytes: u64,
}

/// The time and the memory of a run. `Display` gives a table by operator, and one of the slowest nodes.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Profile {
    /// The nodes, each after its operands.
    pub nodes: Vec<NodeProfile>,
    /// The time of taking the outputs out, after the last node.
    pub export: Duration,
    /// The time of the whole run.
    pub time: Duration,
}

impl NodeProfile {
    /// Makes the node last from the first start of some parts to their last end, if there are any.
    fn set_timing(&mut self, parts: impl IntoIterator<Item = Timing>) {
        let parts = Vec::from_iter(parts);
        if let Some(first) = parts.iter().min_by_key(|part| part.start) {
            self.start = first.start;
            self.thread = first.thread;
            let end = parts.iter().map(|part| part.end).fold(first.end, Duration::max);
            self.time = end - first.start;
        }
    }
}

impl Profile {
    /// Returns the profile of a run that took `time`, from when each clear node and each region ran.
    pub(crate) fn new(
        plan: &Plan,
        clear: &HashMap<NodeId, Timing>,
        regions: &[Timing],
        time: Duration,
    ) -> Self {
        let graph = &plan.tensors().graph;
        let estimates = plan.instruction_times();
        let mut by_node = graph.table(Vec::new());
        for (region, &timing) in zip(plan.list().regions(), regions) {
            if region.role != Role::Output {
                by_node[region.node].push((region, timing));
            }
        }

        let mut nodes = Vec::<NodeProfile>::new();
        // The entry that each node's readers read: its own, or its bootstrap's.
        let mut entries = ByNode::<usize>::default();
        let mut uses = graph.uses();
        let mut live_bytes = 0;
        for (id, node) in graph.nodes.entries() {
            let is_computed_in_clear = !node.encrypted && node.constant().is_none();
            let mut entry = NodeProfile {
                operator: node.op.operator(),
                origin: node.origin.clone(),
                operands: node.operands.iter().map(|&operand| entries[operand]).collect(),
                start: Duration::ZERO,
                time: Duration::ZERO,
                estimate: plan.clear_time(id),
                thread: 0,
                bytes: if is_computed_in_clear { 8 * node.len as u64 } else { 0 },
                live_bytes: 0,
            };
            entry.set_timing(clear.get(&id).copied());
            for role in [Role::Compute, Role::Bootstrap] {
                let own = by_node[id].iter().filter(|(region, _)| region.role == role);
                if role == Role::Bootstrap && own.clone().next().is_some() {
                    nodes.push(entry.clone());
                    entry.operator = Operator::Refresh;
                    entry.operands = vec![nodes.len() - 1];
                    entry.estimate = Duration::ZERO;
                    entry.bytes = 0;
                }
                let ran = own.clone().filter(|(region, _)| !region.span.is_empty());
                entry.set_timing(ran.map(|&(_, timing)| timing));
                for (region, _) in own {
                    entry.estimate += estimates[region.span.clone()].iter().sum();
                    entry.bytes += plan.value_bytes(region.result);
                }
                entry.live_bytes = live_bytes + entry.bytes;
            }
            live_bytes += entry.bytes;
            entries.push(nodes.len());
            nodes.push(entry);
            for &operand in &node.operands {
                uses[operand] -= 1;
                if uses[operand] == 0 {
                    live_bytes -= nodes[entries[operand]].bytes;
                }
            }
        }
        let evaluated = nodes.iter().map(|node| node.start + node.time).max().unwrap_or_default();
        Self { nodes, export: time.saturating_sub(evaluated), time }
    }

    /// Returns JSON in Chrome's trace format, which Perfetto opens: a slice for each node, and a counter of memory.
    pub fn to_chrome_trace(&self) -> String {
        let microseconds = |time: Duration| time.as_nanos() as f64 / 1e3;
        let slice = |name: &str, thread: usize, start, time, args| {
            json!({"name": name, "ph": "X", "pid": 1, "tid": thread + 1,
                "ts": microseconds(start), "dur": microseconds(time), "args": args})
        };
        let mut events = Vec::new();
        for (id, node) in self.nodes.iter().enumerate() {
            let args = json!({"node": id, "origin": node.origin.to_string(), "bytes": node.bytes});
            events.push(slice(
                &node.operator.to_string(),
                node.thread,
                node.start,
                node.time,
                args,
            ));
            let end = microseconds(node.start + node.time);
            let args = json!({"bytes": node.live_bytes});
            events.push(json!({"name": "values", "ph": "C", "pid": 1, "ts": end, "args": args}));
        }
        events.push(slice("export", 0, self.time - self.export, self.export, json!({})));
        json!({"traceEvents": events, "displayTimeUnit": "ms"}).to_string()
    }

    /// Writes [`Self::to_chrome_trace`] to a file, which appears whole or not at all.
    pub fn save_chrome_trace(&self, path: impl AsRef<Path>) -> Result<(), FileError> {
        let trace = self.to_chrome_trace();
        replace(path.as_ref(), false, |mut file| Ok(file.write_all(trace.as_bytes())?))
    }

    /// Returns the graph in Graphviz's DOT language. The longer a node took, the redder it is.
    pub fn to_dot(&self) -> String {
        let times = self.nodes.iter().map(|node| node.time);
        let longest = times.fold(Duration::from_nanos(1), Duration::max);
        let mut dot = String::from("digraph plan {\n  node [shape=box, style=filled];\n");
        for (id, node @ NodeProfile { operator, origin, time, .. }) in self.nodes.iter().enumerate()
        {
            let label = format!("{operator}\n{}\n{time:.1?}, {}", origin.place(), size(node.bytes));
            let shade = time.div_duration_f64(longest);
            dot +=
                &format!("  n{id} [label={}, fillcolor=\"0.0 {shade:.3} 1.0\"];\n", json!(label));
            dot.extend(node.operands.iter().map(|operand| format!("  n{operand} -> n{id};\n")));
        }
        dot + "}\n"
    }
}

/// Returns the columns that both tables have, for some nodes in total.
fn columns(operator: Operator, number: usize, nodes: &[&NodeProfile]) -> String {
    let time: Duration = nodes.iter().map(|node| node.time).sum();
    let estimate: Duration = nodes.iter().map(|node| node.estimate).sum();
    let bytes = size(nodes.iter().map(|node| node.bytes).sum());
    format!("{operator:<16}{number:>8}{time:>12.1?}{estimate:>12.1?}{bytes:>12}")
}

impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut by_operator = BTreeMap::<_, Vec<_>>::new();
        for node in &self.nodes {
            by_operator.entry(node.operator).or_default().push(node);
        }
        writeln!(f, "operator           nodes        time    estimate     results")?;
        for (operator, nodes) in by_operator {
            writeln!(f, "{}", columns(operator, nodes.len(), &nodes))?;
        }
        let peak = size(self.nodes.iter().map(|node| node.live_bytes).max().unwrap_or(0));
        writeln!(f, "{:<24}{:>12.1?}", "export", self.export)?;
        writeln!(f, "{:<24}{:>12.1?}, with at most {peak} of values\n", "the run", self.time)?;

        let mut slowest = Vec::from_iter(self.nodes.iter().enumerate());
        slowest.sort_by_key(|(_, node)| Reverse(node.time));
        writeln!(f, "slowest             node        time    estimate      result  from")?;
        for (id, node) in slowest.into_iter().take(SLOWEST) {
            writeln!(f, "{}  {}", columns(node.operator, id, &[node]), node.origin)?;
        }
        Ok(())
    }
}
