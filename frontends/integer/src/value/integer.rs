//! The named operations of integers.

use crate::arithmetic::{
    Division, Shift, add_with_carry, divide, greater, multiply, multiply_with_overflow, negate_if,
    repack, shift_by, subtract, tabulate, top_bit,
};
use crate::graph::{Circuit, Digit};
use crate::value::fhe::Fhe;
use crate::value::operand::{Amount, Operand};
use crate::value::operation::{Operation, apply, compute};
use crate::value::primitive::{Integer, Primitive};
use crate::value::untyped::Value;
use client::prelude::CircuitError;
use client::tfhe::types::{Bits, Type};

/// Returns whether `a > b`, in the order of `a`'s type.
pub(super) fn is_greater(a: &Value, b: &Value) -> Fhe<bool> {
    let signed = a.type_.is_signed();
    apply([a, b], |circuit, bits, [a, b]| vec![greater(circuit, bits, signed, &a, &b)])
}

impl<T: Integer> Fhe<T> {
    /// Returns whether `self > other`.
    pub fn gt(&self, other: impl Operand<T>) -> Fhe<bool> {
        is_greater(&self.0, &self.beside(other))
    }

    /// Returns whether `self < other`.
    pub fn lt(&self, other: impl Operand<T>) -> Fhe<bool> {
        is_greater(&self.beside(other), &self.0)
    }

    /// Returns whether `self >= other`.
    pub fn ge(&self, other: impl Operand<T>) -> Fhe<bool> {
        !self.lt(other)
    }

    /// Returns whether `self <= other`.
    pub fn le(&self, other: impl Operand<T>) -> Fhe<bool> {
        !self.gt(other)
    }

    /// Returns the lesser of the two.
    pub fn min(&self, other: impl Operand<T>) -> Self {
        let other = Self::new(self.beside(other));
        self.gt(&other).select(&other, self)
    }

    /// Returns the greater of the two.
    pub fn max(&self, other: impl Operand<T>) -> Self {
        let other = Self::new(self.beside(other));
        self.gt(&other).select(self, &other)
    }

    /// Returns the magnitude. The magnitude of a signed type's minimum wraps to itself.
    pub fn abs(&self) -> Self {
        apply([&self.0], |circuit, bits, [digits]| {
            let negative = top_bit(circuit, bits, &digits, T::TYPE.is_signed().into());
            negate_if(circuit, bits, &negative, &digits)
        })
    }

    /// Moves the bits up, and brings those that leave back at the bottom.
    pub fn rotate_left(&self, amount: impl Amount) -> Self {
        self.shift(Shift::RotateLeft, amount)
    }

    /// Moves the bits down, and brings those that leave back at the top.
    pub fn rotate_right(&self, amount: impl Amount) -> Self {
        self.shift(Shift::RotateRight, amount)
    }

    pub(super) fn shift(&self, kind: Shift, amount: impl Amount) -> Self {
        let amount = amount.into_amount(&self.0.evaluator);
        apply([&self.0, &amount], |circuit, bits, [digits, amount]| {
            shift_by(circuit, bits, kind, &digits, &amount)
        })
    }

    pub(super) fn product(&self, other: impl Operand<T>) -> Self {
        apply([&self.0, &self.beside(other)], |circuit, bits, [a, b]| {
            multiply(circuit, bits, &a, &b)
        })
    }

    pub(super) fn quotient(&self, other: impl Operand<T>) -> Self {
        apply([&self.0, &self.beside(other)], |circuit, bits, [a, b]| {
            divide(circuit, bits, T::TYPE.is_signed(), &a, &b).quotient
        })
    }

    pub(super) fn remainder(&self, other: impl Operand<T>) -> Self {
        apply([&self.0, &self.beside(other)], |circuit, bits, [a, b]| {
            divide(circuit, bits, T::TYPE.is_signed(), &a, &b).remainder
        })
    }

    /// Computes two results from the clean digits of two operands.
    fn compute_two<U: Primitive>(
        &self,
        other: impl Operand<T>,
        draw: impl FnOnce(&mut Circuit, u32, &[Digit], &[Digit]) -> [Vec<Digit>; 2],
    ) -> (Self, Fhe<U>) {
        let other = &self.beside(other);
        let [first, second] = compute(&[&self.0, other], [T::TYPE, U::TYPE], |operation| {
            let [a, b] = [&self.0, other].map(|operand| operation.clean(operand));
            draw(&mut operation.circuit, self.0.layout().bits, &a, &b)
        });
        (Self::new(first), Fhe::new(second))
    }

    /// Returns `(self / other, self % other)`, for the cost of one.
    ///
    /// Nothing can refuse a secret zero, so dividing by it gives all ones and the dividend.
    pub fn div_rem(&self, other: impl Operand<T>) -> (Self, Self) {
        self.compute_two(other, |circuit, bits, a, b| {
            let Division { quotient, remainder } = divide(circuit, bits, T::TYPE.is_signed(), a, b);
            [quotient, remainder]
        })
    }

    /// Returns `self + other`, and whether it wrapped.
    pub fn overflowing_add(&self, other: impl Operand<T>) -> (Self, Fhe<bool>) {
        self.compute_two(other, |circuit, bits, a, b| {
            let (sum, carry) = add_with_carry(circuit, bits, a, b);
            let overflow = Self::overflow(circuit, bits, [a, b, &sum], carry);
            [sum, vec![overflow]]
        })
    }

