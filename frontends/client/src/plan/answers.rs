//! The last step of a statistic, which the key's owner takes after decryption.
//!
//! A mean or a variance travels as the *totals* that it is made of: a count, a sum and a sum of squares. Each total may come
//! in limbs. They are joined in exact arithmetic, so a variance loses nothing to cancellation. An answer has none of a
//! program's constants.

use crate::error::program::{Outcome, ProgramError};
use crate::plan::codes::dyadic;
use crate::plan::number::{ElementType, Words};
use crate::plan::values::Values;
use num_bigint::BigInt;
use num_traits::ToPrimitive;
use std::sync::Arc;

/// An output of the user's, which is computed from the outputs that travel.
#[derive(Clone, Debug, PartialEq)]
pub struct Answer {
    /// The name that the user gave it.
    pub name: String,
    /// The length of each axis.
    pub shape: Arc<[usize]>,
    /// The type of the elements.
    pub kind: ElementType,
    /// The elements, end to end.
    pub pieces: Vec<Piece>,
}

/// Some elements of an answer. Its totals have as many elements, or repeat.
#[derive(Clone, Debug, PartialEq)]
pub struct Piece {
    /// The number of elements.
    pub len: usize,
    /// How each is computed.
    pub formula: Formula,
    /// The number of rows behind each. An element is missing if that is too small for the formula.
    pub count: Count,
    /// The totals that the formula takes.
    pub totals: Vec<Total>,
}

/// The number of rows that a statistic is of.
#[derive(Clone, Debug, PartialEq)]
pub enum Count {
    /// It is known.
    Known(u64),
    /// It is the output of this name.
    Output(String),
}

/// A sum of some outputs, each named with the power of two that it counts.
#[derive(Clone, Debug, PartialEq)]
pub struct Total(pub Vec<(String, i32)>);

/// How an element follows from its count and its totals.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Formula {
    /// It is the one total.
    Value,
    /// It is the square root of the one total.
    Root,
    /// It is the one total over the count.
    Mean,
    /// It is the variance, from a sum and a sum of squares, with so many degrees of freedom lost.
    Variance(u32),
    /// It is the square root of such a variance.
    Deviation(u32),
    /// It is the value of a rank. Total `i` counts the rows that are at most `i` above this least integer.
    Ranked(Rank, i128),
    /// It is no element. The one total is 0 unless a divisor was, and the answer is named after that division.
    ZeroDivisor,
}

/// A place in the sorted values.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rank {
    /// The place that has so many values before it.
    Nth(u64),
    /// The middle, or the lower of two middles.
    Median,
    /// The last.
    Last,
}

/// An integer times a power of two.
struct Dyadic(BigInt, i32);

impl Dyadic {
    fn plus(self, other: Self) -> Self {
        let exponent = self.1.min(other.1);
        Self((self.0 << (self.1 - exponent)) + (other.0 << (other.1 - exponent)), exponent)
    }

    fn to_real(&self) -> f64 {
        // The integer alone may be past the largest double.
        let dropped = self.0.bits().saturating_sub(128) as i32;
        libm::ldexp((&self.0 >> dropped).to_f64().unwrap_or(f64::NAN), self.1 + dropped)
    }

    fn to_integer(&self) -> Option<i128> {
        (&self.0 << self.1.max(0) >> (-self.1).max(0)).to_i128()
    }
}

impl Total {
    /// Returns the total that is one output.
    pub fn of(output: String) -> Self {
        Self(vec![(output, 0)])
    }

    fn at(&self, outputs: &Values, index: usize) -> Outcome<Dyadic> {
        let mut sum = Dyadic(BigInt::ZERO, 0);
        for (name, exponent) in &self.0 {
            let (kind, words) = outputs.typed_words(name)?;
            let (integer, own) = dyadic(kind, words[index % words.len()]);
            sum = sum.plus(Dyadic(integer.into(), own + exponent));
        }
        Ok(sum)
    }
}

