//! What the client and the server each hold of a compiled model.

use crate::batch::EncryptedRows;
use crate::cells::{ModelInput, UNBOUNDED};
use crate::contract::Contract;
use crate::error::{ModelError, Outcome, require};
use crate::terms::{Encoding, LOGITS, Reply, Terms};
use crate::value::row_count;
use client::prelude::{ClientPlan, ProgramClientKey, ProgramError};
use commons::file::Stored;
use commons::interval::Interval;
use compiler::prelude::Plan;
use std::fmt;
use std::iter::zip;
use std::ops::RangeInclusive;
use std::sync::Arc;

/// The plan with which a client encrypts queries to a model and decrypts the replies.
///
/// This plan holds the model's tail, which is its last steps, and none of its weights.
/// [`ModelCompiler`](crate::prelude::ModelCompiler) has an example.
#[derive(Clone)]
pub struct ModelClientPlan {
    pub(crate) plan: ClientPlan,
    pub(crate) terms: Arc<Terms>,
    inputs: Arc<[ModelInput]>,
    rows: usize,
}

/// The plan with which a server evaluates a model on encrypted rows.
///
/// This plan holds the model's weights, so send clients only [`Self::client`].
/// [`ModelCompiler`](crate::prelude::ModelCompiler) has an example.
#[derive(Clone, Debug)]
pub struct ModelServerPlan {
    pub(crate) plan: Plan,
    pub(crate) client: ModelClientPlan,
}

impl ModelClientPlan {
    /// Joins a plan and its terms, or refuses a plan that was made for other terms.
    pub(crate) fn new(plan: ClientPlan, terms: Arc<Terms>) -> Outcome<Self> {
        let name = terms.input_name();
        let [inputs, outputs] = plan.ports();
        let rows = inputs[0].1.first().copied().unwrap_or(0);
        let shape = [rows, terms.order.len()];
        let has_inputs =
            inputs.iter().all(|&(own, own_shape, _)| (own, own_shape) == (&name, &shape));
        let flags = plan.interface.outputs.iter().filter(|port| port.is_flag()).count();
        let may_have_flags = matches!(terms.contract, Contract::Checked | Contract::Measured(_));
        let has_outputs = outputs.len() == 1 + flags && (may_have_flags || flags == 0);
        let range = match outputs[..] {
            [(LOGITS, shape, range), ..]
                if has_inputs && has_outputs && shape == [rows, terms.tail.width()] =>
            {
                Some(range)
            }
            _ => None,
        };
        let fits = match (range, &terms.encoding) {
            (Some(Interval::Integer(..)), Encoding::Keys(..)) => true,
            (Some(Interval::Real(..)), Encoding::Cells | Encoding::Parts(_)) => {
                matches!(inputs[..], [(.., Interval::Real(-1.0, 1.0))])
                    && plan.is_discreet()
                    && plan.explain().error_bound <= terms.logit_error()
            }
            _ => false,
        };
        require(fits, "its plan is not that of its model")?;
        let inputs = terms.columns.iter().map(|column| column.input).collect();
        Ok(Self { plan, terms, inputs, rows })
    }

    /// Returns the plan to generate a [`ProgramClientKey`] for.
    pub fn plan(&self) -> &ClientPlan {
        &self.plan
    }

    /// Returns the most rows in a batch.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// Returns the name of each input. The list is empty if the compiler was given no names.
    pub fn input_names(&self) -> &[String] {
        &self.terms.names
    }

    /// Returns the values that each input accepts.
    pub fn inputs(&self) -> &[ModelInput] {
        &self.inputs
    }

    /// Returns a sentence or two for each step of the model, on what that step reveals to the client.
    pub fn disclosures(&self) -> Vec<String> {
        self.terms.disclosures()
    }

    /// Returns the range that each input must lie in. An input of trees or of categories needs no range, so its range
    /// may be infinite.
    pub fn ranges(&self) -> Vec<RangeInclusive<f64>> {
        self.terms.ranges.iter().map(|range| range.reals()).map(|(min, max)| min..=max).collect()
    }

