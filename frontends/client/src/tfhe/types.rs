//! The types that can be encrypted, and how each is cut into digits.

use commons::parameters::TfheParameters;
use std::fmt;

/// A type that an encrypted column can hold: `bool`, a primitive integer, or [`Bounded`]. No other crate can implement
/// this trait.
pub trait Plain: Sealed + Send + Sync + 'static {
    /// The Rust type that decryption returns.
    type Value: Bits;
}

/// A type that Rust has itself: `bool` or an integer. The prelude's `Primitive` implies it.
///
/// `Primitive` itself must be declared beside `Fhe`, or Rust could not tell its methods from those of `Fhe<Bounded>`.
pub trait Native: Plain<Value = Self> + Bits {}

/// The type of encrypted unsigned integers that have a public maximum, which is set at run time.
///
/// Such integers take half as many ciphertexts as primitive integers. While the maximum is small, any function of them
/// takes one lookup (PBS). They never wrap unless asked to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bounded {}

/// What the frontends know of a [`Plain`] type. No other crate may implement this trait.
pub trait Sealed {
    /// The type at run time. For [`Bounded`], the maximum is a placeholder.
    const TYPE: Type;
}

/// A value as two's complement bits, extended by its sign.
pub trait Bits: Copy + fmt::Debug + PartialEq {
    /// Returns the bits of the value.
    fn to_bits(self) -> u128;

    /// Returns the value of the low bits, and ignores the others.
    fn from_bits(bits: u128) -> Self;
}

macro_rules! integers {
    ($($type:ty),*) => {$(
        impl Sealed for $type {
            const TYPE: Type = Type::Integer { width: <$type>::BITS, signed: <$type>::MIN != 0 };
        }

        impl Bits for $type {
            fn to_bits(self) -> u128 {
                self as _
            }

            fn from_bits(bits: u128) -> Self {
                bits as _
            }
        }

        impl Plain for $type {
            type Value = Self;
        }

        impl Native for $type {}
    )*};
}

integers!(u8, u16, u32, u64, u128, i8, i16, i32, i64, i128);

impl Sealed for bool {
    const TYPE: Type = Type::Bool;
}

impl Bits for bool {
    fn to_bits(self) -> u128 {
        self.into()
    }

    fn from_bits(bits: u128) -> Self {
        bits & 1 == 1
    }
}

impl Plain for bool {
    type Value = Self;
}

impl Native for bool {}

impl Sealed for Bounded {
    const TYPE: Type = Type::Bounded { max: 0 };
}

impl Plain for Bounded {
    type Value = u64;
}

/// A [`Plain`] type, at run time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    /// A Boolean.
    Bool,
    /// An integer that wraps.
    Integer {
        /// The number of bits.
        width: u32,
        /// Whether the bits are two's complement.
        signed: bool,
    },
    /// A [`Bounded`] integer.
    Bounded {
        /// The public maximum.
        max: u64,
    },
}

impl Type {
    /// Returns whether a value can be negative.
    pub fn is_signed(self) -> bool {
        matches!(self, Self::Integer { signed: true, .. })
    }

    /// Returns the largest value, read as unsigned bits.
    pub fn max(self) -> u128 {
        match self {
            Self::Bool => 1,
            Self::Integer { width, .. } => u128::MAX >> (128 - width),
            Self::Bounded { max } => max.into(),
        }
    }

    /// Returns how a value is cut into digits under these parameters.
    pub fn layout(self, parameters: &TfheParameters) -> Layout {
        let bits = match self {
            Self::Bool => 1,
            // Two digits must fit in one lookup.
            Self::Integer { .. } => (parameters.message_bits() / 2).min(2),
            Self::Bounded { .. } => parameters.message_bits(),
        };
        Layout { bits, count: (self.max().max(1).ilog2() / bits + 1) as usize }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool => write!(f, "bool"),
            Self::Integer { width, signed } => {
                write!(f, "{}{width}", if *signed { 'i' } else { 'u' })
            }
            Self::Bounded { .. } => write!(f, "Bounded"),
        }
    }
}

/// A radix decomposition: the digits of a value, the least significant first.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    /// The number of bits in a digit.
    pub bits: u32,
    /// The number of digits.
    pub count: usize,
}

impl Layout {
    /// Returns one digit of a value.
    pub fn digit(self, value: u128, position: usize) -> u64 {
        let shifted = value.checked_shr(position as u32 * self.bits).unwrap_or(0);
        shifted as u64 & ((1 << self.bits) - 1)
    }

    /// Returns the largest digit at a position, among the values up to `max`.
    pub fn largest(self, max: u128, position: usize) -> u64 {
        self.digit(if position + 1 == self.count { max } else { u128::MAX }, position)
    }

    /// Returns the layout that holds the same bits in digits that each fill a lookup.
    pub fn packed(self, parameters: &TfheParameters) -> Self {
        let bits = parameters.message_bits();
        Self { bits, count: self.count.div_ceil((bits / self.bits) as usize) }
    }
}
