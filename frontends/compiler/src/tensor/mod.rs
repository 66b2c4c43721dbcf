//! Tensors, which compute at once on known values and otherwise record what is done to them.
//!
//! A [`Tensor`] is a typed handle on a [`View`] of a trace. The operations are in [`argmax`], [`elementwise`], [`linear`],
//! [`logic`], [`order`], [`shape`], [`statistics`] and [`windows`]. Whatever only moves or sums elements is traced as one sparse linear map.

mod argmax;
mod elementwise;
mod linear;
mod logic;
mod operators;
mod order;
mod pick;
mod shape;
mod sliding_window;
mod source;
mod statistics;
mod view;
mod windows;

pub use sliding_window::SlidingWindow;
pub(crate) use source::Source;
pub(crate) use statistics::{MAX_GROUPS, Rows};
pub(crate) use view::{Statistic, Traced, View};

use crate::graph::{Node, Op};
use crate::memory::require_memory;
use client::error::program::{Outcome, within};
use client::plan::codes::{self, CodeFunction};
use client::plan::declaration::{Declaration, Form, InputEncoding};
use client::plan::limits::MAX_ELEMENTS;
use client::plan::number::Words;
use client::prelude::{Number, Operator, Origin, ProgramError};
use commons::interval::Interval;
use std::collections::HashSet;
use std::fmt;
use std::marker::PhantomData;
use std::ops::RangeInclusive;
use std::sync::Arc;
use view::element_count;

/// An array of `T` with a shape. Its operators broadcast, as NumPy's do, and its clones are cheap.
///
/// A tensor from [`Self::new`] has its values, and so has any result of only such tensors. A tensor that
/// depends on [`Self::encrypted`] or [`Self::clear`] records the computation, for a
/// [`Program`](crate::prelude::Program). So the same function runs at once for debugging, or is traced.
///
/// No operation panics. A refused operation gives a tensor that holds the error, as does every later operation
/// on that tensor, until [`Self::check`], [`Self::to_vec`] or the planner returns the error.
///
/// ```
/// use pozzolan::prelude::*;
///
/// let weights = Tensor::new(&[2, 2], &[1.0, -1.0, 2.0, 0.5]);
/// let layer = |x: &Tensor<f64>| (x.matmul(&weights) + 1.0).relu();
///
/// // On known values, the layer computes at once.
/// assert_eq!(layer(&Tensor::new(&[2], &[3.0, 1.0])).to_vec()?, [6.0, 0.0]);
///
/// // On an input, the layer is traced. The result has a shape, and no values yet.
/// let traced = layer(&Tensor::encrypted("x", &[8, 2], -4.0..=4.0));
/// assert_eq!(traced.shape(), [8, 2]);
/// assert!(traced.check().is_ok() && traced.to_vec().is_err());
///
/// // A shape that does not fit is an error, which later operations pass on.
/// assert!(layer(&Tensor::new(&[3], &[0.0; 3])).check().is_err());
/// # Ok::<(), ProgramError>(())
/// ```
pub struct Tensor<T>(pub(crate) Outcome<View>, PhantomData<T>);

/// An integer [`Number`]. No other crate can implement this trait.
pub trait Whole: Number {}

macro_rules! wrapping {
    ($($type:ty),*) => {$(impl Whole for std::num::Wrapping<$type> {})*};
}
wrapping!(u8, u16, u32, u64, i8, i16, i32, i64);
impl Whole for i64 {}

/// How an input reaches the side that evaluates.
#[derive(PartialEq)]
enum Secrecy {
    Encrypted,
    Clear,
}

