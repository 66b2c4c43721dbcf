//! Noise tracking, refusals and sharing.

use super::*;

pub fn repeated_doubling_is_refused_before_it_is_wrong<E: TfheBackend>(engine: impl Fn() -> E) {
    let session = Session::new(engine(), toy(4));
    let mut x = session.column(&[0, 1], 1).lookup(|x| x).unwrap();
    for expected in [2, 4, 8] {
        x = x.try_add(&x).unwrap();
        assert_eq!(session.read(&x), [0, expected]);
    }
    assert_refused(x.try_add(&x), &["could reach 16"]);
    let square = |x: &Column| x.lookup_pair(x, |a, b| a * b);
    let nine = square(&session.column(&[3], 3)).unwrap();
    assert_eq!(session.read(&nine), [9]);
    assert_refused(square(&nine), &["could reach 99"]);

    // Zero never leaves its range, so only the tracked noise can save it.
    let mut zero = session.column(&[0; 4], 0);
    for _ in 0..100 {
        zero = zero.try_add(&zero).unwrap();
    }
    assert_eq!(session.read(&zero), [0; 4]);

    // A very quiet ciphertext could take a weight that clears the bits which the keyswitch rounds.
    let mut settings = toy(4).settings();
    (settings.polynomial_size, settings.glwe_noise) = (PolynomialSize(8192), Noise::TUniform(3));
    settings.keyswitch = gadget([4, 4]);
    let session = Session::new(engine(), TfheParameters::new_insecure(settings).unwrap());
    let mut zero = session.column(&[0; 8], 0);
    for doublings in 1..=48 {
        zero = zero.try_add(&zero).unwrap();
        if doublings == 47 {
            assert!(session.server.lookup_count() > 0, "a weight of 2^47 was never refreshed");
        }
    }
    assert_eq!(session.read(&zero.lookup(|_| 7).unwrap()), [7; 8]);
}

pub fn noise_is_refreshed_only_when_it_must_be<E: TfheBackend>(engine: impl Fn() -> E) {
    let session = Session::new(engine(), toy(4));
    let one = session.column(&[1], 1).lookup(|x| x).unwrap();
    let mut sum = one.clone();
    for expected_lookups in [1, 1, 1, 1, 2] {
        sum = sum.try_add(&one).unwrap();
        assert_eq!(session.server.lookup_count(), expected_lookups);
    }
    assert_eq!(session.read(&sum), [6]);
}

pub fn correlated_inputs_stay_within_the_tracked_noise<E: TfheBackend>(engine: impl Fn() -> E) {
    type Operation = fn(&Column, &Column) -> Result<Column, CircuitError>;
    let operations: [(Operation, u64); 6] = [
        (Column::try_add, 3),
        (Column::wrapping_add, 15),
        (Column::equal, 15),
        (Column::greater_than, 15),
        (|a, b| a.lookup_pair(b, |a, b| a * b), 3),
        (|a, b| a.lookup_pair(b, |a, b| (a << b) % 16), 3),
    ];
    // The squares of the noise over its bound, for each operation and pairing, over all keys.
    let mut squares = vec![Vec::new(); 3 * operations.len()];
    for _ in 0..20 {
        let session = Session::new(engine(), toy(4));
        for ((operation, max), squares) in operations.into_iter().zip(squares.chunks_mut(3)) {
            let mut values = [0, max, 1, max - 1].repeat(8);
            let x = session.column(&values, max).lookup(|x| x).unwrap();
            values.rotate_left(1);
            let rotated = session.column(&values, max).lookup(|x| x).unwrap();
            let others = [x.clone(), rotated, x.lookup(|x| max - x).unwrap()];
            for (other, squares) in others.iter().zip(squares) {
                let result = operation(&x, other).unwrap().download().unwrap();
                let noise = session.client.expose_secret_noise(&result).unwrap();
                squares.extend(noise.iter().map(|noise| (noise / result.noise_bound().0).powi(2)));
            }
        }
    }
    let variances: Vec<_> =
        squares.iter().map(|s| s.iter().sum::<f64>() / s.len() as f64).collect();
    // 640 samples measure a variance to 5.6%, and the margins are five times that.
    assert!(variances.iter().all(|&variance| variance < 1.28), "{variances:?}");
    assert!(variances[0] > 0.6, "x + x should reach its bound: {variances:?}");
    // Comparing x with itself cancels it exactly. Everything else must have real noise.
    let quiet = variances.iter().enumerate().filter(|(_, variance)| **variance < 0.15);
    assert!(quiet.map(|(index, _)| index).eq([6, 9]), "{variances:?}");
}

