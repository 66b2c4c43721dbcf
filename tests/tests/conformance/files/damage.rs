//! Damaged and forged files of every kind.

use super::*;
use rayon::prelude::*;

const LIMIT: u64 = 1 << 20;

fn error(bytes: &[u8]) -> FileError {
    load_and_compute(bytes, LIMIT).expect_err("the file was accepted")
}

fn word(bytes: &[u8], offset: usize) -> u64 {
    u64::from_le_bytes(bytes[offset..offset + 8].try_into().unwrap())
}

fn with_word(bytes: &[u8], offset: usize, value: u64) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    bytes[offset..offset + 8].copy_from_slice(&value.to_le_bytes());
    bytes
}

fn forged(bytes: &[u8], offset: usize, value: u64) -> Vec<u8> {
    let mut bytes = with_word(bytes, offset, value);
    reseal(&mut bytes);
    bytes
}

/// Whether to damage a byte. Past their first kilobyte, files are sampled.
fn is_tried(offset: usize, len: usize) -> bool {
    offset < 1024 || offset + 16 > len || offset.is_multiple_of(29)
}

#[test]
fn every_truncation_is_called_one() {
    golden_files().par_iter().for_each(|(name, bytes)| {
        assert_eq!(error(&[]), FileError::Empty);
        for length in (1..bytes.len()).filter(|&length| is_tried(length, bytes.len())) {
            let found = error(&bytes[..length]);
            assert!(
                matches!(found, FileError::Truncated { length: at, .. } if at == length as u64),
                "{name}: {found}"
            );
        }
        assert_eq!(error(&[bytes, &b"\n"[..]].concat()), FileError::Trailing);
    });
}

#[test]
fn a_flipped_bit_is_called_corruption() {
    golden_files().into_par_iter().for_each(|(name, mut bytes)| {
        // Past the header and the sizes, one bit of each byte.
        let len = bytes.len();
        let is_flipped =
            |bit: &usize| bit / 8 < 256 || bit % 8 == bit / 8 % 8 && is_tried(bit / 8, len);
        for bit in (0..8 * len).filter(is_flipped) {
            bytes[bit / 8] ^= 1 << (bit % 8);
            assert_eq!(error(&bytes), FileError::Corrupt, "bit {bit} of {name}");
            bytes[bit / 8] ^= 1 << (bit % 8);
        }
    });
}

/// Where a file has lengths, by `docs/files.md`.
fn length_offsets(bytes: &[u8]) -> Vec<usize> {
    let shape = |at: usize| [at, at + 8, at + 16, at + 32];
    let parameters = [80, 88, 96, 144, 160];
    let identity = shape(168);
    // In the golden keys, this follows 512 bodies.
    let next = 168 + 64 + 512 * 8;
    // The golden RLWE parameters take 144 bytes, and have a size and four counts.
    let ring = |at: usize| [16, 40, 48, 56, 64].map(|offset| at + offset);
    let inner = match u16::from_le_bytes([bytes[16], bytes[17]]) {
        1 | 3 | 5 => vec![],
        2 | 4 | 6 => vec![72],
        7 | 8 => vec![72, 80],
        16..256 => shape(72).to_vec(),
        256 => {
            let glwe = next + 16 + 8 * word(bytes, 80) as usize;
            [&parameters[..], &identity, &[next, next + 8, glwe, glwe + 8]].concat()
        }
        257 => [&parameters[..], &identity, &shape(next), &shape(next + 64 + 1024 * 8)].concat(),
        258 if word(bytes, 200) == 4 => [&parameters[..], &[184]].concat(),
        258 => [&parameters[..], &[184], &shape(208)].concat(),
        259 => [&parameters[..], &identity].concat(),
        272..=274 | 288 | 291 => ring(72).to_vec(),
        289 => ring(80).to_vec(),
        275 if word(bytes, 112) > 2 => ring(72).to_vec(),
        275 => [&ring(72)[..], &[216, 248, 256]].concat(),
        276 => [&ring(72)[..], &[216, 224, 232, 280]].concat(),
        277 | 278 => [&ring(72)[..], &[216, 224, 232]].concat(),
        290 => [&ring(104)[..], &[248, 256, 264]].concat(),
        // The interface of a plan or a client key starts with a count and one part's fingerprints.
        304 | 305 | 309 if word(bytes, 72) == 0 => vec![72, 120, 128, 136, 208],
        304 | 305 | 309 | 311 | 320 | 321 | 336 => [&[72], &ring(112)[..3]].concat(),
        306 | 354 => vec![72],
        352 | 353 => vec![72, 88],
        307 => vec![80, 88],
        308 | 355 => vec![],
        310 => vec![88],
        // The flag 2 says that 32 bytes of names come before the values.
        322 if word(bytes, 80) & 2 != 0 => vec![72, 136, 144],
        322 => vec![72, 104, 112],
        kind => panic!("kind {kind} is new"),
    };
    [vec![52, 60], inner].concat()
}

