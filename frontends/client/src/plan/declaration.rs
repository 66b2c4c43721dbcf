//! What is declared of a plan's inputs and outputs.

use crate::error::program::{Outcome, ProgramError};
use crate::origin::Origin;
use crate::plan::codes::{Code, CodeFunction, Extent, Source};
use crate::plan::number::ElementType;
use crate::plan::planes::Planes;
use commons::interval::Interval;
use std::iter::zip;
use std::sync::Arc;

/// What is declared of an input or an output.
#[derive(Clone, Debug, PartialEq)]
pub struct Declaration {
    /// The name that its values have in [`Values`](crate::prelude::Values).
    pub name: String,
    /// The length of each axis.
    pub shape: Arc<[usize]>,
    /// The type of the elements.
    pub kind: ElementType,
    /// Whether the tensor is encrypted, and not a clear input of the server's.
    pub encrypted: bool,
    /// The ranges of the elements, which repeat if there are fewer ranges than elements.
    pub ranges: Arc<[Interval]>,
    /// How the tensor travels, if it is encrypted.
    pub form: Form,
    /// How the key's owner makes the tensor.
    pub encoding: InputEncoding,
}

/// How an input is made from the values that a user gives.
#[derive(Clone, Debug, PartialEq)]
pub enum InputEncoding {
    /// It is the values of its own name.
    Plain,
    /// It has the digits that a forest compares.
    Planes(Arc<Planes>),
    /// It is a function of each element of a source.
    Code(Arc<Code>),
}

/// How an encrypted tensor travels.
#[derive(Clone, Debug, PartialEq)]
pub enum Form {
    /// An input is encrypted with the secret key, and an output is decrypted as it is.
    Usual,
    /// The input may be encrypted with the public key.
    Public,
    /// The output is flooded (circuit privacy), for the key's owner.
    Sanitized,
    /// The output has a [flag](super::flags) for each row, which says whether the row stayed in its ranges.
    Flag,
    /// The output's rows are additive [shares](super::shares) of one row of totals, which has its range.
    Shares,
    /// The output stays with the server, which [switches](super::switch) it to the plan's tail.
    Switched,
    /// The output stays with the server, which gives the plan's tail a flag that says whether it is negative.
    SwitchedSign,
    /// The tensor goes from one evaluator to another. For each set of parameters it has a level, and a bound on its
    /// noise in doublings of the public key's.
    Relayed(Arc<[(usize, u32)]>),
}

impl Declaration {
    /// Returns the declaration of a range that a user vouches for.
    pub fn assumed(
        origin: &Origin,
        kind: ElementType,
        shape: &[usize],
        ranges: &Arc<[Interval]>,
    ) -> Self {
        Self {
            name: origin.to_string(),
            shape: shape.into(),
            kind,
            encrypted: false,
            ranges: ranges.clone(),
            form: Form::Usual,
            encoding: InputEncoding::Plain,
        }
    }

    /// Returns the declaration of an encrypted input that holds some planes.
    pub fn of_planes(name: String, planes: Planes) -> Self {
        Self {
            name,
            shape: planes.frame().into(),
            kind: ElementType::Exact,
            encrypted: true,
            ranges: [Interval::Integer(0, 1)].into(),
            form: Form::Usual,
            encoding: InputEncoding::Planes(planes.into()),
        }
    }

    /// Returns the declaration of an encrypted input that is the values of its own name.
    pub fn plain(
        name: String,
        shape: Arc<[usize]>,
        kind: ElementType,
        ranges: Arc<[Interval]>,
    ) -> Self {
        Self {
            name,
            shape,
            kind,
            encrypted: true,
            ranges,
            form: Form::Usual,
            encoding: InputEncoding::Plain,
        }
    }

    /// Returns the declaration of an encrypted input that is a code of all of its source. It is named after both.
    pub fn of_code(code: Code, range: Interval) -> Self {
        let Source { name, shape, ranges, .. } = &*code.source;
        let len = shape.iter().product::<usize>() / code.stride;
        let shape = match shape.first() {
            _ if code.stride == 1 => shape.clone(),
            Some(&rows) if len.is_multiple_of(rows) => [rows, len / rows].into(),
            _ => [len].into(),
        };
        let (name, ranges) = match code.function {
            CodeFunction::Value => (name.clone(), ranges.clone()),
            function => {
                (format!("{name}, {} of {}: {function}", code.place, code.stride), [range].into())
            }
        };
        Self::plain(name, shape, code.kind(), ranges).with_code(code)
    }

    /// Returns the code that gives a plain input's own values.
    pub fn plain_code(&self) -> Code {
        let Self { name, shape, kind, ranges, .. } = self.clone();
        let source =
            Source { name, shape, kind, ranges, extent: Extent::Whole, is_nullable: false };
        Code { source: source.into(), stride: 1, place: 0, function: CodeFunction::Value }
    }

    /// Returns this input with another code.
    #[must_use]
    pub fn with_code(&self, code: Code) -> Self {
        Self { encoding: InputEncoding::Code(code.into()), ..self.clone() }
    }

    /// Returns this tensor in another form.
    #[must_use]
    pub fn in_form(&self, form: &Form) -> Self {
        Self { form: form.clone(), ..self.clone() }
    }

    /// Returns the name that the tensor's values are given under.
    pub fn source_name(&self) -> &str {
        match &self.encoding {
            InputEncoding::Plain => &self.name,
            InputEncoding::Planes(planes) => &planes.source,
            InputEncoding::Code(code) => &code.source.name,
        }
    }

    /// Returns the digits that the input has, if it is a forest's.
    pub fn planes(&self) -> Option<&Arc<Planes>> {
        if let InputEncoding::Planes(planes) = &self.encoding { Some(planes) } else { None }
    }

    /// Returns the input's code, if it has one.
    pub fn code(&self) -> Option<&Code> {
        if let InputEncoding::Code(code) = &self.encoding { Some(code) } else { None }
    }

    /// Returns whether the input is given in blocks of rows, as a column of a table.
    pub fn is_column(&self) -> bool {
        self.code().is_some_and(|code| code.source.extent != Extent::Whole)
    }

    /// Returns the number of elements.
    #[allow(clippy::len_without_is_empty, reason = "a tensor is never empty")]
    pub fn len(&self) -> usize {
        self.shape.iter().product()
    }

    /// Refuses the first value that is outside its range.
    pub fn check(&self, words: &[u64]) -> Outcome {
        for (index, (&word, range)) in zip(words, self.ranges.iter().cycle()).enumerate() {
            if !range.contains(self.kind.point(word)) {
                return Err(ProgramError::OutsideRange {
                    name: self.name.clone(),
                    position: position(&self.shape, index),
                    value: self.kind.show(word),
                    range: range.to_string(),
                });
            }
        }
        Ok(())
    }
}

/// Returns an element's index along each axis of a shape.
pub(crate) fn position(shape: &[usize], mut index: usize) -> Vec<usize> {
    let mut position = vec![0; shape.len()];
    for (coordinate, size) in zip(&mut position, shape).rev() {
        *coordinate = index % size;
        index /= size;
    }
    position
}
