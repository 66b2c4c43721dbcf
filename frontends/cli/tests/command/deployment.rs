//! The guides to serving, followed with the real programs that they name. `.ci/run` installs those, and runs these tests.

use crate::desk::{Desk, MODEL, ROOT, TABLE, assert_near};
use crate::serving::{Process, Served, eventually};
use rustix::process::{Pid, Signal, WaitOptions, waitpid};
use std::collections::HashMap;
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::Command;

const POZZOLAN: &str = env!("CARGO_BIN_EXE_pozzolan");

fn free_ports<const COUNT: usize>() -> [String; COUNT] {
    let listeners = [(); COUNT].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
    listeners.map(|listener| format!(":{}", listener.local_addr().unwrap().port()))
}

/// Returns a page of the manual, with free ports of the loopback interface in place of its own addresses.
fn page(name: &str) -> String {
    let text = std::fs::read_to_string(format!("{ROOT}/docs/{name}")).unwrap();
    let ports = [":8080", ":8081", ":8082", ":8443"].into_iter().zip(free_ports::<4>());
    ports.fold(text.replace("0.0.0.0", "127.0.0.1"), |text, (own, free)| text.replace(own, &free))
}

fn blocks<'a>(page: &'a str, language: &str) -> Vec<&'a str> {
    page.split("```")
        .skip(1)
        .step_by(2)
        .filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n'))
        .collect()
}

impl Desk {
    fn shell(&self, script: &str) -> Command {
        let mut command = Command::new("bash");
        let path = format!("{}:{}", Path::new(POZZOLAN).parent().unwrap().display(), env!("PATH"));
        command.current_dir(self.path()).env("PATH", path).env("XDG_STATE_HOME", self.state());
        command.args(["-euo", "pipefail", "-c", script]);
        command
    }

    /// Runs commands as a reader would, who waits for each server to listen, and stops them all at the end.
    fn follow_in_shell(&self, commands: &[&str]) {
        let mut script = "trap 'kill $(jobs -p) 2>/dev/null || true; wait' EXIT\n".to_owned();
        for line in commands.concat().replace("\\\n", "").lines() {
            script += &format!("{line}\n");
            if let Some((_, port)) = line.split_once("--listen 127.0.0.1:") {
                let port = port.split(' ').next().unwrap();
                script += &format!(
                    "until (: </dev/tcp/127.0.0.1/{port}) 2>/dev/null; do kill -0 $!; sleep 0.1; done\n"
                );
            }
        }
        let (succeeded, out, err) = crate::outcome(&mut self.shell(&script));
        assert!(succeeded, "{out}\n{err}");
    }

    #[track_caller]
    fn assert_results(&self, files: &[&str]) {
        let expected = self.ok(&format!("run {MODEL} {TABLE} --ignore benign")).0;
        for file in files {
            assert_near(&String::from_utf8(self.read(file)).unwrap(), &expected, 2.1e-4);
        }
    }
}

#[test]
#[ignore = "it needs curl, jq and openssl"]
fn the_commands_of_the_guide_to_serving_work() {
    let desk = Desk::new();
    desk.follow_in_shell(&blocks(&page("serving.md"), "sh"));
    desk.assert_results(&["results.csv", "by-curl.csv", "by-job.csv"]);
}

#[test]
#[ignore = "it needs curl, openssl, HAProxy and systemd-analyze"]
fn the_commands_and_the_unit_of_the_deployment_guide_work() {
    let desk = Desk::new();
    let page = page("deployment.md");
    desk.write("haproxy.cfg", blocks(&page, "haproxy")[0]);
    desk.follow_in_shell(&blocks(&page, "sh"));

    let here = desk.path().to_str().unwrap();
    let unit = blocks(&page, "ini")[0]
        .replace("/usr/local/bin/pozzolan", POZZOLAN)
        .replace("/etc/pozzolan", here);
    desk.write("pozzolan.service", &unit);
    let (is_valid, _, said) =
        crate::outcome(&mut desk.shell("systemd-analyze verify ./pozzolan.service"));
    assert!(is_valid && !said.contains("pozzolan.service"), "{said}");

    // The unit's own commands run here with what systemd would give them, but outside its sandbox.
    let mut script = "mkdir credentials runtime\n".to_owned();
    for (key, value) in unit.replace("\\\n", "").lines().filter_map(|line| line.split_once('=')) {
        script += &match (key, value.split_once(':')) {
            ("LoadCredential", Some((name, source))) => format!("cp {source} credentials/{name}\n"),
            ("ExecStartPre", _) => format!("{value}\n"),
            ("ExecStart", _) => format!("exec {value}\n"),
            _ => continue,
        };
    }
    let folders = ["CREDENTIALS", "RUNTIME", "STATE"];
    let folders =
        folders.map(|name| (format!("{name}_DIRECTORY"), desk.path().join(name.to_lowercase())));
    let server = Served::start(desk.shell(&script).envs(folders));
    let url = server.url.replace("127.0.0.1", "localhost");
    desk.ok(&format!(
        "ask {url}/cancer {TABLE} --secret-key my.key --token-file clinic.token --ca-certificate tls.pem --output unit.csv"
    ));
    server.stop();
    desk.assert_results(&["results.csv", "balanced.csv", "unit.csv"]);
}

