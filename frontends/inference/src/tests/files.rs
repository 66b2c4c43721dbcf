//! How a file is encoded, where its weights are, and how large it may be.

use super::graphs::{assert_refused, load, outputs, proto};
use crate::prelude::{Model, ModelError};
use rten_onnx::onnx::*;
use std::path::Path;

/// A protobuf field that has a length.
fn field(number: u8, contents: &[u8]) -> Vec<u8> {
    let mut bytes = vec![number << 3 | 2];
    let mut len = contents.len();
    while len >= 0x80 {
        bytes.push(len as u8 | 0x80);
        len >>= 7;
    }
    [&bytes[..], &[len as u8], contents].concat()
}

/// A model whose graph gets some more fields, in a second piece.
fn extended(text: &str, graph: &[u8]) -> Result<Model, ModelError> {
    Model::from_bytes(&[proto(text).write_buf().unwrap(), field(7, graph)].concat())
}

#[test]
fn lists_may_be_packed_and_a_graph_may_come_in_pieces() {
    let floats = [2.0_f32, 3.0].map(f32::to_le_bytes).concat();
    let node = |operator: &[u8], input: &[u8], output: &[u8], name: &[u8], list: Vec<u8>| {
        let attribute = field(5, &[field(1, name), list].concat());
        field(1, &[field(1, input), field(2, output), field(4, operator), attribute].concat())
    };
    let scaler = node(b"Scaler", b"t", b"s", b"scale", field(7, &floats));
    let sum = node(b"ReduceSum", b"s", b"y", b"axes", field(8, &[1]));
    // Two uint64, 4 and 5.
    let tensor =
        field(5, &[field(1, &[1, 2]), vec![0x10, 13], field(8, b"w"), field(11, &[4, 5])].concat());
    let text = "float N,2: r = Cast w to=float; t = Mul x r -> y";
    let model = extended(text, &[scaler, sum, tensor].concat()).unwrap();
    assert_eq!(outputs(&model, &[1.0, 10.0]).unwrap(), [158.0]);
}

#[test]
fn a_file_past_a_limit_is_refused_by_that_limit() {
    let in_node = |contents: &[u8]| field(1, contents);
    let in_attribute = |contents: &[u8]| in_node(&field(5, contents));
    for (graph, cause) in [
        (in_node(&[]).repeat(10_000), "10000 nodes"),
        (field(5, &[]).repeat(200_000), "200000 tensors, attributes"),
        (in_node(&field(5, &[]).repeat(200_000)), "200000 tensors, attributes"),
        (in_node(&field(1, &[]).repeat(1_000_000)), "1000000 names"),
        (in_attribute(&field(4, &vec![b'a'; 1 << 24])), "16777216 bytes of text"),
        (in_attribute(&field(8, &vec![0; (1 << 24) + 1])), "16777216 numbers in attributes"),
    ] {
        let error = extended("float N,2: y = Neg x", &graph).unwrap_err();
        assert!(
            matches!(error, ModelError::Limit { .. }) && error.to_string().contains(cause),
            "{error}"
        );
    }
}

#[test]
fn a_row_of_too_many_inputs_is_refused_by_its_limit() {
    for text in [
        "float N,4194304: y = Neg x",
        "float 1,1025,1024: y = Neg x",
        "float N,4194304: y = Binarizer x threshold=0.5",
    ] {
        let error = extended(text, &[]).unwrap_err();
        assert!(matches!(error, ModelError::Limit { .. }), "{error}");
        assert!(error.to_string().contains("1048576 inputs in one row"), "{error}");
    }
    let widest = extended("float 1,1024,1024: y = Slice x [0,0] [1,1] [1,2]", &[]);
    assert_eq!(widest.unwrap().input_len(), 1 << 20);
}

#[test]
fn nested_graphs_are_refused_by_their_operator_at_any_depth() {
    let mut graph = Vec::new();
    for _ in 0..1000 {
        let branch = field(5, &[field(1, b"then_branch"), field(6, &graph)].concat());
        graph = field(1, &[field(1, b"x"), field(4, b"If"), branch].concat());
    }
    let error = extended("float N,2: y = Neg x", &graph).unwrap_err();
    assert!(error.to_string().ends_with("an If within another is not supported"), "{error}");
}

