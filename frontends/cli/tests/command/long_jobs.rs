//! `evaluate` with a store, a budget, several GPUs and several ranks.

use crate::desk::*;
use crate::trees::PRICES;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

const EVALUATE: &str = "evaluate p/server.plan q --evaluation-key ek --output r";

/// With a query in `q`, and the results of a plain run.
fn job(options: &str) -> (Desk, String) {
    let desk = Desk::with_keys(options);
    let results = desk.query(TABLE);
    desk.remove("r");
    (desk, results)
}

/// With a query in `q` of three batches for a small tree.
fn tree_job() -> Desk {
    let desk = Desk::with_tree();
    desk.compile_with_keys("tree.onnx --rows 2");
    desk.ok("encrypt p/client.plan rows.csv --secret-key sk --output q");
    desk
}

impl Desk {
    /// Checks the reply, and removes it.
    #[track_caller]
    fn has_reply(&self, expected: &str, error: f64) {
        assert_near(&self.ok("decrypt p/client.plan r --secret-key sk").0, expected, 1.5 * error);
        self.remove("r");
    }

    /// The generation of each entry of the store `s`, none of which is damaged.
    fn entries(&self) -> std::collections::BTreeMap<String, u64> {
        let list = self.ok("store list s").0;
        assert!(!list.contains("damaged"), "{list}");
        let words = list.lines().map(|line| Vec::from_iter(line.split_whitespace()));
        words.map(|words| (words[0].into(), words[1].parse().unwrap())).collect()
    }

    /// Kills job after job, again and again, at 50 moments in all.
    fn survives_kills(&self, expected: &str, error: f64) {
        let line = format!("{EVALUATE} --store s");
        let start = Instant::now();
        self.ok(&line);
        let whole = start.elapsed();
        let mut random = fastrand::Rng::new();
        let mut before = self.entries();
        self.has_reply(expected, error);
        let mut kills = 0;
        let mut resumed = 0;
        while kills < 50 {
            let mut child = self.command(&line).stderr(Stdio::piped()).spawn().unwrap();
            std::thread::sleep(whole.mul_f64(0.7 * random.f64()));
            child.kill().unwrap();
            kills += usize::from(!child.wait().unwrap().success());
            let now = self.entries();
            let has_ended = self.names().contains(&"r".into());
            assert!(has_ended || before.iter().all(|(name, old)| now.get(name) >= Some(old)));
            before = now;
            if has_ended || kills % 3 == 0 || kills == 50 {
                has_ended.then(|| self.has_reply(expected, error));
                resumed += usize::from(self.ok(&line).1.contains("of the work was in the store"));
                self.has_reply(expected, error);
                before = self.entries();
                assert!(before.is_empty());
            }
        }
        assert!(resumed > 0);
    }

    /// The command under `mpirun`, on this host alone.
    fn ranks(&self, count: usize, program: &str, line: &str) -> Command {
        let mut command = Command::new("mpirun");
        command.args([
            "--host",
            &format!("localhost:{count}"),
            "-n",
            &count.to_string(),
            "--timeout",
            "100",
        ]);
        command.args("--mca btl self,vader --mca pml ob1 --mca oob_tcp_if_include lo".split(' '));
        command.args("--allow-run-as-root --bind-to none --mca mpi_yield_when_idle 1".split(' '));
        command.arg(full(program)).args(line.split_whitespace()).current_dir(self.path());
        command
    }
}

/// A program of the build that has MPI and the GPU backend.
pub(crate) fn full(program: &str) -> std::path::PathBuf {
    std::path::Path::new(&std::env::var_os("POZZOLAN_FULL_BUILD").unwrap()).join(program)
}

#[test]
fn fifty_kills_lose_nothing_that_was_stored() {
    let (desk, expected) = job("--rows 200");
    desk.survives_kills(&expected, 1e-4);
}

#[test]
#[ignore = "needs POZZOLAN_DATA, and takes about seven minutes"]
fn fifty_kills_inside_one_deep_batch_lose_nothing_that_was_stored() {
    let desk = Desk::new();
    let data = std::env::var("POZZOLAN_DATA").unwrap();
    desk.ok(&format!("compile {data}/models/iris_mlp.onnx --calibrate {data}/tables/iris.csv --ignore species --error 0.5 --output p"));
    desk.ok("keygen p/client.plan --secret-key sk --evaluation-key ek");
    let expected = desk.query(&format!("{data}/tables/iris.csv"));
    desk.remove("r");
    desk.survives_kills(&expected, 0.1);
}

