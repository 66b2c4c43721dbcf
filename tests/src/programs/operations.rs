//! Each operation on tensors, against the same function run at once.

use super::*;

/// Functions that take only sums and products, on `rows` rows.
fn linear<T: Sample>(source: &mut Source, case: usize, rows: usize) -> Vec<Tensor<T>> {
    let range = || T::of(-2)..=T::of(3);
    let mut encrypted = |shape: &[usize]| source.encrypted(shape, range());
    let x = encrypted(&[rows, 5]);
    let y = encrypted(&[rows, 1]);
    let shared = encrypted(&[5]);
    let one = encrypted(&[]);
    match case {
        0 => {
            let weights = source.constant(&[5, 3], range());
            let bias = source.clear(&[3], range());
            let each = source.constant(&[rows, 5], range());
            vec![
                x.matmul(&weights) + bias,
                (&x * &y - &shared) * &one * each,
                -&x * T::of(2),
                x.sum(1),
            ]
        }
        1 => vec![
            x.sum(0),
            (&y * &y).sum(0),
            x.reshape(&[5 * rows]).sum(0),
            (&x * &shared).sum(0) + &x,
        ],
        2 => {
            let parts = [x.slice(1, 1..4), source.clear(&[rows, 2], range()), y.clone()];
            vec![
                Tensor::concatenate(&parts, 1).rotate_right(1, 2),
                x.segment_sum(1, &[2, 0, 2, 0, 2], 4),
                x.cumulative_sum(1),
            ]
        }
        3 => {
            let matrix = source.encrypted(&[5, 2], range());
            vec![
                x.matmul(&matrix),
                x.matmul(&source.clear(&[5], range())),
                &x * &x + &x * &y - &y * &shared,
            ]
        }
        4 => vec![
            x.permute(&[1, 0]),
            y.rotate_left(0, 1),
            source.constant(&[2, rows], range()).matmul(&x) * one,
        ],
        _ => {
            let images = source.encrypted(&[rows.min(3), 2, 4, 3], range());
            let kernel = [2, 2, 2, 2];
            let planes = images.conv2d(&source.constant(&kernel, range()), [1, 2], [1, 1]);
            vec![
                planes.sum_pool([2, 2], [2, 1]),
                images.conv2d(&source.clear(&kernel, range()), [2, 1], [0, 0]),
            ]
        }
    }
}

pub fn every_linear_operation_is_right_in_every_packing<E: Engine>(make: impl Fn() -> E) {
    // With 32 slots to a row, these take one lane, some lanes, all of them, and several blocks.
    for (case, rows) in (0..6).flat_map(|case| [1, 3, 32, 70].map(|rows| (case, rows))) {
        let packings = [
            small(64),
            small(64).packing(Packing::AcrossRows),
            small(64).packing(Packing::WithinRow),
        ];
        for (turn, planner) in packings.into_iter().enumerate().take(if case == 4 { 1 } else { 3 })
        {
            let told =
                agree(make(), &planner, 1, |source| linear::<f64>(source, case, rows)).unwrap();
            assert!(told.scheme == Scheme::Ckks && told.error_bound <= 1e-4);
            let planner = planner.scheme([Scheme::Bgv, Scheme::Bfv][(turn + case) % 2]);
            agree(make(), &planner, 2, |source| linear::<i64>(source, case, rows)).unwrap();
        }
    }
    for case in 0..5 {
        agree(make(), &small(64).scheme(Scheme::Tfhe), 3, |source| linear::<i64>(source, case, 2))
            .unwrap();
    }
}

pub fn functions_and_choices_of_reals_keep_their_error<E: Engine>(make: impl Fn() -> E) {
    let smooth = |source: &mut Source| {
        let x = source.encrypted(&[3, 4], -3.0..=2.0);
        let y = source.encrypted(&[4], 1.0..=10.0);
        let gate = source.clear(&[4], -1.0..=1.0).exp();
        vec![
            x.sigmoid() * gate,
            (x.tanh() * 2.0).exp(),
            x.gelu().mean(1),
            &x / &y,
            y.ln() + y.sqrt(),
            x.map(f64::sin),
        ]
    };
    // Regrouping these constants would wrap.
    let shifted = |source: &mut Source| {
        let byte = source.encrypted(&[4], Wrapping(5_u8)..=Wrapping(10));
        vec![(byte + Wrapping(3) - Wrapping(5)).cast::<f64>().sigmoid()]
    };
    agree(make(), &small(64), 1, shifted).unwrap();
    let told = agree(make(), &small(64).error(1e-6), 1, smooth).unwrap();
    assert!((1e-8..=1e-6).contains(&told.error_bound), "{told}");

    let choices = |source: &mut Source| {
        let x = source.encrypted(&[2, 1, 2, 2], -1.0..=2.0);
        let y = source.encrypted(&[2], -1.0..=1.0);
        let signs = source.encrypted(&[2], 0..=1_i64).cast::<f64>() - 0.5;
        vec![
            x.relu(),
            x.min(&y),
            y.abs(),
            x.max_pool([2, 1], [1, 1]),
            signs.gt(0.0, 0.5).select(&x, &y),
        ]
    };
    assert!(agree(make(), &small(64).error(1e-2), 1, choices).unwrap().error_bound <= 1e-2);
}

