//! The part of a plan that goes to the key's owner. Its file holds the interface, and then the rounded costs.

use crate::plan::answers::Answer;
use crate::plan::codes::Source;
use crate::plan::declaration::InputEncoding;
use crate::plan::explanation::{CostSummary, Explanation};
use crate::plan::files::interface;
use crate::plan::flooding::UNPLANNED_SHARE;
use crate::plan::interface::{Interface, Port};
use crate::plan::number::ElementType;
use commons::file::{Decode, Encode, Fingerprints, Outcome, Reader, Writer};
use commons::interval::Interval;
use specification::prelude::Fingerprint;
use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

/// The part of a `Plan` that the key's owner needs, in order to make keys, encrypt and decrypt.
///
/// A client's plan has the parameters, the list of keys, and the names, shapes and ranges of the encrypted inputs and
/// outputs. It has none of the program's constants. The outputs' ranges depend on those constants, so they are rounded
/// out to powers of two.
#[derive(Clone)]
pub struct ClientPlan {
    #[doc(hidden)]
    pub interface: Arc<Interface>,
    #[doc(hidden)]
    pub cost: CostSummary,
}

impl ClientPlan {
    /// Returns the fingerprint of the plan that this is part of.
    pub fn fingerprint(&self) -> Fingerprint {
        self.interface.fingerprint
    }

    /// Explains the plan as `Plan::explain` does. To hide the program, the error is the one that was asked for, and the
    /// server's costs are rounded up.
    pub fn explain(&self) -> Explanation {
        let has_reals = self.interface.real_count() > 0
            || self.interface.answers.iter().any(|answer| answer.kind == ElementType::Real);
        let error = if has_reals { self.interface.policy.error } else { 0.0 };
        Explanation::new(&self.interface, self.cost, error)
    }

    /// Returns the name, the shape and the range of each encrypted input, and then of each output, as the user has them.
    /// An answer has all the range of its type.
    #[doc(hidden)]
    pub fn ports(&self) -> [Vec<(&str, &[usize], Interval)>; 2] {
        let answers = &self.interface.answers;
        let read = BTreeSet::from_iter(answers.iter().flat_map(Answer::outputs));
        let replies = self.interface.all_replies().map(describe);
        let answers = answers.iter().filter(|answer| !answer.is_check()).map(|answer| {
            let (least, most) = answer.kind.limits();
            let range = match answer.kind {
                ElementType::Real => Interval::Real(f64::MIN, f64::MAX),
                _ => Interval::Integer(least, most),
            };
            (&*answer.name, &*answer.shape, range)
        });
        let mut named = BTreeSet::new();
        let inputs = self.interface.inputs.iter().map(describe);
        [
            inputs.filter(|&(name, ..)| named.insert(name)).collect(),
            replies.filter(|(name, ..)| !read.contains(name)).chain(answers).collect(),
        ]
    }

    /// Returns the most that `ProgramClientKey::decrypt` adds to the error that was asked for, which is 0 unless the
    /// plan has no room for a flood.
    #[doc(hidden)]
    pub fn unplanned_error(&self) -> f64 {
        let policy = self.interface.policy;
        if policy.flooding.is_none() { UNPLANNED_SHARE * policy.error } else { 0.0 }
    }

    /// Returns whether the outputs are masked (`Planner::discreet`).
    #[doc(hidden)]
    pub fn is_discreet(&self) -> bool {
        self.interface.policy.is_discreet
    }
}

/// Returns the name, the shape and the range of a port, or of the source that it is made from.
fn describe(port: &Port) -> (&str, &[usize], Interval) {
    match &port.declared.encoding {
        InputEncoding::Plain => (&port.declared.name, &port.declared.shape, port.range()),
        InputEncoding::Planes(planes) => (&planes.source, &planes.shape, planes.digits[0].range),
        InputEncoding::Code(code) => {
            let Source { name, shape, ranges, .. } = &*code.source;
            (name, shape, Interval::of_all(ranges.iter().copied()))
        }
    }
}

impl From<&Self> for ClientPlan {
    fn from(plan: &Self) -> Self {
        plan.clone()
    }
}

impl From<&ClientPlan> for Fingerprint {
    fn from(plan: &ClientPlan) -> Self {
        plan.fingerprint()
    }
}

impl fmt::Debug for ClientPlan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ClientPlan")
            .field("fingerprint", &self.fingerprint())
            .finish_non_exhaustive()
    }
}

commons::serde_as_file!([] ClientPlan);

crate::stored! {
    [] ClientPlan: ClientPlan, |plan| Fingerprints { parameters: plan.fingerprint(), key: Fingerprint::default() };
}

impl Encode for ClientPlan {
    fn encode(&self, output: &mut Writer) -> Outcome {
        interface::write(&self.interface, output)?;
        output.items(&self.cost.0)
    }
}

impl Decode for ClientPlan {
    fn decode(input: &mut Reader) -> Outcome<Self> {
        let interface = interface::read(input)?.into();
        let cost = CostSummary(input.array()?);
        Reader::require(cost.rounded() == cost, "its costs are not rounded")?;
        Ok(Self { interface, cost })
    }
}
