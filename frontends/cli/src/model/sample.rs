//! Gives a compiler what the tables say of a model's inputs: a sample, ranges or a grid, and names.

use super::kinds;
use super::outliers::Fence;
use super::rows::{Data, Rows, brief};
use super::scaler::{Misplaced, Observed};
use super::settings::Settings;
use crate::error::{Error, refusal};
use crate::report::Progress;
use pozzolan::prelude::{InputScale, Model, ModelCompiler};
use std::iter::zip;
use std::ops::RangeInclusive;
use std::path::Path;
use tables::{Role, Wanted};

/// The tables that tell of a model's inputs.
#[derive(Clone, Copy)]
pub(super) struct Sources<'a> {
    pub settings: &'a Settings,
    pub model: &'a Model,
    /// The columns that `--keep` names, which a sample may have too.
    pub kept: &'a [String],
    /// The table that gets results, if the command has one.
    pub data: Option<Data<'a>>,
}

/// A compiler that has its sample and its ranges.
pub(super) struct Calibrated {
    pub compiler: ModelCompiler,
    /// The names of the inputs: the model's, or else the first that a table has.
    pub names: Vec<String>,
}

/// The two rows of a table of ranges, or of a grid.
struct Ranges {
    table: Rows,
    ranges: Vec<RangeInclusive<f64>>,
}

