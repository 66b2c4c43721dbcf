//! Finds which decimal mark a table uses, and reads its numbers with that mark.

use crate::cell::{self, Kind};
use crate::decimal::{
    DecimalMark, ends_in_a_group, has_decimal_comma, has_mark, is_ambiguous, parse,
};
use crate::error::{CellProblem, shown};
use crate::options::Input;
use crate::records::Row;

/// The cells of one column, or of all, that bear on whether a point separates thousands.
#[derive(Clone, Default)]
struct Clues {
    /// The latest cell like `1.500`, or the latest that ends in 0 if there is one.
    pointed: Option<String>,
    /// The largest whole number under a thousand, which would have no separator.
    whole: Option<u16>,
}

impl Clues {
    fn add_pointed(&mut self, text: &str) {
        if !self.is_padded() {
            self.pointed = Some(text.to_owned());
        }
    }

    /// A writer of decimals that leaves the point out of `950` would leave the zeros off `1.500`.
    fn is_padded(&self) -> bool {
        self.pointed.as_ref().is_some_and(|text| text.ends_with('0'))
    }
}

/// A cell that can be read in two ways, and why neither can be presumed.
#[derive(Clone)]
struct Doubt {
    text: String,
    cause: String,
}

/// Reads the numbers of a table's inputs, and holds them to one decimal mark.
///
/// The first cell that can be read in one way only settles the mark. Without one, `1.500` is one
/// and a half unless the table gives a reason for doubt, and `1,500` is always in doubt.
pub(crate) struct Numbers {
    mark: Option<DecimalMark>,
    /// The cell that settled the mark, if the user did not.
    witness: Option<String>,
    /// The delimiter, if the table has several columns.
    delimiter: Option<u8>,
    columns: Vec<Clues>,
    table: Clues,
    /// A cell in any column that is a number only with a decimal comma. It settles nothing in a
    /// column that is not read, where `1,2` may be a list.
    comma: Option<String>,
    doubt: Option<Doubt>,
    /// A cell that was read with a decimal point before the mark was settled.
    presumed: Option<String>,
    /// A cell that could be read in two ways, and was read as the witness is.
    dependent: Option<String>,
    /// A cell with the other mark than the witness has.
    dissenter: Option<String>,
}

impl Numbers {
    pub(crate) fn new(stated: Option<DecimalMark>, delimiter: Option<u8>, inputs: usize) -> Self {
        Self {
            mark: stated,
            witness: None,
            delimiter,
            columns: vec![Clues::default(); inputs],
            table: Clues::default(),
            comma: None,
            doubt: None,
            presumed: None,
            dependent: None,
            dissenter: None,
        }
    }

    pub(crate) fn is_settled(&self) -> bool {
        self.mark.is_some()
    }

    /// Says whether the meaning of a cell depends on cells that have not been surveyed.
    pub(crate) fn needs_survey(&self, text: &str) -> bool {
        !self.is_settled() && is_ambiguous(text)
    }

    /// Takes note of what a row's numeric inputs, which are in `columns`, show about the decimal mark.
    pub(crate) fn survey_row(&mut self, row: &Row, columns: &[usize]) {
        if !self.is_settled() {
            if self.comma.is_none() && row.cells.as_slice().contains(',') {
                self.comma = row
                    .cells
                    .iter()
                    .map(cell::trim)
                    .find(|cell| has_decimal_comma(cell))
                    .map(shown);
            }
            for (input, &column) in columns.iter().enumerate() {
                self.survey(input, row.cell(column));
            }
        }
    }

    fn survey(&mut self, input: usize, text: &str) {
        if self.is_settled() {
            return;
        }
        if !has_mark(text) {
            let whole =
                text.trim_start_matches(['+', '-']).parse().ok().filter(|&whole| whole < 1000);
            self.columns[input].whole = self.columns[input].whole.max(whole);
            self.table.whole = self.table.whole.max(whole);
        } else if !is_ambiguous(text) {
            self.mark = [DecimalMark::Point, DecimalMark::Comma]
                .into_iter()
                .find(|&mark| parse(text, mark).is_some());
            self.witness = self.mark.map(|_| shown(text));
        } else if text.contains(',') || self.delimiter == Some(b';') {
            // Semicolons come from the countries where `1.500` is over a thousand.
            let cause = "no other cell shows which";
            self.doubt.get_or_insert_with(|| Doubt { text: shown(text), cause: cause.into() });
        } else {
            self.columns[input].add_pointed(text);
            self.table.add_pointed(text);
        }
        if self.doubt.is_none() && self.table.pointed.is_some() {
            self.doubt = self.doubt_points(input);
        }
    }

