//! Who reaches a server, and what each client may use.

use crate::support::*;
use pozzolan::prelude::*;
use pozzolan_server::{AskError, Client, ProblemKind, Quota, ServeError, Tokens};
use tempfile::tempdir;

/// Tokens with these quotas of rows, and the header of each.
fn tokens<const COUNT: usize>(rows: [u64; COUNT]) -> (Tokens, [String; COUNT]) {
    let mut tokens = Tokens::new();
    let headers = std::array::from_fn(|index| {
        let token =
            tokens.add(&format!("client-{index}"), Quota { rows: rows[index], keys: 2 }).unwrap();
        format!("Authorization: Bearer {token}")
    });
    (tokens, headers)
}

fn certificate() -> (String, String) {
    let made = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    (made.cert.pem(), made.signing_key.serialize_pem())
}

#[test]
fn an_open_address_is_refused_without_both_tls_and_tokens() {
    let store = tempdir().unwrap();
    let (chain, key) = certificate();
    for address in ["0.0.0.0:0", "[::]:0"] {
        let open = || settings(&QUICK, &store).listen(address.parse().unwrap());
        let with_tls = open().tls(chain.as_bytes(), key.as_bytes()).unwrap();
        for (server, expected) in [
            (open(), "TLS and no tokens"),
            (open().tokens(Tokens::new()), "TLS"),
            (with_tls, "tokens"),
        ] {
            assert!(
                matches!(server.start(), Err(ServeError::Exposed { lacking, .. }) if lacking == expected)
            );
        }
    }
    let mismatched = settings(&QUICK, &store).tls(chain.as_bytes(), certificate().1.as_bytes());
    assert!(matches!(mismatched, Err(ServeError::Tls(_))));
}

#[test]
fn tls_and_a_token_let_only_their_client_in() {
    let store = tempdir().unwrap();
    let (chain, key) = certificate();
    let mut tokens = Tokens::new();
    let token = tokens.add("clinic", Quota::default()).unwrap();
    let server =
        settings(&QUICK, &store).tls(chain.as_bytes(), key.as_bytes()).unwrap().tokens(tokens);
    let server = server.start().unwrap();
    let client = Client::new(&server.url());

    let stranger = client.clone().ca_certificate(certificate().0.as_bytes()).unwrap().token(&token);
    assert!(matches!(stranger.connect(), Err(AskError::Tls(_))));
    let client = client.ca_certificate(chain.as_bytes()).unwrap();
    for client in [client.clone(), client.clone().token("pzl_0")] {
        assert!(
            matches!(client.connect(), Err(AskError::Refused(it)) if it.kind == ProblemKind::Unauthorized)
        );
    }
    let remote = client.token(&token).connect().unwrap();
    let key = ProgramClientKey::generate(QUICK.plan()).unwrap();
    assert_right(&remote.predict(&key, &rows(9)).unwrap(), &rows(9));
    assert_eq!(remote.account().unwrap().rows.used, 9);

    server.set_tokens(Tokens::new());
    assert!(
        matches!(remote.account(), Err(AskError::Refused(it)) if it.kind == ProblemKind::Unauthorized)
    );
}

#[test]
fn only_the_health_check_and_the_description_need_no_token() {
    let store = tempdir().unwrap();
    let server = settings(&QUICK, &store).tokens(Tokens::new()).start().unwrap();
    for path in get(&server, "/v1/openapi.json").json()["paths"].as_object().unwrap().keys() {
        let answer = get(&server, &path.replace(['{', '}'], ""));
        match &**path {
            "/" | "/healthz" | "/v1/openapi.json" => assert_eq!(answer.status, 200),
            _ => assert!(
                answer.problem() == "401 unauthorized" && answer.head.contains("www-authenticate")
            ),
        }
    }
}

