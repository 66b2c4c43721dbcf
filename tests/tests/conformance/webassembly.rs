//! A client in WebAssembly makes keys, encrypts, and decrypts the native server's reply. `tests/wasm/run.sh` runs these.

use pozzolan::prelude::*;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

/// Returns what the client reads from the reply to its values, which are `integers` or `reals`.
fn ask(y: &Tensor<impl Number>, schemes: &[Scheme], kind: &str, x: &[f64]) -> Vec<f64> {
    let planner = if let [only] = schemes { Planner::new().scheme(*only) } else { Planner::new() };
    let plan = planner.plan(&Program::new().output("y", y)).unwrap();
    assert_eq!(Vec::from_iter(plan.explain().parts.iter().map(|part| part.scheme)), schemes);
    let folder = tempfile::tempdir().unwrap();
    let file = |name| folder.path().join(name);
    plan.client().save(file("plan")).unwrap();

    let mut client = Command::new("node")
        .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/wasm/owner.cjs"))
        .args([&std::env::var("POZZOLAN_WASM_CLIENT").unwrap(), kind])
        .args(x.iter().map(f64::to_string))
        .current_dir(&folder)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(client.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert_eq!(lines.next().as_deref(), Some("asked"));

    let server = Device::Cpu.executor(&plan, &ProgramEvaluationKey::load(file("key")).unwrap());
    let reply = server.unwrap().run(&EncryptedValues::load(file("query")).unwrap());
    reply.unwrap().save(file("reply")).unwrap();
    drop(client.stdin.take());
    let found = lines.map(|line| line.parse().unwrap()).collect();
    assert!(client.wait().unwrap().success());
    found
}

#[test]
#[ignore = "it needs the client from tests/wasm/run.sh"]
fn integers_come_back_exact_on_each_scheme() {
    let x = Tensor::encrypted("x", &[3], -5..=5_i64);
    for scheme in [Scheme::Bgv, Scheme::Bfv, Scheme::Tfhe] {
        let found = ask(&(&x * &x + x.sum(0)), &[scheme], "integers", &[-5.0, 2.0, 4.0]);
        assert_eq!(found, [26.0, 5.0, 17.0]);
    }
}

#[test]
#[ignore = "it needs the client from tests/wasm/run.sh"]
fn reals_come_back_within_their_error() {
    let x = Tensor::encrypted("x", &[2], -1.0..=1.0);
    let found = ask(&(&x * &x + x.sum(0)), &[Scheme::Ckks], "reals", &[0.5, -0.25]);
    assert!((found[0] - 0.5).abs() < 1e-4 && (found[1] - 0.3125).abs() < 1e-4, "{found:?}");
}

#[test]
#[ignore = "it needs the client from tests/wasm/run.sh"]
fn a_filter_on_planes_ends_in_a_tail_on_tfhe() {
    let x = Tensor::encrypted("x", &[1000], 0..=3_i64);
    let votes = Vec::from_iter((0..1000).map(|voter| f64::from([2, 0, 2, 1, 3][voter % 5])));
    let winner = x.histogram(0..=3).argmax(0);
    assert_eq!(ask(&winner, &[Scheme::Bgv, Scheme::Tfhe], "integers", &votes), [2.0]);
}
