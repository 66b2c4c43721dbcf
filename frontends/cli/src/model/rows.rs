//! A table as batches of a model's rows.

use super::*;
use crate::table::{Table, Wanted};

#[derive(clap::Args, Default)]
pub(crate) struct Ignored {
    /// A column that is no input, by name or by position from 1; give it once for each
    #[arg(long = "ignore", value_name = "COLUMN")]
    columns: Vec<String>,
}

pub(super) struct Rows {
    table: Table,
    width: usize,
    /// The latest batch.
    pub values: Vec<f64>,
    /// The number in the file of each of its rows.
    numbers: Vec<u64>,
}

impl Rows {
    /// The inputs that have these names, or else the columns that are left, in order.
    pub(super) fn open(
        path: &Path,
        width: usize,
        names: &[String],
        ignored: &Ignored,
    ) -> Result<Self, Error> {
        let table = Table::open(path, Wanted { count: width, names, ignored: &ignored.columns })?;
        Ok(Self { table, width, values: Vec::new(), numbers: Vec::new() })
    }

    pub(super) fn for_plan(
        path: &Path,
        plan: &ModelClientPlan,
        ignored: &Ignored,
    ) -> Result<Self, Error> {
        Self::open(path, plan.ranges().len(), plan.input_names(), ignored)
    }

    /// Those in its header, if it has one.
    pub(super) fn names(&self) -> &[String] {
        self.table.names()
    }

    /// The rows of the latest batch.
    pub(super) fn len(&self) -> usize {
        self.values.len() / self.width
    }

    /// Reads the next batch, unless the table has ended.
    pub(super) fn advance(&mut self, limit: usize) -> Result<bool, Error> {
        self.values.clear();
        self.numbers.clear();
        Ok(self.table.read(limit, &mut self.values, &mut self.numbers)? > 0)
    }

    /// Names the cell that an error is about, if it is about one.
    pub(super) fn blame(&self, error: ModelError) -> Error {
        let ModelError::OutsideRange { row, input, value, min, max, .. } = error else {
            return error.into();
        };
        let place = self.table.place(self.numbers[row], input);
        Error::Refused(
            format!("{place}: {value} is outside the plan's range of {min} to {max}"),
            "correct it, or compile the model with a sample or with --ranges that take it in"
                .into(),
        )
    }
}