#[test]
fn every_wrong_length_is_refused_even_under_right_checksums() {
    for (name, bytes) in golden_files() {
        for offset in length_offsets(&bytes) {
            let right = word(&bytes, offset);
            let wrong = [
                0,
                right.wrapping_sub(1),
                right + 1,
                right + (1 << 32),
                1 << 31,
                1 << 63,
                u64::MAX,
            ];
            for value in wrong.into_iter().filter(|&value| value != right) {
                assert_eq!(error(&with_word(&bytes, offset, value)), FileError::Corrupt);
                let outcome = load_and_compute(&forged(&bytes, offset, value), LIMIT);
                assert!(outcome.is_err(), "{name} loads with {value} for {right} at {offset}");
            }
        }
    }
}

#[test]
fn whatever_a_forger_gets_loaded_can_be_computed_on() {
    let files = golden_files();
    let mut random = fastrand::Rng::with_seed(13);
    let mut loaded = 0;
    for _ in 0..8_000 {
        let mut bytes = files[random.usize(..files.len())].1.clone();
        for _ in 0..random.usize(1..4) {
            // Mostly the sizes, which are near the start.
            let reach = if random.bool() { [5, 32][random.usize(..2)] } else { 9999 };
            let offset = HEADER_BYTES
                + 8 * random.usize(..((bytes.len() - HEADER_BYTES) / 8).clamp(1, reach));
            let values =
                [random.u64(..70), 1 << random.u32(..64), random.u64(..), f64::NAN.to_bits()];
            bytes = with_word(&bytes, offset.min(bytes.len() - 8), values[random.usize(..4)]);
        }
        if random.bool() {
            bytes[16] = files[random.usize(..files.len())].1[16];
        }
        reseal(&mut bytes);
        loaded += usize::from(load_and_compute(&bytes, LIMIT).is_ok());
    }
    assert!((400..7_600).contains(&loaded), "{loaded} loaded");
}

#[test]
fn a_version_2_plan_with_any_word_forged_is_refused_or_runs() {
    for case in ["flat", "discreet_integers", "crt", "tfhe"] {
        let path = golden_folder().with_file_name("v2-plans").join(case).join("plan.pzl");
        let bytes = fs::read(path).unwrap();
        load_and_compute(&bytes, LIMIT).unwrap();
        let offsets = Vec::from_iter((HEADER_BYTES..bytes.len() - 12).step_by(8));
        let refused = offsets.par_iter().filter(|&&offset| {
            let right = word(&bytes, offset);
            let wrong =
                [right.wrapping_add(1), right.wrapping_sub(1), right ^ 1 << 23][offset / 8 % 3];
            load_and_compute(&forged(&bytes, offset, wrong), LIMIT).is_err()
        });
        assert!(refused.count() > offsets.len() / 2, "{case}");
    }
}

