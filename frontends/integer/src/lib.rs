//! Computation on encrypted Booleans and integers, on TFHE, with ranges and noise checked at every step.
//!
//! An integer is a list of small digits, each of them an LWE ciphertext of TFHE (ePrint 2018/421). Sums of digits
//! are free. Everything else is a *lookup*: a keyswitch and a programmable bootstrap (PBS), which applies a table to
//! a digit and resets its noise. An operation draws its lookups for one row, and then runs them on all rows in batches.
//!
//! Each module uses only those above it:
//!
//! | Module | Job |
//! |---|---|
//! | `evaluator` | the prepared keys; the only module that sees a [`TfheBackend`](backend_default::TfheBackend) |
//! | `washing` | circuit privacy |
//! | `graph` | digits with bounds on value and noise, and the graph of lookups between them |
//! | `arithmetic` | carries, comparisons, products, division, shifts and wide tables, drawn as graphs |
//! | `value` | [`Fhe`](prelude::Fhe) and its operations |
//! | `bristol` | Boolean circuits in Bristol Fashion |

#![forbid(unsafe_code)]

mod arithmetic;
mod bristol;
mod evaluator;
mod graph;
mod instructions;
#[cfg(test)]
mod tests;
mod value;
mod washing;

pub use instructions::{
    InputNoise, Integers, LookupCounts, can_switch, count_lookups, switch_lookups, washing_lookups,
};

/// What the `pozzolan` crate exports.
pub mod prelude {
    pub use crate::bristol::{BooleanCircuit, BristolError};
    pub use crate::evaluator::Evaluator;
    pub use crate::value::{Amount, Fhe, Integer, Operand, Primitive};
}
