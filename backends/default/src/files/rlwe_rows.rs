//! The packed rows of RLWE polynomials.
//!
//! Only the thread that has the stream can read it, so that thread does no more than copy bytes and update the checksum. The
//! others unpack the rows that it read before.

use commons::file::{Outcome, Reader, Writer};
use commons::rns::{Buffer, Ring, Row};
use commons::simd::Isa;
use rayon::prelude::*;

/// Threads are handed at least this many residues at a time.
const LEAST_BATCH: usize = 1 << 18;

/// Which rows come next in a file.
#[derive(Clone, Copy)]
pub(super) struct RowLayout<'a> {
    pub ring: &'a Ring,
    /// The limbs of each polynomial.
    pub limbs: &'a [usize],
    /// The number of polynomials.
    pub count: usize,
    /// The residues in a row, which are fewer than the ring's if it is compact.
    pub len: usize,
}

/// One row, as the file has it.
struct Packed {
    polynomial: usize,
    limb: usize,
    bytes: Buffer,
}

pub(super) fn write_rows(
    output: &mut Writer,
    ring: &Ring,
    limbs: &[usize],
    rows: &[Row],
    shrink: u32,
) -> Outcome {
    let len = ring.size() >> shrink;
    let mut residues = Vec::new();
    limbs.iter().zip(rows).try_for_each(|(&limb, row)| {
        output.pieces([1, ring.packed_words(limb, len)], |_, words: &mut [u64]| {
            residues.resize(len, 0);
            ring.residues(Isa::detect(), limb, row, &mut residues);
            ring.modulus(limb).pack(&residues, words);
        })
    })
}

impl<'a> RowLayout<'a> {
    /// Returns the layout of polynomials whose rows are whole.
    pub(super) fn whole(ring: &'a Ring, limbs: &'a [usize], count: usize) -> Self {
        Self { ring, limbs, count, len: ring.size() }
    }

    pub(super) fn read(self, input: &mut Reader) -> Outcome<Vec<Row>> {
        self.read_with(input, |_, _, row| Ok(row))
    }

    /// Reads the rows, and returns `finish(polynomial, limb, row)` for each. That may run on any thread.
    pub(super) fn read_with<T: Send>(
        self,
        input: &mut Reader,
        finish: impl Fn(usize, usize, Row) -> Outcome<T> + Sync,
    ) -> Outcome<Vec<T>> {
        let rows_of = |polynomial| self.limbs.iter().map(move |&limb| (polynomial, limb));
        let places = (0..self.count).flat_map(rows_of);
        let mut packed = places.map(|(polynomial, limb)| self.read_packed(input, polynomial, limb));
        let unpack = |row: Packed| {
            commons::interrupt::check();
            finish(row.polynomial, row.limb, self.unpack(row)?)
        };
        let threads = rayon::current_num_threads();
        if threads == 1 {
            return packed.map(|row| unpack(row?)).collect();
        }

        let batch_size = (2 * threads).max(LEAST_BATCH / self.ring.size());
        let mut read_batch = || packed.by_ref().take(batch_size).collect::<Outcome<Vec<_>>>();
        let mut results = Vec::new();
        let mut batch = read_batch()?;
        while !batch.is_empty() {
            let mut unpacked = Ok(Vec::new());
            let next = rayon::in_place_scope(|scope| {
                scope.spawn(|_| unpacked = batch.into_par_iter().map(&unpack).collect());
                read_batch()
            });
            results.extend(unpacked?);
            batch = next?;
        }
        Ok(results)
    }

    fn byte_count(self, limb: usize) -> usize {
        8 * self.ring.packed_words(limb, self.len)
    }

    fn read_packed(self, input: &mut Reader, polynomial: usize, limb: usize) -> Outcome<Packed> {
        let mut bytes = self.ring.buffer()?;
        input.fill_bytes(&mut bytemuck::cast_slice_mut(&mut bytes)[..self.byte_count(limb)])?;
        Ok(Packed { polynomial, limb, bytes })
    }

    fn unpack(self, Packed { limb, bytes, .. }: Packed) -> Outcome<Row> {
        let bytes: &[u8] = bytemuck::cast_slice(&bytes);
        let bits = self.ring.modulus(limb).bits();
        let end = self.byte_count(limb);
        let last = u64::from_le_bytes(*bytes[..end].last_chunk().expect("a row has a word"));
        let is_padded = last.leading_zeros() as usize >= 8 * end - self.len * bits as usize;
        let mut row = self.ring.compact_buffer(self.len)?;
        let is_reduced = self.ring.unpack(Isa::detect(), limb, bytes, bits, &mut row);
        Reader::require(is_reduced && is_padded, "a residue is not below its prime")?;
        Ok(row.into())
    }
}
