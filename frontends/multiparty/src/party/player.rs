//! Running one party's plan, over whatever carries its messages.

use backend_default::prelude::{CleartextVector64, Load, Loader, RlweCiphertext, Save};
use client::error::circuit::OrEngineError;
use client::error::program::{Outcome, require};
use client::host::host;
use client::plan::declaration::Form;
use client::plan::encoding::{fresh_encoding, tensor_slots};
use client::plan::interface::{Interface, Port};
use client::plan::keys::PerScheme;
use client::plan::number::Words;
use client::prelude::{
    EncryptedValues, ProgramClientKey, ProgramError, ProgramEvaluationKey, Values, VectorPublicKey,
};
use commons::rlwe::Context;
use compiler::internals::{Cargo, NodeId, Op, Step, public_key_file_bytes};
use compiler::prelude::{PartyPlan, Plan};
use runtime::Run;
use runtime::prelude::Executor;
use specification::prelude::CleartextVectorCreationEngine;
use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::iter::zip;

/// What carries a party's messages. Either call may block until the other party makes its own.
pub(super) trait Post {
    /// Why a run failed.
    type Error: From<ProgramError>;

    /// Sends one.
    fn send(&mut self, to: &str, message: &impl Save) -> Result<(), Self::Error>;

    /// Receives one of at most so many bytes.
    fn receive<T: Load>(
        &mut self,
        from: &str,
        bytes: u64,
        loader: &Loader,
    ) -> Result<T, Self::Error>;
}

/// A party with its keys.
pub(super) struct Player {
    plan: PartyPlan,
    pub(super) secret: Option<ProgramClientKey>,
    /// For each set of parameters, if it encrypts and has no secret.
    public: Vec<VectorPublicKey>,
    executor: Option<Executor>,
}

/// What a party has in one run.
struct Turn<'a> {
    /// Its own inputs, and the public ones that it has received. Those come before anything is computed.
    known: Values,
    /// What it computes in the clear, once it has.
    clear: Option<HashMap<NodeId, Words>>,
    /// What it computes on ciphertexts, once it has begun.
    encrypted: Option<Run<'a>>,
    learnt: Values,
}

fn cleartext(words: &[u64]) -> Outcome<CleartextVector64> {
    Ok(host()?.create_cleartext_vector_from(words).or_engine_error()?)
}

/// Returns the loader of a message of so many bytes. Its seeds expand, and its parameters have tables of a few public
/// keys.
fn loader(plan: &PartyPlan, bytes: u64) -> Loader {
    let stored = bytes + Cargo::PublicKey.bytes(&plan.interface);
    Loader::default().size_limit(64 * stored + (16 << 20))
}

fn receive<T: Load, P: Post>(
    plan: &PartyPlan,
    post: &mut P,
    from: &str,
    cargo: &Cargo,
) -> Result<T, P::Error> {
    let bytes = cargo.bytes(&plan.interface);
    post.receive(from, bytes, &loader(plan, bytes).parameters(plan))
}

/// Returns the number of each port with a name.
fn ports_named(ports: &[Port], name: &str) -> impl Iterator<Item = usize> {
    (0..ports.len()).filter(move |&number| ports[number].declared.name == name)
}

impl Player {
    /// Makes and sends the keys, or else receives them. An evaluator gives its key to `prepare`.
    pub(super) fn new<P: Post>(
        plan: &PartyPlan,
        post: &mut P,
        prepare: &mut dyn FnMut(&Plan, &ProgramEvaluationKey) -> Outcome<Executor>,
    ) -> Result<Self, P::Error> {
        let interface = &plan.interface;
        let secret =
            plan.owns_key().then(|| ProgramClientKey::of(interface.clone())).transpose()?;
        let mut public = Vec::new();
        let mut executor = None;
        for Step { peer, cargo, .. } in plan.steps.iter().filter(|step| step.cargo.is_key()) {
            match (cargo, &secret) {
                (Cargo::EvaluationKey(parameters), Some(secret)) => {
                    let theirs =
                        Interface { parameters: parameters.clone(), ..(**interface).clone() };
                    let secret = ProgramClientKey { interface: theirs.into(), ..secret.clone() };
                    post.send(peer, &secret.evaluation_key()?)?;
                }
                (_, Some(secret)) => {
                    let mut secrets = secret.secrets.parts().iter();
                    secrets.try_for_each(|secret| post.send(peer, secret.public_key()))?;
                }
                (Cargo::EvaluationKey(_), None) => {
                    let key: ProgramEvaluationKey = receive(plan, post, peer, cargo)?;
                    executor = plan.plan.as_ref().map(|plan| prepare(plan, &key)).transpose()?;
                    public =
                        key.keys.parts().iter().map(|part| part.public_key().clone()).collect();
                }
                (_, None) => {
                    for set in interface.parameters.sets() {
                        let bytes = public_key_file_bytes(set);
                        let loader = loader(plan, bytes).parameters(set.fingerprint());
                        public.push(post.receive(peer, bytes, &loader)?);
                    }
                }
            }
        }
        Ok(Self { plan: plan.clone(), secret, public, executor })
    }

