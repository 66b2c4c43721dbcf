//! `pozzolan token`, which makes a bearer token for a client of `serve`.

use crate::error::Error;
use server::{Quota, Tokens};
use std::io::Write;
use std::path::PathBuf;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// The client's name: up to 64 of a-z, 0-9, '-' and '_'
    name: String,
    /// The file of tokens that `serve` reads, which is made if it is missing; only the token's hash is stored
    #[arg(long, value_name = "FILE")]
    tokens: PathBuf,
    /// The client's quota: the most rows that the server will ever answer for this token
    #[arg(long, value_name = "N", default_value_t = Quota::default().rows)]
    rows: u64,
    /// The most evaluation keys that the client may store
    #[arg(long, value_name = "N", default_value_t = Quota::default().keys)]
    keys: u64,
}

pub(crate) fn run(Options { name, tokens, rows, keys }: &Options) -> Result<(), Error> {
    let token = Tokens::add_to_file(tokens, name, Quota { rows: *rows, keys: *keys })?;
    writeln!(std::io::stdout(), "{token}")?;
    eprintln!(
        "Give this token to {name}, whose quota is {rows} rows and {keys} keys. It cannot be shown again. A server that is \
         running reads {} again on SIGHUP.",
        tokens.display()
    );
    Ok(())
}
