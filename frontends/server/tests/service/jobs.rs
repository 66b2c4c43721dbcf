//! Jobs that outlive their requests, the queue, and draining.

use crate::support::*;
use pozzolan_server::RunningServer;
use std::io::Write;
use std::time::Duration;
use tempfile::tempdir;

const AT_ONCE: &str = "Prefer: wait=0";
const BATCHES: &str = "pozzolan_batch_seconds_count{model=\"m\"}";

/// Waits until no job is left, and checks that the long one did not reach its end.
#[track_caller]
fn assert_stops(server: &RunningServer) {
    eventually(|| {
        metric(server, "pozzolan_queue_jobs") + metric(server, "pozzolan_running_batches") == 0.0
    });
    assert!(metric(server, BATCHES) < 64.0);
    assert_eq!(metric(server, "pozzolan_rows_total{model=\"m\"}"), 0.0);
}

#[test]
fn another_replica_reports_a_jobs_progress_and_gives_its_reply() {
    let store = tempdir().unwrap();
    let [first, second] = [(); 2].map(|()| settings(&SLOW, &store).start().unwrap());
    let owner = Owner::known_to(&second, &SLOW, "");
    let job = post(&first, AT_ONCE, &owner.long_query(12)).job();
    let mut shares = Vec::new();
    eventually(|| {
        let answer = send(&second, &format!("GET {job}"), AT_ONCE, &[]);
        shares.extend((answer.status == 202).then(|| answer.json()["progress"].as_f64().unwrap()));
        answer.status != 202
    });
    assert!(
        shares.is_sorted() && shares.iter().any(|share| (0.01..1.0).contains(share)),
        "{shares:?}"
    );
    drop(first);
    let results = owner.decrypt(&get(&second, &job));
    assert!(
        results.len() == 12
            && (results[11][0].to_string().parse::<f64>().unwrap() - 0.5).abs() <= 0.01
    );
    assert_eq!(send(&second, &format!("DELETE {job}"), "", &[]).status, 204);
    assert_eq!(get(&second, &job).problem(), "404 no-such-job");
}

#[test]
fn a_job_stops_when_it_is_deleted_abandoned_or_cut_off() {
    let store = tempdir().unwrap();
    let start = |seconds| {
        settings(&SLOW, &store)
            .threads(1)
            .abandon_after(Duration::from_millis(seconds))
            .start()
            .unwrap()
    };
    let other = start(60_000);
    let query = Owner::known_to(&other, &SLOW, "").long_query(64);

    let server = start(60_000);
    let job = post(&server, AT_ONCE, &query).job();
    assert_eq!(send(&other, &format!("DELETE {job}"), "", &[]).status, 204);
    assert_stops(&server);

    let server = start(300);
    let job = post(&server, AT_ONCE, &query).job();
    assert_stops(&server);
    eventually(|| get(&other, &job).status != 202);
    assert!(
        get(&other, &job).problem() == "410 job-lost"
            && get(&other, &job).text().contains("nobody asked")
    );

    let server = start(60_000);
    let mut stream = begin(&server, &format!("POST {KEY}/jobs"), "Prefer: wait=60", query.len());
    stream.write_all(&query).unwrap();
    eventually(|| metric(&server, "pozzolan_running_batches") == 1.0);
    drop(stream);
    assert_stops(&server);

    let job = post(&server, AT_ONCE, &query).job();
    drop(server);
    assert_eq!(get(&other, &job).problem(), "410 job-lost");
}

#[test]
fn a_short_query_overtakes_another_clients_long_one() {
    let store = tempdir().unwrap();
    let server = settings(&SLOW, &store).threads(1).start().unwrap();
    let owner = Owner::known_to(&server, &SLOW, "");
    assert_eq!(send(&server, &format!("PUT {OTHER_KEY}"), "", &owner.evaluation_key()).status, 201);
    let short = owner.long_query(1);
    let job = post(&server, AT_ONCE, &owner.long_query(64)).job();
    assert_eq!(
        send(&server, &format!("POST {OTHER_KEY}/jobs"), "Prefer: wait=60", &short).status,
        200
    );
    assert_eq!(send(&server, &format!("GET {job}"), AT_ONCE, &[]).status, 202);
}

#[test]
fn a_full_queue_sheds_load_before_reading_it_and_then_recovers() {
    let store = tempdir().unwrap();
    let server =
        settings(&QUICK, &store).queue(Duration::from_nanos(1)).timeout(Duration::from_secs(120));
    let server = server.start().unwrap();
    let owner = Owner::new(&QUICK);
    let query = owner.query(&rows(4));
    let path = |client: usize| format!("/v1/models/m/keys/{client:032}");
    for client in 0..6 {
        assert_eq!(
            send(&server, &format!("PUT {}", path(client)), "", &owner.evaluation_key()).status,
            201
        );
    }
    // A request that is told to go on has its place, and keeps it while its body is held back.
    let mut held = Vec::new();
    let mut outcomes = Vec::new();
    for client in [0, 0, 0, 0, 0, 1, 1, 1, 2, 3, 4] {
        let mut stream = begin(
            &server,
            &format!("POST {}/jobs", path(client)),
            "Expect: 100-continue",
            query.len(),
        );
        let head = read_head(&mut stream);
        outcomes.push(head[9..12].to_owned());
        if head.contains(" 100 ") {
            held.push(stream);
        } else {
            assert!(head.contains("retry-after: 1\r"), "{head}");
        }
    }
    assert_eq!(outcomes.join(" "), "100 100 100 100 429 100 100 429 100 100 503");
    assert_eq!(get(&server, "/healthz").status, 200);
    for mut stream in held {
        stream.write_all(&query).unwrap();
        assert_right(&owner.decrypt(&Answer::read(stream)), &rows(4));
    }
    assert_eq!(send(&server, &format!("POST {}/jobs", path(5)), "", &query).status, 200);
}

#[test]
fn a_drain_refuses_new_work_and_finishes_what_it_admitted() {
    let store = tempdir().unwrap();
    let server = settings(&QUICK, &store).start().unwrap();
    let owner = Owner::known_to(&server, &QUICK, "");
    let query = owner.query(&rows(40));
    let headers = format!("Expect: 100-continue\n{AT_ONCE}");
    let mut admitted = begin(&server, &format!("POST {KEY}/jobs"), &headers, query.len());
    assert!(read_head(&mut admitted).contains(" 100 "));

    server.drain();
    assert_eq!(get(&server, "/healthz").problem(), "503 draining");
    assert_eq!(post(&server, "", &query).problem(), "503 draining");
    admitted.write_all(&query).unwrap();
    let job = Answer::read(admitted).job();
    assert_right(&owner.decrypt(&get(&server, &job)), &rows(40));
    eventually(|| server.has_ended());
}
