use super::*;
use crate::word::Word;
use concrete_csprng::generators::{
    BytesPerChild, ChildrenCount, RandomGenerator, SoftwareRandomGenerator,
};
use concrete_csprng::seeders::Seed;
use specification::prelude::{CompressionSeed, Noise, Variance};
use std::collections::HashSet;
use std::hint::black_box;
use std::time::Instant;

fn generator(seed: u64) -> SecretGenerator {
    Seeder::insecure(seed).seed().unwrap().into_generator()
}

fn samples<W: Word>(noise: Noise, count: usize) -> Vec<W> {
    let mut words = vec![W::default(); count];
    generator(1).add_noise(&mut words, noise);
    words
}

/// Pearson's statistic must lie within 4.5 deviations of its mean.
fn assert_law(bins: impl Iterator<Item = usize>, probabilities: &[f64]) {
    let mut counts = vec![0.0; probabilities.len()];
    bins.for_each(|bin| counts[bin] += 1.0);
    let total: f64 = counts.iter().sum();
    let terms =
        counts.iter().zip(probabilities).map(|(n, p)| (n - p * total).powi(2) / (p * total));
    let statistic = terms.sum::<f64>();
    let freedom = (counts.len() - 1) as f64;
    assert!((statistic - freedom).abs() < 4.5 * (2.0 * freedom).sqrt(), "chi-square {statistic}");
}

fn assert_uncorrelated(values: &[f64]) {
    let energy: f64 = values.iter().map(|x| x * x).sum();
    for lag in [1, 2, 64, 128] {
        let sum: f64 = values.iter().zip(&values[lag..]).map(|(x, y)| x * y).sum();
        assert!((sum / energy).abs() < 4.5 / (values.len() as f64).sqrt(), "lag {lag}");
    }
}

#[test]
fn real_flooding_has_deviation_one_and_fills_its_low_bits() {
    let mut samples = vec![0.0; 200_000];
    generator(7).fill_real_flood(&mut samples);
    let moment = |power| samples.iter().map(|x| x.powi(power)).sum::<f64>() / 200_000.0;
    assert!(moment(1).abs() < 0.01 && (moment(2) - 1.0).abs() < 0.015);
    // A sum of 12 uniform numbers has a kurtosis of 3 - 6 / (5 * 12).
    assert!((moment(4) - 2.9).abs() < 0.08, "{}", moment(4));
    assert!(samples.iter().all(|x| x.abs() <= FLOOD_REACH));
    assert!(samples.iter().filter(|x| x.to_bits() & 1 == 1).count() > 90_000);
}

#[test]
fn masks_equal_concrete_csprng_and_its_forks() {
    let seed = 0x0123_4567_89ab_cdef_fedc_ba98_7654_3210;
    let stream = MaskStream::new(CompressionSeed(seed));
    for length in [1, 3, 480, 918, 2048] {
        let mut reference = SoftwareRandomGenerator::new(Seed(seed));
        let children = reference.try_fork(ChildrenCount(4), BytesPerChild(8 * length)).unwrap();
        for (index, child) in children.enumerate() {
            let bytes: Vec<u8> = child.collect();
            let mut wide = vec![0u64; length];
            let mut narrow = vec![0u32; 2 * length];
            stream.fill(index, &mut wide);
            stream.fill(index, &mut narrow);
            assert!(wide.iter().flat_map(|word| word.to_le_bytes()).eq(bytes.clone()));
            assert!(narrow.iter().flat_map(|word| word.to_le_bytes()).eq(bytes));
        }
    }
}

#[test]
fn the_zero_seed_gives_the_published_aes_blocks() {
    // AES-128 of the zero block under the zero key is 66e94bd4ef8a2c3b884cfa59ca342b2e.
    let mut mask = [0u32; 3];
    MaskStream::new(CompressionSeed(0)).fill(0, &mut mask);
    assert_eq!(mask, [0xefd4_4be9, 0x883b_2c8a, 0xca59_fa4c]);
}

#[test]
fn the_secret_stream_is_that_of_an_independent_chacha20() {
    use rand_chacha::rand_core::{Rng, SeedableRng};

    // The first seed of a reproducible seeder is block 1 of stream 1, under its root.
    let mut root = [0; 32];
    root[0] = 7;
    let mut parent = rand_chacha::ChaCha20Rng::from_seed(root);
    parent.set_stream(Label::Operation as u64);
    parent.set_word_pos(16);
    let mut seed = [0; 32];
    parent.fill_bytes(&mut seed);

    let mut expected = [0; 5000];
    rand_chacha::ChaCha20Rng::from_seed(seed).fill_bytes(&mut expected);
    let mut found = [0; 5000];
    Seeder::insecure(7).seed().unwrap().into_generator().0.fill_bytes(&mut found);
    assert!(found == expected);
}

