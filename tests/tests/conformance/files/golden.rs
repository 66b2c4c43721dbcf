//! Files that a release wrote. Every later release must load them, with the same meaning.

use super::*;
use commons::file::Kind;

const ZERO: Variance = Variance(0.0);

/// A new kind's file is made if `POZZOLAN_ADD_GOLDEN` is set. None is ever remade.
pub(super) fn is_wanted(path: &std::path::Path) -> bool {
    !path.exists() && std::env::var_os("POZZOLAN_ADD_GOLDEN").is_some()
}

/// Loads a golden file.
pub(super) fn kept<T: Load + Save>(name: &str, make: impl FnOnce() -> T) -> T {
    let path = golden_folder().join(format!("{name}.pzl"));
    if is_wanted(&path) {
        make().save(&path).unwrap();
    }
    golden(name)
}

/// Each file is checked by what it decrypts to, under the golden keys.
fn entities_keep_their_meaning<W: Word>(mut rig: Rig<()>) {
    /// `kept!(Name = method(arguments))`
    macro_rules! kept {
        ($name:ident = $method:ident($($arg:expr),*)) => {
            kept(&format!("{}-{}", stringify!($name), W::BITS), || rig.host.$method($($arg),*).unwrap())
        };
    }
    let small = kept(&format!("LweSecretKey-{}", W::BITS), || rig.lwe_key::<W>(2));
    let ring = kept(&format!("GlweSecretKey-{}", W::BITS), || rig.glwe_key::<W>(1, 32).0);
    let large = flatten(ring.clone());
    let (base_log, levels) = gadget([13, 1]);
    let messages = Vec::from_iter((0..32).map(|index| index * 7 % 16));
    let polynomial = rig.plaintexts(&messages);
    let pair = rig.plaintexts(&[3, 9]);
    let bits = [1, 0].map(W::wrap);

    let clear = kept!(Cleartext = create_cleartext_from(&W::wrap(5)));
    let clears = kept!(CleartextVector = create_cleartext_vector_from(&[W::wrap(1); 32]));
    let one = kept!(Plaintext = create_plaintext_from(&bits[0]));
    let integers = kept!(PlaintextVector = create_plaintext_vector_from(&bits));
    assert_eq!(
        (rig.host.retrieve_cleartext(&clear), clears.as_words()),
        (Ok(W::wrap(5)), &[W::wrap(1); 32][..])
    );
    assert_eq!(rig.host.retrieve_plaintext(&one), Ok(bits[0]));
    assert_eq!(rig.host.retrieve_plaintext_vector(&integers).unwrap(), bits);

    let three = rig.host.create_plaintext_from(&encode(3)).unwrap();
    let lwe = kept!(LweCiphertext = encrypt_lwe_ciphertext(&small, &three, ZERO));
    let lwes = kept!(LweCiphertextVector = encrypt_lwe_ciphertext_vector(&small, &pair, ZERO));
    let seeded = kept!(LweSeededCiphertext = encrypt_lwe_seeded_ciphertext(&small, &three, ZERO));
    let seededs = kept!(
        LweSeededCiphertextVector = encrypt_lwe_seeded_ciphertext_vector(&small, &pair, ZERO)
    );
    let words = [
        lwe.as_words(),
        lwes.as_words(),
        expand(&seeded).unwrap().as_words(),
        expand(&seededs).unwrap().as_words(),
    ]
    .concat();
    assert_eq!(rig.phases(&small, &words), [3, 3, 9, 3, 3, 9].map(encode));

    let glwe = kept!(GlweCiphertext = encrypt_glwe_ciphertext(&ring, &polynomial, ZERO));
    let glwes =
        kept!(GlweCiphertextVector = encrypt_glwe_ciphertext_vector(&ring, &polynomial, ZERO));
    let seeded =
        kept!(GlweSeededCiphertext = encrypt_glwe_seeded_ciphertext(&ring, &polynomial, ZERO));
    let seededs = kept!(
        GlweSeededCiphertextVector =
            encrypt_glwe_seeded_ciphertext_vector(&ring, &polynomial, ZERO)
    );
    let words = [
        glwe.as_words(),
        glwes.as_words(),
        expand(&seeded).unwrap().as_words(),
        expand(&seededs).unwrap().as_words(),
    ]
    .concat();
    assert_eq!(decode(&rig.glwe_phases(&ring, &words)), messages.repeat(4));

    // Two levels, so that their order is kept too.
    let (half_log, two) = gadget([8, 2]);
    let ggsw =
        kept!(GgswCiphertext = encrypt_scalar_ggsw_ciphertext(&ring, &one, ZERO, two, half_log));
    let seeded = kept!(
        GgswSeededCiphertext =
            encrypt_scalar_ggsw_seeded_ciphertext(&ring, &one, ZERO, two, half_log)
    );
    let ggsws = kept!(
        GgswCiphertextVector =
            encrypt_scalar_ggsw_ciphertext_vector(&ring, &integers, ZERO, levels, base_log)
    );
    let fourier = kept!(FourierGgswCiphertext = convert_ggsw_ciphertext(&ggsw));
    let raw = [ggsw, expand(&seeded).unwrap(), rig.host.load_ggsw_ciphertext(&ggsws, 0).unwrap()];
    for ggsw in
        raw.map(|ggsw| rig.host.convert_ggsw_ciphertext(&ggsw).unwrap()).iter().chain([&fourier])
    {
        let product =
            rig.host.compute_external_product_glwe_ciphertext_ggsw_ciphertext(&glwe, ggsw).unwrap();
        assert_eq!(decode(&rig.glwe_phases(&ring, product.as_words())), messages);
    }
    let gsw =
        kept!(GswCiphertext = encrypt_scalar_gsw_ciphertext(&small, &one, ZERO, two, half_log));
    let gsws = kept!(
        GswCiphertextVector =
            encrypt_scalar_gsw_ciphertext_vector(&small, &integers, ZERO, two, half_log)
    );
    for (gsw, expected) in [(gsw, 3), (rig.host.load_gsw_ciphertext(&gsws, 1).unwrap(), 0)] {
        let product =
            rig.host.compute_external_product_lwe_ciphertext_gsw_ciphertext(&lwe, &gsw).unwrap();
        assert_eq!(decode(&rig.phases(&small, product.as_words())), [expected]);
    }

    let public = kept!(
        LwePublicKey =
            generate_new_lwe_public_key(&small, ZERO, LwePublicKeyZeroEncryptionCount(8))
    );
    assert_eq!(rig.phases(&small, public.as_words()), [W::default(); 8]);

    let ksk = kept!(
        LweKeyswitchKey = generate_new_lwe_keyswitch_key(&large, &small, two, half_log, ZERO)
    );
    let seeded = kept!(
        LweSeededKeyswitchKey =
            generate_new_lwe_seeded_keyswitch_key(&large, &small, two, half_log, ZERO)
    );
    for key in [ksk, expand(&seeded).unwrap()] {
        let input = rig.encrypt(&large, &[4, 11]);
        let mut output = lwes.clone();
        rig.host.discard_keyswitch_lwe_ciphertext_vector(&mut output, &input, &key).unwrap();
        assert_eq!(decode(&rig.phases(&small, output.as_words())), [4, 11]);
    }

    let bsk =
        kept!(LweBootstrapKey = generate_new_lwe_bootstrap_key(&small, &ring, half_log, two, ZERO));
    let seeded = kept!(
        LweSeededBootstrapKey =
            generate_new_lwe_seeded_bootstrap_key(&small, &ring, half_log, two, ZERO)
    );
    let fourier = kept!(FourierLweBootstrapKey = convert_lwe_bootstrap_key(&bsk));
    let steps = rig.plaintexts(&Vec::from_iter((0..32).map(|index| index / 8 + 5)));
    let table = rig.host.trivially_encrypt_glwe_ciphertext(GlweSize(2), &steps).unwrap();
    let converted = [
        rig.host.convert_lwe_bootstrap_key(&bsk).unwrap(),
        rig.host.convert_lwe_seeded_bootstrap_key(&seeded).unwrap(),
    ];
    for key in converted.iter().chain([&fourier]) {
        let mut output = rig.host.zero_encrypt_lwe_ciphertext(&large, ZERO).unwrap();
        rig.host.discard_bootstrap_lwe_ciphertext(&mut output, &lwe, &table, key).unwrap();
        assert_eq!(decode(&rig.phases(&large, output.as_words())), [6]);
    }

    let packing = kept!(
        LwePackingKeyswitchKey =
            generate_new_lwe_packing_keyswitch_key(&small, &ring, levels, base_log, ZERO)
    );
    let private = kept!(
        LwePrivateFunctionalPackingKeyswitchKey =
            generate_new_lwe_private_functional_packing_keyswitch_key(
                &small,
                &ring,
                levels,
                base_log,
                ZERO,
                &|x| x,
                &clears
            )
    );
    let mut output = glwe.clone();
    rig.host.discard_packing_keyswitch_lwe_ciphertext_vector(&mut output, &lwes, &packing).unwrap();
    assert_eq!(decode(&rig.glwe_phases(&ring, output.as_words()))[..3], [3, 9, 0]);
    rig.host
        .discard_private_functional_packing_keyswitch_lwe_ciphertext_vector(
            &mut output,
            &lwes,
            &private,
        )
        .unwrap();
    assert_eq!(decode(&rig.glwe_phases(&ring, output.as_words()))[..3], [10, 12, 12]);

    let circuit = kept!(
        CircuitBootstrapKeys =
            generate_new_lwe_circuit_bootstrap_private_functional_packing_keyswitch_keys(
                &small, &ring, base_log, levels, ZERO
            )
    );
    let phases = rig.glwe_phases(&ring, circuit.as_words());
    let weight = W::from_torus(1 << 51);
    // The body's row of each key: `S / B`, then `-1 / B`.
    assert!(
        phases[64..96].iter().copied().eq(ring.expose_secret().iter().map(|bit| bit.times(weight)))
    );
    assert_eq!(phases[160..162], [weight.opposite(), W::default()]);
}

