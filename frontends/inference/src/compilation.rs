//! From a model and a sample to the plans of the two parties.

use crate::alternatives::alternatives;
use crate::body::{Body, Layers};
use crate::calibration::{Calibration, Margin};
use crate::cells::UNBOUNDED;
use crate::choice::{Choice, Request};
use crate::contract::{CheaperPlan, Contract};
use crate::error::{ModelError, Outcome, require};
use crate::model::Model;
use crate::parties::ModelServerPlan;
use crate::planning::{BatchRows, Planning, refusal};
use crate::terms::{Encoding, Reply, Terms};
use crate::tree_plans::{self, Job, TreePlanning};
use crate::trees::Ensemble;
use crate::widening::{doubled, widest};
use commons::interval::Interval;
use compiler::prelude::Planner;
use std::fmt;
use std::iter::zip;
use std::ops::RangeInclusive;
use std::time::Duration;

/// Compiles a [`Model`] into a plan for the server, which has the weights, and a plan for the client, which has the
/// rows.
///
/// The compiler must know the range of each input. Give it a calibration sample with [`Self::calibrate`], or the ranges
/// themselves with [`Self::ranges`]. A model of decision trees needs neither. Every other setting is optional.
///
/// ```
/// use pozzolan::prelude::*;
/// # std::env::set_current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../.."))?;
///
/// let table = std::fs::read_to_string("examples/data/breast_cancer.csv")?;
/// let cells = table.lines().skip(1).flat_map(|line| line.split(',').take(30));
/// let sample: Vec<f64> = cells.map(str::parse).collect::<Result<_, _>>()?;
/// let row = &sample[..30];
///
/// let model = Model::load("examples/data/breast_cancer_logistic.onnx")?;
/// let mut compiler = ModelCompiler::new(&model).error(0.01).rows(1);
/// compiler.calibrate(&sample)?;
/// let server_plan = compiler.compile()?;
///
/// // The client has its own plan and the key.
/// let client_plan = server_plan.client();
/// let key = ProgramClientKey::generate(client_plan.plan())?;
/// let query = client_plan.encrypt(&key, row)?;
///
/// // The server has the weights, and no secret.
/// let server = Device::Cpu.executor(server_plan.plan(), &key.evaluation_key()?)?;
/// let reply = query.evaluate(&server, RunOptions::new())?;
///
/// // The label is the one that the model gives in the clear.
/// let clear = model.finish(&model.logits(&Tensor::new(&[1, 30], row))?.to_vec()?)?;
/// assert_eq!(client_plan.decrypt(&key, &reply)?[0][0], clear[0][0]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct ModelCompiler {
    model: Model,
    error: f64,
    rows: Option<usize>,
    table_rows: Option<usize>,
    grid: Option<Vec<RangeInclusive<i64>>>,
    names: Vec<String>,
    ranges: Option<Vec<Interval>>,
    planner: Planner,
    calibration: Calibration,
    request: Request,
    margin: Margin,
    reply: Reply,
}

impl ModelCompiler {
    /// Returns a compiler that chooses the [`Contract`], with an error of 1e-4.
    ///
    /// The contract is [proved](Contract::Proved) by default. With a sample, it becomes [checked](Contract::Checked) if
    /// a proof is out of reach, or needs bootstraps that a check would mostly save. This compiler refuses a plan whose
    /// bootstraps take over an hour. [`Self::proved`] and [`Self::trusting`] have no such limit.
    pub fn new(model: &Model) -> Self {
        Self {
            model: model.clone(),
            error: 1e-4,
            rows: None,
            table_rows: None,
            grid: None,
            names: Vec::new(),
            ranges: None,
            planner: Planner::default(),
            calibration: Calibration::default(),
            request: Request::Cheapest,
            margin: Margin::Widest,
            reply: Reply::Logits,
        }
    }

    /// Returns a compiler for the [checked](Contract::Checked) contract, however slow its plan is. The command's option
    /// is `--trust-calibration`, and Python's is `trust_calibration`.
    ///
    /// The ranges of the values inside the model are taken from the sample, with a margin. Decryption refuses a row
    /// that leaves those ranges.
    #[doc(alias = "trust_calibration")]
    pub fn trusting(model: &Model) -> Self {
        Self { request: Request::Checked, ..Self::new(model) }
    }

    /// Returns a compiler for the [proved](Contract::Proved) contract, however slow its plan is. No row within the
    /// inputs' ranges is ever refused.
    pub fn proved(model: &Model) -> Self {
        Self { request: Request::Proved, ..Self::new(model) }
    }

    /// Returns a compiler for the [measured](Contract::Measured) contract, which deep models need.
    ///
    /// The plan checks the ranges inside the model, and uses the cheapest polynomials that stay within the error on the
    /// sample. **The error of a row unlike the sample has no bound.**
    pub fn measured(model: &Model) -> Self {
        Self { request: Request::Measured, ..Self::new(model) }
    }

    /// Sets the most that any real output may be off by, once it is rounded to the plan's
    /// [decimals](crate::prelude::ModelClientPlan::decimals).
    #[must_use]
    pub fn error(self, error: f64) -> Self {
        Self { error, ..self }
    }

