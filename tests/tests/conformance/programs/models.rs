//! ONNX models, in the clear and under encryption.

use super::*;
use std::path::{Path, PathBuf};

/// The first few columns of a table with a header, row after row.
fn table(path: impl AsRef<Path>, columns: usize) -> Vec<f64> {
    let text = std::fs::read_to_string(path).unwrap();
    let rows = text.lines().skip(1).flat_map(|line| line.split(',').take(columns));
    rows.map(|cell| cell.parse().unwrap()).collect()
}

fn numbers(model: &Model, logits: &[f64]) -> Vec<f64> {
    let number = |cell| match cell {
        Prediction::Real(real) => real,
        Prediction::Integer(integer) => integer as f64,
        other => panic!("{other:?}"),
    };
    model.finish(logits).unwrap().concat().into_iter().map(number).collect()
}

fn in_the_clear(model: &Model, data: &[f64]) -> Vec<f64> {
    let rows = Tensor::new(&[data.len() / model.input_len(), model.input_len()], data);
    numbers(model, &model.logits(&rows).unwrap().to_vec().unwrap())
}

#[track_caller]
fn assert_near(found: &[f64], expected: &[f64], error: f64) {
    assert!(
        found.len() == expected.len()
            && found.iter().zip(expected).all(|(a, b)| (a - b).abs() <= error)
    );
}

#[test]
fn a_logistic_model_gives_the_same_answers_under_encryption() {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/data");
    let model = Model::load(format!("{folder}/breast_cancer_logistic.onnx")).unwrap();
    assert_eq!(model.columns(), ["output_label", "output_probability_0", "output_probability_1"]);
    let data = table(format!("{folder}/breast_cancer.csv"), 30);
    let most = |column: usize| data[column..].iter().step_by(30).copied().fold(0.0, f64::max);
    let rows = Tensor::encrypted_in(
        "x",
        &[569, 30],
        &Vec::from_iter((0..30).map(|column| 0.0..=most(column))),
    );
    let plan = program(&model.logits(&rows).unwrap()).plan().unwrap();
    assert_near(
        &numbers(&model, &run(&plan, &Values::new().with("x", &data))),
        &in_the_clear(&model, &data),
        1e-4,
    );

    assert_refused(model.logits(&Tensor::new(&[2], &[0.0; 2])), &["[rows, 30]"]);
    assert_refused(model.finish(&[0.0; 3]), &["rows of 2"]);
    assert_refused(model.finish(&[0.0, f64::NAN]), &["NaN"]);
    assert_refused(Model::load("absent.onnx"), &["absent.onnx"]);
}

#[test]
#[ignore = "needs POZZOLAN_DATA"]
fn quick_published_models_give_onnxruntimes_answers() {
    let folder = PathBuf::from(std::env::var_os("POZZOLAN_DATA").unwrap());
    for (name, data) in [("breast_cancer_logistic", "breast_cancer"), ("iris_mlp", "iris")] {
        let model = Model::load(folder.join(format!("models/{name}.onnx"))).unwrap();
        let found = in_the_clear(
            &model,
            &table(folder.join(format!("tables/{data}.csv")), model.input_len()),
        );
        assert_near(&found, &table(folder.join(format!("models/{name}.expected.csv")), 3), 1e-5);
    }
}
