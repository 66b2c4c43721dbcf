//! Whether the two parties' rows are the same people in the same order.
//!
//! Each party offers its [`IdColumn`]s to a private set [`intersection`](crate::intersection), judges
//! what the two have in common, and tells the peer its finding. Training starts only if neither objects.

use crate::error::{TrainingError, TrainingResult, require};
use crate::ids::{IdColumn, IdRole};
use crate::intersection::{Item, intersect};
use multiparty::Message;
use multiparty::prelude::Links;
use std::collections::BTreeSet;

/// The most columns of ids that a party may have.
const MAX_COLUMNS: usize = 16;
/// A column has an item for its name, one for its content, and one for a claim that it holds ids.
const MAX_ITEMS: usize = 3 * MAX_COLUMNS;

/// How sure a party is of its surest column. The peer is told this.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Confidence {
    None = 0,
    Possible = 1,
    Likely = 2,
    Required = 3,
}

impl Confidence {
    const ALL: [Self; 4] = [Self::None, Self::Possible, Self::Likely, Self::Required];

    fn of(column: &IdColumn) -> Self {
        match column.role {
            IdRole::Feature | IdRole::Possible => Self::Possible,
            IdRole::Likely => Self::Likely,
            IdRole::Required => Self::Required,
        }
    }
}

/// What a party concludes, from the most harmless. The peer is told this.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Finding {
    Unchecked = 0,
    Same = 1,
    TrainedOn = 2,
    Missing = 3,
    Different = 4,
}

impl Finding {
    const ALL: [Self; 5] =
        [Self::Unchecked, Self::Same, Self::TrainedOn, Self::Missing, Self::Different];
}

/// A finding, and the column of this party that the finding is about.
struct Verdict<'a> {
    finding: Finding,
    column: Option<&'a IdColumn>,
}

/// Refuses columns that cannot be those of a table of `rows` rows.
pub(crate) fn check_columns(columns: &[IdColumn], rows: usize) -> TrainingResult {
    require(
        columns.len() <= MAX_COLUMNS,
        format_args!("there are over {MAX_COLUMNS} columns of ids"),
    )?;
    for column in columns {
        require(
            column.rows == rows,
            format_args!("there are {} ids for {rows} rows", column.rows),
        )?;
    }
    Ok(())
}

/// Tells the peer an index into `choices`, and returns the choice that the peer makes.
fn exchange_choice<T: Copy>(
    links: &mut Links,
    peer: &str,
    own: u64,
    choices: &[T],
) -> TrainingResult<T> {
    links.send(peer, &Message(vec![own]))?;
    let word = links.receive_words(peer, 1)?[0];
    let choice = usize::try_from(word).ok().and_then(|index| choices.get(index));
    choice.copied().ok_or_else(|| TrainingError::Invalid(format!("{peer} sent an unknown answer")))
}

/// Compares the parties' ids, and returns whether any show that the rows line up.
///
/// # Errors
///
/// Fails if ids show that the rows do not line up, if required ids have no counterpart, or if ids would be
/// trained on. Both parties then get the same kind of error.
pub(crate) fn compare_ids(
    links: &mut Links,
    peer: &str,
    columns: &[IdColumn],
) -> TrainingResult<bool> {
    let ours = columns.iter().map(Confidence::of).max().unwrap_or(Confidence::None);
    let theirs = exchange_choice(links, peer, ours as u64, &Confidence::ALL)?;

    let mut items = BTreeSet::new();
    for column in columns {
        items.extend([column.name_item(), column.content_item()]);
        if column.role != IdRole::Possible {
            items.insert(column.claim_item());
        }
    }
    let shared = intersect(links, peer, &items, MAX_ITEMS)?;

    let verdict = judge(columns, &shared, theirs);
    let their_finding = exchange_choice(links, peer, verdict.finding as u64, &Finding::ALL)?;
    let finding = verdict.finding.max(their_finding);
    let column = match verdict.column {
        Some(column) if finding == verdict.finding => Some(column.name.clone()),
        _ => None,
    };
    let error = match finding {
        Finding::Unchecked => return Ok(false),
        Finding::Same => return Ok(true),
        Finding::TrainedOn => TrainingError::IdsAsFeature { column },
        Finding::Missing => TrainingError::IdsMissing,
        Finding::Different => TrainingError::IdsDiffer { column },
    };
    // The error names a column, which the peer is not to hear.
    links.abort("the ids do not allow training");
    Err(error)
}

/// Applies the rules of [`IdRole`], from the surest columns down.
fn judge<'a>(columns: &'a [IdColumn], shared: &BTreeSet<Item>, theirs: Confidence) -> Verdict<'a> {
    let with_role = |role| columns.iter().filter(move |column| column.role == role);
    let is_equal = |column: &&IdColumn| shared.contains(&column.content_item());
    let is_claimed = |column: &&IdColumn| shared.contains(&column.claim_item());
    let is_contradicted =
        |column: &&IdColumn| shared.contains(&column.name_item()) && !is_equal(column);
    let about = |finding, column| Verdict { finding, column: Some(column) };
    let plain = |finding| Verdict { finding, column: None };

    if let Some(column) = with_role(IdRole::Required).find(|column| !is_equal(column)) {
        let finding =
            if theirs == Confidence::None { Finding::Missing } else { Finding::Different };
        return about(finding, column);
    }
    if let Some(column) = with_role(IdRole::Feature).find(is_claimed) {
        return about(Finding::TrainedOn, column);
    }
    if with_role(IdRole::Required).next().is_some() {
        return plain(Finding::Same);
    }
    if theirs == Confidence::Required {
        return plain(Finding::Unchecked);
    }

    if let Some(column) = with_role(IdRole::Likely).find(is_contradicted) {
        return about(Finding::Different, column);
    }
    if with_role(IdRole::Likely).any(|column| is_equal(&column)) {
        return plain(Finding::Same);
    }
    if theirs == Confidence::Likely
        && let Some(column) = with_role(IdRole::Likely).next()
    {
        return about(Finding::Different, column);
    }

    if let Some(column) = columns.iter().find(is_contradicted) {
        return about(Finding::Different, column);
    }
    let is_shown = columns.iter().any(|column| is_equal(&column) && !column.counts_rows());
    plain(if is_shown { Finding::Same } else { Finding::Unchecked })
}
