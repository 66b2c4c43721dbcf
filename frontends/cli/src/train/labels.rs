//! `pozzolan train labels`: the party that has the labels and the budget.

use super::common::{Common, advise, reporter};
use super::examples::Examples;
use crate::error::{Error, refusal};
use crate::party::Approach;
use pozzolan::prelude::{Identity, LabelHolder, PrivacyBudget, PrivacyLedger};
use std::path::PathBuf;

#[derive(clap::Args)]
pub(crate) struct Options {
    #[command(flatten)]
    pub(super) common: Common,
    /// The name of the column of labels, if the table has others
    #[arg(long, value_name = "NAME")]
    column: Option<String>,
    /// How many classes there could be; the labels count from 0
    #[arg(long, value_name = "N", default_value_t = 2)]
    classes: u16,
    /// The epsilon of the privacy budget, which covers this run and all earlier runs in the ledger
    #[arg(long, value_name = "E")]
    epsilon: f64,
    /// The delta of the privacy budget [default: the largest power of ten that is at most 1 / (10 x rows)]
    #[arg(long, value_name = "D")]
    delta: Option<f64>,
    /// The file that records the budget spent; use a separate one for each set of people's labels [default: the
    /// identity's own ledger]
    #[arg(long, value_name = "FILE")]
    ledger: Option<PathBuf>,
}

impl Options {
    fn open_ledger(&self, identity: &Identity) -> Result<PrivacyLedger, Error> {
        let [identity_file, _] = self.common.contact.files();
        let ledger = match &self.ledger {
            Some(path) => PrivacyLedger::open(path),
            None => PrivacyLedger::of_party(&identity.certificate(), Some(identity_file)),
        };
        ledger.map_err(advise)
    }
}

/// Returns each row's class.
fn classes_of(examples: &Examples, classes: u16) -> Result<Vec<usize>, Error> {
    let is_class = |label: &f64| label.fract() == 0.0 && (0.0..f64::from(classes)).contains(label);
    if let Some(row) = examples.values.iter().position(|label| !is_class(label)) {
        let label = examples.values[row];
        let cause = format!("{}: {label} is none of the {classes} classes", examples.place(row, 0));
        return Err(refusal(cause, "number the classes from 0, and say how many with --classes"));
    }
    Ok(examples.values.iter().map(|&label| label as usize).collect())
}

/// Returns the power of ten below a tenth of one over the rows.
pub fn usual_delta(rows: usize) -> f64 {
    1.0 / 10f64.powi((10 * rows).saturating_sub(1).max(1).ilog10() as i32 + 1)
}

/// Returns what a budget has spent, and where that is recorded.
fn account(budget: &PrivacyBudget, places: &str) -> String {
    let spent = budget.epsilon_spent();
    format!("epsilon {spent:.3} at delta {:e} is spent, as recorded in {places}", budget.delta())
}

pub(super) fn run(options: &Options) -> Result<(), Error> {
    let examples = Examples::labels(&options.common, &options.column)?;
    let labels = classes_of(&examples, options.classes)?;
    let delta = options.delta.unwrap_or_else(|| usual_delta(labels.len()));
    let budget = PrivacyBudget::new(options.epsilon, delta)?;

    let contact = &options.common.contact;
    let identity = contact.identity()?;
    let ledger = options.open_ledger(&identity)?;
    let places = Vec::from_iter(ledger.paths().iter().map(|path| path.display().to_string()));
    let places = places.join(" and ");
    let budget = budget.ledger(ledger).map_err(advise)?;
    if budget.noise_multiplier(1).is_err() {
        let cause = format!(
            "nothing is left of --epsilon {}: {}",
            options.epsilon,
            account(&budget, &places)
        );
        let remedy = "a larger --epsilon lets these labels reveal more. Only for other people's labels, \
                      start a new record with --ledger FILE";
        return Err(refusal(cause, remedy));
    }

    let holder = LabelHolder::new(&labels, options.classes.into(), budget)?;
    let mut holder = examples.ids.into_iter().fold(holder, LabelHolder::ids);
    let result = holder.serve(contact.meeting(&identity, Approach::Listen)?, reporter());
    if let Some(budget) = holder.budget().filter(|budget| budget.epsilon_spent() > 0.0) {
        eprintln!("A total of {}.", account(budget, &places));
    }
    result.map_err(advise)
}
