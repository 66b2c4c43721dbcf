//! Inputs that were encrypted apart and are joined for a run: the blocks of a table, and the inputs of a query.
//!
//! The file of such inputs starts with an index, and then has each tensor as a whole file of its own, with its own checksum.
//! So a run reads only the tensors that it needs, each when it needs it.

use crate::error::program::{Outcome, ProgramError, require};
use crate::host::fresh_generator;
use crate::plan::files::parts::halves;
use crate::plan::interface::Interface;
use crate::plan::key_files::SingleTensor;
use crate::plan::keys::{EncryptedTensor, MISSHAPEN};
use crate::plan::limits::{MAX_NODES, MAX_ROWS};
use crate::plan::spool::{HELD_BYTES, SharedFile};
use commons::file::{
    self, Cursor, FileError, Fingerprints, Loader, Reader, Record, Writer, file_bytes, to_bytes,
};
use commons::fingerprint::derive;
use specification::prelude::Fingerprint;
use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

const WORD: u64 = size_of::<u64>() as u64;

/// Some inputs of a plan, all under one key.
#[derive(Clone, Debug)]
pub(crate) struct Parts {
    fingerprints: Fingerprints,
    parts: Vec<Part>,
}

/// One block of every column of the table, or else some inputs that are no columns.
#[derive(Clone, Debug)]
struct Part {
    /// A random name, by which a part that is joined twice is known.
    id: [u64; 2],
    /// The rows of a block that are not padding, or else 0.
    rows: usize,
    /// The tensors, by port.
    tensors: BTreeMap<usize, Arc<Held>>,
}

/// A tensor, with the length of its file and of what its seeds stand for.
#[derive(Debug)]
struct Held {
    len: u64,
    mask_bytes: u64,
    place: Place,
}

#[derive(Debug)]
enum Place {
    Memory(EncryptedTensor),
    /// At an offset in a file.
    File(SharedFile, u64),
}

/// Keeps tensors in memory while they are few, and then in a temporary file.
#[derive(Default)]
pub(crate) struct Keeper {
    bytes: u64,
    file: Option<SharedFile>,
}

/// The ports of a part's tensors, each with the two lengths of a [`Held`].
type Entries = Vec<[u64; 3]>;

impl Keeper {
    /// Counts a tensor, and returns whether it stays in memory.
    fn has_room(&mut self, [len, mask_bytes]: [u64; 2]) -> bool {
        self.bytes = self.bytes.saturating_add(len.saturating_mul(3).max(mask_bytes));
        self.bytes <= HELD_BYTES
    }

    fn spool(&mut self, bytes: &[u8]) -> file::Outcome<Place> {
        let file = match &self.file {
            Some(file) => file,
            None => self.file.insert(SharedFile::temporary()?),
        };
        Ok(Place::File(file.clone(), file.append(bytes)?))
    }
}

impl Held {
    fn bytes(&self, plan: Fingerprint) -> file::Outcome<Vec<u8>> {
        match &self.place {
            Place::Memory(tensor) => to_bytes(&SingleTensor(plan, Cow::Borrowed(tensor))),
            Place::File(file, offset) => file.read(*offset, self.len),
        }
    }

    fn tensor(&self, plan: Fingerprint) -> file::Outcome<Cow<'_, EncryptedTensor>> {
        if let Place::Memory(tensor) = &self.place {
            return Ok(Cow::Borrowed(tensor));
        }
        decode_tensor(Loader::default().parameters(plan), &self.bytes(plan)?, self.mask_bytes)
            .map(Cow::Owned)
    }
}

/// Reads a tensor's file, which may take little more memory than its index says.
fn decode_tensor(loader: Loader, bytes: &[u8], masks: u64) -> file::Outcome<EncryptedTensor> {
    let limit = (bytes.len() as u64).saturating_add(masks).saturating_mul(16).max(HELD_BYTES);
    Ok(loader.size_limit(limit).read_bytes::<SingleTensor>(bytes)?.1.into_owned())
}

impl Parts {
    pub(crate) fn new(fingerprints: Fingerprints) -> Self {
        Self { fingerprints, parts: Vec::new() }
    }

    pub(crate) fn fingerprints(&self) -> Fingerprints {
        self.fingerprints
    }

    /// Adds a block with so many rows, or with none the inputs that are no columns.
    pub(crate) fn push(
        &mut self,
        rows: usize,
        tensors: impl Iterator<Item = Outcome<(usize, EncryptedTensor)>>,
        keeper: &mut Keeper,
    ) -> Outcome {
        let mut part = Part { id: [0; 2], rows, tensors: BTreeMap::new() };
        fresh_generator()?.fill_below(&mut part.id, u64::MAX);
        for tensor in tensors {
            let (port, tensor) = tensor?;
            let single = SingleTensor(self.fingerprints.parameters, Cow::Borrowed(&tensor));
            let [len, mask_bytes] = file_bytes(&single)?;
            let place = match keeper.has_room([len, mask_bytes]) {
                true => Place::Memory(tensor),
                false => keeper.spool(&to_bytes(&single)?)?,
            };
            part.tensors.insert(port, Held { len, mask_bytes, place }.into());
        }
        self.parts.extend((!part.tensors.is_empty()).then_some(part));
        Ok(())
    }

