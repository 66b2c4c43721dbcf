//! Choosing between a plan on one scheme and one that is rewritten as a [query](crate::queries).
//!
//! The plain plan stands whenever it is on RLWE and shows the key's owner no more than its outputs. Otherwise the program is
//! also planned with its comparisons on planes, its statistics as totals, its rows in blocks and a tail on TFHE, and the cheaper
//! plan wins.

use super::candidate::Candidate;
use super::pipeline;
use super::privacy::Privacy;
use super::settings::{Packing, Settings};
use crate::checks::scale_flags;
use crate::graph::{Graph, Node, Op};
use crate::passes::{choices, optimise};
use crate::plan::Plan;
use crate::program::Program;
use crate::queries::blocks::{Streamable, Totals};
use crate::queries::comparisons;
use crate::queries::cut::{self, RealChoices};
use crate::queries::limbs::{self, Room};
use crate::queries::reading::{Ranks, Reading, inner_moment};
use crate::support;
use client::error::program::{Outcome, require};
use client::plan::answers::{Answer, Formula};
use client::plan::declaration::Form;
use client::plan::joint;
use client::plan::limits::MAX_ELEMENTS;
use client::plan::number::ElementType;
use client::prelude::{Operator, ProgramError, Scheme};

/// A plaintext modulus of up to so many bits leaves a level of BGV within one prime.
const ONE_PRIME_BITS: u32 = 30;
/// The rows of the first block that is tried. The ring then decides.
const FIRST_BLOCK_ROWS: usize = 1 << 13;

/// What the user has asked for.
pub(super) struct Request<'a> {
    pub settings: &'a Settings,
    pub privacy: Privacy,
}

/// Returns whether a graph has columns of a table, or a tensor that is too large to be planned whole.
fn must_stream(graph: &Graph) -> bool {
    graph.has_columns() || graph.nodes.iter().any(|node| node.len > MAX_ELEMENTS)
}

fn has_reals(graph: &Graph) -> bool {
    graph.nodes.iter().any(|node| node.encrypted && node.kind == ElementType::Real)
}

/// Returns whether some answer needs more than a value or a mean of reals, which CKKS has always computed whole.
fn has_statistics(program: &Program) -> Outcome<bool> {
    let is_new = |(_, view): &(&String, &crate::tensor::View)| {
        view.traced.statistic.as_ref().is_some_and(|statistic| {
            let sum = &statistic.views[statistic.views.len() - 1].traced;
            let is_of_reals = sum.operands.iter().all(|it| !matches!(it.traced.node.op, Op::Cast));
            statistic.formula != Formula::Mean || statistic.known_count.is_none() || !is_of_reals
        })
    };
    Ok(program.views()?.iter().any(is_new))
}

/// Returns whether a mean may be of no rows, which only its count can tell.
fn needs_counts(program: &Program) -> Outcome<bool> {
    let views = program.views()?;
    Ok(views.iter().flat_map(|(_, view)| &view.traced.statistic).any(|it| it.known_count.is_none()))
}

/// Returns the refusal of a program on a table in the user's terms. The operations that a mean is traced as are none of theirs.
fn in_terms_of_table(program: &Program, refusal: ProgramError) -> ProgramError {
    let is_of_moment = matches!(
        refusal,
        ProgramError::Conflict { .. }
            | ProgramError::NotOnRows { .. }
            | ProgramError::Unsupported { .. }
    );
    match is_of_moment.then(|| inner_moment(program)) {
        Some(Ok(Some(origin))) => {
            let reason = "it is part of a mean, a variance or a deviation that the program computes on, and only the \
                          key's owner can finish one. Make it an output and compute after decryption, or compute on the \
                          column first, as in the mean of `column * 2`, or on the sum and the count";
            ProgramError::NotOnRows { origin, reason }
        }
        _ => refusal,
    }
}

