//! The golden plans and models, with their keys and values.

use super::golden::{is_wanted, kept};
use super::*;
use crate::layers::Layers;
use pozzolan_tests::programs::small;

fn plan(name: &str) -> Plan {
    let n = Tensor::encrypted("n", &[2, 2], -2..=3_i64);
    let program = match name {
        "ckks" => {
            let x = Tensor::encrypted("x", &[2, 2], -1.0..=1.0)
                * Tensor::clear("p", &[], 0.0..=1.0).sqrt();
            Program::new().output("y", &x.matmul(&Tensor::new(&[2], &[0.5, -0.25])).exp())
        }
        "crt" => Program::new().output("y", &(&n * &n * (1 << 50)).sum(1)),
        _ => {
            Program::new().output("y", &n.gt(0).select(n.max(1).lookup(&[0, 5, 6, 7]), -&n).sum(0))
        }
    };
    small(64)
        .tfhe_parameters(tiny())
        .error(0.05)
        .packing(Packing::AcrossRows)
        .plan(&program)
        .unwrap()
}

fn client_key(name: &str, plan: &ClientPlan) -> ProgramClientKey {
    let path = golden_folder().join(format!("ProgramClientKey-{name}.pzl"));
    if is_wanted(&path) {
        ProgramClientKey::generate(plan).unwrap().save_secret(&path).unwrap();
    }
    golden(&format!("ProgramClientKey-{name}"))
}

pub(super) fn models_keep_their_meaning() {
    let server = kept("ModelServerPlan", || {
        let model = Layers::new(&[1, 1, 1, 3])
            .then("Conv", &[&[1, 1, 1, 1]], &[("strides", &[1, 2])])
            .then("Softmax", &[], &[("axis", &[3])])
            .model();
        let compiler = ModelCompiler::new(&model).planner(small(64)).error(0.01).rows(2);
        let names = ["a", "b", "c"].map(String::from);
        compiler.ranges(&[0.0..=2.0, 1.0..=1.0, -4.0..=0.0]).input_names(&names).compile().unwrap()
    });
    let plan = kept("ModelClientPlan", || server.client().clone());
    assert!(plan.input_names() == ["a", "b", "c"] && plan.columns() == ["y2_0", "y2_1"]);
    let client = client_key("model", plan.plan());
    let key = kept("ProgramEvaluationKey-model", || client.evaluation_key().unwrap());
    let executor = Device::Cpu.executor(server.plan(), &key).unwrap();
    let query = kept("EncryptedRows-query", || plan.encrypt(&client, &MODEL_ROW).unwrap());
    let run = |query: &EncryptedRows| query.evaluate(&executor, RunOptions::new()).unwrap();
    let stored = kept("EncryptedRows-reply", || run(&query));
    let path = golden_folder().join("EncryptedRows-named.pzl");
    if is_wanted(&path) {
        EncryptedRows::save_all(&path, [Ok::<_, FileError>(query.clone())]).unwrap();
    }
    let named = run(&golden("EncryptedRows-named"));
    assert!(named.query().is_some() && stored.query().is_none());
    for reply in [stored, named, run(&query), run(&plan.encrypt(&client, &MODEL_ROW).unwrap())] {
        // The only weight is sin(1).
        let expected = 1.0 / (1.0 + (-1.5 * 1f64.sin()).exp());
        let found = plan.decrypt_private(&client, &reply).unwrap().concat();
        assert!(matches!(found[..], [Prediction::Real(it), _] if (it - expected).abs() < 0.005));
    }
}

pub(super) fn plans_keep_their_meaning() {
    assert!(
        kept("CostModel", || CostModel::default().without(Operator::Lookup))
            .supports::<i64>(Scheme::Tfhe, Operator::Max)
    );
    assert!(!golden::<CostModel>("CostModel").supports::<i64>(Scheme::Tfhe, Operator::Lookup));
    for name in PLANNED {
        let plan = kept(&format!("Plan-{name}"), || plan(name));
        let values = planned_inputs();
        let part = kept(&format!("ClientPlan-{name}"), || ClientPlan::from(&plan));
        assert_eq!(part.explain().output_bytes, plan.explain().output_bytes);
        let client = client_key(name, &part);
        let key =
            kept(&format!("ProgramEvaluationKey-{name}"), || client.evaluation_key().unwrap());
        let inputs =
            kept(&format!("EncryptedValues-{name}-inputs"), || client.encrypt(&values).unwrap());
        let executor = Device::Cpu.executor(&plan, &key).unwrap();
        let run = |inputs: &EncryptedValues| {
            executor.run_with(inputs, RunOptions::new().clear_inputs(&values)).unwrap()
        };
        let stored = kept(&format!("EncryptedValues-{name}-outputs"), || run(&inputs));
        for outputs in [stored, run(&inputs), run(&client.encrypt(&values).unwrap())] {
            let found = client.decrypt_private(&outputs).unwrap();
            match name {
                "ckks" => {
                    let found = found.get::<f64>("y").unwrap();
                    let expected = [0.5, -0.125].map(|it| (it * 0.5f64.sqrt()).exp());
                    assert!(
                        found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 0.05),
                        "{found:?}"
                    );
                }
                "crt" => assert_eq!(found.get::<i64>("y").unwrap(), [13 << 50, 1 << 50]),
                _ => assert_eq!(found.get::<i64>("y").unwrap(), [7, 7]),
            }
        }
    }
}

