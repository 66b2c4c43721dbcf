//! What a user chooses for a model's plan, and how that becomes a compiler, a plan, or a refusal with its remedies.

use super::contract;
use crate::error::{Error, refusal};
use pozzolan::prelude::*;

/// The default error of the scores that a label is picked by. A comparison takes a level for each halving of it.
const LABEL_ERROR: f64 = 0.05;

/// The options of a model's plan that name no file.
#[derive(clap::Args, Clone, Copy, Default)]
#[command(about = None, long_about = None)]
pub struct Choices {
    /// The number of rows in a batch [default: as many as the table has, or more if they cost no more; at most 4096]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=1 << 24))]
    pub rows: Option<u32>,
    /// The most that any output may be off by, or with --label-only any score [default: 1e-4, or 0.05 with --label-only]
    #[arg(long, value_name = "E", value_parser = parse_error_bound)]
    pub error: Option<f64>,
    /// Have the server pick the label, so that the client sees no score; a row with a near tie gets no label
    #[arg(long)]
    pub label_only: bool,
    /// Use the proved contract, however slow: prove the model's inner ranges and the error, so that no row fails a
    /// range check
    #[arg(long, conflicts_with_all = ["trust_calibration", "measured"])]
    pub proved: bool,
    /// Use the checked contract: take the model's inner ranges from the sample, check them under encryption, and prove
    /// the error
    #[arg(long)]
    pub trust_calibration: bool,
    /// Use the measured contract, which deep models need: as --trust-calibration, but measure the error on the sample
    /// in place of proving it
    #[arg(long)]
    pub measured: bool,
    /// Declare that the client may know the model's weights, so that the server adds no noise to hide them
    #[arg(long)]
    pub public_model: bool,
    /// Require a proof that one key can safely decrypt this many full batches [default: 1024, or an estimate where no
    /// proof is possible]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..=1 << 30))]
    pub replies: Option<u64>,
    /// Whether the compiler is given a grid, which changes the remedies.
    #[arg(skip)]
    pub has_grid: bool,
}

fn parse_error_bound(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|error| (1e-15..=1e15).contains(error))
        .ok_or("it must be a number from 1e-15 to 1e15")
}

impl Choices {
    /// Returns whether the contract that was asked for takes its ranges from a sample.
    pub(super) fn needs_sample(&self) -> bool {
        self.trust_calibration || self.measured
    }

    /// Returns a planner with the settings for privacy.
    pub(super) fn planner(&self) -> Planner {
        let mut planner = Planner::new();
        if let Some(replies) = self.replies {
            planner = planner.replies(replies);
        }
        if self.public_model { planner.public_program() } else { planner }
    }

    /// Returns a compiler that has these choices, and as yet no sample and no ranges.
    pub fn compiler(&self, model: &Model) -> ModelCompiler {
        let new = match model.needs_ranges() {
            true if self.measured => ModelCompiler::measured,
            true if self.trust_calibration => ModelCompiler::trusting,
            true if self.proved => ModelCompiler::proved,
            _ => ModelCompiler::new,
        };
        let compiler = new(model).planner(self.planner());
        match self.label_only {
            true => compiler.label_only().error(self.error.unwrap_or(LABEL_ERROR)),
            false => self.error.into_iter().fold(compiler, ModelCompiler::error),
        }
    }

    /// Returns what would make a model's plan cheaper, or bring one within reach.
    pub(super) fn remedies(&self, model: &Model) -> &'static str {
        match model.needs_ranges() {
            true if self.measured => "allow a larger --error, or give fewer --rows",
            true => {
                "allow a larger --error, give narrower --ranges, or use --measured with a sample"
            }
            false if self.has_grid => {
                "train fewer or shallower trees, give a narrower --grid, or allow a larger --error"
            }
            false => {
                "train fewer or shallower trees, give a --grid if the inputs are integers, or allow a larger --error"
            }
        }
    }

    /// Returns a compiler with the batches that suit a table of so many `rows`, unless the user has chosen their size.
    pub(super) fn batched(&self, compiler: ModelCompiler, rows: Option<usize>) -> ModelCompiler {
        match (self.rows, rows) {
            (Some(chosen), _) => compiler.rows(chosen as usize),
            (None, Some(rows)) => compiler.table_rows(rows),
            (None, None) => compiler,
        }
    }

    /// Returns the refusal of a model that a compiler has no plan for, with the remedies and what they would cost.
    pub(super) fn refuse(
        &self,
        model: &Model,
        compiler: &ModelCompiler,
        error: &ModelError,
    ) -> Error {
        let remedies = self.remedies(model);
        let choices = || contract::alternatives(compiler, None);
        let remedy = match error {
            ModelError::NoPlan { .. } if self.replies.is_some() => {
                "allow a larger --error, or leave --replies out".into()
            }
            ModelError::Program(ProgramError::OutOfMemory { .. }) => {
                "compile it on a machine with more memory".into()
            }
            ModelError::NoPlan { .. } if self.measured && model.needs_ranges() => {
                format!("allow a larger --error{}", choices())
            }
            ModelError::NoPlan { .. } => format!("{remedies}{}", choices()),
            ModelError::Unaffordable { .. } => {
                format!(
                    "{remedies}; --proved or --trust-calibration goes on at any cost{}",
                    choices()
                )
            }
            _ if self.measured => "check --rows, the sample and the ranges".into(),
            _ if model.needs_ranges() => "check --rows and the ranges".into(),
            _ if self.has_grid => "check --rows and the grid".into(),
            _ => String::from("check --rows, or train fewer or shallower trees"),
        };
        refusal(error, &remedy)
    }

    /// Returns the plan for a server with so many bytes of memory, from a compiler that has its sample.
    pub fn plan_for_server(
        &self,
        model: &Model,
        compiler: &mut ModelCompiler,
        memory: Option<u64>,
    ) -> Result<ModelServerPlan, Error> {
        let planner = memory.into_iter().fold(self.planner(), Planner::memory);
        *compiler = self.batched(compiler.clone().planner(planner), None);
        let plan = compiler.compile().map_err(|error| self.refuse(model, compiler, &error))?;
        if let Some(budget) = memory {
            let needed = Runtime::least_memory(plan.plan())?;
            if needed > budget {
                let cause = RuntimeError::Budget { memory: "memory", needed, budget };
                let remedy =
                    format!("allow that much, give fewer --rows, {}", self.remedies(model));
                return Err(refusal(cause, &remedy));
            }
        }
        Ok(plan)
    }
}
