//! The rows of a text that are not blank, numbered as in a spreadsheet and bounded in size.

use super::cell::{self, Kind};
use super::error::Problem;
use super::output::io_error;
use std::io::{Read, Take};

/// The most bytes in one row.
pub(super) const ROW_LIMIT: usize = 4 << 20;
const BUFFER: usize = 32 << 10;

#[derive(Clone, Default)]
pub(super) struct Row {
    pub number: u64,
    pub cells: csv::ByteRecord,
}

impl Row {
    /// Empty past the end of the row.
    pub(super) fn cell(&self, column: usize) -> &[u8] {
        self.cells.get(column).unwrap_or_default()
    }

    /// How many cells there are, without the empty ones at the end.
    pub(super) fn width(&self) -> usize {
        let filled = |&column: &usize| !cell::text(self.cell(column)).is_empty();
        (0..self.cells.len()).rfind(filled).map_or(0, |last| last + 1)
    }
}

pub(super) struct Records<R> {
    reader: csv::Reader<Take<Watched<R>>>,
    delimiter: u8,
    /// Line feeds inside quotes, which start no row: in all, and in the latest row.
    quoted_lines: u64,
    latest_quoted_lines: u64,
}

impl<R: Read> Records<R> {
    /// Every line of `text` must end with a line feed.
    pub(super) fn new(text: R, delimiter: u8) -> Self {
        let reader = csv::ReaderBuilder::new()
            .delimiter(delimiter)
            .has_headers(false)
            .flexible(true)
            .buffer_capacity(BUFFER)
            .from_reader(Watched { text, ended: false }.take(0));
        Self { reader, delimiter, quoted_lines: 0, latest_quoted_lines: 0 }
    }

    /// Reads the next row into `row`, or returns false at the end.
    pub(super) fn next(&mut self, row: &mut Row) -> Result<bool, Problem> {
        loop {
            self.reader.get_mut().set_limit((ROW_LIMIT + BUFFER) as u64);
            let found = self.reader.read_byte_record(&mut row.cells).map_err(io_error)?;
            let lines = row.cells.as_slice().iter().filter(|&&byte| byte == b'\n').count() as u64;
            (self.quoted_lines, self.latest_quoted_lines) = (self.quoted_lines + lines, lines);
            let (line, source) = (self.reader.position().line(), self.reader.get_ref());
            if source.limit() == 0 {
                return Err(Problem::RowLimit { row: line - self.quoted_lines });
            } else if !found {
                return Ok(false);
            } else if source.get_ref().ended {
                // Only a quote keeps the last line feed from ending a row.
                return Err(Problem::OpenQuote { row: line - self.quoted_lines });
            }
            row.number = line - self.quoted_lines - 1;
            if row.width() > 0 {
                return Ok(true);
            }
        }
    }

    /// Whether a cell of the latest row holds another row, of `width` cells and `count` numbers.
    /// Two stray quotes in a skipped column do that, and would drop the rows between them.
    pub(super) fn holds_rows(&self, row: &Row, width: usize, count: usize) -> bool {
        self.latest_quoted_lines > 0
            && row.cells.iter().filter(|cell| cell.contains(&b'\n')).any(|cell| {
                let parts = cell.split(|&byte| byte == self.delimiter || byte == b'\n');
                parts.clone().count() > width
                    && parts.filter(|part| cell::kind(part) == Kind::Number).count() >= count
            })
    }
}

/// Notes when the text runs out.
struct Watched<R> {
    text: R,
    ended: bool,
}

impl<R: Read> Read for Watched<R> {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        self.text.read(buffer).inspect(|&count| self.ended = count == 0)
    }
}
