//! The rows of a plan's table, and the blocks that they come in.

use crate::error::program::{Outcome, ProgramError};
use crate::plan::codes::Extent;
use crate::plan::declaration::{Declaration, Form};
use crate::plan::interface::Interface;
use crate::plan::values::Values;

/// A table may come in at least this many blocks, however few its rows need.
const LEAST_ROOM: usize = 64;

/// The size of a table whose columns stream through a plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TableShape {
    /// The number of rows that the table was declared with.
    pub rows: usize,
    /// Whether a run needs exactly the declared number of rows. Otherwise a run takes any number up to that one.
    pub is_exact: bool,
    /// The number of rows in a full block.
    pub block_rows: usize,
    /// The most blocks that a run accepts. Each separately encrypted part of the table starts a new block.
    pub most_blocks: usize,
}

#[doc(hidden)]
impl TableShape {
    /// Returns the shape of the table that an input is one block of a column of, if it is.
    pub fn of(input: &Declaration) -> Option<Self> {
        let source = &input.code().filter(|_| input.is_column())?.source;
        let rows = source.shape[0];
        let block_rows = input.shape[0];
        // Each contributor may have one row.
        let room = match input.form {
            Form::Public => rows,
            _ => LEAST_ROOM.max(2 * rows.div_ceil(block_rows)),
        };
        let is_exact = source.extent == Extent::AllRows;
        Some(Self { rows, is_exact, block_rows, most_blocks: room.min(rows) })
    }

    /// Returns the number of blocks of a full table that is encrypted at once.
    pub fn full_blocks(self) -> usize {
        self.rows.div_ceil(self.block_rows)
    }

    /// Refuses a run on so many rows in so many blocks, unless the plan is for them.
    pub fn check(self, rows: usize, blocks: usize) -> Outcome {
        if rows > self.rows || rows == 0 || self.is_exact && rows < self.rows {
            let Self { rows: planned, is_exact, .. } = self;
            return Err(ProgramError::RowCount { found: rows, planned, is_exact });
        }
        if blocks > self.most_blocks {
            return Err(ProgramError::Invalid(format!(
                "the table is in {blocks} blocks, and its plan has room for {}: encrypt more rows at \
                 a time, or plan with `contributors`",
                self.most_blocks
            )));
        }
        Ok(())
    }
}

impl Interface {
    /// Returns the shape of the plan's table, if it has one.
    pub fn table(&self) -> Option<TableShape> {
        self.inputs.iter().find_map(|port| TableShape::of(&port.declared))
    }

    /// Returns how many rows some values have of the table's columns, and refuses them unless each column has as many and
    /// keeps to its ranges.
    pub fn given_rows(&self, values: &Values) -> Outcome<usize> {
        let columns = self.inputs.iter().filter(|port| port.declared.is_column());
        let mut checked = Vec::new();
        let mut rows = None;
        for source in columns.filter_map(|port| Some(&port.declared.code()?.source)) {
            if !checked.contains(&&source.name) {
                let own = *rows.get_or_insert(values.row_count(source)?);
                values.check_source(source, own * source.row_len())?;
                checked.push(&source.name);
            }
        }
        Ok(rows.unwrap_or(0))
    }
}
