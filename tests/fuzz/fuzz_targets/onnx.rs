//! Imports arbitrary bytes as an ONNX model, and runs whatever imports on a row in the clear.

#![no_main]

use fastrand::Rng;
use pozzolan::prelude::Model;
use pozzolan_fuzz::{accepted, protobuf, scratch_file, seeds};

fn plant() {
    let folders = ["examples/data", "frontends/cli/tests", "tests/golden", "tests/onnx"];
    seeds::plant("onnx", seeds::read_all(&folders, ".onnx"));
    for entry in std::fs::read_dir(seeds::in_repository("tests/onnx/samples")).unwrap() {
        // Some samples keep their weights in a file beside them.
        let path = entry.unwrap().path();
        if path.extension().is_some_and(|extension| extension == "bin") {
            let name = path.file_name().unwrap().to_str().unwrap();
            scratch_file(name, &std::fs::read(&path).unwrap());
        }
    }
}

libfuzzer_sys::fuzz_target!(init: plant(), |bytes: &[u8]| {
    let Some(model) = accepted(Model::load(scratch_file("model.onnx", bytes))) else { return };
    let row = Vec::from_iter([1.0, 0.0, 2.0].into_iter().cycle().take(model.input_len()));
    if let Some(predictions) = accepted(model.predict(&row)) {
        assert_eq!(predictions.len(), 1);
        assert_eq!(predictions[0].len(), model.columns().len());
    }
    accepted(model.predict_labels(&row));
});

/// Copies a mutant to the fuzzer's buffer and returns its size, if it fits.
fn emit(mutant: Option<Vec<u8>>, buffer: &mut [u8]) -> Option<usize> {
    let mutant = mutant?;
    buffer.get_mut(..mutant.len())?.copy_from_slice(&mutant);
    Some(mutant.len())
}

libfuzzer_sys::fuzz_mutator!(|bytes: &mut [u8], size: usize, max_size: usize, seed: u32| {
    let mut random = Rng::with_seed(seed.into());
    let model = &bytes[..size];
    let mutant = (random.u8(..8) > 0).then(|| protobuf::mutate(model, model, &mut random));
    emit(mutant.flatten(), &mut bytes[..max_size])
        .unwrap_or_else(|| libfuzzer_sys::fuzzer_mutate(bytes, size, max_size))
});

libfuzzer_sys::fuzz_crossover!(|model: &[u8], donor: &[u8], buffer: &mut [u8], seed: u32| {
    emit(protobuf::mutate(model, donor, &mut Rng::with_seed(seed.into())), buffer).unwrap_or(0)
});
