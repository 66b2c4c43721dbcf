//! What the holders of a joint key agree on beforehand.

use super::error::{JointKeyError, JointResult};
use crate::link::{MAX_PARTIES, check_name, fingerprint_parts};
use commons::fingerprint::Fingerprint;
use commons::rlwe::{JointPlan, JointRequest, RlweParameters};
use specification::prelude::RlweRange;
use std::ops::RangeInclusive;

/// Who shares a key, and what they will compute under it. Every party makes the same plan.
///
/// The parameters, and the flooding (smudging noise) of each decryption share, follow from the plan alone.
///
/// ```
/// use pozzolan::prelude::*;
///
/// let plan = JointKeyPlan::ckks("doses", &["ann", "bob"], 0.0..=100.0, 0.1).decryptions(4);
/// assert!(plan.parameters()?.slot_count() >= 2048);
///
/// let alone = JointKeyPlan::bgv("votes", &["ann"], 0..=1000);
/// assert!(matches!(alone.parameters(), Err(JointKeyError::Parties)));
/// # Ok::<(), JointKeyError>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct JointKeyPlan {
    name: String,
    /// The names of the parties, in alphabetical order.
    pub(super) parties: Vec<String>,
    pub(super) request: JointRequest,
}

impl JointKeyPlan {
    fn new(name: &str, parties: &[&str], range: RlweRange) -> Self {
        let mut parties = Vec::from_iter(parties.iter().map(|&party| party.to_owned()));
        parties.sort();
        let request = JointRequest {
            range,
            error: 0.0,
            is_scale_invariant: false,
            depth: 0,
            shares: parties.len(),
            decryptions: 16,
        };
        Self { name: name.into(), parties, request }
    }

    /// Plans a BGV key for exact integers in `range`, results included, among 2 to 64 parties. A new name gives a
    /// new key.
    pub fn bgv(name: &str, parties: &[&str], range: RangeInclusive<i64>) -> Self {
        Self::new(name, parties, range.into())
    }

    /// Plans a BFV key for exact integers in `range`, results included.
    pub fn bfv(name: &str, parties: &[&str], range: RangeInclusive<i64>) -> Self {
        let mut plan = Self::bgv(name, parties, range);
        plan.request.is_scale_invariant = true;
        plan
    }

    /// Plans a CKKS key for reals in `range`, results included, which decrypt to within `error`.
    pub fn ckks(name: &str, parties: &[&str], range: RangeInclusive<f64>, error: f64) -> Self {
        let mut plan = Self::new(name, parties, range.into());
        plan.request.error = error;
        plan
    }

    /// Makes room for this many products by clear vectors or reals in a row, in place of none.
    #[must_use]
    pub fn depth(mut self, depth: usize) -> Self {
        self.request.depth = depth;
        self
    }

    /// Sets how many ciphertexts the key may ever decrypt, in place of 16. A ciphertext holds a vector of up to
    /// [`slot_count`](RlweParameters::slot_count) values, which is at least 2,048.
    #[must_use]
    pub fn decryptions(mut self, decryptions: u64) -> Self {
        self.request.decryptions = decryptions;
        self
    }

    /// Returns the parameters that a new key will have. A deep key that is stored already can have others, which its
    /// public key tells.
    pub fn parameters(&self) -> Result<RlweParameters, JointKeyError> {
        self.check_parties()?;
        Ok(self.request.plan()?.parameters)
    }

    /// Refuses a list of parties that cannot share a key.
    pub(super) fn check_parties(&self) -> JointResult {
        for party in &self.parties {
            check_name(party)?;
        }
        let are_distinct = self.parties.windows(2).all(|pair| pair[0] != pair[1]);
        if !are_distinct || !(2..=MAX_PARTIES).contains(&self.parties.len()) {
            return Err(JointKeyError::Parties);
        }
        Ok(())
    }

    /// Returns a digest of all that the parties must agree on. The digest also names the folder of their records.
    pub(super) fn fingerprint(&self, sizes: &JointPlan) -> Fingerprint {
        let words = [sizes.level as u64, sizes.flood_bits.into(), self.request.decryptions];
        let words = words.map(u64::to_le_bytes);
        let parameters = sizes.parameters.fingerprint().to_bytes();
        let mut parts = vec![self.name.as_bytes(), &parameters, words.as_flattened()];
        parts.extend(self.parties.iter().map(String::as_bytes));
        fingerprint_parts("pozzolan threshold plan", &parts)
    }
}
