//! `pozzolan inspect`.

use super::*;
use std::io::Write;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Any plan, key or encrypted file
    file: PathBuf,
}

pub(crate) fn run(Options { file }: &Options) -> Result<(), Error> {
    let summary = FileSummary::of(file).map_err(|error| about(file, error))?;
    let mut lines = vec![
        ("holds", summary.contents),
        (
            "secret",
            if summary.is_secret { "yes: never share it" } else { "no key to decrypt with" }.into(),
        ),
        ("format version", summary.version.to_string()),
        ("size", format!("{} bytes, whose checksums hold", summary.bytes)),
    ];
    lines.extend(summary.parameters.map(|it| ("plan or parameters", it.to_string())));
    lines.extend(summary.key.map(|it| ("key", it.to_string())));
    let add = |(batches, rows), batch: Result<EncryptedRows, _>| {
        batch.map(|batch| (batches + 1, rows + batch.row_count()))
    };
    match EncryptedRows::load_all(file).try_fold((0, 0), add) {
        Ok((batches, rows)) => {
            lines.push(("rows", format!("{rows}, in {}", count(batches, BATCHES))))
        }
        Err(FileError::Kind { .. } | FileError::Secret { .. }) => {}
        Err(error) => return Err(about(file, error)),
    }
    let mut out = std::io::stdout();
    Ok(lines.iter().try_for_each(|(name, value)| writeln!(out, "{name:<21}{value}"))?)
}
