//! The batches of a query or a reply belong together, in their order.

use crate::desk::{Desk, ROOT, assert_near};
use inference::PackedRows;
use pozzolan::prelude::{EncryptedRows, FileError, Load, Save};
use std::path::Path;

/// The three envelopes of a file, which have equal lengths.
fn thirds(desk: &Desk, name: &str) -> [Vec<u8>; 3] {
    let bytes = desk.read(name);
    let length = bytes.len() / 3;
    [0, 1, 2].map(|index| bytes[index * length..][..length].to_vec())
}

/// With two queries of three batches, `q` and `q2`, their replies `r` and `r2`, and `again`, a second reply to `q`.
fn two_queries() -> Desk {
    let desk = Desk::with_keys("--rows 2");
    desk.write_rows("six.csv", &desk.rows(6));
    desk.query("six.csv");
    desk.ok("encrypt p/client.plan six.csv --secret-key sk --output q2");
    desk.ok("evaluate p/server.plan q2 --evaluation-key ek --output r2");
    desk.ok("evaluate p/server.plan q --evaluation-key ek --output again");
    desk
}

#[test]
fn mixed_repeated_reordered_and_missing_batches_are_refused_before_any_work() {
    let desk = two_queries();
    let evaluate = "evaluate p/server.plan bad --evaluation-key ek --output new --store s";
    let decrypt = "decrypt p/client.plan bad --secret-key sk";
    for (line, own, other) in
        [(evaluate, "q", "q2"), (decrypt, "r", "r2"), ("inspect bad", "r", "r2")]
    {
        let [a, b, c] = &thirds(&desk, own);
        let [_, foreign, foreign_last] = &thirds(&desk, other);
        for (batches, cause) in [
            (vec![a, foreign, c], "batch 2 belongs to another query"),
            (vec![a, b, foreign_last], "batch 3 belongs to another query"),
            (vec![a, b, b, c], "batch 2 is where batch 3 belongs"),
            (vec![b, a, c], "batch 2 is where batch 1 belongs"),
            (vec![a, c], "batch 3 is where batch 2 belongs"),
            (vec![a, b], "truncated"),
            (vec![a, b, c, c], "extra bytes"),
        ] {
            desk.write("bad", Vec::from_iter(batches.into_iter().flatten().copied()));
            desk.refuses(line, &["bad: ", cause]);
        }
    }
    let [a, b, _] = thirds(&desk, "r");
    let [.., c] = thirds(&desk, "again");
    desk.write("bad", [a, b, c].concat());
    desk.refuses(decrypt, &["batch 3 belongs to another reply"]);

    let query = |file: &str| {
        let lines = desk.ok(&format!("inspect {file}")).0;
        lines.lines().find(|line| line[..21].contains("query")).unwrap()[21..].to_owned()
    };
    assert!(query("q") == query("r") && query("q2") == query("r2") && query("q") != query("q2"));
}

#[test]
#[cfg(unix)]
fn a_reply_that_is_refused_midway_prints_no_row() {
    use std::io::Write;
    use std::process::Stdio;
    let desk = Desk::with_keys("--rows 2");
    desk.write_rows("six.csv", &desk.rows(6));
    let results = desk.query("six.csv");
    let reply = desk.read("r");
    // A pipe cannot be checked ahead, so two batches are decrypted before the third is found short.
    for (bytes, expected) in [(&reply[..], &*results), (&reply[..reply.len() - 1], "")] {
        let mut command = desk.command("decrypt p/client.plan /dev/stdin --secret-key sk");
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = command.spawn().unwrap();
        child.stdin.take().unwrap().write_all(bytes).unwrap();
        let output = child.wait_with_output().unwrap();
        assert_eq!(output.status.success(), !expected.is_empty());
        assert_eq!(
            String::from_utf8(output.stdout).unwrap().lines().count(),
            expected.lines().count()
        );
    }
}

