//! Tables, against the same queries written as loops over `Option`s.

use super::*;
use fastrand::Rng;

fn draw(random: &mut Rng, rows: usize, max: i64) -> Vec<Option<i64>> {
    (0..rows).map(|_| (random.u8(..5) > 0).then(|| random.i64(0..=max))).collect()
}

#[test]
fn conditions_on_missing_values_have_three_truth_values() {
    let table = Table::new(200);
    let a = table.nullable("a", 0..=300_i64);
    let b = table.nullable("b", 0..=9_i64);
    let limit = Tensor::encrypted("limit", &[], -50..=400_i64);
    let large = a.gt(&limit);
    let odd = b.is_in([1, 3, 5, 7, 9]);
    let conditions = [
        large.and(&odd),
        large.or(&odd),
        large.and(&odd).not(),
        large.not().or(&a.is_null()),
        a.between(&b, 150),
        b.coalesce(4).map(|it| it.clone()).is_null().or(&b.ne(4)),
    ];
    let mut program = Program::new();
    for (index, condition) in conditions.iter().enumerate() {
        program = program.output(&index.to_string(), &table.filter(condition).count());
    }
    let plan = small().plan(&program).unwrap();
    assert_eq!((plan.explain().scheme, plan.explain().bootstraps), (Scheme::Bgv, 0));

    let and = |left: Option<bool>, right: Option<bool>| match (left, right) {
        (Some(false), _) | (_, Some(false)) => Some(false),
        (left, right) => left.and(right),
    };
    let not = |flag: Option<bool>| flag.map(|flag| !flag);
    let mut random = Rng::with_seed(1);
    for (rows, limit) in [(200, 140), (1, -50), (64, 400), (65, 0)] {
        let [a, b] = [300, 9].map(|max| draw(&mut random, rows, max));
        let values =
            Values::new().with_nullable("a", &a).with_nullable("b", &b).with("limit", &[limit]);
        let mut expected = [0; 6];
        for (&a, &b) in a.iter().zip(&b) {
            let large = a.map(|a| a > limit);
            let odd = b.map(|b| b % 2 == 1);
            let truths = [
                and(large, odd),
                not(and(not(large), not(odd))),
                not(and(large, odd)),
                not(and(large, Some(a.is_some()))),
                and(a.zip(b).map(|(a, b)| a >= b), a.map(|a| a <= 150)),
                b.map(|b| b != 4),
            ];
            expected
                .iter_mut()
                .zip(truths)
                .for_each(|(count, truth)| *count += i64::from(truth == Some(true)));
        }
        for found in runs(&plan, &values) {
            let counts =
                Vec::from_iter((0..6).map(|it| found.get::<i64>(&it.to_string()).unwrap()[0]));
            assert_eq!(counts, expected, "{rows} rows");
        }
    }
}

