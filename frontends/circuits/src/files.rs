//! The payloads of keys and columns, as `docs/files.md` specifies them.

use crate::encoding::Encoding;
use crate::encrypted::{Ciphertexts, EncryptedColumn, EncryptedDigits};
use crate::identity::Identity;
use crate::prelude::{ClientKey, EvaluationKey};
use backend_default::prelude::{GlweSecretKey64, LweSecretKey64};
use backend_default::{Expand, Shape};
use commons::file::*;
use commons::parameters::{read_parameters, write_parameters};
use specification::prelude::*;
use std::path::Path;

commons::serde_as_file!([] EvaluationKey, [] EncryptedColumn);

/// Reads a part whose shape follows from the parameters.
fn read_part<T: Decode + Expand<u64>>(input: &mut Reader, shape: Shape) -> Outcome<T> {
    let part = T::decode(input)?;
    let reason = format_args!("its parameters do not fit {}", T::KIND.name());
    Reader::require(part.shape() == shape, reason).map(|()| part)
}

fn write_identity(identity: &Identity, output: &mut Writer) -> Outcome {
    write_parameters(identity.parameters, output)?;
    identity.seeded_zeros.encode(output)
}

fn read_identity(input: &mut Reader) -> Outcome<Identity> {
    let parameters = read_parameters(input)?;
    let (k, size) =
        (parameters.settings().glwe_dimension.0, parameters.settings().polynomial_size.0);
    Ok(Identity::new(parameters, read_part(input, Shape::row(k + 1, size).times(k))?)?)
}

impl ClientKey {
    /// Writes the secret key to a file that only its owner can read. There is no other way to write
    /// it, and [`Load::load`] reads it back.
    ///
    /// # Errors
    ///
    /// If `path` already holds a secret key, or cannot be written.
    pub fn save_secret(&self, path: impl AsRef<Path>) -> Result<(), FileError> {
        Exposed(self).save(path)
    }
}

/// A client key that may be written.
struct Exposed<'a>(&'a ClientKey);

macro_rules! stored {
    ($($type:ty: $kind:ident, |$it:ident| $fingerprints:expr;)*) => {$(
        impl Stored for $type {
            const KIND: Kind = Kind::$kind;
            const WORD: WordType = WordType::U64;

            fn fingerprints(&self) -> Fingerprints {
                let $it = self;
                $fingerprints
            }
        }
    )*};
}

stored! {
    ClientKey: ClientKey, |key| key.identity.fingerprints();
    Exposed<'_>: ClientKey, |key| key.0.fingerprints();
    EvaluationKey: EvaluationKey, |key| key.identity.fingerprints();
    EncryptedColumn: EncryptedColumn, |it| Fingerprints { parameters: it.parameters.into(), key: it.key };
}

impl Encode for Exposed<'_> {
    fn encode(&self, output: &mut Writer) -> Outcome {
        write_identity(&self.0.identity, output)?;
        self.0.small.encode(output)?;
        self.0.glwe.encode(output)
    }
}

impl Decode for ClientKey {
    fn decode(input: &mut Reader) -> Outcome<Self> {
        let identity = read_identity(input)?;
        let (small, glwe) = (LweSecretKey64::decode(input)?, GlweSecretKey64::decode(input)?);
        let settings = identity.parameters.settings();
        let fits = (small.lwe_dimension(), glwe.glwe_dimension(), glwe.polynomial_size())
            == (settings.lwe_dimension, settings.glwe_dimension, settings.polynomial_size);
        Reader::require(fits, "its parameters do not fit its secrets")?;
        Ok(Self::new(identity, small, glwe))
    }
}

impl Encode for EvaluationKey {
    fn encode(&self, output: &mut Writer) -> Outcome {
        write_identity(&self.identity, output)?;
        self.keyswitch.encode(output)?;
        self.bootstrap.encode(output)
    }
}

impl Decode for EvaluationKey {
    fn decode(input: &mut Reader) -> Outcome<Self> {
        let identity = read_identity(input)?;
        let settings = identity.parameters.settings();
        let (n, k, size) =
            (settings.lwe_dimension.0, settings.glwe_dimension.0, settings.polynomial_size.0);
        let (base_log, levels) = settings.keyswitch;
        let keyswitch =
            read_part(input, Shape::row(n + 1, 1).times(k * size).with(base_log, levels))?;
        let (base_log, levels) = settings.bootstrap;
        let bootstrap = read_part(input, Shape::row(k + 1, size).times(n).with(base_log, levels))?;
        Ok(Self { identity, keyswitch, bootstrap })
    }
}

impl Encode for EncryptedColumn {
    fn encode(&self, output: &mut Writer) -> Outcome {
        write_parameters(self.parameters, output)?;
        output.items(&[self.len() as u64, self.max])?;
        self.digits.iter().try_for_each(|digits| {
            output.items(&[digits.noise])?;
            match &digits.ciphertexts {
                Ciphertexts::Whole(whole) => output.sizes([1]).and_then(|()| whole.encode(output)),
                Ciphertexts::Seeded(seeded) => {
                    output.sizes([2]).and_then(|()| seeded.encode(output))
                }
            }
        })
    }
}

impl Decode for EncryptedColumn {
    fn decode(input: &mut Reader) -> Outcome<Self> {
        let (parameters, [len], [max]) = (read_parameters(input)?, input.sizes()?, input.array()?);
        let flat = parameters.settings().glwe_dimension.0 * parameters.settings().polynomial_size.0;
        let shape = Shape::row(flat + 1, 1).times(len);
        let read_digits = |_| {
            let ([noise], [form]) = (input.array()?, input.sizes()?);
            let usable = (0.0..=parameters.max_noise()).contains(&noise);
            Reader::require(usable, format_args!("a noise of {noise} is past its limit"))?;
            let ciphertexts = match form {
                1 => Ciphertexts::Whole(read_part(input, shape)?),
                2 => Ciphertexts::Seeded(read_part(input, shape)?),
                _ => return Err(FileError::Invalid(format!("digits have no form {form}"))),
            };
            Ok(EncryptedDigits { ciphertexts, noise })
        };
        let digits = (0..Encoding::of(&parameters).digit_count(max))
            .map(read_digits)
            .collect::<Outcome<_>>()?;
        Ok(Self { parameters, key: input.fingerprints().key, max, digits })
    }
}
