//! Operations on each element, and broadcasting.

use super::shape::strides;
use super::view::{View, element_count};
use super::{Tensor, Whole, ranges_of};
use crate::graph::{Forest, Function, Op};
use client::error::program::Outcome;
use client::plan::number::ElementType;
use client::prelude::{Number, Operator, Origin};
use ir::MAX_TABLE;
use std::iter::zip;
use std::ops::RangeInclusive;
use std::sync::Arc;

impl View {
    /// Traces an operation on each element of some operands, which are broadcast together.
    pub(super) fn elementwise(origin: &Origin, op: Op, operands: &[&Self]) -> Outcome<Self> {
        let rank = operands.iter().map(|view| view.shape.len()).max().unwrap_or(0);
        let mut shape = vec![1; rank];
        for view in operands {
            for (common, &size) in zip(shape.iter_mut().rev(), view.shape.iter().rev()) {
                if *common != size && size.min(*common) != 1 {
                    let shapes = Vec::from_iter(operands.iter().map(|view| &view.shape));
                    let reason = format_args!("the shapes {shapes:?} do not broadcast");
                    origin.require(false, reason)?;
                }
                *common = size.max(*common);
            }
        }
        element_count(origin, &shape)?;
        let broadcast = operands.iter().map(|view| view.broadcast(origin, &shape));
        Self::new(origin, op, broadcast.collect::<Outcome<_>>()?, operands[0].kind(), &shape)
    }

    /// Broadcasts to the last axes of a shape. The leading axes are left out, since an operation repeats a
    /// shorter operand.
    fn broadcast(&self, origin: &Origin, shape: &[usize]) -> Outcome<Self> {
        let leading_ones = self.shape.iter().take_while(|&&size| size == 1).count();
        let own = &self.shape[leading_ones..];
        let shape = &shape[shape.len() - own.len()..];
        if own == shape {
            return Ok(self.clone());
        }
        let steps = zip(own, strides(own)).map(|(&size, step)| if size == 1 { 0 } else { step });
        let kept = zip(own, shape).take_while(|(own, size)| own == size).count();
        self.reshape(own).gather_strided(origin, kept, shape, &Vec::from_iter(steps))
    }
}

impl<T: Number> Tensor<T> {
    #[track_caller]
    pub(super) fn binary(&self, op: Op, other: &Self) -> Self {
        self.trace(op.operator(), |origin, view| {
            View::elementwise(origin, op, &[view, other.view()?])
        })
    }

    #[track_caller]
    pub(super) fn unary<U: Number>(&self, op: Op) -> Tensor<U> {
        self.trace(op.operator(), |origin, view| {
            View::new(origin, op, vec![view.clone()], U::KIND, &view.shape)
        })
    }

    /// Returns the greater of each two elements. For the greatest along an axis, see [`Self::maximum`].
    #[track_caller]
    pub fn max(&self, other: impl Into<Self>) -> Self {
        self.binary(Op::Max, &other.into())
    }

    /// Returns the lesser of each two elements. For the least along an axis, see [`Self::minimum`].
    #[track_caller]
    pub fn min(&self, other: impl Into<Self>) -> Self {
        self.binary(Op::Min, &other.into())
    }

    /// Returns the greater of each element and 0.
    #[track_caller]
    pub fn relu(&self) -> Self {
        self.max(T::from_word(0))
    }

    /// Returns the absolute values.
    #[track_caller]
    pub fn abs(&self) -> Self {
        if T::KIND.limits().0 == 0 { self.clone() } else { self.max(-self) }
    }

    /// Returns `yes` where this tensor is 1, and `no` where this tensor is 0. The tensor's range must be within 0 to 1.
    /// A real between the two interpolates linearly.
    #[track_caller]
    pub fn select(&self, yes: impl Into<Self>, no: impl Into<Self>) -> Self {
        let yes = yes.into();
        let no = no.into();
        self.trace(Operator::Select, |origin, flag| {
            View::elementwise(origin, Op::Select, &[flag, yes.view()?, no.view()?])
        })
    }

    /// Narrows the tensor's range to one that you vouch for, such as `0.0..=1.0` for a variance.
    ///
    /// Nothing can check this under encryption, and a false range gives wrong results. The range is checked
    /// on known values, and by the debugger.
    #[track_caller]
    pub fn assume_range(&self, range: RangeInclusive<T>) -> Self {
        self.trace(Operator::Assume, |origin, view| {
            let op = Op::AssumeRange(ranges_of(origin, &view.shape, &[range])?);
            View::new(origin, op, vec![view.clone()], T::KIND, &view.shape)
        })
    }
}

impl<T: Whole> Tensor<T> {
    /// Returns 1 where this tensor is greater, and otherwise 0.
    #[track_caller]
    pub fn gt(&self, other: impl Into<Self>) -> Self {
        self.binary(Op::Greater(0.0), &other.into())
    }

