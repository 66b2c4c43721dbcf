//! What a graph asks of the driver.

use super::*;
use crate::jobs::{captured, layer};
use pozzolan_tests::programs::{Job, small};

#[test]
fn a_replay_is_two_launches_and_allocates_nothing() {
    let card = driver::SMALL_CARDS[7];
    let job = layer();
    let mut graph = captured(&job, card);
    graph.replay(&job.inputs(1), RunOptions::new()).unwrap();
    driver::take_counts(card);
    (2..5).for_each(|seed| {
        job.check(seed, &graph.replay(&job.inputs(seed), RunOptions::new()).unwrap())
    });
    // One launch tells the graph where its inputs are, and one runs it.
    let counts = driver::take_counts(card);
    assert_eq!((counts.launches, counts.allocations), (3 * 2, 0));
    assert!(counts.kernels > 3 * 20);
    drop(graph);
    assert_eq!((driver::live_objects(card), driver::live_bytes(card)), (0, 0));
}

#[test]
fn a_worker_with_a_budget_takes_no_graph_and_no_twin() {
    let card = driver::FULL_CARDS[9];
    let table = Table::new(100);
    let pay = table.column("pay", 0..=9_i64);
    let plan = small(64).plan(&Program::new().output("sum", &table.sum(&(&pay * &pay)))).unwrap();
    let client = ProgramClientKey::generate(&plan).unwrap();
    let key = pozzolan_tests::programs::bytes(&client.evaluation_key().unwrap());
    let query = client.encrypt(&Values::new().with("pay", &[3_i64; 100])).unwrap();
    for (runtime, has_graphs) in
        [(Runtime::new(), true), (Runtime::new().device_memory(1 << 20), false)]
    {
        let mut worker = runtime.worker(gpu(card), &plan, &key[..]).unwrap();
        driver::take_counts(card);
        let reply = worker.run(&query, RunOptions::new()).unwrap();
        assert_eq!(client.decrypt(&reply).unwrap().get::<i64>("sum").unwrap(), [900]);
        let counts = driver::take_counts(card);
        assert_eq!([counts.kernels > counts.launches, worker.twin().is_some()], [has_graphs; 2]);
    }
}

#[test]
fn each_failed_call_of_a_capture_or_a_replay_is_an_error_that_leaks_nothing() {
    let card = driver::SMALL_CARDS[8];
    let job = Job::new(&small(64), 2, |x| x + x);
    let inputs = job.inputs(1);
    let none = RunOptions::new();
    // Failures are injected on one thread.
    rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap().install(|| {
        for calls in 0.. {
            let executor = Executor::new(gpu(card), &job.plan, &job.key).unwrap();
            driver::fail_after(calls);
            let mut graph = CapturedPlan::capture(executor, &inputs, none).map(|(graph, _)| graph);
            let replayed = graph.as_mut().is_ok_and(|graph| graph.replay(&inputs, none).is_ok());
            let has_failed = driver::stop_failing();
            assert!(replayed || has_failed);
            graph
                .into_iter()
                .for_each(|mut graph| job.check(1, &graph.replay(&inputs, none).unwrap()));
            assert_eq!((driver::live_objects(card), driver::live_bytes(card)), (0, 0), "{calls}");
            if !has_failed {
                return assert!(calls > 15);
            }
        }
    });
}
