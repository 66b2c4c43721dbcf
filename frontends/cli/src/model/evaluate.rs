//! `pozzolan evaluate`, which the model's owner runs.

use super::advice;
use super::dealt::Dealt;
use crate::error::{Error, about, refusal, refused};
use crate::files::{check_batches, read_together, server_plan_loader};
use crate::machine::Machine;
use crate::memory::Room;
use crate::overwrite::{Content, Outputs};
use crate::report::{Progress, ROWS, count, size};
use bytesize::ByteSize;
use inference::PackedRows;
use pozzolan::need;
use pozzolan::prelude::*;
use runtime::batches::{Team, TeamError, Turn, run_batches};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Instant;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// The server.plan that `compile` wrote
    plan: PathBuf,
    /// The query that `encrypt` wrote
    #[arg(value_name = "QUERY")]
    input: PathBuf,
    /// The evaluation key that `keygen` wrote
    #[arg(long, value_name = "FILE")]
    evaluation_key: PathBuf,
    /// The file for the reply, which goes to the client
    #[arg(long, value_name = "FILE")]
    output: PathBuf,
    /// Also write a profile of the first batch, as a trace that Perfetto opens
    #[arg(long, value_name = "FILE", conflicts_with_all = ["store", "memory", "device_memory", "graphs"])]
    profile: Option<PathBuf>,
    /// A folder for checkpoints; running the same command again resumes an interrupted job
    #[arg(long, value_name = "DIR")]
    store: Option<PathBuf>,
    /// The most memory for keys and values in each process, such as 4GB; the rest waits on disk
    #[arg(long, value_name = "SIZE")]
    memory: Option<ByteSize>,
    /// The most memory for keys and values on each GPU; the rest waits on the host
    #[arg(long, value_name = "SIZE")]
    device_memory: Option<ByteSize>,
    /// Copy keys to a GPU as they are needed, and not all at the start
    #[arg(long, requires = "device_memory")]
    keys_on_demand: bool,
    /// Run every batch as CUDA graphs, or refuse [default: use them where they pay]
    #[arg(long, conflicts_with_all = ["memory", "device_memory"])]
    graphs: bool,
    #[command(flatten)]
    machine: Machine,
}

pub(crate) fn run(options: &Options) -> Result<(), Error> {
    options.machine.threads.install(|| {
        let team = Team::join().map_err(|error| match error {
            TeamError::NoMpi => refusal(error, "build it with `--features mpi`"),
            other => other.into(),
        })?;
        let evaluate =
            if team.size() == 1 { evaluate::<EncryptedRows> } else { evaluate::<PackedRows> };
        match evaluate(options, &team) {
            // Every process has the same error, and the root tells it.
            Err(Error::Team(_)) if !team.is_root() => Ok(()),
            result => result,
        }
    })
}

impl Options {
    fn check_outputs(&self) -> Result<(), Error> {
        let mut outputs = Outputs::new([&self.plan, &self.input, &self.evaluation_key]);
        if let Some(folder) = &self.store {
            outputs.check_folder(folder)?;
        }
        outputs.check(&self.output, Content::Reply)?;
        if let Some(path) = &self.profile {
            outputs.check(path, Content::Profile)?;
        }
        Ok(())
    }

    /// Refuses a job that does not fit this process, which holds so many bytes besides its devices' work.
    fn check_memory(&self, plan: &Plan, besides: u64) -> Result<(), Error> {
        let devices = self.machine.devices();
        let explanation = plan.explain();
        let whole = devices.iter().map(|&device| need::evaluate(&explanation, device));
        let whole = whole.fold(besides, u64::saturating_add);
        let need = match self.memory {
            Some(ByteSize(budget)) => whole.min(budget),
            // What does not fit a GPU's budget waits on the host.
            None if self.device_memory.is_some() => whole.max(explanation.peak_memory),
            None => whole,
        };
        let room = Room::measure();
        let Some(shortage) = room.shortage("evaluating", need) else { return Ok(()) };
        let least = Runtime::least_memory(plan)? * devices.len() as u64 + besides;
        Err(shortage.refuse(|| advice::for_evaluate(&room, least)))
    }

