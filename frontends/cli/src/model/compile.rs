//! `pozzolan compile`, which writes a plan for each party.

use super::sample::Sources;
use super::settings::Settings;
use super::{advice, contract, explain};
use crate::error::{Error, refusal};
use crate::overwrite::{Content, Force, Outputs};
use crate::report::Progress;
use bytesize::ByteSize;
use pozzolan::prelude::*;
use std::path::{Path, PathBuf};
use std::time::Instant;

const CLIENT_PLAN: &str = "client.plan";
pub(super) const SERVER_PLAN: &str = "server.plan";

#[derive(clap::Args)]
pub(crate) struct Options {
    #[command(flatten)]
    settings: Settings,
    /// Set aside this column of the sample, such as an id, unless the model names it as an input
    #[arg(long, value_name = "COLUMN")]
    keep: Vec<String>,
    /// The folder for client.plan and server.plan, which is made if it is missing
    #[arg(long, value_name = "DIR")]
    output: PathBuf,
    /// Plan for a server with this much memory, such as 4GB; the plan may use fewer keys and take longer
    #[arg(long, value_name = "SIZE")]
    memory: Option<ByteSize>,
    #[command(flatten)]
    force: Force,
}

pub(crate) fn run(
    Options { settings, keep, output, memory, force }: &Options,
) -> Result<(), Error> {
    let outputs = check_folder(Outputs::new(settings.files()).force(*force), output)?;
    let model = settings.model()?;
    if model.needs_ranges() && settings.calibrate.is_none() && settings.ranges.is_none() {
        let remedy =
            "give a sample with --calibrate SAMPLE.csv, or the ranges with --ranges RANGES.csv";
        return Err(refusal(
            "this model needs a range for each input, as only trees do not",
            remedy,
        ));
    }
    let mut compiler =
        Sources { settings, model: &model, kept: keep, data: None }.calibrate(None)?.compiler;
    let start = Instant::now();
    let progress = Progress::new("planning", None);
    let plan =
        settings.choices().plan_for_server(&model, &mut compiler, memory.map(|size| size.0))?;
    drop(progress);
    let planning = start.elapsed();
    write_plans(&outputs, &plan, output)?;
    eprint!("{}", explain::text(&plan.plan().explain(), Some(plan.client())));
    contract::warn_if_large(
        &compiler,
        plan.client(),
        &plan.plan().explain(),
        settings.choices().remedies(&model),
        planning,
    );
    advice::warn_unless_it_fits(&plan.plan().explain());
    eprintln!(
        "Give {} to the client. Keep {}, which has the weights.",
        output.join(CLIENT_PLAN).display(),
        output.join(SERVER_PLAN).display()
    );
    Ok(())
}

/// Writes both parties' plans to a folder, as `compile` does. Different plans there are replaced only by `force`.
pub fn save_plans(plan: &ModelServerPlan, folder: &Path, force: bool) -> Result<(), Error> {
    write_plans(&check_folder(Outputs::default().force(force.into()), folder)?, plan, folder)
}

/// Refuses a folder in which the plans cannot be written.
fn check_folder(mut outputs: Outputs, folder: &Path) -> Result<Outputs, Error> {
    outputs.check_folder(folder)?;
    outputs.check(&folder.join(CLIENT_PLAN), Content::ClientPlan)?;
    outputs.check(&folder.join(SERVER_PLAN), Content::ServerPlan)?;
    Ok(outputs)
}

fn write_plans(outputs: &Outputs, plan: &ModelServerPlan, folder: &Path) -> Result<(), Error> {
    let client = folder.join(CLIENT_PLAN);
    let server = folder.join(SERVER_PLAN);
    outputs.check_plan(&client, plan.client())?;
    outputs.check_plan(&server, plan)?;
    std::fs::create_dir_all(folder).map_err(|error| {
        refusal(format!("{}: {error}", folder.display()), "name another folder")
    })?;
    // Neither plan takes its place until both are on the disk, so a failure leaves the old pair.
    Ok(commons::file::replace(&server, false, |file| {
        plan.write_to(file)?;
        file.sync_all()?;
        plan.client().save(&client)
    })?)
}
