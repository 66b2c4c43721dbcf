//! What can be wrong with a table, and how its text appears in a message.

use crate::limits::{COLUMN_LIMIT, ROW_LIMIT};
use crate::output::escaped;
use std::io;
use std::path::PathBuf;

/// Why a table cannot be read. The message names the file, the row and column if there are any, and the remedy.
///
/// A remedy spells each of the [`TableOptions`](crate::TableOptions) as the command line does, such as `--no-header`.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct TableError(pub(crate) Refusal);

impl TableError {
    /// Returns the system's error if the file could not be opened or read, and `None` if its contents were refused.
    pub fn io_error(&self) -> Option<&io::Error> {
        match &self.0 {
            Refusal::File { problem: Problem::Io(error), .. } => Some(error),
            _ => None,
        }
    }

    /// Returns the number of the refused row, if only that row is at fault. Reading can then continue from the next
    /// row. Returns `None` if the whole file is at fault.
    pub fn row(&self) -> Option<u64> {
        match &self.0 {
            Refusal::File { problem, .. } => problem.row(),
            Refusal::Cell { row, problem, .. } => problem.is_local().then_some(*row),
            Refusal::FirstRow { row, .. } => *row,
        }
    }
}

/// A problem, and where it is.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Refusal {
    #[error("{}: {problem}", path.display())]
    File { path: PathBuf, problem: Problem },
    #[error("{place}: {problem}")]
    Cell { row: u64, place: String, problem: CellProblem },
    /// The cell is in the first row of a table that was taken to have no header. The `row` is known to be
    /// data only if at least half of its inputs are numbers.
    #[error("{place}: {problem}; if this row is a header, give --header, or else --no-header")]
    FirstRow { row: Option<u64>, place: String, problem: CellProblem },
}

