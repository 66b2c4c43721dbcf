//! A table that is open for reading.

use crate::body::{Body, EmptyRecords, Rows, Sums};
use crate::cell::Kind;
use crate::error::{CellProblem, Problem, Refusal, TableError, shown};
use crate::layout::Layout;
use crate::names::Names;
use crate::numbers::Numbers;
use crate::options::{Input, Role, TableOptions, Wanted};
use crate::sample::Line;
use crate::{columns, text};
use std::fmt;
use std::fs::File;
use std::io::{Cursor, Read, Seek, SeekFrom};
use std::iter::zip;
use std::path::{Path, PathBuf};

/// A CSV file or pipe, from which a model's inputs are read a few rows at a time.
///
/// ```
/// use pozzolan_tables::{Table, TableOptions, Wanted};
///
/// let folder = tempfile::tempdir()?;
/// let path = folder.path().join("patients.csv");
/// std::fs::write(&path, "Name;Weight;Height\nAda;61,5;1,68\nBo;80;1,9\nCy;70;n/a\n")?;
///
/// // The columns are found by name, and the file shows its own delimiter and decimal mark.
/// let inputs = ["height".to_owned(), "weight".to_owned()];
/// let mut table = Table::open(&path, Wanted::rows(2, &inputs, &TableOptions::default()))?;
/// let mut values = Vec::new();
/// let mut rows = Vec::new();
/// table.read(2, &mut values, &mut rows)?;
/// assert_eq!(values, [1.68, 61.5, 1.9, 80.0]);
/// assert_eq!(rows, [2, 3]);
///
/// let error = table.read(2, &mut values, &mut rows).unwrap_err();
/// assert!(error.to_string().contains("row 4, column 3 (Height)"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Table {
    path: PathBuf,
    options: TableOptions,
    layout: Layout,
    body: Body<Box<dyn Read + Send>>,
    /// The file's column for each of the model's inputs, from 0.
    columns: Vec<usize>,
    inputs: Vec<Input>,
    /// The columns of the inputs that are not texts.
    numeric: Vec<usize>,
    names: Vec<String>,
    /// The columns that are copied as text.
    kept: Vec<usize>,
    /// Whether the file has spaces beside its delimiters, which are then no part of a kept cell.
    is_padded: bool,
    numbers: Numbers,
    sums: Sums,
    /// Whether any row of data has been met.
    has_rows: bool,
    /// The rows of empty cells that were read as records.
    empty: Option<Rows>,
    /// A second handle on a regular file, until it has been surveyed for its decimal mark.
    unsurveyed: Option<File>,
}

impl Table {
    /// Opens a table, and detects its layout from the start of the file.
    ///
    /// # Errors
    ///
    /// Fails if the table has no data, or if its columns do not match `wanted`.
    pub fn open(path: impl AsRef<Path>, wanted: Wanted) -> Result<Self, TableError> {
        let path = path.as_ref();
        Self::start(path, wanted)
            .map_err(|problem| TableError(Refusal::File { path: path.into(), problem }))
    }

    fn start(path: &Path, wanted: Wanted) -> Result<Self, Problem> {
        let options = wanted.options;
        let file = File::open(path)?;
        let unsurveyed = if file.metadata()?.is_file() { Some(file.try_clone()?) } else { None };
        let (mut rest, encoding) = text::decode(file, options.encoding)?;
        let prefix = text::prefix(&mut rest)?;
        let layout = Layout::find(&prefix, wanted)?;
        let columns = columns::choose(&layout, wanted, encoding)?;

        let kept = match wanted.role {
            Role::Rows => columns::kept(&layout, wanted.kept)?,
            _ => Vec::new(),
        };
        let mut inputs = wanted.inputs.to_vec();
        inputs.resize(columns.len(), Input::default());
        let numeric = zip(&columns, &inputs).filter(|(_, input)| !input.is_text());
        let numeric = Vec::from_iter(numeric.map(|(&column, _)| column));

        let delimiter = (layout.width > 1).then_some(layout.delimiter);
        let mut numbers = Numbers::new(options.decimal, delimiter, numeric.len());
        let mut is_padded = false;
        for Line { row, .. } in &layout.lines {
            if row.cells.len() >= layout.width && row.width() <= layout.width {
                numbers.survey_row(row, &numeric);
                is_padded |= columns.iter().any(|&column| &row.cells[column] != row.cell(column));
            }
        }
        let empty_records = match options.skip_empty_rows {
            true => EmptyRecords::Nowhere,
            false if wanted.takes_empty_rows() => EmptyRecords::Everywhere,
            false => EmptyRecords::AboveTheEnd,
        };
        let text: Box<dyn Read + Send> = Box::new(Cursor::new(prefix).chain(rest));
        Ok(Self {
            path: path.into(),
            options: options.clone(),
            body: Body::new(text, &layout, numeric.len(), empty_records),
            names: columns
                .iter()
                .filter_map(|&column| layout.header.get(column).cloned())
                .collect(),
            sums: Sums::new(columns.len()),
            layout,
            columns,
            inputs,
            numeric,
            kept,
            is_padded,
            numbers,
            has_rows: false,
            empty: None,
            unsurveyed,
        })
    }

