//! Each kernel against big integers, at boundary values, for every size of prime.

use super::jobs::*;
use super::*;
use crate::simd::Isa;
use num_bigint::BigInt;

fn row(ring: &Ring, mut value: impl FnMut(usize) -> f64) -> Row {
    let mut row = ring.buffer().unwrap();
    row.iter_mut().enumerate().for_each(|(index, slot)| *slot = value(index));
    row.into()
}

fn computed(ring: &Ring, work: impl FnOnce(&mut Buffer)) -> Row {
    let mut row = ring.buffer().unwrap();
    work(&mut row);
    row.into()
}

fn centred(value: &BigInt, modulus: &BigInt) -> BigInt {
    let half = modulus / 2;
    ((value + &half) % modulus + modulus) % modulus - half
}

fn residue(value: &BigInt, p: Modulus) -> f64 {
    i64::try_from(centred(value, &p.0.into())).unwrap() as f64
}

fn big(value: f64) -> BigInt {
    (value as i64).into()
}

/// Rows of one extreme, of alternating ones, and of extremes and others at random.
fn patterns(ring: &Ring, extreme: i64) -> [Row; 4] {
    let mut random = fastrand::Rng::with_seed(extreme as u64);
    let mut any = |_| {
        [-extreme, extreme, 0, 1, -1, random.i64(-extreme..=extreme)][random.usize(..9).min(5)]
            as f64
    };
    let sign = |bit: usize| (1 - 2 * (bit as i64 & 1)) as f64;
    [
        row(ring, |_| extreme as f64),
        row(ring, |index| extreme as f64 * sign(index)),
        row(ring, |index| -extreme as f64 * sign(index.count_ones() as usize)),
        row(ring, &mut any),
    ]
}

fn transformed(ring: &Ring, isa: Isa, limb: usize, coefficients: &Row) -> Row {
    let terms = std::slice::from_ref(coefficients);
    computed(ring, |out| ring.lift(isa, &Lift::of_chunks(ring, 1, terms, limb), out))
}

fn decomposed(ring: &Ring, isa: Isa, rows: &[Row]) -> Vec<Row> {
    let job = Decomposition::new(ring, &Vec::from_iter(0..rows.len()), |limb| (&rows[limb], 1));
    let mut terms = Vec::from_iter(rows.iter().map(|_| ring.buffer().unwrap()));
    terms
        .iter_mut()
        .enumerate()
        .for_each(|(limb, term)| ring.inverse(isa, limb, &rows[limb], term));
    ring.pieces(&mut terms, 3).into_iter().for_each(|piece| ring.garner(isa, &job, piece));
    terms.into_iter().map(Row::new).collect()
}

fn check_ntt(isa: Isa, size: usize, p: Modulus, exponents: impl Iterator<Item = usize> + Clone) {
    let ring = Ring::new(size, vec![p]);
    let psi = p.uncentre(twiddles(p, size)[0][size / 2]);
    assert_eq!(p.pow(psi, size as u64), p.0 - 1);
    for input in patterns(&ring, 1 << 49) {
        let values = transformed(&ring, isa, 0, &input);
        for exponent in exponents.clone() {
            let point = i128::from(p.pow(psi, exponent as u64));
            let value =
                input.iter().rfold(0, |sum, &x| (sum * point + x as i128) % i128::from(p.0));
            assert_eq!(values[position(exponent, size)], residue(&value.into(), p), "{size} {p:?}");
        }
        let back = decomposed(&ring, isa, &[values]).remove(0);
        assert!(back.iter().zip(&input[..]).all(|(&back, &x)| back == p.centre(p.of_real(x))));
    }
    for values in patterns(&ring, p.0 as i64 / 2) {
        let coefficients = decomposed(&ring, isa, std::slice::from_ref(&values)).remove(0);
        assert!(transformed(&ring, isa, 0, &coefficients) == values, "{size} {p:?}");
    }
}

