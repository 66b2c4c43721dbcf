//! Which columns of a table are ids: those that `--id` names, or else those that look like it.
//!
//! A guess never changes what is trained on. It only offers a column for comparison with the peer's, or
//! stops a training whose features include ids.

use crate::error::{Error, refusal};
use pozzolan::prelude::{IdColumn, IdRole};
use std::cmp::Reverse;
use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};
use std::path::Path;
use tables::Table;

/// The most columns whose cells are looked at, and the most of those that are compared.
const MAX_WATCHED: usize = 64;
const MAX_GUESSES: usize = 16;
/// A column is judged by so many of its first rows. All its rows are compared.
const SAMPLE_ROWS: usize = 10_000;

#[derive(clap::Args)]
pub(super) struct IdOptions {
    /// A column of ids that the peer also has, by name or by position from 1 [default: columns that look like ids]
    #[arg(long = "id", value_name = "COLUMN")]
    pub columns: Vec<String>,
    /// Use no ids, so that nothing checks the order of the rows
    #[arg(long, conflicts_with = "columns")]
    no_id: bool,
}

/// What a column's name suggests, from the least telling.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Naming {
    /// Dates and times differ in every row, and yet the two tables may record different events.
    Time,
    Other,
    /// Row numbers, as pandas and R write them.
    Index,
    /// Such as `patient_id`. It may also be a category, as `store_id` is.
    LikeId,
    Id,
}

impl Naming {
    fn of(name: &str) -> Self {
        const IDS: [&str; 10] =
            ["id", "ids", "uid", "uuid", "guid", "identifier", "pid", "eid", "mrn", "ssn"];
        const PEOPLE: [&str; 12] = [
            "patient",
            "subject",
            "participant",
            "person",
            "customer",
            "client",
            "member",
            "user",
            "account",
            "record",
            "case",
            "sample",
        ];
        const ENDINGS: [&str; 8] = ["", "id", "no", "nr", "num", "number", "code", "key"];
        let words = words(name);
        let joined = words.concat();
        let has = |list: &[&str]| words.iter().any(|word| list.contains(&word.as_str()));
        let is_person =
            |person: &&str| joined.strip_prefix(person).is_some_and(|end| ENDINGS.contains(&end));
        if joined == "id" {
            Self::Id
        } else if has(&IDS) || PEOPLE.iter().any(is_person) {
            Self::LikeId
        } else if ["", "unnamed0", "index", "row", "rowid", "rownumber"].contains(&joined.as_str())
        {
            Self::Index
        } else if has(&["date", "time", "datetime", "timestamp", "at"]) {
            Self::Time
        } else {
            Self::Other
        }
    }
}

/// Returns the words of `patient_id`, `Patient ID` or `patientId`, in lower case.
fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut follows_lower = false;
    for letter in name.chars() {
        if follows_lower && letter.is_uppercase() {
            spaced.push(' ');
        }
        spaced.push(if letter.is_alphanumeric() { letter } else { ' ' });
        follows_lower = letter.is_lowercase();
    }
    spaced.split_whitespace().map(str::to_lowercase).collect()
}

/// What the command line makes of a column.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Usage {
    Feature,
    /// It is beside the column that `--column` chose, with others.
    Unread,
    /// `--ignore` names it, or it is the only other column.
    SetAside,
    Declared,
}

/// One column, and what its cells have shown so far.
struct Watched {
    position: usize,
    name: String,
    naming: Naming,
    usage: Usage,
    ids: IdColumn,
    /// The hashes of the sample's cells.
    distinct: HashSet<u64>,
    has_text: bool,
    has_fraction: bool,
}

impl Watched {
    /// Says whether the column's name and cells both say that it holds ids, with at most so many rows for each.
    fn is_named_id(&self, rows: usize, rows_per_id: usize) -> bool {
        match self.naming {
            Naming::Id => self.distinct.len() > 1,
            Naming::LikeId => self.distinct.len() * rows_per_id > rows,
            Naming::Index | Naming::Other | Naming::Time => false,
        }
    }

    /// Says whether the column is trained on, though it only tells the rows apart.
    fn is_mistaken_for_feature(&self, rows: usize) -> bool {
        let is_index = self.naming == Naming::Index && self.distinct.len() == rows;
        self.usage == Usage::Feature
            && !self.has_fraction
            && (is_index || self.is_named_id(rows, 2))
    }

    /// Guesses the column's role, in a sample of so many rows. A column of few values has none, for it may be the
    /// labels under another name.
    fn guess(&self, rows: usize) -> Option<IdRole> {
        let is_unique = self.distinct.len() == rows;
        if self.usage == Usage::Feature {
            return (is_unique && !self.has_fraction).then_some(IdRole::Feature);
        }
        if self.is_named_id(rows, 10) {
            return Some(IdRole::Likely);
        }
        if self.has_fraction || self.distinct.len() * 10 <= rows {
            return None;
        }
        let stands_out = self.has_text || self.usage == Usage::SetAside;
        let is_likely = self.naming == Naming::Other && is_unique && stands_out;
        Some(if is_likely { IdRole::Likely } else { IdRole::Possible })
    }
}

/// Whether the columns that a command reads as numbers are features or labels.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Side {
    Features,
    Labels,
}

/// Follows a table row by row, and then gives its columns of ids.
pub(super) struct IdFinder {
    watched: Vec<Watched>,
    hasher: RandomState,
    sampled: usize,
}