    /// Returns the header's names for the chosen columns in the model's order, or none if there is no header.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// Reads up to `limit` more rows, and returns how many were read, which is 0 at the end of the file. The rows'
    /// values are appended to `values`, and their row numbers in the file are appended to `rows`.
    ///
    /// After an error, both lists hold the rows that came before the error. If the error concerns only
    /// [one row](TableError::row), the next call starts below that row.
    pub fn read(
        &mut self,
        limit: usize,
        values: &mut Vec<f64>,
        rows: &mut Vec<u64>,
    ) -> Result<usize, TableError> {
        for done in 0..limit {
            let found = self.body.advance();
            if matches!(found, Ok(false)) {
                return if self.has_rows { Ok(done) } else { Err(self.refuse(Problem::NoRows)) };
            }
            self.has_rows = true;
            found.map_err(|problem| self.refuse(problem))?;
            let start = values.len();
            self.read_row(values).inspect_err(|_| values.truncate(start))?;
            rows.push(self.body.row.number);
        }
        Ok(limit)
    }

    fn read_row(&mut self, values: &mut Vec<f64>) -> Result<(), TableError> {
        if self.body.row.cells.is_empty() {
            let row = self.body.row.number;
            if !self.inputs.iter().all(|input| input.takes_gaps || input.is_text()) {
                return Err(self.refuse(Problem::EmptyRow { row }));
            }
            Rows { first: row, count: 1 }.add_to(&mut self.empty);
        }
        let is_unclear = |&column: &usize| self.numbers.needs_survey(self.body.row.cell(column));
        if !self.numbers.is_settled()
            && self.unsurveyed.is_some()
            && self.numeric.iter().any(is_unclear)
        {
            self.survey().map_err(|problem| self.refuse(problem))?;
        }
        self.numbers.survey_row(&self.body.row, &self.numeric);

        // The cells after a bad one are read too, since a row of totals counts them.
        let start = values.len();
        let mut first_problem = None;
        for (&column, &input) in zip(&self.columns, &self.inputs) {
            let text = self.body.row.cell(column);
            let value = match input.text_code {
                Some(code) => decoded(text).map(code),
                None => self.numbers.read(text, input),
            };
            match value {
                Ok(value) => values.push(value),
                Err(problem) if problem.is_local() => {
                    values.push(f64::NAN);
                    first_problem.get_or_insert((column, problem));
                }
                Err(problem) => return Err(self.refuse_cell(column, problem)),
            }
        }
        for &column in &self.kept {
            if let Err(problem) = decoded(self.body.row.cell(column)) {
                first_problem.get_or_insert((column, problem));
            }
        }
        let added = self.sums.add(&self.body.row, &values[start..], &self.inputs);
        match first_problem {
            Some((column, problem)) => Err(self.refuse_cell(column, problem)),
            None => added.map_err(|problem| self.refuse(problem)),
        }
    }

    /// Reads the file from its top until a cell settles the decimal mark.
    fn survey(&mut self) -> Result<(), Problem> {
        let Some(mut file) = self.unsurveyed.take() else { return Ok(()) };
        // The two handles share one position.
        let position = file.stream_position()?;
        file.rewind()?;
        let (text, _) = text::decode(&file, self.options.encoding)?;
        let mut body = Body::new(text, &self.layout, self.numeric.len(), EmptyRecords::Nowhere);
        while !self.numbers.is_settled() {
            match body.advance() {
                Ok(true) => self.numbers.survey_row(&body.row, &self.numeric),
                Ok(false) => break,
                // That row is refused in its turn.
                Err(problem) if problem.row().is_some() => {}
                Err(problem) => return Err(problem),
            }
        }
        drop(body);
        file.seek(SeekFrom::Start(position))?;
        Ok(())
    }

    fn refuse(&self, problem: Problem) -> TableError {
        TableError(Refusal::File { path: self.path.clone(), problem })
    }

