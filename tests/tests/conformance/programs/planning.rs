//! What the planner chooses, and what it refuses.

use super::*;
use std::num::Wrapping;

fn reals(shape: &[usize]) -> Tensor<f64> {
    Tensor::encrypted("x", shape, -1.0..=1.0)
}

fn told<T: Number>(planner: Planner, output: &Tensor<T>) -> Explanation {
    planner.plan(&program(output)).unwrap().explain()
}

fn size(told: &Explanation) -> usize {
    told.rlwe_parameters[0].settings().polynomial_size.0
}

#[test]
fn the_scheme_follows_from_types_and_operations() {
    let n = Tensor::encrypted("n", &[4], 0..=100_i64);
    let scheme = |output: Tensor<i64>| told(Planner::new(), &output).scheme;
    assert!(matches!(scheme(&n * &n + 1), Scheme::Bgv | Scheme::Bfv));
    assert_eq!(scheme(n.gt(5)), Scheme::Bgv);
    assert_eq!(scheme((n.cast::<Wrapping<u8>>() * Wrapping(3)).cast()), Scheme::Tfhe);
    // Only an input has planes, so a product is compared in a tail.
    let parts = told(Planner::new(), &(&n * 3).gt(5)).parts;
    assert_eq!(Vec::from_iter(parts.iter().map(|part| part.scheme)), [Scheme::Bgv, Scheme::Tfhe]);
    // Integers beside reals are exact too.
    let both = program(&(&n * &n)).output("real", &(n.cast::<f64>() * 0.5));
    let plan = small(64).plan(&both).unwrap();
    assert_eq!(plan.explain().scheme, Scheme::Ckks);
    assert_eq!(
        run::<i64>(&plan, &Values::new().with("n", &[0_i64, 7, 99, 100])),
        [0, 49, 9801, 10_000]
    );

    let real = Tensor::encrypted("x", &[4], 0.0..=1.0);
    let line = format!("planning.rs:{}", line!() + 1);
    let conflict = program(&(real + (&n * 3).gt(5).cast::<f64>())).plan();
    assert_refused(conflict, &["the sum at", &line, "CKKS", "the comparison at", "TFHE"]);
    assert_refused(
        Planner::new().scheme(Scheme::Bgv).plan(&program(&(&n * 3).max(3))),
        &["maximum", "cannot run on BGV"],
    );
    let lacking = Planner::new().cost_model(CostModel::default().without(Operator::Compare));
    assert_refused(
        lacking.scheme(Scheme::Tfhe).plan(&program(&n.gt(5))),
        &["comparison", "cannot run"],
    );
}

#[test]
fn parameters_and_keys_are_no_more_than_the_program_needs() {
    let x = reals(&[100]);
    let sum = told(Planner::new(), &(&x + 1.0));
    assert_eq!(
        (sum.key_count, sum.rlwe_parameters[0].top_level(), sum.security),
        (0, 0, Some(Security::Bits128))
    );
    let power = (1..8).fold(x.clone(), |power, _| power * &x);
    let [rough, fine] = [1e-2, 1e-9].map(|error| told(Planner::new().error(error), &power));
    assert_eq!((rough.key_count, rough.rlwe_parameters[0].top_level()), (1, 3));
    assert!(
        (1e-3..=1e-2).contains(&rough.error_bound) && (1e-10..=1e-9).contains(&fine.error_bound)
    );
    assert!(size(&sum) < size(&rough) && size(&rough) < size(&fine) && rough.time < fine.time);
    assert!(rough.log2_failure_probability < -128.0 && rough.peak_memory > rough.input_bytes);
    let strong = told(Planner::new().error(1e-2).security(Security::Bits256), &power);
    assert!(strong.security == Some(Security::Bits256) && size(&strong) > size(&rough));
    assert_eq!(told(small(64), &power).security, None);
    let preset = RlweParameters::preset("ckks14").unwrap();
    assert_eq!(
        told(Planner::new().rlwe_parameters(preset.clone()), &power).rlwe_parameters,
        [preset]
    );
    let text = rough.to_string();
    assert!(
        ["CKKS", "128 bits", "failure probability", "peak memory", "evaluation key"]
            .iter()
            .all(|it| text.contains(it))
    );
}

#[test]
fn the_packing_follows_from_its_cost() {
    let layer = |rows: usize| {
        let weights = Vec::from_iter((0..64 * 64).map(|at| f64::from(at % 13) / 99.0));
        reals(&[rows, 64]).matmul(&Tensor::new(&[64, 64], &weights))
    };
    for rows in [2, 20_000] {
        let [chosen, across, within] = [None, Some(Packing::AcrossRows), Some(Packing::WithinRow)]
            .map(|packing| {
                told(packing.into_iter().fold(Planner::new(), Planner::packing), &layer(rows))
            });
        assert!(across.key_count == 0 && within.key_count > 0);
        assert!(chosen.key_count == 0 && chosen.is_in_coefficients == (rows == 2), "{chosen}");
        assert_eq!(across.time < within.time, rows > 2);
    }
}

