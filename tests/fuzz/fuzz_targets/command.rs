//! Gives the command arbitrary bytes as the roster of a reply to decrypt, and as a value for a circuit.

#![no_main]

use pozzolan_fuzz::{scratch_file, scratch_folder, seeds};
use std::ffi::OsString;
use std::fs;
use std::path::PathBuf;
use std::sync::LazyLock;

const ROSTER_FORMAT: &str = "pozzolan rows 1 ";
/// A circuit with inputs of 9 bits and of 1 bit.
const CIRCUIT: &str = "1 11\n2 9 1\n1 1\n\n2 1 0 9 10 XOR\n";

/// Runs the command with the words of `line` and then `more`, and returns whether it succeeded.
fn run(line: &str, more: &[&str]) -> bool {
    let words = ["pozzolan"].into_iter().chain(line.split(' ')).chain(more.iter().copied());
    cli::run(words.map(OsString::from)) == 0
}

/// The file of a roster whose query has been answered.
static ROSTER: LazyLock<PathBuf> = LazyLock::new(|| {
    scratch_file("model.onnx", &seeds::read("frontends/cli/tests/command/integer_product.onnx"));
    scratch_file("ranges.csv", b"0,0\n9,9\n");
    scratch_file("table.csv", b"id,x,y\nann,1,2\n=bob,none,4\n\"c,y\",5,6\n");
    scratch_file("circuit.txt", CIRCUIT.as_bytes());
    std::env::set_current_dir(scratch_folder()).unwrap();
    for line in [
        "compile model.onnx --ranges ranges.csv --rows 2 --replies 1000000 --output plan",
        "keygen plan/client.plan --secret-key secret --evaluation-key public",
        "encrypt plan/client.plan table.csv --secret-key secret --keep id --keep-going --output query",
        "evaluate plan/server.plan query --evaluation-key public --output reply",
    ] {
        assert!(run(line, &[]), "{line}");
    }
    let mut files = fs::read_dir(".").unwrap().map(|entry| entry.unwrap().path());
    files.find(|path| path.extension().is_some_and(|ending| ending == "rows")).unwrap()
});

/// Decrypts the reply with a roster that has the checksum that a forger would give it.
fn decrypt(roster: &[u8]) -> bool {
    let query = ROSTER.file_stem().unwrap().to_str().unwrap();
    let query = u128::from_str_radix(query, 16).unwrap().to_be_bytes();
    let checksum = blake3::Hasher::new().update(&query).update(roster).finalize();
    let first_line = format!("{ROSTER_FORMAT}{checksum}\n");
    fs::write(&*ROSTER, [first_line.as_bytes(), roster].concat()).unwrap();
    run("decrypt plan/client.plan reply --secret-key secret", &[])
}

fn plant() {
    let file = fs::read_to_string(&*ROSTER).unwrap();
    let (_, roster) = file.split_once('\n').unwrap();
    assert!(decrypt(roster.as_bytes()), "the checksum is not the command's");
    seeds::plant("command", [roster, "0x1ff", " 00A "]);
}

libfuzzer_sys::fuzz_target!(init: plant(), |bytes: &[u8]| {
    decrypt(bytes);
    if let Ok(value) = str::from_utf8(bytes) {
        // The second value is refused once the first has been read, which saves making keys.
        assert!(!run("circuit circuit.txt --", &[value, "none"]));
    }
});
