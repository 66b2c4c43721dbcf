//! What happens to an RLWE value on the host, once it has left its list: it is re-randomised, and flooded or sanitized.
//!
//! The planner asks which level an output should leave at, the verifier whether it keeps its promise, and a run
//! does it. All three come here, so that they agree.

use crate::graph::Graph;
use backend_default::prelude::{RlweCiphertext, RlweParameters};
use client::error::circuit::{OrRefusal, Outcome};
use client::error::program;
use client::host::host;
use client::plan::declaration::Form;
use client::plan::encoding::{declared_range, fresh_encoding};
use client::plan::flooding::OutputNoise;
use client::plan::interface::{OutputPolicy, Port};
use client::plan::layout::{SlotLayout, TensorLayout};
use client::plan::number::ElementType;
use client::plan::shares::into_shares;
use client::plan::switch::SPARE_BITS;
use client::prelude::ProgramError;
use client::rlwe::flood::SlotFlood;
use client::rlwe::keys::VectorPublicKey;
use commons::interval::Interval;
use commons::rlwe::{Context, JointPlan, Log2Bound, State};
use ir::analysis::{BOUND_FAILURE, WorkCounts, WorkKind, fresh_state};
use ir::{InstructionList, PortPart};
use specification::prelude::{
    Fingerprint, RlweCiphertextErrorDeclarationEngine, RlweCiphertextRangeDeclarationEngine,
    RlweError, RlweRange, RlweScale, RlweValue, Sanitizing,
};
use std::iter::zip;
use std::sync::Arc;

/// Covers the rounding of a bound on its way to another party.
const MARGIN: Log2Bound = Log2Bound(1e-6);

/// How one output of a plan leaves.
#[derive(Clone, Copy)]
pub(crate) struct Release<'a> {
    policy: OutputPolicy,
    form: &'a Form,
    kind: ElementType,
    /// The range that the receiver is told.
    range: Interval,
    pub layout: TensorLayout,
}

/// What releasing one part of an output promises and takes.
#[derive(Clone, Copy, Default)]
pub(crate) struct ReleaseBounds {
    /// The bound on its error, before any flood that the plan has left room for.
    pub error: f64,
    /// What it adds to the Rényi divergence of a reply.
    pub divergence: f64,
    pub failure_probability: f64,
    pub work: WorkCounts,
}

/// Returns the bounds of each output of a list on RLWE, over all its domains, given the part of its error that is
/// noise. It refuses a list whose outputs do not keep their promise.
pub(crate) fn check_outputs(
    list: &InstructionList,
    graph: &Graph,
    (policy, slots): (OutputPolicy, SlotLayout),
    ports: &[Port],
    noise: &[f64],
) -> program::Outcome<Vec<ReleaseBounds>> {
    let mut all = vec![ReleaseBounds::default(); ports.len()];
    for (PortPart { port, part }, value) in
        list.outputs().filter(|(output, _)| output.port < ports.len())
    {
        let origin = &graph[graph.outputs[port].node].origin;
        let bounds =
            Release::new(policy, &ports[port], slots).bounds(part, list.state(value), noise[port]);
        let bounds = bounds.map_err(|cause| origin.blame(cause))?;
        origin.require(bounds.is_some(), "it does not leave as its receiver expects it")?;
        let ReleaseBounds { error, divergence, failure_probability, work } =
            bounds.unwrap_or_default();
        let sum = &mut all[port];
        sum.error = sum.error.max(error);
        sum.divergence += divergence;
        sum.failure_probability += failure_probability;
        sum.work += work;
    }
    check_errors(policy, ports, &all)?;
    Ok(all)
}

/// Returns the Rényi divergence of one reply.
pub(crate) fn divergence(outputs: &[ReleaseBounds]) -> f64 {
    outputs.iter().map(|output| output.divergence).sum()
}

/// Returns the share that an output's error takes of what its floods leave.
pub(crate) fn error_share(policy: OutputPolicy, port: &Port, bounds: &ReleaseBounds) -> f64 {
    let kind = port.declared.kind;
    bounds.error / (1.0 - policy.flood_share(kind)) / policy.allowed(kind)
}

