//! Forests on few rows. The cuts of a row lie side by side in its ciphertexts, and then its leaves do.
//!
//! | File | Job |
//! |---|---|
//! | [`comparisons`] | a flag for each cut |
//! | [`leaves`] | finding each tree's leaf from those flags, and adding up the leaves |
//! | [`running_sums`] | the leaves' path costs, each from its neighbour's |

mod comparisons;
mod leaves;
mod running_sums;

pub(super) use comparisons::compare;
pub(super) use leaves::sum_trees;

/// About the most elements in a tensor of comparisons or of leaves, over all its rows. More are taken in groups.
const GROUP_ELEMENTS: usize = 1 << 20;
