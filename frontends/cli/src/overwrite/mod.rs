//! The one rule for what an output may replace. Every command applies it before it does any work.
//!
//! | What is at the path | It is replaced |
//! |---|---|
//! | nothing, or an empty file | always |
//! | a query, a reply, a profile or a table of results | by its own kind |
//! | a plan | by the same plan, or with `--force` by another for the same party |
//! | an evaluation key, an identity, a certificate or a model | with `--force`, by its own kind |
//! | a secret key, another file of the command, a read-only file, or anything else | never |
//!
//! So `--force` cannot turn a slip of the path into the loss of some other kind of file.

mod content;

use crate::error::about;

pub(crate) use content::Content;

use crate::error::{Error, refusal};
use content::{Kinship, describe};
use pozzolan::prelude::{FileError, FileKind, FileSummary, Save};
use std::fmt::Display;
use std::fs::{self, Metadata};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

const ELSEWHERE: &str = "write to another file";
const ELSEWHERE_OR_DELETE: &str = "write to another file, or delete this one first";

/// The option that lets an output replace a file that cannot be made again.
#[derive(clap::Args, Clone, Copy, Default)]
pub(crate) struct Force {
    /// Replace an existing output if it is the same kind of file; a secret key is never replaced
    #[arg(long)]
    force: bool,
}

impl From<bool> for Force {
    fn from(force: bool) -> Self {
        Self { force }
    }
}

impl Force {
    pub(crate) fn is_given(self) -> bool {
        self.force
    }
}

/// Checks the outputs of one command, against what is on disk and against the command's other files.
#[derive(Default)]
pub(crate) struct Outputs {
    /// The inputs, and the outputs that have been checked.
    taken: Vec<PathBuf>,
    /// A folder that the command will make.
    new_folder: Option<PathBuf>,
    force: Force,
}

impl Outputs {
    /// Starts the checks of a command that reads these files.
    pub(crate) fn new(inputs: impl IntoIterator<Item: AsRef<Path>>) -> Self {
        let taken = inputs.into_iter().map(|path| path.as_ref().to_owned()).collect();
        Self { taken, ..Self::default() }
    }

    pub(crate) fn force(self, force: Force) -> Self {
        Self { force, ..self }
    }

    /// Refuses an output that cannot be written, or that may not replace what is at its path.
    pub(crate) fn check(&mut self, path: &Path, content: Content) -> Result<(), Error> {
        if self.new_folder.is_none() || self.new_folder.as_deref() != path.parent() {
            self.check_place(path)?;
            if is_occupied(path) {
                self.check_replacement(path, content)?;
            }
        } else if self.taken.iter().any(|other| other == path) {
            return Err(refuse(path, "is named twice", ELSEWHERE));
        }
        self.taken.push(path.to_owned());
        Ok(())
    }

    /// Refuses a folder for outputs that cannot be written, or that is missing and cannot be made.
    pub(crate) fn check_folder(&mut self, folder: &Path) -> Result<(), Error> {
        let unusable =
            |error| refusal(format!("{}: {error}", folder.display()), "name another folder");
        let absolute = std::path::absolute(folder).map_err(unusable)?;
        let nearest = absolute.ancestors().find(|path| path.symlink_metadata().is_ok());
        tempfile::tempfile_in(nearest.unwrap_or(&absolute))
            .map_err(|error| unusable(error.kind().into()))?;
        if nearest != Some(&absolute) {
            self.new_folder = Some(folder.to_owned());
        }
        self.taken.push(folder.to_owned());
        Ok(())
    }

    /// Refuses to replace a different plan without `--force`. The path must have passed [`Self::check`].
    pub(crate) fn check_plan(&self, path: &Path, plan: &impl Save) -> Result<(), Error> {
        if self.force.is_given() || !is_occupied(path) {
            return Ok(());
        }
        let compare = || -> Result<bool, FileError> {
            let mut new = blake3::Hasher::new();
            plan.write_to(&mut new)?;
            let old = blake3::Hasher::new().update_reader(fs::File::open(path)?)?.finalize();
            Ok(old == new.finalize())
        };
        if compare().map_err(|error| about(path, error))? {
            return Ok(());
        }
        let cause = "holds a different plan, which keys and queries may depend on";
        Err(refuse(path, cause, "write to another folder, or add --force to replace it"))
    }