#[test]
fn what_is_out_of_reach_is_refused_with_a_reason() {
    let x = reals(&[2]);
    assert_refused(
        Planner::new().error(1e-15).plan(&program(&(&x * &x * &x))),
        &["\"y\" could reach", "1.00e-15"],
    );
    assert_refused(Planner::new().error(0.0).plan(&program(&x)), &["above 0"]);
    assert_refused(program(&x.sqrt()).plan(), &["no result at -1", "-1.0..=1.0"]);
    assert_refused(program(&(&x * 1e6).sigmoid()).plan(), &["the function at", "out of reach"]);
    assert_refused(Program::new().plan(), &["no output"]);
    assert_refused(program(&x).output("y", &x).plan(), &["two outputs"]);
    assert_refused(program(&Tensor::from(1.0)).plan(), &["no encrypted input"]);
    assert_refused(program(&(&x + reals(&[1]))).plan(), &["declared differently"]);
    assert_refused(
        program(&(&x * Tensor::clear("p", &[], 0.0..=1.0).map(f64::sin))).plan(),
        &["your own function"],
    );
    for shape in [[1 << 24, 1], [1, 1 << 19]] {
        let wide = Tensor::encrypted("n", &shape, Wrapping(0)..=Wrapping(u64::MAX));
        assert_refused(program(&(&wide * &wide)).plan(), &["the limit is"]);
    }
    assert_refused(reals(&[4096, 4096]).max_pool([4096; 2], [1; 2]).check(), &["nodes"]);
    let n = Tensor::encrypted("n", &[2], 0..=1_i64 << 40);
    assert_refused(program(&(&n * &n)).plan(), &["the product at", "past what its type holds"]);
    assert_refused(
        Planner::new().security(Security::Bits192).plan(&program(&(&n * 3).gt(1))),
        &["only 128-bit"],
    );
}

#[test]
fn a_pass_of_ones_own_changes_the_program() {
    let squares = |program: &Program| {
        program.rewrite::<f64>(|operator, operands, _| {
            (operator == Operator::Max).then(|| &operands[0] * &operands[0])
        })
    };
    let rectified = program(&(reals(&[2]).relu() + 1.0));
    let values = Values::new().with("x", &[-0.5, 1.0]);
    let found = run::<f64>(&small(64).pass(squares).plan(&rectified).unwrap(), &values);
    assert!((found[0] - 1.25).abs() < 1e-4 && (found[1] - 2.0).abs() < 1e-4);
    let shrinks = |program: &Program| program.rewrite::<f64>(|_, _, result| Some(result.sum(0)));
    assert_refused(small(64).pass(shrinks).plan(&rectified), &["another size"]);
}

#[test]
fn a_chain_of_50_000_nodes_is_planned_and_dropped_without_recursion() {
    let x = Tensor::encrypted("x", &[2], 0..=1_i64);
    let plan = small(64)
        .scheme(Scheme::Bgv)
        .plan(&program(&(0..50_000).fold(x.clone(), |sum, _| sum + &x)))
        .unwrap();
    assert_eq!(run::<i64>(&plan, &Values::new().with("x", &[1_i64, 0])), [50_001, 0]);
}

#[test]
fn a_cost_model_tells_time_memory_noise_and_support() {
    let model = CostModel::default();
    let parameters = RlweParameters::preset("ckks14").unwrap();
    let [add, multiply] = [BasicOperation::Add, BasicOperation::Multiply]
        .map(|it| model.cost(it, &parameters).unwrap());
    assert_eq!((add.bytes, multiply.bytes), (9 << 18, 8 << 18));
    assert!(
        (add.noise_bits - 1.0).abs() < 0.01
            && multiply.noise_bits > 1.0
            && multiply.time > 5 * add.time
    );
    assert_refused(model.cost(BasicOperation::Refresh, &parameters), &["cannot refresh"]);
    let [small, large] =
        [TfheParameters::BITS_4, TfheParameters::BITS_6].map(|it| model.lookup_cost(it).time);
    assert!(large > 4 * small);
    assert!(
        model.supports::<f64>(Scheme::Ckks, Operator::Max)
            && !model.supports::<i64>(Scheme::Bfv, Operator::Max)
    );

    let measured = Device::Cpu.calibrate().unwrap();
    assert!(
        measured != model
            && Loader::default().read_bytes::<CostModel>(&bytes(&measured)).unwrap() == measured
    );
}
