//! Running one party's part of a placed program, over its links.

mod player;
#[cfg(test)]
mod tests;

use crate::link::{LinkError, Links, Meeting};
use backend_default::{RlweBackend, TfheBackend};
use client::prelude::{CircuitError, ProgramError, ProgramEvaluationKey, Values};
use commons::file::{Load, Loader, Save};
use compiler::prelude::{PartyPlan, Plan};
use player::{Player, Post};
use runtime::prelude::Executor;

/// One party of a placed program, which has met its peers and has its keys.
///
/// The key's owner makes a new secret key for each `Party`, which never leaves it and is wiped on drop.
pub struct Party {
    player: Player,
    links: Links,
}

/// Why a [`Party`] stopped.
#[derive(Clone, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says what its fields are")]
pub enum PartyError {
    /// A party was given another's plan.
    #[error("this party is {name:?}, and its plan is that of {expected:?}")]
    #[non_exhaustive]
    NotOwnPlan { name: String, expected: String },
    /// A meeting lacks a party that the plan sends to or receives from.
    #[error("the plan needs a link to {0:?}, and the meeting has none")]
    MissingPeer(String),
    /// A link failed, or a peer stopped.
    #[error(transparent)]
    Link(#[from] LinkError),
    /// The plan refused an input or a message, or an operation failed.
    #[error(transparent)]
    Program(#[from] ProgramError),
}

commons::debug_as_message!(PartyError);

impl From<CircuitError> for PartyError {
    fn from(error: CircuitError) -> Self {
        Self::Program(error.into())
    }
}

struct Courier<'a>(&'a mut Links);

impl Post for Courier<'_> {
    type Error = PartyError;

    fn send(&mut self, to: &str, message: &impl Save) -> Result<(), PartyError> {
        Ok(self.0.send(to, message)?)
    }

    fn receive<T: Load>(
        &mut self,
        from: &str,
        bytes: u64,
        loader: &Loader,
    ) -> Result<T, PartyError> {
        Ok(self.0.receive_with(from, bytes, loader)?)
    }
}

/// Tells the peers that a party gives up. A program's error may show a private value or a line of code, so they
/// are not told that.
fn give_up(links: &mut Links, error: &PartyError) {
    match error {
        PartyError::Link(error) => links.abort(error),
        _ => links.abort("its part failed"),
    }
}

impl Party {
    /// Opens the meeting, and then sends or receives the keys. All the parties must have plans from the same
    /// compilation. A party that evaluates prepares its key for the backend of `engine`.
    pub fn new<E: TfheBackend + RlweBackend>(
        engine: E,
        plan: &PartyPlan,
        meeting: Meeting,
    ) -> Result<Self, PartyError> {
        let mut engine = Some(engine);
        Self::join(plan, meeting, &mut |plan, key| {
            Executor::new(engine.take().expect("a plan receives one key"), plan, key)
        })
    }

    fn join(
        plan: &PartyPlan,
        meeting: Meeting,
        prepare: &mut dyn FnMut(&Plan, &ProgramEvaluationKey) -> Result<Executor, ProgramError>,
    ) -> Result<Self, PartyError> {
        if meeting.name() != plan.name() {
            let [name, expected] = [meeting.name(), plan.name()].map(str::to_owned);
            return Err(PartyError::NotOwnPlan { name, expected });
        }
        if let Some(peer) = plan.peers().into_iter().find(|peer| !meeting.peers().contains(peer)) {
            return Err(PartyError::MissingPeer(peer.into()));
        }
        let mut links = meeting.open(plan.fingerprint())?;
        let player = Player::new(plan, &mut Courier(&mut links), prepare);
        Ok(Self { player: player.inspect_err(|error| give_up(&mut links, error))?, links })
    }

    /// Plays this party's part in one run, and returns the outputs that this party learns.
    ///
    /// `inputs` holds the party's own inputs, and other names in it are ignored. A real output is flooded, as by
    /// [`ProgramClientKey::decrypt`](client::prelude::ProgramClientKey::decrypt).
    ///
    /// # Errors
    ///
    /// An input that is missing or is not as declared is refused before anything is sent, and the call may be
    /// made again. Any other error closes the links.
    pub fn run(&mut self, inputs: &Values) -> Result<Values, PartyError> {
        let inputs = self.player.own_inputs(inputs)?;
        let outputs = self.player.run(&mut Courier(&mut self.links), inputs);
        outputs.inspect_err(|error| give_up(&mut self.links, error))
    }

    /// Returns this party's links, which count the bytes that they carry.
    pub fn links(&self) -> &Links {
        &self.links
    }
}

impl std::fmt::Debug for Party {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Party").field("links", &self.links).finish_non_exhaustive()
    }
}