/// Refuses the output that is furthest from having room for its error and its floods.
pub(crate) fn check_errors(
    policy: OutputPolicy,
    ports: &[Port],
    outputs: &[ReleaseBounds],
) -> program::Outcome {
    let excess = policy.flooding.map_or(0.0, |flooding| flooding.excess(divergence(outputs)));
    let worst = outputs.iter().map(|output| output.divergence).fold(0.0, f64::max);
    let errors = zip(ports, outputs).map(|(port, output)| {
        let kind = port.declared.kind;
        let allowed = policy.allowed(kind);
        // The floods grow with the error, and the divergence falls with its square.
        let for_floods = if output.divergence == worst { allowed * excess.sqrt() } else { 0.0 };
        (
            &port.declared.name,
            allowed,
            for_floods.max(output.error / (1.0 - policy.flood_share(kind))),
        )
    });
    match errors.max_by(|left, right| (left.2 / left.1).total_cmp(&(right.2 / right.1))) {
        Some((name, requested, reached)) if reached > requested => {
            Err(ProgramError::ErrorOutOfReach { name: name.clone(), requested, reached })
        }
        _ => Ok(()),
    }
}

/// Returns the greatest difference between two integers that the plaintext modulus must tell apart for an output.
pub(crate) fn required_span(port: &Port) -> i128 {
    let (min, max) = port.range().integers();
    (max - min) << if port.is_switched() { SPARE_BITS } else { 0 }
}

/// Refuses plaintext moduli that cannot tell all the values of an integer output apart.
pub(crate) fn check_moduli<'a>(
    sets: impl Iterator<Item = &'a RlweParameters>,
    graph: &Graph,
    ports: &[Port],
) -> program::Outcome {
    let exact = sets.map(Context::of).filter(|context| !context.is_approximate());
    let Some(modulus) =
        exact.map(|context| i128::from(context.unit())).reduce(|left, right| left * right)
    else {
        return Ok(());
    };
    for (port, output) in zip(ports, &graph.outputs) {
        let (min, max) = port.range().integers();
        if required_span(port) >= modulus && !matches!(port.declared.form, Form::Relayed(_)) {
            let overflow = RlweError::IntegerOverflow { min, max, modulus: modulus as u64 };
            return Err(graph[output.node].origin.blame(overflow.into()));
        }
    }
    Ok(())
}

/// Returns the state that an input's part must be within, in one of a plan's domains.
pub(crate) fn input_state(
    context: &Arc<Context>,
    domain: usize,
    form: &Form,
    range: Interval,
    count: usize,
) -> Outcome<State> {
    let encoding = fresh_encoding(context, range);
    let public = context.public_noise();
    let encrypt = |encoding| {
        let encoded = State::encoded(context, encoding, count, context.ring.size())?;
        Outcome::Ok(encoded.encrypted(Fingerprint::default(), public))
    };
    Ok(match form {
        Form::Usual
        | Form::Sanitized
        | Form::Flag
        | Form::Shares
        | Form::Switched
        | Form::SwitchedSign => fresh_state(context, encoding.range, count)?,
        Form::Public => encrypt(encoding)?.checked()?,
        Form::Relayed(domains) => {
            let (level, doublings) = domains[domain];
            let noise = (public * Log2Bound(doublings.into()) + public) * MARGIN;
            State { noise, ..encrypt(encoding.level(level).scale(context.scale(level)))? }
                .checked()?
        }
    })
}

/// Returns the fewest doublings of the public key's noise that cover a value's.
///
/// A noise bound tells of the constants that went into it: after a product by 7 it is 7 times what it was. So a
/// value goes on to another evaluator with only this for its bound.
pub(crate) fn doublings(state: &State) -> Outcome<u32> {
    let own_scale = state.context.scale(state.level);
    if state.scale != own_scale {
        return Err(RlweError::ScaleMismatch { left: state.scale, right: own_scale }.into());
    }
    Ok((state.noise * MARGIN / state.context.public_noise()).0.ceil() as u32)
}

/// Returns the work of re-randomising a value.
pub(crate) fn export_work(state: &State) -> WorkCounts {
    let mut work = WorkCounts::default();
    work.add_rows(WorkKind::Export, &state.context, state.count * (state.limb_count() + 2));
    work
}

/// Returns a value's state once it is switched to a level and re-randomised.
fn rerandomized(state: &State, level: usize) -> Outcome<State> {
    state.context.check_public_level(level)?;
    let lowered =
        if level < state.level { state.lowering(level).state.checked()? } else { state.clone() };
    Ok(lowered.plus_noise(state.context.public_noise()).checked()?)
}

impl<'a> Release<'a> {
    pub(crate) fn new(policy: OutputPolicy, port: &'a Port, slots: SlotLayout) -> Self {
        let layout = slots.place(port.frame(slots.rows));
        Self {
            policy,
            form: &port.declared.form,
            kind: port.declared.kind,
            range: port.range(),
            layout,
        }
    }

    /// Returns whether the output goes on to another evaluator, as it is.
    pub(crate) fn is_relayed(self) -> bool {
        matches!(self.form, Form::Relayed(_))
    }

