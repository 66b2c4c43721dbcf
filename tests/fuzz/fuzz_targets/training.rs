//! Trains a model through a relay that changes the parties' messages, all on the loopback interface.
//!
//! An input is a list of changes of four bytes each: the number of a message, the place of a word in it, and two
//! bytes that choose the word's new value.

#![no_main]

use commons::fingerprint::{self, Fingerprint};
use multiparty::Message;
use pozzolan::prelude::*;
use pozzolan_fuzz::{accepted, envelopes, seeds};
use std::thread::scope;

const TRAINER: usize = 0;
const HOLDER: usize = 1;
const NAMES: [&str; 2] = ["trainer", "holder"];
/// Who sends each message before the key: roles, terms, their fingerprint, and the comparison of ids.
const OPENING: [usize; 14] = [0, 1, 0, 1, 0, 1, 0, 1, 0, 1, 0, 1, 0, 1];
const MESSAGES: usize = OPENING.len() + 2;
const LIMIT: u64 = 1 << 26;

struct Relay<'a> {
    links: [Links; 2],
    changes: &'a [[u8; 4]],
    /// How many messages of words have passed.
    count: usize,
}

impl Relay<'_> {
    fn pass<T: Load + Save>(&mut self, from: usize, change: impl FnOnce(&mut T)) -> Option<()> {
        let mut value = self.links[from].receive(NAMES[from], LIMIT).ok()?;
        change(&mut value);
        self.links[1 - from].send(NAMES[1 - from], &value).ok()
    }

    fn pass_words(&mut self, from: usize) -> Option<()> {
        let number = self.count;
        let changes = self.changes.iter().filter(|it| usize::from(it[0]) % MESSAGES == number);
        self.count += 1;
        self.pass(from, |Message(words)| {
            for &[_, place, high, low] in changes {
                let mut random = fastrand::Rng::with_seed(u16::from_le_bytes([low, high]).into());
                // The last place stands for the end, where a word is added.
                let place = usize::from(place) % (words.len() + 1);
                match words.iter_mut().nth_back(place) {
                    Some(word) => *word = envelopes::mutate_field(*word, &mut random),
                    None => words.push(0),
                }
            }
        })
    }

    fn pass_all(&mut self) -> Option<()> {
        OPENING.into_iter().try_for_each(|from| self.pass_words(from))?;
        self.pass::<RlwePublicKey>(HOLDER, |_| ())?;
        self.pass::<RlweCiphertext>(HOLDER, |_| ())?;
        self.pass_words(TRAINER)?;
        self.pass_words(HOLDER)
    }
}

/// Takes one step of training, and returns whether the trainer got its model.
fn train(changes: &[[u8; 4]]) -> bool {
    let meet = |name| Meeting::on_loopback(&[name, "relay"]).unwrap().try_into().unwrap();
    let [[trainer, to_trainer], [holder, to_holder]]: [[Meeting; 2]; 2] = NAMES.map(meet);
    let ids = || IdColumn::new("id", [5, 7, 9, 2]);
    scope(|scope| {
        let model = scope.spawn(|| {
            let settings = Trainer::new(&[1], &[]).ids(ids()).epochs(1).batch(4);
            accepted(settings.train(&[0.5, -1.0, 1.0, 0.0], trainer, |_| ()))
        });
        scope.spawn(|| {
            let budget = PrivacyBudget::new(8.0, 1e-5).unwrap();
            let mut labels = LabelHolder::new(&[1, 0, 1, 0], 2, budget).unwrap().ids(ids());
            accepted(labels.serve(holder, |_| ()))
        });
        let version = fingerprint::derive("pozzolan training 2", Fingerprint::default(), &[]);
        let links = [to_trainer, to_holder].map(|meeting| meeting.open(version).unwrap());
        Relay { links, changes, count: 0 }.pass_all();
        model.join().unwrap().is_some()
    })
}

fn plant() {
    assert!(train(&[]), "the relay does not follow the protocol");
    seeds::plant("training", (0..MESSAGES as u8).map(|message| [message, 0, 0, message]));
}

libfuzzer_sys::fuzz_target!(init: plant(), |bytes: &[u8]| {
    train(bytes.as_chunks().0);
});
