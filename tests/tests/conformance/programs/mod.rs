//! What programs do on the host: tensors, the planner, the executor's controls, and the debugger.

mod compiled_models;
mod debugging;
mod forests;
mod instructions;
mod models;
mod pitfalls;
mod planning;
mod privacy;
mod running;
mod tensors;

use pozzolan::prelude::*;
use pozzolan_tests::programs::*;
use pozzolan_tests::support::assert_refused;

fn engine() -> DefaultEngine {
    DefaultEngine::new().unwrap()
}

fn program<T: Number>(output: &Tensor<T>) -> Program {
    Program::new().output("y", output)
}

fn parties(plan: &Plan) -> (ProgramClientKey, Executor) {
    let client = ProgramClientKey::generate(plan).unwrap();
    let executor = Device::Cpu.executor(plan, &client.evaluation_key().unwrap()).unwrap();
    (client, executor)
}

/// The output `y`, under encryption.
fn run<T: Number>(plan: &Plan, values: &Values) -> Vec<T> {
    let (client, executor) = parties(plan);
    let outputs = executor.run(&client.encrypt(values).unwrap()).unwrap();
    client.decrypt_private(&outputs).unwrap().get("y").unwrap()
}

#[test]
#[ignore = "takes about ten minutes"]
fn two_hundred_random_programs_are_right_or_refused_with_secure_parameters() {
    let counts = random_programs(engine, &Planner::new(), 1000..1240, 100);
    println!("{counts:?}");
    assert!(240 - counts.get("refused").unwrap_or(&0) >= 200 && counts.len() >= 4);
}

#[test]
#[ignore = "takes about ten minutes"]
fn ten_thousand_random_programs_are_right_or_refused_on_small_rings() {
    let counts = random_programs(engine, &small(64), 2000..12_000, 70);
    println!("{counts:?}");
    assert!(counts.get("refused").is_none_or(|&refused| refused < 1000));
}
