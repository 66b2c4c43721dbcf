//! tfhe-rs as client and as server.

use super::{Decrypt, Request, Response, SHIFT, Shape, plaintexts};
use crate::tfhe_rs::function;
use tfhe::core_crypto::prelude::*;

const NATIVE: CiphertextModulus<u64> = CiphertextModulus::new_native();

fn gadget([base_log, levels]: [usize; 2]) -> (DecompositionBaseLog, DecompositionLevelCount) {
    (DecompositionBaseLog(base_log), DecompositionLevelCount(levels))
}

pub fn client(shape: Shape) -> (Request, Decrypt) {
    let mut seeder = new_seeder();
    let mut secrets = SecretRandomGenerator::<DefaultRandomGenerator>::new(seeder.seed());
    let random =
        &mut EncryptionRandomGenerator::<DefaultRandomGenerator>::new(seeder.seed(), &mut *seeder);
    let [lwe_noise, glwe_noise] =
        [shape.lwe_bound, shape.glwe_bound].map(DynamicDistribution::new_t_uniform);
    let small = LweSecretKeyOwned::<u64>::generate_new_binary(LweDimension(shape.n), &mut secrets);
    let (k, size) = (GlweDimension(shape.k), PolynomialSize(shape.size));
    let glwe = GlweSecretKeyOwned::<u64>::generate_new_binary(k, size, &mut secrets);
    let large = glwe.clone().into_lwe_secret_key();
    let (base_log, levels) = gadget(shape.keyswitch);
    let ksk = allocate_and_generate_new_lwe_keyswitch_key(
        &large, &small, base_log, levels, lwe_noise, NATIVE, random,
    );
    let (base_log, levels) = gadget(shape.bootstrap);
    let bsk = par_allocate_and_generate_new_lwe_bootstrap_key(
        &small, &glwe, base_log, levels, glwe_noise, NATIVE, random,
    );
    let encrypt = |word| {
        allocate_and_encrypt_new_lwe_ciphertext(&large, Plaintext(word), glwe_noise, NATIVE, random)
            .into_container()
    };
    let request = Request {
        keyswitch_key: ksk.into_container(),
        bootstrap_key: bsk.into_container(),
        ciphertexts: plaintexts().into_iter().flat_map(encrypt).collect(),
    };
    let decrypt = move |words: Vec<u64>| {
        let list =
            LweCiphertextList::from_container(words, large.lwe_dimension().to_lwe_size(), NATIVE);
        Ok(list.iter().map(|ciphertext| decrypt_lwe_ciphertext(&large, &ciphertext).0).collect())
    };
    (request, Box::new(decrypt))
}

fn accumulator(shape: Shape) -> GlweCiphertextOwned<u64> {
    let (size, polys) = (PolynomialSize(shape.size), GlweSize(shape.k + 1));
    generate_programmable_bootstrap_glwe_lut(size, polys, 16, NATIVE, 1 << SHIFT, function)
}

/// The raw words of tfhe-rs's own accumulator.
pub fn table(shape: Shape) -> Vec<u64> {
    accumulator(shape).into_container()
}

pub fn serve(shape: Shape, request: &Request) -> Response {
    let (n, polys, size) =
        (LweDimension(shape.n), GlweSize(shape.k + 1), PolynomialSize(shape.size));
    let (words, (base_log, levels)) = (&request.keyswitch_key[..], gadget(shape.keyswitch));
    let ksk = LweKeyswitchKey::from_container(words, base_log, levels, n.to_lwe_size(), NATIVE);
    let (words, (base_log, levels)) = (&request.bootstrap_key[..], gadget(shape.bootstrap));
    let raw = LweBootstrapKey::from_container(words, polys, size, base_log, levels, NATIVE);
    let mut bsk = FourierLweBootstrapKey::new(n, polys, size, base_log, levels);
    convert_standard_lwe_bootstrap_key_to_fourier(&raw, &mut bsk);

    let (table, large_size) = (accumulator(shape), bsk.output_lwe_dimension().to_lwe_size());
    let mut response = Response { keyswitched: Vec::new(), bootstrapped: Vec::new() };
    for input in
        LweCiphertextList::from_container(&request.ciphertexts[..], large_size, NATIVE).iter()
    {
        let mut small = LweCiphertext::new(0, n.to_lwe_size(), NATIVE);
        let mut large = LweCiphertext::new(0, large_size, NATIVE);
        keyswitch_lwe_ciphertext(&ksk, &input, &mut small);
        programmable_bootstrap_lwe_ciphertext(&small, &mut large, &table, &bsk);
        response.keyswitched.extend(small.into_container());
        response.bootstrapped.extend(large.into_container());
    }
    response
}
