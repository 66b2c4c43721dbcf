//! Why a CKKS, BGV or BFV operation is refused.

use super::{RlweKeyUse, RlweRange, RlweScale, RlweScheme};
use crate::fingerprint::Fingerprint;

/// Why a CKKS, BGV or BFV operation was refused. Its arguments are unchanged.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says what its fields are")]
pub enum RlweError {
    /// There is nothing to work on.
    #[error("the vector is empty: it needs at least 1 value")]
    Empty,
    /// A value is outside the range declared for it.
    #[error("value {index} is {value}, which is outside the declared range, {range}")]
    OutsideRange { index: usize, value: String, range: RlweRange },
    /// A range has ends that are not finite, or not in order.
    #[error("{0} is not a range: its ends must be finite and in order")]
    InvalidRange(RlweRange),
    /// The scheme or the parameters do not offer the operation.
    #[error("{scheme} cannot {what}")]
    Scheme { scheme: RlweScheme, what: &'static str },
    /// The type asked for cannot hold every value of the range.
    #[error("values in {range} do not all fit `{type_name}`: {remedy}")]
    Type { range: RlweRange, type_name: &'static str, remedy: &'static str },
    /// A periodic encoding has a length that does not divide the slots.
    #[error("a period is a power of two up to {limit}, but there are {found} values")]
    Period { found: usize, limit: usize },
    /// A scale cannot be encoded at.
    #[error("the scale {0} is unusable: it must be at least 1, and for integers a unit")]
    InvalidScale(RlweScale),
    /// A declared error bound is negative or not finite.
    #[error("{0} is not an error bound: it must be finite, and not negative")]
    InvalidError(f64),
    /// A value belongs to other parameters.
    #[error("the value has parameters {found}, but parameters {expected} are in use")]
    ParameterMismatch { expected: Fingerprint, found: Fingerprint },
    /// A value belongs to another key.
    #[error("the value is under key {found}, but key {expected} is in use")]
    KeyMismatch { expected: Fingerprint, found: Fingerprint },
    /// Two operands are at different levels.
    #[error(
        "the operands are at levels {left} and {right}: lower the higher ciphertext with \
         `switch_rlwe_modulus`, or encode the plaintext at the ciphertext's level"
    )]
    LevelMismatch { left: usize, right: usize },
    /// Two operands have different scales.
    #[error(
        "the operands have scales {left} and {right}: rescale a product first, take both to a \
         lower level with `switch_rlwe_modulus`, or encode the plaintext at the ciphertext's scale"
    )]
    ScaleMismatch { left: RlweScale, right: RlweScale },
    /// Two batches cannot be paired item by item.
    #[error("the batches have {left} and {right} items: they need the same number, or just 1")]
    CountMismatch { left: usize, right: usize },
    /// An index is past the end of a batch.
    #[error("there is no item {index} in a batch of {count}")]
    NoSuchItem { index: usize, count: usize },
    /// A product must be relinearized first.
    #[error("the ciphertext has 3 components, and this takes 2: relinearize it first")]
    NotRelinearized,
    /// A level is above the value's, or the parameters'.
    #[error("level {level} was asked for, but the highest here is {highest}")]
    NoSuchLevel { level: usize, highest: usize },
    /// Too few levels are left.
    #[error("the computation needs {needed} levels, has {available}: ask for a greater depth")]
    Depth { needed: usize, available: usize },
    /// The evaluation key was generated without this use.
    #[error("the evaluation key cannot {0}: generate it with that use")]
    MissingKey(RlweKeyUse),
    /// The evaluation key has this use only at lower levels.
    #[error(
        "the key to {purpose} stops at level {key_level}, and the ciphertext is at level {level}: \
         lower the ciphertext, or generate the key at its level"
    )]
    KeyLevel { purpose: RlweKeyUse, key_level: usize, level: usize },
    /// The declared ranges allow integers that would wrap.
    #[error(
        "the values could be anywhere in {min}..={max}, and the plaintext modulus {modulus} and \
         64 bits cannot hold them all: declare a narrower range, ask for a wider one in the \
         parameters, or declare that they wrap"
    )]
    IntegerOverflow { min: i128, max: i128, modulus: u64 },
    /// The declared ranges allow reals that the level cannot hold.
    #[error(
        "the values could reach {magnitude:.3e}, and level {level} holds {limit:.3e} at their \
         scale: declare a narrower range, or ask for a greater magnitude or depth"
    )]
    RealOverflow { magnitude: f64, limit: f64, level: usize },
    /// The noise could pass what the level holds.
    #[error(
        "the noise could reach 2^{noise_log2:.1}, and level {level} holds 2^{limit_log2:.1}: \
         ask for a greater depth"
    )]
    Noise { noise_log2: f64, limit_log2: f64, level: usize },
    /// The error could be as large as the values.
    #[error(
        "the error could reach {error:.3e} in values of up to {magnitude:.3e}, which leaves no \
         right bit: ask for more precision"
    )]
    Precision { error: f64, magnitude: f64 },
    /// A [`SharingBudget`](super::SharingBudget) has too few decryptions left.
    #[error("the sharing budget has {left} decryptions left, and this needs {needed}")]
    BudgetSpent { needed: u64, left: u64 },
    /// The noise that would hide the present noise does not fit.
    #[error(
        "hiding the noise needs {missing_bits:.1} more bits: ask for more depth or precision in \
         the parameters, or allow a CKKS result a larger error"
    )]
    NoRoomToFlood { missing_bits: f64 },
    /// A declared range does not hold the tracked one.
    #[error("the values could be anywhere in {tracked}, so {declared} does not hold them")]
    RangeTooNarrow { tracked: RlweRange, declared: RlweRange },
    /// The result would pass the limit on memory.
    #[error("the result would take {bytes} bytes, and the limit is {limit}")]
    TooLarge { bytes: u128, limit: u64 },
}
