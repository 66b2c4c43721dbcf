//! Joins the Rust blocks of the backend tutorial into one file, which the tests compile and run.

const TUTORIAL: &str = "../docs/writing-a-backend.md";

fn main() -> std::io::Result<()> {
    println!("cargo::rerun-if-changed={TUTORIAL}");
    // `cargo package` builds the library alone, away from the docs. The tests then do not compile.
    if !std::fs::exists(TUTORIAL)? {
        return Ok(());
    }
    let text = std::fs::read_to_string(TUTORIAL)?;
    let code: String = text.split("```").filter_map(|block| block.strip_prefix("rust")).collect();
    assert!(code.contains("#[test]"), "the tutorial has lost its tests");
    std::fs::write(
        format!("{}/tutorial.rs", std::env::var("OUT_DIR").expect("cargo sets it")),
        code,
    )
}
