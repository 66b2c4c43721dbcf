//! Clear inputs and outputs, by name.

use crate::error::program::{Outcome, ProgramError};
use crate::plan::codes::Source;
use crate::plan::declaration::{Declaration, position};
use crate::plan::number::{ElementType, Number, Words};
use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

/// Named tensors of clear values, which are the inputs to encrypt or the decrypted outputs.
///
/// Each tensor is a flat list in row-major order, so its last axis runs fastest. `Debug` shows only the names.
///
/// ```
/// use pozzolan::prelude::*;
///
/// let values = Values::new().with("weights", &[0.5, -1.0]).with("counts", &[3_i64, 40]);
/// assert_eq!(values.get::<i64>("counts")?, [3, 40]);
/// assert!(values.get::<f64>("counts").is_err());
/// # Ok::<(), ProgramError>(())
/// ```
#[derive(Clone, Default)]
pub struct Values {
    #[doc(hidden)]
    pub tensors: BTreeMap<String, (ElementType, Words)>,
    /// For each tensor that has a missing element, which of its elements are.
    missing: BTreeMap<String, Arc<[bool]>>,
}

impl Values {
    /// Returns a set with no values.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a tensor, in place of any that has this name.
    #[must_use]
    pub fn with<T: Number>(self, name: &str, values: &[T]) -> Self {
        self.with_words(name, T::KIND, values.iter().map(|value| value.to_word()).collect())
    }

    /// Adds a tensor whose elements may be missing, as those of a nullable column of a table may.
    #[must_use]
    pub fn with_nullable<T: Number>(self, name: &str, values: &[Option<T>]) -> Self {
        let words = values.iter().map(|value| value.map_or(0, T::to_word)).collect();
        let mut all = self.with_words(name, T::KIND, words);
        all.mark_missing(name, values.iter().map(Option::is_none).collect());
        all
    }

    /// Says which elements of a tensor are missing.
    #[doc(hidden)]
    pub fn mark_missing(&mut self, name: &str, missing: Arc<[bool]>) {
        if missing.contains(&true) {
            self.missing.insert(name.to_owned(), missing);
        }
    }

    /// Returns which elements of a tensor are missing, if any is.
    #[doc(hidden)]
    pub fn missing(&self, name: &str) -> Option<&[bool]> {
        self.missing.get(name).map(|missing| &**missing)
    }

    /// Removes the tensor of this name, if there is one.
    #[must_use]
    pub fn without(mut self, name: &str) -> Self {
        self.tensors.remove(name);
        self.missing.remove(name);
        self
    }

    /// Adds a tensor that is given as words, in place of any that has this name.
    #[doc(hidden)]
    pub fn with_words(mut self, name: &str, kind: ElementType, words: Words) -> Self {
        self.tensors.insert(name.to_owned(), (kind, words));
        self.missing.remove(name);
        self
    }

