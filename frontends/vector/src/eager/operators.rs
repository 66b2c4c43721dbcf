//! The operators of [`FheVector`], its sums and its rotations.

use super::value::FheVector;
use crate::builder::VectorBuilder;
use crate::matrix::Matrix;
use backend_default::prelude::Complex64;
use client::error::circuit::CircuitError;
use client::rlwe::element::Element;
use commons::rlwe::Operation;
use specification::prelude::{RlweError, RlweRange};
use std::ops::{Add, Mul, Neg, Sub};

mod sealed {
    use super::{FheVector, Operation};

    pub trait Apply<T> {
        fn apply_to(self, left: &FheVector<T>, operation: Operation) -> FheVector<T>;
    }
}
use sealed::Apply;

/// What can stand to the right of an [`FheVector`]: another, a clear slice, or a clear number. Sealed.
pub trait VectorOperand<T>: Apply<T> {}

impl<T, O: Apply<T>> VectorOperand<T> for O {}

/// Returns the levels that a refusal for want of them asks for.
fn levels_needed(error: &CircuitError) -> Option<usize> {
    let CircuitError::Rlwe(RlweError::Depth { needed, .. }) = error else { return None };
    Some(*needed)
}

/// Adds an operation's levels to a refusal that its operand holds, so that the last refusal of a computation tells its
/// whole depth.
fn deepen(mut error: CircuitError, levels: usize) -> CircuitError {
    if let CircuitError::Rlwe(RlweError::Depth { needed, .. }) = &mut error {
        *needed += levels;
    }
    error
}

impl<T: Element> FheVector<T> {
    /// Returns the sum of the values, as a vector of one. No partial sum is left in any slot.
    ///
    /// It takes no level, with one exception. If an encrypted single value went into the vector,
    /// and the length is not a power of two, a product may have to first clear the unused slots.
    pub fn sum(&self) -> Self {
        Self::compute([self], 1, |builder, [vector]| builder.sum(vector))
    }

    /// Returns the sum of the products with another vector, encrypted or clear.
    pub fn dot(&self, other: impl VectorOperand<T>) -> Self {
        (self * other).sum()
    }

    /// Moves each value `steps` places towards the start, and the first ones to the end.
    ///
    /// It needs the keys of a sum. It takes no level if the length is a power of two that fits in one row of slots.
    /// Otherwise it takes one, and the range then includes 0.
    pub fn rotate_left(&self, steps: usize) -> Self {
        self.apply(|builder, vector| builder.rotate_left(vector, steps))
    }

    /// Moves each value `steps` places towards the end, at the cost of [`Self::rotate_left`].
    pub fn rotate_right(&self, steps: usize) -> Self {
        self.rotate_left(self.len() - steps % self.len())
    }

    /// Replaces the tracked range by one that you vouch for, such as `0.0..=1.0` for a variance that
    /// the tracking takes to be signed. Nothing can check it, and a false one gives wrong results.
    ///
    /// It takes a level when [`Self::sum`] would.
    pub fn assume_range(&self, range: impl Into<RlweRange>) -> Self {
        self.apply(|builder, vector| builder.repad(vector, range.into()))
    }

    fn combine(&self, operation: Operation, other: &Self) -> Self {
        let len = self.len().max(other.len());
        let error = match (self.check(), other.check()) {
            (Ok(()), Ok(())) => {
                return Self::compute([self, other], len, |builder, [left, right]| {
                    builder.combine(left, operation, right)
                });
            }
            (Err(left), Err(right)) => {
                let is_deeper =
                    levels_needed(&left).is_some() && levels_needed(&right) > levels_needed(&left);
                if is_deeper { right } else { left }
            }
            (Err(error), Ok(())) | (Ok(()), Err(error)) => error,
        };
        self.failed(len, deepen(error, usize::from(operation == Operation::Multiply)))
    }

