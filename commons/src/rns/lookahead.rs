//! Fetching the rows that come next, while the arithmetic works on a leaf that is in L1.

use super::Buffer;
use super::lanes::{Line, Lines};

/// The next line of each of four rows. Nothing is read through these addresses, so they may run past their rows.
#[derive(Clone, Copy)]
pub(super) struct Lookahead(pub [*const Line; 4]);

/// Returns the address of a line of a row.
pub(super) fn line_of(row: &Buffer, line: usize) -> *const Line {
    row.lines.as_ptr().wrapping_add(line)
}

impl Lookahead {
    /// Asks for one more line of each row.
    #[inline(always)]
    pub(super) fn step(&mut self, simd: impl Lines) {
        for line in &mut self.0 {
            simd.prefetch(line.cast());
            *line = line.wrapping_add(1);
        }
    }
}
