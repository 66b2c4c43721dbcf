//! Whole plans, as graphs and one instruction at a time.

use super::*;
use pozzolan_tests::programs::{Job, bytes, small};

const FOREST: &[u8] = include_bytes!("../../../../../examples/data/penguins_forest.onnx");

/// Runs a query in both ways once they are warm, and returns what the graphs asked of the card.
fn compare(
    card: usize,
    plan: &Plan,
    key: &ProgramEvaluationKey,
    query: &EncryptedValues,
) -> Counts {
    let bits = |executor: &Executor, options| {
        let outputs = executor.run_bare(query, options).unwrap();
        let residues = outputs.iter().map(|batch| batch.rows().len() * batch.row_len());
        (Vec::from_iter(outputs.iter().map(bytes)), 8 * residues.sum::<usize>())
    };
    let (expected, reply_bytes) =
        bits(&Device::Cpu.executor(plan, key).unwrap(), RunOptions::new());
    let executor = Executor::new(gpu(card), plan, key).unwrap();
    let [stepwise, graphs] =
        [RunOptions::new().without_graphs(), RunOptions::new()].map(|options| {
            driver::skipping_kernels(card, || {
                (0..2).for_each(|_| drop(bits(&executor, options)));
                counted(card, || bits(&executor, options)).1
            })
        });
    println!("stepwise: {stepwise:?}\ngraphs: {graphs:?}");

    let list = plan.list();
    let passes = |index| match plan.phases() {
        Some(phases) if phases.block.contains(&index) => query.blocks().len(),
        _ => 1,
    };
    let uploaded = |(_, value)| {
        passes(list.definition(value)) * ir::analysis::value_bytes(list.state(value)) as usize
    };
    let query_bytes: usize = list.inputs().map(uploaded).sum();
    assert_eq!(graphs.uploaded_bytes, query_bytes);
    assert_eq!((graphs.downloads, graphs.downloaded_bytes), (expected.len(), reply_bytes));
    assert!(2 * graphs.kernels <= stepwise.kernels, "{graphs:?} against {stepwise:?}");
    assert_eq!(graphs.allocations, 0);
    // The kernels that would have encoded the first executor's constants were skipped.
    let executor = Executor::new(gpu(card), plan, key).unwrap();
    assert!(bits(&executor, RunOptions::new()).0 == expected);
    graphs
}

#[test]
fn a_tree_ensemble_a_network_and_a_filtered_sum_stay_on_the_card() {
    let card = driver::FULL_CARDS[7];
    let model = Model::from_bytes(FOREST).unwrap();
    let forest = ModelCompiler::new(&model).rows(1).compile().unwrap();
    let client = ProgramClientKey::generate(forest.plan()).unwrap();
    let key = client.evaluation_key().unwrap();
    let row = [47.3, 13.8, f64::NAN, 4725.0, text_code("Biscoe"), text_code("female")];
    let answer = |query: &EncryptedValues, options: RunOptions| {
        assert_eq!(compare(card, forest.plan(), &key, query).launches, 2);
        Device::Cpu.executor(forest.plan(), &key)?.run_with(query, options)
    };
    let query = forest.client().encrypt(&client, &row).unwrap();
    query.evaluate_with(RunOptions::new(), answer).unwrap();

    let network = Job::of_bootstraps();
    assert_eq!(compare(card, &network.plan, &network.key, &network.inputs(1)).launches, 2);

    let people = Table::new(1000);
    let age = people.column("age", 17..=90_i64);
    let pay = people.column("pay", 0..=1000_i64);
    let older = people.filter(&age.gt(Tensor::encrypted("limit", &[], 17..=90)));
    let plan = small(64).plan(&Program::new().output("pay", &older.sum(&pay))).unwrap();
    let client = ProgramClientKey::generate(&plan).unwrap();
    let ages = Vec::from_iter((0..250_i64).map(|row| 17 + row % 70));
    let values = Values::new().with("age", &ages).with("pay", &ages).with("limit", &[40_i64]);
    let query = client.encrypt(&values).unwrap();
    assert!(query.blocks().len() > 2);
    let counts = compare(card, &plan, &client.evaluation_key().unwrap(), &query);
    // Each block but the last runs beside the copies of the next.
    assert!(3 * counts.overlapped_kernels >= 2 * counts.kernels, "{counts:?}");
}

#[test]
fn a_second_client_uploads_no_constant_and_batches_share_the_card() {
    let card = driver::FULL_CARDS[8];
    let job = crate::jobs::layer();
    let prepared = PreparedPlan::new(gpu(card), &job.plan).unwrap();
    let executor = prepared.executor(&job.key).unwrap();
    job.check(0, &executor.run(&job.inputs(0)).unwrap());
    let constants = prepared.encoded_bytes();
    assert!(constants > 0);

    let client = ProgramClientKey::generate(&job.plan).unwrap();
    let other = prepared.executor(&client.evaluation_key().unwrap()).unwrap();
    let query = client.encrypt(&Values::new().with("x", &[0.5; 4])).unwrap();
    // It copies its query, its graph's programs and the mask of its rows, and after that only a query.
    let uploads = [0, 1].map(|_| counted(card, || other.run(&query).unwrap()).1.uploads);
    assert_eq!(uploads, [3, 1]);
    assert_eq!(prepared.encoded_bytes(), constants);

    std::thread::scope(|scope| {
        for seed in 1..5 {
            let (job, executor) = (&job, &executor);
            scope.spawn(move || job.check(seed, &executor.run(&job.inputs(seed)).unwrap()));
        }
    });
}
