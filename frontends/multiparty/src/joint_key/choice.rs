//! Choosing between a new key, which keeps to the modulus budget, and a stored one that fills the modulus limit.
//!
//! The two plans differ only for a deep key. Its parties then tell each other how far each has come with a key at the
//! limit. They take that key up only if one has recorded the commitments, since until then no share of it was shown.

use super::error::{JointKeyError, JointResult};
use super::journal::Journal;
use super::plan::JointKeyPlan;
use crate::link::{Links, Message, fingerprint_parts};
use commons::fingerprint::Fingerprint;
use commons::rlwe::JointPlan;
use std::iter::zip;
use std::path::Path;

/// The record of a party's secret and its share of the public key.
pub(super) const SECRET: &str = "secret.pzl";
/// The record of all the parties' commitments.
pub(super) const COMMITMENTS: &str = "commitments.pzl";

/// How far a party has come with a key.
#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Absent = 0,
    HasSecret = 1,
    Committed = 2,
}

/// The two plans that a deep key may have, as one party sees them.
pub(super) struct Choice {
    new: JointResult<JointPlan>,
    at_limit: JointPlan,
    /// How far this party has come with the key at the limit.
    stage: Stage,
    /// A digest of both plans, on which the parties meet.
    pub id: Fingerprint,
}

impl Choice {
    /// Returns the choice of a party with records in `folder`, unless the plan of a new key, `new`, is the only one.
    pub(super) fn of(
        plan: &JointKeyPlan,
        new: &JointResult<JointPlan>,
        party: &str,
        folder: &Path,
    ) -> JointResult<Option<Self>> {
        let Ok(at_limit) = plan.request.plan_at_limit() else { return Ok(None) };
        let stored_id = plan.fingerprint(&at_limit);
        let new_id = new.as_ref().ok().map(|sizes| plan.fingerprint(sizes));
        if new_id == Some(stored_id) {
            return Ok(None);
        }
        let has = |record| Journal::has(folder, party, stored_id, record);
        let stage = match (has(SECRET)?, has(COMMITMENTS)?) {
            (_, true) => Stage::Committed,
            (true, false) => Stage::HasSecret,
            (false, false) if new.is_err() => return Ok(None),
            (false, false) => Stage::Absent,
        };
        let ids = [stored_id, new_id.unwrap_or_default()].map(Fingerprint::to_bytes);
        let id = fingerprint_parts("pozzolan threshold plans", &[ids.as_flattened()]);
        Ok(Some(Self { new: new.clone(), at_limit, stage, id }))
    }

    /// Returns the plan that all the parties take. `parties` has their names, in alphabetical order.
    pub(super) fn agree(self, links: &mut Links, parties: &[String]) -> JointResult<JointPlan> {
        let stages = links.exchange(&Message(vec![self.stage as u64]))?;
        let first_at = |stage: Stage| {
            zip(parties, &stages).find(|(_, Message(words))| *words == [stage as u64])
        };
        match (first_at(Stage::Committed), first_at(Stage::Absent)) {
            (None, _) => self.new,
            (Some(_), None) => Ok(self.at_limit),
            (Some(_), Some((party, _))) => Err(JointKeyError::ChangedShare { peer: party.clone() }),
        }
    }
}
