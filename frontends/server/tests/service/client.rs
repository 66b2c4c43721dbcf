//! The library's client, against a server and against one that misbehaves.

use crate::support::*;
use pozzolan::prelude::*;
use pozzolan_server::{AskError, AskOptions, Client, Event, ProblemKind};
use std::io::{Read, Write};
use std::net::{SocketAddr, TcpListener};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant, SystemTime};
use tempfile::tempdir;

/// Starts a proxy for `server`, and returns its URL. `meddle` gets each request's head and its true response, and returns the
/// response to give.
fn proxy(
    server: SocketAddr,
    meddle: impl Fn(&str, &dyn Fn() -> Vec<u8>) -> Vec<u8> + Send + 'static,
) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().map(Result::unwrap) {
            let head = read_head(&mut stream);
            let length = head.lines().find_map(|line| line.strip_prefix("content-length: "));
            let mut body = vec![0; length.map_or(0, |length| length.parse().unwrap())];
            stream.read_exact(&mut body).unwrap();
            let forward = || {
                let mut upstream = connect(server);
                upstream
                    .write_all(head.replacen("\r\n", "\r\nconnection: close\r\n", 1).as_bytes())
                    .unwrap();
                upstream.write_all(&body).unwrap();
                let mut response = Vec::new();
                upstream.read_to_end(&mut response).map(|_| response).unwrap()
            };
            let _unless_the_client_has_gone = stream.write_all(&meddle(&head, &forward));
        }
    });
    url
}

fn response(status: &str, headers: &str, body: &[u8]) -> Vec<u8> {
    let head = format!(
        "HTTP/1.1 {status}\r\n{headers}connection: close\r\ncontent-length: {}\r\n\r\n",
        body.len()
    );
    [head.as_bytes(), body].concat()
}

fn new_key() -> ProgramClientKey {
    ProgramClientKey::generate(QUICK.plan()).unwrap()
}

