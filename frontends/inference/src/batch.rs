//! What passes between the client and the server of a compiled model.

use client::prelude::{EncryptedValues, ProgramError};
use commons::fingerprint::Fingerprint;
use runtime::prelude::{Executor, RunOptions};

/// One encrypted batch of rows, which is part of a query or of a reply.
///
/// A batch from [`Self::load_all`] records which query it belongs to and its position in that query. The reply to that
/// batch records the same. Equality compares only the rows and the ciphertexts.
#[derive(Clone, Debug)]
pub struct EncryptedRows {
    pub(crate) values: EncryptedValues,
    pub(crate) rows: usize,
    /// A batch has no place until its query has been saved.
    pub(crate) place: Option<Place>,
}

/// Where a batch belongs in a query or a reply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Place {
    /// The number of batches before this one.
    pub index: usize,
    pub is_last: bool,
    /// The format allows a file whose batches are only numbered.
    pub names: Option<Names>,
}

/// The random names that tie batches together. Zero stands for a name that is not known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Names {
    /// The query that the batch is part of, or that it answers.
    pub query: Fingerprint,
    /// The file that the batch was saved in. It tells two replies to one query apart.
    pub file: Fingerprint,
}

impl Place {
    /// Returns whether the batch is the only one of its file.
    pub(crate) fn is_whole(self) -> bool {
        self.index == 0 && self.is_last
    }

    /// Returns the place of the reply to a batch in this place, before that reply is saved.
    fn of_reply(self) -> Self {
        let query = self.names.unwrap_or_default().query;
        Self { names: Some(Names { query, file: Fingerprint::default() }), ..self }
    }
}

impl EncryptedRows {
    pub(crate) fn new(values: EncryptedValues, rows: usize) -> Self {
        Self { values, rows, place: None }
    }

    /// Returns the number of rows in the batch. Both the client and the server see this number.
    pub fn row_count(&self) -> usize {
        self.rows
    }

    /// Returns the random name that [`Self::save_all`] gave to this batch's query. A reply has the name of the query
    /// that it answers.
    pub fn query(&self) -> Option<Fingerprint> {
        let name = self.place?.names?.query;
        (name != Fingerprint::default()).then_some(name)
    }

    /// Computes the reply to this batch of a query. The reply is re-randomised, and has zeros in every slot but
    /// those of its rows.
    pub fn evaluate(&self, server: &Executor, options: RunOptions) -> Result<Self, ProgramError> {
        self.evaluate_with(options, |inputs, options| server.run_with(inputs, options))
    }

    /// Computes the reply as [`Self::evaluate`] does, but calls `run` to run the plan, for example on a `Worker`. `run`
    /// must pass on the options that it is given.
    pub fn evaluate_with<E>(
        &self,
        options: RunOptions,
        run: impl FnOnce(&EncryptedValues, RunOptions) -> Result<EncryptedValues, E>,
    ) -> Result<Self, E> {
        let values = run(&self.values, options.rows(self.rows))?;
        Ok(Self { values, rows: self.rows, place: self.place.map(Place::of_reply) })
    }
}

impl PartialEq for EncryptedRows {
    fn eq(&self, other: &Self) -> bool {
        self.rows == other.rows && self.values == other.values
    }
}
