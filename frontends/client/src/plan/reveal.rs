//! Decrypting reals so that anyone may see them.
//!
//! The error of a CKKS result is a linear function of the secret key, which whoever has the ciphertext can solve
//! for (Li and Micciancio, ePrint 2020/1533). Rounding is no cure, since a value near a boundary shows the sign
//! of its noise. So each real is [flooded](super::flooding) first, and the key's [ledger](super::ledger) counts it.

use crate::error::program::{Outcome, ProgramError, require};
use crate::plan::flags::Verdict;
use crate::plan::interface::Port;
use crate::plan::keys::{EncryptedValues, ProgramClientKey};
use crate::plan::number::ElementType;
use crate::plan::values::Values;
use commons::file::{Save, Stored};
use std::path::PathBuf;

impl ProgramClientKey {
    /// Decrypts outputs so that they may be shown to anyone, even to the server (IND-CPA-D).
    ///
    /// Integers are exact. Each real gets fresh flooding noise, within the plan's error, which hides the noise that
    /// would reveal the key. Each reply with reals spends part of the key's
    /// [budget](crate::prelude::Explanation::reply_budget). Decrypting the same reply again gives the same values, and
    /// spends nothing.
    ///
    /// # Errors
    ///
    /// Fails if the outputs are for another plan, if the budget is spent, or if the spending cannot be recorded.
    pub fn decrypt(&self, outputs: &EncryptedValues) -> Result<Values, ProgramError> {
        let rows = self.interface.slot_layout.rows;
        let (values, verdict) = self.decrypt_rows(outputs, rows, rows)?;
        self.unless_refused(values, &verdict)
    }

    /// Decrypts only the first `rows` of each output's `of_rows`, and spends the budget on those alone. It also says which
    /// of them the plan's flags refuse.
    #[doc(hidden)]
    pub fn decrypt_rows(
        &self,
        outputs: &EncryptedValues,
        rows: usize,
        of_rows: usize,
    ) -> Outcome<(Values, Verdict)> {
        // Whether a row is refused may be shown too, so its flags are flooded before they are read.
        let mut values = self.reveal(outputs, rows, of_rows)?;
        let shown = self.interface.slot_layout.rows * rows.min(of_rows) / of_rows;
        let verdict = Verdict::take(&self.interface, &mut values, shown)?;
        Ok((values, verdict))
    }

    /// Returns the first `rows` of each output's `of_rows`, with each real flooded.
    fn reveal(&self, outputs: &EncryptedValues, rows: usize, of_rows: usize) -> Outcome<Values> {
        let mut values = self.open_all(outputs)?;
        let is_real = |port: &&Port| port.declared.kind == ElementType::Real;
        let ports = Vec::from_iter(self.interface.outputs.iter().filter(is_real));
        let Some(secret) = self.secrets.parts().first() else { return Ok(values) };
        if ports.is_empty() {
            return Ok(values);
        }
        let shown = |port: &Port| port.declared.len() * rows.min(of_rows) / of_rows;
        let digest = digest(outputs, rows)?;
        if let Some(budget) = self.interface.value_budget() {
            require(budget > 0, "the plan has no room to flood its reals: use `decrypt_private`")?;
            let needed = ports.iter().map(|port| shown(port) as u64).sum();
            let (words, _) = digest.as_bytes().as_chunks();
            let name = [words[0], words[1]].map(u64::from_le_bytes);
            self.ledger.update(self.fingerprints(), |spent| spent.reveal(name, needed, budget))?;
        }

        let mut generator = secret.decryption_generator(digest.as_bytes());
        let deviation = self.interface.policy.flood_deviation(ElementType::Real);
        // The low bits of a sum of doubles could still be those of the raw value.
        let step = libm::exp2(libm::log2(deviation / 2.0).floor());
        for port in ports {
            let mut reals = values.get::<f64>(&port.declared.name)?;
            reals.truncate(shown(port));
            let mut flood = vec![0.0; reals.len()];
            generator.fill_real_flood(&mut flood);
            for (real, noise) in reals.iter_mut().zip(flood) {
                *real = ((*real + noise * deviation) / step).round() * step + 0.0;
            }
            values = values.with(&port.declared.name, &reals);
        }
        Ok(values)
    }

    /// Returns how many more full replies [`Self::decrypt`] will accept, or `None` if there is no limit. At 0, make a
    /// new key.
    ///
    /// # Errors
    ///
    /// Fails if the record of the key's budget cannot be read.
    pub fn replies_left(&self) -> Result<Option<u64>, ProgramError> {
        let reply = self.interface.real_count() as u64;
        Ok(self.values_left()?.map(|values| values / reply))
    }

    /// Returns how many more real values new queries may ask for, if there is a limit.
    #[doc(hidden)]
    pub fn values_left(&self) -> Outcome<Option<u64>> {
        let Some(budget) = self.interface.value_budget() else { return Ok(None) };
        self.ledger.update(self.fingerprints(), |spent| Ok(Some(spent.left(budget))))
    }

    /// Sets budget aside for the real values that a query will bring, so that no query is sent in vain.
    #[doc(hidden)]
    pub fn reserve_values(&self, needed: u64) -> Outcome {
        let Some(budget) = self.interface.value_budget() else { return Ok(()) };
        self.ledger.update(self.fingerprints(), |spent| spent.ask(needed, budget))
    }

    /// Records what this key and its clones spend of their budget in the file at `path`.
    ///
    /// By default, a key that has been saved or loaded keeps its record under `pozzolan/budgets` in `$XDG_STATE_HOME`,
    /// or else in `~/.local/state`. Use one record for a key's whole life.
    ///
    /// # Errors
    ///
    /// Fails if the key has already spent some of its budget in memory, and that amount cannot be written to `path`.
    pub fn with_ledger(self, path: impl Into<PathBuf>) -> Result<Self, ProgramError> {
        self.ledger.move_to_disk(Some(path.into()))?;
        Ok(self)
    }

    /// Moves the record of this key's budget to its file, as saving the key does. Call this before the process forks, so
    /// that the copies of the key spend one budget.
    #[doc(hidden)]
    pub fn share_budget(&self) -> Outcome {
        self.ledger.move_to_disk(None)
    }
}

/// Hashes a reply, with the number of its rows that are shown.
fn digest(outputs: &EncryptedValues, rows: usize) -> Outcome<blake3::Hash> {
    let mut hasher = blake3::Hasher::new();
    hasher.update(&(rows as u64).to_le_bytes());
    outputs.write_to(&mut hasher)?;
    Ok(hasher.finalize())
}
