//! One number, as different countries write it.

/// What may stand between groups of digits, if it is not the decimal mark.
const SEPARATORS: [char; 8] = [',', '.', ' ', '\'', '\u{2019}', '\u{a0}', '\u{202f}', '\u{2009}'];

/// A decimal mark.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
pub enum DecimalMark {
    /// A half is written `0.5`.
    #[cfg_attr(feature = "clap", value(alias = ".", help = None))]
    Point,
    /// A half is written `0,5`.
    #[cfg_attr(feature = "clap", value(alias = ",", help = None))]
    Comma,
}

impl DecimalMark {
    fn symbol(self) -> char {
        match self {
            Self::Point => '.',
            Self::Comma => ',',
        }
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Point => "point",
            Self::Comma => "comma",
        }
    }
}

/// Returns the number that a text is where `mark` is the decimal mark.
pub(crate) fn parse(text: &str, mark: DecimalMark) -> Option<f64> {
    if (mark == DecimalMark::Point || !text.contains('.'))
        && let Ok(value) = text.parse()
    {
        return Some(value);
    }
    let text = text.replace('\u{2212}', "-");
    let (whole, fraction) = text.split_at(text.find(mark.symbol()).unwrap_or(text.len()));
    let mut plain = match whole.chars().find(|c| SEPARATORS.contains(c)) {
        Some(separator) if is_grouped(whole, separator) => whole.replace(separator, ""),
        Some(_) => return None,
        None => whole.to_owned(),
    };
    if !fraction.is_empty() {
        plain.push('.');
        plain.push_str(&fraction[1..]);
    }
    plain.parse().ok()
}

/// Returns the number that a text is with a decimal point, or else with a decimal comma.
pub(crate) fn parse_either(text: &str) -> Option<f64> {
    parse(text, DecimalMark::Point).or_else(|| parse(text, DecimalMark::Comma))
}

/// Says whether a whole number is in groups of three digits, or in India's groups, as `12,34,567` is.
fn is_grouped(whole: &str, separator: char) -> bool {
    let digits = whole.trim_start_matches(['+', '-']);
    let mut lengths = digits.split(separator).map(str::len);
    let first = lengths.next().unwrap_or(0);
    let last = lengths.next_back();
    let is_indian = separator == ',' && first <= 2 && lengths.clone().all(|length| length == 2);
    digits.chars().all(|c| c.is_ascii_digit() || c == separator)
        && !digits.starts_with('0')
        && (1..=3).contains(&first)
        && last == Some(3)
        && (is_indian || lengths.all(|length| length == 3))
}

pub(crate) fn has_mark(text: &str) -> bool {
    text.bytes().any(|byte| matches!(byte, b'.' | b','))
}

/// Says whether the text is one number with a decimal point and another with a decimal comma.
pub(crate) fn is_ambiguous(text: &str) -> bool {
    has_mark(text)
        && parse(text, DecimalMark::Point).is_some()
        && parse(text, DecimalMark::Comma).is_some()
}

/// Says quickly whether the text ends as `1.500` does, with a mark and three more characters.
pub(crate) fn ends_in_a_group(text: &str) -> bool {
    matches!(text.as_bytes(), [.., b'.' | b',', _, _, _])
}

pub(crate) fn has_decimal_comma(text: &str) -> bool {
    text.contains(',')
        && parse(text, DecimalMark::Point).is_none()
        && parse(text, DecimalMark::Comma).is_some()
}
