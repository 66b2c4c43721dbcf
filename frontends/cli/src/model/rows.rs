//! A table as batches of a model's rows.

use super::kinds;
use super::refused::Refused;
use super::roster::{Draft, Entry, Head, Keeping};
use crate::error::{Error, refusal};
use pozzolan::prelude::{Missing, ModelClientPlan, ModelError, ModelInput};
use std::path::{Path, PathBuf};
use tables::{Table, TableOptions, Wanted};

pub(super) const KEEP_GOING: &str =
    "--keep-going leaves the results of such a row empty, and goes on";

/// What becomes of a row that has a fault of its own.
#[derive(Clone, Copy, PartialEq)]
enum BadRows {
    /// The table is refused. It is a sample or ranges, so there is no other way.
    Fatal,
    /// The table is refused, and the user is told of `--keep-going`.
    Avoidable,
    PassedOver,
}

/// Why one row is refused.
struct Fault {
    /// The row's number in the file.
    row: u64,
    cause: String,
    remedy: Option<String>,
}

/// A table whose rows each get a result, and what the user says about it.
#[derive(Clone, Copy)]
pub(super) struct Data<'a> {
    pub path: &'a Path,
    pub options: &'a TableOptions,
    pub keeping: &'a Keeping,
}

pub(super) struct Rows {
    pub path: PathBuf,
    table: Table,
    width: usize,
    is_by_name: bool,
    bad_rows: BadRows,
    /// The plan that each row must suit, once there is one.
    plan: Option<ModelClientPlan>,
    /// The inputs whose missing values the plan's trees have no routes for.
    unrouted: Vec<usize>,
    /// The place of the first such value.
    unrouted_gap: Option<String>,
    /// The latest batch.
    pub values: Vec<f64>,
    /// The number in the file of each row of the latest batch.
    pub numbers: Vec<u64>,
    /// How many rows all the batches so far have had.
    pub accepted: usize,
    pub refused: Refused,
    /// The roster that every row is entered in, if there is one.
    pub roster: Option<Draft>,
}

impl Rows {
    /// Opens the inputs that have the wanted names, or else the columns that are left, in order.
    pub(super) fn new(path: &Path, wanted: Wanted) -> Result<Self, Error> {
        let table = Table::open(path, wanted)?;
        Ok(Self {
            path: path.into(),
            is_by_name: !wanted.names.is_empty() && !table.names().is_empty(),
            table,
            width: wanted.count,
            bad_rows: BadRows::Fatal,
            plan: None,
            unrouted: Vec::new(),
            unrouted_gap: None,
            values: Vec::new(),
            numbers: Vec::new(),
            accepted: 0,
            refused: Refused::default(),
            roster: None,
        })
    }

    /// Opens a table whose rows each get a result.
    pub(super) fn open(data: Data, inputs: &[ModelInput], names: &[String]) -> Result<Self, Error> {
        let wanted = Wanted {
            inputs: &kinds::of_rows(inputs),
            kept: &data.keeping.columns,
            ..Wanted::rows(inputs.len(), names, data.options)
        };
        let bad_rows =
            if data.keeping.keep_going { BadRows::PassedOver } else { BadRows::Avoidable };
        Ok(Self { bad_rows, ..Self::new(data.path, wanted)? })
    }

    /// Opens a table whose batches have only rows that a plan accepts.
    pub(super) fn for_plan(data: Data, plan: &ModelClientPlan) -> Result<Self, Error> {
        let rows = Self::open(data, plan.inputs(), plan.input_names())?;
        let is_unrouted = |&input: &usize| plan.inputs()[input].missing == Missing::Unrouted;
        let unrouted = (0..rows.width).filter(is_unrouted).collect();
        Ok(Self { plan: Some(plan.clone()), unrouted, ..rows })
    }

    /// Returns the inputs' names in the table's header, if it has one.
    pub(super) fn names(&self) -> &[String] {
        self.table.names()
    }

    /// Says whether the columns were matched to the inputs by their names, and not taken in order.
    pub(super) fn is_by_name(&self) -> bool {
        self.is_by_name
    }

