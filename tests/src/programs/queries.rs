//! Comparisons on the planes of inputs, and the switch to TFHE.

use super::*;

pub fn inputs_are_compared_with_any_other_side_without_tfhe<E: Engine>(make: impl Fn() -> E) {
    let table = Vec::from_iter((0..=255).map(|index| index * index % 7 - 3));
    for (seed, scheme, rows) in [(1, Scheme::Bgv, 9), (2, Scheme::Bgv, 70), (3, Scheme::Bfv, 3)] {
        // A constant between two encrypted sides goes into the client's plan.
        let (planner, offset) = match seed {
            1 => (small(64).scheme(scheme), 0),
            _ => (small(64).scheme(scheme).public_program(), 100),
        };
        let compared = |source: &mut Source| {
            let x = source.encrypted(&[rows, 2], -20..=235_i64);
            let y = source.encrypted(&[rows, 2], 0..=9_i64);
            let others = [
                source.constant(&[], -30..=240),
                source.constant(&[rows, 2], 0..=9),
                source.clear(&[2], -300..=300),
                source.clear(&[rows, 1], -30..=240),
                source.encrypted(&[], -300..=300),
                source.encrypted(&[2], 0..=300),
                &y * 1 + offset,
            ];
            let mut outputs = vec![(&x + 20).lookup(&table), &x / 7, &x % -9, x.min(&y), y.max(4)];
            for other in &others {
                outputs.extend([x.gt(other), x.lt(other), y.eq(other), x.ne(other)]);
            }
            outputs
        };
        agree(make(), &planner, seed, compared).unwrap();

        let totals = |source: &mut Source| {
            let age = source.encrypted(&[rows], 17..=90_i64);
            let team = source.encrypted(&[rows], 1..=3_i64);
            let pay = source.encrypted(&[rows, 2], 10..=1000_i64);
            let ends = source.encrypted(&[2], 0..=100_i64);
            let chosen =
                age.between(ends.take(0, &[0]), ends.take(0, &[1])).or(team.is_in([3, 3, 7]));
            vec![
                (chosen.reshape(&[rows, 1]) * &pay).sum(0),
                chosen.not().and(age.between(20, 60)).sum(0),
                team.is_in(&ends).sum(0),
                pay.sum_by(&team, 0..=2),
                team.histogram(1..=3),
                (&pay - 3).sum(0),
            ]
        };
        assert!(agree(make(), &planner, seed, totals).unwrap().table.is_some());
    }

    let widest = |source: &mut Source| {
        let x = source.encrypted(&[5], i64::MIN..=i64::MAX);
        let y = source.encrypted(&[5], Wrapping(0_u64)..=Wrapping(u64::MAX));
        vec![
            x.gt(source.encrypted(&[], i64::MIN..=i64::MAX)),
            x.eq(i64::MAX),
            y.ge(Wrapping(1 << 63)).cast(),
        ]
    };
    agree(make(), &small(64).scheme(Scheme::Bgv), 4, widest).unwrap();
}

pub fn integers_are_divided_and_sorted<E: Engine>(make: impl Fn() -> E) {
    let divided = |source: &mut Source| {
        let x = source.encrypted(&[4], -16..=15_i64);
        let y = source.encrypted(&[4], -3..=3_i64) * 2 - 1;
        vec![&x / &y, &x % &y, 9 / &y, x.sort(0), x.median(0)]
    };
    agree(make(), &small(64).scheme(Scheme::Tfhe), 1, divided).unwrap();
    let wrapped = |source: &mut Source| {
        let x = source.encrypted(&[2], Wrapping(i8::MIN)..=Wrapping(-127));
        vec![&x / Wrapping(-1), &x % Wrapping(-1)]
    };
    agree(make(), &small(64), 1, wrapped).unwrap();
}

/// Contributors keep the inputs on RLWE, where TFHE alone would be cheaper.
pub fn values_of_any_width_are_switched_to_tfhe<E: Engine>(make: impl Fn() -> E) {
    let planner = small(64).contributors();
    let is_mixed = |told: Explanation, scheme| told.scheme == scheme && told.parts.len() == 2;
    for (seed, min, max) in
        [(1, 0, 1), (2, -5, 30), (3, 1000, 4000), (4, 0, 1 << 24), (5, -1 << 59, 1 << 59)]
    {
        let switched = |source: &mut Source| {
            let sums = source.encrypted(&[2], min..=max) + source.encrypted(&[2], 0..=1_i64);
            vec![sums.maximum(0), sums.gt(min / 2 + max / 2)]
        };
        assert!(is_mixed(agree(make(), &planner, seed, switched).unwrap(), Scheme::Bgv));
    }
    let beside_reals = |source: &mut Source| {
        let x = source.encrypted(&[3, 2], -9..=40_i64);
        let totals = (source.encrypted(&[3, 2], -1.0..=1.0) * x.cast::<f64>()).sum(0);
        vec![totals.maximum(0), (&x * &x).sum(0).max(500).cast(), totals * 0.5]
    };
    assert!(is_mixed(agree(make(), &planner.error(1e-2), 6, beside_reals).unwrap(), Scheme::Ckks));
}
