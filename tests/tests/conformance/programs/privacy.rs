//! What a default plan hides: the program from the key's owner, and the key from whoever sees the results.

use super::*;
use std::iter::zip;

const ERROR: f64 = 1e-4;
/// The deviation of each of two floods, which share half of the error at 6.25 deviations each.
const DEVIATION: f64 = ERROR / 25.0;

fn rms(values: impl IntoIterator<Item = f64>) -> f64 {
    let squares = Vec::from_iter(values.into_iter().map(|value| value * value));
    (squares.iter().sum::<f64>() / squares.len() as f64).sqrt()
}

fn reals(values: Result<Values, ProgramError>) -> Vec<f64> {
    values.unwrap().get("y").unwrap()
}

fn spread(len: usize) -> Values {
    Values::new().with("x", &Vec::from_iter((0..len).map(|at| (at as f64).sin())))
}

/// A plan for `0.3 x` on `len` reals, whose budget is as small as the planner will make it.
fn scaling(len: usize, replies: u64) -> Plan {
    let x = Tensor::encrypted("x", &[len], -1.0..=1.0);
    small(1024).replies(replies).plan(&program(&(x * 0.3))).unwrap()
}

fn reply(client: &ProgramClientKey, server: &Executor, len: usize) -> EncryptedValues {
    server.run(&client.encrypt(&spread(len)).unwrap()).unwrap()
}

/// The root mean square of the part of a plan's error that depends on the key, with no flood.
fn noise_of_the_key(plan: &Plan, values: &Values) -> f64 {
    assert!(!plan.explain().hides_program);
    rms(zip(run::<f64>(plan, values), run::<f64>(plan, values)).map(|(a, b)| a - b)) / 2f64.sqrt()
}

#[test]
fn like_programs_show_the_client_the_same_plan_and_the_same_bounds() {
    fn shown<T: Sample + std::fmt::Debug>(
        planner: &Planner,
        slope: i64,
        offset: i64,
    ) -> (String, String) {
        let x = Tensor::encrypted("x", &[3], T::of(0)..=T::of(100));
        let plan = planner.plan(&program(&(x * T::of(slope) + T::of(offset)))).unwrap();
        let (client, server) = parties(&plan);
        let inputs = client.encrypt(&Values::new().with("x", &[0, 1, 100].map(T::of))).unwrap();
        let outputs = server.run(&inputs).unwrap();
        let found = client.decrypt(&outputs).unwrap().get::<T>("y").unwrap();
        let expected = [0, 1, 100].map(|x| T::of(slope * x + offset));
        assert!(zip(found, expected).all(|(found, expected)| found.is_near(expected, ERROR)));
        // A key's name is all that differs between two keys' descriptions.
        let key = commons::file::Stored::fingerprints(&outputs).key;
        (
            format!("{} {:?}", plan.fingerprint(), plan.client().ports()),
            format!("{outputs:?}").replace(&key.to_string(), ""),
        )
    }
    for scheme in [Scheme::Bgv, Scheme::Bfv, Scheme::Tfhe] {
        let planner = small(1024).scheme(scheme);
        let first = shown::<i64>(&planner, 7, 3);
        assert!(first.0.contains("Integer(0, 1023)"), "{first:?}");
        assert_eq!(first, shown::<i64>(&planner, 6, 2));
        assert!(shown::<i64>(&planner.public_program(), 7, 3).0.contains("Integer(3, 703)"));
    }
    let first = shown::<f64>(&small(1024), 7, 3);
    assert!(first.0.contains("Real(-1024.0, 1024.0)"), "{first:?}");
    assert_eq!(first, shown::<f64>(&small(1024), 6, 2));
}

#[test]
fn the_noise_in_a_bill_of_nothing_does_not_follow_the_prices() {
    let amounts = Tensor::encrypted("x", &[4096], 0.0..=1.0);
    let bill = program(&(amounts * Tensor::clear("price", &[], 0.0..=1000.0)));
    let noise = |planner: Planner| {
        let (client, server) = parties(&planner.plan(&bill).unwrap());
        let nothing = client.encrypt(&Values::new().with("x", &[0.0; 4096])).unwrap();
        [1.0, 1000.0].map(|price| {
            let prices = Values::new().with("price", &[price]);
            let outputs = server.run_with(&nothing, RunOptions::new().clear_inputs(&prices));
            rms(reals(client.decrypt_private(&outputs.unwrap())))
        })
    };
    let [cheap, dear] = noise(small(1024).public_program());
    assert!(dear > 10.0 * cheap, "{cheap} {dear}");
    for noise in noise(small(1024)).into_iter().chain(noise(small(1024).discreet())) {
        assert!((noise / DEVIATION - 1.0).abs() < 0.07, "{noise}");
    }
}

