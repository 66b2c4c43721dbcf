//! The client's side. Whatever is derived from a secret, but for the values that decryption returns,
//! is wiped on drop, and nothing branches on it.

pub mod coefficients;
mod decryption;
mod encoding;
mod encryption;
mod flooding;
pub mod joint;
pub mod joint_relinearization;
mod keys;
pub(crate) mod polynomials;
pub mod product;
#[cfg(test)]
mod tests;

pub(crate) use keys::masks;

use super::{Host, RnsEngine};
use crate::prelude::DefaultError;
use commons::memory::MemoryError;
use commons::random::{SecretSeed, Seeder};
use commons::rlwe::Context;
use commons::rns::jobs::Lift;
use commons::rns::{Ring, Row};
use specification::backend::Failure;
use specification::prelude::RlweError;
use std::sync::Arc;

pub(crate) type Outcome<T> = Result<T, Refusal>;

/// A [`Failure`] that `?` makes from either of its causes.
pub(crate) struct Refusal(pub Failure<DefaultError>);

impl From<RlweError> for Refusal {
    fn from(reason: RlweError) -> Self {
        Self(Failure::Refused(reason))
    }
}

impl From<DefaultError> for Refusal {
    fn from(error: DefaultError) -> Self {
        Self(Failure::Engine(error))
    }
}

impl From<MemoryError> for Refusal {
    fn from(error: MemoryError) -> Self {
        DefaultError::from(error).into()
    }
}

/// Runs an operation that is no engine's, with a fresh seed from the system.
fn with_client<T>(
    context: &Arc<Context>,
    operation: impl FnOnce(&mut Client, SecretSeed) -> Outcome<T>,
) -> Result<T, Failure<DefaultError>> {
    let seed = Seeder::system().seed().map_err(|error| Failure::Engine(error.into()))?;
    let mut client = Client::new(&Host::new(commons::simd::Isa::detect()), context);
    operation(&mut client, seed).map_err(|Refusal(failure)| failure)
}

/// One operation of the client, on one parameter set.
pub(crate) struct Client<'a> {
    context: &'a Arc<Context>,
    ring: &'a Ring,
    public: Host,
    secret: Host,
}

impl<'a> Client<'a> {
    pub(crate) fn new(host: &Host, context: &'a Arc<Context>) -> Self {
        Self { context, ring: &context.ring, public: Host::new(host.isa), secret: host.secret() }
    }

    /// The rows of the polynomial whose coefficients are in `chunks` of `bits` bits.
    fn transform(
        host: &mut Host,
        ring: &Ring,
        (chunks, bits): (&[Row], u32),
        limbs: &[usize],
    ) -> Result<Vec<Row>, DefaultError> {
        let jobs =
            Vec::from_iter(limbs.iter().map(|&limb| Lift::of_chunks(ring, bits, chunks, limb)));
        host.lifts(ring, &Vec::from_iter(&jobs))
    }

    /// The secret rows of a small polynomial.
    fn transform_small(
        &mut self,
        coefficients: &Row,
        limbs: &[usize],
    ) -> Result<Vec<Row>, DefaultError> {
        Self::transform(&mut self.secret, self.ring, (std::slice::from_ref(coefficients), 0), limbs)
    }

    /// `t`, or 1, as a constant of a limb.
    fn unit(&self, limb: usize) -> f64 {
        let p = self.ring.modulus(limb);
        p.centre(self.context.unit() % p.0)
    }
}