    /// Returns the settings of a device that takes so many batches, in a process that holds so many bytes besides.
    fn runtime(&self, batches: usize, besides: u64) -> Result<Runtime, Error> {
        let mut runtime = Runtime::new();
        if let Some(ByteSize(budget)) = self.memory {
            let devices = self.machine.devices().len() as u64;
            runtime = runtime.memory(budget.saturating_sub(besides) / devices);
        }
        if let Some(ByteSize(budget)) = self.device_memory {
            runtime = runtime.device_memory(budget);
        }
        if self.keys_on_demand {
            runtime = runtime.keys_on_demand();
        }
        if self.graphs {
            runtime = runtime.graphs();
        }
        // The system's temporary folder may itself be in memory.
        let beside = self.output.with_file_name(".");
        Ok(match &self.store {
            Some(folder) => runtime.checkpoints(Store::open(folder)?, batches),
            None if beside.is_dir() => runtime.scratch(beside),
            None => runtime,
        })
    }

    /// Restates one device's lack of memory for the whole process, which is what `--memory` limits.
    fn for_process(&self, error: RuntimeError, besides: u64) -> RuntimeError {
        match (error, self.memory) {
            (
                RuntimeError::Budget { memory: memory @ "memory", needed, .. },
                Some(ByteSize(budget)),
            ) => {
                let needed = needed * self.machine.devices().len() as u64 + besides;
                RuntimeError::Budget { memory, needed, budget }
            }
            (other, _) => other,
        }
    }
}

/// Names the remedy of a worker's error, which may be about a file.
fn stopped(path: &Path, error: RuntimeError) -> Error {
    let remedy = match &error {
        RuntimeError::Program(error) => return refused(path, error.clone()),
        RuntimeError::Store(_) | RuntimeError::File(FileError::Io { .. }) => {
            "mend that, by freeing some disk if it is full, and run the same command again"
        }
        RuntimeError::File(error) => return about(path, error.clone()),
        RuntimeError::Budget { .. } => {
            "allow that much, or compile the model with --memory or with fewer --rows"
        }
        RuntimeError::KeysDoNotFit { .. } => "add --keys-on-demand",
        _ => "leave out --graphs",
    };
    refusal(error, remedy)
}

