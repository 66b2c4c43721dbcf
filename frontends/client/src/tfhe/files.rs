//! The payloads of keys and columns, as `docs/files.md` specifies them.

use crate::tfhe::dynamic::{StoredIntegers, Width};
use crate::tfhe::encrypted::{Column, Digits, Encrypted, lwe_shape, lwe_size};
use crate::tfhe::keys::{ClientKey, EvaluationKey, PublicKey};
use crate::tfhe::shrunk::Shrunk;
use crate::tfhe::types::{Plain, Type};
use backend_default::prelude::{GlweSecretKey64, LweSecretKey64};
use backend_default::{Expand, Shape};
use commons::file::{
    Decode, Encode, FileError, Fingerprints, Outcome, Reader, Save, Stored, Writer,
};
use commons::parameters::{TfheParameters, read_parameters, write_parameters};
use specification::prelude::{GlweSecretKeyEntity, LweSecretKeyEntity};
use std::path::Path;

/// The words before the bodies of a seeded entity: its shape, its stream and its seed.
const SEEDED_HEAD: usize = 8;
/// The words before the digits of a column: two for its type, then its length, its noise and its form.
const COLUMN_HEAD: usize = 5;

/// A client key that may be written.
struct Exposed<'a>(&'a ClientKey);

commons::serde_as_file!([] PublicKey, [] EvaluationKey, [T: Plain] Encrypted<T>);

crate::stored! {
    [] ClientKey: ClientKey, |key| key.public_key().fingerprints();
    [] Exposed<'_>: ClientKey, |key| key.0.fingerprints();
    [] EvaluationKey: EvaluationKey, |key| key.public.fingerprints();
    [] PublicKey: PublicKey, |key| Fingerprints { parameters: key.parameters().into(), key: key.fingerprint() };
    [T: Plain] Encrypted<T>: Encrypted,
        |values| Fingerprints { parameters: values.column().parameters.into(), key: values.column().key };
}

/// Reads a part whose shape follows from the parameters.
fn read_part<T: Decode + Expand<u64>>(input: &mut Reader, shape: Shape) -> Outcome<T> {
    let part = T::decode(input)?;
    let reason = format_args!("its parameters do not fit {}", T::KIND.name());
    Reader::require(part.shape() == shape, reason)?;
    Ok(part)
}

/// Returns the shape of `count` GLWE ciphertexts.
fn glwe_shape(parameters: &TfheParameters, count: usize) -> Shape {
    let settings = parameters.settings();
    Shape::row(settings.glwe_dimension.0 + 1, settings.polynomial_size.0).times(count)
}

/// Returns the number of GGSW ciphertexts in a bootstrap key.
fn ggsw_count(parameters: &TfheParameters) -> usize {
    let settings = parameters.settings();
    settings.lwe_dimension.0 * if settings.paired { 3 } else { 2 } / 2
}

impl Encode for PublicKey {
    fn encode(&self, output: &mut Writer) -> Outcome {
        write_parameters(self.parameters(), output)?;
        self.seeded_zeros.encode(output)
    }
}

impl Decode for PublicKey {
    fn decode(input: &mut Reader) -> Outcome<Self> {
        let parameters = read_parameters(input)?;
        let shape = glwe_shape(&parameters, parameters.settings().glwe_dimension.0);
        Ok(Self::new(parameters, read_part(input, shape)?)?)
    }
}

impl ClientKey {
    /// Writes the secret key to a file that only its owner can read. There is no other way to write
    /// the key, and [`Load::load`](commons::file::Load::load) reads it back.
    ///
    /// # Errors
    ///
    /// Fails if `path` already holds a secret key, or cannot be written.
    pub fn save_secret(&self, path: impl AsRef<Path>) -> Result<(), FileError> {
        Exposed(self).save(path)
    }
}