    /// Refuses a party's inputs unless they are all there, as they were declared. It gives only those.
    pub(super) fn own_inputs(&self, values: &Values) -> Outcome<Values> {
        let plan = &self.plan;
        let public = |sent: bool| {
            plan.steps.iter().filter_map(move |step| match &step.cargo {
                Cargo::PublicInput(input) if step.sends == sent => Some(input),
                _ => None,
            })
        };
        let graphs = plan
            .clear
            .as_deref()
            .into_iter()
            .chain(plan.plan.as_ref().map(|plan| &plan.tensors().graph));
        let used = graphs.flat_map(|graph| &graph.nodes).filter_map(|node| match &node.op {
            Op::Input(input) if !input.encrypted => Some(input),
            _ => None,
        });
        let received: HashSet<_> = public(false).map(|input| &input.name).collect();
        let own = used.filter(|input| !received.contains(&input.name));
        own.chain(public(true)).try_fold(Values::new(), |own, input| {
            Ok(own.with_words(&input.name, input.kind, values.input(input)?))
        })
    }

    /// One run, on what [`Self::own_inputs`] gave. It gives the outputs that the party learns.
    pub(super) fn run<P: Post>(&self, post: &mut P, known: Values) -> Result<Values, P::Error> {
        let plan = &self.plan;
        let fingerprint = self.plan.fingerprint();
        let _span = tracing::info_span!("run", plan = %fingerprint, party = plan.name()).entered();
        let mut run = Turn { known, clear: None, encrypted: None, learnt: Values::new() };
        for Step { peer, sends, cargo } in plan.steps.iter() {
            match cargo {
                Cargo::PublicKey | Cargo::EvaluationKey(_) => {}
                Cargo::PublicInput(declared) | Cargo::ClearOutput(declared) => {
                    let is_input = matches!(cargo, Cargo::PublicInput(_));
                    let values = if is_input { &mut run.known } else { &mut run.learnt };
                    if *sends {
                        post.send(peer, &cleartext(&values.input(declared)?)?)?;
                    } else {
                        let message: CleartextVector64 = receive(plan, post, peer, cargo)?;
                        let words = Words::from(message.as_words());
                        let holds = words.iter().all(|&word| declared.kind.holds(word));
                        require(holds, format_args!("{:?} is not of its type", declared.name))?;
                        values.tensors.insert(declared.name.clone(), (declared.kind, words));
                        values.input(declared)?;
                    }
                }
                Cargo::Encrypted(port) if *sends => {
                    post.send(peer, &self.compute(&mut run, port)?)?
                }
                Cargo::Encrypted(port) => {
                    self.take_in(&mut run, port, receive(plan, post, peer, cargo)?)?;
                }
            }
        }
        Ok(run.learnt)
    }

    /// Returns the party's run on ciphertexts, which begins now if it has not.
    fn encrypted_run<'a, 't>(
        &'a self,
        turn: &'t mut Turn<'a>,
    ) -> Outcome<(&'a Interface, &'t mut Run<'a>)> {
        let executor = self.executor.as_ref().expect("the plan was checked");
        let run = match &mut turn.encrypted {
            Some(run) => run,
            none => none.insert(executor.begin(&turn.known)?),
        };
        Ok((executor.plan().interface(), run))
    }

    /// Computes a tensor, and puts it in the form that it travels in.
    fn compute<'a>(&'a self, turn: &mut Turn<'a>, port: &Port) -> Outcome<EncryptedValues> {
        let declared = &port.declared;
        let tensor = if let Form::Usual | Form::Public = declared.form {
            let graph = self.plan.clear.as_ref().expect("the plan was checked");
            let values = match &mut turn.clear {
                Some(values) => values,
                none => none.insert(graph.run_clear(&turn.known, |_, compute| compute())?),
            };
            let output = graph.outputs.iter().find(|output| output.name == declared.name);
            let words = &values[&output.expect("the plan was checked").node];
            declared.check(words)?;
            PerScheme::Rlwe(self.encrypt(port, words)?)
        } else {
            let (interface, run) = self.encrypted_run(turn)?;
            run.compute_output(
                ports_named(&interface.outputs, &declared.name)
                    .last()
                    .expect("the plan was checked"),
            )?
        };
        let are_outputs = declared.form == Form::Sanitized;
        Ok(EncryptedValues::new(self.plan.fingerprint(), are_outputs, vec![tensor]))
    }

    fn encrypt(&self, port: &Port, words: &[u64]) -> Outcome<Vec<RlweCiphertext>> {
        if let Some(secret) = &self.secret {
            return Ok(secret.seal(port, words)?.parts().to_vec());
        }
        let interface = &self.plan.interface;
        let slot_layout = self.plan.interface.slot_layout;
        let placement = slot_layout.place(port.frame(slot_layout.rows));
        let batch = |(key, set)| {
            let context = Context::of(set);
            let words = placement.all_elements().map(|at| words[at]);
            let slots = tensor_slots(context, port.declared.kind, words);
            Ok(VectorPublicKey::encrypt_slots(key, &slots, fresh_encoding(context, port.range()))?)
        };
        zip(&self.public, interface.parameters.sets()).map(batch).collect()
    }

    /// Decrypts an output, or else keeps a tensor for the operations that need it.
    fn take_in<'a>(&'a self, run: &mut Turn<'a>, port: &Port, message: EncryptedValues) -> Outcome {
        let ports = vec![port.clone()];
        let common = &*self.plan.interface;
        let parameters = common.parameters.clone();
        let alone =
            Interface { parameters, inputs: ports.clone(), outputs: ports, ..common.clone() };
        if let Some(secret) = &self.secret {
            let secret = ProgramClientKey { interface: alone.into(), ..secret.clone() };
            run.learnt.tensors.extend(secret.decrypt(&message)?.tensors);
            return Ok(());
        }
        let (_, tensor) = message.of(&alone, false)?.next().expect("it has one port");
        let (interface, run) = self.encrypted_run(run)?;
        for number in ports_named(&interface.inputs, &port.declared.name) {
            run.give(number, Cow::Owned(tensor.clone()));
        }
        Ok(())
    }
}
