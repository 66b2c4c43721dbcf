//! Batches of rows. A file has any number, each in its own envelope, so that they stream.

use super::*;
use commons::file::{Load, Save};
use program::prelude::EncryptedValues;
use std::io::Read as _;
use std::path::Path;

/// A batch, with its place in its file.
struct Numbered {
    batch: EncryptedRows,
    index: usize,
    is_last: bool,
}

macro_rules! stored {
    ($($type:ty, $($values:ident).+;)*) => {$(
        impl Stored for $type {
            const KIND: Kind = Kind::EncryptedRows;
            const WORD: WordType = WordType::U64;

            fn fingerprints(&self) -> Fingerprints {
                self.$($values).+.fingerprints()
            }
        }
    )*};
}

stored! {
    EncryptedRows, values;
    Numbered, batch.values;
}

impl EncryptedRows {
    fn write(&self, output: &mut Writer, index: usize, is_last: bool) -> Read {
        output.sizes([index, is_last.into(), self.rows])?;
        self.values.encode(output)
    }

    /// Writes one or more batches to a file, as they come. It appears whole, or at the first error not at all.
    pub fn save_all<E: From<FileError>>(
        path: impl AsRef<Path>,
        batches: impl IntoIterator<Item = Result<Self, E>>,
    ) -> Result<(), E> {
        let (mut batches, mut failure) = (batches.into_iter().enumerate().peekable(), None);
        let saved = file::replace(path.as_ref(), false, |file| {
            Reader::require(batches.peek().is_some(), "it would have no batch")?;
            while let Some((index, batch)) = batches.next() {
                let batch =
                    batch.map_err(|error| failure = Some(error)).map_err(|()| FileError::Empty)?;
                Numbered { batch, index, is_last: batches.peek().is_none() }.write_to(file)?;
            }
            Ok(())
        });
        failure.map_or(saved.map_err(E::from), Err)
    }

    /// Reads such a file, a batch at a time. It ends with an error if one is missing or out of place.
    pub fn load_all(path: impl AsRef<Path>) -> impl Iterator<Item = Result<Self, FileError>> {
        let (path, mut first) = (path.as_ref().to_owned(), None);
        let (mut file, mut offset) = (std::fs::File::open(&path).map_err(FileError::from), 0);
        let mut read = move |index: usize| {
            let mut counted = file.as_mut().map_err(|error| error.clone())?.take(u64::MAX);
            let next = Numbered::read_from(&mut counted).map_err(|error| error.after(offset))?;
            offset += u64::MAX - counted.limit();
            let belongs = *first.get_or_insert(next.fingerprints()) == next.fingerprints();
            Reader::require(next.index == index && belongs, "a batch is missing, or out of place")?;
            let has_more = next.is_last && counted.read(&mut [0])? > 0;
            if has_more { Err(FileError::Trailing) } else { Ok(next) }
        };
        let mut index = Some(0);
        std::iter::from_fn(move || {
            let next = read(index?).map_err(|error| error.at(&path));
            index = next.as_ref().ok().filter(|it| !it.is_last).map(|it| it.index + 1);
            Some(next.map(|it| it.batch))
        })
    }
}

impl Encode for EncryptedRows {
    fn encode(&self, output: &mut Writer) -> Read {
        self.write(output, 0, true)
    }
}

impl Encode for Numbered {
    fn encode(&self, output: &mut Writer) -> Read {
        self.batch.write(output, self.index, self.is_last)
    }
}

impl Decode for Numbered {
    fn decode(input: &mut Reader) -> Read<Self> {
        let [index, last, rows] = input.sizes()?;
        Reader::require(
            last <= 1 && (1..=MAX_ELEMENTS).contains(&rows),
            "a count is out of range",
        )?;
        let batch = EncryptedRows { values: EncryptedValues::decode(input)?, rows };
        Ok(Self { batch, index, is_last: last == 1 })
    }
}

impl Decode for EncryptedRows {
    fn decode(input: &mut Reader) -> Read<Self> {
        let Numbered { batch, index, is_last } = Numbered::decode(input)?;
        Reader::require(index == 0 && is_last, "it is one of several batches: use `load_all`")?;
        Ok(batch)
    }
}
