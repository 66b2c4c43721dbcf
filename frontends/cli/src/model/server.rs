//! `pozzolan evaluate`, which the model's owner runs.

use super::*;
use std::time::Instant;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// The server.plan that `compile` wrote
    plan: PathBuf,
    /// The query that `encrypt` wrote
    input: PathBuf,
    /// The evaluation key that `keygen` wrote
    #[arg(long, value_name = "FILE")]
    evaluation_key: PathBuf,
    /// The file for the reply, which goes to the client
    #[arg(long, value_name = "FILE")]
    output: PathBuf,
    /// Also write where the first batch's time went, as a trace that Perfetto opens
    #[arg(long, value_name = "FILE")]
    profile: Option<PathBuf>,
    #[command(flatten)]
    machine: Machine,
}

pub(crate) fn run(options: &Options) -> Result<(), Error> {
    let Options { plan, input, evaluation_key, output, profile, machine } = options;
    check_output(output, &[plan, input, evaluation_key])?;
    profile
        .iter()
        .try_for_each(|path| check_output(path, &[plan, input, evaluation_key, output]))?;
    machine.run(|device| evaluate(options, device))
}

fn evaluate(
    Options { plan, input, evaluation_key, output, profile, .. }: &Options,
    device: Device,
) -> Result<(), Error> {
    let (start, shown) = (Instant::now(), Progress::new("loading", None));
    let plan: ModelServerPlan = load(Loader::default(), plan)?;
    let (plan, mut queries) = (plan.plan(), EncryptedRows::load_all(input).peekable());
    // The key takes much longer to load than a query does.
    if let Some(Err(error)) = queries.peek() {
        return Err(about(input, error.clone()));
    }
    let sizes = plan.explain();
    let limit = (2 * sizes.peak_memory).max(1 << 32);
    let key = load(Loader::default().parameters(plan).size_limit(limit), evaluation_key)?;
    let server = device.executor(plan, &key).map_err(|error| refused(evaluation_key, error))?;
    drop((key, shown));

    let batches = input.metadata().ok().map(|it| it.len() / sizes.input_bytes).filter(|&it| it > 0);
    let (shown, mut rows, mut first) = (Progress::new("evaluating", batches), 0, None);
    let replies = queries.enumerate().map(|(index, query)| {
        let (query, report) = (query.map_err(|error| about(input, error))?, shown.of_batch(index));
        let options = RunOptions::new().progress(&report);
        rows += query.row_count();
        let reply = match profile {
            Some(_) if index == 0 => query.profile(&server, options).map(|(reply, found)| {
                first = Some(found);
                reply
            }),
            _ => query.evaluate(&server, options),
        };
        reply.map_err(|error| refused(input, error))
    });
    EncryptedRows::save_all(output, replies)?;
    drop(shown);
    if let Some((path, profile)) = profile.as_ref().zip(first) {
        eprintln!("{profile}");
        profile.save_chrome_trace(path)?;
    }
    let seconds = start.elapsed().as_secs_f64();
    eprintln!(
        "Evaluated {} in {seconds:.2} s. Send {} to the client.",
        count(rows, ROWS),
        output.display()
    );
    Ok(())
}
