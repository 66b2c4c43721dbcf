//! What the user and the program say about a table.

use crate::decimal::DecimalMark;
use encoding_rs::Encoding;

/// The user's options for reading a table. By default, everything is detected from the file.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "clap", derive(clap::Args))]
#[non_exhaustive]
pub struct TableOptions {
    /// Leave out this column, given by name or by position from 1; repeat for more columns
    #[cfg_attr(feature = "clap", arg(long, value_name = "COLUMN"))]
    pub ignore: Vec<String>,
    /// Read the first row as column names, even if it looks like data
    #[cfg_attr(feature = "clap", arg(long))]
    pub header: bool,
    /// Read the first row as data, even if it looks like column names
    #[cfg_attr(feature = "clap", arg(long, conflicts_with = "header"))]
    pub no_header: bool,
    /// Read this row as column names, and skip the rows above it
    #[cfg_attr(feature = "clap", arg(long, value_name = "ROW", conflicts_with_all = ["header", "no_header"]))]
    pub header_row: Option<u64>,
    /// The decimal mark, which decides how 1.500 and 1,500 are read [default: detected from other cells]
    #[cfg_attr(feature = "clap", arg(long, value_name = "MARK", ignore_case = true))]
    pub decimal: Option<DecimalMark>,
    /// The file's text encoding, such as windows-1252 or utf-16le [default: detected]
    #[cfg_attr(feature = "clap", arg(long, value_name = "NAME", value_parser = parse_encoding))]
    pub encoding: Option<&'static Encoding>,
    /// Skip rows whose cells are all empty; such rows get no result
    #[cfg_attr(feature = "clap", arg(long))]
    pub skip_empty_rows: bool,
}

#[cfg(feature = "clap")]
fn parse_encoding(label: &str) -> Result<&'static Encoding, &'static str> {
    Encoding::for_label_no_replacement(label.as_bytes())
        .ok_or("it must be a name such as utf-8, windows-1252, shift_jis or utf-16le")
}

/// What a table is for, which can settle whether its first row is a header.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Role {
    /// Each row gets a result, or is trained on.
    Rows,
    /// The table is a calibration sample, and no other table is read for results.
    LoneSample,
    /// The table is a calibration sample, and another table is read for results. [`TableOptions::no_header`] describes
    /// that other table.
    Sample,
    /// The table has two rows of data: the least value of each input, and the greatest.
    Ranges,
    /// The table holds the labels for training. The other party checks the number of rows.
    Labels,
}

/// What the cells of one input may hold. The default is finite numbers and nothing else.
#[derive(Clone, Copy, Debug, Default)]
pub struct Input {
    /// For a column of texts, the function that turns each cell into a number. The function is also called on empty
    /// cells.
    pub text_code: Option<fn(&str) -> f64>,
    /// Whether the model handles a missing value. If so, an empty cell or a marker such as `NA` in a column of numbers
    /// is read as NaN.
    pub takes_gaps: bool,
    /// Whether `inf` and `-inf` are read as numbers.
    pub takes_infinities: bool,
    /// Whether `true` and `false`, in any case, are read as 1 and 0.
    pub takes_truths: bool,
}

impl Input {
    pub(crate) fn is_text(self) -> bool {
        self.text_code.is_some()
    }
}

/// Which columns of a table are a model's input, and how to read them.
#[derive(Clone, Copy, Debug)]
pub struct Wanted<'a> {
    /// How many numbers the model takes for a row, or 0 for all that are not ignored.
    pub count: usize,
    /// The input columns' names in the model's order, or empty if unknown.
    pub names: &'a [String],
    /// What each input's cells may hold, or empty if they are all finite numbers.
    pub inputs: &'a [Input],
    /// The columns that are [copied](crate::Table::kept_cells) as text, by name or by position from 1. Such a
    /// column is an input only if it has one of the `names`.
    pub kept: &'a [String],
    /// What the user says about the table.
    pub options: &'a TableOptions,
    /// What the table is for.
    pub role: Role,
}

impl<'a> Wanted<'a> {
    /// Asks for rows that each get a result, or that a model is trained on.
    pub fn rows(count: usize, names: &'a [String], options: &'a TableOptions) -> Self {
        Self { count, names, inputs: &[], kept: &[], options, role: Role::Rows }
    }

    /// Asks for the column of labels, which has the one name in `names` if there is any.
    pub fn labels(names: &'a [String], options: &'a TableOptions) -> Self {
        Self { role: Role::Labels, ..Self::rows(1, names, options) }
    }

    /// Returns the names and positions that the user has given for columns that are ignored or kept.
    pub(crate) fn set_aside(self) -> impl Iterator<Item = &'a String> {
        let ignored = &self.options.ignore;
        ignored.iter().chain(self.kept.iter().filter(|value| !ignored.contains(value)))
    }

    /// Says whether the model has a result for a row whose values are all missing.
    pub(crate) fn takes_empty_rows(self) -> bool {
        !self.inputs.is_empty() && self.inputs.iter().all(|input| input.takes_gaps)
    }
}