    /// Returns these parts and then some others, which must be under the same key and must not repeat one.
    pub(crate) fn join(mut self, other: &Self) -> Outcome<Self> {
        let [expected, found] = [self.fingerprints, other.fingerprints];
        if expected.parameters != found.parameters {
            let [expected, found] = [expected.parameters, found.parameters];
            return Err(ProgramError::PlanMismatch { expected, found });
        }
        require(expected.key == found.key, "the inputs to join are under two keys")?;
        self.parts.extend_from_slice(&other.parts);
        require(self.are_distinct(), "the same encrypted inputs are joined twice")?;
        Ok(self)
    }

    fn are_distinct(&self) -> bool {
        BTreeSet::from_iter(self.parts.iter().map(|part| part.id)).len() == self.parts.len()
    }

    fn blocks(&self) -> impl Iterator<Item = &Part> {
        self.parts.iter().filter(|part| part.rows > 0)
    }

    /// Returns the place of each block among the parts.
    pub(crate) fn block_ids(&self) -> Vec<usize> {
        (0..self.parts.len()).filter(|&index| self.parts[index].rows > 0).collect()
    }

    pub(crate) fn rows(&self) -> usize {
        self.blocks().fold(0, |rows, block| block.rows.saturating_add(rows))
    }

    /// Returns a port's tensor in a block, or in the first part that has it.
    pub(crate) fn tensor(
        &self,
        block: Option<usize>,
        port: usize,
    ) -> Outcome<Cow<'_, EncryptedTensor>> {
        let parts = block.map_or(&self.parts[..], |block| &self.parts[block..=block]);
        let held = parts.iter().find_map(|part| part.tensors.get(&port));
        let held = held.ok_or_else(|| ProgramError::Invalid(MISSHAPEN.into()))?;
        Ok(held.tensor(self.fingerprints.parameters)?)
    }

    /// Refuses the parts unless they have each input of an interface once, and a table that it takes.
    pub(crate) fn check(&self, interface: &Interface) -> Outcome {
        let is_column = |port: &usize| interface.inputs[*port].declared.is_column();
        let (columns, others): (Vec<_>, Vec<_>) = (0..interface.inputs.len()).partition(is_column);
        let table = interface.table();
        let fits = |part: &Part| match part.rows {
            0 => part.tensors.keys().all(|port| others.binary_search(port).is_ok()),
            rows => {
                part.tensors.keys().eq(&columns) && table.is_some_and(|it| rows <= it.block_rows)
            }
        };
        require(interface.coefficients.is_none() && self.parts.iter().all(fits), MISSHAPEN)?;
        for port in others {
            let name = interface.inputs[port].declared.source_name();
            let count = self.parts.iter().filter(|part| part.tensors.contains_key(&port)).count();
            require(
                count > 0,
                format_args!("the encrypted inputs lack {name:?}: join it to them"),
            )?;
            require(count == 1, format_args!("the encrypted inputs have {name:?} {count} times"))?;
        }
        table.map_or(Ok(()), |table| table.check(self.rows(), self.blocks().count()))
    }

    /// Returns the index, which ends in a hash of itself and of the fingerprints.
    fn index(fingerprints: Fingerprints, parts: &[(Part, Entries)]) -> Record {
        let mut record = Record::default();
        record.sizes([parts.len()]);
        for (part, entries) in parts {
            record.0.extend(part.id);
            record.sizes([part.rows, entries.len()]);
            record.0.extend(entries.as_flattened());
        }
        let hash = derive("pozzolan index of inputs", fingerprints.key, &record.0);
        record.0.extend(halves(hash));
        record
    }

    /// Reads the index: the parts with no tensors yet, and what each is to have.
    fn read_index(input: &mut Reader) -> file::Outcome<Vec<(Part, Entries)>> {
        let entry = |words: &mut Cursor| Ok([words.word()?, words.word()?, words.word()?]);
        let part = |words: &mut Cursor| {
            let id = [words.word()?, words.word()?];
            let part = Part { id, rows: words.size(MAX_ROWS)?, tensors: BTreeMap::new() };
            let entries: Entries = words.several(MAX_NODES, entry)?;
            let is_sorted = entries.is_sorted_by(|left, right| left[0] < right[0]);
            Reader::require(is_sorted && !entries.is_empty(), "a part's tensors are out of order")?;
            Ok((part, entries))
        };
        let parse = |words: &mut Cursor| {
            let parts = words.several(MAX_ROWS, part)?;
            // A record is refused unless it would be written as it was read, which checks the hash.
            let _hash = [words.word()?, words.word()?];
            Ok(parts)
        };
        let fingerprints = input.fingerprints();
        Record::read(input, parse, |parts| Self::index(fingerprints, parts))
    }

    /// Returns the parts of an index, with each tensor in the place that `find` gives for its two lengths.
    fn from_index(
        fingerprints: Fingerprints,
        index: Vec<(Part, Entries)>,
        mut find: impl FnMut([u64; 2]) -> file::Outcome<Place>,
    ) -> file::Outcome<Self> {
        let mut parts = Self::new(fingerprints);
        for (mut part, entries) in index {
            for [port, len, mask_bytes] in entries {
                let held = Held { len, mask_bytes, place: find([len, mask_bytes])? };
                part.tensors.insert(usize::try_from(port).unwrap_or(usize::MAX), held.into());
            }
            parts.parts.push(part);
        }
        let is_sound = !parts.parts.is_empty() && parts.are_distinct();
        Reader::require(is_sound, "it has no part, or has one twice")?;
        Ok(parts)
    }

    pub(crate) fn encode(&self, output: &mut Writer) -> file::Outcome {
        let entries = |part: &Part| {
            let tensors = part.tensors.iter();
            tensors.map(|(&port, held)| [port as u64, held.len, held.mask_bytes]).collect()
        };
        let parts = Vec::from_iter(self.parts.iter().map(|part| (part.clone(), entries(part))));
        Self::index(self.fingerprints, &parts).write(output)?;
        for held in self.parts.iter().flat_map(|part| part.tensors.values()) {
            output.masks::<u8>(held.mask_bytes as usize);
            let plan = self.fingerprints.parameters;
            let bytes = if output.is_measuring() { Vec::new() } else { held.bytes(plan)? };
            output.pieces([1, held.len.div_ceil(WORD) as usize], |_, words: &mut [u64]| {
                for (word, bytes) in words.iter_mut().zip(bytes.chunks(WORD as usize)) {
                    let mut padded = [0; WORD as usize];
                    padded[..bytes.len()].copy_from_slice(bytes);
                    *word = u64::from_le_bytes(padded);
                }
            })?;
        }
        Ok(())
    }

    /// Reads all the tensors, and spools those that are too many to hold.
    pub(crate) fn decode(input: &mut Reader) -> file::Outcome<Self> {
        let fingerprints = input.fingerprints();
        let loader = match input.expects_parameters() {
            true => Loader::default().parameters(fingerprints.parameters),
            false => Loader::default(),
        };
        let mut keeper = Keeper::default();
        Self::from_index(fingerprints, Self::read_index(input)?, |[len, mask_bytes]| {
            let size = |bytes: u64| usize::try_from(bytes).unwrap_or(usize::MAX);
            input.masks::<u8>(&[size(mask_bytes)])?;
            let words: Vec<u64> = input.items(&[size(len.div_ceil(WORD))])?;
            let mut bytes = Vec::from_iter(words.into_iter().flat_map(u64::to_le_bytes));
            let is_padded = bytes.drain(size(len)..).all(|byte| byte == 0);
            Reader::require(is_padded, "a tensor is not padded with zeros")?;
            if !keeper.has_room([len, mask_bytes]) {
                return keeper.spool(&bytes);
            }
            let tensor = decode_tensor(loader, &bytes, mask_bytes)?;
            let single = SingleTensor(fingerprints.parameters, Cow::Borrowed(&tensor));
            let is_own = file::Stored::fingerprints(&single) == fingerprints;
            let is_as_listed = is_own && file_bytes(&single)? == [len, mask_bytes];
            Reader::require(is_as_listed, "a tensor is not what its index says")?;
            Ok(Place::Memory(tensor))
        })
    }

    /// Reads the index, and returns a function that leaves the tensors in their file, given where they start and end.
    pub(crate) fn open(
        input: &mut Reader,
    ) -> file::Outcome<impl FnOnce(SharedFile, [u64; 2]) -> file::Outcome<Self> + use<>> {
        let fingerprints = input.fingerprints();
        let index = Self::read_index(input)?;
        Ok(move |file: SharedFile, [mut offset, end]: [u64; 2]| {
            let parts = Self::from_index(fingerprints, index, |[len, _]| {
                let place = Place::File(file.clone(), offset);
                offset = offset.saturating_add(len.div_ceil(WORD).saturating_mul(WORD));
                Ok(place)
            })?;
            match offset == end {
                true => Ok(parts),
                false => Err(FileError::invalid("its tensors are not as long as its index says")),
            }
        })
    }
}

impl PartialEq for Parts {
    fn eq(&self, other: &Self) -> bool {
        let plan = self.fingerprints.parameters;
        let is_equal = |(own, its): (&Part, &Part)| {
            let mut tensors = own.tensors.values().zip(its.tensors.values());
            (own.id, own.rows) == (its.id, its.rows)
                && own.tensors.keys().eq(its.tensors.keys())
                && tensors.all(|(own, its)| {
                    matches!((own.bytes(plan), its.bytes(plan)), (Ok(own), Ok(its)) if own == its)
                })
        };
        (self.fingerprints, self.parts.len()) == (other.fingerprints, other.parts.len())
            && self.parts.iter().zip(&other.parts).all(is_equal)
    }
}
