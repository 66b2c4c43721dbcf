//! Every engine on every combination of fitting and unfitting arguments. None may panic, a refusal
//! must change nothing, and each declared refusal must be met.

use super::miscounted::Miscounted;
use super::*;
use specification::backend::DECLARATIONS;
use std::collections::BTreeSet;
use std::fmt::Debug;

both_widths!(every_engine_accepts_something_and_gives_each_of_its_refusals);

#[derive(Default)]
struct Seen(BTreeSet<(&'static str, String)>);

impl Seen {
    /// Notes the variant, and says whether the call was refused.
    fn note<T>(&mut self, method: &'static str, result: Result<T, impl Debug>) -> bool {
        let outcome = format!("{:?}", result.map(|_| ()));
        let variant = outcome.trim_start_matches("Err(").split('(').next().unwrap();
        self.0.insert((method, variant.to_owned()));
        variant != "Ok"
    }
}

/// Reads `method(pools)`. Each argument is borrowed (`ref`), borrowed mutably (`mut`), or cloned.
macro_rules! sweep {
    ($host:ident, $seen:ident; $($method:ident($($pools:tt)*) $(-> $output:ty)?;)*) => {$(
        sweep!(@next ($host $seen $method $($output)?) [] [] $($pools)*);
    )*};
    (
        @next ($host:ident $seen:ident $method:ident $($output:ty)?)
        [$($arg:expr,)*] [$($before:ident $after:ident)*]
    ) => {{
        $(let mut $after = $before.clone();)*
        if $seen.note$(::<$output>)?(stringify!($method), $host.$method($($arg),*)) {
            $(assert_eq!(&$after, $before);)*
        }
    }};
    (@next $call:tt [$($arg:tt)*] [$($kept:tt)*] ref $pool:ident $($rest:tt)*) => {
        for item in &$pool {
            sweep!(@next $call [$($arg)* item,] [$($kept)*] $($rest)*);
        }
    };
    (@next $call:tt [$($arg:tt)*] [$($kept:tt)*] mut $pool:ident $($rest:tt)*) => {
        for item in &$pool {
            sweep!(@next $call [$($arg)* &mut copy,] [$($kept)* item copy] $($rest)*);
        }
    };
    (@next $call:tt [$($arg:tt)*] [$($kept:tt)*] $pool:ident $($rest:tt)*) => {
        for item in &$pool {
            sweep!(@next $call [$($arg)* Clone::clone(item),] [$($kept)*] $($rest)*);
        }
    };
}

fn every_engine_accepts_something_and_gives_each_of_its_refusals<W: Word>(mut rig: Rig<()>) {
    let lwe_key = [4, 32].map(|n| rig.lwe_key::<W>(n));
    let glwe_key = [(1, 32), (2, 32), (1, 64)].map(|(k, size)| rig.glwe_key::<W>(k, size).0);
    let host = &mut rig.host;
    let mut seen = Seen::default();
    let words = [0, 2, 3, 32, 64, 96, 128, 768].map(|count| random_words::<W>(1, count));
    let word = [W::wrap(1)];
    let noise = [QUIET, Variance(-1.0)];
    let base_log = [0, 4, 65].map(DecompositionBaseLog);
    let levels = [0, 2].map(DecompositionLevelCount);
    let n = [0, 5].map(LweDimension);
    let k = [0, 1].map(GlweDimension);
    let lwe_size = [0, 3].map(LweSize);
    let glwe_size = [0, 2].map(GlweSize);
    let size = [0, 1, 32].map(PolynomialSize);
    let lwe_count = [0, 2].map(LweCiphertextCount);
    let glwe_count = [0, 2].map(GlweCiphertextCount);
    let zero_count = [0, 2].map(LwePublicKeyZeroEncryptionCount);
    let bit_count = [2].map(ExtractedBitsCount);
    let position = [0, 2];
    let index = [1, 2].map(LweCiphertextIndex);
    let nth = [31, 32].map(MonomialIndex);
    let range = [(1, 1), (0, 1), (0, 2), (2, 4)].map(|(from, to)| LweCiphertextRange(from, to));
    let delta_log = [0, W::BITS as usize, usize::MAX].map(DeltaLog);
    let lookups = [(1, 0, 1), (2, 0, 32), (2, 9, 1), (2, 0, 0)]
        .map(|(count, table, outputs)| vec![LweLookup { table, outputs, stride: 1 }; count]);
    let config =
        [FloatEncoderMinMaxConfig { min: 0.0, max: 1.0, nb_bit_precision: 4, nb_bit_padding: 0 }];
    let configs = [vec![], vec![config[0]; 2]];
    let function = [&W::opposite as &dyn Fn(W) -> W];

    /// A pool, made by one call for each value of a pattern.
    macro_rules! pool {
        ($method:ident($($arg:expr),*) for $pattern:pat in $values:expr) => {
            Vec::from_iter($values.into_iter().map(|$pattern| host.$method($($arg),*).unwrap()))
        };
    }
    let clear = pool!(create_cleartext_from(&w) for w in word);
    let plain = pool!(create_plaintext_from(&w) for w in word);
    let real = pool!(create_cleartext_from(&x) for x in [0.5]);
    let clears = pool!(create_cleartext_vector_from(w) for w in &words[1..4]);
    let plains = pool!(create_plaintext_vector_from(w) for w in &words[1..7]);
    let reals = pool!(create_cleartext_vector_from(&vec![0.5; count]) for count in [2, 3]);
    let encoder = pool!(create_encoder_from(c) for c in &config);
    let encoders = pool!(create_encoder_vector_from(c) for c in &configs[1..]);
    let lwe = pool!(create_lwe_ciphertext_from(random_words::<W>(1, n + 1)) for n in [0, 4, 32]);
    let lwes = pool!(create_lwe_ciphertext_vector_from(random_words::<W>(1, (n + 1) * count), LweSize(n + 1))
        for (n, count) in [(4, 2), (4, 3), (4, 33), (32, 2), (32, 3)]);
    let glwe = pool!(zero_encrypt_glwe_ciphertext(key, QUIET) for key in &glwe_key);
    let glwes = pool!(create_glwe_ciphertext_vector_from(random_words::<W>(1, (k + 1) * size * count), GlweDimension(k), PolynomialSize(size))
        for (k, size, count) in [(0, 32, 1), (1, 32, 1), (1, 32, 2), (2, 32, 2), (1, 64, 2)]);
    let gadgets = [[4, 2], [3, 2], [4, 1]].map(gadget);
    let rings =
        [(0, 0), (1, 0), (2, 0), (0, 1), (0, 2)].map(|(key, g)| (&glwe_key[key], gadgets[g]));
    let ggsw = pool!(encrypt_scalar_ggsw_ciphertext(key, &plain[0], QUIET, l, b) for (key, (b, l)) in rings);
    let fourier_ggsw = pool!(convert_ggsw_ciphertext(ggsw) for ggsw in &ggsw);
    let bsk = pool!(generate_new_lwe_bootstrap_key(&lwe_key[from], key, b, l, QUIET)
        for (from, (key, (b, l))) in rings.map(|ring| (0, ring)).into_iter().chain([(1, rings[0])]));
    let fourier = pool!(convert_lwe_bootstrap_key(key) for key in &bsk);
    let ksk = pool!(generate_new_lwe_keyswitch_key(&lwe_key[from], &lwe_key[to], gadgets[g].1, gadgets[g].0, QUIET)
        for (from, to, g) in [(1, 0, 0), (0, 0, 0), (1, 1, 0), (1, 0, 1), (1, 0, 2)]);
    let odd_and_even: Vec<LweSecretKey<W>> =
        pool!(generate_new_lwe_secret_key(LweDimension(n)) for n in [5, 6]);
    let paired = pool!(generate_new_lwe_bootstrap_key(&odd_and_even[1], key, b, l, QUIET) for (key, (b, l)) in rings);
    let paired = pool!(convert_lwe_bootstrap_key(key) for key in &paired);
    let prepared = pool!(convert_lwe_keyswitch_key(key) for key in &ksk);
    let [small, large] = &lwe_key;
    let ring = &glwe_key[0];
    let (b, l) = gadgets[0];
    let public = [host.generate_new_lwe_public_key(small, QUIET, zero_count[1]).unwrap()];
    let packing = [host.generate_new_lwe_packing_keyswitch_key(small, ring, l, b, QUIET).unwrap()];
    let private = [host
        .generate_new_lwe_private_functional_packing_keyswitch_key(
            small,
            ring,
            l,
            b,
            QUIET,
            function[0],
            &clears[2],
        )
        .unwrap()];
    let circuit = [host
        .generate_new_lwe_circuit_bootstrap_private_functional_packing_keyswitch_keys(
            large, ring, b, l, QUIET,
        )
        .unwrap()];
    let ggsws =
        [host.encrypt_scalar_ggsw_ciphertext_vector(ring, &plains[0], QUIET, l, b).unwrap()];
    let gsws = [host.encrypt_scalar_gsw_ciphertext_vector(small, &plains[0], QUIET, l, b).unwrap()];
    let gsw = [host.load_gsw_ciphertext(&gsws[0], 0).unwrap()];
    let seeded_lwe = [host.encrypt_lwe_seeded_ciphertext(small, &plain[0], QUIET).unwrap()];
    let seeded_lwes =
        [host.encrypt_lwe_seeded_ciphertext_vector(small, &plains[0], QUIET).unwrap()];
    let seeded_glwe = [host.encrypt_glwe_seeded_ciphertext(ring, &plains[2], QUIET).unwrap()];
    let seeded_glwes =
        [host.encrypt_glwe_seeded_ciphertext_vector(ring, &plains[3], QUIET).unwrap()];
    let seeded_ggsw =
        [host.encrypt_scalar_ggsw_seeded_ciphertext(ring, &plain[0], QUIET, l, b).unwrap()];
    let seeded_ksk =
        [host.generate_new_lwe_seeded_keyswitch_key(large, small, l, b, QUIET).unwrap()];
    let seeded_bsk =
        [host.generate_new_lwe_seeded_bootstrap_key(small, ring, b, l, QUIET).unwrap()];
    let bytes = host.serialize(&lwe[0]).unwrap();
    let bytes = [&bytes[..]];
    let operands = [vec![], vec![&lwes[0]], vec![&lwes[0], &lwes[3]]];
    let sums = [0, 2].map(|index| {
        [LweCombination { terms: vec![LweTerm { vector: 0, index, weight: 1 }], constant: 0 }]
    });

    sweep! { host, seen;
        generate_new_lwe_bootstrap_key(ref lwe_key ref glwe_key base_log levels noise);
        generate_new_lwe_seeded_bootstrap_key(ref lwe_key ref glwe_key base_log levels noise);
        transform_lwe_seeded_bootstrap_key_to_lwe_bootstrap_key(seeded_bsk);
        create_lwe_bootstrap_key_from(words glwe_size size base_log levels);
        consume_retrieve_lwe_bootstrap_key(bsk);
        convert_lwe_bootstrap_key(ref bsk);
        convert_lwe_seeded_bootstrap_key(ref seeded_bsk);
        discard_convert_lwe_bootstrap_key(mut bsk ref bsk);

        create_cleartext_from(ref word);
        retrieve_cleartext(ref clear);
        discard_retrieve_cleartext(mut word ref clear);
        convert_cleartext(ref clear);
        discard_convert_cleartext(mut clear ref clear);
        create_cleartext_vector_from(ref words);
        retrieve_cleartext_vector(ref clears);
        discard_retrieve_cleartext_vector(mut words ref clears);
        convert_cleartext_vector(ref clears);
        discard_convert_cleartext_vector(mut clears ref clears);

        create_encoder_from(ref config);
        create_encoder_vector_from(ref configs);
        encode_cleartext(ref encoder ref real) -> Plaintext<W>;
        encode_cleartext_vector(ref encoders ref reals) -> PlaintextVector<W>;
        decode_plaintext(ref encoder ref plain);
        decode_plaintext_vector(ref encoders ref plains);

        discard_keyswitch_lwe_ciphertext(mut lwe ref lwe ref ksk);
        discard_keyswitch_lwe_ciphertext_vector(mut lwes ref lwes ref ksk);
        discard_bootstrap_lwe_ciphertext(mut lwe ref lwe ref glwe ref fourier);
        discard_bootstrap_lwe_ciphertext_vector(mut lwes ref lwes ref glwes ref fourier);
        lookup_lwe_ciphertext_vector(ref lwes ref glwes ref lookups ref prepared ref fourier);
        lookup_paired_lwe_ciphertext_vector(ref lwes ref glwes ref lookups ref prepared ref paired);

        compute_external_product_glwe_ciphertext_ggsw_ciphertext(ref glwe ref fourier_ggsw);
        discard_compute_external_product_glwe_ciphertext_ggsw_ciphertext(
            ref glwe ref fourier_ggsw mut glwe
        );
        fuse_cmux_glwe_ciphertexts_ggsw_ciphertext(mut glwe mut glwe ref fourier_ggsw);

        encrypt_scalar_ggsw_ciphertext(ref glwe_key ref plain noise levels base_log);
        discard_encrypt_scalar_ggsw_ciphertext(ref glwe_key mut ggsw ref plain noise);
        trivially_encrypt_scalar_ggsw_ciphertext(size glwe_size levels base_log ref plain);
        encrypt_scalar_ggsw_seeded_ciphertext(ref glwe_key ref plain noise levels base_log);
        transform_ggsw_seeded_ciphertext_to_ggsw_ciphertext(seeded_ggsw);
        encrypt_scalar_ggsw_ciphertext_vector(ref glwe_key ref plains noise levels base_log);
        load_ggsw_ciphertext(ref ggsws position);
        convert_ggsw_ciphertext(ref ggsw);
        discard_convert_ggsw_ciphertext(mut fourier_ggsw ref ggsw);

        create_glwe_ciphertext_from(words size);
        consume_retrieve_glwe_ciphertext(glwe);
        convert_glwe_ciphertext(ref glwe);
        discard_convert_glwe_ciphertext(mut glwe ref glwe);
        encrypt_glwe_ciphertext(ref glwe_key ref plains noise);
        discard_encrypt_glwe_ciphertext(ref glwe_key mut glwe ref plains noise);
        decrypt_glwe_ciphertext(ref glwe_key ref glwe);
        discard_decrypt_glwe_ciphertext(ref glwe_key mut plains ref glwe);
        trivially_encrypt_glwe_ciphertext(glwe_size ref plains);
        fuse_add_glwe_ciphertext(mut glwe ref glwe);
        fuse_sub_glwe_ciphertext(mut glwe ref glwe);
        fuse_opp_glwe_ciphertext(mut glwe);
        zero_encrypt_glwe_ciphertext(ref glwe_key noise);
        discard_trivially_encrypt_glwe_ciphertext(mut glwe ref plains);
        trivially_decrypt_glwe_ciphertext(ref glwe);

        create_glwe_ciphertext_vector_from(words k size);
        consume_retrieve_glwe_ciphertext_vector(glwes);
        convert_glwe_ciphertext_vector(ref glwes);
        discard_convert_glwe_ciphertext_vector(mut glwes ref glwes);
        encrypt_glwe_ciphertext_vector(ref glwe_key ref plains noise);
        discard_encrypt_glwe_ciphertext_vector(ref glwe_key mut glwes ref plains noise);
        decrypt_glwe_ciphertext_vector(ref glwe_key ref glwes);
        discard_decrypt_glwe_ciphertext_vector(ref glwe_key mut plains ref glwes);
        trivially_encrypt_glwe_ciphertext_vector(glwe_size glwe_count ref plains);
        fuse_add_glwe_ciphertext_vector(mut glwes ref glwes);
        fuse_sub_glwe_ciphertext_vector(mut glwes ref glwes);
        fuse_opp_glwe_ciphertext_vector(mut glwes);
        zero_encrypt_glwe_ciphertext_vector(ref glwe_key noise glwe_count);
        trivially_decrypt_glwe_ciphertext_vector(ref glwes);

        encrypt_scalar_gsw_ciphertext(ref lwe_key ref plain noise levels base_log);
        encrypt_scalar_gsw_ciphertext_vector(ref lwe_key ref plains noise levels base_log);
        load_gsw_ciphertext(ref gsws position);
        compute_external_product_lwe_ciphertext_gsw_ciphertext(ref lwe ref gsw);

        generate_new_lwe_keyswitch_key(ref lwe_key ref lwe_key levels base_log noise);
        generate_new_lwe_seeded_keyswitch_key(ref lwe_key ref lwe_key levels base_log noise);
        transform_lwe_seeded_keyswitch_key_to_lwe_keyswitch_key(seeded_ksk);
        create_lwe_keyswitch_key_from(words n base_log levels);
        consume_retrieve_lwe_keyswitch_key(ksk);
        convert_lwe_keyswitch_key(ref ksk);
        convert_lwe_seeded_keyswitch_key(ref seeded_ksk);
        discard_convert_lwe_keyswitch_key(mut ksk ref ksk);

        create_lwe_ciphertext_from(words);
        consume_retrieve_lwe_ciphertext(lwe);
        convert_lwe_ciphertext(ref lwe);
        discard_convert_lwe_ciphertext(mut lwe ref lwe);
        encrypt_lwe_ciphertext(ref lwe_key ref plain noise);
        discard_encrypt_lwe_ciphertext(ref lwe_key mut lwe ref plain noise);
        trivially_encrypt_lwe_ciphertext(lwe_size ref plain);
        decrypt_lwe_ciphertext(ref lwe_key ref lwe);
        discard_decrypt_lwe_ciphertext(ref lwe_key mut plain ref lwe);
        zero_encrypt_lwe_ciphertext(ref lwe_key noise);
        trivially_decrypt_lwe_ciphertext(ref lwe);

        discard_add_lwe_ciphertext(mut lwe ref lwe ref lwe);
        fuse_add_lwe_ciphertext(mut lwe ref lwe);
        discard_sub_lwe_ciphertext(mut lwe ref lwe ref lwe);
        fuse_sub_lwe_ciphertext(mut lwe ref lwe);
        discard_opp_lwe_ciphertext(mut lwe ref lwe);
        fuse_opp_lwe_ciphertext(mut lwe);
        discard_add_lwe_ciphertext_plaintext(mut lwe ref lwe ref plain);
        fuse_add_lwe_ciphertext_plaintext(mut lwe ref plain);
        discard_sub_lwe_ciphertext_plaintext(mut lwe ref lwe ref plain);
        fuse_sub_lwe_ciphertext_plaintext(mut lwe ref plain);
        discard_mul_lwe_ciphertext_cleartext(mut lwe ref lwe ref clear);
        fuse_mul_lwe_ciphertext_cleartext(mut lwe ref clear);

        load_lwe_ciphertext(ref lwes index);
        discard_load_lwe_ciphertext(mut lwe ref lwes index);
        discard_store_lwe_ciphertext(mut lwes ref lwe index);
        load_lwe_ciphertext_vector(ref lwes range);
        discard_load_lwe_ciphertext_vector(mut lwes ref lwes range range);
        discard_extract_lwe_ciphertext(mut lwe ref glwe nth);

        create_lwe_ciphertext_vector_from(words lwe_size);
        consume_retrieve_lwe_ciphertext_vector(lwes);
        convert_lwe_ciphertext_vector(ref lwes);
        discard_convert_lwe_ciphertext_vector(mut lwes ref lwes);
        encrypt_lwe_ciphertext_vector(ref lwe_key ref plains noise);
        discard_encrypt_lwe_ciphertext_vector(ref lwe_key mut lwes ref plains noise);
        decrypt_lwe_ciphertext_vector(ref lwe_key ref lwes);
        discard_decrypt_lwe_ciphertext_vector(ref lwe_key mut plains ref lwes);
        trivially_encrypt_lwe_ciphertext_vector(lwe_size ref plains);
        zero_encrypt_lwe_ciphertext_vector(ref lwe_key noise lwe_count);
        trivially_decrypt_lwe_ciphertext_vector(ref lwes);

        discard_add_lwe_ciphertext_vector(mut lwes ref lwes ref lwes);
        fuse_add_lwe_ciphertext_vector(mut lwes ref lwes);
        discard_sub_lwe_ciphertext_vector(mut lwes ref lwes ref lwes);
        fuse_sub_lwe_ciphertext_vector(mut lwes ref lwes);
        discard_opp_lwe_ciphertext_vector(mut lwes ref lwes);
        fuse_opp_lwe_ciphertext_vector(mut lwes);
        discard_affine_transform_lwe_ciphertext_vector(mut lwe ref lwes ref clears ref plain);
        combine_lwe_ciphertext_vectors(ref operands ref sums);

        generate_new_lwe_packing_keyswitch_key(ref lwe_key ref glwe_key levels base_log noise);
        discard_packing_keyswitch_lwe_ciphertext_vector(mut glwe ref lwes ref packing);
        generate_new_lwe_private_functional_packing_keyswitch_key(
            ref lwe_key ref glwe_key levels base_log noise function ref clears
        );
        discard_private_functional_packing_keyswitch_lwe_ciphertext_vector(
            mut glwe ref lwes ref private
        );

        create_plaintext_from(ref word);
        retrieve_plaintext(ref plain);
        discard_retrieve_plaintext(mut word ref plain);
        convert_plaintext(ref plain);
        discard_convert_plaintext(mut plain ref plain);
        create_plaintext_vector_from(ref words);
        retrieve_plaintext_vector(ref plains);
        discard_retrieve_plaintext_vector(mut words ref plains);
        convert_plaintext_vector(ref plains);
        discard_convert_plaintext_vector(mut plains ref plains);

        generate_new_lwe_public_key(ref lwe_key noise zero_count);
        discard_encrypt_lwe_ciphertext_with_public_key(ref public mut lwe ref plain);
        fuse_rerandomize_glwe_ciphertext_vector(mut glwes ref glwes noise);
        fuse_rerandomize_lwe_ciphertext_vector(mut lwes ref glwes noise);

        generate_new_lwe_secret_key(n) -> LweSecretKey<W>;
        generate_new_glwe_secret_key(k size) -> GlweSecretKey<W>;
        transform_glwe_secret_key_to_lwe_secret_key(glwe_key);
        transform_lwe_secret_key_to_glwe_secret_key(lwe_key size);
        pair_lwe_secret_key(ref odd_and_even);
        convert_lwe_secret_key(ref lwe_key);
        discard_convert_lwe_secret_key(mut lwe_key ref lwe_key);
        convert_glwe_secret_key(ref glwe_key);
        discard_convert_glwe_secret_key(mut glwe_key ref glwe_key);

        encrypt_lwe_seeded_ciphertext(ref lwe_key ref plain noise);
        transform_lwe_seeded_ciphertext_to_lwe_ciphertext(seeded_lwe);
        encrypt_lwe_seeded_ciphertext_vector(ref lwe_key ref plains noise);
        transform_lwe_seeded_ciphertext_vector_to_lwe_ciphertext_vector(seeded_lwes);
        encrypt_glwe_seeded_ciphertext(ref glwe_key ref plains noise);
        transform_glwe_seeded_ciphertext_to_glwe_ciphertext(seeded_glwe);
        encrypt_glwe_seeded_ciphertext_vector(ref glwe_key ref plains noise);
        transform_glwe_seeded_ciphertext_vector_to_glwe_ciphertext_vector(seeded_glwes);

        serialize(ref lwe);
        deserialize(bytes) -> LweCiphertext<Vec<W>>;

        discard_extract_bits_lwe_ciphertext(
            mut lwes ref lwe ref fourier ref ksk bit_count delta_log
        );
        generate_new_lwe_circuit_bootstrap_private_functional_packing_keyswitch_keys(
            ref lwe_key ref glwe_key base_log levels noise
        );
        discard_circuit_bootstrap_boolean_lwe_ciphertext(
            mut ggsw ref lwe delta_log ref fourier ref circuit
        );
        discard_circuit_bootstrap_boolean_vertical_packing_lwe_ciphertext_vector(
            mut lwes ref lwes ref fourier ref plains levels base_log ref circuit
        );
    }
    seen.note(
        "discard_circuit_bootstrap_boolean_lwe_ciphertext",
        Miscounted.discard_circuit_bootstrap_boolean_lwe_ciphertext(
            &mut ggsw[0].clone(),
            &lwe[1],
            delta_log[0],
            &fourier[0],
            &Miscounted,
        ),
    );

    // The RLWE engines have one kind of refusal, whose reasons their own tests meet.
    let is_of_rlwe = |name: &str| name.starts_with("rlwe") || name == "scheme_switch";
    let families = DECLARATIONS.iter().filter(|(name, _)| !is_of_rlwe(name));
    let engines = families.flat_map(|(_, family)| *family);
    let outcomes = engines.flat_map(|engine| {
        ["Ok"].iter().chain(engine.refusals).map(|&variant| (engine.method, variant.to_owned()))
    });
    let missing: Vec<_> = outcomes.filter(|outcome| !seen.0.contains(outcome)).collect();
    assert!(missing.is_empty(), "{missing:#?}");
}
