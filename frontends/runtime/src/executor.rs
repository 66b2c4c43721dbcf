//! The server's side of a plan: a prepared plan, with one client's keys.

use crate::graphs::Graphs;
use crate::inputs::{check_encrypted, compute_clear};
use crate::options::RunOptions;
use crate::prepared::{Keys, PreparedPlan};
use crate::profile::{Profile, Timing};
use crate::progress::Progress;
use crate::run::{Run, public_keys, release};
use crate::segment::Segment;
use crate::{blocks, switch};
use backend_default::prelude::{GlweSeededCiphertextVector64, RlweCiphertext};
use backend_default::{RlweBackend, TfheBackend};
use client::error::program::Outcome;
use client::plan::keys::{EncryptedTensor, PerScheme};
use client::prelude::{
    EncryptedValues, Origin, ProgramError, ProgramEvaluationKey, Values, VectorPublicKey,
};
use compiler::prelude::Plan;
use ir::analysis::Phase;
use ir::{ClearInputs, Role};
use std::collections::HashMap;
use std::fmt;
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;
use tracing::Span;

/// Runs a [`Plan`] on one backend, with one client's evaluation key. An executor holds no secret.
///
/// Clones share the prepared keys and constants, and any number of threads may use them at once. To serve several
/// clients, make their executors from one [`PreparedPlan`], whose page has an example.
#[derive(Clone)]
pub struct Executor {
    prepared: PreparedPlan,
    keys: Arc<Keys>,
    /// The graphs of each of the plan's segments.
    graphs: Arc<[Graphs; 3]>,
    tail: Option<Arc<Tail>>,
}

/// The tail of a plan, with one client's keys.
struct Tail {
    executor: Executor,
    /// The keyswitch key from each RLWE domain.
    from: Vec<GlweSeededCiphertextVector64>,
}

impl PreparedPlan {
    /// Prepares one client's key, and returns an executor that shares everything else with this plan's others.
    pub fn executor(&self, key: &ProgramEvaluationKey) -> Result<Executor, ProgramError> {
        let keys = self.prepare_keys(key)?.into();
        let mut tail = None;
        if let Some((prepared, switch)) = self.tail().zip(key.switch.as_ref()) {
            let keys = prepared.prepare_tfhe_key(&switch.tail)?.into();
            let executor =
                Executor { prepared: prepared.clone(), keys, graphs: Arc::default(), tail: None };
            tail = Some(Tail { executor, from: switch.from.clone() }.into());
        }
        Ok(Executor { prepared: self.clone(), keys, graphs: Arc::default(), tail })
    }
}

impl Executor {
    /// Prepares a plan and its key for the backend of `engine`.
    pub fn new<E: TfheBackend + RlweBackend>(
        engine: E,
        plan: &Plan,
        key: &ProgramEvaluationKey,
    ) -> Result<Self, ProgramError> {
        key.check(plan.interface())?;
        PreparedPlan::new(engine, plan)?.executor(key)
    }

    /// Returns the plan.
    pub fn plan(&self) -> &Plan {
        self.prepared.plan()
    }

    /// Runs the plan on the current rayon pool, and returns the encrypted outputs.
    ///
    /// The outputs are flooded as the plan requires, re-randomised, and reduced to their smallest form.
    pub fn run(&self, inputs: &EncryptedValues) -> Result<EncryptedValues, ProgramError> {
        self.run_with(inputs, RunOptions::new())
    }

    /// Runs the plan with clear inputs, progress reports or cancellation.
    pub fn run_with(
        &self,
        inputs: &EncryptedValues,
        options: RunOptions,
    ) -> Result<EncryptedValues, ProgramError> {
        let _span = self.span().entered();
        self.release(self.run_to_the_end(inputs, options)?, options)
    }