#[test]
fn a_web_page_cannot_reach_a_loopback_server() {
    let store = tempdir().unwrap();
    let plain = settings(&QUICK, &store).allow_host("Models.example").start().unwrap();
    let proxied = settings(&QUICK, &store).behind_proxy().start().unwrap();
    for (headers, statuses) in [
        ("Origin: https://page.example", [403, 403]),
        ("Origin: null", [403, 403]),
        ("Sec-Fetch-Site: cross-site", [403, 403]),
        ("Sec-Fetch-Site: same-site", [403, 403]),
        ("Host: page.example:8080", [403, 403]),
        ("Host: 127.0.0.1.page.example", [403, 403]),
        ("Host: localhost.page.example", [403, 403]),
        ("Host: upstream", [403, 200]),
        ("Host: models.example:80", [200, 403]),
        ("Host: [::1]:8080", [200, 200]),
        ("Sec-Fetch-Site: none", [200, 200]),
    ] {
        for path in ["/v1/models/m/plan", "/healthz"] {
            let answers =
                [&plain, &proxied].map(|server| send(server, &format!("GET {path}"), headers, &[]));
            assert_eq!(answers.each_ref().map(|answer| answer.status), statuses, "{headers}");
            assert!(answers.iter().all(|answer| !answer.head.contains("access-control")));
        }
    }
}

#[test]
fn another_token_cannot_use_replace_or_delete_a_key_or_a_job() {
    let store = tempdir().unwrap();
    let (tokens, [mine, theirs]) = tokens([100; 2]);
    let server = settings(&QUICK, &store).tokens(tokens).start().unwrap();
    let owner = Owner::known_to(&server, &QUICK, &mine);
    let query = owner.query(&rows(40));
    let job = post(&server, &format!("{mine}\nPrefer: wait=0"), &query).job();

    assert_eq!(post(&server, &theirs, &query).problem(), "404 no-such-key");
    for method in ["GET", "DELETE"] {
        assert_eq!(
            send(&server, &format!("{method} {KEY}"), &theirs, &[]).problem(),
            "404 no-such-key"
        );
        assert_eq!(
            send(&server, &format!("{method} {job}"), &theirs, &[]).problem(),
            "404 no-such-job"
        );
    }
    Owner::known_to(&server, &QUICK, &theirs);
    assert_eq!(send(&server, "DELETE /v1/account/keys", &theirs, &[]).status, 204);
    assert_right(&owner.decrypt(&send(&server, &format!("GET {job}"), &mine, &[])), &rows(40));
    assert_right(&owner.decrypt(&post(&server, &mine, &query)), &rows(40));
}

#[test]
fn with_no_tokens_a_key_is_reached_only_by_its_secret_name() {
    let store = tempdir().unwrap();
    let server = settings(&QUICK, &store).start().unwrap();
    let owner = Owner::known_to(&server, &QUICK, "");
    let fingerprint = get(&server, KEY).json()["fingerprint"].as_str().unwrap().to_owned();
    assert_eq!(
        get(&server, &format!("/v1/models/m/keys/{fingerprint}")).problem(),
        "404 no-such-key"
    );
    assert_eq!(send(&server, "DELETE /v1/account/keys", "", &[]).problem(), "403 forbidden");
    let put = |key: &[u8]| send(&server, &format!("PUT {KEY}"), "", key);
    assert_eq!(put(&Owner::new(&QUICK).evaluation_key()).problem(), "409 key-exists");
    assert_eq!(put(&owner.evaluation_key()).status, 200);
    assert_right(&owner.decrypt(&post(&server, "", &owner.query(&rows(2)))), &rows(2));
    assert!(!get(&server, "/metrics").text().contains("00112233"));
}

#[test]
fn replicas_never_answer_more_rows_than_a_quota_between_them() {
    let store = tempdir().unwrap();
    let (tokens, [small, other]) = tokens([22, 100]);
    let start = || settings(&QUICK, &store).tokens(tokens.clone()).start().unwrap();
    let replicas = [start(), start()];
    let owner = Owner::known_to(&replicas[0], &QUICK, &small);
    let query = owner.query(&rows(4));
    let statuses = std::thread::scope(|scope| {
        let senders = replicas
            .iter()
            .cycle()
            .take(16)
            .map(|server| scope.spawn(|| post(server, &small, &query).status));
        Vec::from_iter(Vec::from_iter(senders).into_iter().map(|sender| sender.join().unwrap()))
    });
    assert_eq!(
        [200, 403].map(|status| statuses.iter().filter(|&&found| found == status).count()),
        [5, 11]
    );

    drop(replicas);
    let server = start();
    assert_eq!(post(&server, &small, &owner.query(&rows(3))).problem(), "403 row-quota");
    assert_eq!(post(&server, &small, &owner.query(&rows(2))).status, 200);
    let used = |token| send(&server, "GET /v1/account", token, &[]).json()["rows"]["used"].clone();
    assert_eq!([used(&small), used(&other)], [22, 0]);
}

