//! What one cell holds, and which decimal mark a file uses.

use super::error::{CellProblem, shown};
use std::borrow::Cow;

/// A cell without the spaces around it, in UTF-8 or else Latin-1.
pub(super) fn text(cell: &[u8]) -> Cow<'_, str> {
    fn trim(text: &str) -> &str {
        let text = text.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
        // The `csv` crate leaves the quotes on a cell that has a space before them.
        text.strip_prefix('"').and_then(|text| text.strip_suffix('"')).map_or(text, str::trim)
    }
    match str::from_utf8(cell) {
        Ok(text) => trim(text).into(),
        Err(_) => trim(&String::from_iter(cell.iter().copied().map(char::from))).to_owned().into(),
    }
}

/// The form in which names are compared: `Mean Area` is `mean_area`.
pub(super) fn key(name: &str) -> String {
    name.trim().to_lowercase().replace(' ', "_")
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Empty,
    /// A word for a missing value, or a number that is not finite.
    Missing,
    /// With either decimal mark, or with thousands separators.
    Number,
    /// Text that starts as a number does.
    Garbled,
    Word,
}

pub(super) fn kind(cell: &[u8]) -> Kind {
    const MISSING: [&str; 9] = ["na", "n/a", "#n/a", "<na>", "null", "none", "?", "-", "."];
    let text = text(cell);
    match parse(&text, &mut String::new()) {
        Some(value) if value.is_finite() => Kind::Number,
        Some(_) => Kind::Missing,
        None if text.is_empty() => Kind::Empty,
        None if MISSING.iter().any(|word| text.eq_ignore_ascii_case(word)) => Kind::Missing,
        // A spreadsheet's errors, such as #DIV/0!.
        None if text.starts_with('#') && text.ends_with(['!', '?']) => Kind::Missing,
        None if is_grouped(&text) => Kind::Number,
        None => match text.trim_start_matches(['+', '-', '.', '$', '<', '>', '\'']).as_bytes() {
            [b'0'..=b'9', ..] => Kind::Garbled,
            _ => Kind::Word,
        },
    }
}

/// Takes a comma as a decimal mark, and a typeset minus as a sign.
fn parse(text: &str, buffer: &mut String) -> Option<f64> {
    text.parse().ok().or_else(|| {
        buffer.clear();
        buffer.extend(text.chars().map(|c| match c {
            ',' => '.',
            '\u{2212}' => '-',
            c => c,
        }));
        buffer.parse().ok()
    })
}

/// Whether it can be read as a number with thousands separators, as `1,234` and `1 234,5` can.
fn is_grouped(text: &str) -> bool {
    let text = text.trim_start_matches(['+', '-', '\u{2212}']);
    let digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    let Some(separator) = text.chars().find(|c| !c.is_ascii_digit()) else { return false };
    let mark = |c| matches!(c, '.' | ',') && c != separator;
    let (whole, fraction) = text.split_once(mark).unwrap_or((text, ""));
    let mut groups = whole.split(separator);
    ",. '\u{2019}\u{a0}\u{202f}".contains(separator)
        && groups.next().is_some_and(|top| matches!(top.len(), 1..=3) && !top.starts_with('0'))
        && groups.all(|group| group.len() == 3 && digits(group))
        && digits(fraction)
}

/// Reads a file's numbers, and holds them to one decimal mark.
pub(super) struct Numbers {
    /// The decimal mark, and the first cell that showed it beyond doubt.
    mark: Option<(u8, String)>,
    /// Semicolons come from countries where `1.234` is over a thousand.
    doubts_points: bool,
    buffer: String,
}

impl Numbers {
    pub(super) fn new<'a>(delimiter: u8, sample: impl Iterator<Item = &'a [u8]>) -> Self {
        let mut numbers = Self { mark: None, doubts_points: true, buffer: String::new() };
        for cell in sample {
            // A bad cell is reported when its row is read.
            if numbers.read(cell).is_ok() && numbers.mark.is_some() {
                break;
            }
        }
        Self { doubts_points: delimiter == b';', ..numbers }
    }

    pub(super) fn read(&mut self, cell: &[u8]) -> Result<f64, CellProblem> {
        let text = text(cell);
        let Some(value) = parse(&text, &mut self.buffer).filter(|value| value.is_finite()) else {
            return Err(match kind(cell) {
                Kind::Empty => CellProblem::Empty,
                Kind::Missing => CellProblem::Missing(shown(&text)),
                Kind::Number => CellProblem::Grouped(shown(&text)),
                Kind::Garbled | Kind::Word => CellProblem::Text(shown(&text)),
            });
        };
        let Some(found) = text.bytes().find(|byte| matches!(byte, b'.' | b',')) else {
            return Ok(value);
        };
        match &self.mark {
            Some((mark, _)) if *mark == found => {}
            Some((mark, other)) => {
                let name = |mark| if mark == b'.' { "point" } else { "comma" };
                let (text, other) = (shown(&text), other.clone());
                return Err(CellProblem::Mixed {
                    text,
                    found: name(found),
                    other,
                    mark: name(*mark),
                });
            }
            None if (found == b',' || self.doubts_points) && is_grouped(&text) => {
                return Err(CellProblem::Ambiguous(shown(&text)));
            }
            None => self.mark = Some((found, shown(&text))),
        }
        Ok(value)
    }
}
