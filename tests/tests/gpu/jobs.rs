//! Graphs, and budgets across the disk, the host and a GPU.

use crate::*;
use pozzolan_tests::programs::{Job, bytes, small};

/// With a matrix, a product and a function.
pub(crate) fn layer() -> Job {
    Job::new(&small(64).discreet(), 4, |x| {
        let weights = Vec::from_iter((0..16).map(|at| f64::from(at * at).sin() / 4.0));
        (x.matmul(&Tensor::new(&[4, 4], &weights)) * x).exp()
    })
}

pub(crate) fn captured(job: &Job, card: usize) -> CapturedPlan {
    let executor = Executor::new(gpu(card), &job.plan, &job.key).unwrap();
    let (graph, outputs) =
        CapturedPlan::capture(executor, &job.inputs(0), RunOptions::new()).unwrap();
    job.check(0, &outputs);
    graph
}

#[test]
fn a_graph_replays_the_cpus_bits_with_fresh_randomness() {
    let job = layer();
    let none = RunOptions::new();
    let mut graph = captured(&job, 0);
    let inputs = job.inputs(1);
    assert!(bytes(&graph.executor().run_bare(&inputs, none).unwrap()[0]) == job.bits(&inputs));
    // Other work on the GPU takes none of its buffers.
    job.check(2, &graph.executor().run(&job.inputs(2)).unwrap());
    let replies = [0, 1].map(|_| graph.replay(&inputs, none).unwrap());
    replies.iter().for_each(|reply| job.check(1, reply));
    assert!(replies[0] != replies[1]);

    let twin = layer();
    let other = Job::new(&small(64), 5, |x| x * x);
    assert_refused(graph.replay(&twin.inputs(1), none), &["key"]);
    assert_refused(graph.replay(&other.inputs(1), none), &["made for plan"]);
    assert_refused(graph.replay(&replies[0], none), &["outputs"]);
    job.check(3, &graph.replay(&job.inputs(3), none).unwrap());
    // Clones of an executor share its graphs.
    let (mut second, _) = CapturedPlan::capture(graph.executor().clone(), &inputs, none).unwrap();
    job.check(4, &second.replay(&job.inputs(4), none).unwrap());
    job.check(5, &graph.replay(&job.inputs(5), none).unwrap());
}

#[test]
fn a_plan_in_coefficients_has_the_cpus_bits() {
    let job = Job::new(&Planner::new(), 4, |x| {
        let weights = Vec::from_iter((0..8).map(|at| f64::from(at * at).sin()));
        x.matmul(&Tensor::new(&[4, 2], &weights)) + 0.5
    });
    assert!(job.plan.explain().is_in_coefficients);
    let mut graph = captured(&job, 0);
    let inputs = job.inputs(1);
    assert!(
        bytes(&graph.executor().run_bare(&inputs, RunOptions::new()).unwrap()[0])
            == job.bits(&inputs)
    );
    job.check(1, &graph.replay(&inputs, RunOptions::new()).unwrap());
}

#[test]
fn a_graph_takes_new_clear_inputs_and_never_has_tfhe() {
    let x = Tensor::encrypted("x", &[2], 0..=9_i64);
    let n = Tensor::clear("n", &[2], 0..=9_i64);
    let values = |x: i64, n: i64| Values::new().with("x", &[x, 1]).with("n", &[n, 2]);
    let worker = |output: Tensor<i64>| {
        let plan = small(64).plan(&Program::new().output("y", &output).output("x", &x)).unwrap();
        let client = ProgramClientKey::generate(&plan).unwrap();
        let key = bytes(&client.evaluation_key().unwrap());
        let mut worker = Runtime::new().graphs().worker(gpu(0), &plan, &key[..]).unwrap();
        move |values: Values| {
            let outputs =
                worker.run(&client.encrypt(&values)?, RunOptions::new().clear_inputs(&values))?;
            let found = client.decrypt(&outputs)?;
            Ok::<_, RuntimeError>([found.get::<i64>("y")?[0], found.get("x")?[0]])
        }
    };
    let mut product = worker(&x * &x * &n);
    let found = [(2, 3), (4, 3), (4, 5), (1, 3)].map(|(x, n)| product(values(x, n)).unwrap());
    assert_eq!(found, [[12, 2], [48, 4], [80, 4], [3, 1]]);
    // An input is compared on BGV, and a product on TFHE.
    let mut above = worker(x.gt(&n));
    let found = [(1, 2), (5, 2), (5, 7)].map(|(x, n)| above(values(x, n)).unwrap());
    assert_eq!(found, [[0, 1], [1, 5], [0, 5]]);
    assert_refused(worker((&x * &x).gt(&n))(values(1, 2)), &["cannot be captured"]);
}

#[test]
fn keys_go_to_a_gpu_on_demand_only_if_asked() {
    choose_driver();
    let job = Job::new(&small(64), 16, |x| {
        (1..12).fold(x * x, |sum, steps| sum + x.rotate_left(1, steps) * x)
    });
    let device = Device::Gpu(0);
    let inputs = job.inputs(1);
    let least = job.needed(device, &Runtime::new().device_memory(0));
    let whole = job.needed(device, &Runtime::new().device_memory(least));
    let host = job.needed(device, &Runtime::new().memory(0));
    assert!(whole > 2 * least);

    let usages = [
        Runtime::new().device_memory(whole),
        Runtime::new().device_memory(least).keys_on_demand(),
        Runtime::new().device_memory(least + least / 2).keys_on_demand().memory(host + least / 2),
    ]
    .map(|runtime| {
        let mut worker = job.worker(device, &runtime).unwrap();
        assert!(
            bytes(&worker.run_bare(&inputs, RunOptions::new()).unwrap()[0]) == job.bits(&inputs)
        );
        worker.usage().unwrap()
    });
    let [staying, from_host, from_disk] = usages;
    assert!(
        staying.device_memory >= whole - least && staying.peak_device_memory <= whole,
        "{usages:?}"
    );
    assert!(from_host.peak_device_memory <= least && from_host.disk == 0, "{usages:?}");
    assert!(from_disk.disk > 0 && from_disk.prefetched > 0, "{usages:?}");
    assert!(
        from_disk.peak_device_memory <= least + least / 2
            && from_disk.peak_memory <= host + least / 2
    );
}
