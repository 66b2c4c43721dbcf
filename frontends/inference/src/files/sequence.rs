//! A query or a reply as a stream of batches, each in its own envelope, which must all belong together.

use super::rows::{Envelope, Head, read_is_reply};
use crate::batch::{EncryptedRows, Names, Place};
use commons::file::{self, Decode, Encode, FileError, Fingerprints, Loader, Outcome, Reader, Save};
use commons::fingerprint::Fingerprint;
use std::io::{self, Read, Write};

/// What the batches of one file must agree on, and how many of them have passed.
#[derive(Default)]
struct Sequence {
    first: Option<(Fingerprints, Option<Names>)>,
    count: usize,
}

impl Sequence {
    /// Refuses a batch that is not the next one of the query or the reply that the first began.
    fn admit(&mut self, fingerprints: Fingerprints, place: Place) -> Outcome {
        self.count += 1;
        let position = self.count;
        let (first_fingerprints, first_names) =
            *self.first.get_or_insert((fingerprints, place.names));
        let query = |names: Option<Names>| names.map(|names| names.query);
        Reader::require(
            fingerprints == first_fingerprints && query(place.names) == query(first_names),
            format_args!("batch {position} belongs to another query than batch 1"),
        )?;
        Reader::require(
            place.names == first_names,
            format_args!("batch {position} belongs to another reply than batch 1"),
        )?;
        Reader::require(
            place.index == position - 1,
            format_args!(
                "batch {} is where batch {position} belongs: one is missing, repeated or out of place",
                place.index.saturating_add(1)
            ),
        )
    }
}

/// Writes the batches of one query or reply to a stream, as they come.
pub struct BatchWriter {
    name: Fingerprint,
    sequence: Sequence,
}

impl BatchWriter {
    /// Starts a query or a reply under a random name.
    pub fn new() -> Result<Self, FileError> {
        let mut bytes = [0; 16];
        getrandom::fill(&mut bytes).map_err(|error| io::Error::other(error.to_string()))?;
        Ok(Self::named(Fingerprint::from_bytes(bytes)))
    }

    pub(super) fn named(name: Fingerprint) -> Self {
        Self { name, sequence: Sequence::default() }
    }

    /// Returns the name, which a reply to these batches has as its [query](EncryptedRows::query).
    pub fn name(&self) -> Fingerprint {
        self.name
    }

    /// Writes the next batch. A fresh one gets the next place, and any other must have it.
    pub fn write(
        &mut self,
        batch: EncryptedRows,
        is_last: bool,
        sink: impl Write,
    ) -> Result<(), FileError> {
        let names = Some(Names { query: self.name, file: self.name });
        let place = batch.place.unwrap_or(Place { index: self.sequence.count, is_last, names });
        let head = Head { place, is_detached: false, rows: batch.rows };
        self.write_envelope(Envelope { head, values: batch.values }, is_last, sink)
    }

    /// Writes a batch that has its place, and gives it this file's name unless it has another.
    pub(super) fn write_envelope(
        &mut self,
        mut envelope: Envelope<impl Encode>,
        is_last: bool,
        sink: impl Write,
    ) -> Outcome {
        let place = &mut envelope.head.place;
        self.sequence.admit(envelope.values.fingerprints(), *place)?;
        let cause = if is_last { "are missing" } else { "follow, though it is the last" };
        Reader::require(
            place.is_last == is_last,
            format_args!("after batch {}, other batches {cause}", self.sequence.count),
        )?;
        if let Some(names) = &mut place.names
            && names.file == Fingerprint::default()
        {
            names.file = self.name;
        }
        envelope.write_to(sink)
    }
}

/// What a batch says of itself before its ciphertexts.
#[derive(Clone, Copy, Debug)]
pub struct BatchOutline {
    /// How many rows the batch has.
    pub rows: usize,
    /// Whether the batch is part of a reply, and not of a query.
    pub is_reply: bool,
}

/// Reads the batches of a stream that holds one query or reply, and nothing after it.
///
/// It ends after the last batch, or with an error at one that is missing, repeated or out of place.
pub struct BatchReader<R> {
    source: R,
    loader: Loader,
    /// The bytes that have been read.
    offset: u64,
    sequence: Sequence,
    has_ended: bool,
}

impl<R: Read> BatchReader<R> {
    /// Starts to read a stream, each batch within the limits of `loader`.
    pub fn new(source: R, loader: Loader) -> Self {
        Self { source, loader, offset: 0, sequence: Sequence::default(), has_ended: false }
    }

    /// Checks the places and the checksums of the batches in constant memory, without unpacking their ciphertexts.
    pub fn outlines(mut self) -> impl Iterator<Item = Result<BatchOutline, FileError>> {
        let outline = |input: &mut Reader| {
            let head = Head::read(input)?;
            let is_reply = read_is_reply(input)?;
            input.skip_rest()?;
            Ok((BatchOutline { rows: head.rows, is_reply }, input.fingerprints(), head.place))
        };
        std::iter::from_fn(move || {
            self.advance(|loader, source| file::read_as::<Envelope, _>(loader, source, outline))
        })
    }

    /// Reads the next batch, with its ciphertexts as a `V`.
    pub(super) fn envelope<V: Decode>(&mut self) -> Option<Outcome<Envelope<V>>> {
        self.advance(|loader, source| {
            let envelope: Envelope<V> = loader.read_from(source)?;
            let (fingerprints, place) = (envelope.values.fingerprints(), envelope.head.place);
            Ok((envelope, fingerprints, place))
        })
    }

    /// Takes in the next envelope, of which `read` returns something with its fingerprints and its place.
    fn advance<T>(
        &mut self,
        read: impl FnOnce(&Loader, &mut dyn Read) -> Outcome<(T, Fingerprints, Place)>,
    ) -> Option<Outcome<T>> {
        if std::mem::replace(&mut self.has_ended, true) {
            return None;
        }
        let mut counted = (&mut self.source).take(u64::MAX);
        let found = read(&self.loader, &mut counted).map_err(|error| error.after(self.offset));
        self.offset += u64::MAX - counted.limit();
        Some(found.and_then(|(value, fingerprints, place)| {
            self.sequence.admit(fingerprints, place)?;
            if place.is_last && self.source.read(&mut [0])? > 0 {
                return Err(FileError::Trailing);
            }
            self.has_ended = place.is_last;
            Ok(value)
        }))
    }
}

impl<R: Read> Iterator for BatchReader<R> {
    type Item = Result<EncryptedRows, FileError>;

    fn next(&mut self) -> Option<Self::Item> {
        Some(self.envelope()?.map(Envelope::into_rows))
    }
}
