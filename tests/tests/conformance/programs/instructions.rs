//! What a plan's list of instructions gives its readers.

use super::*;

fn layer() -> (Tensor<f64>, Values) {
    let weights = Vec::from_iter((0..64).map(|index| f64::from(index % 7 - 3) / 16.0));
    let x = Tensor::encrypted("x", &[8], -1.0..=1.0);
    (x.matmul(&Tensor::new(&[8, 8], &weights)), Values::new().with("x", &[0.5; 8]))
}

#[test]
fn the_instructions_stand_under_their_source_lines_and_the_three_costliest_are_named() {
    let first_line = line!();
    let x = Tensor::encrypted("x", &[8], -1.0..=1.0);
    let square = &x * &x;
    let curve = (&square + 0.5).ln();
    let sum = curve + &x;
    let plan = small(64).plan(&program(&sum)).unwrap();

    let text = plan.instructions().to_string();
    let (_, product) = text.split_once(&format!("instructions.rs:{}\n", first_line + 2)).unwrap();
    let product = product.lines().next().unwrap();
    for part in ["MultiplyRelinearize v0, v0", "level ", "scale 2^", "noise 2^"] {
        assert!(product.contains(part), "{text}");
    }

    let explanation = plan.explain();
    let lines =
        Vec::from_iter(explanation.costliest.iter().map(|cost| cost.origin.line - first_line));
    assert!(lines.len() == 3 && lines[..2] == [3, 2], "{explanation}");
    assert!(
        explanation.costliest.iter().map(|cost| cost.time).sum::<std::time::Duration>()
            <= explanation.time
    );
    // The client's part tells nothing of the program.
    assert!(plan.client().explain().costliest.is_empty());
}

#[test]
fn a_loaded_plan_has_the_very_instructions_that_were_saved() {
    let plan = small(64).error(0.01).plan(&program(&layer().0.relu())).unwrap();
    let loaded: Plan = Loader::default().parameters(&plan).read_bytes(&bytes(&plan)).unwrap();
    assert_eq!(loaded.instructions().to_string(), plan.instructions().to_string());
    assert_eq!(loaded.explain().to_string(), plan.explain().to_string());
}

#[test]
fn a_second_client_encodes_no_constant_and_keeps_its_own_keys() {
    let (output, values) = layer();
    let plan = small(64).packing(Packing::WithinRow).plan(&program(&output)).unwrap();
    let prepared = Device::Cpu.prepare(&plan).unwrap();
    let clients = [0, 1].map(|_| ProgramClientKey::generate(&plan).unwrap());
    let executors = clients
        .each_ref()
        .map(|client| prepared.executor(&client.evaluation_key().unwrap()).unwrap());
    let expected = Simulator::new(&plan).unwrap().run(&values).unwrap().get::<f64>("y").unwrap();

    let mut encoded = vec![prepared.encoded_bytes()];
    for (client, executor) in clients.iter().zip(&executors) {
        let reply = executor.run(&client.encrypt(&values).unwrap()).unwrap();
        let found = client.decrypt_private(&reply).unwrap().get::<f64>("y").unwrap();
        assert!(
            found.iter().zip(&expected).all(|(found, expected)| (found - expected).abs() < 2e-4)
        );
        encoded.push(prepared.encoded_bytes());
    }
    assert!(encoded[0] == 0 && encoded[1] > 0 && encoded[2] == encoded[1], "{encoded:?}");
    assert_refused(executors[0].run(&clients[1].encrypt(&values).unwrap()), &["key"]);
}

