//! A roster's file, `NAME.rows`, where `NAME` is its query's. Only its owner can read it.
//!
//! The name of such a query ends in a [`MARK`], and a reply repeats its query's name. So `decrypt` can tell that a
//! reply has a roster even where that is lost, and never prints rows that are out of their places. The server can
//! see the mark too, which says that one of the options was given, and not whether any row was refused.
//!
//! The file is one line, with the format and a checksum, and then the roster.

use super::{Draft, Roster, damaged, unwritable};
use crate::error::{Error, refusal};
use crate::overwrite::resolve;
use client::plan::ledger::state_folder;
use pozzolan::prelude::Fingerprint;
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

/// The last bytes of the name of a query that has a roster. The others are random.
const MARK: &[u8; 6] = b"roster";
/// The bytes of a file's first line.
const FIRST_LINE: usize = FORMAT.len() + 2 * blake3::OUT_LEN + 1;
const FORMAT: &str = "pozzolan rows 1 ";

/// Returns the folders for the rosters of a secret key: its own, and then one in the user's folder for state.
fn folders(secret_key: &Path) -> impl Iterator<Item = PathBuf> {
    let key_file = resolve(secret_key).filter(|path| path.is_file());
    let beside = key_file.and_then(|path| Some(path.parent()?.to_owned()));
    beside.into_iter().chain(state_folder().map(|folder| folder.join("queries")))
}

/// Returns whether the query with this name was made with `--keep` or `--keep-going`.
pub fn has_roster(query: Fingerprint) -> bool {
    query.to_bytes().ends_with(MARK)
}

fn file_name(query: Fingerprint) -> String {
    format!("{query}.rows")
}

/// Returns the line that goes before a roster. Its checksum also covers the query's name.
fn first_line(query: Fingerprint, roster: impl Read) -> io::Result<String> {
    let checksum =
        blake3::Hasher::new().update(&query.to_bytes()).update_reader(roster)?.finalize();
    Ok(format!("{FORMAT}{checksum}\n"))
}

/// The name of a query that is being made, and the place for its roster.
pub(crate) struct RosterFile {
    pub query: Fingerprint,
    pub folder: PathBuf,
}

impl RosterFile {
    /// Draws a name, and finds a folder that can be written.
    pub(crate) fn new(secret_key: &Path) -> Result<Self, Error> {
        let mut name = [0; 16];
        let (random, mark) = name.split_at_mut(16 - MARK.len());
        getrandom::fill(random)
            .map_err(|error| refusal(error, "the system must supply random bytes"))?;
        mark.copy_from_slice(MARK);

        let is_writable = |folder: &PathBuf| {
            fs::create_dir_all(folder).and_then(|()| tempfile::tempfile_in(folder)).is_ok()
        };
        let folder = folders(secret_key).find(is_writable).ok_or_else(|| {
            refusal(
                "--keep and --keep-going need a folder for the list of the table's rows",
                "make the secret key's folder writable, or set XDG_STATE_HOME to one that is",
            )
        })?;
        Ok(Self { query: Fingerprint::from_bytes(name), folder })
    }

    pub(crate) fn path(&self) -> PathBuf {
        self.folder.join(file_name(self.query))
    }

    /// Removes the file of a query that could not be saved. It may not have been written yet.
    pub(crate) fn discard(&self) {
        let _best_effort = fs::remove_file(self.path());
    }

    /// Writes the file, which appears whole or not at all.
    pub(crate) fn save(&self, draft: Draft) -> Result<(), Error> {
        let mut roster = draft.into_lines()?;
        let first =
            first_line(self.query, &mut roster).map_err(|error| unwritable(&self.folder, error))?;
        Ok(commons::file::replace(&self.path(), true, |mut file| {
            file.write_all(first.as_bytes())?;
            roster.rewind()?;
            io::copy(&mut roster, &mut file)?;
            Ok(())
        })?)
    }
}

/// Returns the roster of the query that the file `reply` answers, if that query has one.
pub(crate) fn load(
    query: Option<Fingerprint>,
    reply: &Path,
    secret_key: &Path,
) -> Result<Option<Roster>, Error> {
    let Some(query) = query.filter(|&name| has_roster(name)) else { return Ok(None) };
    let name = file_name(query);
    let Some(path) =
        folders(secret_key).map(|folder| folder.join(&name)).find(|path| path.exists())
    else {
        let cause = format!(
            "{} answers a query that was encrypted with --keep or --keep-going, and the list of its table's rows, \
             {name}, is missing",
            reply.display()
        );
        let remedy = "put that file, which `encrypt` wrote, beside the secret key, or encrypt the table again";
        return Err(refusal(cause, remedy));
    };
    let file = open_checked(&path, query).map_err(|error| damaged(&path, error))?;
    Roster::read(Box::new(file), &path).map(Some)
}

/// Opens a file at the start of its roster, once its checksum is found to hold.
fn open_checked(path: &Path, query: Fingerprint) -> io::Result<File> {
    let mut file = File::open(path)?;
    let mut found = Vec::new();
    (&file).take(FIRST_LINE as u64).read_to_end(&mut found)?;
    if found != first_line(query, &file)?.as_bytes() {
        return Err(io::Error::other("it is damaged, or belongs to another query"));
    }
    file.seek(SeekFrom::Start(FIRST_LINE as u64))?;
    Ok(file)
}
