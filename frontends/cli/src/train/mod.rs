//! `pozzolan train`: either role of training on private labels.

mod common;
mod examples;
mod features;
mod ids;
pub(crate) mod labels;
pub(crate) mod layers;

use crate::error::Error;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Be the party that has the features, and gets the trained model
    Features(features::Options),
    /// Be the party that has the labels, and sets the privacy budget
    Labels(labels::Options),
}

pub(crate) fn run(command: &Command) -> Result<(), Error> {
    match command {
        Command::Features(options) => options.common.threads.install(|| features::run(options)),
        Command::Labels(options) => options.common.threads.install(|| labels::run(options)),
    }
}
