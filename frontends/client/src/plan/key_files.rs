//! The files of a plan's keys and encrypted values, each a list of [parts](super::files::parts).

use crate::plan::encryption::ProgramPublicKey;
use crate::plan::files::interface;
use crate::plan::files::parts::{read_part, write_head};
use crate::plan::interface::Interface;
use crate::plan::keys::{
    EncryptedTensor, EncryptedValues, PerScheme, ProgramClientKey, ProgramEvaluationKey,
};
use crate::plan::ledger::Ledger;
use crate::plan::parts::Parts;
use crate::plan::spool::SharedFile;
use crate::plan::switch::SwitchKeys;
use crate::rlwe::batch::batch_bytes;
use crate::rlwe::files::ExposedVectorKey;
use crate::rlwe::key_levels::{KeyLevels, read_key_parts};
use crate::rlwe::keys::VectorPublicKey;
use crate::tfhe::dynamic::StoredIntegers;
use backend_default::prelude::{RlweEvaluationKey, RlweParameters, Save};
use commons::file::{
    self, Decode, ENVELOPE_BYTES, Encode, FileError, Fingerprints, HEADER_BYTES, Load, Loader,
    Outcome, Reader, Stored, Writer,
};
use specification::prelude::Fingerprint;
use std::borrow::Cow;
use std::cmp::Ordering;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::Path;
use std::sync::Arc;
use zeroize::Zeroizing;

commons::serde_as_file!([] ProgramEvaluationKey, [] ProgramPublicKey, [] EncryptedValues);

/// The first word of values that are in parts, in place of 0 for inputs and 1 for outputs.
const IN_PARTS: usize = 2;

/// What an evaluation key with a tail adds to its number of parameter sets.
const WITH_TAIL: usize = 2;

/// One input of a plan, which is stored as a query of that one tensor would be.
pub(crate) struct SingleTensor<'a>(pub Fingerprint, pub Cow<'a, EncryptedTensor>);

/// A client key that may be written.
struct Exposed<'a>(&'a ProgramClientKey);

crate::stored! {
    [] ProgramClientKey: ProgramClientKey, |key| Fingerprints { parameters: key.interface.fingerprint, key: key.secrets.key_fingerprint() };
    [] Exposed<'_>: ProgramClientKey, |key| key.0.fingerprints();
    [] ProgramEvaluationKey: ProgramEvaluationKey, |key| Fingerprints { parameters: key.plan, key: key.keys.key_fingerprint() };
    [] ProgramPublicKey: ProgramPublicKey, |key| Fingerprints { parameters: key.interface.fingerprint, key: key.keys[0].fingerprint() };
    [] SingleTensor<'_>: EncryptedValues, |tensor| Fingerprints { parameters: tensor.0, key: tensor_key(&tensor.1) };
    [] EncryptedValues: EncryptedValues, |values| match &values.parts {
        Some(parts) => parts.fingerprints(),
        None => Fingerprints { parameters: values.plan, key: tensor_key(&values.tensors[0]) },
    };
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
        let count = input.sizes()?;
        Self::read_parts(input, count, tfhe)
    }

    fn read_parts(
        input: &mut Reader,
        count: [usize; 1],
        tfhe: impl FnOnce(&mut Reader) -> Outcome<T>,
    ) -> Outcome<Self> {
        match count {
            [0] => tfhe(input).map(Self::Tfhe),
            [count @ 1..=2] => {
                (0..count).map(|_| decode_part(input)).collect::<Outcome<_>>().map(Self::Rlwe)
            }
            [count] => Err(FileError::invalid(format!("no plan has {count} parameter sets"))),
        }
    }
}

impl ProgramClientKey {
    /// Writes the secret key to a file that only its owner can read. There is no other way to write the key, and
    /// `Load::load` reads it back.
    ///
    /// # Errors
    ///
    /// Fails if `path` already holds a secret key, or cannot be written.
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
        [self.0].into_iter().chain(self.0.tail.as_deref()).try_for_each(|key| {
            key.secrets.write(
                output,
                |secret, output| {
                    write_head(output, secret.fingerprints())?;
                    StoredIntegers::write_secret(secret, output)
                },
                |secret, output| encode_part(&ExposedVectorKey(secret), output),
            )
        })
    }
}

impl Decode for ProgramClientKey {
    fn decode(input: &mut Reader) -> Outcome<Self> {
        let interface = interface::read(input)?;
        Self::read_secrets(input, interface.into())
    }
}

impl ProgramClientKey {
    /// Reads the secrets of an interface, and then those of its tail.
    fn read_secrets(input: &mut Reader, interface: Arc<Interface>) -> Outcome<Self> {
        let secrets = PerScheme::read(input, |input| decode_part(input).map(Box::new))?;
        let tail = interface.tail.clone().map(|tail| Self::read_secrets(input, tail).map(Box::new));
        let key =
            Self { interface, secrets, ledger: Ledger::on_disk().into(), tail: tail.transpose()? };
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
        let Some(switch) = &self.switch else {
            return self.keys.write(output, |key, output| encode_part(&**key, output), encode_part);
        };
        output.sizes([self.keys.parts().len() + WITH_TAIL])?;
        self.keys.parts().iter().try_for_each(|key| encode_part(key, output))?;
        encode_part(&*switch.tail, output)?;
        switch.from.iter().try_for_each(|key| key.encode(output))
    }
}

