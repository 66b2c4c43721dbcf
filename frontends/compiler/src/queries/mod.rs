//! Rewriting a program that filters and aggregates rows, so that its rows stay on RLWE.
//!
//! The steps are in order, and each gives an ordinary graph.
//!
//! | File | Job |
//! |---|---|
//! | [`reading`] | a program's outputs as totals, with the answers that the key's owner finishes from them |
//! | [`limbs`] | totals of reals and of wide integers, as exact sums of limbs |
//! | [`operands`], [`radix`], [`comparisons`] | comparisons and lookups of inputs, as sums and products of their planes |
//! | [`cut`] | moving what is left for TFHE into a tail, with the values that are switched to it |
//! | [`blocks`], [`padding`] | the graph of one block of rows, whose padding adds nothing to a total |

pub(crate) mod blocks;
pub(crate) mod comparisons;
pub(crate) mod cut;
pub(crate) mod limbs;
mod operands;
mod padding;
mod radix;
pub(crate) mod reading;
