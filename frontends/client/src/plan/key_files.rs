//! The files of a plan's keys and encrypted values, each a list of [parts](super::files::parts).

use crate::plan::files::interface;
use crate::plan::files::parts::{read_part, write_head};
use crate::plan::keys::{
    EncryptedTensor, EncryptedValues, PerScheme, ProgramClientKey, ProgramEvaluationKey,
};
use crate::plan::ledger::Ledger;
use crate::rlwe::batch::batch_bytes;
use crate::rlwe::files::ExposedVectorKey;
use crate::rlwe::key_levels::{KeyLevels, read_key_parts};
use crate::rlwe::keys::VectorPublicKey;
use crate::tfhe::dynamic::StoredIntegers;
use backend_default::prelude::{RlweEvaluationKey, RlweParameters, Save};
use commons::file::{
    self, Decode, Encode, FileError, Fingerprints, Loader, Outcome, Reader, Stored, Writer,
};
use specification::prelude::Fingerprint;
use std::io::{self, Read};
use std::path::Path;
use zeroize::Zeroizing;

commons::serde_as_file!([] ProgramEvaluationKey, [] EncryptedValues);

/// A client key that may be written.
struct Exposed<'a>(&'a ProgramClientKey);

crate::stored! {
    [] ProgramClientKey: ProgramClientKey, |key| Fingerprints { parameters: key.interface.fingerprint, key: key.secrets.key_fingerprint() };
    [] Exposed<'_>: ProgramClientKey, |key| key.0.fingerprints();
    [] ProgramEvaluationKey: ProgramEvaluationKey, |key| Fingerprints { parameters: key.plan, key: key.keys.key_fingerprint() };
    [] EncryptedValues: EncryptedValues, |values| Fingerprints { parameters: values.plan, key: tensor_key(&values.tensors[0]) };
}

/// Returns the fingerprint of the key that a tensor's first part is under.
fn tensor_key(tensor: &EncryptedTensor) -> Fingerprint {
    match tensor {
        PerScheme::Tfhe(columns) => columns[0].fingerprints().key,
        PerScheme::Rlwe(batches) => batches[0].fingerprints().key,
    }
}

/// Reads the file of a plan's evaluation key, which must have this one parameter set and these keys, and returns its
/// public key. It gives `take` a key with no use, and then one with each use in turn, so the whole is never held.
pub fn stream_evaluation_key<E: From<FileError>>(
    loader: &Loader,
    reader: &mut dyn Read,
    (parameters, keys): &(RlweParameters, KeyLevels),
    mut take: impl FnMut(RlweEvaluationKey) -> Result<(), E>,
) -> Result<VectorPublicKey, E> {
    let mut failure = None;
    let mut take = |part| {
        failure = take(part).err();
        failure.is_none()
    };
    let public = file::read_as::<ProgramEvaluationKey, _>(loader, reader, |input| {
        Reader::require(input.sizes()? == [1], "it does not have its plan's one parameter set")?;
        let read = |input: &mut Reader| read_key_parts(input, parameters, keys, &mut take);
        let public = read_part(input, read, Stored::fingerprints)?;
        let is_own = public.fingerprint() == input.fingerprints().key;
        Reader::require(is_own, "its fingerprints are not those of its contents")?;
        Ok(public)
    });
    match failure {
        Some(error) => Err(error),
        None => Ok(public?),
    }
}

fn encode_part<T: Encode>(part: &T, output: &mut Writer) -> Outcome {
    write_head(output, part.fingerprints())?;
    part.encode(output)
}

fn decode_part<T: Decode>(input: &mut Reader) -> Outcome<T> {
    read_part(input, T::decode, T::fingerprints)
}

impl<T, V: Decode> PerScheme<T, V> {
    /// Writes the number of RLWE parts, which is 0 for TFHE, and then each part.
    fn write(
        &self,
        output: &mut Writer,
        write_tfhe: impl Fn(&T, &mut Writer) -> Outcome,
        write_rlwe: impl Fn(&V, &mut Writer) -> Outcome,
    ) -> Outcome {
        output.sizes([self.parts().len()])?;
        match self {
            Self::Tfhe(part) => write_tfhe(part, output),
            Self::Rlwe(parts) => parts.iter().try_for_each(|part| write_rlwe(part, output)),
        }
    }

    fn read(input: &mut Reader, tfhe: impl FnOnce(&mut Reader) -> Outcome<T>) -> Outcome<Self> {
        match input.sizes()? {
            [0] => tfhe(input).map(Self::Tfhe),
            [count @ 1..=2] => {
                (0..count).map(|_| decode_part(input)).collect::<Outcome<_>>().map(Self::Rlwe)
            }
            [count] => Err(FileError::invalid(format!("no plan has {count} parameter sets"))),
        }
    }
}

