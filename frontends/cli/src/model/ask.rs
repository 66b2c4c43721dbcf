//! `pozzolan ask`, which does the client's steps against a server, and `pozzolan forget`.
//!
//! The whole table is checked before any of it is sent, so a bad row spends no quota. Every reply has arrived before the first
//! is decrypted, so the server cannot tell from the requests what a result was.

use super::opening::Opening;
use super::remote::{Connection, Watcher};
use super::results::{Destination, Results};
use super::roster::{Draft, Keeping};
use super::rows::{Data, Rows};
use super::secret::{header_of, load_secret, unanswerable};
use super::{advice, known_plans};
use crate::error::{Error, about};
use crate::files::load;
use crate::machine::Threads;
use crate::memory::Room;
use crate::overwrite::{Content, Outputs};
use crate::report::size;
use pozzolan::need;
use pozzolan::prelude::{
    EncryptedRows, FileError, FileKind, Loader, ModelClientPlan, ProgramClientKey, Save,
};
use server::{AskOptions, Event, RemoteModel};
use std::io::{Read, Seek, Write};
use std::path::{Path, PathBuf};
use tables::TableOptions;
use tempfile::SpooledTempFile;

/// The most bytes of rows, and of replies, that wait in memory. More wait in a private file that has no name.
const IN_MEMORY: usize = 32 << 20;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// The URL that `serve` printed; if the server has several models, add /v1/models/NAME
    url: String,
    /// The table of rows to predict
    #[arg(value_name = "DATA.csv")]
    data: PathBuf,
    /// The secret key's file, which is made on first use and never sent
    #[arg(long, value_name = "FILE")]
    secret_key: PathBuf,
    #[command(flatten)]
    destination: Destination,
    #[command(flatten)]
    keeping: Keeping,
    #[command(flatten)]
    threads: Threads,
    #[command(flatten)]
    table: TableOptions,
    #[command(flatten)]
    connection: Connection,
}

#[derive(clap::Args)]
pub(crate) struct Forget {
    /// The URL that `ask` was given
    url: String,
    /// The secret key that `ask` was given; this file is not deleted
    #[arg(long, value_name = "FILE")]
    secret_key: PathBuf,
    #[command(flatten)]
    connection: Connection,
}

/// Bytes that wait for the next step, and the folder that they go to if they are many.
struct Waiting {
    file: SpooledTempFile,
    folder: PathBuf,
}

impl Waiting {
    fn new(folder: PathBuf) -> Self {
        Self { file: tempfile::spooled_tempfile_in(IN_MEMORY, &folder), folder }
    }

    /// Does something with the file, and names its folder in a failure.
    fn with<T, E: Into<FileError>>(
        &mut self,
        work: impl FnOnce(&mut SpooledTempFile) -> Result<T, E>,
    ) -> Result<T, Error> {
        work(&mut self.file).map_err(|error| about(&self.folder, error.into()))
    }
}

pub(crate) fn run(options: &Options) -> Result<(), Error> {
    options.threads.install(|| ask(options))
}

fn ask(options: &Options) -> Result<(), Error> {
    let Options { data, secret_key, destination, keeping, .. } = options;
    let remote = options.connection.connect(&options.url)?;
    let plan = remote.plan();
    let mut outputs = Outputs::new(options.connection.files().chain([data]));
    let known_key = existing_key(plan, secret_key)?;
    if known_key.is_none() {
        outputs.check(secret_key, Content::SecretKey)?;
    }
    check_memory(plan)?;

    let mut table = Rows::for_plan(Data { path: data, options: &options.table, keeping }, plan)?;
    let head = keeping.needs_roster().then(|| table.head(keeping, plan.columns()));
    let outputs = Outputs::new(options.connection.files().chain([data, secret_key]));
    destination.check(outputs, head.as_ref().map_or(&[], |head| &head.names), plan.columns())?;
    table.roster = head.map(|head| Draft::new(&head, &destination.folder())).transpose()?;
    let mut rows = Waiting::new(destination.folder());
    while table.advance(plan.rows())? {
        rows.with(|file| file.write_all(bytemuck::cast_slice(&table.values)))?;
    }
    table.report_notes();
    table.report_order();
    remote.check_quota(table.accepted as u64)?;

    let key = known_key.map_or_else(|| new_key(plan, secret_key), Ok)?;
    known_plans::remember(plan);
    let over_budget = |error| unanswerable(secret_key, plan, error);
    plan.check_rows_left(&key, table.accepted as u64).map_err(over_budget)?;
    let mut replies = Waiting::new(destination.folder());
    let batches = exchange(&remote, &key, rows, table.accepted, &mut replies)?;
    // A run that fails spends none of the key's budget.
    plan.reserve_rows(&key, table.accepted as u64).map_err(over_budget)?;

    replies.with(Seek::rewind)?;
    let loader = Loader::default().parameters(plan.plan());
    let replies =
        (0..batches).map(|_| replies.with(|file| loader.read_from::<EncryptedRows>(file)));
    let roster = table.roster.map(Draft::into_roster).transpose()?;
    let opening = Opening {
        plan,
        key: &key,
        key_path: secret_key,
        source: data,
        keep_going: keeping.keep_going,
    };
    opening.print(replies, Results::new(plan, destination, roster)?)
}