#[test]
fn a_batch_for_trees_counts_as_full_since_every_row_of_it_is_answered() {
    let store = tempdir().unwrap();
    let plan = ModelCompiler::new(&model("frontends/cli/tests/command/small_tree.onnx"))
        .rows(4)
        .compile()
        .unwrap();
    let mut tokens = Tokens::new();
    let token = tokens.add("clinic", Quota { rows: 7, keys: 1 }).unwrap();
    let server = settings(&plan, &store).tokens(tokens).start().unwrap();
    let remote = Client::new(&server.url()).token(&token).connect().unwrap();
    assert!(matches!(remote.check_quota(5), Err(AskError::Quota { needed: 8, left: 7 })));
    let key = ProgramClientKey::generate(plan.plan()).unwrap();
    let price: f64 = remote.predict(&key, &[3.0, 7.0]).unwrap()[0][0].to_string().parse().unwrap();
    assert!((price - 2.5).abs() <= 1e-4);
    assert_eq!(remote.account().unwrap().rows.used, 4);
}

#[test]
fn a_token_stores_only_its_quota_of_keys() {
    let store = tempdir().unwrap();
    let (tokens, [token]) = tokens([100]);
    let server = settings(&QUICK, &store).tokens(tokens).start().unwrap();
    let key = Owner::new(&QUICK).evaluation_key();
    let put = |name: u8| send(&server, &format!("PUT /v1/models/m/keys/{name:032}"), &token, &key);
    assert_eq!([put(1).status, put(2).status, put(2).status], [201, 201, 200]);
    assert_eq!(put(3).problem(), "403 key-quota");
    assert_eq!(
        send(&server, &format!("DELETE /v1/models/m/keys/{:032}", 1), &token, &[]).status,
        204
    );
    assert_eq!(put(3).status, 201);
}

#[test]
fn a_file_of_tokens_may_be_edited_and_its_faults_show_no_token() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("tokens.toml");
    let token = Tokens::add_to_file(&path, "north", Quota::default()).unwrap();
    let text = std::fs::read_to_string(&path).unwrap();
    let edited = format!("\u{feff}# Ours.\n{}", text.trim_end()).replace('\n', "\r\n");
    std::fs::write(&path, edited).unwrap();
    Tokens::add_to_file(&path, "south", Quota::default()).unwrap();
    assert_eq!(Tokens::load(&path).unwrap().names(), ["north", "south"]);
    for name in ["north", "../north", ""] {
        assert!(matches!(
            Tokens::add_to_file(&path, name, Quota::default()),
            Err(ServeError::TokenName { .. })
        ));
    }
    for line in
        [token.clone(), format!("clinic = \"{token}\""), format!("[clinic]\ntoken = \"{token}\"")]
    {
        std::fs::write(&path, format!("\n{line}\n")).unwrap();
        let message = Tokens::load(&path).unwrap_err().to_string();
        assert!(message.contains(": line ") && !message.contains(&token), "{message}");
    }
}

#[test]
fn a_call_that_fails_spends_none_of_a_keys_budget() {
    let store = tempdir().unwrap();
    let mut tokens = Tokens::new();
    let token = tokens.add("clinic", Quota { rows: 100, keys: 0 }).unwrap();
    let server = settings(&QUICK, &store).tokens(tokens).start().unwrap();
    let remote = Client::new(&server.url()).token(&token).connect().unwrap();
    let key = ProgramClientKey::generate(QUICK.plan()).unwrap();
    let budget = remote.plan().rows_left(&key).unwrap();
    assert!(
        matches!(remote.predict(&key, &rows(9)), Err(AskError::Refused(it)) if it.kind == ProblemKind::KeyQuota)
    );
    assert!(budget.is_some() && remote.plan().rows_left(&key).unwrap() == budget);
}