#[test]
fn replies_of_integers_are_flooded_by_thirty_statistical_bits() {
    let x = Tensor::encrypted("x", &[8], 0..=100_i64);
    for scheme in [Scheme::Bgv, Scheme::Bfv] {
        let modulus_bits = |planner: Planner| {
            let plan = planner.scheme(scheme).plan(&program(&(&x * &x * 7))).unwrap();
            let values = Values::new().with("x", &[100_i64; 8]);
            assert_eq!(run::<i64>(&plan, &values), [70_000; 8]);
            assert_eq!(plan.explain().reply_budget, ReplyBudget::Unlimited);
            plan.explain().output_bytes * 8 / (2 * 1024)
        };
        let flooded = modulus_bits(small(1024));
        assert!(flooded >= modulus_bits(small(1024).public_program()) + 20, "{flooded}");
    }
    let tight = RlweRequest::bgv(1, 0..=200_000).growth_bits(0).parameters().unwrap();
    let planner = Planner::new().rlwe_parameters(tight);
    assert_refused(planner.plan(&program(&(&x * &x * 7))), &["hiding the noise", "public_program"]);
    planner.public_program().plan(&program(&(&x * &x * 7))).unwrap();
}

#[test]
fn replies_on_tfhe_are_washed_unless_there_is_nothing_to_hide() {
    let x = Tensor::encrypted("x", &[4], 0..=63_i64);
    let values = Values::new().with("x", &[0_i64, 20, 41, 63]);
    let lookups = |planner: Planner, output: &Tensor<i64>, expected: [i64; 4]| {
        let plan = planner.scheme(Scheme::Tfhe).plan(&program(output)).unwrap();
        assert_eq!(run::<i64>(&plan, &values), expected);
        plan.explain().bootstraps
    };
    let capped = x.min(40);
    let washed = lookups(small(64), &capped, [0, 20, 40, 40]);
    let bare = lookups(small(64).public_program(), &capped, [0, 20, 40, 40]);
    // Each value has a digit of four bits and one of two, and each digit takes two lookups or more.
    assert!(washed >= bare + 4 * 2 * 2, "{washed} {bare}");
    let y = Tensor::encrypted("z", &[4], 0..=63_i64);
    assert!(!small(64).plan(&program(&x.min(&y))).unwrap().explain().hides_program);
}

#[test]
fn decrypted_reals_have_fresh_noise_that_repeats_cannot_average() {
    let plan = scaling(4096, 1024);
    let (client, server) = parties(&plan);
    let replies = [(); 2].map(|()| reply(&client, &server, 4096));
    let floods = replies.each_ref().map(|reply| {
        let shown = reals(client.decrypt(reply));
        assert_eq!(shown, reals(client.clone().decrypt(reply)));
        let exact = spread(4096).get::<f64>("x").unwrap().into_iter().map(|x| 0.3 * x);
        assert!(
            zip(&shown, exact)
                .all(|(shown, exact)| (shown - exact).abs() <= plan.explain().error_bound)
        );
        // Nothing is left of the raw value below a part of the flood.
        assert!(shown.iter().all(|value| (value * 2f64.powi(19)).fract() == 0.0));
        Vec::from_iter(zip(shown, reals(client.decrypt_private(reply))).map(|(a, b)| a - b))
    });
    assert!(plan.explain().error_bound <= ERROR);
    assert!(floods.iter().all(|flood| (rms(flood.clone()) / DEVIATION - 1.0).abs() < 0.07));
    let correlation = zip(&floods[0], &floods[1]).map(|(a, b)| a * b).sum::<f64>() / 4096.0;
    assert!(correlation.abs() < 0.1 * DEVIATION * DEVIATION);
}

#[test]
fn a_proved_budget_holds_of_the_measured_noise_even_if_that_is_correlated() {
    let x = Tensor::encrypted("x", &[2048], -1.0..=1.0);
    // Adding one value to itself is what defeats floods that are sized for independent noise.
    let doubled = (0..8).fold(&x * &x, |sum, _| &sum + &sum);
    let layer = x.reshape(&[128, 16]).matmul(&Tensor::new(&[16, 16], &[0.25; 256]));
    for output in [doubled, layer.clone(), layer.sigmoid(), (x.tanh() * 3.0).exp()] {
        let plan = small(1024).public_program().plan(&program(&output)).unwrap();
        let ReplyBudget::Proved(replies @ 1024..) = plan.explain().reply_budget else {
            panic!("{}", plan.explain())
        };
        // With no flood by the server, that of the key's owner has the room of both.
        let ratio = noise_of_the_key(&plan, &spread(2048)) / (2.0 * DEVIATION);
        let divergence = (replies * 2048) as f64 * ratio * ratio;
        assert!((2f64.powi(-24)..1.0).contains(&divergence), "{divergence}");
    }
}

#[test]
fn an_estimated_budget_holds_of_the_measured_noise() {
    let x = Tensor::encrypted("x", &[512], -1.0..=1.0);
    let half = &x * 0.5;
    let deep = (0..200).fold(x.clone(), |sum, _| sum * &half + &x);
    for (output, error) in [(x.relu(), 1e-3), (deep, 1e-2), (&x * &x * 0.7, 1e-12)] {
        let planner = small(1024).public_program().error(error);
        let plan = planner.plan(&program(&output)).unwrap();
        assert_eq!(plan.explain().reply_budget, ReplyBudget::Estimated(16 * 1024 / 512));
        // The estimate takes the noise to be under a quarter of the flood, here of one that the server shares.
        let ratio = noise_of_the_key(&plan, &spread(512)) / (error / 25.0);
        println!("at an error of {error}, the noise is {ratio:.1e} of the flood");
        assert!(ratio < 0.25, "{error}: {ratio}");
        assert!(planner.replies(1024).plan(&program(&output)).is_err());
    }
}

