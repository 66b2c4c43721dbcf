//! A joint key for a plan, whose holders read the totals of contributors' rows.

use super::error::{JointKeyError, JointResult};
use super::journal::Journal;
use super::rounds::{Rounds, own_share, parties_of};
use crate::link::{Links, Meeting, fingerprint_parts};
use backend_default::rlwe::joint::decrypt;
use client::error::program::require;
use client::plan::joint::{read_totals, sizes};
use client::plan::keys::PerScheme;
use client::plan::shares::into_shares;
use client::prelude::{
    CircuitError, ClientPlan, EncryptedValues, ProgramEvaluationKey, ProgramPublicKey, Values,
    VectorClientKey,
};
use client::rlwe::joint;
use commons::file::Stored;
use commons::fingerprint;
use commons::rlwe::JointPlan;

use std::fmt;
use std::iter::zip;
use std::path::Path;

/// One holder's share of the key of a plan that has `Planner::joint_key`, with its links to the other holders.
///
/// Contributors encrypt rows with the [public key](Self::public_key), and only all the holders together can read their totals.
/// The holders and the server are assumed to follow the protocol. Then all holders but one, even with the server and every
/// encrypted row, learn only the totals. **Contributors are trusted to keep to the declared ranges.**
///
/// ```no_run
/// use pozzolan::prelude::*;
///
/// // Ann's side. Bob accepts her call, and makes the same two calls.
/// let plan = ClientPlan::load("survey.plan")?;
/// let bob = Certificate::load("bob.certificate")?;
/// let meeting = Meeting::new(&Identity::load("ann.identity")?).connect(&bob, "bob.example:7461");
/// let mut key = JointProgramKey::open("survey", &plan, meeting, "joint-keys")?;
/// key.public_key().save("survey.public")?;
/// key.evaluation_key().save("survey.key")?;
///
/// let totals = key.decrypt(&EncryptedValues::load("survey.reply")?)?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct JointProgramKey {
    /// The names of the holders, in alphabetical order.
    parties: Vec<String>,
    /// For each parameter set, the flooding and this holder's secret.
    shares: Vec<(JointPlan, VectorClientKey)>,
    public: ProgramPublicKey,
    evaluation: ProgramEvaluationKey,
    journal: Journal,
    links: Links,
}

impl JointProgramKey {
    /// Makes a plan's key with the other holders, or takes the key up again. A new name gives a new key.
    ///
    /// `folder` keeps this holder's secret and all that the holder has sent. After a failure, call this again with the
    /// same folder, and the same bytes are sent. Never copy the folder, or put an older state of it back.
    pub fn open(
        name: &str,
        plan: impl Into<ClientPlan>,
        meeting: Meeting,
        folder: impl AsRef<Path>,
    ) -> Result<Self, JointKeyError> {
        let interface = plan.into().interface;
        let sets = sizes(&interface)?;
        let parties = parties_of(&meeting);
        for (sizes, _) in &sets {
            let holders = sizes.parameters.settings().key_shares;
            let met = parties.len();
            require(
                holders == met,
                format_args!("the plan is for {holders} holders, and {met} meet"),
            )?;
        }
        let plan_bytes = interface.fingerprint.to_bytes();
        let mut parts = vec![name.as_bytes(), &plan_bytes];
        parts.extend(parties.iter().map(String::as_bytes));
        let plan_id = fingerprint_parts("pozzolan joint key of a plan", &parts);
        let journal = Journal::open(folder.as_ref(), meeting.name(), plan_id)?;

        let mut links = meeting.open(plan_id)?;
        let mut shares = Vec::new();
        let mut keys = Vec::new();
        links.guard(|links| -> JointResult {
            let mut rounds = Rounds { links, journal: &journal, parties: &parties };
            for (number, (sizes, product_level)) in (0..).zip(sets) {
                let id = fingerprint::derive("pozzolan joint parameter set", plan_id, &[number]);
                let share = own_share(&journal, &format!("secret-{number}.pzl"), &sizes, id)?;
                let commitments = format!("commitments-{number}.pzl");
                let mut key = rounds.public_key(&commitments, id, &sizes, &share)?;
                if let Some(level) = product_level {
                    let name = key.public.fingerprint();
                    key.keys = rounds.relinearization_key(name, &sizes, &share, level)?;
                }
                shares.push((sizes, share));
                keys.push(key);
            }
            Ok(())
        })?;
        let public = Vec::from_iter(keys.iter().map(|key| key.public.clone()));
        let plan = interface.fingerprint;
        let evaluation = ProgramEvaluationKey { plan, keys: PerScheme::Rlwe(keys), switch: None };
        let public = ProgramPublicKey::new(interface, public)?;
        Ok(Self { parties, shares, public, evaluation, journal, links })
    }

    /// Returns the key with which contributors encrypt.
    pub fn public_key(&self) -> &ProgramPublicKey {
        &self.public
    }

    /// Returns the key that a server runs the plan with.
    pub fn evaluation_key(&self) -> &ProgramEvaluationKey {
        &self.evaluation
    }

    /// Decrypts a reply with all the other holders, who make the same call on the same reply. Everyone learns the totals,
    /// and may show them to anyone. A second call sends the same shares.
    ///
    /// # Errors
    ///
    /// Fails if a holder has another reply, if it is of another plan or key, or if the key has decrypted 65,536 ciphertexts. Any
    /// error closes the links.
    pub fn decrypt(&mut self, reply: &EncryptedValues) -> Result<Values, JointKeyError> {
        let Self { parties, shares, public, journal, links, .. } = self;
        let sets = Vec::from_iter(zip(&*shares, &public.keys));
        links.guard(|links| {
            let mut rounds = Rounds { links, journal, parties };
            read_totals(&public.interface, reply, |domain, batch, layout| {
                let ((sizes, share), key) = sets[domain];
                let under = batch.fingerprints();
                key.check(under.parameters, under.key).map_err(CircuitError::from)?;
                // Each holder adds residues that sum to zero, so the slots hide the rows even if the server's are known.
                let shifted = into_shares(batch, layout)?;
                let allowed = JointPlan::PROGRAM_DECRYPTIONS;
                let shares = rounds.decryption_shares(batch, allowed, |item| {
                    joint::decryption_share(sizes, share, batch, &shifted, item)
                })?;
                Ok(decrypt(sizes, batch, &shares).map_err(joint::failed)?)
            })
        })
    }
}

impl fmt::Debug for JointProgramKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("JointProgramKey").field("holders", &self.parties).finish_non_exhaustive()
    }
}
