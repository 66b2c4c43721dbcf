//! What the user asks of the floods, and the order in which the planner tries to keep that.

use crate::graph::{Graph, Op};
use crate::passes::polynomials::has_provable_noise;
use crate::search::candidate::Candidate;
use crate::search::settings::Settings;
use client::error::program::{Outcome, require};
use client::plan::flooding::{DEFAULT_REPLIES, Flooding, MOST_REPLIES, MOST_STATISTICAL_BITS};
use client::plan::interface::OutputPolicy;
use client::prelude::{ProgramError, Scheme};

/// What the user has asked of the floods.
#[derive(Clone, Copy, Default)]
pub(super) struct Privacy {
    pub is_program_public: bool,
    /// A budget that must be proved. Without one, a budget that cannot be proved is estimated.
    pub replies: Option<u64>,
    pub statistical_bits: u32,
    /// Whether others than the key's owner encrypt inputs, which the replies must then hide.
    pub has_contributors: bool,
    /// Whether several holders share the key.
    pub is_joint: bool,
    /// Whether the replies hide anything, if that has been decided from the whole program.
    pub hides: Option<bool>,
}

impl Privacy {
    fn proved(self, graph: &Graph) -> Flooding {
        Flooding {
            hides_program: self.hides.unwrap_or(!self.is_program_public && has_constants(graph)),
            replies: self.replies.unwrap_or(DEFAULT_REPLIES),
            is_proved: true,
            statistical_bits: self.statistical_bits,
            halvings: 0,
        }
    }

    /// Returns a policy with the floods of an estimated budget.
    pub(super) fn estimated(self, policy: OutputPolicy, graph: &Graph) -> OutputPolicy {
        OutputPolicy {
            flooding: Some(Flooding { is_proved: false, ..self.proved(graph) }),
            ..policy
        }
    }

    /// Plans a graph on one scheme through `search`: with a proved budget if it can, and otherwise with an estimated one.
    pub(super) fn search(
        self,
        settings: &Settings,
        scheme: Scheme,
        graph: &Graph,
        search: impl Fn(&Settings) -> Outcome<Candidate>,
    ) -> Outcome<Candidate> {
        if settings.policy.is_placed {
            return search(settings);
        }
        let Self { replies, statistical_bits, .. } = self;
        require(
            replies.is_none_or(|replies| replies <= MOST_REPLIES)
                && statistical_bits <= MOST_STATISTICAL_BITS,
            format_args!(
                "a budget has at most {MOST_REPLIES} replies and {MOST_STATISTICAL_BITS} statistical bits"
            ),
        )?;
        let proved = self.proved(graph);
        let with = |flooding| {
            let policy = OutputPolicy { flooding: Some(flooding), ..settings.policy };
            search(&Settings { policy, ..settings.clone() })
        };
        if scheme != Scheme::Ckks || proved.replies == 0 && !proved.hides_program {
            return with(Flooding { replies: 0, is_proved: false, statistical_bits: 0, ..proved });
        }
        let has_bootstraps =
            settings.rlwe.as_ref().is_some_and(|set| set.settings().bootstrapping.is_some());
        let can_prove =
            !has_bootstraps && settings.tolerance.is_none() && has_provable_noise(graph);
        if replies.is_some_and(|replies| replies > 0) || statistical_bits > 0 {
            require(
                can_prove,
                "no budget can be proved for a program with a ReLU, a maximum, a comparison of reals \
                 or a bootstrap: leave `replies` and `statistical_bits` out to get an estimated one",
            )?;
            return with(proved);
        }
        match can_prove.then(|| with(proved)) {
            // Less precision would not make the program any smaller.
            Some(
                found @ (Ok(_)
                | Err(ProgramError::OutOfMemory { .. } | ProgramError::TooLarge { .. })),
            ) => found,
            Some(Err(_)) | None => with(Flooding { is_proved: false, ..proved }),
        }
    }
}

/// Returns whether a graph has anything to hide but the order of its operations, which is public.
fn has_constants(graph: &Graph) -> bool {
    graph.nodes.iter().any(|node| {
        !node.encrypted
            || matches!(node.op, Op::Linear(_) | Op::Lookup(_) | Op::Forest(_) | Op::Function(_))
    })
}