#[test]
fn the_simulator_has_the_error_of_the_plan_s_own_polynomials() {
    let points = Vec::from_iter((0..32).map(|step| f64::from(step - 16) / 100.0));
    let x = Tensor::encrypted("x", &[32], -1.0..=1.0);
    let plan = small(64).error(0.05).public_program().replies(0).plan(&program(&x.relu())).unwrap();
    let values = Values::new().with("x", &points);
    let simulated = Simulator::new(&plan).unwrap().run(&values).unwrap().get::<f64>("y").unwrap();
    let distance =
        |other: &[f64]| simulated.iter().zip(other).map(|(a, b)| (a - b).abs()).fold(0.0, f64::max);

    let from_exact = distance(&Vec::from_iter(points.iter().map(|point| point.max(0.0))));
    let from_encrypted = distance(&run(&plan, &values));
    assert!(
        (1e-3..0.05).contains(&from_exact) && from_encrypted < from_exact / 10.0,
        "{from_exact}, {from_encrypted}"
    );
}

#[test]
fn a_sum_with_only_negative_weights_is_planned_on_tfhe_for_any_number_of_rows() {
    let x = Tensor::encrypted("x", &[33, 2], 0..=3_i64);
    let plan = small(64)
        .scheme(Scheme::Tfhe)
        .plan(&program(&x.matmul(&Tensor::new(&[2], &[-1, -2]))))
        .unwrap();
    assert_eq!(run::<i64>(&plan, &Values::new().with("x", &[3_i64; 66])), [-9; 33]);
}

#[test]
fn long_columns_take_the_multi_bit_set_unless_the_parameters_are_fixed() {
    let chosen = |planner: Planner, rows: usize| {
        let x = Tensor::encrypted("x", &[rows, 1], 0..=255_i64);
        let plan = planner.scheme(Scheme::Tfhe).plan(&program(&(&x * &x))).unwrap();
        plan.explain().tfhe_parameters.unwrap()
    };
    assert_eq!(chosen(Planner::new(), 1), TfheParameters::BITS_4);
    assert_eq!(chosen(Planner::new(), 200), TfheParameters::BITS_4_PAIRED);
    let fixed = Planner::new().tfhe_parameters(TfheParameters::BITS_4);
    assert_eq!(chosen(fixed, 200), TfheParameters::BITS_4);
}

#[test]
fn every_value_of_a_run_has_the_type_that_its_list_gives_it() {
    let bootstrapping =
        RlweRequest::bootstrapping(6, 16).insecure_parameters(PolynomialSize(64)).unwrap();
    let (reals, values) = layer();
    let values = values.with("n", &[2_i64; 15]);
    let n = Tensor::encrypted("n", &[3, 5], -3..=3_i64);
    let integers =
        program(&((&n * &n).rotate_left(1, 2) * Tensor::new(&[5], &[1, 2, 3, 4, 5]) - &n).sum(0));
    let plans = [
        Planner::new()
            .error(0.01)
            .rlwe_parameters(bootstrapping)
            .plan(&program(&reals.relu().tanh())),
        small(64).scheme(Scheme::Bgv).plan(&integers),
        small(64).scheme(Scheme::Bfv).discreet().plan(&integers),
    ];
    for (plan, other_input) in plans.into_iter().map(Result::unwrap).zip(["n", "x", "x"]) {
        let list = plan.list();
        let (client, executor) = parties(&plan);
        let inputs = client.encrypt(&values.clone().without(other_input)).unwrap();
        let mut run = executor.begin(&Values::new()).unwrap();
        run.give(0, std::borrow::Cow::Borrowed(&inputs.tensors[0]));
        for index in 0..list.instructions().len() {
            list.results(index).for_each(|value| run.watch(value));
            run.step(index).unwrap();
            for value in list.results(index) {
                let state = list.state(value);
                let found =
                    ir::analysis::state_of(&state.context, &run.inspect(value).unwrap().parts()[0]);
                let [found, stated] = [&found, state].map(|state| {
                    (
                        state.count,
                        state.components,
                        state.level,
                        state.scale,
                        state.range,
                        state.noise.0,
                    )
                });
                assert_eq!(found, stated, "{value} of {:?}", list.instructions()[index]);
            }
        }
        assert_eq!(list.bootstraps().is_empty(), other_input == "x");
    }
}
