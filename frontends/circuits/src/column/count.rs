//! Counting, by carry-save addition.
//!
//! The count is built from half digits, which leave room for carries. Each round adds up as many
//! summands of equal weight as range and noise allow, and one batch of lookups cuts every such sum
//! into a low half, which stays, and a high half, which moves up.

use super::{Column, linear};
use crate::encoding::Encoding;
use crate::error::{CircuitError, Outcome};
use crate::evaluator::Evaluator;
use crate::expression::Expression;
use std::slice::from_ref;

/// An encrypted integer and its public bound.
struct Summand {
    value: Expression,
    max: u64,
}

/// The tables of a round, by index.
const WHOLE: usize = 0;
const LOW: usize = 1;
const HIGH: usize = 2;

impl Column {
    /// The number of ones in a column of zeros and ones, as a column of one value.
    ///
    /// At the default parameters it costs about one lookup for every two values.
    ///
    /// # Errors
    ///
    /// If the column's maximum is above 1.
    pub fn count(&self) -> Result<Self, CircuitError> {
        if self.max > 1 {
            let (operation, remedy) = ("the input of a count", "compare it, or look it up, first");
            return Err(CircuitError::Range {
                operation,
                reach: self.max.into(),
                limit: 1,
                remedy,
            });
        }
        let (evaluator, max) = (&self.evaluator, self.len() as u64);
        let half = Encoding(evaluator.encoding().0 / 2);
        let mut places: Vec<Vec<Summand>> = (0..half.digit_count(max)).map(|_| vec![]).collect();
        places[0].extend(self.digits[0].iter().map(|bit| Summand { value: bit.clone(), max: 1 }));
        let settled = |place: &Vec<Summand>| matches!(&place[..], [one] if one.max <= half.limit());
        while !places.iter().all(settled) {
            places = compress(evaluator, half, places)?;
        }
        let join = |halves: &[Vec<Summand>]| {
            let halves = halves.iter().map(|place| from_ref(&place[0].value));
            linear::sum(evaluator, &[1, 1 << half.0].into_iter().zip(halves).collect::<Vec<_>>(), 0)
        };
        Ok(Self::new(evaluator, max, places.chunks(2).map(join).collect::<Outcome<_>>()?))
    }
}

/// One round.
fn compress(
    evaluator: &Evaluator,
    half: Encoding,
    places: Vec<Vec<Summand>>,
) -> Outcome<Vec<Vec<Summand>>> {
    let (encoding, top) = (evaluator.encoding(), places.len() - 1);
    let mut next: Vec<Vec<Summand>> = places.iter().map(|_| vec![]).collect();
    // The input and table of each lookup, and the place and bound of its result.
    let mut jobs = Vec::new();
    for (place, summands) in places.into_iter().enumerate() {
        let groups = group(evaluator, summands);
        let alone = groups.len() == 1;
        for (Summand { value, max }, members) in groups {
            // The total is at most the length, so the top place never carries.
            let max = if place == top { max.min(half.limit()) } else { max };
            if max <= half.limit() && (alone || value.noise() <= 1.0 && members == 1) {
                next[place].push(Summand { value, max });
            } else if max <= half.limit() || !alone && members > 1 && 2 * max <= encoding.limit() {
                jobs.push((value, WHOLE, place, max));
            } else {
                jobs.push((value.clone(), LOW, place, half.limit()));
                jobs.push((value, HIGH, place + 1, max >> half.0));
            }
        }
    }
    if !jobs.is_empty() {
        let table = |function: &dyn Fn(u64) -> u64| encoding.table(encoding.limit(), function);
        let tables = [table(&|x| x), table(&|x| half.digit(x, 0)), table(&|x| half.digit(x, 1))];
        let outputs = evaluator.lookup(jobs.iter().map(|job| (&job.0, job.1)), &tables)?;
        for (value, (_, _, place, max)) in outputs.into_iter().zip(jobs) {
            next[place].push(Summand { value, max });
        }
    }
    Ok(next)
}

/// Adds summands up, smallest first, into sums that a lookup can take. Each comes with the number
/// of its members.
fn group(evaluator: &Evaluator, mut summands: Vec<Summand>) -> Vec<(Summand, usize)> {
    summands.sort_by_key(|summand| summand.max);
    let mut groups: Vec<(Summand, usize)> = Vec::new();
    for summand in summands {
        if let Some((sum, members)) = groups.last_mut() {
            let value = Expression::sum([(1, &sum.value), (1, &summand.value)], 0);
            let max = sum.max + summand.max;
            if max <= evaluator.encoding().limit() && value.noise() <= evaluator.max_noise() {
                (*sum, *members) = (Summand { value, max }, *members + 1);
                continue;
            }
        }
        groups.push((summand, 1));
    }
    groups
}