    /// Returns `self - other`, and whether it wrapped.
    pub fn overflowing_sub(&self, other: impl Operand<T>) -> (Self, Fhe<bool>) {
        self.compute_two(other, |circuit, bits, a, b| {
            let (difference, no_borrow) = subtract(circuit, bits, a, b);
            let overflow =
                Self::overflow(circuit, bits, [a, b, &difference], circuit.not(&no_borrow));
            [difference, vec![overflow]]
        })
    }

    /// Returns whether a sum or a difference wrapped, given its carry or borrow.
    ///
    /// A signed one wraps when what enters its top bit differs from what leaves it.
    fn overflow(
        circuit: &mut Circuit,
        bits: u32,
        [a, b, result]: [&[Digit]; 3],
        carry: Digit,
    ) -> Digit {
        if !T::TYPE.is_signed() {
            return carry;
        }
        let top = a.len() - 1;
        let operands = circuit.map_pair(&a[top], &b[top], |a, b| (a ^ b) >> (bits - 1));
        let results =
            circuit.map_pair(&result[top], &carry, |top, carry| (top >> (bits - 1)) ^ carry);
        circuit.sum([(1, &operands), (1, &results)], 0)
    }

    /// Returns `-self`, and whether it wrapped.
    pub fn overflowing_neg(&self) -> (Self, Fhe<bool>) {
        self.0.evaluator.constant(T::from_bits(0)).overflowing_sub(self)
    }

    /// Returns `self * other`, and whether it wrapped.
    pub fn overflowing_mul(&self, other: impl Operand<T>) -> (Self, Fhe<bool>) {
        self.compute_two(other, |circuit, bits, a, b| {
            let (product, overflow) =
                multiply_with_overflow(circuit, bits, T::TYPE.is_signed(), a, b);
            [product, vec![overflow]]
        })
    }

    /// Returns `self / other`, and whether it wrapped or `other` is zero.
    pub fn overflowing_div(&self, other: impl Operand<T>) -> (Self, Fhe<bool>) {
        let other = Self::new(self.beside(other));
        let wraps = self.division_wraps(&other);
        (self.quotient(&other), wraps | other.eq(T::from_bits(0)))
    }

    /// Returns `self % other`, with the flag of [`Self::overflowing_div`].
    pub fn overflowing_rem(&self, other: impl Operand<T>) -> (Self, Fhe<bool>) {
        let other = Self::new(self.beside(other));
        let wraps = self.division_wraps(&other);
        (self.remainder(&other), wraps | other.eq(T::from_bits(0)))
    }

    /// Returns whether a signed type's minimum is divided by -1.
    fn division_wraps(&self, other: &Self) -> Fhe<bool> {
        let minimum = T::from_bits(T::TYPE.max() / 2 + 1);
        match T::TYPE.is_signed() {
            true => self.eq(minimum) & other.eq(T::from_bits(u128::MAX)),
            // This `false` has the rows of `self`, and any error that it holds.
            false => self.eq(self) & false,
        }
    }

    /// Returns the same value, with its pending carries moved up now and not by the next operation that
    /// needs them. No result depends on calling this: it is for timing.
    pub fn propagate_carries(&self) -> Self {
        apply([&self.0], |_, _, [digits]| digits)
    }

    /// Returns each bit, the least significant first.
    pub fn to_bits(&self) -> Result<Vec<Fhe<bool>>, CircuitError> {
        let mut operation = Operation::new(&self.0.evaluator, [&self.0])?;
        let digits = operation.clean(&self.0);
        let flags = repack(&mut operation.circuit, self.0.layout().bits, &digits, 1);
        operation.finish(&flags)?;
        let bit = |flag| Value::new(&self.0.evaluator, self.0.len, Type::Bool, Ok(vec![flag]));
        Ok(flags.into_iter().map(bit).map(Fhe::new).collect())
    }

    /// Returns the integer with these bits, the least significant first.
    ///
    /// # Errors
    ///
    /// Fails if the bits are not as many as the type has, or cannot be paired row by row.
    pub fn from_bits(bits: &[Fhe<bool>]) -> Result<Self, CircuitError> {
        let expected = T::TYPE.max().count_ones() as usize;
        if bits.len() != expected {
            return Err(CircuitError::BitCount { expected, found: bits.len() });
        }
        let bits: Vec<_> = bits.iter().map(|bit| &bit.0).collect();
        let [integer] = compute(&bits, [T::TYPE], |operation| {
            let flags: Vec<_> = bits.iter().flat_map(|bit| operation.clean(bit)).collect();
            let width = bits[0].layout_of(T::TYPE).bits;
            [repack(&mut operation.circuit, 1, &flags, width)]
        });
        Self::new(integer).into_result()
    }
}

macro_rules! checked_at_once {
    ($($method:ident $operator:tt)*) => {
        impl<T: Integer> Fhe<T> {$(
            #[doc = concat!("Returns `self ", stringify!($operator), " other`, or its error at once.")]
            pub fn $method(&self, other: impl Operand<T>) -> Result<Self, CircuitError> {
                (self $operator other).into_result()
            }
        )*}
    };
}

checked_at_once!(try_add + try_sub - try_mul * try_div / try_rem %);

macro_rules! tables {
    ($($byte:ty),*) => {$(
        impl Fhe<$byte> {
            /// Applies any function, which is called once for each of the 256 values.
            pub fn map<U: Primitive>(&self, mut function: impl FnMut($byte) -> U) -> Fhe<U> {
                let results: Vec<_> = (0..256).map(|bits| function(Bits::from_bits(bits)).to_bits()).collect();
                let count = self.0.layout_of(U::TYPE).count;
                apply([&self.0], |circuit, bits, [digits]| tabulate(circuit, bits, &digits, &results, count))
            }
        }
    )*};
}

tables!(u8, i8);