    fn refuse_cell(&self, column: usize, problem: CellProblem) -> TableError {
        let row = self.body.row.number;
        let place = format!("{}, row {row}, {}", self.path.display(), self.describe(column));
        let could_be_header = self.layout.header.is_empty()
            && !self.options.no_header
            && self.layout.lines.first().is_some_and(|line| line.row.number == row);
        match problem {
            CellProblem::Text(_) | CellProblem::Missing(_) if could_be_header => {
                let is_number = |&column: &usize| self.layout.lines[0].kind(column) == Kind::Number;
                let numbers = self.numeric.iter().filter(|column| is_number(column)).count();
                let row = (2 * numbers >= self.numeric.len()).then_some(row);
                TableError(Refusal::FirstRow { row, place, problem })
            }
            _ => TableError(Refusal::Cell { row, place, problem }),
        }
    }

    /// Says where the model's input `index` is in a row: `data.csv, row 12, column 3 (mean_area)`.
    pub fn place(&self, row: u64, index: usize) -> String {
        format!("{}, row {row}, {}", self.path.display(), self.column_name(index))
    }

    /// Says where the model's input `index` is in the table: `column 3 (mean_area)`.
    pub fn column_name(&self, index: usize) -> String {
        self.columns.get(index).map_or_else(|| "no column".into(), |&column| self.describe(column))
    }

    /// Returns the start of the model's input `index` in the row that was read last, quoted for a message.
    pub fn quote(&self, index: usize) -> String {
        format!("\"{}\"", shown(self.columns.get(index).map_or("", |&column| self.text(column))))
    }

    fn describe(&self, column: usize) -> String {
        let position = column + 1;
        match self.layout.header.get(column).filter(|name| !name.is_empty()) {
            Some(name) => format!("column {position} ({})", shown(name)),
            None => format!("column {position}"),
        }
    }

    /// Returns a note on the rows that have been skipped so far, if there are any.
    pub fn skipped(&self) -> Option<String> {
        let Rows { first, count } = self.body.skipped?;
        let path = self.path.display();
        Some(match count {
            1 => format!("{path}: row {first} has no values, and gets no result"),
            _ => format!(
                "{path}: {count} rows have no values and get no result; row {first} is the first"
            ),
        })
    }

    /// Returns a note on the rows of empty cells that have been read as data so far, if there are any.
    pub fn empty_records(&self) -> Option<String> {
        let Rows { first, count } = self.empty?;
        let rows = match count {
            1 => format!("row {first} has only empty cells, and is a record"),
            _ => {
                format!("{count} rows, from row {first} on, have only empty cells, and are records")
            }
        };
        let path = self.path.display();
        Some(format!(
            "{path}: {rows} whose values are missing; --skip-empty-rows leaves such rows out"
        ))
    }
}

/// Refuses a text that the file's encoding has damaged.
fn decoded(text: &str) -> Result<&str, CellProblem> {
    match text.contains(char::REPLACEMENT_CHARACTER) {
        true => Err(CellProblem::Undecoded(shown(text))),
        false => Ok(text),
    }
}

/// The columns that are not inputs, such as ids.
impl Table {
    /// Returns the positions, from 0, of the columns that [`Wanted::kept`] names. A sample or a table of ranges keeps
    /// no columns.
    pub fn kept(&self) -> &[usize] {
        &self.kept
    }

    /// Returns the kept cells of the row that was read or refused last. They have the spaces that were around them,
    /// unless the inputs have such spaces too.
    pub fn kept_cells(&self) -> impl Iterator<Item = &str> {
        let row = &self.body.row;
        self.kept.iter().map(move |&column| match self.is_padded {
            true => row.cell(column),
            false => row.cells.get(column).unwrap_or_default(),
        })
    }

    /// Returns the names of all the file's columns, or none if it has no header.
    pub fn header(&self) -> &[String] {
        &self.layout.header
    }

    /// Returns how many columns the file has.
    pub fn width(&self) -> usize {
        self.layout.width
    }

    /// Returns the file's column for each of the model's inputs, from 0.
    pub fn columns(&self) -> &[usize] {
        &self.columns
    }

    /// Returns the text of a cell in the row that was read last, without the spaces around it.
    pub fn text(&self, column: usize) -> &str {
        self.body.row.cell(column)
    }

    /// Returns the positions, from 0, of the columns that `column` refers to. `column` is a name or a position from 1,
    /// as in [`TableOptions::ignore`].
    pub fn find(&self, column: &str) -> Vec<usize> {
        Names::new(&self.layout.header).resolve(column, self.layout.width)
    }
}

impl fmt::Debug for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Table").field("path", &self.path).finish_non_exhaustive()
    }
}
