//! Picks the model's inputs from a table's columns, by name or by position.

use crate::advice;
use crate::error::{Problem, listed, shown};
use crate::layout::Layout;
use crate::names::{self, Names};
use crate::options::{Role, Wanted};
use encoding_rs::{Encoding, UTF_8};

/// Returns the column of each input, from 0, in a table whose text was read in `encoding`.
pub(crate) fn choose(
    layout: &Layout,
    wanted: Wanted,
    encoding: &'static Encoding,
) -> Result<Vec<usize>, Problem> {
    let header = &layout.header;
    let names = Names::new(header);
    let is_by_name = !header.is_empty() && !wanted.names.is_empty();
    let mut is_offered = vec![true; layout.width];
    for value in &wanted.options.ignore {
        let columns = names.resolve(value, layout.width);
        if columns.is_empty() && !is_by_name {
            return Err(no_column("--ignore", value, layout));
        }
        for column in columns {
            is_offered[column] = false;
        }
    }

    let mut without_ids = Vec::from_iter((0..layout.width).filter(|&column| is_offered[column]));
    // A sample or ranges need not have the ids, so there a position could mean an input.
    let may_lack_ids = wanted.role != Role::Rows && without_ids.len() <= wanted.count;
    for value in wanted.kept {
        let ids = names.resolve(value, layout.width);
        if !may_lack_ids || ids == names.find(value) {
            without_ids.retain(|column| !ids.contains(column));
        }
    }
    // A header that is the model's own needs no matching, even if it repeats a name.
    let is_own = |columns: &[usize]| {
        names::are_same(columns.iter().map(|&column| &header[column]), wanted.names)
    };
    let columns = if !is_by_name || is_own(&without_ids) {
        in_order(layout, wanted, without_ids)
            .map_err(|problem| kept(layout, wanted.kept).err().unwrap_or(problem))?
    } else {
        by_name(&names, wanted.names, &is_offered)
            .map_err(|mismatch| mismatch.describe(header, encoding))?
    };

    // Different names can be damaged alike, and would then match.
    for &column in &columns {
        if let Some(name) =
            header.get(column).filter(|name| name.contains(char::REPLACEMENT_CHARACTER))
        {
            return Err(Problem::UndecodedName { column: column + 1, name: shown(name) });
        }
    }
    Ok(columns)
}

/// Returns the columns, from 0, that some values of `--keep` mean. Each comes once.
pub(crate) fn kept(layout: &Layout, values: &[String]) -> Result<Vec<usize>, Problem> {
    let names = Names::new(&layout.header);
    let mut columns = Vec::new();
    for value in values {
        match names.resolve(value, layout.width)[..] {
            [] => return Err(no_column("--keep", value, layout)),
            [column] if columns.contains(&column) => {}
            [column] => columns.push(column),
            _ => return Err(Problem::Repeated { name: shown(value) }),
        }
    }
    Ok(columns)
}

fn no_column(option: &'static str, value: &str, layout: &Layout) -> Problem {
    let names = match layout.header[..] {
        [] => ", as there is no header".into(),
        _ => format!(" or one of {}", listed(&layout.header)),
    };
    Problem::NoColumn { option, value: shown(value), width: layout.width, names }
}

/// Why the model's names do not each have a column.
enum Mismatch<'a> {
    Missing(Vec<&'a String>),
    Repeated(&'a String),
    Ignored(&'a String),
}

impl Mismatch<'_> {
    fn describe(self, header: &[String], encoding: &'static Encoding) -> Problem {
        match self {
            Self::Missing(names) => {
                let mut remedy = String::from("add or rename columns to match");
                if encoding != UTF_8 && header.iter().any(|name| !name.is_ascii()) {
                    remedy += &format!(", or give --encoding if this is not {}", encoding.name());
                }
                Problem::Missing { missing: listed(names), columns: listed(header), remedy }
            }
            Self::Repeated(name) => Problem::Repeated { name: shown(name) },
            Self::Ignored(name) => Problem::IgnoredInput { name: shown(name) },
        }
    }
}

fn by_name<'a>(
    header: &Names,
    names: &'a [String],
    is_offered: &[bool],
) -> Result<Vec<usize>, Mismatch<'a>> {
    let mut columns = Vec::new();
    let mut missing = Vec::new();
    let mut is_taken = vec![false; is_offered.len()];
    for name in names {
        let found = header.find(name);
        if found.is_empty() {
            missing.push(name);
            continue;
        }
        match Vec::from_iter(found.iter().copied().filter(|&column| is_offered[column]))[..] {
            [] => return Err(Mismatch::Ignored(name)),
            // One column cannot stand for both `a` and `A`.
            [column] if is_taken[column] => return Err(Mismatch::Missing(vec![name])),
            [column] => {
                is_taken[column] = true;
                columns.push(column);
            }
            _ => return Err(Mismatch::Repeated(name)),
        }
    }
    if missing.is_empty() { Ok(columns) } else { Err(Mismatch::Missing(missing)) }
}

fn in_order(layout: &Layout, wanted: Wanted, columns: Vec<usize>) -> Result<Vec<usize>, Problem> {
    let found = columns.len();
    let count = if wanted.count == 0 { found.max(1) } else { wanted.count };
    if found > count {
        Err(Problem::TooMany { count, found, remedy: advice::too_many(layout, &columns, count) })
    } else if found < count {
        let remedy = match layout.width {
            1 => "separate the cells with commas, semicolons or tabs",
            width if width >= count => "leave out fewer columns",
            _ => "add the missing columns",
        };
        Err(Problem::TooFew { count, found, remedy })
    } else if wanted.count > 0
        && wanted.names.is_empty()
        && columns[0] == 0
        && starts_with_index(layout)
    {
        // Training takes any number of columns, and has its own rules for ids.
        Err(Problem::Index)
    } else {
        Ok(columns)
    }
}

/// Says whether the first column is the unnamed index that pandas and R write.
fn starts_with_index(layout: &Layout) -> bool {
    let is_unnamed = |name: &String| ["", "Unnamed: 0"].contains(&name.as_str());
    layout.header.first().is_some_and(is_unnamed) && advice::counts_rows(layout, 0)
}
