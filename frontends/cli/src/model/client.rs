//! `pozzolan keygen`, `encrypt` and `decrypt`, which the key's owner runs.

use super::advice;
use super::contract;
use super::opening::Opening;
use super::results::{Destination, Results};
use super::roster::file::RosterFile;
use super::roster::{self, Draft, Keeping};
use super::rows::{Data, Rows};
use super::secret::{header_of, load_secret, over_budget, unanswerable};
use crate::error::{Error, about, refusal};
use crate::files::{check_batches, load};
use crate::machine::Threads;
use crate::memory::Room;
use crate::overwrite::{Content, Force, Outputs};
use crate::report::{Progress, ROWS, count, size};
use pozzolan::need;
use pozzolan::prelude::{EncryptedRows, FileKind, Loader, ModelClientPlan, ProgramClientKey, Save};
use std::path::PathBuf;
use tables::TableOptions;

#[derive(clap::Args)]
pub(crate) struct Keygen {
    /// The client.plan that `compile` wrote
    plan: PathBuf,
    /// The file for the secret key; if the file already holds a key, that key is kept and used
    #[arg(long, value_name = "FILE")]
    secret_key: PathBuf,
    /// The file for the evaluation key, which goes to the server
    #[arg(long, value_name = "FILE")]
    evaluation_key: PathBuf,
    #[command(flatten)]
    force: Force,
    #[command(flatten)]
    threads: Threads,
}

#[derive(clap::Args)]
pub(crate) struct Encrypt {
    /// The client.plan that `compile` wrote
    plan: PathBuf,
    /// The table of rows to predict
    #[arg(value_name = "DATA.csv")]
    data: PathBuf,
    #[command(flatten)]
    table: TableOptions,
    #[command(flatten)]
    keeping: Keeping,
    /// The secret key that `keygen` wrote
    #[arg(long, value_name = "FILE")]
    secret_key: PathBuf,
    /// The file for the query, which goes to the server
    #[arg(long, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    threads: Threads,
}

#[derive(clap::Args)]
#[command(
    mut_arg("columns", |option| option.help("Check that `encrypt` kept this column; kept columns are printed either way")),
    mut_arg("keep_going", |option| option.help("Give a row empty results if it fails the range check or has no stable answer, in place of refusing the whole reply")),
)]
pub(crate) struct Decrypt {
    /// The client.plan that `compile` wrote
    plan: PathBuf,
    /// The reply that `evaluate` wrote
    #[arg(value_name = "REPLY")]
    result: PathBuf,
    /// The secret key that encrypted the query
    #[arg(long, value_name = "FILE")]
    secret_key: PathBuf,
    #[command(flatten)]
    destination: Destination,
    #[command(flatten)]
    keeping: Keeping,
    #[command(flatten)]
    threads: Threads,
}

impl Keygen {
    /// Checks both outputs, and says whether a secret key for this plan is at its path already.
    fn check_outputs(&self, plan: &ModelClientPlan) -> Result<bool, Error> {
        let Self { secret_key, evaluation_key, force, .. } = self;
        let Some(header) = header_of(secret_key, FileKind::ProgramClientKey) else {
            let mut outputs = Outputs::new([&self.plan]).force(*force);
            outputs.check(secret_key, Content::SecretKey)?;
            outputs.check(evaluation_key, Content::EvaluationKey)?;
            return Ok(false);
        };
        let kept = |cause: String, remedy| {
            let path = secret_key.display();
            refusal(
                format!("{path} exists, and `keygen` never overwrites a secret key; {cause}"),
                remedy,
            )
        };
        let expected = plan.plan().fingerprint();
        if let Some(found) = header.parameters.filter(|&found| found != expected) {
            let cause = format!("it was made for plan {found}, and not for plan {expected}");
            return Err(kept(cause, "name a new file for this plan's secret key"));
        }
        let public = header_of(evaluation_key, FileKind::ProgramEvaluationKey);
        if public.is_some_and(|public| public.key == header.key) && !force.is_given() {
            return Err(kept(
                format!("{} is already its evaluation key", evaluation_key.display()),
                "keep using both, name new files for new keys, or add --force to make the evaluation key again",
            ));
        }
        let mut outputs = Outputs::new([&self.plan, secret_key]).force(*force);
        outputs.check(evaluation_key, Content::EvaluationKey)?;
        Ok(true)
    }
}

pub(crate) fn keygen(options: &Keygen) -> Result<(), Error> {
    options.threads.install(|| make_keys(options))
}