#[test]
fn aggregates_by_group_skip_missing_values_and_are_missing_for_no_rows() {
    let table = Table::new(150);
    let team = table.nullable("team", 0..=2_i64);
    let points = table.nullable("points", -3..=12_i64);
    let pay = table.column("pay", 100.0..=9e5);
    let teams = table.filter(&team.ne(1).or(&team.is_null())).group_by(&team);
    let program = Program::new()
        .output("rows", &teams.count())
        .output("values", &teams.count_values(&points))
        .output("sum", &teams.sum(&(&points * &points - 1)))
        .output("mean", &teams.mean(&points))
        .output("spread", &teams.sample_std(&points))
        .output("min", &teams.min(&points))
        .output("max", &teams.max(&points))
        .output("median", &teams.median(&points))
        .output("pay", &teams.sum(&pay))
        .output("pay variance", &teams.variance(&pay));
    let plan = small().public_program().plan(&program).unwrap();
    assert_eq!(plan.explain().parts.len(), 1);

    let mut random = Rng::with_seed(2);
    for rows in [150, 3] {
        let team = draw(&mut random, rows, 2);
        let points =
            Vec::from_iter(draw(&mut random, rows, 15).iter().map(|it| it.map(|it| it - 3)));
        let pay = Vec::from_iter((0..rows).map(|_| 100.0 + 8e5 * random.f64()));
        let values = Values::new()
            .with_nullable("team", &team)
            .with_nullable("points", &points)
            .with("pay", &pay);
        let groups = [Some(0), Some(1), Some(2), None].map(|label| {
            Vec::from_iter((0..rows).filter(|&row| team[row] == label && label != Some(1)))
        });
        let sorted = groups.each_ref().map(|rows| {
            let mut all = Vec::from_iter(rows.iter().filter_map(|&row| points[row]));
            all.sort_unstable();
            all
        });
        let reals = sorted.each_ref().map(|all| Vec::from_iter(all.iter().map(|&it| it as f64)));
        let pays = groups.each_ref().map(|rows| Vec::from_iter(rows.iter().map(|&row| pay[row])));
        for found in runs(&plan, &values) {
            let check = |name: &str, of: fn(&Vec<i64>) -> Option<i64>| {
                assert_eq!(
                    found.get_nullable::<i64>(name).unwrap(),
                    sorted.each_ref().map(of),
                    "{name}"
                );
            };
            assert_eq!(
                found.get::<i64>("rows").unwrap(),
                groups.each_ref().map(|it| it.len() as i64)
            );
            check("values", |all| Some(all.len() as i64));
            check("sum", |all| all.iter().map(|it| it * it - 1).reduce(|sum, it| sum + it));
            check("min", |all| all.first().copied());
            check("max", |all| all.last().copied());
            check("median", |all| all.get(all.len().checked_sub(1)? / 2).copied());
            let get = |name: &str| found.get_nullable::<f64>(name).unwrap();
            assert_near(&get("mean"), &reals.each_ref().map(|it| mean(it)));
            assert_near(&get("spread"), &reals.each_ref().map(|it| variance(it, 1).map(f64::sqrt)));
            assert_near(
                &get("pay"),
                &pays.each_ref().map(|it| it.iter().copied().reduce(|sum, it| sum + it)),
            );
            assert_near(&get("pay variance"), &pays.each_ref().map(|it| variance(it, 0)));
            assert!(matches!(found.get::<i64>("sum"), Err(ProgramError::MissingElement { .. })));
        }
    }
}

#[test]
fn wide_totals_are_exact_in_limbs_and_under_two_moduli() {
    let table = Table::new(100);
    let price = table.column("price", -(1 << 48)..=1_i64 << 48);
    let rate = table.column("rate", 1..=50_i64);
    let chosen = table.filter(&rate.le(Tensor::encrypted("most", &[], 0..=99)));
    let program = Program::new().output("sum", &chosen.sum(&(&price * &rate)));
    let mut random = Rng::with_seed(3);
    let prices = Vec::from_iter((0..100).map(|_| random.i64(-(1 << 48)..=1 << 48)));
    let rates = Vec::from_iter((0..100).map(|_| random.i64(1..=50)));
    let values = Values::new().with("price", &prices).with("rate", &rates).with("most", &[30_i64]);
    let expected: i64 =
        prices.iter().zip(&rates).filter(|it| *it.1 <= 30).map(|it| it.0 * it.1).sum();
    for (planner, moduli) in [(small(), 1), (small().contributors(), 2)] {
        let plan = planner.plan(&program).unwrap();
        assert_eq!(plan.explain().rlwe_parameters.len(), moduli);
        for found in runs(&plan, &values) {
            assert_eq!(found.get::<i64>("sum").unwrap(), [expected]);
        }
    }
}

