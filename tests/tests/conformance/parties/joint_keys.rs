//! Joint keys, at their real sizes.

use super::*;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

const PARTIES: [&str; 3] = ["ann", "bob", "cat"];

/// Every party's vector, added up.
fn total<T: Element>(key: &mut JointKey, own: &[T], range: impl Into<RlweRange>) -> FheVector<T> {
    let server = Device::Cpu.vector_evaluator(key.evaluation_key()).unwrap();
    let own = key.public_key().encrypt(own, range).unwrap();
    let all = key.links().exchange(&own).unwrap();
    all.iter().map(|it| server.upload(it).unwrap()).reduce(|a, b| a + b).unwrap()
}

fn with_keys<T: Send>(
    plan: &JointKeyPlan,
    folder: &Path,
    work: impl Fn(usize, JointKey) -> T + Sync,
) -> Vec<T> {
    meet(&PARTIES, |index, meeting| work(index, JointKey::open(plan, meeting, folder).unwrap()))
}

fn records(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let children = |folder: &Path| std::fs::read_dir(folder).unwrap().map(|it| it.unwrap().path());
    let files = children(folder).flat_map(|party| children(&party));
    files.map(|path| (path.clone(), std::fs::read(path).unwrap())).collect()
}

fn record(folder: &Path, party: &str, name: &str) -> PathBuf {
    let is_it = |path: &PathBuf| {
        let text = path.strip_prefix(folder).unwrap().to_str().unwrap();
        text.starts_with(party) && text.contains(name)
    };
    records(folder).into_keys().find(is_it).unwrap()
}

#[test]
fn integers_add_up_exactly_and_take_a_clear_factor() {
    let value =
        |party: usize, at: usize| [-1000, 1000, ((party + 1) * at) as i64 % 2001 - 1000][at % 3];
    let factors = Vec::from_iter((0..20_000).map(|at| at % 7 - 3));
    let sums = (0..20_000).map(|at| (0..3).map(|party| value(party, at)).sum::<i64>());
    let expected = Vec::from_iter(zip(sums, &factors).map(|(sum, factor)| sum * factor));
    for scheme in [JointKeyPlan::bgv, JointKeyPlan::bfv] {
        let plan = scheme("sum", &PARTIES, -9000..=9000).depth(1);
        let folder = tempfile::tempdir().unwrap();
        let found = with_keys(&plan, folder.path(), |party, mut key| {
            let sum = total(
                &mut key,
                &Vec::from_iter((0..20_000).map(|at| value(party, at))),
                -1000..=1000,
            );
            key.decrypt(&(sum * &factors[..])).unwrap()
        });
        assert!(found.iter().all(|it| *it == expected));
    }
}

#[test]
fn reals_have_the_flooding_of_all_parties_and_stay_within_the_error() {
    let plan = JointKeyPlan::ckks("mean", &PARTIES, -3.0..=3.0, 1e-3);
    let folder = tempfile::tempdir().unwrap();
    let found = with_keys(&plan, folder.path(), |party, mut key| {
        let sum = total(&mut key, &vec![0.25 * (party + 1) as f64; 4096], -1.0..=1.0);
        let bare = sum.error_bound().unwrap();
        (key.decrypt(&sum).unwrap(), bare)
    });
    assert!(found.iter().all(|it| *it == found[0]));
    let (values, bare) = &found[0];
    let deviation = (values.iter().map(|it| (it - 1.5).powi(2)).sum::<f64>() / 4096.0).sqrt();
    assert!(values.iter().all(|it| (it - 1.5).abs() < 1e-3));
    // Three shares fill from half to all of the error, by a bound of 11 sqrt(2) deviations each.
    let full = 1e-3 / (11.0 * 6f64.sqrt());
    assert!((0.47 * full..1.05 * full).contains(&deviation), "{deviation} of {full}");
    assert!(deviation > bare * 2f64.powi(19), "{deviation} hides {bare}");

    let deeper = JointKeyPlan::ckks("weighed", &PARTIES, -3.0..=3.0, 1e-2).depth(1);
    with_keys(&deeper, folder.path(), |_, mut key| {
        let sum = total(&mut key, &[0.5, -1.0], -1.0..=1.0) * &[0.5, 0.25][..];
        assert!(zip(key.decrypt(&sum).unwrap(), [0.75, -0.75]).all(|(a, b)| (a - b).abs() < 1e-2));
    });
}

