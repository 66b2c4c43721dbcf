//! `pozzolan run`: both parties' steps in one process, checked against the model in the clear.

use super::answers::{Answer, ILL_CONDITIONED, WIDER_SAMPLE};
use super::contract;
use super::job::Job;
use super::results::{Destination, Results};
use super::roster::{Draft, Keeping};
use super::rows::{Data, KEEP_GOING, Rows};
use super::sample::Sources;
use super::secret::undecryptable;
use super::settings::Settings;
use super::totals::{Totals, timed};
use crate::error::{Error, refusal};
use crate::machine::Machine;
use crate::overwrite::Outputs;
use crate::report::{Progress, size};
use pozzolan::need;
use pozzolan::prelude::*;
use std::path::{Path, PathBuf};
use std::time::Instant;

/// A job is tiny if its evaluation takes under so many seconds, and it would send under so many bytes.
const TINY_SECONDS: f64 = 0.5;
const TINY_BYTES: u64 = 10_000_000;

#[derive(clap::Args)]
pub(crate) struct Options {
    #[command(flatten)]
    settings: Settings,
    /// The table of rows to predict; without --calibrate, this table is also the sample
    #[arg(value_name = "DATA.csv")]
    data: PathBuf,
    /// Encrypt nothing, and quickly estimate the results with the plan's polynomials and range check
    #[arg(long)]
    simulate: bool,
    #[command(flatten)]
    keeping: Keeping,
    #[command(flatten)]
    destination: Destination,
    #[command(flatten)]
    machine: Machine,
}

pub(crate) fn run(options: &Options) -> Result<(), Error> {
    if options.data.metadata().is_ok_and(|file| !file.is_file()) {
        let cause =
            format!("{} is not a regular file, and it must be read twice", options.data.display());
        return Err(refusal(cause, "save the table to a file"));
    }
    options.machine.run(|device| play_both_parties(options, device))
}

/// Says what a job will take, and which `remedies` lessen that, before it starts. A tiny job needs no forecast.
fn forecast(plan: &ModelServerPlan, rows: usize, remedies: &str) {
    let explanation = need::for_table(plan, rows);
    let batches = rows.div_ceil(plan.client().rows()) as u64;
    let seconds = explanation.preparation_time.as_secs_f64()
        + batches as f64 * explanation.time.as_secs_f64();
    let key = explanation.evaluation_key_bytes;
    let traffic = batches.saturating_mul(explanation.input_bytes + explanation.output_bytes);
    if seconds < TINY_SECONDS && key + traffic < TINY_BYTES {
        return;
    }
    let decimals = usize::from(seconds < 10.0);
    eprintln!(
        "expect about {seconds:.decimals$} s of one core and {} of memory, with keys of {} and {} of query and reply",
        size(explanation.peak_memory),
        size(key),
        size(traffic)
    );
    if seconds >= 10.0 && !contract::is_large(&explanation) {
        eprintln!("to take less, {remedies}");
    }
}

/// A client and a server, with the keys that they have now.
struct Parties<'a> {
    plan: &'a ModelServerPlan,
    /// Without a device, the plan is simulated.
    device: Option<Device>,
    /// The table, which stands for the client's files in messages.
    path: &'a Path,
    keys: Option<(ProgramClientKey, Executor)>,
    totals: Totals,
}