#[test]
fn the_ntt_evaluates_and_inverts_for_every_size_of_prime() {
    for (isa, size) in Isa::all().flat_map(|isa| [(isa, 64), (isa, 128)]) {
        for p in (2..=MAX_PRIME_BITS).filter_map(|bits| Modulus::primes_of(bits, size).next()) {
            check_ntt(isa, size, p, (1..2 * size).step_by(2));
        }
    }
}

#[test]
fn the_ntt_stays_exact_at_every_size_of_ring() {
    for (size, bits) in (8..=17).flat_map(|log| [20, 48, 49, 50].map(|bits| (1 << log, bits))) {
        let p = Modulus::primes_of(bits, size).next().unwrap();
        check_ntt(Isa::detect(), size, p, [1, 3, size - 1, size + 5, 2 * size - 1].into_iter());
    }
}

#[test]
fn a_subring_gives_the_whole_rings_values_and_a_compact_row_multiplies_as_a_whole_one() {
    let size = 1 << 14;
    let ring = Ring::new(size, vec![Modulus::primes_of(45, size).next().unwrap()]);
    let other = transformed(&ring, Isa::detect(), 0, &patterns(&ring, 1 << 40)[3]);
    for (isa, shrink) in Isa::all().flat_map(|isa| [1, 2, 4, 5, 13].map(|shrink| (isa, shrink))) {
        let coefficient =
            |at: usize| (at.is_multiple_of(1 << shrink) as usize * (at * at + 7)) as f64;
        let whole = transformed(&ring, isa, 0, &row(&ring, coefficient));
        let subring = ring.subring(shrink);
        let restricted = row(subring, |at| coefficient(at * size / subring.size()));
        let values = transformed(subring, isa, 0, &restricted);
        let compact = Row::new(ring.compact(&values, size >> shrink).unwrap());
        assert!((0..size).all(|at| compact[compact_index(at, shrink)] == whole[at]), "{shrink}");

        let [short, long] = [&compact, &whole].map(|factor| {
            let sum = Sum::of(0, (0..3).map(|_| Term::product(&other, factor)));
            computed(&ring, |out| ring.sum(isa, &sum, out))
        });
        assert!(short == long, "{shrink}");
    }
}

#[test]
fn the_root_is_the_least_and_primality_is_exact() {
    // 9 has order 128 modulo 257, and nothing smaller does.
    assert_eq!(twiddles(Modulus(257), 64)[0][32], 9.0);
    for number in (1..40_000).step_by(2) {
        let prime = number > 1 && (2..).take_while(|d| d * d <= number).all(|d| number % d != 0);
        assert_eq!(Modulus(number).has_ntt(1), prime, "{number}");
    }
    // A strong pseudoprime to every base up to 19.
    assert!(!Modulus(341_550_071_728_321).has_ntt(1));
}

#[test]
fn base_conversion_gives_the_centred_representative() {
    let mut random = fastrand::Rng::with_seed(5);
    for (bits, count) in (14..=MAX_PRIME_BITS).flat_map(|bits| [1, 2, 3, 16].map(|n| (bits, n))) {
        let sizes =
            [bits, 50, 48, bits.max(20)].into_iter().cycle().take(count).chain([bits, 50, 13]);
        let mut moduli = Vec::new();
        for bits in sizes {
            moduli.push(Modulus::primes_of(bits, 64).find(|p| !moduli.contains(p)).unwrap());
        }
        let ring = Ring::new(64, moduli.clone());
        let limbs = Vec::from_iter(0..count);
        let product: BigInt = moduli[..count].iter().map(|p| BigInt::from(p.0)).product();
        let half: BigInt = &product / 2;
        let mut numbers = vec![half.clone(), -&half, &half - 1, 1 - &half, 0.into(), (-1).into()];
        numbers.resize_with(64, || {
            let bytes = Vec::from_iter((0..128).map(|_| random.u8(..)));
            centred(&BigInt::from_signed_bytes_le(&bytes), &product)
        });
        for isa in Isa::all() {
            let values = |limb: usize, factor: i64, offset: i64| {
                let coefficient =
                    |j: usize| residue(&(&numbers[j] * factor + offset * j as i64), moduli[limb]);
                transformed(&ring, isa, limb, &row(&ring, coefficient))
            };
            let terms =
                decomposed(&ring, isa, &Vec::from_iter((0..count).map(|limb| values(limb, 1, 0))));
            for (limb, p) in moduli.iter().enumerate().skip(count) {
                let other = values(limb, 0, 1);
                let edge = p.0 as i64 / 2;
                for (factor, by) in
                    [(1, None), (edge, None), (edge, Some(-edge)), (-edge, Some(77))]
                {
                    let addend = by.map(|by| (&other, by as f64));
                    let job = Lift {
                        factor: factor as f64,
                        addend,
                        ..Lift::new(&ring, &limbs, &terms, limb)
                    };
                    let found = computed(&ring, |out| ring.lift(isa, &job, out));
                    assert!(found == values(limb, factor, by.unwrap_or(0)), "{bits} {count}");
                }
            }
        }
    }
}