impl Decode for ProgramEvaluationKey {
    fn decode(input: &mut Reader) -> Outcome<Self> {
        let plan = input.fingerprints().parameters;
        let [first] = input.sizes()?;
        let count = if first > WITH_TAIL { first - WITH_TAIL } else { first };
        let keys = PerScheme::read_parts(input, [count], |input| decode_part(input).map(Box::new))?;
        let mut switch = None;
        if count < first {
            let tail = Box::new(decode_part(input)?);
            let from = (0..count).map(|_| Decode::decode(input)).collect::<Outcome<_>>()?;
            switch = Some(Box::new(SwitchKeys { tail, from }));
        }
        Ok(Self { plan, keys, switch })
    }
}

impl Encode for ProgramPublicKey {
    fn encode(&self, output: &mut Writer) -> Outcome {
        interface::write(&self.interface, output)?;
        self.keys.iter().try_for_each(|key| encode_part(key, output))
    }
}

impl Decode for ProgramPublicKey {
    fn decode(input: &mut Reader) -> Outcome<Self> {
        let interface = interface::read(input)?;
        let keys =
            interface.parameters.sets().map(|_| decode_part(input)).collect::<Outcome<_>>()?;
        Self::new(interface.into(), keys).map_err(FileError::invalid)
    }
}

fn write_tensor(tensor: &EncryptedTensor, output: &mut Writer) -> Outcome {
    let columns = |columns: &Vec<StoredIntegers>, output: &mut Writer| {
        output.sizes([columns.len()])?;
        for column in columns {
            write_head(output, column.fingerprints())?;
            column.write(output)?;
        }
        Ok(())
    };
    tensor.write(output, columns, encode_part)
}

fn read_tensor(input: &mut Reader) -> Outcome<EncryptedTensor> {
    let tensor = EncryptedTensor::read(input, |input| {
        let [count] = input.sizes()?;
        Reader::require(count > 0, "a tensor has no column")?;
        let column = |_| read_part(input, StoredIntegers::read, StoredIntegers::fingerprints);
        (0..count).map(column).collect()
    })?;
    // Each batch is checked by itself, so those before it must count against the limit.
    tensor.parts().iter().try_for_each(|batch| input.reserve(batch_bytes(batch)))?;
    Ok(tensor)
}

impl Encode for SingleTensor<'_> {
    fn encode(&self, output: &mut Writer) -> Outcome {
        output.sizes([0, 1])?;
        write_tensor(&self.1, output)
    }
}

impl Decode for SingleTensor<'_> {
    fn decode(input: &mut Reader) -> Outcome<Self> {
        Reader::require(input.sizes()? == [0, 1], "a part has something else than a tensor")?;
        Ok(Self(input.fingerprints().parameters, Cow::Owned(read_tensor(input)?)))
    }
}

impl Encode for EncryptedValues {
    fn encode(&self, output: &mut Writer) -> Outcome {
        if let Some(parts) = &self.parts {
            output.sizes([IN_PARTS])?;
            return parts.encode(output);
        }
        output.sizes([self.are_outputs.into(), self.count()])?;
        self.tensors.iter().try_for_each(|tensor| write_tensor(tensor, output))?;
        self.spool.encode(output)
    }
}

impl Decode for EncryptedValues {
    fn decode(input: &mut Reader) -> Outcome<Self> {
        let [side] = input.sizes()?;
        if side == IN_PARTS {
            return Ok(Parts::decode(input)?.into());
        }
        let [count] = input.sizes()?;
        Reader::require(side <= 1 && count > 0, "it has neither inputs nor outputs")?;
        let plan = input.fingerprints().parameters;
        Self::collect(plan, side == 1, (0..count).map(|_| read_tensor(input)))
    }
}

impl EncryptedValues {
    /// Opens a file of inputs from `encrypt_part`, such as a table, and reads only its index.
    ///
    /// A run reads and checks each ciphertext when it needs that ciphertext, so the file may be larger than memory. Any
    /// other file of encrypted values is loaded whole.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, FileError> {
        let path = path.as_ref();
        let open = || {
            let mut file = File::open(path)?;
            let (place_in, left) = file::read_start::<Self, _>(&mut file, |input| {
                (input.sizes()? == [IN_PARTS]).then(|| Parts::open(input)).transpose()
            })?;
            let Some(place_in) = place_in else { return Ok(None) };
            let start = file.stream_position()?;
            let end = start.saturating_add(left);
            let length = file.metadata()?.len();
            match length.cmp(&end.saturating_add(ENVELOPE_BYTES - HEADER_BYTES as u64)) {
                Ordering::Less => Err(FileError::truncated(length)),
                Ordering::Greater => Err(FileError::Trailing),
                Ordering::Equal => place_in(SharedFile::new(file), [start, end]).map(Some),
            }
        };
        match open().map_err(|error| error.at(path))? {
            Some(parts) => Ok(parts.into()),
            None => Self::load(path),
        }
    }
}
