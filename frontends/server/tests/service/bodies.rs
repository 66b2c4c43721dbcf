//! The protocol with files as bodies: good ones, bad ones and slow ones.

use crate::support::*;
use pozzolan::prelude::*;
use std::io::{Read, Write};
use std::net::Shutdown;
use std::time::Duration;
use tempfile::tempdir;

fn golden(name: &str) -> Vec<u8> {
    std::fs::read(format!("{ROOT}/tests/golden/v1-command/{name}")).unwrap()
}

fn flipped(file: &[u8], at: usize) -> Vec<u8> {
    let mut file = file.to_vec();
    file[at] ^= 4;
    file
}

/// Changes a byte of a file with one envelope, and mends its last checksum.
fn forged(file: &[u8], at: usize) -> Vec<u8> {
    let mut file = flipped(file, at);
    let end = file.len() - 4;
    let checksum = crc32fast::hash(&[&file[..12], &file[16..68], &file[72..end]].concat());
    file[end..].copy_from_slice(&checksum.to_le_bytes());
    file
}

#[test]
fn a_query_of_several_batches_gets_its_reply_in_one_request() {
    let store = tempdir().unwrap();
    let server = settings(&QUICK, &store).start().unwrap();
    assert_eq!(get(&server, "/v1/models/m/plan").body, bytes(QUICK.client()));
    assert_eq!(get(&server, KEY).problem(), "404 no-such-key");
    let owner = Owner::known_to(&server, &QUICK, "");
    let query = owner.query(&rows(10));
    assert_right(&owner.decrypt(&post(&server, "", &query)), &rows(10));

    let summary = get(&server, "/v1/models/m").json();
    assert_eq!(summary["query_bytes_per_batch"], owner.query(&rows(4)).len());
    assert_eq!(metric(&server, "pozzolan_rows_total{model=\"m\"}"), 10.0);
    assert_eq!(metric(&server, "pozzolan_key_loads_total"), 1.0);
}

#[test]
fn the_files_of_the_first_release_are_served() {
    let store = tempdir().unwrap();
    let plan = ModelServerPlan::read_from(&golden("server.plan")[..]).unwrap();
    let server = settings(&plan, &store).start().unwrap();
    assert_eq!(send(&server, &format!("PUT {KEY}"), "", &golden("evaluation.key")).status, 201);
    let key = ProgramClientKey::read_from(&golden("secret.key")[..]).unwrap();
    let [old, new] = [golden("reply"), post(&server, "", &golden("query")).body].map(|reply| {
        let batches = inference::BatchReader::new(&reply[..], Loader::default());
        let rows =
            batches.flat_map(|batch| plan.client().decrypt_private(&key, &batch.unwrap()).unwrap());
        let cells = Vec::from_iter(rows.flatten());
        Vec::from_iter(cells.iter().map(|cell| cell.to_string().parse::<f64>().unwrap()))
    });
    assert!(!old.is_empty() && old.len() == new.len());
    old.iter()
        .zip(new)
        .for_each(|(old, new)| assert!((old - new).abs() <= 2.0 * plan.client().error()));
}

#[test]
fn every_operation_of_the_description_has_a_route_and_anything_else_is_a_problem() {
    let store = tempdir().unwrap();
    let server = settings(&QUICK, &store).start().unwrap();
    let description = get(&server, "/v1/openapi.json").json();
    for (pattern, operations) in description["paths"].as_object().unwrap() {
        let name = "0".repeat(32);
        let path = pattern.replace("{model}", "m").replace("{key}", &name).replace("{job}", &name);
        for method in ["get", "put", "post", "delete"] {
            let answer = send(&server, &format!("{} {path}", method.to_uppercase()), "", &[]);
            if operations.get(method).is_none() {
                assert_eq!(answer.problem(), "405 wrong-method");
                assert!(answer.head.contains("allow: "));
            } else if answer.status != 200 {
                assert!(
                    !["404 not-found", "405 wrong-method"].contains(&&*answer.problem()),
                    "{method} {path}"
                );
            }
        }
    }
    for (path, problem) in [
        ("/v2/models", "404 not-found"),
        ("/v1/models/other/plan", "404 no-such-model"),
        ("/v1/models/%ff", "400 bad-request"),
        ("/v1/models/m/keys/..%2f..%2frows", "400 bad-request"),
        ("/v1/jobs/..%2fkeys", "404 no-such-job"),
    ] {
        assert_eq!(get(&server, path).problem(), problem);
    }
}

