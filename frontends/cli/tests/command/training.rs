//! Training on private labels, by two processes.

use crate::desk::*;
use pozzolan::prelude::*;
use std::io::{BufRead, BufReader, Read};
use std::iter::zip;
use std::path::Path;
use std::process::{Child, ChildStderr, Command, Stdio};

pub(crate) const LAB: &str = "--identity lab.identity --peer clinic.certificate";
pub(crate) const CLINIC: &str = "--identity clinic.identity --peer lab.certificate";

pub(crate) fn with_certificates() -> Desk {
    let desk = Desk::new();
    desk.ok("certificate lab");
    desk.ok("certificate clinic");
    desk
}

/// A command whose user has the folder `home` of the desk.
pub(crate) fn party(desk: &Desk, line: &str) -> Command {
    let mut command = desk.command(line);
    command.env("HOME", desk.path().join("home")).env_remove("XDG_STATE_HOME");
    command
}

/// A party that listens on any free port, and that port's address.
pub(crate) fn listen(mut command: Command) -> (Child, BufReader<ChildStderr>, String) {
    command.args(["--listen", "0", "--wait", "60"]);
    let mut child = command.stderr(Stdio::piped()).spawn().unwrap();
    let mut messages = BufReader::new(child.stderr.take().unwrap());
    let mut first = String::new();
    messages.read_line(&mut first).unwrap();
    let address = first.split_once(" at ").expect(&first).1.trim().to_owned();
    assert!(address.starts_with("127.0.0.1:"), "{first}");
    (child, messages, address)
}

/// Whether each succeeded, and its messages.
pub(crate) fn meet(listening: Command, mut calling: Command) -> [(bool, String); 2] {
    let (mut child, mut messages, address) = listen(listening);
    let mut said = String::new();
    let (succeeded, _, heard) = super::outcome(calling.args(["--connect", &address]));
    messages.read_to_string(&mut said).unwrap();
    [(child.wait().unwrap().success(), said), (succeeded, heard)]
}

pub(crate) fn both(desk: &Desk, listening: &str, calling: &str) -> [(bool, String); 2] {
    meet(party(desk, listening), party(desk, calling))
}

/// A party must stop before it has met any peer.
#[track_caller]
pub(crate) fn stops_alone(mut command: Command, words: &[&str]) {
    let (succeeded, _, said) = super::outcome(command.args(["--listen", "0", "--wait", "1"]));
    assert!(!succeeded && words.iter().all(|word| said.contains(word)), "{said}");
}

#[test]
fn the_guide_trains_a_model_that_run_accepts() {
    let desk = Desk::new();
    let guide = std::fs::read_to_string(Path::new(ROOT).join("docs/training.md")).unwrap();
    let lines = Vec::from_iter(guide.lines().filter_map(|line| line.strip_prefix("$ pozzolan ")));
    let [lab, clinic, labels, features, run] = lines[..] else { panic!("{lines:?}") };
    let fingerprint = desk.ok(lab).1.split_whitespace().last().unwrap().replace('.', "");
    assert!(desk.ok("inspect lab.certificate").0.contains(&fingerprint));
    desk.ok(clinic);
    for (succeeded, said) in both(&desk, labels, features) {
        assert!(
            succeeded && said.contains("step 10 of 10: epsilon 1.000 spent at delta 1e-4"),
            "{said}"
        );
    }
    let found = desk.ok(run).0;
    let table = desk.rows(569);
    assert!(found.starts_with("label,probabilities_0,probabilities_1\n"));
    // To guess the commoner class gets 357 right.
    let right =
        zip(found.lines(), table).skip(1).filter(|(line, row)| line[..1] == row[30]).count();
    assert!(right > 480, "{right}");
}

#[test]
fn either_role_may_listen_and_any_layers_be_named() {
    let desk = with_certificates();
    desk.write_rows("labels.csv", &Vec::from_iter((0..569).map(|row| vec![(row % 3).to_string()])));
    let layers = "--shape 5x6 --layers conv:2:2,relu,maxpool:2,dense:3 --epochs 1 --batch 300";
    let features =
        format!("train features {TABLE} --ignore benign --output m.onnx {layers} {CLINIC}");
    let labels = format!("train labels labels.csv --classes 3 --epsilon 2 --delta 1e-7 {LAB}");
    for (succeeded, said) in both(&desk, &features, &labels) {
        assert!(
            succeeded && said.contains("step 2 of 2: epsilon 2.000 spent at delta 1e-7"),
            "{said}"
        );
    }
    let model = Model::load(desk.path().join("m.onnx")).unwrap();
    assert_eq!((model.input_len(), model.logit_count()), (30, 3));
}