#[test]
fn a_retry_sends_the_same_bytes_and_the_budget_outlasts_the_process() {
    let plan = JointKeyPlan::ckks("again", &PARTIES, 0.0..=9.0, 0.01).decryptions(2);
    let folder = tempfile::tempdir().unwrap();
    let (vector, first) = with_keys(&plan, folder.path(), |_, mut key| {
        let sum = total(&mut key, &[1.0, 2.0], 0.0..=2.0).download().unwrap();
        let sum = key.links().exchange(&sum).unwrap().remove(0);
        let server = Device::Cpu.vector_evaluator(key.evaluation_key()).unwrap();
        let values = key.decrypt(&server.upload(&sum).unwrap()).unwrap();
        (sum, values)
    })
    .remove(0);
    let before = records(folder.path());
    with_keys(&plan, folder.path(), |party, mut key| {
        let sum =
            Device::Cpu.vector_evaluator(key.evaluation_key()).unwrap().upload(&vector).unwrap();
        // Fresh flooding would show in the values. Another body leaves the polynomial that shares are of.
        assert_eq!(key.decrypt(&sum).unwrap(), first);
        let shifted = key.decrypt(&(&sum + 1.0)).unwrap();
        assert!(zip(&shifted, &first).all(|(a, b)| (a - b - 1.0).abs() < 1e-9));
        assert!(records(folder.path()) == before);
        let meeting = Meeting::on_loopback(&PARTIES).unwrap().remove(party);
        assert_refused(JointKey::open(&plan, meeting, folder.path()), &["in use"]);
        key.links().exchange(&vector).unwrap();

        assert!((key.decrypt(&-&sum).unwrap()[1] + 6.0).abs() < 0.01);
        assert_refused(key.decrypt(&(&sum + &sum)), &["3 decrypted", "allows 2"]);
    });
    assert_eq!(records(folder.path()).len(), before.len() + 3);

    let share = record(folder.path(), "bob", "share-");
    records(folder.path())
        .into_keys()
        .filter(|it| it.file_name() == share.file_name())
        .for_each(|it| std::fs::write(it, b"").unwrap());
    let errors = with_keys(&plan, folder.path(), |_, mut key| {
        let sum =
            Device::Cpu.vector_evaluator(key.evaluation_key()).unwrap().upload(&vector).unwrap();
        key.decrypt(&sum).and_then(|_| key.decrypt(&-&sum)).unwrap_err()
    });
    assert!(errors.iter().all(|it| matches!(it, JointKeyError::Record { .. })), "{errors:?}");
    assert!(std::fs::read(share).unwrap().is_empty());
}

#[test]
fn a_party_cannot_change_its_share_once_it_has_seen_the_others() {
    let plan = JointKeyPlan::bgv("once", &PARTIES, 0..=9);
    let folder = tempfile::tempdir().unwrap();
    with_keys(&plan, folder.path(), |_, _| ());
    let secret = record(folder.path(), "cat", "secret");
    // Users' records are found under this name for ever.
    assert_eq!(
        secret.parent().unwrap().file_name().unwrap(),
        "cat-2c8a961cc1a20511f20bc3d0687a9b32"
    );
    std::fs::remove_dir_all(secret.parent().unwrap()).unwrap();
    let errors =
        meet(&PARTIES, |_, meeting| JointKey::open(&plan, meeting, folder.path()).unwrap_err());
    assert!(
        errors.iter().all(|it| it.to_string().contains("cat has changed its share")),
        "{errors:?}"
    );
}

#[test]
fn no_share_is_made_for_another_ciphertext_or_for_too_much_noise() {
    let plan = JointKeyPlan::bgv("refused", &PARTIES, 0..=9);
    let folder = tempfile::tempdir().unwrap();
    with_keys(&plan, folder.path(), |party, mut key| {
        // Cat would have the others open its sum plus one.
        let sum = total(&mut key, &[1_i64], 0..=2) + i64::from(party == 2);
        assert_refused(key.decrypt(&sum), &["would decrypt another ciphertext"]);
    });
    with_keys(&plan, folder.path(), |_, mut key| {
        let zeros = total(&mut key, &[0_i64], 0..=0);
        let noisy = (0..24).fold(zeros, |sum, _| &sum + &sum);
        noisy.check().unwrap();
        let error = key.decrypt(&noisy).unwrap_err();
        assert!(
            matches!(
                error,
                JointKeyError::Circuit(CircuitError::Rlwe(RlweError::NoRoomToFlood { .. }))
            ),
            "{error}"
        );
    });
    assert!(records(folder.path()).keys().all(|it| !it.to_str().unwrap().contains("share-")));
}

