use super::*;

both_widths! {
    every_row_of_a_keyswitch_key_has_its_plaintext_and_noise
    every_row_of_a_bootstrap_key_has_its_plaintext_and_noise
    secret_keys_transform_both_ways_and_print_alike
}

/// `1 / B^level` on the torus.
fn weight<W: Word>(base_log: usize, level: usize) -> W {
    W::wrap(1 << (W::BITS as usize - base_log * level))
}

fn every_row_of_a_keyswitch_key_has_its_plaintext_and_noise<W: Word>(mut rig: Rig<()>) {
    let large = rig.lwe_key::<W>(4096);
    let small = rig.lwe_key(10);
    let (base_log, levels) = gadget([3, 3]);
    let law = Noise::TUniform(W::BITS - 12);
    let host = &mut rig.host;
    let seeded =
        host.generate_new_lwe_seeded_keyswitch_key(&large, &small, levels, base_log, law).unwrap();
    for key in [
        host.transform_lwe_seeded_keyswitch_key_to_lwe_keyswitch_key(seeded).unwrap(),
        host.generate_new_lwe_keyswitch_key(&large, &small, levels, base_log, law).unwrap(),
    ] {
        let plaintexts =
            large.expose_secret().iter().flat_map(|bit| [3, 2, 1].map(|j| bit.times(weight(3, j))));
        let phases = rig.phases(&small, key.as_words());
        let errors: Vec<W> = phases.iter().zip(plaintexts).map(|(a, b)| a.minus(b)).collect();
        assert_variance(&errors, noise::fresh(law, W::BITS), [0.96, 1.04]);
        assert!(errors.iter().all(|&error| error != W::default()));
    }
}

fn every_row_of_a_bootstrap_key_has_its_plaintext_and_noise<W: Word>(mut rig: Rig<()>) {
    let small = rig.lwe_key::<W>(4);
    let (glwe, _) = rig.glwe_key(2, 1024);
    let (base_log, levels) = gadget([7, 2]);
    let law = Noise::TUniform(6);
    let host = &mut rig.host;
    let seeded =
        host.generate_new_lwe_seeded_bootstrap_key(&small, &glwe, base_log, levels, law).unwrap();
    for key in [
        host.transform_lwe_seeded_bootstrap_key_to_lwe_bootstrap_key(seeded).unwrap(),
        host.generate_new_lwe_bootstrap_key(&small, &glwe, base_log, levels, law).unwrap(),
    ] {
        let mut plaintexts = Vec::new();
        for factor in
            small.expose_secret().iter().flat_map(|bit| [2, 1].map(|j| bit.times(weight(7, j))))
        {
            plaintexts.extend(glwe.expose_secret().iter().map(|bit| bit.times(factor).opposite()));
            plaintexts.push(factor);
            plaintexts.extend([W::default(); 1023]);
        }
        let phases = rig.glwe_phases(&glwe, key.as_words());
        let errors: Vec<W> = phases.iter().zip(plaintexts).map(|(a, b)| a.minus(b)).collect();
        assert_eq!(errors.len(), 4 * 2 * 3 * 1024);
        for (index, row) in errors.chunks(1024).enumerate() {
            assert_variance(row, noise::fresh(law, W::BITS), [0.87, 1.13]);
            assert!(errors.chunks(1024).take(index).all(|earlier| earlier != row));
        }
    }
}

fn secret_keys_transform_both_ways_and_print_alike<W: Word>(mut rig: Rig<()>) {
    let [a, b]: [GlweSecretKey<W>; 2] = [(); 2].map(|()| {
        rig.host.generate_new_glwe_secret_key(GlweDimension(3), PolynomialSize(64)).unwrap()
    });
    assert_ne!(a, b);
    assert_eq!(format!("{a:?}"), "GlweSecretKey { glwe_dimension: 3, polynomial_size: 64, .. }");
    assert_eq!(format!("{a:#?}"), format!("{b:#?}"));
    let [flat_a, flat_b] = [&a, &b]
        .map(|key| rig.host.transform_glwe_secret_key_to_lwe_secret_key(key.clone()).unwrap());
    assert_eq!(format!("{flat_a:#?}"), format!("{flat_b:#?}"));
    assert_eq!(flat_a.expose_secret(), a.expose_secret());
    let mut copy = rig.host.convert_glwe_secret_key(&b).unwrap();
    let mut flat_copy = rig.host.convert_lwe_secret_key(&flat_b).unwrap();
    assert_eq!((&copy, &flat_copy), (&b, &flat_b));
    rig.host.discard_convert_glwe_secret_key(&mut copy, &a).unwrap();
    rig.host.discard_convert_lwe_secret_key(&mut flat_copy, &flat_a).unwrap();
    assert_eq!((&copy, &flat_copy), (&a, &flat_a));
    assert_eq!(
        rig.host.transform_lwe_secret_key_to_glwe_secret_key(flat_a, PolynomialSize(64)),
        Ok(a)
    );
}

#[test]
fn client_keys_print_alike() {
    let [a, b] = [(); 2].map(|()| ClientKey::generate(TfheParameters::default()).unwrap());
    assert_eq!(format!("{a:#?}"), format!("{b:#?}"));
}
