//! The server's side of a plan.

use super::*;
use crate::client::{Family, MISSHAPEN, Opened, Sealed};
use crate::columns::{Columns, Table};
use crate::error::require;
use crate::interface::{Parameters, Port};
use crate::vectors::{Packed, Vectors};
use backend_default::{RlweBackend, TfheBackend};
use circuits::internals::{Integers, Workbench};
use circuits::prelude::{Evaluator, VectorEvaluator};
use commons::rlwe::{Context, State};
use rayon::prelude::*;
use std::time::Instant;

/// Runs a [`Plan`] on one backend. It holds no secret.
///
/// Clones share the prepared keys and constants, and any number of threads may use them at once.
#[derive(Clone)]
pub struct Executor {
    pub(super) plan: Plan,
    pub(crate) evaluators: Arc<Family<Evaluator, Vectors>>,
}

/// An encrypted tensor inside an executor.
#[derive(Clone)]
pub struct Cipher(Family<Table, Packed>);

/// One run of an executor.
pub struct Session<'a> {
    executor: &'a Executor,
    /// By node.
    inputs: HashMap<usize, &'a Sealed>,
    /// Whether each node waits for the backend, so that its time is its own.
    waits: bool,
}

impl Executor {
    /// Prepares a plan's key for the backend of `engine`.
    pub fn new<E: TfheBackend + RlweBackend>(
        mut engine: E,
        plan: &Plan,
        key: &ProgramEvaluationKey,
    ) -> Result<Self, ProgramError> {
        check_key(plan, key)?;
        let evaluators = match &key.keys {
            Family::Tfhe(key) => Family::Tfhe(Evaluator::new(engine, key)?),
            Family::Vectors(keys) => {
                let prepare = |(key, keeps): (_, &Vec<bool>)| {
                    let engine =
                        engine.fork().map_err(|error| CircuitError::Engine(Arc::new(error)))?;
                    Ok(Vectors::new(
                        Workbench::new(VectorEvaluator::new(engine, key)?),
                        plan.layout.clone(),
                        keeps.clone(),
                    ))
                };
                Family::Vectors(zip(keys, &plan.audit.keeps).map(prepare).collect::<Outcome<_>>()?)
            }
        };
        Ok(Self { plan: plan.clone(), evaluators: evaluators.into() })
    }

    /// Its plan.
    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    /// The outputs, re-randomised and in their smallest form. It runs on the current rayon pool.
    pub fn run(&self, inputs: &EncryptedValues) -> Result<EncryptedValues, ProgramError> {
        self.run_with(inputs, RunOptions::new())
    }

    /// The same, with clear inputs, progress reports or cancellation.
    pub fn run_with(
        &self,
        inputs: &EncryptedValues,
        options: RunOptions,
    ) -> Result<EncryptedValues, ProgramError> {
        let _span = tracing::info_span!("run", plan = %self.plan.fingerprint()).entered();
        let session = Session::new(self, inputs)?;
        session.export(execute(&self.plan, &session, options)?.0, options)
    }

    /// The same, with the time and the memory of each node.
    pub fn profile(
        &self,
        inputs: &EncryptedValues,
        options: RunOptions,
    ) -> Result<(EncryptedValues, Profile), ProgramError> {
        let _span = tracing::info_span!("run", plan = %self.plan.fingerprint()).entered();
        let (session, start) =
            (Session { waits: true, ..Session::new(self, inputs)? }, Instant::now());
        let (values, timings) = execute(&self.plan, &session, options)?;
        let (evaluated, outputs) = (start.elapsed(), session.export(values, options)?);
        Ok((outputs, Profile::new(&self.plan, timings, [evaluated, start.elapsed()])))
    }

    /// Re-randomises each part of each output on vectors.
    #[doc(hidden)]
    pub fn release(&self, batches: Vec<RlweCiphertext>) -> Outcome<EncryptedValues> {
        let Family::Vectors(all) = &*self.evaluators else { unreachable!("it is on vectors") };
        let (graph, interface) = (self.plan.graph(), &self.plan.interface);
        let tensors = zip(batches.chunks(all.len()), &graph.outputs).map(|(parts, output)| {
            let parts = zip(parts, all).map(|(part, Vectors { bench, .. })| {
                bench.release(part, interface.promise.stated(bench.context(), &graph[output.node]))
            });
            parts.collect::<Result<_, _>>().map(Family::Vectors)
        });
        let tensors = tensors.collect::<Result<_, _>>()?;
        Ok(EncryptedValues { plan: interface.fingerprint, are_outputs: true, tensors })
    }
}

