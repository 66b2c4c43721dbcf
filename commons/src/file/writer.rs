//! Writing a value, in one pass that measures it and one that streams it.

use super::header::{HEADER_BYTES, Header};
use super::kind::swap_if_big_endian;
use super::{Element, Encode, Outcome, PIECE_BYTES};
use crate::memory::{allocate, zeroed};
use crc32fast::Hasher;
use std::io::Write;
use zeroize::Zeroizing;

/// Takes a payload. It has no buffer, so it leaves no copy of a secret.
#[derive(Default)]
pub struct Writer<'a> {
    /// `None` while measuring.
    sink: Option<(&'a mut dyn Write, Hasher)>,
    payload_bytes: u64,
    mask_bytes: u64,
}

/// The bytes of a file that are not its payload.
pub const ENVELOPE_BYTES: u64 = (HEADER_BYTES + size_of::<u32>()) as u64;

impl Writer<'_> {
    /// The bytes that `write` gives, and those that its seeds expand to.
    pub fn measure(write: impl FnOnce(&mut Writer) -> Outcome) -> Outcome<[u64; 2]> {
        let mut writer = Writer::default();
        write(&mut writer).map(|()| [writer.payload_bytes, writer.mask_bytes])
    }

    /// Whether it only counts what it is given.
    pub fn is_measuring(&self) -> bool {
        self.sink.is_none()
    }

    /// Writes sizes, as 64-bit words.
    pub fn sizes<const COUNT: usize>(&mut self, sizes: [usize; COUNT]) -> Outcome {
        self.items(&sizes.map(|size| size as u64))
    }

    /// Writes items, without their count.
    pub fn items<T: Element>(&mut self, items: &[T]) -> Outcome {
        if cfg!(target_endian = "little") {
            return self.bytes(bytemuck::cast_slice(items));
        }
        items.chunks(PIECE_BYTES / size_of::<T>()).try_for_each(|piece| {
            let mut swapped = Zeroizing::new(piece.to_vec());
            swap_if_big_endian(&mut swapped);
            self.bytes(bytemuck::cast_slice(&swapped))
        })
    }

    /// Writes bytes as they are.
    pub fn bytes(&mut self, bytes: &[u8]) -> Outcome {
        self.payload_bytes += bytes.len() as u64;
        let Some((sink, checksum)) = &mut self.sink else { return Ok(()) };
        for piece in bytes.chunks(PIECE_BYTES) {
            checksum.update(piece);
            sink.write_all(piece)?;
        }
        Ok(())
    }

    /// Writes `count` pieces of `length` items, which `make(index, piece)` computes.
    pub fn pieces<T: Element>(
        &mut self,
        [count, length]: [usize; 2],
        mut make: impl FnMut(usize, &mut [T]),
    ) -> Outcome {
        if self.sink.is_none() {
            self.payload_bytes += (count * length * size_of::<T>()) as u64;
            return Ok(());
        }
        let batch = (PIECE_BYTES / size_of::<T>() / length).clamp(1, count.max(1));
        let mut buffer = zeroed(&[batch, length])?;
        (0..count).step_by(batch).try_for_each(|first| {
            let pieces = (first..count).zip(buffer.chunks_exact_mut(length));
            pieces.for_each(|(index, piece)| make(index, piece));
            self.items(&buffer[..batch.min(count - first) * length])
        })
    }

    /// Declares that a seed stands for `count` items.
    pub fn masks<T>(&mut self, count: usize) {
        self.mask_bytes += count as u64 * size_of::<T>() as u64;
    }
}

fn measure<T: Encode + ?Sized>(value: &T) -> Outcome<Header> {
    let [payload_bytes, mask_bytes] = Writer::measure(|output| value.encode(output))?;
    let kind = T::KIND as u16;
    let word = T::WORD as u16;
    let fingerprints = value.fingerprints();
    Ok(Header { version: value.version(), kind, word, fingerprints, payload_bytes, mask_bytes })
}

pub(super) fn write(value: &(impl Encode + ?Sized), sink: &mut dyn Write) -> Outcome {
    let (header, checksum) = measure(value)?.to_bytes();
    sink.write_all(&header)?;
    let mut writer = Writer { sink: Some((sink, checksum)), ..Writer::default() };
    value.encode(&mut writer)?;
    let (sink, checksum) = writer.sink.expect("it was set above");
    sink.write_all(&checksum.finalize().to_le_bytes())?;
    Ok(sink.flush()?)
}

/// The length of a value's file, and the bytes that its seeds expand to.
pub fn file_bytes(value: &impl Encode) -> Outcome<[u64; 2]> {
    let Header { payload_bytes, mask_bytes, .. } = measure(value)?;
    Ok([ENVELOPE_BYTES + payload_bytes, mask_bytes])
}

/// The bytes of a value's file, in one allocation.
pub fn to_bytes(value: &impl Encode) -> Outcome<Vec<u8>> {
    let length = file_bytes(value)?[0] as usize;
    let mut bytes = allocate(length)?;
    write(value, &mut &mut bytes[..])?;
    Ok(bytes)
}
