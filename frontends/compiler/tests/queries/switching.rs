//! Plans on two schemes, with secure parameters.

use super::*;

#[test]
fn a_threshold_on_a_distance_is_exact_and_takes_few_lookups() {
    let [x, y] = ["x", "y"].map(|name| Tensor::encrypted(name, &[128], -100..=100_i64));
    let difference = &x - &y;
    let (is_near, line) = ((&difference * &difference).sum(0).lt(70), line!());
    let plan = Program::new().output("near", &is_near).plan().unwrap();
    let told = plan.explain();
    assert_eq!(
        Vec::from_iter(told.parts.iter().map(|part| part.scheme)),
        [Scheme::Bgv, Scheme::Tfhe]
    );
    assert_eq!(told.parts[1].forced_by.as_ref().unwrap().line, line);
    assert!(told.to_string().contains("because of           the comparison at"), "{told}");
    assert!(told.bootstraps < 25 && told.log2_failure_probability < -120.0, "{told}");

    let parties = Parties::new(&plan);
    let far = vec![-200; 128];
    for (moves, expected) in [(&[8, 2, 1][..], 1), (&[8, 2, 1, 1], 0), (&[], 1), (&far, 0)] {
        let mut moved = [100_i64; 128];
        moved.iter_mut().zip(moves).for_each(|(it, by): (_, &i64)| *it -= by.abs());
        let values = Values::new().with("x", &[100_i64; 128]).with("y", &moved);
        let found =
            parties.answer(&parties.client.encrypt(&values).unwrap(), &Values::new()).unwrap();
        assert_eq!(found.get::<i64>("near").unwrap(), [expected], "{moves:?}");
    }
}

#[test]
fn the_greatest_total_is_found_without_showing_the_others() {
    let votes = Tensor::encrypted("votes", &[2000], 0..=3_i64);
    let counts = votes.histogram(0..=3);
    let plan = Program::new()
        .output("winner", &counts.argmax(0))
        .output("most", &counts.maximum(0))
        .plan()
        .unwrap();
    let cast = Vec::from_iter((0..2000).map(|row| if row == 7 { 2 } else { row % 4_i64 }));
    for found in runs(&plan, &Values::new().with("votes", &cast)) {
        assert_eq!(Vec::from_iter(found.names()), ["most", "winner"]);
        assert_eq!(
            (found.get::<i64>("winner").unwrap()[0], found.get::<i64>("most").unwrap()[0]),
            (2, 501)
        );
    }
}

#[test]
fn totals_of_reals_are_compared_on_tfhe_beside_a_real_output() {
    let x = Tensor::encrypted("x", &[50, 3], -2.0..=2.0);
    let totals = (&x * &x).sum(0);
    let program = Program::new()
        .output("best", &totals.argmax(0, 0.01))
        .output("high", &totals.maximum(0).gt(50.05, 0.01));
    let plan = program.output("mean", &x.mean(0)).plan().unwrap();
    assert_eq!(
        Vec::from_iter(plan.explain().parts.iter().map(|it| it.scheme)),
        [Scheme::Ckks, Scheme::Tfhe]
    );
    let rows = [1.0, -1.001, 0.5].repeat(50);
    for found in runs(&plan, &Values::new().with("x", &rows)) {
        assert_eq!(found.get::<f64>("best").unwrap(), [1.0]);
        assert_near(&found.get_nullable("high").unwrap(), &[Some(1.0)]);
        assert_near(&found.get_nullable("mean").unwrap(), &[1.0, -1.001, 0.5].map(Some));
    }
}

#[test]
fn a_key_with_a_tail_is_saved_and_serves_a_worker() {
    let x = Tensor::encrypted("x", &[300], 0..=1000_i64);
    let plan = Program::new().output("y", &((&x * &x).sum(0) % 7)).plan().unwrap();
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("key");
    ProgramClientKey::generate(&plan).unwrap().save_secret(&path).unwrap();
    let client = ProgramClientKey::load(&path).unwrap();
    let key = bytes(&client.evaluation_key().unwrap());
    let mut worker = Device::Cpu.worker(&Runtime::new(), &plan, &key[..]).unwrap();
    let inputs = client.encrypt(&Values::new().with("x", &[999_i64; 300])).unwrap();
    let found = client.decrypt(&worker.run(&inputs, RunOptions::new()).unwrap()).unwrap();
    assert_eq!(found.get::<i64>("y").unwrap(), [300 * 999 * 999 % 7]);
}