impl Encode for Exposed<'_> {
    fn encode(&self, output: &mut Writer) -> Outcome {
        self.0.public_key().encode(output)?;
        self.0.small.encode(output)?;
        self.0.glwe.encode(output)
    }
}

impl Decode for ClientKey {
    fn decode(input: &mut Reader) -> Outcome<Self> {
        let public = PublicKey::decode(input)?;
        let small = LweSecretKey64::decode(input)?;
        let glwe = GlweSecretKey64::decode(input)?;
        let settings = public.parameters().settings();
        let fits = small.lwe_dimension() == settings.lwe_dimension
            && glwe.glwe_dimension() == settings.glwe_dimension
            && glwe.polynomial_size() == settings.polynomial_size;
        Reader::require(fits, "its parameters do not fit its secrets")?;
        Ok(Self::new(public, small, glwe))
    }
}

impl Encode for EvaluationKey {
    fn encode(&self, output: &mut Writer) -> Outcome {
        self.public.encode(output)?;
        self.keyswitch.encode(output)?;
        self.bootstrap.encode(output)
    }
}

impl Decode for EvaluationKey {
    fn decode(input: &mut Reader) -> Outcome<Self> {
        let public = PublicKey::decode(input)?;
        let parameters = public.parameters();
        let settings = parameters.settings();
        let (base_log, levels) = settings.keyswitch;
        let rows = Shape::row(settings.lwe_dimension.0 + 1, 1).times(lwe_size(&parameters) - 1);
        let keyswitch = read_part(input, rows.with(base_log, levels))?;
        let (base_log, levels) = settings.bootstrap;
        let ggsws = glwe_shape(&parameters, ggsw_count(&parameters));
        let bootstrap = read_part(input, ggsws.with(base_log, levels))?;
        Ok(Self { public, keyswitch, bootstrap })
    }
}

impl<T: Plain> Encode for Encrypted<T> {
    fn encode(&self, output: &mut Writer) -> Outcome {
        let column = self.column();
        write_parameters(column.parameters, output)?;
        output.items(&match column.type_ {
            Type::Bool => [1, 1],
            Type::Integer { width, signed } => [2 + u64::from(signed), width.into()],
            Type::Bounded { max } => [4, max],
        })?;
        output.sizes([column.len])?;
        output.items(&[column.noise])?;
        match &column.digits {
            Digits::Whole(whole) => output.sizes([1]).and_then(|()| whole.encode(output)),
            Digits::Seeded(seeded) => output.sizes([2]).and_then(|()| seeded.encode(output)),
            Digits::Packed(packed) => {
                let count = column.len * column.layout().count;
                output.masks::<u64>(count * lwe_size(&column.parameters));
                output.sizes([3]).and_then(|()| packed.encode(output))
            }
            Digits::Shrunk(shrunk) => output.sizes([4]).and_then(|()| output.items(&shrunk.0)),
        }
    }
}

impl<T: Plain> Decode for Encrypted<T> {
    fn decode(input: &mut Reader) -> Outcome<Self> {
        let parameters = read_parameters(input)?;
        let type_ = match input.array()? {
            [1, 1] => Type::Bool,
            [class @ (2 | 3), width @ (8 | 16 | 32 | 64 | 128)] => {
                Type::Integer { width: width as u32, signed: class == 3 }
            }
            [4, max] => Type::Bounded { max },
            other => return Err(FileError::Invalid(format!("there is no type {other:?}"))),
        };
        // Names are compared, because every `Bounded` maximum is the same Rust type.
        let expected = format!("a column of {}", T::TYPE);
        let found = format!("a column of {type_}");
        if found != expected {
            return Err(FileError::Kind { expected, found });
        }
        read_column(input, parameters, type_)
    }
}