fn make_keys(options: &Keygen) -> Result<(), Error> {
    let Keygen { secret_key, evaluation_key, .. } = options;
    let plan: ModelClientPlan = load(Loader::default(), &options.plan)?;
    let has_secret = options.check_outputs(&plan)?;
    let progress = Progress::new("making keys", None);
    let need = need::keygen(&plan.plan().explain());
    if let Some(shortage) = Room::measure().shortage("making the keys", need) {
        return Err(shortage.refuse(|| advice::for_keygen(&plan)));
    }
    let cost = plan.plan().explain();
    if contract::is_large(&cost) {
        progress.say(&format!(
            "The evaluation key will take {}. A plan with a larger --error, or with --measured, may take less.",
            size(cost.evaluation_key_bytes)
        ));
    }

    // The secret is saved first. If the command is stopped after that, its next run makes the other key.
    let secret = if has_secret {
        let path = secret_key.display();
        progress
            .say(&format!("{path} exists, so it is kept, and only its evaluation key is made."));
        load_secret(&plan, secret_key)?
    } else {
        let secret = ProgramClientKey::generate(plan.plan())?;
        secret.save_secret(secret_key).map_err(|error| about(secret_key, error))?;
        secret
    };
    secret.evaluation_key()?.save(evaluation_key).map_err(|error| about(evaluation_key, error))?;
    drop(progress);
    eprintln!(
        "Send {} ({}) to the server. Keep {} to yourself.",
        evaluation_key.display(),
        size(plan.plan().explain().evaluation_key_bytes),
        secret_key.display()
    );
    Ok(())
}

pub(crate) fn encrypt(options: &Encrypt) -> Result<(), Error> {
    options.threads.install(|| make_query(options))
}

fn make_query(options: &Encrypt) -> Result<(), Error> {
    let Encrypt { plan, data, table, keeping, secret_key, output, .. } = options;
    Outputs::new([plan, data, secret_key]).check(output, Content::Query)?;
    let plan: ModelClientPlan = load(Loader::default(), plan)?;
    let progress = Progress::new("encrypting", None);
    let room = Room::measure();
    if let Some(shortage) = room.shortage("encrypting", need::encrypt(&plan.plan().explain())) {
        return Err(shortage.refuse(|| advice::for_encrypt(&room, &plan)));
    }
    let key = load_secret(&plan, secret_key)?;
    let rows_left = plan.rows_left(&key).map_err(|error| unanswerable(secret_key, &plan, error))?;
    let mut table = Rows::for_plan(Data { path: data, options: table, keeping }, &plan)?;
    let roster_file = keeping.needs_roster().then(|| RosterFile::new(secret_key)).transpose()?;
    if let Some(file) = &roster_file {
        table.roster = Some(Draft::new(&table.head(keeping, plan.columns()), &file.folder)?);
    }
    let mut next = || {
        if !table.advance(plan.rows())? {
            // The query has not appeared yet, so a refusal here leaves none.
            plan.reserve_rows(&key, table.accepted as u64)
                .map_err(|error| unanswerable(secret_key, &plan, error))?;
            if let Some((file, draft)) = roster_file.as_ref().zip(table.roster.take()) {
                file.save(draft)?;
            }
            return Ok(None);
        }
        if let Some(left) = rows_left.filter(|&left| left < table.accepted as u64) {
            return Err(over_budget(secret_key, &plan, left));
        }
        Ok(Some(plan.encrypt(&key, &table.values)?))
    };
    let batches = std::iter::from_fn(|| next().transpose());
    match &roster_file {
        Some(file) => EncryptedRows::save_named(output, file.query, batches)
            .inspect_err(|_| file.discard())?,
        None => EncryptedRows::save_all(output, batches)?,
    }
    drop(progress);
    table.report_notes();
    table.refused.report();
    table.report_order();
    eprintln!(
        "Encrypted {}. Send {} to the server.",
        count(table.accepted, ROWS),
        output.display()
    );
    if let Some(file) = roster_file {
        eprintln!(
            "Keep {} to yourself: `decrypt` needs it, to put each row in its place.",
            file.path().display()
        );
    }
    Ok(())
}

pub(crate) fn decrypt(options: &Decrypt) -> Result<(), Error> {
    options.threads.install(|| open_reply(options))
}

fn open_reply(options: &Decrypt) -> Result<(), Error> {
    let Decrypt { result, secret_key, destination, keeping, .. } = options;
    let plan: ModelClientPlan = load(Loader::default(), &options.plan)?;
    let key = load_secret(&plan, secret_key)?;
    let mut replies =
        EncryptedRows::load_all(result).map(|reply| reply.map_err(|error| about(result, error)));
    let first = replies.next().transpose()?;
    let roster =
        roster::file::load(first.as_ref().and_then(EncryptedRows::query), result, secret_key)?;
    let head = roster.as_ref().map(|roster| &roster.head);
    keeping.check_against(head)?;
    let outputs = Outputs::new([&options.plan, result, secret_key]);
    destination.check(outputs, head.map_or(&[], |head| &head.names), plan.columns())?;
    check_batches(result)?;
    let opening = Opening {
        plan: &plan,
        key: &key,
        key_path: secret_key,
        source: result,
        keep_going: keeping.keep_going,
    };
    opening
        .print(first.map(Ok).into_iter().chain(replies), Results::new(&plan, destination, roster)?)
}
