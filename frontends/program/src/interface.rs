//! What the key's owner knows of a plan: its parameters and keys, and how its inputs and outputs are packed.

use crate::graph::{Form, Input};
use crate::vectors::Geometry;
use crate::*;
use commons::rlwe::Context;
use specification::prelude::Sanitizing;

/// Each key, and the highest level that it is used at.
pub(crate) type KeyLevels = BTreeMap<RlweKeyUse, usize>;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Parameters {
    Tfhe(TfheParameters),
    /// Several have coprime plaintext moduli, and each computes the whole program.
    Vectors(Vec<(RlweParameters, KeyLevels)>),
}

/// An encrypted input or an output.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Port {
    pub declared: Arc<Input>,
    pub by_rows: bool,
    /// For an output, its level with each set of RLWE parameters.
    pub levels: Vec<usize>,
}

/// What holds of a plan's outputs.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Promise {
    /// The most that a real one may be off by.
    pub error: f64,
    /// See [`Planner::discreet`].
    pub is_discreet: bool,
    /// Whether they are also sanitized, as those of a placed program are.
    pub is_placed: bool,
}

/// About the bits between the noise that sanitizing hides and the bound on the noise that it adds.
pub(crate) const FLOODING_BITS: u32 = 28;

#[derive(Clone, Debug)]
pub(crate) struct Interface {
    pub parameters: Parameters,
    pub geometry: Geometry,
    pub promise: Promise,
    pub inputs: Vec<Port>,
    pub outputs: Vec<Port>,
    pub fingerprint: Fingerprint,
}

impl Promise {
    /// The most that an output may be off by. An integer on CKKS is rounded.
    pub(crate) fn allowed(self, kind: Kind) -> f64 {
        if kind == Kind::Real { self.error } else { 0.25 }
    }

    /// About the error that a real output may have before it leaves.
    pub(crate) fn inner_error(self) -> f64 {
        self.error / f64::from(if self.is_placed { 1 << FLOODING_BITS } else { 1 })
    }

    /// The range that the key's owner is told of an output.
    pub(crate) fn range(self, &Node { range, kind, .. }: &Node) -> Range {
        match range {
            _ if self.is_placed => range.rounded(kind),
            Range::Real(..) if self.is_discreet => {
                let (most, mut bound) =
                    (range.magnitude(), libm::exp2(libm::log2(self.error).floor()));
                while bound < most {
                    bound *= 2.0;
                }
                Range::Real(-bound, bound)
            }
            _ => range,
        }
    }

    /// The range and the error that an output's ciphertexts carry in place of their own.
    pub(crate) fn stated(self, context: &Context, node: &Node) -> Option<(RlweRange, f64)> {
        let range = self.range(node).hull(Range::of(node.kind, 0));
        // The engines refuse an error of half of the range.
        let error = self.allowed(node.kind).min(0.4 * range.magnitude().max(1.0));
        (self.is_discreet && context.is_approximate())
            .then(|| (vectors::declared(context, range), error))
    }

    /// What a sanitized output says of itself.
    pub(crate) fn sanitizing(self, context: &Context, node: &Node) -> Sanitizing {
        match self.stated(context, node) {
            Some((range, error)) => Sanitizing::new(range).error(error),
            None => Sanitizing::new(RlweRange::Wrapping),
        }
    }
}

impl Parameters {
    pub(crate) fn scheme(&self) -> Scheme {
        self.sets().next().map_or(Scheme::Tfhe, Scheme::of)
    }

    /// Those of CKKS, BGV or BFV.
    pub(crate) fn sets(&self) -> impl Iterator<Item = &RlweParameters> {
        let parts = if let Self::Vectors(parts) = self { &parts[..] } else { &[] };
        parts.iter().map(|(parameters, _)| parameters)
    }

    pub(crate) fn fingerprints(&self) -> Vec<Fingerprint> {
        match self {
            Self::Tfhe(parameters) => vec![(*parameters).into()],
            Self::Vectors(_) => self.sets().map(RlweParameters::fingerprint).collect(),
        }
    }

    pub(crate) fn geometry(&self, rows: usize, lanes: usize) -> Geometry {
        let new = |parameters| Geometry::new(Context::of(parameters), rows, lanes);
        self.sets().next().map_or(Geometry { rows, lanes, row: 1, slots: 1 }, new)
    }
}

impl Port {
    pub(crate) fn range(&self) -> Range {
        Range::of_all(self.declared.ranges.iter().copied())
    }

    /// Its rows, of the program's, and the elements in each.
    pub(crate) fn frame(&self, rows: usize) -> (usize, usize) {
        let rows = if self.by_rows { rows } else { 1 };
        (rows, self.declared.len() / rows)
    }

    /// Those of a graph's inputs.
    pub(crate) fn inputs(graph: &Graph) -> Vec<Self> {
        let port = |(id, input): (usize, &Arc<Input>)| Self {
            declared: input.clone(),
            by_rows: graph[id].by_rows,
            levels: Vec::new(),
        };
        graph.encrypted_inputs().map(port).collect()
    }

    pub(crate) fn output(
        graph: &Graph,
        index: usize,
        promise: Promise,
        levels: Vec<usize>,
    ) -> Self {
        let (output, node) = (&graph.outputs[index], &graph[graph.outputs[index].node]);
        let (name, shape, ranges) =
            (output.name.clone(), output.shape.clone(), [promise.range(node)].into());
        let form = if promise.is_placed { Form::Sanitized } else { Form::Usual };
        let declared = Input { name, shape, kind: node.kind, encrypted: true, ranges, form }.into();
        Self { declared, by_rows: node.by_rows, levels }
    }
}

impl Interface {
    pub(crate) fn new(
        parameters: Parameters,
        geometry: Geometry,
        promise: Promise,
        [inputs, outputs]: [Vec<Port>; 2],
    ) -> Self {
        let mut new = Self {
            parameters,
            geometry,
            promise,
            inputs,
            outputs,
            fingerprint: Fingerprint::default(),
        };
        new.fingerprint = crate::files::fingerprint(&new);
        new
    }

    /// Refuses what was made for another plan.
    pub(crate) fn check(&self, found: Fingerprint) -> Outcome {
        let expected = self.fingerprint;
        (found == expected).then_some(()).ok_or(ProgramError::PlanMismatch { expected, found })
    }
}
