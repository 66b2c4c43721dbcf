//! Encrypted integers inside an evaluator, and the operations on them.

mod compare;
mod count;
mod linear;
mod lookup;

use crate::encrypted::EncryptedColumn;
use crate::error::{CircuitError, Outcome};
use crate::evaluator::Evaluator;
use crate::expression::Expression;

/// Encrypted unsigned integers, held by an [`Evaluator`].
///
/// Each operation works on all the values at once, and its lookups go to the engine in batches.
/// Where it takes two columns, they must be in the same evaluator and of the same length, except
/// that a column of one value is paired with every value of the other.
///
/// A column is *small* if its maximum fits in [`message_bits`]. Lookups and additions take small
/// columns; comparisons take any. Noise is tracked, and reset by a lookup only when it must be.
///
/// [`message_bits`]: crate::prelude::TfheParameters::message_bits
#[derive(Clone)]
pub struct Column {
    evaluator: Evaluator,
    max: u64,
    /// `[position][row]`, with as many positions as `max` needs. The padding bit of each is clear,
    /// and its noise is within the limit.
    digits: Vec<Vec<Expression>>,
}

impl Column {
    pub(crate) fn new(evaluator: &Evaluator, max: u64, digits: Vec<Vec<Expression>>) -> Self {
        debug_assert_eq!(digits.len(), evaluator.encoding().digit_count(max) as usize);
        Self { evaluator: evaluator.clone(), max, digits }
    }

    /// The number of values.
    #[allow(clippy::len_without_is_empty, reason = "a column is never empty")]
    pub fn len(&self) -> usize {
        self.digits[0].len()
    }

    /// The public bound on the values. It follows from declared maxima, never from the values.
    pub fn max_value(&self) -> u64 {
        self.max
    }

    /// Copies the values to host memory, under fresh masks, for the key's owner to decrypt.
    pub fn download(&self) -> Result<EncryptedColumn, CircuitError> {
        let (evaluator, identity) = (&self.evaluator, self.evaluator.identity());
        let download = |digits: &Vec<Expression>| {
            if identity.rerandomized_noise(Expression::max_noise(digits)) > evaluator.max_noise() {
                return evaluator.download(&linear::refresh(evaluator, digits, 1)?);
            }
            evaluator.download(digits)
        };
        let digits = self.digits.iter().map(download).collect::<Outcome<_>>()?;
        let (parameters, key) = (identity.parameters, identity.fingerprint);
        EncryptedColumn { parameters, key, max: self.max, digits }.rerandomized(identity)
    }

    /// The length of a result on both columns.
    fn check_pair(&self, other: &Self) -> Outcome<usize> {
        self.evaluator.check_same(&other.evaluator)?;
        match (self.len(), other.len()) {
            (1, len) | (len, 1) => Ok(len),
            (left, right) if left == right => Ok(left),
            (left, right) => Err(CircuitError::LengthMismatch { left, right }),
        }
    }

    /// Refuses a value that could be wider than one digit.
    fn check_small(&self, operation: &'static str, reach: u128) -> Outcome<u64> {
        let limit = self.evaluator.encoding().limit();
        if reach > limit.into() {
            let remedy = "declare smaller maxima, or use parameters with more bits";
            return Err(CircuitError::Range { operation, reach, limit, remedy });
        }
        Ok(reach as u64)
    }
}

impl std::fmt::Debug for Column {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Column")
            .field("len", &self.len())
            .field("max_value", &self.max)
            .field("evaluator", &self.evaluator)
            .finish()
    }
}
