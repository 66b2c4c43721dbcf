//! Tables of numbers and texts in CSV as people save it, read a few rows at a time.
//!
//! [`Table`] reads a model's inputs from a file, and [`Output`] writes results. A sample from the top of the file
//! settles the delimiter, the header and the columns. The whole file, that sample included, then goes through one
//! strict loop, so a pipe does as well as a file. A table that could be read in two ways is refused until
//! [`TableOptions`] says which.
//!
//! The feature `clap` lets a command take [`TableOptions`] as its arguments.
//!
//! | Files | Job |
//! |---|---|
//! | `table`, `options`, `error` | the public reader, what it is asked for, and its refusals |
//! | `text`, `records`, `limits` | from bytes to UTF-8, and from text to numbered rows of a bounded size |
//! | `decimal`, `cell`, `names` | what one number, cell or name means |
//! | `sample`, `header`, `numbered`, `layout` | the delimiter and the header, from the first rows |
//! | `columns`, `advice` | which columns are the inputs, and what to say if there are too many |
//! | `body`, `numbers` | the strict loop over the rows, which holds them to one shape and one decimal mark |
//! | `output` | CSV that is safe to print and to open in a spreadsheet |

#![forbid(unsafe_code)]

mod advice;
mod body;
mod cell;
mod columns;
mod decimal;
mod error;
mod header;
mod layout;
mod limits;
mod names;
mod numbered;
mod numbers;
mod options;
mod output;
mod records;
mod sample;
mod table;
#[cfg(test)]
mod tests;
mod text;

pub use decimal::DecimalMark;
pub use encoding_rs::Encoding;
pub use error::TableError;
pub use options::{Input, Role, TableOptions, Wanted};
pub use output::Output;
pub use table::Table;
