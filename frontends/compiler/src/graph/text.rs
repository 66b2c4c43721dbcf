//! The text form of the tensor IR, for traces and for tests. Nothing parses it.
//!
//! ```text
//! t2 = Multiply t0 t1 : 4 encrypted f64
//! ```

use super::dag::Graph;
use super::function::Function;
use super::op::{Approximant, Op};
use std::fmt::{self, Display, Formatter};

impl Display for Approximant {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Polynomial(polynomial, _) => {
                write!(f, "{} terms", polynomial.coefficients().len())
            }
            Self::Rectifier(rectifier) => write!(f, "rectifier of degree {}", rectifier.degree()),
            Self::AddError(error) => write!(f, "{error:.1e} more error"),
            Self::AssumeExact(limit) => write!(f, "exact if within {limit:.1e}"),
            Self::Relu(error) => write!(f, "ReLU within {error:.1e}"),
            Self::Max(error) => write!(f, "maximum within {error:.1e}"),
            Self::Step { error, .. } => write!(f, "step within {error:.1e}"),
        }
    }
}

impl Display for Op {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Input(input) => write!(f, "Input[{:?}]", input.name),
            Self::Constant(_) => write!(f, "Constant"),
            Self::Add => write!(f, "Add"),
            Self::Subtract => write!(f, "Subtract"),
            Self::Multiply => write!(f, "Multiply"),
            Self::Linear(map) => write!(f, "Linear[{} terms]", map.size() - map.output_count()),
            Self::SumRows => write!(f, "SumRows"),
            Self::Cast => write!(f, "Cast"),
            Self::Function(function) => {
                let name =
                    Function::NAMED.get(function.number()).map_or("custom", |(_, name)| name);
                write!(f, "Function[{name}]")
            }
            Self::Max => write!(f, "Max"),
            Self::Min => write!(f, "Min"),
            Self::Greater(_) => write!(f, "Greater"),
            Self::Dot => write!(f, "Dot"),
            Self::Divide => write!(f, "Divide"),
            Self::Remainder => write!(f, "Remainder"),
            Self::SumBlocks(count) => write!(f, "SumBlocks[{count}]"),
            Self::Equal => write!(f, "Equal"),
            Self::Select => write!(f, "Select"),
            Self::Lookup(table) => write!(f, "Lookup[{} entries]", table.len()),
            Self::Forest(forest) => write!(f, "Forest[{} trees]", forest.trees.len()),
            Self::Flag(flag) => write!(f, "Flag[within {}]", flag.radius),
            Self::IsZero => write!(f, "IsZero"),
            Self::AssumeRange(_) => write!(f, "AssumeRange"),
            Self::Approximate(approximant) => write!(f, "Approximate[{approximant}]"),
            Self::Transfer => write!(f, "Transfer"),
        }
    }
}

impl Display for Graph {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for (id, node) in self.nodes.entries() {
            write!(f, "{id} = {}", node.op)?;
            for operand in &node.operands {
                write!(f, " {operand}")?;
            }
            writeln!(
                f,
                " : {} {} {}",
                node.len,
                if node.encrypted { "encrypted" } else { "clear" },
                node.kind
            )?;
        }
        self.outputs
            .iter()
            .try_for_each(|output| writeln!(f, "Output[{:?}] {}", output.name, output.node))
    }
}
