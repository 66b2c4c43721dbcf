//! The limits on the size of a program.

/// The most elements in a tensor, and the most products in one linear operation on one row.
pub const MAX_ELEMENTS: usize = 1 << 24;
/// The most rows of a table, whose columns stream through a plan in blocks.
pub const MAX_ROWS: usize = u32::MAX as usize;
/// The most nodes in a program.
pub const MAX_NODES: usize = 1 << 20;
/// The most axes of a tensor.
pub const MAX_RANK: usize = 16;
