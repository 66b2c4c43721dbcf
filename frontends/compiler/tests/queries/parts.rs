//! Inputs that are encrypted apart, stored, and joined.

use super::*;

fn sales(planner: Planner, rows: usize) -> Parties {
    let table = Table::new(rows);
    let price = table.column("price", 0..=500_i64);
    let dear = table.filter(&price.ge(Tensor::encrypted("least", &[], 0..=500)));
    Parties::new(&planner.plan(&Program::new().output("sum", &dear.sum(&price))).unwrap())
}

fn prices(prices: impl IntoIterator<Item = i64>) -> Values {
    Values::new().with("price", &Vec::from_iter(prices))
}

fn least(price: i64) -> Values {
    Values::new().with("least", &[price])
}

#[test]
fn a_stored_table_serves_each_new_query() {
    let Parties { plan, client, server } = sales(small(), 400);
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("table");
    let first = client.encrypt_part(&prices(0..150)).unwrap();
    first.join(&client.encrypt_part(&prices(150..300)).unwrap()).unwrap().save(&path).unwrap();

    let stored = EncryptedValues::open(&path).unwrap();
    assert!(
        stored.rows() == 300 && stored == Loader::default().parameters(&plan).load(&path).unwrap()
    );
    for limit in [0, 149, 299] {
        let inputs = stored.join(&client.encrypt_part(&least(limit)).unwrap()).unwrap();
        let found = client.decrypt(&server.run(&inputs).unwrap()).unwrap();
        assert_eq!(found.get::<i64>("sum").unwrap(), [(limit..300).sum::<i64>()]);
        let (profiled, _) = server.profile(&inputs, RunOptions::new()).unwrap();
        assert_eq!(
            client.decrypt(&profiled).unwrap().get::<i64>("sum").unwrap(),
            [(limit..300).sum::<i64>()]
        );
    }
    let full = client.encrypt(&prices(0..400).with("least", &[7_i64])).unwrap();
    assert_eq!(bytes(&full).len() as u64, plan.explain().input_bytes);
}

#[test]
fn a_damaged_table_is_refused_when_it_is_opened_or_read() {
    let Parties { client, server, .. } = sales(small(), 100);
    let whole = bytes(&client.encrypt_part(&prices(0..100)).unwrap());
    let query = client.encrypt_part(&least(50)).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("table");
    let mut refusals = 0;
    for place in (0..whole.len()).step_by(whole.len() / 300) {
        let mut damaged = whole.clone();
        damaged[place] ^= 4;
        std::fs::write(&path, damaged).unwrap();
        let opened = EncryptedValues::open(&path).map_err(ProgramError::from);
        match opened.and_then(|table| client.decrypt(&server.run(&table.join(&query)?)?)) {
            Ok(found) => assert_eq!(found.get::<i64>("sum").unwrap(), [(50..100).sum::<i64>()]),
            Err(_) => refusals += 1,
        }
    }
    assert!(refusals > 250, "{refusals}");
    std::fs::write(&path, &whole[..whole.len() - 9]).unwrap();
    assert!(matches!(EncryptedValues::open(&path), Err(FileError::Truncated { .. })));
}

