use super::*;
use commons::noise::Arithmetic;

/// A table on the messages 0 to 7. Messages 8 to 15 have the padding bit set.
fn function(table: u64, message: u64) -> u64 {
    let value = (3 * (message % 8) + table + 1) % 16;
    if message < 8 { value } else { (16 - value) % 16 }
}

/// The trivial accumulators of some tables.
fn accumulators<W: Word>(tables: &[u64], k: usize, size: usize) -> Vec<W> {
    let accumulator = |&table: &u64| {
        let body =
            (0..size).map(move |index| function(table, ((index + size / 16) * 8 / size) as u64));
        std::iter::repeat_n(0, k * size).chain(body).map(encode::<W>)
    };
    tables.iter().flat_map(accumulator).collect()
}

pub fn bootstraps_read_the_table_and_its_opposite<W: Word, E: Backend<W>>(mut rig: Rig<E>) {
    let small = rig.lwe_key::<W>(6);
    let messages = Vec::from_iter(0..16);
    let host_input = rig.encrypt(&small, &messages);
    let input = rig.vector(host_input.as_words(), 6);
    for (k, size, decomposition) in [
        (1, 2048, [12, 1]),
        (4, 512, [7, 2]),
        (4, 512, [12, 1]),
        (2, 1024, [10, 2]),
        (1, 4096, [6, 3]),
        (1, 8192, [9, 2]),
        (1, 16384, [9, 2]),
        // On 64 bits, this accumulator is too large for any GPU's shared memory.
        (1, 16384, [8, 4]),
        (2, 128, [6, 3]),
        (1, 512, [8, 4]),
    ] {
        let (glwe, large) = rig.glwe_key(k, size);
        let (base_log, levels) = gadget(decomposition);
        let law = Noise::TUniform(1);
        let seeded = rig
            .host
            .generate_new_lwe_seeded_bootstrap_key(&small, &glwe, base_log, levels, law)
            .unwrap();
        let from_seed = rig.engine.convert_lwe_seeded_bootstrap_key(&seeded).unwrap();
        let raw = rig.host.transform_lwe_seeded_bootstrap_key_to_lwe_bootstrap_key(seeded).unwrap();
        let key = rig.engine.convert_lwe_bootstrap_key(&raw).unwrap();
        assert_eq!((key.input_lwe_dimension().0, key.output_lwe_dimension().0), (6, k * size));

        let tables = rig.tables(&accumulators::<W>(&messages, k, size), k, size);
        let mut output = rig.vector(&random_words::<W>(1, 16 * (k * size + 1)), k * size);
        rig.engine
            .discard_bootstrap_lwe_ciphertext_vector(&mut output, &input, &tables, &key)
            .unwrap();
        let words = rig.vector_words(&output);
        let expected: Vec<_> = messages.iter().map(|&message| function(message, message)).collect();
        assert_eq!(decode(&rig.phases(&large, &words)), expected, "k = {k}, N = {size}");

        let input = rig.lwe(&host_input.as_words()[7..14]);
        let table = accumulators::<W>(&[1], k, size);
        let table = rig.glwe(&table, size);
        let mut output = rig.lwe(&words[..=k * size]);
        rig.engine
            .discard_bootstrap_lwe_ciphertext(&mut output, &input, &table, &from_seed)
            .unwrap();
        assert!(rig.lwe_words(&output) == words[k * size + 1..][..=k * size], "N = {size}");
    }
}