pub fn integers_compare_select_look_up_and_wrap<E: Engine>(make: impl Fn() -> E) {
    let exact = |source: &mut Source| {
        let x = source.encrypted(&[6], -20..=100_i64);
        let y = source.encrypted(&[6], 0..=5);
        let limit = source.clear(&[], 0..=1000);
        let table = [7, -300, 0, 1 << 40, 2, 2];
        let flag = x.gt(&y * 9);
        vec![
            flag.select(&x, -7),
            x.lt(limit).sum(0),
            y.eq(5),
            x.abs().min(50),
            x.relu(),
            y.lookup(&table),
        ]
    };
    let told = agree(make(), &small(64).scheme(Scheme::Tfhe), 1, exact).unwrap();
    assert!(told.bootstraps > 50);
    agree(make(), &small(64), 1, exact).unwrap();

    let bytes = |source: &mut Source| {
        let x = source.encrypted(&[2, 2], Wrapping(0_u8)..=Wrapping(255));
        let signed = x.cast::<Wrapping<i8>>();
        let table = Vec::from_iter((0..=255).map(|it: u8| Wrapping(it.reverse_bits())));
        vec![
            &x * &x - Wrapping(200),
            x.sum(0),
            -&x,
            signed.abs().max(signed).cast(),
            x.lookup(&table),
        ]
    };
    assert_eq!(agree(make(), &small(64), 2, bytes).unwrap().scheme, Scheme::Tfhe);

    // These cannot wrap, and take no lookup.
    let narrow = |source: &mut Source| {
        let x = source.encrypted(&[9], Wrapping(0_u8)..=Wrapping(15));
        let flag = Wrapping(0)..=Wrapping(1);
        vec![source.encrypted(&[9], flag).select(&x * &x, Wrapping(250))]
    };
    assert_eq!(agree(make(), &small(64), 3, narrow).unwrap().bootstraps, 0);
}

pub fn a_range_past_one_modulus_is_split<E: Engine>(make: impl Fn() -> E) {
    let product = |source: &mut Source| {
        let x = source.encrypted(&[70], -1 << 31..=1_i64 << 31);
        let y = source.encrypted(&[70], 0..=u32::MAX as i64);
        vec![&x * y, x.sum(0), source.encrypted(&[5], i64::MIN..=i64::MAX)]
    };
    assert_eq!(agree(make(), &small(64), 1, product).unwrap().rlwe_parameters.len(), 2);
    let unsigned = |source: &mut Source| {
        vec![
            source.encrypted(&[9], Wrapping(0)..=Wrapping(1_u64 << 62))
                + Wrapping(u64::MAX - (1 << 62)),
        ]
    };
    assert_eq!(agree(make(), &small(64), 2, unsigned).unwrap().rlwe_parameters.len(), 2);
}

pub fn a_deep_program_gets_its_bootstraps<E: Engine>(make: impl Fn() -> E) {
    let chain = |source: &mut Source| {
        let x = source.encrypted(&[20], -1.0..=1.0);
        let factor = source.encrypted(&[20], 0.4..=0.5);
        vec![(0..200).fold(x.clone(), |sum, _| sum * &factor + &x).tanh()]
    };
    let told = agree(make(), &small(64).error(1e-3), 1, chain).unwrap();
    assert!(
        (14..=16).contains(&told.bootstraps) && told.log2_failure_probability < -128.0,
        "{told}"
    );
}

pub fn networks_keep_their_error_with_one_polynomial_for_each_relu<E: Engine>(
    engine: impl Fn() -> E,
) {
    // A large bias makes the neurons' ranges lopsided, so that they get corners of their own.
    for (bias, packing, rows) in
        [(0.1, Packing::WithinRow, 3), (2.0, Packing::WithinRow, 3), (2.0, Packing::AcrossRows, 32)]
    {
        let told = agree(engine(), &small(64).error(0.02).packing(packing), 5, |source| {
            let mut layer = source.encrypted(&[rows, 3], -1.0..=1.0);
            for width in [5, 3] {
                let weights = source.constant(&[layer.shape()[1], width], -1.0..=1.0);
                layer = (layer.matmul(&weights) + source.constant(&[width], -bias..=bias)).relu();
            }
            vec![layer.matmul(&source.constant(&[3, 2], -1.0..=1.0))]
        });
        // A chain of sign polynomials would take over 12 levels for each.
        assert!(told.unwrap().rlwe_parameters[0].top_level() <= 23);
    }
}