/// Returns the secret key at `path`, if there is one, or refuses it if it is for another plan than the server's.
fn existing_key(plan: &ModelClientPlan, path: &Path) -> Result<Option<ProgramClientKey>, Error> {
    let Some(header) = header_of(path, FileKind::ProgramClientKey) else { return Ok(None) };
    match header.parameters.filter(|&own| own != plan.plan().fingerprint()) {
        Some(old) => Err(known_plans::changed(path, old, plan)),
        None => load_secret(plan, path).map(Some),
    }
}

fn new_key(plan: &ModelClientPlan, path: &Path) -> Result<ProgramClientKey, Error> {
    let key = ProgramClientKey::generate(plan.plan())?;
    match key.save_secret(path) {
        Ok(()) => {}
        // Another `ask` has just made it.
        Err(FileError::WouldReplaceSecret(_)) => return load_secret(plan, path),
        Err(error) => return Err(about(path, error)),
    }
    let security = plan.plan().explain().security.map_or(0, |level| level as u32);
    eprintln!(
        "Made a secret key for plan {}, which has {security}-bit security. Keep {} to yourself.",
        plan.plan().fingerprint(),
        path.display()
    );
    Ok(key)
}

fn check_memory(plan: &ModelClientPlan) -> Result<(), Error> {
    let cost = plan.plan().explain();
    let room = Room::measure();
    if let Some(shortage) = room.shortage("making the keys", need::keygen(&cost)) {
        return Err(shortage.refuse(|| advice::for_keygen(plan)));
    }
    match room.shortage("encrypting", need::encrypt(&cost)) {
        Some(shortage) => Err(shortage.refuse(|| advice::for_encrypt(&room, plan))),
        None => Ok(()),
    }
}

/// Encrypts and sends so many rows a batch at a time, and writes each reply. Returns the number of batches.
fn exchange(
    remote: &RemoteModel,
    key: &ProgramClientKey,
    mut rows: Waiting,
    count: usize,
    replies: &mut Waiting,
) -> Result<usize, Error> {
    let plan = remote.plan();
    let batches = count.div_ceil(plan.rows());
    let watcher = Watcher::new(batches);
    let show = |event: Event| watcher.show(event);
    let options = AskOptions::new().progress(&show);
    if remote.provide_key(key, options)? {
        watcher.say(&format!(
            "Uploaded the evaluation key ({}).",
            size(plan.plan().explain().evaluation_key_bytes)
        ));
    }
    rows.with(Seek::rewind)?;
    let queries = (0..count).step_by(plan.rows()).map(|first| {
        let mut values = vec![0.0_f64; plan.rows().min(count - first) * plan.inputs().len()];
        rows.with(|file| file.read_exact(bytemuck::cast_slice_mut(&mut values)))?;
        Ok(plan.encrypt(key, &values)?)
    });
    remote.evaluate(key, queries, options, |reply| replies.with(|file| reply.write_to(file)))?;
    Ok(batches)
}

pub(crate) fn forget(Forget { url, secret_key, connection }: &Forget) -> Result<(), Error> {
    let key: ProgramClientKey = load(Loader::default(), secret_key)?;
    let key_name = secret_key.display();
    if connection.connect(url)?.forget(&key)? {
        eprintln!("The server has deleted the evaluation key of {key_name}.");
    } else {
        eprintln!("The server has no evaluation key of {key_name}.");
    }
    Ok(())
}
