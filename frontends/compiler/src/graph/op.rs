//! The operations.

use client::plan::number::Words;

use crate::graph::flag::Flag;
use crate::graph::forest::Forest;
use crate::graph::function::Function;
use crate::graph::map::Map;
use client::plan::declaration::Declaration;
use client::prelude::Operator;
use commons::interval::Interval;
use std::sync::Arc;
use vector::{Approximation, Rectifier};

/// What a node of the tensor IR does. Where an operation goes element by element, a shorter operand repeats.
#[derive(Clone)]
pub enum Op {
    /// Takes in a tensor, clear or encrypted.
    Input(Arc<Declaration>),
    /// Has elements that are known before the program runs.
    Constant(Words),
    /// Adds two operands.
    Add,
    /// Subtracts the second operand from the first.
    Subtract,
    /// Multiplies two operands.
    Multiply,
    /// Sums the products of each two operands in turn, which are all encrypted. Only passes make it.
    Dot,
    /// Divides two integers, and rounds toward zero.
    Divide,
    /// Gives the remainder of that division, which has the dividend's sign.
    Remainder,
    /// Sums each element over the blocks of a table, of which there are at most so many. Only passes make it.
    SumBlocks(usize),
    /// Applies a sparse matrix to each run of its operands' elements in turn.
    Linear(Arc<Map>),
    /// Sums the operand's runs that are as long as the result.
    SumRows,
    /// Changes the type of integers.
    Cast,
    /// Applies a function of reals.
    Function(Function),
    /// Takes the greater of two operands.
    Max,
    /// Takes the lesser of two operands.
    Min,
    /// Gives 1 where the first operand is greater. For reals, it holds only where they differ by this gap.
    Greater(f64),
    /// Gives 1 where two integers are equal.
    Equal,
    /// Gives `no + flag * (yes - no)`, of the operands `flag`, `yes` and `no`.
    Select,
    /// Gives the entry of a table at each integer.
    Lookup(Words),
    /// Sums decision trees on each run of an input's integers. No plan has one: a pass expands it.
    Forest(Arc<Forest>),
    /// Gives 1 where a small integer that is not negative is 0. Only passes make it.
    IsZero,
    /// Gives the flag of each run of the operand's elements. Only outputs read it.
    Flag(Flag),
    /// Vouches for ranges, which repeat over the elements.
    AssumeRange(Arc<[Interval]>),
    /// Applies what stands for a function under CKKS. Only passes make it.
    Approximate(Approximant),
    /// Is its operand, at another party. No pass sees through it, and no party's own plan has one.
    Transfer,
}

/// A function of reals, with the error that it has been given a share of.
#[derive(Clone)]
pub enum Approximant {
    /// A polynomial, with the function that it stands for unless it came from a file.
    Polynomial(Arc<Approximation>, Option<Function>),
    /// A polynomial near a ReLU. It is a function in its own right, and what it misses of a ReLU is added further on. A
    /// second operand, which is constant, has the number of each element's [corner](vector::Corner).
    Rectifier(Rectifier),
    /// Its operand, with this much more in its bound on error.
    AddError(f64),
    /// Its operand as it was computed, which is exact from here on. Its error must be within this limit.
    AssumeExact(f64),
    /// A ReLU, to within this error.
    Relu(f64),
    /// The greater of two encrypted operands, to within this error.
    Max(f64),
    /// 1 above 0, and 0 below it.
    Step {
        /// How far from 0 the operand is promised to be.
        gap: f64,
        /// The most that the result may be off by.
        error: f64,
    },
}

impl Op {
    /// Returns the kind of operation that users know this one as.
    pub fn operator(&self) -> Operator {
        match self {
            Self::Input(_) => Operator::Input,
            Self::Constant(_) => Operator::Constant,
            Self::Add => Operator::Add,
            Self::Subtract => Operator::Subtract,
            Self::Multiply | Self::Dot | Self::Flag(_) => Operator::Multiply,
            Self::Divide => Operator::Divide,
            Self::Remainder => Operator::Remainder,
            Self::Linear(_) => Operator::Linear,
            Self::SumRows | Self::SumBlocks(_) => Operator::SumRows,
            Self::Cast => Operator::Cast,
            Self::Function(_) | Self::Approximate(Approximant::Polynomial(..)) => {
                Operator::Function
            }
            Self::Max
            | Self::Approximate(
                Approximant::Relu(_) | Approximant::Max(_) | Approximant::Rectifier(_),
            ) => Operator::Max,
            Self::Min => Operator::Min,
            Self::Greater(_) | Self::Approximate(Approximant::Step { .. }) => Operator::Compare,
            Self::Equal => Operator::Equal,
            Self::Select => Operator::Select,
            Self::Lookup(_) => Operator::Lookup,
            Self::Forest(_) | Self::IsZero => Operator::Forest,
            Self::AssumeRange(_)
            | Self::Approximate(Approximant::AddError(_) | Approximant::AssumeExact(_))
            | Self::Transfer => Operator::Assume,
        }
    }
}
