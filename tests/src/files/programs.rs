//! Computing on whatever loads as a plan, or as one of its keys or values.

use super::golden;
use super::trial::Trial;
use pozzolan::prelude::*;
use std::sync::LazyLock;

/// The schemes of the golden plans.
pub const PLANNED: [&str; 3] = ["ckks", "crt", "tfhe"];

/// The inputs of every golden plan.
pub fn planned_inputs() -> Values {
    Values::new().with("x", &[0.5, -1.0, 0.25, 1.0]).with("p", &[0.5]).with("n", &[3_i64, -2, 0, 1])
}

impl Trial<'_> {
    pub(super) fn programs(&mut self) {
        static GOLDEN: LazyLock<[(ProgramClientKey, ProgramEvaluationKey, Executor); 3]> =
            LazyLock::new(|| {
                PLANNED.map(|name| {
                    let key = golden(&format!("ProgramEvaluationKey-{name}"));
                    let executor =
                        Device::Cpu.executor(&golden(&format!("Plan-{name}")), &key).unwrap();
                    (golden(&format!("ProgramClientKey-{name}")), key, executor)
                })
            });
        let values = planned_inputs();
        let options = RunOptions::new().clear_inputs(&values);
        let run = |client: &ProgramClientKey, executor: &Executor| {
            client.decrypt_private(&executor.run_with(&client.encrypt(&values)?, options)?)
        };
        self.canonical::<CostModel>()
            .inspect(|model| _ = model.lookup_cost(TfheParameters::default()));
        if let Some(plan) = self.canonical::<Plan>() {
            let _ = (
                plan.explain().to_string(),
                Simulator::new(&plan).and_then(|it| it.debug(&values)),
            );
            GOLDEN.iter().for_each(|(client, key, _)| {
                _ = Device::Cpu.executor(&plan, key).map(|it| run(client, &it))
            });
        }
        if let Some(client) = self.load::<ProgramClientKey>() {
            GOLDEN.iter().for_each(|(.., executor)| _ = run(&client, executor));
        }
        if let Some(key) = self.canonical::<ProgramEvaluationKey>() {
            GOLDEN.iter().for_each(|(client, _, it)| {
                _ = Device::Cpu.executor(it.plan(), &key).map(|it| run(client, &it))
            });
        }
        if let Some(values) = self.canonical::<EncryptedValues>() {
            GOLDEN.iter().for_each(|(client, _, it)| {
                _ = (it.run_with(&values, options), client.decrypt_private(&values))
            });
        }
    }
}
