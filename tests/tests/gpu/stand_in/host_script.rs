//! The order of `tests/gpu-host/run.sh`, and what it does about failures. Its programs are scripts here.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;
use std::sync::{Mutex, PoisonError};

/// It fails with the status `$STATUS` if its name or its arguments hold `$FAULTY`.
const PROGRAM: &str = r#"#!/bin/sh
case "${0##*/} $*" in *"$FAULTY"*) echo 'it went wrong'; exit "$STATUS" ;; esac
[ -z "$POZZOLAN_KERNEL_TIMES" ] || printf 'kernel rns_sum 8 256 %s\n' 0.25 0.5 >&2
echo "{\"arguments\": \"$*\"}"
"#;

struct Run {
    succeeded: bool,
    summary: String,
}

impl Run {
    fn with_fault(faulty: &str, status: u8) -> Self {
        // A process that starts while a script is being written holds it open, and then it cannot be run.
        static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
        let _alone = ONE_AT_A_TIME.lock().unwrap_or_else(PoisonError::into_inner);
        let folder = tempfile::tempdir().unwrap();
        let script = folder.path().join("run.sh");
        fs::write(&script, include_str!("../../../gpu-host/run.sh")).unwrap();
        for name in [
            "gpu",
            "pozzolan",
            "start_up",
            "transfers",
            "multi_bit",
            "nvidia-smi",
            "compute-sanitizer",
        ] {
            let path = folder.path().join(name);
            fs::write(&path, PROGRAM).unwrap();
            fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
        }
        fs::write(folder.path().join("resnet20.onnx"), "").unwrap();
        fs::write(folder.path().join("images.csv"), "").unwrap();
        let logs = folder.path().join("logs");
        let output = Command::new("bash")
            .arg(script)
            .args(["--minutes", "1000", "--logs"])
            .arg(&logs)
            .env("PATH", format!("{}:{}", folder.path().display(), std::env::var("PATH").unwrap()))
            .env("FAULTY", faulty)
            .env("STATUS", status.to_string())
            .output()
            .unwrap();
        let summary = fs::read_to_string(logs.join("summary.txt")).unwrap();
        Self { succeeded: output.status.success(), summary }
    }

    fn stages(&self) -> Vec<&str> {
        let headings = self.summary.lines().filter_map(|line| line.strip_prefix("== "));
        headings.filter_map(|heading| Some(heading.split_once(", at ")?.0)).collect()
    }

    #[track_caller]
    fn assert_reports(&self, command: &str, result: &str) {
        let mut lines = self.summary.lines().filter_map(|line| line.split_once(' '));
        let found = lines.any(|(name, rest)| name == command && rest.trim().starts_with(result));
        assert!(found, "{}", self.summary);
    }
}

const STAGES: [&str; 8] =
    ["record", "check", "bench", "network", "baseline", "conformance", "memcheck", "racecheck"];

#[test]
fn the_figures_come_before_the_long_checks() {
    let run = Run::with_fault("nothing", 1);
    assert!(run.succeeded, "{}", run.summary);
    assert_eq!(run.stages(), STAGES);
    run.assert_reports("resnet20", "ok");
    assert!(run.summary.contains("--device cpu ckks16.rotate"));
    assert_eq!(run.summary.matches("2 launches        0.750 ms in all").count(), 8);
}

#[test]
fn a_workload_that_runs_out_of_time_loses_no_other_figure() {
    let run = Run::with_fault("gpu tfhe.lookup_paired", 124);
    assert!(!run.succeeded);
    assert_eq!(run.stages(), STAGES);
    run.assert_reports("gpu.tfhe.lookup_paired", "TIMED OUT");
    run.assert_reports("gpu.tfhe.lookup_large", "ok");
    run.assert_reports("kernels.ckks16.bootstrap", "ok");
}

#[test]
fn a_wrong_result_goes_straight_to_memcheck() {
    let run = Run::with_fault("gpu rotations_move_slots", 101);
    assert!(!run.succeeded);
    assert_eq!(run.stages(), ["record", "check", "memcheck", "conformance", "racecheck"]);
    run.assert_reports("check.rotation", "FAILED");
}

#[test]
fn a_gpu_that_does_not_start_ends_the_run_with_its_error() {
    let run = Run::with_fault("start_up", 1);
    assert!(!run.succeeded && run.summary.contains("it went wrong"));
    assert_eq!(run.stages(), ["record"]);
}