/// Returns the folders of the stored jobs that a replica has yet to end. Only a job's replica opens its `owner` for writing.
fn unfinished_jobs(replica: &Served) -> Vec<PathBuf> {
    let mut jobs = Vec::new();
    let descriptors = std::fs::read_dir(format!("/proc/{}/fd", replica.process.0.id())).unwrap();
    for link in descriptors.flatten().map(|entry| entry.path()) {
        let is_written = link.symlink_metadata().is_ok_and(|it| !it.permissions().readonly());
        if let Ok(file) = link.read_link()
            && is_written
            && file.ends_with("owner")
            && !["reply", "problem"].iter().any(|ending| file.with_file_name(ending).exists())
        {
            jobs.push(file.parent().unwrap().to_owned());
        }
    }
    jobs
}

/// Kills a replica while it has an unfinished job that a client follows.
///
/// The length of its queue would not show that. A job has no id while its first request waits, a client never learns an id
/// that the proxy timed out on, and a job may end just before the signal comes.
fn kill_with_a_followed_job(replica: Served) {
    let mut first_asked = HashMap::new();
    let mut is_followed = |job: &PathBuf| {
        let asked = job.join("asked").metadata().and_then(|it| it.modified());
        asked.is_ok_and(|asked| *first_asked.entry(job.clone()).or_insert(asked) != asked)
    };
    eventually(|| {
        let mut followed = unfinished_jobs(&replica);
        followed.retain(&mut is_followed);
        if followed.is_empty() {
            return false;
        }
        replica.signal(Signal::STOP);
        waitpid(Some(Pid::from_child(&replica.process.0)), WaitOptions::UNTRACED).unwrap();
        let is_caught = unfinished_jobs(&replica).iter().any(|job| followed.contains(job));
        replica.signal(if is_caught { Signal::KILL } else { Signal::CONT });
        is_caught
    });
}

#[test]
#[ignore = "it needs HAProxy and Linux"]
fn clients_of_two_replicas_behind_haproxy_get_every_answer_though_one_is_killed() {
    let (desk, expected) = Desk::with_relus(12);
    let [first, second] =
        [(); 2].map(|()| desk.serve("p --store store --behind-proxy --threads 1"));
    let [port] = free_ports();
    // With so short a timeout, every job that waits is followed through the store, on either replica.
    desk.write(
        "haproxy.cfg",
        format!(
            "defaults\n mode http\n timeout connect 1s\n timeout client 30s\n timeout server 500ms\n\
             listen replicas\n bind 127.0.0.1{port}\n balance roundrobin\n option httpchk GET /healthz\n\
             server one {} check inter 1s\n server two {} check inter 1s\n",
            first.address(),
            second.address()
        ),
    );
    let _balancer = Process(desk.shell("exec haproxy -db -f haproxy.cfg").spawn().unwrap());
    eventually(|| TcpStream::connect(format!("127.0.0.1{port}")).is_ok());

    let url = format!("http://127.0.0.1{port}");
    let clients =
        Vec::from_iter((0..12).map(|client| desk.start_asking(&url, &format!("key{client}"))));
    let has_followed =
        |replica: &Served| replica.metric("pozzolan_requests_total{route=\"/v1/jobs/{job}\"") > 0.0;
    eventually(|| has_followed(&first) && has_followed(&second));
    kill_with_a_followed_job(first);
    for results in clients {
        assert_near(&results(), &expected, 0.01);
    }
    assert!(
        second.metric("pozzolan_requests_total{route=\"/v1/jobs/{job}\",status=\"410\"}") > 0.0
    );
}