/// Checks ranges that repeat over the elements of a shape, and converts them.
fn ranges_of<T: Number>(
    origin: &Origin,
    shape: &[usize],
    ranges: &[RangeInclusive<T>],
) -> Outcome<Arc<[Interval]>> {
    let len = element_count(origin, shape)?;
    let count = ranges.len();
    let reason = format_args!("{count} ranges do not repeat over the shape {shape:?}");
    origin.require(count > 0 && len.is_multiple_of(count), reason)?;
    let convert = |given: &RangeInclusive<T>| {
        let range = T::KIND.interval([given.start().to_word(), given.end().to_word()]);
        let reason = format_args!("the range {range} is empty, or is not finite");
        origin.require(T::KIND.fits(range), reason)?;
        Ok(range)
    };
    ranges.iter().map(convert).collect()
}

impl<T: Number> Tensor<T> {
    pub(crate) fn of(view: Outcome<View>) -> Self {
        Self(view, PhantomData)
    }

    pub(crate) fn view(&self) -> Outcome<&View> {
        self.0.as_ref().map_err(Clone::clone)
    }

    /// Traces an operation on this tensor at the caller's line, or passes on the tensor's error.
    #[track_caller]
    fn trace<U: Number>(
        &self,
        operator: Operator,
        make: impl FnOnce(&Origin, &View) -> Outcome<View>,
    ) -> Tensor<U> {
        let origin = Origin::here(operator);
        Tensor::of(self.view().and_then(|view| make(&origin, view)))
    }

    /// Returns a tensor of known values, with the last axis running fastest. In a program they are constants,
    /// which its plan holds.
    #[track_caller]
    pub fn new(shape: &[usize], values: &[T]) -> Self {
        let source = Some(Source::written(Origin::here(Operator::Constant)));
        Self::of(Self::literal(shape, values).0.map(|view| view.with_source(source)))
    }

    /// Returns known values that belong to whichever operation uses them.
    #[track_caller]
    fn literal(shape: &[usize], values: &[T]) -> Self {
        let origin = Origin::here(Operator::Constant);
        Self::of(element_count(&origin, shape).and_then(|len| {
            let reason = format_args!("the shape {shape:?} cannot have {} values", values.len());
            origin.require(len == values.len(), reason)?;
            within("elements in a tensor", &[len], MAX_ELEMENTS)?;
            require_memory(len, size_of::<u64>())?;
            let words: Words = values.iter().map(|value| value.to_word()).collect();
            if let Some(index) = words.iter().position(|&word| !T::KIND.holds(word)) {
                origin.require(false, format_args!("value {index} is {:?}", values[index]))?;
            }
            View::new(&origin, Op::Constant(words), Vec::new(), T::KIND, shape)
        }))
    }

    /// Declares an input that the key's owner encrypts.
    ///
    /// The range is public, so take it from what the values could be, never from what they are.
    #[track_caller]
    pub fn encrypted(name: &str, shape: &[usize], range: RangeInclusive<T>) -> Self {
        Self::input(name, shape, &[range], Secrecy::Encrypted)
    }

    /// Declares an encrypted input whose elements have different ranges. `ranges` repeats over the elements, so a
    /// matrix can have one range for each column.
    #[track_caller]
    pub fn encrypted_in(name: &str, shape: &[usize], ranges: &[RangeInclusive<T>]) -> Self {
        Self::input(name, shape, ranges, Secrecy::Encrypted)
    }

    /// Declares an input that the server supplies in the clear, for each run.
    #[track_caller]
    pub fn clear(name: &str, shape: &[usize], range: RangeInclusive<T>) -> Self {
        Self::input(name, shape, &[range], Secrecy::Clear)
    }

    #[track_caller]
    fn input(name: &str, shape: &[usize], ranges: &[RangeInclusive<T>], secrecy: Secrecy) -> Self {
        let origin = Origin::here(Operator::Input);
        Self::of(ranges_of(&origin, shape, ranges).and_then(|ranges| {
            let input = Declaration {
                name: name.to_owned(),
                shape: shape.into(),
                kind: T::KIND,
                encrypted: secrecy == Secrecy::Encrypted,
                ranges,
                form: Form::Usual,
                encoding: InputEncoding::Plain,
            };
            View::new(&origin, Op::Input(input.into()), Vec::new(), T::KIND, shape)
        }))
    }

