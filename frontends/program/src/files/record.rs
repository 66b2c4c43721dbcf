//! A list of words that describes something, and the small things that such lists share.

use super::*;
use crate::graph::{Form, Input};

/// The most bytes in a name or a path.
pub const MAX_TEXT: usize = 4096;

/// No modulus has as many bits as this.
const MAX_DOUBLINGS: usize = 1 << 13;

/// Words that are being written.
#[derive(Default)]
pub struct Record(pub Vec<u64>);

/// What is left to read of one.
pub struct Cursor<'a>(&'a [u64]);

impl Record {
    /// Adds some sizes.
    pub fn sizes(&mut self, sizes: impl IntoIterator<Item = usize>) {
        self.0.extend(sizes.into_iter().map(|size| size as u64));
    }

    /// Its length, then its words.
    pub fn list(&mut self, words: impl IntoIterator<Item = u64>) {
        let start = self.0.len();
        self.0.extend([0].into_iter().chain(words));
        self.0[start] = (self.0.len() - start - 1) as u64;
    }

    /// Adds a list of sizes.
    pub fn size_list(&mut self, sizes: &[usize]) {
        self.list(sizes.iter().map(|&size| size as u64));
    }

    /// Adds a text.
    pub fn text(&mut self, text: &str) {
        let word = |bytes: &[u8]| bytes.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte));
        self.sizes([text.len()]);
        self.0.extend(text.as_bytes().chunks(8).map(word));
    }

    pub(super) fn kind(&mut self, kind: Kind) {
        self.0.push(match kind {
            Kind::Real => 1,
            Kind::Exact => 2,
            Kind::Wrapping { bits, signed } => u64::from(bits) + u64::from(signed),
        });
    }

    pub(super) fn ranges(&mut self, ranges: &[Range]) {
        self.list(ranges.iter().flat_map(|range| range.words()));
    }

    pub(super) fn input(&mut self, input: &Input) {
        self.text(&input.name);
        self.size_list(&input.shape);
        self.kind(input.kind);
        match &input.form {
            Form::Usual => self.sizes([input.encrypted.into()]),
            Form::Public => self.sizes([2]),
            Form::Sanitized => self.sizes([3]),
            Form::Relayed(sets) => {
                self.sizes([4, sets.len()]);
                self.sizes(sets.iter().flat_map(|&(level, doublings)| [level, doublings as usize]));
            }
        }
        self.ranges(&input.ranges);
    }

    /// Its length, then its words.
    pub fn write(&self, output: &mut Writer) -> Read {
        output.sizes([self.0.len()]).and_then(|()| output.items(&self.0))
    }

    /// Reads one through `parse`. Only what `record` would write is accepted.
    pub fn read<T>(
        input: &mut Reader,
        parse: impl FnOnce(&mut Cursor) -> Read<T>,
        record: impl FnOnce(&T) -> Self,
    ) -> Read<T> {
        let [count] = input.sizes()?;
        // What is parsed takes several times the room of its words.
        input.expect::<u64>(&[count]).and_then(|()| input.reserve(32 * count as u64))?;
        let words = input.items(&[count])?;
        let parsed = parse(&mut Cursor(&words))?;
        Reader::require(record(&parsed).0 == words, "a record is not in its one form")
            .map(|()| parsed)
    }
}

impl<'a> Cursor<'a> {
    fn take(&mut self, count: usize) -> Read<&'a [u64]> {
        self.0.split_off(..count).ok_or_else(|| invalid("a record ends early"))
    }

    /// The next word.
    pub fn word(&mut self) -> Read<u64> {
        Ok(self.take(1)?[0])
    }

    /// The next word, as a real.
    pub fn real(&mut self) -> Read<f64> {
        self.word().map(f64::from_bits)
    }

    /// A size up to a limit.
    pub fn size(&mut self, limit: usize) -> Read<usize> {
        let word = self.word()?;
        Reader::require(
            word <= limit as u64,
            format_args!("a size of {word} is past its limit of {limit}"),
        )
        .map(|()| word as usize)
    }

    /// A 0 or a 1.
    pub fn flag(&mut self) -> Read<bool> {
        Ok(self.size(1)? == 1)
    }

    /// A count, then that many things.
    pub fn several<T>(
        &mut self,
        limit: usize,
        mut parse: impl FnMut(&mut Self) -> Read<T>,
    ) -> Read<Vec<T>> {
        (0..self.size(limit)?).map(|_| parse(self)).collect()
    }

    /// A count, then that many words.
    pub fn list(&mut self) -> Read<&'a [u64]> {
        let count = self.size(usize::MAX)?;
        self.take(count)
    }

    /// A list of values of a type.
    pub(super) fn values(&mut self, kind: Kind) -> Read<&'a [u64]> {
        let words = self.list()?;
        let usable = !words.is_empty() && words.iter().all(|&word| kind.holds(word));
        Reader::require(usable, format_args!("a list has no value, or one that is no {kind}"))
            .map(|()| words)
    }

    /// A text of at most 4,096 bytes.
    pub fn text(&mut self) -> Read<String> {
        let len = self.size(MAX_TEXT)?;
        let bytes = self.take(len.div_ceil(8))?.iter().flat_map(|word| word.to_le_bytes());
        String::from_utf8(bytes.take(len).collect()).map_err(invalid)
    }

    pub(super) fn kind(&mut self) -> Read<Kind> {
        match self.word()? {
            1 => Ok(Kind::Real),
            2 => Ok(Kind::Exact),
            code if matches!(code & !1, 8 | 16 | 32 | 64) => {
                Ok(Kind::Wrapping { bits: code as u32 & !1, signed: code & 1 == 1 })
            }
            code => Err(invalid(format!("there is no type {code}"))),
        }
    }

    /// Ranges that repeat over `len` elements.
    pub(super) fn ranges(&mut self, kind: Kind, len: usize) -> Read<Arc<[Range]>> {
        let ranges: Arc<[_]> = self
            .values(kind)?
            .as_chunks()
            .0
            .iter()
            .map(|&ends| Range::between(kind, ends))
            .collect();
        let usable = !ranges.is_empty()
            && len.is_multiple_of(ranges.len())
            && ranges.iter().all(|range| range.fits(kind));
        Reader::require(usable, "some ranges are empty, or do not fit their tensor")
            .map(|()| ranges)
    }

    /// A shape that a tensor can have.
    pub fn shape(&mut self) -> Read<Arc<[usize]>> {
        let shape = self.several(tensor::MAX_RANK, |it| it.size(usize::MAX))?;
        let count = error::within("elements in a tensor", &shape, crate::graph::MAX_ELEMENTS)
            .map_err(invalid)?;
        Reader::require(count > 0, "a shape is empty").map(|()| shape.into())
    }

    pub(super) fn input(&mut self) -> Read<Input> {
        let (name, shape, kind, number) =
            (self.text()?, self.shape()?, self.kind()?, self.size(4)?);
        let set = |it: &mut Self| Ok((it.size(usize::MAX)?, it.size(MAX_DOUBLINGS)? as u32));
        let form = match number {
            0 | 1 => Form::Usual,
            2 => Form::Public,
            3 => Form::Sanitized,
            _ => Form::Relayed(self.several(2, set)?.into()),
        };
        Ok(Input {
            ranges: self.ranges(kind, shape.iter().product())?,
            name,
            shape,
            kind,
            encrypted: number > 0,
            form,
        })
    }
}
