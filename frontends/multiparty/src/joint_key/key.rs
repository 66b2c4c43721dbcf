//! A joint key for vectors.

use super::choice::{COMMITMENTS, Choice, SECRET};
use super::error::JointKeyError;
use super::journal::Journal;
use super::plan::JointKeyPlan;
use super::rounds::{Rounds, check_meeting, own_share};
use crate::link::{Links, Meeting};
use backend_default::rlwe::joint::decrypt;
use client::prelude::{Element, VectorClientKey, VectorEvaluationKey, VectorPublicKey};
use client::rlwe::joint;
use commons::fingerprint::Fingerprint;
use commons::rlwe::JointPlan;
use std::fmt;
use std::path::Path;
use vector::prelude::FheVector;

/// One party's share of a joint key (an N-out-of-N threshold key), with its links to all the other parties.
///
/// The parties are assumed to follow the protocol. Then all but one together learn only what is decrypted.
///
/// ```no_run
/// use pozzolan::prelude::*;
///
/// // Ann's side. Bob accepts her call, and does the same with a count of 30.
/// let plan = JointKeyPlan::bgv("patients", &["ann", "bob"], 0..=2000);
/// let bob = Certificate::load("bob.certificate")?;
/// let meeting = Meeting::new(&Identity::load("ann.identity")?).connect(&bob, "bob.example:7461");
/// let mut key = JointKey::open(&plan, meeting, "joint-keys")?;
///
/// let count = key.public_key().encrypt(&[12_i64], 0..=1000)?;
/// let counts = key.links().exchange(&count)?;
/// let evaluator = Device::Cpu.vector_evaluator(key.evaluation_key())?;
/// let total = evaluator.upload(&counts[0])? + evaluator.upload(&counts[1])?;
/// assert_eq!(key.decrypt(&total)?, [42]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct JointKey {
    plan: JointKeyPlan,
    sizes: JointPlan,
    /// This party's secret, with its share of the public key.
    share: VectorClientKey,
    key: VectorEvaluationKey,
    journal: Journal,
    links: Links,
}

/// What a party has for a key before any share is shown.
struct Records {
    sizes: JointPlan,
    id: Fingerprint,
    journal: Journal,
    share: VectorClientKey,
}

impl JointKey {
    /// Makes the plan's key with the other parties, or takes the key up again.
    ///
    /// `folder` keeps this party's secret and all that the party has sent. After a failure, call this again with the
    /// same folder, and the same bytes are sent. Never copy the folder, or put an older state of it back.
    pub fn open(
        plan: &JointKeyPlan,
        meeting: Meeting,
        folder: impl AsRef<Path>,
    ) -> Result<Self, JointKeyError> {
        let folder = folder.as_ref();
        plan.check_parties()?;
        let new = plan.request.plan().map_err(JointKeyError::from);
        let open_records = |party: &str, sizes: JointPlan| {
            let id = plan.fingerprint(&sizes);
            let journal = Journal::open(folder, party, id)?;
            let share = own_share(&journal, SECRET, &sizes, id)?;
            Ok::<_, JointKeyError>(Records { sizes, id, journal, share })
        };
        check_meeting(&plan.parties, &meeting)?;
        let mut links;
        let Records { sizes, id, journal, share } =
            match Choice::of(plan, &new, meeting.name(), folder)? {
                None => {
                    let records = open_records(meeting.name(), new?)?;
                    links = meeting.open(records.id)?;
                    records
                }
                Some(choice) => {
                    links = meeting.open(choice.id)?;
                    links.guard(|links| {
                        let sizes = choice.agree(links, &plan.parties)?;
                        open_records(links.name(), sizes)
                    })?
                }
            };
        let key = links.guard(|links| {
            let mut rounds = Rounds { links, journal: &journal, parties: &plan.parties };
            rounds.public_key(COMMITMENTS, id, &sizes, &share)
        })?;
        Ok(Self { plan: plan.clone(), sizes, share, key, journal, links })
    }

    /// Returns the joint public key, with which anyone encrypts.
    pub fn public_key(&self) -> &VectorPublicKey {
        self.key.public_key()
    }

    /// Returns the key of an evaluator, which can add and can multiply by clear values.
    pub fn evaluation_key(&self) -> &VectorEvaluationKey {
        &self.key
    }

    /// Returns the links to the other parties, for sending them vectors.
    pub fn links(&mut self) -> &mut Links {
        &mut self.links
    }

    /// Decrypts with all the other parties, who make the same call on the same vector. Everyone learns the values,
    /// and may show them to anyone. A second call sends the same shares, and gives the same values.
    ///
    /// # Errors
    ///
    /// If a party has another vector, if the plan's flooding would not hide the vector's noise, or if the plan's
    /// decryptions are spent. No share has then been sent. Any error closes the links.
    pub fn decrypt<T: Element>(&mut self, vector: &FheVector<T>) -> Result<Vec<T>, JointKeyError> {
        let Self { plan, sizes, share, key, journal, links } = self;
        links.guard(|links| {
            let ciphertext = vector::joint_ciphertext(sizes, key.public_key(), vector)?;
            let mut rounds = Rounds { links, journal, parties: &plan.parties };
            let shares =
                rounds.decryption_shares(&ciphertext, plan.request.decryptions, |item| {
                    joint::decryption_share(sizes, share, &ciphertext, &ciphertext, item)
                })?;
            let mut values = decrypt(sizes, &ciphertext, &shares).map_err(joint::failed)?;
            values.truncate(vector.len());
            Ok(values)
        })
    }
}

impl fmt::Debug for JointKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("JointKey").field("plan", &self.plan).finish_non_exhaustive()
    }
}
