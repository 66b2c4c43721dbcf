//! A column of ids, reduced to a digest that two tools' spellings of the same ids share.

use crate::intersection::Item;
use std::fmt::{self, Display};
use unicode_normalization::UnicodeNormalization;

/// How sure a party is that a column holds ids, from the least sure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum IdRole {
    /// The column is a feature. It is compared as a `Possible` column is, and training is refused if it equals the
    /// peer's ids.
    Feature,
    /// The column may hold ids. Unless a surer column has matched, this column must equal the peer's column of the same
    /// name.
    Possible,
    /// The column probably holds ids, and must equal the peer's column of the same name. If both parties have such
    /// columns, one from each party must equal some column of the other party.
    Likely,
    /// The column holds ids. The peer must have an equal column, of any name.
    Required,
}

/// The ids of a party's rows, in order. Before any label is used, the parties learn whether their
/// columns are equal, and nothing else of each other's ids.
///
/// Case, white space and Unicode's forms do not count, nor does the spelling of a whole number: `7`,
/// `007`, `7.0` and `7e0` are one id.
///
/// ```
/// use pozzolan::prelude::*;
///
/// assert!(IdColumn::new("row", ["001", "2.0", " 3"]).counts_rows());
/// assert!(!IdColumn::new("patient", [5012, 5007, 5031]).counts_rows());
/// ```
#[derive(Clone)]
pub struct IdColumn {
    pub(crate) name: String,
    pub(crate) role: IdRole,
    pub(crate) rows: usize,
    hasher: blake3::Hasher,
    /// The number that the next id is, if so far they count up from 0 or from 1.
    next_number: Option<u64>,
}

impl IdColumn {
    /// Makes a [required](IdRole::Required) column of these ids. Error messages call the column by its name.
    pub fn new(name: &str, ids: impl IntoIterator<Item = impl Display>) -> Self {
        let mut column = Self::empty(name);
        for id in ids {
            column.push(&id.to_string());
        }
        column
    }

    /// Makes a required column with no rows yet.
    pub fn empty(name: &str) -> Self {
        Self {
            name: name.into(),
            role: IdRole::Required,
            rows: 0,
            hasher: blake3::Hasher::new_derive_key("pozzolan ids"),
            next_number: None,
        }
    }

    /// Adds the id of the next row.
    pub fn push(&mut self, id: &str) {
        let id = canonical(id);
        self.hasher.update(&(id.len() as u64).to_le_bytes()).update(id.as_bytes());
        let is_next =
            |&number: &u64| self.next_number == Some(number) || (self.rows == 0 && number <= 1);
        self.next_number = id.parse().ok().filter(is_next).map(|number| number + 1);
        self.rows += 1;
    }

    /// Sets how sure it is that this column holds ids. The default is [`IdRole::Required`].
    #[must_use]
    pub fn role(self, role: IdRole) -> Self {
        Self { role, ..self }
    }

    /// Returns whether the ids only number the rows, from 0 or from 1, as any table of that length could.
    pub fn counts_rows(&self) -> bool {
        self.next_number.is_some()
    }

    /// Returns the item that a peer has too if it has a column of this name, in any case and punctuation.
    pub(crate) fn name_item(&self) -> Item {
        let letters = self.name.nfkc().filter(|letter| letter.is_alphanumeric());
        let name = String::from_iter(letters).to_lowercase();
        blake3::derive_key("pozzolan name of ids", name.as_bytes())
    }

    /// Returns the item that a peer has too if it has an equal column.
    pub(crate) fn content_item(&self) -> Item {
        self.hasher.finalize().into()
    }

    /// Returns the item that a peer offers if it has an equal column, and takes that column for ids.
    pub(crate) fn claim_item(&self) -> Item {
        blake3::derive_key("pozzolan claim of ids", &self.content_item())
    }
}

impl fmt::Debug for IdColumn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("IdColumn")
            .field("name", &self.name)
            .field("role", &self.role)
            .field("rows", &self.rows)
            .finish_non_exhaustive()
    }
}

/// Returns the form in which an id is compared.
fn canonical(id: &str) -> String {
    let text = String::from_iter(id.nfkc().filter(|letter| !letter.is_whitespace())).to_lowercase();
    whole_number(&text).unwrap_or(text)
}

/// Returns the plain digits of `text`, if it spells a whole number that is not negative. No digit is lost, however
/// many there are.
fn whole_number(text: &str) -> Option<String> {
    /// The longest exponent that is written out. A hexadecimal id may look as if it had any.
    const MAX_EXPONENT: usize = 40;
    let text = text.strip_prefix('+').unwrap_or(text);
    let (mantissa, exponent) = text.split_once('e').unwrap_or((text, "0"));
    let exponent: usize = exponent.parse().ok().filter(|&exponent| exponent <= MAX_EXPONENT)?;
    let mantissa = with_plain_point(mantissa);
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((&mantissa, ""));
    let fraction = fraction.trim_end_matches('0');
    let zeros = exponent.checked_sub(fraction.len())?;
    let digits = [whole, fraction, &"0".repeat(zeros)].concat();
    if whole.is_empty() || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    let significant = digits.trim_start_matches('0');
    Some(if significant.is_empty() { "0" } else { significant }.into())
}

/// Drops commas that set off thousands, and takes any other for a decimal mark.
fn with_plain_point(number: &str) -> String {
    let whole = number.split('.').next().unwrap_or(number);
    let is_grouped = whole.split(',').skip(1).all(|group| group.len() == 3);
    number.replace(',', if is_grouped { "" } else { "." })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_id_are_equal_and_different_ids_are_not() {
        let groups: [&[&str]; 12] = [
            &["7", " 7 ", "007", "7.0", "7.", "7,0", "+7", "7.000000000000000000e+00"],
            &["0", "0.0", "000"],
            &["100000", "1e+05", "1E5", "100,000", "100 000", "100,000.00"],
            &["9007199254740993", "9007199254740993.0"],
            &["9007199254740992"],
            &["7.5"],
            &["75", "7.5e1"],
            &["-7"],
            &["P7", "p7", "P 7"],
            &["P07"],
            &["Zo\u{eb}", "ZOE\u{308}"],
            &["", " "],
        ];
        let forms = groups.map(|group| canonical(group[0]));
        for (group, form) in std::iter::zip(groups, &forms) {
            assert!(group.iter().all(|id| canonical(id) == *form), "{group:?}");
            assert_eq!(forms.iter().filter(|other| *other == form).count(), 1, "{group:?}");
        }
        assert_eq!(canonical("1e999999999999"), "1e999999999999");
    }

    #[test]
    fn order_and_the_boundaries_of_ids_count() {
        let item = |ids: [&str; 2]| IdColumn::new("id", ids).content_item();
        assert!(item(["a", "bc"]) != item(["bc", "a"]) && item(["a", "bc"]) != item(["ab", "c"]));
        assert!(IdColumn::new("id", 0..9).counts_rows() && IdColumn::new("id", 1..9).counts_rows());
        assert!(
            !IdColumn::new("id", 2..9).counts_rows()
                && !IdColumn::new("id", [0, 2, 3]).counts_rows()
        );
    }
}