#[test]
#[cfg(unix)]
fn a_write_that_fails_stops_the_job_and_it_resumes() {
    let (desk, expected) = job("--rows 20");
    // The reply is the only file that passes this limit, in blocks of 512 bytes.
    let script = format!("trap '' XFSZ; ulimit -f 1000; exec \"$0\" {EVALUATE} --store s");
    let mut limited = Command::new("sh");
    limited.args(["-c", &script, env!("CARGO_BIN_EXE_pozzolan")]).current_dir(desk.path());
    let (succeeded, _, err) = crate::outcome(&mut limited);
    let stored = desk.entries();
    assert!(
        !succeeded
            && err.contains("too large")
            && stored.len() > 2
            && !desk.names().contains(&"r".into()),
        "{err}"
    );

    let name = stored.keys().next().unwrap();
    desk.refuses(&format!("store delete s {name} absent"), &["no entry named \"absent\""]);
    desk.refuses("store list examples", &["not a store"]);
    desk.ok(&format!("store delete s {name}"));
    assert_eq!(desk.entries().len(), stored.len() - 1);
    assert!(desk.ok(&format!("{EVALUATE} --store s")).1.contains("% of the work was in the store"));
    desk.has_reply(&expected, 1e-4);
}

#[test]
#[cfg(unix)]
fn a_job_of_trees_resumes_from_its_store() {
    use std::io::Write;
    let desk = tree_job();
    let line = format!("{EVALUATE} --store s");
    // A pipe cannot be checked ahead, so the first batches are stored before the last is found short.
    let query = desk.read("q");
    let mut command = desk.command(&line.replace(" q ", " /dev/stdin "));
    let mut child = command.stdin(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(&query[..query.len() - 1]).unwrap();
    assert!(!child.wait().unwrap().success() && !desk.entries().is_empty());
    assert!(desk.ok(&line).1.contains("% of the work was in the store"));
    desk.has_reply(PRICES, 1e-4);
}

#[test]
fn a_budget_is_kept_or_is_refused_with_the_figure() {
    let (desk, expected) = job("--rows 300 --memory 1GB");
    let refusal = crate::outcome(&mut desk.command(&format!("{EVALUATE} --memory 1MB"))).2;
    let needed = refusal.split_once(" bytes)").unwrap().0.rsplit('(').next().unwrap();
    assert!(desk.ok(&format!("{EVALUATE} --memory {needed}")).1.contains("held at most"));
    desk.has_reply(&expected, 1e-4);
    desk.refuses(
        &format!("compile {MODEL} --calibrate {TABLE} --ignore benign --memory 1MB --output o"),
        &["at least"],
    );
    desk.refuses(&format!("{EVALUATE} --memory much"), &["--memory"]);
    desk.refuses(&format!("{EVALUATE} --graphs --device cpu"), &["needs a GPU"]);
    desk.refuses(&format!("run {MODEL} {TABLE} --device cpu,cpu"), &["only `evaluate`"]);
}

#[test]
#[ignore = "needs POZZOLAN_FULL_BUILD, and the stand-in driver on the library path"]
fn full_build_shares_a_query_between_gpus() {
    let (desk, expected) = job("--rows 150");
    let (succeeded, _, err) = crate::outcome(
        Command::new(full("pozzolan"))
            .args(format!("{EVALUATE} --device gpu:0,gpu:1 --graphs").split(' '))
            .current_dir(desk.path()),
    );
    assert!(succeeded && err.contains("device: gpu:0") && err.contains("device: gpu:1"), "{err}");
    desk.has_reply(&expected, 1e-4);
}

#[test]
#[ignore = "needs POZZOLAN_FULL_BUILD, and the stand-in driver on the library path"]
fn full_build_evaluates_trees_on_a_gpu() {
    let desk = tree_job();
    for options in ["--device gpu", "--device gpu:0,gpu:1 --graphs"] {
        let mut command = Command::new(full("pozzolan"));
        command.args(format!("{EVALUATE} {options}").split(' ')).current_dir(desk.path());
        let (succeeded, _, err) = crate::outcome(&mut command);
        assert!(succeeded && err.contains("device: gpu:0"), "{err}");
        desk.has_reply(PRICES, 1e-4);
    }
}

#[test]
#[ignore = "needs POZZOLAN_FULL_BUILD and mpirun"]
fn full_build_shares_trees_between_ranks_and_keeps_each_row_in_its_place() {
    let desk = tree_job();
    desk.write("t.csv", "id,a,b\n1,0,0\n2,many,0\n3,3,7\n4,NA,8\n");
    desk.ok("encrypt p/client.plan t.csv --keep id --keep-going --secret-key sk --output q");
    let line = format!("{EVALUATE} --device cpu --threads 1");
    let (succeeded, _, err) = crate::outcome(&mut desk.ranks(2, "pozzolan", &line));
    assert!(succeeded && err.matches("Evaluated 3 rows").count() == 1, "{err}");
    let results = desk.ok("decrypt p/client.plan r --secret-key sk").0;
    assert_eq!(results, "id,price\n1,1.2500\n2,\n3,2.5000\n4,4.0000\n");
}

#[test]
#[ignore = "needs POZZOLAN_FULL_BUILD and mpirun"]
fn full_build_gives_the_same_results_on_any_ranks_and_ends_at_any_failure() {
    let (desk, expected) = job("--rows 60");
    let run = |count, line: &str| {
        crate::outcome(&mut desk.ranks(
            count,
            "pozzolan",
            &format!("{line} --device cpu --threads 1"),
        ))
    };
    for count in [2, 8] {
        let (succeeded, _, err) = run(count, EVALUATE);
        assert!(succeeded && err.matches("Evaluated 569 rows").count() == 1, "{err}");
        desk.has_reply(&expected, 1e-4);
    }
    let query = desk.read("q");
    let key = desk.read("ek");
    desk.write("short", &query[..query.len() - 9]);
    desk.write("cut", &key[..key.len() / 2]);
    desk.write("longer", [&key[..], b"\n"].concat());
    // Only full batches are equally long.
    desk.write_rows("full.csv", &desk.rows(6 * 60));
    let [own, other] = ["q2", "q3"].map(|name| {
        desk.ok(&format!("encrypt p/client.plan full.csv --secret-key sk --output {name}"));
        desk.read(name)
    });
    let half = own.len() / 2;
    desk.write("mixed", [&own[..half], &other[half..]].concat());
    for (line, cause) in [
        (EVALUATE.replace(" q ", " mixed "), "batch 4 belongs to another query"),
        (EVALUATE.replace(" ek ", " longer "), "longer: the file has extra bytes"),
        (EVALUATE.replace(" q ", " short "), "truncated"),
        (EVALUATE.replace(" ek ", " cut "), "truncated"),
        (format!("{EVALUATE} --store q"), "q: "),
    ] {
        let (succeeded, _, err) = run(2, &line);
        assert!(
            !succeeded && err.matches("error: rank 0").count() == 1 && err.contains(cause),
            "{err}"
        );
    }
    // Only the second rank has too little memory.
    let mut uneven = desk.ranks(1, "pozzolan", &format!("{EVALUATE} --device cpu : -n 1"));
    let err = crate::outcome(
        uneven
            .env("OMPI_MCA_rmaps_base_oversubscribe", "1")
            .arg(full("pozzolan"))
            .args(format!("{EVALUATE} --device cpu --memory 1kB").split(' ')),
    )
    .2;
    assert!(err.contains("error: rank 1: the plan needs at least"), "{err}");
    assert!(!desk.names().contains(&"r".into()));
}

#[test]
#[ignore = "needs POZZOLAN_FULL_BUILD and mpirun"]
fn full_build_resumes_a_job_that_lost_a_rank() {
    let (desk, expected) = job("--rows 4");
    let mut command =
        desk.ranks(2, "pozzolan", &format!("{EVALUATE} --device cpu --threads 1 --store s"));
    std::fs::create_dir(desk.path().join("s")).unwrap();
    let mut launcher = command.stderr(Stdio::null()).stdout(Stdio::null()).spawn().unwrap();
    while std::fs::read_dir(desk.path().join("s")).unwrap().count() < 10 {
        assert!(launcher.try_wait().unwrap().is_none());
        std::thread::sleep(Duration::from_millis(2));
    }
    let children =
        std::fs::read_to_string(format!("/proc/{0}/task/{0}/children", launcher.id())).unwrap();
    let killed = Command::new("sh")
        .args(["-c", &format!("kill -9 {}", children.split_whitespace().last().unwrap())])
        .status();
    assert!(
        killed.unwrap().success()
            && !launcher.wait().unwrap().success()
            && !desk.entries().is_empty()
    );
    let (succeeded, _, err) = crate::outcome(command.stderr(Stdio::piped()));
    assert!(
        succeeded && err.contains("of the work was in the store") && desk.entries().is_empty(),
        "{err}"
    );
    desk.has_reply(&expected, 1e-4);
}

#[test]
#[ignore = "needs POZZOLAN_FULL_BUILD and mpirun"]
fn full_build_has_every_collective() {
    let desk = Desk::new();
    // Two ranks pass more than one message holds. Of five, one has no limb.
    for (count, length, squares) in [
        (2, 2_200_000_000_u64, "[1, 4], whose sum is 5"),
        (5, 7, "[1, 4, 9, 16, 25], whose sum is 55"),
    ] {
        let (succeeded, out, err) =
            crate::outcome(&mut desk.ranks(count, "examples/cluster", &length.to_string()));
        let expected = format!(
            "squares {squares}\n2 * 7 * 7 by limbs is 98\n{} bytes were read\nrank {}: the disk is full\n\
             rank 1 is in another operation than rank 0\nrank 1 has left the job\n",
            count as u64 * length,
            count - 1
        );
        assert!(succeeded && out == expected, "{out}{err}");
    }
}
