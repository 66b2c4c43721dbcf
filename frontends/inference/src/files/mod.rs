//! The payloads of a compiled model's plans and batches, as `docs/files.md` specifies them.

pub(crate) mod packed;
pub(crate) mod queries;
pub(crate) mod rows;
pub(crate) mod sequence;

use crate::parties::{ModelClientPlan, ModelServerPlan};
use crate::terms::Terms;
use client::prelude::ClientPlan;
use commons::file::{
    Decode, Encode, FileError, Fingerprints, Kind, Outcome, Reader, Stored, WordType, Writer,
};
use compiler::prelude::Plan;

commons::serde_as_file!([] ModelClientPlan, [] ModelServerPlan);

impl Stored for ModelClientPlan {
    const KIND: Kind = Kind::ModelClientPlan;
    const WORD: WordType = WordType::U64;

    fn fingerprints(&self) -> Fingerprints {
        self.plan.fingerprints()
    }
}

impl Encode for ModelClientPlan {
    fn encode(&self, output: &mut Writer) -> Outcome {
        self.plan.encode(output)?;
        self.terms.write(output)
    }
}

impl Decode for ModelClientPlan {
    fn decode(input: &mut Reader) -> Outcome<Self> {
        let plan = ClientPlan::decode(input)?;
        Self::new(plan, Terms::read(input)?.into()).map_err(FileError::invalid)
    }
}

impl Stored for ModelServerPlan {
    const KIND: Kind = Kind::ModelServerPlan;
    const WORD: WordType = WordType::U64;

    fn version(&self) -> u32 {
        self.plan.version()
    }

    fn fingerprints(&self) -> Fingerprints {
        self.plan.fingerprints()
    }
}

impl Encode for ModelServerPlan {
    fn encode(&self, output: &mut Writer) -> Outcome {
        self.plan.encode(output)?;
        self.client.terms.write(output)
    }
}

impl Decode for ModelServerPlan {
    fn decode(input: &mut Reader) -> Outcome<Self> {
        let plan = Plan::decode(input)?;
        Self::new(plan, Terms::read(input)?.into()).map_err(FileError::invalid)
    }
}
