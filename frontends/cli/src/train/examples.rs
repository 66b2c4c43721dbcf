//! One party's table, read whole: its features or its labels, and its ids.

use super::common::Common;
use super::ids::{IdFinder, Side};
use crate::error::{Error, refusal};
use pozzolan::prelude::IdColumn;
use tables::{Table, TableOptions, Wanted};

/// The most numbers that are read from a table, which take 2 GiB.
pub(super) const MAX_CELLS: usize = 1 << 28;

pub(super) struct Examples {
    table: Table,
    /// The chosen cells, row after row.
    pub values: Vec<f64>,
    /// The number in the file of each row.
    rows: Vec<u64>,
    pub ids: Vec<IdColumn>,
}

impl Examples {
    /// Reads `count` features a row, or with a count of 0 all columns that are not left out.
    pub(super) fn features(common: &Common, count: usize) -> Result<Self, Error> {
        Self::read(common, Side::Features, Wanted::rows(count, &[], &without_ids(common)))
    }

    /// Reads the column of labels, which has this name unless it is the only one that is not left out.
    pub(super) fn labels(common: &Common, name: &Option<String>) -> Result<Self, Error> {
        Self::read(common, Side::Labels, Wanted::labels(name.as_slice(), &without_ids(common)))
    }

    fn read(common: &Common, side: Side, wanted: Wanted) -> Result<Self, Error> {
        let path = &common.table;
        let mut table = Table::open(path, wanted)?;
        let mut finder = IdFinder::new(path, &table, side, &common.ids, &common.reading.ignore)?;
        let mut values = Vec::new();
        let mut rows = Vec::new();
        while table.read(1, &mut values, &mut rows)? > 0 {
            if values.len() > MAX_CELLS {
                let cause = format!("{} has over {MAX_CELLS} numbers", path.display());
                return Err(refusal(cause, "train on fewer rows or columns"));
            }
            finder.see_row(&table);
        }
        if let Some(note) = table.skipped() {
            eprintln!("{note}");
        }
        Ok(Self { table, values, rows, ids: finder.finish(path)? })
    }

    /// Returns how many values a row has.
    pub(super) fn width(&self) -> usize {
        self.table.columns().len()
    }

    /// Returns the names of a row's values, or none if the table has no header.
    pub(super) fn names(&self) -> &[String] {
        self.table.names()
    }

    /// Returns where a value is in the file, for a message.
    pub(super) fn place(&self, row: usize, column: usize) -> String {
        self.table.place(self.rows[row], column)
    }
}

/// Returns the table's options, with the columns that `--id` names left out too.
fn without_ids(common: &Common) -> TableOptions {
    let mut options = common.reading.clone();
    options.ignore.extend(common.ids.columns.iter().cloned());
    options
}
