//! Planning a program for several parties.

use crate::parties::explanation::{PlacedExplanation, Transfer};
use crate::parties::party_plan::PartyPlan;
use crate::parties::placement::Placement;
use crate::parties::{assign, split};
use crate::program::Program;
use crate::search::Planner;
use client::prelude::ProgramError;

/// A [`PartyPlan`] for each party of a program. Together these plans hold all the program's constants, so give each
/// party only its own plan.
#[derive(Clone, Debug)]
pub struct PlacedPlan {
    parties: Vec<PartyPlan>,
    transfers: Vec<Transfer>,
}

impl PlacedPlan {
    /// Returns each party's plan, in the alphabetical order of their names.
    pub fn parties(&self) -> &[PartyPlan] {
        &self.parties
    }

    /// Returns the plan of one party.
    pub fn party(&self, name: &str) -> Result<&PartyPlan, ProgramError> {
        self.parties.iter().find(|party| party.name() == name).ok_or_else(|| {
            let known = Vec::from_iter(self.parties.iter().map(PartyPlan::name));
            ProgramError::Invalid(format!("there is no party {name:?}: the parties are {known:?}"))
        })
    }

    /// Returns what the program promises, and all that the parties send one another.
    pub fn explain(&self) -> PlacedExplanation {
        PlacedExplanation { transfers: self.transfers.clone(), ..self.parties[0].explain() }
    }
}

impl Planner {
    /// Makes a plan for each party. No key is made.
    ///
    /// The outputs are [masked](Self::discreet), and flooded with noise. Flooding takes about 28 bits of a real's
    /// precision, so a program on reals must be shallow, and may need a larger [error](Self::error).
    ///
    /// # Errors
    ///
    /// Fails with a [`PlacementError`](client::prelude::PlacementError) if something is not placed or would reach the
    /// wrong party. Also fails where [`Self::plan`] does.
    pub fn place(
        &self,
        program: &Program,
        placement: &Placement,
    ) -> Result<PlacedPlan, ProgramError> {
        let assigned = assign::run(&self.rewrite(program)?, placement)?;
        let whole = self.plan_placed(assigned.graph.clone())?;
        let (parties, transfers) = split::run(self, &whole, &assigned)?;
        Ok(PlacedPlan { parties, transfers })
    }
}