fn reals_keep_their_meaning(Rig { mut host, .. }: Rig<()>) {
    let config =
        FloatEncoderMinMaxConfig { min: -1.5, max: 6.0, nb_bit_precision: 4, nb_bit_padding: 1 };
    let real = host.create_cleartext_from(&-2.5).unwrap();
    let reals = host.create_cleartext_vector_from(&[0.1, 1e300]).unwrap();
    let encoder = host.create_encoder_from(&config).unwrap();
    let encoders = host.create_encoder_vector_from(&[config; 2]).unwrap();
    assert_eq!(kept("Cleartext-real", || real.clone()), real);
    assert_eq!(kept("CleartextVector-real", || reals.clone()), reals);
    assert_eq!(kept("FloatEncoder", || encoder.clone()), encoder);
    assert_eq!(kept("FloatEncoderVector", || encoders.clone()), encoders);
}

fn circuits_keep_their_meaning() {
    let path = golden_folder().join("ClientKey.pzl");
    if is_wanted(&path) {
        ClientKey::generate(tiny()).unwrap().save_secret(&path).unwrap();
    }
    let client: ClientKey = loader().load(path).unwrap();
    let key = kept("EvaluationKey", || client.evaluation_key().unwrap());
    let server = Device::Cpu.evaluator(&key).unwrap();
    let public: PublicKey = kept("PublicKey", || client.public_key().clone());
    let fresh = kept("Encrypted-fresh", || client.encrypt_bounded(&[200, 7], 255).unwrap());
    let whole = kept("Encrypted-whole", || {
        public.rerandomize(&client.encrypt_bounded(&[9], 15).unwrap()).unwrap()
    });
    let packed = kept("Encrypted-packed", || public.encrypt(&[-300_i16]).unwrap());
    let flags = kept("Encrypted-flags", || client.encrypt(&[true, false]).unwrap());
    let negative = server.upload(&packed).unwrap();
    let shrunk = kept("Encrypted-shrunk", || (&negative + 1).shrink().unwrap());
    assert_eq!(
        (client.decrypt(&fresh).unwrap(), client.decrypt(&shrunk).unwrap()),
        (vec![200, 7], vec![-299])
    );
    let above = server.upload(&fresh).unwrap().gt(&server.upload(&whole).unwrap());
    let chosen = (above & server.upload(&flags).unwrap()).select(negative, 1);
    assert_eq!(client.decrypt(&chosen.download().unwrap()).unwrap(), [-300, 1]);
    assert_eq!(client.decrypt(&public.encrypt(&[5_u64]).unwrap()).unwrap(), [5]);
}

