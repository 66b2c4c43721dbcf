//! Reading a value from bytes that may have been damaged or crafted.

use super::header::{HEADER_BYTES, Header};
use super::kind::{describe, swap_if_big_endian};
use super::{Decode, Element, FileError, Fingerprints, Kind, Load, Outcome, PIECE_BYTES, Stored};
use crate::fingerprint::Fingerprint;
use crate::memory::{checked_count, zeroed};
use bytemuck::Pod;
use crc32fast::Hasher;
use std::fmt::Display;
use std::io::{ErrorKind, Read};
use std::path::Path;
use zeroize::{DefaultIsZeroes, Zeroizing};

/// Memory is taken for at most this many times the bytes that have arrived.
const TRUST: usize = 16;
/// A payload that is passed over is read in pieces of this many bytes.
const SKIPPED_BYTES: usize = 16 << 10;

/// Loads values, within a size limit and optionally for one parameter set.
#[derive(Clone, Copy, Debug)]
pub struct Loader {
    size_limit: u64,
    parameters: Option<Fingerprint>,
}

impl Default for Loader {
    /// A limit of 4 GiB, and any secure parameters.
    fn default() -> Self {
        Self { size_limit: 1 << 32, parameters: None }
    }
}

impl Loader {
    /// Refuses a value that takes more than `bytes` once its seeds are expanded.
    #[must_use]
    pub fn size_limit(self, bytes: u64) -> Self {
        Self { size_limit: bytes, ..self }
    }

    /// Refuses any other parameter set than this one, and accepts this one even if it is insecure.
    /// Raw entities have no parameter set, and load either way.
    #[must_use]
    pub fn parameters(self, parameters: impl Into<Fingerprint>) -> Self {
        Self { parameters: Some(parameters.into()), ..self }
    }

    /// Reads one value from a stream, and nothing after it.
    pub fn read_from<T: Load>(&self, mut reader: impl Read) -> Result<T, FileError> {
        self.read_one(&mut reader)
    }

    /// Reads bytes that hold exactly one value.
    pub fn read_bytes<T: Load>(&self, mut bytes: &[u8]) -> Result<T, FileError> {
        self.read_whole(&mut bytes)
    }

    /// Reads a file that holds exactly one value.
    pub fn load<T: Load>(&self, path: impl AsRef<Path>) -> Result<T, FileError> {
        let read = |path| self.read_whole(&mut std::fs::File::open(path)?);
        read(path.as_ref()).map_err(|error| error.at(path.as_ref()))
    }

    pub(super) fn read_whole<T: Decode>(&self, source: &mut dyn Read) -> Outcome<T> {
        let value = self.read_one(source)?;
        let extra = source.take(1).read_to_end(&mut Vec::new())?;
        if extra == 0 { Ok(value) } else { Err(FileError::Trailing) }
    }

    fn read_one<T: Decode>(&self, source: &mut dyn Read) -> Outcome<T> {
        read_as::<T, _>(self, source, |input| {
            let value = T::decode(input)?;
            input.check_all_used()?;
            let version = input.version();
            Reader::require(
                value.version() == version,
                format_args!("its kind has no version {version}"),
            )?;
            let same = value.fingerprints() == input.left.fingerprints;
            Reader::require(same, "its fingerprints are not those of its contents").map(|()| value)
        })
    }

    fn open<'a>(&self, source: &'a mut dyn Read, kind: Kind, word: u16) -> Outcome<Reader<'a>> {
        let (header, checksum) = Header::read(source)?;
        if (header.kind, header.word) != (kind as u16, word) {
            let expected = describe(kind as u16, word);
            let secret = Kind::from_number(header.kind).is_some_and(Kind::is_secret);
            return Err(match secret && !kind.is_secret() {
                true => FileError::Secret { expected },
                false => FileError::Kind { expected, found: describe(header.kind, header.word) },
            });
        }
        let found = header.fingerprints.parameters;
        if let Some(expected) =
            self.parameters.filter(|&expected| kind.has_parameters() && expected != found)
        {
            return Err(FileError::Parameters { expected, found });
        }
        let bytes = header.payload_bytes.saturating_add(header.mask_bytes);
        let position = HEADER_BYTES as u64;
        let input = Reader { source, checksum, position, left: header, loader: *self, reserved: 0 };
        input.check_size(bytes)?;
        Ok(input)
    }
}

