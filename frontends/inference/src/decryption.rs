//! From a reply to each row's predictions, and the budget that this spends.

use crate::batch::EncryptedRows;
use crate::contract::Contract;
use crate::error::{ModelError, Outcome};
use crate::parties::ModelClientPlan;
use crate::prediction::{Prediction, Predictions};
use crate::terms::{Encoding, LOGITS, MARK_ERROR, Reply};
use client::plan::flags::Verdict;
use client::prelude::{ProgramClientKey, ProgramError, Values};
use std::iter::zip;

/// Returns some predictions, unless a row was refused.
fn whole(predictions: Predictions) -> Outcome<Predictions> {
    let Verdict { outside, refused } = &predictions.verdict;
    if !refused.is_empty() {
        return Err(ModelError::FailedCheck { outside: outside.clone(), refused: refused.len() });
    }
    if !predictions.ill_conditioned.is_empty() {
        return Err(ModelError::IllConditioned { rows: predictions.ill_conditioned });
    }
    Ok(predictions)
}

impl ModelClientPlan {
    /// Decrypts one batch of a reply. The predictions may be shown to anyone, as those of [`ProgramClientKey::decrypt`]
    /// may.
    ///
    /// Scores that differ only by noise count as a tie, which is broken as the clear model breaks it.
    ///
    /// # Errors
    ///
    /// Fails if the key or the reply is for another plan, or if the key has too few [rows left](Self::rows_left). Also
    /// fails if a row has failed the range check or is [ill-conditioned](Predictions::ill_conditioned).
    /// [`Self::decrypt_accepted`] returns the other rows in that case.
    pub fn decrypt(
        &self,
        key: &ProgramClientKey,
        reply: &EncryptedRows,
    ) -> Result<Predictions, ModelError> {
        whole(self.decrypt_accepted(key, reply)?)
    }

    /// Decrypts several batches as [`Self::decrypt`] does, and joins their predictions. Row numbers continue from one
    /// batch to the next.
    pub fn decrypt_all(
        &self,
        key: &ProgramClientKey,
        replies: &[EncryptedRows],
    ) -> Result<Predictions, ModelError> {
        let mut all = Predictions::new(Vec::new(), Vec::new());
        for reply in replies {
            all.append(self.decrypt_accepted(key, reply)?);
        }
        whole(all)
    }

    /// Decrypts one batch as [`Self::decrypt`] does, but does not fail on a bad row. This is the command's
    /// `--keep-going`.
    ///
    /// A row's predictions are empty if the range check [refused](Predictions::refused) the row, or if the row is
    /// [ill-conditioned](Predictions::ill_conditioned).
    #[doc(alias = "keep_going")]
    pub fn decrypt_accepted(
        &self,
        key: &ProgramClientKey,
        reply: &EncryptedRows,
    ) -> Result<Predictions, ModelError> {
        self.check_key(key)?;
        self.check_count(reply.rows)?;
        self.finish(key.decrypt_rows(&reply.values, reply.rows, self.rows()), reply.rows)
    }

    /// Decrypts one batch without flooding noise, and spends none of the key's budget.
    ///
    /// **Keep these predictions private.** Whoever sees both their noise and the reply can find the key.
    pub fn decrypt_private(
        &self,
        key: &ProgramClientKey,
        reply: &EncryptedRows,
    ) -> Result<Vec<Vec<Prediction>>, ModelError> {
        self.check_key(key)?;
        self.check_count(reply.rows)?;
        whole(self.finish(key.decrypt_rows_private(&reply.values, reply.rows), reply.rows)?)
            .map(Vec::from)
    }

    /// Returns the most that a rounded real from [`Self::decrypt`] is off by. This equals [`Self::error`], or is up to
    /// a quarter larger if the plan has [no room for flooding noise](client::prelude::ReplyBudget::Unplanned).
    pub fn flooded_error(&self) -> f64 {
        match self.plan.unplanned_error() {
            0.0 => self.error(),
            flood => self.error() + self.terms.tail.gain() * flood,
        }
    }

    /// Returns some row of predictions, which shows the kind of each column.
    #[doc(hidden)]
    pub fn example_row(&self) -> Option<Vec<Prediction>> {
        self.terms.tail.finish(&vec![1.0; self.logit_count()]).ok()?.pop()
    }

    /// Returns the number of logits that a reply has for each row. Each logit spends one value of a key's budget.
    pub fn logit_count(&self) -> usize {
        self.terms.tail.width()
    }

    /// Returns the number of range-check flags that a reply has for each row. Each flag spends one value of a key's
    /// budget.
    pub fn flag_count(&self) -> usize {
        self.plan.interface.outputs.len() - 1
    }

    /// Returns how many more rows a key may decrypt, or `None` if there is no limit. At 0, make a new key.
    ///
    /// # Errors
    ///
    /// Fails if the record of the key's budget cannot be read.
    pub fn rows_left(&self, key: &ProgramClientKey) -> Result<Option<u64>, ModelError> {
        let values = key.values_left().map_err(ModelError::Program)?;
        Ok(values.map(|values| values / (self.logit_count() + self.flag_count()) as u64))
    }

