//! The privacy accountant, in zero-concentrated differential privacy (zCDP; Bun and Steinke, arXiv 1605.02065).
//!
//! Discrete Gaussian noise of parameter `sigma`, on integer sums that one label moves by at most `distance`, costs
//! `rho = distance^2 / (2 sigma^2)`, and costs add up. A total of `rho` gives `(epsilon, delta)` for every Rényi
//! order `a > 1`, with `epsilon = a rho + ln(1 - 1/a) - ln(a delta) / (a - 1)`. Both formulas are from Canonne, Kamath
//! and Steinke (arXiv 2004.00010).

use crate::error::{TrainingError, TrainingResult, require};
use crate::ledger::PrivacyLedger;

/// How much the labels may reveal, and how much they have revealed. Nothing is claimed from the sampling of batches.
///
/// What is spent outlasts the process in a [`PrivacyLedger`]: the one that [`ledger`](Self::ledger) names, or else
/// the party's own, which [`LabelHolder::serve`](crate::labels::LabelHolder::serve) opens.
///
/// ```
/// use pozzolan::prelude::*;
///
/// let mut budget = PrivacyBudget::new(1.0, 1e-5)?;
/// let noise = budget.noise_multiplier(10)?;
/// for _epoch in 0..10 {
///     budget.spend(noise)?;
/// }
/// assert!((0.999..=1.0).contains(&budget.epsilon_spent()));
/// assert!(matches!(budget.spend(noise), Err(TrainingError::BudgetSpent { .. })));
/// # Ok::<(), TrainingError>(())
/// ```
#[derive(Debug, PartialEq)]
pub struct PrivacyBudget {
    epsilon: f64,
    delta: f64,
    rho_spent: f64,
    ledger: Option<PrivacyLedger>,
}

/// Returns the minimum of a function of the order `a > 1`, by ternary search on `ln(a - 1)`. The function must have
/// one valley. Every order gives a true bound, so a miss is safe.
fn minimize_over_orders(function: impl Fn(f64) -> f64) -> f64 {
    let value_at = |log: f64| function(1.0 + log.exp());
    let mut low = -30.0;
    let mut high = 40.0;
    for _ in 0..100 {
        let third = (high - low) / 3.0;
        if value_at(low + third) < value_at(high - third) { high -= third } else { low += third }
    }
    value_at(low)
}

impl PrivacyBudget {
    /// Makes a budget of `(epsilon, delta)`-differential privacy against a change of any one label. Take a `delta`
    /// well below one over the number of rows.
    pub fn new(epsilon: f64, delta: f64) -> Result<Self, TrainingError> {
        require((1e-3..=1e3).contains(&epsilon), "epsilon must be from 0.001 to 1000")?;
        require((1e-100..=0.1).contains(&delta), "delta must be from 1e-100 to 0.1")?;
        Ok(Self { epsilon, delta, rho_spent: 0.0, ledger: None })
    }

    /// Makes the budget the total of all that a ledger records, in earlier runs and in this one.
    ///
    /// # Errors
    ///
    /// Fails if the budget has a ledger already, or if what the budget has spent so far cannot be recorded.
    pub fn ledger(mut self, ledger: PrivacyLedger) -> Result<Self, TrainingError> {
        self.attach_ledger(ledger)?;
        Ok(self)
    }

    pub(crate) fn has_ledger(&self) -> bool {
        self.ledger.is_some()
    }

    pub(crate) fn attach_ledger(&mut self, mut ledger: PrivacyLedger) -> TrainingResult {
        require(!self.has_ledger(), "a budget has only one ledger")?;
        let total = self.rho_spent + ledger.rho();
        ledger.record(total)?;
        self.rho_spent = total;
        self.ledger = Some(ledger);
        Ok(())
    }

    /// Returns what epsilon has besides `a rho`, at the order `a`.
    fn conversion_term(&self, order: f64) -> f64 {
        (-1.0 / order).ln_1p() - (order * self.delta).ln() / (order - 1.0)
    }

    /// Returns the epsilon that the budget allows.
    pub fn epsilon(&self) -> f64 {
        self.epsilon
    }

    /// Returns the budget's delta.
    pub fn delta(&self) -> f64 {
        self.delta
    }

    /// Returns the epsilon of what has been spent, at the budget's delta. The result passes the budget only if a
    /// ledger records more.
    pub fn epsilon_spent(&self) -> f64 {
        if self.rho_spent == 0.0 {
            return 0.0;
        }
        let epsilon_at = |order| order * self.rho_spent + self.conversion_term(order);
        let bound = minimize_over_orders(epsilon_at).max(0.0);
        if self.rho_left() < 0.0 { bound } else { bound.min(self.epsilon) }
    }

    /// Returns the largest `rho` that converts to the budget at some order, less what has been spent.
    fn rho_left(&self) -> f64 {
        let allowed =
            -minimize_over_orders(|order| (self.conversion_term(order) - self.epsilon) / order);
        allowed - self.rho_spent
    }

    /// Returns the noise with which the rest of the budget lasts for `epochs` more passes over the labels. The
    /// multiplier is the noise's deviation, over the most that one label moves a sum by.
    ///
    /// # Errors
    ///
    /// Fails if under a hundredth of the budget is left.
    pub fn noise_multiplier(&self, epochs: usize) -> Result<f64, TrainingError> {
        let left = self.rho_left();
        if left < 0.01 * (left + self.rho_spent) {
            return Err(TrainingError::BudgetSpent { epsilon: self.epsilon });
        }
        // The margin covers the roundings in adding up the costs.
        Ok((epochs as f64 / (2.0 * left)).sqrt() * (1.0 + 1e-9))
    }

    /// Counts one pass over the labels with that much noise, and returns once the ledger has the cost on the disk.
    /// If too little is left, nothing is spent.
    pub fn spend(&mut self, noise_multiplier: f64) -> Result<(), TrainingError> {
        let cost = 0.5 / noise_multiplier.powi(2);
        if cost.is_nan() || cost > self.rho_left() {
            return Err(TrainingError::BudgetSpent { epsilon: self.epsilon });
        }
        self.rho_spent += cost;
        if let Some(ledger) = &mut self.ledger {
            ledger.record(self.rho_spent)?;
        }
        Ok(())
    }
}
