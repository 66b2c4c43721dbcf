//! Eager vectors.

use super::*;
use crate::support::assert_refused;

/// A client, and its evaluator on the engine under test.
pub struct Parties {
    pub client: VectorClientKey,
    pub server: VectorEvaluator,
}

impl Parties {
    pub fn new(engine: impl RlweBackend, parameters: &RlweParameters) -> Self {
        let client = VectorClientKey::generate(parameters).unwrap();
        Self {
            server: VectorEvaluator::new(engine, &client.evaluation_key().unwrap()).unwrap(),
            client,
        }
    }

    pub fn up<T: Element>(&self, values: &[T], range: impl Into<RlweRange>) -> FheVector<T> {
        self.server.upload(&self.client.public_key().encrypt(values, range).unwrap()).unwrap()
    }

    #[track_caller]
    pub fn exactly<T: Element + Exact>(&self, vector: FheVector<T>, expected: &[T]) {
        assert_eq!(self.client.decrypt(&vector.download().unwrap()).unwrap(), expected);
        assert_eq!(self.client.decrypt(&vector.shrink().unwrap()).unwrap(), expected);
    }

    /// Within the tracked bound, which must itself be small.
    #[track_caller]
    pub fn closely(&self, vector: FheVector<f64>, expected: &[f64]) {
        let found = self.client.decrypt_private(&vector.shrink().unwrap()).unwrap();
        assert!(found.len() == expected.len() && found.error_bound() < 1e-3, "{vector:?}");
        let close = found.iter().zip(expected).all(|(a, b)| (a - b).abs() <= found.error_bound());
        assert!(close, "{:?} is not {expected:?}", &found[..]);
    }
}

fn integers(count: usize, seed: u64) -> Vec<i64> {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..count).map(|_| random.i64(2..=9)).collect()
}

fn reals(integers: &[i64]) -> Vec<f64> {
    integers.iter().map(|&value| value as f64).collect()
}

/// Runs the body once for each scheme, with `$up` and `$check` taking integers.
macro_rules! in_each_scheme {
    ($make:ident, $depth:expr, |$it:ident, $number:ident, $up:ident, $check:ident| $body:block) => {
        for scheme in [BGV, BFV] {
            let $it = Parties::new($make(), &toy(scheme, $depth));
            let $number = |value: i64| value;
            let $up = |values: &[i64], min: i64, max| $it.up(values, min..=max);
            let $check = |vector, expected: &[i64]| $it.exactly(vector, expected);
            $body
        }
        let $it = Parties::new($make(), &toy(CKKS, $depth));
        let $number = |value: i64| value as f64;
        let $up =
            |values: &[i64], min: i64, max: i64| $it.up(&reals(values), min as f64..=max as f64);
        let $check = |vector, expected: &[i64]| $it.closely(vector, &reals(expected));
        $body
    };
}

pub fn levels_and_scales_line_up_by_themselves<E: RlweBackend>(make: impl Fn() -> E) {
    in_each_scheme!(make, 3, |it, number, up, check| {
        let x = up(&[2], 0, 5);
        let y = up(&[12], 0, 20);
        let b = up(&[3], 0, 5);
        check(&x * &x * &x + &y, &[20]);
        check((&b - &x) * &b * &x - &b, &[3]);
        check(number(1) + number(2) * &b, &[7]);
        let v = up(&[1, -2, 3], -5, 5);
        check(number(10) - &v * &v * &[1, 0, -1].map(number) + &x, &[11, 12, 21]);
        check(-(&x * &[4, 5].map(number)) - &[1, 2].map(number), &[-9, -12]);
        assert_eq!((&v * number(3)).level().unwrap(), 3);
    });
    let it = Parties::new(make(), &toy(CKKS, 2));
    it.closely(it.up(&[0.5, -1.0], -1.0..=1.0) * 0.25 + 0.125, &[0.25, -0.125]);
    let i = Complex64::i();
    let disc = RlweRange::Complex { radius: 2.0 };
    let z = it.up(&[i, 1.0 + i, -i], disc);
    let found = it.client.decrypt_private(&(&z * &z * i + i).sum().download().unwrap()).unwrap();
    assert!(
        (found[0] - (i - 2.0)).norm_sqr().sqrt() <= found.error_bound()
            && found.error_bound() < 1e-6
    );
}

pub fn rotations_are_cyclic_at_any_length<E: RlweBackend>(make: impl Fn() -> E) {
    in_each_scheme!(make, 2, |it, number, up, check| {
        for len in [1, 3, 8, 31, 32, 33, 64, 65, 131] {
            let values = Vec::from_iter(1..=len as i64);
            let x = up(&values, 1, 131);
            for steps in [0, 1, 7, 32, 70, len] {
                let mut expected = values.clone();
                expected.rotate_left(steps % len);
                let rotated = x.rotate_left(steps);
                check(rotated.sum(), &[values.iter().sum()]);
                check(rotated.rotate_right(steps), &values);
                check(rotated + number(0), &expected);
            }
            let is_free = len.is_power_of_two() && len <= 32;
            assert!(!is_free || x.rotate_left(5).level().unwrap() == 2);
        }
    });
}

