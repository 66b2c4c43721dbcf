//! Computing on whatever loads as a plan, or as one of its keys or values.

use super::golden;
use super::trial::Trial;
use compiler::internals::Op;
use pozzolan::prelude::*;
use std::sync::LazyLock;
use std::time::Duration;

/// The schemes of the golden plans.
pub const PLANNED: [&str; 3] = ["ckks", "crt", "tfhe"];

/// The query of the golden model.
pub const MODEL_ROW: [f64; 3] = [0.5, 1.0, -1.0];

/// The inputs of every golden plan.
pub fn planned_inputs() -> Values {
    Values::new().with("x", &[0.5, -1.0, 0.25, 1.0]).with("p", &[0.5]).with("n", &[3_i64, -2, 0, 1])
}

/// Prints a plan and, if it is small, runs it on the least value of each input with a key of its own.
fn exercise(plan: &Plan) {
    let explanation = plan.explain();
    let _ = (explanation.to_string(), plan.instructions().to_string());
    if explanation.peak_memory > 64 << 20 || explanation.time > Duration::from_secs(5) {
        return;
    }
    let mut values = Values::new();
    for node in &plan.tensors().graph.nodes {
        if let Op::Input(input) = &node.op {
            let least = input.ranges.iter().cycle().take(node.len).map(|range| range.words()[0]);
            values = values.with_words(&input.name, node.kind, least.collect());
        }
    }
    let _ = Simulator::new(plan)
        .and_then(|simulator| simulator.debug(&values).and(simulator.run(&values)));
    let _ = Runtime::least_memory(plan);
    let _ = ProgramClientKey::generate(plan).map(|client| {
        let executor = Device::Cpu.executor(plan, &client.evaluation_key()?)?;
        let (reply, _) =
            executor.profile(&client.encrypt(&values)?, RunOptions::new().clear_inputs(&values))?;
        client.decrypt_private(&reply)
    });
}

impl Trial<'_> {
    pub(super) fn models(&mut self) {
        static GOLDEN: LazyLock<(ModelServerPlan, ProgramClientKey, ProgramEvaluationKey)> =
            LazyLock::new(|| {
                (
                    golden("ModelServerPlan"),
                    golden("ProgramClientKey-model"),
                    golden("ProgramEvaluationKey-model"),
                )
            });
        let (server, client, key) = &*GOLDEN;
        let answer = |server: &ModelServerPlan, plan: &ModelClientPlan, query: &EncryptedRows| {
            let executor = Device::Cpu.executor(server.plan(), key)?;
            plan.decrypt_private(client, &query.evaluate(&executor, RunOptions::new())?)
        };
        let ask = |server: &ModelServerPlan, plan: &ModelClientPlan| {
            let _ = (plan.plan().explain().to_string(), plan.tail(), plan.decimals());
            answer(server, plan, &plan.encrypt(client, &MODEL_ROW)?)
        };
        if let Some(server) = self.canonical::<ModelServerPlan>() {
            exercise(server.plan());
            let _ = ask(&server, server.client());
        }
        self.canonical::<ModelClientPlan>().inspect(|it| _ = ask(server, it));
        if let Some(rows) = self.canonical::<EncryptedRows>() {
            let _ = (
                answer(server, server.client(), &rows),
                server.client().decrypt_private(client, &rows),
            );
        }
    }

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
        self.canonical::<::client::plan::ledger::Spending>();
        self.canonical::<ClientPlan>().inspect(|it| _ = it.explain().to_string());
        if let Some(party) = self.canonical::<PartyPlan>() {
            let _ = party.explain().to_string();
            party.plan.inspect(exercise);
        }
        if let Some(plan) = self.canonical::<Plan>() {
            exercise(&plan);
            GOLDEN.iter().for_each(|(client, key, _)| {
                _ = Device::Cpu.executor(&plan, key).map(|it| run(client, &it))
            });
        }
        if let Some(client) = self.load::<ProgramClientKey>() {
            GOLDEN.iter().for_each(|(.., executor)| _ = run(&client, executor));
        }
        if let Some(key) = self.canonical::<ProgramPublicKey>() {
            _ = key.encrypt_part(&Values::new().with("x", &[1_i64]));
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