impl IdFinder {
    /// Chooses the columns to watch. `ignored` has the values of `--ignore`.
    pub(super) fn new(
        path: &Path,
        table: &Table,
        side: Side,
        options: &IdOptions,
        ignored: &[String],
    ) -> Result<Self, Error> {
        let other = if table.width() == 2 { Usage::SetAside } else { Usage::Unread };
        let mut usages = vec![Some(other); table.width()];
        for column in ignored.iter().flat_map(|value| table.find(value)) {
            usages[column] = Some(Usage::SetAside);
        }
        for value in &options.columns {
            let [column] = table.find(value)[..] else {
                let cause = format!("{}: --id {value} is not one of its columns", path.display());
                return Err(refusal(
                    cause,
                    "give a name that one column has, or a position from 1",
                ));
            };
            usages[column] = Some(Usage::Declared);
        }
        for &column in table.columns() {
            usages[column] = (side == Side::Features).then_some(Usage::Feature);
        }

        let mut candidates = Vec::new();
        for (position, usage) in usages.into_iter().enumerate() {
            let naming =
                table.header().get(position).map_or(Naming::Other, |name| Naming::of(name));
            // Ids that are mistaken for a feature have a telling name, or come first.
            let may_be_ids =
                |&usage: &Usage| usage != Usage::Feature || naming > Naming::Other || position == 0;
            if let Some(usage) = usage.filter(may_be_ids).filter(|_| !options.no_id) {
                candidates.push((position, naming, usage));
            }
        }
        candidates
            .sort_by_key(|&(_, naming, usage)| Reverse((usage == Usage::Declared, naming, usage)));
        candidates.truncate(MAX_WATCHED);

        let mut watched = Vec::new();
        for (position, naming, usage) in candidates {
            let name = table.header().get(position).filter(|name| !name.is_empty()).cloned();
            let name = name.unwrap_or_else(|| format!("column {}", position + 1));
            watched.push(Watched {
                position,
                ids: IdColumn::empty(&name),
                name,
                naming,
                usage,
                distinct: HashSet::new(),
                has_text: false,
                has_fraction: false,
            });
        }
        Ok(Self { watched, hasher: RandomState::new(), sampled: 0 })
    }

    /// Takes in the row that the table read last.
    pub(super) fn see_row(&mut self, table: &Table) {
        let is_sampled = self.sampled < SAMPLE_ROWS;
        self.sampled += usize::from(is_sampled);
        for column in &mut self.watched {
            let cell = table.text(column.position);
            column.ids.push(cell);
            if is_sampled {
                column.distinct.insert(self.hasher.hash_one(cell));
                match cell.replace(',', ".").parse::<f64>() {
                    Ok(number) => {
                        column.has_fraction |= number.is_finite() && number.fract() != 0.0
                    }
                    Err(_) => column.has_text |= !cell.is_empty(),
                }
            }
        }
    }

    /// Returns the columns to compare with the peer's, unless ids would be trained on.
    pub(super) fn finish(self, path: &Path) -> Result<Vec<IdColumn>, Error> {
        let rows = self.sampled;
        if let Some(column) =
            self.watched.iter().find(|column| column.is_mistaken_for_feature(rows))
        {
            let cause =
                format!("{}: {:?} holds ids, which are no feature", path.display(), column.name);
            let position = column.position + 1;
            let remedy = format!(
                "leave it out with --ignore {position}. If it is a feature, rename it or add --no-id"
            );
            return Err(refusal(cause, &remedy));
        }
        let (declared, others): (Vec<_>, Vec<_>) =
            self.watched.into_iter().partition(|column| column.usage == Usage::Declared);
        if let Some(column) = declared.iter().find(|column| column.distinct.len() == 1 && rows > 1)
        {
            let cause = format!(
                "{}: {:?} is the same in its first {rows} rows",
                path.display(),
                column.name
            );
            return Err(refusal(cause, "give --id a column that tells the rows apart"));
        }
        if !declared.is_empty() {
            return Ok(declared.into_iter().map(|column| column.ids).collect());
        }

        // Row numbers agree in any two tables, so they do not make a guess at other columns needless.
        let is_telling = |column: &Watched| {
            column.usage != Usage::Feature
                && column.is_named_id(rows, 10)
                && !column.ids.counts_rows()
        };
        let has_telling_ids = others.iter().any(is_telling);
        let mut guesses = Vec::new();
        for column in others {
            let Some(mut role) = column.guess(rows) else { continue };
            if has_telling_ids && !column.is_named_id(rows, 10) {
                role = role.min(IdRole::Possible);
            }
            guesses.push((role, column.ids));
        }
        guesses.sort_by_key(|&(role, _)| Reverse(role));
        guesses.truncate(MAX_GUESSES);
        Ok(guesses.into_iter().map(|(role, ids)| ids.role(role)).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_of_ids_are_told_from_names_that_only_contain_their_letters() {
        for (naming, names) in [
            (Naming::Id, &["id", "ID", "_id"][..]),
            (
                Naming::LikeId,
                &["patient_id", "PassengerId", "userid", "ID number", "MRN", "Case No."],
            ),
            (Naming::Index, &["", "Unnamed: 0", "index"]),
            (Naming::Time, &["visit_date", "createdAt"]),
            (
                Naming::Other,
                &["paid", "uric_acid", "width", "body_mass_index", "patient_age", "cases"],
            ),
        ] {
            for name in names {
                assert_eq!(Naming::of(name), naming, "{name}");
            }
        }
    }
}
