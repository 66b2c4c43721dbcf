//! Saving and loading, in memory and on the host.

use super::tfhe::{check_keys, keys};
use super::workload::{Measurement, Workload, failed, minimum_time};
use crate::error::Error;
use pozzolan::prelude::*;

pub(super) const WORKLOADS: &[Workload] = &[
    Workload {
        name: "files.save",
        about: "100 MB of unseeded ciphertexts",
        long: false,
        run: save,
    },
    Workload { name: "files.load", about: "the same, back", long: false, run: load },
    Workload {
        name: "files.load_seeded",
        about: "64 seeded ciphertexts of BGV at N = 2^14, ready to use",
        long: false,
        run: load_seeded,
    },
    Workload {
        name: "files.load_key",
        about: "the evaluation key, ready to evaluate",
        long: false,
        run: load_key,
    },
];

/// Returns 6,100 ciphertexts of the default set: 99,991,200 bytes.
fn unseeded() -> Result<Encrypted<Bounded>, Error> {
    let client = ClientKey::generate(TfheParameters::BITS_4)?;
    Ok(client
        .evaluation_key()?
        .public_key()
        .rerandomize(&client.encrypt_bounded(&[9; 6100], 15)?)?)
}

fn serialize(value: &impl Save) -> Result<Vec<u8>, Error> {
    let mut engine = DefaultEngine::new()?;
    Ok(engine.serialize(value)?)
}

fn check_same<T: PartialEq>(found: &T, expected: &T) -> Result<(), Error> {
    if found == expected { Ok(()) } else { Err(Error::NotTheSame) }
}

fn save(_: Device) -> Result<Measurement, Error> {
    let column = unseeded()?;
    minimum_time(
        || serialize(&column),
        |bytes| check_same(&Loader::default().read_bytes(&bytes)?, &column),
    )
}

fn load(_: Device) -> Result<Measurement, Error> {
    let column = unseeded()?;
    let bytes = serialize(&column)?;
    minimum_time(
        || Ok(Loader::default().read_bytes(&bytes)?),
        |loaded| check_same(&loaded, &column),
    )
}

fn load_seeded(_: Device) -> Result<Measurement, Error> {
    let parameters = RlweParameters::preset("bgv14").map_err(failed)?;
    let values = vec![1_i64; 64 * parameters.slot_count()];
    let vector = VectorClientKey::generate(&parameters)?.encrypt(&values, 0..=1)?;
    let bytes = serialize(&vector)?;
    minimum_time(
        || Ok(Loader::default().read_bytes::<EncryptedVector<i64>>(&bytes)?),
        |loaded| check_same(loaded.ciphertext(), vector.ciphertext()),
    )
}

fn load_key(device: Device) -> Result<Measurement, Error> {
    // The evaluator keeps a GPU open, so that starting it is not timed again and again.
    let (client, _open) = keys(device)?;
    let bytes = serialize(&client.evaluation_key()?)?;
    minimum_time(
        || Ok(device.evaluator(&Loader::default().read_bytes(&bytes)?)?),
        |evaluator| check_keys(&client, &evaluator),
    )
}
