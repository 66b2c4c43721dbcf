//! The rounds of collective key generation and of collective decryption.

use super::error::{JointKeyError, JointResult};
use super::journal::Journal;
use crate::link::{Links, Meeting, Message, hash_parts};
use backend_default::prelude::{RlweCiphertext, RlweEvaluationKey, RlwePlaintext};
use backend_default::rlwe::joint::polynomial_bytes;
use client::prelude::{CircuitError, VectorClientKey, VectorEvaluationKey, VectorPublicKey};
use client::rlwe::joint::{self, Relinearizer};
use commons::file::{self, Load, Save};
use commons::fingerprint::{self, Fingerprint};
use commons::rlwe::JointPlan;
use specification::prelude::{CompressionSeed, RlweValue};
use std::iter::zip;

/// The words in a commitment, which is a hash of 256 bits.
const COMMITMENT_WORDS: usize = 4;

/// One party's side of the rounds.
pub(super) struct Rounds<'a> {
    pub links: &'a mut Links,
    pub journal: &'a Journal,
    /// The names of all the parties, in alphabetical order.
    pub parties: &'a [String],
}

/// Returns the names of a meeting's parties, in alphabetical order.
pub(super) fn parties_of(meeting: &Meeting) -> Vec<String> {
    let mut met = Vec::from_iter(meeting.peers().into_iter().map(String::from));
    met.push(meeting.name().into());
    met.sort();
    met
}

/// Refuses a meeting of other parties than those that are planned.
pub(super) fn check_meeting(planned: &[String], meeting: &Meeting) -> JointResult {
    let met = parties_of(meeting);
    if met != planned {
        return Err(JointKeyError::Absent { planned: planned.into(), met });
    }
    Ok(())
}

/// Returns the seed of common masks that a fingerprint stands for.
fn common_seed(id: Fingerprint) -> CompressionSeed {
    CompressionSeed(u128::from_le_bytes(id.to_bytes()))
}

/// Returns this party's secret with its share of the public key. One record has both, so that there is no second share.
pub(super) fn own_share(
    journal: &Journal,
    record: &str,
    sizes: &JointPlan,
    id: Fingerprint,
) -> JointResult<VectorClientKey> {
    journal.load_or_create(record, |path| {
        Ok(joint::key_share(sizes, common_seed(id))?.save_secret(path)?)
    })
}

/// Returns a hash that binds a party to its share of the public key. The share's own randomness hides the share.
fn commit(plan: Fingerprint, party: &str, share: &VectorPublicKey) -> JointResult<Message> {
    let parts = [&plan.to_bytes()[..], party.as_bytes(), &file::to_bytes(share)?];
    Ok(Message::from_le_bytes(&hash_parts("pozzolan key share", &parts)))
}

/// Refuses the first party whose commitment is not the one on record.
fn check_commitments(parties: &[String], found: &[Message], recorded: &[u64]) -> JointResult {
    let mut recorded = recorded.chunks(COMMITMENT_WORDS);
    for (party, Message(words)) in zip(parties, found) {
        if recorded.next() != Some(words) {
            return Err(JointKeyError::ChangedShare { peer: party.clone() });
        }
    }
    Ok(())
}

/// Returns the bytes of one component of each ciphertext in a batch: 0 is the body `c0`, and 1 is the mask `c1`.
fn component_bytes(batch: &RlweCiphertext, component: usize) -> Vec<Vec<u8>> {
    (0..batch.count()).map(|item| polynomial_bytes(batch, item, component)).collect()
}

impl Rounds<'_> {
    /// Returns every party's message. This party's is made only if it is not on record.
    fn exchange_once<T: Save + Load + Clone>(
        &mut self,
        record: &str,
        make: impl FnOnce() -> Result<T, CircuitError>,
    ) -> JointResult<Vec<T>> {
        let own: T = self.journal.load_or_create(record, |path| Ok(make()?.save(path)?))?;
        Ok(self.links.exchange(&own)?)
    }

    /// Returns the joint key of every party's share, with no key for products. `record` keeps their commitments.
    pub(super) fn public_key(
        &mut self,
        record: &str,
        id: Fingerprint,
        sizes: &JointPlan,
        share: &VectorClientKey,
    ) -> JointResult<VectorEvaluationKey> {
        let Self { links, journal, parties } = self;
        let promised = links.exchange(&commit(id, links.name(), share.public_key())?)?;
        // Whoever has seen the others' shares in an attempt that failed may not choose its own anew.
        let Message(recorded) = journal.load_or_create(record, |path| {
            let words = promised.iter().flat_map(|Message(words)| words).copied();
            Ok(Message(words.collect()).save(path)?)
        })?;
        check_commitments(parties, &promised, &recorded)?;

        let shares = links.exchange(share.public_key())?;
        let mut opened = Vec::new();
        for (party, share) in zip(*parties, &shares) {
            opened.push(commit(id, party, share)?);
        }
        check_commitments(parties, &opened, &recorded)?;
        let key_id = fingerprint::derive("pozzolan joint key", id, &recorded);
        Ok(joint::join(sizes, &shares, key_id)?)
    }

    /// Returns the relinearization key of the joint key named `key`, for products up to a level.
    pub(super) fn relinearization_key(
        &mut self,
        key: Fingerprint,
        sizes: &JointPlan,
        share: &VectorClientKey,
        level: usize,
    ) -> JointResult<RlweEvaluationKey> {
        let id = |step| fingerprint::derive("pozzolan joint relinearization", key, &[step]);
        let record = |name| format!("{name}-{key}.pzl");
        // The public key that comes with the ephemeral secret is never sent.
        let ephemeral = own_share(self.journal, &record("ephemeral"), sizes, id(0))?;
        let party = Relinearizer::new(share, &ephemeral, level);
        let [first, second] = [1, 2].map(|round| common_seed(id(round)));

        let secrets = self.exchange_once(&record("hidden"), || party.hidden_secret(first))?;
        let zeros = self.exchange_once(&record("zeros"), || party.zeros(first))?;
        let sums = [&party.total(&secrets, key)?, &party.total(&zeros, key)?];
        let shares = self.exchange_once(&record("products"), || party.share(second, sums))?;
        Ok(party.total(&shares, key)?)
    }

    /// Returns every party's share of each item of a batch, once all are seen to have that batch. A key may decrypt `allowed`
    /// ciphertexts in its life.
    pub(super) fn decryption_shares(
        &mut self,
        batch: &RlweCiphertext,
        allowed: u64,
        own_share: impl Fn(usize) -> Result<RlwePlaintext, CircuitError>,
    ) -> JointResult<Vec<Vec<RlwePlaintext>>> {
        let bodies = component_bytes(batch, 0);
        let masks = component_bytes(batch, 1);
        let parts = Vec::from_iter(bodies.iter().chain(&masks));
        let ours = Message::from_le_bytes(&hash_parts("pozzolan joint ciphertext", &parts));
        for (party, theirs) in zip(self.parties, self.links.exchange(&ours)?) {
            if theirs != ours {
                return Err(JointKeyError::OtherCiphertext { peer: party.clone() });
            }
        }

        let names = Vec::from_iter(masks.iter().map(|mask| Journal::share_name(mask)));
        let needed = self.journal.count_shares_with(&names)?;
        if needed > allowed {
            return Err(JointKeyError::Spent { needed, allowed });
        }
        let exchange =
            |(item, name): (usize, &String)| self.exchange_once(name, || own_share(item));
        names.iter().enumerate().map(exchange).collect()
    }
}