#[test]
fn a_filter_weights_any_function_of_reals() {
    let table = Table::new(70);
    let age = table.column("age", 17..=90_i64);
    let score = table.column("score", 1.0..=3.0).map(|it| it.ln());
    let older = table.filter(&age.ge(Tensor::clear("least", &[], 0..=100)));
    let plan = small().plan(&Program::new().output("mean", &older.mean(&score))).unwrap();
    assert_eq!(plan.explain().scheme, Scheme::Ckks);

    let ages = Vec::from_iter((0..45).map(|row| 17 + row * 7 % 74_i64));
    let scores = Vec::from_iter((0..45).map(|row| 1.0 + f64::from(row) / 23.0));
    for least in [0_i64, 41, 100] {
        let values =
            Values::new().with("age", &ages).with("score", &scores).with("least", &[least]);
        let kept = ages.iter().zip(&scores).filter(|it| *it.0 >= least).map(|it| it.1.ln());
        for found in runs(&plan, &values) {
            assert_near(
                &found.get_nullable("mean").unwrap(),
                &[mean(&Vec::from_iter(kept.clone()))],
            );
        }
    }
}

#[test]
fn what_cannot_run_on_rows_is_refused_by_name() {
    let table = Table::new(1000);
    let a = table.column("a", 0..=99_i64);
    let b = table.column("b", 0..=99_i64);
    let refusal =
        |output: Tensor<i64>| Program::new().output("y", &output).plan().unwrap_err().to_string();
    let computed = refusal(table.filter(&(&a + &b).gt(50)).count());
    assert!(
        computed.contains("the comparison at")
            && computed.contains("sql.rs")
            && computed.contains("takes TFHE"),
        "{computed}"
    );
    assert!(refusal(table.sum(&(&a * table.sum(&b)))).contains("second pass"));
    assert!(refusal(table.max(&(&a + &b))).contains("as that was declared"));
    assert!(refusal(table.group_by(&a).group_by(&b).count()).contains("limit is 4096"));
    assert!(refusal(Table::new(5).count()).contains("has no column"));
    assert!(
        refusal(table.sum(&(&a + Table::new(7).column("c", 0..=1)))).contains("do not broadcast")
    );
}

#[test]
fn arithmetic_on_a_mean_is_refused_with_what_to_write() {
    let table = Table::new(100);
    let a = table.column("a", 0..=99_i64);
    let groups = table.group_by(&table.column("g", 0..=1_i64));
    for output in [table.mean(&a) * 2.0, table.variance(&a) + 1.0, groups.mean(&a) * 2.0] {
        let refusal = Program::new().output("y", &output).plan().unwrap_err().to_string();
        for words in ["sql.rs", "compute after decryption", "mean of `column * 2`"] {
            assert!(refusal.contains(words), "{refusal}");
        }
    }
    let plan = small().plan(&Program::new().output("y", &table.mean(&(&a * 2)))).unwrap();
    for found in runs(&plan, &Values::new().with("a", &[1_i64, 2, 6])) {
        assert_eq!(found.get::<f64>("y").unwrap(), [6.0]);
    }
}

#[test]
fn a_constant_column_has_its_value_in_each_row() {
    let table = Table::new(100);
    let a = table.column("a", 0..=99_i64);
    let five = Column::from(5_i64);
    let fee = Column::from(Tensor::encrypted("fee", &[], 0..=9_i64));
    let program = Program::new()
        .output("all", &table.sum(&five))
        .output("some", &table.filter(&a.gt(1)).sum(&five))
        .output("fees", &table.sum(&fee))
        .output("mean", &table.mean(&Column::from(2.5)))
        .output("variance", &table.sample_variance(&five));
    let plan = small().plan(&program).unwrap();
    for found in runs(&plan, &Values::new().with("a", &[1_i64, 2, 6]).with("fee", &[7_i64])) {
        let sums = ["all", "some", "fees"].map(|name| found.get::<i64>(name).unwrap()[0]);
        assert_eq!(sums, [15, 10, 21]);
        for (name, expected) in [("mean", 2.5), ("variance", 0.0)] {
            assert!((found.get::<f64>(name).unwrap()[0] - expected).abs() < 1e-3, "{name}");
        }
    }
}
