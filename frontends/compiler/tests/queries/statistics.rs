//! Statistics of tensors, with the default planner.

use super::*;

fn answers<T: Number>(output: &Tensor<T>, values: &Values) -> [Vec<Option<T>>; 2] {
    let plan = Program::new().output("y", output).plan().unwrap();
    runs(&plan, values).map(|found| found.get_nullable("y").unwrap())
}

#[test]
fn the_textbook_deviation_is_two_however_it_is_written() {
    let marks = [2_i64, 4, 4, 4, 5, 5, 7, 9];
    let integers = Values::new().with("x", &marks);
    let reals = Values::new().with("x", &marks.map(|it| it as f64));
    let x = Tensor::encrypted("x", &[8], 0.0..=10.0);
    let distances = &x - x.mean(0);
    for (output, values) in [
        (Tensor::encrypted("x", &[8], 0..=10_i64).std(0), &integers),
        (x.std(0), &reals),
        ((&distances * &distances).mean(0).sqrt(), &reals),
    ] {
        answers(&output, values).iter().for_each(|found| assert_near(found, &[Some(2.0)]));
    }
    let level = Values::new().with("x", &[7.3; 8]);
    answers(&x.std(0), &level).iter().for_each(|found| assert_near(found, &[Some(0.0)]));
}

#[test]
fn a_few_integers_are_sorted_and_many_are_counted() {
    let x = Tensor::encrypted("x", &[5], 0..=100_i64);
    let values = Values::new().with("x", &[40_i64, 7, 93, 7, 58]);
    assert_eq!(answers(&x.median(0), &values), [[Some(40)]; 2]);
    assert_eq!(answers(&x.sort(0), &values), [[7, 7, 40, 58, 93].map(Some); 2]);

    let x = Tensor::encrypted("x", &[3000], -5..=14_i64);
    let program = Program::new().output("min", &x.minimum(0)).output("max", &x.maximum(0));
    let plan = program.output("median", &x.median(0)).plan().unwrap();
    assert_eq!((plan.explain().scheme, plan.explain().bootstraps), (Scheme::Bgv, 0));
    let many = Vec::from_iter((0..3000).map(|row| row * row % 17 - 4_i64));
    let mut sorted = many.clone();
    sorted.sort_unstable();
    for found in runs(&plan, &Values::new().with("x", &many)) {
        let ranks = ["min", "median", "max"].map(|name| found.get::<i64>(name).unwrap()[0]);
        assert_eq!(ranks, [sorted[0], sorted[1499], sorted[2999]]);
    }
}

#[test]
fn a_mean_over_an_encrypted_mask_is_missing_or_refused_if_the_mask_is_empty() {
    let x = Tensor::encrypted("x", &[4], 0..=100_i64);
    let mask = Tensor::encrypted("mask", &[4], 0..=1_i64);
    let values = Values::new().with("x", &[10_i64, 99, 30, 50]).with("mask", &[1_i64, 0, 1, 1]);
    let empty = values.clone().with("mask", &[0_i64; 4]);
    assert_eq!(answers(&x.mean_where(0, &mask), &values), [[Some(30.0)]; 2]);
    assert_eq!(answers(&x.mean_where(0, &mask), &empty), [[None]; 2]);

    let quotient = (&x * &mask).sum(0) / mask.sum(0);
    assert_eq!(answers(&quotient, &values), [[Some(30)]; 2]);
    let parties = Parties::new(&Program::new().output("y", &quotient).plan().unwrap());
    let refusal = parties.answer(&parties.client.encrypt(&empty).unwrap(), &empty).unwrap_err();
    assert!(
        matches!(&refusal, ProgramError::DivisionByZero { place } if place.contains("statistics.rs"))
    );
    assert!(Simulator::new(&parties.plan).unwrap().run(&empty).is_err());
    assert!((&x / 0).to_vec().is_err() && Program::new().output("y", &(&x / 0)).plan().is_err());
}

#[test]
fn salaries_need_no_thought_about_precision() {
    let mut random = fastrand::Rng::with_seed(1);
    let cents = Vec::from_iter((0..10_000).map(|_| random.i64(0..=50_000_000)));
    let dollars = Vec::from_iter(cents.iter().map(|&it| it as f64 / 100.0));
    let sum: i128 = cents.iter().map(|&it| i128::from(it)).sum();
    let squares: i128 = cents.iter().map(|&it| i128::from(it * it)).sum();
    let exact = [sum as f64 / 1e4, (10_000 * squares - sum * sum) as f64 / 1e8];

    let of_cents = Tensor::encrypted("x", &[10_000], 0..=50_000_000_i64);
    let of_dollars = Tensor::encrypted("x", &[10_000], 0.0..=500_000.0);
    for (mean, variance, values, unit) in [
        (of_cents.mean(0), of_cents.variance(0), Values::new().with("x", &cents), 1.0),
        (of_dollars.mean(0), of_dollars.variance(0), Values::new().with("x", &dollars), 100.0),
    ] {
        let plan =
            Program::new().output("mean", &mean).output("variance", &variance).plan().unwrap();
        for found in runs(&plan, &values) {
            assert_near(&found.get_nullable("mean").unwrap(), &[Some(exact[0] / unit)]);
            assert_near(&found.get_nullable("variance").unwrap(), &[Some(exact[1] / unit / unit)]);
        }
    }
}

#[test]
fn a_refusal_for_precision_names_an_error_that_can_be_planned() {
    let x = Tensor::encrypted("x", &[4], 0.0..=1e6);
    let program = Program::new().output("cube", &(&x * &x * &x));
    let refusal = program.plan().unwrap_err();
    let ProgramError::ErrorOutOfReach { ref name, reached, .. } = refusal else {
        panic!("{refusal}")
    };
    assert!(name == "cube" && refusal.to_string().contains("Planner::error"), "{refusal}");
    assert!(Planner::new().error(reached).plan(&program).is_ok());
    assert!(Planner::new().error(reached / 10.0).plan(&program).is_err());
}

#[test]
fn a_tensor_past_the_limit_of_elements_is_planned_in_blocks() {
    let x = Tensor::encrypted("x", &[1 << 30], 0..=100_i64);
    let told = Program::new().output("n", &x.gt(40).sum(0)).plan().unwrap().explain();
    assert!(told.table.unwrap().rows == 1 << 30 && told.peak_memory < 200 << 20, "{told}");
    assert!(
        Program::new().output("y", &(&x + 1)).plan().unwrap_err().to_string().contains("limit")
    );
    assert!(matches!(x.cumulative_sum(0).check(), Err(ProgramError::TooLarge { .. })));
    assert!(matches!(x.argmax(0).check(), Err(ProgramError::TooLarge { .. })));
}

#[test]
fn a_root_of_a_total_that_may_be_negative_is_refused_and_a_mask_may_be_clear() {
    let x = Tensor::encrypted("x", &[4], -9..=9_i64);
    let program = Program::new().output("mean", &x.mean(0));
    assert!(program.output("root", &x.cast::<f64>().sum(0).sqrt()).plan().is_err());

    let mean = x.mean_where(0, &Tensor::clear("mask", &[4], 0..=1));
    let plan = Program::new().output("mean", &mean).plan().unwrap();
    let values = Values::new().with("x", &[1_i64, 9, 2, 6]).with("mask", &[1_i64, 0, 1, 1]);
    let parties = Parties::new(&plan);
    let found = parties.answer(&parties.client.encrypt(&values).unwrap(), &values).unwrap();
    assert_near(&found.get_nullable("mean").unwrap(), &[Some(3.0)]);
}