    /// Sets the number of rows in a batch. A batch usually takes the same time whether it is full or not.
    ///
    /// The default is the number of rows in the sample, or more if they cost no more, up to [`Model::usual_rows`].
    #[must_use]
    pub fn rows(self, rows: usize) -> Self {
        Self { rows: Some(rows), ..self }
    }

    /// Sets the number of rows in the whole table that will be queried. The compiler then chooses the size of batch
    /// that is cheapest for that table, unless [`Self::rows`] has fixed the size.
    #[must_use]
    pub fn table_rows(self, rows: usize) -> Self {
        Self { table_rows: Some(rows), ..self }
    }

    /// Declares that each input of a model of trees is an integer in the given range, or is missing. Any other value is
    /// then refused.
    ///
    /// The server does less work, and a query has fewer bytes. The ranges are public. The range of a text input is
    /// ignored.
    #[must_use]
    pub fn grid(self, ranges: &[RangeInclusive<i64>]) -> Self {
        Self { grid: Some(ranges.into()), ..self }
    }

    /// Sets a name for each input. The client's plan includes the names.
    #[must_use]
    pub fn input_names(self, names: &[impl AsRef<str>]) -> Self {
        Self { names: names.iter().map(|name| name.as_ref().into()).collect(), ..self }
    }

    /// Sets a range for each input, in place of the sample's.
    #[must_use]
    pub fn ranges(self, ranges: &[RangeInclusive<f64>]) -> Self {
        let ranges = ranges.iter().map(|range| Interval::Real(*range.start(), *range.end()));
        Self { ranges: Some(ranges.collect()), ..self }
    }

    /// Keeps each input's range within a few times the sample's. By default, a linear model's ranges are made up to
    /// 1,024 times as wide, so that fewer unusual rows are refused.
    #[must_use]
    pub fn narrow(self) -> Self {
        Self { margin: Margin::Narrow, ..self }
    }

    /// Declares that the sample has every row that will be queried, and that nobody else will see the plan. Call this
    /// before [`Self::calibrate`].
    ///
    /// Each input's range is then exactly the sample's, which gives the cheapest plan. Every row of the sample passes
    /// the range check. **The plan reveals the sample's least and greatest values.**
    #[must_use]
    pub fn own_table(self) -> Self {
        Self { margin: Margin::None, ..self }
    }

    /// Makes the server pick the label under encryption, so that a reply reveals no score.
    ///
    /// The [error](Self::error) then applies to the scores of the classes. A label is never wrong, but a row may be
    /// [undecided](crate::prelude::Predictions::undecided) if its best score leads by less than three times the error.
    #[must_use]
    pub fn label_only(self) -> Self {
        Self { reply: Reply::Label, ..self }
    }

    /// Uses the settings of a [`Planner`], except for its error, which [`Self::error`] sets.
    ///
    /// [`Planner::public_program`], [`Planner::replies`] and [`Planner::memory`] are what the command calls
    /// `--public-model`, `--replies` and `--memory`.
    #[must_use]
    pub fn planner(self, planner: Planner) -> Self {
        Self { planner, ..self }
    }

    /// Adds rows to the calibration sample, from which the ranges are taken. `rows` holds the values of each row in
    /// turn.
    ///
    /// If the model may need ranges for its inner values, the compiler keeps a copy of the rows. It keeps up to some
    /// millions of numbers, or all of them after [`Self::own_table`].
    pub fn calibrate(&mut self, rows: &[f64]) -> Result<(), ModelError> {
        // Rows that are refused must leave no trace.
        let mut calibration = self.calibration.clone();
        calibration.observe_inputs(&self.model, rows)?;
        let needs_rows = |layers: &Layers| match self.request {
            Request::Cheapest => layers.is_nonlinear(),
            Request::Proved => false,
            Request::Checked | Request::Measured => layers.is_nonlinear() || layers.has_products(),
        };
        if self.model.layers().is_some_and(needs_rows) {
            calibration.keep(rows, self.model.input_len(), self.margin);
        }
        self.model.tune(rows)?;
        self.calibration = calibration;
        Ok(())
    }

    /// Compiles the model, and returns the server's plan. [`ModelServerPlan::client`] gives the client's plan.
    pub fn compile(&self) -> Result<ModelServerPlan, ModelError> {
        if let Body::Trees(trees) = &self.model.imported.body {
            return self.compile_trees(trees);
        }
        require(self.rows != Some(0), "a batch cannot be empty")?;
        require(self.grid.is_none(), "a grid is for trees: give this model ranges")?;
        let terms = self.terms(0)?;
        let narrow = self.choice(&terms).plan(self.request)?;
        let attempt = |doublings| {
            let terms = self.terms(doublings)?;
            let rows = BatchRows::Exactly(narrow.client().rows());
            let planning = self.choice(&terms).planning;
            Ok((planning.plan(rows, &terms.wanted_logit_errors(planning.layers()))?, terms))
        };
        let may_widen = self.margin == Margin::Widest
            && self.ranges.is_none()
            && !narrow.client().is_statistical();
        match may_widen.then(|| widest(narrow.plan(), attempt)).flatten() {
            Some((plan, terms)) => ModelServerPlan::new(plan, terms.into()),
            None => Ok(narrow),
        }
    }

