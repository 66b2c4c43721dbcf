//! Decision trees on BGV, as sums and products of an input's [digits](client::plan::planes).
//!
//! For one digit, `x < c` is a plane, and `x == c` is the difference of two. Runs of digits are merged in halves:
//!
//! ```text
//! less  = less_high + equal_high * less_low
//! equal = equal_high * equal_low
//! ```
//!
//! So 32 bits take three products in a row.
//!
//! | File | Job |
//! |---|---|
//! | [`expand`] | replacing each forest of a graph, by either method |
//! | [`across_rows`] | the method for many rows: a ciphertext for each plane, and no rotation |
//! | [`within_row`] | the method for few rows: the thresholds and the leaves of a row lie side by side |
//! | [`circuit`] | what both methods emit their nodes through |

mod across_rows;
mod circuit;
mod expand;
#[cfg(test)]
mod tests;
mod within_row;

pub(crate) use expand::{Method, expand, forest_rows};