impl Request<'_> {
    fn form(&self) -> Form {
        if self.privacy.has_contributors { Form::Public } else { Form::Usual }
    }

    /// Returns the plan of a candidate, with what follows it.
    fn finish(&self, winner: Candidate, tail: Option<Plan>, answers: &[Answer]) -> Outcome<Plan> {
        let model = &self.settings.model;
        Plan::verified(
            winner
                .into_contents(model.lanes)?
                .followed_by(tail.map(|tail| tail.contents), answers)?,
            model,
        )
    }

    /// Returns the seconds of a run and of its traffic, by which plans of different kinds are compared.
    fn seconds(&self, plan: &Plan) -> f64 {
        plan.explain().time.as_secs_f64() + self.settings.link.all_seconds(plan.interface())
    }

    fn cheaper(&self, first: Outcome<Plan>, second: Outcome<Plan>) -> Outcome<Plan> {
        match (first, second) {
            (Ok(first), Ok(second)) if self.seconds(&second) < self.seconds(&first) => Ok(second),
            (Ok(plan), _) | (Err(_), Ok(plan)) => Ok(plan),
            // What only one scheme lacks is no longer the reason.
            (
                Err(ProgramError::Conflict { .. } | ProgramError::Unsupported { .. }),
                Err(second),
            ) if !matches!(
                second,
                ProgramError::TooLarge { .. } | ProgramError::Unsupported { .. }
            ) =>
            {
                Err(second)
            }
            (Err(first), Err(_)) => Err(first),
        }
    }

    /// Returns the cheapest plan that it finds for a program.
    pub(super) fn plan(&self, program: &Program) -> Outcome<Plan> {
        let plain = Reading::plain(program)?;
        if !plain.graph.has_columns() {
            return self.choose_route(program, plain);
        }
        self.choose_route(program, plain).map_err(|refusal| in_terms_of_table(program, refusal))
    }

    /// Returns the cheapest plan of a program, whose plain reading is given.
    fn choose_route(&self, program: &Program, mut plain: Reading) -> Outcome<Plan> {
        let Settings { policy, tolerance, .. } = self.settings;
        self.settings.check()?;
        scale_flags(&mut plain.graph, policy.error);
        let checks_ranges = plain
            .graph
            .nodes
            .iter()
            .any(|node| matches!(node.op, Op::Flag(_) | Op::Forest(_) | Op::Approximate(_)));
        let is_on_tfhe = self.settings.scheme == Some(Scheme::Tfhe);
        if checks_ranges || tolerance.is_some() || is_on_tfhe {
            require(
                !self.privacy.has_contributors && !plain.graph.has_columns(),
                "a table and contributors need BGV, BFV or CKKS, with no tolerance or checked ranges",
            )?;
            return self.whole(&plain);
        }
        if self.privacy.is_joint {
            return self.under_joint_key(program);
        }
        if must_stream(&plain.graph) || self.privacy.has_contributors || needs_counts(program)? {
            return self.as_query(program, RealChoices::Tail).or_else(|refusal| {
                let has_choices = cut::choices_of_real_totals(&plain.graph).contains(&true);
                let is_too_large = matches!(refusal, ProgramError::NotOnRows { .. })
                    && !plain.graph.has_columns()
                    && must_stream(&plain.graph)
                    && Streamable::of(&plain.graph).is_err();
                if is_too_large {
                    self.whole(&plain)
                } else if has_choices {
                    self.as_query(program, RealChoices::Polynomials)
                } else {
                    Err(refusal)
                }
            });
        }
        // Totals are exact and cheap, and tell the key's owner nothing new if the server has no secret.
        if has_statistics(program)?
            && !self.hides(Reading::of_totals(program, Ranks::Client)?.1)
            && let Ok(plan) = self.as_query(program, RealChoices::Polynomials)
        {
            let counts = plan.interface().answers.iter().flat_map(|answer| &answer.pieces);
            let has_rival =
                counts.into_iter().any(|piece| matches!(piece.formula, Formula::Ranked(..)));
            return if has_rival { self.cheaper(Ok(plan), self.whole(&plain)) } else { Ok(plan) };
        }

        let whole = self.whole(&plain);
        let could_switch =
            cut::choices_of_real_totals(&plain.graph).contains(&true) && !policy.is_discreet;
        let is_settled = match &whole {
            Ok(plan) => plan.interface().parameters.scheme() != Scheme::Tfhe && !could_switch,
            Err(refusal) => !lacks_precision(refusal) && !lacks_scheme(refusal) && !could_switch,
        };
        if is_settled {
            return whole;
        }
        let query = self.as_query(program, RealChoices::Tail);
        match self.cheaper(whole, query) {
            Err(refusal) if could_switch => {
                self.cheaper(Err(refusal), self.as_query(program, RealChoices::Polynomials))
            }
            found => found,
        }
    }

    /// Plans totals on BGV alone, since the holders of a joint key make no key but the one for products.
    fn under_joint_key(&self, program: &Program) -> Outcome<Plan> {
        let Settings { holders, scheme, rlwe, .. } = self.settings;
        require((2..=64).contains(holders), "a joint key has from 2 to 64 holders")?;
        let is_open = rlwe.is_none() && scheme.is_none_or(|scheme| scheme == Scheme::Bgv);
        require(is_open, "a joint key is on BGV, with parameters that the planner chooses")?;
        let settings = &Settings { scheme: Some(Scheme::Bgv), ..self.settings.clone() };
        let plan = Request { settings, ..*self }.as_query(program, RealChoices::Polynomials)?;
        joint::sizes(plan.interface())?;
        let replies = plan.interface().reply_budget().replies().unwrap_or(u64::MAX);
        require(
            replies >= self.privacy.replies.unwrap_or(1).max(1),
            format_args!(
                "a joint key could read only {replies} replies: ask for fewer totals or groups"
            ),
        )?;
        Ok(plan)
    }

    /// Returns whether the replies must hide something from the key's owner.
    fn hides(&self, has_secrets: bool) -> bool {
        self.privacy.has_contributors
            || self.settings.policy.is_discreet
            || has_secrets && !self.privacy.is_program_public
    }

    /// Plans a graph as it is, on one scheme.
    fn whole(&self, reading: &Reading) -> Outcome<Plan> {
        let winner = pipeline::search(self.settings, self.privacy, reading.graph.clone())?;
        self.finish(winner, None, &reading.answers)
    }

    fn as_query(&self, program: &Program, reals: RealChoices) -> Outcome<Plan> {
        let settings = self.settings;
        let error = settings.policy.error;
        let (mut reading, has_secrets) = Reading::of_totals(program, Ranks::Client)?;
        let hides = self.hides(has_secrets);
        if hides {
            (reading, _) = Reading::of_totals(program, Ranks::Server)?;
        }
        let privacy = Privacy { hides: Some(hides), ..self.privacy };
        reading.graph = optimise::run(&reading.graph)?;
        reading.check_roots()?;

        let fixed = settings.rlwe.as_ref().map(Scheme::of).or(settings.scheme);
        let mut exact = None;
        if fixed != Some(Scheme::Ckks) {
            // Limbs tell more than their sum does, so a plan that hides anything takes as few as it can.
            let rows = Streamable::of(&reading.graph).ok().map(|it| it.rows());
            let room = match rows.filter(|_| !hides) {
                Some(rows) => Room { bits: ONE_PRIME_BITS - 1, rows: Some(64.max(rows >> 12)) },
                None => Room { bits: 61, rows: None },
            };
            exact = limbs::run(&reading, error, room)?;
        }
        let mut reading = exact.map_or_else(|| limbs::scaled(&reading, error), Ok)?;
        let hides_constants = has_secrets && !self.privacy.is_program_public;
        let with_planes = comparisons::run(&reading.graph, hides_constants)?;
        let has_planes = with_planes.is_some();
        reading.graph = with_planes.unwrap_or(reading.graph);

        let needs_blocks = must_stream(&reading.graph);
        if needs_blocks {
            let on_rows = Streamable::of(&reading.graph)?;
            let is_lacking = |node: &Node| {
                node.kind != ElementType::Real && support::lacks(Scheme::Bgv, node, &settings.model)
            };
            if let Some(node) = on_rows.find_on_rows(is_lacking) {
                let reason = "it takes TFHE for each of them. Only a column as it was declared, give or \
                              take a constant, can be compared or looked up, and no integer may wrap. A constant \
                              between two encrypted sides needs `public_program`";
                return Err(ProgramError::NotOnRows { origin: node.origin.clone(), reason });
            }
        }
        let (mut head, tail) = match fixed {
            Some(_) => (reading, None),
            None => {
                let policy = privacy.estimated(settings.policy, &reading.graph);
                cut::run(&reading, (policy, &settings.model), reals, |tail| {
                    self.tail(privacy, tail)
                })?
            }
        };
        let only_switches = head.graph.nodes.iter().all(|node| {
            !node.encrypted
                || matches!(
                    node.op.operator(),
                    Operator::Input | Operator::Linear | Operator::Cast | Operator::Subtract
                )
        });
        let is_idle =
            tail.is_some() && only_switches && !has_planes && !self.privacy.has_contributors;
        require(!is_idle, "TFHE alone is cheaper")?;

        let scheme =
            fixed.unwrap_or(if has_reals(&head.graph) { Scheme::Ckks } else { Scheme::Bgv });
        support::check(scheme, &head.graph, &settings.model)?;
        let on_rows =
            Streamable::of(&head.graph).and_then(|_| Streamable::of(&choices::run(&head.graph)?));
        let settings = Settings { scheme: Some(scheme), fits_primes: true, ..settings.clone() };
        // The inputs of a few rows stay apart, so that each can be encrypted by itself.
        let is_worth_blocks = |on_rows: &Streamable| {
            let has_many_rows =
                has_planes || self.privacy.has_contributors || on_rows.rows() > FIRST_BLOCK_ROWS;
            has_many_rows && settings.packing != Some(Packing::WithinRow)
        };
        let winner = match on_rows {
            Ok(on_rows) if needs_blocks || is_worth_blocks(&on_rows) => {
                let exact = if hides { Totals::InShares } else { Totals::InSlots };
                let totals = if scheme == Scheme::Ckks { Totals::Summed } else { exact };
                self.in_blocks(&settings, privacy, &on_rows, totals)?
            }
            Err(refusal) if needs_blocks => return Err(refusal),
            Ok(_) | Err(_) => self.head(&settings, privacy, std::mem::take(&mut head.graph))?,
        };
        self.finish(winner, tail, &head.answers)
    }

    /// Plans the tail, and also returns its graph as it was planned.
    fn tail(&self, privacy: Privacy, graph: Graph) -> Outcome<(Plan, Graph)> {
        let settings = Settings { scheme: Some(Scheme::Tfhe), ..self.settings.clone() };
        let lanes = settings.model.lanes;
        let contents = pipeline::search(&settings, privacy, graph)?.into_contents(lanes)?;
        let plan = Plan::verified(contents.into_tail(lanes)?, &settings.model)?;
        let graph = plan.tensors().graph.clone();
        Ok((plan, graph))
    }

    /// Plans the part on RLWE, with its integers under one plaintext modulus or, if that is cheaper, under two.
    fn head(&self, settings: &Settings, privacy: Privacy, graph: Graph) -> Outcome<Candidate> {
        let graph = graph.with_inputs_in(&self.form());
        let one = pipeline::search(settings, privacy, graph.clone());
        let is_wide = |candidate: &Candidate| {
            let mut sets = candidate
                .interface
                .parameters
                .sets()
                .map(|set| set.settings().scheme.plaintext_modulus());
            sets.next().flatten().is_some_and(|modulus| modulus >> (ONE_PRIME_BITS + 1) > 0)
                && sets.next().is_none()
        };
        if settings.rlwe.is_some() || !one.as_ref().is_ok_and(is_wide) {
            return one;
        }
        let settings = Settings { modulus_bits: ONE_PRIME_BITS, ..settings.clone() };
        // A larger ring holds more rows for the same time.
        let for_each_row = |candidate: &Candidate| {
            let slots = candidate.interface.slot_layout;
            let rows =
                candidate.interface.table().map_or(slots.rows, |table| table.rows.min(slots.slots));
            candidate.cost / (rows as f64 / slots.rows as f64).max(1.0)
        };
        match (one, pipeline::search(&settings, privacy, graph)) {
            (Ok(one), Ok(two)) if for_each_row(&two) < for_each_row(&one) => Ok(two),
            (one, _) => one,
        }
    }

    /// Plans the part on RLWE in blocks that fill a ciphertext, which takes knowing its ring.
    fn in_blocks(
        &self,
        settings: &Settings,
        privacy: Privacy,
        on_rows: &Streamable,
        totals: Totals,
    ) -> Outcome<Candidate> {
        let settings = Settings { packing: Some(Packing::AcrossRows), ..settings.clone() };
        let most_rows = on_rows.rows().next_power_of_two();
        let plan =
            |rows: usize| self.head(&settings, privacy, on_rows.block(rows, &self.form(), totals)?);
        let rows = most_rows.min(FIRST_BLOCK_ROWS);
        let first = plan(rows)?;
        let slots = first.interface.slot_layout.slots.min(most_rows);
        if slots == rows { Ok(first) } else { plan(slots) }
    }
}

/// Returns whether a refusal is for the error that was asked for.
pub(super) fn lacks_precision(refusal: &ProgramError) -> bool {
    use client::prelude::CircuitError::Rlwe;
    use specification::prelude::RlweError::{Precision, RealOverflow};
    matches!(
        refusal,
        ProgramError::ErrorOutOfReach { .. }
            | ProgramError::PrecisionOutOfReach { .. }
            | ProgramError::Parameters(_)
    ) || matches!(refusal, ProgramError::At { cause, .. } if matches!(**cause, Rlwe(Precision { .. } | RealOverflow { .. })))
}

/// Returns whether a refusal is for what one scheme lacks, or for a size that only TFHE refuses.
fn lacks_scheme(refusal: &ProgramError) -> bool {
    matches!(
        refusal,
        ProgramError::Conflict { .. }
            | ProgramError::Unsupported { .. }
            | ProgramError::TooLarge { .. }
    )
}
