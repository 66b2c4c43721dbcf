//! Explaining one party's plan.

use crate::desk::*;
use pozzolan::prelude::*;

#[test]
fn a_party_s_plan_is_explained_with_its_traffic_in_each_direction() {
    let y = (Tensor::encrypted("x", &[4], 0..=9_i64) * 3).at("lab");
    let placement = Placement::new().key("patient").input("x", "patient").output("y", &["patient"]);
    let placed = Planner::new().place(&Program::new().output("y", &y), &placement).unwrap();
    let desk = Desk::new();
    placed.party("lab").unwrap().save(desk.path().join("lab.plan")).unwrap();

    let text = desk.ok("explain lab.plan").0;
    for words in ["128 bits", "patient to lab", "encrypted input \"x\"", "sanitized output \"y\""] {
        assert!(text.contains(words), "{text}");
    }
    let json: serde_json::Value =
        serde_json::from_str(&desk.ok("explain lab.plan --json").0).unwrap();
    assert!(json["party"] == "lab" && json["traffic"][0]["to"] == "patient");
    assert_eq!(json["traffic"][1]["bytes"], placed.explain().bytes("patient", "lab"));
    assert_eq!(json["traffic"][1]["transfers"][0]["payload"], "evaluation key");

    desk.write("half.plan", &desk.read("lab.plan")[..200]);
    desk.refuses("explain half.plan", &["truncated"]);
}