pub fn sums_and_dot_products_have_any_length<E: RlweBackend>(make: impl Fn() -> E) {
    in_each_scheme!(make, 2, |it, number, up, check| {
        for len in [1, 2, 3, 32, 33, 64, 65, 131] {
            let a = integers(len, 1);
            let b = integers(len, 2);
            let x = up(&a, 2, 9);
            let y = up(&b, 0, 9);
            let total = a.iter().sum::<i64>();
            let dot = a.iter().zip(&b).map(|(a, b)| a * b).sum();
            check(x.sum(), &[total]);
            check(x.dot(&y), &[dot]);
            check(x.dot(&Vec::from_iter(b.iter().map(|&b| number(b)))), &[dot]);
            // The padding is known in the first, and must be cleared in the second.
            assert_eq!((&x + number(1)).sum().level().unwrap(), 2);
            check((&x - number(1)).sum(), &[total - len as i64]);
            check((&x - up(&[7], 0, 9)).sum(), &[total - 7 * len as i64]);
            // A sum is in every slot, so it pairs with a vector of any length.
            check(&y + x.sum(), &Vec::from_iter(b.iter().map(|b| b + total)));
            let narrowed = (&y + number(100)).assume_range(number(102)..=number(109));
            check(narrowed.sum(), &[b.iter().map(|b| b + 100).sum()]);
        }
    });
    let it = Parties::new(
        make(),
        &insecure(RlweScheme::Bfv { plaintext_modulus: 100 }, 64, &[&[50], &[50]], &[50]),
    );
    it.exactly(it.up(&[1_u64, 2, 3], 0..=5).dot(&[4, 5, 6]), &[32]);
    let it = Parties::new(make(), &toy(BGV, 0));
    it.exactly((it.up(&[1_u64, 2, 3], RlweRange::Wrapping) - 1).sum(), &[3]);

    // Each addend is too small to change the padding as a double, and the bound must allow for that.
    let it = Parties::new(make(), &toy(CKKS, 2));
    let drifted = (0..200).fold(it.up(&[0.0; 5], 0.0..=1.0) + 1e12, |x, _| x + 5e-5) - 1e12;
    let found = it.client.decrypt_private(&drifted.sum().download().unwrap()).unwrap();
    assert!((found[0] - 0.05).abs() <= found.error_bound());
}

pub fn matrices_have_any_shape<E: RlweBackend>(make: impl Fn() -> E) {
    in_each_scheme!(make, 1, |it, number, up, check| {
        for (rows, columns) in
            [(1, 1), (1, 5), (5, 1), (3, 3), (2, 32), (20, 6), (7, 40), (40, 7), (70, 67)]
        {
            let entries = Vec::from_iter(integers(rows * columns, 3).iter().map(|m| m - 5));
            let x = integers(columns, 4);
            let product = Vec::from_iter(
                entries.chunks(columns).map(|row| row.iter().zip(&x).map(|(m, x)| m * x).sum()),
            );
            let matrix =
                Matrix::new(rows, columns, entries.into_iter().map(number).collect()).unwrap();
            check(&matrix * up(&x, 2, 9), &product);
            if rows < 6 {
                check((&matrix * up(&x, 2, 9)).sum(), &[product.iter().sum()]);
                // With only its own keys, whose baby steps are all hoisted.
                let key =
                    it.client.evaluation_key_for(&[VectorUse::Matrix { rows, columns }]).unwrap();
                let x = VectorEvaluator::new(make(), &key)
                    .unwrap()
                    .upload(&up(&x, 2, 9).download().unwrap());
                check(&matrix * x.unwrap(), &product);
            }
        }
        let swap = Matrix::new(2, 2, [0, 1, 1, 0].map(number).to_vec()).unwrap();
        check(&swap * up(&[3, 4], 0, 9), &[4, 3]);
        assert_refused((&swap * up(&[1, 2, 3], 0, 9)).check(), &["2 columns", "3 values"]);
    });
    assert_refused(Matrix::new(2, 2, vec![1.0; 3]), &["2 rows and 2 columns", "3 values"]);
    assert_refused(Matrix::new(2, 2, vec![1.0, 1.0, f64::NAN, 1.0]), &["row 1 and column 0"]);
    assert_refused(Matrix::<i64>::new(0, 0, vec![]), &["empty"]);
}