#[test]
fn parts_that_are_missing_repeated_foreign_or_too_many_are_refused() {
    let Parties { plan, client, server } = sales(small(), 100);
    let part = |values: &Values| client.encrypt_part(values).unwrap();
    let refusal = |parts: &[EncryptedValues]| {
        let joined = parts[1..].iter().try_fold(parts[0].clone(), |all, part| all.join(part));
        joined.and_then(|inputs| server.run(&inputs)).unwrap_err().to_string()
    };
    let rows = part(&prices(0..60));
    assert!(refusal(std::slice::from_ref(&rows)).contains("lack \"least\""));
    assert!(refusal(&[part(&least(1))]).contains("has 0 rows"));
    assert!(
        refusal(&[rows.clone(), part(&least(1)), part(&least(2))]).contains("\"least\" 2 times")
    );
    assert!(refusal(&[rows.clone(), rows.clone()]).contains("joined twice"));
    assert!(
        refusal(&[rows.clone(), part(&prices(0..41)), part(&least(1))]).contains("has 101 rows")
    );
    let stranger = ProgramClientKey::generate(&plan).unwrap();
    assert!(refusal(&[rows, stranger.encrypt_part(&least(1)).unwrap()]).contains("two keys"));
    let singles = Vec::from_iter((0..65).map(|row| part(&prices([row]))).chain([part(&least(1))]));
    assert!(refusal(&singles).contains("65 blocks"));

    let encrypting = |values: &Values| client.encrypt_part(values).unwrap_err().to_string();
    assert!(encrypting(&prices([3, 501])).contains("price at [1] is 501"));
    assert!(
        encrypting(&Values::new().with_nullable("price", &[Some(1_i64), None]))
            .contains("element 1")
    );
    assert!(encrypting(&Values::new().with("prize", &[1_i64])).contains("no input named"));
    assert!(client.public_key().unwrap_err().to_string().contains("contributors"));
}

#[test]
fn the_rows_of_a_tensor_must_all_be_there() {
    let x = Tensor::encrypted("x", &[100], 0..=9_i64);
    let parties =
        Parties::new(&small().plan(&Program::new().output("n", &x.lt(5).sum(0))).unwrap());
    let half = || parties.client.encrypt_part(&Values::new().with("x", &[3_i64; 50])).unwrap();
    let refusal = parties.answer(&half(), &Values::new()).unwrap_err();
    assert!(refusal.to_string().contains("exactly 100"), "{refusal}");
    let found = parties.answer(&half().join(&half()).unwrap(), &Values::new()).unwrap();
    assert_eq!(found.get::<i64>("n").unwrap(), [100]);
}

#[test]
fn the_inputs_of_any_plan_can_be_encrypted_apart() {
    let [x, y] = ["x", "y"].map(|name| Tensor::encrypted(name, &[3], 0..=9_i64));
    for (output, expected) in [(&x * &y, [4, 10, 18]), ((&x * &y).min(11), [4, 10, 11])] {
        let parties = Parties::new(&Program::new().output("z", &output).plan().unwrap());
        let part = |name, values: [i64; 3]| {
            parties.client.encrypt_part(&Values::new().with(name, &values)).unwrap()
        };
        let inputs = part("y", [4, 5, 6]).join(&part("x", [1, 2, 3])).unwrap();
        assert_eq!(
            parties.answer(&inputs, &Values::new()).unwrap().get::<i64>("z").unwrap(),
            expected
        );
    }
}

#[test]
fn each_of_a_hundred_contributors_sends_one_row() {
    let survey = Table::new(100);
    let teams = survey.group_by(&survey.column("team", 0..=2_i64));
    let pay = survey.column("pay", 0.0..=500_000.0);
    let plan =
        small().contributors().plan(&Program::new().output("mean", &teams.mean(&pay))).unwrap();
    let parties = Parties::new(&plan);
    let public = through_file(&plan, &parties.client.public_key().unwrap());
    assert!(public.is_for(&plan));

    let pays = Vec::from_iter((0..100).map(|row| 30_000.25 + 1234.5 * f64::from(row)));
    let row = |row: usize| Values::new().with("team", &[row as i64 % 2]).with("pay", &[pays[row]]);
    let rows = (0..100).map(|index| public.encrypt_part(&row(index)).unwrap());
    let all = rows.reduce(|all, row| all.join(&row).unwrap()).unwrap();
    let expected =
        [0, 1].map(|team| mean(&Vec::from_iter(pays[team..].iter().step_by(2).copied())));
    let found = parties.answer(&all, &Values::new()).unwrap();
    assert_near(&found.get_nullable("mean").unwrap(), &[expected[0], expected[1], None]);
}