    /// Returns what the engines are to sanitize the output to, if they do.
    pub(crate) fn sanitizing(self, context: &Context) -> Option<Sanitizing> {
        // The holders of a joint key flood their shares themselves, since one of them may be the server.
        let is_joint = context.settings.key_shares > 1;
        (self.policy.sanitizes(context) && !self.is_switched() && !is_joint)
            .then(|| self.policy.sanitizing(context, self.kind, self.range))
    }

    fn is_switched(self) -> bool {
        matches!(self.form, Form::Switched | Form::SwitchedSign)
    }

    /// Returns a state with the noise of the mask that makes its slots shares, if it gets one.
    fn masked(self, state: &State) -> State {
        let mask = state.context.noise.encoding(state.context.ring.size());
        if *self.form == Form::Shares { state.plus_noise(mask) } else { state.clone() }
    }

    fn flood(self) -> Option<SlotFlood> {
        self.policy.server_flood(self.kind, self.layout)
    }

    /// Returns the lowest level at which a value keeps its promise, or else its own.
    pub(crate) fn lowest_level(self, state: &State) -> Outcome<usize> {
        if self.is_switched() {
            let holds = |&level: &usize| {
                let lowered = state.lowering(level).state;
                lowered.check_extractable().is_ok()
                    && lowered.error_bound() <= self.policy.allowed(self.kind)
            };
            return Ok((0..state.level).find(holds).unwrap_or(state.level));
        }
        if let Some(joint) = joint_plan(state) {
            return Ok(joint.level);
        }
        if let Some(sanitizing) = self.sanitizing(&state.context) {
            return Ok(flooding_room(state, sanitizing)?.0);
        }
        let allowed = self.policy.allowed(self.kind) * (1.0 - self.policy.flood_share(self.kind));
        let holds = |&level: &usize| {
            self.released_state(state, level).is_ok_and(|state| state.error_bound() <= allowed)
        };
        Ok((0..state.level).find(holds).unwrap_or(state.level))
    }

    /// Returns the state of a value that leaves at a level and is not sanitized, but for the flood itself.
    fn released_state(self, state: &State, level: usize) -> Outcome<State> {
        let context = &state.context;
        let mut released = rerandomized(state, level)?;
        if let Some(flood) = self.flood() {
            released = released
                .with_error(released.error_bound() + flood.encoding_error(context, level))?
                .checked()?;
        }
        if let Some((range, error)) =
            self.policy.stated(context, self.kind, self.range, self.flood())
        {
            released
                .assumed(range)?
                .checked()?
                .with_error(error.max(released.error_bound()))?
                .checked()?;
        }
        Ok(released)
    }

    /// Returns the bounds of a part that leaves its list in this state, or `None` if that is not what its
    /// receiver expects. `noise` is the part of its
    /// error that is no approximation's.
    fn bounds(self, domain: usize, state: &State, noise: f64) -> Outcome<Option<ReleaseBounds>> {
        let context = &state.context;
        let failure_probability = 5.0 * state.count as f64 * BOUND_FAILURE.exp2();
        let mut bounds = ReleaseBounds {
            work: export_work(state),
            failure_probability,
            ..ReleaseBounds::default()
        };

        if let Form::Relayed(domains) = self.form {
            let (level, most_doublings) = domains[domain];
            return Ok(
                (state.level == level && doublings(state)? <= most_doublings).then_some(bounds)
            );
        }
        if self.is_switched() {
            state.check_extractable()?;
            return Ok(Some(ReleaseBounds {
                error: state.error_bound(),
                ..ReleaseBounds::default()
            }));
        }
        let state = &self.masked(state);
        if let Some(joint) = joint_plan(state) {
            joint.flooded(&rerandomized(state, state.level)?)?;
            return Ok(Some(bounds));
        }
        if let Some(sanitizing) = self.sanitizing(context) {
            let (level, spare_bits) = flooding_room(state, sanitizing)?;
            if context.is_approximate() {
                // The flooding fills the error that is allowed, or would have to pass it.
                bounds.error = self.policy.allowed(self.kind) * (-spare_bits).max(0.0).exp2();
            } else if spare_bits < 0.0 {
                return Err(RlweError::NoRoomToFlood { missing_bits: -spare_bits }.into());
            }
            return Ok((level == state.level).then_some(bounds));
        }

        let released = self.released_state(state, state.level)?;
        bounds.error = released.error_bound();
        if let RlweScale::Real(scale) = released.scale {
            // Clearing and lowering each round once. The error of the mask is no noise, but it multiplies some.
            let roundings = context.noise.rounding(2) * Log2Bound::of(2.0 + noise);
            let added = (roundings + context.public_noise()).value() / scale;
            let others = if self.policy.is_discreet { added } else { noise + added };
            let noise = OutputNoise { results: noise + added, others };
            bounds.divergence = self.policy.divergence(self.kind, self.layout, noise);
        }
        if self.flood().is_some() {
            bounds.work.add_rows(
                WorkKind::Encoding,
                context,
                state.count * (state.limb_count() + 4),
            );
        }
        Ok(Some(bounds))
    }