    /// Says whether bad rows are passed over.
    pub(super) fn keeps_going(&self) -> bool {
        self.bad_rows == BadRows::PassedOver
    }

    /// Returns where an input is in the table: `column 3 (mean_area)`.
    pub(super) fn column_name(&self, input: usize) -> String {
        self.table.column_name(input)
    }

    /// Returns where an input is in a row of the file: `data.csv, row 12, column 3 (mean_area)`.
    pub(super) fn place(&self, row: u64, input: usize) -> String {
        self.table.place(row, input)
    }

    /// Returns the head of the table's roster. No kept column gets the name of one of the model's `outputs`.
    pub(super) fn head(&self, keeping: &Keeping, outputs: &[String]) -> Head {
        let name = |&column: &usize| match self.table.header().get(column) {
            Some(name) if outputs.contains(name) => format!("kept_{name}"),
            Some(name) => name.clone(),
            None => format!("column_{}", column + 1),
        };
        Head { asked: keeping.columns.clone(), names: self.table.kept().iter().map(name).collect() }
    }

    /// Returns how many rows the latest batch has.
    pub(super) fn len(&self) -> usize {
        self.numbers.len()
    }

    /// Reads the next batch, unless the table has ended. A table none of whose rows is accepted is refused.
    pub(super) fn advance(&mut self, limit: usize) -> Result<bool, Error> {
        self.values.clear();
        self.numbers.clear();
        while self.len() < limit {
            let (number, cause) = match self.read_row()? {
                None => break,
                Some(Ok(number)) => {
                    self.note_unrouted_gap(number);
                    (number, None)
                }
                Some(Err(fault)) if self.keeps_going() => {
                    self.refused.add(fault.row, &fault.cause);
                    (fault.row, Some(fault.cause))
                }
                Some(Err(fault)) => return Err(self.refuse(fault)),
            };
            if let Some(roster) = &mut self.roster {
                let kept = self.table.kept_cells().map(String::from).collect();
                roster.add(&Entry { number, cause, kept })?;
            }
        }
        self.accepted += self.len();
        if self.accepted == 0 {
            let cause =
                format!("every row of {} was refused:{}", self.path.display(), self.refused);
            return Err(refusal(
                cause,
                "check that the table has the model's columns, in its units",
            ));
        }
        Ok(self.len() > 0)
    }

    /// Adds the next row to the batch and returns its number, unless it has a fault or the table has ended.
    fn read_row(&mut self) -> Result<Option<Result<u64, Fault>>, Error> {
        let index = self.len();
        match self.table.read(1, &mut self.values, &mut self.numbers) {
            Ok(0) => return Ok(None),
            Ok(_) => {}
            Err(error) => {
                let Some(row) = error.row().filter(|_| self.bad_rows != BadRows::Fatal) else {
                    return Err(error.into());
                };
                return Ok(Some(Err(Fault { row, cause: error.to_string(), remedy: None })));
            }
        }
        let start = index * self.width;
        let Some(Err(error)) = self.plan.as_ref().map(|plan| plan.check(&self.values[start..]))
        else {
            return Ok(Some(Ok(self.numbers[index])));
        };
        let fault = self.fault(error, Some(index))?;
        self.values.truncate(start);
        self.numbers.pop();
        Ok(Some(Err(fault)))
    }

    /// Remembers the first missing value that the trees have no route for, if the latest row has it.
    fn note_unrouted_gap(&mut self, number: u64) {
        if self.unrouted_gap.is_none() {
            let row = &self.values[self.values.len() - self.width..];
            let input = self.unrouted.iter().find(|&&input| row[input].is_nan());
            self.unrouted_gap = input.map(|&input| self.place(number, input));
        }
    }

    /// Reads the table to its end, and returns how many rows were accepted.
    pub(super) fn read_through(&mut self) -> Result<usize, Error> {
        while self.advance(1)? {}
        Ok(self.accepted)
    }