#[test]
fn a_small_file_that_would_take_much_memory_is_refused() {
    let ones = |count| vec!["1.0"; count].join(",");
    let square = format!("c = Add 512x1[{0}] [{0}]", ones(512));
    for text in [
        format!("float N,1: {square}; m = MatMul c c; y = Add x m"),
        format!("float 1,1: {square}; y = Sum x {}", "c ".repeat(200)),
        format!("float N,1000,1000: y = Sum {}", "x ".repeat(70)),
        "float N,16,256,256: y = AveragePool x kernel_shape=[9,7]".into(),
        "float N,25,200,200: y = AveragePool x kernel_shape=[10,10]".into(),
    ] {
        assert_refused(&text, "67108864 elements and products");
    }
    assert_refused(
        "float N,1000,1000: y = Concat x x x x x axis=1",
        "4194304 elements in its outputs",
    );
}

#[test]
fn a_model_with_many_values_takes_fewer_rows_at_once() {
    let names = Vec::from_iter((0..2000).map(|index| format!("v{index}")));
    let nodes = String::from_iter(names.iter().map(|name| format!("{name} = Neg x; ")));
    let model = load(&proto(&format!("float N,64: {nodes} y = Sum {}", names.join(" ")))).unwrap();
    assert_eq!(model.usual_rows(), 512);
    let joined =
        load(&proto(&format!("float N,1: {nodes} y = Concat {} x axis=1", names.join(" "))));
    assert_eq!(outputs(&joined.unwrap(), &[1.0]).unwrap(), [&[-1.0; 2000][..], &[1.0]].concat());
}

/// The weight of a model in a folder, which it keeps where these entries say.
fn weight(folder: &Path, place: DataLocation, entries: &[(&str, &str)]) -> Result<f64, String> {
    let mut model = proto("float N,1: y = Mul x 5.0");
    let tensor = &mut model.graph.as_mut().unwrap().initializer[0];
    tensor.data_location = Some(place);
    for &(key, value) in entries {
        let entry = StringStringEntryProto { key: Some(key.into()), value: Some(value.into()) };
        tensor.external_data.push(entry);
    }
    std::fs::write(folder.join("model"), model.write_buf().unwrap()).unwrap();
    let model = Model::load(folder.join("model")).map_err(|error| error.to_string())?;
    Ok(outputs(&model, &[1.0])?[0])
}

#[test]
fn weights_are_read_from_files_inside_the_models_folder_and_from_no_other() {
    let outer = tempfile::tempdir().unwrap();
    let folder = outer.path().join("folder");
    std::fs::create_dir_all(folder.join("inner")).unwrap();
    let secret = outer.path().join("secret");
    for path in [&folder.join("inner/data"), &secret] {
        std::fs::write(path, [9.0, 7.0_f32].map(f32::to_le_bytes).concat()).unwrap();
    }
    let read = |location: &str, offset: &str, length: &str| {
        let entries = [("location", location), ("offset", offset), ("length", length)];
        weight(&folder, DataLocation::EXTERNAL, &entries)
    };
    assert_eq!(read("./inner/data", "4", "4"), Ok(7.0));
    assert_eq!(weight(&folder, DataLocation::EXTERNAL, &[("location", "inner/data")]), Ok(9.0));
    assert_eq!(weight(&folder, DataLocation::DEFAULT, &[("location", "inner/data")]), Ok(5.0));
    for (location, offset, length, cause) in [
        ("../secret", "0", "4", "outside the model's folder"),
        (secret.to_str().unwrap(), "0", "4", "outside the model's folder"),
        ("absent", "0", "4", "absent"),
        ("inner", "0", "4", "no file"),
        ("inner/data", "6", "4", "pass the end"),
        ("inner/data", "18446744073709551615", "4", "pass the end"),
        ("inner/data", "-1", "4", "not a size"),
        ("inner/data", "0", "8", "needs 4"),
    ] {
        let error = read(location, offset, length).unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
    #[cfg(unix)]
    {
        for (target, link) in [("../secret", "out"), ("..", "up"), ("inner/data", "in")] {
            std::os::unix::fs::symlink(target, folder.join(link)).unwrap();
        }
        assert_eq!(read("in", "0", "4"), Ok(9.0));
        for location in ["out", "up/secret"] {
            assert!(read(location, "0", "4").unwrap_err().contains("outside the model's folder"));
        }
    }
}
