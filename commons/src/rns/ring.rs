//! A polynomial size, its moduli, and what is kept for them.

use super::lanes::LANES;
use super::ntt::{LEAF, Ntt};
use super::pool::{Hoard, PAGED_SIZE, Pool};
use super::{Buffer, Modulus, compact_index};
use crate::memory::MemoryError;
use std::iter::zip;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

/// Spare rows for each modulus: enough for the temporaries of a bootstrap.
const SPARES_PER_LIMB: usize = 48;

/// The size of the least subring. A shorter transform would save nothing.
const LEAST_SUBRING: usize = 1 << 10;

/// The moduli that rows can be taken by. A *limb* is the index of one.
pub struct Ring {
    moduli: Vec<Modulus>,
    /// The base-2 logarithm of each modulus, which every noise bound reads.
    logarithms: Vec<f64>,
    tables: Vec<OnceLock<Ntt>>,
    pool: Arc<Pool>,
    /// The size of the ring that this is a subring of, or else its own.
    whole_size: usize,
    /// The subrings of half its size, of a quarter, and so on.
    subrings: Vec<OnceLock<Ring>>,
}

impl Ring {
    /// The moduli must be coprime, and those that are transformed must have an NTT of this size.
    pub fn new(size: usize, moduli: Vec<Modulus>) -> Self {
        Self {
            tables: moduli.iter().map(|_| OnceLock::new()).collect(),
            pool: Pool::shared(size, SPARES_PER_LIMB * moduli.len()),
            logarithms: moduli.iter().map(|modulus| modulus.log2()).collect(),
            moduli,
            whole_size: size,
            subrings: (LEAST_SUBRING.ilog2()..size.ilog2()).map(|_| OnceLock::new()).collect(),
        }
    }

    /// The number of coefficients `N`.
    pub fn size(&self) -> usize {
        self.pool.size
    }

    /// The modulus of a limb.
    pub fn modulus(&self, limb: usize) -> Modulus {
        self.moduli[limb]
    }

    /// The product of some limbs' moduli, modulo that of `target`.
    pub fn product(&self, limbs: impl IntoIterator<Item = usize>, target: usize) -> u64 {
        limbs
            .into_iter()
            .fold(1, |product, limb| self.moduli[target].mul(product, self.moduli[limb].0))
    }

    /// That product itself, rounded.
    pub fn modulus_product(&self, limbs: impl IntoIterator<Item = usize>) -> f64 {
        limbs.into_iter().map(|limb| self.moduli[limb].0 as f64).product()
    }

    /// Its base-2 logarithm, which has no limit.
    pub fn log2(&self, limbs: impl IntoIterator<Item = usize>) -> f64 {
        limbs.into_iter().map(|limb| self.logarithms[limb]).sum()
    }

    /// Keeps every spare row of this size until the result is dropped, for work that frees and takes many rows in turn.
    pub fn hoard(&self) -> Hoard {
        Hoard::new(self.pool.clone())
    }

    /// A row with arbitrary contents.
    pub fn buffer(&self) -> Result<Buffer, MemoryError> {
        self.compact_buffer(self.size())
    }

    /// Returns a buffer for a row that has only `len` residues.
    pub fn compact_buffer(&self, len: usize) -> Result<Buffer, MemoryError> {
        let is_paged = len >= PAGED_SIZE;
        let owner = if is_paged { self.subring((self.size() / len).ilog2()) } else { self };
        Buffer::new(&owner.pool, len)
    }

    /// Returns the ring of the polynomials in `X^(2^shrink)`, or the least subring if that is larger. Its roots are powers of this
    /// ring's, so a polynomial has the same values in both, and its transform there is as many times shorter.
    pub fn subring(&self, shrink: u32) -> &Self {
        let halvings = (shrink as usize).min(self.subrings.len());
        let Some(index) = halvings.checked_sub(1) else { return self };
        self.subrings[index].get_or_init(|| Self {
            whole_size: self.whole_size,
            ..Self::new(self.size() >> halvings, self.moduli.clone())
        })
    }

    /// Returns the compact row of `len` residues for a row of this ring or of a subring, whose values repeat accordingly.
    pub fn compact(&self, row: &Buffer, len: usize) -> Result<Buffer, MemoryError> {
        let shrink = (row.len() / len).ilog2();
        let mut compact = self.compact_buffer(len)?;
        let places = &mut compact[..];
        if shrink == 0 {
            // Each run of 32 keeps its place, and the compiler unrolls this into shuffles.
            for (to, from) in zip(places.as_chunks_mut::<32>().0, row.as_chunks::<32>().0) {
                for (position, &value) in from.iter().enumerate() {
                    to[compact_index(position, 0)] = value;
                }
            }
        } else {
            for (position, &value) in row.iter().enumerate() {
                places[compact_index(position, shrink)] = value;
            }
        }
        Ok(compact)
    }

    /// The compact row of `X^(N/2)`, which is `i` in every CKKS slot.
    pub fn imaginary_unit(&self, limb: usize) -> Result<Buffer, MemoryError> {
        let mut row = self.compact_buffer(2)?;
        let unit = self.ntt(limb).imaginary_unit();
        row.copy_from_slice(&[unit, -unit]);
        Ok(row)
    }

    /// Returns the lines of each leaf, which is as much of a row as the kernels keep in L1.
    pub(super) fn leaves(&self) -> impl Iterator<Item = Range<usize>> + use<> {
        let len = LEAF.min(self.size() / LANES);
        (0..self.size() / LANES).step_by(len).map(move |start| start..start + len)
    }

    pub(super) fn ntt(&self, limb: usize) -> &Ntt {
        self.tables[limb].get_or_init(|| Ntt::new(self.moduli[limb], self.size(), self.whole_size))
    }
}
