//! What a store keeps, and what it lets go.

use crate::support::*;
use pozzolan::prelude::*;
use pozzolan_server::{AskOptions, Client, Tokens};
use std::fs::{self, File};
use std::time::{Duration, SystemTime};
use tempfile::tempdir;

/// The layout and the hashes are spelled out, since stores and secret keys that users have must go on finding each other.
#[test]
fn a_store_of_the_first_layout_opens() {
    let store = tempdir().unwrap();
    let golden = format!("{ROOT}/tests/golden/v1-command");
    let account = store.path().join("serve-1/accounts/clinic");
    fs::create_dir_all(account.join("keys")).unwrap();
    fs::write(account.join("rows"), "00000000000000000042\n").unwrap();
    let name = "ea6769e176bcdda5900a1af8779ef4fd200368d868fbbf0a95181a6016365f1e";
    fs::copy(format!("{golden}/evaluation.key"), account.join("keys").join(name)).unwrap();
    let hash = blake3::hash(b"pzl_00");
    let tokens = store.path().join("tokens.toml");
    fs::write(&tokens, format!("[clinic]\nblake3 = \"{hash}\"\nrows = 50\nkeys = 1\n")).unwrap();

    let plan = ModelServerPlan::load(format!("{golden}/server.plan")).unwrap();
    let server = settings(&plan, &store).tokens(Tokens::load(tokens).unwrap()).start().unwrap();
    let remote = Client::new(&server.url()).token("pzl_00").connect().unwrap();
    let key = ProgramClientKey::load(format!("{golden}/secret.key")).unwrap();
    assert!(!remote.provide_key(&key, AskOptions::new()).unwrap());
    assert_eq!(remote.account().unwrap().rows.left(), Some(8));
}

#[test]
fn a_key_that_the_disk_has_damaged_is_uploaded_again() {
    for at in [20, 5000] {
        let store = tempdir().unwrap();
        let key = ProgramClientKey::generate(QUICK.plan()).unwrap();
        let ask = || {
            let server = settings(&QUICK, &store).start().unwrap();
            let remote = Client::new(&server.url()).connect().unwrap();
            assert_right(&remote.predict(&key, &rows(3)).unwrap(), &rows(3));
        };
        ask();
        let [path] = &files(store.path().join("serve-1/accounts/@anonymous/keys"))[..] else {
            panic!()
        };
        let mut bytes = fs::read(path).unwrap();
        bytes[at] ^= 1;
        fs::write(path, bytes).unwrap();
        ask();
        assert!(FileSummary::of(path).is_ok());
    }
}

#[test]
fn old_replies_and_leftovers_are_swept_but_no_key_and_nothing_of_the_users() {
    let store = tempdir().unwrap();
    let server = settings(&QUICK, &store).start().unwrap();
    let owner = Owner::known_to(&server, &QUICK, "");
    let [old, new] =
        [(); 2].map(|()| post(&server, "Prefer: wait=0", &owner.query(&rows(40))).job());
    assert!([&old, &new].iter().all(|job| get(&server, job).status == 200));
    drop(server);

    let leftover = store.path().join("serve-1/incoming/half");
    let own = store.path().join("notes");
    for path in [&leftover, &own] {
        fs::write(path, "text").unwrap();
    }
    for file in files(&store).iter().filter(|file| !file.to_str().unwrap().contains(&new[9..])) {
        for path in [file, file.parent().unwrap()] {
            File::open(path)
                .unwrap()
                .set_modified(SystemTime::now() - Duration::from_secs(700))
                .unwrap();
        }
    }
    let server = settings(&QUICK, &store).start().unwrap();
    eventually(|| !store.path().join("serve-1/accounts/@anonymous/jobs").join(&old[9..]).exists());
    assert!(!leftover.exists() && own.exists());
    assert_eq!([&*old, &new, KEY].map(|path| get(&server, path).status), [404, 200, 200]);
}
