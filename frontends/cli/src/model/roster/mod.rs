//! The client's private list of a table's rows: what each keeps, and whether it was refused.
//!
//! A query has only the rows that were accepted, and only their inputs. The roster has the rest, so that the results
//! can be put beside their ids and in their places. It is written and read as a stream of lines of JSON: first the
//! [`Head`], and then an [`Entry`] for each row. Between `encrypt` and `decrypt` it waits in a [file](mod@file).

pub(crate) mod file;

use crate::error::{Error, refusal};
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, Write};
use std::path::{Path, PathBuf};
use tempfile::SpooledTempFile;

/// The most bytes of a draft that wait in memory. More wait in a private file that has no name.
const IN_MEMORY: usize = 8 << 20;

/// The options that make the results differ from one row for each row of the query.
#[derive(clap::Args, Default)]
pub(crate) struct Keeping {
    /// Copy this column, such as an id, into the results without sending it; repeat for more columns
    #[arg(long = "keep", value_name = "COLUMN")]
    pub columns: Vec<String>,
    /// Give a bad row empty results and list that row, in place of refusing the whole table
    #[arg(long)]
    pub keep_going: bool,
}

impl Keeping {
    pub(crate) fn needs_roster(&self) -> bool {
        self.keep_going || !self.columns.is_empty()
    }

    /// Refuses the `--keep` of `decrypt` unless `encrypt` kept that column. With no roster, no row was refused, so
    /// `--keep-going` has what it asks for either way.
    pub(crate) fn check_against(&self, head: Option<&Head>) -> Result<(), Error> {
        let known =
            Vec::from_iter(head.iter().flat_map(|head| head.asked.iter().chain(&head.names)));
        let is_kept =
            |value: &&String| known.iter().any(|name| name.to_lowercase() == value.to_lowercase());
        match self.columns.iter().find(|value| !is_kept(value)) {
            Some(value) => Err(refusal(
                format!("the query was encrypted without --keep {}", value.escape_debug()),
                "leave that option out, or give it to `encrypt` and have the new query evaluated",
            )),
            None => Ok(()),
        }
    }
}

/// What a roster says of the kept columns.
pub(crate) struct Head {
    /// The values that `--keep` was given.
    pub asked: Vec<String>,
    /// The name of each kept column in the results.
    pub names: Vec<String>,
}

/// One row of a table.
pub(crate) struct Entry {
    /// The row's number in its file.
    pub number: u64,
    /// Why the row was refused, if it was.
    pub cause: Option<String>,
    pub kept: Vec<String>,
}

/// A roster that is being written.
pub(crate) struct Draft {
    lines: BufWriter<SpooledTempFile>,
    folder: PathBuf,
}

impl Draft {
    /// Starts a roster, which waits in `folder` if it grows long.
    pub(crate) fn new(head: &Head, folder: &Path) -> Result<Self, Error> {
        let lines = BufWriter::new(tempfile::spooled_tempfile_in(IN_MEMORY, folder));
        let mut draft = Self { lines, folder: folder.into() };
        draft.write(&serde_json::json!([head.asked, head.names]))?;
        Ok(draft)
    }

    pub(crate) fn add(&mut self, Entry { number, cause, kept }: &Entry) -> Result<(), Error> {
        self.write(&serde_json::json!([number, cause, kept]))
    }

    fn write(&mut self, line: &serde_json::Value) -> Result<(), Error> {
        writeln!(self.lines, "{line}").map_err(|error| unwritable(&self.folder, error))
    }

    /// Returns the lines, from the first.
    fn into_lines(self) -> Result<SpooledTempFile, Error> {
        let failed = |error| unwritable(&self.folder, error);
        let mut lines = self.lines.into_inner().map_err(|error| failed(error.into_error()))?;
        lines.rewind().map_err(failed)?;
        Ok(lines)
    }

    /// Returns the roster to a process that will also decrypt.
    pub(crate) fn into_roster(self) -> Result<Roster, Error> {
        let folder = self.folder.clone();
        Roster::read(Box::new(self.into_lines()?), &folder)
    }
}

fn unwritable(folder: &Path, error: io::Error) -> Error {
    let cause =
        format!("the list of the table's rows cannot be written in {}: {error}", folder.display());
    refusal(cause, "free some disk there, or make the folder writable")
}

/// A roster that is being read.
pub(crate) struct Roster {
    pub head: Head,
    lines: io::Lines<BufReader<Box<dyn Read + Send>>>,
    /// Where the roster is, for a message.
    path: PathBuf,
}

impl Roster {
    fn read(source: Box<dyn Read + Send>, path: &Path) -> Result<Self, Error> {
        let mut lines = BufReader::new(source).lines();
        let first = lines.next().transpose().map_err(|error| damaged(path, error))?;
        let (asked, names) = serde_json::from_str(&first.unwrap_or_default())
            .map_err(|error| damaged(path, error))?;
        Ok(Self { head: Head { asked, names }, lines, path: path.into() })
    }

    /// Returns the next row, unless the table has ended.
    pub(crate) fn next_entry(&mut self) -> Result<Option<Entry>, Error> {
        let Some(line) = self.lines.next() else { return Ok(None) };
        let line = line.map_err(|error| damaged(&self.path, error))?;
        let (number, cause, kept) =
            serde_json::from_str(&line).map_err(|error| damaged(&self.path, error))?;
        Ok(Some(Entry { number, cause, kept }))
    }
}

fn damaged(path: &Path, cause: impl std::fmt::Display) -> Error {
    let cause = format!("{}: the list of the table's rows cannot be read: {cause}", path.display());
    refusal(cause, "restore that file, or encrypt the table again")
}