    /// Returns the source that an encrypted input is.
    pub(crate) fn source(&self) -> Outcome<codes::Source> {
        let source = self.view()?.traced.node.plain_source().expect("it is an encrypted input");
        Ok(Arc::unwrap_or_clone(source))
    }

    /// Declares an input that is a source's own values, or else a flag for each of them.
    #[track_caller]
    pub(crate) fn coded(source: &Arc<codes::Source>, function: CodeFunction) -> Self {
        let origin = Origin::here(Operator::Input);
        let node = Node::coded(&origin, source, (1, 0), function, Interval::Integer(0, 1));
        Self::of(View::new(&origin, node.op, Vec::new(), T::KIND, &source.shape))
    }

    /// Says that a party computes this tensor, for [`Planner::place`](crate::prelude::Planner::place). The party
    /// does every operation from the inputs, or from the last `at`, up to here. A constant becomes the party's own.
    #[track_caller]
    pub fn at(&self, party: &str) -> Self {
        self.trace(Operator::Input, |origin, view| Ok(view.at(origin, &party.into())))
    }

    /// Lets several parties hold this constant, for [`Planner::place`](crate::prelude::Planner::place).
    #[track_caller]
    pub fn public(&self) -> Self {
        self.trace(Operator::Constant, |origin, view| {
            let reason = "only a constant is made public here: an input is, in its `Placement`";
            origin.require(view.constant().is_some(), reason)?;
            Ok(view.with_source(None))
        })
    }

    /// Names every operation that has no name yet, and that leads from the tensors in `from` to this one.
    #[doc(hidden)]
    pub fn label(&self, label: &str, from: &[&Self]) {
        let label = Arc::<str>::from(label);
        let start_views = from.iter().flat_map(|tensor| &tensor.0);
        let starts: HashSet<_> = start_views.map(|view| Arc::as_ptr(&view.traced)).collect();
        let mut pending = Vec::from_iter(&self.0);
        while let Some(View { traced, .. }) = pending.pop() {
            let is_start = starts.contains(&Arc::as_ptr(traced));
            if !is_start && traced.label.set(label.clone()).is_ok() {
                pending.extend(&traced.operands);
            }
        }
    }

    /// Returns the length along each axis. A tensor that holds an error has no axes.
    pub fn shape(&self) -> &[usize] {
        self.0.as_ref().map_or(&[], |view| &view.shape)
    }

    /// Returns the error of the first refused operation that this tensor depends on, if there was one.
    pub fn check(&self) -> Result<(), ProgramError> {
        self.view().map(drop)
    }

    /// Returns the tensor's values, or an error if the tensor depends on an input.
    pub fn to_vec(&self) -> Result<Vec<T>, ProgramError> {
        let view = self.view()?;
        let reason = "it depends on an input, so it has no values yet";
        view.traced.node.origin.require(view.constant().is_some(), reason)?;
        require_memory(view.len(), size_of::<T>())?;
        Ok(view.constant().into_iter().flatten().map(|&word| T::from_word(word)).collect())
    }
}

impl<T> Clone for Tensor<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone(), PhantomData)
    }
}

impl<T: Number> From<T> for Tensor<T> {
    /// Returns a constant with no axes.
    #[track_caller]
    fn from(value: T) -> Self {
        Self::literal(&[], &[value])
    }
}

impl<T: Number> From<&Self> for Tensor<T> {
    fn from(tensor: &Self) -> Self {
        tensor.clone()
    }
}

impl<T: Number> fmt::Debug for Tensor<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Tensor");
        match (&self.0, self.to_vec()) {
            (Err(error), _) => fields.field("error", error),
            (Ok(view), Ok(values)) => fields.field("shape", &view.shape).field("values", &values),
            (Ok(view), _) => {
                fields.field("shape", &view.shape).field("encrypted", &view.is_encrypted())
            }
        };
        fields.finish()
    }
}