#[test]
fn nested_child_streams_share_no_block() {
    fn visit(seed: SecretSeed, depth: u32, seen: &mut HashSet<u128>) {
        for label in [Label::Operation, Label::Row] {
            for index in [0, 1, 2, 3, 4, 1 << 32, u64::MAX].into_iter().filter(|_| depth > 0) {
                visit(seed.child(label, index), depth - 1, seen);
            }
        }
        assert!(seen.insert(seed.mask_seed().0));
        let mut words = [0u64; 64];
        chacha20::rand_core::Rng::fill_bytes(
            &mut seed.into_generator().0,
            bytemuck::cast_slice_mut(&mut words),
        );
        for block in words.as_chunks::<2>().0 {
            assert!(seen.insert(bytemuck::cast(*block)));
        }
    }
    let mut seeder = Seeder::insecure(2);
    let mut seen = HashSet::new();
    let mut fork = seeder.fork().unwrap();
    for seed in [seeder.seed(), fork.seed(), fork.fork().unwrap().seed()] {
        visit(seed.unwrap(), 3, &mut seen);
    }
}

#[test]
fn bounded_noise_follows_its_exact_law() {
    let mut law = vec![1.0 / 16.0; 17];
    (law[0], law[16]) = (1.0 / 32.0, 1.0 / 32.0);
    let small = samples::<u32>(Noise::TUniform(3), 10_000_000);
    assert_law(small.iter().map(|word| word.wrapping_add(8) as usize), &law);
    for bound_log in [17, 41, 45, 46, 62] {
        let words = samples::<u64>(Noise::TUniform(bound_log), 10_000_000);
        assert!(words.iter().all(|&word| (word as i64).abs() <= 1 << bound_log));
        // Modulo 2^(b + 1) the two ends meet, and the law is exactly uniform.
        for shift in [0, bound_log - 7] {
            assert_law(
                words.iter().map(|word| (word >> shift) as u8 as usize),
                &[1.0 / 256.0; 256],
            );
        }
        assert_uncorrelated(&words.iter().map(|word| word.to_real()).collect::<Vec<_>>());
    }
}

#[test]
fn key_bits_are_uniform_and_independent() {
    let mut bits = vec![0u32; 10_000_000];
    generator(3).fill_bits(&mut bits);
    let bytes =
        bits.chunks(8).map(|bits| bits.iter().fold(0, |byte, &bit| 2 * byte + bit as usize));
    assert_law(bytes, &[1.0 / 256.0; 256]);
    assert_uncorrelated(&bits.iter().map(|&bit| f64::from(bit) - 0.5).collect::<Vec<_>>());
}

#[test]
fn ring_samplers_follow_their_exact_laws() {
    let mut values = vec![0.0; 10_000_000];
    generator(1).fill_ternary(&mut values);
    assert_law(values.iter().map(|value| (value + 1.0) as usize), &[1.0 / 3.0; 3]);
    assert_uncorrelated(&values);

    // The tails past 13 are too rare for bins of their own.
    generator(2).fill_binomial(&mut values);
    let mut law = [0.0; 27];
    let mut probability = 2f64.powi(-42);
    for heads in 0..=42_usize {
        law[heads.clamp(8, 34) - 8] += probability;
        probability *= (42 - heads) as f64 / (heads + 1) as f64;
    }
    assert_law(values.iter().map(|value| (value.clamp(-13.0, 13.0) + 13.0) as usize), &law);
    assert_uncorrelated(&values);

    generator(3).fill_flood(&mut values, 32);
    assert_law(values.iter().map(|&value| (value as i64 & 15) as usize), &[1.0 / 16.0; 16]);
    let variance = values.iter().map(|value| value * value).sum::<f64>() / 1e7;
    assert!((variance / 2f64.powi(64) - 1.0).abs() < 0.003);
    assert_uncorrelated(&values);

    // Each of 64 places is equally likely to be one of the 8, with either sign.
    let mut sparse = generator(5);
    let mut taken = Vec::new();
    for key in values.chunks_exact_mut(64).take(50_000) {
        sparse.fill_sparse(key, 8);
        assert_eq!(key.iter().map(|value| value.abs()).sum::<f64>(), 8.0);
        taken.extend(
            (0..64)
                .filter(|&place| key[place] != 0.0)
                .map(|place| 2 * place + usize::from(key[place] < 0.0)),
        );
    }
    assert_law(taken.into_iter(), &[1.0 / 128.0; 128]);

    // Almost half of this modulus's draws are rejected.
    let p = crate::rns::Modulus(257);
    let mut words = vec![0; values.len()];
    MaskStream::new(CompressionSeed(4)).fill_residues(crate::simd::Isa::detect(), 7, p, &mut words);
    let values = Vec::from_iter(words.iter().map(|&word| p.centre(u64::from_le(word) % 512)));
    assert_law(values.iter().map(|&value| p.uncentre(value) as usize), &[1.0 / 257.0; 257]);
    assert_uncorrelated(&values);
}

