//! Bearer tokens, and the quotas that go with them.

use super::error::ServeError;
use serde::Deserialize;
use std::collections::{BTreeMap, HashMap};
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

/// What one token may use, over all of a server's models and replicas.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Quota {
    /// The most rows that the server will ever answer for the token. A client that gets enough answers can reconstruct
    /// the model.
    pub rows: u64,
    /// The most evaluation keys that are stored at once.
    pub keys: u64,
}

impl Default for Quota {
    /// Returns a quota of 100,000 rows and 8 keys.
    fn default() -> Self {
        Self { rows: 100_000, keys: 8 }
    }
}

/// The holder of a token.
#[derive(Debug)]
pub(super) struct Holder {
    pub name: String,
    pub quota: Quota,
}

/// The tokens that a server accepts. Only their hashes are kept.
///
/// ```
/// use pozzolan_server::{Quota, Tokens};
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("tokens.toml");
///
/// let token = Tokens::add_to_file(&path, "clinic", Quota { rows: 5000, keys: 2 })?;
/// assert!(!std::fs::read_to_string(&path)?.contains(&token));
/// assert_eq!(Tokens::load(&path)?.names(), ["clinic"]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Tokens(HashMap<blake3::Hash, Arc<Holder>>);

/// A table of the TOML file, which is named for its token.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    blake3: String,
    rows: u64,
    keys: u64,
}

impl Tokens {
    /// Returns a set with no token, which lets nobody in.
    pub fn new() -> Self {
        Self::default()
    }

    /// Makes a token, adds its hash to the set, and returns the token. The token cannot be recovered later.
    ///
    /// # Errors
    ///
    /// Fails if the name is taken, or is not 1 to 64 of a-z, 0-9, `-` and `_`.
    pub fn add(&mut self, name: &str, quota: Quota) -> Result<String, ServeError> {
        if self.0.values().any(|holder| holder.name == name) {
            return Err(ServeError::TokenName {
                name: name.into(),
                reason: "another has that name",
            });
        }
        let mut secret = [0; 32];
        getrandom::fill(&mut secret).map_err(|error| ServeError::System(error.to_string()))?;
        let token = format!("pzl_{}", blake3::Hash::from_bytes(secret));
        self.insert(blake3::hash(token.as_bytes()), name, quota)?;
        Ok(token)
    }

    /// Makes a token as [`Self::add`] does, and appends its hash to a file of tokens, which is made if it is missing.
    pub fn add_to_file(
        path: impl AsRef<Path>,
        name: &str,
        quota: Quota,
    ) -> Result<String, ServeError> {
        let path = path.as_ref();
        check_name(name)?;
        let failed = |error| unusable(path, error);
        let mut file =
            File::options().read(true).append(true).create(true).open(path).map_err(failed)?;
        file.lock().map_err(failed)?;
        let text = io::read_to_string(&file).map_err(failed)?;
        let token = Self::parse(path, &text)?.add(name, quota)?;
        let hash = blake3::hash(token.as_bytes());
        // The integers of TOML are signed.
        let [rows, keys] = [quota.rows, quota.keys].map(|limit| limit.min(i64::MAX as u64));
        let gap = if text.is_empty() { "" } else { "\n" };
        let entry = format!("{gap}[{name}]\nblake3 = \"{hash}\"\nrows = {rows}\nkeys = {keys}\n");
        file.write_all(entry.as_bytes()).and_then(|()| file.sync_all()).map_err(failed)?;
        Ok(token)
    }

    /// Reads a file of tokens.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, ServeError> {
        let path = path.as_ref();
        Self::parse(path, &fs::read_to_string(path).map_err(|error| unusable(path, error))?)
    }

    /// Returns the tokens' names, in order.
    pub fn names(&self) -> Vec<&str> {
        let mut names = Vec::from_iter(self.0.values().map(|holder| holder.name.as_str()));
        names.sort_unstable();
        names
    }

    /// Returns the holder of a token. The search is by its hash, so its time tells nothing of any token.
    pub(super) fn holder(&self, token: &str) -> Option<Arc<Holder>> {
        self.0.get(&blake3::hash(token.as_bytes())).cloned()
    }

    fn parse(path: &Path, text: &str) -> Result<Self, ServeError> {
        // The parser's own message quotes the line, which may be a token that was pasted there.
        let entries: BTreeMap<String, Entry> = toml::from_str(text).map_err(|error| {
            let before = text.get(..error.span().map_or(0, |span| span.start)).unwrap_or(text);
            let line = before.matches('\n').count() + 1;
            unusable(path, format!("line {line}: each token is a TOML table of its own name, with `blake3`, `rows` and `keys`"))
        })?;
        let mut tokens = Self::new();
        for (name, Entry { blake3, rows, keys }) in entries {
            let hash = blake3::Hash::from_hex(blake3).map_err(|_| {
                unusable(path, format!("the `blake3` of {name:?} is not 64 hexadecimal digits"))
            })?;
            tokens.insert(hash, &name, Quota { rows, keys })?;
        }
        Ok(tokens)
    }

    fn insert(&mut self, hash: blake3::Hash, name: &str, quota: Quota) -> Result<(), ServeError> {
        check_name(name)?;
        match self.0.insert(hash, Arc::new(Holder { name: name.into(), quota })) {
            Some(_) => Err(ServeError::TokenName {
                name: name.into(),
                reason: "another has the same hash",
            }),
            None => Ok(()),
        }
    }
}

/// Refuses a name that could not name a folder of the store.
fn check_name(name: &str) -> Result<(), ServeError> {
    if commons::file::is_plain_name(name, 64) {
        return Ok(());
    }
    let reason = "a name has 1 to 64 of a-z, 0-9, '-' and '_'";
    Err(ServeError::TokenName { name: name.into(), reason })
}

fn unusable(path: &Path, reason: impl ToString) -> ServeError {
    ServeError::TokenFile { path: path.into(), reason: reason.to_string() }
}
