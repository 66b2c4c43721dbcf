//! Encrypted integers in host memory: what client and server exchange.

use crate::error::{CircuitError, OrEngineError, Outcome};
use crate::identity::Identity;
use backend_default::prelude::*;
use backend_default::{Expand, Shape, expand};
use commons::parameters::TfheParameters;
use specification::prelude::*;
use std::borrow::Cow;

/// One or more encrypted unsigned integers with a public maximum.
///
/// [`ClientKey::encrypt`](crate::prelude::ClientKey::encrypt) makes one, and
/// [`Evaluator::upload`](crate::prelude::Evaluator::upload) readies it for computation.
#[derive(Clone, Debug, PartialEq)]
pub struct EncryptedColumn {
    pub(crate) parameters: TfheParameters,
    pub(crate) key: Fingerprint,
    pub(crate) max: u64,
    /// Least significant first.
    pub(crate) digits: Vec<EncryptedDigits>,
}

/// The same digit of every value.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct EncryptedDigits {
    pub ciphertexts: Ciphertexts,
    pub noise: f64,
}

/// Fresh encryptions keep a seed in place of their masks.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Ciphertexts {
    Seeded(LweSeededCiphertextVector64),
    Whole(LweCiphertextVector64),
}

impl Ciphertexts {
    pub(crate) fn shape(&self) -> Shape {
        match self {
            Self::Seeded(seeded) => seeded.shape(),
            Self::Whole(whole) => whole.shape(),
        }
    }

    pub(crate) fn expanded(&self) -> Outcome<Cow<'_, LweCiphertextVector64>> {
        match self {
            Self::Seeded(seeded) => expand(seeded).map(Cow::Owned).or_engine_error(),
            Self::Whole(whole) => Ok(Cow::Borrowed(whole)),
        }
    }
}

impl EncryptedColumn {
    /// The number of values.
    #[allow(clippy::len_without_is_empty, reason = "a column is never empty")]
    pub fn len(&self) -> usize {
        self.digits[0].ciphertexts.shape().count
    }

    /// The public bound on the values. It follows from declared maxima, never from the values.
    pub fn max_value(&self) -> u64 {
        self.max
    }

    /// The key that it is under.
    pub fn key_fingerprint(&self) -> Fingerprint {
        self.key
    }

    /// The public bound on the noise in any of its ciphertexts.
    pub fn noise_bound(&self) -> StandardDev {
        let noise = self.digits.iter().map(|digits| digits.noise).fold(0.0, f64::max);
        StandardDev(noise * self.parameters.lookup_variance().get_standard_dev())
    }

    pub(crate) fn rerandomized(mut self, identity: &Identity) -> Outcome<Self> {
        identity.check(self.parameters, self.key)?;
        let limit = self.parameters.max_noise();
        for EncryptedDigits { ciphertexts, noise } in &mut self.digits {
            *noise = identity.rerandomized_noise(*noise);
            if *noise > limit {
                return Err(CircuitError::Noise { noise: *noise, limit });
            }
            if let Ciphertexts::Seeded(_) = ciphertexts {
                *ciphertexts = Ciphertexts::Whole(ciphertexts.expanded()?.into_owned());
            }
            if let Ciphertexts::Whole(whole) = ciphertexts {
                identity.rerandomize(whole)?;
            }
        }
        Ok(self)
    }
}
