//! Other ways to compile a network, for a user whose plan is refused or large. They are forecast, and not planned.

use crate::choice::{Choice, Request};
use crate::contract::CheaperPlan;
use crate::measurement::{Measuring, allowed_errors};
use crate::sample::Sample;
use crate::terms::Terms;
use compiler::internals::Forecast;
use std::time::{Duration, Instant};

/// How many powers of ten an alternative's error may be above the one that was asked for.
const ERROR_STEPS: i32 = 5;

/// Returns the errors that are worth offering in place of one, from the least on, as a user types them.
pub fn larger_errors(error: f64) -> impl DoubleEndedIterator<Item = String> {
    let exponent = (error.log10() + 1e-9).floor() as i32;
    (1..=ERROR_STEPS).map(move |step| format!("1e{}", exponent + step))
}

/// The search for alternatives, which begins no new forecast once it has one and is late.
struct Search<'a> {
    choice: Choice<'a>,
    request: Request,
    start: Instant,
    patience: Duration,
    /// The errors worth offering that are above the one that was asked for, from the least on.
    larger_errors: Vec<f64>,
}

/// Returns the least measured error that is in reach, and the least measured one and the least proved one that need no bootstrap.
pub(crate) fn alternatives(
    choice: Choice,
    request: Request,
    patience: Duration,
) -> Vec<CheaperPlan> {
    let start = Instant::now();
    let powers = larger_errors(choice.planning.terms.error).filter_map(|text| text.parse().ok());
    let mut search = Search { choice, request, start, patience, larger_errors: powers.collect() };

    let sample = choice.sample().ok().flatten();
    let measuring = sample
        .as_ref()
        .and_then(|sample| Measuring::new(choice.planning, choice.rows, sample).ok());
    let mut found = Vec::new();
    if let Some(mut measuring) = measuring {
        // An error that covers half of the logits' spread would let a constant pass for the model.
        let useless = measuring.spread() / 2.0;
        let mut errors = std::mem::take(&mut search.larger_errors);
        errors.retain(|&error| search.logit_error(&measuring.terms(error)) < useless);
        search.larger_errors = errors;
        found = search.measured(&mut measuring);
    }
    found.extend(search.proved(sample.as_ref()));
    found
}

fn offer(is_measured: bool, error: f64, forecast: Forecast) -> CheaperPlan {
    let Forecast { time, key_bytes, .. } = forecast;
    CheaperPlan { is_measured, error, time, evaluation_key_bytes: key_bytes }
}

impl Search<'_> {
    fn is_late(&self) -> bool {
        self.start.elapsed() > self.patience
    }

    fn logit_error(&self, terms: &Terms) -> f64 {
        *allowed_errors(terms, self.choice.planning.layers()).last().expect("there is an error")
    }

    fn measured(&self, measuring: &mut Measuring) -> Vec<CheaperPlan> {
        let asked = (self.request != Request::Measured).then_some(self.choice.planning.terms.error);
        let mut found = Vec::new();
        for &error in asked.iter().chain(&self.larger_errors) {
            let allowed = self.logit_error(&measuring.terms(error));
            let depth = match self.is_late() {
                true if !found.is_empty() => break,
                true => measuring.extrapolate(allowed),
                false => measuring.coarsest(allowed).ok().map(|trial| trial.depth),
            };
            let forecast = depth.and_then(|depth| measuring.forecast(error, depth).ok());
            let Some(forecast) = forecast.filter(|forecast| !forecast.is_out_of_reach) else {
                continue;
            };
            if found.is_empty() || !forecast.bootstraps {
                found.push(offer(true, error, forecast));
            }
            if !forecast.bootstraps {
                break;
            }
        }
        found
    }

    /// Offers no proof with bootstraps, since only planning shows whether the bound on their noise leaves room for one.
    fn proved(&self, sample: Option<&Sample>) -> Option<CheaperPlan> {
        if self.request == Request::Measured || self.is_late() {
            return None;
        }
        let sample = sample.filter(|_| self.request != Request::Proved);
        let checks = sample.and_then(|sample| sample.wide_checks().ok());
        let (logits, _) = self.choice.planning.trace(1).ok()?;
        self.larger_errors.iter().take_while(|_| !self.is_late()).find_map(|&error| {
            let forecast = self.choice.forecast(&logits, checks.as_ref(), error).ok()?;
            (!forecast.bootstraps).then(|| offer(false, error, forecast))
        })
    }
}