/// Reads what follows a column's parameters and type.
fn read_column<T>(
    input: &mut Reader,
    parameters: TfheParameters,
    type_: Type,
) -> Outcome<Encrypted<T>> {
    let [len] = input.sizes()?;
    let [noise] = input.array()?;
    let [form] = input.sizes()?;
    Reader::require(len > 0, "its column is empty")?;
    let usable = (0.0..=parameters.max_noise()).contains(&noise);
    Reader::require(usable, format_args!("a noise of {noise} is past its limit"))?;
    let layout = type_.layout(&parameters);
    let shape = lwe_shape(&parameters, len.saturating_mul(layout.count));
    let digits = match form {
        1 => Digits::Whole(read_part(input, shape)?),
        2 => Digits::Seeded(read_part(input, shape)?),
        3 => {
            input.masks::<u64>(&[shape.count, shape.polys])?;
            let count = shape.count.div_ceil(parameters.settings().polynomial_size.0);
            Digits::Packed(read_part(input, glwe_shape(&parameters, count))?)
        }
        4 => {
            let count = len.saturating_mul(layout.packed(&parameters).count);
            Digits::Shrunk(Shrunk(input.items(&[Shrunk::word_count(&parameters, count)])?))
        }
        _ => return Err(FileError::Invalid(format!("digits have no form {form}"))),
    };
    let key = input.fingerprints().key;
    Ok(Encrypted::new(Column { parameters, key, type_, len, noise, digits }))
}

/// Returns the length of a payload that has so many words after its parameters.
fn bytes_with_parameters(parameters: &TfheParameters, words: usize) -> u64 {
    let measured = Writer::measure(|output| write_parameters(*parameters, output));
    measured.expect("nothing is written")[0] + 8 * words as u64
}

impl StoredIntegers {
    /// Returns the fingerprints of the column's parameters and key.
    pub fn fingerprints(&self) -> Fingerprints {
        self.0.fingerprints()
    }

    /// Writes the column's payload.
    pub fn write(&self, output: &mut Writer) -> Outcome {
        self.0.encode(output)
    }

    /// Reads the payload of a column of any [`Width`].
    pub fn read(input: &mut Reader) -> Outcome<Self> {
        let parameters = read_parameters(input)?;
        match input.array::<u64, 2>()? {
            [class @ (2 | 3), bits @ 2..=128] if bits % 2 == 0 => {
                let type_ = Type::Integer { width: bits as u32, signed: class == 3 };
                read_column(input, parameters, type_).map(Self)
            }
            other => Err(FileError::Invalid(format!("there is no integer type {other:?}"))),
        }
    }

    /// Returns the length of the payload of a column that is `fresh` from the secret key, or else shrunk.
    pub fn payload_bytes(
        parameters: &TfheParameters,
        width: Width,
        len: usize,
        fresh: bool,
    ) -> u64 {
        let layout = width.type_().layout(parameters);
        let digits = match fresh {
            true => SEEDED_HEAD + len * layout.count,
            false => Shrunk::word_count(parameters, len * layout.packed(parameters).count),
        };
        bytes_with_parameters(parameters, COLUMN_HEAD + digits)
    }

    /// Writes the payload of a client key.
    pub fn write_secret(key: &ClientKey, output: &mut Writer) -> Outcome {
        Exposed(key).encode(output)
    }

    /// Returns the length of an evaluation key's payload, and then about what the key takes in an evaluator.
    pub fn key_bytes(parameters: &TfheParameters) -> [u64; 2] {
        let settings = parameters.settings();
        let n = settings.lwe_dimension.0;
        let k = settings.glwe_dimension.0;
        let size = settings.polynomial_size.0;
        // The words in the bodies of each part.
        let public = k * size;
        let keyswitch = k * size * settings.keyswitch.1.0;
        let bootstrap = ggsw_count(parameters) * (k + 1) * settings.bootstrap.1.0 * size;
        [
            bytes_with_parameters(parameters, 3 * SEEDED_HEAD + public + keyswitch + bootstrap),
            8 * (keyswitch * (n + 1) + bootstrap * (k + 1)) as u64,
        ]
    }
}
