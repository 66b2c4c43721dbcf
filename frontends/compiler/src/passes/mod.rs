//! Rewrites and analyses of the tensor IR. Each is a plain function in a file of its own.
//!
//! | File | Job |
//! |---|---|
//! | [`optimise`] | the passes that hold for every scheme, in order |
//! | [`fold`], [`cse`], [`dead_code`] | constant folding, and common subexpression and dead code elimination |
//! | [`reassociate`], [`fuse`], [`balance`] | regrouping for less work and fewer levels |
//! | [`ranges`], [`levels`] | the range of each element, and about how many levels each node takes |
//! | [`choices`], [`polynomials`] | what RLWE schemes lack, as arithmetic and as polynomials |
//! | [`rows`] | which nodes keep the rows of a batch apart |

mod balance;
pub(crate) mod choices;
mod cse;
pub(crate) mod dead_code;
mod flags;
mod fold;
mod fuse;
pub(crate) mod levels;
pub(crate) mod optimise;
pub(crate) mod polynomials;
pub(crate) mod ranges;
mod reassociate;
pub(crate) mod rows;
#[cfg(test)]
pub(crate) mod testing;