impl Parties<'_> {
    /// Makes new keys, unless the client's has the budget for so many more rows.
    fn provide_keys(&mut self, rows: usize) -> Result<(), Error> {
        let Some(device) = self.device else { return Ok(()) };
        if let Some((key, _)) = &self.keys
            && self.plan.client().rows_left(key)?.is_none_or(|left| left >= rows as u64)
        {
            return Ok(());
        }
        // Two sets of keys may not fit the memory.
        self.keys = None;
        self.totals.keys += 1;
        self.keys = Some(timed(&mut self.totals.making_keys, || {
            let _progress = Progress::new("making keys", None);
            let key = ProgramClientKey::generate(self.plan.plan())?;
            let server = device.executor(self.plan.plan(), &key.evaluation_key()?)?;
            Ok::<_, ProgramError>((key, server))
        })?);
        Ok(())
    }

    /// Sends one batch, and returns what its reply says of each row.
    fn ask(&mut self, rows: &[f64], options: RunOptions) -> Result<Vec<Answer>, Error> {
        let plan = self.plan.client();
        self.provide_keys(rows.len() / plan.inputs().len())?;
        let Some((key, server)) = &self.keys else {
            return Ok(Answer::all(&self.plan.simulate(rows)?));
        };
        let totals = &mut self.totals;
        let query = timed(&mut totals.encrypting, || plan.encrypt(key, rows))?;
        let before = totals.evaluating;
        let reply = timed(&mut totals.evaluating, || query.evaluate(server, options))?;
        if self.device != Some(Device::Cpu) {
            totals.gpu_batches.push(totals.evaluating - before);
        }
        let found = timed(&mut totals.decrypting, || plan.decrypt_accepted(key, &reply));
        query.write_to(&mut totals.queries)?;
        reply.write_to(&mut totals.replies)?;
        Ok(Answer::all(&found.map_err(|error| undecryptable(plan, self.path, self.path, error))?))
    }
}

fn play_both_parties(options: &Options, device: Device) -> Result<(), Error> {
    let start = Instant::now();
    let mut totals = Totals::default();
    let Options { settings, keeping, destination, .. } = options;
    let model = settings.model()?;
    let columns = settings.columns(&model)?;
    let data = Data { path: &options.data, options: &settings.table, keeping };
    let sources = Sources { settings, model: &model, kept: &keeping.columns, data: Some(data) };
    let head = match keeping.needs_roster() {
        true => Some(Rows::open(data, model.inputs(), &sources.names()?)?.head(keeping, &columns)),
        false => None,
    };
    let outputs = Outputs::new(settings.files().chain([&options.data]));
    destination.check(outputs, head.as_ref().map_or(&[], |head| &head.names), &columns)?;
    let draft = head.map(|head| Draft::new(&head, &destination.folder())).transpose()?;
    let device = (!options.simulate).then_some(device);
    let Job { plan, rows, roster } =
        timed(&mut totals.planning, || Job::plan(sources, data, draft, device))?;
    if plan.client().is_statistical() {
        eprintln!("the contract is {}", contract::promise(plan.client()));
    }
    forecast(&plan, rows, settings.choices().remedies(&model));
    let mut parties = Parties { plan: &plan, device, path: data.path, keys: None, totals };
    parties.provide_keys(0)?;

    let plan = plan.client();
    let mut table = Rows::for_plan(data, plan)?;
    let mut results = Results::new(plan, destination, roster)?;
    let progress = Progress::new("evaluating", Some(rows.div_ceil(plan.rows()) as u64));
    while table.advance(plan.rows())? {
        let report = progress.of_batch((table.accepted - 1) / plan.rows());
        let mut run_options = RunOptions::new().progress(&report);
        if rows <= plan.rows() {
            run_options = run_options.last();
        }
        let mut answers = parties.ask(&table.values, run_options)?;
        if let Some(row) = answers.iter().position(|answer| matches!(answer, Answer::Outside)) {
            if !keeping.keep_going {
                let cause = answers[row].cause().unwrap_or_default();
                let cause = format!("{}, row {}: {cause}", data.path.display(), table.numbers[row]);
                return Err(refusal(cause, &format!("{WIDER_SAMPLE}; {KEEP_GOING}")));
            }
            Answer::ask_again(&table.values, &mut answers, |rows| {
                parties.ask(rows, RunOptions::new())
            })?;
        }
        if let Some(row) = answers.iter().position(|it| matches!(it, Answer::IllConditioned))
            && !keeping.keep_going
        {
            let cause =
                format!("{}, row {}: {ILL_CONDITIONED}", data.path.display(), table.numbers[row]);
            return Err(refusal(cause, KEEP_GOING));
        }
        parties.totals.compare(&answers, &model, &table.values, plan)?;
        if !options.simulate {
            parties.totals.check(plan)?;
        }
        results.add(&answers)?;
    }
    drop(progress);
    let rows = results.finish()?;
    let print = if options.simulate { Totals::print_simulated } else { Totals::print };
    print(&parties.totals, plan, rows, start.elapsed());
    Ok(())
}