pub fn bootstrap_noise_follows_the_formula<W: Word, E: Backend<W>>(mut rig: Rig<E>) {
    const SAMPLES: usize = 2000;
    let small = rig.lwe_key::<W>(4);
    let input = rig.vector(&random_words::<W>(1, SAMPLES * 5), 4);
    // The key's noise dominates; the dropped bits do; the same on the general path; then the
    // default set's mixture, and a decomposition that nearly fills a 32-bit accumulator.
    let cases = [
        (2, 512, [8, 3], W::BITS - 28),
        (1, 512, [5, 2], 1),
        (1, 128, [6, 2], 1),
        (1, 2048, [23, 1], 17),
        (1, 2048, [15, 2], 3),
    ];
    for &(k, size, decomposition, bound_log) in &cases[..if W::BITS == 64 { 5 } else { 3 }] {
        let (glwe, large) = rig.glwe_key(k, size);
        let (base_log, levels) = gadget(decomposition);
        let law = Noise::TUniform(bound_log);
        let key =
            rig.host.generate_new_lwe_bootstrap_key(&small, &glwe, base_log, levels, law).unwrap();
        let key = rig.engine.convert_lwe_bootstrap_key(&key).unwrap();
        // Noiseless encryptions of zero, whose masks give even the first CMux its full noise.
        let zeros = rig.plaintexts(&vec![0; SAMPLES * size]);
        let tables = rig.host.encrypt_glwe_ciphertext_vector(&glwe, &zeros, Variance(0.0)).unwrap();
        let tables = rig.tables(tables.as_words(), k, size);
        let mut output = rig.vector(&vec![W::default(); SAMPLES * (k * size + 1)], k * size);
        rig.engine
            .discard_bootstrap_lwe_ciphertext_vector(&mut output, &input, &tables, &key)
            .unwrap();
        let words = rig.vector_words(&output);
        let variance = noise::fresh(law, W::BITS);
        let cmux = noise::cmux(k, size, Gadget::new(base_log, levels), variance, Arithmetic::OURS);
        assert_variance(&rig.phases(&large, &words), 4.0 * cmux, [0.8, 1.12]);
    }
}

pub fn lookups_use_the_table_of_their_index<W: Word, E: Backend<W>>(mut rig: Rig<E>) {
    let small = rig.lwe_key::<W>(34);
    let (glwe, large) = rig.glwe_key(1, 512);
    let (base_log, levels) = gadget([6, 3]);
    let law = Noise::TUniform(2);
    let ksk =
        rig.host.generate_new_lwe_keyswitch_key(&large, &small, levels, base_log, law).unwrap();
    let bsk =
        rig.host.generate_new_lwe_bootstrap_key(&small, &glwe, base_log, levels, law).unwrap();
    let ksk = rig.engine.convert_lwe_keyswitch_key(&ksk).unwrap();
    let bsk = rig.engine.convert_lwe_bootstrap_key(&bsk).unwrap();
    let tables = rig.tables(&accumulators::<W>(&[0, 1, 2], 1, 512), 1, 512);
    let messages: Vec<_> = (0..21).map(|index| (index + 2) % 16).collect();
    let host_input = rig.encrypt(&large, &messages);
    let indices = std::array::from_fn::<_, 21, _>(|i| (i + 2) % 3);
    let [one, all] = [1, 21].map(|count| {
        let input = rig.vector(&host_input.as_words()[..count * 513], 512);
        let output = rig.engine.lookup_lwe_ciphertext_vector(
            &input,
            &tables,
            &indices.map(LweLookup::of)[..count],
            &ksk,
            &bsk,
        );
        rig.vector_words(&output.unwrap())
    });
    let expected = indices.iter().zip(&messages).map(|(&table, &m)| function(table as u64, m));
    assert_eq!(decode(&rig.phases(&large, &all)), expected.collect::<Vec<_>>());
    assert!(one == all[..513], "a lookup depends on the size of its batch");

    // A stride of 64 coefficients is one message.
    let lookups = (0..21).map(|i| LweLookup { table: indices[i], outputs: 1 + i % 4, stride: 128 });
    let lookups = Vec::from_iter(lookups);
    let input = rig.vector(host_input.as_words(), 512);
    let output = rig.engine.lookup_lwe_ciphertext_vector(&input, &tables, &lookups, &ksk, &bsk);
    let words = rig.vector_words(&output.unwrap());
    let expected = lookups.iter().zip(&messages).flat_map(|(lookup, m)| {
        (0..lookup.outputs as u64)
            .map(move |step| function(lookup.table as u64, (m + 2 * step) % 16))
    });
    assert_eq!(decode(&rig.phases(&large, &words)), expected.collect::<Vec<_>>());
}