    /// Runs the plan, and also returns the time and the memory of each node.
    pub fn profile(
        &self,
        inputs: &EncryptedValues,
        options: RunOptions,
    ) -> Result<(EncryptedValues, Profile), ProgramError> {
        let span = self.span().entered();
        self.check(inputs, options)?;
        let start = Instant::now();
        let mut clear_timings = HashMap::new();
        let clear = compute_clear(self.plan(), options, |node, compute| {
            let (words, timing) = Timing::of(start, compute);
            clear_timings.insert(node, timing);
            words
        })?;
        let run = self.start(inputs, clear, 0);
        let progress = self.progress(options, 0);
        let regions = self.plan().list().regions();
        let timings = Mutex::new(vec![Timing::default(); regions.len()]);
        let parent = Span::clone(&span);
        let timed = |region: usize, work: &dyn Fn() -> Outcome| {
            // The work waits for the device, so that its time is its own.
            let (result, timing) = Timing::of(start, || {
                work()?;
                Ok(self.prepared.device().synchronize()?)
            });
            timings.lock().unwrap_or_else(PoisonError::into_inner)[region].extend(timing);
            result
        };
        match self.prepared.phases() {
            Some(phases) => blocks::run_in_steps(&run, phases, inputs, &|run, index, _| {
                options.check_not_cancelled()?;
                timed(self.plan().list().region_of(index), &|| run.step(index))
            })?,
            None => self.prepared.schedule().run(0..regions.len(), &|region| {
                let span = &regions[region].span;
                timed(region, &|| {
                    self.run_region(&run, region, span.clone(), (options, &progress, &parent))
                })
            })?,
        }
        let outputs = self.release(self.bare_outputs(&run), options)?;
        let timings = timings.into_inner().unwrap_or_else(PoisonError::into_inner);
        Ok((outputs, Profile::new(self.plan(), &clear_timings, &timings, start.elapsed())))
    }

    /// Returns the RLWE outputs before they are re-randomised. It is for comparing bits.
    #[doc(hidden)]
    pub fn run_bare(
        &self,
        inputs: &EncryptedValues,
        options: RunOptions,
    ) -> Outcome<Vec<RlweCiphertext>> {
        Ok(self
            .run_to_the_end(inputs, options)?
            .iter()
            .flat_map(|tensor| tensor.parts())
            .cloned()
            .collect())
    }

