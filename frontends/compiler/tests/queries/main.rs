//! Programs that filter and aggregate rows: their results, their files, and what they show.

mod joint;
mod parts;
mod privacy;
mod sql;
mod statistics;
mod switching;

use pozzolan::prelude::*;

/// A planner for a ring of 64, so that a few hundred rows take several blocks.
fn small() -> Planner {
    Planner::new().insecure_polynomial_size(PolynomialSize(64))
}

fn bytes(value: &impl Save) -> Vec<u8> {
    let mut bytes = Vec::new();
    value.write_to(&mut bytes).unwrap();
    bytes
}

fn through_file<T: Save + Load>(plan: &Plan, value: &T) -> T {
    Loader::default().parameters(plan).read_bytes(&bytes(value)).unwrap()
}

/// A plan with its keys, all of which have been through their files.
struct Parties {
    plan: Plan,
    client: ProgramClientKey,
    server: Executor,
}

impl Parties {
    fn new(plan: &Plan) -> Self {
        let client = ProgramClientKey::generate(through_file(plan, &plan.client())).unwrap();
        let key = client.evaluation_key().unwrap();
        assert_eq!(bytes(&key).len() as u64, plan.explain().evaluation_key_bytes);
        let plan = through_file(plan, plan);
        let server = Device::Cpu.executor(&plan, &through_file(&plan, &key)).unwrap();
        Self { plan, client, server }
    }

    fn answer(&self, inputs: &EncryptedValues, clear: &Values) -> Result<Values, ProgramError> {
        let inputs = through_file(&self.plan, inputs);
        let reply = self.server.run_with(&inputs, RunOptions::new().clear_inputs(clear))?;
        assert_eq!(bytes(&reply).len() as u64, self.plan.explain().output_bytes);
        self.client.decrypt(&through_file(&self.plan, &reply))
    }
}

/// Returns the outputs of an encrypted run and of a simulated one.
fn runs(plan: &Plan, values: &Values) -> [Values; 2] {
    let parties = Parties::new(plan);
    let encrypted = parties.answer(&parties.client.encrypt(values).unwrap(), values).unwrap();
    let simulator = Simulator::new(&parties.plan).unwrap();
    assert!(simulator.debug(values).unwrap().is_none());
    [encrypted, simulator.run(values).unwrap()]
}

#[track_caller]
fn assert_near(found: &[Option<f64>], expected: &[Option<f64>]) {
    let is_near = |pair: (&Option<f64>, &Option<f64>)| match pair {
        (Some(found), Some(expected)) => (found - expected).abs() <= 1e-4 + 1e-14 * expected.abs(),
        (found, expected) => found == expected,
    };
    assert!(
        found.len() == expected.len() && found.iter().zip(expected).all(is_near),
        "{found:?} {expected:?}"
    );
}

fn mean(values: &[f64]) -> Option<f64> {
    (!values.is_empty()).then(|| values.iter().sum::<f64>() / values.len() as f64)
}

fn variance(values: &[f64], lost: usize) -> Option<f64> {
    let mean = mean(values).filter(|_| values.len() > lost)?;
    Some(
        values.iter().map(|value| (value - mean).powi(2)).sum::<f64>()
            / (values.len() - lost) as f64,
    )
}