fn check_key(plan: &Plan, key: &ProgramEvaluationKey) -> Outcome {
    plan.interface.check(key.plan)?;
    let fits = match (&key.keys, &plan.interface.parameters) {
        (Family::Tfhe(key), Parameters::Tfhe(parameters)) => {
            key.public_key().parameters() == *parameters
        }
        (Family::Vectors(keys), Parameters::Vectors(parts)) => {
            keys.len() == parts.len()
                && zip(keys, parts)
                    .all(|(key, (parameters, uses))| Workbench::is_key_for(key, parameters, uses))
        }
        _ => false,
    };
    require(fits, "the evaluation key does not have the parameters and the keys of its plan")
}

/// Whether an input is as the audit took it to be.
fn is_fresh(plan: &Plan, port: &Port, sealed: &Sealed) -> bool {
    let (geometry, parameters) = (plan.layout.geometry, &plan.interface.parameters);
    let placement = geometry.place(port.frame(geometry.rows));
    match (sealed, parameters) {
        (Family::Tfhe(columns), Parameters::Tfhe(_)) => {
            columns.len() == placement.width
                && columns
                    .iter()
                    .all(|it| it.has_shape(columns::width(port.range()), placement.rows))
        }
        (Family::Vectors(batches), Parameters::Vectors(parts)) => {
            let is_fresh = |(batch, parameters): (&RlweCiphertext, _)| {
                let context = Context::of(parameters);
                let fresh = State::encoded(
                    context,
                    vectors::fresh(context, port.range()),
                    placement.count(),
                    context.ring.size(),
                );
                fresh.is_ok_and(|it| {
                    let shape = (it.count, it.level, it.scale, it.range);
                    vectors::is_as_audited(
                        batch,
                        shape,
                        it.plus_noise(context.noise.fresh()).noise.0,
                    )
                })
            };
            batches.len() == parts.len() && zip(batches, parameters.sets()).all(is_fresh)
        }
        _ => false,
    }
}

impl Cipher {
    fn columns(&self) -> &Table {
        let Family::Tfhe(table) = &self.0 else { unreachable!("a run has one scheme") };
        table
    }

    fn part(&self, part: usize) -> &Packed {
        let Family::Vectors(parts) = &self.0 else { unreachable!("a run has one scheme") };
        &parts[part]
    }
}

/// The operands, with one part of each encrypted one.
fn parts<V: Clone>(operands: &[Held<Cipher>], part: impl Fn(&Cipher) -> &V) -> Vec<Held<V>> {
    let each = |operand: &Held<Cipher>| match operand {
        Held::Clear(words) => Held::Clear(words.clone()),
        Held::Encrypted(cipher) => Held::Encrypted(part(cipher).clone()),
    };
    operands.iter().map(each).collect()
}

impl<'a> Session<'a> {
    /// If the values are the plan's inputs.
    pub fn new(executor: &'a Executor, inputs: &'a EncryptedValues) -> Outcome<Self> {
        let (plan, ids) =
            (&executor.plan, executor.plan.graph().encrypted_inputs().map(|(id, _)| id));
        let inputs = zip(ids, inputs.of(&plan.interface, false)?).map(|(id, (port, sealed))| {
            require(is_fresh(plan, port, sealed), MISSHAPEN).map(|()| (id, sealed))
        });
        Ok(Self { executor, inputs: inputs.collect::<Outcome<_>>()?, waits: false })
    }

    /// A value in host memory, as it is.
    fn sealed(&self, value: &Cipher, range: Range) -> Outcome<Sealed> {
        Ok(match &*self.executor.evaluators {
            Family::Tfhe(_) => {
                let columns =
                    value.columns().par_iter().map(|it| it.cast(columns::width(range)).shrink());
                Family::Tfhe(columns.collect::<Result<_, _>>()?)
            }
            Family::Vectors(all) => {
                let batches = zip(0.., all)
                    .map(|(part, it)| it.bench.backend().download(&value.part(part).handle));
                Family::Vectors(batches.collect::<Result<_, _>>()?)
            }
        })
    }

