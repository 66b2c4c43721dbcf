//! What `run` settles before it makes a key: the plan, the rows that the plan accepts, and that the job fits.

use super::outliers::{Fence, Outliers};
use super::roster::{Draft, Roster};
use super::rows::{Data, Rows};
use super::sample::{Calibrated, Sources};
use super::{advice, contract, explain, settings};
use crate::error::Error;
use crate::memory::{Room, Shortage};
use pozzolan::need;
use pozzolan::prelude::{Device, ModelServerPlan};
use std::time::Instant;

/// A table that is ready to be run.
pub(super) struct Job {
    pub plan: ModelServerPlan,
    /// How many of the table's rows the plan accepts.
    pub rows: usize,
    pub roster: Option<Roster>,
}

impl Job {
    /// Plans for a table, checks each of its rows, and enters them in the `draft` if there is one. A job with no
    /// device is simulated, and its plan need not fit the memory.
    pub(super) fn plan(
        sources: Sources,
        data: Data,
        draft: Option<Draft>,
        device: Option<Device>,
    ) -> Result<Self, Error> {
        let Sources { settings, model, .. } = sources;
        let Calibrated { compiler, names } = sources.calibrate(None)?;
        let open = || Rows::open(data, model.inputs(), &names);
        let rows = open()?.read_through()?;
        match &names[..] {
            [] => eprintln!("inputs: the table's columns, in its order"),
            names => eprintln!("inputs, in the model's order: {}", explain::listed(names)),
        }
        let start = Instant::now();
        let compiler = settings.choices().batched(compiler, Some(rows));
        let mut plan = settings::plan(&compiler);
        let planning = start.elapsed();

        let fits = |plan: &ModelServerPlan| {
            device.is_none_or(|device| shortage(&Room::measure(), plan, rows, device).is_none())
        };
        let has_own_ranges =
            model.needs_ranges() && sources.own_sample().is_some() && settings.ranges.is_none();
        if has_own_ranges && !plan.as_ref().is_ok_and(fits) {
            let outliers = Outliers::survey(open()?, model.inputs())?;
            let attempt = |fence: Fence| {
                let compiler = sources.calibrate(Some(fence)).ok()?.compiler;
                settings::plan(&settings.choices().batched(compiler, Some(rows))).ok().filter(fits)
            };
            if data.keeping.keep_going {
                plan = outliers.widest(attempt).map_or(plan, Ok);
            } else if let Some(wildest) = outliers.wildest {
                eprintln!(
                    "note: {wildest}; correct it, or add --keep-going to leave such a row's results empty"
                );
            }
        }
        let plan = plan.map_err(|error| settings.choices().refuse(model, &compiler, &error))?;

        let mut table = Rows::for_plan(data, plan.client())?;
        table.roster = draft;
        let rows = table.read_through()?;
        table.report_notes();
        contract::warn_if_large(
            &compiler,
            plan.client(),
            &need::for_table(&plan, rows),
            settings.choices().remedies(model),
            planning,
        );
        let room = Room::measure();
        if let Some(device) = device
            && let Some(shortage) = shortage(&room, &plan, rows, device)
        {
            return Err(
                shortage.refuse(|| advice::for_run(&room, device, plan, compiler, planning))
            );
        }
        Ok(Self { plan, rows, roster: table.roster.map(Draft::into_roster).transpose()? })
    }
}

fn shortage(room: &Room, plan: &ModelServerPlan, rows: usize, device: Device) -> Option<Shortage> {
    room.shortage("the run", need::run(&need::for_table(plan, rows), device))
}
