//! The settings that `compile` and `run` share: the model, its tables and the choices for its plan.

use super::choices::Choices;
use crate::error::{Error, refusal};
use crate::report::Progress;
use pozzolan::prelude::*;
use std::fmt::Display;
use std::path::PathBuf;
use tables::TableOptions;

#[derive(clap::Args)]
pub(super) struct Settings {
    /// The model's ONNX file
    model: PathBuf,
    /// The calibration sample: a table of typical rows, from which the inputs' ranges are taken with a margin
    #[arg(long, value_name = "SAMPLE.csv")]
    pub calibrate: Option<PathBuf>,
    /// A table of two rows, with the least and the greatest value of each input
    #[arg(long, value_name = "RANGES.csv")]
    pub ranges: Option<PathBuf>,
    /// For trees: a table like that of --ranges, which declares that each input is an integer in its range
    #[arg(long, value_name = "GRID.csv")]
    pub grid: Option<PathBuf>,
    #[command(flatten)]
    pub table: TableOptions,
    #[command(flatten)]
    choices: Choices,
    /// Take the columns in the table's order, even if the model's scaler suggests that the order is wrong
    #[arg(long)]
    pub trust_order: bool,
}

impl Settings {
    /// Returns the files that these settings name.
    pub(super) fn files(&self) -> impl Iterator<Item = &PathBuf> {
        [&self.model].into_iter().chain(&self.calibrate).chain(&self.ranges).chain(&self.grid)
    }

    /// Reads the model, and checks that the settings suit its kind.
    pub(super) fn model(&self) -> Result<Model, Error> {
        let model = self.load_model()?;
        if model.needs_ranges() && self.grid.is_some() {
            let cause = format!(
                "--grid is for trees, and {} is another kind of model",
                self.model.display()
            );
            return Err(refusal(cause, "give that table to --ranges"));
        }
        if !model.needs_ranges() && (self.ranges.is_some() || self.choices.needs_sample()) {
            eprintln!(
                "note: trees take any value exactly, so --measured, --ranges and --trust-calibration have no effect; \
                 --grid makes trees on integers cheaper"
            );
        }
        self.columns(&model)?;
        Ok(model)
    }

    /// Returns the columns of a model's results.
    pub(super) fn columns(&self, model: &Model) -> Result<Vec<String>, Error> {
        let refuse = |cause: &dyn Display| {
            refusal(format!("{}: {cause}", self.model.display()), "leave --label-only out")
        };
        match self.choices.label_only {
            true if !model.needs_ranges() => {
                Err(refuse(&"the sums of trees cannot be compared under encryption"))
            }
            true => model.label_columns().map_err(|error| refuse(&error)),
            false => Ok(model.columns().into()),
        }
    }

    fn load_model(&self) -> Result<Model, Error> {
        Model::load(&self.model).map_err(|error| {
            let remedy = match error {
                ModelError::Io { .. } => return error.into(),
                ModelError::Malformed(_) => {
                    "check the order of the arguments, or export the model again"
                }
                _ => "docs/models.md says what can be imported",
            };
            refusal(format!("{}: {error}", self.model.display()), remedy)
        })
    }

    /// Returns the choices, which know whether there is a grid.
    pub(super) fn choices(&self) -> Choices {
        Choices { has_grid: self.grid.is_some(), ..self.choices }
    }
}

/// Compiles a model, and shows that it is doing so.
pub(super) fn plan(compiler: &ModelCompiler) -> Result<ModelServerPlan, ModelError> {
    let _progress = Progress::new("planning", None);
    compiler.compile()
}
