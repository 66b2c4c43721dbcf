//! The kinds of operation in a program, and the places in a user's code that they come from.

use std::cell::RefCell;
use std::fmt;
use std::sync::Arc;

thread_local! {
    /// The line that stands in for the caller's during [`Origin::within`], as `#[track_caller]` cannot see past Rust.
    static FOREIGN_LINE: RefCell<Option<(Arc<str>, u32)>> = const { RefCell::new(None) };
}

macro_rules! operators {
    ($($(#[$doc:meta])* $name:ident $text:literal,)*) => {
        /// A kind of operation in a program.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum Operator {
            $($(#[$doc])* $name,)*
        }

        impl Operator {
            /// Every operator, in the order of their numbers in files. A new one goes at the end.
            #[doc(hidden)]
            pub const ALL: &[Self] = &[$(Self::$name),*];
        }

        impl fmt::Display for Operator {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(match self {
                    $(Self::$name => $text,)*
                })
            }
        }
    };
}

operators! {
    /// An input, clear or encrypted.
    Input "input",
    /// Values that are known before the program runs.
    Constant "constant",
    /// A sum, `+`.
    Add "sum",
    /// A difference, `-`.
    Subtract "difference",
    /// A product, `*`.
    Multiply "product",
    /// Whatever moves, weights and adds elements: a product with a constant matrix, a convolution, a slice.
    Linear "linear map",
    /// A sum over the first axis.
    SumRows "sum of rows",
    /// A change of type.
    Cast "cast",
    /// A function of reals.
    Function "function",
    /// The greater of two values, as in a ReLU.
    Max "maximum",
    /// The lesser of two values.
    Min "minimum",
    /// Whether one value is greater than another.
    Compare "comparison",
    /// Whether two integers are equal.
    Equal "equality",
    /// A choice by a flag.
    Select "selection",
    /// An entry of a table.
    Lookup "lookup",
    /// A range that you vouch for.
    Assume "assumed range",
    /// A CKKS bootstrap, which the planner places.
    Refresh "bootstrap",
    /// A sum of decision trees, on an input that is encrypted as digits.
    Forest "forest",
    /// A quotient of integers, `/`.
    Divide "quotient",
    /// A remainder of integers, `%`.
    Remainder "remainder",
}

/// An operation, and the line of your code that made it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct Origin {
    /// The kind of the operation.
    pub operator: Operator,
    /// The source file, or else the node of an imported model.
    pub file: Arc<str>,
    /// The line in that file, from 1, or 0 for a node.
    pub line: u32,
}

#[doc(hidden)]
impl Origin {
    /// Returns the origin of an operation at a line of a file, or with line 0 at a node of a model.
    pub fn new(operator: Operator, file: Arc<str>, line: u32) -> Self {
        Self { operator, file, line }
    }

    /// Returns the origin as text for a table or a listing, where a model's names must not act as control characters.
    pub fn one_line(&self) -> String {
        let escape = |character: char| match character.is_control() {
            true => character.escape_default().to_string(),
            false => character.to_string(),
        };
        self.to_string().chars().map(escape).collect()
    }

    /// Returns the origin of an operation at the line of the caller.
    #[track_caller]
    pub fn here(operator: Operator) -> Self {
        let location = std::panic::Location::caller();
        let foreign = FOREIGN_LINE.with_borrow(Clone::clone);
        let (file, line) = foreign.unwrap_or_else(|| (location.file().into(), location.line()));
        Self { operator, file, line }
    }

    /// Traces some operations as if they were written at a line of a program in another language.
    pub fn within<T>(file: &str, line: u32, trace: impl FnOnce() -> T) -> T {
        let outer = FOREIGN_LINE.replace(Some((file.into(), line)));
        let result = trace();
        FOREIGN_LINE.set(outer);
        result
    }

    /// Returns the file and the line, or the name of a model's node.
    pub fn place(&self) -> String {
        if self.line == 0 { self.file.to_string() } else { format!("{}:{}", self.file, self.line) }
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the {} at {}", self.operator, self.place())
    }
}
