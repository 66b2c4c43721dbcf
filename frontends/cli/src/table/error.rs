//! What can be wrong with a table, and how its text appears in a message.

use super::records::ROW_LIMIT;
use std::path::PathBuf;

#[derive(Debug, thiserror::Error)]
pub(crate) enum TableError {
    #[error("{}: {problem}", path.display())]
    File { path: PathBuf, problem: Problem },
    #[error("{place}: {problem}")]
    Cell { place: String, problem: CellProblem },
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum Problem {
    #[error("{0}")]
    Io(#[from] std::io::Error),
    #[error("this is {kind}, not CSV; {remedy}")]
    Format { kind: &'static str, remedy: &'static str },
    #[error("there are no data rows; the table needs at least one row of numbers")]
    NoRows,
    #[error(
        "row {row} is longer than the limit of {} MiB; look for an unclosed quote or missing line \
         ends",
        ROW_LIMIT >> 20
    )]
    RowLimit { row: u64 },
    #[error("row {row} has an unclosed quote that takes in the rows below; close or remove it")]
    OpenQuote { row: u64 },
    #[error("row {row} ends after column {found} of {width}; complete or remove the row")]
    Short { row: u64, found: usize, width: usize },
    #[error(
        "row {row} has {found} cells, but the table ends at column {width}; quote any cell that \
         holds the delimiter, and give every column a name if there is a header"
    )]
    Long { row: u64, found: usize, width: usize },
    #[error(
        "row {row} is blank, which in a single column may be a missing value; fill or remove it"
    )]
    Gap { row: u64 },
    #[error(
        "row {row} could be a header or data, as {cause}; if it is a header, correct or rename \
         its columns, and if it is data, put a header above it"
    )]
    HeaderOrData { row: u64, cause: &'static str },
    #[error(
        "the header lacks the model's {missing}; it has {columns}; add or rename columns to match"
    )]
    Missing { missing: String, columns: String },
    #[error("the header has {names} more than once; rename or --ignore the extra columns")]
    Repeated { names: String },
    #[error("--ignore {name} names an input of the model; leave that option out")]
    IgnoredInput { name: String },
    #[error("--ignore {value} matches no column; give a position from 1 to {width}{names}")]
    Ignore { value: String, width: usize, names: String },
    #[error("the model takes {count} of the columns, but there are {found}; {remedy}")]
    TooMany { count: usize, found: usize, remedy: String },
    #[error("the model takes {count} columns, but the table gives it {found}; {remedy}")]
    TooFew { count: usize, found: usize, remedy: &'static str },
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum CellProblem {
    #[error("the cell is empty; fill it in or remove the row")]
    Empty,
    #[error("\"{0}\" is a missing or infinite value; put a number there or remove the row")]
    Missing(String),
    #[error("\"{0}\" is not a number; write a plain one, such as -12.5, or remove the row")]
    Text(String),
    #[error("\"{0}\" has thousands separators; save the numbers without them")]
    Grouped(String),
    #[error(
        "\"{0}\" could have a decimal mark or a thousands separator, and the top of the file does \
         not show which; save it with commas between cells, decimal points and no separators"
    )]
    Ambiguous(String),
    #[error(
        "\"{text}\" has a {found}, but \"{other}\" has a decimal {mark}; use one decimal mark \
         throughout, and no thousands separators"
    )]
    Mixed { text: String, found: &'static str, other: String, mark: &'static str },
}

/// The start of a text, safe for a terminal.
pub(super) fn shown(text: &str) -> String {
    let end = text.char_indices().nth(40).map_or(text.len(), |(end, _)| end);
    super::output::escaped(&text[..end]) + if end < text.len() { "..." } else { "" }
}

/// The first few names, and how many more there are.
pub(super) fn listed<'a>(names: impl IntoIterator<Item = &'a String>) -> String {
    let mut names = names.into_iter();
    let first: Vec<_> = names.by_ref().take(8).map(|name| format!("\"{}\"", shown(name))).collect();
    match names.count() {
        0 => first.join(", "),
        more => format!("{} and {more} more", first.join(", ")),
    }
}