    /// Finds a cell like `1.500` beside one like `0,25` or `950`. Commas between cells come with
    /// decimal points nearly always, so there it takes more for `950` to raise a doubt.
    fn doubt_points(&self, input: usize) -> Option<Doubt> {
        if let Some(comma) = &self.comma {
            let cause = format!("a column that is not read has \"{comma}\"");
            return Some(Doubt { text: self.table.pointed.clone()?, cause });
        }
        let column = &self.columns[input];
        let clues = match self.delimiter {
            Some(b',') if column.is_padded() || column.whole >= Some(100) => column,
            Some(b',') => return None,
            _ if self.table.is_padded() => &self.table,
            _ => column,
        };
        let whole = clues.whole?;
        let text = clues.pointed.clone()?;
        Some(Doubt { text, cause: format!("the table also has {whole} without one") })
    }

    /// Returns the number in a trimmed cell of an input, whose row has been surveyed.
    pub(crate) fn read(&mut self, text: &str, input: Input) -> Result<f64, CellProblem> {
        if self.needs_survey(text) && self.doubt.is_none() {
            self.presumed.get_or_insert_with(|| shown(text));
        }
        // Only in a pipe can a cell have been presumed on before the cells that bear on it.
        match (self.mark, &self.doubt, &self.presumed) {
            (None, Some(doubt), presumed) if presumed.is_some() || is_ambiguous(text) => {
                let Doubt { text, cause } = doubt.clone();
                return Err(CellProblem::Ambiguous { text, cause });
            }
            (Some(DecimalMark::Comma), _, Some(presumed)) => {
                let cause = format!("\"{}\" comes too late in a pipe to settle it", shown(text));
                return Err(CellProblem::Ambiguous { text: presumed.clone(), cause });
            }
            _ => {}
        }
        let mark = self.mark.unwrap_or(DecimalMark::Point);
        if self.witness.is_some() && self.dependent.is_none() && ends_in_a_group(text) {
            self.dependent = is_ambiguous(text).then(|| shown(text));
            if let Some((text, dissenter)) = self.dependent.clone().zip(self.dissenter.as_ref()) {
                let cause = format!("the table has both decimal marks, as \"{dissenter}\" shows");
                return Err(CellProblem::Ambiguous { text, cause });
            }
        }
        match parse(text, mark) {
            Some(value) if value.is_finite() => Ok(value),
            Some(value) if value.is_infinite() && input.takes_infinities => Ok(value),
            _ if input.takes_gaps && cell::is_gap(text) => Ok(f64::NAN),
            _ if input.takes_truths && text.eq_ignore_ascii_case("true") => Ok(1.0),
            _ if input.takes_truths && text.eq_ignore_ascii_case("false") => Ok(0.0),
            _ => Err(self.refuse(text, mark, input)),
        }
    }

    fn refuse(&mut self, text: &str, mark: DecimalMark, input: Input) -> CellProblem {
        match cell::kind(text) {
            Kind::Empty => CellProblem::Empty,
            Kind::Missing if input.takes_gaps => CellProblem::NoGap(shown(text)),
            Kind::Missing => CellProblem::Missing(shown(text)),
            Kind::Number => {
                let reason = match &self.witness {
                    Some(witness) => format!("\"{witness}\" has"),
                    None => "--decimal asks for".into(),
                };
                self.dissenter.get_or_insert_with(|| shown(text));
                let casts_doubt = self.dependent.is_some();
                CellProblem::Mixed { text: shown(text), reason, mark: mark.name(), casts_doubt }
            }
            _ if text.contains(char::REPLACEMENT_CHARACTER) => CellProblem::Undecoded(shown(text)),
            Kind::Value | Kind::Word => CellProblem::Text(shown(text)),
        }
    }
}