#[test]
fn gaussian_noise_is_normal_with_uniform_low_bits() {
    let deviation = 1.0 / 64.0;
    let words = samples::<u64>(Noise::Gaussian(Variance(deviation * deviation)), 10_000_000);
    let scores: Vec<_> = words.iter().map(|word| word.to_real() / deviation).collect();
    // 64 bins, each an eighth of a deviation wide, with the tails in the outer two.
    let below = |bin: usize| match bin {
        0 => 0.0,
        64 => 1.0,
        _ => libm::erfc((32.0 - bin as f64) / 8.0 / 2f64.sqrt()) / 2.0,
    };
    let law: Vec<_> = (0..64).map(|bin| below(bin + 1) - below(bin)).collect();
    assert_law(scores.iter().map(|score| ((score * 8.0 + 32.0) as usize).min(63)), &law);
    assert_law(words.iter().map(|&word| word as u8 as usize), &[1.0 / 256.0; 256]);
    assert_uncorrelated(&scores);
    assert_eq!(samples::<u64>(Noise::Gaussian(Variance(0.0)), 3), [0; 3]);
}

/// Welch's t between runs on one fixed seed and runs on fresh seeds, in random order.
fn welch_t(mut sample: impl FnMut(&mut SecretGenerator)) -> f64 {
    let mut order = fastrand::Rng::with_seed(5);
    let mut times = Vec::new();
    for _ in 0..400 {
        let classes: Vec<_> = (0..1000).map(|_| order.bool()).collect();
        let seeds = classes.iter().map(|&fixed| order.u64(..) * u64::from(!fixed));
        let mut generators: Vec<_> = seeds.map(generator).collect();
        for (generator, fixed) in generators.iter_mut().zip(classes) {
            let start = Instant::now();
            sample(black_box(generator));
            times.push((start.elapsed().as_nanos() as f64, fixed));
        }
    }
    // Interrupts make a long tail that would hide any difference.
    times.sort_by(|a, b| a.0.total_cmp(&b.0));
    let cutoff = times[times.len() * 9 / 10].0;
    let [(mean_a, spread_a), (mean_b, spread_b)] = [false, true].map(|class| {
        let kept = times.iter().filter(|&&(time, fixed)| fixed == class && time <= cutoff);
        let (count, sum, squares) =
            kept.fold((0.0, 0.0, 0.0), |(n, s, q), (time, _)| (n + 1.0, s + time, q + time * time));
        (sum / count, (squares / count - (sum / count).powi(2)) / count)
    });
    (mean_a - mean_b) / (spread_a + spread_b).sqrt()
}

#[test]
#[ignore = "measures time: run it in release mode on a quiet machine"]
fn integer_samplers_take_the_same_time_for_any_secret() {
    let mut words = [0u64; 512];
    for bound_log in [3, 17, 41, 45, 46] {
        let t =
            welch_t(|secret| secret.add_noise(black_box(&mut words), Noise::TUniform(bound_log)));
        println!("TUniform({bound_log}): t = {t:.2}");
        assert!(t.abs() < 4.5);
    }
    let t = welch_t(|secret| secret.fill_bits(black_box(&mut words)));
    println!("key bits: t = {t:.2}");
    assert!(t.abs() < 4.5);
    let mut reals = [0.0; 512];
    type Sampler = fn(&mut SecretGenerator, &mut [f64]);
    let samplers: [(_, Sampler); 4] = [
        ("sparse", |secret, reals| secret.fill_sparse(reals, 32)),
        ("ternary", SecretGenerator::fill_ternary),
        ("binomial", SecretGenerator::fill_binomial),
        ("flooding", |secret, reals| secret.fill_flood(&mut reals[..64], 32)),
    ];
    for (name, sample) in samplers {
        let t = welch_t(|secret| sample(secret, black_box(&mut reals)));
        println!("{name}: t = {t:.2}");
        assert!(t.abs() < 4.5);
    }
    // The method must be able to fail: this sampler branches on its secret.
    let leaky = welch_t(|secret| {
        secret.fill_bits(&mut words);
        words.iter().filter(|&&bit| black_box(bit) == 1).for_each(|bit| _ = black_box(bit));
    });
    println!("a branching sampler: t = {leaky:.2}");
    assert!(leaky.abs() > 4.5);
}

#[test]
fn the_discrete_gaussian_has_its_law_at_every_width() {
    // Each bin holds `width` integers, and the outer ones hold the tails.
    for (sigma, width) in [(1, 1), (3, 1), (1000, 200)] {
        let edge = 4 * sigma as i64;
        let mut generator = generator(sigma);
        let bin = |x: i64| ((x.clamp(-edge, edge) + edge) / width) as usize;
        let weight = |x: i64| (-0.5 * (x as f64 / sigma as f64).powi(2)).exp();
        let mut law = vec![0.0; bin(edge) + 1];
        let all = -5 * edge..=5 * edge;
        let total: f64 = all.clone().map(weight).sum();
        all.for_each(|x| law[bin(x)] += weight(x) / total);
        assert_law((0..500_000).map(|_| bin(generator.discrete_gaussian(sigma))), &law);
    }
    let sigma = (1 << 47) + 1;
    let mut generator = generator(1);
    let wide = Vec::from_iter((0..100_000).map(|_| generator.discrete_gaussian(sigma)));
    let variance = wide.iter().map(|&x| (x as f64 / sigma as f64).powi(2)).sum::<f64>() / 1e5;
    assert!((variance - 1.0).abs() < 0.02, "{variance}");
    assert_law(wide.iter().map(|&x| x as usize % 64), &[1.0 / 64.0; 64]);
}