impl Formula {
    /// Returns whether the formula takes so many totals, and gives elements of a type.
    pub(crate) fn fits(self, totals: usize, kind: ElementType) -> bool {
        let is_real = kind == ElementType::Real;
        match self {
            Self::Value | Self::ZeroDivisor => totals == 1,
            Self::Root | Self::Mean => totals == 1 && is_real,
            Self::Variance(_) | Self::Deviation(_) => totals == 2 && is_real,
            Self::Ranked(..) => !is_real,
        }
    }
}

impl Piece {
    /// Returns the names of the outputs that the piece reads.
    pub fn outputs(&self) -> impl Iterator<Item = &str> {
        let count = if let Count::Output(name) = &self.count { Some(&**name) } else { None };
        self.totals.iter().flat_map(|total| &total.0).map(|(name, _)| &**name).chain(count)
    }

    /// Returns an element as a word of a type, unless it is missing.
    fn at(&self, outputs: &Values, kind: ElementType, index: usize) -> Outcome<Option<u64>> {
        let count = match &self.count {
            Count::Known(count) => i128::from(*count),
            Count::Output(name) => {
                Total::of(name.clone()).at(outputs, index)?.to_integer().unwrap_or(0)
            }
        };
        let totals = self.totals.iter().map(|total| total.at(outputs, index));
        let totals = totals.collect::<Outcome<Vec<_>>>()?;
        let variance = |lost: u32| {
            let [Dyadic(sum, of_sum), Dyadic(squares, of_squares)] = &totals[..] else {
                unreachable!("the formula fits its totals")
            };
            let spread = Dyadic(squares * count, *of_squares).plus(Dyadic(-sum * sum, 2 * of_sum));
            let pairs = count as f64 * (count - i128::from(lost)) as f64;
            (pairs > 0.0).then(|| (spread.to_real() / pairs).max(0.0))
        };
        let real = match self.formula {
            _ if count <= 0 => None,
            Formula::Value | Formula::ZeroDivisor if kind != ElementType::Real => {
                return Ok(totals[0].to_integer().map(|integer| kind.word(integer)));
            }
            Formula::Ranked(rank, least) => {
                let before = match rank {
                    Rank::Nth(place) => place.into(),
                    Rank::Median => (count - 1) / 2,
                    Rank::Last => count - 1,
                };
                let passed = totals.iter().filter(|total| total.to_integer() <= Some(before));
                return Ok(Some(kind.word(least + passed.count() as i128)));
            }
            Formula::Value | Formula::ZeroDivisor => Some(totals[0].to_real()),
            Formula::Root => Some(totals[0].to_real().max(0.0).sqrt()),
            Formula::Mean => Some(totals[0].to_real() / count as f64),
            Formula::Variance(lost) => variance(lost),
            Formula::Deviation(lost) => variance(lost).map(f64::sqrt),
        };
        Ok(real.map(f64::to_bits))
    }
}

impl Answer {
    /// Returns whether the answer is a check, which the user gets no value of.
    pub(crate) fn is_check(&self) -> bool {
        self.pieces.iter().any(|piece| piece.formula == Formula::ZeroDivisor)
    }

    /// Returns the names of the outputs that the answer reads.
    pub fn outputs(&self) -> impl Iterator<Item = &str> {
        self.pieces.iter().flat_map(Piece::outputs)
    }
}

/// Returns the user's outputs, from those that travelled: the answers, and whatever no answer reads.
pub fn finish(answers: &[Answer], outputs: Values) -> Outcome<Values> {
    let read = answers.iter().flat_map(Answer::outputs);
    let mut finished = read.fold(outputs.clone(), Values::without);
    for answer in answers {
        let mut elements = Vec::new();
        for piece in &answer.pieces {
            for index in 0..piece.len {
                elements.push(piece.at(&outputs, answer.kind, index)?);
            }
        }
        if !answer.is_check() {
            let words = Words::from_iter(elements.iter().map(|word| word.unwrap_or(0)));
            let missing = elements.iter().map(Option::is_none);
            finished = finished.with_words(&answer.name, answer.kind, words);
            finished.mark_missing(&answer.name, missing.collect());
        } else if elements.iter().any(|&flag| flag != Some(0)) {
            return Err(ProgramError::DivisionByZero { place: answer.name.clone() });
        }
    }
    Ok(finished)
}