#[test]
fn a_network_with_relus_can_be_compiled_for_private_inference() {
    let desk = with_certificates();
    let features = format!(
        "train features {TABLE} --ignore benign --output m.onnx --layers dense:4,relu {CLINIC}"
    );
    let labels = format!("train labels {TABLE} --column benign --epsilon 1 {LAB}");
    assert!(both(&desk, &features, &labels).iter().all(|(succeeded, _)| *succeeded));
    desk.ok(&format!(
        "compile m.onnx --calibrate {TABLE} --ignore benign --error 0.1 --output plan"
    ));
    assert!(desk.ok("explain plan/server.plan").0.contains("CKKS"));
}

#[test]
fn mistakes_end_both_parties_with_their_cause_and_leave_no_model() {
    let desk = with_certificates();
    desk.write_rows("short.csv", &desk.rows(100));
    let features =
        |more: &str| format!("train features {TABLE} --ignore benign --output m.onnx {more}");
    let labels = |table: &str| format!("train labels {table} --column benign --epsilon 1 {LAB}");
    for (succeeded, said) in both(&desk, &labels("short.csv"), &features(CLINIC)) {
        assert!(!succeeded && said.contains("569 rows of features and 100 labels"), "{said}");
    }

    let (mut holder, mut messages, address) = listen(party(&desk, &labels(TABLE)));
    let long = features(&format!("{CLINIC} --epochs 20 --batch 20 --connect {address}"));
    let trainer = desk.command(&long).stderr(Stdio::piped()).spawn().unwrap();
    messages.read_line(&mut String::new()).unwrap();
    holder.kill().and_then(|()| holder.wait()).unwrap();
    let heard = String::from_utf8(trainer.wait_with_output().unwrap().stderr).unwrap();
    assert!(heard.contains("the connection to lab was cut"), "{heard}");
    assert!(!desk.names().contains(&"m.onnx".into()));

    let alone = |line: String, words: &[&str]| stops_alone(party(&desk, &line), words);
    alone(labels(TABLE), &["gave up on clinic"]);
    alone(labels(TABLE).replace("benign", "mean_radius"), &["row 2, column 1", "2 classes"]);
    alone(labels(TABLE).replace("epsilon 1", "epsilon 0"), &["epsilon must be"]);
    alone(features(&format!("{CLINIC} --layers dense")), &["dense:OUTPUTS"]);
    alone(features(&format!("{CLINIC} --layers embedding:50:2")), &["row 2, column 1", "a token"]);
    alone(features(&format!("{CLINIC} --shape 4x4")), &["takes 16"]);
    alone(features("--identity clinic.identity --peer lab.identity"), &["secret key"]);
    alone(features(CLINIC).replace("m.onnx", TABLE), &["named twice"]);
    desk.refuses("certificate lab", &["never replaced"]);
    desk.refuses("certificate Lab", &["not a party's name"]);
    desk.refuses("certificate nul", &["Windows reserves"]);
}

#[test]
fn a_health_check_and_a_stranger_leave_the_true_peer_to_train() {
    let desk = with_certificates();
    desk.ok("certificate clinic --output examples");
    let labels = format!("train labels {TABLE} --column benign --epsilon 1 {LAB}");
    let (mut holder, mut messages, address) = listen(party(&desk, &labels));
    let features =
        format!("train features {TABLE} --ignore benign --output m.onnx --connect {address}");

    drop(std::net::TcpStream::connect(&address).unwrap());
    let stranger = format!("{features} --identity examples/clinic.identity --peer lab.certificate");
    desk.refuses(&stranger, &["does not know this party's certificate"]);
    let mut said = String::new();
    messages.read_line(&mut said).unwrap();
    assert!(said.contains("turned a caller away") && said.contains("given for clinic"), "{said}");

    desk.ok(&format!("{features} {CLINIC}"));
    assert!(holder.wait().unwrap().success());
}

