//! The rules that preconditions are written in, and the report of a broken one.

use crate::noise::{Noise, Variance};
use std::fmt;

/// A broken precondition: which argument, what it is, and what it must be.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Violation {
    subject: &'static str,
    found: String,
    requirement: String,
}

impl Violation {
    /// The expression at fault, in terms of the method's arguments.
    pub fn subject(&self) -> &'static str {
        self.subject
    }
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}` is {}, but must be {}", self.subject, self.found, self.requirement)
    }
}

impl std::error::Error for Violation {}

/// A size or a count.
pub(crate) trait Quantity: Copy {
    fn get(self) -> usize;
}

impl Quantity for usize {
    fn get(self) -> usize {
        self
    }
}

/// The product of sizes. On overflow it is `usize::MAX`, which no real container can match.
pub(crate) fn product<const COUNT: usize>(factors: [usize; COUNT]) -> usize {
    factors.into_iter().fold(1, usize::saturating_mul)
}

/// `2^exponent`, which saturates likewise.
pub(crate) fn power_of_two(exponent: usize) -> usize {
    if exponent < usize::BITS as usize { 1 << exponent } else { usize::MAX }
}

/// An argument of a rule: its source text and its value.
pub(crate) struct Operand<T>(pub &'static str, pub T);

impl<T: Quantity> fmt::Display for Operand<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.parse::<usize>() {
            Ok(literal) => write!(f, "{literal}"),
            Err(_) => write!(f, "`{}`, which is {}", self.0, self.1.get()),
        }
    }
}

pub(crate) mod rules {
    use super::*;

    type Outcome = Result<(), Violation>;

    macro_rules! comparisons {
        ($($rule:ident: $words:literal, $holds:expr;)*) => {$(
            pub(crate) fn $rule(
                found: Operand<impl Quantity>,
                other: Operand<impl Quantity>,
            ) -> Outcome {
                let holds: fn(usize, usize) -> bool = $holds;
                if holds(found.1.get(), other.1.get()) {
                    return Ok(());
                }
                Err(Violation {
                    subject: found.0,
                    found: found.1.get().to_string(),
                    requirement: format!("{} {other}", $words),
                })
            }
        )*};
    }

    comparisons! {
        equal: "equal to", |a, b| a == b;
        at_least: "at least", |a, b| a >= b;
        at_most: "at most", |a, b| a <= b;
        below: "below", |a, b| a < b;
        multiple_of: "a multiple of", |a, b| a.is_multiple_of(b);
    }

    /// The noise can be sampled on words of the given width.
    pub(crate) fn samplable(noise: Operand<Noise>, word_bits: Operand<usize>) -> Outcome {
        let (found, requirement) = match noise.1 {
            Noise::Gaussian(Variance(variance)) if !(0.0..=1.0).contains(&variance) => {
                (format!("a variance of {variance:?}"), "from 0 to 1".to_owned())
            }
            Noise::TUniform(bound_log) if bound_log as usize > word_bits.1 - 2 => {
                (format!("{:?}", noise.1), format!("at most TUniform({})", word_bits.1 - 2))
            }
            _ => return Ok(()),
        };
        Err(Violation { subject: noise.0, found, requirement })
    }
}
