//! The envelope of one batch of rows. A query or a reply is a [sequence](super::sequence) of them.

use crate::batch::{EncryptedRows, Names, Place};
use client::plan::limits::MAX_ELEMENTS;
use client::prelude::EncryptedValues;
use commons::file::{
    Decode, Encode, Fingerprints, Kind, Outcome, Reader, Stored, WordType, Writer,
};
use commons::fingerprint::Fingerprint;

/// The flag of the last batch of a query or a reply.
const LAST: usize = 1;
/// The flag of a batch whose [`Names`] follow its count of rows.
const NAMED: usize = 2;
/// The flag of one of several batches that was written by itself, as it is for another rank.
const DETACHED: usize = 4;

/// The most bytes of a batch's envelope before its ciphertexts: three counts and two names.
pub const BATCH_HEAD_BYTES: u64 = 3 * 8 + 2 * 16;

/// The place that is written for a batch that has none.
const NOWHERE: Place = Place { index: 0, is_last: true, names: None };

/// The fields before a batch's ciphertexts.
pub(super) struct Head {
    pub place: Place,
    pub is_detached: bool,
    pub rows: usize,
}

/// A batch as its envelope holds it.
pub(super) struct Envelope<V = EncryptedValues> {
    pub head: Head,
    pub values: V,
}

impl Envelope {
    pub(super) fn into_rows(self) -> EncryptedRows {
        EncryptedRows { values: self.values, rows: self.head.rows, place: Some(self.head.place) }
    }
}

impl Head {
    fn write(&self, output: &mut Writer) -> Outcome {
        let Place { index, is_last, names } = self.place;
        let flags = LAST * usize::from(is_last)
            + NAMED * usize::from(names.is_some())
            + DETACHED * usize::from(self.is_detached);
        output.sizes([index, flags, self.rows])?;
        if let Some(Names { query, file }) = names {
            write_name(output, query)?;
            write_name(output, file)?;
        }
        Ok(())
    }

    pub(super) fn read(input: &mut Reader) -> Outcome<Self> {
        let [index, flags, rows] = input.sizes()?;
        Reader::require(
            flags <= (LAST | NAMED | DETACHED) && (1..=MAX_ELEMENTS).contains(&rows),
            "a count is out of range",
        )?;
        let mut place = Place { index, is_last: flags & LAST != 0, names: None };
        if flags & NAMED != 0 {
            place.names = Some(Names { query: read_name(input)?, file: read_name(input)? });
        }
        Ok(Self { place, is_detached: flags & DETACHED != 0, rows })
    }
}

/// Reads the first field of the ciphertexts that follow a [`Head`], and returns whether they are a reply's.
pub(super) fn read_is_reply(input: &mut Reader) -> Outcome<bool> {
    Ok(input.sizes()? == [1])
}

fn write_name(output: &mut Writer, name: Fingerprint) -> Outcome {
    let number = u128::from_le_bytes(name.to_bytes());
    output.items(&[number as u64, (number >> 64) as u64])
}

fn read_name(input: &mut Reader) -> Outcome<Fingerprint> {
    let [low, high] = input.array::<u64, 2>()?.map(u128::from);
    Ok(Fingerprint::from_bytes((high << 64 | low).to_le_bytes()))
}

impl<V: Stored> Stored for Envelope<V> {
    const KIND: Kind = Kind::EncryptedRows;
    const WORD: WordType = WordType::U64;

    fn fingerprints(&self) -> Fingerprints {
        self.values.fingerprints()
    }
}

impl<V: Encode> Encode for Envelope<V> {
    fn encode(&self, output: &mut Writer) -> Outcome {
        self.head.write(output)?;
        self.values.encode(output)
    }
}

impl<V: Decode> Decode for Envelope<V> {
    fn decode(input: &mut Reader) -> Outcome<Self> {
        Ok(Self { head: Head::read(input)?, values: V::decode(input)? })
    }
}

commons::serde_as_file!([] EncryptedRows);

impl Stored for EncryptedRows {
    const KIND: Kind = Kind::EncryptedRows;
    const WORD: WordType = WordType::U64;

    fn fingerprints(&self) -> Fingerprints {
        self.values.fingerprints()
    }
}

impl Encode for EncryptedRows {
    fn encode(&self, output: &mut Writer) -> Outcome {
        let place = self.place.unwrap_or(NOWHERE);
        Head { place, is_detached: !place.is_whole(), rows: self.rows }.write(output)?;
        self.values.encode(output)
    }
}

impl Decode for EncryptedRows {
    fn decode(input: &mut Reader) -> Outcome<Self> {
        let Envelope { head: Head { place, is_detached, rows }, values } =
            <Envelope>::decode(input)?;
        // What is left of a file that was cut between two batches must not pass for all of it.
        Reader::require(
            is_detached != place.is_whole(),
            "it is one of several batches: use `load_all`",
        )?;
        Ok(Self { values, rows, place: (place != NOWHERE).then_some(place) })
    }
}