    /// Returns an error if the key has fewer than `rows` [rows left](Self::rows_left). The check spends none of the
    /// budget.
    pub fn check_rows_left(&self, key: &ProgramClientKey, rows: u64) -> Result<(), ModelError> {
        let needed = rows.saturating_mul((self.logit_count() + self.flag_count()) as u64);
        match key.values_left().map_err(ModelError::Program)? {
            Some(left) if left < needed => {
                Err(ModelError::Program(ProgramError::BudgetSpent { needed, left }))
            }
            _ => Ok(()),
        }
    }

    /// Reserves enough of a key's budget to decrypt `rows` rows. Call this before sending a query, so that its reply is
    /// sure to be within the budget.
    ///
    /// # Errors
    ///
    /// Fails if the key has fewer [rows left](Self::rows_left), or if this cannot be recorded.
    pub fn reserve_rows(&self, key: &ProgramClientKey, rows: u64) -> Result<(), ModelError> {
        let values = rows.saturating_mul((self.logit_count() + self.flag_count()) as u64);
        key.reserve_values(values).map_err(ModelError::Program)
    }

    /// Returns the predictions of the first `rows` rows, from a plan's outputs.
    pub(crate) fn finish(
        &self,
        outputs: Result<(Values, Verdict), ProgramError>,
        rows: usize,
    ) -> Outcome<Predictions> {
        let (outputs, verdict) = outputs.map_err(ModelError::Program)?;
        let width = self.logit_count();
        let logits = match &self.terms.encoding {
            Encoding::Keys(_, fixed_point) => {
                outputs.get::<i64>(LOGITS).map(|sums| fixed_point.read(&sums[..rows * width]))
            }
            _ => outputs.get::<f64>(LOGITS),
        };
        let logits = logits.map_err(ModelError::Program)?;
        let is_decided = |row: &usize| {
            self.terms.reply == Reply::Logits
                || logits[row * width..][..width].iter().any(|&mark| mark > 3.0 * MARK_ERROR)
        };
        let accepted = (0..rows).filter(|row| verdict.refused.binary_search(row).is_err());
        let accepted = Vec::from_iter(accepted.filter(is_decided));
        let mut all =
            Predictions { verdict, ..Predictions::new(vec![Vec::new(); rows], Vec::new()) };
        if !accepted.is_empty() {
            self.finish_rows(&logits, &accepted, &mut all)?;
        }
        Ok(all)
    }

    /// Enters the predictions of some rows among `all`. Where the tail fails, halving finds the rows that it fails for.
    fn finish_rows(&self, logits: &[f64], rows: &[usize], all: &mut Predictions) -> Outcome {
        let width = self.logit_count();
        let own = rows.iter().flat_map(|row| &logits[row * width..][..width]);
        match self.finish_logits(&Vec::from_iter(own.copied())) {
            Ok(found) => {
                all.near_ties.extend(found.near_ties.iter().map(|&index| rows[index]));
                zip(rows, found.rows).for_each(|(&row, cells)| all.rows[row] = cells);
            }
            Err(error) if self.terms.tail.has_bounded_gain() => return Err(error),
            Err(_) if rows.len() == 1 => all.ill_conditioned.push(rows[0]),
            Err(_) => {
                for half in rows.chunks(rows.len().div_ceil(2)) {
                    self.finish_rows(logits, half, all)?;
                }
            }
        }
        Ok(())
    }

    fn finish_logits(&self, logits: &[f64]) -> Outcome<Predictions> {
        let tail = &self.terms.tail;
        if let Encoding::Keys(_, fixed_point) = &self.terms.encoding {
            tail.check_error(logits, fixed_point.error, self.terms.unrounded_error())?;
            // The roundings of many leaves stay far from their worst case, as noise does.
            return tail.finish_within(logits, fixed_point.error / 2.0, self.error());
        }
        if self.terms.reply == Reply::Label {
            // Every other mark is 0, so no noise can change the label.
            return tail.finish_within(logits, 0.0, 0.0);
        }
        let bound = self.plan.explain().error_bound;
        let radius = match self.contract() {
            Contract::Measured(measurement) => measurement.logit_error,
            _ => bound + self.plan.unplanned_error(),
        };
        let allowed = self.terms.unrounded_error() + (self.flooded_error() - self.error());
        tail.check_error(logits, radius, allowed)?;
        // The floods take half of the error, and the other half is a worst case that noise stays far from. A
        // wider band would call more true differences ties. The near ties are found with the whole error.
        let mut predictions = tail.finish_within(logits, bound / 2.0, self.flooded_error())?;
        if let Contract::Measured(_) = self.contract() {
            // The plan's own bound leaves the polynomials out.
            predictions.near_ties.extend(tail.ties_within(logits, radius)?);
            predictions.near_ties.sort_unstable();
            predictions.near_ties.dedup();
        }
        Ok(predictions)
    }
}