/// What is wrong with a file, or with one of its rows.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Problem {
    #[error("{0}")]
    Io(#[from] io::Error),
    #[error(
        "this is binary data, such as a workbook (xlsx) or a compressed file, and not CSV; save \
         the table as CSV, or give --encoding utf-16le if it is UTF-16 with no byte order mark"
    )]
    Binary,
    #[error("there are no data rows; the table needs at least one row of numbers")]
    NoRows,
    #[error(
        "row {row} is longer than the limit of {} MiB; look for an unclosed quote or missing line \
         ends",
        ROW_LIMIT >> 20
    )]
    RowLimit { row: u64 },
    #[error(
        "row {row} has more than the limit of {COLUMN_LIMIT} cells; look for missing line ends"
    )]
    ColumnLimit { row: u64 },
    #[error("row {row} has an unclosed quote that takes in the rows below; close or remove it")]
    OpenQuote { row: u64 },
    #[error(
        "row {row} ends after column {found} of {width}, with \"{last}\"; complete or remove the row"
    )]
    Short { row: u64, found: usize, width: usize, last: String },
    #[error(
        "row {row} has {found} cells, but the table ends at column {width}; quote any cell that \
         holds the delimiter, and give every column a name if there is a header"
    )]
    Long { row: u64, found: usize, width: usize },
    #[error(
        "row {row} is empty, so its values are missing; fill it in or remove it, or give \
         --skip-empty-rows if results need not line up with such rows"
    )]
    EmptyRow { row: u64 },
    #[error("row {row} holds the totals of the rows above it, and is not data; remove it")]
    Total { row: u64 },
    #[error(
        "row {row} could be a header or data, as {cause}; give --header if it names the columns, \
         or --no-header if it is data"
    )]
    HeaderOrData { row: u64, cause: &'static str },
    #[error(
        "row {lower} could be a header or data, as {cause}; give --header-row {lower} if it names \
         the columns, or --header-row {upper} if it is data under the header in row {upper}"
    )]
    TwoHeaders { upper: u64, lower: u64, cause: &'static str },
    #[error("--header-row {row} names no row of text or numbers near the top of the table")]
    HeaderRow { row: u64 },
    #[error(
        "the rows have {width} cells, but the header in row {row} has {found}; quote any cell that \
         holds the delimiter, and give every column a name, such as the first if R wrote the \
         names of the rows there; if row {row} is a title, remove it"
    )]
    ShortHeader { row: u64, found: usize, width: usize },
    #[error(
        "column 1 has no name and counts the rows, so it is an index; leave it out with --ignore 1 \
         and check that no input is missing, or give it a name if it is an input"
    )]
    Index,
    #[error("the header lacks the model's {missing}; it has {columns}; {remedy}")]
    Missing { missing: String, columns: String, remedy: String },
    #[error("the header has \"{name}\" more than once; rename or leave out the extra columns")]
    Repeated { name: String },
    #[error(
        "the name of column {column}, \"{name}\", has a character that could not be decoded; give \
         the file's --encoding, such as windows-1252, or rename the column"
    )]
    UndecodedName { column: usize, name: String },
    #[error("--ignore {name} names an input of the model; leave that option out")]
    IgnoredInput { name: String },
    #[error("{option} {value} matches no column; give a position from 1 to {width}{names}")]
    NoColumn { option: &'static str, value: String, width: usize, names: String },
    #[error("the model takes {count} of the columns, but there are {found}; {remedy}")]
    TooMany { count: usize, found: usize, remedy: String },
    #[error("the model takes {count} columns, but the table gives it {found}; {remedy}")]
    TooFew { count: usize, found: usize, remedy: &'static str },
}

impl Problem {
    /// Returns the row that has the problem, if no other row is in doubt for it.
    pub(crate) fn row(&self) -> Option<u64> {
        match *self {
            Self::Short { row, .. }
            | Self::Long { row, .. }
            | Self::EmptyRow { row }
            | Self::Total { row } => Some(row),
            _ => None,
        }
    }
}

/// What is wrong with one cell.
#[derive(Debug, thiserror::Error)]
pub(crate) enum CellProblem {
    #[error("the cell is empty; fill it in or remove the row")]
    Empty,
    #[error("\"{0}\" is a missing or infinite value; put a number there or remove the row")]
    Missing(String),
    #[error(
        "\"{0}\" is neither a finite number nor plainly a missing value; put a number there, or \
         leave the cell empty"
    )]
    NoGap(String),
    #[error("\"{0}\" is not a number; write a plain one, such as -12.5, or remove the row")]
    Text(String),
    #[error(
        "\"{0}\" has a character that could not be decoded; give the file's --encoding, such as \
         windows-1252"
    )]
    Undecoded(String),
    #[error(
        "\"{text}\" could have a decimal mark or a thousands separator, and {cause}; give \
         --decimal point if a half is written 0.5, or --decimal comma if it is written 0,5"
    )]
    Ambiguous { text: String, cause: String },
    #[error(
        "\"{text}\" cannot be read with a decimal {mark}, which {reason}; use one decimal mark \
         throughout"
    )]
    Mixed {
        text: String,
        reason: String,
        mark: &'static str,
        /// Whether an earlier cell would be another number with this cell's mark.
        casts_doubt: bool,
    },
}

impl CellProblem {
    /// Says whether the problem leaves the other rows in no doubt.
    pub(crate) fn is_local(&self) -> bool {
        !matches!(self, Self::Ambiguous { .. } | Self::Mixed { casts_doubt: true, .. })
    }
}

/// Returns the start of a text, made safe for a terminal.
pub(crate) fn shown(text: &str) -> String {
    let end = text.char_indices().nth(40).map_or(text.len(), |(end, _)| end);
    escaped(&text[..end]) + if end < text.len() { "..." } else { "" }
}

/// Returns the first few names, and how many more there are.
pub(crate) fn listed<'a>(names: impl IntoIterator<Item = &'a String>) -> String {
    let mut names = names.into_iter();
    let first: Vec<_> = names.by_ref().take(8).map(|name| format!("\"{}\"", shown(name))).collect();
    match names.count() {
        0 => first.join(", "),
        more => format!("{} and {more} more", first.join(", ")),
    }
}