fn paired_keys_keep_their_meaning() {
    let path = golden_folder().join("ClientKey-paired.pzl");
    let parameters = pozzolan_tests::files::tiny_paired();
    if is_wanted(&path) {
        ClientKey::generate(parameters).unwrap().save_secret(&path).unwrap();
    }
    let client: ClientKey = golden("ClientKey-paired");
    assert_eq!(client.public_key().parameters(), parameters);
    let key = kept("EvaluationKey-paired", || client.evaluation_key().unwrap());
    let server = Device::Cpu.evaluator(&key).unwrap();
    let values = server.upload(&client.encrypt(&[7_u8, 200]).unwrap()).unwrap();
    assert_eq!(client.decrypt(&(values * 3).download().unwrap()).unwrap(), [21, 88]);
}

#[test]
fn golden_files_of_every_kind_keep_their_meaning() {
    entities_keep_their_meaning::<u32>(Rig::new(()));
    entities_keep_their_meaning::<u64>(Rig::new(()));
    reals_keep_their_meaning(Rig::new(()));
    circuits_keep_their_meaning();
    paired_keys_keep_their_meaning();
    golden_parties::identities_keep_their_meaning();
    golden_rlwe::entities_keep_their_meaning();
    golden_rlwe::vectors_keep_their_meaning();
    golden_rlwe::bootstrapping_keys_keep_their_meaning();
    golden_programs::plans_keep_their_meaning();
    golden_programs::tables_keep_their_meaning();
    golden_programs::models_keep_their_meaning();
    golden_programs::parties_keep_their_meaning();

    let (files, page) = (golden_files(), include_str!("../../../../docs/files.md"));
    for &kind in Kind::ALL {
        assert!(
            files.iter().any(|(_, bytes)| bytes[16..18] == (kind as u16).to_le_bytes()),
            "{kind:?}"
        );
        assert!(page.contains(&format!(" {} ", kind as u16)), "docs/files.md lacks {kind:?}");
    }
    for (name, bytes) in files {
        assert_eq!(load_and_compute(&bytes, 1 << 20), Ok(()), "{name}");
    }
}
