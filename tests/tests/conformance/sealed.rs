//! Programs that a user of the facade must not be able to compile.

use std::fs;
use std::path::Path;
use std::process::Command;

/// Each program, and what the compiler must say. The first shows that the rest can compile at all.
const PROGRAMS: &[(&str, &str)] = &[
    (
        "fn call<E: PlaintextCreationEngine<u64, Plaintext64>>(e: &mut E) { e.create_plaintext_from(&1); }",
        "",
    ),
    (
        "impl AbstractEngine for Mine {
            type EngineError = std::fmt::Error;
            fn fork(&mut self) -> Result<Self, std::fmt::Error> { Ok(Mine) }
        }",
        "error[E0277]: `Mine` is not an engine of a pozzolan backend",
    ),
    (
        "impl PlaintextCreationEngine<u64, Plaintext64> for Mine {}",
        "error[E0277]: `Mine` does not offer this operation",
    ),
    (
        "impl PlaintextCreationEngine<Mine, Plaintext64> for DefaultEngine {}",
        "DefaultEngine` does not offer this operation",
    ),
    (
        "impl AbstractEntity for Mine { type Kind = PlaintextKind; }",
        "error[E0277]: `Mine` is not an entity of a pozzolan backend",
    ),
    ("impl PlaintextEntity for Mine {}", "AbstractEntity` is not satisfied"),
    ("impl EngineSeal for Mine {}", "cannot find trait `EngineSeal`"),
    ("impl PlaintextCreationImpl<Mine, Plaintext64> for DefaultEngine {}", "cannot find trait"),
    (
        "fn skip_checks<E: PlaintextVectorCreationEngine<u64, PlaintextVector64>>(e: &mut E) {
            e.execute(Default::default(), &[]);
        }",
        "Checked: Default` is not satisfied",
    ),
];

#[test]
fn users_cannot_implement_or_bypass_the_specification() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    let user = Path::new(env!("CARGO_TARGET_TMPDIR")).join("user");
    fs::create_dir_all(user.join("src")).unwrap();
    fs::copy(root.join("Cargo.lock"), user.join("Cargo.lock")).unwrap();
    let manifest = format!(
        "[package]\nname = 'user'\nedition = '2024'\n[workspace]\n\
         [dependencies]\npozzolan = {{ path = {root:?} }}\n"
    );
    fs::write(user.join("Cargo.toml"), manifest).unwrap();
    for (program, complaint) in PROGRAMS {
        let source = format!("use pozzolan::prelude::*;\n#[derive(Debug)] struct Mine;\n{program}");
        fs::write(user.join("src/lib.rs"), source).unwrap();
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args(["check", "--offline", "--message-format=short", "--target-dir=target"]);
        let output = cargo.current_dir(&user).output().unwrap();
        let messages = String::from_utf8_lossy(&output.stderr);
        assert_eq!(output.status.success(), complaint.is_empty(), "{program}\n{messages}");
        assert!(messages.contains(complaint), "{program}\n{messages}");
    }
}
