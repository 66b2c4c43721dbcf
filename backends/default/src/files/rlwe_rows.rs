//! The packed rows of RLWE polynomials.
//!
//! Only the thread that has the stream can read it, so that thread does no more than copy bytes and update the checksum. The
//! others unpack the rows that it read before.

use commons::file::{Outcome, Reader, Writer};
use commons::rns::{Buffer, Ring, Row};
use commons::simd::Isa;
use rayon::prelude::*;
use std::sync::mpsc;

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
        // Buffers come back to the reading thread, which would else have to wait for new pages.
        let (used, spares) = mpsc::channel();
        let mut packed = places.map(|(polynomial, limb)| {
            let mut bytes = spares.try_recv().or_else(|_| self.ring.buffer())?;
            input.fill_bytes(&mut bytemuck::cast_slice_mut(&mut bytes)[..self.byte_count(limb)])?;
            Outcome::Ok(Packed { polynomial, limb, bytes })
        });
        let unpack = |Packed { polynomial, limb, bytes }| {
            commons::interrupt::check();
            let row = self.unpack(limb, bytemuck::cast_slice(&bytes))?;
            used.send(bytes).expect("the receiver outlives this");
            finish(polynomial, limb, row)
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
                scope.spawn(|_| {
                    unpacked = batch
                        .into_par_iter()
                        .with_max_len(1)
                        .inspect(|row| self.fetch(row))
                        .map(&unpack)
                        .collect()
                });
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

    /// Brings a row that another core has read into this one's cache. Unpacking would ask for its lines out of order, and
    /// wait for each.
    fn fetch(self, row: &Packed) {
        let bytes: &[u8] = &bytemuck::cast_slice(&row.bytes)[..self.byte_count(row.limb)];
        std::hint::black_box(bytes.iter().step_by(64).fold(0, |any, byte| any | byte));
    }

    fn unpack(self, limb: usize, bytes: &[u8]) -> Outcome<Row> {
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