#[test]
fn long_sums_and_key_products_are_exact() {
    for (bits, isa) in (9..=MAX_PRIME_BITS).flat_map(|bits| Isa::all().map(move |isa| (bits, isa)))
    {
        let p = Modulus::primes_of(bits, 64).next().unwrap();
        let ring = Ring::new(64, vec![p]);
        let edge = (p.0 / 2) as f64;
        let rows = patterns(&ring, edge as i64);
        let wide = patterns(&ring, 1 << 49);
        for (count, shapes) in [(1, 4), (13, 1), (61, 1), (61, 4)] {
            let terms = (0..count).map(|k| Term {
                factor: [1.0, edge, 1.0, -edge][k % shapes],
                left: &rows[k % shapes],
                right: (k % shapes < 2).then_some(&rows[3]),
            });
            let job = Sum { constant: edge, ..Sum::of(0, terms) };
            let found = computed(&ring, |out| ring.sum(isa, &job, out));
            for j in 0..64 {
                let term = |t: &Term<Row>| {
                    big(t.factor) * big(t.left[j]) * big(t.right.map_or(1.0, |r| r[j]))
                };
                assert_eq!(
                    found[j],
                    residue(&(job.terms.iter().map(term).sum::<BigInt>() + big(edge)), p)
                );
            }

            let digit = |k: usize| Lift::of_chunks(&ring, 1, &wide[k % shapes..][..1], 0);
            let starts = [0, 1].map(|k| Sum::of(0, [Term::scaled(1.0, &rows[k])]));
            let mut digits = Vec::from_iter((0..count).map(|k| KeyDigit {
                lift: digit(k),
                work: ring.buffer().unwrap(),
                key: [&rows[0], &rows[3]],
            }));
            let mut outputs = [(); 2].map(|()| ring.buffer().unwrap());
            for (index, digits) in digits.chunks_mut(DIGITS_AT_ONCE).enumerate() {
                ring.key_product(isa, (index == 0).then_some(&starts), digits, &mut outputs);
            }
            let values = wide.each_ref().map(|digit| transformed(&ring, isa, 0, digit));
            for (j, (k, key)) in (0..64).flat_map(|j| [(j, (0, &rows[0])), (j, (1, &rows[3]))]) {
                let sum: BigInt =
                    (0..count).map(|k| big(values[k % shapes][j]) * big(key[j])).sum();
                assert_eq!(residue(&big(outputs[k][j]), p), residue(&(sum + big(rows[k][j])), p));
                assert!(outputs[k][j].abs() <= edge + 2.0);
            }
        }
    }
}

#[test]
fn an_automorphism_substitutes_a_power_of_x() {
    let size = 256;
    let isa = Isa::detect();
    let ring = Ring::new(size, vec![Modulus(65537)]);
    let values = transformed(&ring, isa, 0, &row(&ring, |j| j as f64));
    for power in [1, 5, 125, 2 * size - 1] {
        let mut expected = vec![0.0; size];
        (0..size).for_each(|j| {
            expected[j * power % size] = [1.0, -1.0][j * power / size % 2] * j as f64
        });
        let found =
            computed(&ring, |out| ring.permute(isa, &Automorphism::new(power, size), &values, out));
        assert!(found == transformed(&ring, isa, 0, &row(&ring, |j| expected[j])));
    }
}