    /// Returns the name of each element of the model's outputs, in order.
    pub fn columns(&self) -> &[String] {
        &self.terms.tail.columns
    }

    /// Returns the most that a real output is off by, once it is rounded to [`Self::decimals`].
    pub fn error(&self) -> f64 {
        self.terms.error
    }

    /// Returns how many decimal places of a real output are meaningful, given the error. A result of -2 means that
    /// outputs are rounded to hundreds.
    pub fn decimals(&self) -> i32 {
        self.terms.decimals()
    }

    /// Returns how the plan's error is guaranteed.
    pub fn contract(&self) -> Contract {
        self.terms.contract
    }

    /// Returns whether the ranges inside the model were taken from a sample, as they are under every
    /// [contract](Self::contract) except the proved one.
    pub fn is_statistical(&self) -> bool {
        self.contract() != Contract::Proved
    }

    /// Returns whether a reply has [only labels](crate::prelude::ModelCompiler::label_only).
    pub fn is_label_only(&self) -> bool {
        self.terms.reply == Reply::Label
    }

    /// Returns whether the model consists of decision trees. Trees compare their inputs exactly, and need no inner
    /// ranges.
    pub fn has_trees(&self) -> bool {
        matches!(self.terms.encoding, Encoding::Keys(..))
    }

    /// Returns the names of the ONNX operators that the client applies after decryption.
    pub fn tail(&self) -> Vec<&str> {
        self.terms.tail.operators()
    }

    /// Checks rows without encrypting them. The error names the first value that is outside its range, or that its
    /// [input](Self::inputs) does not accept.
    pub fn check(&self, rows: &[f64]) -> Result<(), ModelError> {
        let Terms { ranges, columns, encoding, .. } = &*self.terms;
        row_count(rows, ranges.len())?;
        for (row, cells) in rows.chunks(ranges.len()).enumerate() {
            for (input, (&cell, column)) in zip(cells, columns).enumerate() {
                let value = column.read(cell);
                let range =
                    if encoding.is_bounded(input, value) { ranges[input] } else { UNBOUNDED };
                column.check(value, [row, input], range)?;
            }
        }
        Ok(())
    }

    /// Returns an error if the key was made for another plan.
    pub fn check_key(&self, key: &ProgramClientKey) -> Result<(), ModelError> {
        let expected = self.plan.fingerprint();
        let found = key.fingerprints().parameters;
        if expected != found {
            return Err(ModelError::Program(ProgramError::PlanMismatch { expected, found }));
        }
        Ok(())
    }

    pub(crate) fn check_count(&self, rows: usize) -> Outcome {
        require(
            rows <= self.rows,
            format_args!(
                "a batch has {rows} rows, and the plan takes {}: split it, or compile for more rows",
                self.rows
            ),
        )
    }

    /// Encrypts up to [`Self::rows`] rows as one batch of a query. `rows` holds the values of each row in turn.
    pub fn encrypt(
        &self,
        key: &ProgramClientKey,
        rows: &[f64],
    ) -> Result<EncryptedRows, ModelError> {
        let count = rows.len() / self.inputs.len();
        self.check_key(key)?;
        self.check(rows)?;
        self.check_count(count)?;
        let values = self.terms.encode(rows, self.rows);
        Ok(EncryptedRows::new(
            key.encrypt_rows(&values, count).map_err(ModelError::Program)?,
            count,
        ))
    }
}

impl ModelServerPlan {
    pub(crate) fn new(plan: Plan, terms: Arc<Terms>) -> Outcome<Self> {
        Ok(Self { client: ModelClientPlan::new((&plan).into(), terms)?, plan })
    }

    /// Returns the plan to make an [`Executor`](runtime::prelude::Executor) for.
    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    /// Returns the plan that goes to the client.
    pub fn client(&self) -> &ModelClientPlan {
        &self.client
    }
}

impl fmt::Debug for ModelClientPlan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ModelClientPlan")
            .field("plan", &self.plan)
            .field("columns", &self.columns())
            .finish_non_exhaustive()
    }
}
