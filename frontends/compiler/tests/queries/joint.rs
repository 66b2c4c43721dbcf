//! Totals that only all the holders of a joint key can read, with secure parameters.

use super::*;
use std::path::Path;

const HOLDERS: [&str; 3] = ["ann", "bob", "cat"];

/// Runs each holder's side on a thread of its own.
fn together<T: Send>(
    plan: &Plan,
    folder: &Path,
    side: impl Fn(JointProgramKey) -> T + Sync,
) -> Vec<T> {
    let holder =
        |meeting| side(JointProgramKey::open("survey", plan.client(), meeting, folder).unwrap());
    std::thread::scope(|scope| {
        let meetings = Meeting::on_loopback(&HOLDERS).unwrap().into_iter();
        let threads = Vec::from_iter(meetings.map(|meeting| scope.spawn(|| holder(meeting))));
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

/// Returns the reply to some contributors' rows, under the key that the holders keep in a folder.
fn reply(plan: &Plan, folder: &Path, parts: &[Values]) -> EncryptedValues {
    let keys =
        together(plan, folder, |key| (key.public_key().clone(), key.evaluation_key().clone()));
    assert!(keys.iter().all(|(_, key)| *key == keys[0].1));
    assert_eq!(bytes(&keys[0].1).len() as u64, plan.explain().evaluation_key_bytes);
    let public = through_file(plan, &keys[0].0);
    assert_eq!(public.fingerprint(), keys[1].0.fingerprint());
    let parts = parts.iter().map(|rows| public.encrypt_part(rows).unwrap());
    let rows = parts.reduce(|all, part| all.join(&part).unwrap()).unwrap();
    let server = Device::Cpu.executor(&through_file(plan, plan), &through_file(plan, &keys[0].1));
    through_file(plan, &server.unwrap().run(&rows).unwrap())
}

fn survey() -> Plan {
    let staff = Table::new(50);
    let pay = staff.nullable("pay", 0..=400_000_i64);
    let older = staff.filter(&staff.column("age", 18..=70_i64).gt(40));
    let teams = older.group_by(&staff.column("team", 0..=1_i64));
    let program =
        Program::new().output("mean", &teams.mean(&pay)).output("spread", &older.variance(&pay));
    Planner::new().joint_key(3).plan(&program).unwrap()
}

fn person(age: i64, team: i64, pay: Option<i64>) -> Values {
    Values::new().with("age", &[age]).with("team", &[team]).with_nullable("pay", &[pay])
}

#[test]
fn the_holders_read_filtered_totals_after_taking_their_key_up_again() {
    let plan = survey();
    let folder = tempfile::tempdir().unwrap();
    let people = [
        (41, 0, Some(400_000)),
        (40, 0, Some(9)),
        (70, 0, Some(0)),
        (55, 1, None),
        (60, 0, Some(50_000)),
    ];
    let reply = reply(&plan, folder.path(), &people.map(|(age, team, pay)| person(age, team, pay)));
    for found in
        together(&plan, folder.path(), |mut key| [0, 1].map(|_| key.decrypt(&reply).unwrap()))
            .concat()
    {
        assert_near(&found.get_nullable("mean").unwrap(), &[Some(150_000.0), None]);
        assert_near(
            &found.get_nullable("spread").unwrap(),
            &[variance(&[400_000.0, 0.0, 50_000.0], 0)],
        );
    }
}

#[test]
fn a_plain_sum_of_reals_needs_no_key_for_products() {
    let doses = Table::new(10);
    let program = Program::new().output("sum", &doses.sum(&doses.column("dose", -5.0..=5.0)));
    let plan = Planner::new().joint_key(3).plan(&program).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let parts = [&[1.25, -4.0][..], &[0.1]].map(|doses| Values::new().with("dose", doses));
    let reply = reply(&plan, folder.path(), &parts);
    for found in together(&plan, folder.path(), |mut key| key.decrypt(&reply).unwrap()) {
        assert_near(&found.get_nullable("sum").unwrap(), &[Some(-2.65)]);
    }
}

#[test]
fn one_owner_too_few_holders_another_key_and_other_outputs_are_refused() {
    let plan = survey();
    let refusal = ProgramClientKey::generate(&plan).unwrap_err().to_string();
    assert!(refusal.contains("joint key"), "{refusal}");

    let [folder, other] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    let meeting = Meeting::on_loopback(&HOLDERS[..2]).unwrap().remove(0);
    let refusal = JointProgramKey::open("survey", &plan, meeting, folder.path()).unwrap_err();
    assert!(refusal.to_string().contains("3 holders, and 2 meet"), "{refusal}");

    let reply = reply(&plan, other.path(), &[person(50, 0, Some(1))]);
    let refusals = together(&plan, folder.path(), |mut key| key.decrypt(&reply).unwrap_err());
    assert!(refusals.iter().all(|it| matches!(it, JointKeyError::Circuit(_))), "{refusals:?}");

    let table = Table::new(10);
    let total = table.sum(&table.column("x", 0..=9_i64));
    for output in [&total * &total, total.gt(5)] {
        assert!(Planner::new().joint_key(3).plan(&Program::new().output("y", &output)).is_err());
    }
    let sum = Program::new().output("y", &total);
    let explanation = Planner::new().joint_key(3).plan(&sum).unwrap().explain().clone();
    // The total comes with its count.
    assert_eq!(explanation.reply_budget, ReplyBudget::Proved(32_768));
    assert!(!explanation.hides_program);
    assert!(Planner::new().joint_key(3).replies(32_769).plan(&sum).is_err());
    assert!(Planner::new().joint_key(1).plan(&Program::new().output("y", &total)).is_err());
}