impl ProgramClientKey {
    /// Writes the secret key to a file that only its owner can read. There is no other way to write
    /// it, and `Load::load` reads it back.
    ///
    /// # Errors
    ///
    /// If `path` already holds a secret key, or cannot be written.
    pub fn save_secret(&self, path: impl AsRef<Path>) -> Result<(), FileError> {
        // Whoever loads the file must find what this key has spent.
        self.ledger.move_to_disk(None).map_err(io::Error::other)?;
        Exposed(self).save(path)
    }

    /// Returns the name under which servers keep this key's evaluation key. It is a hash of the secret, so nobody else can
    /// find it, even from the evaluation key or a query.
    #[doc(hidden)]
    pub fn remote_name(&self) -> Result<Fingerprint, FileError> {
        let mut hasher = Zeroizing::new(blake3::Hasher::new_derive_key("pozzolan remote key name"));
        Exposed(self).write_to(&mut *hasher)?;
        let mut name = [0; 16];
        hasher.finalize_xof().fill(&mut name);
        Ok(Fingerprint::from_bytes(name))
    }
}

impl Encode for Exposed<'_> {
    fn encode(&self, output: &mut Writer) -> Outcome {
        interface::write(&self.0.interface, output)?;
        self.0.secrets.write(
            output,
            |secret, output| {
                write_head(output, secret.fingerprints())?;
                StoredIntegers::write_secret(secret, output)
            },
            |secret, output| encode_part(&ExposedVectorKey(secret), output),
        )
    }
}

impl Decode for ProgramClientKey {
    fn decode(input: &mut Reader) -> Outcome<Self> {
        let interface = interface::read(input)?;
        let secrets = PerScheme::read(input, |input| decode_part(input).map(Box::new))?;
        let key = Self { interface: interface.into(), secrets, ledger: Ledger::on_disk().into() };
        let sets = match &key.secrets {
            PerScheme::Tfhe(secret) => vec![secret.fingerprints().parameters],
            PerScheme::Rlwe(secrets) => {
                secrets.iter().map(|secret| secret.fingerprints().parameters).collect()
            }
        };
        let fits = sets == key.interface.parameters.fingerprints();
        Reader::require(fits, "its secrets do not have its parameters")?;
        Ok(key)
    }
}

impl Encode for ProgramEvaluationKey {
    fn encode(&self, output: &mut Writer) -> Outcome {
        self.keys.write(output, |key, output| encode_part(&**key, output), encode_part)
    }
}

impl Decode for ProgramEvaluationKey {
    fn decode(input: &mut Reader) -> Outcome<Self> {
        let plan = input.fingerprints().parameters;
        Ok(Self { plan, keys: PerScheme::read(input, |input| decode_part(input).map(Box::new))? })
    }
}

impl Encode for EncryptedValues {
    fn encode(&self, output: &mut Writer) -> Outcome {
        let columns = |columns: &Vec<StoredIntegers>, output: &mut Writer| {
            output.sizes([columns.len()])?;
            for column in columns {
                write_head(output, column.fingerprints())?;
                column.write(output)?;
            }
            Ok(())
        };
        output.sizes([self.are_outputs.into(), self.count()])?;
        self.tensors.iter().try_for_each(|tensor| tensor.write(output, columns, encode_part))?;
        self.spool.encode(output)
    }
}

impl Decode for EncryptedValues {
    fn decode(input: &mut Reader) -> Outcome<Self> {
        let columns = |input: &mut Reader| {
            let [count] = input.sizes()?;
            Reader::require(count > 0, "a tensor has no column")?;
            let column = |_| read_part(input, StoredIntegers::read, StoredIntegers::fingerprints);
            (0..count).map(column).collect()
        };
        let tensor = |input: &mut Reader| {
            let tensor = EncryptedTensor::read(input, columns)?;
            // Each batch is checked by itself, so those before it must count against the limit.
            if let PerScheme::Rlwe(batches) = &tensor {
                batches.iter().try_for_each(|batch| input.reserve(batch_bytes(batch)))?;
            }
            Ok(tensor)
        };
        let [side, count] = input.sizes()?;
        Reader::require(side <= 1 && count > 0, "it has neither inputs nor outputs")?;
        let plan = input.fingerprints().parameters;
        Self::collect(plan, side == 1, (0..count).map(|_| tensor(input)))
    }
}
