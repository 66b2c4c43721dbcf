//! Rust's operators, on owned and borrowed tensors, and with a number on either side.

use super::{Tensor, Whole};
use crate::graph::Op;
use client::plan::number::ElementType;
use client::prelude::Number;
use std::num::Wrapping;
use std::ops::{Add, Div, Mul, Neg, Rem, Sub};

macro_rules! binary {
    ($([$($generics:tt)*] $type:ty: $trait:ident::$method:ident |$a:ident, $b:ident| $body:expr;)*) => {$(
        impl<$($generics)* B: Into<Tensor<$type>>> $trait<B> for &Tensor<$type> {
            type Output = Tensor<$type>;

            #[track_caller]
            fn $method(self, other: B) -> Tensor<$type> {
                let $a = self;
                let $b: Tensor<$type> = other.into();
                $body
            }
        }

        impl<$($generics)* B: Into<Tensor<$type>>> $trait<B> for Tensor<$type> {
            type Output = Self;

            #[track_caller]
            fn $method(self, other: B) -> Self {
                (&self).$method(other)
            }
        }
    )*};
}

binary! {
    [T: Number,] T: Add::add |a, b| a.binary(Op::Add, &b);
    [T: Number,] T: Sub::sub |a, b| a.binary(Op::Subtract, &b);
    [T: Number,] T: Mul::mul |a, b| a.binary(Op::Multiply, &b);
    [T: Number,] T: Div::div |a, b| a.divided_by(&b);
    [T: Whole,] T: Rem::rem |a, b| a.binary(Op::Remainder, &b);
}

impl<T: Number> Tensor<T> {
    /// Returns the quotients, which for integers are rounded toward zero.
    #[track_caller]
    fn divided_by(&self, divisor: &Self) -> Self {
        match T::KIND {
            ElementType::Real => self * divisor.converted::<f64>().recip().converted(),
            ElementType::Exact | ElementType::Wrapping { .. } => self.binary(Op::Divide, divisor),
        }
    }
}

impl<T: Number> Neg for &Tensor<T> {
    type Output = Tensor<T>;

    #[track_caller]
    fn neg(self) -> Tensor<T> {
        Tensor::from(T::from_word(0)) - self
    }
}

impl<T: Number> Neg for Tensor<T> {
    type Output = Self;

    #[track_caller]
    fn neg(self) -> Self {
        -&self
    }
}

macro_rules! on_the_left {
    ($($type:ty),*: $operators:tt) => {$(
        on_the_left!(@each $type: $operators);
    )*};
    (@each $type:ty: [$($trait:ident::$method:ident),*]) => {$(
        on_the_left!(@one $type, $trait::$method, Tensor<$type>);
        on_the_left!(@one $type, $trait::$method, &Tensor<$type>);
    )*};
    (@one $type:ty, $trait:ident::$method:ident, $right:ty) => {
        impl $trait<$right> for $type {
            type Output = Tensor<$type>;

            #[track_caller]
            fn $method(self, other: $right) -> Tensor<$type> {
                Tensor::from(self).$method(other)
            }
        }
    };
}

on_the_left! {
    i64, Wrapping<u8>, Wrapping<u16>, Wrapping<u32>, Wrapping<u64>,
    Wrapping<i8>, Wrapping<i16>, Wrapping<i32>, Wrapping<i64>:
    [Rem::rem]
}
on_the_left! {
    f64, i64, Wrapping<u8>, Wrapping<u16>, Wrapping<u32>, Wrapping<u64>,
    Wrapping<i8>, Wrapping<i16>, Wrapping<i32>, Wrapping<i64>:
    [Add::add, Sub::sub, Mul::mul, Div::div]
}