#[test]
fn the_library_keeps_each_batch_in_its_place() {
    let desk = two_queries();
    let copy = desk.path().join("copy");
    let load = |name: &str| {
        Vec::from_iter(EncryptedRows::load_all(desk.path().join(name)).map(Result::unwrap))
    };
    let save = |batches: &[&EncryptedRows]| {
        EncryptedRows::save_all::<FileError>(&copy, batches.iter().map(|&it| Ok(it.clone())))
    };
    // Each batch travels by itself, as it does between ranks.
    let sent = Vec::from_iter(load("r").iter().map(|batch| {
        let mut bytes = Vec::new();
        batch.write_to(&mut bytes).unwrap();
        EncryptedRows::read_from(&bytes[..]).unwrap()
    }));
    let [a, b, c] = &sent[..] else { panic!("there are three batches") };
    save(&[a, b, c]).unwrap();
    for (batches, cause) in [
        (&[a, &load("r2")[1], c][..], "another query"),
        (&[a, &load("again")[1], c], "another reply"),
        (&[a, c], "missing"),
        (&[a, b], "missing"),
        (&[a, b, c, c], "it is the last"),
    ] {
        let message = save(batches).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
    assert!(desk.read("copy") == desk.read("r"));

    desk.write("first", &thirds(&desk, "r")[0]);
    let message = EncryptedRows::load(desk.path().join("first")).unwrap_err().to_string();
    assert!(message.contains("one of several"), "{message}");
}

/// `v1-command` has a query and a reply whose two batches are only numbered. `v1-named` has another query of
/// the same rows under the same key, and its reply, whose batches have names.
#[test]
fn stored_batches_with_and_without_names_save_unchanged_and_do_not_mix() {
    let desk = Desk::new();
    let golden = Path::new(ROOT).join("tests/golden");
    for folder in ["v1-command", "v1-named"] {
        for file in std::fs::read_dir(golden.join(folder)).unwrap().map(Result::unwrap) {
            desk.write(file.file_name().to_str().unwrap(), std::fs::read(file.path()).unwrap());
        }
    }
    for name in ["query", "reply", "named-query", "named-reply"] {
        let batches = EncryptedRows::load_all(desk.path().join(name));
        EncryptedRows::save_all(desk.path().join("copy"), batches).unwrap();
        assert!(desk.read("copy") == desk.read(name), "{name}");
    }
    let expected = String::from_utf8(desk.read("expected.csv")).unwrap();
    let decrypt = |name| format!("decrypt client.plan {name} --secret-key secret.key");
    assert_near(&desk.ok(&decrypt("named-reply")).0, &expected, 1e-4);

    let evaluate = "evaluate server.plan --evaluation-key evaluation.key --output";
    desk.ok(&format!("{evaluate} fresh named-query"));
    assert_near(&desk.ok(&decrypt("fresh")).0, &expected, 1e-4);
    desk.ok(&format!("{evaluate} one query"));
    desk.ok(&format!("{evaluate} other query"));
    for [first, second] in [["reply", "named-reply"], ["named-reply", "fresh"], ["one", "other"]] {
        let [first, second] = [first, second].map(|name| desk.read(name));
        desk.write("mixed", [&first[..first.len() / 2], &second[second.len() / 2..]].concat());
        desk.refuses(&decrypt("mixed"), &["batch 2 belongs to another"]);
    }
}

#[test]
fn packed_batches_pass_through_unchanged_and_open_as_the_others_do() {
    let desk = two_queries();
    for name in ["q", "r"] {
        let path = desk.path().join(name);
        let opened = PackedRows::load_all(&path).map(|batch| batch?.unpack());
        let opened = opened.collect::<Result<Vec<_>, _>>().unwrap();
        assert_eq!(opened, Vec::from_iter(EncryptedRows::load_all(&path).map(Result::unwrap)));

        PackedRows::save_all(&desk.path().join("copy"), opened.iter().map(PackedRows::pack))
            .unwrap();
        assert!(desk.read("copy") == desk.read(name));
        let shuffled = [1, 0, 2].map(|index| PackedRows::pack(&opened[index]));
        let error = PackedRows::save_all(&desk.path().join("copy"), shuffled).unwrap_err();
        assert!(error.to_string().contains("batch 2 is where batch 1 belongs"), "{error}");
    }
}
