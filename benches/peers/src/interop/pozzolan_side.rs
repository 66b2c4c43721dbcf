//! pozzolan as client and as server.

use super::{Decrypt, Request, Response, Shape, plaintexts};
use crate::Outcome;
use pozzolan::prelude::*;

fn gadget([base_log, levels]: [usize; 2]) -> (DecompositionBaseLog, DecompositionLevelCount) {
    (DecompositionBaseLog(base_log), DecompositionLevelCount(levels))
}

pub fn client(shape: Shape) -> Outcome<(Request, Decrypt)> {
    let mut engine = DefaultEngine::new()?;
    let [lwe_noise, glwe_noise] = [shape.lwe_bound, shape.glwe_bound].map(Noise::TUniform);
    let small: LweSecretKey64 = engine.generate_new_lwe_secret_key(LweDimension(shape.n))?;
    let glwe: GlweSecretKey64 =
        engine.generate_new_glwe_secret_key(GlweDimension(shape.k), PolynomialSize(shape.size))?;
    let large = engine.transform_glwe_secret_key_to_lwe_secret_key(glwe.clone())?;
    let (base_log, levels) = gadget(shape.keyswitch);
    let ksk = engine.generate_new_lwe_keyswitch_key(&large, &small, levels, base_log, lwe_noise)?;
    let (base_log, levels) = gadget(shape.bootstrap);
    let bsk = engine.generate_new_lwe_bootstrap_key(&small, &glwe, base_log, levels, glwe_noise)?;
    let plaintexts = engine.create_plaintext_vector_from(&plaintexts())?;
    let ciphertexts = engine.encrypt_lwe_ciphertext_vector(&large, &plaintexts, glwe_noise)?;
    let request = Request {
        keyswitch_key: engine.consume_retrieve_lwe_keyswitch_key(ksk)?,
        bootstrap_key: engine.consume_retrieve_lwe_bootstrap_key(bsk)?,
        ciphertexts: engine.consume_retrieve_lwe_ciphertext_vector(ciphertexts)?,
    };
    let decrypt = move |words: Vec<u64>| {
        let size = large.lwe_dimension().to_lwe_size();
        let ciphertexts = engine.create_lwe_ciphertext_vector_from(words, size)?;
        let phases = engine.decrypt_lwe_ciphertext_vector(&large, &ciphertexts)?;
        Ok(engine.retrieve_plaintext_vector(&phases)?)
    };
    Ok((request, Box::new(decrypt)))
}

/// Keyswitches exactly with the raw key, and looks up on the tuned path with prepared keys.
pub fn serve(shape: Shape, request: &Request, table: &[u64]) -> Outcome<Response> {
    let mut engine = DefaultEngine::new()?;
    let (n, k, size) = (LweDimension(shape.n), GlweDimension(shape.k), PolynomialSize(shape.size));
    let (base_log, levels) = gadget(shape.keyswitch);
    let ksk =
        engine.create_lwe_keyswitch_key_from(&request.keyswitch_key[..], n, base_log, levels)?;
    let (words, (base_log, levels)) = (&request.bootstrap_key[..], gadget(shape.bootstrap));
    let bsk =
        engine.create_lwe_bootstrap_key_from(words, k.to_glwe_size(), size, base_log, levels)?;
    let lwe_size = ksk.input_lwe_dimension().to_lwe_size();
    let inputs = engine.create_lwe_ciphertext_vector_from(request.ciphertexts.clone(), lwe_size)?;
    let count = inputs.lwe_ciphertext_count().0;

    let mut keyswitched = vec![0; count * (shape.n + 1)];
    let mut view =
        engine.create_lwe_ciphertext_vector_from(&mut keyswitched[..], n.to_lwe_size())?;
    engine.discard_keyswitch_lwe_ciphertext_vector(&mut view, &inputs, &ksk)?;

    let (ksk, bsk) =
        (engine.convert_lwe_keyswitch_key(&ksk)?, engine.convert_lwe_bootstrap_key(&bsk)?);
    let table = engine.create_glwe_ciphertext_vector_from(table, k, size)?;
    let outputs = engine.lookup_lwe_ciphertext_vector(
        &inputs,
        &table,
        &vec![LweLookup::of(0); count],
        &ksk,
        &bsk,
    )?;
    Ok(Response {
        keyswitched,
        bootstrapped: engine.consume_retrieve_lwe_ciphertext_vector(outputs)?,
    })
}