/// A table with planes and a missing value, which contributors encrypt in parts.
pub(super) fn tables_keep_their_meaning() {
    let plan = kept("Plan-table", || {
        let table = Table::new(4);
        let x = table.nullable("x", 0..=2_i64);
        let program = Program::new().output("mean", &table.filter(&x.lt(2)).mean(&x));
        small(64).contributors().plan(&program).unwrap()
    });
    let client = client_key("table", &kept("ClientPlan-table", || plan.client()));
    let public = kept("ProgramPublicKey-table", || client.public_key().unwrap());
    let key = kept("ProgramEvaluationKey-table", || client.evaluation_key().unwrap());
    let part = |rows: &[Option<i64>]| {
        public.encrypt_part(&Values::new().with_nullable("x", rows)).unwrap()
    };
    let stored = kept("EncryptedValues-table-inputs", || part(&[Some(1), None, Some(2)]));
    let server = Device::Cpu.executor(&plan, &key).unwrap();
    let run = || server.run(&stored.join(&part(&[Some(0)])).unwrap()).unwrap();
    for reply in [kept("EncryptedValues-table-outputs", run), run()] {
        assert_eq!(client.decrypt(&reply).unwrap().get::<f64>("mean").unwrap(), [0.5]);
    }
}

/// A plan whose total is switched to TFHE, and one under a joint key.
#[test]
fn tails_and_joint_plans_keep_their_meaning() {
    let table = Table::new(4);
    let total = table.sum(&table.column("x", 0..=9_i64));
    let plan = kept("Plan-tail", || {
        small(64).plan(&Program::new().output("is large", &total.gt(12))).unwrap()
    });
    let client = ProgramClientKey::generate(kept("ClientPlan-tail", || plan.client())).unwrap();
    let server = Device::Cpu.executor(&plan, &client.evaluation_key().unwrap()).unwrap();
    for (rows, is_large) in [([9_i64, 3], 0), ([9, 4], 1)] {
        let reply = server.run(&client.encrypt(&Values::new().with("x", &rows)).unwrap()).unwrap();
        assert_eq!(client.decrypt(&reply).unwrap().get::<i64>("is large").unwrap(), [is_large]);
    }

    let joint = kept("Plan-joint", || {
        small(64).joint_key(2).plan(&Program::new().output("sum", &total)).unwrap()
    });
    assert_eq!(joint.explain().rlwe_parameters[0].settings().key_shares, 2);
}

/// A plan with floods, and the record of a key that has decrypted one of its replies.
#[test]
fn budgets_keep_their_meaning() {
    let plan = kept("Plan-flooded", || {
        let x = Tensor::encrypted("x", &[4], -1.0..=1.0) * Tensor::clear("p", &[], 0.0..=1.0);
        small(64).error(0.05).plan(&Program::new().output("y", &x)).unwrap()
    });
    let part = kept("ClientPlan-flooded", || plan.client());
    let told = part.explain();
    assert!(told.hides_program && told.reply_budget == ReplyBudget::Proved(1024), "{told}");

    let folder = tempfile::tempdir().unwrap();
    let record = folder.path().join("record");
    let client = client_key("flooded", &part).with_ledger(&record).unwrap();
    let reply = kept("EncryptedValues-flooded-outputs", || {
        let values = Values::new().with("x", &[0.5, -1.0, 0.25, 1.0]).with("p", &[0.5]);
        let server = Device::Cpu.executor(&plan, &client.evaluation_key().unwrap()).unwrap();
        let inputs = client.encrypt(&values).unwrap();
        server.run_with(&inputs, RunOptions::new().clear_inputs(&values)).unwrap()
    });
    let spent: ::client::plan::ledger::Spending = kept("DecryptionLedger", || {
        client.decrypt(&reply).unwrap();
        Load::load(&record).unwrap()
    });
    spent.save(&record).unwrap();
    let found = client.decrypt(&reply).unwrap().get::<f64>("y").unwrap();
    assert!(found.iter().zip([0.25, -0.5, 0.125, 0.5]).all(|(a, b)| (a - b).abs() < 0.05));
    assert_eq!(client.replies_left().unwrap(), Some(1023));
}

pub(super) fn parties_keep_their_meaning() {
    // Only the plan of a party that evaluates has version 2.
    ["v1", "v2-parties"].into_iter().for_each(parties_run);
}

fn parties_run(folder: &str) {
    let placed = std::cell::LazyCell::new(|| {
        let n = Tensor::encrypted("n", &[4], -2..=3_i64);
        let p = Tensor::clear("p", &[], 0..=9);
        let y = (((&n * &n + p).at("a") * 7).at("b") + n).at("c");
        let placement = Placement::new().key("a").input("n", "a").public_input("p", "b");
        let program = Program::new().output("y", &y);
        small(64).place(&program, &placement.output("y", &["a", "b"])).unwrap()
    });
    let names = ["a", "b", "c"];
    let inputs = &planned_inputs().with("p", &[5_i64]);
    let plans = names.map(|it| {
        kept(&format!("../{folder}/PartyPlan-{it}"), || placed.party(it).unwrap().clone())
    });
    let learnt = std::thread::scope(|scope| {
        let play =
            |(plan, meeting)| scope.spawn(move || Device::Cpu.party(plan, meeting)?.run(inputs));
        let threads =
            Vec::from_iter(plans.iter().zip(Meeting::on_loopback(&names).unwrap()).map(play));
        Vec::from_iter(threads.into_iter().map(|it| it.join().unwrap().unwrap()))
    });
    assert!(learnt[..2].iter().all(|it| it.get::<i64>("y").unwrap() == [101, 61, 35, 43]));
}
