//! Deep keys, whose stored parameters may fill the modulus limit.

use super::choice::{COMMITMENTS, SECRET};
use super::journal::Journal;
use super::rounds::{Rounds, own_share};
use super::{JointKey, JointKeyError, JointKeyPlan};
use crate::link::Meeting;
use commons::fingerprint::Fingerprint;
use commons::rlwe::{JointPlan, RlweParameters};
use std::path::{Path, PathBuf};

const PARTIES: [&str; 2] = ["ann", "bob"];

fn deep() -> JointKeyPlan {
    JointKeyPlan::ckks("deep", &PARTIES, 0.0..=1.0, 0.1).depth(15)
}

fn at_limit() -> (JointPlan, Fingerprint) {
    let sizes = deep().request.plan_at_limit().unwrap();
    let id = deep().fingerprint(&sizes);
    (sizes, id)
}

fn records(folder: &Path, party: &str) -> PathBuf {
    folder.join(format!("{party}-{}", at_limit().1))
}

fn meet<T: Send>(work: impl Fn(Meeting) -> T + Sync) -> Vec<T> {
    std::thread::scope(|scope| {
        let meetings = Meeting::on_loopback(&PARTIES).unwrap().into_iter();
        let threads = Vec::from_iter(meetings.map(|meeting| scope.spawn(|| work(meeting))));
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

/// Stores a key at the limit, and returns each party's fingerprint of it.
fn store_at_limit(folder: &Path) -> Vec<Fingerprint> {
    let (sizes, id) = at_limit();
    meet(|meeting| {
        let journal = Journal::open(folder, meeting.name(), id).unwrap();
        let share = own_share(&journal, "secret.pzl", &sizes, id).unwrap();
        let links = &mut meeting.open(id).unwrap();
        let mut rounds = Rounds { links, journal: &journal, parties: &deep().parties };
        rounds.public_key("commitments.pzl", id, &sizes, &share).unwrap().public_key().fingerprint()
    })
}

fn open(folder: &Path) -> Vec<Result<JointKey, JointKeyError>> {
    meet(|meeting| JointKey::open(&deep(), meeting, folder))
}

fn assert_all_have(keys: Vec<Result<JointKey, JointKeyError>>, parameters: &RlweParameters) {
    for key in keys {
        assert_eq!(key.unwrap().public_key().parameters(), *parameters);
    }
}

#[test]
fn a_stored_key_at_the_limit_opens_whole_or_half_made_and_never_without_a_share() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    let stored = store_at_limit(folder);
    let fingerprints = || {
        Vec::from_iter(open(folder).into_iter().map(|key| key.unwrap().public_key().fingerprint()))
    };
    assert_eq!(fingerprints(), stored);

    // Bob stopped before he had recorded the commitments.
    std::fs::remove_file(records(folder, "bob").join(COMMITMENTS)).unwrap();
    assert_eq!(fingerprints(), stored);

    std::fs::remove_dir_all(records(folder, "bob")).unwrap();
    for outcome in open(folder) {
        let error = outcome.unwrap_err().to_string();
        assert!(error.contains("bob has changed its share"), "{error}");
    }
    assert_eq!(std::fs::read_dir(folder).unwrap().count(), 1);
}

#[test]
fn a_key_of_which_no_share_was_shown_keeps_to_the_budget() {
    let (sizes, id) = at_limit();
    // Users' records are found under this name for ever.
    assert_eq!(id.to_string(), "e0cad285bba8ea80374f01901b7aba29");
    let within_budget = deep().parameters().unwrap();
    assert_ne!(within_budget, sizes.parameters);

    let folder = tempfile::tempdir().unwrap();
    assert_all_have(open(folder.path()), &within_budget);

    // Ann had made her secret at the limit, and Bob never came.
    let journal = Journal::open(folder.path(), "ann", id).unwrap();
    own_share(&journal, SECRET, &sizes, id).unwrap();
    drop(journal);
    assert_all_have(open(folder.path()), &within_budget);
}