    /// Returns 1 where this tensor is less, and otherwise 0.
    #[track_caller]
    pub fn lt(&self, other: impl Into<Self>) -> Self {
        other.into().gt(self)
    }

    /// Returns 1 where this tensor is greater or equal, and otherwise 0.
    #[track_caller]
    pub fn ge(&self, other: impl Into<Self>) -> Self {
        other.into().le(self)
    }

    /// Returns 1 where this tensor is less or equal, and otherwise 0.
    #[track_caller]
    pub fn le(&self, other: impl Into<Self>) -> Self {
        Self::known(1) - self.gt(other)
    }

    /// Returns 1 where the two are equal, and otherwise 0.
    #[track_caller]
    pub fn eq(&self, other: impl Into<Self>) -> Self {
        self.binary(Op::Equal, &other.into())
    }

    /// Returns `table[element]`. The table has up to 256 entries, and one for every value in the tensor's range.
    #[track_caller]
    pub fn lookup(&self, table: &[T]) -> Self {
        let reason = format_args!("its table has {} entries, and not from 1 to 256", table.len());
        let fits = (1..=MAX_TABLE).contains(&table.len());
        match Origin::here(Operator::Lookup).require(fits, reason) {
            Ok(()) => self.unary(Op::Lookup(table.iter().map(|entry| entry.to_word()).collect())),
            Err(error) => Self::of(Err(error)),
        }
    }

    /// Sums decision trees on each row of the last axis. The tensor must be an encrypted input, or be known.
    #[doc(hidden)]
    #[track_caller]
    pub fn forest(&self, forest: &Arc<Forest>) -> Tensor<i64> {
        self.trace(Operator::Forest, |origin, view| {
            forest.check(origin)?;
            let is_input = matches!(view.traced.node.op, Op::Input(_)) && view.is_encrypted();
            let fits = view.shape.last() == Some(&forest.columns);
            origin.require(
                fits && (is_input || view.constant().is_some()),
                format_args!("it takes an encrypted input with rows of {}", forest.columns),
            )?;
            let shape = [&view.shape[..view.shape.len() - 1], &[forest.outputs]].concat();
            View::new(
                origin,
                Op::Forest(forest.clone()),
                vec![view.clone()],
                ElementType::Exact,
                &shape,
            )
        })
    }

    /// Converts the integers to another type. They wrap if that type does.
    #[track_caller]
    pub fn cast<U: Number>(&self) -> Tensor<U> {
        self.unary(Op::Cast)
    }
}

macro_rules! functions {
    ($($(#[$doc:meta])* $name:ident $function:ident;)*) => {$(
        $(#[$doc])*
        #[track_caller]
        pub fn $name(&self) -> Self {
            self.unary(Op::Function(Function::$function))
        }
    )*};
}

/// The planner fits each function over its operand's range, as closely as the outputs need.
impl Tensor<f64> {
    functions! {
        /// Returns `1 / (1 + exp(-x))`.
        sigmoid Sigmoid;
        /// Returns the hyperbolic tangent.
        tanh Tanh;
        /// Returns `x` times the normal distribution function at `x`.
        gelu Gelu;
        /// Returns the exponential.
        exp Exp;
        /// Returns the natural logarithm, for a range above 0.
        ln Ln;
        /// Returns the square root, for a range from 0 up.
        sqrt Sqrt;
        /// Returns `1 / x`, for a range that does not hold 0.
        recip Recip;
    }

    /// Applies any function to each element. The function is sampled at 16,385 points, so it must have no
    /// feature narrower than a 5,000th of the range.
    #[track_caller]
    pub fn map(&self, function: impl Fn(f64) -> f64 + Send + Sync + 'static) -> Self {
        self.unary(Op::Function(Function::Custom(Arc::new(function))))
    }

    /// Returns 1 where this tensor is greater, and 0 where it is less. You vouch that the two differ by `gap` or more.
    ///
    /// **Where they do not, the result is some number from 0 to 1**, and no error bound holds.
    #[track_caller]
    pub fn gt(&self, other: impl Into<Self>, gap: f64) -> Self {
        let reason = format_args!("its gap is {gap}: it must be finite, and above 0");
        match Origin::here(Operator::Compare).require(gap > 0.0 && gap.is_finite(), reason) {
            Ok(()) => self.binary(Op::Greater(gap), &other.into()),
            Err(error) => Self::of(Err(error)),
        }
    }

    /// Returns 1 where this tensor is less, and 0 where it is greater, under the terms of [`Tensor::<f64>::gt`].
    #[track_caller]
    pub fn lt(&self, other: impl Into<Self>, gap: f64) -> Self {
        other.into().gt(self, gap)
    }
}