#[test]
fn forged_contents_are_named() {
    for (name, offset, value, reason) in [
        ("LweSecretKey-64", 88, 2, "not binary"),
        ("LweKeyswitchKey-32", 96, 17, "cannot have the shape"),
        ("LweSeededCiphertext-64", 112, 2, "no mask stream 2"),
        ("FourierLweBootstrapKey-64", 112, f64::NAN.to_bits(), "not a number"),
        ("FloatEncoder", 72, 7f64.to_bits(), "minimum below"),
        ("EvaluationKey", 232, 1, "fingerprints"),
        ("Encrypted-whole", 192, 5.5f64.to_bits(), "noise of 5.5"),
        ("Encrypted-whole", 192, f64::NAN.to_bits(), "noise of NaN"),
        ("Encrypted-whole", 176, 16, "do not fit"),
        ("RlweParameters", 144, (1 << 32) + 1, "not a usable prime"),
        ("RlweParameters", 104, 1, "fingerprints"),
        ("RlweSecretKey", 216, 3, "not ternary"),
        ("RlweSecretKey", 216, 0, "larger than the noise bounds"),
        ("RlwePublicKey", 240, u64::MAX, "not below its prime"),
        ("RlweEvaluationKey", 224, 9, "no known use"),
        ("RlweCiphertext-seeded", 240, 0, "scale 0"),
        ("RlweCiphertext-seeded", 272, 200f64.to_bits(), "noise could reach"),
        ("RlweCiphertext-seeded", 272, f64::NAN.to_bits(), "noise"),
        ("EncryptedVector-real", 272, 1e12f64.to_bits(), "level and scale"),
        ("VectorEvaluationKey-ckks", 72, 2, "cannot refresh 2 slots"),
        ("EncryptedVector-real", 72, 33, "do not fit 33 values"),
    ] {
        let bytes = fs::read(golden_folder().join(format!("{name}.pzl"))).unwrap();
        assert_refused(
            load_and_compute(&forged(&bytes, offset, value), LIMIT),
            &["invalid", reason],
        );
    }
}

#[test]
fn a_column_cannot_borrow_the_fingerprint_of_a_key_with_other_parameters() {
    let client = golden::<ClientKey>("ClientKey");
    let other = ClientKey::generate(TfheParameters::BITS_2).unwrap();
    let mut bytes = bytes_of(&other.encrypt_bounded(&[1], 1).unwrap());
    bytes[36..52].copy_from_slice(&bytes_of(&client.encrypt_bounded(&[1], 1).unwrap())[36..52]);
    reseal(&mut bytes);
    let column = Encrypted::<Bounded>::read_from(&bytes[..]).unwrap();
    assert!(matches!(client.decrypt(&column), Err(CircuitError::ParameterMismatch { .. })));
}

#[test]
fn other_files_are_told_apart() {
    let mut bytes = fs::read(golden_folder().join("LweCiphertext-64.pzl")).unwrap();
    for foreign in
        [&b"x"[..], b"species,mass\nGentoo,5000\n", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", &[0; 99]]
    {
        assert_eq!(error(foreign), FileError::Foreign);
    }
    let as_text: Vec<_> = bytes.iter().copied().filter(|&byte| byte != b'\r').collect();
    assert_refused(load_and_compute(&as_text, LIMIT), &["corrupt", "copied as text"]);
    assert_refused(
        LweCiphertext32::read_from(&bytes[..]),
        &["an LWE ciphertext (u64)", "(u32) is needed"],
    );

    let flags = golden_folder().join("Encrypted-flags.pzl");
    assert_refused(
        loader().load::<Encrypted<i8>>(flags),
        &["holds a column of bool", "column of i8"],
    );

    bytes[17] = 99;
    reseal(&mut bytes);
    assert_refused(LweCiphertext64::read_from(&bytes[..]), &["this release does not know"]);
    bytes[8] = 3;
    reseal(&mut bytes);
    assert_refused(
        load_and_compute(&bytes[..16], LIMIT),
        &["format version 3", "versions up to 2"],
    );
}