    /// Releases a part whose [bound](ReleaseBounds::error) on error is `error`.
    pub(crate) fn apply(
        self,
        key: &VectorPublicKey,
        domain: usize,
        batch: &RlweCiphertext,
        error: f64,
    ) -> Outcome<RlweCiphertext> {
        let parameters = key.parameters();
        let context = Context::of(&parameters);
        if let Form::Relayed(domains) = self.form {
            let (_, doublings) = domains[domain];
            let noise = context.public_noise() * Log2Bound(doublings.into());
            let widened = assume_range(batch, declared_range(context, self.range))?
                .with_wider_noise_bound(noise.0)?;
            return key.rerandomize(&widened);
        }
        let shares =
            (*self.form == Form::Shares).then(|| into_shares(batch, self.layout)).transpose()?;
        let batch = shares.as_ref().unwrap_or(batch);
        if let Some(joint) = JointPlan::of_program(&parameters) {
            // Its own bound would tell of the constants.
            return Ok(key.rerandomize(batch)?.with_wider_noise_bound(joint.hidden.0)?);
        }
        if let Some(sanitizing) = self.sanitizing(context) {
            return key.sanitize(batch, sanitizing);
        }
        let Some((range, stated_error)) =
            self.policy.stated(context, self.kind, self.range, self.flood())
        else {
            return key.rerandomize(batch);
        };
        let unplanned =
            || self.policy.unplanned_flood(self.kind, stated_error - error, context, batch.level());
        let flooded = match self.flood().or_else(unplanned) {
            Some(flood) => {
                let holds_result =
                    self.layout.own_elements(usize::MAX).map(|element| element.is_some());
                flood.add_to(batch, &Vec::from_iter(holds_result))?
            }
            None => batch.clone(),
        };
        let output = key.rerandomize(&flooded)?;
        let stated_error = stated_error.max(output.error_bound());
        host()?.assume_rlwe_error(&assume_range(&output, range)?, stated_error).or_refusal()
    }
}

fn joint_plan(state: &State) -> Option<JointPlan> {
    JointPlan::of_program(&state.context.parameters())
}

fn assume_range(batch: &RlweCiphertext, range: RlweRange) -> Outcome<RlweCiphertext> {
    host()?.assume_rlwe_range(batch, range).or_refusal()
}

/// Returns the level at which the engines would sanitize a value, and the bits of room that they would have to spare
/// there. They refuse the value if those are negative.
fn flooding_room(state: &State, sanitizing: Sanitizing) -> Outcome<(usize, f64)> {
    let context = &state.context;
    let input = state.assumed(sanitizing.range)?.checked()?;
    let bits_to_hide = |noise: Log2Bound| {
        let bits = (noise / Log2Bound::of(context.unit() as f64)).0.max(0.0);
        (bits + sanitizing.flooding_log2(input.count)).ceil()
    };
    // The flooding fills a level, or for CKKS the error. The engine takes the lowest level that has enough.
    let flood_at = |level| {
        let exact =
            State { level, scale: context.scale(level), noise: Log2Bound::ZERO, ..input.clone() };
        let room = if let RlweScale::Real(scale) = exact.scale {
            Log2Bound::of((sanitizing.error - exact.error_bound()).max(0.0) * scale)
        } else {
            exact.limit()
        };
        let bits = ((room / context.noise.random(Log2Bound(0.0))).0 - 0.02).floor();
        (State { noise: context.noise.random(Log2Bound(bits + 0.01)), ..exact }, bits)
    };
    let least_bits = bits_to_hide(context.public_noise() * Log2Bound(2.0));
    let has_room = |&level: &usize| {
        let (flooded, bits) = flood_at(level);
        bits >= least_bits && flooded.checked().is_ok()
    };
    let level = (0..input.level).find(has_room).unwrap_or(input.level);
    let (flooded, bits) = flood_at(level);
    let spare_bits =
        bits - bits_to_hide(rerandomized(&input, level)?.noise * MARGIN).max(least_bits);
    if spare_bits >= 0.0 {
        flooded.checked()?;
    }
    Ok((level, spare_bits))
}