pub fn downloads_and_rerandomized_inputs_have_fresh_masks<E: TfheBackend>(engine: impl Fn() -> E) {
    let session = Session::new(engine(), toy(4));
    let input = session.client.encrypt(&[9, 200], 255).unwrap();
    let again = session.key.rerandomize(&input).unwrap();
    assert_ne!(again, session.key.rerandomize(&input).unwrap());
    assert_eq!(session.client.decrypt(&again).unwrap(), [9, 200]);
    assert!(again.noise_bound() > input.noise_bound());

    // x - x has no mask, so everything up to the download is public and the same each time.
    let x = session.server.upload(&again).unwrap();
    let same = x.equal(&x).unwrap();
    assert_ne!(same.download().unwrap(), same.download().unwrap());
    assert_eq!(session.read(&same), [1, 1]);
}

pub fn eight_threads_share_one_key<E: TfheBackend>(engine: impl Fn() -> E) {
    let session = &Session::new(engine(), toy(4));
    let values = Vec::from_iter(0..16);
    let shared = &session.column(&values, 15);
    let results = std::thread::scope(|scope| {
        let work = |k: u64| {
            let sum = shared.wrapping_add(&session.column(&[k], 15)).unwrap();
            session.read(&sum.lookup(|x| x ^ k).unwrap())
        };
        let threads: Vec<_> = (0..8).map(|k| scope.spawn(move || work(k))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect::<Vec<_>>()
    });
    for (k, result) in (0..).zip(results) {
        assert_eq!(result, zip(&values, &[k], |x, k| ((x + k) % 16) ^ k));
    }
}

pub fn mismatches_are_refused_with_their_values<E: TfheBackend>(engine: impl Fn() -> E) {
    let (ours, theirs) = (Session::new(engine(), toy(4)), Session::new(engine(), toy(4)));
    let prints = [&ours, &theirs].map(|session| session.client.fingerprint().to_string());
    let both = &[&*prints[0], &*prints[1]];
    assert_ne!(both[0], both[1]);
    let foreign = theirs.client.encrypt(&[1, 0], 1).unwrap();
    assert_refused(ours.client.decrypt(&foreign), both);
    assert_refused(ours.server.upload(&foreign), both);
    assert_refused(ours.key.rerandomize(&foreign), both);
    let bits = ours.column(&[1, 0], 1);
    assert_refused(bits.try_add(&theirs.column(&[1, 0], 1)), both);

    let twin = Evaluator::new(engine(), &ours.key).unwrap();
    let moved = twin.upload(&bits.download().unwrap()).unwrap();
    assert_refused(bits.equal(&moved), &["different evaluators"]);

    assert_refused(ours.client.encrypt(&[], 1), &["empty"]);
    assert_refused(ours.client.encrypt(&[3, 16], 15), &["value 1 is 16", "maximum of 15"]);
    assert_refused(ours.client.encrypt(&vec![0; 1 << 20], u64::MAX), &["limit is 17179869184"]);
    assert_refused(bits.greater_than(&ours.column(&[1, 0, 1], 1)), &["2 and 3 values"]);
    let wide = ours.column(&[1, 2], u64::MAX);
    assert_refused(wide.lookup(|x| x), &["18446744073709551615", "at most 15"]);
    assert_refused(wide.lookup_pair(&wide, |x, _| x), &["at most 15"]);
    assert_refused(wide.wrapping_add(&bits), &["at most 15"]);
    assert_refused(wide.count(), &["at most 1:"]);
    assert_eq!((ours.read(&bits), ours.server.lookup_count()), (vec![1, 0], 0));
}