    fn combine_clear(&self, operation: Operation, values: &[T]) -> Self {
        let len = self.len().max(values.len());
        if let Err(error) = self.check() {
            let levels = VectorBuilder::takes_a_level(operation, values).into();
            return self.failed(len, deepen(error, levels));
        }
        Self::compute([self], len, |builder, [left]| builder.combine_clear(left, operation, values))
    }

    fn subtract_from(&self, minuend: T) -> Self {
        self.apply(|builder, vector| builder.subtract_from(minuend, vector))
    }
}

impl<T: Element> Mul<&FheVector<T>> for &Matrix<T> {
    type Output = FheVector<T>;

    fn mul(self, vector: &FheVector<T>) -> FheVector<T> {
        let (rows, _) = self.shape();
        if let Err(error) = vector.check() {
            return vector.failed(rows, deepen(error, 1));
        }
        FheVector::compute([vector], rows, |builder, [vector]| builder.matrix_product(self, vector))
    }
}

impl<T: Element> Mul<FheVector<T>> for &Matrix<T> {
    type Output = FheVector<T>;

    fn mul(self, vector: FheVector<T>) -> FheVector<T> {
        self * &vector
    }
}

macro_rules! operands {
    ($([$($generics:tt)*] $type:ty: |$right:ident| $method:ident($operand:expr);)*) => {$(
        impl<T: Element, $($generics)*> Apply<T> for $type {
            fn apply_to(self, left: &FheVector<T>, operation: Operation) -> FheVector<T> {
                let $right = self;
                left.$method(operation, $operand)
            }
        }
    )*};
}

operands! {
    [] FheVector<T>: |right| combine(&right);
    [] &FheVector<T>: |right| combine(right);
    [] T: |right| combine_clear(&[right]);
    [] &[T]: |right| combine_clear(right);
    [] &Vec<T>: |right| combine_clear(right);
    [const N: usize] &[T; N]: |right| combine_clear(right);
}

macro_rules! operators {
    ($($name:ident $method:ident $checked:ident $operation:ident, |$number:ident, $vector:ident| $reversed:expr;)*) => {$(
        impl<T: Element> FheVector<T> {
            #[doc = concat!("Applies the operator [`", stringify!($name), "`], and returns any error at once.")]
            pub fn $checked(&self, other: impl VectorOperand<T>) -> Result<Self, CircuitError> {
                let result = self.$method(other);
                result.check()?;
                Ok(result)
            }
        }

        impl<T: Element, O: VectorOperand<T>> $name<O> for &FheVector<T> {
            type Output = FheVector<T>;

            fn $method(self, other: O) -> FheVector<T> {
                other.apply_to(self, Operation::$operation)
            }
        }

        impl<T: Element, O: VectorOperand<T>> $name<O> for FheVector<T> {
            type Output = Self;

            fn $method(self, other: O) -> Self {
                (&self).$method(other)
            }
        }

        operators!(@reversed $name $method, |$number, $vector| $reversed; f64 Complex64 i64 u64);
    )*};
    (@reversed $name:ident $method:ident, |$number:ident, $vector:ident| $reversed:expr; $($type:ident)*) => {$(
        impl $name<&FheVector<$type>> for $type {
            type Output = FheVector<$type>;

            fn $method(self, $vector: &FheVector<$type>) -> FheVector<$type> {
                let $number = self;
                $reversed
            }
        }

        impl $name<FheVector<$type>> for $type {
            type Output = FheVector<$type>;

            fn $method(self, vector: FheVector<$type>) -> FheVector<$type> {
                self.$method(&vector)
            }
        }
    )*};
}

operators! {
    Add add try_add Add, |number, vector| vector + number;
    Sub sub try_sub Subtract, |number, vector| vector.subtract_from(number);
    Mul mul try_mul Multiply, |number, vector| vector * number;
}

impl<T: Element> Neg for &FheVector<T> {
    type Output = FheVector<T>;

    fn neg(self) -> FheVector<T> {
        self.subtract_from(T::ZERO)
    }
}

impl<T: Element> Neg for FheVector<T> {
    type Output = Self;

    fn neg(self) -> Self {
        -&self
    }
}
