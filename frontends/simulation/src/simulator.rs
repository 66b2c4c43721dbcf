//! The simulated backend.

use crate::simulation::{Simulation, first_rows};
use client::error::program::Outcome;
use client::plan::answers::finish;
use client::plan::elements::Elements;
use client::plan::interface::Port;
use client::plan::number::ElementType;
use client::prelude::{ProgramError, Values};
use compiler::prelude::Plan;
use std::iter::zip;

/// Runs a [`Plan`]'s own instructions on clear values, without keys. **Nothing is encrypted.**
///
/// Every function, ReLU, maximum and comparison of reals has the error of the plan's own polynomials. On CKKS, each
/// encryption, keyswitch, rescaling and bootstrap adds uniform noise of up to a 32nd of its bound. Each real output
/// also gets noise of the size of its flooding.
///
/// ```
/// use pozzolan::prelude::*;
///
/// let x = Tensor::encrypted("x", &[2], -1.0..=1.0);
/// let plan = Planner::new().error(0.01).plan(&Program::new().output("y", &x.relu()))?;
/// let y = Simulator::new(&plan)?.run(&Values::new().with("x", &[-0.5, 0.5]))?.get::<f64>("y")?;
/// assert!(y[0].abs() <= 0.01 && (y[1] - 0.5).abs() <= 0.01);
/// # Ok::<(), ProgramError>(())
/// ```
#[derive(Clone, Debug)]
pub struct Simulator {
    pub(crate) plan: Plan,
    pub(crate) seed: u64,
}

impl Simulator {
    /// Returns the simulator of a plan.
    pub fn new(plan: &Plan) -> Result<Self, ProgramError> {
        Ok(Self { plan: plan.clone(), seed: 0 })
    }

    /// Sets the seed of the simulated noise. The same seed always gives the same noise.
    #[must_use]
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Runs the plan, and returns its outputs. `values` holds all the inputs, both those that the plan encrypts and the
    /// clear ones.
    pub fn run(&self, values: &Values) -> Result<Values, ProgramError> {
        let policy = self.plan.interface().policy;
        let floods = policy.flooding.map_or(0, |flooding| flooding.flood_count(ElementType::Real));
        self.run_with_flood(
            values,
            policy.flood_deviation(ElementType::Real) * f64::from(floods).sqrt(),
        )
    }

    /// Returns the outputs, with a flood of this deviation on each real.
    #[doc(hidden)]
    pub fn run_with_flood(&self, values: &Values, deviation: f64) -> Result<Values, ProgramError> {
        let interface = self.plan.interface();
        let mut outputs = self.run_part(&self.plan, values, deviation)?;
        interface.check_names(values)?;
        if let Some(tail) = self.plan.tail() {
            let inputs = self.inputs_of_tail(values, &outputs)?;
            outputs.tensors.extend(self.run_part(&tail, &inputs, deviation)?.tensors);
            for port in &interface.outputs[interface.replies().len()..] {
                outputs = outputs.without(&port.declared.name);
            }
        }
        finish(&interface.answers, outputs)
    }

    /// Returns a run's inputs, with those that the outputs before the tail are switched to.
    pub(crate) fn inputs_of_tail(&self, inputs: &Values, outputs: &Values) -> Outcome<Values> {
        let interface = self.plan.interface();
        let conversions = interface.conversions().expect("the plan was verified");
        let mut inputs = inputs.clone();
        for (conversion, input) in
            zip(conversions, interface.tail.iter().flat_map(|tail| &tail.inputs))
        {
            let word = |port: &Port| {
                let (kind, words) = &outputs.tensors[&port.declared.name];
                if conversion.is_sign { (kind.integer(words[0]) < 0).into() } else { words[0] }
            };
            let words = interface.outputs[conversion.ports.clone()].iter().map(word).collect();
            inputs = inputs.with_words(&input.declared.name, input.declared.kind, words);
        }
        Ok(inputs)
    }

    /// Returns the outputs of the plan's part on RLWE or of its tail, as they travel.
    pub(crate) fn run_part(&self, plan: &Plan, values: &Values, deviation: f64) -> Outcome<Values> {
        let mut simulation =
            Simulation::of_all(plan, values, self.seed, &first_rows(plan, values)?)?;
        let interface = plan.interface();
        let has_flags = interface.outputs.iter().any(|port| port.is_flag());
        let mut outputs = Values::new();
        for (port, parts) in zip(&interface.outputs, std::mem::take(&mut simulation.outputs)) {
            let name = &port.declared.name;
            let kind = port.declared.kind;
            let mut elements = simulation.elements(
                interface.slot_layout.place(port.frame(interface.slot_layout.rows)),
                parts,
            );
            if let Elements::Reals(reals) = &mut elements {
                // A flag tells of a row that has blown up.
                if !has_flags && !reals.iter().all(|real| real.is_finite()) {
                    return Err(ProgramError::BlownUp { name: name.clone() });
                }
                simulation
                    .noise
                    .add_deviation(if kind == ElementType::Real { deviation } else { 0.0 }, reals);
            }
            outputs = outputs.with_words(name, kind, elements.into_output(interface, port));
        }
        Ok(outputs)
    }
}
