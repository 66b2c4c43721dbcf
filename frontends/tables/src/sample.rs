//! The first rows of a file, and the delimiter that divides them best.

use crate::cell::{self, Kind};
use crate::decimal::{DecimalMark, parse_either};
use crate::error::Problem;
use crate::limits::COLUMN_LIMIT;
use crate::names;
use crate::options::Wanted;
use crate::records::{Records, Row};
use std::collections::{BTreeMap, HashSet};

/// A sample ends once it has this many rows, or this many cells.
const SAMPLE_ROWS: usize = 1000;
const SAMPLE_CELLS: usize = 3 * COLUMN_LIMIT;

/// A row of the sample that has something in it.
pub(crate) struct Line {
    pub row: Row,
    pub kinds: Vec<Kind>,
    /// Whether a cell holds a number, and the row is no comment.
    pub has_number: bool,
    pub is_comment: bool,
}

impl Line {
    fn new(row: &Row) -> Self {
        // A clone would copy buffers as large as the longest row so far.
        let row = Row { number: row.number, cells: row.cells.iter().collect() };
        let kinds = Vec::from_iter(row.cells.iter().map(|cell| cell::kind(cell::trim(cell))));
        let is_comment = row.cell(0) == "#" && kinds.len() == 1 || row.cell(0).starts_with("# ");
        let has_number = kinds.contains(&Kind::Number) && !is_comment;
        Self { row, kinds, has_number, is_comment }
    }

    pub(crate) fn kind(&self, column: usize) -> Kind {
        self.kinds.get(column).copied().unwrap_or(Kind::Empty)
    }

    /// A title starts with a word, and leaves at least half of the table's width empty.
    pub(crate) fn is_title(&self, width: usize) -> bool {
        let filled = self.kinds.iter().filter(|&&kind| kind != Kind::Empty).count();
        self.kinds[0] == Kind::Word && 2 * filled <= width
    }

    /// Returns how many of some names, given by their keys, are in the row.
    pub(crate) fn matches(&self, keys: &HashSet<String>) -> usize {
        if keys.is_empty() {
            return 0;
        }
        let known = |text| names::known_key(text, keys);
        self.row.cells.iter().map(cell::trim).filter_map(known).collect::<HashSet<_>>().len()
    }
}

/// The usual number of cells in a row.
#[derive(Clone, Copy)]
pub(crate) struct Widths {
    /// This counts the last columns even if they are empty.
    pub usual: usize,
    /// This ends at the last column that has something in it.
    pub filled: usize,
}

/// The first rows, as one delimiter splits them.
pub(crate) struct Sample {
    pub delimiter: u8,
    /// The number of the first row that is part of the table.
    pub start: u64,
    pub lines: Vec<Line>,
    /// What ended the sample early, which may be no more than the end of the prefix.
    pub problem: Option<Problem>,
}

impl Sample {
    /// Splits the top of a text by the delimiter that it names for Excel, or that suits it best.
    pub(crate) fn take(prefix: &[u8], wanted: Wanted) -> Self {
        if let [b's' | b'S', b'e' | b'E', b'p' | b'P', b'=', delimiter @ ..0x80, ..] =
            *prefix.strip_prefix(b"\"").unwrap_or(prefix)
        {
            return Self::split(prefix, delimiter, 2);
        }
        let keys = names::keys(wanted.names);
        // A tie goes to the last.
        let samples = b"|\t;,".iter().map(|&delimiter| Self::split(prefix, delimiter, 1));
        let best = samples.max_by_key(|sample| sample.score(&keys)).expect("there are four");
        let is_split = best.lines.iter().any(|line| line.kinds.len() > 1);
        if best.delimiter == b',' && is_split && wanted.count == 1 {
            // Under a single name, `1,5` is one number. With no name it may as well be two.
            let whole = Self::split(prefix, b';', 1);
            let is_named = best.lines[0].kinds == [Kind::Word]
                && whole.lines.get(1).is_some_and(|line| line.kinds == [Kind::Number]);
            let is_stated = wanted.options.decimal == Some(DecimalMark::Comma);
            if (is_named || is_stated) && wanted.set_aside().next().is_none() {
                return whole;
            }
        }
        best
    }