#[test]
fn spare_precision_buys_replies_up_to_a_limit_and_then_a_smaller_flood() {
    let output = program(&(Tensor::encrypted("x", &[8], -1.0..=1.0) * 0.3));
    let explain = |planner: Planner| planner.plan(&output).unwrap().explain();
    let with_scale = |bits| {
        let parameters =
            RlweRequest::ckks(1, bits).insecure_parameters(PolynomialSize(1024)).unwrap();
        explain(Planner::new().rlwe_parameters(parameters).error(1e-2))
    };
    let [tight, roomy, lavish] = [16, 22, 42].map(with_scale);
    assert!(tight.reply_budget.replies() < roomy.reply_budget.replies());
    assert!(roomy.error_bound > 5e-3 && lavish.error_bound < 1e-3);
    assert_eq!(lavish.reply_budget, ReplyBudget::Proved(1 << 30));

    let scale_bits = |planner| match explain(planner).rlwe_parameters[0].settings().scheme {
        RlweScheme::Ckks { scale_bits } => scale_bits,
        other => panic!("{other:?}"),
    };
    let more = scale_bits(small(1024).statistical_bits(30)) - scale_bits(small(1024));
    assert!((14..=16).contains(&more), "{more}");
    assert!(scale_bits(small(1024).replies(0)) + 1 >= scale_bits(small(1024)));
    assert!(scale_bits(small(1024).public_program().replies(0)) + 5 < scale_bits(small(1024)));
}

#[test]
fn a_spent_budget_asks_for_a_new_key_and_old_replies_still_open() {
    let plan = scaling(64, 2);
    let budget = plan.explain().reply_budget.replies().unwrap();
    let (client, server) = parties(&plan);
    let replies = Vec::from_iter((0..=budget).map(|_| reply(&client, &server, 64)));
    for (spent, reply) in zip(1.., &replies[1..]) {
        client.clone().decrypt(reply).unwrap();
        assert_eq!(client.replies_left().unwrap(), Some(budget - spent));
    }
    assert_refused(client.decrypt(&replies[0]), &["64 values", "0 left", "make a new key"]);
    client.decrypt(&replies[1]).unwrap();
    client.decrypt_private(&replies[0]).unwrap();

    let (client, server) = parties(&scaling(64, 0));
    assert_refused(client.decrypt(&reply(&client, &server, 64)), &["decrypt_private"]);
}

#[test]
fn the_budget_outlasts_the_process_and_a_damaged_record_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let [key_file, record] = ["key", "state/record"].map(|name| folder.path().join(name));
    let plan = scaling(64, 1024);
    let (client, server) = parties(&plan);
    let full = client.replies_left().unwrap().unwrap();
    let first = reply(&client, &server, 64);
    client.decrypt(&first).unwrap();
    let client = client.with_ledger(&record).unwrap();
    client.decrypt(&first).unwrap();
    client.save_secret(&key_file).unwrap();

    let load = || {
        let key: ProgramClientKey = Loader::default().parameters(&plan).load(&key_file).unwrap();
        key.with_ledger(&record).unwrap()
    };
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| load().decrypt(&reply(&client, &server, 64)).unwrap());
        }
    });
    assert_eq!(load().replies_left().unwrap(), Some(full - 5));

    let stranger = ProgramClientKey::generate(&plan).unwrap().with_ledger(&record).unwrap();
    assert_refused(stranger.replies_left(), &["record", "another key"]);
    std::fs::write(&record, b"").unwrap();
    assert_refused(load().decrypt(&reply(&client, &server, 64)), &["state/record", "empty"]);
}

#[test]
fn values_with_a_name_that_the_plan_lacks_are_refused() {
    let sum = Tensor::encrypted("x", &[], 0..=9_i64) + Tensor::clear("tip", &[], 0..=9_i64);
    let plan = small(64).plan(&program(&sum)).unwrap();
    let (client, server) = parties(&plan);
    let values = Values::new().with("x", &[4_i64]).with("tip", &[1_i64]);
    let inputs = client.encrypt(&values).unwrap();
    // An input that the passes drop is still one of the program's.
    let first =
        Tensor::concatenate(&["x", "tip"].map(|it| Tensor::encrypted(it, &[1], 0..=9_i64)), 0);
    assert_eq!(run::<i64>(&small(64).plan(&program(&first.slice(0, 0..1))).unwrap(), &values), [4]);
    let mistyped = values.with("tips", &[2_i64]);
    let words = ["no input named \"tips\"", "[\"tip\", \"x\"]"];
    assert_refused(client.encrypt(&mistyped), &words);
    assert_refused(server.run_with(&inputs, RunOptions::new().clear_inputs(&mistyped)), &words);
    assert_refused(Simulator::new(&plan).unwrap().run(&mistyped), &words);
}