/// Reads one `T` from a stream through `decode`, which need not keep it whole.
pub fn read_as<T: Stored, V>(
    loader: &Loader,
    source: &mut dyn Read,
    decode: impl FnOnce(&mut Reader) -> Outcome<V>,
) -> Outcome<V> {
    let mut input = loader.open(source, T::KIND, T::WORD as u16)?;
    let value = decode(&mut input).and_then(|value| input.check_all_used().map(|()| value));
    // Damage also makes contents invalid, so the checksum has the last word.
    if !matches!(value, Err(FileError::Truncated { .. } | FileError::Io { .. })) {
        input.finish()?;
    }
    value
}

/// Reads the start of a `T`'s payload through `decode`, which must check it by itself, since the checksum is at the end. It
/// also returns the bytes of the payload that are left.
pub fn read_start<T: Stored, V>(
    source: &mut dyn Read,
    decode: impl FnOnce(&mut Reader) -> Outcome<V>,
) -> Outcome<(V, u64)> {
    let mut input = Loader::default().size_limit(u64::MAX).open(source, T::KIND, T::WORD as u16)?;
    let value = decode(&mut input)?;
    Ok((value, input.left.payload_bytes))
}

/// Gives out a payload, and never more of it than the header declared.
pub struct Reader<'a> {
    source: &'a mut dyn Read,
    checksum: Hasher,
    position: u64,
    /// The header, less the bytes accounted for so far.
    left: Header,
    loader: Loader,
    /// The memory of tables that the value will need beside it.
    reserved: u64,
}

fn byte_count<T>(factors: &[usize]) -> u64 {
    factors.iter().fold(size_of::<T>() as u64, |bytes, &factor| bytes.saturating_mul(factor as u64))
}