#[test]
fn a_model_is_replaced_only_with_force_and_is_not_lost_if_its_name_is_taken_meanwhile() {
    let desk = with_certificates();
    let features =
        format!("train features {TABLE} --ignore benign --epochs 1 --output m.onnx {CLINIC}");
    let labels =
        |epsilon| format!("train labels {TABLE} --column benign --epsilon {epsilon} {LAB}");
    let earlier = desk.read(MODEL);

    let mut trainer = party(&desk, &features);
    trainer.env("TMPDIR", desk.path());
    let (mut trainer, mut messages, address) = listen(trainer);
    desk.write("m.onnx", &earlier);
    assert!(super::outcome(party(&desk, &labels(1)).args(["--connect", &address])).0);
    let mut said = String::new();
    messages.read_to_string(&mut said).unwrap();
    assert!(!trainer.wait().unwrap().success() && desk.read("m.onnx") == earlier, "{said}");
    let rescued = desk.names().into_iter().find(|name| name.starts_with("model-")).unwrap();
    assert!(said.contains(&rescued) && Model::from_bytes(&desk.read(&rescued)).is_ok(), "{said}");

    stops_alone(party(&desk, &features), &["m.onnx", "--force"]);
    assert_eq!(desk.read("m.onnx"), earlier);
    assert!(both(&desk, &labels(2), &format!("{features} --force")).iter().all(|(ok, _)| *ok));
    assert_ne!(desk.read("m.onnx"), earlier);
}

/// Even digits against odd ones. The figures of `docs/training.md` are from this.
#[test]
#[ignore = "needs POZZOLAN_DATA and gzip, and takes twenty minutes with --release"]
fn mnist_is_as_accurate_as_the_same_algorithm_in_the_clear() {
    const TRAINED: usize = 8192;
    const SEEDS: u64 = 12;
    let unzip = |name: &str, header: usize| {
        let path =
            format!("{}/mnist/t10k-{name}-ubyte.gz", std::env::var("POZZOLAN_DATA").unwrap());
        std::process::Command::new("gzip")
            .args(["-dc", &path])
            .output()
            .unwrap()
            .stdout
            .split_off(header)
    };
    let pixels = Vec::from_iter(unzip("images-idx3", 16).into_iter().map(f64::from));
    let labels =
        Vec::from_iter(unzip("labels-idx1", 8).into_iter().map(|digit| usize::from(digit % 2)));
    let (images, held_out) = pixels.split_at(784 * TRAINED);
    let desk = with_certificates();
    desk.write_rows(
        "images.csv",
        &Vec::from_iter(images.chunks(784).map(|row| row.iter().map(f64::to_string).collect())),
    );
    desk.write_rows(
        "labels.csv",
        &Vec::from_iter(labels[..TRAINED].iter().map(|it| vec![it.to_string()])),
    );

    let accuracy = |onnx: &[u8]| {
        let rows = Tensor::new(&[held_out.len() / 784, 784], held_out);
        let logits = Model::from_bytes(onnx).unwrap().logits(&rows).unwrap().to_vec().unwrap();
        let right = zip(logits.chunks(2), &labels[TRAINED..])
            .filter(|(it, label)| usize::from(it[1] > it[0]) == **label);
        100.0 * right.count() as f64 / (labels.len() - TRAINED) as f64
    };
    let in_clear = |seed, holder: Result<LabelHolder, _>| {
        let trainer = Trainer::new(&[784], &[Layer::Dense(100), Layer::Relu]).seed(seed);
        accuracy(&trainer.train_in_clear(images, &mut holder.unwrap(), |_| ()).unwrap().to_onnx())
    };
    let exact = in_clear(0, LabelHolder::insecure_without_noise(&labels[..TRAINED], 2));
    println!("with no noise: {exact:.2}");
    let mut means = [0.0; 2];
    for seed in 0..SEEDS {
        let features = format!(
            "train features images.csv --layers dense:100,relu --seed {seed} --output m.onnx --force {CLINIC}"
        );
        let start = std::time::Instant::now();
        let [(served, said), (trained, heard)] = both(
            &desk,
            &format!("train labels labels.csv --epsilon 1 --ledger {seed}.ledger {LAB}"),
            &features,
        );
        let seconds = start.elapsed().as_secs_f64();
        assert!(served && trained && said.contains("epsilon 1.000 at delta 1e-5"), "{said}{heard}");
        let holder =
            LabelHolder::new(&labels[..TRAINED], 2, PrivacyBudget::new(1.0, 1e-5).unwrap());
        let found = [accuracy(&desk.read("m.onnx")), in_clear(seed, holder)];
        println!(
            "seed {seed}: {found:.2?} in {seconds:.1} s; {}",
            heard.lines().nth_back(1).unwrap()
        );
        zip(&mut means, found).for_each(|(mean, it)| *mean += it / SEEDS as f64);
    }
    println!("two processes, and in the clear: {means:.2?}");
    assert!((means[0] - means[1]).abs() < 1.0 && means[0] > 80.0);
}