pub fn ranges_and_depths_are_refused_in_their_own_words<E: RlweBackend>(make: impl Fn() -> E) {
    let it = Parties::new(make(), &toy(CKKS, 2));
    let squared = |x: FheVector<f64>| &x * &x;
    let x = it.up(&[0.5, 0.25], -1.0..=1.0);
    let third = squared(squared(squared(x.clone())));
    assert_refused(third.check(), &["needs 3 levels, has 2"]);
    assert!(!third.check().unwrap_err().to_string().contains("scale"));
    assert_refused((&x + squared(third) * 0.5).download(), &["needs 5 levels, has 2"]);
    assert_refused(
        it.client.encrypt(&[1.0, 1e307], -9.0..=9.0),
        &["value 1 is 1e307", "-9.0..=9.0"],
    );
    assert_refused(it.client.encrypt(&[1.0, 1e307], 0.0..=1e307), &["could reach 1.000e307"]);
    assert_refused(it.client.encrypt(&[1.0, f64::NAN], -9.0..=9.0), &["value 1 is NaN"]);
    assert_refused(x.try_add(&[1.0, f64::INFINITY]), &["value 1 is inf"]);
    assert_refused(it.client.encrypt::<f64>(&[], -9.0..=9.0), &["empty"]);
    assert_refused(it.client.encrypt(&[1_i64], 0..=9), &["CKKS cannot encode integers"]);
    assert_refused(x.try_mul(&[1.0; 3]), &["2 and 3 values"]);
    assert_refused(x.try_sub(&[0.0; 0]), &["empty"]);

    let other = Parties::new(make(), &toy(CKKS, 2));
    let keys = [&it, &other].map(|parties| parties.client.public_key().fingerprint().to_string());
    assert_refused(x.try_add(other.up(&[1.0], 0.0..=1.0)), &[&keys[0], &keys[1]]);
    assert_refused(other.client.decrypt_private(&x.download().unwrap()), &[&keys[0], &keys[1]]);
    assert_refused(other.server.upload(&x.download().unwrap()), &[&keys[0], &keys[1]]);
    let bare = VectorEvaluator::new(make(), &it.client.evaluation_key_for(&[]).unwrap()).unwrap();
    let y = bare.upload(&x.download().unwrap()).unwrap();
    assert_refused(x.try_add(&y), &["different evaluators"]);
    assert_refused(y.sum().check(), &["cannot rotate left by 1"]);

    let it = Parties::new(make(), &toy(BFV, 1));
    let thousand = it.up(&[1000_u64], 0..=1000);
    assert_refused(
        thousand.try_mul(&thousand),
        &["0..=1000000", "65537", "declare that they wrap"],
    );
    it.exactly(it.up(&[1000_u64], RlweRange::Wrapping) * &thousand, &[1_000_000 % 65537]);
    it.exactly(it.up(&[40_000_i64], RlweRange::Wrapping), &[40_000 - 65537]);
    it.exactly(1000 - &thousand, &[0]);
    assert_refused(thousand.try_sub(1), &["-1..=999", "`u64`", "use `i64`"]);
    assert_refused(it.client.encrypt(&[1, u64::MAX], 0..=9), &["value 1 is 18446744073709551615"]);

    let it = Parties::new(make(), &toy(BFV, 0));
    let two = it.up(&[2_u64], 0..=2);
    assert_refused((&two * &two * &two).download(), &["noise could reach", "greater depth"]);
    let it = Parties::new(make(), &toy(RlweScheme::Bgv { plaintext_modulus: 2 }, 1));
    it.exactly(it.up(&[1_u64, 0], 0..=1), &[1, 0]);
    it.exactly(it.up(&[-1_i64, 0], -1..=0), &[-1, 0]);
}

pub fn exported_zeros_have_masks<E: RlweBackend>(make: impl Fn() -> E) {
    in_each_scheme!(make, 1, |it, number, up, check| {
        let x = up(&[3, 4], 0, 9);
        let zeros = [number(0); 2];
        let matrix = Matrix::new(2, 2, vec![number(0); 4]).unwrap();
        for zero in [&x - &x.clone(), &x * number(0), &x * &zeros, &matrix * &x] {
            // Saving refuses a ciphertext that has no mask.
            for exported in [zero.download().unwrap(), zero.shrink().unwrap()] {
                exported.write_to(std::io::sink()).unwrap();
            }
            assert!(zero.download().unwrap() != zero.download().unwrap());
            check(zero, &[0, 0]);
        }
    });
}

pub fn eight_threads_share_one_evaluator<E: RlweBackend>(make: impl Fn() -> E) {
    let it = &Parties::new(make(), &toy(BGV, 1));
    let x = &it.up(&[1_i64, 2, 3], 0..=9);
    std::thread::scope(|scope| {
        for offset in 0..8 {
            scope.spawn(move || it.exactly(x.dot(x + offset), &[14 + 6 * offset]));
        }
    });
}