fn evaluate<B: Dealt>(options: &Options, team: &Team) -> Result<(), Error> {
    let Options { input, evaluation_key, .. } = options;
    let devices = options.machine.devices();
    let start = Instant::now();
    let loading = Progress::new("loading", None);
    team.on_root(|| -> Result<(), Error> {
        options.check_outputs()?;
        for device in devices {
            loading.say(&format!("device: {}", device.describe()?));
        }
        Ok(())
    })?;
    let plan = read_together(team, &options.plan, |file| {
        server_plan_loader()
            .read_from::<ModelServerPlan>(file)
            .map_err(|error| about(&options.plan, error))
    })?;

    let sizes = plan.plan().explain();
    let query_bytes =
        if team.is_root() { input.metadata().map_or(0, |file| file.len()) } else { 0 };
    let batches = team.total(query_bytes as f64 / sizes.input_bytes as f64)?.max(1.0) as usize;
    let width = team.size() * devices.len();
    // A rank holds its packed batches and a copy of each, and the root also holds the others'.
    let own = if team.size() > 1 { 2 * devices.len() } else { 0 };
    let others = if team.is_root() { width - devices.len() } else { 0 };
    let besides = (sizes.input_bytes + sizes.output_bytes) * (own + others) as u64;
    team.agree(options.check_memory(plan.plan(), besides))?;

    let mut queries = B::load_all(input).peekable();
    // The key takes much longer to load than a query does.
    team.on_root(|| {
        check_batches(input)?;
        match queries.peek() {
            Some(Err(error)) => Err(about(input, error.clone())),
            _ => Ok(()),
        }
    })?;
    let runtime = team.agree(options.runtime(batches / width.min(batches), besides))?;
    let mut workers = Vec::new();
    for device in devices {
        workers.push(read_together(team, evaluation_key, |file| {
            let worker = device.worker(&runtime, plan.plan(), file);
            worker.map_err(|error| stopped(evaluation_key, options.for_process(error, besides)))
        })?);
    }
    // Ranks must have equally many workers, and only some of them may have a GPU.
    if team.size() == 1 && batches > width {
        workers.extend(Vec::from_iter(workers.iter().filter_map(Worker::twin)));
    }
    drop(loading);

    let rounds = batches.div_ceil(team.size() * workers.len());
    let progress = Progress::new("evaluating", Some(rounds as u64));
    let Answered { rows, profile } =
        answer_all(options, team, &mut workers, queries, batches <= width, &progress)?;
    let forgotten = workers.iter_mut().try_for_each(Worker::forget);
    team.agree(forgotten.map_err(|error| stopped(input, error)))?;
    let resumed = team.total(workers.iter().map(Worker::resumed).sum())?;
    drop(progress);
    if !team.is_root() {
        return Ok(());
    }

    if let Some((path, profile)) = options.profile.as_ref().zip(profile) {
        eprintln!("{profile}");
        profile.save_chrome_trace(path)?;
    }
    if resumed > 0.0 {
        eprintln!("{:.0}% of the work was in the store.", 100.0 * resumed / batches as f64);
    }
    if options.memory.or(options.device_memory).is_some()
        && let Some(usage) = workers[0].usage()
    {
        eprintln!(
            "Its first device's work held at most {} in memory, {} on a GPU and {} on disk, and fetched {}.",
            size(usage.peak_memory),
            size(usage.peak_device_memory),
            size(usage.disk),
            size(usage.fetched)
        );
    }
    if batches < width {
        eprintln!(
            "Only {batches} of {width} devices had a batch: compile with fewer --rows to use them all."
        );
    }
    eprintln!(
        "Evaluated {} in {:.2} s. Send {} to the client.",
        count(rows, ROWS),
        start.elapsed().as_secs_f64(),
        options.output.display()
    );
    Ok(())
}

/// What the root knows once the reply is written.
struct Answered {
    rows: usize,
    profile: Option<Profile>,
}

/// Runs every batch and writes the reply. The first device shows its progress, and profiles its first batch.
fn answer_all<B: Dealt>(
    options: &Options,
    team: &Team,
    workers: &mut [Worker],
    queries: impl Iterator<Item = Result<B, FileError>>,
    is_one_round: bool,
    progress: &Progress,
) -> Result<Answered, Error> {
    let wants_profile = options.profile.is_some() && team.is_root();
    let profile = Mutex::new(None);
    let evaluate = |worker: &mut Worker, query: &EncryptedRows, turn: Turn| {
        let report = progress.of_batch(turn.round);
        let mut run_options =
            if is_one_round { RunOptions::new().last() } else { RunOptions::new() };
        if turn.worker == 0 {
            run_options = run_options.progress(&report);
        }
        let is_profiled = wants_profile && turn.round == 0 && turn.worker == 0;
        let reply =
            query.evaluate_with(run_options, |inputs, run_options| match worker.executor() {
                Some(executor) if is_profiled => {
                    let (outputs, found) = executor.profile(inputs, run_options)?;
                    *profile.lock().expect("it has one user") = Some(found);
                    Ok(outputs)
                }
                _ => worker.run(inputs, run_options),
            });
        reply.map_err(|error| stopped(&options.input, error))
    };
    let answer = |worker: &mut Worker, query: &B, turn| {
        query.answer(&options.input, |query| evaluate(worker, query, turn))
    };
    let queries = queries.map(|query| query.map_err(|error| about(&options.input, error)));
    let mut rows = 0;
    run_batches(team, workers, queries, answer, |replies| {
        let counted = replies.inspect(|reply| rows += reply.as_ref().map_or(0, B::row_count));
        B::save_all(&options.output, counted)
    })?;
    Ok(Answered { rows, profile: profile.into_inner().expect("it has one user") })
}