#[test]
fn each_bad_query_is_refused_and_the_next_one_is_answered() {
    let store = tempdir().unwrap();
    let server = settings(&QUICK, &store).max_batches(3).start().unwrap();
    let owner = Owner::known_to(&server, &QUICK, "");
    let good = owner.query(&rows(4));
    let long = owner.query(&rows(12));
    let [first, second, third] = [0, 1, 2].map(|batch| &long[batch * good.len()..][..good.len()]);
    let cases = [
        ("empty", Vec::new(), "400 damaged-body"),
        ("text", b"a,b\n1,2\n".repeat(20), "400 damaged-body"),
        ("cut in the header", good[..40].to_vec(), "400 damaged-body"),
        ("cut in the payload", good[..good.len() / 2].to_vec(), "400 damaged-body"),
        ("cut between batches", [first, second].concat(), "400 damaged-body"),
        ("a flipped header", flipped(&good, 55), "400 damaged-body"),
        ("a flipped last batch", flipped(&long, long.len() - 100), "400 damaged-body"),
        ("more after it", [&good[..], b"\n"].concat(), "400 damaged-body"),
        ("twice", good.repeat(2), "400 damaged-body"),
        ("reordered", [second, first, third].concat(), "422 wrong-file"),
        ("too many rows", forged(&good, 72 + 17), "422 wrong-file"),
        ("a forged shape", forged(&good, 72 + 64), "422 wrong-file"),
        ("too long", owner.query(&rows(13)), "413 too-large"),
        ("far too long", vec![0; 20 << 20], "413 too-large"),
        ("another key's", Owner::new(&QUICK).query(&rows(1)), "422 wrong-file"),
        ("another plan's", golden("query")[..1000].to_vec(), "409 wrong-plan"),
        ("a plan", bytes(QUICK.client()), "422 wrong-file"),
    ];
    for (name, body, problem) in cases {
        assert_eq!(post(&server, "", &body).problem(), problem, "{name}");
        assert_right(&owner.decrypt(&post(&server, "", &good)), &rows(4));
    }
    let reply = post(&server, "", &owner.query(&rows(1))).body;
    assert!((400..500).contains(&post(&server, "", &reply).status));
    assert_eq!(
        post(&server, "Transfer-Encoding: chunked", b"1\r\na\r\n0\r\n\r\n").problem(),
        "411 length-required"
    );

    let mut stream = begin(&server, &format!("POST {KEY}/jobs"), "", good.len());
    stream.write_all(&good[..1000]).and_then(|()| stream.shutdown(Shutdown::Write)).unwrap();
    assert_eq!(Answer::read(stream).problem(), "400 damaged-body");
    assert_eq!(metric(&server, "pozzolan_queue_jobs"), 0.0);
}

#[test]
fn each_bad_key_is_refused_and_not_kept() {
    let store = tempdir().unwrap();
    let server = settings(&QUICK, &store).start().unwrap();
    let owner = Owner::new(&QUICK);
    let good = owner.evaluation_key();
    for (body, problem) in [
        (good[..good.len() - 1].to_vec(), "400 damaged-body"),
        (flipped(&good, good.len() / 2), "400 damaged-body"),
        ([&good[..], b"\n"].concat(), "413 too-large"),
        (forged(&good, 72 + 8), "422 wrong-file"),
        (golden("evaluation.key")[..1000].to_vec(), "409 wrong-plan"),
        (owner.query(&rows(1))[..1000].to_vec(), "422 wrong-file"),
    ] {
        assert_eq!(send(&server, &format!("PUT {KEY}"), "", &body).problem(), problem);
        assert_eq!(get(&server, KEY).problem(), "404 no-such-key");
    }
    assert!(files(&store).iter().all(|file| file.metadata().unwrap().len() == 0));
    assert_eq!(send(&server, &format!("PUT {KEY}"), "", &good).status, 201);
}