    /// Tells the user what may be a surprise, once the table has ended: rows with no values, kept columns that are
    /// sent, and gaps that the model does not expect.
    pub(super) fn report_notes(&self) {
        for note in [self.table.skipped(), self.table.empty_records()].into_iter().flatten() {
            eprintln!("note: {note}");
        }
        for (input, column) in self.table.columns().iter().enumerate() {
            if self.table.kept().contains(column) {
                let name = self.column_name(input);
                eprintln!(
                    "note: {name} is kept, and is also an input of the model, so it is sent, encrypted"
                );
            }
        }
        if let Some(place) = &self.unrouted_gap {
            eprintln!(
                "warning: {place}: the value is missing, and the model's file has no routes for missing values. \
                 Such rows get onnxruntime's results, which may be far from those of the library that trained the \
                 model. Fill the gaps, or export the model with an imputer."
            );
        }
    }

    /// Tells the user if the columns could not be matched by their names.
    pub(super) fn report_order(&self) {
        if !self.is_by_name {
            eprintln!("With no names to match, the columns were taken in the table's order.");
        }
    }

    /// Refuses the table for the library's error about the latest batch, by its cell if the error has one.
    pub(super) fn blame(&self, error: ModelError) -> Error {
        match self.fault(error, None) {
            Ok(fault) => self.refuse(fault),
            Err(error) => {
                let cause = format!("{}: {error}", self.path.display());
                self.refuse(Fault {
                    row: 0,
                    cause,
                    remedy: Some("leave out the row that does this".into()),
                })
            }
        }
    }

    fn refuse(&self, Fault { cause, remedy, .. }: Fault) -> Error {
        let option = (self.bad_rows == BadRows::Avoidable).then(|| KEEP_GOING.to_owned());
        refusal(cause, &Vec::from_iter(remedy.into_iter().chain(option)).join("; "))
    }

    /// Names the cell that an error is about, or else returns the error. The error is of the whole batch,
    /// unless it is of the `latest` row alone, which has that place in the batch.
    fn fault(&self, error: ModelError, latest: Option<usize>) -> Result<Fault, ModelError> {
        let quote = |input| latest.map_or("the value".into(), |_| self.table.quote(input));
        let (row, input, problem, remedy) = match error {
            ModelError::Fraction { row, input, value, .. } => (
                row,
                input,
                format!("{value} is a fraction, and the model takes integers"),
                match self.has_trees() {
                    true => "correct it, or compile the model with no --grid and with an input of floats".into(),
                    false => "correct it, or export the model with an input of floats".into(),
                },
            ),
            ModelError::Missing { row, input, .. } => (
                row,
                input,
                "the value is missing, and the model has nothing to put in its place".into(),
                "fill it in, or export the model with an imputer".into(),
            ),
            ModelError::UnknownCategory { row, input, .. } => (
                row,
                input,
                format!("{} is none of the model's categories", quote(input)),
                "correct it, or export the model with an encoder that ignores unknown categories"
                    .into(),
            ),
            ModelError::OutsideRange { row, input, value, min, max, .. } => {
                let [value, min, max] = [value, min, max].map(brief);
                let problem = format!("{value} is outside the plan's range of {min} to {max}");
                (row, input, problem, self.remedy_for_range())
            }
            other => return Err(other),
        };
        let row = self.numbers[latest.unwrap_or(row)];
        Ok(Fault {
            row,
            cause: format!("{}: {problem}", self.place(row, input)),
            remedy: Some(remedy),
        })
    }

    fn has_trees(&self) -> bool {
        self.plan.as_ref().is_some_and(ModelClientPlan::has_trees)
    }

    fn remedy_for_range(&self) -> String {
        let remedy = match self.has_trees() {
            true => "correct it, or compile the model with a --grid that takes it in, or with none",
            false => {
                "correct it, or compile the model with a sample or with --ranges that take it in"
            }
        };
        if self.is_by_name || self.width == 1 {
            return remedy.into();
        }
        // Wider ranges would only hide columns that are out of order.
        format!(
            "with no names to match, the columns must be in the model's order; if they are, {remedy}"
        )
    }
}

/// Formats a number as it is, or with an exponent if it would be long.
pub(super) fn brief(value: f64) -> String {
    if value == 0.0 || (1e-9..1e16).contains(&value.abs()) {
        value.to_string()
    } else {
        format!("{value:e}")
    }
}