impl<'a> Sources<'a> {
    /// Returns the table that gets results, if it is also the sample.
    pub(super) fn own_sample(self) -> Option<Data<'a>> {
        self.data
            .filter(|data| self.settings.calibrate.as_ref().is_none_or(|path| path == data.path))
    }

    fn open_sample(self) -> Result<Option<Rows>, Error> {
        let Self { settings, model, kept, .. } = self;
        if let Some(data) = self.own_sample() {
            return Rows::open(data, model.inputs(), model.input_names()).map(Some);
        }
        let role = if self.data.is_some() { Role::Sample } else { Role::LoneSample };
        let inputs = &kinds::of_rows(model.inputs());
        let wanted = Wanted::rows(model.input_len(), model.input_names(), &settings.table);
        settings
            .calibrate
            .as_ref()
            .map(|path| Rows::new(path, Wanted { role, inputs, kept, ..wanted }))
            .transpose()
    }

    /// Returns the names of the inputs, as far as the model or the sample's header has them.
    pub(super) fn names(self) -> Result<Vec<String>, Error> {
        match self.model.input_names() {
            [] => Ok(self.open_sample()?.map_or_else(Vec::new, |table| table.names().into())),
            names => Ok(names.into()),
        }
    }

    /// Reads the tables. The rows outside a `fence` are left out of the sample.
    pub(super) fn calibrate(self, fence: Option<Fence>) -> Result<Calibrated, Error> {
        let Self { settings, model, .. } = self;
        let mut compiler = settings.choices().compiler(model);
        if self.own_sample().is_some() && fence.is_none() {
            compiler = compiler.own_table();
        }
        let mut names = model.input_names().to_vec();
        let sample = self.open_sample()?;
        if let Some(table) = sample.as_ref().filter(|_| names.is_empty()) {
            names = table.names().into();
        }
        let path = if model.needs_ranges() { &settings.ranges } else { &settings.grid };
        let ranges = path.as_ref().map(|path| self.read_ranges(path, &names)).transpose()?;
        let bounds = ranges.as_ref().map_or(&[][..], |ranges| &ranges.ranges);

        if let Some(table) = sample {
            let is_inside = |row: &[f64]| {
                let is_in_range =
                    zip(bounds, row).zip(model.inputs()).all(|((range, value), input)| {
                        kinds::is_text(input) || value.is_nan() || range.contains(value)
                    });
                is_in_range && fence.is_none_or(|fence| fence.admits(row))
            };
            self.read_sample(table, &mut compiler, is_inside)?;
        } else if settings.choices().needs_sample() && model.needs_ranges() {
            return Err(refusal("there is no sample to trust", "give one with --calibrate"));
        } else if let Some(Ranges { table, ranges }) = &ranges {
            // A range is in the wrong place only if none of it is near its input's values.
            let nearest = zip(ranges, model.input_scales())
                .map(|(range, scale)| scale.offset.clamp(*range.start(), *range.end()));
            let mut observed = Observed::new(model.input_scales());
            observed.add(&Vec::from_iter(nearest));
            self.check_order(table, &observed)?;
        }
        if let Some(Ranges { table, ranges }) = &ranges {
            compiler = match model.needs_ranges() {
                true => compiler.ranges(ranges),
                false => compiler.grid(&integer_ranges(table, ranges)?),
            };
            if names.is_empty() {
                names = table.names().into();
            }
        }
        Ok(Calibrated { compiler: compiler.input_names(&names), names })
    }

    /// Adds a table to a compiler's sample. If bad rows are passed over, so are those that fail `is_inside`.
    fn read_sample(
        self,
        mut table: Rows,
        compiler: &mut ModelCompiler,
        is_inside: impl Fn(&[f64]) -> bool,
    ) -> Result<(), Error> {
        let model = self.model;
        let mut observed = Observed::new(model.input_scales());
        let _progress = Progress::new("calibrating", None);
        let mut added = 0;
        while table.advance(model.usual_rows())? {
            observed.add(&table.values);
            if table.keeps_going() {
                let rows = table.values.chunks(model.input_len()).filter(|row| is_inside(row));
                added +=
                    self.calibrate_on_good_rows(compiler, &Vec::from_iter(rows.flatten().copied()));
            } else {
                compiler.calibrate(&table.values).map_err(|error| table.blame(error))?;
                added += table.len();
            }
        }
        if added == 0 && model.needs_ranges() && self.settings.ranges.is_none() {
            let cause = format!("every row of {} was refused", table.path.display());
            return Err(refusal(cause, "leave out --keep-going to see why"));
        }
        self.check_order(&table, &observed)
    }

    /// Adds those of some rows that the compiler accepts and the model has a result for, by halving the others.
    /// Returns how many it added.
    fn calibrate_on_good_rows(self, compiler: &mut ModelCompiler, rows: &[f64]) -> usize {
        let width = self.model.input_len();
        let count = rows.len() / width;
        let is_added =
            count > 0 && self.model.predict(rows).is_ok() && compiler.calibrate(rows).is_ok();
        if is_added || count <= 1 {
            return if is_added { count } else { 0 };
        }
        let (first, second) = rows.split_at(count / 2 * width);
        self.calibrate_on_good_rows(compiler, first) + self.calibrate_on_good_rows(compiler, second)
    }

    fn read_ranges(self, path: &Path, names: &[String]) -> Result<Ranges, Error> {
        let Self { settings, model, kept, .. } = self;
        let width = model.input_len();
        let inputs = &kinds::of_ranges(model.inputs());
        let open = |options| {
            Rows::new(
                path,
                Wanted { role: Role::Ranges, inputs, kept, ..Wanted::rows(width, names, options) },
            )
        };
        // It need not have the columns that the other tables leave out.
        let mut whole = settings.table.clone();
        whole.ignore.clear();
        let mut table = match open(&whole) {
            Err(_) if !settings.table.ignore.is_empty() => open(&settings.table)?,
            other => other?,
        };
        table.advance(3)?;
        let refuse = |cause: &str| {
            let cause = format!("{} is not a table of ranges: {cause}", path.display());
            refusal(
                cause,
                "give a row with the least value of each input, and then one with the greatest",
            )
        };
        if table.len() != 2 {
            return Err(refuse("it must have two rows of numbers"));
        }
        let (least, greatest) = table.values.split_at(width);
        let ranges = Vec::from_iter(zip(least, greatest).map(|(&min, &max)| min..=max));
        if let Some(input) = ranges.iter().position(RangeInclusive::is_empty) {
            return Err(refuse(&format!(
                "{} has the greater value first",
                table.column_name(input)
            )));
        }
        Ok(Ranges { table, ranges })
    }

    /// Refuses columns that were taken in order, if the model's scaler shows that order to be wrong.
    fn check_order(self, table: &Rows, observed: &Observed) -> Result<(), Error> {
        if self.settings.trust_order || table.is_by_name() {
            return Ok(());
        }
        let Some(Misplaced { input, value }) = observed.misplaced() else {
            return Ok(());
        };
        let InputScale { offset, spread, .. } = self.model.input_scales()[input];
        let decimals = (2.0 - spread.log10().floor()).clamp(0.0, 20.0) as usize;
        let cause = format!(
            "{}: the columns cannot be in the order that the model was trained on. Its scaler puts \
             input {} at {offset:.decimals$} with a spread of {spread:.decimals$}, but it gets \
             {}, with values such as {value}, and the columns would fit other inputs",
            table.path.display(),
            input + 1,
            table.column_name(input),
        );
        let remedy = "put the columns in the model's order, and leave out any that is no input; if \
                      they are right as they are, add --trust-order";
        Err(refusal(cause, remedy))
    }
}

/// Returns a grid's ranges, whose ends must be integers that a table holds exactly.
fn integer_ranges(
    table: &Rows,
    ranges: &[RangeInclusive<f64>],
) -> Result<Vec<RangeInclusive<i64>>, Error> {
    let end = |value: f64, row: usize, input: usize| {
        if value.fract() == 0.0 && value.abs() < 2f64.powi(53) {
            return Ok(value as i64);
        }
        let cause = format!(
            "{}: {} cannot be an end of a grid",
            table.place(table.numbers[row], input),
            brief(value)
        );
        Err(refusal(cause, "give integers of under 16 digits, or leave --grid out"))
    };
    let integers = |(input, range): (usize, &RangeInclusive<f64>)| {
        Ok(end(*range.start(), 0, input)?..=end(*range.end(), 1, input)?)
    };
    ranges.iter().enumerate().map(integers).collect()
}