    /// Starts a run on these clear inputs, which is yet to be given its encrypted ones.
    #[doc(hidden)]
    pub fn begin(&self, clear: &Values) -> Outcome<Run<'_>> {
        let tensors = self.plan().tensors().graph.run_clear(clear, |_, compute| compute())?;
        Ok(Run::new(
            &self.prepared,
            &self.keys,
            ClearInputs { tensors, ..ClearInputs::default() },
            0,
        ))
    }

    pub(crate) fn prepared(&self) -> &PreparedPlan {
        &self.prepared
    }

    pub(crate) fn span(&self) -> Span {
        tracing::info_span!("run", plan = %self.plan().fingerprint())
    }

    /// Refuses values that are not this plan's inputs under this client's key.
    pub(crate) fn check(&self, inputs: &EncryptedValues, options: RunOptions) -> Outcome {
        check_encrypted(self.plan(), inputs, &public_keys(&self.keys), options)
    }

    /// Checks all that a run is given, and computes what follows from its clear inputs.
    pub(crate) fn admit(
        &self,
        inputs: &EncryptedValues,
        options: RunOptions,
    ) -> Outcome<ClearInputs> {
        self.check(inputs, options)?;
        compute_clear(self.plan(), options, |_, compute| compute())
    }

    /// Starts a run on inputs that have been admitted, at a position.
    pub(crate) fn start<'a>(
        &'a self,
        inputs: &'a EncryptedValues,
        clear: ClearInputs,
        position: usize,
    ) -> Run<'a> {
        let mut run = Run::new(&self.prepared, &self.keys, clear, position);
        run.give_all(inputs);
        run
    }

    pub(crate) fn progress<'a>(&'a self, options: RunOptions<'a>, position: usize) -> Progress<'a> {
        Progress::new(options, || self.prepared.timeline(), position)
    }

    fn run_to_the_end(
        &self,
        inputs: &EncryptedValues,
        options: RunOptions,
    ) -> Outcome<Vec<EncryptedTensor>> {
        let run = self.start(inputs, self.admit(inputs, options)?, 0);
        let progress = self.progress(options, 0);
        // A capture pays only if it is replayed.
        let repeats = !options.is_last || inputs.blocks().len() > 1;
        if let Ok(segments) = self.prepared.segments()
            && options.graphs.unwrap_or(repeats)
        {
            self.run_as_graphs(&run, segments, inputs, (options, &progress))?;
            progress.finish();
        } else if let Some(phases) = self.prepared.phases() {
            blocks::run_in_steps(&run, phases, inputs, &|run, index, share| {
                options.check_not_cancelled()?;
                run.step(index).map(|()| progress.advance_by([index], share))
            })?;
            progress.finish();
        } else {
            self.run_span(&run, 0..self.plan().list().instructions().len(), options, &progress)?;
        }
        Ok(self.bare_outputs(&run))
    }

    fn run_as_graphs(
        &self,
        run: &Run,
        segments: &[Segment],
        inputs: &EncryptedValues,
        (options, progress): (RunOptions, &Progress),
    ) -> Outcome {
        let previous = Mutex::new(Vec::new());
        let pass = |run: &Run, phase: Phase, share| {
            let segment = &segments[phase as usize];
            let previous = &mut previous.lock().unwrap_or_else(PoisonError::into_inner);
            self.graphs[phase as usize].run(segment, run, options, previous)?;
            progress.advance_by(segment.instructions(), share);
            Ok(())
        };
        match self.prepared.phases() {
            // One thread keeps the card busy, since it only queues each block.
            Some(phases) => blocks::run_in_passes(run, phases, inputs, 1, &pass),
            None => pass(run, Phase::Before, 1.0),
        }
    }

    /// Returns the outputs of a tail, ready to send, from all the bare outputs of the part before it.
    fn run_tail(
        &self,
        tail: &Tail,
        bare: &[EncryptedTensor],
        options: RunOptions,
    ) -> Outcome<Vec<EncryptedTensor>> {
        let _span = tracing::debug_span!("tail").entered();
        let Self { prepared, keys, .. } = &tail.executor;
        let options = options.without_progress();
        let clear = compute_clear(prepared.plan(), options, |_, compute| compute())?;
        let mut run = Run::new(prepared, keys, clear, 0);
        let PerScheme::Tfhe(evaluator) = &**keys else { unreachable!("a tail is on TFHE") };
        for (port, columns) in
            switch::inputs(self.plan().interface(), bare, &tail.from, evaluator).enumerate()
        {
            options.check_not_cancelled()?;
            run.give_columns(port, columns?);
        }
        let all = 0..prepared.plan().list().instructions().len();
        tail.executor.run_span(&run, all, options, &tail.executor.progress(options, 0))?;
        Ok(tail.executor.bare_outputs(&run))
    }

    /// Runs the instructions between two positions, region by region and in parallel.
    pub(crate) fn run_span(
        &self,
        run: &Run,
        span: Range<usize>,
        options: RunOptions,
        progress: &Progress,
    ) -> Outcome {
        let list = self.plan().list();
        let regions = list.region_of(span.start)
            ..list.regions().partition_point(|region| region.span.start < span.end);
        let parent = Span::current();
        self.prepared.schedule().run(regions, &|region| {
            let own = &list.regions()[region].span;
            self.run_region(
                run,
                region,
                own.start.max(span.start)..own.end.min(span.end),
                (options, progress, &parent),
            )
        })
    }

    /// Runs some instructions of one region, in order.
    fn run_region(
        &self,
        run: &Run,
        region: usize,
        span: Range<usize>,
        (options, progress, parent): (RunOptions, &Progress, &Span),
    ) -> Outcome {
        let region = &self.plan().list().regions()[region];
        let Origin { operator, file, line, .. } = self.plan().origin(region);
        let id = region.node.index();
        let _span = match region.role {
            Role::Compute | Role::Bootstrap => {
                tracing::debug_span!(parent: parent, "node", id, %operator, file = &*file, line)
            }
            Role::Output => tracing::debug_span!(parent: parent, "output", id),
        }
        .entered();
        for index in span.clone() {
            options.check_not_cancelled()?;
            run.step(index)?;
        }
        if !span.is_empty() {
            progress.advance(span);
        }
        Ok(())
    }

    /// Returns the outputs of a run that has ended, as they left the list.
    pub(crate) fn bare_outputs(&self, run: &Run) -> Vec<EncryptedTensor> {
        (0..self.plan().interface().outputs.len()).map(|port| run.bare_output(port)).collect()
    }

    pub(crate) fn release(
        &self,
        mut bare: Vec<EncryptedTensor>,
        options: RunOptions,
    ) -> Outcome<EncryptedValues> {
        let of_tail =
            self.tail.as_ref().map(|tail| self.run_tail(tail, &bare, options)).transpose()?;
        bare.truncate(self.plan().interface().replies().len());
        let mut reply = release_all(self.plan(), &public_keys(&self.keys), bare, options)?;
        reply.tensors.extend(of_tail.into_iter().flatten());
        Ok(reply)
    }
}

/// Makes the bare outputs of a run ready to send.
pub(crate) fn release_all(
    plan: &Plan,
    keys: &[&VectorPublicKey],
    bare: Vec<EncryptedTensor>,
    options: RunOptions,
) -> Outcome<EncryptedValues> {
    let _span = tracing::debug_span!("export").entered();
    let tensors =
        bare.into_iter().enumerate().map(|output| release(plan, keys, output, options.rows));
    Ok(EncryptedValues::new(plan.fingerprint(), true, tensors.collect::<Outcome<_>>()?))
}

impl fmt::Debug for Executor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Executor").field("plan", self.plan()).finish_non_exhaustive()
    }
}
