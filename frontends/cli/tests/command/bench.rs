//! `bench` and `devices`.

use super::pozzolan;

#[test]
fn json_has_one_line_for_each_workload() {
    let names = "tfhe.lookup tfhe.lookup_paired tfhe.keygen integer.u8_add files.load_seeded \
                 files.load_key ckks13.multiply ckks13.rotate bgv13.multiply bfv13.multiply \
                 ckks14.multiply_plain ckks14.decrypt \
                 program.logistic program.matvec";
    let (success, out, err) =
        pozzolan(&Vec::from_iter(["bench", "--json"].into_iter().chain(names.split(' '))));
    assert!(success, "{err}");
    assert_eq!(out.lines().count(), names.split(' ').count());
    for (line, name) in out.lines().zip(names.split(' ')) {
        let line: serde_json::Value = serde_json::from_str(line).unwrap();
        assert!(line["workload"] == name && line["ms"].as_f64() > Some(0.0), "{line}");
        if name.starts_with("program.") {
            assert!(
                line["estimate_ms"].as_f64() > Some(0.0) && line["by_hand_ms"].as_f64() > Some(0.0)
            );
        }
        if name == "ckks13.multiply" {
            assert!(
                line["depth"] == 2
                    && line["precision_bits"].as_f64() > line["tracked_bits"].as_f64()
            );
        }
    }
}

#[test]
fn the_table_has_only_the_chosen_workload() {
    let (success, out, err) =
        pozzolan(&["bench", "tfhe.lookup", "--threads", "1", "--device", "cpu"]);
    assert!(success && err.starts_with("device: cpu"), "{err}");
    let rows: Vec<Vec<_>> =
        out.lines().map(|row| row.split_whitespace().take(2).collect()).collect();
    assert_eq!(rows, [["workload", "threads"], ["tfhe.lookup", "1"]]);
}

#[test]
fn bad_arguments_are_refused_with_the_choices() {
    for (arguments, hint) in
        [(&["bench", "tfhe.nope"][..], "tfhe.keygen"), (&["bench", "--threads", "0"], "1..=1024")]
    {
        let (success, out, err) = pozzolan(arguments);
        assert!(!success && out.is_empty() && err.contains(hint), "{err}");
    }
}

#[test]
fn a_gpu_that_is_not_there_is_an_error_and_not_the_cpu() {
    let (success, out, err) = pozzolan(&["bench", "--device", "gpu:99"]);
    assert!(!success && out.is_empty() && err.to_lowercase().contains("gpu"), "{err}");
    let (success, _, err) = pozzolan(&["bench", "--device", "tpu"]);
    assert!(!success && err.contains("cpu, gpu, gpu:N or auto"), "{err}");
}

#[test]
fn the_cpu_is_always_listed() {
    let (success, out, _) = pozzolan(&["devices"]);
    assert!(success && out.starts_with("cpu"), "{out}");
}
