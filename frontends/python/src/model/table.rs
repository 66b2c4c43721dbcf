//! A model's inputs and its answers, by columns.

use crate::numbers::Numbers;
use cli::Answer;
use pozzolan::prelude::{InputKind, Missing, ModelInput, Prediction};
use pyo3::prelude::*;

/// What each input of a row may be, and what the outputs are called.
#[derive(IntoPyObject)]
pub(crate) struct Schema {
    /// The inputs' names, or none.
    names: Vec<String>,
    /// The positions of the inputs that are texts, and of those whose gaps the trees have no routes for.
    texts: Vec<usize>,
    unrouted: Vec<usize>,
    width: usize,
    columns: Vec<String>,
}

impl Schema {
    pub(super) fn new(inputs: &[ModelInput], names: &[String], columns: &[String]) -> Self {
        let positions = |holds: fn(&ModelInput) -> bool| {
            (0..inputs.len()).filter(|&at| holds(&inputs[at])).collect()
        };
        Self {
            names: names.into(),
            texts: positions(|input| input.holds == InputKind::Texts),
            unrouted: positions(|input| input.missing == Missing::Unrouted),
            width: inputs.len(),
            columns: columns.into(),
        }
    }
}

#[derive(IntoPyObject)]
enum Column {
    Numbers(Numbers),
    Texts(Vec<String>),
}

/// The answers for some rows.
#[derive(IntoPyObject)]
pub(crate) struct Answers {
    /// The cells of the rows that have results. If none has, there is no column.
    columns: Vec<Column>,
    near_ties: Vec<usize>,
    /// The rows, in a reply that has only labels, in which no class led by enough.
    undecided: Vec<usize>,
    /// The other rows with no results, each with its cause.
    refused: Vec<(usize, &'static str)>,
}

impl FromIterator<Answer> for Answers {
    fn from_iter<I: IntoIterator<Item = Answer>>(answers: I) -> Self {
        let mut all = Self {
            columns: Vec::new(),
            near_ties: Vec::new(),
            undecided: Vec::new(),
            refused: Vec::new(),
        };
        for (row, answer) in answers.into_iter().enumerate() {
            match (answer.cause(), answer) {
                (_, Answer::Found { cells, is_near_tie }) => {
                    all.push(cells);
                    all.near_ties.extend(is_near_tie.then_some(row));
                }
                (Some(cause), _) => all.refused.push((row, cause)),
                (None, _) => all.undecided.push(row),
            }
        }
        all
    }
}

impl Answers {
    /// Returns the answers of rows that all have results.
    pub(super) fn of_rows(rows: Vec<Vec<Prediction>>) -> Self {
        rows.into_iter().map(|cells| Answer::Found { cells, is_near_tie: false }).collect()
    }

    fn push(&mut self, cells: Vec<Prediction>) {
        for (at, cell) in cells.into_iter().enumerate() {
            match (self.columns.get_mut(at), cell) {
                (Some(Column::Numbers(Numbers::Reals(column))), Prediction::Real(cell)) => {
                    column.push(cell)
                }
                (Some(Column::Numbers(Numbers::Integers(column))), Prediction::Integer(cell)) => {
                    column.push(cell)
                }
                (Some(Column::Texts(column)), Prediction::Text(cell)) => column.push(cell),
                (None, Prediction::Real(cell)) => {
                    self.columns.push(Column::Numbers(Numbers::Reals(vec![cell])))
                }
                (None, Prediction::Integer(cell)) => {
                    self.columns.push(Column::Numbers(Numbers::Integers(vec![cell])))
                }
                (None, Prediction::Text(cell)) => self.columns.push(Column::Texts(vec![cell])),
                _ => unreachable!("a column has one kind"),
            }
        }
    }
}
