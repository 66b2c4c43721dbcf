//! `pozzolan train features`: the party that gets the model.

use super::common::{Common, advise, reporter};
use super::examples::{Examples, MAX_CELLS};
use super::layers;
use crate::error::{Error, refusal};
use crate::overwrite::{Content, Force, Outputs};
use crate::party::Approach;
use pozzolan::prelude::{Layer, TrainedModel, Trainer, TrainingError};
use std::collections::HashSet;
use std::io::{self, Write};
use std::path::PathBuf;

#[derive(clap::Args)]
pub(crate) struct Options {
    #[command(flatten)]
    pub(super) common: Common,
    /// Where to write the ONNX model
    #[arg(long, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    force: Force,
    #[arg(long, value_name = "LAYER,...", value_delimiter = ',', value_parser = layers::parse)]
    #[arg(help = format!("The hidden layers: {} [default: none]", layers::SPELLINGS))]
    layers: Vec<Layer>,
    /// If a row is an image: HEIGHTxWIDTH, or CHANNELSxHEIGHTxWIDTH
    #[arg(long, value_name = "SIZES", value_delimiter = 'x')]
    shape: Vec<u32>,
    /// How many times to go over the rows
    #[arg(long, value_name = "N", default_value_t = 10)]
    epochs: usize,
    /// The most rows in a step
    #[arg(long, value_name = "N", default_value_t = 4096)]
    batch: usize,
    /// Roughly the most that the first step changes a weight by [default: chosen from the size of the network]
    #[arg(long, value_name = "RATE")]
    learning_rate: Option<f64>,
    /// The seed of the initial weights
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
}

impl Options {
    fn check_output(&self) -> Result<(), Error> {
        let [identity, peer] = self.common.contact.files();
        let mut outputs =
            Outputs::new([self.common.table.as_path(), identity, peer]).force(self.force);
        outputs.check(&self.output, Content::Model)
    }

    fn trainer(&self, shape: &[usize], examples: &Examples) -> Trainer {
        let mut trainer =
            Trainer::new(shape, &self.layers).epochs(self.epochs).batch(self.batch).seed(self.seed);
        if let Some(rate) = self.learning_rate {
            trainer = trainer.learning_rate(rate);
        }
        if can_be_matched(examples.names()) {
            trainer = trainer.feature_names(examples.names());
        }
        examples.ids.iter().cloned().fold(trainer, Trainer::ids)
    }

    /// Saves the model. Its budget is spent, so if the output has become unusable it goes elsewhere.
    fn save(&self, model: &TrainedModel) -> Result<(), Error> {
        let saved = self.check_output().and_then(|()| Ok(model.save_onnx(&self.output)?));
        if saved.is_err()
            && let Ok(path) = rescue(model)
        {
            eprintln!("The model is in {} instead.", path.display());
        }
        saved
    }
}

/// Says whether a header gives each feature a name of its own.
fn can_be_matched(names: &[String]) -> bool {
    let distinct: HashSet<_> = names.iter().filter(|name| !name.trim().is_empty()).collect();
    !names.is_empty() && distinct.len() == names.len()
}

/// Writes the model to a new file in the folder for temporary files.
fn rescue(model: &TrainedModel) -> io::Result<PathBuf> {
    let mut file = tempfile::Builder::new().prefix("model-").suffix(".onnx").tempfile()?;
    file.write_all(&model.to_onnx())?;
    Ok(file.into_temp_path().keep()?)
}

pub(super) fn run(options: &Options) -> Result<(), Error> {
    options.check_output()?;
    let mut shape = Vec::from_iter(options.shape.iter().map(|&size| size as usize));
    let count = shape.iter().copied().reduce(usize::saturating_mul).unwrap_or(0).min(MAX_CELLS);
    let examples = Examples::features(&options.common, count)?;
    if shape.is_empty() {
        shape.push(examples.width());
    }
    let trainer = options.trainer(&shape, &examples);

    let contact = &options.common.contact;
    let meeting = contact.meeting(&contact.identity()?, Approach::Call)?;
    let model = match trainer.train(&examples.values, meeting, reporter()) {
        Ok(model) => model,
        Err(TrainingError::Feature { row, column, value, needed, .. }) => {
            let cause = format!("{}: {value} must be {needed}", examples.place(row, column));
            return Err(refusal(cause, "correct it, or --ignore the column"));
        }
        Err(error) => return Err(advise(error)),
    };
    options.save(&model)?;
    if !can_be_matched(examples.names()) {
        eprintln!(
            "The columns do not each have a name of their own, so the model takes them by position."
        );
    }
    eprintln!(
        "{} has {} weights. It is private in the labels, and not in the features.",
        options.output.display(),
        model.weight_count()
    );
    Ok(())
}