#[test]
fn plans_that_differ_or_cannot_be_met_are_refused() {
    let folder = tempfile::tempdir().unwrap();
    let plan =
        |decryptions| JointKeyPlan::bgv("plan", &PARTIES[..2], 0..=9).decryptions(decryptions);
    meet(&PARTIES[..2], |party, meeting| {
        assert_refused(
            JointKey::open(&plan(5 + party as u64), meeting, folder.path()),
            &["has plan"],
        );
    });
    let meeting = Meeting::on_loopback(&PARTIES).unwrap().remove(0);
    assert_refused(
        JointKey::open(&plan(5), meeting, folder.path()),
        &["for ann, bob,", "of ann, bob, cat"],
    );
    for parties in [&["ann"][..], &["ann", "ann"], &[]] {
        assert_refused(JointKeyPlan::bgv("", parties, 0..=9).parameters(), &["2 to 64"]);
    }
    let real = |error| JointKeyPlan::ckks("", &PARTIES, 0.0..=1000.0, error);
    assert_refused(real(1e-6).parameters(), &["at least"]);
    for error in [0.0, -1.0, f64::NAN, 1e9] {
        assert_refused(real(error).parameters(), &["the error"]);
    }
    assert_refused(real(1.0).depth(usize::MAX).parameters(), &["depth"]);
    assert_refused(plan(u64::MAX).depth(usize::MAX).parameters(), &["depth"]);
}

#[test]
fn no_share_is_made_of_padding_that_cannot_be_cleared() {
    // Ann's markup meets each of Bob's three prices, and so also the fourth slot.
    let marked_up = |party: usize, key: &mut JointKey| {
        let server = Device::Cpu.vector_evaluator(key.evaluation_key()).unwrap();
        let own: &[i64] = if party == 0 { &[17] } else { &[10, 20, 30] };
        let own = key.public_key().encrypt(own, 0..=100).unwrap();
        let all = key.links().exchange(&own).unwrap();
        server.upload(&all[1]).unwrap() + server.upload(&all[0]).unwrap()
    };
    let folder = tempfile::tempdir().unwrap();
    with_keys(&JointKeyPlan::bgv("prices", &PARTIES, 0..=200), folder.path(), |party, mut key| {
        let sum = marked_up(party, &mut key);
        assert_refused(key.decrypt(&sum), &["past this vector's end", "depth(1)"]);
    });
    assert!(records(folder.path()).keys().all(|it| !it.to_str().unwrap().contains("share-")));
}

#[test]
fn the_shares_of_a_joint_decryption_open_only_zeros_in_the_padding() {
    use ::client::rlwe::joint;
    for is_scale_invariant in [false, true] {
        let range = (0..=200).into();
        let request = commons::rlwe::JointRequest {
            range,
            error: 0.0,
            is_scale_invariant,
            depth: 1,
            shares: 2,
            decryptions: 1,
        };
        let plan = request.plan().unwrap();
        let secrets = [(); 2].map(|()| joint::key_share(&plan, CompressionSeed(1)).unwrap());
        let publics = secrets.each_ref().map(|secret| secret.public_key().clone());
        let key = joint::join(&plan, &publics, publics[0].fingerprint()).unwrap();
        let server = Device::Cpu.vector_evaluator(&key).unwrap();
        let up = |own: &[i64]| server.upload(&key.public_key().encrypt(own, 0..=100).unwrap());
        let sum = up(&[10, 20, 30]).unwrap() + up(&[17]).unwrap();

        let ciphertext = ::vector::joint_ciphertext(&plan, key.public_key(), &sum).unwrap();
        let share =
            |secret| joint::decryption_share(&plan, secret, &ciphertext, &ciphertext, 0).unwrap();
        let shares = [secrets.iter().map(share).collect()];
        let slots = backend_default::rlwe::joint::decrypt::<i64>(&plan, &ciphertext, &shares);
        assert!(slots.ok().unwrap().chunks(4).all(|period| period == [27, 37, 47, 0]));
    }
}