    /// Each part of each output on vectors. The downloads are the backend's last calls.
    pub(super) fn take_out(
        &self,
        values: Vec<Cipher>,
        options: RunOptions,
    ) -> Outcome<Vec<RlweCiphertext>> {
        let Family::Vectors(all) = &*self.executor.evaluators else {
            unreachable!("it is on vectors")
        };
        let (plan, rows, mut leaving) =
            (&self.executor.plan, options.rows.unwrap_or(usize::MAX), Vec::new());
        for (value, (port, output)) in
            zip(values, zip(&plan.interface.outputs, &plan.graph().outputs))
        {
            for (part, vectors) in all.iter().enumerate() {
                let (node, terms) =
                    (&plan.graph()[output.node], (plan.interface.promise, port.levels[part]));
                leaving
                    .push((vectors, vectors.leaving(node, &value.part(part).handle, terms, rows)?));
            }
        }
        let downloads =
            leaving.iter().map(|(vectors, handle)| vectors.bench.backend().download(handle));
        Ok(downloads.collect::<Result<_, _>>()?)
    }

    fn export(&self, values: Vec<Cipher>, options: RunOptions) -> Outcome<EncryptedValues> {
        let (_span, interface) =
            (tracing::debug_span!("export").entered(), &self.executor.plan.interface);
        if let Family::Vectors(_) = &*self.executor.evaluators {
            return self.executor.release(self.take_out(values, options)?);
        }
        let tensors =
            zip(values, &interface.outputs).map(|(value, port)| self.sealed(&value, port.range()));
        let tensors = tensors.collect::<Outcome<_>>()?;
        Ok(EncryptedValues { plan: interface.fingerprint, are_outputs: true, tensors })
    }

    /// How far each element of a node's value is from what it should be.
    pub fn deviations(
        &self,
        client: &ProgramClientKey,
        (id, value): (usize, &Cipher),
        expected: &[u64],
    ) -> Outcome<Vec<f64>> {
        let (plan, node) = (&self.executor.plan, &self.executor.plan.graph()[id]);
        let sealed = self.sealed(value, node.range)?;
        Ok(match client.open(node.frame(plan.layout.geometry.rows), &sealed, None)? {
            Opened::Reals(found) => {
                zip(found, expected).map(|(found, &it)| found - node.kind.real(it)).collect()
            }
            opened => {
                let found = opened.integers(|at| node.kind.integer(expected[at]));
                zip(found, expected)
                    .map(|(found, &it)| (found - node.kind.integer(it)) as f64)
                    .collect()
            }
        })
    }
}

impl Machine for Session<'_> {
    type Value = Cipher;

    fn evaluate(&self, id: usize, operands: &[Held<Cipher>]) -> Outcome<Cipher> {
        let (layout, input) = (&self.executor.plan.layout, self.inputs.get(&id));
        Ok(Cipher(match (&*self.executor.evaluators, input) {
            (Family::Tfhe(evaluator), Some(Family::Tfhe(columns))) => Family::Tfhe(
                columns
                    .iter()
                    .map(|it| Integers::upload(evaluator, it))
                    .collect::<Result<_, _>>()?,
            ),
            (Family::Tfhe(evaluator), _) => {
                let columns = Columns {
                    evaluator,
                    graph: &layout.graph,
                    rows: layout.geometry.rows,
                    counted: None,
                };
                Family::Tfhe(columns.evaluate(id, &parts(operands, Cipher::columns))?)
            }
            (Family::Vectors(all), input) => {
                let each = |(part, vectors): (usize, &Vectors)| {
                    let value = match input {
                        Some(Family::Vectors(batches)) => {
                            vectors.bench.import(&batches[part])?.into()
                        }
                        _ => vectors.evaluate(id, &parts(operands, |cipher| cipher.part(part)))?,
                    };
                    self.waits.then(|| vectors.bench.backend().synchronize()).transpose()?;
                    Ok(value)
                };
                Family::Vectors(all.iter().enumerate().map(each).collect::<Outcome<_>>()?)
            }
        }))
    }
}

impl fmt::Debug for Executor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Executor").field("plan", &self.plan).finish_non_exhaustive()
    }
}
