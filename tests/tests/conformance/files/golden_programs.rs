//! The golden plans, with their keys and values.

use super::golden::{is_wanted, kept};
use super::*;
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

pub(super) fn plans_keep_their_meaning() {
    assert!(
        kept("CostModel", || CostModel::default().without(Operator::Lookup))
            .supports::<i64>(Scheme::Tfhe, Operator::Max)
    );
    assert!(!golden::<CostModel>("CostModel").supports::<i64>(Scheme::Tfhe, Operator::Lookup));
    for name in PLANNED {
        let (plan, values) = (kept(&format!("Plan-{name}"), || plan(name)), planned_inputs());
        let path = golden_folder().join(format!("ProgramClientKey-{name}.pzl"));
        if is_wanted(&path) {
            ProgramClientKey::generate(&plan).unwrap().save_secret(&path).unwrap();
        }
        let client: ProgramClientKey = golden(&format!("ProgramClientKey-{name}"));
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
                    let (found, expected) = (
                        found.get::<f64>("y").unwrap(),
                        [0.5, -0.125].map(|it| (it * 0.5f64.sqrt()).exp()),
                    );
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
