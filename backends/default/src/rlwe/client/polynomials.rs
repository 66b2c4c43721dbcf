//! Plaintexts that are half encoded. The host finds their coefficients, and any backend can take those through its NTTs.

use super::{Client, Refusal};
use crate::prelude::DefaultError;
use crate::rlwe::{Batch, Host, Plaintext, RlwePlaintext, RnsEngine, Slot};
use commons::rlwe::{Context, State};
use commons::rns::Row;
use commons::rns::jobs::Lift;
use commons::simd::Isa;
use specification::backend::Failure;
use specification::prelude::RlweEncoding;
use std::sync::Arc;

/// Rounded CKKS coefficients are cut into chunks of this many bits.
pub(super) const CHUNK_BITS: u32 = 48;

/// A batch of plaintexts as integer coefficients, which take one row or a few whatever the number of limbs.
pub struct Polynomials {
    pub(super) state: State,
    /// They are polynomials in `X^(2^shrink)`.
    pub(super) shrink: u32,
    /// The chunks of each one's coefficients in that subring, from the lowest.
    pub(super) items: Vec<Vec<Row>>,
}

impl Polynomials {
    /// Returns the polynomials whose slots have these values.
    ///
    /// # Errors
    ///
    /// Those of encoding the values on the host.
    pub fn interpolate<T: Slot>(
        context: &Arc<Context>,
        values: &[T],
        encoding: RlweEncoding,
    ) -> Result<Self, Failure<DefaultError>> {
        let mut client = Client::new(&Host::new(Isa::detect()), context);
        client.polynomials(values, encoding).map_err(|Refusal(failure)| failure)
    }

    /// Returns whether their values have a short period, so that their rows are short. Only the host makes such rows.
    pub fn are_compact(&self) -> bool {
        self.shrink > 0
    }

    /// Finishes them on the host.
    ///
    /// # Errors
    ///
    /// Fails if there is no memory.
    pub fn transform(self) -> Result<RlwePlaintext, DefaultError> {
        self.transform_with(&mut Host::new(Isa::detect()))
    }

    pub(super) fn transform_with(self, host: &mut Host) -> Result<RlwePlaintext, DefaultError> {
        let Self { state, shrink, items } = self;
        let ring = &state.context.ring;
        let limbs = Vec::from_iter(0..state.limb_count());
        let mut rows = Vec::new();
        for chunks in items {
            for row in Client::transform(host, ring.subring(shrink), (&chunks, CHUNK_BITS), &limbs)?
            {
                rows.push(match shrink {
                    0 => row,
                    _ => ring.compact(&row, ring.size() >> shrink)?.into(),
                });
            }
        }
        Ok(Batch::new(state, rows).with_form(shrink, None))
    }

    /// Finishes them on a backend, to which `upload` moves rows of the ring's size.
    ///
    /// # Errors
    ///
    /// Those of the backend.
    ///
    /// # Panics
    ///
    /// If they [are compact](Self::are_compact).
    pub fn transform_on<E: RnsEngine>(
        self,
        engine: &mut E,
        upload: impl Fn(&mut E, &[Row], usize) -> Result<Vec<E::Row>, E::Error>,
    ) -> Result<Plaintext<E::Row>, E::Error> {
        assert!(!self.are_compact());
        let ring = &self.state.context.ring;
        let limbs = self.state.limb_count();
        let mut rows = Vec::new();
        for items in self.items.chunks((engine.rows_at_once(ring) / limbs).max(1)) {
            let chunks = upload(engine, &items.concat(), ring.size())?;
            let lifts = Vec::from_iter(chunks.chunks(items[0].len()).flat_map(|chunks| {
                (0..limbs).map(|limb| Lift::of_chunks(ring, CHUNK_BITS, chunks, limb))
            }));
            rows.extend(engine.lifts(ring, &Vec::from_iter(&lifts))?);
        }
        Ok(Batch::new(self.state, rows))
    }
}