impl Reader<'_> {
    /// Refuses the file as invalid, with `otherwise` for its reason, unless something holds.
    pub fn require(holds: bool, otherwise: impl Display) -> Outcome {
        if holds { Ok(()) } else { Err(FileError::Invalid(otherwise.to_string())) }
    }

    /// The header's fingerprints.
    pub fn fingerprints(&self) -> Fingerprints {
        self.left.fingerprints
    }

    /// Returns the version of the format that the header declares.
    pub fn version(&self) -> u32 {
        self.left.version
    }

    /// Reads a part of the payload as if the header had these fingerprints.
    pub fn part<T>(
        &mut self,
        fingerprints: Fingerprints,
        read: impl FnOnce(&mut Self) -> Outcome<T>,
    ) -> Outcome<T> {
        let own = std::mem::replace(&mut self.left.fingerprints, fingerprints);
        let part = read(self);
        self.left.fingerprints = own;
        part
    }

    /// Whether the caller named the parameters, and so vouches for them.
    pub fn expects_parameters(&self) -> bool {
        self.loader.parameters.is_some()
    }

    /// Refuses a value whose form in memory takes more than the limit.
    pub fn check_size(&self, bytes: u64) -> Outcome {
        let bytes = bytes.saturating_add(self.reserved);
        let limit = self.loader.size_limit;
        if bytes <= limit { Ok(()) } else { Err(FileError::TooLarge { bytes, limit }) }
    }

    /// Counts against the limit some memory that using the value takes, beyond its own.
    pub fn reserve(&mut self, bytes: u64) -> Outcome {
        self.reserved = self.reserved.saturating_add(bytes);
        self.check_size(0)
    }

    /// Reads a few items.
    pub fn array<T: Element, const COUNT: usize>(&mut self) -> Outcome<[T; COUNT]> {
        let mut items = [T::default(); COUNT];
        self.fill(&mut items).map(|()| items)
    }

    /// Reads sizes. One that this machine cannot hold saturates.
    pub fn sizes<const COUNT: usize>(&mut self) -> Outcome<[usize; COUNT]> {
        Ok(self.array::<u64, COUNT>()?.map(|size| size.try_into().unwrap_or(usize::MAX)))
    }

    /// Refuses the file unless its payload has room for as many items as the product of `factors`.
    pub fn expect<T>(&self, factors: &[usize]) -> Outcome {
        let needed = byte_count::<T>(factors);
        let left = self.left.payload_bytes;
        let reason =
            format_args!("its shape needs {needed} more bytes, and its length leaves {left}");
        Self::require(needed <= left, reason)
    }

    /// Reads as many items as the product of `factors`. Memory is taken as the bytes arrive, so a
    /// short file cannot claim much of it, and no copy is left unwiped.
    pub fn items<T: Element>(&mut self, factors: &[usize]) -> Outcome<Vec<T>> {
        self.expect::<T>(factors)?;
        let mut items = self.growing(checked_count::<T>(factors)?)?;
        swap_if_big_endian(&mut items);
        Ok(items)
    }

    /// Reads so many items, which the payload has room for, into a vector that grows as they arrive.
    fn growing<T: Pod + DefaultIsZeroes>(&mut self, total: usize) -> Outcome<Vec<T>> {
        let mut items = Zeroizing::new(Vec::new());
        while items.len() < total {
            let done = items.len();
            let mut next = total;
            while next > (done * TRUST).max(PIECE_BYTES / size_of::<T>()) {
                next = next.div_ceil(TRUST);
            }
            let mut longer = Zeroizing::new(zeroed(&[next])?);
            longer[..done].copy_from_slice(&items);
            items = longer;
            self.payload(bytemuck::cast_slice_mut(&mut items[done..]))?;
        }
        Ok(std::mem::take(&mut items))
    }

    /// Reads the first of `count` pieces of `length` items: enough to justify memory for them all.
    pub fn first_pieces<T: Element>(&mut self, [count, length]: [usize; 2]) -> Outcome<Vec<T>> {
        self.expect::<T>(&[count, length])?;
        self.items(&[count.div_ceil(TRUST), length])
    }

    /// Reads over existing items.
    pub fn fill<T: Element>(&mut self, items: &mut [T]) -> Outcome {
        self.fill_bytes(bytemuck::cast_slice_mut(items))?;
        swap_if_big_endian(items);
        Ok(())
    }

    /// Reads over existing bytes.
    pub fn fill_bytes(&mut self, bytes: &mut [u8]) -> Outcome {
        self.expect::<u8>(&[bytes.len()])?;
        self.payload(bytes)
    }

    /// Accounts for a seed that stands for as many items as the product of `factors`.
    pub fn masks<T>(&mut self, factors: &[usize]) -> Outcome {
        let bytes = byte_count::<T>(factors);
        Self::require(bytes <= self.left.mask_bytes, "its seeds expand to more than it declares")?;
        self.left.mask_bytes -= bytes;
        Ok(())
    }

    fn payload(&mut self, bytes: &mut [u8]) -> Outcome {
        self.left.payload_bytes -= bytes.len() as u64;
        bytes
            .chunks_mut(PIECE_BYTES)
            .try_for_each(|piece| self.read_exactly(piece).map(|()| self.checksum.update(piece)))
    }

    fn read_exactly(&mut self, mut bytes: &mut [u8]) -> Outcome {
        while !bytes.is_empty() {
            match self.source.read(bytes) {
                Ok(0) => return Err(FileError::Truncated { length: self.position }),
                Ok(count) => {
                    self.position += count as u64;
                    bytes = &mut bytes[count..];
                }
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(error.into()),
            }
        }
        Ok(())
    }

    fn check_all_used(&self) -> Outcome {
        Self::require(self.left.payload_bytes == 0, "its length is more than its shape needs")?;
        Self::require(self.left.mask_bytes == 0, "its seeds expand to less than it declares")
    }

    /// Checks a payload whose header has been read, and keeps none of it.
    pub(super) fn skip(source: &mut dyn Read, (left, checksum): (Header, Hasher)) -> Outcome {
        let position = HEADER_BYTES as u64;
        let loader = Loader::default();
        Reader { source, checksum, position, left, loader, reserved: 0 }.finish()
    }

    /// Returns what is left of the payload as it is, and the bytes that its seeds are declared to expand to.
    pub fn rest(&mut self) -> Outcome<(Vec<u8>, u64)> {
        let length = usize::try_from(self.left.payload_bytes).unwrap_or(usize::MAX);
        let bytes = self.growing(length)?;
        Ok((bytes, std::mem::take(&mut self.left.mask_bytes)))
    }

    /// Passes over what is left of the payload, which still counts towards the checksum.
    pub fn skip_rest(&mut self) -> Outcome {
        let mut skipped = Zeroizing::new([0; SKIPPED_BYTES]);
        while self.left.payload_bytes > 0 {
            let count = self.left.payload_bytes.min(SKIPPED_BYTES as u64);
            self.payload(&mut skipped[..count as usize])?;
        }
        self.left.mask_bytes = 0;
        Ok(())
    }

    /// Skips what is left of the payload, and checks the last checksum.
    fn finish(&mut self) -> Outcome {
        if self.left.payload_bytes > 0 {
            self.skip_rest()?;
        }
        let mut stored = [0; 4];
        self.read_exactly(&mut stored)?;
        let intact = u32::from_le_bytes(stored) == self.checksum.clone().finalize();
        if intact { Ok(()) } else { Err(FileError::Corrupt) }
    }
}
