//! The count of the rows that a token has had answered, as a decimal number in the file `rows`.

use super::AccountFolder;
use crate::protocol::Allowance;
use crate::protocol::problem::{Problem, ProblemKind};
use crate::serve::failure::{Outcome, internal};
use std::fs::File;
use std::io::{self, Seek, Write};

impl AccountFolder {
    pub(in crate::serve) fn rows(&self) -> Outcome<Allowance> {
        match &self.holder {
            Some(holder) => {
                Ok(Allowance { used: self.open_count()?.1, limit: Some(holder.quota.rows) })
            }
            None => Ok(Allowance { used: 0, limit: None }),
        }
    }

    /// Refuses so many more rows, if the quota lacks them.
    pub(in crate::serve) fn check_rows(&self, rows: u64) -> Outcome {
        require_rows(self.rows()?, rows)
    }

    /// Counts so many more rows, unless the quota lacks them. No reply may leave before this.
    pub(in crate::serve) fn charge_rows(&self, rows: u64) -> Outcome {
        let Some(holder) = &self.holder else { return Ok(()) };
        let (mut file, used) = self.open_count()?;
        require_rows(Allowance { used, limit: Some(holder.quota.rows) }, rows)?;
        // One write of a fixed length replaces the number, so a killed process leaves the old one or the new.
        file.rewind()?;
        Ok(file.write_all(format!("{:020}\n", used + rows).as_bytes())?)
    }

    /// Returns the file, locked, and its number.
    fn open_count(&self) -> Outcome<(File, u64)> {
        let file = self.lock("rows")?;
        let used = match io::read_to_string(&file)?.trim() {
            "" => Ok(0),
            number => number.parse(),
        };
        let damaged =
            |_| internal(format!("the count of rows in {} is damaged", self.path.display()));
        Ok((file, used.map_err(damaged)?))
    }
}

fn require_rows(allowance: Allowance, rows: u64) -> Outcome {
    match allowance.left() {
        Some(left) if left < rows => Err(Problem::new(
            ProblemKind::RowQuota,
            format!("the query counts as {rows} rows, and your token has {left} left"),
            "ask the server's operator for a larger quota",
        )),
        _ => Ok(()),
    }
}