    /// Refuses a path that no file can be written to, or that the command uses for something else.
    fn check_place(&self, path: &Path) -> Result<(), Error> {
        let failed = |error: io::Error| refusal(format!("{}: {error}", path.display()), ELSEWHERE);
        let existing = match fs::metadata(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            other => Some(other.map_err(failed)?),
        };
        if existing.as_ref().is_some_and(Metadata::is_dir) || !ends_in_a_name(path) {
            return Err(refuse(path, "is a folder", "name a file"));
        }
        if existing.as_ref().is_some_and(|file| !file.is_file()) {
            return Err(refuse(path, "is not a regular file", ELSEWHERE));
        }
        let Some(target) = resolve(path) else {
            return Err(refuse(path, "is in a folder that does not exist", ELSEWHERE));
        };
        for other in &self.taken {
            if resolve(other).as_ref() == Some(&target) || are_hard_links(path, other) {
                let cause = format!("is named twice: it is also the command's {}", other.display());
                return Err(refuse(path, cause, ELSEWHERE));
            }
        }
        if existing.is_some_and(|file| file.permissions().readonly()) {
            return Err(refuse(path, "is read-only", ELSEWHERE_OR_DELETE));
        }
        // Only a trial accounts for every kind of permission, and for a read-only disk.
        if let Err(error) = tempfile::tempfile_in(target.parent().unwrap_or(&target)) {
            let cause = format!("is in a folder that cannot be written: {}", error.kind());
            return Err(refuse(path, cause, ELSEWHERE));
        }
        Ok(())
    }

    /// Applies the rule to a file that is not empty.
    fn check_replacement(&self, path: &Path, content: Content) -> Result<(), Error> {
        let header = match FileSummary::of_header(path) {
            Ok(header) => Some(header),
            Err(FileError::Foreign) => None,
            Err(error @ FileError::Io { .. }) => return Err(about(path, error)),
            Err(error) => {
                let cause = format!("may hold a secret key, so it is never replaced: {error}");
                return Err(refuse(path, cause, ELSEWHERE_OR_DELETE));
            }
        };
        if header
            .as_ref()
            .is_some_and(|header| header.is_secret && header.kind != Some(FileKind::Identity))
        {
            return Err(refuse(path, "holds a secret key, which is never replaced", ELSEWHERE));
        }
        let name = content.name();
        let kinship = content.compare(path, header.as_ref());
        let cause = match kinship.map_err(|error| about(path, error.into()))? {
            Kinship::OtherKind => {
                let cause = match header {
                    Some(header) => format!("holds {}, which", describe(path, &header)),
                    None => "holds another kind of file, which".into(),
                };
                let cause = format!("{cause} is never replaced by {name}");
                return Err(refuse(path, cause, ELSEWHERE_OR_DELETE));
            }
            _ if self.force.is_given() => return Ok(()),
            Kinship::Doubtful => "has the columns of the results, but may be your own table".into(),
            Kinship::SameKind if is_irreplaceable(content) => {
                format!("holds {name}, which is never replaced without --force")
            }
            Kinship::SameKind => return Ok(()),
        };
        Err(refuse(path, cause, "write to another file, or add --force to replace it"))
    }
}

/// Says whether a file of this kind needs `--force` to replace another. For plans, [`Outputs::check_plan`] decides.
fn is_irreplaceable(content: Content) -> bool {
    match content {
        Content::Query | Content::Reply | Content::Profile | Content::Results { .. } => false,
        Content::ClientPlan | Content::ServerPlan => false,
        Content::SecretKey | Content::EvaluationKey => true,
        Content::Identity | Content::Certificate | Content::Model => true,
    }
}

/// Says whether there is something at `path` to lose. An empty file, such as `mktemp` makes, holds nothing.
pub(crate) fn is_occupied(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|file| file.len() > 0)
}

fn refuse(path: &Path, cause: impl Display, remedy: &str) -> Error {
    refusal(format!("{} {cause}", path.display()), remedy)
}

/// Says whether a path can name a file, as `new/` and `new/.` cannot.
fn ends_in_a_name(path: &Path) -> bool {
    let bytes = path.as_os_str().as_encoded_bytes();
    path.file_name().is_some_and(|name| bytes.ends_with(name.as_encoded_bytes()))
}

/// Returns where a write to `path` would go, through every symbolic link, unless its folder is missing.
pub(crate) fn resolve(path: &Path) -> Option<PathBuf> {
    let path = commons::file::follow_links(path).ok()?;
    Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?))
}

#[cfg(unix)]
fn are_hard_links(first: &Path, second: &Path) -> bool {
    use std::os::unix::fs::MetadataExt;
    let inode = |path| fs::metadata(path).ok().map(|file| (file.dev(), file.ino()));
    inode(first).is_some() && inode(first) == inode(second)
}

/// Other systems have no stable way to tell. An output is a new file there too, so the other name keeps its bytes.
#[cfg(not(unix))]
fn are_hard_links(_: &Path, _: &Path) -> bool {
    false
}