    /// Estimates a few cheaper ways to compile a network: with the measured contract, or with a larger error. No plan
    /// is made.
    ///
    /// Once `time_limit` has passed, the search settles for the first way that it finds, and extrapolates its cost from
    /// one measurement.
    pub fn alternatives(&self, time_limit: Duration) -> Vec<CheaperPlan> {
        match self.model.layers().map(|_| self.terms(0)) {
            Some(Ok(terms)) => alternatives(self.choice(&terms), self.request, time_limit),
            _ => Vec::new(),
        }
    }

    fn choice<'a>(&'a self, terms: &'a Terms) -> Choice<'a> {
        let usual_rows = self.model.usual_rows();
        let rows = match (self.rows, self.table_rows, self.calibration.rows) {
            (Some(rows), ..) => BatchRows::Exactly(rows),
            (None, Some(rows), _) => BatchRows::Exactly(rows.min(usual_rows)),
            (None, None, 0) => BatchRows::AtLeast(usual_rows),
            (None, None, rows) => BatchRows::AtLeast(rows.min(usual_rows)),
        };
        let planning =
            Planning { model: &self.model, terms, planner: &self.planner, checks: None, bias: &[] };
        Choice { planning, rows, calibration: &self.calibration, margin: self.margin }
    }

    fn compile_trees(&self, trees: &Ensemble) -> Outcome<ModelServerPlan> {
        require(
            self.reply == Reply::Logits,
            "the sums of trees cannot be compared under encryption: compile them with their logits",
        )?;
        let sample_rows = Some(self.calibration.rows).filter(|&rows| rows > 0);
        let job = match self.rows {
            Some(rows) => Job::Batch(rows),
            None => self.table_rows.or(sample_rows).map_or(Job::Unknown, Job::Table),
        };
        let grid = self.grid.as_deref();
        let (forest, terms) =
            tree_plans::terms(&self.model, trees, grid, self.names(), self.error)?;
        let planning =
            TreePlanning { planner: &self.planner, forest, terms: &terms, label: &trees.label };
        let plan = planning
            .cheapest(job, self.model.usual_rows())
            .map_err(|cause| refusal(self.error, cause))?;
        ModelServerPlan::new(plan, terms.into())
    }

    /// Checks the settings, and returns what both parties will know of the model, with its ranges doubled so many times.
    fn terms(&self, doublings: u32) -> Outcome<Terms> {
        let Self { model, calibration, .. } = self;
        require(
            calibration.rows > 0 || self.ranges.is_some(),
            "the compiler needs a sample or the inputs' ranges: call `calibrate` or `ranges`",
        )?;
        let needs_sample = matches!(self.request, Request::Checked | Request::Measured);
        require(calibration.rows > 0 || !needs_sample, "there is no sample to trust")?;
        let ranges =
            self.ranges.clone().unwrap_or_else(|| calibration.input_ranges(model, self.margin));
        let count = ranges.len();
        let width = model.input_len();
        require(count == width, format_args!("there are {count} ranges for {width} inputs"))?;
        // `Interval::clamped` would put the ends of a faulty range in order, and `Terms::check` must see it.
        let encoding = model.parts().map_or(Encoding::Cells, |parts| Encoding::Parts(parts.into()));
        let within_type = |(input, range): (usize, Interval)| {
            if !encoding.needs_range(input) {
                return UNBOUNDED;
            }
            let (least, most) = model.imported.elements[input].range().into_inner();
            let (min, max) = doubled(range, doublings).reals();
            Interval::Real(min.clamp(least, most), max.clamp(least, most))
        };
        let terms = Terms {
            tail: match self.reply {
                Reply::Logits => model.imported.tail.clone(),
                Reply::Label => model.imported.tail.decision()?.tail.into(),
            },
            ranges: ranges.into_iter().enumerate().map(within_type).collect(),
            names: self.names(),
            order: model.order(),
            error: self.error,
            contract: Contract::Proved,
            reply: self.reply,
            columns: model.imported.columns.clone(),
            steps: model.imported.steps.clone(),
            encoding,
        };
        terms.check()?;
        if needs_sample {
            for (index, (range, &sample)) in zip(&terms.ranges, &calibration.inputs).enumerate() {
                let reason = format_args!("the sample leaves the range of input {}", index + 1);
                require(sample.is_none_or(|sample| range.contains(sample)), reason)?;
            }
        }
        Ok(terms)
    }

    /// Returns the names that were given for the inputs, or else the model's own if each input is a tensor.
    fn names(&self) -> Vec<String> {
        let has_own = self.names.is_empty() && self.model.imported.has_named_inputs;
        if has_own { self.model.input_names().into() } else { self.names.clone() }
    }
}

impl fmt::Debug for ModelCompiler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ModelCompiler").field("model", &self.model).finish_non_exhaustive()
    }
}