pub fn paired_lookups_read_the_same_coefficients<W: Word, E: Backend<W>>(mut rig: Rig<E>) {
    let small = rig.lwe_key::<W>(16);
    let paired = rig.host.pair_lwe_secret_key(&small).unwrap();
    // The CPU's own kernel takes the first three shapes.
    for (k, size, decomposition) in [
        (1, 512, [13, 1]),
        (1, 2048, [14, 1]),
        (1, 4096, [14, 1]),
        (2, 512, [7, 2]),
        (1, 128, [6, 3]),
    ] {
        let (glwe, large) = rig.glwe_key(k, size);
        let law = Variance(0.0);
        let (base_log, levels) = gadget([6, 3]);
        let ksk = rig.host.generate_new_lwe_keyswitch_key(&large, &small, levels, base_log, law);
        let ksk = rig.engine.convert_lwe_keyswitch_key(&ksk.unwrap()).unwrap();
        let (base_log, levels) = gadget(decomposition);
        let [bsk, paired] = [&small, &paired].map(|key| {
            let key = rig.host.generate_new_lwe_bootstrap_key(key, &glwe, base_log, levels, law);
            rig.engine.convert_lwe_bootstrap_key(&key.unwrap()).unwrap()
        });
        // Random tables and inputs, so that being off by one coefficient shows.
        let table = Vec::from_iter(random_words::<u64>(2, size).iter().map(|it| it >> 62 << 2));
        let table = std::iter::repeat_n(0, k * size).chain(table).map(encode::<W>);
        let tables = rig.tables(&Vec::from_iter(table), k, size);
        for count in [1, 3, 17] {
            let input = rig.vector(&random_words::<W>(3, count * (k * size + 1)), k * size);
            let lookups = vec![LweLookup { table: 0, outputs: 4, stride: 5 }; count];
            let engine = &mut rig.engine;
            let [expected, found] = [
                engine.lookup_lwe_ciphertext_vector(&input, &tables, &lookups, &ksk, &bsk).unwrap(),
                engine
                    .lookup_paired_lwe_ciphertext_vector(&input, &tables, &lookups, &ksk, &paired)
                    .unwrap(),
            ]
            .map(|output| {
                let words = rig.vector_words(&output);
                let quarter = |phase: W| phase.to_torus().wrapping_add(1 << 61) >> 62;
                Vec::from_iter(rig.phases(&large, &words).into_iter().map(quarter))
            });
            assert_eq!(found, expected, "k = {k}, N = {size}");
        }
    }
}

/// The noise must be near the formula, and never above it.
pub fn paired_noise_is_within_the_formula<W: Word, E: Backend<W>>(mut rig: Rig<E>) {
    const SAMPLES: usize = 1000;
    // A key with three of its four pairs set, as the formula assumes on average.
    let (small, paired) = loop {
        let key = rig.lwe_key::<W>(8);
        let paired = rig.host.pair_lwe_secret_key(&key).unwrap();
        if paired.expose_secret().iter().filter(|bit| bit.widen() == 1).count() == 3 {
            break (key, paired);
        }
    };
    // The key's noise dominates; the dropped bits do; the FFT does, whose constant has a margin;
    // then the named set's mixture.
    let cases = [
        (512, 14, W::BITS - 26, 0.85),
        (512, 10, 1, 0.85),
        (2048, 26, 1, 0.55),
        (2048, 23, 17, 0.75),
    ];
    for &(size, base_log, bound_log, low) in &cases[..if W::BITS == 64 { 4 } else { 2 }] {
        let (glwe, large) = rig.glwe_key(1, size);
        let (base_log, levels) = gadget([base_log, 1]);
        let law = Noise::TUniform(bound_log);
        let ksk = rig.host.generate_new_lwe_keyswitch_key(&large, &small, levels, base_log, law);
        let ksk = rig.engine.convert_lwe_keyswitch_key(&ksk.unwrap()).unwrap();
        let bsk = rig.host.generate_new_lwe_bootstrap_key(&paired, &glwe, base_log, levels, law);
        let bsk = rig.engine.convert_lwe_bootstrap_key(&bsk.unwrap()).unwrap();
        let zeros = rig.plaintexts(&vec![0; SAMPLES * size]);
        let tables = rig.host.encrypt_glwe_ciphertext_vector(&glwe, &zeros, Variance(0.0)).unwrap();
        let tables = rig.tables(tables.as_words(), 1, size);
        let input = rig.vector(&random_words::<W>(1, SAMPLES * (size + 1)), size);
        let lookup = |table| LweLookup { table, outputs: 4, stride: size / 4 };
        let lookups = Vec::from_iter((0..SAMPLES).map(lookup));
        let output =
            rig.engine.lookup_paired_lwe_ciphertext_vector(&input, &tables, &lookups, &ksk, &bsk);
        let words = rig.vector_words(&output.unwrap());
        let variance = noise::fresh(law, W::BITS);
        let pair =
            noise::cmux_pair(1, size, Gadget::new(base_log, levels), variance, Arithmetic::OURS);
        let phases = rig.phases(&large, &words);
        assert_variance(&phases, 4.0 * pair, [low, 1.1]);
    }
}