    fn split(prefix: &[u8], delimiter: u8, start: u64) -> Self {
        let mut sample = Self { delimiter, start, lines: Vec::new(), problem: None };
        let mut records = Records::new(prefix, delimiter);
        let mut row = Row::default();
        let mut cells = 0;
        while sample.lines.len() < SAMPLE_ROWS && cells < SAMPLE_CELLS {
            match records.next(&mut row) {
                Ok(true) if row.number >= start && row.width() > 0 => {
                    cells += row.cells.len();
                    sample.lines.push(Line::new(&row));
                }
                Ok(true) => {}
                Ok(false) => break,
                Err(problem) => {
                    sample.problem = Some(problem);
                    break;
                }
            }
        }
        // If all the numbers are in comments, those are rows whose ids are written `# 1`.
        if !sample.lines.iter().any(|line| line.has_number) {
            for line in sample.lines.iter_mut().filter(|line| line.kinds.contains(&Kind::Number)) {
                line.is_comment = false;
                line.has_number = true;
            }
        }
        sample
    }

    /// The right delimiter brings out the model's names, and leaves the most bytes in numbers.
    /// Counting cells instead would split `1,5;2,5` at its commas.
    fn score(&self, keys: &HashSet<String>) -> Score {
        let mut score = Score::default();
        for (index, line) in self.lines.iter().filter(|line| line.kinds.len() > 1).enumerate() {
            if index < 32 {
                score.names = score.names.max(line.matches(keys));
            }
            for (cell, &kind) in line.row.cells.iter().zip(&line.kinds) {
                score.digits += if kind == Kind::Number { cell.len() } else { 0 };
            }
            score.cells += line.kinds.len();
        }
        score.is_too_wide = matches!(self.problem, Some(Problem::ColumnLimit { .. }));
        score
    }

    /// Returns the widths of the rows that hold numbers. Of two that are as common, `expected` wins.
    pub(crate) fn widths(&self, expected: usize) -> Widths {
        let has_numbers = self.lines.iter().any(|line| line.has_number);
        let lines = self.lines.iter().filter(|line| line.has_number || !has_numbers);
        let mut counts = BTreeMap::new();
        for line in lines.clone() {
            *counts.entry(line.kinds.len()).or_insert(0) += 1;
        }
        let usual = counts.into_iter().max_by_key(|&(width, count)| (count, width == expected));
        let usual = usual.map_or(0, |(width, _)| width);
        let filled = lines.map(|line| line.row.width()).filter(|&width| width <= usual).max();
        Widths { usual, filled: filled.unwrap_or(0) }
    }
}

/// How well a delimiter suits a text. An earlier field outweighs the later ones.
#[derive(Default, PartialEq, Eq, PartialOrd, Ord)]
struct Score {
    /// The delimiter occurs so often that it ended the sample, which is then the error to report.
    is_too_wide: bool,
    names: usize,
    digits: usize,
    cells: usize,
}

/// One column of a sample, seen from a row that may be its header.
#[derive(Clone, Copy)]
pub(crate) struct Column<'a> {
    pub index: usize,
    pub top: &'a Line,
    /// The rows of data under `top`.
    pub below: &'a [&'a Line],
}

impl<'a> Column<'a> {
    /// Returns the text of the top cell.
    pub(crate) fn text(self) -> &'a str {
        self.top.row.cell(self.index)
    }

    /// Returns what the top cell holds.
    pub(crate) fn kind(self) -> Kind {
        self.top.kind(self.index)
    }

    /// Returns the cells under the top one.
    pub(crate) fn cells(self) -> impl Iterator<Item = &'a str> {
        self.below.iter().map(move |line| line.row.cell(self.index))
    }

    /// Says whether the cells under the top one are mostly numbers, where they hold anything.
    pub(crate) fn is_numeric(self) -> bool {
        let count = |kind| self.below.iter().filter(|line| line.kind(self.index) == kind).count();
        count(Kind::Number) >= (count(Kind::Word) + count(Kind::Value)).max(1)
    }

    /// Returns how far a value is outside the numbers under the top cell, in multiples of their range.
    pub(crate) fn distance(self, value: f64) -> f64 {
        let mut least = f64::INFINITY;
        let mut greatest = f64::NEG_INFINITY;
        for other in self.cells().filter_map(parse_either) {
            least = least.min(other);
            greatest = greatest.max(other);
        }
        let gap = (least - value).max(value - greatest);
        if gap > 0.0 { gap / (greatest - least).max(0.0) } else { 0.0 }
    }

    /// Says whether the top cell is a word that does not come again below, as a label would.
    pub(crate) fn has_name(self) -> bool {
        self.kind() == Kind::Word && self.cells().all(|cell| cell != self.text())
    }
}
