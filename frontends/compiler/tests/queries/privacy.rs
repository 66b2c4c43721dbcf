//! What the key's owner can read beside the outputs.

use super::*;
use client::plan::elements::Elements;

/// Returns the slots of a reply's first ciphertext.
fn slots(parties: &Parties, values: &Values) -> Vec<i128> {
    let reply = parties.server.run(&parties.client.encrypt(values).unwrap()).unwrap();
    let Elements::Residues(slots, _) =
        parties.client.open((64, 1), &reply.tensors[0], None).unwrap()
    else {
        panic!("the plan is on BGV")
    };
    slots
}

#[test]
fn the_slots_of_a_total_are_uniform_if_the_plan_hides_anything() {
    let table = Table::new(64);
    let age = table.column("age", 0..=15_i64);
    let values = Values::new().with("age", &Vec::from_iter((0..64).map(|row| row % 16_i64)));
    let count = |condition| Program::new().output("n", &table.filter(&condition).count());
    let is_plain = |planner: Planner, condition| {
        let slots = slots(&Parties::new(&planner.plan(&count(condition)).unwrap()), &values);
        slots.iter().filter(|&&slot| slot <= 1).count() > 16
    };
    assert!(is_plain(small().public_program(), age.gt(9)));
    assert!(!is_plain(small(), age.gt(9)));
    assert!(!is_plain(small().public_program().contributors(), age.gt(9)));
}

#[test]
fn the_planes_that_are_sent_do_not_follow_from_a_constant() {
    let inputs = |limit: i64| {
        let x = Tensor::encrypted("x", &[500], 0..=999_i64);
        let plan = Program::new().output("n", &x.gt(limit).sum(0)).plan().unwrap();
        assert!(plan.explain().hides_program);
        Vec::from_iter(plan.interface().inputs.iter().map(|port| port.declared.clone()))
    };
    assert!([0, 99, 537, 2000].into_iter().all(|limit| inputs(limit) == inputs(1)));
}

#[test]
fn a_median_of_others_rows_travels_without_its_counts() {
    let table = Table::new(9);
    let grade = table.nullable("grade", 1..=4_i64);
    let program = Program::new().output("median", &table.median(&grade));
    let own = program.plan().unwrap().explain();
    assert_eq!((own.totals.len(), own.parts.len()), (4, 1));

    let plan = Planner::new().contributors().plan(&program).unwrap();
    assert_eq!((plan.explain().totals.len(), plan.explain().parts[1].scheme), (2, Scheme::Tfhe));
    let parties = Parties::new(&plan);
    for (grades, median) in [(&[Some(4_i64), None, Some(1), Some(3)][..], Some(3)), (&[None], None)]
    {
        let rows = parties
            .client
            .public_key()
            .unwrap()
            .encrypt_part(&Values::new().with_nullable("grade", grades));
        let found = parties.answer(&rows.unwrap(), &Values::new()).unwrap();
        assert_eq!(found.get_nullable::<i64>("median").unwrap(), [median]);
    }
}

#[test]
fn the_clients_plan_is_the_same_for_every_threshold_and_column() {
    let plan = |column: usize, threshold: i64| {
        let x = Tensor::encrypted("x", &[5000, 3], 0..=99_i64);
        let count = x.take(1, &[column]).gt(threshold).sum(0);
        Program::new().output("n", &count).plan().unwrap().client().fingerprint()
    };
    for (column, threshold) in [(0, 9), (1, 37), (2, 89), (0, 0), (0, 98), (0, 90)] {
        assert_eq!(plan(column, threshold), plan(0, 37), "{column} {threshold}");
    }
}

#[test]
fn a_constant_between_two_encrypted_sides_stays_with_the_server() {
    let table = Table::new(100);
    let is_above = (table.column("x", 0..=99_i64) + 37).gt(Tensor::encrypted("q", &[], 0..=99));
    let program = Program::new().output("n", &table.filter(&is_above).count());
    assert!(program.plan().unwrap_err().to_string().contains("public_program"));
    let plan = small().public_program().plan(&program).unwrap();
    for found in runs(&plan, &Values::new().with("x", &[3_i64, 4, 99]).with("q", &[40_i64])) {
        assert_eq!(found.get::<i64>("n").unwrap(), [2]);
    }
}

#[test]
fn a_real_total_is_never_an_output_of_the_tail() {
    let x = Tensor::encrypted("x", &[50, 2], -1.0..=1.0);
    let program = Program::new().output("most", &(&x * &x).sum(0).maximum(0));
    let told = Planner::new().error(1.0).plan(&program).unwrap().explain();
    assert_eq!(Vec::from_iter(told.parts.iter().map(|part| part.scheme)), [Scheme::Ckks]);
    assert!(told.reply_budget.replies().is_some());
}