    /// Returns the names, in alphabetical order.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.tensors.keys().map(String::as_str)
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.tensors.contains_key(name)
    }

    /// Returns the elements of a tensor.
    ///
    /// # Errors
    ///
    /// Fails if no tensor has this name and this type, or if an element is missing. [`Self::get_nullable`] allows
    /// missing elements.
    pub fn get<T: Number>(&self, name: &str) -> Result<Vec<T>, ProgramError> {
        Ok(self.present(name, T::KIND, None)?.iter().map(|&word| T::from_word(word)).collect())
    }

    /// Returns the elements of a tensor, with `None` for each missing element. For example, the mean of no rows is
    /// missing.
    pub fn get_nullable<T: Number>(&self, name: &str) -> Result<Vec<Option<T>>, ProgramError> {
        let missing = self.missing(name);
        let element = |(index, &word): (usize, &u64)| {
            (!missing.is_some_and(|missing| missing[index])).then(|| T::from_word(word))
        };
        Ok(self.words(name, T::KIND, None)?.iter().enumerate().map(element).collect())
    }

    pub(crate) fn typed_words(&self, name: &str) -> Outcome<(ElementType, &Words)> {
        let known = || self.tensors.keys().cloned().collect();
        let missing = || ProgramError::Missing { name: name.to_owned(), known: known() };
        self.tensors.get(name).map(|(kind, words)| (*kind, words)).ok_or_else(missing)
    }

    /// Returns the words of a tensor, unless one is missing.
    fn present(&self, name: &str, kind: ElementType, len: Option<usize>) -> Outcome<&Words> {
        let words = self.words(name, kind, len)?;
        match self.missing(name).and_then(|missing| missing.iter().position(|&flag| flag)) {
            Some(index) => Err(ProgramError::MissingElement { name: name.to_owned(), index }),
            None => Ok(words),
        }
    }

    fn words(&self, name: &str, kind: ElementType, len: Option<usize>) -> Outcome<&Words> {
        let (own_kind, words) = self.typed_words(name)?;
        let len = len.unwrap_or(words.len());
        if own_kind == kind && words.len() == len {
            return Ok(words);
        }
        let describe =
            |len, kind| format!("{len} value{} of {kind}", if len == 1 { "" } else { "s" });
        Err(ProgramError::Mismatch {
            name: name.to_owned(),
            expected: describe(len, kind),
            found: describe(words.len(), own_kind),
        })
    }

    /// Returns the number of rows that are given of a column, counting one that is not whole.
    pub(crate) fn row_count(&self, source: &Source) -> Outcome<usize> {
        Ok(self.words(&source.name, source.kind, None)?.len().div_ceil(source.row_len()))
    }

    /// Refuses the values of a source unless there are so many, and each is in its range or may be missing.
    pub(crate) fn check_source(&self, source: &Source, len: usize) -> Outcome {
        let Source { name, kind, ranges, shape, .. } = source;
        let get = if source.is_nullable { Self::words } else { Self::present };
        let words = get(self, name, *kind, Some(len))?;
        let missing = self.missing(name);
        for (index, (&word, range)) in words.iter().zip(ranges.iter().cycle()).enumerate() {
            if !range.contains(kind.point(word)) && !missing.is_some_and(|missing| missing[index]) {
                return Err(ProgramError::OutsideRange {
                    name: name.clone(),
                    position: position(shape, index),
                    value: kind.show(word),
                    range: range.to_string(),
                });
            }
        }
        Ok(())
    }

    /// Returns the words of an input as [`Self::input`] does. Of a column, whose values the caller has checked, it returns
    /// the block that starts at a row.
    #[doc(hidden)]
    pub fn block(&self, input: &Declaration, first_row: usize) -> Outcome<Words> {
        let Some(code) = input.code().filter(|_| input.is_column()) else {
            return self.input(input);
        };
        let Source { name, kind, .. } = &*code.source;
        let words = self.words(name, *kind, None)?;
        let start = words.len().min(first_row * code.source.row_len());
        let missing = self.missing(name).map(|missing| &missing[start..]);
        Ok(code.encode(&words[start..], missing, input.len()).into())
    }

    /// Returns the words of an input, if they have its declared type, length and ranges. Of a column it returns the first
    /// block, and leaves its rows to `Interface::given_rows`.
    #[doc(hidden)]
    pub fn input(&self, input: &Declaration) -> Outcome<Words> {
        if input.is_column() {
            return self.block(input, 0);
        }
        if let Some(code) = input.code() {
            let Source { name, kind, .. } = &*code.source;
            self.check_source(&code.source, input.len() * code.stride)?;
            let words = self.words(name, *kind, None)?;
            return Ok(code.encode(words, self.missing(name), input.len()).into());
        }
        if let Some(planes) = input.planes() {
            let source = self.present(&planes.source, planes.kind, Some(planes.source_len()))?;
            return planes.encode(source).map_err(|(index, range)| ProgramError::OutsideRange {
                name: planes.source.clone(),
                position: position(&planes.shape, index),
                value: planes.kind.show(source[index]),
                range: range.to_string(),
            });
        }
        let words = self.present(&input.name, input.kind, Some(input.len()))?;
        input.check(words)?;
        Ok(words.clone())
    }
}

impl fmt::Debug for Values {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.names()).finish()
    }
}