#[test]
fn a_length_past_the_plan_is_refused_before_the_body_is_sent() {
    let store = tempdir().unwrap();
    let server = settings(&QUICK, &store).start().unwrap();
    Owner::known_to(&server, &QUICK, "");
    for line in [format!("PUT {OTHER_KEY}"), format!("POST {KEY}/jobs")] {
        for headers in ["", "Expect: 100-continue"] {
            assert_eq!(
                Answer::read(begin(&server, &line, headers, 1 << 50)).problem(),
                "413 too-large"
            );
        }
    }
}

#[test]
fn a_secret_key_is_named_and_never_stored() {
    let store = tempdir().unwrap();
    let server = settings(&QUICK, &store).start().unwrap();
    let owner = Owner::known_to(&server, &QUICK, "");
    let stored = files(&store);
    let secret = golden("secret.key");
    assert_eq!(send(&server, &format!("PUT {OTHER_KEY}"), "", &secret).problem(), "422 secret-key");
    assert_eq!(
        send(&server, &format!("PUT {OTHER_KEY}"), "", &secret[..999]).problem(),
        "422 secret-key"
    );
    assert_eq!(post(&server, "", &secret).problem(), "422 secret-key");
    assert_eq!(
        post(&server, "", &[owner.query(&rows(1)), secret].concat()).problem(),
        "422 secret-key"
    );
    assert_eq!(files(&store), stored);
}

#[test]
fn silent_and_slow_connections_are_closed() {
    let store = tempdir().unwrap();
    let server = settings(&QUICK, &store).timeout(Duration::from_secs(1)).start().unwrap();
    let key = Owner::new(&QUICK).evaluation_key();
    let starts: [&[u8]; 3] =
        [b"", b"GET /healthz HTTP/1.1\r\nHo", b"GET /healthz HTTP/1.1\r\n\r\n"];
    let streams = starts.map(|start| {
        let mut stream = connect(server.address());
        stream.write_all(start).map(|()| stream).unwrap()
    });
    let stalled = begin(&server, &format!("PUT {KEY}"), "", key.len());

    // No pause of this one is as long as the timeout.
    let trickling = begin(&server, &format!("PUT {OTHER_KEY}"), "", key.len());
    let mut writer = trickling.try_clone().unwrap();
    std::thread::spawn(move || {
        key.chunks(1).try_for_each(|byte| {
            std::thread::sleep(Duration::from_millis(100));
            writer.write_all(byte)
        })
    });
    assert_eq!(Answer::read(trickling).problem(), "408 too-slow");
    assert_eq!(Answer::read(stalled).problem(), "408 too-slow");
    for mut stream in streams {
        stream.read_to_end(&mut Vec::new()).expect("the server closes it");
    }
    assert_eq!(metric(&server, "pozzolan_queue_jobs"), 0.0);
}

#[test]
fn silent_connections_give_way_when_all_places_are_taken() {
    let store = tempdir().unwrap();
    let refusal = settings(&QUICK, &store).memory(1).start();
    let Err(pozzolan_server::ServeError::Memory { needed, .. }) = refusal else {
        panic!("{refusal:?}")
    };
    // Other tests change what this process holds, so the least memory is searched for.
    let start = |more: u64| {
        settings(&QUICK, &store)
            .memory(needed + (more << 24))
            .timeout(Duration::from_secs(3600))
            .start()
    };
    let server = (0..1000).find_map(|more| start(more).ok()).unwrap();
    let _silent = Vec::from_iter((0..300).map(|_| connect(server.address())));
    assert_eq!(get(&server, "/healthz").status, 200);
}