#[test]
fn a_url_names_one_model_or_the_refusal_lists_them() {
    let store = tempdir().unwrap();
    let server =
        settings(&QUICK, &store).model("my \"naïve\" model?", QUICK.clone()).start().unwrap();
    for url in [server.url(), format!("{}/v1/models/none", server.url())] {
        assert!(
            matches!(Client::new(&url).connect(), Err(AskError::WhichModel { urls }) if urls == server.model_urls())
        );
    }
    let key = new_key();
    for (url, is_new) in
        [(server.model_urls()[1].clone(), true), (format!("{}/m", server.url()), false)]
    {
        let remote = Client::new(&url).in_flight(5).connect().unwrap();
        assert_eq!(remote.provide_key(&key, AskOptions::new()).unwrap(), is_new);
        assert_right(&remote.predict(&key, &rows(41)).unwrap(), &rows(41));
    }
    assert_eq!(metric(&server, r#"pozzolan_rows_total{model="my \"naïve\" model?"}"#), 41.0);
}

#[test]
fn plain_http_to_another_machine_is_refused_before_any_connection() {
    assert!(matches!(
        Client::new("http://models.invalid").connect(),
        Err(AskError::Unencrypted { .. })
    ));
}

#[test]
fn a_plan_that_is_insecure_or_too_large_is_refused() {
    let store = tempdir().unwrap();
    let server = settings(&QUICK, &store).start().unwrap();
    let refused = Client::new(&server.url()).max_size(1000).connect();
    assert!(matches!(refused, Err(AskError::PlanTooLarge { what: "the evaluation key", .. })));

    let weak = std::fs::read(format!("{ROOT}/tests/golden/v2-checked/client-plan.pzl")).unwrap();
    let url = proxy(server.address(), move |head, forward| {
        if head.contains("/plan ") { response("200 OK", "", &weak) } else { forward() }
    });
    assert!(matches!(Client::new(&url).connect(), Err(AskError::InsecurePlan)));
}

#[test]
fn a_bad_row_is_refused_before_anything_is_sent() {
    let store = tempdir().unwrap();
    let server = settings(&QUICK, &store).start().unwrap();
    let mut rows = rows(9);
    rows[8 * 30] = 1e30;
    let refused = Client::new(&server.url()).connect().unwrap().predict(&new_key(), &rows);
    assert!(matches!(refused, Err(AskError::Model(ModelError::OutsideRange { row: 8, .. }))));
    assert_eq!(metric(&server, "pozzolan_key_loads_total"), 0.0);
}

#[test]
fn passing_failures_are_tried_again_and_retry_after_is_honoured() {
    let store = tempdir().unwrap();
    let server = settings(&QUICK, &store).start().unwrap();
    let posts = Arc::new(Mutex::new(Vec::new()));
    let seen = posts.clone();
    let url = proxy(server.address(), move |head, forward| {
        if !head.starts_with("POST") {
            return forward();
        }
        let mut seen = seen.lock().unwrap();
        seen.push((Instant::now(), head.contains("wait=0")));
        let date = httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(2));
        match seen.len() {
            1 => response("429 Too Many Requests", "retry-after: 1\r\n", b""),
            2 => {
                response("503 Service Unavailable", &format!("retry-after: {date}\r\n"), b"<html>")
            }
            3 => Vec::new(),
            4 => forward()[..500].to_vec(),
            5 => response("504 Gateway Timeout", "", b""),
            _ => forward(),
        }
    });
    assert_right(
        &Client::new(&url).connect().unwrap().predict(&new_key(), &rows(4)).unwrap(),
        &rows(4),
    );
    let posts = posts.lock().unwrap();
    assert!(posts[..3].windows(2).all(|pair| pair[1].0 - pair[0].0 >= Duration::from_secs(1)));
    assert_eq!(
        Vec::from_iter(posts.iter().map(|post| post.1)),
        [false, false, false, false, false, true]
    );
}

#[test]
fn a_wait_past_the_patience_and_a_redirect_end_the_call() {
    let store = tempdir().unwrap();
    let server = settings(&QUICK, &store).start().unwrap();
    let elsewhere = format!("location: {}/v1/models\r\n", server.url());
    for (status, headers) in
        [(503, "retry-after: 99999999999\r\n".to_owned()), (307, elsewhere), (500, String::new())]
    {
        let count = Arc::new(AtomicUsize::new(0));
        let requests = count.clone();
        let url = proxy(server.address(), move |_, _| {
            requests.fetch_add(1, Ordering::Relaxed);
            response(&format!("{status} No"), &headers, b"")
        });
        assert!(
            matches!(Client::new(&url).connect(), Err(AskError::Status { status: found, .. }) if found == status)
        );
        assert_eq!(count.load(Ordering::Relaxed), 1);
    }
}

#[test]
fn the_reply_to_another_query_is_refused() {
    let store = tempdir().unwrap();
    let server = settings(&QUICK, &store).start().unwrap();
    let first = Mutex::new(None);
    let url = proxy(server.address(), move |head, forward| {
        if !head.starts_with("POST") {
            return forward();
        }
        first.lock().unwrap().get_or_insert_with(forward).clone()
    });
    let refused = Client::new(&url).connect().unwrap().predict(&new_key(), &rows(8));
    assert!(matches!(refused, Err(AskError::Malformed { what: "a reply", .. })), "{refused:?}");
}

#[test]
fn a_key_that_the_server_has_lost_is_uploaded_again_but_a_changed_plan_is_refused() {
    let store = tempdir().unwrap();
    let server = settings(&QUICK, &store).start().unwrap();
    let [remote, other] = [(); 2].map(|()| Client::new(&server.url()).connect().unwrap());
    let key = new_key();
    remote.predict(&key, &rows(1)).unwrap();
    assert_eq!([other.forget(&key).unwrap(), other.forget(&key).unwrap()], [true, false]);
    assert_right(&remote.predict(&key, &rows(9)).unwrap(), &rows(9));

    let address = server.address();
    drop(server);
    let _restarted = settings(&SLOW, &store).listen(address).start().unwrap();
    assert!(
        matches!(remote.predict(&key, &rows(1)), Err(AskError::Refused(it)) if it.kind == ProblemKind::WrongPlan)
    );
}

#[test]
fn cancelling_a_call_deletes_its_jobs() {
    let store = tempdir().unwrap();
    let server = settings(&SLOW, &store).threads(1).start().unwrap();
    let key = ProgramClientKey::generate(SLOW.plan()).unwrap();
    let flag = AtomicBool::new(false);
    let watch =
        |event: Event| _ = flag.fetch_or(matches!(event, Event::Queued { .. }), Ordering::Relaxed);
    let remote = Client::new(&server.url()).in_flight(64).connect().unwrap();
    let outcome =
        remote.replies(&key, &[0.5; 1000], AskOptions::new().progress(&watch).cancel(&flag));
    assert!(matches!(outcome, Err(AskError::Cancelled)));
    eventually(|| metric(&server, "pozzolan_queue_jobs") == 0.0);
    assert!(metric(&server, "pozzolan_stopped_jobs_total{cause=\"deleted\"}") >= 1.0);
    assert!(files(&store).iter().all(|file| !file.ends_with("asked")));
}
